/* The CUDA backend's kernels that are compiled at run time. */
#ifndef GPUOPT_KERNELS_CUDA_JIT_H
#define GPUOPT_KERNELS_CUDA_JIT_H

#include "common/jit.h"
#include "cuda/queue.h"

extern const gpuopt_jit_backend gpuopt_cuda_jit;

bool gpuopt_nvrtc_identify(int architecture, gpuopt_jit_text *answer);
gpuopt_status gpuopt_nvrtc_compile(const gpuopt_jit_job *job, gpuopt_jit_text *why);

/* The device must be current and idle. */
void gpuopt_cuda_unload_kernels(gpuopt_queue *queue);

#endif

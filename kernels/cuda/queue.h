/* The CUDA backend's state for one device. */
#ifndef GPUOPT_KERNELS_CUDA_QUEUE_H
#define GPUOPT_KERNELS_CUDA_QUEUE_H

#include "common/backend.h"

#include <cuda_runtime_api.h>

/* The most blocks that one launch of a reduction may have. */
#define GPUOPT_CUDA_MAX_PARTIALS 131072

struct gpuopt_queue {
  int index, multiprocessors;
  cudaStream_t stream, own_stream; /* the first may be the host's */
  cudaError_t failure;             /* the first */
  double *partials;                /* device: 4 x GPUOPT_CUDA_MAX_PARTIALS */
  double *total;                   /* 4, in pinned host memory that the device can write */
  void *pinned;                    /* the core's buffer that `pin` registered, or NULL */
  struct cudaDeviceProp properties;
  struct gpuopt_kernel *kernels; /* the list of those compiled at run time */
};

/* For calls whose failure does no harm: the runtime would otherwise blame the next launch for it. */
static inline bool gpuopt_cuda_tolerate(cudaError_t error) {
  if (error != cudaSuccess) (void)cudaGetLastError();
  return error == cudaSuccess;
}

/* Keeps the first failure. True while there is none. */
static inline bool gpuopt_cuda_check(gpuopt_queue *queue, cudaError_t error) {
  if (queue->failure == cudaSuccess) queue->failure = error;
  return queue->failure == cudaSuccess;
}

/* Makes the device current for this thread. False on a failed queue, whose work is dropped. */
static inline bool gpuopt_cuda_enter(gpuopt_queue *queue) {
  return queue->failure == cudaSuccess && gpuopt_cuda_check(queue, cudaSetDevice(queue->index));
}

#endif

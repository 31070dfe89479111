/* A stand-in for CUDA, to test placement and fall-back where there is no GPU.
 *
 * It runs the CPU's kernels on memory of its own, and aborts if a copy takes its memory for the host's or the
 * reverse, or runs off a block. Fresh blocks hold NaN. All ranks count as sharing one mock.
 */
#ifndef GPUOPT_TESTS_MOCK_GPU_H
#define GPUOPT_TESTS_MOCK_GPU_H

#include "core/device.h"

#define MOCK_GPU_CAPACITY ((size_t)1 << 30)

extern const gpuopt_backend mock_gpu;
/* The mock with a device that will not open, and with none. */
gpuopt_backend mock_gpu_broken(void);
gpuopt_backend mock_gpu_absent(void);

/* Opens the context's mock on this rank. */
gpuopt_device *mock_gpu_open(gpuopt_context *ctx);
void mock_gpu_set_capacity(gpuopt_device *device, size_t nbytes);
/* Bytes of blocks that the mock has handed out, idle ones included, and how many it ever has. */
size_t mock_gpu_held(const gpuopt_device *device);
int64_t mock_gpu_allocations(const gpuopt_device *device);
/* Fails for good after `operations` more allocations, copies, waits and status checks. Downloads then give
 * NaN. */
void mock_gpu_fail_after(gpuopt_device *device, int64_t operations);
bool mock_gpu_has_failed(const gpuopt_device *device);

#endif

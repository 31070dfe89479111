/* GPU kernels that are compiled at run time around a program. Nothing here communicates. */
#ifndef GPUOPT_EXPR_KERNEL_H
#define GPUOPT_EXPR_KERNEL_H

#include "common/jit.h"
#include "core/device.h"
#include "expr/program.h"

/* The source is `definitions`, then the program, then #include "`file`". The program, unless NULL, comes as
 *
 *   #define GPUOPT_HAS_PROGRAM 1
 *   static __device__ int program_run(const double *inputs, int stride, const long long *data,
 *                                     double *outputs);
 *
 * which returns a gpuopt_outcome. Input i is inputs[i * stride], and `data` is the device's copy of the
 * program's. `file` and all it includes are embedded files of kernels/, named from there: everything in jit/,
 * and common/philox.h. Names that start with program_ are taken. It is C++17, in which a * b + c is never
 * fused: write fma for that. */
typedef struct gpuopt_kernel_source {
  const char *definitions;
  const gpuopt_program *program;
  gpuopt_dtype dtype; /* of the program's floats */
  const char *file;
  const char *entry; /* an extern "C" __global__ function that takes one struct */
} gpuopt_kernel_source;

/* GPUOPT_OK if the device can compile kernels, else GPUOPT_UNSUPPORTED with the reason. */
gpuopt_status gpuopt_kernel_support(gpuopt_device *device);
/* From the device's memory of earlier kernels, the cache on disk, or else the compiler. The kernel belongs to
 * the device, and is valid until the context ends. Source that does not compile is GPUOPT_INVALID, with the
 * compiler's log. */
gpuopt_status gpuopt_kernel_get(gpuopt_device *device, const gpuopt_kernel_source *source,
                                gpuopt_kernel **kernel);
/* Compiles for sm_90 and keeps nothing, which needs no GPU. GPUOPT_UNSUPPORTED in a build or on a machine
 * without NVRTC. */
gpuopt_status gpuopt_kernel_check(gpuopt_context *ctx, const gpuopt_kernel_source *source);
/* True if GPUOPT_CHECK_KERNELS=1 asks work on the CPU to check the kernels that a GPU would have run. */
bool gpuopt_kernel_checking(void);

gpuopt_launch_limits gpuopt_kernel_limits(gpuopt_device *device);
/* Queues the kernel like any other: a failure sticks to the device. */
void gpuopt_kernel_launch(gpuopt_device *device, gpuopt_kernel *kernel, gpuopt_launch launch,
                          const void *argument);

#endif

/* A function's values at many points, from its program where it has one. */
#ifndef GPUOPT_EXPR_EVALUATE_H
#define GPUOPT_EXPR_EVALUATE_H

#include "core/array_internal.h"
#include "jit/map_data.h"

/* Point i has element i of `values` or, if there is a period, element (first + i) / stride % period. Periodic
 * values are f64 on the host. */
typedef struct gpuopt_input {
  gpuopt_place values;
  int64_t first, stride, period;
} gpuopt_input;

typedef struct gpuopt_evaluation {
  const char *what; /* starts messages */
  gpuopt_function function;
  int input_count;
  gpuopt_input inputs[GPUOPT_MAX_INPUTS];
} gpuopt_evaluation;

/* Computes the points [first, first + count) on the CPU, and puts them in `results`, on any device. */
gpuopt_status gpuopt_evaluate_on_host(const gpuopt_evaluation *evaluation, int64_t first, int64_t count,
                                      gpuopt_place results);
/* Runs the program at the first `count` points on the GPU that holds `results`, and waits. If it gives up at
 * any, the host computes them all. */
gpuopt_status gpuopt_evaluate_on_gpu(const gpuopt_evaluation *evaluation, int64_t count,
                                     gpuopt_place results);
/* gpuopt_kernel_check of the kernel that gpuopt_evaluate_on_gpu would run. */
gpuopt_status gpuopt_evaluate_check_kernel(const gpuopt_program *program);

/* Collective. Computes this rank's part of results in the layout of `model`, and copies them to `out` if no
 * rank failed. `exec` is as in gpuopt_array_map. */
gpuopt_status gpuopt_array_evaluate(const gpuopt_evaluation *evaluation, const gpuopt_array *model,
                                    const char *exec, gpuopt_array *out);

#endif

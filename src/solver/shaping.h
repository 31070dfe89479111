/* What the manufacturing maps share. */
#ifndef GPUOPT_SOLVER_SHAPING_H
#define GPUOPT_SOLVER_SHAPING_H

#include "common/shaping_kernels.h"
#include "core/array.h"

#include <gpuopt/shaping.h>

/* The inputs of a nonlinear map or its transpose, as shares of arrays like the output. */
typedef struct gpuopt_shaping_inputs {
  gpuopt_array *gradient, *x;
} gpuopt_shaping_inputs;

/* Collective. Converts the inputs, of which `gradient` may be NULL, and refuses an `x` that is no density.
 * `call` starts the messages. The result is to be released even after a failure. */
gpuopt_status gpuopt_shaping_inputs_take(const char *call, const gpuopt_array *gradient,
                                         const gpuopt_array *x, const gpuopt_array *model,
                                         gpuopt_shaping_inputs *inputs);
void gpuopt_shaping_inputs_release(const gpuopt_shaping_inputs *inputs);

#endif

/* What a stencil sweep does with an unknown once K x is known there. `kind` and `dot` must be constants. */
#ifndef GPUOPT_KERNELS_SWEEP_H
#define GPUOPT_KERNELS_SWEEP_H

#include "common/real.h"
#include "common/solver_kernels.h"

typedef struct sweep_vectors {
  const real *x, *b, *inverse;
  real *y;
  real keep, past, gain;
} sweep_vectors;

GPUOPT_INLINE sweep_vectors sweep_vectors_of(const gpuopt_sweep *sweep) {
  const sweep_vectors vectors = {(const real *)sweep->x, (const real *)sweep->b, (const real *)sweep->inverse,
                                 (real *)sweep->y,       (real)sweep->keep,      (real)sweep->past,
                                 (real)sweep->gain};
  return vectors;
}

/* Whether a sweep reads x (0), b (1), inverse (2) or y (3) at the unknown itself. */
GPUOPT_INLINE bool sweep_reads(gpuopt_sweep_kind kind, bool dot, bool past, int vector) {
  if (kind == GPUOPT_SWEEP_SMOOTH) return vector < 3 || past;
  return kind == GPUOPT_SWEEP_APPLY ? vector == 0 && dot : vector == 1;
}

typedef struct sweep_inputs {
  real x, b, inverse, y;
} sweep_inputs;

GPUOPT_INLINE sweep_inputs sweep_load(gpuopt_sweep_kind kind, bool dot, bool past,
                                      const sweep_vectors *vectors, int64_t at) {
  const sweep_inputs inputs = {sweep_reads(kind, dot, past, 0) ? vectors->x[at] : 0,
                               sweep_reads(kind, dot, past, 1) ? vectors->b[at] : 0,
                               sweep_reads(kind, dot, past, 2) ? vectors->inverse[at] : 0,
                               sweep_reads(kind, dot, past, 3) ? vectors->y[at] : 0};
  return inputs;
}

/* In a JACOBI sweep, `inputs.inverse` includes the gain. */
GPUOPT_INLINE real sweep_result(gpuopt_sweep_kind kind, const sweep_vectors *vectors, sweep_inputs inputs,
                                real product) {
  const real y = kind == GPUOPT_SWEEP_APPLY ? product : inputs.b - product;
  if (kind == GPUOPT_SWEEP_SMOOTH)
    return vectors->keep * inputs.x + vectors->past * inputs.y + vectors->gain * inputs.inverse * y;
  return kind == GPUOPT_SWEEP_JACOBI ? inputs.x + inputs.inverse * y : y;
}

/* The unknown's term of the dot product. */
GPUOPT_INLINE double sweep_term(gpuopt_sweep_kind kind, sweep_inputs inputs, real y) {
  return (double)y * (double)(kind == GPUOPT_SWEEP_APPLY ? inputs.x : inputs.b);
}

/* Stores the result, and returns its term. */
GPUOPT_INLINE double sweep_store(gpuopt_sweep_kind kind, const sweep_vectors *vectors, int64_t at,
                                 sweep_inputs inputs, real product) {
  const real y = vectors->y[at] = sweep_result(kind, vectors, inputs, product);
  return sweep_term(kind, inputs, y);
}

#endif

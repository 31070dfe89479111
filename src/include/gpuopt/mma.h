/* The method of moving asymptotes (Svanberg 1987): least f(x) with every g_i(x) <= 0 and x within bounds.
 * For a field, calls that return a status are collective over its grid's ranks. */
#ifndef GPUOPT_MMA_H
#define GPUOPT_MMA_H

#include <gpuopt/array.h>

#define GPUOPT_MMA_MAX_CONSTRAINTS 16

typedef struct gpuopt_mma_options {
  gpuopt_operand lower, upper; /* numbers, or arrays like x, which are copied. Where they meet, x is fixed */
  double move;                 /* the longest step, as a share of upper - lower */
  int constraints;             /* 0 to GPUOPT_MMA_MAX_CONSTRAINTS */
} gpuopt_mma_options;

typedef struct gpuopt_mma gpuopt_mma;

/* Bounds 0 and 1, move 0.2, one constraint. */
GPUOPT_API gpuopt_mma_options gpuopt_mma_defaults(void);
/* For designs with the shape, type and place of `x`, whose values are not read. `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_mma_new(const gpuopt_array *x, const gpuopt_mma_options *options,
                                        gpuopt_mma **mma);
GPUOPT_API void gpuopt_mma_release(gpuopt_mma *mma);
/* Moves `x` in place, and gives the largest change. `g` and `dg` have `count` entries, one a constraint. If
 * no step can meet the constraints, it takes the one that comes nearest. A refusal changes nothing. */
GPUOPT_API gpuopt_status gpuopt_mma_step(gpuopt_mma *mma, gpuopt_array *x, const gpuopt_array *df, int count,
                                         const double *g, const gpuopt_array *const *dg, double *change);
/* All that one step leaves for the next: an array like x, borrowed. Copying it into a new optimizer with the
 * same options lets that go on as this one would. Zeros are a fresh start. */
GPUOPT_API gpuopt_array *gpuopt_mma_asymptotes(const gpuopt_mma *mma);

#endif

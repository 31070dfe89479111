/* A sparse Cholesky factorisation on the host: multifrontal, in the order of a nested dissection of space. */
#ifndef GPUOPT_SOLVER_CHOLESKY_H
#define GPUOPT_SOLVER_CHOLESKY_H

#include "solver/pattern.h"

/* A symmetric matrix of blocks. */
typedef struct gpuopt_block_matrix {
  gpuopt_pattern pattern;
  int size; /* of a block */
  double *values;
  bool *live;           /* by unknown; the others are left out */
  const double *points; /* three a node, or NULL for a matrix so small that it is dense */
} gpuopt_block_matrix;

/* All zeros is none. */
typedef struct gpuopt_cholesky {
  int size, rows, front_count;
  struct gpuopt_front *fronts;
  double *work;
} gpuopt_cholesky;

/* Leaves none if it would take more than `most_operations`, or if it fails. */
gpuopt_status gpuopt_cholesky_init(gpuopt_context *ctx, const gpuopt_block_matrix *matrix,
                                   double most_operations, gpuopt_cholesky *factor);
void gpuopt_cholesky_free(gpuopt_context *ctx, gpuopt_cholesky *factor);
/* Solves for the right side in `work`, and gives the solution, which is 0 at the unknowns left out. */
const double *gpuopt_cholesky_solve(const gpuopt_cholesky *factor);

#endif

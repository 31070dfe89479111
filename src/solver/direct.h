/* The coarsest level's solve: a banded Cholesky factorisation in f64, on the host. Nothing here communicates.
 */
#ifndef GPUOPT_SOLVER_DIRECT_H
#define GPUOPT_SOLVER_DIRECT_H

#include "solver/springs.h"
#include "solver/voxels.h"

typedef struct gpuopt_direct {
  int size, width;  /* unknowns, and entries left of the diagonal in a row */
  int *row_of;      /* by unknown: its row, or -1 if it is fixed */
  double *band;     /* [row][width + 1], the diagonal last */
  double *solution; /* by row */
  double *staging;  /* by unknown */
} gpuopt_direct;

/* About how many operations a factorisation takes. */
double gpuopt_direct_cost(const gpuopt_geometry *geometry);

/* `voxels` must be whole on this rank. */
gpuopt_status gpuopt_direct_init(gpuopt_direct *direct, const gpuopt_voxels *voxels,
                                 const gpuopt_runs *fixed);
void gpuopt_direct_free(gpuopt_context *ctx, gpuopt_direct *direct);
void gpuopt_direct_factor(gpuopt_direct *direct, const gpuopt_voxels *voxels, const gpuopt_springs *springs);
/* x = (K + S)^-1 b, and 0 at the fixed unknowns. */
void gpuopt_direct_solve(gpuopt_direct *direct, const gpuopt_space *space, const void *b, void *x);

#endif

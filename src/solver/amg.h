/* Smoothed-aggregation multigrid with rigid-body modes (Vanek, Mandel and Brezina 1996), on one rank.
 *
 * The host chooses aggregates and finds patterns (aggregation.c), and the device computes every value
 * (amg.c). The finest matrix exists only meanwhile: the cycle (amg_cycle.c) applies the operator itself.
 */
#ifndef GPUOPT_SOLVER_AMG_H
#define GPUOPT_SOLVER_AMG_H

#include "solver/cholesky.h"
#include "solver/stencil.h"

enum { GPUOPT_AMG_MOST_LEVELS = 28 }; /* each has at most half the nodes of the one before */

typedef struct gpuopt_amg_level {
  gpuopt_amg_data data; /* on the device */
  double bound;         /* on the eigenvalues of inverse A */
  double *b, *x, *r, *step;
  /* A P is made in parts of `part_rows`, none of which has more than `part_blocks`. */
  int part_rows, part_blocks;
} gpuopt_amg_level;

typedef struct gpuopt_amg {
  gpuopt_preconditioner base;
  gpuopt_stencil *stencil;
  gpuopt_device *device;
  const gpuopt_amg_kernels *kernels;
  gpuopt_mesh own_mesh; /* of a grid of voxels */
  const gpuopt_mesh *mesh;
  double *film;
  int level_count;
  gpuopt_amg_level levels[GPUOPT_AMG_MOST_LEVELS];
  gpuopt_cholesky last;  /* none if the last level is large, and only smoothed */
  gpuopt_cholesky stiff; /* none until a solve stalls */
  double caution;        /* multiplies the bounds */
  void *product;         /* an outer vector, during a solve */
} gpuopt_amg;

extern const gpuopt_preconditioner_table gpuopt_amg_table;

/* With `for_solid`, the aggregates suit moduli of 1, and gpuopt_amg_update must follow. Otherwise they suit
 * the stencil's, and it is ready. */
gpuopt_status gpuopt_amg_build(gpuopt_stencil *stencil, bool for_solid, gpuopt_amg **amg);
/* Follows the stencil's moduli, and keeps the aggregates. */
gpuopt_status gpuopt_amg_update(gpuopt_amg *amg);
/* About the most that one allocates on the device, in bytes. */
double gpuopt_amg_nbytes(const gpuopt_grid *grid, int components);

/* The largest eigenvalue of inverse A, nearly. It spoils the level's vectors. */
double gpuopt_amg_estimate(gpuopt_amg *amg, gpuopt_amg_level *level);
/* Borrows and fills the finest level's values, for the caller to free. */
gpuopt_status gpuopt_amg_assemble(gpuopt_amg *amg, bool solid);

gpuopt_status gpuopt_amg_factor_last(gpuopt_amg *amg);
/* False if that takes too long or too much memory. */
bool gpuopt_amg_factor_stiff(gpuopt_amg *amg);
/* Between vectors on the device. */
void gpuopt_amg_solve_exactly(const gpuopt_amg *amg, const gpuopt_cholesky *factor, const double *b,
                              double *x);

/* A level's nodes on the host, while the next level is made. */
typedef struct gpuopt_amg_graph {
  gpuopt_pattern a;
  double *places; /* four a node: its position and its radius */
} gpuopt_amg_graph;

void gpuopt_amg_graph_free(gpuopt_context *ctx, gpuopt_amg_graph *graph);
/* Gives a level its aggregates and patterns, from the strengths of its blocks, and fills the next one's
 * graph. That has no rows if no node has a strong neighbour. */
gpuopt_status gpuopt_amg_aggregate(gpuopt_device *device, gpuopt_amg_level *level,
                                   const gpuopt_amg_graph *graph, const float *strengths,
                                   gpuopt_amg_graph *coarse);
/* Copies a pattern to the device. */
gpuopt_status gpuopt_amg_place_pattern(gpuopt_device *device, const gpuopt_pattern *host,
                                       gpuopt_pattern *placed);

#endif

/* Geometric multigrid without stored matrices: a coarse cell takes the mean of its children's moduli, and
 * runs the same stencil. multigrid.c builds the levels, cycle.c visits them. */
#ifndef GPUOPT_SOLVER_MULTIGRID_H
#define GPUOPT_SOLVER_MULTIGRID_H

#include "solver/direct.h"
#include "solver/slabs.h"
#include "solver/stencil.h"
#include "solver/tail.h"

typedef struct gpuopt_level {
  /* The finest level borrows these from the stencil. */
  const gpuopt_voxels *voxels;
  const gpuopt_runs *fixed;
  gpuopt_voxels own_voxels;
  gpuopt_runs own_fixed;

  gpuopt_springs springs;

  /* The smoother. The coarsest level has none. */
  int thin;
  double bound; /* on the eigenvalues of M^-1 (K + S) */
  void *inverse;
  gpuopt_local_runs local_fixed;

  /* Towards the next level. Where that one is gathered (whole on every rank) and this one is not, a rank
   * computes the part below its own slab, and `coarse_starts` tells the parts. */
  gpuopt_transfer transfer;
  int64_t *coarse_starts[2]; /* by gpuopt_location */
  gpuopt_runs leaks;
  gpuopt_local_runs local_leaks;

  void *b, *x, *y; /* y holds the smoother's last iterate, or a residual */
  void *residual;  /* only with thin axes */
} gpuopt_level;

typedef struct gpuopt_multigrid {
  gpuopt_preconditioner base;
  gpuopt_stencil *stencil;
  int level_count;
  gpuopt_level *levels;
  gpuopt_direct direct;
  gpuopt_tail tail;
  gpuopt_cycle_kind kind;
  /* The finest level either runs in slabs, or has its `inverse` and, during a solve, a second vector. */
  gpuopt_slabs slabs;
  void *scratch;
} gpuopt_multigrid;

extern const gpuopt_preconditioner_table gpuopt_multigrid_table;

/* Approximates a coarse level's x for its b. Returns the factor by which x is to be taken. */
double gpuopt_cycle_solve(gpuopt_multigrid *multigrid, int depth);

/* Collective. The two halves of gpuopt_multigrid_new: what depends on the grid and supports alone, and what
 * follows the stencil's moduli. `slab_planes` is that of gpuopt_slabs_planes, or negative to ask it. */
gpuopt_status gpuopt_multigrid_build(gpuopt_stencil *stencil, int slab_planes, gpuopt_multigrid **multigrid);
gpuopt_status gpuopt_multigrid_update(gpuopt_multigrid *multigrid);

/* About what a multigrid and a solve with it allocate on one of `ranks` that has `share` of the grid, in
 * values. With a film, the finest level cannot run in slabs. */
double gpuopt_multigrid_values(const gpuopt_geometry *geometry, const gpuopt_device *device, int ranks,
                               double share, bool film);

/* The start of this rank's part in a cell or node vector of the next level. */
void *gpuopt_level_coarse_part(const gpuopt_level *level, gpuopt_location location, void *vector);
/* Collective. Makes that vector whole after each rank has computed its part, if the next level is the first
 * gathered one. */
void gpuopt_level_gather(const gpuopt_level *level, gpuopt_location location, void *vector);

#endif

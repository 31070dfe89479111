/* The preconditioners of a problem's solves: the usual one, and one for designs that stall it.
 *
 * The usual one is geometric multigrid on voxels, and on a mesh algebraic multigrid whose aggregates ignore
 * the design. The other has aggregates that follow the design. It costs a set-up on the host, and lasts until
 * the moduli change, so a solve never depends on the designs before it.
 */
#ifndef GPUOPT_SOLVER_STRATEGY_H
#define GPUOPT_SOLVER_STRATEGY_H

#include "solver/amg.h"
#include "solver/multigrid.h"

typedef struct gpuopt_strategy {
  gpuopt_object object;
  gpuopt_stencil *stencil;
  gpuopt_multigrid *geometric; /* one of these two is NULL */
  gpuopt_amg *algebraic;
  gpuopt_amg *rescue;
} gpuopt_strategy;

/* All are collective. `update` follows every change of the moduli. */
gpuopt_status gpuopt_strategy_new(gpuopt_stencil *stencil, gpuopt_strategy **strategy);
gpuopt_status gpuopt_strategy_update(gpuopt_strategy *strategy);
/* gpuopt_system_solve, for a system that lacks its preconditioner. */
gpuopt_status gpuopt_strategy_solve(gpuopt_strategy *strategy, gpuopt_system system,
                                    const gpuopt_solve_options *options, void *u, gpuopt_solve_info *info);

/* About what one and a solve with it allocate on this rank, in bytes. */
double gpuopt_strategy_nbytes(const gpuopt_grid *grid, int components, bool film);

#endif

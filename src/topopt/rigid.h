/* Whether supports hold a body. */
#ifndef GPUOPT_TOPOPT_RIGID_H
#define GPUOPT_TOPOPT_RIGID_H

#include "grid/grid.h"
#include "grid/runs.h"

/* GPUOPT_INVALID, naming the motions, if a rigid motion moves none of the `fixed` unknowns. Does not
 * communicate. */
gpuopt_status gpuopt_check_rigid_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed);

#endif

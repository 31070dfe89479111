/* Whether supports hold a body. */
#ifndef GPUOPT_TOPOPT_RIGID_H
#define GPUOPT_TOPOPT_RIGID_H

#include "grid/grid.h"
#include "grid/runs.h"

/* Whether every rigid motion moves one of the `fixed` unknowns, which may be in any order. */
bool gpuopt_stops_rigid_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed);

/* GPUOPT_INVALID, naming the motions, if not. Neither call communicates. */
gpuopt_status gpuopt_check_rigid_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed);

#endif

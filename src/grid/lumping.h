/* Integrals over cells and faces, shared among their corners. Neither communicates, and on voxels both take
 * time in proportion to the runs. */
#ifndef GPUOPT_GRID_LUMPING_H
#define GPUOPT_GRID_LUMPING_H

#include "grid/grid.h"
#include "grid/runs.h"

/* Fills the empty list `nodes` with their shares of the volume of `cells`. */
gpuopt_status gpuopt_lump_volume(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes);
/* The same for the surface of `cells`, of which only the faces with all corners `selected`, by `where`,
 * count. */
gpuopt_status gpuopt_lump_surface(const gpuopt_grid *grid, const gpuopt_runs *cells,
                                  const gpuopt_region *where, const gpuopt_runs *selected,
                                  gpuopt_runs *nodes);

#endif

/* The nodes or cells that a region selects. */
#ifndef GPUOPT_GRID_REGION_H
#define GPUOPT_GRID_REGION_H

#include "grid/grid.h"
#include "grid/runs.h"

/* Collective. Fills the empty list `points` with runs of value 1, or with `trapezoid` of a box's trapezoid
 * weights, over the points numbered x fastest. Refuses a region that selects nothing; `what` starts the
 * message. The caller frees the list after a failure too. */
gpuopt_status gpuopt_region_select(gpuopt_grid *grid, const gpuopt_region *region, gpuopt_location location,
                                   bool trapezoid, const char *what, gpuopt_runs *points);

#endif

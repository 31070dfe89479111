/* Cell fields as regions. */
#ifndef GPUOPT_GRID_MASK_H
#define GPUOPT_GRID_MASK_H

#include "grid/region.h"

/* Collective. Fills the empty list `cells` with this rank's cells at 0.5 or above. Refuses NaN. */
gpuopt_status gpuopt_mask_scan(gpuopt_grid *grid, const gpuopt_array *mask, const char *what,
                               gpuopt_runs *cells);
/* Fills the empty list `nodes` with the corners of `cells`. Does not communicate. */
gpuopt_status gpuopt_mask_corners(const gpuopt_grid *grid, const gpuopt_runs *cells, gpuopt_runs *nodes);

#endif

/* Spheres and cylinders as regions. */
#ifndef GPUOPT_GRID_ROUND_H
#define GPUOPT_GRID_ROUND_H

#include "grid/region.h"

/* gpuopt_region_select for these two kinds, except that the result may be empty. Does not communicate. */
gpuopt_status gpuopt_round_select(const gpuopt_grid *grid, const gpuopt_region *region,
                                  gpuopt_location location, const char *what, gpuopt_runs *points);

#endif

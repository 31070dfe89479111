/* The density filter of a mesh: a neighbour weighs by its volume and the distance between the centres. */
#ifndef GPUOPT_SOLVER_MESH_FILTER_H
#define GPUOPT_SOLVER_MESH_FILTER_H

#include "common/bin_kernels.h"
#include "grid/grid.h"

#include <gpuopt/solver.h>

/* `bins` starts as zeros, and is to be freed also if this fails. */
gpuopt_status gpuopt_mesh_filter_build(const gpuopt_grid *grid, gpuopt_filter_kind kind, double radius,
                                       gpuopt_bins *bins);
void gpuopt_mesh_filter_free(gpuopt_device *device, const gpuopt_bins *bins);
/* `y` may be `x`. */
gpuopt_status gpuopt_mesh_filter_run(const gpuopt_space *cells, const gpuopt_bins *bins, bool transpose,
                                     const void *x, void *y);

#endif

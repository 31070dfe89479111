/* A density on a mesh, sampled for a picture. */
#ifndef GPUOPT_IO_RASTER_H
#define GPUOPT_IO_RASTER_H

#include "core/array.h"

/* A plain array on the host, of voxels that fill the box around the mesh. Each has gpuopt_isolevel_excess of
 * the cell that holds its centre, or `outside`. A 2D mesh has cells[2] = 1. */
gpuopt_status gpuopt_raster_new(const gpuopt_array *density, const char *operation, const int64_t cells[3],
                                double level, float outside, gpuopt_array **voxels);

#endif

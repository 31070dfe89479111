/* The rules that give a grid its coarser ones. They look at the geometry alone, so the levels are the same on
 * every device and rank count. */
#ifndef GPUOPT_SOLVER_COARSENING_H
#define GPUOPT_SOLVER_COARSENING_H

#include "solver/voxels.h"

/* The next coarser grid, and in `axes` how the two are related. One cell coarsens to itself. */
gpuopt_geometry gpuopt_geometry_coarsen(const gpuopt_geometry *fine, gpuopt_axis_map axes[3]);
/* At least 2: coarsening goes on until a direct solve is cheap. */
int gpuopt_geometry_levels(const gpuopt_geometry *finest);
/* The axes, as bits, that are one thin cell. A point smoother cannot move the two nodes of such an axis
 * together. */
int gpuopt_geometry_thin_axes(const gpuopt_geometry *geometry);

#endif

#include "solver/coarsening.h"

#include "solver/direct.h"

#include <math.h>

/* n cells become ceil(n / 2), the last of them narrower: padding would add material that is not there. Only
 * the axes of finest spacing are halved, since a point smoother smooths only along those. */
gpuopt_geometry gpuopt_geometry_coarsen(const gpuopt_geometry *fine, gpuopt_axis_map axes[3]) {
  gpuopt_geometry coarse = *fine;
  double finest = INFINITY;
  for (int axis = 0; axis < fine->dimension; axis++)
    if (fine->cells[axis] > 1) finest = fmin(finest, fine->spacing[axis]);
  for (int axis = 0; axis < 3; axis++) {
    const int cells = fine->cells[axis];
    const double spacing = fine->spacing[axis], last = fine->last_width[axis];
    axes[axis] = (gpuopt_axis_map){cells, cells > 1 && spacing < 1.5 * finest, spacing / (spacing + last)};
    if (!axes[axis].halved) continue;
    coarse.cells[axis] = (cells + 1) / 2;
    coarse.last_width[axis] = cells % 2 ? last : spacing + last;
    coarse.spacing[axis] = coarse.cells[axis] > 1 ? 2 * spacing : coarse.last_width[axis];
  }
  return coarse;
}

int gpuopt_geometry_levels(const gpuopt_geometry *finest) {
  const double affordable = 2e6;
  gpuopt_geometry geometry = *finest;
  gpuopt_axis_map axes[3];
  int levels = 1;
  for (; levels == 1 || gpuopt_direct_cost(&geometry) > affordable; levels++)
    geometry = gpuopt_geometry_coarsen(&geometry, axes);
  return levels;
}

int gpuopt_geometry_thin_axes(const gpuopt_geometry *geometry) {
  double widest = 0;
  int thin = 0;
  for (int axis = 0; axis < geometry->dimension; axis++) widest = fmax(widest, geometry->spacing[axis]);
  for (int axis = 0; axis < geometry->dimension; axis++)
    if (geometry->cells[axis] == 1 && geometry->spacing[axis] < 0.6 * widest) thin |= 1 << axis;
  return thin;
}

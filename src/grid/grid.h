/* A grid's geometry and its split over ranks. */
#ifndef GPUOPT_GRID_INTERNAL_H
#define GPUOPT_GRID_INTERNAL_H

#include "core/array.h"

#include <gpuopt/grid.h>

/* A plane has fewer node values than this, so kernels may index within one in 32 bits. */
#define GPUOPT_MAX_PLANE_NODES ((int64_t)1 << 27)

struct gpuopt_grid {
  gpuopt_object object;
  gpuopt_grid_options options; /* as gpuopt_grid_describe gives them */
  double spacing[3];
  gpuopt_device *device;
  gpuopt_comm *comm;
  /* By gpuopt_location, ranks + 1 each: the first plane of each rank's slab along the last axis. Every rank
   * has at least one plane of cells, and owns the nodes below its cells; the last rank also owns the top
   * ones. */
  int64_t *starts[2];
};

/* The position of a cell centre or node along an axis. Dividing last gives round numbers where they are
 * due, as 0.3 for the fourth node of ten cells in a unit. */
static inline double gpuopt_grid_coordinate(const gpuopt_grid *grid, gpuopt_location location, int axis,
                                            int64_t index) {
  const double cells = (double)grid->options.cells[axis], size = grid->options.size[axis];
  const double steps = (double)index + (location == GPUOPT_CELLS ? 0.5 : 0);
  return grid->options.origin[axis] + (steps == cells ? size : steps * size / cells);
}

/* The description of a field, without data or shares, to pass as a `model`. */
gpuopt_array gpuopt_field_model(gpuopt_grid *grid, gpuopt_location location, int components);

struct gpuopt_evaluation;

/* Makes the coordinates of all cell centres or nodes, x fastest, an evaluation's inputs. Gives the memory
 * that holds them, for gpuopt_host_free, or NULL if there is none to be had. */
double *gpuopt_grid_inputs(const gpuopt_grid *grid, gpuopt_location location,
                           struct gpuopt_evaluation *evaluation);

#endif

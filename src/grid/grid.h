/* A grid's geometry and its split over ranks. */
#ifndef GPUOPT_GRID_INTERNAL_H
#define GPUOPT_GRID_INTERNAL_H

#include "core/array.h"
#include "grid/space.h"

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
  struct gpuopt_mesh *mesh; /* NULL for voxels. A mesh's `spacing` is that of gpuopt_mesh_info */
};

/* One with nothing in it but its ranks, or NULL for GPUOPT_MEMORY. */
gpuopt_grid *gpuopt_grid_begin(gpuopt_comm *comm);
/* GPUOPT_UNSUPPORTED for a mesh. `what` starts the message. */
gpuopt_status gpuopt_grid_require_voxels(const gpuopt_grid *grid, const char *what);
/* From the grid's origin, whose own digits would be lost in sums. */
void gpuopt_grid_node_position(const gpuopt_grid *grid, int64_t node, double position[3]);

/* The position of a cell centre or node along an axis. Dividing last gives round numbers where they are
 * due, as 0.3 for the fourth node of ten cells in a unit. */
static inline double gpuopt_grid_coordinate(const gpuopt_grid *grid, gpuopt_location location, int axis,
                                            int64_t index) {
  const double cells = (double)grid->options.cells[axis], size = grid->options.size[axis];
  const double steps = (double)index + (location == GPUOPT_CELLS ? 0.5 : 0);
  return grid->options.origin[axis] + (steps == cells ? size : steps * size / cells);
}

/* The nodes in a plane across the last axis, which in 2D is a row. */
static inline int64_t gpuopt_grid_plane_nodes(const gpuopt_grid *grid) {
  return (grid->options.cells[0] + 1) * (grid->options.dimension == 3 ? grid->options.cells[1] + 1 : 1);
}

/* Decodes a global index in a node field, where each plane holds its components one after another: writes
 * the node's index along each axis, and returns the component. With one component, `index` numbers nodes. */
static inline int gpuopt_grid_node_indices(const gpuopt_grid *grid, int components, int64_t index,
                                           int64_t at[3]) {
  const int64_t width = grid->options.cells[0] + 1, plane = gpuopt_grid_plane_nodes(grid);
  at[0] = index % plane % width;
  at[1] = index % plane / width;
  at[2] = 0;
  at[grid->options.dimension - 1] = index / plane / components;
  return (int)(index / plane % components);
}

/* The description of a field, without data or shares, to pass as a `model`. */
gpuopt_array gpuopt_field_model(gpuopt_grid *grid, gpuopt_location location, int components);
/* The vectors that are stored as such a field is. */
gpuopt_space gpuopt_grid_space(const gpuopt_grid *grid, gpuopt_location location, int components);

struct gpuopt_evaluation;

/* Makes the coordinates of all cell centres or nodes, x fastest, an evaluation's inputs. Gives the memory
 * that holds them, for gpuopt_host_free, or NULL if there is none to be had. */
double *gpuopt_grid_inputs(const gpuopt_grid *grid, gpuopt_location location,
                           struct gpuopt_evaluation *evaluation);

#endif

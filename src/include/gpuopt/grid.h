/* Boxes of voxels, the fields on them, and regions. Calls that return a status are collective.
 *
 * A grid is split into slabs along its last axis, one a rank. A cell field has the shape of the cells. A node
 * field is nodes x components, with nodes numbered x fastest.
 */
#ifndef GPUOPT_GRID_H
#define GPUOPT_GRID_H

#include <gpuopt/array.h>

#define GPUOPT_MAX_CELLS_PER_AXIS 1048576

typedef struct gpuopt_grid gpuopt_grid;

typedef struct gpuopt_grid_options {
  int dimension; /* 2 or 3 */
  int64_t cells[3];
  double size[3]; /* all zeros: one unit a cell */
  double origin[3];
  gpuopt_dtype dtype;
  const char *exec;
  bool self; /* each rank keeps a whole grid of its own, and calls on it involve no other rank */
} gpuopt_grid_options;

/* Chooses the device for everything that derives from the grid. Allocates no field. */
GPUOPT_API gpuopt_status gpuopt_grid_new(gpuopt_context *ctx, const gpuopt_grid_options *options,
                                         gpuopt_grid **grid);
GPUOPT_API gpuopt_grid *gpuopt_grid_retain(gpuopt_grid *grid);
GPUOPT_API void gpuopt_grid_release(gpuopt_grid *grid);
/* The options with defaults filled in and `exec` naming the device; valid as long as the grid. In 2D the
 * third axis has one cell of size 1. */
GPUOPT_API const gpuopt_grid_options *gpuopt_grid_describe(const gpuopt_grid *grid);

typedef enum gpuopt_location { GPUOPT_CELLS, GPUOPT_NODES } gpuopt_location;

/* A field of zeros. A cell field has one component, a node field 1 to 9. */
GPUOPT_API gpuopt_status gpuopt_field_new(gpuopt_grid *grid, gpuopt_location location, int components,
                                          gpuopt_array **field);
/* Fills a field of one component from the coordinates of its cell centres or nodes, one input an axis. */
GPUOPT_API gpuopt_status gpuopt_field_evaluate(gpuopt_array *field, gpuopt_function function);
/* The grid of a field, borrowed, or NULL for a plain array. */
GPUOPT_API gpuopt_grid *gpuopt_field_grid(const gpuopt_array *array);
GPUOPT_API gpuopt_location gpuopt_field_location(const gpuopt_array *field);

typedef enum gpuopt_region_kind {
  GPUOPT_REGION_BOX,
  GPUOPT_REGION_FUNCTION,
  GPUOPT_REGION_SPHERE,
  GPUOPT_REGION_CYLINDER,
  GPUOPT_REGION_MASK,
  GPUOPT_REGION_SET
} gpuopt_region_kind;

/* Selects nodes or cell centres. All zeros is the whole grid. */
typedef struct gpuopt_region {
  gpuopt_region_kind kind;
  /* A closed box, with a slack of 1e-6 cells. An axis that is not `bounded` is taken whole. */
  bool bounded[3];
  double lower[3], upper[3];
  /* Takes coordinates, one input an axis, and gives non-zero inside. Used only by the call it is passed to.
   */
  gpuopt_function function;
  /* A closed sphere around `from`, or a cylinder with flat ends at `from` and `to`, with the same slack. */
  double from[3], to[3], radius;
  /* A cell field: selects the cells at 0.5 or above, or their corners. Used only by the call. */
  const gpuopt_array *mask;
  const char *set; /* the name of one of a mesh's sets, in any case if none matches exactly */
} gpuopt_region;

#endif

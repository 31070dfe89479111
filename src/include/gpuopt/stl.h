/* Surfaces of triangles: from STL files onto grids, and from densities to STL files. Calls that return a
 * status are collective, as in gpuopt/io.h. */
#ifndef GPUOPT_STL_H
#define GPUOPT_STL_H

#include <gpuopt/grid.h>

/* Every rank has all of its triangles. */
typedef struct gpuopt_triangle_mesh gpuopt_triangle_mesh;

typedef struct gpuopt_triangle_mesh_info {
  int64_t triangles;
  double lower[3], upper[3];
  double volume; /* overlapping solids each count in full; unreliable unless `closed` */
  bool closed;   /* triangles run along every edge as often one way as the other */
} gpuopt_triangle_mesh_info;

/* Reads ASCII or binary STL. A file that is empty, cut short or malformed is GPUOPT_IO, and a surface that is
 * not closed gives a warning. */
GPUOPT_API gpuopt_status gpuopt_io_read_stl(gpuopt_context *ctx, const char *path,
                                            gpuopt_triangle_mesh **mesh);
GPUOPT_API void gpuopt_triangle_mesh_release(gpuopt_triangle_mesh *mesh);
/* Valid as long as the mesh. */
GPUOPT_API const gpuopt_triangle_mesh_info *gpuopt_triangle_mesh_describe(const gpuopt_triangle_mesh *mesh);

/* A cell field with 1 where the cell's centre is inside the mesh, and 0 elsewhere. A 2D grid takes the
 * section halfway up the mesh. GPUOPT_INVALID if a row of centres passes through a hole, if neighbouring
 * triangles face opposite ways, or if no centre is inside. */
GPUOPT_API gpuopt_status gpuopt_grid_voxelize(gpuopt_grid *grid, const gpuopt_triangle_mesh *mesh,
                                              gpuopt_array **mask);

/* Writes the closed surface of the material at or above `level` as binary STL. `density` is a cell field, or
 * a plain array of 2 or 3 dimensions with cells of size 1. A 2D one is extruded from z = 0 to 1. */
GPUOPT_API gpuopt_status gpuopt_io_write_stl(gpuopt_context *ctx, const char *path,
                                             const gpuopt_array *density, double level);

#endif

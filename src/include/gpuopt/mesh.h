/* General meshes. A mesh is a gpuopt_grid, and stands wherever one does, except under gpuopt_symmetry,
 * gpuopt_overhang and voxelizing. It lives on one rank, so nothing on it communicates.
 *
 * A cell field is a vector, and its mean weighs the cells by volume. gpuopt_grid_describe gives the cells'
 * number as cells[0], and the box around the nodes.
 */
#ifndef GPUOPT_MESH_H
#define GPUOPT_MESH_H

#include <gpuopt/grid.h>

#define GPUOPT_MESH_MAX_NODES 67108864
#define GPUOPT_MESH_MAX_CELLS 134217728

/* A name for some nodes, cells and faces, which regions can refer to. Entries may repeat. */
typedef struct gpuopt_mesh_set {
  const char *name;
  int64_t node_count, cell_count, face_count;
  const int64_t *nodes, *cells;
  const int64_t *faces; /* four nodes each, in turn around it; a triangle, or in 2D an edge, ends with -1s */
} gpuopt_mesh_set;

/* Where a mesh lives. All zeros gives the defaults. */
typedef struct gpuopt_mesh_placement {
  gpuopt_dtype dtype;
  const char *exec;
  bool self; /* each rank keeps a whole mesh of its own; without it, several ranks are GPUOPT_UNSUPPORTED */
} gpuopt_mesh_placement;

typedef struct gpuopt_mesh_options {
  gpuopt_mesh_placement placement;
  int dimension; /* 2 or 3 */
  int64_t node_count, cell_count;
  const double *coordinates; /* `dimension` for each node in turn */
  /* `corners` nodes for each cell in turn, in the order of Gmsh, Abaqus and VTK: 3 or 4 in 2D, and 4 or 8 in
   * 3D. A triangle among quadrilaterals, or a tetrahedron among hexahedra, ends with -1s. */
  int corners;
  const int64_t *cells;
  const int64_t *cell_numbers; /* what messages call the cells; NULL: their places, from 1 */
  int set_count;
  const gpuopt_mesh_set *sets; /* with different names */
} gpuopt_mesh_options;

/* Refuses an inverted or flat cell, but takes a 2D mesh whose cells are all clockwise. A node that is in no
 * cell keeps its place in fields, and no region selects it. Keeps nothing of `options`. */
GPUOPT_API gpuopt_status gpuopt_mesh_new(gpuopt_context *ctx, const gpuopt_mesh_options *options,
                                         gpuopt_grid **mesh);
/* From Gmsh's .msh (2.2 or 4.1) or Abaqus' .inp. Nodes and cells keep the file's order. `placement` may be
 * NULL. */
GPUOPT_API gpuopt_status gpuopt_mesh_read(gpuopt_context *ctx, const char *path,
                                          const gpuopt_mesh_placement *placement, gpuopt_grid **mesh);

typedef struct gpuopt_mesh_info {
  int64_t node_count, cell_count; /* 0 for a grid of voxels */
  int corners, set_count;
  double volume;
  double spacing; /* the edge of a cube or square with the mean cell's volume, or that of 6 tetrahedra or 2
                     triangles */
} gpuopt_mesh_info;

GPUOPT_API gpuopt_mesh_info gpuopt_mesh_describe(const gpuopt_grid *mesh);
/* Valid as long as the mesh. NULL past the last. */
GPUOPT_API const char *gpuopt_mesh_set_name(const gpuopt_grid *mesh, int index);
/* Copy the coordinates and cells to the host, in the form of gpuopt_mesh_options. */
GPUOPT_API void gpuopt_mesh_coordinates(const gpuopt_grid *mesh, double *coordinates);
GPUOPT_API void gpuopt_mesh_cells(const gpuopt_grid *mesh, int64_t *cells);
/* A new cell field with each cell's share of the whole volume. It serves a grid of voxels too, collectively.
 */
GPUOPT_API gpuopt_status gpuopt_grid_shares(gpuopt_grid *grid, gpuopt_array **shares);

#endif

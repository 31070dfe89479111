/* Regions of a mesh, as region.h and lumping.h have them for voxels. */
#ifndef GPUOPT_GRID_MESH_REGION_H
#define GPUOPT_GRID_MESH_REGION_H

#include "grid/mesh.h"

/* The set that a region names, or NULL. */
const gpuopt_named_set *gpuopt_mesh_set_of(const gpuopt_grid *grid, const gpuopt_region *region);
/* For a box or a set. */
gpuopt_status gpuopt_mesh_select(const gpuopt_grid *grid, const gpuopt_region *region,
                                 gpuopt_location location, const char *what, gpuopt_runs *points);
/* How far outside a shape a point may be. Files round their coordinates. */
double gpuopt_mesh_slack(const gpuopt_grid *grid);

/* The points at which `holds` is true, without the nodes that are in no cell. */
typedef bool gpuopt_point_test(void *user, int64_t index, const double point[3]);
gpuopt_status gpuopt_mesh_points_where(const gpuopt_mesh *mesh, gpuopt_location location,
                                       gpuopt_point_test *holds, void *user, gpuopt_runs *points);
gpuopt_status gpuopt_mesh_drop_unused(const gpuopt_mesh *mesh, gpuopt_runs *nodes);

typedef enum gpuopt_carrier {
  GPUOPT_CARRIER_CELLS,
  GPUOPT_CARRIER_SURFACE,
  GPUOPT_CARRIER_FACES, /* inner ones too */
  GPUOPT_CARRIER_EDGES,
  GPUOPT_CARRIER_BEST /* the first of those that reaches most of the nodes, or else the nodes alike */
} gpuopt_carrier;

/* Fills the empty list `nodes` with the integrals of their shape functions over those carriers within `cells`
 * that have all their corners `selected` (NULL: any). A `set` that has faces gives the carriers itself. */
gpuopt_status gpuopt_mesh_lump(const gpuopt_mesh *mesh, const gpuopt_runs *cells, const gpuopt_runs *selected,
                               const gpuopt_named_set *set, gpuopt_carrier carrier, gpuopt_runs *nodes);
/* Warns of `selected` nodes that share no cell with a `loaded` one. Those that do are a patch's ragged edge.
 */
gpuopt_status gpuopt_mesh_warn_of_strays(const gpuopt_mesh *mesh, const gpuopt_runs *selected,
                                         const gpuopt_runs *loaded, const char *what);

#endif

/* What a grid holds if it is a general mesh. Nothing here communicates. */
#ifndef GPUOPT_GRID_MESH_H
#define GPUOPT_GRID_MESH_H

#include "common/cell.h"
#include "expr/digest.h"
#include "grid/grid.h"
#include "grid/runs.h"

#include <gpuopt/mesh.h>

/* Four corners in the order of a box's. A triangle repeats its last, and an edge has two and then -1s. */
typedef struct gpuopt_face {
  int nodes[4];
} gpuopt_face;

typedef struct gpuopt_named_set {
  char *name;
  gpuopt_runs nodes; /* with those of the cells and faces */
  gpuopt_runs cells;
  int64_t face_count; /* 0 unless the faces have all the nodes */
  gpuopt_face *faces;
} gpuopt_named_set;

typedef struct gpuopt_mesh {
  gpuopt_device *device;
  gpuopt_cells host, cells; /* the second is on the device */
  /* Only a grid's own mesh has the rest. */
  gpuopt_digest digest;                        /* of the points and cells */
  char connectivity[GPUOPT_DIGEST_DIGITS + 1]; /* empty until it is asked for */
  double volume;
  double *volumes;
  void *shares; /* of the volume, by cell: on the device, in the grid's type */
  int set_count;
  gpuopt_named_set *sets;
  int *by_name; /* their places, sorted by name without regard to case */
} gpuopt_mesh;

/* Takes over `host`'s points and nodes, also if it fails. Lists each node's slots, and copies it all to the
 * device. */
gpuopt_status gpuopt_mesh_link(gpuopt_mesh *mesh, gpuopt_device *device, gpuopt_cells host);
/* The same for a whole grid of voxels, with its numbering. */
gpuopt_status gpuopt_mesh_of_voxels(gpuopt_mesh *mesh, const gpuopt_grid *grid);
/* Accepts one that is all zeros or half made. */
void gpuopt_mesh_free(gpuopt_mesh *mesh);

gpuopt_status gpuopt_mesh_add_sets(gpuopt_mesh *mesh, const gpuopt_mesh_options *options);
/* The set of exactly that name, or else the first that differs only in case, or NULL. */
const gpuopt_named_set *gpuopt_mesh_find_set(const gpuopt_mesh *mesh, const char *name);

/* A node's position, or the mean of a cell's corners. */
void gpuopt_mesh_point(const gpuopt_mesh *mesh, gpuopt_location location, int64_t index, double point[3]);
/* Writes a cell's nodes as gpuopt_mesh_options has them, without the -1s, and returns their number. */
int gpuopt_mesh_cell(const gpuopt_mesh *mesh, int64_t cell, int64_t nodes[8]);
/* A digest of which nodes each cell has, wherever they lie. Files hold it, as docs/files.md defines it. */
const char *gpuopt_mesh_connectivity(gpuopt_mesh *mesh);

static inline bool gpuopt_mesh_uses_node(const gpuopt_mesh *mesh, int64_t node) {
  return mesh->host.starts[node + 1] > mesh->host.starts[node];
}

#endif

/* The faces of a mesh's cells, and a density on them, for the writers of surfaces and pictures. */
#ifndef GPUOPT_IO_MESH_FACES_H
#define GPUOPT_IO_MESH_FACES_H

#include "grid/mesh.h"

typedef struct gpuopt_cell_face {
  int count; /* 2 for an edge in 2D, which has the cell on its left */
  int64_t
      nodes[4]; /* anticlockwise from outside. In 3D the lowest is first, so neighbours fan it out alike */
} gpuopt_cell_face;

/* Returns their number. Face i of a simplex lacks its node i. */
int gpuopt_cell_faces(const gpuopt_mesh *mesh, int64_t cell, gpuopt_cell_face faces[6]);

/* A mesh's cell field on the host. Refuses values that are not finite. *values is for gpuopt_host_free, also
 * after a failure. */
gpuopt_status gpuopt_mesh_density(const gpuopt_array *density, const char *operation, double **values);

#endif

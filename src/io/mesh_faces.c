#include "io/mesh_faces.h"

#include "core/memory.h"

#include <math.h>

typedef struct shape {
  int faces, face_corners, corners[6][4];
} shape;

static const shape triangle = {3, 2, {{1, 2}, {2, 0}, {0, 1}}},
                   quadrilateral = {4, 2, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
                   tetrahedron = {4, 3, {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}}},
                   hexahedron = {
                       6,
                       4,
                       {{0, 3, 2, 1}, {4, 5, 6, 7}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}}};

int gpuopt_cell_faces(const gpuopt_mesh *mesh, int64_t cell, gpuopt_cell_face faces[6]) {
  int64_t nodes[8];
  const int corners = gpuopt_mesh_cell(mesh, cell, nodes);
  const shape *kind = mesh->host.dimension == 2 ? (corners == 3 ? &triangle : &quadrilateral)
                                                : (corners == 4 ? &tetrahedron : &hexahedron);
  for (int face = 0; face < kind->faces; face++) {
    const int *around = kind->corners[face], count = faces[face].count = kind->face_corners;
    int first = 0;
    for (int n = 1; count > 2 && n < count; n++)
      if (nodes[around[n]] < nodes[around[first]]) first = n;
    for (int n = 0; n < count; n++) faces[face].nodes[n] = nodes[around[(first + n) % count]];
  }
  return kind->faces;
}

gpuopt_status gpuopt_mesh_density(const gpuopt_array *density, const char *operation, double **values) {
  gpuopt_context *ctx = density->object.ctx;
  *values = gpuopt_host_allocate(ctx, density->n_global, sizeof **values);
  const gpuopt_status status =
      *values ? gpuopt_array_read(density, 0, density->n_global, *values) : GPUOPT_MEMORY;
  for (int64_t cell = 0; status == GPUOPT_OK && cell < density->n_global; cell++)
    if (!isfinite((*values)[cell]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the density is %g in cell %lld; give finite values",
                         operation, (*values)[cell], (long long)cell + 1);
  return status;
}

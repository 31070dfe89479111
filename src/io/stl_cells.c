/* The surface of a density on a mesh: those faces of solid cells that have no solid cell behind them. */
#include "core/memory.h"
#include "io/mesh_faces.h"
#include "io/stl_file.h"

#include <math.h>

typedef struct writer {
  gpuopt_stl_file stl;
  const gpuopt_mesh *mesh;
  double *density, level;
  bool collapsed; /* rounding has joined two nodes */
} writer;

static int count_shared(const gpuopt_cell_face *face, const int64_t *nodes, int count) {
  int shared = 0;
  for (int i = 0; i < face->count; i++) {
    bool found = false;
    for (int n = 0; n < count; n++) found |= nodes[n] == face->nodes[i];
    shared += found;
  }
  return shared;
}

/* A hexahedron hides no triangle, since the tetrahedron would not hide its face in turn. */
static bool is_hidden(const writer *self, int cell, const gpuopt_cell_face *face) {
  const gpuopt_cells *host = &self->mesh->host;
  for (int at = host->starts[face->nodes[0]]; at < host->starts[face->nodes[0] + 1]; at++) {
    const int other = host->slots[at] / host->corners;
    if (other == cell || self->density[other] < self->level) continue;
    int64_t nodes[8];
    const int count = gpuopt_mesh_cell(self->mesh, other, nodes);
    if ((face->count != 3 || count == 4) && count_shared(face, nodes, count) == face->count) return true;
  }
  return false;
}

/* A convex polygon. Bit n of `raised` takes its node n to z = 1. */
static void add_polygon(writer *self, const int64_t *nodes, int count, unsigned raised) {
  const double *points = self->mesh->host.points;
  float corners[4][3];
  for (int n = 0; n < count; n++) {
    for (int axis = 0; axis < 3; axis++) corners[n][axis] = (float)points[3 * nodes[n] + axis];
    if (raised >> n & 1) corners[n][2] = 1;
    for (int m = 0; m < n; m++)
      self->collapsed |= nodes[m] != nodes[n] && corners[m][0] == corners[n][0] &&
                         corners[m][1] == corners[n][1] && corners[m][2] == corners[n][2];
  }
  for (int n = 2; n < count; n++) gpuopt_stl_add(&self->stl, corners[0], corners[n - 1], corners[n]);
}

/* The top and bottom of an extruded 2D cell. */
static void add_caps(writer *self, int cell) {
  int64_t nodes[8], reversed[4];
  const int count = gpuopt_mesh_cell(self->mesh, cell, nodes);
  for (int n = 0; n < count; n++) reversed[n] = nodes[(count - n) % count];
  add_polygon(self, nodes, count, ~0U);
  add_polygon(self, reversed, count, 0);
}

static void add_cell(writer *self, int cell) {
  const bool flat = self->mesh->host.dimension == 2;
  gpuopt_cell_face faces[6];
  const int count = gpuopt_cell_faces(self->mesh, cell, faces);
  for (const gpuopt_cell_face *face = faces; face < faces + count; face++) {
    const int64_t *nodes = face->nodes;
    if (is_hidden(self, cell, face)) continue;
    if (flat)
      add_polygon(self, (int64_t[]){nodes[0], nodes[1], nodes[1], nodes[0]}, 4, 0xC);
    else
      add_polygon(self, nodes, face->count, 0);
  }
  if (flat) add_caps(self, cell);
}

static gpuopt_status add_cells(writer *self) {
  double highest = -INFINITY;
  for (int cell = 0; cell < self->mesh->host.count; cell++) {
    highest = fmax(highest, self->density[cell]);
    if (self->density[cell] >= self->level) add_cell(self, cell);
  }
  if (self->collapsed)
    return gpuopt_fail(
        self->mesh->device->ctx, GPUOPT_INVALID,
        "write_stl: STL's 32-bit numbers cannot tell some nodes apart; centre the mesh on zero");
  return gpuopt_stl_close(&self->stl, highest, self->level);
}

gpuopt_status gpuopt_stl_write_cells(const char *path, const gpuopt_array *density, double level) {
  gpuopt_context *ctx = density->object.ctx;
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  writer *self = gpuopt_host_allocate(ctx, 1, sizeof *self);
  if (!self) return GPUOPT_MEMORY;
  self->mesh = grid->mesh, self->level = level;
  gpuopt_status status = gpuopt_mesh_density(density, "write_stl", &self->density);
  if (status == GPUOPT_OK) status = gpuopt_stl_create(grid->comm, path, &self->stl);
  if (status == GPUOPT_OK) status = gpuopt_file_finish(&self->stl.file, add_cells(self));
  gpuopt_host_free(ctx, self->density);
  gpuopt_host_free(ctx, self);
  return status;
}

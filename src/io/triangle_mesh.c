/* The size of a surface, and whether it is closed. */
#include "io/triangle_mesh.h"

#include "core/memory.h"

#include <math.h>
#include <stdlib.h>

/* Corners are compared to this many bits of the largest coordinate, so that sin(pi) meets 0. */
enum { WELD_BITS = 32 };

void gpuopt_triangle_mesh_release(gpuopt_triangle_mesh *mesh) { gpuopt_object_release(mesh); }

const gpuopt_triangle_mesh_info *gpuopt_triangle_mesh_describe(const gpuopt_triangle_mesh *mesh) {
  return &mesh->info;
}

static void find_bounds(gpuopt_triangle_mesh *mesh) {
  gpuopt_triangle_mesh_info *info = &mesh->info;
  for (int axis = 0; axis < 3; axis++) info->lower[axis] = INFINITY, info->upper[axis] = -INFINITY;
  for (int64_t i = 0; i < info->triangles; i++)
    for (int corner = 0; corner < 3; corner++)
      for (int axis = 0; axis < 3; axis++) {
        const double value = mesh->triangles[i].corners[corner][axis];
        if (value < info->lower[axis]) info->lower[axis] = value;
        if (value > info->upper[axis]) info->upper[axis] = value;
      }
}

/* The tetrahedra meet at a corner of the bounds, since a far origin would cost digits. */
static double find_volume(const gpuopt_triangle_mesh *mesh) {
  double sum = 0, normal[3];
  for (int64_t i = 0; i < mesh->info.triangles; i++) {
    gpuopt_triangle_normal(&mesh->triangles[i], normal);
    for (int axis = 0; axis < 3; axis++)
      sum += normal[axis] * (mesh->triangles[i].corners[0][axis] - mesh->info.lower[axis]);
  }
  return fabs(sum) / 6;
}

static uint64_t absorb(uint64_t hash, uint64_t word) {
  hash ^= word;
  for (int turn = 0; turn < 3; turn++) hash = (hash ^ (hash >> 31)) * 0x9E3779B97F4A7C15U + 1;
  return hash;
}

/* A hash of each edge's ends, with its direction in the lowest bit. An edge of no length gets 0. */
static void name_edges(const gpuopt_triangle *triangle, int shift, uint64_t names[3]) {
  uint64_t ends[3] = {0};
  for (int corner = 0; corner < 3; corner++)
    for (int axis = 0; axis < 3; axis++)
      ends[corner] = absorb(ends[corner], (uint64_t)llrint(ldexp(triangle->corners[corner][axis], shift)));
  for (int edge = 0; edge < 3; edge++) {
    const uint64_t from = ends[edge], to = ends[(edge + 1) % 3];
    const uint64_t both = absorb(absorb(0, from < to ? from : to), from < to ? to : from);
    names[edge] = from == to ? 0 : both << 1 | (from < to);
  }
}

static int compare_names(const void *left, const void *right) {
  const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

static void locate_edge(const gpuopt_triangle_mesh *mesh, int shift, uint64_t name, double middle[3]) {
  for (int64_t i = 0; i < mesh->info.triangles; i++) {
    const gpuopt_triangle *triangle = &mesh->triangles[i];
    uint64_t names[3];
    name_edges(triangle, shift, names);
    for (int edge = 0; edge < 3; edge++) {
      if (names[edge] != name) continue;
      for (int axis = 0; axis < 3; axis++)
        middle[axis] = (triangle->corners[edge][axis] + triangle->corners[(edge + 1) % 3][axis]) / 2;
      return;
    }
  }
}

static gpuopt_status find_faults(gpuopt_triangle_mesh *mesh) {
  const size_t count = 3 * (size_t)mesh->info.triangles;
  uint64_t *names = gpuopt_host_allocate(mesh->object.ctx, count, sizeof *names);
  if (!names) return GPUOPT_MEMORY;
  double largest = 0;
  for (int axis = 0; axis < 3; axis++)
    largest = fmax(largest, fmax(-mesh->info.lower[axis], mesh->info.upper[axis]));
  const int shift = largest > 0 ? WELD_BITS - ilogb(largest) : 0;
  for (size_t i = 0; i < count; i += 3) name_edges(&mesh->triangles[i / 3], shift, names + i);
  qsort(names, count, sizeof *names, compare_names);
  for (size_t first = 0, end = 0; first < count; first = end) {
    int64_t balance = 0;
    for (; end < count && names[end] >> 1 == names[first] >> 1; end++) balance += names[end] & 1 ? 1 : -1;
    if (balance == 0 || names[first] == 0) continue;
    gpuopt_triangle_mesh_fault *fault = balance % 2 ? &mesh->open : &mesh->flipped;
    if (fault->edges++ == 0) locate_edge(mesh, shift, names[first], fault->near);
  }
  gpuopt_host_free(mesh->object.ctx, names);
  mesh->info.closed = mesh->open.edges == 0 && mesh->flipped.edges == 0;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_triangle_mesh_measure(gpuopt_triangle_mesh *mesh) {
  find_bounds(mesh);
  mesh->info.volume = find_volume(mesh);
  return find_faults(mesh);
}

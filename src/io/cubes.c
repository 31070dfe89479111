#include "io/cubes.h"

#include <stdbool.h>

enum { VERTEX_CODES = 64 };

static bool is_corner(int vertex) { return vertex / 8 == vertex % 8; }

static gpuopt_polygon trace_face(int material, int face) {
  const int axis = face / 2, upper = face % 2, base = upper << axis;
  const int u = 1 << (axis + 2 - upper) % 3, v = 1 << (axis + 1 + upper) % 3;
  const int corners[4] = {base, base | u, base | u | v, base | v};
  gpuopt_polygon polygon = {0};
  for (int i = 0; i < 4; i++) {
    const int from = corners[i], to = corners[(i + 1) % 4];
    if (material >> from & 1) polygon.vertices[polygon.count++] = (uint8_t)(8 * from + from);
    if ((material >> from ^ material >> to) & 1)
      polygon.vertices[polygon.count++] = (uint8_t)(8 * (from & to) + (from | to));
  }
  return polygon;
}

/* The faces and the cuts together enclose the material, so the cuts run backwards along those sides of the
 * faces' polygons that are not on the cube's edges. */
gpuopt_cube_case gpuopt_cube_case_of(int material) {
  gpuopt_cube_case result = {0};
  uint8_t next[VERTEX_CODES] = {0}; /* 0 is a corner, so it can stand for none */
  for (int face = 0; face < 6; face++) {
    const gpuopt_polygon polygon = result.faces[face] = trace_face(material, face);
    for (int i = 0; i < polygon.count; i++) {
      const uint8_t from = polygon.vertices[i], to = polygon.vertices[(i + 1) % polygon.count];
      if (!is_corner(from) && !is_corner(to)) next[to] = from;
    }
  }
  gpuopt_polygon *cut = result.cuts;
  for (int start = 0; start < VERTEX_CODES; start++) {
    if (!next[start]) continue;
    for (int vertex = start; next[vertex];) {
      cut->vertices[cut->count++] = (uint8_t)vertex;
      const int following = next[vertex];
      next[vertex] = 0;
      vertex = following;
    }
    cut++;
  }
  return result;
}

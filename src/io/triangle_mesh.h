/* The triangles of a surface, and the layout of STL files. Nothing here communicates. */
#ifndef GPUOPT_IO_TRIANGLE_MESH_H
#define GPUOPT_IO_TRIANGLE_MESH_H

#include "core/context.h"

#include <gpuopt/stl.h>

/* A binary file is a title, a count of 32 bits, and for each triangle 12 floats and two spare bytes. */
enum { GPUOPT_STL_TITLE = 80, GPUOPT_STL_HEADER = 84, GPUOPT_STL_RECORD = 50 };
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary STL is copied without swapping bytes");

/* The corners run anticlockwise, seen from outside. */
typedef struct gpuopt_triangle {
  double corners[3][3];
} gpuopt_triangle;

typedef struct gpuopt_triangle_mesh_fault {
  int64_t edges;
  double near[3]; /* the middle of one of them */
} gpuopt_triangle_mesh_fault;

struct gpuopt_triangle_mesh {
  gpuopt_object object;
  gpuopt_triangle_mesh_info info;
  gpuopt_triangle *triangles;
  gpuopt_triangle_mesh_fault open; /* edges of an odd number of triangles */
  gpuopt_triangle_mesh_fault
      flipped; /* other edges that are not run along equally often in both directions */
};

/* Twice the area, along the outward normal. */
static inline void gpuopt_triangle_normal(const gpuopt_triangle *triangle, double normal[3]) {
  const double *a = triangle->corners[0], *b = triangle->corners[1], *c = triangle->corners[2];
  for (int axis = 0; axis < 3; axis++) {
    const int u = (axis + 1) % 3, v = (axis + 2) % 3;
    normal[axis] = (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]);
  }
}

/* Fills in all else from the triangles, of which there must be one, and their number. */
gpuopt_status gpuopt_triangle_mesh_measure(gpuopt_triangle_mesh *mesh);

/* Whether the bytes start as ASCII STL does. */
bool gpuopt_stl_starts_as_text(const char *bytes, size_t nbytes);
/* Adds the triangles of ASCII STL to an empty mesh. `path` is for messages. */
gpuopt_status gpuopt_stl_parse_text(const char *path, const char *bytes, size_t nbytes,
                                    gpuopt_triangle_mesh *mesh);

#endif

#include "io/stl_file.h"

#include <math.h>
#include <string.h>

gpuopt_status gpuopt_stl_create(gpuopt_comm *comm, const char *path, gpuopt_stl_file *stl) {
  static const char header[GPUOPT_STL_HEADER] = "Binary STL from gpuopt";
  const gpuopt_status status = gpuopt_file_create(comm, "write_stl", path, &stl->file);
  if (status == GPUOPT_OK) gpuopt_file_append(&stl->file, header, sizeof header);
  return status;
}

static void flush(gpuopt_stl_file *stl) {
  gpuopt_file_append(&stl->file, stl->records, (size_t)stl->buffered * GPUOPT_STL_RECORD);
  stl->buffered = 0;
}

void gpuopt_stl_add(gpuopt_stl_file *stl, const float *a, const float *b, const float *c) {
  const gpuopt_triangle triangle = {{{a[0], a[1], a[2]}, {b[0], b[1], b[2]}, {c[0], c[1], c[2]}}};
  double normal[3];
  gpuopt_triangle_normal(&triangle, normal);
  const double length = sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
  float vectors[4][3];
  for (int axis = 0; axis < 3; axis++) {
    vectors[0][axis] = length > 0 ? (float)(normal[axis] / length) : 0;
    vectors[1][axis] = a[axis], vectors[2][axis] = b[axis], vectors[3][axis] = c[axis];
  }
  memcpy(stl->records[stl->buffered++], vectors, sizeof vectors);
  stl->triangles++;
  if (stl->buffered == GPUOPT_STL_BUFFERED) flush(stl);
}

gpuopt_status gpuopt_stl_close(gpuopt_stl_file *stl, double highest, double level) {
  if (stl->triangles == 0)
    return gpuopt_fail(
        stl->file.comm->ctx, GPUOPT_INVALID,
        "write_stl: there is no material, as the density reaches %g and the level is %g; lower `level`",
        highest, level);
  flush(stl);
  const uint32_t count = (uint32_t)stl->triangles;
  gpuopt_file_write_at(&stl->file, GPUOPT_STL_TITLE, &count, sizeof count);
  return GPUOPT_OK;
}

/* Cells are cut into simplices that meet without gaps, and each fills its stretch of every row of voxels. */
#include "io/raster.h"

#include "core/array_internal.h"
#include "core/memory.h"
#include "io/isolevel.h"
#include "io/mesh_faces.h"

#include <math.h>
#include <string.h>

/* Of a simplex's size: a voxel's centre on a face is inside. */
#define SLACK 1e-7

typedef struct raster {
  const gpuopt_grid *grid;
  const int64_t *cells;
  float *values;
} raster;

/* In voxels, whose centres are at whole numbers. */
static void locate(const raster *self, gpuopt_location location, int64_t index, double point[3]) {
  const gpuopt_grid_options *box = &self->grid->options;
  gpuopt_mesh_point(self->grid->mesh, location, index, point);
  for (int axis = 0; axis < box->dimension; axis++)
    point[axis] = (point[axis] - box->origin[axis]) / box->size[axis] * (double)self->cells[axis] - 0.5;
}

static void fill_simplex(const raster *self, double corners[8][3], float value) {
  const int dimension = self->grid->options.dimension;
  double low[3], high[3], gradients[3][8];
  for (int axis = 0; axis < 3; axis++) {
    low[axis] = high[axis] = corners[0][axis];
    for (int n = 1; n <= dimension; n++)
      low[axis] = fmin(low[axis], corners[n][axis]), high[axis] = fmax(high[axis], corners[n][axis]);
    low[axis] = fmax(0, ceil(low[axis] - SLACK));
    high[axis] = fmin((double)self->cells[axis] - 1, floor(high[axis] + SLACK));
    if (low[axis] > high[axis]) return;
  }
  const double volume = dimension == 2 ? gpuopt_cell_gradients(2, 3, corners, 0, gradients)
                                       : gpuopt_cell_gradients(3, 4, corners, 0, gradients);
  if (volume == 0) return;
  for (int64_t k = (int64_t)low[2]; k <= (int64_t)high[2]; k++)
    for (int64_t j = (int64_t)low[1]; j <= (int64_t)high[1]; j++) {
      double first = low[0], last = high[0];
      for (int n = 0; n <= dimension; n++) { /* no barycentric coordinate may be negative */
        const double slope = gradients[0][n], at_zero = (n == 0) + SLACK - slope * corners[0][0] +
                                                        gradients[1][n] * ((double)j - corners[0][1]) +
                                                        gradients[2][n] * ((double)k - corners[0][2]);
        if (at_zero + slope * first >= 0 && at_zero + slope * last >= 0) continue;
        if (slope > 0)
          first = fmax(first, ceil(-at_zero / slope));
        else
          last = slope < 0 ? fmin(last, floor(-at_zero / slope)) : -1;
      }
      if (first > last) continue;
      float *row = self->values + self->cells[0] * (j + self->cells[1] * k);
      for (int64_t i = (int64_t)first; i <= (int64_t)last; i++) row[i] = value;
    }
}

/* A box is the pyramids from its centre to its faces. */
static void fill_cell(const raster *self, int64_t cell, float value) {
  const int dimension = self->grid->options.dimension;
  gpuopt_cell_face faces[6];
  int64_t nodes[8];
  double corners[8][3] = {{0}};
  const bool simplex = gpuopt_mesh_cell(self->grid->mesh, cell, nodes) == dimension + 1;
  const int count = gpuopt_cell_faces(self->grid->mesh, cell, faces);
  locate(self, simplex ? GPUOPT_NODES : GPUOPT_CELLS, simplex ? nodes[0] : cell, corners[0]);
  for (const gpuopt_cell_face *face = faces; face < faces + (simplex ? 1 : count); face++)
    for (int n = 0; n < face->count; n++) {
      if (n == 3) memcpy(corners[2], corners[3], sizeof *corners);
      locate(self, GPUOPT_NODES, face->nodes[n], corners[n < 3 ? n + 1 : 3]);
      if (n + 1 >= dimension) fill_simplex(self, corners, value);
    }
}

gpuopt_status gpuopt_raster_new(const gpuopt_array *density, const char *operation, const int64_t cells[3],
                                double level, float outside, gpuopt_array **voxels) {
  gpuopt_context *ctx = density->object.ctx;
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  double *values;
  gpuopt_status status = gpuopt_mesh_density(density, operation, &values);
  if (status == GPUOPT_OK)
    status = gpuopt_array_allocate_plain(gpuopt_device_host(ctx), grid->options.dimension, cells, GPUOPT_F32,
                                         operation, voxels);
  if (status == GPUOPT_OK) {
    const raster self = {grid, cells, (*voxels)->data};
    for (int64_t i = 0; i < (*voxels)->n_global; i++) self.values[i] = outside;
    for (int64_t cell = 0; cell < density->n_global; cell++)
      fill_cell(&self, cell, (float)gpuopt_isolevel_excess(values[cell], level));
  }
  gpuopt_host_free(ctx, values);
  return status;
}

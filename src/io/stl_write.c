/* The surface of a density as binary STL, by marching cubes, a layer at a time.
 *
 * Along each axis the lattice has the cell centres as its points 1 to `cells`. Points 0 and `cells` + 1 lie
 * on the grid's faces and repeat their neighbours' values, so material reaches those faces, and is capped
 * there.
 */
#include "core/memory.h"
#include "grid/grid.h"
#include "io/cubes.h"
#include "io/isolevel.h"
#include "io/stl_file.h"
#include "io/stream.h"

#include <float.h>
#include <math.h>

/* Readers join triangles by their coordinates, so vertices keep clear of the lattice's points: by a share of
 * a cell, and by enough steps of a float that the middle of a cut stays off the cube's faces too. */
#define MIN_MARGIN (1.0 / 256)
#define MAX_MARGIN 0.25
#define MARGIN_STEPS 16

typedef struct writer {
  gpuopt_stl_file stl;
  gpuopt_dtype dtype;
  double level, highest;
  int64_t cells[3];
  double origin[3], size[3], margins[3];
  double *planes[2]; /* plane k of the cells is in planes[k % 2] */
  gpuopt_cube_case cases[GPUOPT_CUBE_CASES];
} writer;

typedef struct cube {
  double values[8], ends[3][2];
} cube;

static void place_vertex(const writer *self, const cube *box, int vertex, float position[3]) {
  const int lower = vertex / 8, upper = vertex % 8;
  for (int axis = 0; axis < 3; axis++) {
    double coordinate = box->ends[axis][lower >> axis & 1];
    if ((lower ^ upper) >> axis & 1) {
      const double share = (self->level - box->values[lower]) / (box->values[upper] - box->values[lower]);
      coordinate +=
          fmin(fmax(share, self->margins[axis]), 1 - self->margins[axis]) * (box->ends[axis][1] - coordinate);
    }
    position[axis] = (float)coordinate;
  }
}

/* A diagonal of a large cut could lie in a face of the cube and meet the neighbour's, so those fan out from
 * their middle. */
static void add_polygon(writer *self, const cube *box, const gpuopt_polygon *polygon, bool flat) {
  const int count = polygon->count;
  float points[GPUOPT_CUBE_EDGES][3];
  for (int i = 0; i < count; i++) place_vertex(self, box, polygon->vertices[i], points[i]);
  if (flat || count <= 4) {
    for (int i = 2; i < count; i++) gpuopt_stl_add(&self->stl, points[0], points[i - 1], points[i]);
    return;
  }
  float middle[3];
  for (int axis = 0; axis < 3; axis++) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += points[i][axis];
    middle[axis] = (float)(sum / count);
  }
  for (int i = 0; i < count; i++) gpuopt_stl_add(&self->stl, middle, points[i], points[(i + 1) % count]);
}

static double lattice_position(const writer *self, int axis, int64_t point) {
  if (point == 0) return self->origin[axis];
  if (point > self->cells[axis]) return self->origin[axis] + self->size[axis];
  return self->origin[axis] + ((double)point - 0.5) * self->size[axis] / (double)self->cells[axis];
}

static int64_t lattice_cell(const writer *self, int axis, int64_t point) {
  return point == 0 ? 0 : point > self->cells[axis] ? point - 2 : point - 1;
}

/* `at` is the cube's lowest point. */
static void add_cube(writer *self, const int64_t at[3], cube *box, const gpuopt_cube_case *shape) {
  for (int axis = 0; axis < 3; axis++)
    for (int end = 0; end < 2; end++) box->ends[axis][end] = lattice_position(self, axis, at[axis] + end);
  for (int cut = 0; cut < 4; cut++) add_polygon(self, box, &shape->cuts[cut], false);
  for (int face = 0; face < 6; face++)
    if (at[face / 2] == (face % 2 ? self->cells[face / 2] : 0))
      add_polygon(self, box, &shape->faces[face], true);
}

static void add_row(writer *self, int64_t j, int64_t k) {
  const double *rows[4];
  for (int row = 0; row < 4; row++)
    rows[row] = self->planes[lattice_cell(self, 2, k + row / 2) % 2] +
                self->cells[0] * lattice_cell(self, 1, j + row % 2);
  const bool outermost = j == 0 || j == self->cells[1] || k == 0 || k == self->cells[2];
  for (int64_t i = 0; i <= self->cells[0]; i++) {
    const int64_t columns[2] = {lattice_cell(self, 0, i), lattice_cell(self, 0, i + 1)};
    cube box;
    int material = 0;
    for (int corner = 0; corner < 8; corner++) {
      box.values[corner] = rows[corner / 2][columns[corner % 2]];
      material |= (box.values[corner] >= self->level) << corner;
    }
    const bool buried = material == GPUOPT_CUBE_CASES - 1 && !outermost && columns[0] != columns[1];
    if (material && !buried) add_cube(self, (int64_t[]){i, j, k}, &box, &self->cases[material]);
  }
}

static gpuopt_status add_layer(writer *self, int64_t k) {
  for (int64_t j = 0; j <= self->cells[1]; j++) add_row(self, j, k);
  if (self->stl.triangles > UINT32_MAX)
    return gpuopt_fail(
        self->stl.file.comm->ctx, GPUOPT_INVALID,
        "write_stl: the surface has over 2^32 - 1 triangles, which STL cannot count; use fewer cells");
  return gpuopt_file_status(&self->stl.file);
}

static gpuopt_status take_piece(void *user, const gpuopt_piece *piece) {
  writer *self = user;
  const int64_t plane_cells = self->cells[0] * self->cells[1];
  int64_t k = piece->first / plane_cells, filled = piece->first % plane_cells;
  for (int64_t i = 0; i < piece->count; i++) {
    const double value =
        self->dtype == GPUOPT_F32 ? ((const float *)piece->values)[i] : ((const double *)piece->values)[i];
    if (!isfinite(value))
      return gpuopt_fail(self->stl.file.comm->ctx, GPUOPT_INVALID,
                         "write_stl: the density is %g in cell (%lld, %lld, %lld); give finite values", value,
                         (long long)(filled % self->cells[0]) + 1, (long long)(filled / self->cells[0]) + 1,
                         (long long)k + 1);
    if (value > self->highest) self->highest = value;
    self->planes[k % 2][filled++] = value;
    if (filled < plane_cells) continue;
    const gpuopt_status status = add_layer(self, k++);
    if (status != GPUOPT_OK) return status;
    filled = 0;
  }
  return GPUOPT_OK;
}

static gpuopt_status close_surface(writer *self) {
  const gpuopt_status status = add_layer(self, self->cells[2]);
  return status == GPUOPT_OK ? gpuopt_stl_close(&self->stl, self->highest, self->level) : status;
}

static gpuopt_status write_surface(writer *self, const gpuopt_stream *stream, const char *path) {
  gpuopt_status status = gpuopt_stl_create(stream->comm, path, &self->stl);
  if (status != GPUOPT_OK) return status;
  status = gpuopt_stream_run(stream, take_piece, self);
  if (status == GPUOPT_OK && stream->comm->rank == 0) status = close_surface(self);
  return gpuopt_file_finish(&self->stl.file, status);
}

static gpuopt_status place_lattice(writer *self, const gpuopt_stream *stream) {
  const gpuopt_grid *grid = gpuopt_field_grid(stream->array);
  for (int axis = 0; axis < 3; axis++) {
    const bool given = axis < stream->ndim;
    self->cells[axis] = given ? stream->extents[axis] : 1;
    self->origin[axis] = given && grid ? grid->options.origin[axis] : 0;
    self->size[axis] = given && grid ? grid->options.size[axis] : (double)self->cells[axis];
    const double spacing = self->size[axis] / (double)self->cells[axis];
    const double farthest = fmax(-self->origin[axis], self->origin[axis] + self->size[axis]);
    const double step = ldexp(FLT_EPSILON, ilogb(fmax(farthest, FLT_MIN)));
    self->margins[axis] = fmax(MIN_MARGIN, MARGIN_STEPS * step / spacing);
    if (farthest > FLT_MAX || self->margins[axis] > MAX_MARGIN)
      return gpuopt_fail(
          stream->comm->ctx, GPUOPT_INVALID,
          "write_stl: STL's 32-bit numbers cannot resolve cells of %g at %g from zero along %c; "
          "centre the grid on zero, or use larger cells",
          spacing, farthest, 'x' + axis);
  }
  return GPUOPT_OK;
}

static gpuopt_status prepare(writer *self, const gpuopt_stream *stream, double level) {
  self->dtype = stream->dtype, self->level = level, self->highest = -INFINITY;
  const gpuopt_status status = place_lattice(self, stream);
  if (status != GPUOPT_OK || stream->comm->rank != 0) return status;
  for (int material = 0; material < GPUOPT_CUBE_CASES; material++)
    self->cases[material] = gpuopt_cube_case_of(material);
  for (int k = 0; k < 2 && k < self->cells[2]; k++) {
    self->planes[k] =
        gpuopt_host_allocate(stream->comm->ctx, (size_t)(self->cells[0] * self->cells[1]), sizeof(double));
    if (!self->planes[k]) return GPUOPT_MEMORY;
  }
  return GPUOPT_OK;
}

static const char *fault_of(const gpuopt_array *density, double level) {
  if (!isfinite(level)) return "level is not finite; give a density, such as 0.5";
  if (!density || density->n_global == 0) return "the density is empty; give at least one cell";
  if (gpuopt_field_grid(density) && gpuopt_field_location(density) != GPUOPT_CELLS)
    return "the density is a node field; give a cell field";
  if (!gpuopt_field_grid(density) && density->ndim != 2 && density->ndim != 3)
    return "the density has neither 2 nor 3 dimensions; reshape it";
  return NULL;
}

gpuopt_status gpuopt_io_write_stl(gpuopt_context *ctx, const char *path, const gpuopt_array *density,
                                  double level) {
  if (!path || !gpuopt_path_ends_with(path, ".stl"))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_stl: the path is '%s'; end it in .stl", path ? path : "");
  const char *fault = fault_of(density, level);
  if (fault) return gpuopt_fail(ctx, GPUOPT_INVALID, "write_stl: %s", fault);
  level = gpuopt_isolevel_rounded(density, level);
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  if (grid && grid->mesh) return gpuopt_stl_write_cells(path, density, level);
  const gpuopt_stream stream = gpuopt_stream_of(density);
  writer *self = gpuopt_host_allocate(ctx, 1, sizeof *self);
  gpuopt_status status = gpuopt_comm_agree(stream.comm, self ? prepare(self, &stream, level) : GPUOPT_MEMORY);
  if (!self) return status;
  if (status == GPUOPT_OK) status = write_surface(self, &stream, path);
  for (int k = 0; k < 2; k++) gpuopt_host_free(ctx, self->planes[k]);
  gpuopt_host_free(ctx, self);
  return status;
}

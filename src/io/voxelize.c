/* Finds the cells inside a surface by its winding number along rays in x, one through each row of centres.
 *
 * Corners are rounded to fixed point, so which triangles a ray meets is decided exactly. A ray through an
 * edge or a corner counts as moved a little towards +y and far less towards +z, for all triangles alike.
 */
#include "core/array_internal.h"
#include "core/memory.h"
#include "grid/grid.h"
#include "io/triangle_mesh.h"

#include <math.h>
#include <string.h>

#define CELL ((int64_t)1 << 20) /* in fixed point, where the centre of cell i is at i * CELL */
#define MAX_REACH 1e12          /* cells from the grid; products of two differences then fit in 128 bits */
#define SUSPECT_RATIO 20        /* of a surface's size to the grid's */

enum { BATCH_CELLS = 1 << 22 };
enum { OUTWARD, INWARD, LEAKS, TALLIES }; /* cells of positive and of negative winding, and rows */

typedef __int128 wide;

typedef struct caster {
  const gpuopt_grid *grid;
  const gpuopt_triangle_mesh *mesh;
  double centre[3], scale[3]; /* of the first cell, and fixed-point steps to a unit */
  int64_t first, count;       /* the rows in hand, numbered y fastest */
  int32_t *steps;             /* for each row, the change of winding before each centre and after the last */
  double tallies[TALLIES];
} caster;

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t to_fixed(const caster *self, int axis, double coordinate) {
  return llrint((coordinate - self->centre[axis]) * self->scale[axis]);
}

/* The first cell whose centre is at or after a position. */
static int64_t cell_from(int64_t position) { return position / CELL + (position % CELL > 0); }

/* Which side of the edge from a to b the ray is on, seen along x, and twice the area that they span. */
static int side_of(const int64_t *a, const int64_t *b, int64_t y, int64_t z, wide *area) {
  *area = (wide)(b[1] - a[1]) * (z - a[2]) - (wide)(b[2] - a[2]) * (y - a[1]);
  const wide decider = *area != 0 ? *area : a[2] != b[2] ? a[2] - b[2] : b[1] - a[1];
  return (decider > 0) - (decider < 0);
}

static void cast_ray(const caster *self, int64_t corners[3][3], int64_t j, int64_t k) {
  wide weights[3];
  const int side = side_of(corners[1], corners[2], j * CELL, k * CELL, &weights[0]);
  if (side == 0 || side_of(corners[2], corners[0], j * CELL, k * CELL, &weights[1]) != side ||
      side_of(corners[0], corners[1], j * CELL, k * CELL, &weights[2]) != side)
    return;
  const double offset = ((double)weights[1] * (double)(corners[1][0] - corners[0][0]) +
                         (double)weights[2] * (double)(corners[2][0] - corners[0][0])) /
                        (double)(weights[0] + weights[1] + weights[2]);
  const int64_t *cells = self->grid->options.cells;
  const int64_t i = smaller(larger(cell_from(corners[0][0] + llrint(offset)), 0), cells[0]);
  self->steps[(j + cells[1] * k - self->first) * (cells[0] + 1) + i] -= side;
}

/* Casts the rays in hand that lie in plane k and pass within a cell of the triangle's section. */
static void cast_plane(const caster *self, int64_t corners[3][3], int64_t k) {
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (int edge = 0; edge < 3; edge++) {
    const int64_t *a = corners[edge], *b = corners[(edge + 1) % 3];
    if ((a[2] <= k * CELL) == (b[2] <= k * CELL)) continue;
    const int64_t y =
        a[1] + llrint((double)(k * CELL - a[2]) / (double)(b[2] - a[2]) * (double)(b[1] - a[1]));
    low = smaller(low, y), high = larger(high, y);
  }
  const int64_t rows = self->grid->options.cells[1], first = self->first - rows * k;
  const int64_t end = smaller(cell_from(high) + 1, smaller(rows, first + self->count));
  for (int64_t j = larger(cell_from(low) - 1, larger(0, first)); j < end; j++) cast_ray(self, corners, j, k);
}

static void cast_triangle(const caster *self, const gpuopt_triangle *triangle) {
  int64_t corners[3][3], low = INT64_MAX, high = INT64_MIN;
  for (int corner = 0; corner < 3; corner++) {
    corners[corner][2] = to_fixed(self, 2, triangle->corners[corner][2]);
    low = smaller(low, corners[corner][2]), high = larger(high, corners[corner][2]);
  }
  const int64_t rows = self->grid->options.cells[1];
  const int64_t first = larger(cell_from(low), self->first / rows);
  const int64_t end = smaller(cell_from(high), (self->first + self->count - 1) / rows + 1);
  if (first >= end) return;
  for (int corner = 0; corner < 3; corner++)
    for (int axis = 0; axis < 2; axis++)
      corners[corner][axis] = to_fixed(self, axis, triangle->corners[corner][axis]);
  for (int64_t k = first; k < end; k++) cast_plane(self, corners, k);
}

/* Turns the steps into 0 and 1. */
static void fill_rows(caster *self, float *values) {
  const int64_t length = self->grid->options.cells[0];
  for (int64_t row = 0; row < self->count; row++) {
    const int32_t *steps = self->steps + row * (length + 1);
    int64_t winding = 0, outward = 0, inward = 0;
    for (int64_t i = 0; i < length; i++) {
      winding += steps[i];
      outward += winding > 0, inward += winding < 0;
      *values++ = winding != 0;
    }
    self->tallies[OUTWARD] += (double)outward, self->tallies[INWARD] += (double)inward;
    self->tallies[LEAKS] += winding + steps[length] != 0;
  }
}

static gpuopt_status fill_slab(caster *self, gpuopt_array *mask) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const int64_t length = self->grid->options.cells[0], rows = mask->n_local / length;
  const int64_t first = mask->layout.starts[self->grid->comm->rank] * (mask->layout.plane_points / length);
  const int64_t batch = smaller(rows, BATCH_CELLS / length);
  self->steps = gpuopt_host_allocate(ctx, (size_t)(batch * (length + 1)), sizeof *self->steps);
  float *values = self->steps ? gpuopt_host_allocate(ctx, (size_t)(batch * length), sizeof *values) : NULL;
  const gpuopt_status status = values ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int64_t done = 0; values && done < rows; done += batch) {
    self->first = first + done, self->count = smaller(batch, rows - done);
    memset(self->steps, 0, (size_t)(self->count * (length + 1)) * sizeof *self->steps);
    for (int64_t i = 0; i < self->mesh->info.triangles; i++) cast_triangle(self, &self->mesh->triangles[i]);
    fill_rows(self, values);
    gpuopt_copy_values(gpuopt_array_place(mask, done * length),
                       (gpuopt_place){gpuopt_device_host(ctx), GPUOPT_F32, values}, self->count * length);
  }
  gpuopt_host_free(ctx, values);
  gpuopt_host_free(ctx, self->steps);
  return gpuopt_comm_agree(self->grid->comm, status);
}

static gpuopt_status refuse_place(const caster *self, const char *fault, int axis) {
  const gpuopt_grid_options *box = &self->grid->options;
  return gpuopt_fail(
      self->grid->object.ctx, GPUOPT_INVALID,
      "grid:voxelize: the surface %s: its %c runs from %g to %g, and the grid's from %g to %g; "
      "check the units, and the grid's origin and size",
      fault, 'x' + axis, self->mesh->info.lower[axis], self->mesh->info.upper[axis], box->origin[axis],
      box->origin[axis] + box->size[axis]);
}

static gpuopt_status place_mesh(caster *self) {
  const gpuopt_grid_options *box = &self->grid->options;
  const gpuopt_triangle_mesh_info *info = &self->mesh->info;
  if (box->dimension == 2) {
    self->centre[2] = (info->lower[2] + info->upper[2]) / 2;
    self->scale[2] = (double)(CELL * CELL) / fmax(info->upper[2] - info->lower[2], 1e-200);
  }
  for (int axis = 0; axis < box->dimension; axis++) {
    if (info->upper[axis] <= box->origin[axis] || info->lower[axis] >= box->origin[axis] + box->size[axis])
      return refuse_place(self, "is wholly outside the grid", axis);
    self->centre[axis] = gpuopt_grid_coordinate(self->grid, GPUOPT_CELLS, axis, 0);
    self->scale[axis] = (double)CELL / self->grid->spacing[axis];
    const double reach = fmax(info->upper[axis] - self->centre[axis], self->centre[axis] - info->lower[axis]);
    if (!(reach * self->scale[axis] <= MAX_REACH * (double)CELL))
      return refuse_place(self, "reaches over 1e12 cells from the grid", axis);
  }
  return GPUOPT_OK;
}

static gpuopt_status refuse_fault(const caster *self, const char *what,
                                  const gpuopt_triangle_mesh_fault *fault) {
  return gpuopt_fail(
      self->grid->object.ctx, GPUOPT_INVALID,
      "grid:voxelize: the surface %s at %lld edges, one near (%g, %g, %g), so it has no definite "
      "inside; repair it",
      what, (long long)fault->edges, fault->near[0], fault->near[1], fault->near[2]);
}

static void warn_of_doubts(const caster *self) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const gpuopt_triangle_mesh_info *info = &self->mesh->info;
  if (self->tallies[OUTWARD] > 0 && self->tallies[INWARD] > 0)
    gpuopt_warn(ctx, "grid:voxelize: some solids of the surface are inside out; they are filled, but cancel "
                     "any other that they overlap; turn their triangles round");
  bool dwarfs = true;
  for (int axis = 0; axis < self->grid->options.dimension; axis++)
    dwarfs &= info->upper[axis] - info->lower[axis] > SUSPECT_RATIO * self->grid->options.size[axis];
  if (dwarfs)
    gpuopt_warn(ctx, "grid:voxelize: the surface is over %d times as large as the grid; check the units",
                SUSPECT_RATIO);
}

static gpuopt_status judge(const caster *self) {
  gpuopt_context *ctx = self->grid->object.ctx;
  if (self->tallies[LEAKS] > 0 && self->mesh->open.edges)
    return refuse_fault(self, "is open", &self->mesh->open);
  if (self->tallies[LEAKS] > 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid:voxelize: the surface is open: %.0f rows of cells pass through cracks between "
                       "corners that nearly meet; merge those",
                       self->tallies[LEAKS]);
  if (self->tallies[OUTWARD] + self->tallies[INWARD] == 0) {
    const double *lower = self->mesh->info.lower, *upper = self->mesh->info.upper;
    if (self->mesh->open.edges) return refuse_fault(self, "is open", &self->mesh->open);
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid:voxelize: no cell's centre is inside the surface, which spans (%g, %g, %g) to "
                       "(%g, %g, %g); check the units, or use smaller cells",
                       lower[0], lower[1], lower[2], upper[0], upper[1], upper[2]);
  }
  if (self->grid->comm->rank == 0) warn_of_doubts(self);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_grid_voxelize(gpuopt_grid *grid, const gpuopt_triangle_mesh *mesh, gpuopt_array **mask) {
  *mask = NULL;
  if (!mesh)
    return gpuopt_fail(grid->object.ctx, GPUOPT_INVALID, "grid:voxelize: the mesh is NULL; read one");
  gpuopt_status status = gpuopt_grid_require_voxels(grid, "grid:voxelize");
  if (status != GPUOPT_OK) return status;
  caster self = {.grid = grid, .mesh = mesh};
  status = gpuopt_comm_agree(
      grid->comm, mesh->flipped.edges
                      ? refuse_fault(&self, "has triangles that face opposite ways", &mesh->flipped)
                      : place_mesh(&self));
  if (status == GPUOPT_OK) status = gpuopt_field_new(grid, GPUOPT_CELLS, 1, mask);
  if (status == GPUOPT_OK) status = fill_slab(&self, *mask);
  if (status == GPUOPT_OK) status = gpuopt_comm_combine(grid->comm, grid->device, self.tallies, TALLIES, 0);
  if (status == GPUOPT_OK) status = judge(&self);
  return gpuopt_array_deliver(status, mask);
}

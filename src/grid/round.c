/* Both shapes are convex, so each row of points meets one in a single run, whose ends bisection finds. */
#include "grid/round.h"

#include "grid/mesh_region.h"

#include <math.h>

typedef struct shape {
  const gpuopt_grid *grid;
  gpuopt_location location;
  double base[3], axis[3]; /* a sphere's axis is 0 */
  double radius, length, slack;
  double point[3]; /* y and z of the row, from the base */
} shape;

/* Above 0 if the point is outside the shape. */
static double excess_at_point(const shape *self) {
  double along = 0, squared = 0;
  for (int c = 0; c < 3; c++) along += self->point[c] * self->axis[c];
  for (int c = 0; c < 3; c++) squared += pow(self->point[c] - along * self->axis[c], 2);
  const double radial = sqrt(squared) - self->radius;
  return (self->length > 0 ? fmax(radial, fmax(-along, along - self->length)) : radial) - self->slack;
}

/* It is convex along the row. */
static double excess(shape *self, int64_t i) {
  self->point[0] = gpuopt_grid_coordinate(self->grid, self->location, 0, i) - self->base[0];
  return excess_at_point(self);
}

static bool holds_point(void *user, int64_t index, const double point[3]) {
  (void)index;
  shape *self = user;
  for (int c = 0; c < 3; c++) self->point[c] = point[c] - self->base[c];
  return excess_at_point(self) <= 0;
}

/* The last point inside, on the way from one that is to one that is not. */
static int64_t edge(shape *self, int64_t inside, int64_t outside) {
  for (int64_t middle; (middle = inside + (outside - inside) / 2) != inside;)
    *(excess(self, middle) <= 0 ? &inside : &outside) = middle;
  return inside;
}

static gpuopt_run cross_row(shape *self, int64_t width, int64_t start) {
  int64_t low = 0, high = width - 1;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (excess(self, middle + 1) < excess(self, middle))
      low = middle + 1;
    else
      high = middle;
  }
  if (!(excess(self, low) <= 0)) return (gpuopt_run){start, 0, 1};
  const int64_t first = edge(self, low, -1);
  return (gpuopt_run){start + first, edge(self, low, width) - first + 1, 1};
}

static gpuopt_status describe(const gpuopt_region *region, const char *what, shape *self) {
  gpuopt_context *ctx = self->grid->object.ctx;
  const bool cylinder = region->kind == GPUOPT_REGION_CYLINDER;
  const int dimension = self->grid->options.dimension;
  for (int c = 0; c < dimension; c++) {
    self->base[c] = region->from[c];
    self->axis[c] = cylinder ? region->to[c] - region->from[c] : 0;
    self->length = hypot(self->length, self->axis[c]);
    self->slack = fmin(self->slack, 1e-6 * self->grid->spacing[c]);
    if (!isfinite(self->base[c]) || !isfinite(self->length))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has a point that is not finite", what);
  }
  if (!(self->radius > 0 && isfinite(self->radius)))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has the radius %g; it must be positive", what, self->radius);
  if (cylinder && self->length == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is a cylinder whose two ends are the same point", what);
  for (int c = 0; cylinder && c < dimension; c++) self->axis[c] /= self->length;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_round_select(const gpuopt_grid *grid, const gpuopt_region *region,
                                  gpuopt_location location, const char *what, gpuopt_runs *points) {
  shape self = {grid, location, .radius = region->radius, .slack = INFINITY};
  const int64_t *cells = grid->options.cells, extra = location == GPUOPT_NODES;
  const bool solid = grid->options.dimension == 3;
  const int64_t width = cells[0] + extra, rows = cells[1] + extra, planes = solid ? cells[2] + extra : 1;
  gpuopt_status status = describe(region, what, &self);
  if (!status && grid->mesh) {
    self.slack = gpuopt_mesh_slack(grid);
    return gpuopt_mesh_points_where(grid->mesh, location, holds_point, &self, points);
  }
  const double reach = self.radius + self.length + 2 * self.slack;
  for (int64_t row = 0; row < rows * planes && !status; row++) {
    self.point[1] = gpuopt_grid_coordinate(grid, location, 1, row % rows) - self.base[1];
    self.point[2] = solid ? gpuopt_grid_coordinate(grid, location, 2, row / rows) - self.base[2] : 0;
    if (fabs(self.point[1]) <= reach && fabs(self.point[2]) <= reach)
      status = gpuopt_runs_append(grid->object.ctx, points, cross_row(&self, width, row * width));
  }
  return status;
}

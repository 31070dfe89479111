#include "grid/region.h"

#include "core/memory.h"
#include "expr/evaluate.h"
#include "grid/mask.h"
#include "grid/mesh_region.h"
#include "grid/round.h"

#include <math.h>

/* A grid's nodes or cell centres. */
typedef struct point_set {
  const gpuopt_grid *grid;
  gpuopt_location location;
  int64_t counts[3];
  double shift; /* of the first point from the origin, in cells */
  const char *noun;
} point_set;

static point_set point_set_of(const gpuopt_grid *grid, gpuopt_location location) {
  const bool nodes = location == GPUOPT_NODES;
  point_set set = {grid, location, {1, 1, 1}, nodes ? 0 : 0.5, nodes ? "node" : "cell centre"};
  for (int axis = 0; !grid->mesh && axis < grid->options.dimension; axis++)
    set.counts[axis] = grid->options.cells[axis] + nodes;
  return set;
}

static double coordinate(const point_set *set, int axis, int64_t index) {
  return gpuopt_grid_coordinate(set->grid, set->location, axis, index);
}

static gpuopt_status check_box(const gpuopt_grid *grid, const gpuopt_region *box, const char *what) {
  gpuopt_context *ctx = grid->object.ctx;
  if (box->bounded[2] && grid->options.dimension == 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s has z, but the grid is 2D", what);
  for (int axis = 0; axis < 3; axis++)
    if (box->bounded[axis] && !(box->lower[axis] <= box->upper[axis]))
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: %c is [%g, %g]; give the lower bound, then the upper",
                         what, "xyz"[axis], box -> lower[axis], box -> upper[axis]);
  return GPUOPT_OK;
}

/* The first and last index that a box selects along an axis. */
static gpuopt_status box_range(const point_set *set, const gpuopt_region *box, int axis, const char *what,
                               int64_t range[2]) {
  const gpuopt_grid *grid = set->grid;
  gpuopt_context *ctx = grid->object.ctx;
  const double lower = box->lower[axis], upper = box->upper[axis], spacing = grid->spacing[axis],
               slack = 1e-6;
  const char name = "xyz"[axis];
  range[0] = 0;
  range[1] = set->counts[axis] - 1;
  if (!box->bounded[axis]) return GPUOPT_OK;
  const double first = fmax(0, ceil((lower - grid->options.origin[axis]) / spacing - set->shift - slack));
  const double last =
      fmin((double)range[1], floor((upper - grid->options.origin[axis]) / spacing - set->shift + slack));
  if (first > last)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "%s is empty: no %s has %c in [%.9g, %.9g]; they run from %.9g to %.9g in steps of %.9g", what,
        set->noun, name, lower, upper, coordinate(set, axis, 0), coordinate(set, axis, range[1]), spacing);
  range[0] = (int64_t)first;
  range[1] = (int64_t)last;
  return GPUOPT_OK;
}

static double end_weight(bool trapezoid, const int64_t range[2], int64_t index) {
  return trapezoid && range[0] < range[1] && (index == range[0] || index == range[1]) ? 0.5 : 1;
}

static gpuopt_status select_box(const point_set *set, const gpuopt_region *box, bool trapezoid,
                                const char *what, gpuopt_runs *points) {
  gpuopt_context *ctx = set->grid->object.ctx;
  gpuopt_status status = GPUOPT_OK;
  int64_t range[3][2];
  for (int axis = 0; axis < 3; axis++)
    if ((status = box_range(set, box, axis, what, range[axis]))) return status;
  const int64_t width = range[0][1] - range[0][0] + 1;
  const double ends = end_weight(trapezoid, range[0], range[0][0]);
  for (int64_t k = range[2][0]; k <= range[2][1]; k++)
    for (int64_t j = range[1][0]; j <= range[1][1]; j++) {
      const int64_t start = range[0][0] + set->counts[0] * (j + set->counts[1] * k);
      const double weight = end_weight(trapezoid, range[1], j) * end_weight(trapezoid, range[2], k);
      const gpuopt_run row[3] = {{start, 1, ends * weight},
                                 {start + 1, width - 2, weight},
                                 {start + width - 1, width > 1, ends * weight}};
      for (int part = 0; part < 3; part++)
        if ((status = gpuopt_runs_append(ctx, points, row[part]))) return status;
    }
  return GPUOPT_OK;
}

/* The first of the points [first, count) that is not on the side `inside`, or `count`. Regions are mostly
 * long stretches, which are passed a vector at a time. */
static int64_t end_of_stretch(const double *answers, int64_t first, int64_t count, bool inside) {
  enum { LEAP = 32 };
  for (; first + LEAP <= count && (answers[first] != 0) == inside; first += LEAP) {
    double hits = 0;
#pragma omp simd simdlen(8) reduction(+ : hits)
    for (int n = 0; n < LEAP; n++) hits += answers[first + n] != 0 ? 1.0 : 0.0;
    if (hits != (inside ? LEAP : 0)) break;
  }
  while (first < count && (answers[first] != 0) == inside) first++;
  return first;
}

/* Tests the points [begin, end). */
static gpuopt_status test_points(const point_set *set, gpuopt_evaluation *test, int64_t begin, int64_t end,
                                 gpuopt_runs *points) {
  enum { MAX_BATCH = 65536 };
  gpuopt_context *ctx = set->grid->object.ctx;
  const int64_t batch = end - begin < MAX_BATCH ? end - begin : MAX_BATCH;
  double *coordinates = gpuopt_grid_inputs(set->grid, set->location, test);
  double *inside = gpuopt_host_allocate(ctx, (size_t)batch, sizeof *inside);
  gpuopt_status status = coordinates && inside ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int64_t first = begin; status == GPUOPT_OK && first < end; first += batch) {
    const int64_t count = end - first < batch ? end - first : batch;
    status = gpuopt_evaluate_on_host(test, first, count, gpuopt_host_place(ctx, inside));
    for (int64_t stop = 0; status == GPUOPT_OK && stop < count;) {
      const int64_t start = end_of_stretch(inside, stop, count, false);
      stop = end_of_stretch(inside, start, count, true);
      status = gpuopt_runs_append(ctx, points, (gpuopt_run){first + start, stop - start, 1});
    }
  }
  gpuopt_host_free(ctx, inside);
  gpuopt_host_free(ctx, coordinates);
  return status;
}

/* Joins the ranks' lists, unless `status` is a failure, and frees this one's. */
static gpuopt_status gather(gpuopt_comm *comm, gpuopt_status status, gpuopt_runs *mine, gpuopt_runs *points) {
  void *all = NULL;
  size_t nbytes = 0;
  if (!status)
    status = gpuopt_comm_concatenate(comm, mine->items, mine->count * sizeof(gpuopt_run), &all, &nbytes);
  gpuopt_runs_free(comm->ctx, mine);
  const int64_t count = (int64_t)(nbytes / sizeof(gpuopt_run));
  if (!status) *points = (gpuopt_runs){all, count, count};
  return status;
}

/* Each rank tests its own slab. */
static gpuopt_status select_by_function(const point_set *set, gpuopt_evaluation *test, gpuopt_runs *points) {
  gpuopt_comm *comm = set->grid->comm;
  const int64_t *starts = set->grid->starts[set->location];
  const int64_t plane = gpuopt_grid_space(set->grid, set->location, 1).plane_size;
  gpuopt_runs mine = {0};
  const gpuopt_status status =
      test_points(set, test, starts[comm->rank] * plane, starts[comm->rank + 1] * plane, &mine);
  return gather(comm, gpuopt_comm_agree(comm, status), &mine, points);
}

static gpuopt_status select_by_mask(gpuopt_grid *grid, const gpuopt_array *mask, gpuopt_location location,
                                    const char *what, gpuopt_runs *points) {
  gpuopt_runs mine = {0}, cells = {0};
  gpuopt_status status = gather(grid->comm, gpuopt_mask_scan(grid, mask, what, &mine), &mine,
                                location == GPUOPT_CELLS ? points : &cells);
  if (!status && location == GPUOPT_NODES)
    status = gpuopt_comm_agree(grid->comm, gpuopt_mask_corners(grid, &cells, points));
  gpuopt_runs_free(grid->object.ctx, &cells);
  return status;
}

gpuopt_status gpuopt_region_select(gpuopt_grid *grid, const gpuopt_region *region, gpuopt_location location,
                                   bool trapezoid, const char *what, gpuopt_runs *points) {
  gpuopt_context *ctx = grid->object.ctx;
  const point_set set = point_set_of(grid, location);
  const char *fault = NULL;
  gpuopt_status status = region->kind == GPUOPT_REGION_BOX ? check_box(grid, region, what) : GPUOPT_OK;
  if (status) return status;
  if (grid->mesh && (region->kind == GPUOPT_REGION_BOX || region->kind == GPUOPT_REGION_SET))
    return gpuopt_mesh_select(grid, region, location, what, points);
  if (region->kind == GPUOPT_REGION_BOX)
    return gpuopt_comm_agree(grid->comm, select_box(&set, region, trapezoid, what, points));
  if (region->kind == GPUOPT_REGION_SPHERE || region->kind == GPUOPT_REGION_CYLINDER) {
    status = gpuopt_comm_agree(grid->comm, gpuopt_round_select(grid, region, location, what, points));
    fault = region->kind == GPUOPT_REGION_SPHERE ? "the sphere holds no" : "the cylinder holds no";
  } else if (region->kind == GPUOPT_REGION_MASK && region->mask) {
    status = select_by_mask(grid, region->mask, location, what, points);
    fault = "the mask is below 0.5 at every";
  } else if (region->kind == GPUOPT_REGION_FUNCTION && region->function.batch) {
    status =
        select_by_function(&set, &(gpuopt_evaluation){.what = what, .function = region->function}, points);
    if (!status && grid->mesh && location == GPUOPT_NODES)
      status = gpuopt_mesh_drop_unused(grid->mesh, points);
    fault = "the function is false at every";
  } else {
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is of an unknown kind, or lacks its function, mask or mesh",
                       what);
  }
  if (status || points->count > 0) return status;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is empty: %s %s", what, fault, set.noun);
}

/* A grid's geometry, its device and its split over ranks. */
#include "grid/grid.h"

#include "core/array_internal.h"
#include "core/memory.h"
#include "grid/mesh.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define MAX_CELLS ((int64_t)1 << 40)
/* Below this, a solve on a GPU spends its time launching kernels. */
#define GPU_MIN_CELLS 30000
/* What an optimization keeps on the device: CG's vectors, the coarse levels, the design and its gradients. */
#define VALUES_PER_CELL 26

static const char axis_names[] = "xyz";

static int64_t count_cells(const gpuopt_grid_options *options) {
  return options->cells[0] * options->cells[1] * options->cells[2];
}

static gpuopt_status check_cells(gpuopt_context *ctx, const gpuopt_grid_options *options, int ranks) {
  const int64_t *cells = options->cells;
  const int last = options->dimension - 1;
  for (int axis = 0; axis <= last; axis++)
    if (cells[axis] < 1 || cells[axis] > GPUOPT_MAX_CELLS_PER_AXIS)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "grid: cells is %" PRId64 " along %c; use 1 to %d", cells[axis],
                         axis_names[axis], GPUOPT_MAX_CELLS_PER_AXIS);
  if (count_cells(options) > MAX_CELLS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "grid: %" PRId64 " cells are too many; use at most 2^40",
                       count_cells(options));
  if (last == 2 && (cells[0] + 1) * (cells[1] + 1) >= GPUOPT_MAX_PLANE_NODES)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid: a plane of %" PRId64 "x%" PRId64
                       " cells has too many nodes; keep it under %" PRId64
                       ", by making z the longest axis if need be",
                       cells[0], cells[1], GPUOPT_MAX_PLANE_NODES);
  if (cells[last] < ranks)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid: %d ranks are more than the %" PRId64
                       " slabs of cells along %c; use at most %" PRId64
                       " ranks, more cells along %c, or comm = \"self\"",
                       ranks, cells[last], axis_names[last], cells[last], axis_names[last]);
  return GPUOPT_OK;
}

static gpuopt_status check_extent(gpuopt_context *ctx, const gpuopt_grid_options *options, int axis) {
  const double size = options->size[axis], origin = options->origin[axis];
  const double spacing = size / (double)options->cells[axis];
  if (!(isfinite(size) && spacing >= DBL_MIN))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "grid: size is %g along %c; use a finite length above 0", size,
                       axis_names[axis]);
  /* Regions place a point to a millionth of a cell, which coordinates must be able to resolve. */
  if (!(isfinite(origin + size) && fabs(origin) * DBL_EPSILON <= 1e-6 * spacing))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "grid: origin is %g along %c, with cells of %g; use a finite one nearer to 0", origin,
                       axis_names[axis], spacing);
  return GPUOPT_OK;
}

/* Fills in the defaults, and refuses a grid that cannot be. */
static gpuopt_status complete_options(gpuopt_context *ctx, gpuopt_grid_options *options, int ranks) {
  if (options->dimension != 2 && options->dimension != 3)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "grid: dimension is %d; use 2 or 3", options->dimension);
  bool sized = false;
  for (int axis = 0; axis < options->dimension; axis++) sized |= options->size[axis] != 0;
  if (options->dimension == 2) {
    options->cells[2] = 1;
    options->size[2] = 1;
    options->origin[2] = 0;
  }
  gpuopt_status status = check_cells(ctx, options, ranks);
  for (int axis = 0; axis < options->dimension && status == GPUOPT_OK; axis++) {
    if (!sized) options->size[axis] = (double)options->cells[axis];
    status = check_extent(ctx, options, axis);
  }
  return status == GPUOPT_OK ? gpuopt_dtype_check(ctx, options->dtype, "grid") : status;
}

static gpuopt_status check_same_on_all_ranks(gpuopt_comm *comm, const gpuopt_grid_options *options) {
  double record[4][3] = {{options->dimension, options->dtype}};
  for (int axis = 0; axis < 3; axis++) {
    record[1][axis] = (double)options->cells[axis];
    record[2][axis] = options->size[axis];
    record[3][axis] = options->origin[axis] + 0.0; /* -0 is 0 */
  }
  if (gpuopt_comm_same(comm, record, sizeof record)) return GPUOPT_OK;
  return gpuopt_fail(
      comm->ctx, GPUOPT_INVALID,
      "grid: the ranks differ in cells, size, origin or dtype; give all the same, or use comm = \"self\"");
}

static void destroy_grid(void *object) {
  gpuopt_grid *grid = object;
  gpuopt_host_free(grid->object.ctx, grid->starts[GPUOPT_CELLS]); /* and those of the nodes, which follow */
  if (grid->mesh) gpuopt_mesh_free(grid->mesh);
  gpuopt_host_free(grid->object.ctx, grid->mesh);
}

gpuopt_grid *gpuopt_grid_begin(gpuopt_comm *comm) {
  gpuopt_grid *grid = gpuopt_object_new(comm->ctx, sizeof *grid, destroy_grid);
  if (grid) grid->comm = comm;
  return grid;
}

static bool split_into_slabs(gpuopt_grid *grid) {
  const int ranks = grid->comm->ranks;
  const int64_t planes = grid->options.cells[grid->options.dimension - 1];
  int64_t *cells = gpuopt_host_allocate(grid->object.ctx, 2 * ((size_t)ranks + 1), sizeof *cells);
  if (!cells) return false;
  int64_t *nodes = cells + ranks + 1;
  for (int rank = 0; rank <= ranks; rank++) cells[rank] = nodes[rank] = planes * rank / ranks;
  nodes[ranks]++;
  grid->starts[GPUOPT_CELLS] = cells;
  grid->starts[GPUOPT_NODES] = nodes;
  return true;
}

static gpuopt_status choose_device(gpuopt_grid *grid) {
  const size_t own_cells = (size_t)gpuopt_field_model(grid, GPUOPT_CELLS, 1).n_local;
  const gpuopt_demand demand = {.operation = "grid",
                                .gpu_pays = count_cells(&grid->options) >= GPU_MIN_CELLS,
                                .nbytes =
                                    own_cells * VALUES_PER_CELL * gpuopt_dtype_size(grid->options.dtype)};
  const gpuopt_status status = gpuopt_device_choose(grid->comm, grid->options.exec, demand, &grid->device);
  if (status == GPUOPT_OK) grid->options.exec = grid->device->name;
  return status;
}

gpuopt_status gpuopt_grid_new(gpuopt_context *ctx, const gpuopt_grid_options *options, gpuopt_grid **result) {
  *result = NULL;
  gpuopt_comm *comm = options->self ? gpuopt_comm_self(ctx) : gpuopt_comm_world(ctx);
  gpuopt_grid_options complete = *options;
  gpuopt_status status = gpuopt_comm_agree(comm, complete_options(ctx, &complete, comm->ranks));
  if (status == GPUOPT_OK) status = check_same_on_all_ranks(comm, &complete);
  if (status != GPUOPT_OK) return status;

  gpuopt_grid *grid = gpuopt_grid_begin(comm);
  if (grid) {
    grid->options = complete;
    for (int axis = 0; axis < 3; axis++)
      grid->spacing[axis] = complete.size[axis] / (double)complete.cells[axis];
  }
  status = gpuopt_comm_agree(comm, grid && split_into_slabs(grid) ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = choose_device(grid);
  if (status == GPUOPT_OK)
    *result = grid;
  else
    gpuopt_grid_release(grid);
  return status;
}

gpuopt_grid *gpuopt_grid_retain(gpuopt_grid *grid) { return gpuopt_object_retain(grid); }
void gpuopt_grid_release(gpuopt_grid *grid) { gpuopt_object_release(grid); }
const gpuopt_grid_options *gpuopt_grid_describe(const gpuopt_grid *grid) { return &grid->options; }

gpuopt_status gpuopt_grid_require_voxels(const gpuopt_grid *grid, const char *what) {
  if (!grid->mesh) return GPUOPT_OK;
  return gpuopt_fail(grid->object.ctx, GPUOPT_UNSUPPORTED, "%s needs a grid of voxels, not a mesh", what);
}

void gpuopt_grid_node_position(const gpuopt_grid *grid, int64_t node, double position[3]) {
  int64_t at[3];
  gpuopt_grid_node_indices(grid, 1, node, at);
  for (int axis = 0; axis < 3; axis++)
    position[axis] = grid->mesh ? grid->mesh->host.points[3 * node + axis] - grid->options.origin[axis]
                                : (double)at[axis] * grid->spacing[axis];
}

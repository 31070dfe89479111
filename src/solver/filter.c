/* Density filters. A pass is S W: a convolution W, then S, one over each cell's sum of the weights that fall
 * inside the grid. W is symmetric, so the transpose is W S. The cone is one pass. The Gaussian is a pass
 * along each axis, in any order, and so costs the radius where the cone costs its cube. */
#include "core/memory.h"
#include "grid/lattice.h"
#include "grid/space.h"
#include "solver/mesh_filter.h"

#include "common/solver_kernels.h"

#include <gpuopt/solver.h>

#include <math.h>

/* The cost of a pass grows with this, the cells in the box around its weights. */
#define MAX_FOOTPRINT 16777216.0
/* A cone of radius 8 cells, from which a design iteration spends most of its time on the filter. */
#define COSTLY_FOOTPRINT 3375.0

struct gpuopt_filter {
  gpuopt_object object;
  gpuopt_grid *grid;
  gpuopt_space space;
  gpuopt_filter_kind kind;
  double radius;
  int pass_count;
  gpuopt_convolution passes[3];
  gpuopt_bins bins; /* a mesh has these, and no passes */
};

static void destroy(void *object) {
  gpuopt_filter *filter = object;
  gpuopt_device *device = filter->grid->device;
  for (const gpuopt_convolution *pass = filter->passes; pass < filter->passes + filter->pass_count; pass++) {
    gpuopt_block_free(device, (void *)pass->offsets);
    gpuopt_block_free(device, (void *)pass->weights);
    gpuopt_block_free(device, (void *)pass->scales);
  }
  gpuopt_mesh_filter_free(device, &filter->bins);
  gpuopt_grid_release(filter->grid);
}

/* At a squared distance, in radii. The Gaussian is lowered to end at 0 on the radius, and then has the cone's
 * variance along an axis: 3/20 in 2D and 2/15 in 3D. */
static double weight_at(const gpuopt_filter *filter, double squared) {
  if (filter->kind == GPUOPT_FILTER_CONE) return fmax(0, 1 - sqrt(squared));
  const double steepness = filter->grid->options.dimension == 2 ? 2.108 : 2.851;
  return fmax(0, exp(-steepness * squared) - exp(-steepness));
}

static void fill_box(const gpuopt_filter *filter, const gpuopt_convolution *convolution, const int extents[3],
                     double *box) {
  for (int n = 0; n < extents[0] * extents[1] * extents[2]; n++) {
    double squared = 0;
    for (int axis = 0, rest = n; axis < 3; rest /= extents[axis++])
      squared += pow((rest % extents[axis] - convolution->reach[axis]) *
                         (filter->grid->spacing[axis] / filter->radius),
                     2);
    box[n] = weight_at(filter, squared);
  }
}

/* Covers the box's non-zeros with combs that stay inside it, and returns their number. */
static int list_combs(const gpuopt_convolution *convolution, const int extents[3], const double *box,
                      int64_t *offsets, double *weights) {
  const int teeth = convolution->teeth, *reach = convolution->reach;
  int combs = 0;
  for (int n = 0; n < extents[0] * extents[2]; n++) {
    const int i = n % extents[0], k = n / extents[0];
    const double *line = box + i + (size_t)k * extents[0] * extents[1];
    for (int j = 0; j < extents[1]; j++) {
      if (line[(size_t)j * extents[0]] == 0) continue;
      const int first = j + teeth <= extents[1] ? j : extents[1] - teeth;
      offsets[combs++] = i - reach[0] + (first - reach[1]) * convolution->padded_stride[1] +
                         (k - reach[2]) * convolution->padded_stride[2];
      for (int row = first; row < first + teeth; row++)
        *weights++ = row < j ? 0 : line[(size_t)row * extents[0]];
      j = first + teeth - 1;
    }
  }
  return combs;
}

/* Along one axis, turns each line of `table` from values by offset into sums, by edge class, of those that
 * stay inside the grid. There are no more classes than offsets, so it works in place; `line` has room for one
 * line. */
static void sum_inside(const gpuopt_convolution *convolution, int axis, const int extents[3], double *table,
                       double *line) {
  const int cells = convolution->lattice.cells[axis], reach = convolution->reach[axis],
            extent = extents[axis];
  const int classes = gpuopt_edge_classes(cells, reach),
            stride = axis == 0 ? 1 : extents[0] * (axis == 1 ? 1 : extents[1]);
  for (int n = 0; n < extents[0] * extents[1] * extents[2] / extent; n++) {
    double *values = table + n % stride + (size_t)(n / stride) * stride * extent;
    for (int step = 0; step < extent; step++)
      line[step] = (step > 0 ? line[step - 1] : 0) + values[(size_t)step * stride];
    for (int i = 0; i < classes; i++) { /* the classes are the cells of a grid that has no more than that */
      const int last = reach + classes - 1 - i < extent ? reach + classes - 1 - i : extent - 1;
      values[(size_t)i * stride] = line[last] - (i < reach ? line[reach - i - 1] : 0);
    }
  }
}

/* Turns the box of weights into the table of scales, and returns its size. */
static int make_scales(const gpuopt_convolution *convolution, const int extents[3], double *table,
                       double *line) {
  int classes[3], count = 0;
  for (int axis = 0; axis < 3; axis++) {
    sum_inside(convolution, axis, extents, table, line);
    classes[axis] = gpuopt_edge_classes(convolution->lattice.cells[axis], convolution->reach[axis]);
  }
  for (int k = 0; k < classes[2]; k++)
    for (int j = 0; j < classes[1]; j++)
      for (int i = 0; i < classes[0]; i++) table[count++] = 1 / table[i + extents[0] * (j + extents[1] * k)];
  return count;
}

static gpuopt_status make_tables(const gpuopt_filter *filter, gpuopt_convolution *convolution,
                                 const int extents[3]) {
  const gpuopt_space *space = &filter->space;
  gpuopt_device *device = space->device;
  const size_t size = (size_t)extents[0] * extents[1] * extents[2];
  double *box = gpuopt_host_allocate(device->ctx, size, 4 * sizeof(double));
  int64_t *offsets = gpuopt_host_allocate(device->ctx, size, sizeof *offsets);
  gpuopt_status status = GPUOPT_MEMORY;
  if (box && offsets) {
    double *line = box + size, *weights = line + size; /* combs have under twice the box's cells */
    fill_box(filter, convolution, extents, box);
    convolution->teeth = extents[1] < 5 ? extents[1] : 5;
    const int combs = convolution->combs = list_combs(convolution, extents, box, offsets, weights);
    const int taps = combs * convolution->teeth, scales = make_scales(convolution, extents, box, line);
    convolution->offsets = gpuopt_block_allocate(device, combs * sizeof *offsets);
    convolution->weights = gpuopt_block_allocate(device, gpuopt_space_nbytes(space, taps));
    convolution->scales = gpuopt_block_allocate(device, gpuopt_space_nbytes(space, scales));
    if (convolution->offsets && convolution->weights && convolution->scales) {
      device->backend->upload(device->queue, (void *)convolution->offsets, offsets, combs * sizeof *offsets);
      gpuopt_space_upload(space, (void *)convolution->weights, weights, taps);
      gpuopt_space_upload(space, (void *)convolution->scales, box, scales);
      status = gpuopt_device_status(device);
    }
  }
  gpuopt_host_free(device->ctx, box);
  gpuopt_host_free(device->ctx, offsets);
  return status;
}

/* `axes` is a set of bits. */
static gpuopt_status add_pass(gpuopt_filter *filter, int axes, double finest) {
  const gpuopt_grid *grid = filter->grid;
  gpuopt_context *ctx = grid->object.ctx;
  gpuopt_convolution *convolution = &filter->passes[filter->pass_count++];
  const gpuopt_lattice lattice = convolution->lattice = gpuopt_lattice_of_grid(grid);
  int extents[3];
  double footprint = 1;
  for (int64_t axis = 0, stride = 1; axis < 3; axis++) {
    const double cells = axes >> axis & 1 ? ceil(filter->radius / grid->spacing[axis]) - 1 : 0;
    const int reach = convolution->reach[axis] = (int)fmin(fmax(cells, 0), lattice.cells[axis] - 1);
    convolution->padded_stride[axis] = stride;
    stride *= lattice.cells[axis] + 2 * reach;
    footprint *= extents[axis] = 2 * reach + 1;
  }
  if (footprint > MAX_FOOTPRINT)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "filter: radius %g spans %.3g cells, and the limit is %.0f; the radius is in the grid's units, in "
        "which a cell is %g wide",
        filter->radius, footprint, MAX_FOOTPRINT, finest);
  if (footprint > COSTLY_FOOTPRINT && filter->kind == GPUOPT_FILTER_CONE && grid->comm->rank == 0)
    gpuopt_warn(ctx,
                "filter: a cone of radius %g spans %.0f cells, and is slow; the kind \"gaussian\" smooths as "
                "much and is fast",
                filter->radius, footprint);
  return make_tables(filter, convolution, extents);
}

static gpuopt_status build(gpuopt_filter *filter, gpuopt_grid *grid, gpuopt_filter_kind kind, double radius) {
  gpuopt_context *ctx = grid->object.ctx;
  const int dimension = grid->options.dimension;
  filter->grid = gpuopt_grid_retain(grid);
  filter->space = gpuopt_grid_space(grid, GPUOPT_CELLS, 1);
  filter->kind = kind;
  filter->radius = radius;
  if (kind != GPUOPT_FILTER_CONE && kind != GPUOPT_FILTER_GAUSSIAN)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "filter: kind is %d; use a gpuopt_filter_kind", (int)kind);
  if (!(radius > 0 && isfinite(radius)))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "filter: radius is %g; it must be a positive length", radius);
  if (grid->mesh) return gpuopt_mesh_filter_build(grid, kind, radius, &filter->bins);
  double finest = INFINITY;
  for (int axis = 0; axis < dimension; axis++) finest = fmin(finest, grid->spacing[axis]);
  if (radius <= finest)
    gpuopt_warn(ctx,
                "filter: radius %g is not above one cell (%g), so it filters nothing and designs will show "
                "checkerboards; use 1.5 cells or more",
                radius, finest);
  if (kind == GPUOPT_FILTER_CONE) return add_pass(filter, 7, finest);
  gpuopt_status status = GPUOPT_OK;
  for (int axis = 0; axis < dimension && !status; axis++) status = add_pass(filter, 1 << axis, finest);
  return status;
}

gpuopt_status gpuopt_filter_new(gpuopt_grid *grid, gpuopt_filter_kind kind, double radius,
                                gpuopt_filter **filter) {
  gpuopt_filter *made = gpuopt_object_new(grid->object.ctx, sizeof *made, destroy);
  const gpuopt_status status =
      gpuopt_comm_agree(grid->comm, made ? build(made, grid, kind, radius) : GPUOPT_MEMORY);
  if (status) gpuopt_object_release(made);
  *filter = status ? NULL : made;
  return status;
}

void gpuopt_filter_release(gpuopt_filter *filter) { gpuopt_object_release(filter); }

/* The padded box of a pass: this rank's planes, with a margin of planes on either side. */
typedef struct box_sizes {
  size_t plane, margin, owned;
} box_sizes;

static box_sizes box_nbytes(const gpuopt_space *space, const gpuopt_convolution *convolution) {
  const int last = convolution->lattice.dimension - 1;
  const size_t plane = gpuopt_space_nbytes(space, convolution->padded_stride[last]);
  return (box_sizes){plane, convolution->reach[last] * plane, space->count / space->plane_size * plane};
}

static void run_pass(const gpuopt_space *space, const gpuopt_convolution *convolution, bool transpose,
                     char *box, const void *x, void *y) {
  gpuopt_device *device = space->device;
  const int last = convolution->lattice.dimension - 1;
  const box_sizes nbytes = box_nbytes(space, convolution);
  int64_t first_cell = 0;
  for (int axis = 0; axis <= last; axis++)
    first_cell += convolution->reach[axis] * convolution->padded_stride[axis];
  void *padded = gpuopt_space_offset(space, box, first_cell);
  device->backend->zero(device->queue, box, nbytes.margin);
  device->backend->zero(device->queue, box + nbytes.margin + nbytes.owned, nbytes.margin);
  space->kernels->filter->pad(device->queue, convolution, transpose, x, padded);
  gpuopt_comm_fetch_planes(space->comm, device, space->starts, nbytes.plane, convolution->reach[last],
                           box + nbytes.margin);
  space->kernels->filter->convolve(device->queue, convolution, !transpose, padded, y);
}

/* One box serves all passes, so that nothing can be refused once `y` has been touched. */
static gpuopt_status convolve(gpuopt_filter *filter, bool transpose, const void *x, void *y) {
  const gpuopt_space *space = &filter->space;
  size_t largest = 0;
  for (int pass = 0; pass < filter->pass_count; pass++) {
    const box_sizes nbytes = box_nbytes(space, &filter->passes[pass]);
    if (nbytes.owned + 2 * nbytes.margin > largest) largest = nbytes.owned + 2 * nbytes.margin;
  }
  char *box = gpuopt_block_borrow(space->device, largest);
  gpuopt_status status = gpuopt_comm_agree(space->comm, box ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    for (int pass = 0; pass < filter->pass_count; pass++)
      run_pass(space, &filter->passes[pass], transpose, box, pass == 0 ? x : y, y);
    status = gpuopt_comm_agree(space->comm, gpuopt_device_status(space->device));
  }
  gpuopt_block_free(space->device, box);
  return status;
}

static gpuopt_status run(gpuopt_filter *filter, bool transpose, const gpuopt_array *x, gpuopt_array *out) {
  const gpuopt_array model = gpuopt_field_model(filter->grid, GPUOPT_CELLS, 1);
  gpuopt_array *input = NULL;
  gpuopt_status status =
      gpuopt_array_conform(x, &model, transpose ? "filter:transpose: g" : "filter:apply: x", &input);
  if (!status)
    status = gpuopt_array_check_like(out, &model, transpose ? "filter:transpose: out" : "filter:apply: out");
  if (!status)
    status = filter->grid->mesh
                 ? gpuopt_mesh_filter_run(&filter->space, &filter->bins, transpose, input->data, out->data)
                 : convolve(filter, transpose, input->data, out->data);
  gpuopt_array_release(input);
  return status;
}

gpuopt_status gpuopt_filter_apply(gpuopt_filter *filter, const gpuopt_array *x, gpuopt_array *out) {
  return run(filter, false, x, out);
}

gpuopt_status gpuopt_filter_transpose(gpuopt_filter *filter, const gpuopt_array *gradient,
                                      gpuopt_array *out) {
  return run(filter, true, gradient, out);
}

/* The density filter F = S W: a convolution W with the cone's weights, then S, one over each cell's sum of
 * the weights that fall inside the grid. W is symmetric, so the transpose is W S. */
#include "core/memory.h"
#include "grid/lattice.h"
#include "grid/space.h"

#include "common/solver_kernels.h"

#include <gpuopt/solver.h>

#include <math.h>

/* The cost of a pass grows with this, the cells in the box around the cone. */
#define MAX_FOOTPRINT 16777216.0

struct gpuopt_filter {
  gpuopt_object object;
  gpuopt_grid *grid;
  gpuopt_space space;
  gpuopt_convolution convolution;
};

static void destroy(void *object) {
  gpuopt_filter *filter = object;
  gpuopt_device *device = filter->grid->device;
  gpuopt_block_free(device, (void *)filter->convolution.offsets);
  gpuopt_block_free(device, (void *)filter->convolution.weights);
  gpuopt_block_free(device, (void *)filter->convolution.scales);
  gpuopt_grid_release(filter->grid);
}

/* Fills `cone`, of the extents given, and lists its non-zeros. */
static int list_taps(const gpuopt_filter *filter, double radius, const int extents[3], double *cone,
                     int64_t *offsets, double *weights) {
  const gpuopt_convolution *convolution = &filter->convolution;
  int taps = 0;
  for (int n = 0; n < extents[0] * extents[1] * extents[2]; n++) {
    double squared = 0;
    offsets[taps] = 0;
    for (int axis = 0, rest = n; axis < 3; rest /= extents[axis++]) {
      const int step = rest % extents[axis] - convolution->reach[axis];
      squared += pow(step * (filter->grid->spacing[axis] / radius), 2);
      offsets[taps] += step * convolution->padded_stride[axis];
    }
    weights[taps] = cone[n] = fmax(0, 1 - sqrt(squared));
    taps += cone[n] > 0;
  }
  return taps;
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

/* Turns the cone into the table of scales, and returns its size. */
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

static gpuopt_status make_tables(gpuopt_filter *filter, double radius, const int extents[3]) {
  gpuopt_convolution *convolution = &filter->convolution;
  const gpuopt_space *space = &filter->space;
  gpuopt_device *device = space->device;
  const size_t size = (size_t)extents[0] * extents[1] * extents[2];
  double *cone = gpuopt_host_allocate(device->ctx, size, 3 * sizeof(double));
  int64_t *offsets = gpuopt_host_allocate(device->ctx, size, sizeof *offsets);
  gpuopt_status status = GPUOPT_MEMORY;
  if (cone && offsets) {
    double *weights = cone + size;
    const int taps = convolution->taps = list_taps(filter, radius, extents, cone, offsets, weights);
    const int scales = make_scales(convolution, extents, cone, weights + size);
    convolution->offsets = gpuopt_block_allocate(device, taps * sizeof *offsets);
    convolution->weights = gpuopt_block_allocate(device, gpuopt_space_nbytes(space, taps));
    convolution->scales = gpuopt_block_allocate(device, gpuopt_space_nbytes(space, scales));
    if (convolution->offsets && convolution->weights && convolution->scales) {
      device->backend->upload(device->queue, (void *)convolution->offsets, offsets, taps * sizeof *offsets);
      gpuopt_space_upload(space, (void *)convolution->weights, weights, taps);
      gpuopt_space_upload(space, (void *)convolution->scales, cone, scales);
      status = gpuopt_device_status(device);
    }
  }
  gpuopt_host_free(device->ctx, cone);
  gpuopt_host_free(device->ctx, offsets);
  return status;
}

static gpuopt_status build(gpuopt_filter *filter, gpuopt_grid *grid, double radius) {
  gpuopt_context *ctx = grid->object.ctx;
  gpuopt_convolution *convolution = &filter->convolution;
  const gpuopt_lattice lattice = convolution->lattice = gpuopt_lattice_of_grid(grid);
  filter->grid = gpuopt_grid_retain(grid);
  filter->space = gpuopt_space_of(grid->device, grid->comm, grid->options.dtype, grid->starts[GPUOPT_CELLS],
                                  lattice.cell_stride[lattice.dimension - 1]);
  if (!(radius > 0 && isfinite(radius)))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "filter: radius is %g; it must be a positive length", radius);
  int extents[3];
  double footprint = 1, finest = INFINITY;
  for (int64_t axis = 0, stride = 1; axis < 3; axis++) {
    const int reach = (int)fmin(fmax(ceil(radius / grid->spacing[axis]) - 1, 0), lattice.cells[axis] - 1);
    convolution->reach[axis] = reach;
    convolution->padded_stride[axis] = stride;
    stride *= lattice.cells[axis] + 2 * reach;
    footprint *= extents[axis] = 2 * reach + 1;
    if (axis < lattice.dimension) finest = fmin(finest, grid->spacing[axis]);
  }
  if (footprint > MAX_FOOTPRINT)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "filter: radius %g spans %.3g cells, and the limit is %.0f; the radius is in the grid's units, in "
        "which a cell is %g wide",
        radius, footprint, MAX_FOOTPRINT, finest);
  if (radius <= finest)
    gpuopt_warn(ctx,
                "filter: radius %g is not above one cell (%g), so it filters nothing and designs will show "
                "checkerboards; "
                "use 1.5 cells or more",
                radius, finest);
  return make_tables(filter, radius, extents);
}

gpuopt_status gpuopt_filter_new(gpuopt_grid *grid, double radius, gpuopt_filter **filter) {
  gpuopt_filter *made = gpuopt_object_new(grid->object.ctx, sizeof *made, destroy);
  const gpuopt_status status =
      gpuopt_comm_agree(grid->comm, made ? build(made, grid, radius) : GPUOPT_MEMORY);
  if (status) gpuopt_object_release(made);
  *filter = status ? NULL : made;
  return status;
}

void gpuopt_filter_release(gpuopt_filter *filter) { gpuopt_object_release(filter); }

static gpuopt_status convolve(gpuopt_filter *filter, bool transpose, const void *x, void *y) {
  const gpuopt_convolution *convolution = &filter->convolution;
  const gpuopt_space *space = &filter->space;
  gpuopt_device *device = space->device;
  const int last = convolution->lattice.dimension - 1, reach = convolution->reach[last];
  const size_t plane_nbytes = gpuopt_space_nbytes(space, convolution->padded_stride[last]);
  const size_t margin_nbytes = reach * plane_nbytes,
               owned_nbytes = space->count / space->plane_size * plane_nbytes;
  char *box = gpuopt_block_borrow(device, owned_nbytes + 2 * margin_nbytes);
  gpuopt_status status = gpuopt_comm_agree(space->comm, box ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    int64_t first_cell = 0;
    for (int axis = 0; axis <= last; axis++)
      first_cell += convolution->reach[axis] * convolution->padded_stride[axis];
    void *padded = gpuopt_space_offset(space, box, first_cell);
    device->backend->zero(device->queue, box, margin_nbytes);
    device->backend->zero(device->queue, box + margin_nbytes + owned_nbytes, margin_nbytes);
    space->kernels->filter->pad(device->queue, convolution, transpose, x, padded);
    gpuopt_comm_fetch_planes(space->comm, device, space->starts, plane_nbytes, reach, box + margin_nbytes);
    space->kernels->filter->convolve(device->queue, convolution, !transpose, padded, y);
    status = gpuopt_comm_agree(space->comm, gpuopt_device_status(device));
  }
  gpuopt_block_free(device, box);
  return status;
}

static gpuopt_status run(gpuopt_filter *filter, bool transpose, const gpuopt_array *x, gpuopt_array *out) {
  const gpuopt_array model = gpuopt_field_model(filter->grid, GPUOPT_CELLS, 1);
  gpuopt_array *input = NULL;
  gpuopt_status status =
      gpuopt_array_conform(x, &model, transpose ? "filter:transpose: g" : "filter:apply: x", &input);
  if (!status)
    status = gpuopt_array_check_like(out, &model, transpose ? "filter:transpose: out" : "filter:apply: out");
  if (!status) status = convolve(filter, transpose, input->data, out->data);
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

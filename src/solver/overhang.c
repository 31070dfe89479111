/* The overhang filter: a sweep from the build plate up, and for the transpose a second one back down.
 *
 * The sweeps work in arrays that hold one layer after another, with a margin all round. Where the layers
 * cross the slabs, all ranks work on each layer together and then trade its edges. Where each layer lies
 * within a slab, the ranks take turns. */
#include "core/memory.h"
#include "grid/lattice.h"
#include "solver/shaping.h"

typedef struct print_job {
  const gpuopt_grid *grid;
  gpuopt_lattice lattice;
  int axis;
  bool rising;          /* the print grows towards higher indices */
  gpuopt_layer layer;   /* with pointers to this rank's first cell */
  int64_t stride[3];    /* of the working arrays, by the grid's axes */
  int64_t first, count; /* where that cell is in a working array, and the array's length */
} print_job;

static print_job plan(const gpuopt_grid *grid, gpuopt_direction direction) {
  const gpuopt_lattice lattice = gpuopt_lattice_of_grid(grid);
  const int axis = (int)direction / 2;
  print_job job = {.grid = grid, .lattice = lattice, .axis = axis, .rising = direction % 2 == 0, .count = 1};
  const int order[3] = {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis};
  for (int n = 0; n < 3; n++) {
    const int along = order[n], margin = along < lattice.dimension;
    const int cells = lattice.cell_end[along] - lattice.begin[along];
    job.stride[along] = job.count;
    job.first += margin * job.count;
    job.count *= cells + 2 * margin;
    if (n == 2) break;
    job.layer.cells[n] = cells;
    job.layer.field_stride[n] = lattice.cell_stride[along];
  }
  job.layer.dimension = lattice.dimension;
  job.layer.row = job.stride[order[1]];
  job.layer.up = job.rising ? job.stride[axis] : -job.stride[axis];
  return job;
}

/* NULL stays NULL. */
static void *advance(const print_job *job, const void *values, int64_t count) {
  return values ? (char *)values + count * (int64_t)gpuopt_dtype_size(job->grid->options.dtype) : NULL;
}

/* `index` counts this rank's layers along the axis. */
static gpuopt_layer layer_at(const print_job *job, int index) {
  const int axis = job->axis;
  const int64_t cell = index * job->lattice.cell_stride[axis], place = index * job->stride[axis];
  gpuopt_layer layer = job->layer;
  layer.on_plate = job->lattice.begin[axis] + index == (job->rising ? 0 : job->lattice.cells[axis] - 1);
  layer.x = advance(job, layer.x, cell);
  layer.gradient = advance(job, layer.gradient, cell);
  layer.out = advance(job, layer.out, cell);
  layer.printed = advance(job, layer.printed, place);
  layer.pull = advance(job, layer.pull, place);
  return layer;
}

/* Fills the margins that lie in other slabs: those of one layer, or the layers beyond this rank's own. */
static void trade(const print_job *job, const gpuopt_layer *layer, bool downwards) {
  const gpuopt_grid *grid = job->grid;
  const int64_t stride = job->stride[job->lattice.dimension - 1], margin = job->first % stride;
  const size_t nbytes = (size_t)stride * gpuopt_dtype_size(grid->options.dtype);
  const void *arrays[2] = {layer->printed, layer->pull};
  for (int n = 0; n < (downwards ? 2 : 1); n++)
    gpuopt_comm_fetch_planes(grid->comm, grid->device, grid->starts[GPUOPT_CELLS], nbytes, 1,
                             advance(job, arrays[n], -margin));
}

static void sweep(const print_job *job, bool downwards) {
  const gpuopt_grid *grid = job->grid;
  const gpuopt_shaping_kernels *kernels = grid->device->kernels[grid->options.dtype]->shaping;
  const bool in_turns = job->axis == job->lattice.dimension - 1, ascending = job->rising != downwards;
  const int layers = job->lattice.cell_end[job->axis] - job->lattice.begin[job->axis];
  const int turns = in_turns ? grid->comm->ranks : 1;
  const int my_turn = !in_turns ? 0 : ascending ? grid->comm->rank : turns - 1 - grid->comm->rank;
  for (int turn = 0; turn < turns; turn++) {
    if (turn > 0) trade(job, &job->layer, downwards);
    if (turn != my_turn) continue;
    for (int n = 0; n < layers; n++) {
      const gpuopt_layer layer = layer_at(job, ascending ? n : layers - 1 - n);
      (downwards ? kernels->unprint_layer : kernels->print_layer)(grid->device->queue, &layer);
      if (!in_turns) trade(job, &layer, downwards);
    }
  }
}

static gpuopt_status print(const gpuopt_grid *grid, gpuopt_direction direction,
                           const gpuopt_shaping_inputs *inputs, void *out) {
  gpuopt_device *device = grid->device;
  print_job job = plan(grid, direction);
  const size_t nbytes =
      (size_t)job.count * gpuopt_dtype_size(grid->options.dtype) * (inputs->gradient ? 2 : 1);
  void *block = gpuopt_block_borrow(device, nbytes);
  gpuopt_status status = gpuopt_comm_agree(grid->comm, block ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    device->backend->zero(device->queue, block, nbytes);
    job.layer.x = inputs->x->data;
    job.layer.printed = advance(&job, block, job.first);
    job.layer.out = inputs->gradient ? NULL : out;
    sweep(&job, false);
    if (inputs->gradient) {
      job.layer.gradient = inputs->gradient->data;
      job.layer.pull = advance(&job, block, job.count + job.first);
      job.layer.out = out;
      sweep(&job, true);
    }
    status = gpuopt_comm_agree(grid->comm, gpuopt_device_status(device));
  }
  gpuopt_block_free(device, block);
  return status;
}

static gpuopt_status run(gpuopt_grid *grid, gpuopt_direction direction, const gpuopt_array *gradient,
                         const gpuopt_array *x, gpuopt_array *out) {
  gpuopt_context *ctx = grid->object.ctx;
  const char *call = gradient ? "overhang:transpose" : "overhang:apply";
  const int way = (int)direction, dimension = grid->options.dimension;
  gpuopt_status status = gpuopt_grid_require_voxels(grid, "overhang");
  if (status) return status;
  if (!gpuopt_comm_same(grid->comm, &way, sizeof way))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the ranks differ in direction; give all the same", call);
  if (way < 0 || way >= 2 * dimension)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: direction is %d; use a gpuopt_direction of a %dD grid", call,
                       way, dimension);
  const gpuopt_array model = gpuopt_field_model(grid, GPUOPT_CELLS, 1);
  gpuopt_shaping_inputs inputs = {0};
  status = gpuopt_comm_agree(
      grid->comm,
      gpuopt_array_check_like(out, &model, gradient ? "overhang:transpose: out" : "overhang:apply: out"));
  if (!status) status = gpuopt_shaping_inputs_take(call, gradient, x, &model, &inputs);
  if (!status) status = print(grid, direction, &inputs, out->data);
  gpuopt_shaping_inputs_release(&inputs);
  return status;
}

gpuopt_status gpuopt_overhang_apply(gpuopt_grid *grid, gpuopt_direction direction, const gpuopt_array *x,
                                    gpuopt_array *out) {
  return run(grid, direction, NULL, x, out);
}

gpuopt_status gpuopt_overhang_transpose(gpuopt_grid *grid, gpuopt_direction direction,
                                        const gpuopt_array *gradient, const gpuopt_array *x,
                                        gpuopt_array *out) {
  return run(grid, direction, gradient, x, out);
}

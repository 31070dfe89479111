/* Mirror symmetry, one axis at a time. A cell and its image add the same two numbers, so the result is
 * symmetric to the last bit. */
#include "core/memory.h"
#include "core/mirror.h"
#include "grid/lattice.h"
#include "solver/shaping.h"

static gpuopt_status symmetrize(const gpuopt_grid *grid, int axes, const void *x, gpuopt_array *out) {
  gpuopt_device *device = grid->device;
  const gpuopt_lattice lattice = gpuopt_lattice_of_grid(grid);
  const int last = lattice.dimension - 1;
  const size_t size = gpuopt_dtype_size(out->dtype), nbytes = (size_t)lattice.cell_count * size;
  int cells[3];
  for (int axis = 0; axis < 3; axis++) cells[axis] = lattice.cell_end[axis] - lattice.begin[axis];
  void *image = gpuopt_block_borrow(device, nbytes);
  gpuopt_status status = gpuopt_comm_agree(grid->comm, image ? GPUOPT_OK : GPUOPT_MEMORY);
  for (int axis = 0; axis <= last && !status; axis++) {
    if (!(axes >> axis & 1)) continue;
    if (axis == last)
      gpuopt_comm_fetch_mirror(grid->comm, device, grid->starts[GPUOPT_CELLS],
                               (size_t)lattice.cell_stride[last] * size, x, image);
    else
      device->backend->copy(device->queue, image, x, nbytes);
    device->kernels[out->dtype]->shaping->blend_mirrored(device->queue, cells, axis, x, image, out->data);
    x = out->data;
  }
  if (!status) status = gpuopt_comm_agree(grid->comm, gpuopt_device_status(device));
  gpuopt_block_free(device, image);
  return status;
}

gpuopt_status gpuopt_symmetry_apply(gpuopt_grid *grid, int axes, const gpuopt_array *x, gpuopt_array *out) {
  gpuopt_context *ctx = grid->object.ctx;
  const int dimension = grid->options.dimension;
  gpuopt_status status = gpuopt_grid_require_voxels(grid, "symmetry");
  if (status) return status;
  if (!gpuopt_comm_same(grid->comm, &axes, sizeof axes))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "symmetry: the ranks differ in axes; give all the same");
  if (axes < 1 || axes >= 1 << dimension)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "symmetry: axes is %d; use 1 to %d on a %dD grid", axes,
                       (1 << dimension) - 1, dimension);
  const gpuopt_array model = gpuopt_field_model(grid, GPUOPT_CELLS, 1);
  gpuopt_array *input = NULL;
  status = gpuopt_comm_agree(grid->comm, gpuopt_array_check_like(out, &model, "symmetry: out"));
  if (!status) status = gpuopt_array_conform(x, &model, "symmetry: the input", &input);
  if (!status) status = symmetrize(grid, axes, input->data, out);
  gpuopt_array_release(input);
  return status;
}

#include "solver/voxels.h"

#include "core/memory.h"

#include <string.h>

gpuopt_geometry gpuopt_geometry_of_grid(const gpuopt_grid *grid, int components) {
  gpuopt_geometry geometry = {.dimension = grid->options.dimension, .components = components};
  for (int axis = 0; axis < 3; axis++) {
    geometry.cells[axis] = (int)grid->options.cells[axis];
    geometry.spacing[axis] = geometry.last_width[axis] = grid->spacing[axis];
  }
  return geometry;
}

static void make_shapes(gpuopt_voxels *voxels) {
  const gpuopt_geometry *geometry = &voxels->geometry;
  for (int shape = 0; shape < 8; shape++) {
    double widths[3];
    for (int axis = 0; axis < 3; axis++) {
      widths[axis] = (shape >> axis & 1 ? geometry->last_width : geometry->spacing)[axis];
      if (widths[axis] != geometry->spacing[axis]) voxels->stiffness.narrow |= 1 << axis;
    }
    voxels->shapes[shape] = gpuopt_element_of(geometry->dimension, widths, voxels->material);
  }
  voxels->stiffness.regular = voxels->shapes[0];
}

gpuopt_status gpuopt_voxels_init(gpuopt_voxels *voxels, const gpuopt_geometry *geometry,
                                 gpuopt_material material, gpuopt_device *device, gpuopt_dtype dtype,
                                 gpuopt_comm *comm, const int64_t *starts) {
  enum { SHAPE_VALUES = 8 * GPUOPT_ELEMENT_VALUES };
  const gpuopt_lattice whole = gpuopt_geometry_lattice(geometry);
  const int last = geometry->dimension - 1, ranks = comm->ranks;
  *voxels = (gpuopt_voxels){.geometry = *geometry, .material = material, .cells.device = device};
  int64_t *cell_starts = voxels->starts =
      gpuopt_host_allocate(device->ctx, (size_t)ranks + 1, 2 * sizeof(int64_t));
  if (!cell_starts) return GPUOPT_MEMORY;
  int64_t *node_starts = cell_starts + ranks + 1;
  for (int rank = 1; rank < ranks; rank++) cell_starts[rank] = node_starts[rank] = starts[rank];
  cell_starts[ranks] = whole.cells[last];
  node_starts[ranks] = whole.nodes[last];
  voxels->cells = gpuopt_space_of(device, comm, dtype, cell_starts, whole.cell_stride[last]);
  voxels->unknowns = gpuopt_space_of(device, comm, dtype, node_starts, whole.node_stride[last]);
  voxels->stiffness.lattice =
      gpuopt_lattice_slab(&whole, node_starts[comm->rank], node_starts[comm->rank + 1]);
  make_shapes(voxels);

  voxels->stiffness.modulus = voxels->modulus = gpuopt_vector_allocate(&voxels->cells);
  if (!voxels->modulus) return GPUOPT_MEMORY;
  voxels->stiffness.shapes = voxels->device_shapes =
      gpuopt_block_allocate(device, gpuopt_space_nbytes(&voxels->cells, SHAPE_VALUES));
  if (!voxels->device_shapes) return GPUOPT_MEMORY;
  double values[SHAPE_VALUES];
  memcpy(values, voxels->shapes, sizeof values);
  gpuopt_space_upload(&voxels->cells, voxels->device_shapes, values, SHAPE_VALUES);
  return GPUOPT_OK;
}

void gpuopt_voxels_free(gpuopt_voxels *voxels) {
  gpuopt_device *device = voxels->cells.device;
  if (!device) return;
  gpuopt_vector_free(&voxels->cells, voxels->modulus);
  gpuopt_block_free(device, voxels->device_shapes);
  gpuopt_host_free(device->ctx, voxels->starts);
}

double gpuopt_voxels_sweep(const gpuopt_voxels *voxels, const gpuopt_sweep *sweep) {
  const gpuopt_space *space = &voxels->unknowns;
  gpuopt_vector_exchange(space, sweep->x);
  return space->kernels->stencil->sweep(space->device->queue, &voxels->stiffness, sweep);
}

double gpuopt_voxels_energy(const gpuopt_voxels *voxels, const void *u, const void *v, void *cells) {
  const gpuopt_space *space = &voxels->unknowns;
  gpuopt_vector_exchange(space, u);
  if (v != u) gpuopt_vector_exchange(space, v);
  return space->kernels->stencil->energy(space->device->queue, &voxels->stiffness, u, v, cells);
}

#include "grid/lattice.h"

gpuopt_lattice gpuopt_lattice_whole(int dimension, int components, const int cells[3]) {
  gpuopt_lattice lattice = {dimension, components, .cell_stride = {1}, .node_stride = {1}};
  for (int axis = 0; axis < 3; axis++) {
    lattice.cell_end[axis] = lattice.cells[axis] = axis < dimension ? cells[axis] : 1;
    lattice.node_end[axis] = lattice.nodes[axis] = axis < dimension ? cells[axis] + 1 : 1;
  }
  for (int axis = 1; axis < dimension; axis++) {
    lattice.cell_stride[axis] = lattice.cell_stride[axis - 1] * lattice.cells[axis - 1];
    lattice.node_stride[axis] = lattice.node_stride[axis - 1] * lattice.nodes[axis - 1];
  }
  lattice.component_stride = lattice.node_stride[dimension - 1];
  lattice.node_stride[dimension - 1] *= components;
  return gpuopt_lattice_slab(&lattice, 0, lattice.nodes[dimension - 1]);
}

gpuopt_lattice gpuopt_lattice_slab(const gpuopt_lattice *lattice, int64_t begin, int64_t end) {
  gpuopt_lattice slab = *lattice;
  const int last = slab.dimension - 1;
  slab.begin[last] = (int)begin;
  slab.node_end[last] = (int)end;
  slab.cell_end[last] = end < slab.cells[last] ? (int)end : slab.cells[last];
  slab.cell_count = (slab.cell_end[last] - begin) * slab.cell_stride[last];
  slab.unknown_count = (end - begin) * slab.node_stride[last];
  return slab;
}

gpuopt_lattice gpuopt_lattice_of_grid(const gpuopt_grid *grid) {
  const int64_t *cells = grid->options.cells, *starts = grid->starts[GPUOPT_NODES] + grid->comm->rank;
  const gpuopt_lattice whole = gpuopt_lattice_whole(grid->options.dimension, grid->options.dimension,
                                                    (int[]){(int)cells[0], (int)cells[1], (int)cells[2]});
  return gpuopt_lattice_slab(&whole, starts[0], starts[1]);
}

gpuopt_unknown gpuopt_unknown_at(const gpuopt_lattice *lattice, int64_t index) {
  const int last = lattice->dimension - 1;
  const unsigned in_plane = (unsigned)(index % lattice->node_stride[last]);
  const unsigned point = in_plane % (unsigned)lattice->component_stride, width = (unsigned)lattice->nodes[0];
  gpuopt_unknown unknown = {{(int)(point % width), (int)(point / width), 0},
                            (int)(in_plane / (unsigned)lattice->component_stride)};
  unknown.node[last] = (int)(index / lattice->node_stride[last]);
  return unknown;
}

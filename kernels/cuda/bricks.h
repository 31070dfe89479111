/* Stencil sweeps of small grids, which are bound by the length of a thread's work and not by memory. A thread
 * takes one cell of a brick, and then the node at its first corner. */
#ifndef GPUOPT_KERNELS_CUDA_BRICKS_H
#define GPUOPT_KERNELS_CUDA_BRICKS_H

#include "loops.h"
#include "sweep_args.h"

/* Bricks sum nothing, and long rows fill the tiles of column.h well. */
static bool suits_bricks(const gpuopt_lattice &lattice, const gpuopt_sweep *sweep) {
  return !sweep->dot && lattice.unknown_count / lattice.components * lattice.dimension <= 1 << 20 &&
         lattice.cells[0] <= 512;
}

template <int dimension> struct brick {
  static constexpr int side = dimension == 3 ? 8 : 16, layers = block_threads / side / side;
};

template <int dimension, int components>
static __global__ void __launch_bounds__(block_threads)
    brick_kernel(const __grid_constant__ sweep_args args, gpuopt_sweep_kind kind) {
  constexpr int side = brick<dimension>::side, layers = brick<dimension>::layers;
  __shared__ real forces[components][1 << dimension][block_threads];
  const gpuopt_lattice &lattice = args.lattice;
  const int x = threadIdx.x % side, y = threadIdx.x / side % side, z = threadIdx.x / (side * side);
  const int i = blockIdx.x % args.across * (side - 1) + x - 1,
            j = lattice.begin[1] + blockIdx.x / args.across % args.down * (side - 1) + y - 1,
            k = dimension == 3
                    ? lattice.begin[2] + blockIdx.x / (args.across * args.down) * (layers - 1) + z - 1
                    : 0;
  const int64_t node = gpuopt_node_at(&lattice, i, j, k);
  const bool writes = x > 0 && y > 0 && (dimension == 2 || z > 0) && i < lattice.node_end[0] &&
                      j < lattice.node_end[1] && k < lattice.node_end[2];
  sweep_inputs inputs[components];
  real corners[3][8] = {}, modulus = 0;
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++)
    if (writes)
      inputs[c] =
          sweep_load(kind, false, args.vectors.past != 0, &args.vectors, node + c * lattice.component_stride);
  if (min(i, min(j, k)) >= 0 && i < lattice.cell_end[0] && j < lattice.cell_end[1] &&
      k < lattice.cell_end[2]) {
    modulus = args.modulus[gpuopt_cell_at(&lattice, i, j, k)];
    element_corner_forces(dimension, components,
                          args.shapes + gpuopt_cell_shape(&lattice, args.narrow, i, j, k), &lattice,
                          args.vectors.x + node, corners);
  }
  GPUOPT_UNROLL
  for (int n = 0; n < components << dimension; n++)
    forces[n >> dimension][n % (1 << dimension)][threadIdx.x] =
        modulus * corners[n >> dimension][n % (1 << dimension)];
  __syncthreads();
  if (!writes) return;
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) {
    real product = 0;
    GPUOPT_UNROLL
    for (int m = 0; m < 1 << dimension; m++)
      product += forces[c][m][threadIdx.x - (m & 1) - (m >> 1 & 1) * side - (m >> 2) * side * side];
    sweep_store(kind, &args.vectors, node + c * lattice.component_stride, inputs[c], product);
  }
}

template <int dimension, int components>
static void sweep_bricks(gpuopt_queue *queue, sweep_args &args, gpuopt_sweep_kind kind) {
  const auto count = [&](int axis, int cells) {
    return (int)divide_up(args.lattice.node_end[axis] - args.lattice.begin[axis], cells - 1);
  };
  args.across = count(0, brick<dimension>::side), args.down = count(1, brick<dimension>::side);
  launch(queue, brick_kernel<dimension, components>,
         args.across * args.down * (dimension == 3 ? count(2, brick<dimension>::layers) : 1), block_threads,
         args, kind);
}

#endif

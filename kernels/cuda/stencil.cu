/* Picks the kernel of a stencil sweep, and cuts a large grid into tiles. */
#include "bricks.h"
#include "column.h"
#include "common/jacobi.h"
#include "energy.h"

template <int dimension, int components, gpuopt_sweep_kind kind, bool dot, bool narrow>
static __global__ void __launch_bounds__((tile_shape<dimension, components>::threads),
                                         (tile_shape<dimension, components>::resident))
    sweep_kernel(const __grid_constant__ sweep_args args, gpuopt_terms *partials) {
  using worker = column<dimension, components, kind, dot, narrow>;
  double sum = 0;
  for (int tile = blockIdx.x; tile < args.tiles; tile += gridDim.x) {
    sum += worker(args, *dynamic_shared<typename worker::shared>(), tile).march();
    __syncthreads();
  }
  if (dot) join_block(gpuopt_terms_sum(sum), partials);
}

/* In longer tiles, neighbouring blocks drift apart, and no longer meet in the cache. */
constexpr int most_tile_planes = 32;

/* Long tiles waste less on their first steps, short ones fill the last wave of blocks better. */
static int tile_length(int64_t columns, int planes, int64_t slots) {
  int best = 1;
  int64_t best_cost = INT64_MAX;
  for (int length = 1; length <= std::min(planes, most_tile_planes); length++) {
    const int64_t cost = divide_up(columns * divide_up(planes, length), slots) * (length + 2);
    if (cost <= best_cost) best = length, best_cost = cost;
  }
  return best;
}

template <int dimension, int components, gpuopt_sweep_kind kind, bool dot, bool narrow>
static double sweep_tiles(gpuopt_queue *queue, sweep_args &args) {
  using shape = tile_shape<dimension, components>;
  const gpuopt_lattice &lattice = args.lattice;
  const int planes = lattice.node_end[dimension - 1] - lattice.begin[dimension - 1];
  args.across = (int)divide_up(lattice.nodes[0], shape::width);
  args.down = dimension == 3 ? (int)divide_up(lattice.nodes[1], shape::height) : 1;
  args.length = tile_length((int64_t)args.across * args.down, planes,
                            (int64_t)queue->multiprocessors * shape::resident);
  args.tiles = args.across * args.down * (int)divide_up(planes, args.length);
  const int blocks = std::min(args.tiles, GPUOPT_CUDA_MAX_PARTIALS);
  launch_sharing(
      queue, sweep_kernel<dimension, components, kind, dot, narrow>, blocks, dim3(shape::line, shape::behind),
      sizeof(typename column<dimension, components, kind, dot, narrow>::shared), args, partials_of(queue));
  return dot ? finish_reduction(queue, blocks).first : 0;
}

template <int dimension, int components, bool narrow> static auto tiles_for(const gpuopt_sweep *sweep) {
  switch (sweep->kind) {
  case GPUOPT_SWEEP_RESIDUAL: return sweep_tiles<dimension, components, GPUOPT_SWEEP_RESIDUAL, false, narrow>;
  case GPUOPT_SWEEP_JACOBI: return sweep_tiles<dimension, components, GPUOPT_SWEEP_JACOBI, true, false>;
  case GPUOPT_SWEEP_APPLY:
    return sweep->dot ? sweep_tiles<dimension, components, GPUOPT_SWEEP_APPLY, true, narrow>
                      : sweep_tiles<dimension, components, GPUOPT_SWEEP_APPLY, false, narrow>;
  default:
    return sweep->dot ? sweep_tiles<dimension, components, GPUOPT_SWEEP_SMOOTH, true, narrow>
                      : sweep_tiles<dimension, components, GPUOPT_SWEEP_SMOOTH, false, narrow>;
  }
}

template <int dimension, int components>
static double sweep_layout(gpuopt_queue *queue, sweep_args &args, const gpuopt_sweep *sweep) {
  if (suits_bricks(args.lattice, sweep)) {
    sweep_bricks<dimension, components>(queue, args, sweep->kind);
    return 0;
  }
  /* Looking for narrow cells costs a fifth of the time in 3D, so grids without any have their own kernels. */
  return (args.narrow ? tiles_for<dimension, components, true>
                      : tiles_for<dimension, components, dimension == 2>)(sweep)(queue, args);
}

#define INSTANCE(dimension, components, name) name<dimension, components>

static double sweep_all(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep) {
  sweep_args args = {stiffness->lattice, sweep_vectors_of(sweep), (const real *)stiffness->modulus,
                     (const element *)stiffness->shapes, element_rounded(&stiffness->regular)};
  jacobi_gains(stiffness, sweep->gain, args.gains);
  args.narrow = stiffness->narrow;
  return GPUOPT_BY_LAYOUT(&args.lattice, INSTANCE, sweep_layout)(queue, args, sweep);
}

GPUOPT_TABLE gpuopt_stencil_kernels GPUOPT_VARIANT(gpuopt_stencil_table) = {sweep_all, energy};

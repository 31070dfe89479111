/* The stencil, without atomics.
 *
 * A thread takes a few columns of cells and marches along the last axis. It keeps the modes of the face it
 * came through and the forces it owes the next one in registers. Forces reach the neighbouring nodes along x
 * by warp shuffle, and along y through shared memory. A tile's first row and column of cells only feed their
 * neighbours.
 */
#include "common/element.h"
#include "common/sweep.h"
#include "loops.h"

#include <cuda_pipeline_primitives.h>

/* The fastest of the shapes that keep everything in registers on an H100. */
template <int dimension> struct tile_shape {
  static constexpr int rows =
      dimension == 3 && sizeof(real) == 4 ? 2 : 1; /* of cells along y, in one thread */
  static constexpr int warps = dimension == 3 ? 8 : 4;
  static constexpr int resident = dimension == 3 ? 2 : 4; /* blocks a multiprocessor */
  /* The nodes it finishes. In 2D the warps stand side by side. */
  static constexpr int width = dimension == 3 ? 31 : 31 * warps,
                       height = dimension == 3 ? rows * warps - 1 : 1;
};

struct sweep_args {
  gpuopt_lattice lattice;
  sweep_vectors vectors;
  const real *modulus;
  const element *shapes;
  element regular;
  int narrow;
  int across, down, length; /* tiles along x and y, and planes in one */
  int tiles;
};

/* Hides how a pointer was computed. The compiler then adds a 32-bit offset to it in one instruction, where it
 * would otherwise fold the offset into a 64-bit index in five. */
template <typename T> static __device__ __forceinline__ T *opaque(T *pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/* One thread's part of a tile. */
template <int dimension, gpuopt_sweep_kind kind, bool dot, bool narrow> struct column {
  using shape = tile_shape<dimension>;
  static constexpr int rows = shape::rows, face = 1 << (dimension - 1), last = dimension - 1;
  static constexpr int node_rows = dimension == 3 ? rows + 1 : 1;

  struct shared {
    static constexpr int vectors = kind == GPUOPT_SWEEP_SMOOTH ? 4 : 1;
    /* Steps use the two halves in turn, so one barrier a step is enough. */
    real exchange[2][shape::warps + 1][dimension][32];
    real inputs[vectors][dimension][rows][shape::warps][32];
  };

  const sweep_args &args;
  int i, j;                   /* the first cell, and the first node it finishes */
  unsigned source[node_rows]; /* offsets within a plane, moved inside the grid */
  unsigned cell[rows], target[rows];
  bool inside[rows], writes[rows];
  real corners[dimension][node_rows][2], moduli[rows]; /* of the next step, loaded one step ahead */
  real below[rows][dimension][face], carry[rows][dimension][face];

  __device__ __forceinline__ column(const sweep_args &sweep, int tile_x, int tile_y) : args(sweep) {
    const gpuopt_lattice &lattice = args.lattice;
    i = tile_x * shape::width - 1 + threadIdx.x + (dimension == 3 ? 0 : 31 * threadIdx.y);
    j = dimension == 3 ? tile_y * shape::height - 1 + threadIdx.y * rows : 0;
    const int near_i = min(max(i, 0), lattice.cells[0] - 1);
    const int cell_rows = dimension == 3 ? lattice.cells[1] : 1,
              top_row = dimension == 3 ? lattice.cells[1] : 0;
    GPUOPT_UNROLL
    for (int r = 0; r < node_rows; r++) source[r] = near_i + min(max(j + r, 0), top_row) * lattice.nodes[0];
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++) {
      inside[r] = i == near_i && j + r >= 0 && j + r < cell_rows;
      writes[r] = threadIdx.x > 0 && (dimension == 2 || threadIdx.y + r > 0) && i < lattice.nodes[0] &&
                  j + r <= top_row;
      cell[r] = i + (j + r) * lattice.cells[0];
      target[r] = i + (j + r) * lattice.nodes[0];
      GPUOPT_UNROLL
      for (int n = 0; n < dimension * face; n++) carry[r][n / face][n % face] = 0;
    }
  }

  /* Loads the nodes of a plane. */
  __device__ __forceinline__ void load_nodes(const real *plane) {
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++) {
      const real *component = opaque(plane + c * args.lattice.component_stride);
      GPUOPT_UNROLL
      for (int r = 0; r < node_rows; r++) {
        corners[c][r][0] = __ldg(component + source[r]);
        corners[c][r][1] = __ldg(component + source[r] + 1);
      }
    }
  }

  __device__ __forceinline__ void load_moduli(const real *plane, bool exists) {
    plane = opaque(plane);
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++) moduli[r] = inside[r] && exists ? __ldg(plane + cell[r]) : 0;
  }

  /* Starts copying what the plane's nodes need of the sweep's vectors. In registers it would not fit beside
   * the cells. */
  __device__ __forceinline__ void stage_inputs(int64_t plane, shared &memory) const {
    const real *const vectors[4] = {args.vectors.x, args.vectors.b, args.vectors.inverse, args.vectors.y};
    GPUOPT_UNROLL
    for (int n = 0; n < 4 * dimension; n++) {
      const int v = n / dimension, c = n % dimension;
      if (!sweep_reads(kind, dot, args.vectors.past != 0, v)) continue;
      const real *from = opaque(vectors[v] + plane + c * args.lattice.component_stride);
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++)
        if (writes[r])
          __pipeline_memcpy_async(&memory.inputs[v % shared::vectors][c][r][threadIdx.y][threadIdx.x],
                                  from + target[r], sizeof(real));
    }
  }

  /* Stores the plane's results, and returns their share of the dot product. */
  __device__ __forceinline__ double finish(int64_t plane, shared &memory, real nodes[rows][dimension]) const {
    double sum = 0;
    __pipeline_commit();
    __pipeline_wait_prior(0);
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++) {
      sweep_vectors results = args.vectors;
      results.y = opaque(results.y + plane + c * args.lattice.component_stride);
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++) {
        const auto slot = [&](int v) {
          return &memory.inputs[v % shared::vectors][c][r][threadIdx.y][threadIdx.x];
        };
        const sweep_vectors staged = {slot(0), slot(1), slot(2), slot(3)};
        if (writes[r])
          sum += sweep_store(kind, &results, target[r], sweep_load(kind, dot, results.past != 0, &staged, 0),
                             nodes[r][c]);
      }
    }
    return sum;
  }

  /* The modes of the loaded nodes, on each cell's face. */
  __device__ __forceinline__ void split_faces(real faces[rows][dimension][face]) {
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++) {
      GPUOPT_UNROLL
      for (int r = 0; r < node_rows; r++) element_split(corners[c][r], 2, 0);
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++) {
        GPUOPT_UNROLL
        for (int m = 0; m < face; m++) faces[r][c][m] = corners[c][r + m / 2][m % 2];
        if (dimension == 3) element_split(faces[r][c], face, 1);
      }
    }
  }

  /* Crosses cell r of plane k. Turns `faces` from the modes above it into the total force on the face below
   * it. */
  __device__ __forceinline__ void cross(int r, int k, real modulus, real faces[dimension][face]) {
    real modes[3][8], forces[3][8];
    GPUOPT_UNROLL
    for (int n = 0; n < dimension * face; n++) {
      const int c = n / face, m = n % face;
      modes[c][m] = faces[c][m] + below[r][c][m];
      modes[c][m + face] = faces[c][m] - below[r][c][m];
      below[r][c][m] = faces[c][m];
    }
    const int odd =
        !narrow ? 0 : gpuopt_cell_shape(&args.lattice, args.narrow, i, dimension == 3 ? j + r : k, k);
    if (odd)
      element_forces(dimension, &args.shapes[odd], modes, forces);
    else
      element_forces(dimension, &args.regular, modes, forces);
    GPUOPT_UNROLL
    for (int n = 0; n < dimension * face; n++) {
      const int c = n / face, m = n % face;
      const real difference = modulus * forces[c][m + face];
      faces[c][m] = carry[r][c][m] + (m ? fma(modulus, forces[c][m], -difference) : -difference);
      carry[r][c][m] = m ? fma(modulus, forces[c][m], difference) : difference;
    }
  }

  /* Takes the faces' forces to this thread's nodes. `exchange` is free of readers. */
  __device__ __forceinline__ void join(real faces[rows][dimension][face], real (*exchange)[dimension][32],
                                       real nodes[rows][dimension]) const {
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++) {
      real owed[2] = {0, 0}; /* to the next row of nodes, by mode along x */
      GPUOPT_UNROLL
      for (int r = 0; r < node_rows; r++) {
        real edge[2];
        GPUOPT_UNROLL
        for (int m = 0; m < 2; m++) {
          if constexpr (dimension == 3) {
            const real own = r < rows ? faces[r % rows][c][m] - faces[r % rows][c][m + 2] : 0;
            edge[m] = r == 0 ? own : r == rows ? owed[m] : own + owed[m];
            if (r < rows) owed[m] = faces[r % rows][c][m] + faces[r % rows][c][m + 2];
          } else {
            edge[m] = faces[0][c][m];
          }
        }
        const real total = edge[0] - edge[1] + __shfl_up_sync(~0U, edge[0] + edge[1], 1);
        if (r < rows)
          nodes[r % rows][c] = total;
        else
          exchange[threadIdx.y + 1][c][threadIdx.x] = total;
      }
    }
    if (dimension == 2) return;
    __syncthreads();
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++)
      if (threadIdx.y > 0) nodes[0][c] += exchange[threadIdx.y][c][threadIdx.x];
  }

  /* Finishes the node planes [begin, end), and returns their share of the dot product. */
  __device__ __forceinline__ double march(int begin, int end, shared &memory) {
    const gpuopt_lattice &lattice = args.lattice;
    const int64_t node_step = lattice.node_stride[last], cell_step = lattice.cell_stride[last];
    int64_t plane = (begin - 1 - lattice.begin[last]) * node_step;
    const real *modulus_plane = args.modulus + (begin - 1 - lattice.begin[last]) * cell_step;
    double sum = 0;
    load_nodes(args.vectors.x + plane + (begin > 0 ? 0 : node_step));
    split_faces(below);
    load_nodes(args.vectors.x + plane + node_step);
    load_moduli(modulus_plane, begin > 0);
#pragma unroll 1
    for (int k = begin - 1; k < end; k++, plane += node_step) {
      real faces[rows][dimension][face], modulus[rows], nodes[rows][dimension];
      split_faces(faces);
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++) modulus[r] = moduli[r];
      /* Past the end, any finite values will do. */
      const bool more = k + 1 < min(end, lattice.cells[last]);
      load_nodes(args.vectors.x + plane + (more ? 2 * node_step : k < begin ? node_step : 0));
      load_moduli(modulus_plane += cell_step, more);
      if (k >= begin) stage_inputs(plane, memory);
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++) cross(r, k, modulus[r], faces[r]);
      join(faces, memory.exchange[k & 1], nodes);
      if (k >= begin) sum += finish(plane, memory, nodes);
    }
    return sum;
  }
};

template <int dimension, gpuopt_sweep_kind kind, bool dot, bool narrow>
static __global__ void __launch_bounds__(32 * tile_shape<dimension>::warps, tile_shape<dimension>::resident)
    sweep_kernel(const __grid_constant__ sweep_args args, gpuopt_terms *partials) {
  using worker = column<dimension, kind, dot, narrow>;
  __shared__ typename worker::shared memory;
  double sum = 0;
  for (int tile = blockIdx.x; tile < args.tiles; tile += gridDim.x) {
    const int begin = args.lattice.begin[dimension - 1] + tile / (args.across * args.down) * args.length;
    worker mine(args, tile % args.across, tile / args.across % args.down);
    sum += mine.march(begin, min(begin + args.length, args.lattice.node_end[dimension - 1]), memory);
    __syncthreads();
  }
  if (dot) join_block(gpuopt_terms_sum(sum), partials);
}

/* Long tiles waste less on their first steps, short ones fill the last wave of blocks better. */
static int tile_length(int64_t columns, int planes, int64_t slots) {
  int best = 1;
  int64_t best_cost = INT64_MAX;
  for (int length = 1; length <= std::min(planes, 96); length++) {
    const int64_t cost = divide_up(columns * divide_up(planes, length), slots) * (length + 2);
    if (cost <= best_cost) best = length, best_cost = cost;
  }
  return best;
}

template <int dimension, bool narrow> static auto kernel_for(const gpuopt_sweep *sweep) {
  if (sweep->kind == GPUOPT_SWEEP_RESIDUAL)
    return sweep_kernel<dimension, GPUOPT_SWEEP_RESIDUAL, false, narrow>;
  if (sweep->kind == GPUOPT_SWEEP_APPLY)
    return sweep->dot ? sweep_kernel<dimension, GPUOPT_SWEEP_APPLY, true, narrow>
                      : sweep_kernel<dimension, GPUOPT_SWEEP_APPLY, false, narrow>;
  return sweep->dot ? sweep_kernel<dimension, GPUOPT_SWEEP_SMOOTH, true, narrow>
                    : sweep_kernel<dimension, GPUOPT_SWEEP_SMOOTH, false, narrow>;
}

template <int dimension>
static double sweep_in(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep) {
  using shape = tile_shape<dimension>;
  const gpuopt_lattice &lattice = stiffness->lattice;
  sweep_args args = {lattice, sweep_vectors_of(sweep), (const real *)stiffness->modulus,
                     (const element *)stiffness->shapes};
  std::copy_n((const double *)&stiffness->regular, (int)GPUOPT_ELEMENT_VALUES, (real *)&args.regular);
  const int planes = lattice.node_end[dimension - 1] - lattice.begin[dimension - 1];
  args.narrow = stiffness->narrow;
  args.across = (int)divide_up(lattice.nodes[0], shape::width);
  args.down = dimension == 3 ? (int)divide_up(lattice.nodes[1], shape::height) : 1;
  args.length = tile_length((int64_t)args.across * args.down, planes,
                            (int64_t)queue->multiprocessors * shape::resident);
  args.tiles = args.across * args.down * (int)divide_up(planes, args.length);

  /* Looking for narrow cells costs a fifth of the time in 3D, so grids without any have kernels of their own.
   */
  const auto kernel =
      stiffness->narrow ? kernel_for<dimension, true>(sweep) : kernel_for<dimension, dimension == 2>(sweep);
  const int blocks = std::min(args.tiles, GPUOPT_CUDA_MAX_PARTIALS);
  launch(queue, kernel, blocks, dim3(32, shape::warps), args, partials_of(queue));
  return sweep->dot ? finish_reduction(queue, blocks).first : 0;
}

static double sweep_all(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep) {
  return (stiffness->lattice.dimension == 3 ? sweep_in<3> : sweep_in<2>)(queue, stiffness, sweep);
}

template <int dimension>
static __global__ void energy_kernel(const __grid_constant__ gpuopt_stiffness stiffness, index_box box,
                                     const real *__restrict__ u, const real *__restrict__ v, real *cells,
                                     gpuopt_terms *partials) {
  const gpuopt_lattice *lattice = &stiffness.lattice;
  double sum = 0;
  for (int64_t block = blockIdx.x; block < box.blocks; block += gridDim.x) {
    int i, j, k;
    if (!box.locate((unsigned)block, i, j, k)) continue;
    const element *shape =
        (const element *)stiffness.shapes + gpuopt_cell_shape(lattice, stiffness.narrow, i, j, k);
    const real energy = element_energy(dimension, shape, lattice, u, v, gpuopt_node_at(lattice, i, j, k));
    const int64_t cell = gpuopt_cell_at(lattice, i, j, k);
    sum += (double)((const real *)stiffness.modulus)[cell] * energy;
    if (cells) cells[cell] = energy;
  }
  join_block(gpuopt_terms_sum(sum), partials);
}

static double energy(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const void *u, const void *v,
                     void *cells) {
  const index_box box(stiffness->lattice.begin, stiffness->lattice.cell_end);
  const int64_t blocks = std::min<int64_t>(box.blocks, 24L * queue->multiprocessors);
  launch(queue, stiffness->lattice.dimension == 3 ? energy_kernel<3> : energy_kernel<2>, blocks,
         block_threads, *stiffness, box, (const real *)u, (const real *)v, (real *)cells, partials_of(queue));
  return finish_reduction(queue, blocks).first;
}

GPUOPT_TABLE gpuopt_stencil_kernels GPUOPT_VARIANT(gpuopt_stencil_table) = {sweep_all, energy};

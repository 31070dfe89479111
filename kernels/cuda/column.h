/* One thread's part of a stencil sweep, without atomics.
 *
 * A thread takes a few columns of cells and marches along the last axis. It keeps the modes of the face it
 * came through and the forces it owes the next one in registers. Forces reach the neighbouring nodes along x
 * by warp shuffle, and along y through shared memory. A tile's first row and column of cells only feed their
 * neighbours.
 *
 * Everything that is read arrives in rings in shared memory, by asynchronous copies that run some planes
 * ahead. Loads into registers cannot: the compiler moves them down to where they are needed.
 */
#ifndef GPUOPT_KERNELS_CUDA_COLUMN_H
#define GPUOPT_KERNELS_CUDA_COLUMN_H

#include "loops.h"
#include "sweep_args.h"

#include <cuda_pipeline_primitives.h>

/* The fastest of the shapes that keep everything in registers on an H100. */
template <int dimension, int components> struct tile_shape {
  /* Of cells, in one thread. */
  static constexpr int rows = dimension == 2 ? 1 : (sizeof(real) == 4 ? 2 : 1) * (components == 1 ? 2 : 1);
  /* Warps along x and y. Two tiles that write into one sector of memory are slow, so tiles are wide. */
  static constexpr int beside = dimension == 3 ? 2 : 4, behind = dimension == 3 ? 4 : 1;
  static constexpr int line = 32 * beside, threads = line * behind;
  static constexpr int resident = dimension == 2 ? 4 : components == 1 ? 3 : 2; /* blocks a multiprocessor */
  static constexpr int depth = 4; /* planes in the ring of nodes; `march` takes a round of it at a time */
  /* The nodes it finishes, and those it reads. */
  static constexpr int width = 31 * beside, height = dimension == 3 ? rows * behind - 1 : 1;
  static constexpr int read_width = width + 2, read_height = dimension == 3 ? height + 2 : 1;
};

/* Starts copying a value, or a zero in its place. */
static __device__ __forceinline__ void fetch(real *slot, const real *value, bool exists = true) {
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"((unsigned)__cvta_generic_to_shared(slot)),
      "l"(value), "n"(sizeof(real)), "r"(exists ? (unsigned)sizeof(real) : 0)
      : "memory");
}

template <int dimension, int components, gpuopt_sweep_kind kind, bool dot, bool narrow> struct column {
  using shape = tile_shape<dimension, components>;
  static constexpr int rows = shape::rows, face = 1 << (dimension - 1), last = dimension - 1;
  static constexpr int node_rows = dimension == 3 ? rows + 1 : 1, depth = shape::depth;
  static constexpr int area = shape::read_width * shape::read_height,
                       copies = (components * area + shape::threads - 1) / shape::threads;
  static constexpr int inputs = kind == GPUOPT_SWEEP_SMOOTH ? 3 : kind == GPUOPT_SWEEP_APPLY ? 0 : 1;

  /* A plane of nodes, and the cells below it. */
  struct stage {
    real nodes[components * area], moduli[shape::behind * rows][shape::line];
  };

  struct shared {
    stage stages[depth];
    /* Steps use its halves in turn, so one barrier a step is enough. */
    real exchange[2][shape::behind][components][shape::line];
    /* b, inverse and y at the nodes to be finished. */
    real vectors[depth - 2][inputs ? inputs * components * rows : 1][inputs ? shape::threads : 1];
  };

  const sweep_args &args;
  shared &memory;
  const int thread = threadIdx.x + shape::line * threadIdx.y;
  const int across = threadIdx.x - threadIdx.x / 32;                /* neighbouring warps share a column */
  const int home = across + threadIdx.y * rows * shape::read_width; /* of its first node, in a stage */
  int i, j;       /* the first cell, and the first node it finishes */
  int begin, end; /* the planes of nodes it finishes */
  unsigned source[copies], cell[rows], target[components][rows]; /* offsets within a plane, inside the grid */
  bool inside[rows], writes[rows];
  int64_t plane;                          /* the offset of the plane being finished */
  const real *nodes_ahead, *moduli_ahead; /* of the next stage to fetch */
  real below[rows][components][face], carry[rows][components][face];
  real moduli_below[rows]; /* their sum around each node */

  __device__ __forceinline__ column(const sweep_args &sweep, shared &block, int tile)
      : args(sweep), memory(block) {
    const gpuopt_lattice &lattice = args.lattice;
    const int left = tile % args.across * shape::width - 1,
              front = dimension == 3 ? tile / args.across % args.down * shape::height - 1 : 0;
    const int cell_rows = dimension == 3 ? lattice.cells[1] : 1,
              top_row = dimension == 3 ? lattice.cells[1] : 0;
    const unsigned component_stride = (unsigned)lattice.component_stride;
    i = left + across;
    j = front + threadIdx.y * rows;
    begin = lattice.begin[last] + tile / (args.across * args.down) * args.length;
    end = min(begin + args.length, lattice.node_end[last]);
    plane = (begin - depth - lattice.begin[last]) * lattice.node_stride[last];
    nodes_ahead = args.vectors.x + (max(begin - 1, 0) - lattice.begin[last]) * lattice.node_stride[last];
    moduli_ahead = args.modulus + (begin - 2 - lattice.begin[last]) * lattice.cell_stride[last];
    GPUOPT_UNROLL
    for (int n = 0; n < copies; n++) {
      const int at = thread + n * shape::threads;
      source[n] = min(max(left + at % shape::read_width, 0), lattice.cells[0]) +
                  min(max(front + at % area / shape::read_width, 0), top_row) * lattice.nodes[0] +
                  at / area * component_stride;
    }
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++) {
      inside[r] = i >= 0 && i < lattice.cells[0] && j + r >= 0 && j + r < cell_rows;
      writes[r] = threadIdx.x % 32 > 0 && (dimension == 2 || threadIdx.y + r > 0) && i < lattice.nodes[0] &&
                  j + r <= top_row;
      cell[r] = inside[r] ? i + (j + r) * lattice.cells[0] : 0;
      moduli_below[r] = 0;
      GPUOPT_UNROLL
      for (int c = 0; c < components; c++)
        target[c][r] = i + (j + r) * lattice.nodes[0] + c * component_stride;
      GPUOPT_UNROLL
      for (int n = 0; n < components * face; n++) carry[r][n / face][n % face] = 0;
    }
  }

  /* Called for k = begin - 1 and onwards. Planes of nodes outside the grid meet moduli of 0, so the nearest
   * stands in for them. */
  __device__ __forceinline__ void fetch_stage(int k, stage &into) {
    const gpuopt_lattice &lattice = args.lattice;
    GPUOPT_UNROLL
    for (int n = 0; n < copies; n++)
      if ((n + 1) * shape::threads <= components * area || thread + n * shape::threads < components * area)
        fetch(&into.nodes[thread + n * shape::threads], displaced(nodes_ahead, source[n]));
    const bool exists = k >= begin && (unsigned)(k - 1) < (unsigned)lattice.cells[last];
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++)
      fetch(&into.moduli[threadIdx.y * rows + r][threadIdx.x], displaced(moduli_ahead, cell[r]),
            inside[r] && exists);
    if ((unsigned)k < (unsigned)lattice.cells[last]) nodes_ahead += lattice.node_stride[last];
    moduli_ahead += lattice.cell_stride[last];
  }

  __device__ __forceinline__ real *slot(int turn, int vector, int c, int r) const {
    return &memory.vectors[turn % (depth - 2)][(vector * components + c) * rows + r][thread];
  }

  /* Of the plane that is finished depth - 2 steps later. */
  __device__ __forceinline__ void fetch_vectors(int turn) const {
    const real *const vectors[3] = {args.vectors.b, args.vectors.inverse, args.vectors.y};
    GPUOPT_UNROLL
    for (int v = 0; v < inputs; v++) {
      if (!sweep_reads(kind, dot, args.vectors.past != 0, v + 1)) continue;
      const real *from = vectors[v] + (depth - 2) * args.lattice.node_stride[last] + plane;
      GPUOPT_UNROLL
      for (int n = 0; n < rows * components; n++) {
        const int r = n / components, c = n % components;
        fetch(slot(turn, v, c, r), displaced(from, target[c][r]), writes[r]);
      }
    }
  }

  /* Ends the step of plane k, whose places in the rings are now free, by starting the copies into them. */
  __device__ __forceinline__ void fetch_after(int k, int turn) {
    if (k + depth <= end) fetch_stage(k + depth, memory.stages[turn]);
    if (k + depth - 2 >= begin && k + depth - 2 < end) fetch_vectors(turn);
    __pipeline_commit();
    plane += args.lattice.node_stride[last];
  }

  /* The modes of a stage's nodes, on each cell's face. */
  __device__ __forceinline__ void split_faces(const stage &from, real faces[rows][components][face]) const {
    GPUOPT_UNROLL
    for (int c = 0; c < components; c++) {
      real corners[node_rows][2];
      GPUOPT_UNROLL
      for (int r = 0; r < node_rows; r++) {
        corners[r][0] = from.nodes[home + c * area + r * shape::read_width];
        corners[r][1] = from.nodes[home + c * area + r * shape::read_width + 1];
        element_split(corners[r], 2, 0);
      }
      GPUOPT_UNROLL
      for (int r = 0; r < rows; r++) {
        GPUOPT_UNROLL
        for (int m = 0; m < face; m++) faces[r][c][m] = corners[r + m / 2][m % 2];
        if (dimension == 3) element_split(faces[r][c], face, 1);
      }
    }
  }

  /* Crosses cell r of plane k. Turns `faces` from the modes above it into the total force on the face below
   * it. */
  __device__ __forceinline__ void cross(int r, int k, real modulus, real faces[components][face]) {
    real modes[3][8], forces[3][8];
    GPUOPT_UNROLL
    for (int n = 0; n < components * face; n++) {
      const int c = n / face, m = n % face;
      modes[c][m] = faces[c][m] + below[r][c][m];
      modes[c][m + face] = faces[c][m] - below[r][c][m];
      below[r][c][m] = faces[c][m];
    }
    const int odd =
        !narrow ? 0 : gpuopt_cell_shape(&args.lattice, args.narrow, i, dimension == 3 ? j + r : k, k);
    if (odd)
      element_forces(dimension, components, &args.shapes[odd], modes, forces);
    else
      element_forces(dimension, components, &args.regular, modes, forces);
    GPUOPT_UNROLL
    for (int n = 0; n < components * face; n++) {
      const int c = n / face, m = n % face;
      const real difference = modulus * forces[c][m + face];
      faces[c][m] = carry[r][c][m] + (m ? fma(modulus, forces[c][m], -difference) : -difference);
      carry[r][c][m] = m ? fma(modulus, forces[c][m], difference) : difference;
    }
  }

  /* Takes the faces' forces to this thread's nodes, and leaves the next warp's share in `exchange`. */
  __device__ __forceinline__ void join(real faces[rows][components][face],
                                       real (*exchange)[components][shape::line],
                                       real nodes[rows][components]) const {
    GPUOPT_UNROLL
    for (int c = 0; c < components; c++) {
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
          exchange[(threadIdx.y + 1) % shape::behind][c][threadIdx.x] = total;
      }
    }
  }

  /* One over the sum of the moduli around each node below `above`. Nodes that are not written get any. */
  __device__ __forceinline__ void invert_moduli(const stage &above, real inverses[rows]) {
    const int first = threadIdx.y * rows, left = max((int)threadIdx.x - 1, 0);
    const auto pair = [&](int row) { return above.moduli[row][left] + above.moduli[row][threadIdx.x]; };
    real before = dimension == 3 ? pair(max(first - 1, 0)) : 0;
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++) {
      const real here = pair(first + r), sum = before + here;
      inverses[r] = 1 / (moduli_below[r] + sum);
      moduli_below[r] = sum, before = here;
    }
  }

  /* Stores the plane's results, and returns their share of the dot product. */
  __device__ __forceinline__ double finish(int turn, real x[rows][components], real inverses[rows],
                                           real nodes[rows][components]) const {
    double sum = 0;
    real *results = args.vectors.y + plane;
    GPUOPT_UNROLL
    for (int n = 0; n < rows * components; n++) {
      const int r = n / components, c = n % components;
      const auto fetched = [&](int v) {
        return v < inputs && sweep_reads(kind, dot, args.vectors.past != 0, v + 1) ? *slot(turn, v, c, r) : 0;
      };
      const sweep_inputs own = {x[r][c], fetched(0),
                                kind == GPUOPT_SWEEP_JACOBI ? args.gains[c] * inverses[r] : fetched(1),
                                fetched(2)};
      const real y = sweep_result(kind, &args.vectors, own, nodes[r][c]);
      real *result = displaced(results, target[c][r]);
      if (writes[r]) *result = y;
      if (dot && writes[r]) sum += sweep_term(kind, own, y);
    }
    return sum;
  }

  /* Crosses the cells of plane k, and finishes the nodes below them, which are in stage `turn`. */
  __device__ __forceinline__ double step(int k, int turn) {
    const stage &lower = memory.stages[turn], &upper = memory.stages[(turn + 1) % depth];
    auto *exchange = memory.exchange[turn % 2];
    real faces[rows][components][face], nodes[rows][components], x[rows][components], inverses[rows];
    split_faces(upper, faces);
    GPUOPT_UNROLL
    for (int r = 0; r < rows; r++) cross(r, k, upper.moduli[threadIdx.y * rows + r][threadIdx.x], faces[r]);
    join(faces, exchange, nodes);
    if (kind == GPUOPT_SWEEP_JACOBI) invert_moduli(upper, inverses);
    GPUOPT_UNROLL
    for (int n = 0; n < rows * components; n++)
      x[n / components][n % components] =
          lower.nodes[home + n % components * area + n / components * shape::read_width];
    __pipeline_wait_prior(depth - 3);
    __syncthreads();
    GPUOPT_UNROLL
    for (int c = 0; c < (dimension == 3 ? components : 0); c++)
      nodes[0][c] += exchange[threadIdx.y][c][threadIdx.x];
    const double sum = k >= begin ? finish(turn, x, inverses, nodes) : 0;
    fetch_after(k, turn);
    return sum;
  }

  /* Returns the tile's share of the dot product. */
  __device__ __forceinline__ double march() {
    fetch_stage(begin - 1, memory.stages[0]);
    GPUOPT_UNROLL
    for (int turn = 1; turn < depth; turn++) fetch_after(begin - 1 - depth + turn, turn);
    __pipeline_wait_prior(depth - 2);
    __syncthreads();
    split_faces(memory.stages[0], below);
    double sum = 0;
#pragma unroll 1
    for (int k = begin - 1; k < end; k += depth) { /* a round of the rings, whose places are then constants */
      sum += step(k, 0);
      if (k + 1 == end) break;
      sum += step(k + 1, 1);
      if (k + 2 == end) break;
      sum += step(k + 2, 2);
      if (k + 3 == end) break;
      sum += step(k + 3, 3);
    }
    return sum;
  }
};

#endif

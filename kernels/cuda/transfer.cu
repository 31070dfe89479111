/* Grid transfers. */
#include "common/average.h"

static __device__ __forceinline__ void collect_at(const transfer_args *args, int i, int j, int k) {
  collect_node(&args->transfer, args->source, args->target, i, j, k);
}
GPUOPT_DEFINE_BOX(collect_loop, transfer_args, collect_at)

static void collect(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse) {
  collect_loop(queue, transfer->coarse.begin, transfer->coarse.node_end,
               transfer_args_of(transfer, 1, fine, coarse));
}

/* The fine nodes 2 n and 2 n + 1 of an axis, which lie between two coarse nodes. */
struct node_pair {
  bool owned[2];
  int parents[2]; /* one that no owned node needs may be missing, and the other stands in for it */
  real fraction;  /* of the odd node; the even one lies on the first parent */

  __device__ __forceinline__ node_pair(const gpuopt_transfer &transfer, int axis, int n) {
    const gpuopt_span odd = gpuopt_node_parents(&transfer.axes[axis], 2 * n + 1);
    const int first = transfer.axes[axis].halved ? n : 2 * n;
    owned[0] = 2 * n >= transfer.fine.begin[axis];
    owned[1] = 2 * n + 1 < transfer.fine.node_end[axis];
    fraction = odd.first > first ? 1 : (real)odd.weights[1];
    parents[0] = owned[0] ? first : odd.first;
    parents[1] = first + owned[1];
  }

  __device__ __forceinline__ real blend(int node, real first, real second) const {
    return node ? (1 - fraction) * first + fraction * second : first;
  }
};

/* A thread takes two by two nodes across y and z, which share their parents. */
template <int dimension, int components>
static __device__ __forceinline__ void interpolate_at(const transfer_args *args, int i, int row, int plane) {
  constexpr int nodes = 1 << (dimension - 1);
  const gpuopt_lattice *fine = &args->transfer.fine, *coarse = &args->transfer.coarse;
  const gpuopt_span x = gpuopt_node_parents(&args->transfer.axes[0], i);
  const node_pair y(args->transfer, 1, row), z(args->transfer, 2, plane);
  real *corner = args->target + gpuopt_node_at(fine, i, 2 * row, 2 * plane);
  const auto node = [&](int c, int n) {
    return corner + c * fine->component_stride + n % 2 * fine->node_stride[1] + n / 2 * fine->node_stride[2];
  };
  real sums[components][nodes], lines[components][4] = {};
  GPUOPT_UNROLL
  for (int m = 0; m < components * nodes; m++) {
    const int c = m / nodes, n = m % nodes;
    const real *line = args->source + c * coarse->component_stride +
                       gpuopt_node_at(coarse, x.first, y.parents[n % 2], z.parents[n / 2]);
    sums[c][n] = y.owned[n % 2] && z.owned[n / 2] ? *node(c, n) : 0;
    lines[c][n] = (real)x.weights[0] * line[0] + (real)x.weights[1] * line[x.weights[1] != 0];
  }
  GPUOPT_UNROLL
  for (int m = 0; m < components * nodes; m++) {
    const int c = m / nodes, n = m % nodes;
    const real *line = lines[c];
    const real value = z.blend(n / 2, y.blend(n % 2, line[0], line[1]), y.blend(n % 2, line[2], line[3]));
    if (y.owned[n % 2] && z.owned[n / 2]) *node(c, n) = sums[c][n] + args->scale * value;
  }
}
GPUOPT_FOR_LAYOUTS(DEFINE_FOR_LAYOUT, GPUOPT_DEFINE_BOX, interpolate, transfer_args)

static void interpolate(gpuopt_queue *queue, const gpuopt_transfer *transfer, double scale,
                        const void *coarse, void *fine) {
  const int *from = transfer->fine.begin, *to = transfer->fine.node_end;
  const int begin[3] = {0, from[1] / 2, from[2] / 2}, end[3] = {to[0], (to[1] + 1) / 2, (to[2] + 1) / 2};
  GPUOPT_BY_LAYOUT(&transfer->fine, GPUOPT_OF_LAYOUT, interpolate)
  (queue, begin, end, transfer_args_of(transfer, scale, coarse, fine));
}

GPUOPT_TABLE gpuopt_transfer_kernels GPUOPT_VARIANT(gpuopt_transfer_table) = {average, collect, interpolate};

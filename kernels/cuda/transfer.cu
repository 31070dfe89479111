/* Grid transfers, a thread a node. */
#include "common/transfer.h"

/* Writes or adds to the target's node (i, j, k) the weighted sum of the source's nodes in `spans`. */
template <int width, bool add>
static __device__ __forceinline__ void transfer_node(const transfer_args *args, const gpuopt_lattice *from,
                                                     const gpuopt_lattice *to, const gpuopt_span spans[3],
                                                     int i, int j, int k) {
  const real *corner = args->source + gpuopt_node_at(from, spans[0].first, spans[1].first, spans[2].first);
  real *target = args->target + gpuopt_node_at(to, i, j, k);
  real sums[3];
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < to->dimension)
      sums[c] =
          (add ? target[c * to->component_stride] : 0) +
          args->scale * weighted_sum(width, spans, corner + c * from->component_stride, from->node_stride);
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < to->dimension) target[c * to->component_stride] = sums[c];
}

static __device__ __forceinline__ void collect_at(const transfer_args *args, int i, int j, int k) {
  const gpuopt_axis_map *axes = args->transfer.axes;
  const gpuopt_span spans[3] = {gpuopt_node_children(&axes[0], i), gpuopt_node_children(&axes[1], j),
                                gpuopt_node_children(&axes[2], k)};
  transfer_node<3, false>(args, &args->transfer.fine, &args->transfer.coarse, spans, i, j, k);
}
GPUOPT_DEFINE_BOX(collect_loop, transfer_args, collect_at)

static void collect(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse) {
  collect_loop(queue, transfer->coarse.begin, transfer->coarse.node_end,
               transfer_args_of(transfer, 1, fine, coarse));
}

static __device__ __forceinline__ void interpolate_at(const transfer_args *args, int i, int j, int k) {
  const gpuopt_axis_map *axes = args->transfer.axes;
  const gpuopt_span spans[3] = {gpuopt_node_parents(&axes[0], i), gpuopt_node_parents(&axes[1], j),
                                gpuopt_node_parents(&axes[2], k)};
  transfer_node<2, true>(args, &args->transfer.coarse, &args->transfer.fine, spans, i, j, k);
}
GPUOPT_DEFINE_BOX(interpolate_loop, transfer_args, interpolate_at)

static void interpolate(gpuopt_queue *queue, const gpuopt_transfer *transfer, double scale,
                        const void *coarse, void *fine) {
  interpolate_loop(queue, transfer->fine.begin, transfer->fine.node_end,
                   transfer_args_of(transfer, scale, coarse, fine));
}

GPUOPT_TABLE gpuopt_transfer_kernels GPUOPT_VARIANT(gpuopt_transfer_table) = {average, collect, interpolate};

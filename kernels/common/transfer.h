/* Grid transfers at one point. */
#ifndef GPUOPT_KERNELS_TRANSFER_H
#define GPUOPT_KERNELS_TRANSFER_H

#include "common/real.h"
#include "common/solver_kernels.h"

typedef struct transfer_args {
  gpuopt_transfer transfer;
  real scale;
  const real *source;
  real *target;
} transfer_args;

static inline transfer_args transfer_args_of(const gpuopt_transfer *transfer, double scale,
                                             const void *source, void *target) {
  const transfer_args args = {*transfer, (real)scale, (const real *)source, (real *)target};
  return args;
}

/* The weighted sum over the product of three spans of `width`, a constant. `corner` is at their first
 * indices. Where a weight is 0, an index that always exists is read in its place, so that no load waits for a
 * branch. */
GPUOPT_INLINE real weighted_sum(int width, const gpuopt_span spans[3], const real *corner,
                                const int64_t stride[3]) {
  int64_t offsets[3][3];
  real sum = 0;
  GPUOPT_UNROLL
  for (int n = 0; n < 3 * width; n++)
    offsets[n / width][n % width] = (spans[n / width].weights[n % width] != 0 ? n % width : width - 2) *
                                    (n < width ? 1 : stride[n / width]);
  GPUOPT_UNROLL
  for (int n = 0; n < width * width; n++) {
    const real *row = corner + offsets[1][n % width] + offsets[2][n / width];
    real along = 0;
    GPUOPT_UNROLL
    for (int i = 0; i < width; i++) along += (real)spans[0].weights[i] * row[offsets[0][i]];
    sum += (real)spans[1].weights[n % width] * (real)spans[2].weights[n / width] * along;
  }
  return sum;
}

/* Writes or adds to a node `scale` times the weighted sum of the nodes of `from` in `spans`. */
GPUOPT_INLINE void transfer_node(int width, const gpuopt_span spans[3], const gpuopt_lattice *from,
                                 const real *source, real scale, bool adds, real *node,
                                 int64_t component_stride) {
  const real *corner = source + gpuopt_node_at(from, spans[0].first, spans[1].first, spans[2].first);
  real sums[3] = {0, 0, 0};
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < from->components)
      sums[c] = (adds ? node[c * component_stride] : 0) +
                scale * weighted_sum(width, spans, corner + c * from->component_stride, from->node_stride);
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    if (c < from->components) node[c * component_stride] = sums[c];
}

GPUOPT_INLINE void collect_node(const gpuopt_transfer *transfer, const real *fine, real *coarse, int i, int j,
                                int k) {
  const gpuopt_axis_map *axes = transfer->axes;
  const gpuopt_span spans[3] = {gpuopt_node_children(&axes[0], i), gpuopt_node_children(&axes[1], j),
                                gpuopt_node_children(&axes[2], k)};
  transfer_node(3, spans, &transfer->fine, fine, 1, false,
                coarse + gpuopt_node_at(&transfer->coarse, i, j, k), transfer->coarse.component_stride);
}

#endif

/* Grid transfers at one point. */
#ifndef GPUOPT_KERNELS_TRANSFER_H
#define GPUOPT_KERNELS_TRANSFER_H

#include "common/solver_kernels.h"
#include "loops.h"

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
 * indices. */
GPUOPT_INLINE real weighted_sum(int width, const gpuopt_span spans[3], const real *corner,
                                const int64_t stride[3]) {
  real sum = 0;
  GPUOPT_UNROLL
  for (int n = 0; n < width * width * width; n++) {
    const int i = n % width, j = n / width % width, k = n / width / width;
    const real weight = (real)spans[0].weights[i] * ((real)spans[1].weights[j] * (real)spans[2].weights[k]);
    if (weight != 0) sum += weight * corner[i + j * stride[1] + k * stride[2]];
  }
  return sum;
}

GPUOPT_INLINE void average_at(const transfer_args *args, int i, int j, int k) {
  const gpuopt_transfer *transfer = &args->transfer;
  const gpuopt_span spans[3] = {gpuopt_cell_children(&transfer->axes[0], i),
                                gpuopt_cell_children(&transfer->axes[1], j),
                                gpuopt_cell_children(&transfer->axes[2], k)};
  const real *corner =
      args->source + gpuopt_cell_at(&transfer->fine, spans[0].first, spans[1].first, spans[2].first);
  args->target[gpuopt_cell_at(&transfer->coarse, i, j, k)] =
      weighted_sum(2, spans, corner, transfer->fine.cell_stride);
}
GPUOPT_DEFINE_BOX(average_loop, transfer_args, average_at)

static void average(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse) {
  average_loop(queue, transfer->coarse.begin, transfer->coarse.cell_end,
               transfer_args_of(transfer, 1, fine, coarse));
}

#endif

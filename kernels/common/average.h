/* The coarse moduli, which every backend's table of transfers shares. */
#ifndef GPUOPT_KERNELS_AVERAGE_H
#define GPUOPT_KERNELS_AVERAGE_H

#include "common/transfer.h"
#include "loops.h"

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

/* Grid transfers by rows: the source's rows are first blended along y and z, which vectorises, then along x.
 */
#include "common/average.h"

enum { STRIP = 512 }; /* target nodes in one pass; even */

/* blend[n] for n < count, from the rows of `spans` (y, z) that start at `corner`. */
static void blend_rows(const gpuopt_span spans[2], const real *corner, const int64_t stride[3], int count,
                       real *restrict blend) {
  for (int n = 0; n < count; n++) blend[n] = 0;
  for (int k = 0; k < 3; k++)
    for (int j = 0; j < 3; j++) {
      const real weight = (real)(spans[0].weights[j] * spans[1].weights[k]);
      if (weight == 0) continue;
      const real *row = corner + j * stride[1] + k * stride[2];
      GPUOPT_SIMD
      for (int n = 0; n < count; n++) blend[n] += weight * row[n];
    }
}

/* `blend` starts at index `first`. */
static real span_sum(gpuopt_span span, const real *blend, int first) {
  real sum = 0;
  for (int n = 0; n < 3; n++)
    if (span.weights[n] != 0) sum += (real)span.weights[n] * blend[span.first + n - first];
  return sum;
}

static int smaller(int a, int b) { return a < b ? a : b; }

static void collect_strip(const transfer_args *args, const gpuopt_span spans[2], const real *source,
                          int begin, int end, real *restrict target) {
  const gpuopt_axis_map *axis = &args->transfer.axes[0];
  const int first = begin == 0 ? 0 : gpuopt_node_children(axis, begin).first;
  const int last = smaller(gpuopt_node_children(axis, end - 1).first + 2, axis->cells);
  real blend[2 * STRIP + 2];
  blend_rows(spans, source + first, args->transfer.fine.node_stride, last - first + 1, blend);
  target[begin] = span_sum(gpuopt_node_children(axis, begin), blend, first);
  const int regular_end = axis->halved ? smaller(end, (axis->cells - 1) / 2) : 0;
  GPUOPT_SIMD
  for (int i = begin + 1; i < regular_end; i++)
    target[i] = blend[2 * i - first] + (real)0.5 * (blend[2 * i - 1 - first] + blend[2 * i + 1 - first]);
  for (int i = regular_end > begin ? regular_end : begin + 1; i < end; i++)
    target[i] = axis->halved ? span_sum(gpuopt_node_children(axis, i), blend, first) : blend[i - first];
}

static void interpolate_strip(const transfer_args *args, const gpuopt_span spans[2], const real *source,
                              int begin, int end, real *restrict target) {
  const gpuopt_axis_map *axis = &args->transfer.axes[0];
  const int first = gpuopt_node_parents(axis, begin).first;
  const int last = smaller(gpuopt_node_parents(axis, end - 1).first + 1, args->transfer.coarse.cells[0]);
  const real scale = args->scale;
  real blend[STRIP + 2];
  blend_rows(spans, source + first, args->transfer.coarse.node_stride, last - first + 1, blend);
  const int regular = axis->halved ? smaller(end, axis->cells - 1) - begin : 0,
            pairs = regular > 0 ? regular / 2 : 0;
  GPUOPT_SIMD
  for (int n = 0; n < pairs; n++) {
    target[begin + 2 * n] += scale * blend[n];
    target[begin + 2 * n + 1] += scale * (real)0.5 * (blend[n] + blend[n + 1]);
  }
  for (int i = begin + 2 * pairs; i < end; i++)
    target[i] +=
        scale * (axis->halved ? span_sum(gpuopt_node_parents(axis, i), blend, first) : blend[i - first]);
}

static void transfer_rows(gpuopt_queue *queue, const transfer_args *args, bool down) {
  const gpuopt_transfer *transfer = &args->transfer;
  const gpuopt_lattice *from = down ? &transfer->fine : &transfer->coarse;
  const gpuopt_lattice *to = down ? &transfer->coarse : &transfer->fine;
  const int64_t height = to->node_end[1] - to->begin[1], rows = height * (to->node_end[2] - to->begin[2]);
  GPUOPT_PARALLEL_FOR(gpuopt_threads_for(queue, transfer->fine.unknown_count))
  for (int64_t row = 0; row < rows; row++) {
    const int j = to->begin[1] + (int)(row % height), k = to->begin[2] + (int)(row / height);
    const gpuopt_axis_map *axes = transfer->axes;
    const gpuopt_span spans[2] = {down ? gpuopt_node_children(&axes[1], j) : gpuopt_node_parents(&axes[1], j),
                                  down ? gpuopt_node_children(&axes[2], k)
                                       : gpuopt_node_parents(&axes[2], k)};
    const real *source = args->source + gpuopt_node_at(from, 0, spans[0].first, spans[1].first);
    real *target = args->target + gpuopt_node_at(to, 0, j, k);
    for (int c = 0; c < to->components; c++)
      for (int begin = 0; begin < to->nodes[0]; begin += STRIP)
        (down ? collect_strip : interpolate_strip)(args, spans, source + c * from->component_stride, begin,
                                                   smaller(begin + STRIP, to->nodes[0]),
                                                   target + c * to->component_stride);
  }
}

static void collect(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse) {
  const transfer_args args = transfer_args_of(transfer, 1, fine, coarse);
  transfer_rows(queue, &args, true);
}

static void interpolate(gpuopt_queue *queue, const gpuopt_transfer *transfer, double scale,
                        const void *coarse, void *fine) {
  const transfer_args args = transfer_args_of(transfer, scale, coarse, fine);
  transfer_rows(queue, &args, false);
}

GPUOPT_TABLE gpuopt_transfer_kernels GPUOPT_VARIANT(gpuopt_transfer_table) = {average, collect, interpolate};

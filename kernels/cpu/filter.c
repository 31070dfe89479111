/* The convolution, with a few vectors of a row accumulating in registers. */
#include "common/filter.h"
#include "lanes.h"

GPUOPT_INLINE void pad_at(const filter_args *args, int i, int j, int k) {
  args->target[padded_at(&args->convolution, i, j, k)] = padded_value(args, i, j, k);
}
GPUOPT_DEFINE_BOX(pad_loop, filter_args, pad_at)

static void pad(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale, const void *x,
                void *padded) {
  int begin[3], end[3];
  padded_box(convolution, begin, end);
  pad_loop(queue, begin, end, (filter_args){*convolution, scale, x, padded});
}

/* `vectors` is a constant. */
GPUOPT_INLINE void convolve_vectors(int vectors, const gpuopt_convolution *convolution, const real *centre,
                                    real *results) {
  const real *weights = convolution->weights;
  gpuopt_lanes sums[4] = {{0}};
  for (int comb = 0; comb < convolution->combs; comb++) {
    const real *row = centre + convolution->offsets[comb];
    for (int tooth = 0; tooth < convolution->teeth;
         tooth++, weights++, row += convolution->padded_stride[1]) {
      if (*weights == 0) continue;
      GPUOPT_UNROLL
      for (int v = 0; v < vectors; v++)
        sums[v] += *weights * gpuopt_lanes_load(row + (ptrdiff_t)v * GPUOPT_LANES);
    }
  }
  GPUOPT_UNROLL
  for (int v = 0; v < vectors; v++) gpuopt_lanes_store(results + (ptrdiff_t)v * GPUOPT_LANES, sums[v]);
}

static void convolve_row(const filter_args *args, int j, int k) {
  const gpuopt_convolution *convolution = &args->convolution;
  const real *source = args->source + padded_at(convolution, 0, j, k),
             *scales = row_scales(convolution, j, k);
  real *target = args->target + gpuopt_cell_at(&convolution->lattice, 0, j, k);
  const int cells = convolution->lattice.cells[0];
  int i = 0;
  for (; i + 4 * GPUOPT_LANES <= cells; i += 4 * GPUOPT_LANES)
    convolve_vectors(4, convolution, source + i, target + i);
  for (; i < cells; i += GPUOPT_LANES) {
    real results[GPUOPT_LANES];
    convolve_vectors(1, convolution, source + i, results);
    for (int n = 0; n < GPUOPT_LANES && i + n < cells; n++) target[i + n] = results[n];
  }
  if (args->scale)
    for (i = 0; i < cells; i++) target[i] = scaled(args, scales, i, target[i]);
}

static void convolve(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale,
                     const void *padded, void *y) {
  const gpuopt_lattice *lattice = &convolution->lattice;
  const filter_args args = {*convolution, scale, padded, y};
  const int64_t height = lattice->cell_end[1] - lattice->begin[1],
                rows = lattice->cell_count / lattice->cells[0];
  GPUOPT_PARALLEL_FOR(
      gpuopt_threads_for(queue, lattice->cell_count * (1 + convolution->combs * convolution->teeth / 8)))
  for (int64_t row = 0; row < rows; row++)
    convolve_row(&args, lattice->begin[1] + (int)(row % height), lattice->begin[2] + (int)(row / height));
}

GPUOPT_TABLE gpuopt_filter_kernels GPUOPT_VARIANT(gpuopt_filter_table) = {pad, convolve};

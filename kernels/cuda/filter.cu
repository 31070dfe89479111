/* The convolution. A thread takes a few cells along y, which share the rows that a comb reads. */
#include "common/filter.h"

constexpr int rows = 8;

/* Launches a loop whose second index counts groups of rows. */
template <typename Loop>
static void in_groups(gpuopt_queue *queue, Loop loop, const int begin[3], const int end[3],
                      const filter_args &args) {
  const int from[3] = {begin[0], 0, begin[2]},
            to[3] = {end[0], (int)divide_up(end[1] - begin[1], rows), end[2]};
  loop(queue, from, to, args);
}

static __device__ __forceinline__ void pad_at(const filter_args *args, int i, int group, int k) {
  int begin[3], end[3];
  padded_box(&args->convolution, begin, end);
  const int j = begin[1] + group * rows;
  real values[rows];
  GPUOPT_UNROLL
  for (int n = 0; n < rows; n++) values[n] = padded_value(args, i, min(j + n, end[1] - 1), k);
  GPUOPT_UNROLL
  for (int n = 0; n < rows; n++)
    if (j + n < end[1]) args->target[padded_at(&args->convolution, i, j + n, k)] = values[n];
}
GPUOPT_DEFINE_BOX(pad_loop, filter_args, pad_at)

static void pad(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale, const void *x,
                void *padded) {
  int begin[3], end[3];
  padded_box(convolution, begin, end);
  in_groups(queue, pad_loop, begin, end, {*convolution, scale, (const real *)x, (real *)padded});
}

template <int teeth>
static __device__ __forceinline__ void convolve_at(const filter_args *args, int i, int group, int k) {
  constexpr int span = rows + teeth - 1;
  const gpuopt_convolution *convolution = &args->convolution;
  const gpuopt_lattice *lattice = &convolution->lattice;
  const int j = lattice->begin[1] + group * rows, count = min(rows, lattice->cell_end[1] - j);
  const real *centre = args->source + padded_at(convolution, i, j, k);
  unsigned steps[span];
  real sums[rows] = {};
  GPUOPT_UNROLL
  for (int n = 0; n < span; n++)
    steps[n] = min(n, count + teeth - 2) * (unsigned)convolution->padded_stride[1];
#pragma unroll 2
  for (int comb = 0; comb < convolution->combs; comb++) {
    const real *first = centre + __ldg(convolution->offsets + comb);
    real values[span];
    GPUOPT_UNROLL
    for (int n = 0; n < span; n++) values[n] = __ldg(displaced(first, steps[n]));
    GPUOPT_UNROLL
    for (int tooth = 0; tooth < teeth; tooth++) {
      const int tap = comb * teeth + tooth;
      const real weight = __ldg((const real *)convolution->weights + tap);
      GPUOPT_UNROLL
      for (int n = 0; n < rows; n++)
        if (weight != 0) sums[n] += weight * values[n + tooth]; /* a NaN stays within the radius */
    }
  }
  GPUOPT_UNROLL
  for (int n = 0; n < rows; n++)
    sums[n] = scaled(args, row_scales(convolution, j + min(n, count - 1), k), i, sums[n]);
  GPUOPT_UNROLL
  for (int n = 0; n < rows; n++)
    if (n < count) args->target[gpuopt_cell_at(lattice, i, j + n, k)] = sums[n];
}
GPUOPT_DEFINE_BOX(convolve_1, filter_args, convolve_at<1>)
GPUOPT_DEFINE_BOX(convolve_3, filter_args, convolve_at<3>)
GPUOPT_DEFINE_BOX(convolve_5, filter_args, convolve_at<5>)

static void convolve(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale,
                     const void *padded, void *y) {
  const int teeth = convolution->teeth;
  in_groups(queue,
            teeth == 1   ? convolve_1
            : teeth == 3 ? convolve_3
                         : convolve_5,
            convolution->lattice.begin, convolution->lattice.cell_end,
            {*convolution, scale, (const real *)padded, (real *)y});
}

GPUOPT_TABLE gpuopt_filter_kernels GPUOPT_VARIANT(gpuopt_filter_table) = {pad, convolve};

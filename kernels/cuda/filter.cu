/* The convolution. A thread takes a few cells along y, which share each tap's offset and weight. */
#include "common/filter.h"

constexpr int cells_a_thread = 4;

static __device__ __forceinline__ void convolve_at(const filter_args *args, int i, int group, int k) {
  const gpuopt_convolution *convolution = &args->convolution;
  const gpuopt_lattice *lattice = &convolution->lattice;
  const int j = lattice->begin[1] + group * cells_a_thread, last = lattice->cell_end[1] - 1;
  const real *centres[cells_a_thread];
  real sums[cells_a_thread] = {};
  GPUOPT_UNROLL
  for (int n = 0; n < cells_a_thread; n++)
    centres[n] = args->source + padded_at(convolution, i, min(j + n, last), k);
#pragma unroll 3
  for (int tap = 0; tap < convolution->taps; tap++) {
    const int64_t offset = __ldg(convolution->offsets + tap);
    const real weight = __ldg((const real *)convolution->weights + tap);
    GPUOPT_UNROLL
    for (int n = 0; n < cells_a_thread; n++) sums[n] += weight * __ldg(centres[n] + offset);
  }
  GPUOPT_UNROLL
  for (int n = 0; n < cells_a_thread; n++)
    if (j + n <= last)
      args->target[gpuopt_cell_at(lattice, i, j + n, k)] =
          scaled(args, row_scales(convolution, j + n, k), i, sums[n]);
}
GPUOPT_DEFINE_BOX(convolve_loop, filter_args, convolve_at)

static void convolve(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale,
                     const void *padded, void *y) {
  const gpuopt_lattice *lattice = &convolution->lattice;
  const int groups = (int)divide_up(lattice->cell_end[1] - lattice->begin[1], cells_a_thread);
  const int begin[3] = {0, 0, lattice->begin[2]}, end[3] = {lattice->cells[0], groups, lattice->cell_end[2]};
  convolve_loop(queue, begin, end, {*convolution, scale, (const real *)padded, (real *)y});
}

GPUOPT_TABLE gpuopt_filter_kernels GPUOPT_VARIANT(gpuopt_filter_table) = {pad, convolve};

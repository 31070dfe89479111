/* The parts of a convolution that every backend shares. */
#ifndef GPUOPT_KERNELS_FILTER_H
#define GPUOPT_KERNELS_FILTER_H

#include "common/solver_kernels.h"
#include "loops.h"

typedef struct filter_args {
  gpuopt_convolution convolution;
  bool scale;
  const real *source;
  real *target;
} filter_args;

GPUOPT_INLINE int64_t padded_at(const gpuopt_convolution *convolution, int i, int j, int k) {
  return gpuopt_offset(convolution->lattice.begin, convolution->padded_stride, i, j, k);
}

/* The scales of row (j, k), by the class of i. */
GPUOPT_INLINE const real *row_scales(const gpuopt_convolution *convolution, int j, int k) {
  const int *cells = convolution->lattice.cells, *reach = convolution->reach;
  const int64_t row =
      gpuopt_edge_class(cells[1], reach[1], j) +
      (int64_t)gpuopt_edge_classes(cells[1], reach[1]) * gpuopt_edge_class(cells[2], reach[2], k);
  return (const real *)convolution->scales + row * gpuopt_edge_classes(cells[0], reach[0]);
}

GPUOPT_INLINE real scaled(const filter_args *args, const real *scales, int i, real value) {
  const gpuopt_convolution *convolution = &args->convolution;
  return args->scale
             ? value * scales[gpuopt_edge_class(convolution->lattice.cells[0], convolution->reach[0], i)]
             : value;
}

GPUOPT_INLINE real padded_value(const filter_args *args, int i, int j, int k) {
  const gpuopt_lattice *lattice = &args->convolution.lattice;
  if (i < 0 || j < 0 || i >= lattice->cells[0] || j >= lattice->cells[1]) return 0;
  return scaled(args, row_scales(&args->convolution, j, k), i,
                args->source[gpuopt_cell_at(lattice, i, j, k)]);
}

/* The cells that `pad` fills. */
GPUOPT_INLINE void padded_box(const gpuopt_convolution *convolution, int begin[3], int end[3]) {
  const gpuopt_lattice *lattice = &convolution->lattice;
  GPUOPT_UNROLL
  for (int axis = 0; axis < 3; axis++) {
    const int margin = axis < lattice->dimension - 1 ? convolution->reach[axis] : 0;
    begin[axis] = lattice->begin[axis] - margin;
    end[axis] = lattice->cell_end[axis] + margin;
  }
}

#endif

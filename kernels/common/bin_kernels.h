/* The kernels of a mesh's density filter, which finds a cell's neighbours in bins no narrower than its
 * radius. */
#ifndef GPUOPT_KERNELS_BIN_KERNELS_H
#define GPUOPT_KERNELS_BIN_KERNELS_H

#include "common/backend.h"

/* In f32 a coordinate is a uint32_t that counts these steps to a bin's width, and wraps around. Differences
 * between neighbouring bins are then exact however far from the origin. In f64 it is a double in those steps.
 */
#define GPUOPT_BIN_STEPS 1073741824.0

/* Cells are sorted by bin, x fastest, and all lists but `runs` are in that order. */
typedef struct gpuopt_bins {
  int count;
  int rows;         /* of three bins along x, around a bin: 3 in 2D and 9 in 3D */
  const int *cells; /* their numbers in the mesh */
  const int *bins;  /* only bins with cells are numbered */
  const int *runs;  /* by bin and row: where its cells begin and end */
  const void *centres[3];
  const void *volumes;
  void *sums;       /* of each cell's weights */
  double step;      /* in radii */
  double steepness; /* of the Gaussian, about 1; 0 for the cone */
} gpuopt_bins;

typedef struct gpuopt_bin_kernels {
  /* Fills `sums`. A cell's own weight is its volume. */
  void (*add_weights)(gpuopt_queue *queue, const gpuopt_bins *bins);
  /* Each block of `work` has room for a field. `y` may be `x`. */
  void (*filter)(gpuopt_queue *queue, const gpuopt_bins *bins, bool transpose, const void *x,
                 void *const work[2], void *y);
} gpuopt_bin_kernels;

#endif

/* The kernels of the manufacturing maps. An output may be an input, unless it says otherwise. */
#ifndef GPUOPT_KERNELS_SHAPING_KERNELS_H
#define GPUOPT_KERNELS_SHAPING_KERNELS_H

#include "common/backend.h"

/* This rank's cells of one layer of a print. Pointers are to the layer's first cell, and strides are along
 * its two sides. `printed` and `pull` have a margin of one cell and one layer, which is 0 outside the grid.
 */
typedef struct gpuopt_layer {
  int dimension, cells[2]; /* the second side has one cell, and no margin, in 2D */
  bool on_plate;
  int64_t field_stride[2]; /* of x, gradient and out */
  int64_t row, up;         /* of printed and pull: along the second side, and to the next layer */
  const void *x, *gradient;
  void *out, *printed, *pull;
} gpuopt_layer;

typedef struct gpuopt_shaping_kernels {
  /* The projection of x, or unless `gradient` is NULL, that times the projection's slope at x. */
  void (*project)(gpuopt_queue *queue, int64_t count, double beta, double threshold, const void *gradient,
                  const void *x, void *out);
  /* The mean of a box of cells and of `image`, which is not `out`, turned over along an axis. */
  void (*blend_mirrored)(gpuopt_queue *queue, const int cells[3], int axis, const void *x, const void *image,
                         void *out);
  /* Fills `printed`, and `out` unless it is NULL, from x and the printed layer beneath. */
  void (*print_layer)(gpuopt_queue *queue, const gpuopt_layer *layer);
  /* The transpose, from the top down, once all layers are printed. It fills `out`, and leaves in the layer's
   * `printed` and `pull` what the layer beneath needs. */
  void (*unprint_layer)(gpuopt_queue *queue, const gpuopt_layer *layer);
} gpuopt_shaping_kernels;

#endif

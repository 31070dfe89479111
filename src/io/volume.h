/* A density on one rank's host, averaged down to a size that can be drawn. */
#ifndef GPUOPT_IO_VOLUME_H
#define GPUOPT_IO_VOLUME_H

#include "io/stream.h"

/* Cells with one layer around them, which repeats the outermost ones so that interpolation needs no tests. */
typedef struct gpuopt_volume {
  int cells[3];
  int64_t strides[3]; /* a 2D volume has no layer along z, and a stride of 0 */
  int64_t count;      /* with the layer */
  float *values;
  double lowest, highest; /* of the density before averaging */
} gpuopt_volume;

static inline int64_t gpuopt_volume_index(const gpuopt_volume *volume, int i, int j, int k) {
  return i + 1 + (j + 1) * volume->strides[1] + (k + 1) * volume->strides[2];
}

/* Collective. Gives each of `cells`, at most as many as the stream's along each axis, the mean over its box.
 * Only the group's first rank gets values, which it frees with gpuopt_host_free, after a failure too. Refuses
 * values that are not finite. */
gpuopt_status gpuopt_volume_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 gpuopt_volume *volume);

#endif

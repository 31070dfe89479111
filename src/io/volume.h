/* A density on one rank's host, plane by plane, averaged down to a size that can be drawn. */
#ifndef GPUOPT_IO_VOLUME_H
#define GPUOPT_IO_VOLUME_H

#include "io/stream.h"

typedef struct gpuopt_plane {
  int index;              /* along z */
  const float *values;    /* x runs fastest */
  double lowest, highest; /* of the density itself, so far */
} gpuopt_plane;

typedef gpuopt_status gpuopt_plane_function(void *user, const gpuopt_plane *plane);

/* Collective. Gives each of `cells`, at most as many as the stream's along each axis, the mean over its box
 * of gpuopt_isolevel_excess. Hands the planes in order to `consume`, on the group's first rank alone. A 2D
 * density has one. Refuses values that are not finite. */
gpuopt_status gpuopt_volume_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 double level, gpuopt_plane_function *consume, void *user);

#endif

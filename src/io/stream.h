/* Brings an array of any size, from any device and rank, to the host in pieces of bounded size. */
#ifndef GPUOPT_IO_STREAM_H
#define GPUOPT_IO_STREAM_H

#include "core/array.h"

/* The array seen as a box of points, the first axis running fastest, once for each component. */
typedef struct gpuopt_stream {
  const gpuopt_array *array;
  gpuopt_comm *comm;
  int ndim;
  int64_t extents[GPUOPT_MAX_NDIM];
  int components; /* delivered for each point; those that the array lacks are zero */
  gpuopt_dtype dtype;
} gpuopt_stream;

/* The points [first, first + count), which always form a box, with each point's components side by side. */
typedef struct gpuopt_piece {
  int64_t first, count;
  const void *values;
  size_t nbytes;
} gpuopt_piece;

typedef gpuopt_status gpuopt_piece_function(void *user, const gpuopt_piece *piece);

/* A field as its grid's cells or nodes, or a plain array in its own shape, in the array's type. The group is
 * the field's, or all ranks for a plain array. */
gpuopt_stream gpuopt_stream_of(const gpuopt_array *array);
/* Any array in its own shape. The group of a plain array is this rank alone. */
gpuopt_stream gpuopt_stream_by_index(const gpuopt_array *array);
int64_t gpuopt_stream_points(const gpuopt_stream *stream);
/* The points in the piece that starts at `first`. None has more than the first. */
int64_t gpuopt_stream_piece_points(const gpuopt_stream *stream, int64_t first);

/* Collective. Hands the pieces in order to `consume`, on the group's first rank alone. Its first failure ends
 * the call on all ranks. */
gpuopt_status gpuopt_stream_run(const gpuopt_stream *stream, gpuopt_piece_function *consume, void *user);

#endif

#include "io/stream.h"

#include "core/array_internal.h"
#include "core/memory.h"
#include "grid/grid.h"

#include <string.h>

enum { PIECE_POINTS = 1 << 17 };

gpuopt_stream gpuopt_stream_by_index(const gpuopt_array *array) {
  gpuopt_stream stream = {.array = array,
                          .comm = array->layout.comm,
                          .ndim = array->ndim,
                          .components = 1,
                          .dtype = array->dtype};
  memcpy(stream.extents, array->shape, sizeof stream.extents);
  return stream;
}

gpuopt_stream gpuopt_stream_of(const gpuopt_array *array) {
  gpuopt_stream stream = gpuopt_stream_by_index(array);
  const gpuopt_grid *grid = gpuopt_field_grid(array);
  stream.comm = grid ? grid->comm : gpuopt_comm_world(array->object.ctx);
  if (!grid) return stream;
  stream.ndim = grid->mesh ? 1 : grid->options.dimension;
  stream.components = array->layout.components;
  if (grid->mesh) return stream;
  for (int axis = 0; axis < stream.ndim; axis++)
    stream.extents[axis] = grid->options.cells[axis] + (gpuopt_field_location(array) == GPUOPT_NODES);
  return stream;
}

int64_t gpuopt_stream_points(const gpuopt_stream *stream) {
  int64_t points = 1;
  for (int axis = 0; axis < stream->ndim; axis++) points *= stream->extents[axis];
  return points;
}

/* Takes whole the axes that fit in a piece, and cuts the next one into even parts that fit. */
int64_t gpuopt_stream_piece_points(const gpuopt_stream *stream, int64_t first) {
  int64_t block = 1;
  for (int axis = 0; axis < stream->ndim; axis++) {
    const int64_t extent = stream->extents[axis], fitting = PIECE_POINTS / block;
    if (extent > fitting) {
      const int64_t left = extent - first / block % extent, parts = (extent - 1) / fitting + 1;
      const int64_t step = (extent - 1) / parts + 1;
      return block * (left < step ? left : step);
    }
    block *= extent;
  }
  return block;
}

static void interleave(const gpuopt_stream *stream, int component, int64_t count, const double *column,
                       void *values) {
  const int step = stream->components;
  if (stream->dtype == GPUOPT_F32)
    for (int64_t i = 0; i < count; i++) ((float *)values)[i * step + component] = (float)column[i];
  else
    for (int64_t i = 0; i < count; i++) ((double *)values)[i * step + component] = column[i];
}

/* Whether this rank holds all the values, in the order in which they are delivered. */
static bool is_in_order(const gpuopt_stream *stream) {
  const gpuopt_layout *layout = &stream->array->layout;
  return layout->comm->ranks == 1 && layout->components <= 1 && stream->components == 1;
}

/* Every rank takes part in reading a field, but only the first gets `values`. */
static gpuopt_status fetch_piece(const gpuopt_stream *stream, const gpuopt_piece *piece, double *column,
                                 void *values) {
  const gpuopt_array *array = stream->array;
  const bool consumer = stream->comm->rank == 0;
  if (!consumer && !gpuopt_field_grid(array)) return GPUOPT_OK;
  if (is_in_order(stream)) {
    gpuopt_copy_values((gpuopt_place){gpuopt_device_host(array->object.ctx), stream->dtype, values},
                       gpuopt_array_place(array, piece->first), piece->count);
    return gpuopt_array_settle(array);
  }
  const int64_t points = gpuopt_stream_points(stream);
  for (int component = 0; component < array->n_global / points; component++) {
    const gpuopt_status status =
        gpuopt_array_read(array, component * points + piece->first, piece->count, column);
    if (status != GPUOPT_OK) return status;
    if (consumer) interleave(stream, component, piece->count, column, values);
  }
  return GPUOPT_OK;
}

static gpuopt_status pass_pieces(const gpuopt_stream *stream, double *column, void *values,
                                 gpuopt_piece_function *consume, void *user) {
  const int64_t points = gpuopt_stream_points(stream);
  gpuopt_status status = GPUOPT_OK;
  gpuopt_piece piece = {.values = values};
  for (; piece.first < points && status == GPUOPT_OK; piece.first += piece.count) {
    piece.count = gpuopt_stream_piece_points(stream, piece.first);
    piece.nbytes = (size_t)(piece.count * stream->components) * gpuopt_dtype_size(stream->dtype);
    status = fetch_piece(stream, &piece, column, values);
    if (stream->comm->rank == 0 && status == GPUOPT_OK) status = consume(user, &piece);
    status = gpuopt_comm_agree(stream->comm, status);
  }
  return status;
}

gpuopt_status gpuopt_stream_run(const gpuopt_stream *stream, gpuopt_piece_function *consume, void *user) {
  if (gpuopt_stream_points(stream) == 0) return GPUOPT_OK;
  gpuopt_context *ctx = stream->comm->ctx;
  const size_t largest = (size_t)gpuopt_stream_piece_points(stream, 0);
  const size_t kept = stream->comm->rank == 0 ? largest * (size_t)stream->components : 0;
  double *column = gpuopt_host_allocate(ctx, is_in_order(stream) ? 0 : largest, sizeof *column);
  void *values = column ? gpuopt_host_allocate(ctx, kept, gpuopt_dtype_size(stream->dtype)) : NULL;
  gpuopt_status status = gpuopt_comm_agree(stream->comm, values ? GPUOPT_OK : GPUOPT_MEMORY);
  if (values && status == GPUOPT_OK) status = pass_pieces(stream, column, values, consume, user);
  gpuopt_host_free(ctx, values);
  gpuopt_host_free(ctx, column);
  return status;
}

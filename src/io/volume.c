#include "io/volume.h"

#include "core/memory.h"

#include <inttypes.h>
#include <math.h>

/* Larger values are cut to this, so that squares of their differences stay finite in f32. */
#define LARGEST_VALUE 1e15

typedef struct averager {
  gpuopt_context *ctx;
  const char *operation;
  int64_t extents[3];
  gpuopt_volume *volume;
} averager;

/* What one of the density's cells adds, along one axis, to the volume's cell `first` and to the next. */
typedef struct overlap {
  int first;
  double weights[2];
} overlap;

/* Lengths are in units of 1 / (extent * cells) of the axis, which makes them whole numbers. */
static overlap overlap_of(int64_t index, int64_t extent, int64_t cells) {
  const int64_t begin = index * cells, first = begin / extent, room = (first + 1) * extent - begin;
  const int64_t inside = room < cells ? room : cells;
  return (overlap){(int)first, {(double)inside / (double)extent, (double)(cells - inside) / (double)extent}};
}

static double limited(double value) {
  return value > LARGEST_VALUE ? LARGEST_VALUE : value < -LARGEST_VALUE ? -LARGEST_VALUE : value;
}

static void deposit(gpuopt_volume *volume, int i, const overlap *y, const overlap *z, double amount) {
  for (int k = 0; k < 2 && z->weights[k] > 0; k++)
    for (int j = 0; j < 2 && y->weights[j] > 0; j++)
      volume->values[gpuopt_volume_index(volume, i, y->first + j, z->first + k)] +=
          (float)(amount * y->weights[j] * z->weights[k]);
}

/* Adds `count` values of one row, from the point `first` on. */
static void add_row(const averager *self, int64_t first, int64_t count, const double *values) {
  gpuopt_volume *volume = self->volume;
  const int64_t *extents = self->extents, row = first / extents[0], step = volume->cells[0];
  const overlap y = overlap_of(row % extents[1], extents[1], volume->cells[1]);
  const overlap z = overlap_of(row / extents[1], extents[2], volume->cells[2]);
  const int64_t begin = first % extents[0] * step;
  int cell = (int)(begin / extents[0]);
  int64_t room = extents[0] - begin % extents[0];
  double sum = 0;
  for (int64_t i = 0; i < count; i++) {
    const double value = limited(values[i]);
    if (room > step) {
      sum += value * (double)step;
    } else {
      deposit(volume, cell++, &y, &z, (sum + value * (double)room) / (double)extents[0]);
      sum = value * (double)(step - room);
      room += extents[0];
    }
    room -= step;
  }
  if (cell < volume->cells[0]) deposit(volume, cell, &y, &z, sum / (double)extents[0]);
}

static gpuopt_status add_piece(void *user, const gpuopt_piece *piece) {
  const averager *self = user;
  const double *values = piece->values;
  double lowest = self->volume->lowest, highest = self->volume->highest;
  for (int64_t i = 0; i < piece->count; i++) {
    if (!isfinite(values[i]))
      return gpuopt_fail(self->ctx, GPUOPT_INVALID,
                         "%s: value %" PRId64 " of the density is %s; only finite values can be drawn",
                         self->operation, piece->first + i + 1, isnan(values[i]) ? "NaN" : "infinite");
    lowest = values[i] < lowest ? values[i] : lowest;
    highest = values[i] > highest ? values[i] : highest;
  }
  self->volume->lowest = lowest, self->volume->highest = highest;
  const int64_t length = piece->count < self->extents[0] ? piece->count : self->extents[0];
  for (int64_t i = 0; i < piece->count; i += length) add_row(self, piece->first + i, length, values + i);
  return GPUOPT_OK;
}

static void fill_outer_layer(gpuopt_volume *volume, int ndim) {
  for (int axis = 0; axis < ndim; axis++) {
    const int64_t stride = volume->strides[axis], last = volume->cells[axis] * stride;
    for (int64_t start = 0; start < volume->count; start += last + 2 * stride)
      for (float *line = volume->values + start; line < volume->values + start + stride; line++) {
        line[0] = line[stride];
        line[last + stride] = line[last];
      }
  }
}

gpuopt_status gpuopt_volume_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 gpuopt_volume *volume) {
  *volume = (gpuopt_volume){.cells = {1, 1, 1}, .count = 1, .lowest = INFINITY, .highest = -INFINITY};
  averager self = {stream->comm->ctx, operation, {1, 1, 1}, volume};
  for (int axis = 0; axis < stream->ndim; axis++) {
    self.extents[axis] = stream->extents[axis];
    volume->cells[axis] = cells[axis];
    volume->strides[axis] = volume->count;
    volume->count *= cells[axis] + 2;
  }
  const bool keeper = stream->comm->rank == 0;
  if (keeper) volume->values = gpuopt_host_allocate(self.ctx, (size_t)volume->count, sizeof(float));
  gpuopt_status status =
      gpuopt_comm_agree(stream->comm, keeper && !volume->values ? GPUOPT_MEMORY : GPUOPT_OK);
  gpuopt_stream doubles = *stream;
  doubles.dtype = GPUOPT_F64;
  if (status == GPUOPT_OK) status = gpuopt_stream_run(&doubles, add_piece, &self);
  if (status == GPUOPT_OK && volume->values) fill_outer_layer(volume, stream->ndim);
  return status;
}

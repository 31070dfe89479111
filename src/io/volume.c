#include "io/volume.h"

#include "core/memory.h"
#include "io/isolevel.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct averager {
  gpuopt_context *ctx;
  const char *operation;
  int64_t extents[3];
  int cells[3];
  int64_t plane_size;
  double level;
  float *sums; /* the plane that is being read and, if cells are merged along z, the next */
  gpuopt_plane plane;
  gpuopt_plane_function *consume;
  void *user;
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

static void deposit(const averager *self, int i, const overlap *y, const overlap *z, double amount) {
  for (int k = 0; k < 2 && z->weights[k] > 0; k++)
    for (int j = 0; j < 2 && y->weights[j] > 0; j++)
      self->sums[i + (int64_t)(y->first + j) * self->cells[0] + k * self->plane_size] +=
          (float)(amount * y->weights[j] * z->weights[k]);
}

/* Adds `count` values of one row, from the point `first` on. */
static void add_row(const averager *self, int64_t first, int64_t count, const double *values) {
  const int64_t *extents = self->extents, row = first / extents[0], step = self->cells[0];
  const overlap y = overlap_of(row % extents[1], extents[1], self->cells[1]);
  const overlap z = overlap_of(row / extents[1], extents[2], self->cells[2]);
  const int64_t begin = first % extents[0] * step;
  int cell = (int)(begin / extents[0]);
  int64_t room = extents[0] - begin % extents[0];
  double sum = 0;
  for (int64_t i = 0; i < count; i++) {
    const double value = gpuopt_isolevel_excess(values[i], self->level);
    if (room > step) {
      sum += value * (double)step;
    } else {
      deposit(self, cell++, &y, &z, (sum + value * (double)room) / (double)extents[0]);
      sum = value * (double)(step - room);
      room += extents[0];
    }
    room -= step;
  }
  if (cell < self->cells[0]) deposit(self, cell, &y, &z, sum / (double)extents[0]);
}

static bool merges(const averager *self, int axis) { return self->cells[axis] < self->extents[axis]; }
static bool averages(const averager *self) { return merges(self, 0) || merges(self, 1) || merges(self, 2); }

static void copy_row(const averager *self, int64_t first, int64_t count, const double *values) {
  float *row = self->sums + first % self->plane_size;
#pragma omp simd
  for (int64_t i = 0; i < count; i++) row[i] = (float)gpuopt_isolevel_excess(values[i], self->level);
}

/* Follows the density's first `planes`, and hands on the volume's plane if that is now whole. */
static gpuopt_status end_plane(averager *self, int64_t planes) {
  if (planes * self->cells[2] / self->extents[2] == self->plane.index) return GPUOPT_OK;
  const gpuopt_status status = self->consume(self->user, &self->plane);
  const size_t nbytes = (size_t)self->plane_size * sizeof(float);
  self->plane.index++;
  if (merges(self, 2)) memcpy(self->sums, self->sums + self->plane_size, nbytes);
  if (averages(self)) memset(self->sums + merges(self, 2) * self->plane_size, 0, nbytes);
  return status;
}

static gpuopt_status check_piece(averager *self, const gpuopt_piece *piece) {
  const double *values = piece->values;
  double lowest = self->plane.lowest, highest = self->plane.highest, zero = 0;
#pragma omp simd simdlen(8) reduction(min : lowest) reduction(max : highest) reduction(+ : zero)
  for (int64_t i = 0; i < piece->count; i++) {
    lowest = values[i] < lowest ? values[i] : lowest;
    highest = values[i] > highest ? values[i] : highest;
    zero += 0 * values[i];
  }
  self->plane.lowest = lowest, self->plane.highest = highest;
  if (zero == 0) return GPUOPT_OK;
  int64_t at = 0;
  while (isfinite(values[at])) at++;
  return gpuopt_fail(self->ctx, GPUOPT_INVALID,
                     "%s: value %" PRId64 " of the density is %s; only finite values can be drawn",
                     self->operation, piece->first + at + 1, isnan(values[at]) ? "NaN" : "infinite");
}

static gpuopt_status add_piece(void *user, const gpuopt_piece *piece) {
  averager *self = user;
  const double *values = piece->values;
  const int64_t length = piece->count < self->extents[0] ? piece->count : self->extents[0];
  const int64_t plane = self->extents[0] * self->extents[1];
  gpuopt_status status = check_piece(self, piece);
  for (int64_t i = 0; i < piece->count && status == GPUOPT_OK; i += length) {
    (averages(self) ? add_row : copy_row)(self, piece->first + i, length, values + i);
    const int64_t end = piece->first + i + length;
    if (end % plane == 0) status = end_plane(self, end / plane);
  }
  return status;
}

gpuopt_status gpuopt_volume_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 double level, gpuopt_plane_function *consume, void *user) {
  averager self = {.ctx = stream->comm->ctx,
                   .operation = operation,
                   .extents = {1, 1, 1},
                   .cells = {1, 1, 1},
                   .plane_size = (int64_t)cells[0] * cells[1],
                   .level = level,
                   .consume = consume,
                   .user = user};
  for (int axis = 0; axis < stream->ndim; axis++)
    self.extents[axis] = stream->extents[axis], self.cells[axis] = cells[axis];
  const int64_t kept = stream->comm->rank == 0 ? self.plane_size * (1 + merges(&self, 2)) : 0;
  self.sums = gpuopt_host_allocate(self.ctx, (size_t)kept, sizeof(float));
  self.plane = (gpuopt_plane){0, self.sums, INFINITY, -INFINITY};
  gpuopt_status status = gpuopt_comm_agree(stream->comm, self.sums ? GPUOPT_OK : GPUOPT_MEMORY);
  gpuopt_stream doubles = *stream;
  doubles.dtype = GPUOPT_F64;
  if (status == GPUOPT_OK) status = gpuopt_stream_run(&doubles, add_piece, &self);
  gpuopt_host_free(self.ctx, self.sums);
  return status;
}

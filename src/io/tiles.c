#include "io/tiles.h"

#include "core/array_internal.h"
#include "core/memory.h"

#include <math.h>

enum { TILE_VALUES = 1 << 18 };

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t product_of(int count, const int64_t *factors) {
  int64_t product = 1;
  for (int i = 0; i < count; i++) product *= factors[i];
  return product;
}

void gpuopt_reverse_axes(int ndim, const int64_t *extents, gpuopt_dtype dtype, const void *from, void *to) {
  const int64_t total = product_of(ndim, extents), length = ndim ? extents[ndim - 1] : 1,
                step = total / length;
  for (int64_t line = 0; line < step; line++) {
    int64_t target = 0, rest = line;
    for (int axis = 0; axis < ndim - 1; axis++) {
      target = (target + rest % extents[axis]) * extents[axis + 1];
      rest /= extents[axis];
    }
    if (dtype == GPUOPT_F32)
      for (int64_t i = 0; i < length; i++) ((float *)to)[target + i] = ((const float *)from)[line + i * step];
    else
      for (int64_t i = 0; i < length; i++)
        ((double *)to)[target + i] = ((const double *)from)[line + i * step];
  }
}

gpuopt_runs_of_box gpuopt_box_runs(int ndim, const int64_t *shape, const int64_t *start, const int64_t *count,
                                   bool reversed) {
  gpuopt_runs_of_box runs = {.ndim = ndim, .length = 1, .total = product_of(ndim, count)};
  bool whole = true;
  for (int axis = 0; axis < ndim; axis++) {
    const int from = reversed ? ndim - 1 - axis : axis;
    runs.shape[axis] = shape[from], runs.start[axis] = start[from], runs.count[axis] = count[from];
    if (whole) runs.length *= count[from];
    whole = whole && count[from] == shape[from];
  }
  return runs;
}

int64_t gpuopt_box_offset(const gpuopt_runs_of_box *runs, int64_t position) {
  int64_t offset = 0, stride = 1;
  for (int axis = 0; axis < runs->ndim; axis++) {
    offset += stride * (runs->start[axis] + position % runs->count[axis]);
    position /= runs->count[axis], stride *= runs->shape[axis];
  }
  return offset;
}

/* Starts from a chunk, and doubles the first or the last axis that is not yet whole, so that a tile has long
 * runs both in the array and in the file. */
static void plan_tile(const gpuopt_stored_array *stored, int64_t *tile) {
  const int ndim = stored->ndim;
  const int64_t *shape = stored->shape;
  for (int axis = 0; axis < ndim; axis++)
    tile[axis] = stored->chunk[axis] ? smaller(stored->chunk[axis], shape[axis]) : 1;
  while (2 * product_of(ndim, tile) <= TILE_VALUES) {
    int front = 0, back = ndim - 1;
    while (front < ndim && tile[front] == shape[front]) front++;
    if (front == ndim) return;
    while (back > front && tile[back] == shape[back]) back--;
    const bool file_is_behind = product_of(ndim - back, tile + back) < product_of(front + 1, tile);
    const int axis = stored->last_axis_fastest && file_is_behind ? back : front;
    tile[axis] = smaller(2 * tile[axis], shape[axis]);
  }
}

static bool next_tile(const gpuopt_stored_array *stored, const int64_t *tile, int64_t *start) {
  for (int i = 0; i < stored->ndim; i++) {
    const int axis = stored->last_axis_fastest ? stored->ndim - 1 - i : i;
    start[axis] += tile[axis];
    if (start[axis] < stored->shape[axis]) return true;
    start[axis] = 0;
  }
  return false;
}

static void store_own_part(gpuopt_array *array, const gpuopt_runs_of_box *runs, const double *values) {
  for (int64_t done = 0; done < runs->total; done += runs->length) {
    const int64_t first = gpuopt_box_offset(runs, done);
    for (gpuopt_stretch part = {.logical = first};
         gpuopt_array_next_stretch(array, first + runs->length, &part);)
      gpuopt_copy_values(gpuopt_array_place(array, part.stored),
                         gpuopt_host_place(array->object.ctx, values + done + (part.logical - first)),
                         part.count);
  }
}

typedef struct filling {
  gpuopt_comm *comm;
  const char *what;
  const gpuopt_stored_array *stored;
  gpuopt_box_function *read;
  void *user;
  int64_t tile[GPUOPT_MAX_NDIM];
  double *values, *raw; /* a tile in the array's order, and in the file's */
} filling;

static gpuopt_status read_tile(const filling *self, const int64_t *start, const int64_t *count) {
  const gpuopt_stored_array *stored = self->stored;
  const gpuopt_status status =
      self->read(self->user, start, count, stored->last_axis_fastest ? self->raw : self->values);
  if (status != GPUOPT_OK) return status;
  int64_t extents[GPUOPT_MAX_NDIM];
  for (int axis = 0; axis < stored->ndim; axis++) extents[axis] = count[stored->ndim - 1 - axis];
  if (stored->last_axis_fastest)
    gpuopt_reverse_axes(stored->ndim, extents, GPUOPT_F64, self->raw, self->values);
  bool rounded = false;
  for (int64_t i = stored->integers ? product_of(stored->ndim, count) : 0; i-- > 0;)
    rounded = rounded || fabs(self->values[i]) >= 0x1p53;
  if (rounded)
    gpuopt_warn(self->comm->ctx, "%s has integers of 2^53 or more, which are rounded to the nearest f64",
                self->what);
  return GPUOPT_OK;
}

static gpuopt_status pass_tiles(const filling *self, gpuopt_array *array) {
  const gpuopt_stored_array *stored = self->stored;
  int64_t start[GPUOPT_MAX_NDIM] = {0}, count[GPUOPT_MAX_NDIM] = {0};
  do {
    for (int axis = 0; axis < stored->ndim; axis++)
      count[axis] = smaller(self->tile[axis], stored->shape[axis] - start[axis]);
    const gpuopt_status status =
        gpuopt_comm_agree(self->comm, self->comm->rank == 0 ? read_tile(self, start, count) : GPUOPT_OK);
    if (status != GPUOPT_OK) return status;
    const gpuopt_runs_of_box runs = gpuopt_box_runs(stored->ndim, stored->shape, start, count, false);
    gpuopt_comm_spread(self->comm, self->values, (size_t)runs.total * sizeof *self->values, 0);
    store_own_part(array, &runs, self->values);
  } while (next_tile(stored, self->tile, start));
  return gpuopt_comm_agree(self->comm, gpuopt_device_status(array->device));
}

gpuopt_status gpuopt_tiles_fill(gpuopt_comm *comm, const char *what, const gpuopt_stored_array *stored,
                                gpuopt_box_function *read, void *user, gpuopt_array *array) {
  if (array->n_global == 0) return GPUOPT_OK;
  filling self = {.comm = comm, .what = what, .stored = stored, .read = read, .user = user};
  plan_tile(stored, self.tile);
  const size_t largest = (size_t)product_of(stored->ndim, self.tile);
  self.values = gpuopt_host_allocate(comm->ctx, largest, sizeof(double));
  self.raw =
      self.values ? gpuopt_host_allocate(comm->ctx, comm->rank == 0 ? largest : 0, sizeof(double)) : NULL;
  gpuopt_status status = gpuopt_comm_agree(comm, self.raw ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status == GPUOPT_OK) status = pass_tiles(&self, array);
  gpuopt_host_free(comm->ctx, self.raw);
  gpuopt_host_free(comm->ctx, self.values);
  return status;
}

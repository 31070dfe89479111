/* The storage of arrays: making, describing and filling them. */
#include "core/array_internal.h"
#include "core/memory.h"

#include <inttypes.h>

/* Every index is exact as a double, and no count of bytes overflows. */
#define MAX_ELEMENTS ((int64_t)1 << 53)

gpuopt_status gpuopt_dtype_check(gpuopt_context *ctx, gpuopt_dtype dtype, const char *what) {
  if (dtype == GPUOPT_F32 || dtype == GPUOPT_F64) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: dtype is %d; use f32 or f64", what, (int)dtype);
}

gpuopt_status gpuopt_array_plain_model(gpuopt_device *device, int ndim, const int64_t *shape,
                                       gpuopt_dtype dtype, const char *what, gpuopt_array *model) {
  gpuopt_context *ctx = device->ctx;
  if (ndim < 0 || ndim > GPUOPT_MAX_NDIM)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the shape has %d dimensions; use at most %d", what, ndim,
                       GPUOPT_MAX_NDIM);
  *model = (gpuopt_array){.object.ctx = ctx,
                          .device = device,
                          .dtype = dtype,
                          .ndim = ndim,
                          .n_global = 1,
                          .layout = {.comm = gpuopt_comm_self(ctx), .components = 1}};
  int64_t room = MAX_ELEMENTS; /* extents of 0 are passed over, since a reduction may drop them */
  for (int axis = 0; axis < ndim; axis++) {
    if (shape[axis] < 0)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: an extent is %" PRId64 "; use 0 or more", what,
                         shape[axis]);
    if (shape[axis] > room)
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "%s: the extent %" PRId64 " takes the shape past 2^53 elements; use a smaller one",
                         what, shape[axis]);
    if (shape[axis] > 0) room /= shape[axis];
    model->shape[axis] = shape[axis];
    model->n_global *= shape[axis];
  }
  model->n_local = model->n_global;
  return gpuopt_dtype_check(ctx, dtype, what);
}

static void destroy_array(void *object) {
  gpuopt_array *array = object;
  gpuopt_block_free(array->device, array->block);
  gpuopt_object_release(array->layout.owner);
  for (int axis = 0; axis < 2; axis++) gpuopt_object_release(array->labels[axis].store);
}

/* Ghost planes start as zeros, since no exchange ever writes those beyond the grid's ends. */
static bool allocate_storage(gpuopt_array *array) {
  const gpuopt_layout *layout = &array->layout;
  gpuopt_device *device = array->device;
  const size_t size = gpuopt_dtype_size(array->dtype), owned = (size_t)array->n_local * size;
  const size_t ghost =
      layout->comm->ranks > 1 ? (size_t)(layout->plane_points * layout->components) * size : 0;
  const size_t lead = (ghost + GPUOPT_BLOCK_SLACK - 1) / GPUOPT_BLOCK_SLACK * GPUOPT_BLOCK_SLACK;
  array->block = gpuopt_block_allocate(device, lead + owned + ghost);
  if (!array->block) return false;
  array->data = (char *)array->block + lead;
  if (ghost > 0) {
    device->backend->zero(device->queue, array->block, lead);
    device->backend->zero(device->queue, (char *)array->data + owned, ghost);
  }
  return true;
}

gpuopt_status gpuopt_array_allocate(const gpuopt_array *model, const char *what, gpuopt_array **result) {
  gpuopt_context *ctx = model->device->ctx;
  gpuopt_array *array = gpuopt_object_new(ctx, sizeof *array, destroy_array);
  if (array) {
    const gpuopt_object object = array->object;
    *array = *model;
    array->object = object;
    array->labels[0] = array->labels[1] = (gpuopt_labels){0};
    gpuopt_object_retain(array->layout.owner);
  }
  const bool allocated = array && allocate_storage(array);
  gpuopt_status status = gpuopt_device_status(model->device);
  if (status == GPUOPT_OK && !allocated) status = GPUOPT_MEMORY;
  if (status != GPUOPT_OK) gpuopt_set_message(ctx, "%s: %s", what, gpuopt_context_message(ctx));
  *result = array;
  return gpuopt_array_deliver(gpuopt_comm_agree(model->layout.comm, status), result);
}

gpuopt_status gpuopt_array_allocate_zeros(const gpuopt_array *model, const char *what, gpuopt_array **array) {
  const gpuopt_status status = gpuopt_array_allocate(model, what, array);
  if (status != GPUOPT_OK) return status;
  gpuopt_device *device = model->device;
  device->backend->zero(device->queue, (*array)->data,
                        (size_t)model->n_local * gpuopt_dtype_size(model->dtype));
  return GPUOPT_OK;
}

gpuopt_status gpuopt_array_settle(const gpuopt_array *array) {
  return gpuopt_comm_agree(array->layout.comm, gpuopt_device_status(array->device));
}

gpuopt_status gpuopt_array_deliver(gpuopt_status status, gpuopt_array **result) {
  if (status == GPUOPT_OK) return status;
  gpuopt_array_release(*result);
  *result = NULL;
  return status;
}

gpuopt_status gpuopt_array_new(gpuopt_context *ctx, int ndim, const int64_t *shape, gpuopt_dtype dtype,
                               const char *exec, gpuopt_array **array) {
  *array = NULL;
  gpuopt_device *device;
  gpuopt_array model;
  gpuopt_status status =
      gpuopt_device_choose(gpuopt_comm_self(ctx), exec, (gpuopt_demand){.operation = "array"}, &device);
  if (status == GPUOPT_OK) status = gpuopt_array_plain_model(device, ndim, shape, dtype, "array", &model);
  return status == GPUOPT_OK ? gpuopt_array_allocate_zeros(&model, "array", array) : status;
}

gpuopt_status gpuopt_array_new_like(const gpuopt_array *model, gpuopt_array **array) {
  return gpuopt_array_allocate_zeros(model, model->layout.owner ? "field" : "array", array);
}

gpuopt_array *gpuopt_array_retain(gpuopt_array *array) { return gpuopt_object_retain(array); }
void gpuopt_array_release(gpuopt_array *array) { gpuopt_object_release(array); }

int gpuopt_array_ndim(const gpuopt_array *array) { return array->ndim; }
const int64_t *gpuopt_array_shape(const gpuopt_array *array) { return array->shape; }
int64_t gpuopt_array_size(const gpuopt_array *array) { return array->n_global; }
gpuopt_dtype gpuopt_array_dtype(const gpuopt_array *array) { return array->dtype; }
const char *gpuopt_array_device(const gpuopt_array *array) { return array->device->name; }

bool gpuopt_array_next_stretch(const gpuopt_array *array, int64_t end, gpuopt_stretch *stretch) {
  const gpuopt_layout *layout = &array->layout;
  int64_t logical = stretch->logical + stretch->count, stored = logical, count = end - logical;
  if (layout->owner) {
    const int64_t points = layout->plane_points, planes = layout->starts[layout->comm->ranks];
    const int64_t first = layout->starts[layout->comm->rank], last = layout->starts[layout->comm->rank + 1];
    int64_t point = logical % points, plane = logical / points % planes,
            component = logical / points / planes;
    if (plane < first || plane >= last) {
      component += plane >= last;
      plane = first;
      point = 0;
    }
    logical = point + points * (plane + planes * component);
    stored = point + points * (component + layout->components * (plane - first));
    count = (layout->components == 1 ? last - plane : 1) * points - point;
  }
  *stretch = (gpuopt_stretch){logical, stored, count < end - logical ? count : end - logical};
  return logical < end;
}

gpuopt_status gpuopt_array_fill(gpuopt_array *array, double value) {
  gpuopt_array_kernels_of(array)->fill(array->device->queue, array->n_local, array->data, value);
  return gpuopt_array_settle(array);
}

gpuopt_status gpuopt_array_fill_random(gpuopt_array *array, uint64_t seed) {
  for (gpuopt_stretch part = {0}; gpuopt_array_next_stretch(array, array->n_global, &part);)
    gpuopt_array_kernels_of(array)->random(array->device->queue, part.count,
                                           gpuopt_array_at(array, part.stored), seed, part.logical);
  return gpuopt_array_settle(array);
}

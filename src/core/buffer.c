/* Arrays in a host's memory, and the memory of arrays. */
#include "core/array_internal.h"

#include <gpuopt/buffer.h>

#include <string.h>

/* An array without a block of its own. */
typedef struct wrapper {
  gpuopt_array array;
  void (*release)(void *user);
  void *user;
} wrapper;

static void destroy(void *object) {
  wrapper *self = object;
  const gpuopt_device *device = self->array.device;
  for (int axis = 0; axis < 2; axis++) gpuopt_object_release(self->array.labels[axis].store);
  device->backend->wait(device->queue);
  if (self->release) self->release(self->user);
}

static gpuopt_status check_memory(const gpuopt_buffer *buffer, const gpuopt_array *model) {
  const gpuopt_device *device = model->device;
  if (model->n_global == 0) return GPUOPT_OK;
  if (!buffer->data || (uintptr_t)buffer->data % gpuopt_dtype_size(buffer->dtype) != 0)
    return gpuopt_fail(device->ctx, GPUOPT_INVALID, "wrap: data is %s",
                       buffer->data ? "not aligned to its type" : "NULL");
  if (!device->backend->reaches || device->backend->reaches(device->queue, buffer->data)) return GPUOPT_OK;
  return gpuopt_fail(device->ctx, GPUOPT_INVALID,
                     "wrap: data is not in the memory of %s; name the device that holds it", device->name);
}

gpuopt_status gpuopt_array_wrap(gpuopt_context *ctx, const gpuopt_buffer *buffer, gpuopt_array **array) {
  const char *name = buffer->device ? buffer->device : "cpu";
  gpuopt_device *device;
  gpuopt_array model;
  *array = NULL;
  if (strcmp(name, "auto") == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "wrap: device is \"auto\"; name the device that holds the data");
  gpuopt_status status =
      gpuopt_device_choose(gpuopt_comm_self(ctx), name, (gpuopt_demand){.operation = "wrap"}, &device);
  if (!status)
    status = gpuopt_array_plain_model(device, buffer->ndim, buffer->shape, buffer->dtype, "wrap", &model);
  if (!status) status = check_memory(buffer, &model);
  if (status) return status;
  wrapper *made = gpuopt_object_new(ctx, sizeof *made, destroy);
  if (!made) return GPUOPT_MEMORY;
  model.object = made->array.object;
  model.data = model.n_global > 0 ? buffer->data : made; /* never read, and never NULL */
  *made = (wrapper){model, buffer->release, buffer->user};
  *array = &made->array;
  return GPUOPT_OK;
}

gpuopt_buffer gpuopt_array_buffer(const gpuopt_array *array) {
  const gpuopt_layout *layout = &array->layout;
  gpuopt_buffer buffer = {array->data, array->dtype, array->ndim, .device = array->device->name};
  memcpy(buffer.shape, array->shape, sizeof buffer.shape);
  if (!layout->owner) return buffer;
  const int64_t planes = array->n_local / (layout->plane_points * layout->components);
  if (layout->on_nodes) {
    buffer.ndim = 3;
    memcpy(buffer.shape, (int64_t[]){layout->plane_points, layout->components, planes}, 3 * sizeof(int64_t));
  } else if (layout->comm->ranks > 1) {
    buffer.shape[buffer.ndim - 1] = planes;
  }
  return buffer;
}

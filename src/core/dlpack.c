/* Buffers as DLPack's tensors. */
#include "core/array.h"
#include "core/memory.h"

#include <gpuopt/buffer.h>

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void delete_tensor(void *user) {
  DLManagedTensor *tensor = user;
  if (tensor->deleter) tensor->deleter(tensor);
}

/* Without strides a tensor is row-major. The stride of an axis of one position means nothing. */
static bool is_column_major(const DLTensor *tensor) {
  double stride = 1;
  bool holds = true;
  for (int axis = 0; axis < tensor->ndim; axis++) {
    if (tensor->shape[axis] == 0) return true;
    if (tensor->shape[axis] > 1) holds &= (tensor->strides ? (double)tensor->strides[axis] : 1) == stride;
    stride *= (double)tensor->shape[axis];
  }
  return holds;
}

gpuopt_status gpuopt_array_from_dlpack(gpuopt_context *ctx, DLManagedTensor *managed, gpuopt_array **array) {
  const DLTensor *tensor = &managed->dl_tensor;
  const DLDataType type = tensor->dtype;
  const DLDeviceType place = tensor->device.device_type;
  const bool on_gpu = place == kDLCUDA || place == kDLCUDAManaged;
  *array = NULL;
  if (type.code != kDLFloat || type.lanes != 1 || (type.bits != 32 && type.bits != 64))
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED, "dlpack: the tensor holds neither f32 nor f64");
  if (!on_gpu && place != kDLCPU && place != kDLCUDAHost)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED, "dlpack: the device type is %d; use the CPU or CUDA",
                       (int)place);
  if (tensor->ndim < 0 || tensor->ndim > GPUOPT_MAX_NDIM)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "dlpack: the tensor has %d dimensions; use at most %d",
                       tensor->ndim, GPUOPT_MAX_NDIM);
  if (!is_column_major(tensor))
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "dlpack: the tensor must be column-major and without gaps; hand over the transpose of "
                       "a row-major one");
  char gpu[24];
  (void)snprintf(gpu, sizeof gpu, "cuda:%d", tensor->device.device_id);
  gpuopt_buffer buffer = {tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                          type.bits == 32 ? GPUOPT_F32 : GPUOPT_F64,
                          tensor->ndim,
                          {0},
                          on_gpu ? gpu : "cpu",
                          delete_tensor,
                          managed};
  for (int axis = 0; axis < tensor->ndim; axis++) buffer.shape[axis] = tensor->shape[axis];
  return gpuopt_array_wrap(ctx, &buffer, array);
}

typedef struct exported {
  DLManagedTensor managed;
  int64_t shape[GPUOPT_MAX_NDIM], strides[GPUOPT_MAX_NDIM];
} exported;

static void delete_export(DLManagedTensor *managed) {
  gpuopt_array *array = managed->manager_ctx;
  gpuopt_host_free(array->object.ctx, managed);
  gpuopt_array_release(array);
}

gpuopt_status gpuopt_array_to_dlpack(gpuopt_array *array, DLManagedTensor **tensor) {
  const gpuopt_buffer buffer = gpuopt_array_buffer(array);
  gpuopt_device *device = array->device;
  *tensor = NULL;
  device->backend->wait(device->queue);
  const gpuopt_status status = gpuopt_device_status(device);
  exported *made = status ? NULL : gpuopt_host_allocate(device->ctx, 1, sizeof *made);
  if (!made) return status ? status : GPUOPT_MEMORY;
  memcpy(made->shape, buffer.shape, sizeof made->shape);
  for (int axis = 0; axis < buffer.ndim; axis++)
    made->strides[axis] = axis == 0 ? 1 : made->strides[axis - 1] * buffer.shape[axis - 1];
  const char *index = strchr(buffer.device, ':');
  const DLDevice place = {index ? kDLCUDA : kDLCPU, index ? (int)strtol(index + 1, NULL, 10) : 0};
  const DLDataType type = {kDLFloat, (uint8_t)(8 * gpuopt_dtype_size(buffer.dtype)), 1};
  made->managed = (DLManagedTensor){{buffer.data, place, buffer.ndim, type, made->shape, made->strides, 0},
                                    gpuopt_array_retain(array),
                                    delete_export};
  *tensor = &made->managed;
  return GPUOPT_OK;
}

/* Whole copies, for the operations that each rank does alone. */
#include "core/array_internal.h"
#include "core/memory.h"

gpuopt_status gpuopt_array_whole(const gpuopt_array *array, gpuopt_array **result) {
  if (array->layout.comm->ranks > 1 || array->layout.components > 1)
    return gpuopt_array_gather(array, result);
  *result = gpuopt_object_retain(array);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_array_whole_matrix(const gpuopt_array *array, const char *what, const char *name,
                                        gpuopt_array **result) {
  *result = NULL;
  if (array->ndim == 1 || array->ndim == 2) return gpuopt_array_whole(array, result);
  return gpuopt_fail(array->object.ctx, GPUOPT_INVALID,
                     "%s: %s has %d dimensions; reshape it to a vector or a matrix", what, name, array->ndim);
}

gpuopt_status gpuopt_array_whole_pair(const gpuopt_array *first, const gpuopt_array *second, const char *what,
                                      const char *first_name, const char *second_name,
                                      gpuopt_array *results[2]) {
  results[0] = results[1] = NULL;
  if (first->object.ctx != second->object.ctx)
    return gpuopt_fail(first->object.ctx, GPUOPT_INVALID,
                       "%s: %s belongs to another context; copy its values through the host", what,
                       second_name);
  gpuopt_comm *comm = gpuopt_array_joint_comm(first, second);
  gpuopt_status status =
      gpuopt_comm_agree(comm, gpuopt_array_whole_matrix(first, what, first_name, &results[0]));
  if (status == GPUOPT_OK)
    status = gpuopt_comm_agree(comm, gpuopt_array_whole_matrix(second, what, second_name, &results[1]));
  for (int i = 0; i < 2; i++) gpuopt_array_deliver(status, &results[i]);
  return status;
}

gpuopt_status gpuopt_array_allocate_plain(gpuopt_device *device, int ndim, const int64_t *shape,
                                          gpuopt_dtype dtype, const char *what, gpuopt_array **result) {
  *result = NULL;
  gpuopt_array model;
  const gpuopt_status status = gpuopt_array_plain_model(device, ndim, shape, dtype, what, &model);
  return status == GPUOPT_OK ? gpuopt_array_allocate(&model, what, result) : status;
}

gpuopt_status gpuopt_array_plain_on(const gpuopt_array *whole, gpuopt_device *device, gpuopt_dtype dtype,
                                    const char *what, gpuopt_array **result) {
  *result = NULL;
  gpuopt_array model;
  const gpuopt_status status =
      gpuopt_array_plain_model(device, whole->ndim, whole->shape, dtype, what, &model);
  return status == GPUOPT_OK ? gpuopt_array_conform(whole, &model, what, result) : status;
}

gpuopt_status gpuopt_scratch_borrow(gpuopt_device *device, size_t nbytes, const char *what, void **scratch) {
  *scratch = gpuopt_block_borrow(device, nbytes);
  if (*scratch) return GPUOPT_OK;
  const gpuopt_status status = gpuopt_device_status(device);
  return gpuopt_fail(device->ctx, status == GPUOPT_OK ? GPUOPT_MEMORY : status, "%s: %s", what,
                     gpuopt_context_message(device->ctx));
}

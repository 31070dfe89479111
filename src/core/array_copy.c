/* New arrays with another's values. */
#include "core/array_internal.h"

#include <inttypes.h>

/* `status` is that of preparing the model, which a rank may have done alone. */
static gpuopt_status copy_as(const gpuopt_array *array, const gpuopt_array *model, gpuopt_status status,
                             const char *what, gpuopt_array **result) {
  *result = NULL;
  if (status == GPUOPT_OK) status = gpuopt_array_allocate(model, what, result);
  if (!model->layout.owner) status = gpuopt_comm_agree(array->layout.comm, status);
  if (status == GPUOPT_OK) status = gpuopt_array_transfer(*result, array);
  if (status == GPUOPT_OK) gpuopt_array_inherit_labels(*result, array);
  return gpuopt_array_deliver(status, result);
}

gpuopt_status gpuopt_array_copy(const gpuopt_array *array, gpuopt_array **result) {
  return copy_as(array, array, GPUOPT_OK, "array:copy", result);
}

gpuopt_status gpuopt_array_to(const gpuopt_array *array, const char *exec, gpuopt_array **result) {
  const gpuopt_device *home = array->layout.home;
  const gpuopt_demand demand = {.operation = "array:to",
                                .gpu_pays = home && !home->backend->host_memory,
                                .nbytes = (size_t)array->n_local * gpuopt_dtype_size(array->dtype)};
  gpuopt_array model = *array;
  const gpuopt_status status = gpuopt_device_choose(array->layout.comm, exec, demand, &model.device);
  return copy_as(array, &model, status, demand.operation, result);
}

gpuopt_status gpuopt_array_astype(const gpuopt_array *array, gpuopt_dtype dtype, gpuopt_array **result) {
  static const char what[] = "array:astype";
  gpuopt_context *ctx = array->object.ctx;
  gpuopt_array model = *array;
  model.dtype = dtype;
  const gpuopt_status status =
      gpuopt_comm_same(array->layout.comm, &dtype, sizeof dtype)
          ? gpuopt_dtype_check(ctx, dtype, what)
          : gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the ranks name different types; give all the same", what);
  return copy_as(array, &model, status, what, result);
}

static gpuopt_status copy_plain(const gpuopt_array *array, int ndim, const int64_t *shape, const char *what,
                                gpuopt_array **result) {
  gpuopt_array model = {0};
  gpuopt_status status = gpuopt_array_plain_model(array->device, ndim, shape, array->dtype, what, &model);
  if (status == GPUOPT_OK && model.n_global != array->n_global)
    status = gpuopt_fail(array->object.ctx, GPUOPT_INVALID,
                         "%s: the shape has %" PRId64 " elements; it needs the array's %" PRId64, what,
                         model.n_global, array->n_global);
  return copy_as(array, &model, status, what, result);
}

gpuopt_status gpuopt_array_gather(const gpuopt_array *array, gpuopt_array **result) {
  return copy_plain(array, array->ndim, array->shape, "array:gather", result);
}

gpuopt_status gpuopt_array_reshape(const gpuopt_array *array, int ndim, const int64_t *shape,
                                   gpuopt_array **result) {
  return copy_plain(array, ndim, shape, "array:reshape", result);
}

static gpuopt_status check_column(const gpuopt_array *array, int64_t column) {
  gpuopt_context *ctx = array->object.ctx;
  if (!gpuopt_comm_same(array->layout.comm, &column, sizeof column))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "array:column: the ranks name different columns; give all the same");
  if (array->ndim != 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "array:column: the array has %d dimensions; reshape it to 2",
                       array->ndim);
  if (column < 0 || column >= array->shape[1])
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "array:column: there is no column at offset %" PRId64 "; the array has %" PRId64,
                       column, array->shape[1]);
  return GPUOPT_OK;
}

static gpuopt_status copy_component(const gpuopt_array *field, int64_t component, gpuopt_array **result) {
  gpuopt_array model = *field;
  model.shape[1] = model.layout.components = 1;
  model.n_global = field->shape[0];
  model.n_local = field->n_local / field->layout.components;
  const gpuopt_status status = gpuopt_array_allocate(&model, "array:column", result);
  if (status != GPUOPT_OK) return status;
  const int64_t points = field->layout.plane_points;
  for (int64_t plane = 0; plane < model.n_local / points; plane++)
    gpuopt_copy_values(gpuopt_array_place(*result, plane * points),
                       gpuopt_array_place(field, (plane * field->layout.components + component) * points),
                       points);
  return gpuopt_array_settle(*result);
}

static gpuopt_status copy_rows(const gpuopt_array *array, int64_t column, gpuopt_array **result) {
  const int64_t rows = array->shape[0];
  const gpuopt_status status =
      gpuopt_array_allocate_plain(array->device, 1, &rows, array->dtype, "array:column", result);
  if (status != GPUOPT_OK) return status;
  gpuopt_array_share_labels(*result, 0, array, 0, 0);
  gpuopt_copy_values(gpuopt_array_place(*result, 0), gpuopt_array_place(array, column * rows), rows);
  return gpuopt_array_settle(*result);
}

gpuopt_status gpuopt_array_column(const gpuopt_array *array, int64_t column, gpuopt_array **result) {
  *result = NULL;
  gpuopt_status status = check_column(array, column);
  if (status != GPUOPT_OK) return status;
  if (array->layout.on_nodes) return gpuopt_array_deliver(copy_component(array, column, result), result);
  gpuopt_array *whole;
  status = gpuopt_array_whole(array, &whole);
  if (status == GPUOPT_OK) status = gpuopt_comm_agree(array->layout.comm, copy_rows(whole, column, result));
  gpuopt_array_release(whole);
  return gpuopt_array_deliver(status, result);
}

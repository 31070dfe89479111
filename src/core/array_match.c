/* Which arrays go together, and making one fit another. */
#include "core/array_internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct shape_text {
  char text[GPUOPT_MAX_NDIM * 24];
} shape_text;

static shape_text format_shape(const gpuopt_array *array) {
  shape_text result = {"a single number"};
  size_t length = 0;
  for (int axis = 0; axis < array->ndim; axis++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               axis ? "x" : "", array->shape[axis]);
  return result;
}

static bool same_shape(const gpuopt_array *a, const gpuopt_array *b) {
  return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0;
}

static bool is_flat_form_of(const gpuopt_array *plain, const gpuopt_array *field) {
  return field->layout.owner && plain->ndim == 1 && plain->n_global == field->n_global;
}

/* Refuses what no conversion can mend, apart from the shape. */
static gpuopt_status check_origin(const gpuopt_array *array, const gpuopt_array *model, const char *what) {
  gpuopt_context *ctx = model->device->ctx;
  if (array->device->ctx != ctx)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s belongs to another context; copy its values through the host",
                       what);
  if (!array->layout.owner || !model->layout.owner) return GPUOPT_OK;
  if (array->layout.owner != model->layout.owner)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s is a field of a different grid; make both on one grid, or gather it first", what);
  if (array->layout.starts != model->layout.starts)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s is a field of shape %s, not %s; cell and node fields do not mix", what,
                       format_shape(array).text, format_shape(model).text);
  return GPUOPT_OK;
}

static gpuopt_status refuse_shape(const gpuopt_array *array, const gpuopt_array *model, const char *what) {
  return gpuopt_fail(model->device->ctx, GPUOPT_INVALID, "%s has shape %s; it needs shape %s", what,
                     format_shape(array).text, format_shape(model).text);
}

static gpuopt_status check_convertible(const gpuopt_array *array, const gpuopt_array *model,
                                       const char *what) {
  const gpuopt_status status = check_origin(array, model, what);
  if (status != GPUOPT_OK) return status;
  if (same_shape(array, model) || is_flat_form_of(array, model) || is_flat_form_of(model, array))
    return GPUOPT_OK;
  return refuse_shape(array, model, what);
}

gpuopt_status gpuopt_array_check_like(const gpuopt_array *array, const gpuopt_array *model,
                                      const char *what) {
  gpuopt_context *ctx = model->device->ctx;
  const gpuopt_status status = check_origin(array, model, what);
  if (status != GPUOPT_OK) return status;
  if (model->layout.owner && !array->layout.owner)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is a plain array; it must be a field of the grid", what);
  if (array->layout.owner && !model->layout.owner)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is a field; it must be a plain array, such as gather gives",
                       what);
  if (!same_shape(array, model)) return refuse_shape(array, model, what);
  if (array->dtype != model->dtype)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is %s; it must be %s, such as astype gives", what,
                       gpuopt_dtype_name(array->dtype), gpuopt_dtype_name(model->dtype));
  if (array->device != model->device)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s is on %s; it must be on %s", what, array->device->name,
                       model->device->name);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_array_conform(const gpuopt_array *array, const gpuopt_array *model, const char *what,
                                   gpuopt_array **result) {
  *result = NULL;
  gpuopt_comm *comm = gpuopt_array_joint_comm(model, array);
  gpuopt_status status = check_convertible(array, model, what);
  /* A plain array may differ from rank to rank; a field cannot. */
  if (!array->layout.owner || !model->layout.owner) status = gpuopt_comm_agree(comm, status);
  if (status != GPUOPT_OK) return status;
  if (gpuopt_array_same_layout(array, model) && array->dtype == model->dtype &&
      array->device == model->device) {
    *result = gpuopt_object_retain(array);
    return GPUOPT_OK;
  }
  status = gpuopt_array_allocate(model, what, result);
  if (comm != model->layout.comm) status = gpuopt_comm_agree(comm, status);
  if (status == GPUOPT_OK) status = gpuopt_array_transfer(*result, array);
  return gpuopt_array_deliver(status, result);
}

gpuopt_status gpuopt_array_assign(gpuopt_array *target, const gpuopt_array *source) {
  static const char what[] = "array:assign: the source";
  const bool one_is_field = !target->layout.owner != !source->layout.owner;
  gpuopt_status status = one_is_field && target->n_global == source->n_global
                             ? check_origin(source, target, what)
                             : check_convertible(source, target, what);
  status = gpuopt_comm_agree(gpuopt_array_joint_comm(target, source), status);
  return status == GPUOPT_OK ? gpuopt_array_transfer(target, source) : status;
}

gpuopt_status gpuopt_array_joint_model(int count, const gpuopt_array *const *arrays, const char *what,
                                       gpuopt_array *model) {
  *model = *arrays[0];
  for (int i = 1; i < count; i++)
    if (arrays[i]->layout.owner && !model->layout.owner) *model = *arrays[i];
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < count && status == GPUOPT_OK; i++) {
    const gpuopt_array *array = arrays[i];
    status = check_convertible(array, model, what);
    if (model->layout.owner && !array->layout.owner) continue;
    if (array->dtype == GPUOPT_F64) model->dtype = GPUOPT_F64;
    if (status == GPUOPT_OK && model->device->backend->host_memory) model->device = array->device;
  }
  return gpuopt_comm_agree(model->layout.comm, status);
}

/* Arithmetic, element by element. */
#include "core/array_internal.h"

static gpuopt_values values_of(const gpuopt_array *array, double number) {
  return (gpuopt_values){array ? array->data : NULL, number};
}

gpuopt_status gpuopt_array_combine(gpuopt_arithmetic operation, gpuopt_operand left, gpuopt_operand right,
                                   gpuopt_array **result) {
  static const char what[] = "array arithmetic: an operand";
  *result = NULL;
  const gpuopt_array *arrays[2] = {left.array ? left.array : right.array,
                                   right.array ? right.array : left.array};
  if (!arrays[0]) return GPUOPT_INVALID; /* and no context to leave a message on */
  if ((unsigned)operation > GPUOPT_FLOOR_DIVIDE)
    return gpuopt_fail(arrays[0]->object.ctx, GPUOPT_INVALID,
                       "array arithmetic: operation is %d; use a gpuopt_arithmetic", (int)operation);

  gpuopt_array model, *a = NULL, *b = NULL;
  gpuopt_status status = gpuopt_array_joint_model(2, arrays, what, &model);
  if (status == GPUOPT_OK && left.array) status = gpuopt_array_conform(left.array, &model, what, &a);
  if (status == GPUOPT_OK && right.array) status = gpuopt_array_conform(right.array, &model, what, &b);
  if (status == GPUOPT_OK) status = gpuopt_array_allocate(&model, "array arithmetic", result);
  if (status == GPUOPT_OK) {
    gpuopt_array_kernels_of(&model)->arithmetic(model.device->queue, model.n_local, (*result)->data,
                                                operation, values_of(a, left.number),
                                                values_of(b, right.number));
    for (int i = 0; i < 2; i++) gpuopt_array_inherit_labels(*result, arrays[i]);
    status = gpuopt_array_settle(*result);
  }
  gpuopt_array_release(a);
  gpuopt_array_release(b);
  return gpuopt_array_deliver(status, result);
}

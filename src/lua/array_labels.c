/* The labels of an array's rows (`index`) and columns (`names`). */
#include "array.h"

#include <limits.h>

static int64_t label_count(const gpuopt_array *array, int axis) {
  return axis < gpuopt_array_ndim(array) ? gpuopt_array_shape(array)[axis] : 1;
}

void array_push_labels(script_call *call, const gpuopt_array *array, int axis) {
  const int64_t count = label_count(array, axis);
  if (gpuopt_array_labels(array, axis)) lua_createtable(call->L, count < INT_MAX ? (int)count : 0, 0);
  /* They are looked up anew each time, since a finalizer may replace them. */
  for (int64_t i = 0; i < count && gpuopt_array_labels(array, axis); i++) {
    lua_pushstring(call->L, gpuopt_array_labels(array, axis)[i]);
    lua_rawseti(call->L, -2, i + 1);
  }
  if (!gpuopt_array_labels(array, axis)) lua_pushnil(call->L);
}

static const char *const *read_labels(script_call *call, const gpuopt_array *array, int axis, int list) {
  const char *what = axis == 0 ? "index" : "names", *lines = axis == 0 ? "rows" : "columns";
  const int ndim = gpuopt_array_ndim(array);
  if (ndim > 2) call_invalid(call, "%s labels %s, which an array of %d dimensions lacks", what, lines, ndim);
  const int64_t count = value_list(call, list, what, "a list of strings");
  if (count != label_count(array, axis))
    call_invalid(call, "%s has %lld entries; give one for each of the %lld %s", what, (long long)count,
                 (long long)label_count(array, axis), lines);
  const char **labels = call_scratch(call, (size_t)count + 1, sizeof *labels);
  for (int64_t i = 0; i < count; i++) {
    labels[i] = value_string(call, -1, value_push_entry(call, list, what, i));
    lua_pop(call->L, 1);
  }
  return labels;
}

void array_set_labels(script_call *call, gpuopt_array *array, int axis, int list) {
  const char *const *labels =
      lua_isnil(call->L, list) ? NULL : read_labels(call, array, axis, lua_absindex(call->L, list));
  CALL_ENGINE(call, gpuopt_array_set_labels(array, axis, labels));
}

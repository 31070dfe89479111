/* Slices, matrix products, sorting, quantiles and tail means. */
#include "array.h"

/* Reads {first, last}, or {} for the whole axis, from the top of the stack. */
static void read_range(script_call *call, const char *what, int64_t extent, int64_t *start, int64_t *count) {
  const int64_t length = value_list(call, -1, what, "a range {first, last}, as in a:slice{{1, 10}, {2, 3}}");
  if (length == 0) return;
  if (length != 2)
    call_invalid(call, "%s has %lld entries; give {first, last}, or {} for the whole axis", what,
                 (long long)length);
  int64_t ends[2];
  for (int i = 0; i < 2; i++) {
    ends[i] = value_integer(call, -1, value_push_entry(call, -1, what, i), &range_integer);
    lua_pop(call->L, 1);
  }
  if (ends[0] < 1 || ends[1] > extent || ends[1] < ends[0] - 1)
    call_invalid(call, "%s is {%lld, %lld}; it must ascend within 1 to %lld", what, (long long)ends[0],
                 (long long)ends[1], (long long)extent);
  *start = ends[0] - 1;
  *count = ends[1] - *start;
}

int array_slice(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  const int ndim = gpuopt_array_ndim(array);
  const int64_t *shape = gpuopt_array_shape(array);
  const int64_t given = value_list(call, 2, "ranges", "a list of ranges, such as {{1, 10}, {2, 3}}");
  if (given > ndim)
    call_invalid(call, "ranges has %lld entries for an array of shape %s; give a {first, last} for each axis",
                 (long long)given, array_shape_text(call, ndim, shape));
  int64_t starts[GPUOPT_MAX_NDIM] = {0}, counts[GPUOPT_MAX_NDIM];
  for (int axis = 0; axis < ndim; axis++) {
    counts[axis] = shape[axis];
    if (axis >= given) continue;
    read_range(call, value_push_entry(call, 2, "ranges", axis), shape[axis], &starts[axis], &counts[axis]);
    lua_pop(call->L, 1);
  }
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_slice(array, starts, counts, result));
  return 1;
}

int array_matmul(script_call *call) {
  const gpuopt_array *left = array_check(call, 1, NULL), *right = array_input(call, 2, "the right factor");
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_matmul(left, right, result));
  return 1;
}

int array_sort(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  if (!lua_isnil(call->L, 2))
    call_invalid(call, "it takes no argument and always ascends; -(-a):sort() descends");
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_sort(array, result));
  return 1;
}

static int push_summary(script_call *call,
                        gpuopt_status (*summarize)(const gpuopt_array *, gpuopt_operand, gpuopt_array **)) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  const gpuopt_operand level = array_operand(call, 2, "the level");
  const bool single = !level.array && gpuopt_array_ndim(array) == 1;
  gpuopt_array **result = single ? array_temporary(call) : array_push(call);
  CALL_ENGINE(call, summarize(array, level, result));
  if (single) {
    double value;
    call_check(call, gpuopt_array_read(*result, 0, 1, &value));
    lua_pushnumber(call->L, value);
  }
  return 1;
}

int array_quantile(script_call *call) { return push_summary(call, gpuopt_array_quantile); }
int array_tail_mean(script_call *call) { return push_summary(call, gpuopt_array_tail_mean); }

/* The array type: constructors, properties and copies. */
#include "array.h"

#include "grid.h"
#include "subjects.h"

#include <string.h>

static void release_array(void *array) { gpuopt_array_release(array); }

gpuopt_array **array_push(script_call *call) { return handle_push(call, &array_type, NULL); }

gpuopt_array **array_temporary(script_call *call) { return call_own(call, release_array); }

gpuopt_array *array_check(script_call *call, int index, const char *what) {
  gpuopt_array *array = handle_check(call, index, &array_type, what);
  call_require_ranks_of(call, gpuopt_field_grid(array));
  return array;
}

/* A shape is a list of extents, or one extent. Returns the number of dimensions. */
static int read_shape(script_call *call, int index, int64_t shape[GPUOPT_MAX_NDIM]) {
  if (lua_type(call->L, index) == LUA_TNUMBER) {
    shape[0] = value_integer(call, index, "shape", &range_extent);
    return 1;
  }
  int64_t ndim = value_list(call, index, "shape", "a list of extents, such as {3, 4}");
  if (ndim < 1 || ndim > GPUOPT_MAX_NDIM)
    call_invalid(call, "shape has %lld entries; it must have 1 to %d", (long long)ndim, GPUOPT_MAX_NDIM);
  for (int axis = 0; axis < ndim; axis++) {
    shape[axis] = value_integer(call, -1, value_push_entry(call, index, "shape", axis), &range_extent);
    lua_pop(call->L, 1);
  }
  return (int)ndim;
}

typedef struct array_options {
  int64_t seed;
  gpuopt_dtype dtype;
  const char *exec;
  int index, names;
} array_options;

static const option random_spec[] = {{OPTION(array_options, seed, option_int64), .allowed = &range_integer},
                                     {OPTION(array_options, dtype, option_dtype)},
                                     {OPTION(array_options, exec, option_string)},
                                     {OPTION(array_options, names, option_value)},
                                     {OPTION(array_options, index, option_value)},
                                     {0}};
static const option *const array_spec = random_spec + 1;

static gpuopt_array *push_zeros(script_call *call, int ndim, const int64_t *shape,
                                const array_options *options) {
  gpuopt_array **array = array_push(call);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, ndim, shape, options->dtype, options->exec, array));
  for (int axis = 0; axis < 2; axis++) {
    const int list = axis == 0 ? options->index : options->names;
    if (!list) continue;
    call_push_kept(call, list);
    array_set_labels(call, *array, axis, -1);
    lua_pop(call->L, 1);
  }
  return *array;
}

/* For constructors that take a shape first and options last. */
static gpuopt_array *push_shaped(script_call *call, const option *spec, array_options *options) {
  int64_t shape[GPUOPT_MAX_NDIM];
  int ndim = read_shape(call, 1, shape);
  *options = (array_options){.dtype = GPUOPT_F64, .seed = 1};
  options_read(call, -1, NULL, spec, options);
  return push_zeros(call, ndim, shape, options);
}

static int new_from_values(script_call *call) {
  const gpuopt_array *source = array_input(call, 1, "values");
  array_options options = {.dtype = gpuopt_array_dtype(source)};
  options_read(call, 2, NULL, array_spec, &options);
  gpuopt_array *array = push_zeros(call, gpuopt_array_ndim(source), gpuopt_array_shape(source), &options);
  CALL_ENGINE(call, gpuopt_array_assign(array, source));
  for (int axis = 0; axis < 2; axis++)
    if (!gpuopt_array_labels(array, axis))
      CALL_ENGINE(call, gpuopt_array_set_labels(array, axis, gpuopt_array_labels(source, axis)));
  return 1;
}

static int new_zeros(script_call *call) {
  push_shaped(call, array_spec, &(array_options){0});
  return 1;
}

static int new_full(script_call *call) {
  double value = value_number(call, 2, "the value", NULL);
  gpuopt_array *array = push_shaped(call, array_spec, &(array_options){0});
  CALL_ENGINE(call, gpuopt_array_fill(array, value));
  return 1;
}

static int new_random(script_call *call) {
  array_options options;
  gpuopt_array *array = push_shaped(call, random_spec, &options);
  CALL_ENGINE(call, gpuopt_array_fill_random(array, (uint64_t)options.seed));
  return 1;
}

enum { COPY, GATHER, TO, ASTYPE };

static int copy(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  gpuopt_array **result = array_push(call);
  if (call->variant == TO) {
    const char *exec = value_string(call, 2, "the execution policy");
    CALL_ENGINE(call, gpuopt_array_to(array, exec, result));
  } else if (call->variant == ASTYPE) {
    gpuopt_dtype dtype = value_choice(call, 2, "the type", option_dtype_names);
    CALL_ENGINE(call, gpuopt_array_astype(array, dtype, result));
  } else {
    CALL_ENGINE(call, (call->variant == GATHER ? gpuopt_array_gather : gpuopt_array_copy)(array, result));
  }
  return 1;
}

static int reshape(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  int64_t shape[GPUOPT_MAX_NDIM];
  int ndim = read_shape(call, 2, shape);
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_reshape(array, ndim, shape, result));
  return 1;
}

/* The column that the second argument names or numbers, from 1. */
static int64_t read_column(script_call *call, const gpuopt_array *array) {
  const int64_t columns = gpuopt_array_shape(array)[1];
  lua_State *L = call->L;
  if (lua_type(L, 2) != LUA_TSTRING) {
    range allowed = {1, (double)columns,
                     call_format(call, "a name or an integer from 1 to %lld", (long long)columns)};
    return value_integer(call, 2, "the column", &allowed);
  }
  const char *name = value_string(call, 2, "the column");
  const char *const *names = gpuopt_array_labels(array, 1);
  for (int64_t column = 0; names && column < columns; column++)
    if (strcmp(names[column], name) == 0) return column + 1;
  call_invalid(call, "no column is named %s; see a.names", value_describe(call, 2));
}

static int column(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  int ndim = gpuopt_array_ndim(array);
  const int64_t *shape = gpuopt_array_shape(array);
  if (ndim != 2)
    call_invalid(call, "the array has shape %s; only one of two dimensions has columns",
                 array_shape_text(call, ndim, shape));
  int64_t index = read_column(call, array) - 1;
  gpuopt_array **result = array_push(call);
  CALL_ENGINE(call, gpuopt_array_column(array, index, result));
  return 1;
}

static int to_table(script_call *call) {
  array_push_table(call, array_check(call, 1, NULL));
  return 1;
}

enum { SHAPE, SIZE, DTYPE, DEVICE, GRID, INDEX, NAMES };

static int property(script_call *call) {
  const gpuopt_array *array = handle_inspect(call, &array_type);
  switch (call->variant) {
  case SHAPE: value_push_integers(call->L, gpuopt_array_ndim(array), gpuopt_array_shape(array)); break;
  case SIZE: lua_pushinteger(call->L, gpuopt_array_size(array)); break;
  case DTYPE: lua_pushstring(call->L, option_dtype_names[gpuopt_array_dtype(array)]); break;
  case DEVICE: lua_pushstring(call->L, gpuopt_array_device(array)); break;
  case GRID: grid_push(call, gpuopt_field_grid(array)); break;
  case INDEX: array_push_labels(call, array, 0); break;
  case NAMES: array_push_labels(call, array, 1); break;
  }
  return 1;
}

static int assign(script_call *call) {
  const char *key = lua_type(call->L, 2) == LUA_TSTRING ? lua_tostring(call->L, 2) : "";
  const bool names = strcmp(key, "names") == 0;
  if (!names && strcmp(key, "index") != 0)
    call_invalid(call, "cannot assign to %s; change an element with a:set(i, value)",
                 value_describe(call, 2));
  array_set_labels(call, handle_inspect(call, &array_type), names ? 1 : 0, 3);
  return 0;
}

static int refuse_comparison(script_call *call) {
  call_invalid(call, "arrays have no order; compare a:max() or a:min(), or the elements with gpuopt.map");
}

static const binding methods[] = {{"get", array_get, CALL_VARIADIC, 0},
                                  {"set", array_set, CALL_VARIADIC, 0},
                                  {"totable", to_table, 1, 0},
                                  {"copy", copy, 1, COPY},
                                  {"gather", copy, 1, GATHER},
                                  {"to", copy, 2, TO},
                                  {"astype", copy, 2, ASTYPE},
                                  {"reshape", reshape, 2, 0},
                                  {"column", column, 2, 0},
                                  {"sum", array_reduce, 2, GPUOPT_STATISTIC_SUM},
                                  {"mean", array_reduce, 2, GPUOPT_STATISTIC_MEAN},
                                  {"min", array_reduce, 2, GPUOPT_STATISTIC_MIN},
                                  {"max", array_reduce, 2, GPUOPT_STATISTIC_MAX},
                                  {"norm", array_reduce, 2, GPUOPT_STATISTIC_NORM},
                                  {"dot", array_dot, 2, 0},
                                  {"slice", array_slice, 2, 0},
                                  {"matmul", array_matmul, 2, 0},
                                  {"sort", array_sort, 2, 0},
                                  {"quantile", array_quantile, 2, 0},
                                  {"tail_mean", array_tail_mean, 2, 0},
                                  {0}};

static const binding properties[] = {{"shape", property, 1, SHAPE},
                                     {"dtype", property, 1, DTYPE},
                                     {"device", property, 1, DEVICE},
                                     {"grid", property, 1, GRID},
                                     {"names", property, 1, NAMES},
                                     {"index", property, 1, INDEX},
                                     {0}};

static const binding metamethods[] = {{"__add", array_combine, 2, GPUOPT_ADD},
                                      {"__sub", array_combine, 2, GPUOPT_SUBTRACT},
                                      {"__mul", array_combine, 2, GPUOPT_MULTIPLY},
                                      {"__div", array_combine, 2, GPUOPT_DIVIDE},
                                      {"__pow", array_combine, 2, GPUOPT_POWER},
                                      {"__mod", array_combine, 2, GPUOPT_MODULO},
                                      {"__idiv", array_combine, 2, GPUOPT_FLOOR_DIVIDE},
                                      {"__unm", array_negate, 2, 0},
                                      {"__lt", refuse_comparison, 2, 0},
                                      {"__le", refuse_comparison, 2, 0},
                                      {"__len", property, 2, SIZE},
                                      {"__tostring", array_to_string, 1, 0},
                                      {"__newindex", assign, 3, 0},
                                      {0}};

const handle_type array_type = {"array", release_array, methods, properties, metamethods};

static const binding functions[] = {
    {"array", new_from_values, 2, 0}, {"zeros", new_zeros, 2, 0},           {"full", new_full, 3, 0},
    {"random", new_random, 2, 0},     {"map", array_map, CALL_VARIADIC, 0}, {0}};

const subject array_subject = {.functions = functions,
                               .types = (const handle_type *const[]){&array_type, NULL}};

/* Arrays from and to Lua tables. */
#include "array.h"

#include <string.h>

#define MAX_ENTRIES (1 << 28)

static const char wanted[] = "an array, or a list of numbers or of rows";

/* A pass over nested tables, with the shape they must have and the entry it has reached. */
typedef struct table_walk {
  script_call *call;
  const char *what;
  int ndim;
  int64_t shape[GPUOPT_MAX_NDIM], strides[GPUOPT_MAX_NDIM], position[GPUOPT_MAX_NDIM];
  double *values;
} table_walk;

/* Empty rows count too, since each is visited. */
static void check_entries(const table_walk *walk, const char *remedy) {
  double entries = 1;
  for (int axis = 0; axis < walk->ndim; axis++) {
    entries *= (double)walk->shape[axis];
    if (entries > MAX_ENTRIES)
      call_fail(walk->call, GPUOPT_MEMORY, "%.0f entries are too many for Lua tables; %s", entries, remedy);
  }
}

static void allocate_values(table_walk *walk, const gpuopt_array *array) {
  for (int axis = 0; axis < walk->ndim; axis++)
    walk->strides[axis] = axis == 0                  ? 1
                          : gpuopt_array_size(array) ? walk->strides[axis - 1] * walk->shape[axis - 1]
                                                     : 0;
  walk->values = call_scratch(walk->call, gpuopt_array_size(array), sizeof(double));
}

static const char *entry_name(const table_walk *walk, int depth) {
  const char *name = walk->what;
  for (int axis = 0; axis < depth; axis++)
    name = call_format(walk->call, "%s[%lld]", name, (long long)walk->position[axis] + 1);
  return name;
}

/* The shape is that of the first entries; read_rows holds the others to it. */
static void find_shape(table_walk *walk, int index) {
  lua_State *L = walk->call->L;
  int top = lua_gettop(L);
  for (lua_pushvalue(L, index); lua_istable(L, -1); lua_geti(L, -1, 1)) {
    if (walk->ndim == GPUOPT_MAX_NDIM)
      call_invalid(walk->call, "%s is nested more than %d deep, or contains itself; it must be %s",
                   walk->what, GPUOPT_MAX_NDIM, wanted);
    walk->shape[walk->ndim] = value_long_list(walk->call, -1, entry_name(walk, walk->ndim), wanted);
    walk->ndim++;
  }
  lua_settop(L, top);
}

/* Reads the table on top of the stack. */
static void read_rows(table_walk *walk, int depth, int64_t offset) {
  lua_State *L = walk->call->L;
  int64_t length;
  if (!value_is_list(L, -1, &length))
    length = value_long_list(walk->call, -1, entry_name(walk, depth), "a list, as the first row is");
  if (length != walk->shape[depth])
    call_invalid(walk->call, "%s has %lld entries but the first row has %lld; rows must have one length",
                 entry_name(walk, depth), (long long)length, (long long)walk->shape[depth]);

  for (int64_t i = 0; i < length; i++, offset += walk->strides[depth]) {
    walk->position[depth] = i;
    int type = lua_geti(L, -1, i + 1);
    if (depth + 1 < walk->ndim)
      read_rows(walk, depth + 1, offset);
    else if (type == LUA_TNUMBER)
      walk->values[offset] = lua_tonumber(L, -1);
    else
      value_refuse(walk->call, -1, entry_name(walk, depth + 1), "a number");
    lua_pop(L, 1);
  }
}

const gpuopt_array *array_input(script_call *call, int index, const char *what) {
  if (handle_is(call->L, index, &array_type)) return array_check(call, index, what);
  if (!lua_istable(call->L, index)) value_refuse(call, index, what, wanted);

  table_walk walk = {.call = call, .what = what};
  find_shape(&walk, index);
  check_entries(&walk, "load the array from a file");
  gpuopt_array **array = array_temporary(call);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, walk.ndim, walk.shape, GPUOPT_F64, "cpu", array));
  allocate_values(&walk, *array);
  lua_pushvalue(call->L, index);
  read_rows(&walk, 0, 0);
  lua_pop(call->L, 1);
  CALL_ENGINE(call, gpuopt_array_write(*array, 0, gpuopt_array_size(*array), walk.values));
  return *array;
}

void array_assign_input(script_call *call, gpuopt_array *target, int index, const char *what) {
  const gpuopt_array *source = array_input(call, index, what);
  int ndim = gpuopt_array_ndim(target), source_ndim = gpuopt_array_ndim(source);
  const int64_t *shape = gpuopt_array_shape(target), *source_shape = gpuopt_array_shape(source);
  bool flat = source_ndim == 1 && source_shape[0] == gpuopt_array_size(target);
  if (!flat && (source_ndim != ndim || memcmp(shape, source_shape, ndim * sizeof *shape) != 0))
    call_invalid(call, "%s has shape %s; it must have shape %s, or be flat with %lld values", what,
                 array_shape_text(call, source_ndim, source_shape), array_shape_text(call, ndim, shape),
                 (long long)gpuopt_array_size(target));
  CALL_ENGINE(call, gpuopt_array_assign(target, source));
}

static void push_rows(const table_walk *walk, int depth, int64_t offset) {
  lua_State *L = walk->call->L;
  lua_createtable(L, (int)walk->shape[depth], 0);
  for (int64_t i = 0; i < walk->shape[depth]; i++, offset += walk->strides[depth]) {
    if (depth + 1 < walk->ndim)
      push_rows(walk, depth + 1, offset);
    else
      lua_pushnumber(L, walk->values[offset]);
    lua_rawseti(L, -2, i + 1);
  }
}

void array_push_table(script_call *call, const gpuopt_array *array) {
  table_walk walk = {.call = call, .ndim = gpuopt_array_ndim(array)};
  memcpy(walk.shape, gpuopt_array_shape(array), walk.ndim * sizeof *walk.shape);
  check_entries(&walk, "work on the array itself");
  allocate_values(&walk, array);
  CALL_ENGINE(call, gpuopt_array_read(array, 0, gpuopt_array_size(array), walk.values));
  push_rows(&walk, 0, 0);
}

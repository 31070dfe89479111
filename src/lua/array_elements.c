/* Single elements, and the printed form of an array. */
#include "array.h"

#include <gpuopt/mesh.h>

#include <stdio.h>

#define SHOWN_PER_AXIS 6

/* The extents that `count` indices run over: the flat array, its shape, or a node field's axes and
 * components. */
static void find_extents(script_call *call, const gpuopt_array *array, int count, int64_t *extents) {
  int ndim = gpuopt_array_ndim(array);
  const int64_t *shape = gpuopt_array_shape(array);
  const gpuopt_grid *grid = gpuopt_field_grid(array);
  const gpuopt_grid_options *nodes =
      grid && gpuopt_field_location(array) == GPUOPT_NODES && gpuopt_mesh_describe(grid).cell_count == 0
          ? gpuopt_grid_describe(grid)
          : NULL;
  if (count == 1) {
    extents[0] = gpuopt_array_size(array);
  } else if (count == ndim) {
    for (int axis = 0; axis < ndim; axis++) extents[axis] = shape[axis];
  } else if (nodes && count == nodes->dimension + ndim - 1) {
    for (int axis = 0; axis < count; axis++)
      extents[axis] = axis < nodes->dimension ? nodes->cells[axis] + 1 : shape[1];
  } else {
    call_invalid(call, "%d indices for an array of shape %s; give one for each axis, or a single flat one%s",
                 count, array_shape_text(call, ndim, shape),
                 nodes ? ", or the node's and then the component" : "");
  }
}

/* The flat position that the `count` arguments after the array point to. */
static int64_t read_position(script_call *call, const gpuopt_array *array, int count) {
  int64_t extents[GPUOPT_MAX_NDIM], position = 0;
  find_extents(call, array, count, extents);
  for (int axis = count - 1; axis >= 0; axis--) {
    int64_t index = value_integer(call, axis + 2, "an index", &range_integer);
    if (index < 1 || index > extents[axis])
      call_invalid(call, "index %d is %lld; it must be from 1 to %lld", axis + 1, (long long)index,
                   (long long)extents[axis]);
    if (gpuopt_array_size(array) > 0) position = position * extents[axis] + index - 1;
  }
  return position;
}

int array_get(script_call *call) {
  const gpuopt_array *array = array_check(call, 1, NULL);
  int64_t position = read_position(call, array, lua_gettop(call->L) - 1);
  double value;
  CALL_ENGINE(call, gpuopt_array_read(array, position, 1, &value));
  lua_pushnumber(call->L, value);
  return 1;
}

int array_set(script_call *call) {
  gpuopt_array *array = array_check(call, 1, NULL);
  int top = lua_gettop(call->L);
  if (top < 3) call_invalid(call, "give the indices and then the value, as in a:set(i, j, 0.5)");
  int64_t position = read_position(call, array, top - 2);
  double value = value_number(call, top, "the value", NULL);
  CALL_ENGINE(call, gpuopt_array_write(array, position, 1, &value));
  return 0;
}

const char *array_shape_text(script_call *call, int ndim, const int64_t *shape) {
  const char *text = "";
  for (int axis = 0; axis < ndim; axis++)
    text = call_format(call, "%s%s%lld", text, axis ? "x" : "", (long long)shape[axis]);
  return text;
}

static void add_values(script_call *call, luaL_Buffer *text, const gpuopt_array *array, int axis,
                       int64_t position, int64_t stride) {
  if (axis == gpuopt_array_ndim(array)) {
    double value;
    char number[32];
    call_check(call, gpuopt_array_read(array, position, 1, &value));
    snprintf(number, sizeof number, "%.6g", value);
    luaL_addstring(text, number);
    return;
  }
  int64_t extent = gpuopt_array_shape(array)[axis];
  luaL_addchar(text, '{');
  for (int64_t i = 0; i < extent && i < SHOWN_PER_AXIS; i++) {
    if (i > 0) luaL_addstring(text, ", ");
    add_values(call, text, array, axis + 1, position + i * stride, stride * extent);
  }
  luaL_addstring(text, extent > SHOWN_PER_AXIS ? ", ...}" : "}");
}

/* A field's values are left out: reading them is collective, and one rank alone may be printing. */
int array_to_string(script_call *call) {
  if (!handle_test(call->L, 1, &array_type)) {
    lua_pushliteral(call->L, "gpuopt.array (freed)");
    return 1;
  }
  const gpuopt_array *array = handle_inspect(call, &array_type);
  int ndim = gpuopt_array_ndim(array);
  bool field = gpuopt_field_grid(array);
  const char *kind = !field                                         ? ""
                     : gpuopt_field_location(array) == GPUOPT_CELLS ? "cell field, "
                                                                    : "node field, ";
  const char *heading = call_format(
      call, "gpuopt.array (%s%s, %s, %s)", kind, array_shape_text(call, ndim, gpuopt_array_shape(array)),
      option_dtype_names[gpuopt_array_dtype(array)], gpuopt_array_device(array));
  luaL_Buffer text;
  luaL_buffinit(call->L, &text);
  luaL_addstring(&text, heading);
  if (!field && ndim <= 2 && gpuopt_array_size(array) > 0) {
    luaL_addchar(&text, ' ');
    add_values(call, &text, array, 0, 0, 1);
  }
  luaL_pushresult(&text);
  return 1;
}

/* gpuopt.io. */
#include "array.h"
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

/* All ranks write a plain array together. */
static const gpuopt_array *read_written_array(script_call *call, int index, const char *what) {
  const gpuopt_array *array = array_input(call, index, what);
  if (!gpuopt_field_grid(array)) call_require_all_ranks(call);
  return array;
}

static int compare_names(const void *left, const void *right) {
  return strcmp(((const gpuopt_named_array *)left)->name, ((const gpuopt_named_array *)right)->name);
}

/* Reads {name = array, ...} in alphabetical order, since a table's own order differs between ranks. */
static gpuopt_named_array *read_named_arrays(script_call *call, int index, int *count) {
  static const char example[] = "a table such as {density = rho}";
  lua_State *L = call->L;
  if (!lua_istable(L, index)) value_refuse(call, index, "the second argument", example);
  int capacity = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) capacity++;

  gpuopt_named_array *arrays = call_scratch(call, capacity, sizeof *arrays);
  int top = lua_gettop(L);
  *count = 0;
  for (lua_pushnil(L); *count < capacity && lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) call_invalid(call, "an array has no name; give %s", example);
    arrays[(*count)++].name = value_string(call, -2, "a name");
  }
  qsort(arrays, *count, sizeof *arrays, compare_names);
  for (int i = 0; i < *count; i++) {
    lua_settop(L, top);
    lua_getfield(L, index, arrays[i].name);
    arrays[i].array = read_written_array(call, -1, arrays[i].name);
  }
  return arrays;
}

static int write_vtk(script_call *call) {
  const char *path = value_string(call, 1, "the path");
  int count;
  const gpuopt_named_array *fields = read_named_arrays(call, 2, &count);
  CALL_ENGINE(call, gpuopt_io_write_vtk(call->ctx, path, count, fields));
  return 0;
}

static int write_png(script_call *call) {
  static const option spec[] = {{OPTION(gpuopt_png_options, width, option_int)},
                                {OPTION(gpuopt_png_options, level, option_number)},
                                {OPTION(gpuopt_png_options, azimuth, option_number)},
                                {OPTION(gpuopt_png_options, elevation, option_number)},
                                {0}};
  const char *path = value_string(call, 1, "the path");
  const gpuopt_array *density = read_written_array(call, 2, "the density");
  gpuopt_png_options options = gpuopt_png_defaults();
  options_read(call, 3, NULL, spec, &options);
  CALL_ENGINE(call, gpuopt_io_write_png(call->ctx, path, density, &options));
  return 0;
}

static const binding functions[] = {{"write_vtk", write_vtk, 2, 0}, {"write_png", write_png, 3, 0}, {0}};

const subject io_subject = {.table = "io", .functions = functions};

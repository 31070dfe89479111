/* gpuopt.io. */
#include "io.h"

#include "grid.h"
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

const gpuopt_array *io_written_array(script_call *call, int index, const char *what) {
  const gpuopt_array *array = array_input(call, index, what);
  if (!gpuopt_field_grid(array)) call_require_all_ranks(call);
  return array;
}

void io_option_words(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  const int64_t count = value_list(call, index, what, "a list of strings");
  const char **words = call_scratch(call, count + 1, sizeof *words);
  for (int64_t i = 0; i < count; i++) {
    words[i] = value_string(call, -1, value_push_entry(call, index, what, i));
    lua_pop(call->L, 1);
  }
  *(const char *const **)target = words;
}

/* A number stands for an array of no dimensions. */
static const gpuopt_array *read_saved_value(script_call *call, int index, const char *what) {
  if (lua_type(call->L, index) != LUA_TNUMBER) return io_written_array(call, index, what);
  const double value = lua_tonumber(call->L, index);
  const lua_Integer whole = lua_tointeger(call->L, index);
  if (lua_isinteger(call->L, index) && (value >= 0x1p63 || (lua_Integer)value != whole))
    call_invalid(call, "%s is %lld, which f64 cannot hold; save its high and low 32 bits apart", what, whole);
  call_require_all_ranks(call);
  gpuopt_array **scalar = array_temporary(call);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, 0, NULL, GPUOPT_F64, "cpu", scalar));
  CALL_ENGINE(call, gpuopt_array_write(*scalar, 0, 1, &value));
  return *scalar;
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
    arrays[i].array = read_saved_value(call, -1, arrays[i].name);
  }
  return arrays;
}

/* This sets two members, so its target is the whole of the options. */
static void option_time(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  gpuopt_vtk_options *options = target;
  options->time = value_integer(call, index, what, &range_extent);
  options->has_time = true;
}

static int write_vtk(script_call *call) {
  static const option spec[] = {{OPTION(gpuopt_vtk_options, bytes, io_option_words)},
                                {OPTION(gpuopt_vtk_options, compress, option_boolean)},
                                {.key = "time", .read = option_time},
                                {0}};
  const char *path = value_string(call, 1, "the path");
  gpuopt_vtk_options options = {0};
  options_read(call, 3, NULL, spec, &options);
  int count;
  const gpuopt_named_array *fields = read_named_arrays(call, 2, &count);
  CALL_ENGINE(call, gpuopt_io_write_vtk(call->ctx, path, count, fields, &options));
  return 0;
}

static int write_png(script_call *call) {
  static const option spec[] = {{OPTION(gpuopt_png_options, width, option_int)},
                                {OPTION(gpuopt_png_options, level, option_number)},
                                {OPTION(gpuopt_png_options, azimuth, option_number)},
                                {OPTION(gpuopt_png_options, elevation, option_number)},
                                {0}};
  const char *path = value_string(call, 1, "the path");
  const gpuopt_array *density = io_written_array(call, 2, "the density");
  gpuopt_png_options options = gpuopt_png_defaults();
  options_read(call, 3, NULL, spec, &options);
  CALL_ENGINE(call, gpuopt_io_write_png(call->ctx, path, density, &options));
  return 0;
}

static int write_pairs_png(script_call *call) {
  static const option spec[] = {{.key = "width", .read = option_int, .allowed = &range_count}, {0}};
  const char *path = value_string(call, 1, "the path");
  const gpuopt_array *points = io_written_array(call, 2, "the points");
  int width = 0;
  options_read(call, 3, NULL, spec, &width);
  CALL_ENGINE(call, gpuopt_io_write_pairs_png(call->ctx, path, points, width));
  return 0;
}

static int save(script_call *call) {
  const char *path = value_string(call, 1, "the path");
  gpuopt_named_array only = {0}, *arrays = &only;
  int count = 1;
  if (lua_istable(call->L, 2) && lua_rawlen(call->L, 2) == 0)
    arrays = read_named_arrays(call, 2, &count);
  else
    only.array = read_saved_value(call, 2, "the second argument");
  CALL_ENGINE(call, gpuopt_io_save(call->ctx, path, count, arrays));
  return 0;
}

static void release_archive(void *archive) { gpuopt_archive_release(archive); }

static void push_loaded(script_call *call, gpuopt_array *array) {
  double value;
  if (gpuopt_array_ndim(array) > 0) {
    gpuopt_array **handle = array_push(call);
    *handle = gpuopt_array_retain(array);
  } else {
    call_check(call, gpuopt_array_read(array, 0, 1, &value));
    lua_pushnumber(call->L, value);
  }
}

static int load(script_call *call) {
  static const option spec[] = {{OPTION(gpuopt_load_options, grid, option_handle), .type = &grid_type},
                                {OPTION(gpuopt_load_options, names, io_option_words)},
                                {OPTION(gpuopt_load_options, exec, option_string)},
                                {0}};
  const char *path = value_string(call, 1, "the path");
  gpuopt_load_options options = {0};
  options_read(call, 2, NULL, spec, &options);
  if (options.grid)
    call_require_ranks_of(call, options.grid);
  else
    call_require_all_ranks(call);
  gpuopt_archive **archive = call_own(call, release_archive);
  CALL_ENGINE(call, gpuopt_io_load(call->ctx, path, &options, archive));
  const int count = gpuopt_archive_count(*archive);
  if (count == 1 && !*gpuopt_archive_name(*archive, 0)) {
    push_loaded(call, gpuopt_archive_array(*archive, 0));
    return 1;
  }
  lua_createtable(call->L, 0, count);
  for (int i = 0; i < count; i++) {
    push_loaded(call, gpuopt_archive_array(*archive, i));
    lua_setfield(call->L, -2, gpuopt_archive_name(*archive, i));
  }
  return 1;
}

static const binding functions[] = {{"read_csv", io_read_csv, 2, 0},
                                    {"write_csv", io_write_csv, 3, 0},
                                    {"save", save, 2, 0},
                                    {"load", load, 2, 0},
                                    {"write_vtk", write_vtk, 3, 0},
                                    {"write_png", write_png, 3, 0},
                                    {"write_pairs_png", write_pairs_png, 3, 0},
                                    {0}};

const subject io_subject = {.table = "io", .functions = functions};

/* gpuopt.mesh, and what only a mesh can tell. */
#include "mesh.h"

#include "array.h"
#include "grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct mesh_options {
  const char *path;
  int nodes, cells, sets;
  gpuopt_dtype dtype;
  const char *exec;
  int comm;
} mesh_options;

/* The values of the vector or matrix on top of the stack, row by row. */
static double *read_rows(script_call *call, const char *what, int ndim, int64_t shape[2]) {
  const gpuopt_array *array = array_input(call, -1, what);
  const int64_t size = gpuopt_array_size(array);
  if (gpuopt_array_ndim(array) != ndim && size > 0)
    call_invalid(call, "%s must be %s", what,
                 ndim == 1 ? "a list of numbers" : "a matrix, with a row for each");
  shape[0] = size > 0 ? gpuopt_array_shape(array)[0] : 0;
  shape[1] = size > 0 ? size / shape[0] : 0;
  double *rows = call_scratch(call, size, sizeof *rows),
         *column = call_scratch(call, shape[0], sizeof *column);
  for (int64_t j = 0; j < shape[1]; j++) {
    CALL_ENGINE(call, gpuopt_array_read(array, j * shape[0], shape[0], column));
    for (int64_t i = 0; i < shape[0]; i++) rows[i * shape[1] + j] = column[i];
  }
  return rows;
}

/* The same for numbers of nodes or cells, which then count from 0. */
static int64_t *read_indices(script_call *call, int reference, const char *what, int ndim, int64_t shape[2]) {
  shape[0] = shape[1] = 0;
  if (!reference) return NULL;
  const int top = lua_gettop(call->L);
  call_push_kept(call, reference);
  double *values = read_rows(call, what, ndim, shape);
  lua_settop(call->L, top);
  for (int64_t i = 0; i < shape[0] * shape[1]; i++) {
    if (values[i] != floor(values[i]) || fabs(values[i]) > 1e15)
      call_invalid(call, "%s[%lld] holds %.14g; it must hold whole numbers from 1", what,
                   (long long)(i / shape[1]) + 1, values[i]);
    memcpy(&values[i], &(int64_t){(int64_t)values[i] - 1}, sizeof(int64_t));
  }
  return (int64_t *)(void *)values;
}

/* Reads the set on top of the stack. */
static void read_set(script_call *call, gpuopt_mesh_set *set) {
  static const option spec[] = {
      {OPTION(mesh_options, nodes, option_value)}, {OPTION(mesh_options, cells, option_value)}, {0}};
  const char *what = call_format(call, "sets.%s", set->name);
  mesh_options given = {0};
  int64_t shape[2];
  options_read(call, -1, what, spec, &given);
  set->nodes = read_indices(call, given.nodes, call_format(call, "%s.nodes", what), 1, shape);
  set->node_count = shape[0];
  set->cells = read_indices(call, given.cells, call_format(call, "%s.cells", what), 1, shape);
  set->cell_count = shape[0];
}

static int compare_sets(const void *first, const void *second) {
  return strcmp(((const gpuopt_mesh_set *)first)->name, ((const gpuopt_mesh_set *)second)->name);
}

static void read_sets(script_call *call, int reference, gpuopt_mesh_options *options) {
  lua_State *L = call->L;
  call_push_kept(call, reference);
  const int table = lua_gettop(L);
  if (!lua_istable(L, table)) value_refuse(call, table, "sets", "a table such as {clamp = {nodes = {1, 2}}}");
  int count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) count++;
  gpuopt_mesh_set *sets = call_scratch(call, count, sizeof *sets);
  for (lua_pushnil(L); options->set_count < count && lua_next(L, table); lua_settop(L, table + 1)) {
    gpuopt_mesh_set *set = &sets[options->set_count++];
    set->name = value_string(call, table + 1, "a key of sets");
    read_set(call, set);
  }
  qsort(sets, options->set_count, sizeof *sets, compare_sets);
  options->sets = sets;
}

int mesh_new(script_call *call) {
  static const option spec[] = {{OPTION(mesh_options, path, option_string)},
                                {OPTION(mesh_options, nodes, option_value)},
                                {OPTION(mesh_options, cells, option_value)},
                                {OPTION(mesh_options, sets, option_value)},
                                {OPTION(mesh_options, dtype, option_dtype)},
                                {OPTION(mesh_options, exec, option_string)},
                                {OPTION(mesh_options, comm, option_choice), .choices = grid_comms},
                                {0}};
  mesh_options given = {.dtype = GPUOPT_F32};
  options_read(call, 1, NULL, spec, &given);
  gpuopt_mesh_options options = {.placement = {given.dtype, given.exec, given.comm == GRID_SELF}};
  if (given.path ? given.nodes || given.cells || given.sets : !given.nodes || !given.cells)
    call_invalid(call, "give either path, or nodes and cells");
  if (!given.path) {
    int64_t shape[2];
    call_push_kept(call, given.nodes);
    options.coordinates = read_rows(call, "nodes", 2, shape);
    options.node_count = shape[0], options.dimension = (int)fmin((double)shape[1], 1e9);
    options.cells = read_indices(call, given.cells, "cells", 2, shape);
    options.cell_count = shape[0], options.corners = (int)fmin((double)shape[1], 1e9);
    if (given.sets) read_sets(call, given.sets, &options);
  }
  gpuopt_grid **mesh = handle_push(call, &grid_type, NULL);
  CALL_ENGINE(call, given.path ? gpuopt_mesh_read(call->ctx, given.path, &options.placement, mesh)
                               : gpuopt_mesh_new(call->ctx, &options, mesh));
  return 1;
}

static void push_matrix(script_call *call, const gpuopt_grid *mesh, gpuopt_mesh_info info) {
  const bool nodes = call->variant == MESH_NODES;
  const int64_t shape[2] = {nodes ? info.node_count : info.cell_count,
                            nodes ? gpuopt_grid_describe(mesh)->dimension : info.corners};
  void *rows = call_scratch(call, shape[0] * shape[1], sizeof(double));
  if (nodes)
    gpuopt_mesh_coordinates(mesh, rows);
  else
    gpuopt_mesh_cells(mesh, rows);
  gpuopt_array **matrix = array_push(call);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, 2, shape, GPUOPT_F64, "cpu", matrix));
  double *columns = gpuopt_array_buffer(*matrix).data;
  for (int64_t i = 0; i < shape[0] * shape[1]; i++)
    columns[i / shape[1] + i % shape[1] * shape[0]] =
        nodes ? ((double *)rows)[i] : (double)((int64_t *)rows)[i] + 1;
}

int mesh_property(script_call *call) {
  const gpuopt_grid *mesh = handle_inspect(call, &grid_type);
  const gpuopt_mesh_info info = gpuopt_mesh_describe(mesh);
  if (info.cell_count == 0) {
    lua_pushnil(call->L);
  } else if (call->variant == MESH_SETS) {
    lua_newtable(call->L);
    for (int i = 0; i < info.set_count; i++) {
      lua_pushstring(call->L, gpuopt_mesh_set_name(mesh, i));
      lua_rawseti(call->L, -2, i + 1);
    }
  } else {
    push_matrix(call, mesh, info);
  }
  return 1;
}

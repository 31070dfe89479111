#include "grid.h"

#include "array.h"
#include "callback.h"
#include "mesh.h"
#include "stl.h"
#include "subjects.h"

#include <math.h>

static void release_grid(void *grid) { gpuopt_grid_release(grid); }

void grid_push(script_call *call, gpuopt_grid *grid) {
  if (!grid) {
    lua_pushnil(call->L);
    return;
  }
  gpuopt_grid **share = handle_push(call, &grid_type, NULL);
  *share = gpuopt_grid_retain(grid);
}

gpuopt_grid *grid_check(script_call *call, int index, const char *what) {
  gpuopt_grid *grid = handle_check(call, index, &grid_type, what);
  call_require_ranks_of(call, grid);
  return grid;
}

const char *const grid_comms[] = {[GRID_WORLD] = "world", [GRID_SELF] = "self", NULL};

typedef struct grid_options {
  vector cells, size, origin;
  gpuopt_dtype dtype;
  const char *exec;
  int comm;
} grid_options;

static int new_grid(script_call *call) {
  static const option spec[] = {
      {OPTION(grid_options, cells, option_vector), .required = true, .allowed = &range_count},
      {OPTION(grid_options, size, option_vector), .allowed = &range_positive},
      {OPTION(grid_options, origin, option_vector)},
      {OPTION(grid_options, dtype, option_dtype)},
      {OPTION(grid_options, exec, option_string)},
      {OPTION(grid_options, comm, option_choice), .choices = grid_comms},
      {0}};
  grid_options given = {.dtype = GPUOPT_F32, .comm = GRID_WORLD};
  options_read(call, 1, NULL, spec, &given);
  int dimension = given.cells.count;
  if (dimension < 2) call_invalid(call, "cells has 1 entry; give 2 or 3, one for each axis");
  option_check_axes(call, &given.size, "size", dimension);
  option_check_axes(call, &given.origin, "origin", dimension);

  gpuopt_grid_options options = {dimension, .dtype = given.dtype, .exec = given.exec,
                                 .self = given.comm == GRID_SELF};
  for (int axis = 0; axis < dimension; axis++) {
    double cells = given.cells.values[axis];
    if (cells != floor(cells))
      call_invalid(call, "cells[%d] is %.14g; it must be an integer", axis + 1, cells);
    options.cells[axis] = (int64_t)cells;
    options.size[axis] = given.size.values[axis];
    options.origin[axis] = given.origin.values[axis];
  }
  if (!options.self) call_require_all_ranks(call);
  gpuopt_grid **grid = handle_push(call, &grid_type, NULL);
  CALL_ENGINE(call, gpuopt_grid_new(call->ctx, &options, grid));
  return 1;
}

static gpuopt_array *push_zero_field(script_call *call, gpuopt_grid *grid, gpuopt_location location,
                                     int components) {
  gpuopt_array **field = array_push(call);
  CALL_ENGINE(call, gpuopt_field_new(grid, location, components, field));
  return *field;
}

gpuopt_array *grid_push_output(script_call *call, gpuopt_grid *grid, int index) {
  if (lua_isnil(call->L, index)) return push_zero_field(call, grid, GPUOPT_CELLS, 1);
  lua_pushvalue(call->L, index);
  return array_check(call, -1, "out");
}

gpuopt_function grid_read_function(script_call *call, int index, const char *what, const gpuopt_grid *grid,
                                   bool predicate, compile_mode mode) {
  const gpuopt_grid_options *box = gpuopt_grid_describe(grid);
  const bool mesh = gpuopt_mesh_describe(grid).cell_count > 0;
  double samples[CALLBACK_SAMPLES * 3];
  for (int point = 0; point < CALLBACK_SAMPLES; point++)
    for (int axis = 0; axis < box->dimension; axis++) {
      const int64_t cells = mesh ? CALLBACK_SAMPLES : box->cells[axis];
      const int64_t cell = cells * ((point + axis) % CALLBACK_SAMPLES) / CALLBACK_SAMPLES;
      samples[point * box->dimension + axis] =
          box->origin[axis] + ((double)cell + 0.5) * box->size[axis] / (double)cells;
    }
  callback_options options = {what, box->dimension, predicate, call_is_split(call, grid)};
  return callback_function(call, index, options, mode, samples);
}

/* The options follow the source. */
static void fill_field(script_call *call, gpuopt_array *field, int index) {
  static const option spec[] = {{.key = "compile", .read = option_compile_mode}, {0}};
  compile_mode mode = COMPILE_TRY;
  options_read(call, index + 1, NULL, spec, &mode);
  lua_State *L = call->L;
  if (lua_type(L, index) == LUA_TNUMBER) {
    CALL_ENGINE(call, gpuopt_array_fill(field, lua_tonumber(L, index)));
  } else if (lua_isfunction(L, index)) {
    const gpuopt_function function =
        grid_read_function(call, index, "the function", gpuopt_field_grid(field), false, mode);
    callback_check(call, CALL_RETRYING(call, gpuopt_field_evaluate(field, function)));
  } else if (lua_istable(L, index) || handle_is(L, index, &array_type)) {
    array_assign_input(call, field, index, "values");
  } else if (!lua_isnil(L, index)) {
    value_refuse(call, index, "the source", "a number, a function of position, a table or an array");
  }
}

static int new_cell_field(script_call *call) {
  fill_field(call, push_zero_field(call, grid_check(call, 1, NULL), GPUOPT_CELLS, 1), 2);
  return 1;
}

static int new_node_field(script_call *call) {
  gpuopt_grid *grid = grid_check(call, 1, NULL);
  int components = lua_isnil(call->L, 2) ? gpuopt_grid_describe(grid)->dimension
                                         : (int)value_integer(call, 2, "components", &range_count);
  fill_field(call, push_zero_field(call, grid, GPUOPT_NODES, components), 3);
  return 1;
}

static int shares(script_call *call) {
  gpuopt_grid *grid = grid_check(call, 1, NULL);
  gpuopt_array **field = array_push(call);
  CALL_ENGINE(call, gpuopt_grid_shares(grid, field));
  return 1;
}

enum { CELLS, SIZE, ORIGIN, SPACING, DTYPE, DEVICE, COMM, VOLUME };

static int property(script_call *call) {
  const gpuopt_grid_options *grid = gpuopt_grid_describe(handle_inspect(call, &grid_type));
  const gpuopt_mesh_info mesh = gpuopt_mesh_describe(handle_inspect(call, &grid_type));
  double spacing[3];
  for (int axis = 0; axis < grid->dimension; axis++)
    spacing[axis] = mesh.cell_count ? mesh.spacing : grid->size[axis] / (double)grid->cells[axis];
  switch (call->variant) {
  case CELLS: value_push_integers(call->L, mesh.cell_count ? 1 : grid->dimension, grid->cells); break;
  case SIZE: value_push_numbers(call->L, grid->dimension, grid->size); break;
  case ORIGIN: value_push_numbers(call->L, grid->dimension, grid->origin); break;
  case SPACING: value_push_numbers(call->L, grid->dimension, spacing); break;
  case VOLUME:
    lua_pushnumber(call->L, mesh.cell_count ? mesh.volume : grid->size[0] * grid->size[1] * grid->size[2]);
    break;
  case DTYPE: lua_pushstring(call->L, option_dtype_names[grid->dtype]); break;
  case DEVICE: lua_pushstring(call->L, grid->exec); break;
  case COMM: lua_pushstring(call->L, grid->self ? "self" : "world"); break;
  }
  return 1;
}

static int to_string(script_call *call) {
  if (!handle_test(call->L, 1, &grid_type)) {
    lua_pushliteral(call->L, "gpuopt.grid (freed)");
    return 1;
  }
  const gpuopt_grid_options *grid = gpuopt_grid_describe(handle_inspect(call, &grid_type));
  const bool mesh = gpuopt_mesh_describe(handle_inspect(call, &grid_type)).cell_count > 0;
  lua_pushfstring(call->L, "gpuopt.%s (%s cells, %s, %s)", mesh ? "mesh" : "grid",
                  array_shape_text(call, mesh ? 1 : grid->dimension, grid->cells),
                  option_dtype_names[grid->dtype], grid->exec);
  return 1;
}

static const binding methods[] = {{"field", new_cell_field, 3, 0},
                                  {"node_field", new_node_field, 4, 0},
                                  {"shares", shares, 1, 0},
                                  {"voxelize", stl_voxelize, 2, 0},
                                  {0}};
static const binding properties[] = {{"cells", property, 1, CELLS},
                                     {"size", property, 1, SIZE},
                                     {"origin", property, 1, ORIGIN},
                                     {"spacing", property, 1, SPACING},
                                     {"dtype", property, 1, DTYPE},
                                     {"device", property, 1, DEVICE},
                                     {"comm", property, 1, COMM},
                                     {"volume", property, 1, VOLUME},
                                     {"nodes", mesh_property, 1, MESH_NODES},
                                     {"elements", mesh_property, 1, MESH_ELEMENTS},
                                     {"sets", mesh_property, 1, MESH_SETS},
                                     {0}};
static const binding metamethods[] = {{"__tostring", to_string, 1, 0}, {0}};

const handle_type grid_type = {"grid", release_grid, methods, properties, metamethods};

static const binding functions[] = {{"grid", new_grid, 1, 0}, {"mesh", mesh_new, 1, 0}, {0}};

const subject grid_subject = {.functions = functions,
                              .types = (const handle_type *const[]){&grid_type, NULL}};

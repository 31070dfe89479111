/* Projection, symmetry and the overhang filter. The engine keeps nothing for them, so a handle owns only a
 * copy of its settings. */
#include "array.h"
#include "grid.h"
#include "subjects.h"

#include <gpuopt/mesh.h>

#include <stdlib.h>
#include <string.h>

static const handle_type projection_type, symmetry_type, overhang_type;

static int push_settings(script_call *call, const handle_type *type, gpuopt_grid *grid, const void *settings,
                         size_t nbytes) {
  void **copy = handle_push(call, type, grid);
  *copy = malloc(nbytes);
  if (!*copy) call_fail(call, GPUOPT_MEMORY, "out of memory");
  memcpy(*copy, settings, nbytes);
  return 1;
}

/* The x of transpose(g, x). A linear map takes `out` in its place, so transpose(g, g) is an easy slip. */
static const gpuopt_array *mapped_input(script_call *call) {
  if (lua_isnil(call->L, 3) || (lua_rawequal(call->L, 2, 3) && lua_isnil(call->L, 4)))
    call_invalid(call,
                 "x, the input that was mapped, is missing; call transpose(g, x) or transpose(g, x, out)");
  return array_input(call, 3, "x");
}

static gpuopt_projection read_projection(script_call *call, int index, bool needs_beta,
                                         gpuopt_projection projection) {
  static const range betas = {GPUOPT_MIN_BETA, GPUOPT_MAX_BETA, "a number from 1e-6 to 1e6"};
  static const range thresholds = {0, 1, "a number from 0 to 1"};
  const option spec[] = {
      {OPTION(gpuopt_projection, beta, option_number), .required = needs_beta, .allowed = &betas},
      {OPTION(gpuopt_projection, threshold, option_number), .allowed = &thresholds},
      {0}};
  options_read(call, index, NULL, spec, &projection);
  return projection;
}

static int new_projection(script_call *call) {
  const gpuopt_projection projection = read_projection(call, 1, true, (gpuopt_projection){.threshold = 0.5});
  return push_settings(call, &projection_type, NULL, &projection, sizeof projection);
}

static int set_projection(script_call *call) {
  gpuopt_projection *projection = handle_check(call, 1, &projection_type, NULL);
  *projection = read_projection(call, 2, false, *projection);
  return 0;
}

enum { BETA, THRESHOLD };

static int get_setting(script_call *call) {
  const gpuopt_projection *projection = handle_inspect(call, &projection_type);
  lua_pushnumber(call->L, call->variant == BETA ? projection->beta : projection->threshold);
  return 1;
}

/* Pushes and returns the array at `index`, or if that is nil, a new one like `model`. */
static gpuopt_array *push_output_like(script_call *call, const gpuopt_array *model, int index) {
  if (lua_isnil(call->L, index)) {
    gpuopt_array **out = array_push(call);
    CALL_ENGINE(call, gpuopt_array_new_like(model, out));
    return *out;
  }
  lua_pushvalue(call->L, index);
  return array_check(call, -1, "out");
}

static int apply_projection(script_call *call) {
  const gpuopt_projection *projection = handle_check(call, 1, &projection_type, NULL);
  const gpuopt_array *x = array_input(call, 2, "x");
  gpuopt_array *out = push_output_like(call, x, 3);
  CALL_ENGINE(call, gpuopt_projection_apply(*projection, x, out));
  return 1;
}

static int transpose_projection(script_call *call) {
  const gpuopt_projection *projection = handle_check(call, 1, &projection_type, NULL);
  const gpuopt_array *gradient = array_input(call, 2, "g");
  const gpuopt_array *x = mapped_input(call);
  gpuopt_array *out = push_output_like(call, gpuopt_field_grid(gradient) ? gradient : x, 4);
  CALL_ENGINE(call, gpuopt_projection_transpose(*projection, gradient, x, out));
  return 1;
}

static gpuopt_grid *check_voxels(script_call *call) {
  gpuopt_grid *grid = grid_check(call, 1, "the first argument");
  if (gpuopt_mesh_describe(grid).cell_count > 0)
    call_fail(call, GPUOPT_UNSUPPORTED, "it needs a grid of voxels, not a mesh");
  return grid;
}

static int new_symmetry(script_call *call) {
  static const char wanted[] = "a list of one or more axes, as in {\"y\"}";
  gpuopt_grid *grid = check_voxels(call);
  const char *const names[] = {"x", "y", gpuopt_grid_describe(grid)->dimension == 3 ? "z" : NULL, NULL};
  const int64_t count = value_list(call, 2, "axes", wanted);
  if (count == 0) call_invalid(call, "axes is empty; it must be %s", wanted);
  int axes = 0;
  for (int64_t n = 0; n < count; n++) {
    const int axis = value_choice(call, -1, value_push_entry(call, 2, "axes", n), names);
    if (axes >> axis & 1) call_invalid(call, "axes has \"%s\" twice; name each axis once", names[axis]);
    axes |= 1 << axis;
  }
  return push_settings(call, &symmetry_type, grid, &axes, sizeof axes);
}

static int apply_symmetry(script_call *call) {
  const int *axes = handle_check(call, 1, &symmetry_type, NULL);
  gpuopt_grid *grid = handle_grid(call, 1);
  const gpuopt_array *input = array_input(call, 2, "the input");
  /* Called as the nonlinear maps are, the transpose would write the gradient over the design. */
  if (!lua_isnil(call->L, 4)) call_invalid(call, "there are too many arguments; give the input and `out`");
  gpuopt_array *out = grid_push_output(call, grid, 3);
  CALL_ENGINE(call, gpuopt_symmetry_apply(grid, *axes, input, out));
  return 1;
}

static int new_overhang(script_call *call) {
  gpuopt_grid *grid = check_voxels(call);
  const char *const names[] = {
      "+x", "-x", "+y", "-y", gpuopt_grid_describe(grid)->dimension == 3 ? "+z" : NULL, "-z", NULL};
  const option spec[] = {{"direction", option_choice, .required = true, .choices = names}, {0}};
  gpuopt_direction direction = GPUOPT_PLUS_X;
  options_read(call, 2, NULL, spec, &direction);
  return push_settings(call, &overhang_type, grid, &direction, sizeof direction);
}

static int apply_overhang(script_call *call) {
  const gpuopt_direction *direction = handle_check(call, 1, &overhang_type, NULL);
  gpuopt_grid *grid = handle_grid(call, 1);
  const gpuopt_array *x = array_input(call, 2, "x");
  gpuopt_array *out = grid_push_output(call, grid, 3);
  CALL_ENGINE(call, gpuopt_overhang_apply(grid, *direction, x, out));
  return 1;
}

static int transpose_overhang(script_call *call) {
  const gpuopt_direction *direction = handle_check(call, 1, &overhang_type, NULL);
  gpuopt_grid *grid = handle_grid(call, 1);
  const gpuopt_array *gradient = array_input(call, 2, "g");
  const gpuopt_array *x = mapped_input(call);
  gpuopt_array *out = grid_push_output(call, grid, 4);
  CALL_ENGINE(call, gpuopt_overhang_transpose(grid, *direction, gradient, x, out));
  return 1;
}

static const binding projection_methods[] = {{"apply", apply_projection, 3, 0},
                                             {"transpose", transpose_projection, 4, 0},
                                             {"set", set_projection, 2, 0},
                                             {0}};
static const binding projection_properties[] = {
    {"beta", get_setting, 1, BETA}, {"threshold", get_setting, 1, THRESHOLD}, {0}};
static const binding symmetry_methods[] = {
    {"apply", apply_symmetry, 4, 0}, {"transpose", apply_symmetry, 4, 0}, {0}};
static const binding overhang_methods[] = {
    {"apply", apply_overhang, 3, 0}, {"transpose", transpose_overhang, 4, 0}, {0}};

static const handle_type projection_type = {"projection", free, .methods = projection_methods,
                                            .properties = projection_properties};
static const handle_type symmetry_type = {"symmetry", free, .methods = symmetry_methods};
static const handle_type overhang_type = {"overhang", free, .methods = overhang_methods};

static const binding functions[] = {{"projection", new_projection, 1, 0},
                                    {"symmetry", new_symmetry, 2, 0},
                                    {"overhang", new_overhang, 2, 0},
                                    {0}};
static const handle_type *const types[] = {&projection_type, &symmetry_type, &overhang_type, NULL};

const subject shaping_subject = {.functions = functions, .types = types};

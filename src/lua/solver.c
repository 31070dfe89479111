/* Stencils, multigrid, CG, the filter and OC. */
#include "solver.h"

#include "array.h"
#include "grid.h"
#include "subjects.h"

static void release_stencil(void *stencil) { gpuopt_stencil_release(stencil); }
static void release_preconditioner(void *preconditioner) { gpuopt_preconditioner_release(preconditioner); }
static void release_filter(void *filter) { gpuopt_filter_release(filter); }
static void release_oc(void *oc) { gpuopt_oc_release(oc); }

static const handle_type preconditioner_type = {.name = "preconditioner", .release = release_preconditioner};
static const handle_type filter_type, oc_type;

static gpuopt_array *push_stencil_field(script_call *call, gpuopt_stencil *stencil) {
  gpuopt_array **field = array_push(call);
  CALL_ENGINE(call, gpuopt_stencil_new_field(stencil, field));
  return *field;
}

static int apply_stencil(script_call *call) {
  gpuopt_stencil *stencil = handle_check(call, 1, &stencil_type, NULL);
  const gpuopt_array *u = array_input(call, 2, "u");
  gpuopt_array *out = lua_isnil(call->L, 3) ? push_stencil_field(call, stencil) : array_check(call, 3, "out");
  CALL_ENGINE(call, gpuopt_stencil_apply(stencil, u, out));
  return 1;
}

static int new_multigrid(script_call *call) {
  enum { USUAL = -1, GEOMETRIC, ALGEBRAIC };
  static const char *const kinds[] = {"geometric", "algebraic", NULL};
  static const option spec[] = {{"kind", option_choice, .choices = kinds}, {0}};
  gpuopt_stencil *stencil = handle_check(call, 1, &stencil_type, "the operator");
  int kind = USUAL;
  options_read(call, 2, NULL, spec, &kind);
  if (kind == GEOMETRIC && gpuopt_mesh_describe(handle_grid(call, 1)).cell_count > 0)
    call_fail(call, GPUOPT_UNSUPPORTED,
              "kind is \"geometric\", which needs voxels; a mesh takes \"algebraic\"");
  gpuopt_preconditioner **multigrid = handle_push(call, &preconditioner_type, handle_grid(call, 1));
  CALL_ENGINE(
      call, (kind == ALGEBRAIC ? gpuopt_multigrid_new_algebraic : gpuopt_multigrid_new)(stencil, multigrid));
  return 1;
}

static void push_info(lua_State *L, gpuopt_solve_info info) {
  lua_createtable(L, 0, 4);
  value_set_boolean(L, "converged", info.converged);
  value_set_integer(L, "iterations", info.iterations);
  value_set_number(L, "residual", info.residual);
  value_set_string(L, "reason", info.reason);
}

typedef struct cg_options {
  gpuopt_solve_options solve;
  gpuopt_preconditioner *preconditioner;
  int initial;
} cg_options;

static int cg(script_call *call) {
  static const option spec[] = {
      {OPTION(cg_options, preconditioner, option_handle), .type = &preconditioner_type},
      {OPTION(cg_options, initial, option_value)},
      SOLVER_OPTIONS(cg_options),
      {0}};
  gpuopt_stencil *stencil = handle_check(call, 1, &stencil_type, "the operator");
  const gpuopt_array *rhs = array_input(call, 2, "the right side");
  cg_options options = {0};
  options_read(call, 3, NULL, spec, &options);
  gpuopt_array *u = push_stencil_field(call, stencil);
  if (options.initial) {
    call_push_kept(call, options.initial);
    array_assign_input(call, u, -1, "initial");
    lua_pop(call->L, 1);
  }
  gpuopt_solve_info info;
  CALL_ENGINE(call, gpuopt_cg(stencil, rhs, options.preconditioner, &options.solve, u, &info));
  push_info(call->L, info);
  return 2;
}

static int new_filter(script_call *call) {
  typedef struct filter_options {
    double radius;
    gpuopt_filter_kind kind;
  } filter_options;
  static const char *const kinds[] = {"cone", "gaussian", NULL};
  static const option spec[] = {
      {OPTION(filter_options, radius, option_number), .required = true, .allowed = &range_positive},
      {OPTION(filter_options, kind, option_choice), .choices = kinds},
      {0}};
  gpuopt_grid *grid = grid_check(call, 1, "the first argument");
  filter_options options = {.kind = GPUOPT_FILTER_CONE};
  options_read(call, 2, NULL, spec, &options);
  gpuopt_filter **filter = handle_push(call, &filter_type, grid);
  CALL_ENGINE(call, gpuopt_filter_new(grid, options.kind, options.radius, filter));
  return 1;
}

enum { FORWARD, TRANSPOSE };

static int apply_filter(script_call *call) {
  gpuopt_filter *filter = handle_check(call, 1, &filter_type, NULL);
  const gpuopt_array *input = array_input(call, 2, "the input");
  gpuopt_array *out = grid_push_output(call, handle_grid(call, 1), 3);
  CALL_ENGINE(call,
              (call->variant == FORWARD ? gpuopt_filter_apply : gpuopt_filter_transpose)(filter, input, out));
  return 1;
}

typedef struct oc_options {
  gpuopt_array *x;
  double lower, upper, move;
  int constraints;
} oc_options;

static int new_oc(script_call *call) {
  static const range one = {1, 1, "1, as OC handles a single constraint"};
  static const option spec[] = {{OPTION(oc_options, x, option_handle), .type = &array_type, .required = true},
                                {OPTION(oc_options, lower, option_number)},
                                {OPTION(oc_options, upper, option_number)},
                                {OPTION(oc_options, move, option_number)},
                                {OPTION(oc_options, constraints, option_int), .allowed = &one},
                                {0}};
  gpuopt_oc_options defaults = gpuopt_oc_defaults();
  oc_options given = {.lower = defaults.lower, .upper = defaults.upper, .move = defaults.move};
  options_read(call, 1, NULL, spec, &given);
  gpuopt_oc_options options = {.lower = given.lower, .upper = given.upper, .move = given.move};
  gpuopt_grid *grid = gpuopt_field_grid(given.x);
  call_require_ranks_of(call, grid);
  gpuopt_oc **oc = handle_push(call, &oc_type, grid);
  CALL_ENGINE(call, gpuopt_oc_new(given.x, &options, oc));
  return 1;
}

static const char *push_only_entry(script_call *call, int index, const char *what) {
  int64_t count = value_list(call, index, what, call_format(call, "a list with one entry, as in {%s}", what));
  if (count != 1)
    call_invalid(call, "%s has %lld entries; OC handles a single constraint", what, (long long)count);
  return value_push_entry(call, index, what, 0);
}

/* The objective's value is taken but not used, so that every optimizer's step has the same arguments. */
static int step_oc(script_call *call) {
  gpuopt_oc *oc = handle_check(call, 1, &oc_type, NULL);
  gpuopt_array *x = array_check(call, 2, "x");
  value_number(call, 3, "f", &range_finite);
  const gpuopt_array *df = array_input(call, 4, "df");
  double g = value_number(call, -1, push_only_entry(call, 5, "g"), &range_finite);
  const gpuopt_array *dg = array_input(call, -1, push_only_entry(call, 6, "dg"));
  double change;
  CALL_ENGINE(call, gpuopt_oc_step(oc, x, df, g, dg, &change));
  lua_pushnumber(call->L, change);
  return 1;
}

static const binding stencil_methods[] = {{"apply", apply_stencil, 3, 0}, {0}};
static const binding filter_methods[] = {
    {"apply", apply_filter, 3, FORWARD}, {"transpose", apply_filter, 3, TRANSPOSE}, {0}};
static const binding oc_methods[] = {{"step", step_oc, 6, 0}, {0}};

const handle_type stencil_type = {"stencil", release_stencil, .methods = stencil_methods};
static const handle_type filter_type = {"filter", release_filter, .methods = filter_methods};
static const handle_type oc_type = {"oc", release_oc, .methods = oc_methods};

static const binding functions[] = {{"multigrid", new_multigrid, 2, 0},
                                    {"cg", cg, 3, 0},
                                    {"filter", new_filter, 2, 0},
                                    {"oc", new_oc, 1, 0},
                                    {0}};
static const handle_type *const types[] = {&stencil_type, &preconditioner_type, &filter_type, &oc_type, NULL};

const subject solver_subject = {.functions = functions, .types = types};

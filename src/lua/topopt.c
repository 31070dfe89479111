/* Problems and their states. */
#include "topopt.h"

#include "array.h"
#include "grid.h"
#include "solver.h"
#include "subjects.h"

#include <math.h>

static void release_problem(void *problem) { gpuopt_problem_release(problem); }
static void release_state(void *state) { gpuopt_state_release(state); }

static const handle_type state_type;

typedef struct solve_options {
  gpuopt_solve_options solve;
  int state;
} solve_options;

static gpuopt_state *push_state(script_call *call, gpuopt_problem *problem, int reference) {
  if (reference) {
    call_push_kept(call, reference);
    return handle_check(call, -1, &state_type, "state");
  }
  gpuopt_state **state = handle_push(call, &state_type, gpuopt_problem_grid(problem));
  CALL_ENGINE(call, gpuopt_state_new(problem, state));
  return *state;
}

static int solve(script_call *call) {
  static const option spec[] = {
      SOLVER_OPTIONS(solve_options), {OPTION(solve_options, state, option_value)}, {0}};
  gpuopt_problem *problem = handle_check(call, 1, &problem_type, NULL);
  const gpuopt_array *density = array_input(call, 2, "the density");
  solve_options options = {0};
  options_read(call, 3, NULL, spec, &options);
  gpuopt_state *state = push_state(call, problem, options.state);
  CALL_ENGINE(call, gpuopt_problem_solve(problem, density, &options.solve, state));
  return 1;
}

static int new_state(script_call *call) {
  const gpuopt_state *state = push_state(call, handle_check(call, 1, &problem_type, "problem"), 0);
  gpuopt_array **density = array_push(call);
  *density = gpuopt_array_retain(gpuopt_state_density(state));
  return 2;
}

/* Makes the two values on top of the stack pair `index` (from 0) of the list below them. */
static void add_pair(lua_State *L, int index) {
  lua_createtable(L, 2, 0);
  lua_insert(L, -3);
  lua_rawseti(L, -3, 2);
  lua_rawseti(L, -2, 1);
  lua_rawseti(L, -2, index + 1);
}

static int problem_settings(script_call *call) {
  const gpuopt_problem *problem = handle_check(call, 1, &problem_type, "problem");
  lua_newtable(call->L);
  for (int i = 0;; i++) {
    const gpuopt_setting setting = gpuopt_problem_setting(problem, i);
    if (!setting.name) return 1;
    lua_pushstring(call->L, setting.name);
    lua_pushstring(call->L, setting.value);
    add_pair(call->L, i);
  }
}

static int state_parts(script_call *call) {
  const gpuopt_state *state = handle_check(call, 1, &state_type, "state");
  lua_newtable(call->L);
  for (int i = 0;; i++) {
    const gpuopt_checkpoint_part part = gpuopt_state_part(state, i);
    if (!part.name) return 1;
    lua_pushstring(call->L, part.name);
    gpuopt_array **array = array_push(call);
    *array = gpuopt_array_retain(part.array);
    add_pair(call->L, i);
  }
}

static int reserve_adjoint(script_call *call) {
  static const char *const kinds[] = {"stress", "gradient", NULL};
  gpuopt_state *state = handle_check(call, 1, &state_type, "state");
  const gpuopt_adjoint kind = (gpuopt_adjoint)value_choice(call, 2, "the kind", kinds);
  CALL_ENGINE(call, gpuopt_state_reserve(state, kind));
  return 0;
}

static int new_operator(script_call *call) {
  gpuopt_problem *problem = handle_check(call, 1, &problem_type, NULL);
  const gpuopt_array *density = array_input(call, 2, "the density");
  gpuopt_stencil **stencil = handle_push(call, &stencil_type, gpuopt_problem_grid(problem));
  CALL_ENGINE(call, gpuopt_problem_operator(problem, density, stencil));
  return 1;
}

static int new_rhs(script_call *call) {
  gpuopt_problem *problem = handle_check(call, 1, &problem_type, NULL);
  const gpuopt_array *density = array_input(call, 2, "the density");
  gpuopt_array **rhs = array_push(call);
  CALL_ENGINE(call, gpuopt_problem_rhs(problem, density, rhs));
  return 1;
}

static int set_passive(script_call *call) {
  gpuopt_problem *problem = handle_check(call, 1, &problem_type, NULL);
  gpuopt_array *field = array_check(call, 2, "the field");
  bool own_densities = lua_isnil(call->L, 3);
  double value = own_densities ? 0 : value_number(call, 3, "the value", &range_finite);
  CALL_ENGINE(call, gpuopt_problem_set_passive(problem, field, own_densities ? NULL : &value));
  lua_pushvalue(call->L, 2);
  return 1;
}

static int domain_cells(script_call *call) {
  lua_pushinteger(call->L, gpuopt_problem_domain_cells(handle_inspect(call, &problem_type)));
  return 1;
}

static int domain_share(script_call *call) {
  lua_pushnumber(call->L, gpuopt_problem_domain_share(handle_inspect(call, &problem_type)));
  return 1;
}

static int problem_grid(script_call *call) {
  grid_push(call, gpuopt_problem_grid(handle_inspect(call, &problem_type)));
  return 1;
}

typedef struct response_options {
  int out;
  bool gradient, relaxed;
  gpuopt_aggregate aggregate;
  double p, k; /* NaN unless given */
} response_options;

static gpuopt_array *push_output(script_call *call, const response_options *options) {
  if (options->out)
    call_push_kept(call, options->out);
  else
    lua_pushnil(call->L);
  return grid_push_output(call, handle_grid(call, 1), -1);
}

/* Pushes and returns the field for a response's gradient, or returns NULL if the options ask for none. */
static gpuopt_array *push_gradient(script_call *call, const response_options *options) {
  if (!options->gradient && options->out) call_invalid(call, "out is given but gradient is false; drop one");
  return options->gradient ? push_output(call, options) : NULL;
}

/* Returns `value`, and then the gradient if there is one on top of the stack. */
static int return_response(script_call *call, double value, const gpuopt_array *gradient) {
  lua_pushnumber(call->L, value);
  if (!gradient) return 1;
  lua_insert(call->L, -2);
  return 2;
}

enum { OWN, MUTUAL };

static int compliance(script_call *call) {
  static const option spec[] = {{OPTION(response_options, out, option_value)},
                                {OPTION(response_options, gradient, option_boolean)},
                                {0}};
  const bool mutual = call->variant == MUTUAL;
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  gpuopt_state *other = mutual ? handle_check(call, 2, &state_type, "the other case") : NULL;
  response_options options = {.gradient = true};
  options_read(call, mutual ? 3 : 2, NULL, spec, &options);
  gpuopt_array *gradient = push_gradient(call, &options);
  double value;
  CALL_ENGINE(call, mutual ? gpuopt_state_mutual_compliance(state, other, &value, gradient)
                           : gpuopt_state_compliance(state, &value, gradient));
  return return_response(call, value, gradient);
}

static double sharpness_of(script_call *call, const response_options *options) {
  if (options->aggregate == GPUOPT_AGGREGATE_PNORM) {
    if (!isnan(options->k)) call_invalid(call, "k is given but aggregate is \"pnorm\", which takes p");
    return isnan(options->p) ? 8 : options->p;
  }
  if (!isnan(options->p)) call_invalid(call, "p is given but aggregate is \"ks\", which takes k");
  if (isnan(options->k)) call_invalid(call, "k is missing; \"ks\" needs it, in units of 1 / stress");
  return options->k;
}

static int stress(script_call *call) {
  static const char *const aggregates[] = {"pnorm", "ks", NULL};
  static const option spec[] = {{OPTION(response_options, aggregate, option_choice), .choices = aggregates},
                                {OPTION(response_options, p, option_number)},
                                {OPTION(response_options, k, option_number)},
                                {OPTION(response_options, out, option_value)},
                                {OPTION(response_options, gradient, option_boolean)},
                                {0}};
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  response_options options = {.gradient = true, .p = NAN, .k = NAN};
  options_read(call, 2, NULL, spec, &options);
  const double sharpness = sharpness_of(call, &options);
  gpuopt_array *gradient = push_gradient(call, &options);
  double value;
  CALL_ENGINE(call, gpuopt_state_stress(state, options.aggregate, sharpness, &value, gradient));
  return return_response(call, value, gradient);
}

static int von_mises(script_call *call) {
  static const option spec[] = {{OPTION(response_options, relaxed, option_boolean)},
                                {OPTION(response_options, out, option_value)},
                                {0}};
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  response_options options = {0};
  options_read(call, 2, NULL, spec, &options);
  gpuopt_array *out = push_output(call, &options);
  CALL_ENGINE(call, gpuopt_state_von_mises(state, options.relaxed, out));
  return 1;
}

static int own_gradient(script_call *call) {
  static const option spec[] = {{OPTION(response_options, out, option_value)}, {0}};
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  const gpuopt_array *by_u = array_input(call, 2, "dJdu");
  response_options options = {0};
  options_read(call, 3, NULL, spec, &options);
  gpuopt_array *out = push_output(call, &options);
  CALL_ENGINE(call, gpuopt_state_gradient(state, by_u, out));
  return 1;
}

static int reactions(script_call *call) {
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  gpuopt_array **forces = array_push(call);
  CALL_ENGINE(call, gpuopt_state_reactions(state, forces));
  return 1;
}

static int energy(script_call *call) {
  gpuopt_state *state = handle_check(call, 1, &state_type, NULL);
  double value;
  CALL_ENGINE(call, (call->variant ? gpuopt_state_void_share : gpuopt_state_energy)(state, &value));
  lua_pushnumber(call->L, value);
  return 1;
}

static int displacement(script_call *call) {
  const gpuopt_state *state = handle_inspect(call, &state_type);
  if (!gpuopt_state_u(state)) call_invalid(call, "the state has several load cases; ask one of state.cases");
  gpuopt_array **u = array_push(call);
  *u = gpuopt_array_retain(gpuopt_state_u(state));
  return 1;
}

/* Without load_cases, the one load case is the state itself. */
static int cases(script_call *call) {
  const gpuopt_state *state = handle_inspect(call, &state_type);
  lua_newtable(call->L);
  int count = 0;
  for (;;) {
    gpuopt_state **one = handle_push(call, &state_type, handle_grid(call, 1));
    *one = gpuopt_state_case(state, count);
    if (!*one) break;
    lua_rawseti(call->L, -2, ++count);
  }
  lua_pop(call->L, 1);
  if (count > 0) return 1;
  lua_pushvalue(call->L, 1);
  lua_rawseti(call->L, -2, 1);
  return 1;
}

enum { CONVERGED, ITERATIONS, RESIDUAL, REASON };

static int solve_info(script_call *call) {
  gpuopt_solve_info info = gpuopt_state_info(handle_inspect(call, &state_type));
  switch (call->variant) {
  case CONVERGED: lua_pushboolean(call->L, info.converged); break;
  case ITERATIONS: lua_pushinteger(call->L, info.iterations); break;
  case RESIDUAL: lua_pushnumber(call->L, info.residual); break;
  case REASON: lua_pushstring(call->L, info.reason); break;
  }
  return 1;
}

static const binding problem_methods[] = {{"solve", solve, 3, 0},
                                          {"operator", new_operator, 2, 0},
                                          {"rhs", new_rhs, 2, 0},
                                          {"set_passive", set_passive, 3, 0},
                                          {0}};
static const binding problem_properties[] = {{"grid", problem_grid, 1, 0},
                                             {"domain_cells", domain_cells, 1, 0},
                                             {"domain_share", domain_share, 1, 0},
                                             {0}};

static const binding state_methods[] = {{"compliance", compliance, 2, OWN},
                                        {"mutual_compliance", compliance, 3, MUTUAL},
                                        {"energy", energy, 1, 0},
                                        {"void_share", energy, 1, 1},
                                        {"stress", stress, 2, 0},
                                        {"von_mises", von_mises, 2, 0},
                                        {"gradient", own_gradient, 3, 0},
                                        {"reactions", reactions, 1, 0},
                                        {0}};
static const binding state_properties[] = {{"u", displacement, 1, 0},
                                           {"cases", cases, 1, 0},
                                           {"converged", solve_info, 1, CONVERGED},
                                           {"iterations", solve_info, 1, ITERATIONS},
                                           {"residual", solve_info, 1, RESIDUAL},
                                           {"reason", solve_info, 1, REASON},
                                           {0}};

const handle_type problem_type = {"problem", release_problem, problem_methods, problem_properties, NULL};
static const handle_type state_type = {"state", release_state, state_methods, state_properties, NULL};

static const binding functions[] = {{"problem", topopt_new_problem, 1, 0}, {0}};
static const binding internals[] = {{"new_state", new_state, 1, 0},
                                    {"problem_settings", problem_settings, 1, 0},
                                    {"state_parts", state_parts, 1, 0},
                                    {"reserve_adjoint", reserve_adjoint, 2, 0},
                                    {0}};
static const handle_type *const types[] = {&problem_type, &state_type, NULL};

const subject topopt_subject = {
    .table = "topopt", .functions = functions, .internals = internals, .types = types};

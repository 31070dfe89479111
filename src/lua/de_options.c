/* The keys and types of an optimizer's options. The engine judges the bounds and the numbers. */
#include "array.h"
#include "callback.h"
#include "de.h"

#include <math.h>
#include <string.h>

enum { WORLD, SELF };
enum { OVER_ISLANDS, OVER_MEMBERS };
enum { RAISE, REJECT };

typedef struct given_options {
  gpuopt_de_options engine;
  de_settings settings;
  int bounds, integer, x0, mutation, crossover;
  int objective, evaluate, batch_objective, constraints, equalities, on_generation;
  int comm, parallel, on_error;
} given_options;

static const range range_budget = {1, 0x1p62, "an integer from 1 to 2^62"};

#define ENGINE(member, reader)                                                                               \
  .key = #member, .read = (reader), .offset = offsetof(given_options, engine.member)
#define SETTING(member, reader)                                                                              \
  .key = #member, .read = (reader), .offset = offsetof(given_options, settings.member)

/* A table, just the path, or false for none. */
static void read_checkpoint(script_call *call, int index, const char *what, const option *self,
                            void *target) {
  static const option spec[] = {{OPTION(gpuopt_de_checkpoint, path, option_string), .required = true},
                                {OPTION(gpuopt_de_checkpoint, every, option_int64), .allowed = &range_budget},
                                {OPTION(gpuopt_de_checkpoint, resume, option_boolean)},
                                {OPTION(gpuopt_de_checkpoint, verify, option_boolean)},
                                {0}};
  if (lua_type(call->L, index) == LUA_TSTRING)
    option_string(call, index, what, self, &((gpuopt_de_checkpoint *)target)->path);
  else if (lua_toboolean(call->L, index))
    options_read(call, index, what, spec, target);
}

static void read_keys(script_call *call, int index, given_options *given) {
  static const char *const topologies[] = {[GPUOPT_DE_RING] = "ring", [GPUOPT_DE_RANDOM] = "random", NULL};
  static const char *const strategies[] = {[GPUOPT_DE_DIRECT] = "direct",
                                           [GPUOPT_DE_STAGED] = "staged",
                                           [GPUOPT_DE_OVERLAPPED] = "overlapped",
                                           [GPUOPT_DE_HIERARCHICAL] = "hierarchical",
                                           NULL};
  static const char *const comms[] = {[WORLD] = "world", [SELF] = "self", NULL};
  static const char *const parallels[] = {[OVER_ISLANDS] = "islands", [OVER_MEMBERS] = "members", NULL};
  static const char *const responses[] = {[RAISE] = "raise", [REJECT] = "reject", NULL};
  static const range migrants = {0, GPUOPT_DE_MAX_MEMBERS, "an integer from 0 to 16777216"};
  static const range seconds = {0x1p-1022, INFINITY, "a positive number"};
  static const option migration[] = {
      {OPTION(gpuopt_de_migration, every, option_int)},
      {OPTION(gpuopt_de_migration, size, option_int), .allowed = &migrants},
      {OPTION(gpuopt_de_migration, topology, option_choice), .choices = topologies},
      {OPTION(gpuopt_de_migration, strategy, option_choice), .choices = strategies},
      {0}};
  static const option spec[] = {{OPTION(given_options, objective, option_function)},
                                {OPTION(given_options, evaluate, option_function)},
                                {OPTION(given_options, batch_objective, option_function)},
                                {OPTION(given_options, constraints, option_function)},
                                {OPTION(given_options, equalities, option_function)},
                                {OPTION(given_options, on_generation, option_function)},
                                {OPTION(given_options, bounds, option_value), .required = true},
                                {OPTION(given_options, integer, option_value)},
                                {OPTION(given_options, x0, option_value)},
                                {OPTION(given_options, mutation, option_value)},
                                {OPTION(given_options, crossover, option_value)},
                                {OPTION(given_options, comm, option_choice), .choices = comms},
                                {OPTION(given_options, parallel, option_choice), .choices = parallels},
                                {OPTION(given_options, on_error, option_choice), .choices = responses},
                                {ENGINE(algorithm, option_string)},
                                {ENGINE(population, option_int64)},
                                {ENGINE(islands, option_int)},
                                {ENGINE(migration, option_table), .members = migration},
                                {ENGINE(max_evaluations, option_int64), .allowed = &range_budget},
                                {ENGINE(max_generations, option_int64), .allowed = &range_budget},
                                {ENGINE(max_seconds, option_number), .allowed = &seconds},
                                {ENGINE(target, option_number), .allowed = &range_not_nan},
                                {ENGINE(seed, option_int64), .allowed = &range_integer},
                                {ENGINE(polish, option_boolean)},
                                {ENGINE(dtype, option_dtype)},
                                {ENGINE(exec, option_string)},
                                {SETTING(compile, option_compile_mode)},
                                {SETTING(max_steps, option_int64), .allowed = &range_budget},
                                {ENGINE(checkpoint, read_checkpoint)},
                                {0}};
  options_read(call, index, NULL, spec, given);
}

static void check_functions(script_call *call, const given_options *given) {
  if (!!given->objective + !!given->evaluate + !!given->batch_objective > 1)
    call_invalid(call, "more than one of objective, evaluate and batch_objective is given; keep one");
  if (given->evaluate && (given->constraints || given->equalities))
    call_invalid(call, "%s is given with evaluate; return them from evaluate, after the value",
                 given->constraints ? "constraints" : "equalities");
  if (given->batch_objective && given->settings.compile == COMPILE_REQUIRE)
    call_fail(call, GPUOPT_UNSUPPORTED,
              "compile is \"require\", but a batch_objective always runs in Lua; give an objective");
}

static double read_entry(script_call *call, int list, const char *what, int64_t position) {
  double number = value_number(call, -1, value_push_entry(call, list, what, position), NULL);
  lua_pop(call->L, 1);
  return number;
}

/* Reads {lower, upper, scale = ...} from the top of the stack. */
static gpuopt_de_variable read_bound(script_call *call, const char *what) {
  static const char *const scales[] = {"linear", "log", NULL};
  static const char wanted[] = "{lower, upper} or {lower, upper, scale = \"log\"}";
  lua_State *L = call->L;
  int bound = lua_gettop(L), known = 2;
  if (!lua_istable(L, bound)) value_refuse(call, bound, what, wanted);
  gpuopt_de_variable variable = {0};
  variable.lower = read_entry(call, bound, what, 0);
  variable.upper = read_entry(call, bound, what, 1);
  if (lua_getfield(L, bound, "scale") != LUA_TNIL) {
    variable.logarithmic = value_choice(call, -1, call_format(call, "%s.scale", what), scales) == 1;
    known++;
  }
  for (lua_pushnil(L); lua_next(L, bound); lua_pop(L, 1))
    if (--known < 0) call_invalid(call, "%s has other entries; it must be %s", what, wanted);
  return variable;
}

static gpuopt_de_variable *read_bounds(script_call *call, int reference, int *dimension) {
  call_push_kept(call, reference);
  int list = lua_gettop(call->L);
  int64_t count = value_list(call, list, "bounds", "a list with {lower, upper} for each variable");
  if (count < 1 || count > GPUOPT_DE_MAX_VARIABLES)
    call_invalid(call, "bounds has %lld entries; give {lower, upper} for each of 1 to %d variables",
                 (long long)count, GPUOPT_DE_MAX_VARIABLES);
  gpuopt_de_variable *variables = call_scratch(call, count, sizeof *variables);
  for (int64_t i = 0; i < count; i++, lua_settop(call->L, list))
    variables[i] = read_bound(call, value_push_entry(call, list, "bounds", i));
  *dimension = (int)count;
  return variables;
}

static void read_integers(script_call *call, int reference, int dimension, gpuopt_de_variable *variables) {
  const range numbers = {1, dimension, call_format(call, "a variable's number, from 1 to %d", dimension)};
  call_push_kept(call, reference);
  int list = lua_gettop(call->L);
  int64_t count = value_list(call, list, "integer", "a list of variables' numbers, such as {1, 3}");
  for (int64_t i = 0; i < count; i++, lua_pop(call->L, 1))
    variables[value_integer(call, -1, value_push_entry(call, list, "integer", i), &numbers) - 1].integer =
        true;
}

static const double *read_start(script_call *call, int reference, int dimension) {
  call_push_kept(call, reference);
  const gpuopt_array *given = array_input(call, lua_gettop(call->L), "x0");
  if (gpuopt_array_size(given) != dimension)
    call_invalid(call, "x0 has %lld entries; give one for each of the %d variables",
                 (long long)gpuopt_array_size(given), dimension);
  double *x0 = call_scratch(call, dimension, sizeof *x0);
  CALL_ENGINE(call, gpuopt_array_read(given, 0, dimension, x0));
  return x0;
}

static void read_mutation(script_call *call, int reference, double mutation[2]) {
  call_push_kept(call, reference);
  int index = lua_gettop(call->L);
  int64_t length;
  if (lua_type(call->L, index) == LUA_TNUMBER)
    mutation[0] = mutation[1] = lua_tonumber(call->L, index);
  else if (value_is_list(call->L, index, &length) && length == 2)
    for (int i = 0; i < 2; i++) mutation[i] = read_entry(call, index, "mutation", i);
  else
    value_refuse(call, index, "mutation", "a number, or a pair such as {0.5, 1}");
}

static void read_rates(script_call *call, given_options *given) {
  const char *algorithm = given->engine.algorithm ? given->engine.algorithm : "jso";
  bool adaptive =
      strcmp(algorithm, "jso") == 0 || strcmp(algorithm, "lshade") == 0 || strcmp(algorithm, "jde") == 0;
  if (adaptive && (given->mutation || given->crossover))
    call_invalid(
        call, "%s is given, but \"%s\" adapts its own; drop it, or choose an algorithm such as \"rand1bin\"",
        given->mutation ? "mutation" : "crossover", algorithm);
  if (given->mutation) read_mutation(call, given->mutation, given->engine.mutation);
  if (!given->crossover) return;
  call_push_kept(call, given->crossover);
  given->engine.crossover = value_number(call, -1, "crossover", NULL);
}

gpuopt_de_options de_read_options(script_call *call, int index, de_settings *settings) {
  int top = lua_gettop(call->L);
  given_options given = {.engine = gpuopt_de_defaults(), .settings.compile = COMPILE_TRY};
  gpuopt_de_options *options = &given.engine;
  read_keys(call, index, &given);
  check_functions(call, &given);
  read_rates(call, &given);

  gpuopt_de_variable *variables = read_bounds(call, given.bounds, &options->dimension);
  if (given.integer) read_integers(call, given.integer, options->dimension, variables);
  if (given.x0) options->x0 = read_start(call, given.x0, options->dimension);
  if (isinf(options->max_seconds)) options->max_seconds = 0;
  options->variables = variables;
  options->self = given.comm == SELF;
  options->spread_members = given.parallel == OVER_MEMBERS;
  given.settings.reject_errors = given.on_error == REJECT;
  *settings = given.settings;
  lua_settop(call->L, top);
  return *options;
}

/* Optimizers and their results. */
#include "de.h"

#include "array.h"
#include "callback.h"
#include "expr/program.h"
#include "subjects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const handle_type de_type;

static void release_optimizer(void *object) {
  de_optimizer *self = object;
  gpuopt_de_release(self->engine);
  gpuopt_program_release(self->program);
  free(self);
}

/* Spread by the golden ratio, so that no two coordinates are at the same share of their range. False if the
 * bounds leave no such points. */
static bool place_samples(de_optimizer *self, const gpuopt_de_variable *variables) {
  bool placed = true;
  for (int i = 0; i < DE_SAMPLES * self->dimension; i++) {
    const gpuopt_de_variable *variable = &variables[i % self->dimension];
    double lower = variable->integer ? ceil(variable->lower) : variable->lower;
    double upper = variable->integer ? floor(variable->upper) : variable->upper;
    double share = fmod((i + 1) * 0.6180339887498949, 1);
    double x = variable->logarithmic ? exp((1 - share) * log(lower) + share * log(upper))
                                     : (1 - share) * lower + share * upper;
    self->samples[i] = fmin(fmax(variable->integer ? round(x) : x, lower), upper);
    placed &= isfinite(x) && lower <= upper && (!variable->logarithmic || lower > 0);
  }
  return placed;
}

static void keep_program(de_optimizer *self, gpuopt_program *program) {
  if (!program) return;
  gpuopt_program_release(self->program);
  self->program = gpuopt_object_retain(program);
}

static int new_optimizer(script_call *call) {
  call->name = value_string(call, 1, "the operation");
  de_settings settings;
  gpuopt_de_options options = de_read_options(call, 2, &settings);
  bool split = !options.self && gpuopt_comm_ranks(call->ctx) > 1;
  if (split) call_require_all_ranks(call);

  de_optimizer **place = handle_push(call, &de_type, NULL);
  lua_pushvalue(call->L, 3);
  lua_setiuservalue(call->L, -2, 1);
  de_optimizer *self = *place = malloc(sizeof *self + sizeof(double) * DE_SAMPLES * options.dimension);
  if (!self) call_fail(call, GPUOPT_MEMORY, "the host is out of memory");
  *self = (de_optimizer){.settings = settings,
                         .dimension = options.dimension,
                         .split = split,
                         .saves = options.checkpoint.path != NULL};

  /* Without samples, since the engine has yet to judge the bounds. */
  gpuopt_de_objective objective = de_objective(call, self, 3);
  de_compile(&objective, 0);
  bool placed = place_samples(self, options.variables);
  if (de_least(call, self, placed && objective.function && self->saves && options.checkpoint.verify) == 1)
    de_count_conditions(&objective, &options.checkpoint);
  callback_check(call,
                 gpuopt_de_new(call->ctx, &options, objective.function ? &objective : NULL, &self->engine));
  self->compiled = objective.program != NULL;
  if (gpuopt_de_describe(self->engine).generations > 0) keep_program(self, objective.program);
  return 1;
}

static de_optimizer *inspect(script_call *call) {
  de_optimizer *self = handle_inspect(call, &de_type);
  if (self->busy) call_invalid(call, "this optimizer is in use; do not call it from its own objective");
  return self;
}

static void end_work(void *self, bool failed) {
  (void)failed;
  ((de_optimizer *)self)->busy = false;
}

/* The receiver, for collective work. */
static de_optimizer *engage(script_call *call) {
  de_optimizer *self = inspect(call);
  if (self->split) call_require_all_ranks(call);
  call_keep(call, 1, end_work, self);
  self->busy = true;
  return self;
}

/* The same for an internal function, whose second argument names the operation. */
static de_optimizer *engage_as_named(script_call *call) {
  call->name = value_string(call, 2, "the operation");
  return engage(call);
}

static gpuopt_de_objective objective_of(script_call *call, de_optimizer *self) {
  lua_getiuservalue(call->L, 1, 1);
  return de_objective(call, self, lua_gettop(call->L));
}

static int step(script_call *call) {
  de_optimizer *self = engage_as_named(call);
  int64_t generations = luaL_checkinteger(call->L, 3);
  gpuopt_de_objective objective = objective_of(call, self);
  if (!objective.function)
    call_invalid(call, "objective is missing; give objective, evaluate or batch_objective, or use de.new "
                       "with ask and tell");
  double started = gpuopt_wall_seconds();
  de_compile(&objective, DE_SAMPLES);
  double compiling = gpuopt_wall_seconds() - started;
  self->compiled &= objective.program != NULL;
  keep_program(self, objective.program);
  callback_check(call, gpuopt_de_step(self->engine, &objective, generations));
  lua_pushnumber(call->L, compiling);
  return 1;
}

static void refuse_if_stopped(script_call *call, const de_optimizer *self) {
  if (self->stopped) call_invalid(call, "the run is done (stopped); check de:done() first");
}

static int ask(script_call *call) {
  de_optimizer *self = engage(call);
  refuse_if_stopped(call, self);
  gpuopt_array **trials = array_push(call);
  CALL_ENGINE(call, gpuopt_de_ask(self->engine, trials));
  return 1;
}

static int tell(script_call *call) {
  de_optimizer *self = engage_as_named(call);
  refuse_if_stopped(call, self);
  size_t nbytes;
  const char *packed = luaL_checklstring(call->L, 3, &nbytes);
  const gpuopt_de_score *scores = memcpy(call_scratch(call, nbytes, 1), packed, nbytes);
  call_check(call, gpuopt_de_tell(self->engine, (int64_t)(nbytes / sizeof *scores), scores));
  self->compiled = false;
  return 0;
}

static int population(script_call *call) {
  de_optimizer *self = engage(call);
  gpuopt_array **members = array_push(call), **values = array_push(call);
  CALL_ENGINE(call, gpuopt_de_population(self->engine, members, values));
  return 2;
}

static int done(script_call *call) {
  const de_optimizer *self = inspect(call);
  lua_pushboolean(call->L, self->stopped || gpuopt_de_describe(self->engine).reason);
  return 1;
}

static int stop(script_call *call) {
  de_optimizer *self = inspect(call);
  self->stopped |= !gpuopt_de_describe(self->engine).reason;
  return 0;
}

static int save(script_call *call) {
  call_check(call, gpuopt_de_save(engage(call)->engine));
  return 0;
}

static int save_if_wanted(script_call *call) {
  const de_optimizer *self = engage_as_named(call);
  if (self->saves) call_check(call, gpuopt_de_save(self->engine));
  return 0;
}

static int least(script_call *call) {
  const de_optimizer *self = engage_as_named(call);
  lua_pushnumber(call->L, de_least(call, self, value_number(call, 3, "the number", NULL)));
  return 1;
}

static int is_split(script_call *call) {
  lua_pushboolean(call->L, inspect(call)->split);
  return 1;
}

static void push_entry(lua_State *L, gpuopt_de_entry entry) {
  lua_createtable(L, 0, 6);
  value_set_integer(L, "generation", entry.generation);
  value_set_integer(L, "population", entry.population);
  value_set_integer(L, "evaluations", entry.evaluations);
  value_set_number(L, "value", entry.value);
  value_set_number(L, "violation", entry.violation);
  value_set_number(L, "seconds", entry.seconds);
}

static int latest(script_call *call) {
  const gpuopt_de_report report = gpuopt_de_describe(inspect(call)->engine);
  const gpuopt_de_entry none = {.value = NAN, .violation = NAN};
  push_entry(call->L, report.history_count ? report.history[report.history_count - 1] : none);
  lua_pushstring(call->L, report.device);
  return 2;
}

static void push_stats(script_call *call, const gpuopt_de_report *report) {
  lua_State *L = call->L;
  lua_createtable(L, 0, 10);
  value_set_integer(L, "gpu_evaluations", report->gpu_evaluations);
  value_set_integer(L, "cpu_evaluations", report->cpu_evaluations);
  value_set_integer(L, "non_finite", report->non_finite);
  value_set_integer(L, "migrants", report->migrants);
  value_set_integer(L, "restarts", report->restarts);
  value_set_integer(L, "bytes_sent", report->bytes_sent);
  value_set_integer(L, "peak_memory", (int64_t)gpuopt_context_memory(call->ctx).peak);
  value_set_number(L, "compute_seconds", report->compute_seconds);
  value_set_number(L, "communication_seconds", report->communication_seconds);
  value_set_string(L, "strategy", report->strategy);
}

static void push_history(lua_State *L, const gpuopt_de_report *report) {
  lua_createtable(L, (int)report->history_count, 0);
  for (int64_t i = 0; i < report->history_count; i++) {
    push_entry(L, report->history[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

static int result(script_call *call) {
  lua_State *L = call->L;
  de_optimizer *self = engage(call);
  gpuopt_de_objective objective = objective_of(call, self);
  objective.program = self->program; /* shows that there is something to confirm */
  gpuopt_de_report report;
  callback_check(call, gpuopt_de_result(self->engine, objective.function ? &objective : NULL, &report));

  lua_createtable(L, 0, 12);
  if (report.x) {
    value_push_numbers(L, self->dimension, report.x);
    lua_setfield(L, -2, "x");
  }
  value_set_number(L, "value", report.value);
  value_set_number(L, "violation", report.violation);
  value_set_boolean(L, "feasible", report.feasible);
  value_set_boolean(L, "compiled", self->compiled);
  value_set_integer(L, "evaluations", report.evaluations);
  value_set_integer(L, "generations", report.generations);
  value_set_integer(L, "islands", report.islands);
  value_set_string(L, "reason", self->stopped ? "stopped" : report.reason);
  value_set_string(L, "device", report.device);
  push_stats(call, &report);
  lua_setfield(L, -2, "stats");
  push_history(L, &report);
  lua_setfield(L, -2, "history");
  return 1;
}

enum { STEP, TELL };

/* Calls driver:method(de, operation, ...). */
static int ask_driver(script_call *call) {
  lua_State *L = call->L;
  inspect(call);
  lua_pushstring(L, call->name);
  lua_insert(L, 2);
  lua_getiuservalue(L, 1, 1);
  lua_insert(L, 1);
  lua_getfield(L, 1, call->variant == STEP ? "step" : "tell");
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

static const binding methods[] = {{"step", ask_driver, 2, STEP},
                                  {"tell", ask_driver, 3, TELL},
                                  {"ask", ask, 1, 0},
                                  {"done", done, 1, 0},
                                  {"save", save, 1, 0},
                                  {"result", result, 1, 0},
                                  {"population", population, 1, 0},
                                  {0}};
static const handle_type de_type = {"de", release_optimizer, methods, NULL, NULL};

static const binding internals[] = {{"de_new", new_optimizer, 3, 0},
                                    {"de_step", step, 3, 0},
                                    {"de_scores", de_pack_scores, 5, 0},
                                    {"de_tell", tell, 3, 0},
                                    {"de_latest", latest, 1, 0},
                                    {"de_least", least, 3, 0},
                                    {"de_is_split", is_split, 1, 0},
                                    {"de_save", save_if_wanted, 2, 0},
                                    {"de_stop", stop, 1, 0},
                                    {0}};
static const handle_type *const types[] = {&de_type, NULL};

const subject de_subject = {.internals = internals, .types = types};

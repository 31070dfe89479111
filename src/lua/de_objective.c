/* A script's functions as the engine's objective. lua/gpuopt/de/score.lua gives them their form. */
#include "array.h"
#include "callback.h"
#include "de.h"
#include "interpreter.h"

#include <math.h>
#include <string.h>

typedef struct scorer {
  script_call *call;
  de_optimizer *optimizer;
  int function, compilable; /* references; without the second, `function` takes whole batches */
  int count;                /* likewise */
  int tables;
  const char *what, *where;
} scorer;

typedef struct batch {
  const scorer *source;
  int64_t count;
  const double *points;
  gpuopt_de_score *scores;
} batch;

static void warn_of_rejection(const scorer *source) {
  if (source->optimizer->warned) return;
  source->optimizer->warned = true;
  lua_State *L = source->call->L;
  const char *error = luaL_tolstring(L, -1, NULL);
  gpuopt_context_log(source->call->ctx, GPUOPT_LOG_WARNING,
                     lua_pushfstring(L, "%s: points at which %s fails are rejected; the first error: %s",
                                     source->call->name, source->what, error));
}

/* Calls the function on the stack. False if it failed, and its points are to be rejected. */
static bool call_script(const scorer *source, int arguments, int results) {
  lua_State *L = source->call->L;
  if (!source->optimizer->settings.reject_errors) {
    lua_call(L, arguments, results);
    return true;
  }
  int outcome = lua_pcall(L, arguments, results, 0);
  if (outcome == LUA_OK) return true;
  if (outcome != LUA_ERRRUN || interpreter_is_exiting(L)) lua_error(L);
  warn_of_rejection(source);
  return false;
}

static const gpuopt_de_score rejected = {.value = NAN};

static int score_each(lua_State *L) {
  const batch *work = lua_touserdata(L, 1);
  const scorer *source = work->source;
  int dimension = source->optimizer->dimension;
  call_push_kept(source->call, source->function);
  for (int64_t i = 0; i < work->count; i++, lua_settop(L, 2)) {
    lua_pushvalue(L, 2);
    for (int copy = 0; copy < source->tables; copy++)
      value_push_numbers(L, dimension, work->points + i * dimension);
    work->scores[i] = call_script(source, source->tables, 3)
                          ? (gpuopt_de_score){lua_tonumber(L, 3), lua_tonumber(L, 4), lua_tonumber(L, 5)}
                          : rejected;
  }
  return 0;
}

/* Nothing here is handed to the call, which may last for any number of generations. */
static void push_members(lua_State *L, const batch *work) {
  script_call *call = work->source->call;
  const int64_t shape[] = {work->count, work->source->optimizer->dimension};
  gpuopt_array **members = handle_push_unowned(L, &array_type);
  CALL_ENGINE(call, gpuopt_array_new(call->ctx, 2, shape, GPUOPT_F64, "cpu", members));
  double *column = lua_newuserdatauv(L, work->count * sizeof *column, 0);
  for (int64_t variable = 0; variable < shape[1]; variable++) {
    for (int64_t i = 0; i < work->count; i++) column[i] = work->points[i * shape[1] + variable];
    call_check(call, gpuopt_array_write(*members, variable * work->count, work->count, column));
  }
  lua_pop(L, 1);
}

static int score_together(lua_State *L) {
  const batch *work = lua_touserdata(L, 1);
  call_push_kept(work->source->call, work->source->function);
  push_members(L, work);
  lua_pushinteger(L, work->count);
  if (call_script(work->source, 2, 1))
    memcpy(work->scores, lua_tostring(L, -1), work->count * sizeof *work->scores);
  else
    for (int64_t i = 0; i < work->count; i++) work->scores[i] = rejected;
  return 0;
}

static gpuopt_status score(void *user, int64_t count, const double *points, gpuopt_de_score *scores) {
  const scorer *source = user;
  if (count == 0) return GPUOPT_OK;
  batch work = {source, count, points, scores};
  return callback_protect(source->call, true, source->compilable ? score_each : score_together, &work);
}

/* A reference to a field of the table at `index`, or 0 for nil. */
static int keep_field(script_call *call, int index, const char *key) {
  return lua_getfield(call->L, index, key) == LUA_TNIL ? 0 : call_keep(call, -1, NULL, NULL);
}

gpuopt_de_objective de_objective(script_call *call, de_optimizer *self, int driver) {
  lua_State *L = call->L;
  int top = lua_gettop(L), table = top + 1;
  gpuopt_de_objective objective = {0};
  call->split_callback = self->split;
  if (lua_getfield(L, driver, "scorer") == LUA_TTABLE) {
    scorer *source = call_scratch(call, 1, sizeof *source);
    *source = (scorer){.call = call, .optimizer = self};
    source->function = keep_field(call, table, "checked");
    source->compilable = keep_field(call, table, "compilable");
    source->count = keep_field(call, table, "count");
    lua_getfield(L, table, "tables");
    source->tables = (int)lua_tointeger(L, -1);
    lua_getfield(L, table, "what");
    source->what = value_string(call, -1, "what");
    lua_getfield(L, table, "where");
    source->where = value_string(call, -1, "where");
    objective = (gpuopt_de_objective){.function = score, .user = source};
  }
  lua_settop(L, top);
  return objective;
}

double de_least(script_call *call, const de_optimizer *self, double number) {
  if (self->split) call_check(call, gpuopt_comm_allreduce(call->ctx, &number, 1, GPUOPT_MIN));
  return number;
}

typedef struct compilation {
  gpuopt_de_objective *objective;
  int samples;
} compilation;

static int compile_protected(lua_State *L) {
  const compilation *work = lua_touserdata(L, 1);
  const scorer *source = work->objective->user;
  const de_optimizer *self = source->optimizer;
  const compile_request request = {.what = source->what,
                                   .mode = self->settings.compile,
                                   .inputs = self->dimension,
                                   .tables = source->tables,
                                   .outputs = 3,
                                   .max_steps = self->settings.max_steps,
                                   .sample_count = work->samples,
                                   .samples = self->samples,
                                   .where = source->where};
  luaL_checkstack(L, 4 * LUA_MINSTACK, NULL);
  call_push_kept(source->call, source->compilable);
  work->objective->program = compile_function(source->call, 2, &request);
  return 0;
}

/* The functions may capture other values on each rank, so that only some ranks compile them, or fail. */
void de_compile(gpuopt_de_objective *objective, int samples) {
  enum { FAILED, IN_LUA, COMPILED };
  const scorer *source = objective->user;
  if (!source || !source->compilable) return;
  compilation work = {objective, samples};
  /* A warning is logged once for each text, so the text must not name the method that met it. */
  const char *operation = source->call->name;
  source->call->name = "de";
  gpuopt_status status = callback_protect(source->call, true, compile_protected, &work);
  source->call->name = operation;
  int own = status != GPUOPT_OK ? FAILED : objective->program ? COMPILED : IN_LUA;
  int agreed = (int)de_least(source->call, source->optimizer, own);
  if (agreed == FAILED) callback_check(source->call, GPUOPT_INVALID);
  if (agreed == IN_LUA) objective->program = NULL;
}

typedef struct census {
  const scorer *source;
  double counts[2];
} census;

static int count_protected(lua_State *L) {
  census *work = lua_touserdata(L, 1);
  const de_optimizer *self = work->source->optimizer;
  call_push_kept(work->source->call, work->source->count);
  value_push_numbers(L, self->dimension, self->samples);
  lua_call(L, 1, 2);
  for (int i = 0; i < 2; i++) work->counts[i] = lua_isnil(L, i - 2) ? -1 : lua_tonumber(L, i - 2);
  return 0;
}

void de_count_conditions(const gpuopt_de_objective *objective, gpuopt_de_checkpoint *checkpoint) {
  const scorer *source = objective->user;
  census work = {source, {INFINITY, INFINITY}};
  const bool first = !source->optimizer->split || gpuopt_comm_rank(source->call->ctx) == 0;
  const gpuopt_status status =
      first ? callback_protect(source->call, true, count_protected, &work) : GPUOPT_OK;
  if (de_least(source->call, source->optimizer, !status) == 0) callback_check(source->call, GPUOPT_INVALID);
  checkpoint->constraints = (int64_t)de_least(source->call, source->optimizer, work.counts[0]);
  checkpoint->equalities = (int64_t)de_least(source->call, source->optimizer, work.counts[1]);
}

/* Numbers with one row for each member, column after column. */
typedef struct columns {
  int64_t rows, count;
  const double *values;
} columns;

/* `rows` is negative if any number of them will do. */
static columns read_columns(script_call *call, int index, const char *what, int64_t rows) {
  const gpuopt_array *array = array_input(call, index, what);
  int ndim = gpuopt_array_ndim(array);
  const int64_t *shape = gpuopt_array_shape(array);
  if (ndim < 1 || ndim > 2 || (rows >= 0 && shape[0] != rows))
    call_invalid(call, "%s has shape %s; it must have one row for each of the %smembers", what,
                 array_shape_text(call, ndim, shape),
                 rows < 0 ? "" : call_format(call, "%lld ", (long long)rows));
  double *values = call_scratch(call, gpuopt_array_size(array), sizeof *values);
  CALL_ENGINE(call, gpuopt_array_read(array, 0, gpuopt_array_size(array), values));
  return (columns){shape[0], ndim == 2 ? shape[1] : 1, values};
}

static columns read_optional_columns(script_call *call, int index, const char *what, int64_t rows) {
  return lua_isnil(call->L, index) ? (columns){0} : read_columns(call, index, what, rows);
}

int de_pack_scores(script_call *call) {
  call->name = value_string(call, 1, "the operation");
  columns values = read_columns(call, 3, "values", luaL_optinteger(call->L, 2, -1));
  if (values.count != 1)
    call_invalid(call, "values has %lld columns; give one number for each member", (long long)values.count);
  int64_t rows = values.rows;
  columns constraints = read_optional_columns(call, 4, "constraints", rows);
  columns equalities = read_optional_columns(call, 5, "equalities", rows);

  gpuopt_de_score *scores = call_scratch(call, rows, sizeof *scores);
  for (int64_t i = 0; i < rows; i++) {
    scores[i].value = values.values[i];
    for (int64_t column = 0; column < constraints.count; column++) {
      double g = constraints.values[column * rows + i];
      if (!(g <= 0)) scores[i].excess += g;
    }
    for (int64_t column = 0; column < equalities.count; column++) {
      double h = fabs(equalities.values[column * rows + i]);
      if (h > scores[i].imbalance || isnan(h)) scores[i].imbalance = h;
    }
  }
  lua_pushlstring(call->L, (const char *)scores, rows * sizeof *scores);
  return 1;
}

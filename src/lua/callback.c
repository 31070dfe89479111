#include "callback.h"

#include "error.h"
#include "value.h"

#include <stdio.h>
#include <string.h>

#define SHOWN_INPUTS 4

typedef struct callback {
  script_call *call;
  callback_options options;
  int function;
} callback;

typedef struct batch {
  const callback *source;
  int64_t count;
  const double *const *inputs;
  double *results;
} batch;

static void *callback_new(script_call *call, int index, callback_options options) {
  if (!lua_isfunction(call->L, index)) value_refuse(call, index, options.what, "a function");
  callback *self = call_scratch(call, 1, sizeof *self);
  *self = (callback){call, options, call_keep(call, index, NULL, NULL)};
  call->split_callback |= options.split;
  return self;
}

static _Noreturn void refuse_result(const batch *work, int64_t position) {
  script_call *call = work->source->call;
  const callback_options *options = &work->source->options;
  const char *result = value_describe(call, -1), *inputs = "";
  for (int i = 0; i < options->inputs && i < SHOWN_INPUTS; i++)
    inputs = call_format(call, "%s%s%g", inputs, i ? ", " : "", work->inputs[i][position]);
  call_invalid(call, "%s returned %s for (%s%s); it must return %s", options->what, result, inputs,
               options->inputs > SHOWN_INPUTS ? ", ..." : "",
               options->predicate ? "true or false" : "a number");
}

static int run_batch(lua_State *L) {
  const batch *work = lua_touserdata(L, 1);
  const callback_options *options = &work->source->options;
  luaL_checkstack(L, options->inputs + LUA_MINSTACK, NULL);
  call_push_kept(work->source->call, work->source->function);
  for (int64_t i = 0; i < work->count; i++) {
    lua_pushvalue(L, 2);
    for (int input = 0; input < options->inputs; input++) lua_pushnumber(L, work->inputs[input][i]);
    lua_call(L, options->inputs, 1);
    /* A predicate may not return a number: 0 is true in Lua, which is seldom what was meant. */
    int type = lua_type(L, -1);
    if (type != LUA_TBOOLEAN && type != (options->predicate ? LUA_TNIL : LUA_TNUMBER)) refuse_result(work, i);
    work->results[i] = type == LUA_TNUMBER ? lua_tonumber(L, -1) : lua_toboolean(L, -1);
    lua_pop(L, 1);
  }
  return 0;
}

/* Runs before the stack unwinds, so the error table's traceback reaches into the script's function. */
static int add_traceback(lua_State *L) {
  if (lua_type(L, 1) != LUA_TSTRING) return 1;
  const char *message = lua_tostring(L, 1);
  /* With no position before it, this is luaL_checkstack's word for a stack that could not grow. */
  error_push(L, strcmp(message, "stack overflow") == 0 ? GPUOPT_MEMORY : GPUOPT_INVALID, message);
  return 1;
}

gpuopt_status callback_protect(script_call *call, bool split, lua_CFunction body, void *work) {
  lua_State *L = call->L;
  if (call->callback_error) return GPUOPT_INVALID;

  lua_pushcfunction(L, add_traceback);
  lua_pushcfunction(L, body);
  lua_pushlightuserdata(L, work);
  call->state->split_callbacks += split;
  int outcome = lua_pcall(L, 1, 0, -3);
  call->state->split_callbacks -= split;
  if (outcome == LUA_OK) {
    lua_pop(L, 1);
    return GPUOPT_OK;
  }
  call->callback_error = lua_gettop(L);
  return GPUOPT_INVALID;
}

static gpuopt_status callback_evaluate(void *user, int64_t count, const double *const *inputs,
                                       double *results) {
  const callback *self = user;
  batch work = {self, count, inputs, results};
  return callback_protect(self->call, self->options.split, run_batch, &work);
}

typedef struct failure {
  gpuopt_status status;
  char message[ERROR_MESSAGE_NBYTES];
} failure;

static failure describe_own_failure(script_call *call) {
  lua_State *L = call->L;
  failure own = {.status = error_status(L, call->callback_error)};
  if (own.status != GPUOPT_OK && lua_getfield(L, call->callback_error, "message") == LUA_TSTRING) {
    snprintf(own.message, sizeof own.message, "%s", lua_tostring(L, -1));
  } else {
    own.status = GPUOPT_INVALID;
    snprintf(own.message, sizeof own.message, "%s: the function raised an error on rank %d", call->name,
             gpuopt_comm_rank(call->ctx));
  }
  return own;
}

/* Gives all ranks the error of the lowest on which a callback failed. A rank keeps a value of the script's
 * own. */
static void raise_first_failure(script_call *call) {
  int rank = gpuopt_comm_rank(call->ctx), ranks = gpuopt_comm_ranks(call->ctx);
  double first = call->callback_error ? rank : ranks;
  call_check(call, gpuopt_comm_allreduce(call->ctx, &first, 1, GPUOPT_MIN));
  if (first == ranks) return;

  failure shared = first == rank ? describe_own_failure(call) : (failure){0};
  call_check(call, gpuopt_comm_broadcast(call->ctx, &shared, sizeof shared, (int)first));
  if (call->callback_error && (first == rank || error_status(call->L, call->callback_error) == GPUOPT_OK))
    return;
  error_push(call->L, shared.status, shared.message);
  lua_error(call->L);
}

void callback_check(script_call *call, gpuopt_status status) {
  if (status == GPUOPT_OK) return;
  char message[ERROR_MESSAGE_NBYTES];
  snprintf(message, sizeof message, "%s", gpuopt_context_message(call->ctx));
  if (call->split_callback) raise_first_failure(call);
  if (!call->callback_error) error_raise(call->L, status, message);
  lua_pushvalue(call->L, call->callback_error);
  lua_error(call->L);
}

void option_compile_mode(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  lua_State *L = call->L;
  if (lua_isboolean(L, index))
    *(compile_mode *)target = lua_toboolean(L, index) ? COMPILE_TRY : COMPILE_NEVER;
  else if (lua_type(L, index) == LUA_TSTRING && strcmp(lua_tostring(L, index), "require") == 0)
    *(compile_mode *)target = COMPILE_REQUIRE;
  else
    value_refuse(call, index, what, "true, false or \"require\"");
}

typedef struct compilation {
  script_call *call;
  compile_request request;
  const gpuopt_program *program;
} compilation;

static int compile_protected(lua_State *L) {
  compilation *work = lua_touserdata(L, 1);
  work->program = compile_function(work->call, 2, &work->request);
  return 0;
}

/* What a function has captured may differ between ranks, and so may whether it compiles. */
static void compile_on_all_ranks(compilation *work, int index) {
  script_call *call = work->call;
  lua_pushcfunction(call->L, compile_protected);
  lua_pushlightuserdata(call->L, work);
  lua_pushvalue(call->L, index);
  if (lua_pcall(call->L, 2, 0, 0) != LUA_OK) call->callback_error = lua_gettop(call->L);
  raise_first_failure(call);
  if (!call->callback_error) return;
  lua_pushvalue(call->L, call->callback_error);
  lua_error(call->L);
}

gpuopt_function callback_function(script_call *call, int index, callback_options options, compile_mode mode,
                                  const double *samples) {
  index = lua_absindex(call->L, index);
  void *user = callback_new(call, index, options);
  compilation work = {.call = call,
                      .request = {.what = options.what,
                                  .mode = mode,
                                  .inputs = options.inputs,
                                  .outputs = 1,
                                  .booleans = !options.predicate,
                                  .predicate = options.predicate,
                                  .sample_count = samples ? CALLBACK_SAMPLES : 0,
                                  .samples = samples}};
  if (options.split && mode == COMPILE_REQUIRE)
    compile_on_all_ranks(&work, index);
  else
    work.program = compile_function(call, index, &work.request);
  return (gpuopt_function){callback_evaluate, user, work.program};
}

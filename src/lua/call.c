#include "call.h"

#include "core/deferral.h"
#include "error.h"
#include "value.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_HEADROOM ((size_t)64 << 20)
#define STACK_ROOM 64

typedef struct deferred {
  struct deferred *next;
  void *object;
  void (*release)(void *object);
  void (*finish)(void *object, bool failed);
  int reference;
} deferred;

static const char state_key;
/* In the registry: the number of open deferrals, by weakly held coroutine. */
static const char deferrals_key;

static int close_state(lua_State *L) {
  binding_state *state = lua_touserdata(L, 1);
  gpuopt_context_release(state->ctx);
  state->ctx = NULL;
  state->closed = true;
  return 0;
}

binding_state *binding_state_find(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  binding_state *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
}

binding_state *binding_state_new(lua_State *L) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  value_set_string(L, "__mode", "k");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &deferrals_key);

  binding_state *state = lua_newuserdatauv(L, sizeof *state, 0);
  *state = (binding_state){.watermark = MIN_HEADROOM};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_state);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
  return state;
}

/* Garbage may grow by half of what is live, and by enough to pay for a pass over Lua's own heap. */
static size_t next_watermark(lua_State *L, size_t used) {
  int heap_kib = lua_gc(L, LUA_GCCOUNT);
  size_t headroom = used / 2 + (heap_kib > 0 ? (size_t)heap_kib << 11 : 0);
  return used + (headroom > MIN_HEADROOM ? headroom : MIN_HEADROOM);
}

/* Lua's collector sees only the few bytes of a handle, not the array behind it. */
static void collect_above_watermark(lua_State *L, binding_state *state) {
  bool collect = gpuopt_context_memory(state->ctx).used > state->watermark && lua_gc(L, LUA_GCISRUNNING) == 1;
  if (collect) lua_gc(L, LUA_GCCOLLECT);
  size_t watermark = next_watermark(L, gpuopt_context_memory(state->ctx).used);
  if (collect || watermark < state->watermark) state->watermark = watermark;
}

static void run_deferred(script_call *call, bool failed) {
  while (call->deferred) {
    deferred *entry = call->deferred;
    call->deferred = entry->next;
    if (entry->release) entry->release(entry->object);
    if (entry->finish) entry->finish(entry->object, failed);
    luaL_unref(call->L, LUA_REGISTRYINDEX, entry->reference);
    free(entry);
  }
}

void call_take_arguments(script_call *call, int count) {
  for (int index = count + 1; index <= lua_gettop(call->L); index++)
    if (!lua_isnil(call->L, index))
      call_invalid(call, "%s is an argument too many; if a call gave it as a further result, put that in ()",
                   value_describe(call, index));
  lua_settop(call->L, count);
}

void call_defer_cancelling(script_call *call, bool defer) {
  lua_State *L = call->L;
  const bool is_main = lua_pushthread(L);
  const int thread = lua_gettop(L);
  if (is_main) {
    gpuopt_defer_cancelling(call->ctx, defer);
  } else {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &deferrals_key);
    lua_pushvalue(L, thread);
    lua_rawget(L, -2);
    const lua_Integer open = lua_tointeger(L, -1) + (defer ? 1 : -1);
    lua_pushvalue(L, thread);
    if (open > 0)
      lua_pushinteger(L, open);
    else
      lua_pushnil(L);
    lua_rawset(L, thread + 1);
    call->state->has_deferring_coroutines = true;
  }
  lua_settop(L, thread - 1);
}

static bool a_coroutine_defers(lua_State *L) {
  const int top = lua_gettop(L);
  bool found = false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &deferrals_key);
  for (lua_pushnil(L); !found && lua_next(L, top + 1); lua_pop(L, 1))
    found = lua_status(lua_tothread(L, -2)) == LUA_OK;
  lua_settop(L, top);
  return found;
}

typedef struct invocation {
  script_call call;
  const binding *function;
} invocation;

static int run_protected(lua_State *L) {
  invocation *current = lua_touserdata(L, -1);
  lua_pop(L, 1);
  luaL_checkstack(L, STACK_ROOM, NULL);
  if (current->function->arguments != CALL_VARIADIC)
    call_take_arguments(&current->call, current->function->arguments);
  if (!current->call.ctx) call_invalid(&current->call, "the Lua state is being closed");
  return current->function->run(&current->call);
}

static int dispatch(lua_State *L) {
  binding_state *state = lua_touserdata(L, lua_upvalueindex(1));
  const binding *function = lua_touserdata(L, lua_upvalueindex(2));
  const char *name = lua_tostring(L, lua_upvalueindex(3));
  invocation current = {
      {.L = L, .ctx = state->ctx, .state = state, .name = name, .variant = function->variant}, function};

  const bool defers = state->has_deferring_coroutines && state->ctx && a_coroutine_defers(L);
  if (defers) gpuopt_defer_cancelling(state->ctx, true);
  lua_pushcfunction(L, run_protected);
  lua_insert(L, 1);
  lua_pushlightuserdata(L, &current);
  int outcome = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  if (defers) gpuopt_defer_cancelling(state->ctx, false);
  char last_name[101]; /* a function may have renamed the call, in scratch memory */
  if (outcome == LUA_ERRMEM) {
    snprintf(last_name, sizeof last_name, "%s", current.call.name);
    current.call.name = last_name;
  }
  run_deferred(&current.call, outcome != LUA_OK);
  if (outcome == LUA_ERRMEM) call_fail(&current.call, GPUOPT_MEMORY, "Lua ran out of memory");
  if (outcome != LUA_OK) return lua_error(L);
  collect_above_watermark(L, state);
  return lua_gettop(L);
}

void binding_push(lua_State *L, const binding *function, const char *name) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  lua_pushlightuserdata(L, (void *)function);
  lua_pushstring(L, name);
  lua_pushcclosure(L, dispatch, 3);
}

void binding_set_all(lua_State *L, const binding *functions, const char *prefix) {
  for (; functions && functions->key; functions++) {
    binding_push(L, functions, lua_pushfstring(L, "%s%s", prefix, functions->key));
    lua_setfield(L, -3, functions->key);
    lua_pop(L, 1);
  }
}

static deferred *defer(script_call *call) {
  deferred *entry = malloc(sizeof *entry);
  if (!entry) call_fail(call, GPUOPT_MEMORY, "the host is out of memory");
  *entry = (deferred){.next = call->deferred, .reference = LUA_NOREF};
  return call->deferred = entry;
}

void *call_own(script_call *call, void (*release)(void *object)) {
  deferred *entry = defer(call);
  entry->release = release;
  return &entry->object;
}

int call_keep(script_call *call, int index, void (*finish)(void *object, bool failed), void *object) {
  deferred *entry = defer(call);
  lua_pushvalue(call->L, index);
  entry->reference = luaL_ref(call->L, LUA_REGISTRYINDEX);
  entry->finish = finish;
  entry->object = object;
  return entry->reference;
}

void call_push_kept(script_call *call, int reference) { lua_rawgeti(call->L, LUA_REGISTRYINDEX, reference); }

void *call_scratch(script_call *call, size_t count, size_t size) {
  void **block = call_own(call, free);
  *block = calloc(count ? count : 1, size);
  if (!*block) call_fail(call, GPUOPT_MEMORY, "the host has no room for %.0f bytes", (double)count * size);
  return *block;
}

const char *call_format(script_call *call, const char *format, ...) {
  char **text = call_own(call, free);
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(text, format, arguments);
  va_end(arguments);
  if (length >= 0) return *text;
  *text = NULL;
  call_fail(call, GPUOPT_MEMORY, "the host is out of memory");
}

void call_fail(script_call *call, gpuopt_status status, const char *format, ...) {
  char message[ERROR_MESSAGE_NBYTES];
  int start = snprintf(message, sizeof message, "%.100s: ", call->name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + start, sizeof message - start, format, arguments);
  va_end(arguments);
  error_raise(call->L, status, message);
}

void call_check(script_call *call, gpuopt_status status) {
  if (status == GPUOPT_OK) return;
  /* Building the error can run a finalizer that uses the context and replaces its message. */
  char message[ERROR_MESSAGE_NBYTES];
  snprintf(message, sizeof message, "%s", gpuopt_context_message(call->ctx));
  error_raise(call->L, status, message);
}

bool call_reclaims(script_call *call, gpuopt_status status) {
  call->status = status;
  if (status != GPUOPT_MEMORY) return false;
  lua_gc(call->L, LUA_GCCOLLECT);
  return true;
}

bool call_is_split(const script_call *call, const gpuopt_grid *grid) {
  return grid && gpuopt_comm_ranks(call->ctx) > 1 && !gpuopt_grid_describe(grid)->self;
}

void call_require_all_ranks(script_call *call) {
  if (gpuopt_comm_ranks(call->ctx) == 1) return;
  if (call->state->split_callbacks > 0)
    call_invalid(
        call,
        "this needs all ranks at once, but is inside a function that each rank runs for its own "
        "cells or points; do it beforehand, read from a:gather(), or make the grid with comm = \"self\"");
  if (lua_gc(call->L, LUA_GCISRUNNING) < 0)
    call_invalid(call,
                 "this needs all ranks at once, but is inside a finalizer; use __close instead of __gc");
}

void call_require_ranks_of(script_call *call, const gpuopt_grid *grid) {
  if (call_is_split(call, grid)) call_require_all_ranks(call);
}

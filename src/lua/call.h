/* One call from a script into the engine.
 *
 * A Lua error skips C clean-up, and any Lua allocation may run a script's finalizer, which may free anything.
 * So every bound function runs under lua_pcall, and hands whatever it acquires or relies on to its `call`,
 * which lets go of it afterwards however the function ended. A bound function may raise an error anywhere.
 */
#ifndef GPUOPT_LUA_CALL_H
#define GPUOPT_LUA_CALL_H

#include <gpuopt/gpuopt.h>

#include <lauxlib.h>
#include <lua.h>

#define CALL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* What the binding keeps for each Lua state. */
typedef struct binding_state {
  gpuopt_context *ctx; /* a share; NULL once the Lua state is closing */
  bool closed;
  size_t watermark;              /* engine bytes in use above which Lua's garbage is collected */
  int split_callbacks;           /* running Lua callbacks that each rank calls for its own part of a field */
  bool has_deferring_coroutines; /* or has had; see call_defer_cancelling */
} binding_state;

typedef struct script_call {
  lua_State *L;
  gpuopt_context *ctx;
  binding_state *state;
  const char *name; /* "array:get"; starts the call's messages */
  int variant;      /* of the binding */
  gpuopt_status status;
  int callback_error;  /* the stack index of the error that a callback raised, or 0 */
  bool split_callback; /* the call has a callback that may fail on some ranks only */
  struct deferred *deferred;
} script_call;

#define CALL_VARIADIC (-1)

/* A function that scripts can call. Lists of them end with a zeroed entry. */
typedef struct binding {
  const char *key;
  int (*run)(script_call *call); /* returns the number of results, as a lua_CFunction does */
  int arguments;                 /* for call_take_arguments, unless CALL_VARIADIC */
  int variant;                   /* tells apart bindings that share `run` */
} binding;

/* The state's record, or NULL before binding_state_new, whose caller then sets `ctx`. */
binding_state *binding_state_find(lua_State *L);
binding_state *binding_state_new(lua_State *L);

/* Pushes a bound function. `function` must outlive the Lua state. */
void binding_push(lua_State *L, const binding *function, const char *name);
/* Sets each function in the table on top of the stack, and names it `prefix` followed by its key. */
void binding_set_all(lua_State *L, const binding *functions, const char *prefix);

/* Pads the arguments with nil to `count`, and refuses any beyond it but nil. */
void call_take_arguments(script_call *call, int count);

/* Gives the address of a pointer, at first NULL, to be passed to `release` when the call ends. */
void *call_own(script_call *call, void (*release)(void *object));
/* Keeps the value at `index` from the collector until the call ends. Then `finish`, unless NULL, receives
 * `object` and whether the call failed. Returns a reference for call_push_kept, which is never 0. */
int call_keep(script_call *call, int index, void (*finish)(void *object, bool failed), void *object);
void call_push_kept(script_call *call, int reference);
/* Zeroed memory and formatted text that last until the call ends. */
void *call_scratch(script_call *call, size_t count, size_t size);
const char *call_format(script_call *call, const char *format, ...) CALL_PRINTF(2);

/* Raises an error table whose message starts with the call's name. */
_Noreturn void call_fail(script_call *call, gpuopt_status status, const char *format, ...) CALL_PRINTF(3);
#define call_invalid(call, ...) call_fail(call, GPUOPT_INVALID, __VA_ARGS__)
/* Raises the context's message unless `status` is GPUOPT_OK. */
void call_check(script_call *call, gpuopt_status status);

/* Stores `status` in the call. If it is GPUOPT_MEMORY, collects Lua's garbage and returns true. */
bool call_reclaims(script_call *call, gpuopt_status status);
/* The status of an engine call, which is made again after a collection if memory ran out. The second try does
 * not depend on what was collected, so all ranks make it. */
#define CALL_RETRYING(call, expression) (call_reclaims(call, expression) ? (expression) : (call)->status)
#define CALL_ENGINE(call, expression) call_check(call, CALL_RETRYING(call, expression))

/* gpuopt_defer_cancelling, for a pair that spans calls. A coroutine may yield or fail inside one and never
 * close it, so its pairs hold only while it runs or waits for another that it has resumed. */
void call_defer_cancelling(script_call *call, bool defer);

/* Whether several ranks share the grid. False for NULL. */
bool call_is_split(const script_call *call, const gpuopt_grid *grid);
/* Precedes communication. Refuses it inside finalizers and split callbacks, which run at different times on
 * different ranks and would pair up the wrong messages. */
void call_require_all_ranks(script_call *call);
/* The same, if the grid is split. */
void call_require_ranks_of(script_call *call, const gpuopt_grid *grid);

#endif

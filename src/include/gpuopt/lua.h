/* The engine in a Lua 5.4 state: the host's own, or one that it asks for. A state serves the thread that its
 * context serves. Only running a script communicates, and only as far as the script does. */
#ifndef GPUOPT_LUA_H
#define GPUOPT_LUA_H

#include <gpuopt/array.h>

struct lua_State;

/* Makes `require "gpuopt"` work in a state whose standard libraries are open. Its globals and collector mode
 * stay as they are. It takes a share of `ctx` until it is closed. A state serves one context: a second call
 * is GPUOPT_INVALID. Raises no Lua error, and leaves no message on the context. */
GPUOPT_API gpuopt_status gpuopt_lua_open(struct lua_State *L, gpuopt_context *ctx);

/* A new state with the standard libraries and gpuopt. As in the program, it loads no binary chunks and
 * math.random has a fixed seed. Its os.exit ends the script, not the process. */
GPUOPT_API gpuopt_status gpuopt_lua_new(gpuopt_context *ctx, struct lua_State **L);
/* lua_close, for a host without Lua's headers. Accepts NULL. */
GPUOPT_API void gpuopt_lua_close(struct lua_State *L);

/* These four work in either kind of state, raise no Lua error and leave the stack as it was. A script's error
 * gives its kind (GPUOPT_INVALID if it has none), and leaves the message and traceback on the context. */

/* Sets `arg`, and lets `require` find modules beside the script. `argv` holds the arguments alone. */
GPUOPT_API gpuopt_status gpuopt_lua_run_file(struct lua_State *L, const char *path, int argc,
                                             const char *const *argv);
GPUOPT_API gpuopt_status gpuopt_lua_run_string(struct lua_State *L, const char *code);
/* Gives a global a share of `array`, or makes it nil for NULL. */
GPUOPT_API gpuopt_status gpuopt_lua_set_array(struct lua_State *L, const char *name, gpuopt_array *array);
/* A share of the array in a global. */
GPUOPT_API gpuopt_status gpuopt_lua_get_array(struct lua_State *L, const char *name, gpuopt_array **array);

/* Pushes `array`, which must belong to the state's context, without copying it. The Lua value takes a share
 * of its own. Like lua_newuserdatauv, it may raise a Lua error. */
GPUOPT_API void gpuopt_lua_push_array(struct lua_State *L, gpuopt_array *array);

/* The array at `index`, or NULL if the value is something else or has been freed. It is borrowed: retain it
 * before running Lua code that could free it. */
GPUOPT_API gpuopt_array *gpuopt_lua_to_array(struct lua_State *L, int index);

/* The module's entry for Lua's own loader. Without gpuopt_lua_open it makes a context with the default
 * options, which logs to stderr. */
GPUOPT_API int luaopen_gpuopt(struct lua_State *L);

#endif

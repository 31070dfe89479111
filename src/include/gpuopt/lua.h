/* The engine inside a host's Lua 5.4 state. The state's standard libraries must be open. The library leaves
 * the host's globals, signals and collector mode alone. */
#ifndef GPUOPT_LUA_H
#define GPUOPT_LUA_H

#include <gpuopt/array.h>

struct lua_State;

/* Makes `require "gpuopt"` work in the state, which takes a share of `ctx` until it is closed. A state serves
 * one context: a second call is GPUOPT_INVALID. Raises no Lua error, and leaves no message on the context. */
GPUOPT_API gpuopt_status gpuopt_lua_open(struct lua_State *L, gpuopt_context *ctx);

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

/* Userdata that own one engine object each. __gc, __close and :free() share one release, which may be
 * repeated and never communicates. An object that a running call relies on is released when that call ends.
 */
#ifndef GPUOPT_LUA_HANDLE_H
#define GPUOPT_LUA_HANDLE_H

#include "call.h"

/* Any list may be NULL. A property is called with the handle alone, and gives one value. */
typedef struct handle_type {
  const char *name; /* "array" */
  void (*release)(void *object);
  const binding *methods, *properties, *metamethods;
} handle_type;

/* Makes the type's metatable, once for each Lua state. */
void handle_register(lua_State *L, const handle_type *type);

/* Pushes an empty handle, with one user value, and gives the address of its pointer for a constructor to
 * fill. It is freed at once if the call fails. `grid`, unless NULL, is the grid on which the object works. */
void *handle_push(script_call *call, const handle_type *type, gpuopt_grid *grid);
/* The same outside a call. */
void *handle_push_unowned(lua_State *L, const handle_type *type);

/* Whether the value is a handle of the type, freed or not. */
bool handle_is(lua_State *L, int index, const handle_type *type);
/* Its object, borrowed until Lua next allocates, or NULL if it is freed or something else. */
void *handle_test(lua_State *L, int index, const handle_type *type);

/* The object at `index`, valid until the call ends, for work that is collective over its grid. Raises an
 * error that names `what` for a freed object or another value. A NULL `what` means the receiver of a method.
 */
void *handle_check(script_call *call, int index, const handle_type *type, const char *what);
/* The same for the receiver of a call that only looks at the object. */
void *handle_inspect(script_call *call, const handle_type *type);
/* The grid given to handle_push, for a handle that the call has checked. */
gpuopt_grid *handle_grid(script_call *call, int index);

#endif

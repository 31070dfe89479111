/* What the interpreters of hosts and of the program share. */
#ifndef GPUOPT_LUA_INTERPRETER_H
#define GPUOPT_LUA_INTERPRETER_H

#include <lua.h>
#include <stdbool.h>

/* Replaces the error on top of the stack with its message and traceback. For a message handler. */
int interpreter_describe_error(lua_State *L);
/* Makes `require` look in the script's folder first. */
void interpreter_search_beside(lua_State *L, const char *script);
/* Whether the script that a host runs has called os.exit, so that no error is to be got over. */
bool interpreter_is_exiting(lua_State *L);

#endif

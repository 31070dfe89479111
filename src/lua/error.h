/* Error tables: {kind, message, traceback}, which print, concatenate and match like their message. */
#ifndef GPUOPT_LUA_ERROR_H
#define GPUOPT_LUA_ERROR_H

#include <gpuopt/core.h>

#include <lua.h>

#define ERROR_MESSAGE_NBYTES 2048

/* Starts the chunk name of every embedded module. Errors point at the script that called it instead. */
#define ERROR_EMBEDDED_SOURCE "@[gpuopt]/"

/* Pushes an error with exactly this message, and the running function's traceback. */
void error_push(lua_State *L, gpuopt_status status, const char *message);
/* Raises an error whose message is preceded by the script's file and line. */
_Noreturn void error_raise(lua_State *L, gpuopt_status status, const char *message);
/* The status of the error table at `index`, or GPUOPT_OK for any other value. */
gpuopt_status error_status(lua_State *L, int index);
/* The status with this name, or GPUOPT_INVALID. Accepts NULL. */
gpuopt_status error_status_named(const char *kind);

#endif

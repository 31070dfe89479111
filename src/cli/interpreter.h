/* The program's Lua state. */
#ifndef GPUOPT_CLI_INTERPRETER_H
#define GPUOPT_CLI_INTERPRETER_H

#include "command.h"

#include <gpuopt/core.h>

#include <lua.h>

/* Runs `body` in a new state, with the command as a light userdata for its argument, then releases `ctx` and
 * ends the job. If `body` returns a string, that is the message of a failure. */
_Noreturn void interpreter_run(gpuopt_context *ctx, const command_line *command, lua_CFunction body);

/* As lua_pcall, but an error leaves a string, with its traceback. */
bool interpreter_call(lua_State *L, int arguments, int results);

/* The bodies of `gpuopt run` and `gpuopt repl`. */
int interpreter_run_script(lua_State *L);
int interpreter_run_prompt(lua_State *L);

#endif

#include "interpreter.h"

#include "../lua/interpreter.h"
#include "job.h"
#include "signals.h"

#include <gpuopt/lua.h>

#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool interpreter_call(lua_State *L, int arguments, int results) {
  int handler = lua_gettop(L) - arguments;
  lua_pushcfunction(L, interpreter_describe_error);
  lua_insert(L, handler);
  int outcome = lua_pcall(L, arguments, results, handler);
  lua_remove(L, handler);
  return outcome == LUA_OK;
}

/* Output that could not be written, as to a full disk, must not pass for success. */
static _Noreturn void end(job_ending ending, int code, const char *message) {
  if (code == 0 && (fflush(stdout) != 0 || ferror(stdout)))
    job_end(ending, EXIT_FAILURE, "cannot write to stdout");
  job_end(ending, code, message);
}

/* os.exit. Ending one rank without the others would hang or kill them. */
static int exit_job(lua_State *L) {
  int code = lua_isboolean(L, 1) ? !lua_toboolean(L, 1) : (int)(luaL_optinteger(L, 1, 0) & 0xff);
  signals_restore();
  if (lua_toboolean(L, 2)) lua_close(L);
  end(JOB_EXITED, code, NULL);
}

static int take_over_exit(lua_State *L) {
  lua_getglobal(L, "os");
  lua_pushcfunction(L, exit_job);
  lua_setfield(L, -2, "exit");
  return 0;
}

void interpreter_run(gpuopt_context *ctx, const command_line *command, lua_CFunction body) {
  lua_State *L;
  if (gpuopt_lua_new(ctx, &L) == GPUOPT_OK) lua_pushcfunction(L, take_over_exit);
  if (!L || lua_pcall(L, 0, 0, 0) != LUA_OK)
    job_end(JOB_FINISHED, EXIT_FAILURE, "there is not enough memory to start Lua");

  lua_pushcfunction(L, body);
  lua_pushlightuserdata(L, (void *)command);
  bool failed = lua_pcall(L, 1, 1, 0) != LUA_OK || !lua_isnil(L, -1);
  char message[8192];
  snprintf(message, sizeof message, "%s",
           lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the script failed");
  signals_restore();
  lua_close(L);
  gpuopt_context_release(ctx);
  end(JOB_FINISHED, failed ? EXIT_FAILURE : EXIT_SUCCESS, failed ? message : NULL);
}

/* As in the stock interpreter, the script is arg[0], and what precedes it has negative indices. */
static void set_arg(lua_State *L, const command_line *command) {
  lua_newtable(L);
  for (int i = 0; i < command->argc; i++) {
    lua_pushstring(L, command->argv[i]);
    lua_rawseti(L, -2, i - command->script);
  }
  lua_setglobal(L, "arg");
}

int interpreter_run_script(lua_State *L) {
  const command_line *command = lua_touserdata(L, 1);
  const char *script = command->argv[command->script];
  set_arg(L, command);
  interpreter_search_beside(L, script);
  if (luaL_loadfilex(L, script, "t") != LUA_OK) return 1;

  int count = command->argc - command->script - 1;
  luaL_checkstack(L, count + 1, "too many arguments");
  for (int i = 1; i <= count; i++) lua_pushstring(L, command->argv[command->script + i]);
  return interpreter_call(L, count, 0) ? 0 : 1;
}

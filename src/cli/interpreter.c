#include "interpreter.h"

#include "job.h"
#include "signals.h"

#include <gpuopt/lua.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANDOM_SEED 1

/* Whether a line of a traceback is a C function with no name, which tells a script's author nothing. */
static bool is_noise(const char *line, size_t length) {
  static const char nameless[] = "\n\t[C]: in ?";
  return length == strlen(nameless) && memcmp(line, nameless, length) == 0;
}

static void push_without_noise(lua_State *L, const char *text) {
  luaL_Buffer kept;
  luaL_buffinit(L, &kept);
  for (size_t length; *text; text += length) {
    length = 1 + strcspn(text + 1, "\n");
    if (!is_noise(text, length)) luaL_addlstring(&kept, text, length);
  }
  luaL_pushresult(&kept);
}

static int describe_error(lua_State *L) {
  bool printable = lua_isstring(L, 1) || luaL_getmetafield(L, 1, "__tostring") != LUA_TNIL;
  const char *message = printable ? luaL_tolstring(L, 1, NULL)
                                  : lua_pushfstring(L, "the script raised a %s value", luaL_typename(L, 1));
  if (lua_istable(L, 1) && lua_getfield(L, 1, "traceback") == LUA_TSTRING)
    lua_pushfstring(L, "%s\n%s", message, lua_tostring(L, -1));
  else
    luaL_traceback(L, L, message, 1);
  push_without_noise(L, lua_tostring(L, -1));
  return 1;
}

bool interpreter_call(lua_State *L, int arguments, int results) {
  int handler = lua_gettop(L) - arguments;
  lua_pushcfunction(L, describe_error);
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

/* Lua does not verify bytecode, so a damaged binary chunk can crash it. This keeps every loader to text. */
static const char text_only[] =
    "local load, loadfile, assert, package, searchpath = load, loadfile, assert, package, "
    "package.searchpath\n"
    "function _G.load(chunk, name, _, ...) return load(chunk, name, 't', ...) end\n"
    "function _G.loadfile(path, _, ...) return loadfile(path, 't', ...) end\n"
    "function _G.dofile(path) return assert(loadfile(path, 't'))() end\n"
    "package.searchers[2] = function(name)\n"
    "  local path, why = searchpath(name, package.path)\n"
    "  if not path then return why end\n"
    "  return assert(loadfile(path, 't')), path\n"
    "end\n";

static int prepare(lua_State *L) {
  luaL_openlibs(L);
  if (luaL_loadbufferx(L, text_only, strlen(text_only), "=[gpuopt]", "t") != LUA_OK) return lua_error(L);
  lua_call(L, 0, 0);
  lua_getglobal(L, "os");
  lua_pushcfunction(L, exit_job);
  lua_setfield(L, -2, "exit");
  lua_getglobal(L, "math");
  lua_getfield(L, -1, "randomseed");
  lua_pushinteger(L, RANDOM_SEED);
  lua_call(L, 1, 0);
  return 0;
}

void interpreter_run(gpuopt_context *ctx, const command_line *command, lua_CFunction body) {
  lua_State *L = luaL_newstate();
  if (L) lua_pushcfunction(L, prepare);
  if (!L || lua_pcall(L, 0, 0, 0) != LUA_OK || gpuopt_lua_open(L, ctx) != GPUOPT_OK)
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

static void search_beside(lua_State *L, const char *script) {
  int top = lua_gettop(L);
  const char *slash = strrchr(script, '/');
  const char *folder = slash ? lua_pushlstring(L, script, slash - script) : ".";
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "path");
  lua_pushfstring(L, "%s/?.lua;%s/?/init.lua;%s", folder, folder, lua_tostring(L, -1));
  lua_setfield(L, -3, "path");
  lua_settop(L, top);
}

int interpreter_run_script(lua_State *L) {
  const command_line *command = lua_touserdata(L, 1);
  const char *script = command->argv[command->script];
  set_arg(L, command);
  search_beside(L, script);
  if (luaL_loadfilex(L, script, "t") != LUA_OK) return 1;

  int count = command->argc - command->script - 1;
  luaL_checkstack(L, count + 1, "too many arguments");
  for (int i = 1; i <= count; i++) lua_pushstring(L, command->argv[command->script + i]);
  return interpreter_call(L, count, 0) ? 0 : 1;
}

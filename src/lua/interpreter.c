/* A Lua state made for a host, and the running of scripts in any state. */
#include "interpreter.h"

#include "array.h"
#include "core/context.h"
#include "error.h"

#include <gpuopt/lua.h>

#include <lualib.h>
#include <string.h>

#define RANDOM_SEED 1
#define EXIT_MESSAGE "the script called os.exit(%d)"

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

int interpreter_describe_error(lua_State *L) {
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

void interpreter_search_beside(lua_State *L, const char *script) {
  int top = lua_gettop(L);
  const char *slash = strrchr(script, '/');
  const char *folder = slash ? lua_pushlstring(L, script, slash - script) : ".";
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "path");
  const char *path = lua_isstring(L, -1) ? lua_tostring(L, -1) : "";
  const char *own = lua_pushfstring(L, "%s/?.lua;%s/?/init.lua;", folder, folder);
  if (!strstr(path, own)) {
    lua_pushfstring(L, "%s%s", own, path);
    lua_setfield(L, -4, "path");
  }
  lua_settop(L, top);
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

/* One protected call of a host's. */
typedef struct request {
  const char *text; /* a path, code or name */
  int argc;
  const char *const *argv;
  gpuopt_array *array;
  gpuopt_status status; /* of the error, where the handler sees none */
  lua_State *L;
  bool exiting;
  int exit_code;
} request;

/* The registry's key for the innermost request that is being served. */
static const char served;

static request *find_request(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &served);
  request *asked = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return asked;
}

static void set_request(lua_State *L, request *asked) {
  lua_pushlightuserdata(L, asked);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &served);
}

bool interpreter_is_exiting(lua_State *L) {
  const request *asked = find_request(L);
  return asked && asked->exiting;
}

static int raise_exit(lua_State *L, int code) { return luaL_error(L, EXIT_MESSAGE, code); }

/* A pcall may catch the exit, so each later instruction raises it again. Embedded modules may clean up. */
static void keep_exiting(lua_State *L, lua_Debug *frame) {
  if (!interpreter_is_exiting(L)) {
    lua_sethook(L, NULL, 0, 0);
    return;
  }
  lua_getinfo(L, "S", frame);
  if (strncmp(frame->source, ERROR_EMBEDDED_SOURCE, strlen(ERROR_EMBEDDED_SOURCE)) != 0)
    raise_exit(L, find_request(L)->exit_code);
}

static int exit_script(lua_State *L) {
  const int code = lua_isboolean(L, 1) ? !lua_toboolean(L, 1) : (int)(luaL_optinteger(L, 1, 0) & 0xff);
  request *asked = find_request(L);
  if (asked) {
    if (!asked->exiting) asked->exit_code = code;
    asked->exiting = true;
    lua_sethook(asked->L, keep_exiting, LUA_MASKCOUNT, 1);
    lua_sethook(L, keep_exiting, LUA_MASKCOUNT, 1);
  }
  return raise_exit(L, code);
}

static int prepare(lua_State *L) {
  luaL_openlibs(L);
  if (luaL_loadbufferx(L, text_only, strlen(text_only), "=[gpuopt]", "t") != LUA_OK) return lua_error(L);
  lua_call(L, 0, 0);
  lua_getglobal(L, "os");
  lua_pushcfunction(L, exit_script);
  lua_setfield(L, -2, "exit");
  lua_getglobal(L, "math");
  lua_getfield(L, -1, "randomseed");
  lua_pushinteger(L, RANDOM_SEED);
  lua_call(L, 1, 0);
  return 0;
}

gpuopt_status gpuopt_lua_new(gpuopt_context *ctx, lua_State **state) {
  lua_State *L = *state = luaL_newstate();
  if (L) lua_pushcfunction(L, prepare);
  if (L && lua_pcall(L, 0, 0, 0) == LUA_OK && gpuopt_lua_open(L, ctx) == GPUOPT_OK) return GPUOPT_OK;
  gpuopt_lua_close(L);
  *state = NULL;
  return gpuopt_fail(ctx, GPUOPT_MEMORY, "lua: there is not enough memory for a state");
}

void gpuopt_lua_close(lua_State *L) {
  if (L) lua_close(L);
}

static int handle_error(lua_State *L) {
  request *asked = lua_touserdata(L, lua_upvalueindex(1));
  const gpuopt_status status = error_status(L, 1);
  if (status) asked->status = status;
  return interpreter_describe_error(L);
}

/* Takes the body and the request. The handler is made here, since that may fail. */
static int run_handled(lua_State *L) {
  request *asked = lua_touserdata(L, 2);
  lua_pushvalue(L, 2);
  lua_pushcclosure(L, handle_error, 1);
  lua_insert(L, 1);
  const lua_Hook hook = lua_gethook(L);
  const int mask = lua_gethookmask(L), count = lua_gethookcount(L);
  request *outer = find_request(L);
  set_request(L, asked);
  const int outcome = lua_pcall(L, 1, 0, 1);
  set_request(L, outer);
  if (asked->exiting) lua_sethook(L, hook, mask, count);
  if (outcome == LUA_ERRMEM) asked->status = GPUOPT_MEMORY;
  return outcome != LUA_OK;
}

static gpuopt_status serve(lua_State *L, lua_CFunction body, request *asked) {
  if (!lua_checkstack(L, 4)) return GPUOPT_MEMORY;
  const binding_state *state = binding_state_find(L);
  if (!state || !state->ctx) return GPUOPT_INVALID;
  asked->status = GPUOPT_INVALID;
  asked->L = L;
  lua_pushcfunction(L, run_handled);
  lua_pushcfunction(L, body);
  lua_pushlightuserdata(L, asked);
  if (lua_pcall(L, 2, 1, 0) != LUA_OK) asked->status = GPUOPT_MEMORY;
  if (asked->exiting ? asked->exit_code == 0 : lua_isnil(L, -1))
    asked->status = GPUOPT_OK;
  else if (asked->exiting)
    asked->status = gpuopt_fail(state->ctx, GPUOPT_INVALID, EXIT_MESSAGE, asked->exit_code);
  else
    gpuopt_set_message(state->ctx, "%s",
                       lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the script failed");
  lua_pop(L, 1);
  return asked->status;
}

static int run_file(lua_State *L) {
  request *asked = lua_touserdata(L, 1);
  const int outcome = luaL_loadfilex(L, asked->text, "t");
  if (outcome == LUA_ERRFILE || outcome == LUA_ERRMEM)
    asked->status = outcome == LUA_ERRFILE ? GPUOPT_IO : GPUOPT_MEMORY;
  if (outcome != LUA_OK) return lua_error(L);
  luaL_checkstack(L, asked->argc + 8, "too many arguments");
  lua_newtable(L);
  for (int i = 0; i <= asked->argc; i++) {
    lua_pushstring(L, i == 0 ? asked->text : asked->argv[i - 1]);
    lua_rawseti(L, -2, i);
  }
  lua_setglobal(L, "arg");
  interpreter_search_beside(L, asked->text);
  for (int i = 0; i < asked->argc; i++) lua_pushstring(L, asked->argv[i]);
  lua_call(L, asked->argc, 0);
  return 0;
}

gpuopt_status gpuopt_lua_run_file(lua_State *L, const char *path, int argc, const char *const *argv) {
  return serve(L, run_file, &(request){.text = path, .argc = argc > 0 ? argc : 0, .argv = argv});
}

static int run_string(lua_State *L) {
  request *asked = lua_touserdata(L, 1);
  const int outcome = luaL_loadbufferx(L, asked->text, strlen(asked->text), "=script", "t");
  if (outcome == LUA_ERRMEM) asked->status = GPUOPT_MEMORY;
  if (outcome != LUA_OK) return lua_error(L);
  lua_call(L, 0, 0);
  return 0;
}

gpuopt_status gpuopt_lua_run_string(lua_State *L, const char *code) {
  return serve(L, run_string, &(request){.text = code});
}

static int set_array(lua_State *L) {
  const request *asked = lua_touserdata(L, 1);
  if (asked->array && ((const gpuopt_object *)asked->array)->ctx != binding_state_find(L)->ctx)
    return luaL_error(L, "the array for '%s' belongs to another context", asked->text);
  if (asked->array)
    gpuopt_lua_push_array(L, asked->array);
  else
    lua_pushnil(L);
  lua_setglobal(L, asked->text);
  return 0;
}

gpuopt_status gpuopt_lua_set_array(lua_State *L, const char *name, gpuopt_array *array) {
  return serve(L, set_array, &(request){.text = name, .array = array});
}

static int get_array(lua_State *L) {
  request *asked = lua_touserdata(L, 1);
  lua_getglobal(L, asked->text);
  asked->array = gpuopt_array_retain(gpuopt_lua_to_array(L, -1));
  return asked->array ? 0
                      : luaL_error(L, "the global '%s' is a %s value, not a live array", asked->text,
                                   luaL_typename(L, -1));
}

gpuopt_status gpuopt_lua_get_array(lua_State *L, const char *name, gpuopt_array **array) {
  request asked = {.text = name};
  const gpuopt_status status = serve(L, get_array, &asked);
  *array = asked.array;
  return status;
}

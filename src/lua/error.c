#include "error.h"

#include <lauxlib.h>
#include <string.h>

#define METATABLE "gpuopt.error"

static bool is_error(lua_State *L, int index) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return false;
  luaL_getmetatable(L, METATABLE);
  bool same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return same;
}

static void replace_errors_by_messages(lua_State *L) {
  for (int i = 1; i <= lua_gettop(L); i++) {
    if (!is_error(L, i)) continue;
    lua_pushliteral(L, "message");
    lua_rawget(L, i);
    lua_replace(L, i);
  }
}

static int to_string(lua_State *L) {
  replace_errors_by_messages(L);
  return 1;
}

static int concatenate(lua_State *L) {
  replace_errors_by_messages(L);
  lua_concat(L, 2);
  return 1;
}

static int length(lua_State *L) {
  replace_errors_by_messages(L);
  lua_len(L, 1);
  return 1;
}

static int call_string_method(lua_State *L) {
  replace_errors_by_messages(L);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

static int find_string_method(lua_State *L) {
  lua_pushliteral(L, "");
  lua_pushvalue(L, 2);
  if (lua_gettable(L, -2) != LUA_TFUNCTION) return 0;
  lua_pushcclosure(L, call_string_method, 1);
  return 1;
}

static void push_metatable(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__tostring", to_string},
                                         {"__concat", concatenate},
                                         {"__len", length},
                                         {"__index", find_string_method},
                                         {NULL, NULL}};
  if (!luaL_newmetatable(L, METATABLE)) return;
  luaL_setfuncs(L, metamethods, 0);
  lua_pushliteral(L, METATABLE);
  lua_setfield(L, -2, "__metatable");
}

void error_push(lua_State *L, gpuopt_status status, const char *message) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_createtable(L, 0, 3);
  lua_pushstring(L, gpuopt_status_name(status));
  lua_setfield(L, -2, "kind");
  lua_pushstring(L, message);
  lua_setfield(L, -2, "message");
  luaL_traceback(L, L, NULL, 1);
  lua_setfield(L, -2, "traceback");
  push_metatable(L);
  lua_setmetatable(L, -2);
}

static const char *push_script_position(lua_State *L) {
  lua_Debug frame;
  for (int level = 0; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    bool embedded = strncmp(frame.source, ERROR_EMBEDDED_SOURCE, strlen(ERROR_EMBEDDED_SOURCE)) == 0;
    if (frame.currentline > 0 && !embedded)
      return lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
  }
  return lua_pushliteral(L, "");
}

void error_raise(lua_State *L, gpuopt_status status, const char *message) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  error_push(L, status, lua_pushfstring(L, "%s%s", push_script_position(L), message));
  lua_error(L);
  __builtin_unreachable();
}

gpuopt_status error_status_named(const char *kind) {
  for (gpuopt_status status = GPUOPT_INVALID; kind && status <= GPUOPT_CANCELLED; status++)
    if (strcmp(kind, gpuopt_status_name(status)) == 0) return status;
  return GPUOPT_INVALID;
}

gpuopt_status error_status(lua_State *L, int index) {
  if (!is_error(L, index)) return GPUOPT_OK;
  lua_getfield(L, index, "kind");
  gpuopt_status status = error_status_named(lua_tostring(L, -1));
  lua_pop(L, 1);
  return status;
}

/* A host that embeds the shared library in Lua states of its own. */
#include <gpuopt/gpuopt.h>
#include <gpuopt/lua.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char *condition, int line) {
  if (holds) return;
  fprintf(stderr, "host.c:%d: %s does not hold\n", line, condition);
  exit(EXIT_FAILURE);
}

static lua_State *new_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  return L;
}

static bool runs(lua_State *L, const char *code) {
  if (luaL_dostring(L, code) == LUA_OK) return true;
  fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  return false;
}

static gpuopt_context *new_context(void) {
  gpuopt_context *ctx;
  EXPECT(gpuopt_context_new(&(gpuopt_context_options){.exec = "cpu"}, &ctx) == GPUOPT_OK);
  return ctx;
}

static void arrays_pass_both_ways_without_copies(void) {
  gpuopt_context *ctx = new_context();
  size_t idle = gpuopt_context_memory(ctx).used;
  lua_State *L = new_state();
  EXPECT(gpuopt_lua_open(L, ctx) == GPUOPT_OK);
  EXPECT(gpuopt_lua_open(L, ctx) == GPUOPT_INVALID);

  gpuopt_array *array;
  EXPECT(gpuopt_array_new(ctx, 1, (int64_t[]){3}, GPUOPT_F64, NULL, &array) == GPUOPT_OK);
  gpuopt_lua_push_array(L, array);
  EXPECT(gpuopt_lua_to_array(L, -1) == array);
  lua_setglobal(L, "a");
  EXPECT(runs(L, "a:set(2, 5); local b = a * 2; a:free(); return a, 'text', b"));
  EXPECT(!gpuopt_lua_to_array(L, -3) && !gpuopt_lua_to_array(L, -2));

  double own, doubled;
  EXPECT(gpuopt_array_read(array, 1, 1, &own) == GPUOPT_OK && own == 5);
  EXPECT(gpuopt_array_read(gpuopt_lua_to_array(L, -1), 1, 1, &doubled) == GPUOPT_OK && doubled == 10);
  gpuopt_array_release(array);
  lua_close(L);
  EXPECT(gpuopt_context_memory(ctx).used == idle);
  gpuopt_context_release(ctx);
}

static void the_state_outlives_the_hosts_share_of_the_context(void) {
  gpuopt_context *ctx = new_context();
  lua_State *L = new_state();
  /* Made before the module, so finalized after it. */
  EXPECT(runs(L, "late = setmetatable({}, {__gc = function() pcall(gpuopt.zeros, 3) end})"));
  EXPECT(gpuopt_lua_open(L, ctx) == GPUOPT_OK);
  gpuopt_context_release(ctx);
  EXPECT(runs(L, "gpuopt = require 'gpuopt'; assert(gpuopt.full(4, 2):sum() == 8)"));
  lua_close(L);
}

static void the_loader_makes_a_context_of_its_own(void) {
  lua_State *L = new_state();
  luaL_requiref(L, "gpuopt", luaopen_gpuopt, 1);
  EXPECT(runs(L, "assert(gpuopt.ranks == 1 and gpuopt.comm:allreduce(2) == 2)"));
  lua_close(L);
}

int main(void) {
  arrays_pass_both_ways_without_copies();
  the_state_outlives_the_hosts_share_of_the_context();
  the_loader_makes_a_context_of_its_own();
  return EXIT_SUCCESS;
}

/* What the host_*.c programs share: a host with a context and a Lua state, which runs host_runs.lua. */
#ifndef GPUOPT_TESTS_HOST_SUPPORT_H
#define GPUOPT_TESTS_HOST_SUPPORT_H

#include <gpuopt/gpuopt.h>
#include <gpuopt/lua.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
#define COUNT(list) ((int)(sizeof(list) / sizeof *(list)))

static inline _Noreturn void give_up(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
  _Exit(EXIT_FAILURE);
}

typedef struct host {
  gpuopt_context *ctx;
  lua_State *L; /* the table of runs is at index 1 */
} host;

static inline gpuopt_context *host_context(const void *mpi_comm) {
  gpuopt_context *ctx;
  EXPECT(gpuopt_context_new(&(gpuopt_context_options){.mpi_comm = mpi_comm, .exec = "cpu", .threads = 1},
                            &ctx) == GPUOPT_OK);
  return ctx;
}

static inline host host_open(const void *mpi_comm) {
  const host self = {host_context(mpi_comm), luaL_newstate()};
  luaL_openlibs(self.L);
  EXPECT(gpuopt_lua_open(self.L, self.ctx) == GPUOPT_OK);
  EXPECT(luaL_dofile(self.L, HOST_RUNS) == LUA_OK);
  return self;
}

static inline void host_close(host self) {
  lua_close(self.L);
  EXPECT(gpuopt_context_memory(self.ctx).used == 0);
  gpuopt_context_release(self.ctx);
}

/* Leaves a run and its argument on the stack, and nothing else but the table of runs. */
static inline void host_prepare(host self, const char *name, const char *stem) {
  lua_settop(self.L, 1);
  lua_getfield(self.L, 1, name);
  lua_pushstring(self.L, stem);
}

static inline double host_run(host self, const char *name, const char *stem) {
  host_prepare(self, name, stem);
  if (lua_pcall(self.L, 1, 1, 0) != LUA_OK) give_up(luaL_tolstring(self.L, -1, NULL), name, 0);
  return lua_tonumber(self.L, -1);
}

#endif

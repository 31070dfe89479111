#include "target.h"

#include <gpuopt/lua.h>
#include <hdf5.h>
#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { ENGINE_NBYTES = 32 << 20, LUA_NBYTES = 16 << 20 };

static struct {
  gpuopt_context *ctx;
  lua_State *L; /* with the results of targets.lua on its stack */
  size_t idle_nbytes;
  lua_Alloc allocate;
  int64_t lua_nbytes;
} self;

static _Noreturn void fail(const char *message) {
  fprintf(stderr, "fuzz: %s\n", message);
  abort();
}

static void *allocate_within_limit(void *user, void *block, size_t old_nbytes, size_t nbytes) {
  const size_t held = block ? old_nbytes : 0;
  if (nbytes > LUA_NBYTES || (nbytes > held && self.lua_nbytes > LUA_NBYTES)) return NULL;
  void *resized = self.allocate(user, block, old_nbytes, nbytes);
  if (resized || nbytes == 0) self.lua_nbytes += (int64_t)nbytes - (int64_t)held;
  return resized;
}

static int checksum(lua_State *L) {
  size_t nbytes;
  const char *bytes = luaL_checklstring(L, 1, &nbytes);
  lua_pushinteger(L, (lua_Integer)crc32_z(0, (const Bytef *)bytes, nbytes));
  return 1;
}

static size_t live_nbytes(void) {
  lua_gc(self.L, LUA_GCCOLLECT);
  return gpuopt_context_memory(self.ctx).used;
}

void target_start(const char *name) {
  const gpuopt_context_options options = {.exec = "cpu", .threads = 1, .memory_limit = ENGINE_NBYTES};
  if (gpuopt_context_new(&options, &self.ctx) || gpuopt_lua_new(self.ctx, &self.L))
    fail(gpuopt_context_message(self.ctx));
  lua_State *L = self.L;
  void *user;
  self.allocate = lua_getallocf(L, &user);
  lua_setallocf(L, allocate_within_limit, user);
  if (luaL_loadfile(L, FUZZ_DIR "/targets.lua")) fail(lua_tostring(L, -1));
  lua_pushstring(L, name);
  lua_pushliteral(L, FUZZ_DIR);
  lua_pushcfunction(L, checksum);
  if (lua_pcall(L, 3, 2, 0)) fail(luaL_tolstring(L, -1, NULL));
  self.idle_nbytes = live_nbytes();
}

void target_run(const uint8_t *bytes, size_t nbytes) {
  lua_pushvalue(self.L, 1);
  lua_pushlstring(self.L, (const char *)bytes, nbytes);
  if (lua_pcall(self.L, 1, 0, 0)) fail(luaL_tolstring(self.L, -1, NULL));
  if (gpuopt_context_memory(self.ctx).used != self.idle_nbytes && live_nbytes() != self.idle_nbytes)
    fail("the engine still holds memory");
  if (H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) != 0) fail("an object of HDF5 is still open");
}

bool target_mutate(uint8_t *bytes, size_t *nbytes, size_t capacity, unsigned seed) {
  lua_State *L = self.L;
  lua_pushvalue(L, 2);
  lua_pushlstring(L, (const char *)bytes, *nbytes);
  lua_pushinteger(L, seed);
  if (lua_pcall(L, 2, 1, 0)) fail(luaL_tolstring(L, -1, NULL));
  size_t length;
  const char *changed = lua_tolstring(L, -1, &length);
  const bool fits = changed && length <= capacity;
  if (fits) memcpy(bytes, changed, *nbytes = length);
  lua_pop(L, 1);
  return fits;
}

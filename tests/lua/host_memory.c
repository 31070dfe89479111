/* Scripts in a host whose allocations fail, the engine's or Lua's.
 *
 *     test_host_memory [TRIALS]
 *
 * fails that many allocations of each run, evenly spread. A large number fails every one.
 */
#include "core/hooks.h"
#include "host_support.h"

#include <limits.h>
#include <string.h>

static const char *const runs[] = {"oc", "mma", "compiled", "interpreted", "copulas", "write", "read"};
static long trials = 12;

/* Refuses `length` requests, after granting `granted`. */
typedef struct famine {
  long granted, length, asked;
} famine;

static bool refuses(void *user) {
  famine *self = user;
  const long late = self->asked++ - self->granted;
  return late >= 0 && late < self->length;
}

static void *allocate(void *user, void *block, size_t old_nbytes, size_t nbytes) {
  if (nbytes > 0) return (!block || nbytes > old_nbytes) && refuses(user) ? NULL : realloc(block, nbytes);
  free(block);
  return NULL;
}

static long stride_for(const famine *whole) { return 1 + whole->asked / trials; }

/* Lua's own lack of memory is a string, which speaks of an overflow if its stack could not grow. */
static bool is_memory_error(lua_State *L) {
  if (lua_isstring(L, -1))
    return strstr(lua_tostring(L, -1), "not enough memory") || strstr(lua_tostring(L, -1), "stack overflow");
  const bool memory =
      lua_getfield(L, -1, "kind") == LUA_TSTRING && strcmp(lua_tostring(L, -1), "memory") == 0;
  lua_pop(L, 1);
  return memory;
}

/* Whether the run failed. If not, its result was right. */
static bool starve(host self, const char *name, famine *meter, famine plan, double expected) {
  host_prepare(self, name, "memory-");
  *meter = plan;
  const bool failed = lua_pcall(self.L, 1, 1, 0) != LUA_OK;
  meter->length = 0;
  if (failed ? is_memory_error(self.L) : lua_tonumber(self.L, -1) == expected) return failed;
  give_up(luaL_tolstring(self.L, -1, NULL), name, (int)plan.granted);
}

/* Fails allocations throughout the run, all in one state, which must then still work. */
static void starve_in_turn(host self, const char *name, famine *meter, long length) {
  const double expected = host_run(self, name, "memory-");
  starve(self, name, meter, (famine){0}, expected);
  const famine whole = *meter;
  int failures = 0;
  for (long granted = 0; granted < whole.asked; granted += stride_for(&whole))
    failures += starve(self, name, meter, (famine){granted, length, 0}, expected);
  printf("%s: %ld allocations, %d failures\n", name, whole.asked, failures);
  EXPECT(failures > 0);
  EXPECT(host_run(self, name, "memory-") == expected);
}

static void the_engine_may_lack_memory(const char *name, long length) {
  const host self = host_open(NULL);
  famine meter = {0};
  *gpuopt_context_hooks(self.ctx) = (gpuopt_hooks){.refuse_allocation = refuses, .user = &meter};
  starve_in_turn(self, name, &meter, length);
  host_close(self);
}

static void lua_may_lack_memory(const char *name, long length) {
  const host self = host_open(NULL);
  famine meter = {0};
  lua_setallocf(self.L, allocate, &meter);
  starve_in_turn(self, name, &meter, length);
  host_close(self);
}

/* Gives the requests that loading made. What fails is tried again. */
static famine load_in_famine(famine plan) {
  famine meter = {0};
  const host self = {host_context(NULL), lua_newstate(allocate, &meter)};
  luaL_openlibs(self.L);
  EXPECT(luaL_loadfile(self.L, HOST_RUNS) == LUA_OK);
  lua_pushvalue(self.L, 1);
  meter = plan;
  const gpuopt_status status = gpuopt_lua_open(self.L, self.ctx);
  if (status == GPUOPT_OK && lua_pcall(self.L, 0, 1, 0) != LUA_OK) EXPECT(is_memory_error(self.L));
  meter.length = 0;
  const famine result = meter;
  if (status != GPUOPT_OK) EXPECT(status == GPUOPT_MEMORY && gpuopt_lua_open(self.L, self.ctx) == GPUOPT_OK);
  lua_settop(self.L, 1);
  EXPECT(lua_pcall(self.L, 0, 1, 0) == LUA_OK);
  EXPECT(host_run(self, "interpreted", "") >= 1.5);
  host_close(self);
  return result;
}

int main(int argc, char **argv) {
  if (argc > 1) trials = strtol(argv[1], NULL, 10);
  /* Lua and the binding each collect garbage and ask again, so it takes two refusals to make an error. */
  const long lengths[] = {2, LONG_MAX};
  for (int i = 0; i < COUNT(runs); i++)
    for (int k = 0; k < COUNT(lengths); k++) {
      the_engine_may_lack_memory(runs[i], lengths[k]);
      lua_may_lack_memory(runs[i], lengths[k]);
    }
  const famine whole = load_in_famine((famine){0});
  for (long granted = 0; granted < whole.asked; granted += stride_for(&whole))
    load_in_famine((famine){granted, 2, 0});
  return EXIT_SUCCESS;
}

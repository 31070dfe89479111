/* A host that embeds the shared library in Lua states of its own. */
#include <gpuopt/gpuopt.h>
#include <gpuopt/lua.h>

#include <dlpack/dlpack.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

static void count_release(void *count) { ++*(int *)count; }

/* The buffer ends where memory ends, so a kernel that reads past it crashes. */
static void a_script_works_in_place_on_the_hosts_buffer(void) {
  enum { ROWS = 37 };
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  double(*values)[ROWS] = (double(*)[ROWS])(pages + page) - 2;
  for (int i = 0; i < ROWS; i++) values[0][i] = i + 1, values[1][i] = i * i % ROWS + 1;

  gpuopt_context *ctx = new_context();
  gpuopt_array *array, *result;
  lua_State *L;
  int released = 0;
  const gpuopt_buffer buffer = {values,           GPUOPT_F64, 2, {ROWS, 2}, .release = count_release,
                                .user = &released};
  EXPECT(gpuopt_array_wrap(ctx, &buffer, &array) == GPUOPT_OK && gpuopt_lua_new(ctx, &L) == GPUOPT_OK);
  EXPECT(gpuopt_lua_set_array(L, "a", array) == GPUOPT_OK);
  gpuopt_array_release(array);
  EXPECT(gpuopt_lua_run_string(
             L, "local gpuopt = require 'gpuopt'\n"
                "gpuopt.map(function(v) return v / 40 end, a, {out = a})\n"
                "assert(#a:sort() == #a and a:max() < 1 and a:quantile(0.5) and (a * a):dot(a) > 0)\n"
                "local pair = gpuopt.copula.fit_pair(a, {families = {'gaussian', 'clayton'}})\n"
                "assert(#pair:log_pdf(a) == 37 and #gpuopt.copula.pseudo_obs(a) == 74)\n"
                "assert(#gpuopt.filter(gpuopt.grid {cells = {37, 2}}, {radius = 2}):apply(a) == 74)\n"
                "sums = a:matmul {1, 1}") == GPUOPT_OK);
  EXPECT(values[0][3] == 4.0 / 40 && released == 0);
  EXPECT(gpuopt_lua_get_array(L, "sums", &result) == GPUOPT_OK);
  gpuopt_lua_close(L);
  EXPECT(released == 1 && ((double *)gpuopt_array_buffer(result).data)[3] == values[0][3] + values[1][3]);
  gpuopt_array_release(result);
  EXPECT(gpuopt_array_wrap(ctx, &(gpuopt_buffer){.ndim = 1, .shape = {3}}, &array) == GPUOPT_INVALID &&
         !array);
  gpuopt_context_release(ctx);
  munmap(pages, 2 * page);
}

static void tensors_share_memory_and_keep_their_indices(void) {
  gpuopt_context *ctx = new_context();
  const size_t idle = gpuopt_context_memory(ctx).used;
  gpuopt_array *array, *view;
  DLManagedTensor *tensor;
  double value;
  EXPECT(gpuopt_array_new(ctx, 2, (int64_t[]){3, 2}, GPUOPT_F32, NULL, &array) == GPUOPT_OK);
  EXPECT(gpuopt_array_to_dlpack(array, &tensor) == GPUOPT_OK);
  gpuopt_array_release(array);
  int64_t *strides = tensor->dl_tensor.strides;
  ((float *)tensor->dl_tensor.data)[strides[0] + strides[1]] = 7;
  tensor->dl_tensor.strides = NULL;
  EXPECT(gpuopt_array_from_dlpack(ctx, tensor, &view) == GPUOPT_UNSUPPORTED);
  tensor->dl_tensor.strides = strides;
  EXPECT(gpuopt_array_from_dlpack(ctx, tensor, &view) == GPUOPT_OK);
  EXPECT(gpuopt_array_read(view, 4, 1, &value) == GPUOPT_OK && value == 7);
  gpuopt_array_release(view);
  EXPECT(gpuopt_context_memory(ctx).used == idle);
  gpuopt_context_release(ctx);
}

static void no_script_ends_the_host(void) {
  static const struct {
    const char *code, *message;
    gpuopt_status status;
  } scripts[] = {
      {"error 'oops'", "script:1: oops\nstack traceback", GPUOPT_INVALID},
      {"error()", "raised a nil", GPUOPT_INVALID},
      {"error(setmetatable({}, {__tostring = error}))", "", GPUOPT_INVALID},
      {"x = = 1", "unexpected symbol", GPUOPT_INVALID},
      {"local function f() return 1 + f() end f()", "stack overflow", GPUOPT_INVALID},
      {"require('gpuopt').zeros(2^50)", "needs", GPUOPT_MEMORY},
      {"require('gpuopt').io.load 'missing.h5'", "missing.h5", GPUOPT_IO},
      {"os.exit(3, true)", "os.exit(3)", GPUOPT_INVALID},
      {"pcall(os.exit, 4) went_on = true", "os.exit(4)", GPUOPT_INVALID},
      {"xpcall(error, function() os.exit(5) end)", "os.exit(5)", GPUOPT_INVALID},
      {"coroutine.resume(coroutine.create(os.exit), true) went_on = true", "", GPUOPT_OK},
      {"require('gpuopt').de.minimize {bounds = {{0, 1}}, max_generations = 2, on_error = 'reject',\n"
       "  objective = function() os.exit(6) end} went_on = true",
       "os.exit(6)", GPUOPT_INVALID},
      {"assert(not went_on and not debug.gethook())", "", GPUOPT_OK},
      {"os.exit() error 'not reached'", "", GPUOPT_OK},
  };
  gpuopt_context *ctx = new_context();
  gpuopt_array *array;
  lua_State *L;
  EXPECT(gpuopt_lua_new(ctx, &L) == GPUOPT_OK);
  for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
    EXPECT(gpuopt_lua_run_string(L, scripts[i].code) == scripts[i].status);
    EXPECT(strstr(gpuopt_context_message(ctx), scripts[i].message) && lua_gettop(L) == 0);
  }
  EXPECT(gpuopt_lua_run_file(L, "missing.lua", 0, NULL) == GPUOPT_IO);
  EXPECT(gpuopt_lua_get_array(L, "print", &array) == GPUOPT_INVALID && !array);
  gpuopt_lua_close(L);
  gpuopt_context_release(ctx);
}

int main(void) {
  a_script_works_in_place_on_the_hosts_buffer();
  tensors_share_memory_and_keep_their_indices();
  no_script_ends_the_host();
  arrays_pass_both_ways_without_copies();
  the_state_outlives_the_hosts_share_of_the_context();
  the_loader_makes_a_context_of_its_own();
  return EXIT_SUCCESS;
}

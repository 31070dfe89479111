/* Puts the module together, and the host's entries to it. */
#include "array.h"
#include "embedded.h"
#include "error.h"
#include "launcher.h"
#include "subjects.h"

#include <gpuopt/lua.h>

#include <stdio.h>
#include <string.h>

static const subject *const subjects[] = {
    &array_subject,   &checkpoint_subject, &comm_subject,     &context_subject, &copula_subject,
    &de_subject,      &grid_subject,       &internal_subject, &io_subject,      &mma_subject,
    &shaping_subject, &solver_subject,     &stl_subject,      &topopt_subject,  NULL};

static void push_native(lua_State *L, const gpuopt_context *ctx) {
  lua_newtable(L);
  value_set_string(L, "version", gpuopt_version());
  value_set_integer(L, "rank", gpuopt_comm_rank(ctx));
  value_set_integer(L, "ranks", gpuopt_comm_ranks(ctx));
  for (const subject *const *part = subjects; *part; part++) {
    int top = lua_gettop(L);
    const char *table = (*part)->table, *prefix = "";
    if (table) {
      prefix = lua_pushfstring(L, "%s.", table);
      luaL_getsubtable(L, top, table);
    }
    binding_set_all(L, (*part)->functions, prefix);
    lua_settop(L, top);
  }
}

static void push_internal(lua_State *L) {
  lua_newtable(L);
  for (const subject *const *part = subjects; *part; part++) binding_set_all(L, (*part)->internals, "");
}

/* The `require` of embedded modules, which scripts cannot reach. Its upvalues are the modules loaded so far
 * and the environment they run in. */
static int require_embedded(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (lua_getfield(L, lua_upvalueindex(1), name) != LUA_TNIL) return 1;
  const gpuopt_embedded_file *module = embedded_modules;
  while (module->name && strcmp(module->name, name) != 0) module++;
  if (!module->name) return luaL_error(L, "no module %s is embedded", name);

  const char *chunk_name = lua_pushfstring(L, ERROR_EMBEDDED_SOURCE "%s", module->path);
  if (luaL_loadbufferx(L, (const char *)module->text, module->nbytes, chunk_name, "t") != LUA_OK)
    return lua_error(L);
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_setupvalue(L, -2, 1);
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, lua_upvalueindex(1), name);
  return 1;
}

/* A copy of the globals, so that a script that later reuses a name such as `type` does the modules no harm.
 */
static void push_environment(lua_State *L) {
  lua_newtable(L);
  lua_pushglobaltable(L);
  for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, -5)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  lua_pop(L, 1);
}

static int load_module(lua_State *L) {
  const gpuopt_context *ctx = binding_state_find(L)->ctx;
  if (!ctx) return luaL_error(L, "gpuopt cannot be loaded while the Lua state is being closed");
  lua_settop(L, 0);
  push_environment(L);
  lua_newtable(L);
  push_native(L, ctx);
  lua_setfield(L, 2, "gpuopt.native");
  push_internal(L);
  lua_setfield(L, 2, "gpuopt.internal");

  lua_pushvalue(L, 1);
  lua_pushcclosure(L, require_embedded, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, 1, "require");
  lua_pushliteral(L, "gpuopt");
  lua_call(L, 1, 1);
  return 1;
}

/* All that can fail comes before the state gets its context, so a failure can be tried again. */
static binding_state *prepare_state(lua_State *L) {
  binding_state *state = binding_state_new(L);
  for (const subject *const *part = subjects; *part; part++)
    for (const handle_type *const *type = (*part)->types; type && *type; type++) handle_register(L, *type);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_gpuopt);
  lua_setfield(L, -2, "gpuopt");
  lua_pop(L, 1);
  return state;
}

static bool is_open(lua_State *L) {
  const binding_state *state = binding_state_find(L);
  return state && (state->ctx || state->closed);
}

static int open_protected(lua_State *L) {
  binding_state *state = prepare_state(L);
  state->ctx = gpuopt_context_retain(lua_touserdata(L, 1));
  return 0;
}

gpuopt_status gpuopt_lua_open(lua_State *L, gpuopt_context *ctx) {
  if (!lua_checkstack(L, 2)) return GPUOPT_MEMORY;
  if (!ctx || is_open(L)) return GPUOPT_INVALID;
  lua_pushcfunction(L, open_protected);
  lua_pushlightuserdata(L, ctx);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK) return GPUOPT_OK;
  lua_pop(L, 1);
  return GPUOPT_MEMORY;
}

static void log_to_stderr(void *user, gpuopt_log_level level, const char *message) {
  const binding_state *state = user;
  if (level == GPUOPT_LOG_WARNING)
    fprintf(stderr, "gpuopt: warning: %s\n", message);
  else if (state->ctx && gpuopt_comm_rank(state->ctx) == 0)
    fprintf(stderr, "%s\n", message);
}

/* The libraries leave MPI to their host. Only the module gpuopt.so replaces this. */
__attribute__((weak)) void launcher_join(gpuopt_context_options *options) { (void)options; }

static void open_with_own_context(lua_State *L) {
  binding_state *state = prepare_state(L);
  gpuopt_context_options options = {.log = log_to_stderr, .log_user = state};
  launcher_join(&options);
  gpuopt_context *ctx;
  gpuopt_status status = gpuopt_context_new(&options, &ctx);
  if (status == GPUOPT_OK) {
    state->ctx = ctx;
    return;
  }
  char message[ERROR_MESSAGE_NBYTES];
  snprintf(message, sizeof message, "%s", gpuopt_context_message(ctx));
  gpuopt_context_release(ctx);
  error_raise(L, status, message);
}

int luaopen_gpuopt(lua_State *L) {
  luaL_checkversion(L);
  if (!is_open(L)) open_with_own_context(L);
  return load_module(L);
}

void gpuopt_lua_push_array(lua_State *L, gpuopt_array *array) {
  luaL_checkstack(L, 2, NULL);
  gpuopt_array **share = handle_push_unowned(L, &array_type);
  *share = gpuopt_array_retain(array);
}

gpuopt_array *gpuopt_lua_to_array(lua_State *L, int index) {
  return lua_checkstack(L, 2) ? handle_test(L, index, &array_type) : NULL;
}

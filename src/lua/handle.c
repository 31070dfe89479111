#include "handle.h"

#include "value.h"

typedef struct handle {
  void *object;
  const handle_type *type;
  gpuopt_grid *grid;
  int calls; /* how many times running calls hold it */
  bool freed;
} handle;

static void release_if_unused(handle *self) {
  if (!self->freed || self->calls > 0) return;
  if (self->object) self->type->release(self->object);
  gpuopt_grid_release(self->grid);
  self->object = NULL;
  self->grid = NULL;
}

static void free_handle(handle *self) {
  self->freed = true;
  release_if_unused(self);
}

static void free_after_failure(void *self, bool failed) {
  if (failed) free_handle(self);
}

static void let_go(void *object, bool failed) {
  (void)failed;
  handle *self = object;
  self->calls--;
  release_if_unused(self);
}

bool handle_is(lua_State *L, int index, const handle_type *type) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) return false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, type);
  bool same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return same;
}

void *handle_test(lua_State *L, int index, const handle_type *type) {
  const handle *self = handle_is(L, index, type) ? lua_touserdata(L, index) : NULL;
  return self && !self->freed ? self->object : NULL;
}

static handle *hold(script_call *call, int index, const handle_type *type, const char *what) {
  if (!handle_is(call->L, index, type)) {
    if (what) value_refuse(call, index, what, call_format(call, "a gpuopt.%s", type->name));
    call_invalid(call, "called on %s, not on a gpuopt.%s; call methods with a colon",
                 value_describe(call, index), type->name);
  }
  handle *self = lua_touserdata(call->L, index);
  call_keep(call, index, let_go, self);
  self->calls++;
  if (!self->freed && self->object) return self;
  if (what) call_invalid(call, "%s has been freed; free the %s only after its last use", what, type->name);
  call_invalid(call, "this %s has been freed; free it only after its last use", type->name);
}

void *handle_check(script_call *call, int index, const handle_type *type, const char *what) {
  handle *self = hold(call, index, type, what);
  call_require_ranks_of(call, self->grid);
  return self->object;
}

void *handle_inspect(script_call *call, const handle_type *type) { return hold(call, 1, type, NULL)->object; }

gpuopt_grid *handle_grid(script_call *call, int index) {
  return ((handle *)lua_touserdata(call->L, index))->grid;
}

void *handle_push_unowned(lua_State *L, const handle_type *type) {
  handle *self = lua_newuserdatauv(L, sizeof *self, 1);
  *self = (handle){.type = type};
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, type) != LUA_TTABLE) luaL_error(L, "call gpuopt_lua_open first");
  lua_setmetatable(L, -2);
  return &self->object;
}

void *handle_push(script_call *call, const handle_type *type, gpuopt_grid *grid) {
  handle_push_unowned(call->L, type);
  handle *self = lua_touserdata(call->L, -1);
  if (grid) self->grid = gpuopt_grid_retain(grid);
  call_keep(call, -1, free_after_failure, self);
  return &self->object;
}

/* The functions below serve every type, which is their first upvalue. */

static const handle_type *closure_type(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

/* They are not bound functions, so that they work while the Lua state closes; this is enough to raise errors.
 */
static script_call closure_call(lua_State *L) { return (script_call){.L = L, .name = closure_type(L)->name}; }

static int release(lua_State *L) {
  script_call call = closure_call(L);
  if (!handle_is(L, 1, closure_type(L)))
    call_invalid(&call, "free was called on %s; call methods with a colon", value_describe(&call, 1));
  free_handle(lua_touserdata(L, 1));
  return 0;
}

static int free_method(lua_State *L) {
  script_call call = closure_call(L);
  call_take_arguments(&call, 1);
  return release(L);
}

static int equal(lua_State *L) {
  void *left = handle_test(L, 1, closure_type(L));
  lua_pushboolean(L, left && left == handle_test(L, 2, closure_type(L)));
  return 1;
}

static int to_string(lua_State *L) {
  const handle_type *type = closure_type(L);
  lua_pushfstring(L, handle_test(L, 1, type) ? "gpuopt.%s" : "gpuopt.%s (freed)", type->name);
  return 1;
}

/* Upvalues 2 and 3 hold the methods and the properties. */
static int get_member(lua_State *L) {
  script_call call = closure_call(L);
  /* Giving nil would let ipairs pass over an array in silence. */
  if (lua_type(L, 2) != LUA_TSTRING)
    call_invalid(&call, "cannot be indexed with %s in brackets; read an array with a:get(i) or a:totable()",
                 value_describe(&call, 2));
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL) return 1;
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(3)) == LUA_TNIL) return 1;
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

static int refuse_assignment(lua_State *L) {
  script_call call = closure_call(L);
  call_invalid(&call, "cannot assign to %s; its fields are read-only", value_describe(&call, 2));
}

static void set_closures(lua_State *L, const handle_type *type, const luaL_Reg *functions) {
  lua_pushlightuserdata(L, (void *)type);
  luaL_setfuncs(L, functions, 1);
}

static void push_index_function(lua_State *L, const handle_type *type) {
  static const luaL_Reg common_methods[] = {{"free", free_method}, {NULL, NULL}};
  int top = lua_gettop(L);
  const char *method_prefix = lua_pushfstring(L, "%s:", type->name);
  const char *property_prefix = lua_pushfstring(L, "%s.", type->name);
  lua_pushlightuserdata(L, (void *)type);
  lua_newtable(L);
  binding_set_all(L, type->methods, method_prefix);
  set_closures(L, type, common_methods);
  lua_newtable(L);
  binding_set_all(L, type->properties, property_prefix);
  lua_pushcclosure(L, get_member, 3);
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
}

void handle_register(lua_State *L, const handle_type *type) {
  static const luaL_Reg common[] = {{"__gc", release},
                                    {"__close", release},
                                    {"__eq", equal},
                                    {"__tostring", to_string},
                                    {"__newindex", refuse_assignment},
                                    {NULL, NULL}};
  lua_newtable(L);
  set_closures(L, type, common);
  for (const binding *function = type->metamethods; function && function->key; function++) {
    binding_push(L, function, type->name);
    lua_setfield(L, -2, function->key);
  }
  push_index_function(L, type);
  lua_setfield(L, -2, "__index");
  lua_pushfstring(L, "gpuopt.%s", type->name);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable");
  lua_rawsetp(L, LUA_REGISTRYINDEX, type);
}

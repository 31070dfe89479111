#include "captured.h"

#include "column.h"
#include "library.h"
#include "lua/array.h"
#include "number.h"

#include <string.h>

#define MAX_INDEX_CHAIN 16

static int32_t anchor(compiler *c) {
  lua_State *L = c->L;
  lua_pushvalue(L, -1);
  int32_t id = lua_rawget(L, c->anchors) == LUA_TNIL ? 0 : (int32_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (id) return id;
  id = ++c->anchor_count;
  lua_pushvalue(L, -1);
  lua_rawseti(L, c->anchors, id);
  lua_pushvalue(L, -1);
  lua_pushinteger(L, id);
  lua_rawset(L, c->anchors);
  return id;
}

static value convert(compiler *c, int32_t parameter) {
  lua_State *L = c->L;
  switch (lua_type(L, -1)) {
  case LUA_TNIL: return nil_value();
  case LUA_TBOOLEAN: return boolean_value(lua_toboolean(L, -1) ? ALWAYS : NEVER);
  case LUA_TNUMBER: {
    if (!lua_isinteger(L, -1)) return float_value((real){NO_REGISTER, parameter, lua_tonumber(L, -1)});
    value v = whole_value(lua_tointeger(L, -1));
    v.i.parameter = parameter;
    return v;
  }
  case LUA_TSTRING: return reference_value(VALUE_STRING, anchor(c));
  case LUA_TTABLE: return reference_value(VALUE_CAPTURED, anchor(c));
  case LUA_TFUNCTION: {
    int id = library_find(c);
    if (id >= 0) return reference_value(VALUE_BUILTIN, id);
    return reference_value(lua_iscfunction(L, -1) ? VALUE_FOREIGN : VALUE_FUNCTION, anchor(c));
  }
  default: return reference_value(handle_is(L, -1, &array_type) ? VALUE_ARRAY : VALUE_FOREIGN, anchor(c));
  }
}

value captured_pop(compiler *c, int32_t parameter) {
  value v = convert(c, parameter);
  lua_pop(c->L, 1);
  return v;
}

void captured_push(compiler *c, int32_t id) { lua_rawgeti(c->L, c->anchors, id); }

bool captured_push_value(compiler *c, value v) {
  if (v.kind == VALUE_NIL)
    lua_pushnil(c->L);
  else if (v.kind == VALUE_BOOLEAN && v.b < 0)
    lua_pushboolean(c->L, v.b == ALWAYS);
  else if (v.kind == VALUE_INTEGER && integer_is_known(v.i))
    lua_pushinteger(c->L, v.i.offset);
  else if (v.kind == VALUE_FLOAT && v.f.reg == NO_REGISTER)
    lua_pushnumber(c->L, v.f.known);
  else if (v.kind >= VALUE_STRING && v.kind <= VALUE_FOREIGN)
    captured_push(c, v.id);
  else
    return false;
  return true;
}

/* Pops the value and what it was read from. */
static value pop_read(compiler *c, int topic, int64_t from, int64_t key) {
  value v = captured_pop(c, lua_type(c->L, -1) == LUA_TNUMBER ? emit_parameter(c, topic, from, key) : 0);
  lua_pop(c->L, 1);
  return v;
}

value captured_upvalue(compiler *c, value place) {
  captured_push(c, place.id);
  lua_getupvalue(c->L, -1, (int)place.i.offset);
  return pop_read(c, MEMO_UPVALUE, place.id, place.i.offset);
}

const char *captured_upvalue_name(compiler *c, value place) {
  captured_push(c, place.id);
  const char *name = lua_getupvalue(c->L, -1, (int)place.i.offset);
  lua_pop(c->L, 2);
  return name;
}

void captured_look_up(compiler *c) {
  lua_State *L = c->L;
  int key = lua_gettop(L);
  lua_pushvalue(L, -2);
  for (int depth = 0;; depth++) {
    lua_pushvalue(L, key);
    if (lua_rawget(L, key + 1) != LUA_TNIL || luaL_getmetafield(L, key + 1, "__index") == LUA_TNIL) break;
    if (!lua_istable(L, -1) || depth == MAX_INDEX_CHAIN)
      compiler_refuse(c, "it indexes a table whose metatable has an __index function");
    lua_replace(L, key + 1);
    lua_pop(L, 1);
  }
  lua_replace(L, key);
  lua_pop(L, 1);
}

value captured_field(compiler *c, value table, value key) {
  captured_push(c, table.id);
  if (!captured_push_value(c, key)) compiler_obstruct(c, "it indexes a captured table by a computed key");
  captured_look_up(c);
  if (key.kind == VALUE_STRING) return pop_read(c, MEMO_FIELD, table.id, key.id);
  if (key.kind == VALUE_INTEGER && !key.i.parameter) return pop_read(c, MEMO_ITEM, table.id, key.i.offset);
  return pop_read(c, MEMO_FIELD, -1, c->parameters.count);
}

int64_t captured_raw_length(compiler *c, value table) {
  captured_push(c, table.id);
  int64_t length = (int64_t)lua_rawlen(c->L, -1);
  lua_pop(c->L, 1);
  return length;
}

/* NULL, having given up, if it is freed. It is borrowed until Lua next allocates. */
static const gpuopt_array *array_of(compiler *c, value array) {
  captured_push(c, array.id);
  const gpuopt_array *found = handle_test(c->L, -1, &array_type);
  lua_pop(c->L, 1);
  if (!found) state_give_up(c);
  return found;
}

value captured_length(compiler *c, value v) {
  if (v.kind == VALUE_ARRAY) {
    const gpuopt_array *array = array_of(c, v);
    return whole_value(array ? gpuopt_array_size(array) : 0);
  }
  captured_require_plain(c, v, "takes the length of");
  return whole_value(captured_raw_length(c, v));
}

bool captured_is_sequence(compiler *c, value table) {
  lua_State *L = c->L;
  int64_t *answer = compiler_memo(c, MEMO_SEQUENCE, table.id, 0);
  if (*answer >= 0) return *answer;
  int top = lua_gettop(L);
  captured_push(c, table.id);
  lua_pushnil(L);
  *answer = true;
  for (int64_t k = 1; *answer && lua_next(L, -2); k++, lua_pop(L, 1))
    *answer = lua_isinteger(L, -2) && lua_tointeger(L, -2) == k;
  lua_settop(L, top);
  return *answer;
}

int captured_next(compiler *c, value table, value key, value results[2]) {
  lua_State *L = c->L;
  int top = lua_gettop(L);
  captured_push(c, table.id);
  if (!captured_push_value(c, key))
    compiler_obstruct(c, "it calls pairs on a captured table that is not a list");
  lua_pushvalue(L, -1);
  bool present = lua_rawget(L, -3) != LUA_TNIL;
  lua_pop(L, 1);
  results[0] = results[1] = nil_value();
  if (key.kind != VALUE_NIL && (!present || key.kind == VALUE_FLOAT)) {
    state_give_up(c);
  } else if (lua_next(L, -2)) {
    lua_pop(L, 1);
    results[0] = captured_pop(c, 0);
    results[1] = captured_field(c, table, results[0]);
  }
  lua_settop(L, top);
  return results[0].kind == VALUE_NIL ? 1 : 2;
}

value captured_array_member(compiler *c, value array, value key) {
  if (key.kind != VALUE_STRING) return state_give_up(c);
  captured_push(c, key.id);
  const char *name = lua_tostring(c->L, -1);
  lua_pop(c->L, 1);
  if (strcmp(name, "get") == 0) return library_array_get();
  if (strcmp(name, "shape") != 0)
    compiler_refuse(c, "it uses an array's '%.40s'; only get, shape and # compile", name);
  const gpuopt_array *found = array_of(c, array);
  value shape = object_new(c, VALUE_TABLE);
  for (int axis = 0; found && axis < gpuopt_array_ndim(found); axis++)
    object_put(c, object_of(c, shape), false, axis + 1, whole_value(gpuopt_array_shape(found)[axis]));
  return shape;
}

static int64_t array_data(compiler *c, int32_t id, const gpuopt_array *array) {
  int64_t *start = compiler_memo(c, MEMO_ARRAY, id, 0), size = gpuopt_array_size(array);
  if (*start < 0) {
    *start = emit_data(c, size);
    call_check(c->call, gpuopt_array_read(array, 0, size, &c->data.items[*start].real));
  }
  return *start;
}

value captured_array_get(compiler *c, value self, const value *indices, int count) {
  const gpuopt_array *array = self.kind == VALUE_ARRAY ? array_of(c, self) : NULL;
  if (array && gpuopt_field_grid(array))
    compiler_refuse(c, "it reads a field; capture field:gather() instead");
  if (!array || gpuopt_array_size(array) == 0 || (count != 1 && count != gpuopt_array_ndim(array)))
    return state_give_up(c);
  integer place = integer_constant(array_data(c, self.id, array));
  for (int64_t axis = 0, stride = 1; axis < count; axis++) {
    if (!is_number(indices[axis])) return state_give_up(c);
    int64_t extent = count == 1 ? gpuopt_array_size(array) : gpuopt_array_shape(array)[axis];
    integer index = integer_require(c, number_require_integer(c, indices[axis]), integer_constant(1),
                                    integer_constant(extent));
    integer step = integer_binary(c, GPUOPT_OP_IMUL, integer_plus(c, index, -1), integer_constant(stride));
    place = integer_binary(c, GPUOPT_OP_IADD, place, step);
    stride *= extent;
  }
  return float_value(
      real_in(emit_operation(c, GPUOPT_OP_DATA, GPUOPT_TYPE_FLOAT, emit_integer(c, place), NO_REGISTER)));
}

/* Pushes the name that a loaded module has for the value on top of the stack. */
static const char *push_name(lua_State *L) {
  int wanted = lua_gettop(L);
  if (lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE) return NULL;
  for (lua_pushnil(L); lua_next(L, wanted + 1); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING || !lua_istable(L, -1)) continue;
    const char *module = lua_tostring(L, -2);
    for (lua_pushnil(L); lua_next(L, wanted + 3); lua_pop(L, 1)) {
      if (lua_type(L, -2) != LUA_TSTRING || !lua_rawequal(L, -1, wanted)) continue;
      const char *key = lua_tostring(L, -2);
      return strcmp(module, LUA_GNAME) == 0 ? key : lua_pushfstring(L, "%s.%s", module, key);
    }
  }
  return NULL;
}

void captured_require_plain(compiler *c, value v, const char *verb) {
  lua_State *L = c->L;
  if (v.kind == VALUE_ARRAY) compiler_refuse(c, "it %s a whole array; read its elements with a:get(i)", verb);
  if (v.kind == VALUE_ROW && column_has_metatables(c, v))
    compiler_refuse(c, "it %s a table with a metatable", verb);
  if (v.kind != VALUE_CAPTURED && v.kind != VALUE_FOREIGN) return;
  captured_push(c, v.id);
  if (lua_iscfunction(L, -1) && strcmp(verb, "calls") == 0) {
    const char *name = push_name(L);
    compiler_refuse(c, "it calls %s, which does not compile", name ? name : "a C function");
  }
  if (lua_getmetatable(L, -1)) compiler_refuse(c, "it %s a %s with a metatable", verb, luaL_typename(L, -2));
  lua_pop(L, 1);
}

value captured_reject(compiler *c, value v, const char *verb) {
  captured_require_plain(c, v, verb);
  return state_give_up(c);
}

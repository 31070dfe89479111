#include "library.h"

#include "captured.h"
#include "lua/error.h"
#include "number.h"
#include "table.h"

#include <lualib.h>
#include <string.h>

#define MAX_UNPACKED 4096
#define MAX_FOLDED_STRING 256

/* The first few of `general`. Ids go on from there into library_math. */
enum { BUILTIN_ERROR, BUILTIN_NEXT, BUILTIN_ITEM, BUILTIN_ARRAY_GET };

static value string_value(compiler *c, const char *text) {
  lua_pushstring(c->L, text);
  return captured_pop(c, 0);
}

/* NULL unless it is a known string. */
static const char *text_of(compiler *c, value v) {
  if (v.kind != VALUE_STRING) return NULL;
  captured_push(c, v.id);
  const char *text = lua_tostring(c->L, -1);
  lua_pop(c->L, 1);
  return text;
}

static value optional(const invocation *call, int k) {
  return k < call->count ? call->arguments[k] : nil_value();
}

static value fail(const invocation *call) { return state_give_up(call->c); }

static void check(const invocation *call) {
  state_require(call->c, truth_of(call->arguments[0]));
  flow_deliver(call->c, call->to, call->arguments, call->count);
}

static value type_name(const invocation *call) {
  value v = call->arguments[0];
  int type = is_number(v)   ? LUA_TNUMBER
             : is_string(v) ? LUA_TSTRING
             : is_table(v)  ? LUA_TTABLE
                            : LUA_TFUNCTION;
  if (v.kind == VALUE_BOOLEAN) type = LUA_TBOOLEAN;
  if (captured_push_value(call->c, v)) {
    type = lua_type(call->c->L, -1);
    lua_pop(call->c->L, 1);
  }
  return string_value(call->c, lua_typename(call->c->L, type));
}

static value subtype_name(const invocation *call) {
  compiler *c = call->c;
  value v = call->arguments[0];
  if (!is_number(v)) return nil_value();
  state *other = state_split(c, v.b);
  flow_deliver_one(c, call->to, string_value(c, "integer"));
  c->state = other;
  return string_value(c, "float");
}

static value to_number(const invocation *call) {
  value v = call->arguments[0];
  if (is_string(v) || call->count > 1) compiler_refuse(call->c, "it converts a string to a number");
  return is_number(v) ? v : nil_value();
}

static int64_t known_integer(compiler *c, value v, const char *reason) {
  if (is_string(v)) compiler_refuse(c, "it converts a string to a number");
  if (!is_number(v)) v = state_give_up(c);
  integer i = is_number(v) ? number_require_integer(c, v) : integer_constant(0);
  if (i.low != i.high) compiler_obstruct(c, reason);
  return i.low;
}

static void select_arguments(const invocation *call) {
  compiler *c = call->c;
  const char *text = text_of(c, call->arguments[0]);
  if (text && text[0] == '#') {
    flow_deliver_one(c, call->to, whole_value(call->count - 1));
    return;
  }
  int64_t n = known_integer(c, call->arguments[0], "it calls select with a computed index");
  n = n < 0 ? call->count + n : smaller(n, call->count);
  if (n >= 1) flow_deliver(c, call->to, call->arguments + n, (int)(call->count - n));
}

static void unpack(const invocation *call) {
  compiler *c = call->c;
  const char *reason = "it unpacks a number of values that depends on its inputs";
  value table = call->arguments[0], from = optional(call, 1), to = optional(call, 2);
  int64_t first = from.kind == VALUE_NIL ? 1 : known_integer(c, from, reason);
  int64_t last = known_integer(c, to.kind == VALUE_NIL ? table_length(c, table) : to, reason);
  if (first <= last && (uint64_t)last - (uint64_t)first >= MAX_UNPACKED)
    compiler_refuse(c, "it unpacks more than %d values", MAX_UNPACKED);
  int count = first > last ? 0 : (int)(last - first + 1);
  value *results = compiler_allocate(c, count, sizeof *results);
  for (int k = 0; k < count; k++) results[k] = table_get(c, NULL, table, whole_value(first + k));
  flow_deliver(c, call->to, results, count);
}

static void next_item(const invocation *call) {
  if (optional(call, 1).kind != VALUE_INTEGER) return;
  value key = integer_value(integer_plus(call->c, call->arguments[1].i, 1));
  site keyed = flow_keyed(call->c, call->to, key);
  flow_deliver_one(call->c, &keyed, table_get(call->c, &keyed, call->arguments[0], key));
}

static void next_pair(const invocation *call) {
  table_next(call->c, call->to, call->arguments[0], optional(call, 1));
}

static void iterate(const invocation *call) {
  value table = call->arguments[0];
  bool in_order = call->variant == BUILTIN_ITEM;
  if (!in_order) captured_require_plain(call->c, table, "calls pairs on");
  in_order |= table.kind == VALUE_CAPTURED && captured_is_sequence(call->c, table);
  value results[] = {reference_value(VALUE_BUILTIN, in_order ? BUILTIN_ITEM : BUILTIN_NEXT), table,
                     in_order ? whole_value(0) : nil_value()};
  flow_deliver(call->c, call->to, results, 3);
}

static value array_element(const invocation *call) {
  return captured_array_get(call->c, call->arguments[0], call->arguments + 1, call->count - 1);
}

static value to_text(const invocation *call) {
  captured_require_plain(call->c, call->arguments[0], "prints");
  return (value){.kind = VALUE_TEXT};
}

/* Gives up where Lua would refuse an argument, or for a conversion that is not one of the usual. */
static value format(const invocation *call) {
  compiler *c = call->c;
  const char *text = text_of(c, call->arguments[0]);
  for (int k = 1; text && (text = strchr(text, '%')); text++) {
    text += 1 + strspn(text + 1, "-+ #.0123456789");
    if (*text == '%') continue;
    value v = optional(call, k++);
    if (k > call->count || !*text || !strchr(is_number(v) ? "sdixXfgeGE" : "s", *text))
      return state_give_up(c);
    captured_require_plain(c, v, "prints");
    if (strchr("dixX", *text)) number_require_integer(c, v);
  }
  return call->arguments[0].kind == VALUE_STRING ? (value){.kind = VALUE_TEXT} : state_give_up(c);
}

static const builtin general[] = {{LUA_GNAME, "error", 0, .run = fail},
                                  {LUA_GNAME, "next", 1, .deliver = next_pair},
                                  {NULL, NULL, 1, .deliver = next_item},
                                  {NULL, NULL, 2, .run = array_element},
                                  {LUA_GNAME, "assert", 1, .deliver = check},
                                  {LUA_GNAME, "type", 1, .run = type_name},
                                  {LUA_GNAME, "tonumber", 1, .run = to_number},
                                  {LUA_GNAME, "tostring", 1, .run = to_text},
                                  {LUA_GNAME, "select", 1, .deliver = select_arguments},
                                  {LUA_GNAME, "ipairs", 1, .deliver = iterate, .variant = BUILTIN_ITEM},
                                  {LUA_GNAME, "pairs", 1, .deliver = iterate, .variant = BUILTIN_NEXT},
                                  {"math", "type", 1, .run = subtype_name},
                                  {"string", "format", 1, .run = format},
                                  {"table", "unpack", 1, .deliver = unpack}};

static const builtin *builtin_at(int id) {
  return id < COMPILER_COUNT(general) ? &general[id] : &library_math[id - COMPILER_COUNT(general)];
}

void library_call(compiler *c, const site *to, int id, const value *arguments, int count) {
  const builtin *b = builtin_at(id);
  if (count < b->arguments) return;
  for (int k = 0; id >= COMPILER_COUNT(general) && k < count; k++) {
    if (is_string(arguments[k])) compiler_refuse(c, "it converts a string to a number");
    if (!is_number(arguments[k])) return;
  }
  invocation call = {c, to, arguments, count, b->variant};
  if (b->run)
    flow_deliver_one(c, to, b->run(&call));
  else
    b->deliver(&call);
}

bool library_is_error(value v) { return v.kind == VALUE_BUILTIN && v.id == BUILTIN_ERROR; }

value library_array_get(void) { return reference_value(VALUE_BUILTIN, BUILTIN_ARRAY_GET); }

value library_string_method(compiler *c, value name) {
  lua_pushliteral(c->L, "");
  if (luaL_getmetafield(c->L, -1, "__index") != LUA_TTABLE) compiler_refuse(c, "it indexes a string");
  value methods = captured_pop(c, 0);
  lua_pop(c->L, 1);
  return captured_field(c, methods, name);
}

value library_concatenate(compiler *c, const value *parts, int count) {
  lua_State *L = c->L;
  bool known = true;
  for (int k = 0; k < count; k++) captured_require_plain(c, parts[k], "concatenates");
  lua_pushliteral(L, "");
  for (int k = 0; k < count; k++) {
    if (!is_string(parts[k]) && !is_number(parts[k])) state_give_up(c);
    known =
        known && !c->state->dead && lua_rawlen(L, -1) < MAX_FOLDED_STRING && captured_push_value(c, parts[k]);
    if (known) lua_concat(L, 2);
  }
  if (known) return captured_pop(c, 0);
  lua_pop(L, 1);
  return (value){.kind = VALUE_TEXT};
}

/* What is simpler to say in Lua. It sees a library of its own, and gives the functions that replace some.
 * Lua's sort is not stable, so the order of ties is left to it. */
static const char prelude[] =
    "local math, table = math, table\n"
    "return {\n"
    "[math.deg] = function(x) return x * (180.0 / 0x1.921fb54442d18p+1) end,\n"
    "[math.rad] = function(x) return x * (0x1.921fb54442d18p+1 / 180.0) end,\n"
    "[math.ult] = function(a, b) return a ~ (1 << 63) < b ~ (1 << 63) end,\n"
    "[math.modf] = function(x)\n"
    "  local whole = x < 0 and math.ceil(x) or math.floor(x)\n"
    "  return whole, x == whole and 0.0 or x - whole + 0.0\n"
    "end,\n"
    "[table.pack] = function(...) return {n = select('#', ...), ...} end,\n"
    "[table.insert] = function(t, ...)\n"
    "  local n, count, at, v = #t, select('#', ...), ...\n"
    "  if count == 1 then t[n + 1] = at return end\n"
    "  assert(count == 2 and at | 0 >= 1 and at <= n + 1)\n"
    "  for i = n, at, -1 do t[i + 1] = t[i] end\n"
    "  t[at] = v\n"
    "end,\n"
    "[table.remove] = function(t, at)\n"
    "  local n = #t\n"
    "  if at == nil then at = n else assert(at | 0 >= 1 and at <= n) end\n"
    "  local v = t[at]\n"
    "  for i = at | 0, n - 1 do t[i] = t[i + 1] end\n"
    "  t[n] = nil\n"
    "  return v\n"
    "end,\n"
    "[table.sort] = function(t, before)\n"
    "  assert(type(t) == 'table' and (before == nil or type(before) == 'function'))\n"
    "  for i = 2, #t do\n"
    "    for j = i, 2, -1 do\n"
    "      local a, b, swap = t[j - 1], t[j]\n"
    "      if before then swap = before(b, a) else swap = b < a end\n"
    "      if not swap then\n"
    "        if before then assert(before(a, b) or a == b) else assert(a <= b) end\n"
    "        break\n"
    "      end\n"
    "      if before then assert(not before(a, b)) end\n"
    "      t[j - 1], t[j] = b, a\n"
    "    end\n"
    "  end\n"
    "end}\n";

static int open_libraries(lua_State *L) {
  luaL_requiref(L, LUA_GNAME, luaopen_base, true);
  luaL_requiref(L, "math", luaopen_math, true);
  luaL_requiref(L, "string", luaopen_string, true);
  luaL_requiref(L, "table", luaopen_table, true);
  return 0;
}

static void close_state(void *L) {
  if (L) lua_close(L);
}

/* Copies the C functions of the other state's module into the table on top of the stack. */
static void copy_module(lua_State *L, lua_State *fresh, const char *module) {
  lua_getglobal(fresh, module);
  for (lua_pushnil(fresh); lua_next(fresh, -2); lua_pop(fresh, 1)) {
    if (!lua_iscfunction(fresh, -1)) continue;
    lua_pushcfunction(L, lua_tocfunction(fresh, -1));
    lua_setfield(L, -2, lua_tostring(fresh, -2));
  }
  lua_pop(fresh, 1);
}

/* A script may have changed its own library, so the addresses come from a new Lua state. */
static void push_standard_globals(script_call *call) {
  static const char *const modules[] = {"math", "string", "table"};
  lua_State *L = call->L, **fresh = call_own(call, close_state);
  *fresh = luaL_newstate();
  if (*fresh) lua_pushcfunction(*fresh, open_libraries);
  if (!*fresh || lua_pcall(*fresh, 0, 0, 0) != LUA_OK)
    call_fail(call, GPUOPT_MEMORY, "Lua ran out of memory");
  lua_newtable(L);
  copy_module(L, *fresh, LUA_GNAME);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, LUA_GNAME);
  for (int k = 0; k < COMPILER_COUNT(modules); k++) {
    lua_newtable(L);
    copy_module(L, *fresh, modules[k]);
    lua_setfield(L, -2, modules[k]);
  }
}

void library_push(script_call *call) {
  lua_State *L = call->L;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, prelude) == LUA_TTABLE) return;
  lua_pop(L, 1);
  push_standard_globals(call);
  if (luaL_loadbufferx(L, prelude, sizeof prelude - 1, ERROR_EMBEDDED_SOURCE "library", "t") != LUA_OK)
    lua_error(L);
  lua_pushvalue(L, -2);
  lua_setupvalue(L, -2, 1);
  lua_call(L, 0, 1);
  for (int id = 0; builtin_at(id)->run || builtin_at(id)->deliver; id++) {
    if (!builtin_at(id)->name) continue;
    lua_getfield(L, -2, builtin_at(id)->module);
    bool present = lua_getfield(L, -1, builtin_at(id)->name) != LUA_TNIL;
    lua_pushinteger(L, id);
    if (present) lua_rawset(L, -4);
    lua_pop(L, present ? 1 : 3);
  }
  lua_remove(L, -2);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, prelude);
}

int library_find(compiler *c) {
  lua_State *L = c->L;
  lua_pushvalue(L, -1);
  int type = lua_rawget(L, c->library), id = type == LUA_TNUMBER ? (int)lua_tointeger(L, -1) : -1;
  lua_remove(L, type == LUA_TFUNCTION ? -2 : -1);
  return id;
}

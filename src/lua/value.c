#include "value.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define SHOWN_STRING_NBYTES 60
#define MAX_LIST_LENGTH (1 << 24)

const range range_finite = {-DBL_MAX, DBL_MAX, "a finite number"};
const range range_positive = {DBL_MIN, DBL_MAX, "a positive number"};
const range range_non_negative = {0, INFINITY, "a number, 0 or more"};
const range range_share = {DBL_MIN, 1, "a number above 0 and at most 1"};
const range range_not_nan = {-INFINITY, INFINITY, "a number"};
const range range_count = {1, INT_MAX, "an integer from 1 to 2147483647"};
const range range_extent = {0, INFINITY, "an integer, 0 or more"};
const range range_integer = {-INFINITY, INFINITY, "an integer"};

static const char *describe_string(lua_State *L, int index) {
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  bool cut = length > SHOWN_STRING_NBYTES;
  return lua_pushfstring(L, "\"%s%s\"", lua_pushlstring(L, text, cut ? SHOWN_STRING_NBYTES : length),
                         cut ? "..." : "");
}

const char *value_describe(script_call *call, int index) {
  lua_State *L = call->L;
  index = lua_absindex(L, index);
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL: return lua_pushliteral(L, "nil");
  case LUA_TBOOLEAN: return lua_pushstring(L, lua_toboolean(L, index) ? "true" : "false");
  case LUA_TSTRING: return describe_string(L, index);
  case LUA_TNUMBER:
    if (isnan(lua_tonumber(L, index))) return lua_pushliteral(L, "NaN");
    lua_pushvalue(L, index);
    return lua_tostring(L, -1);
  default:
    if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING)
      return lua_pushfstring(L, "a %s", lua_tostring(L, -1));
    return lua_pushfstring(L, "a %s", luaL_typename(L, index));
  }
}

void value_refuse(script_call *call, int index, const char *what, const char *wanted) {
  call_invalid(call, "%s is %s; it must be %s", what, value_describe(call, index), wanted);
}

double value_number(script_call *call, int index, const char *what, const range *allowed) {
  double number = lua_tonumber(call->L, index);
  if (lua_type(call->L, index) != LUA_TNUMBER ||
      (allowed && !(number >= allowed->min && number <= allowed->max)))
    value_refuse(call, index, what, allowed ? allowed->text : "a number");
  return number;
}

int64_t value_integer(script_call *call, int index, const char *what, const range *allowed) {
  value_number(call, index, what, allowed);
  int whole;
  lua_Integer integer = lua_tointegerx(call->L, index, &whole);
  if (!whole) value_refuse(call, index, what, allowed->text);
  return integer;
}

const char *value_string(script_call *call, int index, const char *what) {
  if (lua_type(call->L, index) != LUA_TSTRING) value_refuse(call, index, what, "a string");
  size_t length;
  const char *text = lua_tolstring(call->L, index, &length);
  if (strlen(text) != length) call_invalid(call, "%s holds a zero byte; remove it", what);
  return memcpy(call_scratch(call, length + 1, 1), text, length);
}

/* "a", "a or b", "a, b or c", each in quotes. It is pushed on the stack. */
static const char *join(lua_State *L, const char *const *words) {
  lua_pushliteral(L, "");
  for (int i = 0; words[i]; i++) {
    lua_pushfstring(L, "%s\"%s\"", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    lua_concat(L, 2);
  }
  return lua_tostring(L, -1);
}

int value_choice(script_call *call, int index, const char *what, const char *const *choices) {
  index = lua_absindex(call->L, index);
  const char *text = lua_type(call->L, index) == LUA_TSTRING ? value_string(call, index, what) : NULL;
  for (int i = 0; text && choices[i]; i++)
    if (strcmp(text, choices[i]) == 0) return i;
  value_refuse(call, index, what, join(call->L, choices));
}

static bool is_list_entry(lua_State *L, int64_t length) {
  if (lua_isinteger(L, -2)) return lua_tointeger(L, -2) >= 1 && lua_tointeger(L, -2) <= length;
  return lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0 && lua_isinteger(L, -1) &&
         lua_tointeger(L, -1) == length;
}

bool value_is_list(lua_State *L, int index, int64_t *length) {
  if (!lua_istable(L, index)) return false;
  index = lua_absindex(L, index);
  *length = luaL_len(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (is_list_entry(L, *length)) continue;
    lua_pop(L, 2);
    return false;
  }
  return *length >= 0;
}

int64_t value_long_list(script_call *call, int index, const char *what, const char *wanted) {
  int64_t length;
  if (value_is_list(call->L, index, &length)) return length;
  if (!lua_istable(call->L, index)) value_refuse(call, index, what, wanted);
  call_invalid(call, "%s has keys other than 1, 2, 3 ...; it must be %s", what, wanted);
}

int64_t value_list(script_call *call, int index, const char *what, const char *wanted) {
  const int64_t length = value_long_list(call, index, what, wanted);
  value_check_length(call, what, length, MAX_LIST_LENGTH);
  return length;
}

void value_check_length(script_call *call, const char *what, int64_t length, int most) {
  if (length > most)
    call_invalid(call, "%s has %lld entries; the limit is %d", what, (long long)length, most);
}

const char *value_push_entry(script_call *call, int index, const char *what, int64_t position) {
  lua_geti(call->L, index, position + 1);
  return call_format(call, "%s[%lld]", what, (long long)position + 1);
}

void value_set_string(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

void value_set_integer(lua_State *L, const char *key, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, key);
}

void value_set_number(lua_State *L, const char *key, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, key);
}

void value_set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

void value_push_integers(lua_State *L, int count, const int64_t *values) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

void value_push_numbers(lua_State *L, int count, const double *values) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushnumber(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

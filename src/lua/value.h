/* Checked reading of single Lua values. `what` names the value in messages: "supports[2].value". Nothing is
 * coerced: a string is not a number. */
#ifndef GPUOPT_LUA_VALUE_H
#define GPUOPT_LUA_VALUE_H

#include "call.h"

/* A closed interval, which NaN is never in, and how messages describe it. */
typedef struct range {
  double min, max;
  const char *text;
} range;

extern const range range_finite, range_positive, range_non_negative, range_share, range_not_nan;
/* For integers: 1 to INT_MAX, 0 and up, and any. */
extern const range range_count, range_extent, range_integer;

/* A short description of a value, such as `"abc"`, `1.5` or `a table`. It is pushed on the stack. */
const char *value_describe(script_call *call, int index);
/* Raises "`what` is <the value>; it must be `wanted`". */
_Noreturn void value_refuse(script_call *call, int index, const char *what, const char *wanted);

/* A NULL range admits every number, NaN too. */
double value_number(script_call *call, int index, const char *what, const range *allowed);
int64_t value_integer(script_call *call, int index, const char *what, const range *allowed);
/* A copy that lasts until the call ends. Refuses embedded zeros. */
const char *value_string(script_call *call, int index, const char *what);
/* The position of the string in `choices`, which ends with NULL. */
int value_choice(script_call *call, int index, const char *what, const char *const *choices);

/* Whether the value is a table with no keys but 1 to *length, and perhaps the `n` that table.pack adds. */
bool value_is_list(lua_State *L, int index, int64_t *length);
/* The length of a list; anything else is refused as not being `wanted`. */
int64_t value_long_list(script_call *call, int index, const char *what, const char *wanted);
/* The same, within the limit on all lists but an array's rows. */
int64_t value_list(script_call *call, int index, const char *what, const char *wanted);
void value_check_length(script_call *call, const char *what, int64_t length, int most);
/* Pushes entry `position` (from 0) of a list, and returns its name: "what[position + 1]". */
const char *value_push_entry(script_call *call, int index, const char *what, int64_t position);

/* Set a field of the table on top of the stack. */
void value_set_string(lua_State *L, const char *key, const char *value);
void value_set_integer(lua_State *L, const char *key, int64_t value);
void value_set_number(lua_State *L, const char *key, double value);
void value_set_boolean(lua_State *L, const char *key, bool value);
/* Push a new list. */
void value_push_integers(lua_State *L, int count, const int64_t *values);
void value_push_numbers(lua_State *L, int count, const double *values);

#endif

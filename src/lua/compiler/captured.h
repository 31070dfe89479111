/* Values that exist before the function runs. Those that are not numbers are anchored: the table at
 * `anchors` maps each to an id and back. Reading them runs no metamethods. */
#ifndef GPUOPT_LUA_COMPILER_CAPTURED_H
#define GPUOPT_LUA_COMPILER_CAPTURED_H

#include "state.h"

/* Pops a Lua value. A number gets the parameter. */
value captured_pop(compiler *c, int32_t parameter);
void captured_push(compiler *c, int32_t id);
/* Pushes a value that is wholly known. False, with nothing pushed, for any other. */
bool captured_push_value(compiler *c, value v);

value captured_upvalue(compiler *c, value place);
const char *captured_upvalue_name(compiler *c, value place);

/* Replaces the key on top of the Lua stack by its value in the table below it, following __index tables. */
void captured_look_up(compiler *c);
value captured_field(compiler *c, value table, value key);
/* Of a table, a string or an array. */
value captured_length(compiler *c, value v);
int64_t captured_raw_length(compiler *c, value table);
/* Whether `next` visits just the keys 1, 2, ... in order. */
bool captured_is_sequence(compiler *c, value table);
/* Gives the number of results. */
int captured_next(compiler *c, value table, value key, value results[2]);

value captured_array_member(compiler *c, value array, value key);
value captured_array_get(compiler *c, value array, const value *indices, int count);

/* Refuses a value that may have metamethods. `verb` says what the function does with it. */
void captured_require_plain(compiler *c, value v, const char *verb);
/* For an operation that is an error on any other value: refuses likewise, or else gives up. Returns nil. */
value captured_reject(compiler *c, value v, const char *verb);

#endif

/* Lua functions to programs. */
#ifndef GPUOPT_LUA_COMPILE_H
#define GPUOPT_LUA_COMPILE_H

#include "call.h"

typedef enum compile_mode {
  COMPILE_TRY,     /* warns once, with line and reason, of a function that runs in Lua */
  COMPILE_REQUIRE, /* raises an `unsupported` error instead */
  COMPILE_NEVER
} compile_mode;

typedef struct compile_request {
  const char *what; /* names the function in messages */
  compile_mode mode;
  int inputs;
  /* 0: the inputs are the function's arguments. Otherwise it takes this many tables, each a fresh list of all
   * the inputs. */
  int tables;
  /* Its first results, which must be numbers or the point is given up. With `booleans`, true counts as 1, and
   * false as 0. With `predicate` they must be true (1), or false or nil (0). */
  int outputs;
  bool booleans, predicate;
  int64_t max_steps; /* 0: the default */
  /* Points, side by side, at which the program is checked against Lua itself. */
  int sample_count;
  const double *samples;
  const char *where; /* the place that messages about the whole function name; NULL: where it is defined */
} compile_request;

/* Compiles the function at `index` with the values that its upvalues, and all it reaches, have now. Gives a
 * program that lasts until the call ends, or NULL if the function must run in Lua. Calls the function only if
 * it has no side effects, and does not communicate. */
gpuopt_program *compile_function(script_call *call, int index, const compile_request *request);

#endif

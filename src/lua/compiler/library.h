/* The functions of Lua's standard library that compile. They are known by their addresses, whatever a script
 * calls them. */
#ifndef GPUOPT_LUA_COMPILER_LIBRARY_H
#define GPUOPT_LUA_COMPILER_LIBRARY_H

#include "flow.h"

/* Pushes the table that the compiler needs at `library`. It is made once for each Lua state. */
void library_push(script_call *call);
/* The id of the builtin that is on top of the Lua stack, or -1. A function that the library has in Lua is
 * replaced by that. */
int library_find(compiler *c);

/* Delivers the results. */
void library_call(compiler *c, const site *to, int id, const value *arguments, int count);

bool library_is_error(value v);
value library_array_get(void);
value library_string_method(compiler *c, value name);
value library_concatenate(compiler *c, const value *parts, int count);

/* One call of a builtin. */
typedef struct invocation {
  compiler *c;
  const site *to;
  const value *arguments;
  int count, variant;
} invocation;

/* `run` gives the one result; or `deliver` delivers any number. Lists of them end with a zeroed entry. */
typedef struct builtin {
  const char *module, *name; /* NULL for one that scripts cannot name */
  int arguments;             /* the fewest */
  value (*run)(const invocation *call);
  int variant;
  void (*deliver)(const invocation *call);
} builtin;

/* Those whose arguments are all numbers. */
extern const builtin library_math[];

#endif

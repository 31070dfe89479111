/* Lua functions as the engine's batch functions. An error in one never unwinds through the engine. */
#ifndef GPUOPT_LUA_CALLBACK_H
#define GPUOPT_LUA_CALLBACK_H

#include "compile.h"
#include "options.h"

typedef struct callback_options {
  const char *what; /* names the function in messages; must last until the call ends */
  int inputs;
  bool predicate; /* the function answers true or false, not with a number */
  bool split;     /* each rank runs it for its own part of a field */
} callback_options;

/* For a callback of any shape: runs `body`, whose one argument is `work` as a light userdata, and keeps its
 * error for callback_check. `split` is as above. */
gpuopt_status callback_protect(script_call *call, bool split, lua_CFunction body, void *work);

option_reader option_compile_mode; /* compile_mode, from true, false or "require" */

#define CALLBACK_SAMPLES 4

/* The function at `index` with its program, if it compiles; valid until the call ends. `samples`, unless
 * NULL, are the inputs of CALLBACK_SAMPLES points, side by side. Collective if the function is split and must
 * compile.
 */
gpuopt_function callback_function(script_call *call, int index, callback_options options, compile_mode mode,
                                  const double *samples);

/* Takes the place of call_check after an engine call that was given callbacks: raises a callback's own error
 * if there was one, on every rank. */
void callback_check(script_call *call, gpuopt_status status);

#endif

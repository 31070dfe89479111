/* A program against the Lua function that it was made from, on the request's samples. */
#ifndef GPUOPT_LUA_COMPILER_CHECK_H
#define GPUOPT_LUA_COMPILER_CHECK_H

#include "compiler.h"

typedef enum check_verdict {
  CHECK_AGREES,
  CHECK_DIFFERS,
  CHECK_USELESS /* it gave up on every sample, although Lua has results */
} check_verdict;

/* Lua is asked whether the program is useless only if `doubted`. */
check_verdict check_program(script_call *call, int function, const compile_request *request,
                            const gpuopt_program *program, bool doubted);

#endif

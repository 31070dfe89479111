/* Structural problems. */
#ifndef GPUOPT_LUA_TOPOPT_H
#define GPUOPT_LUA_TOPOPT_H

#include "handle.h"

extern const handle_type problem_type;

/* gpuopt.topopt.problem. */
int topopt_new_problem(script_call *call);

#endif

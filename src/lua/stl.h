/* Surfaces as arguments. */
#ifndef GPUOPT_LUA_STL_H
#define GPUOPT_LUA_STL_H

#include "call.h"

/* grid:voxelize. */
int stl_voxelize(script_call *call);

#endif

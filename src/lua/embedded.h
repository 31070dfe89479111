/* The modules under lua/, compiled into the library as text. */
#ifndef GPUOPT_LUA_EMBEDDED_H
#define GPUOPT_LUA_EMBEDDED_H

#include "common/embedded.h"

extern const gpuopt_embedded_file embedded_modules[];

#endif

/* Lua's numbers, with their two subtypes. Operands must be numbers. */
#ifndef GPUOPT_LUA_COMPILER_NUMBER_H
#define GPUOPT_LUA_COMPILER_NUMBER_H

#include "scalar.h"

real number_real(compiler *c, value v);
/* The integer that equals the number, and whether there is one. */
integer number_integer(compiler *c, value v, truth *exact);
/* The same, giving up if there is none. */
integer number_require_integer(compiler *c, value v);
/* A number of the narrowest kind that has these parts. */
value number_from_parts(truth whole, integer i, real f);

/* `operation` is one of lua_arith's. The unary ones ignore b. */
value number_arithmetic(compiler *c, int operation, value a, value b);
/* `operation` is one of lua_compare's. */
truth number_compare(compiler *c, int operation, value a, value b);
/* math.min or math.max, as MIN or MAX. */
value number_extreme(compiler *c, gpuopt_operation operation, value a, value b);
/* math.floor or math.ceil, as FLOOR or CEIL. Gives up on floats beyond 2^52. */
integer number_round(compiler *c, gpuopt_operation operation, value v);
value number_absolute(compiler *c, value v);
value number_fmod(compiler *c, value a, value b);

#endif

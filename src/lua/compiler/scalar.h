/* The code's operations on floats, integers and truths, folded where their operands are known. */
#ifndef GPUOPT_LUA_COMPILER_SCALAR_H
#define GPUOPT_LUA_COMPILER_SCALAR_H

#include "emit.h"

truth truth_not(compiler *c, truth a);
truth truth_and(compiler *c, truth a, truth b);
truth truth_select(compiler *c, truth condition, truth a, truth b);

real real_unary(compiler *c, gpuopt_operation operation, real a);
real real_binary(compiler *c, gpuopt_operation operation, real a, real b);
/* LT, LE or EQ. Captured floats are compared when the code runs. */
truth real_compare(compiler *c, gpuopt_operation operation, real a, real b);
real real_select(compiler *c, truth condition, real a, real b);
real real_from_integer(compiler *c, integer i);
bool real_same(real a, real b);

integer integer_binary(compiler *c, gpuopt_operation operation, integer a, integer b);
integer integer_plus(compiler *c, integer a, int64_t amount);
/* ILT, ILE or IEQ. */
truth integer_compare(compiler *c, gpuopt_operation operation, integer a, integer b);
integer integer_select(compiler *c, truth condition, integer a, integer b);
/* As TO_INTEGER. */
integer integer_from_real(compiler *c, real f);
bool integer_same(integer a, integer b);

/* Notes in the state that a + gap <= b, for a gap of 0 or 1, and narrows both. */
void integer_assume_order(state *s, integer *a, integer *b, int gap);
/* Gives up outside the range, and gives `i` narrowed to it. */
integer integer_require(compiler *c, integer i, integer low, integer high);

#endif

#include "library.h"
#include "number.h"

static real argument(const invocation *call, int k) { return number_real(call->c, call->arguments[k]); }

static value unary(const invocation *call) {
  return float_value(real_unary(call->c, call->variant, argument(call, 0)));
}

/* math.atan's second argument is 1 by default. */
static value binary(const invocation *call) {
  real a = argument(call, 0);
  return float_value(
      real_binary(call->c, call->variant, a, call->count > 1 ? argument(call, 1) : real_constant(1)));
}

static value logarithm(const invocation *call) {
  compiler *c = call->c;
  real x = argument(call, 0), result = real_unary(c, GPUOPT_OP_LOG, x);
  if (call->count == 1) return float_value(result);
  real base = argument(call, 1);
  result = real_binary(c, GPUOPT_OP_DIV, result, real_unary(c, GPUOPT_OP_LOG, base));
  truth two = real_compare(c, GPUOPT_OP_EQ, base, real_constant(2));
  result = real_select(c, two, real_unary(c, GPUOPT_OP_LOG2, x), result);
  truth ten = real_compare(c, GPUOPT_OP_EQ, base, real_constant(10));
  return float_value(real_select(c, ten, real_unary(c, GPUOPT_OP_LOG10, x), result));
}

static value extreme(const invocation *call) {
  value result = call->arguments[0];
  for (int k = 1; k < call->count; k++)
    result = number_extreme(call->c, call->variant, result, call->arguments[k]);
  return result;
}

static value rounded(const invocation *call) {
  return integer_value(number_round(call->c, call->variant, call->arguments[0]));
}

static value absolute(const invocation *call) { return number_absolute(call->c, call->arguments[0]); }

static value remainder_of(const invocation *call) {
  return number_fmod(call->c, call->arguments[0], call->arguments[1]);
}

static value to_integer(const invocation *call) {
  truth exact;
  integer i = number_integer(call->c, call->arguments[0], &exact);
  flow_deliver_nil(call->c, call->to, state_split(call->c, exact));
  return integer_value(i);
}

const builtin library_math[] = {{"math", "sqrt", 1, unary, GPUOPT_OP_SQRT, NULL},
                                {"math", "exp", 1, unary, GPUOPT_OP_EXP, NULL},
                                {"math", "log10", 1, unary, GPUOPT_OP_LOG10, NULL},
                                {"math", "sin", 1, unary, GPUOPT_OP_SIN, NULL},
                                {"math", "cos", 1, unary, GPUOPT_OP_COS, NULL},
                                {"math", "tan", 1, unary, GPUOPT_OP_TAN, NULL},
                                {"math", "asin", 1, unary, GPUOPT_OP_ASIN, NULL},
                                {"math", "acos", 1, unary, GPUOPT_OP_ACOS, NULL},
                                {"math", "sinh", 1, unary, GPUOPT_OP_SINH, NULL},
                                {"math", "cosh", 1, unary, GPUOPT_OP_COSH, NULL},
                                {"math", "tanh", 1, unary, GPUOPT_OP_TANH, NULL},
                                {"math", "atan", 1, binary, GPUOPT_OP_ATAN2, NULL},
                                {"math", "pow", 2, binary, GPUOPT_OP_POW, NULL},
                                {"math", "log", 1, logarithm, 0, NULL},
                                {"math", "min", 1, extreme, GPUOPT_OP_MIN, NULL},
                                {"math", "max", 1, extreme, GPUOPT_OP_MAX, NULL},
                                {"math", "floor", 1, rounded, GPUOPT_OP_FLOOR, NULL},
                                {"math", "ceil", 1, rounded, GPUOPT_OP_CEIL, NULL},
                                {"math", "abs", 1, absolute, 0, NULL},
                                {"math", "fmod", 2, remainder_of, 0, NULL},
                                {"math", "tointeger", 1, to_integer, 0, NULL},
                                {0}};

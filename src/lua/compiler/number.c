#include "number.h"

#include <math.h>

#define MAX_EXACT ((int64_t)1 << 53)

/* Whether floats hold all that it may be. */
static bool is_exact(integer i) { return i.low >= -MAX_EXACT && i.high <= MAX_EXACT; }

static bool may_be_zero(integer i) { return i.low <= 0 && i.high >= 0; }

real number_real(compiler *c, value v) { return v.kind == VALUE_INTEGER ? real_from_integer(c, v.i) : v.f; }

integer number_integer(compiler *c, value v, truth *exact) {
  *exact = ALWAYS;
  if (v.kind == VALUE_INTEGER) return v.i;
  integer i = integer_from_real(c, v.f);
  if (integer_is_known(i))
    *exact = (double)i.offset == v.f.known ? ALWAYS : NEVER;
  else
    *exact = real_compare(c, GPUOPT_OP_EQ, real_from_integer(c, i), v.f);
  if (v.kind == VALUE_FLOAT || is_exact(v.i)) return i;
  *exact = truth_select(c, v.b, ALWAYS, *exact);
  return integer_select(c, v.b, v.i, i);
}

integer number_require_integer(compiler *c, value v) {
  truth exact;
  integer i = number_integer(c, v, &exact);
  state_require(c, exact);
  return i;
}

value number_from_parts(truth whole, integer i, real f) {
  if (whole == ALWAYS) return integer_value(i);
  return whole == NEVER ? float_value(f) : (value){.kind = VALUE_NUMBER, .b = whole, .i = i, .f = f};
}

/* `f` is the result only where it is not whole, unless `shared`. */
static value either(compiler *c, truth whole, integer i, real f, bool shared) {
  if (whole >= 0 && !shared) f = real_select(c, whole, real_from_integer(c, i), f);
  return number_from_parts(whole, i, f);
}

static void require_divisor(compiler *c, truth whole, integer divisor) {
  truth zero = integer_compare(c, GPUOPT_OP_IEQ, divisor, integer_constant(0));
  state_require(c, truth_not(c, truth_and(c, whole, zero)));
}

static real float_arithmetic(compiler *c, int operation, value a, value b) {
  static const gpuopt_operation codes[] = {
      [LUA_OPADD] = GPUOPT_OP_ADD, [LUA_OPSUB] = GPUOPT_OP_SUB, [LUA_OPMUL] = GPUOPT_OP_MUL,
      [LUA_OPMOD] = GPUOPT_OP_MOD, [LUA_OPPOW] = GPUOPT_OP_POW, [LUA_OPDIV] = GPUOPT_OP_DIV,
      [LUA_OPIDIV] = GPUOPT_OP_DIV};
  real x = number_real(c, a), result = real_binary(c, codes[operation], x, number_real(c, b));
  return operation == LUA_OPIDIV ? real_unary(c, GPUOPT_OP_FLOOR, result) : result;
}

/* Whether the operation on floats gives the integers' result too. 0 times a negative float would be -0. */
static bool floats_agree(int operation, integer a, integer b, integer result) {
  if (!is_exact(a) || !is_exact(b) || !is_exact(result)) return false;
  if (operation == LUA_OPMUL) return !(may_be_zero(a) && b.low < 0) && !(may_be_zero(b) && a.low < 0);
  return operation == LUA_OPADD || operation == LUA_OPSUB;
}

static value negate(compiler *c, value v) {
  if (v.kind == VALUE_FLOAT) return float_value(real_unary(c, GPUOPT_OP_NEG, v.f));
  integer i = integer_binary(c, GPUOPT_OP_ISUB, integer_constant(0), v.i);
  if (v.kind == VALUE_INTEGER) return integer_value(i);
  return either(c, v.b, i, real_unary(c, GPUOPT_OP_NEG, v.f), !may_be_zero(v.i) && is_exact(v.i));
}

value number_arithmetic(compiler *c, int operation, value a, value b) {
  static const gpuopt_operation codes[] = {
      [LUA_OPADD] = GPUOPT_OP_IADD, [LUA_OPSUB] = GPUOPT_OP_ISUB,  [LUA_OPMUL] = GPUOPT_OP_IMUL,
      [LUA_OPMOD] = GPUOPT_OP_IMOD, [LUA_OPIDIV] = GPUOPT_OP_IDIV, [LUA_OPBAND] = GPUOPT_OP_BAND,
      [LUA_OPBOR] = GPUOPT_OP_BOR,  [LUA_OPBXOR] = GPUOPT_OP_BXOR, [LUA_OPSHL] = GPUOPT_OP_SHL,
      [LUA_OPSHR] = GPUOPT_OP_SHR};
  if (operation == LUA_OPUNM) return negate(c, a);
  if (operation == LUA_OPBNOT) return number_arithmetic(c, LUA_OPBXOR, a, whole_value(-1));
  if (operation >= LUA_OPBAND) {
    integer x = number_require_integer(c, a);
    return integer_value(integer_binary(c, codes[operation], x, number_require_integer(c, b)));
  }
  truth whole = operation == LUA_OPPOW || operation == LUA_OPDIV ? NEVER : truth_and(c, a.b, b.b);
  if (whole == NEVER) return float_value(float_arithmetic(c, operation, a, b));
  if (operation == LUA_OPMOD || operation == LUA_OPIDIV) require_divisor(c, whole, b.i);
  integer i = integer_binary(c, codes[operation], a.i, b.i);
  if (whole == ALWAYS) return integer_value(i);
  return either(c, whole, i, float_arithmetic(c, operation, a, b), floats_agree(operation, a.i, b.i, i));
}

static truth is_below(compiler *c, real f, double bound) {
  if (f.reg == NO_REGISTER) return fabs(f.known) < bound ? ALWAYS : NEVER;
  return real_compare(c, GPUOPT_OP_LT, real_unary(c, GPUOPT_OP_ABS, f), real_constant(bound));
}

/* Lua compares integers with floats exactly, so this gives up where rounding could change the answer. */
static real comparable(compiler *c, value v, value other) {
  real f = number_real(c, v);
  if (v.kind == VALUE_FLOAT || is_exact(v.i)) return f;
  if (other.kind == VALUE_INTEGER && other.i.low > -MAX_EXACT && other.i.high < MAX_EXACT) return f;
  if (other.kind == VALUE_FLOAT && other.f.reg == NO_REGISTER &&
      (fabs(other.f.known) < MAX_EXACT || isinf(other.f.known)))
    return f;
  state_require(c, truth_select(c, v.b, is_below(c, f, MAX_EXACT), ALWAYS));
  return f;
}

truth number_compare(compiler *c, int operation, value a, value b) {
  static const gpuopt_operation codes[][2] = {[LUA_OPEQ] = {GPUOPT_OP_IEQ, GPUOPT_OP_EQ},
                                              [LUA_OPLT] = {GPUOPT_OP_ILT, GPUOPT_OP_LT},
                                              [LUA_OPLE] = {GPUOPT_OP_ILE, GPUOPT_OP_LE}};
  if (a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER)
    return integer_compare(c, codes[operation][0], a.i, b.i);
  real x = comparable(c, a, b);
  return real_compare(c, codes[operation][1], x, comparable(c, b, a));
}

value number_extreme(compiler *c, gpuopt_operation operation, value a, value b) {
  if (a.kind == VALUE_FLOAT && b.kind == VALUE_FLOAT) return float_value(real_binary(c, operation, a.f, b.f));
  bool most = operation == GPUOPT_OP_MAX;
  truth second = number_compare(c, LUA_OPLT, most ? a : b, most ? b : a);
  if (second < 0) return second == ALWAYS ? b : a;
  integer i = a.kind == VALUE_FLOAT ? b.i : b.kind == VALUE_FLOAT ? a.i : integer_select(c, second, b.i, a.i);
  if (a.kind == VALUE_INTEGER && b.kind == VALUE_INTEGER) {
    i.low = (most ? larger : smaller)(a.i.low, b.i.low);
    i.high = (most ? larger : smaller)(a.i.high, b.i.high);
    return integer_value(i);
  }
  real x = number_real(c, a), f = real_binary(c, operation, x, number_real(c, b));
  return number_from_parts(truth_select(c, second, b.b, a.b), i, f);
}

integer number_round(compiler *c, gpuopt_operation operation, value v) {
  if (v.kind == VALUE_INTEGER) return v.i;
  const int64_t bound = MAX_EXACT / 2;
  state_require(c, is_below(c, v.f, (double)bound));
  return state_narrow(c->state, integer_from_real(c, real_unary(c, operation, v.f)), -bound, bound);
}

value number_absolute(compiler *c, value v) {
  if (v.kind == VALUE_FLOAT) return float_value(real_unary(c, GPUOPT_OP_ABS, v.f));
  integer zero = integer_constant(0), opposite = integer_binary(c, GPUOPT_OP_ISUB, zero, v.i);
  integer i = integer_select(c, integer_compare(c, GPUOPT_OP_ILT, v.i, zero), opposite, v.i);
  bool wraps = v.i.low == INT64_MIN;
  if (!wraps) i.low = larger(i.low, 0);
  if (v.kind == VALUE_INTEGER) return integer_value(i);
  return either(c, v.b, i, real_unary(c, GPUOPT_OP_ABS, v.f), !wraps);
}

value number_fmod(compiler *c, value a, value b) {
  truth whole = truth_and(c, a.b, b.b);
  real x = number_real(c, a), f = real_binary(c, GPUOPT_OP_FMOD, x, number_real(c, b));
  if (whole == NEVER) return float_value(f);
  require_divisor(c, whole, b.i);
  /* The remainder of a division that rounds down differs by the divisor where the signs differ. */
  integer zero = integer_constant(0), floored = integer_binary(c, GPUOPT_OP_IMOD, a.i, b.i);
  truth inexact = truth_not(c, integer_compare(c, GPUOPT_OP_IEQ, floored, zero));
  truth opposed = integer_compare(c, GPUOPT_OP_ILT, integer_binary(c, GPUOPT_OP_BXOR, a.i, b.i), zero);
  integer shifted = integer_binary(c, GPUOPT_OP_ISUB, floored, b.i);
  return either(c, whole, integer_select(c, truth_and(c, inexact, opposed), shifted, floored), f, false);
}

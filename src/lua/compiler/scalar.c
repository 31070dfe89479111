#include "scalar.h"

#include <math.h>

static truth known_truth(bool holds) { return holds ? ALWAYS : NEVER; }

truth truth_not(compiler *c, truth a) {
  return a < 0 ? known_truth(a == NEVER)
               : emit_operation(c, GPUOPT_OP_NOT, GPUOPT_TYPE_BOOLEAN, a, NO_REGISTER);
}

truth truth_and(compiler *c, truth a, truth b) {
  if (a == NEVER || b == ALWAYS || a == b) return a;
  if (b == NEVER || a == ALWAYS) return b;
  return emit_operation(c, GPUOPT_OP_AND, GPUOPT_TYPE_BOOLEAN, a, b);
}

truth truth_select(compiler *c, truth condition, truth a, truth b) {
  if (condition < 0 || a == b) return condition == ALWAYS ? a : b;
  int32_t first = emit_truth(c, a);
  return emit_select(c, condition, first, emit_truth(c, b));
}

static int64_t bits_of(double x) { return (gpuopt_word){.real = x}.integer; }

/* The parameter of a folded result. An operand is its parameter if it has one, and else its bits. */
static int32_t folded(compiler *c, gpuopt_operation operation, int32_t a, int64_t a_bits, int32_t b,
                      int64_t b_bits) {
  if (!a && !b) return 0;
  return emit_parameter(c, MEMO_FOLDED + 4 * (int)operation + 2 * !a + !b, a ? a : a_bits, b ? b : b_bits);
}

static int32_t emit_on_reals(compiler *c, gpuopt_operation operation, gpuopt_type type, real a, real b) {
  int32_t first = emit_real(c, a);
  return emit_operation(c, operation, type, first, emit_real(c, b));
}

static int32_t emit_on_integers(compiler *c, gpuopt_operation operation, gpuopt_type type, integer a,
                                integer b) {
  int32_t first = emit_integer(c, a);
  return emit_operation(c, operation, type, first, emit_integer(c, b));
}

static double fold_real(gpuopt_operation operation, double a, double b) {
  switch (operation) {
  case GPUOPT_OP_ADD: return a + b;
  case GPUOPT_OP_SUB: return a - b;
  case GPUOPT_OP_MUL: return a * b;
  case GPUOPT_OP_DIV: return a / b;
  case GPUOPT_OP_MOD: a = fmod(a, b); return (a > 0 && b < 0) || (a < 0 && b > 0) ? a + b : a;
  case GPUOPT_OP_FMOD: return fmod(a, b);
  case GPUOPT_OP_MIN: return b < a ? b : a;
  case GPUOPT_OP_MAX: return a < b ? b : a;
  case GPUOPT_OP_POW: return b == 2 ? a * a : pow(a, b);
  case GPUOPT_OP_ATAN2: return atan2(a, b);
  case GPUOPT_OP_NEG: return -a;
  case GPUOPT_OP_ABS: return fabs(a);
  case GPUOPT_OP_FLOOR: return floor(a);
  case GPUOPT_OP_CEIL: return ceil(a);
  case GPUOPT_OP_SQRT: return sqrt(a);
  case GPUOPT_OP_EXP: return exp(a);
  case GPUOPT_OP_LOG: return log(a);
  case GPUOPT_OP_LOG2: return log2(a);
  case GPUOPT_OP_LOG10: return log10(a);
  case GPUOPT_OP_SIN: return sin(a);
  case GPUOPT_OP_COS: return cos(a);
  case GPUOPT_OP_TAN: return tan(a);
  case GPUOPT_OP_ASIN: return asin(a);
  case GPUOPT_OP_ACOS: return acos(a);
  case GPUOPT_OP_SINH: return sinh(a);
  case GPUOPT_OP_COSH: return cosh(a);
  default: return tanh(a);
  }
}

static real fold_reals(compiler *c, gpuopt_operation operation, real a, real b) {
  return (real){NO_REGISTER,
                folded(c, operation, a.parameter, bits_of(a.known), b.parameter, bits_of(b.known)),
                fold_real(operation, a.known, b.known)};
}

real real_unary(compiler *c, gpuopt_operation operation, real a) {
  if (a.reg == NO_REGISTER) return fold_reals(c, operation, a, real_constant(0));
  return real_in(emit_operation(c, operation, GPUOPT_TYPE_FLOAT, a.reg, NO_REGISTER));
}

static bool is_literal(real a) { return a.reg == NO_REGISTER && !a.parameter; }

real real_binary(compiler *c, gpuopt_operation operation, real a, real b) {
  if (a.reg == NO_REGISTER && b.reg == NO_REGISTER) return fold_reals(c, operation, a, b);
  /* Two products are about as close to a cube or a fourth power as a vectorised pow is. */
  if (operation == GPUOPT_OP_POW && is_literal(b) && (b.known == 2 || b.known == 3 || b.known == 4)) {
    real square = real_binary(c, GPUOPT_OP_MUL, a, a);
    return b.known == 2 ? square : real_binary(c, GPUOPT_OP_MUL, square, b.known == 3 ? a : square);
  }
  return real_in(emit_on_reals(c, operation, GPUOPT_TYPE_FLOAT, a, b));
}

truth real_compare(compiler *c, gpuopt_operation operation, real a, real b) {
  if (!is_literal(a) || !is_literal(b)) return emit_on_reals(c, operation, GPUOPT_TYPE_BOOLEAN, a, b);
  return known_truth((operation != GPUOPT_OP_EQ && a.known < b.known) ||
                     (operation != GPUOPT_OP_LT && a.known == b.known));
}

real real_select(compiler *c, truth condition, real a, real b) {
  if (condition < 0) return condition == ALWAYS ? a : b;
  int32_t first = emit_real(c, a);
  return real_in(emit_select(c, condition, first, emit_real(c, b)));
}

real real_from_integer(compiler *c, integer i) {
  if (integer_is_known(i))
    return (real){NO_REGISTER, folded(c, GPUOPT_OP_TO_FLOAT, i.parameter, 0, 0, 0), (double)i.offset};
  return real_in(emit_operation(c, GPUOPT_OP_TO_FLOAT, GPUOPT_TYPE_FLOAT, emit_integer(c, i), NO_REGISTER));
}

bool real_same(real a, real b) {
  return a.reg == b.reg && a.parameter == b.parameter && bits_of(a.known) == bits_of(b.known);
}

static int64_t shift_left(int64_t a, int64_t count) {
  if (count <= -64 || count >= 64) return 0;
  return (int64_t)(count < 0 ? (uint64_t)a >> -count : (uint64_t)a << count);
}

static int64_t fold_integer(gpuopt_operation operation, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  switch (operation) {
  case GPUOPT_OP_IADD: return (int64_t)(x + y);
  case GPUOPT_OP_ISUB: return (int64_t)(x - y);
  case GPUOPT_OP_IMUL: return (int64_t)(x * y);
  case GPUOPT_OP_IDIV: return b == 0 ? 0 : b == -1 ? (int64_t)-x : a / b - (a % b != 0 && (a ^ b) < 0);
  case GPUOPT_OP_IMOD: return b == 0 || b == -1 ? 0 : a % b + (a % b != 0 && (a ^ b) < 0 ? b : 0);
  case GPUOPT_OP_BAND: return a & b;
  case GPUOPT_OP_BOR: return a | b;
  case GPUOPT_OP_BXOR: return a ^ b;
  case GPUOPT_OP_SHL: return shift_left(a, b);
  default: return shift_left(a, (int64_t)-y);
  }
}

static bool overflows(gpuopt_operation operation, int64_t a, int64_t b) {
  int64_t result;
  return operation == GPUOPT_OP_IADD   ? __builtin_add_overflow(a, b, &result)
         : operation == GPUOPT_OP_ISUB ? __builtin_sub_overflow(a, b, &result)
                                       : operation == GPUOPT_OP_IMUL && __builtin_mul_overflow(a, b, &result);
}

/* An integer, still without a register, with the range of the result. */
static integer range_of(gpuopt_operation operation, integer a, integer b) {
  integer any = integer_in(NO_REGISTER, INT64_MIN, INT64_MAX);
  if (operation == GPUOPT_OP_IMOD && b.low > 0) return integer_in(NO_REGISTER, 0, b.high - 1);
  if (operation == GPUOPT_OP_BAND && (a.low >= 0 || b.low >= 0))
    return integer_in(NO_REGISTER, 0, b.low >= 0 ? b.high : a.high);
  if (operation == GPUOPT_OP_SHR && b.low > 0) return integer_in(NO_REGISTER, 0, shift_left(-1, -b.low));
  bool monotonic = operation == GPUOPT_OP_IADD || operation == GPUOPT_OP_ISUB ||
                   operation == GPUOPT_OP_IMUL || (operation == GPUOPT_OP_IDIV && b.low > 0);
  if (!monotonic) return any;
  integer range = integer_in(NO_REGISTER, INT64_MAX, INT64_MIN);
  for (int corner = 0; corner < 4; corner++) {
    int64_t x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low;
    if (overflows(operation, x, y)) return any;
    range.low = smaller(range.low, fold_integer(operation, x, y));
    range.high = larger(range.high, fold_integer(operation, x, y));
  }
  return range;
}

static bool is_constant(integer i) { return integer_is_known(i) && !i.parameter; }

/* Takes the offset out of an integer, which leaves 0 of a constant. A parameter keeps its value. */
static int64_t take_offset(integer *i) {
  int64_t offset = i->parameter ? 0 : i->offset;
  i->offset -= offset;
  return offset;
}

integer integer_binary(compiler *c, gpuopt_operation operation, integer a, integer b) {
  if (integer_is_known(a) && integer_is_known(b)) {
    integer result = integer_constant(fold_integer(operation, a.offset, b.offset));
    result.parameter = folded(c, operation, a.parameter, a.offset, b.parameter, b.offset);
    return result;
  }
  if (is_constant(a) && (operation == GPUOPT_OP_IADD || operation == GPUOPT_OP_IMUL))
    return integer_binary(c, operation, b, a);
  integer result = range_of(operation, a, b);
  bool additive = operation == GPUOPT_OP_IADD || operation == GPUOPT_OP_ISUB;
  if (additive) result.offset = fold_integer(operation, take_offset(&a), take_offset(&b));
  if (operation == GPUOPT_OP_IMUL && is_constant(b))
    result.offset = fold_integer(operation, take_offset(&a), b.offset);
  bool unchanged = is_constant(b) && (additive || (operation == GPUOPT_OP_IMUL && b.offset == 1));
  result.reg = unchanged ? a.reg : emit_on_integers(c, operation, GPUOPT_TYPE_INTEGER, a, b);
  return result;
}

integer integer_plus(compiler *c, integer a, int64_t amount) {
  return amount == 0 ? a : integer_binary(c, GPUOPT_OP_IADD, a, integer_constant(amount));
}

/* Whether subtracting the amount keeps the order of all that `i` may be. */
static bool can_lower(integer i, int64_t amount) {
  return !overflows(GPUOPT_OP_ISUB, i.low, amount) && !overflows(GPUOPT_OP_ISUB, i.high, amount);
}

truth integer_compare(compiler *c, gpuopt_operation operation, integer a, integer b) {
  int64_t gap = fold_integer(GPUOPT_OP_ISUB, a.offset, b.offset);
  if (!integer_is_known(a) && a.reg == b.reg && can_lower(a, gap))
    return integer_compare(c, operation, integer_constant(gap), integer_constant(0));
  if (a.high < b.low) return known_truth(operation != GPUOPT_OP_IEQ);
  if (a.low > b.high) return NEVER;
  if (operation == GPUOPT_OP_ILE && a.high == b.low) return ALWAYS;
  if (operation == GPUOPT_OP_ILT && a.low == b.high) return NEVER;
  if (a.low == a.high && b.low == b.high) return ALWAYS;

  /* Moving the offset to the other side saves an addition. */
  int64_t offset = integer_is_known(a) ? b.offset : a.offset;
  if (offset != 0 && can_lower(a, offset) && can_lower(b, offset)) {
    a = integer_binary(c, GPUOPT_OP_ISUB, a, integer_constant(offset));
    b = integer_binary(c, GPUOPT_OP_ISUB, b, integer_constant(offset));
  }
  return emit_on_integers(c, operation, GPUOPT_TYPE_BOOLEAN, a, b);
}

integer integer_select(compiler *c, truth condition, integer a, integer b) {
  if (condition < 0) return condition == ALWAYS ? a : b;
  int32_t first = emit_integer(c, a);
  return integer_in(emit_select(c, condition, first, emit_integer(c, b)), smaller(a.low, b.low),
                    larger(a.high, b.high));
}

integer integer_from_real(compiler *c, real f) {
  if (f.reg != NO_REGISTER)
    return integer_in(emit_operation(c, GPUOPT_OP_TO_INTEGER, GPUOPT_TYPE_INTEGER, f.reg, NO_REGISTER),
                      INT64_MIN, INT64_MAX);
  integer result = integer_constant(f.known >= -0x1p63 && f.known < 0x1p63 ? (int64_t)f.known : 0);
  result.parameter = folded(c, GPUOPT_OP_TO_INTEGER, f.parameter, 0, 0, 0);
  return result;
}

bool integer_same(integer a, integer b) {
  return a.reg == b.reg && a.parameter == b.parameter && a.offset == b.offset;
}

void integer_assume_order(state *s, integer *a, integer *b, int gap) {
  if (b->high > INT64_MIN) *a = state_narrow(s, *a, INT64_MIN, b->high - gap);
  if (a->low < INT64_MAX) *b = state_narrow(s, *b, a->low + gap, INT64_MAX);
}

integer integer_require(compiler *c, integer i, integer low, integer high) {
  truth above = integer_compare(c, GPUOPT_OP_ILE, low, i);
  state_require(c, truth_and(c, above, integer_compare(c, GPUOPT_OP_ILE, i, high)));
  return state_narrow(c->state, i, low.low, high.high);
}

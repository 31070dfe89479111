/* The operations of typed code on single values, on the host. */
#ifndef GPUOPT_KERNELS_OPERATE_H
#define GPUOPT_KERNELS_OPERATE_H

#include "common/code.h"
#include "common/inline.h"

#include <math.h>

GPUOPT_INLINE gpuopt_word gpuopt_word_real(double value) { return (gpuopt_word){.real = value}; }
GPUOPT_INLINE gpuopt_word gpuopt_word_bits(uint64_t bits) { return (gpuopt_word){.integer = (int64_t)bits}; }

GPUOPT_INLINE double gpuopt_float_modulo(double a, double b) {
  const double rest = fmod(a, b);
  return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;
}

GPUOPT_INLINE uint64_t gpuopt_integer_quotient(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return (uint64_t)a * (uint64_t)b;
  return (uint64_t)(a / b - (a % b != 0 && (a ^ b) < 0));
}

GPUOPT_INLINE uint64_t gpuopt_shift_left(uint64_t bits, int64_t count) {
  if (count <= -64 || count >= 64) return 0;
  return count >= 0 ? bits << count : bits >> -count;
}

/* Those whose last digits depend on the mathematical library. */
GPUOPT_INLINE bool gpuopt_is_transcendental(gpuopt_operation operation) {
  return operation == GPUOPT_OP_POW || (operation >= GPUOPT_OP_EXP && operation <= GPUOPT_OP_TANH);
}

/* Any operation from ADD on, exactly as Lua on this machine does it. */
GPUOPT_INLINE gpuopt_word gpuopt_operate(gpuopt_operation operation, gpuopt_word a, gpuopt_word b) {
  const double x = a.real, y = b.real;
  const uint64_t i = (uint64_t)a.integer, j = (uint64_t)b.integer;
  switch (operation) {
  case GPUOPT_OP_ADD: return gpuopt_word_real(x + y);
  case GPUOPT_OP_SUB: return gpuopt_word_real(x - y);
  case GPUOPT_OP_MUL: return gpuopt_word_real(x * y);
  case GPUOPT_OP_DIV: return gpuopt_word_real(x / y);
  case GPUOPT_OP_MOD: return gpuopt_word_real(gpuopt_float_modulo(x, y));
  case GPUOPT_OP_FMOD: return gpuopt_word_real(fmod(x, y));
  case GPUOPT_OP_MIN: return y < x ? b : a;
  case GPUOPT_OP_MAX: return x < y ? b : a;
  case GPUOPT_OP_POW: return gpuopt_word_real(y == 2 ? x * x : pow(x, y));
  case GPUOPT_OP_NEG: return gpuopt_word_real(-x);
  case GPUOPT_OP_ABS: return gpuopt_word_real(fabs(x));
  case GPUOPT_OP_FLOOR: return gpuopt_word_real(floor(x));
  case GPUOPT_OP_CEIL: return gpuopt_word_real(ceil(x));
  case GPUOPT_OP_SQRT: return gpuopt_word_real(sqrt(x));
  case GPUOPT_OP_EXP: return gpuopt_word_real(exp(x));
  case GPUOPT_OP_LOG: return gpuopt_word_real(log(x));
  case GPUOPT_OP_LOG2: return gpuopt_word_real(log2(x));
  case GPUOPT_OP_LOG10: return gpuopt_word_real(log10(x));
  case GPUOPT_OP_SIN: return gpuopt_word_real(sin(x));
  case GPUOPT_OP_COS: return gpuopt_word_real(cos(x));
  case GPUOPT_OP_TAN: return gpuopt_word_real(tan(x));
  case GPUOPT_OP_ASIN: return gpuopt_word_real(asin(x));
  case GPUOPT_OP_ACOS: return gpuopt_word_real(acos(x));
  case GPUOPT_OP_ATAN2: return gpuopt_word_real(atan2(x, y));
  case GPUOPT_OP_SINH: return gpuopt_word_real(sinh(x));
  case GPUOPT_OP_COSH: return gpuopt_word_real(cosh(x));
  case GPUOPT_OP_TANH: return gpuopt_word_real(tanh(x));
  case GPUOPT_OP_LT: return gpuopt_word_bits(x < y);
  case GPUOPT_OP_LE: return gpuopt_word_bits(x <= y);
  case GPUOPT_OP_EQ: return gpuopt_word_bits(x == y);
  case GPUOPT_OP_IADD: return gpuopt_word_bits(i + j);
  case GPUOPT_OP_ISUB: return gpuopt_word_bits(i - j);
  case GPUOPT_OP_IMUL: return gpuopt_word_bits(i * j);
  case GPUOPT_OP_IDIV: return gpuopt_word_bits(gpuopt_integer_quotient(a.integer, b.integer));
  case GPUOPT_OP_IMOD: return gpuopt_word_bits(j ? i - j * gpuopt_integer_quotient(a.integer, b.integer) : 0);
  case GPUOPT_OP_AND:
  case GPUOPT_OP_BAND: return gpuopt_word_bits(i & j);
  case GPUOPT_OP_OR:
  case GPUOPT_OP_BOR: return gpuopt_word_bits(i | j);
  case GPUOPT_OP_BXOR: return gpuopt_word_bits(i ^ j);
  case GPUOPT_OP_SHL: return gpuopt_word_bits(gpuopt_shift_left(i, b.integer));
  case GPUOPT_OP_SHR: return gpuopt_word_bits(gpuopt_shift_left(i, (int64_t)(0 - j)));
  case GPUOPT_OP_ILT: return gpuopt_word_bits(a.integer < b.integer);
  case GPUOPT_OP_ILE: return gpuopt_word_bits(a.integer <= b.integer);
  case GPUOPT_OP_IEQ: return gpuopt_word_bits(i == j);
  case GPUOPT_OP_NOT: return gpuopt_word_bits(!i);
  case GPUOPT_OP_TO_FLOAT: return gpuopt_word_real((double)a.integer);
  case GPUOPT_OP_TO_INTEGER: return (gpuopt_word){.integer = x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : 0};
  default: return a;
  }
}

#endif

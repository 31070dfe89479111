/* The operations of common/code.h that C++ lacks, for the source that src/expr/kernel_source.c writes.
 * That defines program_real first. */
#ifndef GPUOPT_KERNELS_JIT_PROGRAM_H
#define GPUOPT_KERNELS_JIT_PROGRAM_H

#define PROGRAM_INLINE static __device__ __forceinline__

typedef unsigned long long program_bits;

PROGRAM_INLINE program_real program_float(long long bits) { return (program_real)__longlong_as_double(bits); }

PROGRAM_INLINE bool program_within(long long index, program_bits length) {
  return (program_bits)index < length;
}

/* A read out of range may go to any element, so one 32-bit minimum makes it harmless. */
PROGRAM_INLINE long long program_index(long long index, program_bits length) {
  if (length >> 32) return program_within(index, length) ? index : 0;
  const unsigned low = (unsigned)index, last = (unsigned)length - 1;
  return low < last ? low : last;
}

PROGRAM_INLINE program_real program_mod(program_real a, program_real b) {
  const program_real rest = fmod(a, b);
  return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;
}

/* a^n for n >= 1 by squaring, with the products' rounding errors carried along in `low` (Graillat, "Accurate
 * floating-point product and exponentiation", 2009). */
PROGRAM_INLINE program_real program_whole_power(program_real a, int n, program_real &low) {
  program_real high = a;
  low = 0;
#pragma unroll
  for (int bit = 30 - __clz(n); bit >= 0; bit--) {
    const program_real square = high * high;
    low = fma(high + high, low, fma(high, high, -square));
    high = square;
    if (n >> bit & 1) {
      high = square * a;
      low = fma(low, a, fma(square, a, -high));
    }
  }
  return high;
}

/* CUDA's pow is slow, and can miss a result that is exact, such as 10^3, where the C library's does not. */
PROGRAM_INLINE program_real program_pow(program_real a, program_real b) {
  if (b == 2) return a * a;
  if (b == (program_real)0.5 && a > 0) return sqrt(a);
  if (b == floor(b) && b != 0 && fabs(b) <= 1100) {
    /* The compiler folds this for a constant, and then unrolls the power. It does not fold a cast. */
    const int n = (int)__double_as_longlong((double)fabs(b) + 0x1p52);
    if (n >= 96 && a == 2) return ldexp((program_real)1, b > 0 ? n : -n);
    program_real low;
    const program_real high = program_whole_power(a, n, low);
    /* Beyond this range the errors underflow. */
    const program_real limit = (program_real)(sizeof a == 8 ? 0x1p960 : 0x1p96);
    if (fabs(high) < limit && fabs(high) > 1 / limit) {
      if (b > 0) return high + low;
      const program_real sum = high + low, rest = low - (sum - high), inverse = 1 / sum;
      return fma(inverse, fma(-rest, inverse, fma(-sum, inverse, (program_real)1)), inverse);
    }
  }
  return pow(a, b);
}

/* Makes the logarithm of a power of the base whole, since scripts round it down. */
PROGRAM_INLINE program_real program_log(program_real logarithm, program_real base, program_real a) {
  const program_real whole = rint(logarithm);
  const bool near = logarithm != whole && fabs(logarithm - whole) < (program_real)1e-4;
  return near && program_pow(base, whole) == a ? whole : logarithm;
}

PROGRAM_INLINE long long program_idiv(long long a, long long b) {
  if (b == 0) return 0;
  if (b == -1) return (long long)(0 - (program_bits)a);
  const long long quotient = a / b;
  return (a ^ b) < 0 && quotient * b != a ? quotient - 1 : quotient;
}

PROGRAM_INLINE long long program_imod(long long a, long long b) {
  if (b == 0 || b == -1) return 0;
  const long long rest = a % b;
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

PROGRAM_INLINE long long program_shl(long long a, long long count) {
  if (count <= -64 || count >= 64) return 0;
  return (long long)(count >= 0 ? (program_bits)a << count : (program_bits)a >> -count);
}

PROGRAM_INLINE long long program_shr(long long a, long long count) {
  return program_shl(a, (long long)(0 - (program_bits)count));
}

PROGRAM_INLINE long long program_to_integer(program_real a) {
  return a >= (program_real)-0x1p63 && a < (program_real)0x1p63 ? (long long)a : 0;
}

#endif

/* Mathematical functions of vectors. Each may name lanes that it cannot do, which the C library then does one
 * by one. No lane's result depends on another's. */
#ifndef GPUOPT_KERNELS_CPU_INTERPRETER_MATH_H
#define GPUOPT_KERNELS_CPU_INTERPRETER_MATH_H

#include "interpreter_vectors.h"

typedef struct attempt {
  floats value;
  lane_set undone;
} attempt;

GPUOPT_INLINE attempt declined(floats x) { return (attempt){x, WHOLE_VECTOR}; }

/* The C library's result may be exact where it has few digits, as in 2^3 or log10(1000), and scripts rely on
 * that. glibc's vector functions are up to 4 units in the last place off. */
GPUOPT_INLINE attempt unless_short(floats value) {
  return (attempt){value, lanes_where((integers)((((naturals)value + 8) & 0xFFFFF0) == 0))};
}
GPUOPT_INLINE attempt as_it_is(floats value) { return (attempt){value, 0}; }

#if defined(__x86_64__) && defined(__GLIBC__)
#define GLIBC_MINOR __GLIBC_MINOR__
#else
#define GLIBC_MINOR 0
#endif

#if defined(__AVX512F__)
#define VECTOR_SYMBOL(name) __asm__("_ZGVeN8" name)
#elif defined(__AVX2__)
#define VECTOR_SYMBOL(name) __asm__("_ZGVdN4" name)
#else
#define VECTOR_SYMBOL(name) __asm__("_ZGVbN2" name)
#endif

/* Both define try_NAME(x, y). */
#define FROM_GLIBC(name, arguments, finish)                                                                  \
  floats glibc_##name(floats x, floats y) VECTOR_SYMBOL(arguments "_" #name);                                \
  GPUOPT_INLINE attempt try_##name(floats x, floats y) { return finish(glibc_##name(x, y)); }
#define MISSING(name, arguments, finish)                                                                     \
  GPUOPT_INLINE attempt try_##name(floats x, floats y) { return (void)y, declined(x); }

#if GLIBC_MINOR >= 22
#define SINCE_2_22 FROM_GLIBC
#else
#define SINCE_2_22 MISSING
#endif
#if GLIBC_MINOR >= 35
#define SINCE_2_35 FROM_GLIBC
#else
#define SINCE_2_35 MISSING
#endif

SINCE_2_22(exp, "v", as_it_is)
SINCE_2_22(log, "v", as_it_is)
SINCE_2_22(pow, "vv", unless_short)
SINCE_2_35(log2, "v", unless_short)
SINCE_2_35(log10, "v", unless_short)
SINCE_2_35(tan, "v", as_it_is)
SINCE_2_35(asin, "v", as_it_is)
SINCE_2_35(acos, "v", as_it_is)
SINCE_2_35(atan2, "vv", as_it_is)
SINCE_2_35(sinh, "v", as_it_is)
SINCE_2_35(cosh, "v", as_it_is)
SINCE_2_35(tanh, "v", as_it_is)

#ifdef INTRINSIC

#if defined(__AVX512F__)
#define EVERY(value)                                                                                         \
  { value, value, value, value, value, value, value, value }
#else
#define EVERY(value)                                                                                         \
  { value, value, value, value }
#endif

/* The polynomials interpolate what is left of each series at Chebyshev's nodes on [0, pi / 4]. */
static const struct wave_constants {
  floats two_over_pi, rounder, half_pi[3], sine[6], cosine[8];
} wave_constants = {
    EVERY(M_2_PI),
    EVERY(0x1.8p52),
    {EVERY(0x1.921fb54442d18p+0), EVERY(0x1.1a62633145c07p-54), EVERY(-0x1.f1976b7ed8fbcp-110)},
    {EVERY(-0x1.5555555555555p-3), EVERY(0x1.1111111110babp-7), EVERY(-0x1.a01a019e820aep-13),
     EVERY(0x1.71de37946ed6dp-19), EVERY(-0x1.ae6008d114485p-26), EVERY(0x1.5e0a4fc16be59p-33)},
    {EVERY(1), EVERY(-0.5), EVERY(0x1.5555555555555p-5), EVERY(-0x1.6c16c16c16963p-10),
     EVERY(0x1.a01a019f4ddfdp-16), EVERY(-0x1.27e4fa16cc2d1p-22), EVERY(0x1.1eeb67d026ec6p-29),
     EVERY(-0x1.907cd8ff5ede7p-37)}};

#define MAX_ANGLE 1e9
#define WAVE_VECTORS 4

#define FOR_EACH_OF(v, count)                                                                                \
  GPUOPT_UNROLL                                                                                              \
  for (int(v) = 0; (v) < (count); (v)++)

/* Replaces angles up to MAX_ANGLE by their sines or cosines, to 1.5 units in the last place, with Cody and
 * Waite's reduction. Several vectors go in step, since each step waits for the one before. */
GPUOPT_INLINE void wave(int count, floats *x, bool cosine) {
  const struct wave_constants *with = &wave_constants;
  __asm__ volatile("" : "+r"(with)); /* or the compiler spends an instruction on rebuilding each constant */
  floats r[WAVE_VECTORS], z[WAVE_VECTORS], odd[WAVE_VECTORS], even[WAVE_VECTORS];
  naturals quadrant[WAVE_VECTORS];
  FOR_EACH_OF(v, count) {
    r[v] = cosine ? x[v] : magnitude(x[v]); /* keeps the sign of a zero out of the sums */
    const floats rounded = fused(r[v], with->two_over_pi, with->rounder);
    z[v] = with->rounder - rounded;
    quadrant[v] = (naturals)rounded;
  }
  FOR_EACH_OF(k, 3) FOR_EACH_OF(v, count) r[v] = fused(z[v], with->half_pi[k], r[v]);
  FOR_EACH_OF(v, count) z[v] = r[v] * r[v], odd[v] = with->sine[5], even[v] = with->cosine[7];
  FOR_EACH_OF(k, 5) FOR_EACH_OF(v, count) odd[v] = fused(odd[v], z[v], with->sine[4 - k]);
  FOR_EACH_OF(v, count) odd[v] = fused(r[v] * z[v], odd[v], r[v]);
  FOR_EACH_OF(k, 7) FOR_EACH_OF(v, count) even[v] = fused(even[v], z[v], with->cosine[6 - k]);
  FOR_EACH_OF(v, count) {
    /* Only the sign of this condition is set, which is all that these instruction sets look at. */
    const naturals swaps = quadrant[v] << 63;
    const floats value = choose((integers)swaps, cosine ? odd[v] : even[v], cosine ? even[v] : odd[v]);
    const naturals sign = quadrant[v] << 62 ^ (cosine ? swaps : (naturals)x[v]);
    x[v] = (floats)((naturals)value ^ (sign & (uint64_t)INT64_MIN));
  }
}

GPUOPT_INLINE attempt try_wave(floats x, bool cosine) {
  const lane_set undone = lanes_where((integers)(magnitude(x) > MAX_ANGLE));
  wave(1, &x, cosine);
  return (attempt){x, undone};
}

GPUOPT_INLINE attempt try_sin(floats x, floats y) { return (void)y, try_wave(x, false); }
GPUOPT_INLINE attempt try_cos(floats x, floats y) { return (void)y, try_wave(x, true); }

GPUOPT_INLINE void wave_row(const gpuopt_word *angles, bool cosine, gpuopt_word *target) {
  _Pragma("GCC unroll 1") for (int64_t i = 0; i < GPUOPT_BATCH; i += (int64_t)WAVE_VECTORS * GPUOPT_LANES) {
    floats x[WAVE_VECTORS];
    FOR_EACH_OF(v, WAVE_VECTORS) x[v] = load(angles + i + (int64_t)v * GPUOPT_LANES);
    wave(WAVE_VECTORS, x, cosine);
    FOR_EACH_OF(v, WAVE_VECTORS) store(target + i + (int64_t)v * GPUOPT_LANES, x[v]);
  }
}

/* Does a whole row, unless an angle is too large. */
static __attribute__((noinline)) bool whole_wave(const gpuopt_word *angles, bool cosine,
                                                 gpuopt_word *target) {
  integers large = {0};
  GPUOPT_UNROLL
  for (int i = 0; i < GPUOPT_BATCH; i += GPUOPT_LANES)
    large |= (integers)(magnitude(load(angles + i)) > MAX_ANGLE);
  if (lanes_where(large)) return false;
  if (cosine)
    wave_row(angles, true, target);
  else
    wave_row(angles, false, target);
  return true;
}

/* A number of twice the precision. */
typedef struct pair {
  floats high, low;
} pair;

GPUOPT_INLINE pair product(pair a, pair b) {
  const floats high = a.high * b.high;
  return (pair){high, fused(a.high, b.low, fused(a.low, b.high, fused(a.high, b.high, -high)))};
}

/* By squaring in twice the precision, so the result is rounded as well as the C library's. */
GPUOPT_INLINE attempt whole_power(floats x, floats y) {
  const integers small = (integers)(magnitude(y) < 256);
  naturals bits = (naturals)(magnitude(y) + 0x1p52) & 255 & (naturals)small;
  pair power = {choose((integers)(bits << 63), x, all(1)), all(0)}, square = {x, all(0)};
  for (bits >>= 1; lanes_where((integers)(bits != 0)); bits >>= 1) {
    square = product(square, square);
    const pair next = product(power, square);
    power.high = choose((integers)(bits << 63), next.high, power.high);
    power.low = choose((integers)(bits << 63), next.low, power.low);
  }
  floats value = power.high + power.low;
  const integers safe = (integers)(magnitude(value) > 1e-270) & (integers)(magnitude(value) < 1e270);
  if (lanes_where((integers)(y < 0))) {
    const floats inverse = 1 / value;
    const floats error = fused(-inverse, power.low, fused(-inverse, power.high, all(1)));
    value = choose((integers)(y < 0), fused(inverse, error, inverse), value);
  }
  return (attempt){choose((integers)(y == 2), x * x, value), lanes_where(~(small & safe))};
}

/* The rest is exact if the rounded quotient has the right whole part, and out of range otherwise. */
GPUOPT_INLINE attempt try_fmod(floats x, floats y) {
  const floats a = magnitude(x), b = magnitude(y), rest = fused(-rounded_down(a / b), b, a);
  return (attempt){(floats)((integers)rest | ((integers)x & INT64_MIN)),
                   lanes_where(~((integers)(rest >= 0) & (integers)(rest < b)))};
}

#else

SINCE_2_22(sin, "v", unless_short)
SINCE_2_22(cos, "v", unless_short)
MISSING(fmod, "vv", as_it_is)
#define whole_wave(angles, cosine, target) false
GPUOPT_INLINE attempt whole_power(floats x, floats y) { return (void)y, declined(x); }

#endif

GPUOPT_INLINE attempt try_modulo(floats x, floats y) {
  attempt rest = try_fmod(x, y);
  const integers opposed = (integers)(rest.value != 0) & ((integers)(rest.value < 0) ^ (integers)(y < 0));
  rest.value = choose(opposed, rest.value + y, rest.value);
  return rest;
}

GPUOPT_INLINE attempt try_power(floats x, floats y) {
  const integers is_whole = (integers)(rounded_down(y) == y);
  const lane_set whole = lanes_where(is_whole);
  if (!whole) return try_pow(x, y);
  const attempt exact = whole_power(x, y);
  if (whole == WHOLE_VECTOR) return exact;
  const attempt other = try_pow(x, y);
  return (attempt){choose(is_whole, exact.value, other.value),
                   (whole & exact.undone) | (~whole & other.undone)};
}

#endif

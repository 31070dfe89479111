/* Exponentials and logarithms of wides, within 3 units in the last place, with the C library's limits at 0,
 * infinity and NaN. */
#ifndef GPUOPT_KERNELS_COPULA_ELEMENTARY_H
#define GPUOPT_KERNELS_COPULA_ELEMENTARY_H

#include "copula/wide.h"

#include <float.h>

#define WIDE_LN2 0.693147180559945309417

#if WIDE_LANES == 1

WIDE_CALLED wide wide_exp(wide x) { return exp(x); }
WIDE_CALLED wide wide_expm1(wide x) { return expm1(x); }
WIDE_CALLED wide wide_log(wide x) { return log(x); }
WIDE_CALLED wide wide_log1p(wide x) { return log1p(x); }
/* log(x), given also x - 1 without its rounding. */
WIDE_INLINE wide wide_log_of_both(wide x, wide x_minus_one) {
  return fabs(x_minus_one) < 0.3 ? wide_log1p(x_minus_one) : wide_log(x);
}
/* log(1 - exp(x)), for x <= 0. */
WIDE_INLINE wide wide_log1m_exp(wide x) {
  return x > -WIDE_LN2 ? wide_log(-wide_expm1(x)) : wide_log1p(-wide_exp(x));
}

#else

typedef uint64_t wide_bits __attribute__((vector_size(sizeof(wide))));

/* Adding this rounds to a whole number, which is then in the low bits. */
#define WIDE_ROUNDER 0x1.8p52
/* ln 2 in two parts, of which the first times any exponent is exact. */
#define WIDE_LN2_HIGH 0x1.62e42feep-1
#define WIDE_LN2_LOW 0x1.a39ef35793c76p-33

/* exp(x) is 2^exponent (1 + rest). */
typedef struct wide_power {
  wide exponent, rest;
} wide_power;

WIDE_INLINE wide wide_two_to(wide whole) { return (wide)((wide_bits)(whole + (WIDE_ROUNDER + 1023)) << 52); }

/* Taylor's series on |r| <= ln 2 / 2, in Estrin's order. */
WIDE_INLINE wide_power wide_reduce(wide x) {
  const wide k = (x * (1 / WIDE_LN2) + WIDE_ROUNDER) - WIDE_ROUNDER;
  const wide r = (x - k * WIDE_LN2_HIGH) - k * WIDE_LN2_LOW, r2 = r * r, r4 = r2 * r2;
  const wide a = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const wide b = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const wide c = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  return (wide_power){k, r + r2 * (a + r4 * (b + r4 * c))};
}

/* Results that are 0 never pass through the subnormal numbers, which are slow. */
WIDE_INLINE wide wide_scale(wide_power power) {
  const wide half = wide_floor(0.5 * power.exponent), first = wide_two_to(half);
  return (first + first * power.rest) *
         wide_select(power.exponent < -1076.0, wide_of(0), wide_two_to(power.exponent - half));
}

WIDE_CALLED wide wide_exp(wide x) { return wide_scale(wide_reduce(wide_clamp(x, -750, 710))); }

WIDE_CALLED wide wide_expm1(wide x) {
  const wide_power power = wide_reduce(wide_clamp(x, -40, 710));
  const wide scale = wide_two_to(power.exponent), value = scale * power.rest + (scale - 1.0);
  return wide_any(x > 700.0) ? wide_select(x > 700.0, wide_scale(power), value) : value;
}

WIDE_CALLED wide wide_log_of_oddities(wide x, wide_mask usual, wide value) {
  for (int lane = 0; lane < WIDE_LANES; lane++)
    if (!usual[lane]) value[lane] = log(x[lane]);
  return value;
}

/* log(x), given x - 1 without its rounding. With x = 2^k (1 + f) and s = f / (2 + f), the series is that of
 * 2 atanh(s) = f - s (f - 2 s^2 / 3 - ...). */
WIDE_INLINE wide wide_log_given(wide x, wide x_minus_one) {
  const wide_bits root_half = (wide_bits)wide_of(0x1.6a09e667f3bcdp-1);
  const wide_bits shifted = (wide_bits)x + ((wide_bits)wide_of(1) - root_half);
  const wide k = (wide)(shifted >> 52 | (wide_bits)wide_of(0x1p52)) - (0x1p52 + 1023);
  const wide f = wide_select(k == 0.0, x_minus_one, (wide)((shifted << 12 >> 12) + root_half) - 1.0);
  const wide s = f / (2.0 + f), z = s * s, z2 = z * z, z4 = z2 * z2;
  const wide a = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const wide b = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const wide series = a + z4 * (b + z4 * (2.0 / 19 + z * (2.0 / 21)));
  const wide value = k * WIDE_LN2_HIGH + ((f + k * WIDE_LN2_LOW) - s * (f - z * series));
  const wide_mask usual = (x >= DBL_MIN) & (x <= DBL_MAX);
  return wide_all(usual) ? value : wide_log_of_oddities(x, usual, value);
}

WIDE_CALLED wide wide_log(wide x) { return wide_log_given(x, x - 1.0); }
WIDE_CALLED wide wide_log1p(wide x) { return wide_log_given(1.0 + x, x); }
WIDE_CALLED wide wide_log_of_both(wide x, wide x_minus_one) { return wide_log_given(x, x_minus_one); }

WIDE_CALLED wide wide_log1m_exp(wide x) {
  const wide_power power = wide_reduce(wide_max(wide_of(-750), x));
  const wide value = wide_scale(power);
  return wide_log_given(wide_select(power.exponent == 0.0, -power.rest, 1.0 - value), -value);
}

#endif

/* log(1 + exp(x)). */
WIDE_INLINE wide wide_log1p_exp(wide x) {
  return wide_max(wide_of(0), x) + wide_log1p(wide_exp(-wide_abs(x)));
}
/* log(exp(a) + exp(b)), of which one may be -infinity. */
WIDE_INLINE wide wide_log_sum(wide a, wide b) {
  return wide_max(a, b) + wide_log1p(wide_exp(-wide_abs(a - b)));
}

#endif

/* The standard normal distribution, for any chance. Errors are those of a few roundings of the argument. */
#ifndef GPUOPT_KERNELS_COPULA_NORMAL_H
#define GPUOPT_KERNELS_COPULA_NORMAL_H

#include "copula/chance.h"
#include "copula/normal_tables.h"
#include "copula/polynomial.h"

/* log(2 pi) / 2. */
#define NORMAL_LOG_ROOT_TWO_PI 0.918938533204672741780
/* The -log(tail) up to which the quantile is fitted. */
#define NORMAL_FITTED_DEPTH 800.0

/* The chance of a symmetric distribution whose smaller tail is ratio exp(-depth) / 2. */
WIDE_INLINE chance chance_of_symmetric(wide ratio, wide depth, wide_mask upper) {
  const wide half = 0.5 * ratio;
  const chance tail = chance_from(wide_log(half) - depth, wide_log1p(-half * wide_exp(-depth)));
  return chance_select(upper, chance_flip(tail), tail);
}

/* The tail times 2 exp(z^2 / 2) is a rational function, which no longer matters where it would overflow. */
WIDE_CALLED chance normal_cdf(wide z) {
  const wide x = wide_min(wide_of(1e20), wide_abs(z));
  return chance_of_symmetric(WIDE_POLYNOMIAL(normal_tail_above, x) / WIDE_POLYNOMIAL(normal_tail_below, x),
                             0.5 * z * z, z > 0.0);
}

/* Solves the tail's asymptotic series (Abramowitz and Stegun, 26.2.12) for z^2. Each round gains 3 digits. */
WIDE_CALLED wide normal_far_quantile(wide depth) {
  const wide rough = 2.0 * (depth - NORMAL_LOG_ROOT_TWO_PI);
  wide square = rough;
  for (int round = 0; round < 5; round++) {
    const wide x = 1.0 / square, series = 1.0 - x * (1.0 - x * (3.0 - x * (15.0 - x * 105.0)));
    square = rough + wide_log(x * series * series);
  }
  return wide_sqrt(square);
}

/* The z >= 0 whose tail is exp(-depth): a rational function of sqrt(depth), as in Wichura (1988), but in one
 * piece. */
WIDE_CALLED wide normal_upper_quantile(wide depth) {
  const wide x = wide_sqrt(wide_min(wide_of(NORMAL_FITTED_DEPTH), depth)) - sqrt(WIDE_LN2);
  const wide z = x * WIDE_POLYNOMIAL(normal_quantile_above, x) / WIDE_POLYNOMIAL(normal_quantile_below, x);
  const wide_mask far = depth > NORMAL_FITTED_DEPTH;
  if (!wide_any(far)) return z;
  return wide_select(far, normal_far_quantile(wide_max(wide_of(NORMAL_FITTED_DEPTH), depth)), z);
}

WIDE_INLINE wide normal_quantile(chance u) {
  const wide z = normal_upper_quantile(-wide_min(u.low, u.high));
  return wide_select(u.low < u.high, -z, z);
}

#endif

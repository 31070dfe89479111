/* Probabilities that keep their digits in both tails, however far out. */
#ifndef GPUOPT_KERNELS_COPULA_CHANCE_H
#define GPUOPT_KERNELS_COPULA_CHANCE_H

#include "copula/elementary.h"

/* log u and log(1 - u), each to a small relative error. Once one is below -745 the other is 0, and only the
 * first says where u lies. Neither is NaN, positive, or below CHANCE_FLOOR. */
typedef struct chance {
  wide low, high;
} chance;

/* Where chances stop, so that no sum or product of their logarithms with a parameter overflows. */
#define CHANCE_FLOOR (-1e100)
/* exp(x) is below the rounding of 1 from here down. */
#define CHANCE_NEGLIGIBLE (-37.0)

WIDE_INLINE chance chance_from(wide low, wide high) {
  const chance u = {wide_clamp(low, CHANCE_FLOOR, 0), wide_clamp(high, CHANCE_FLOOR, 0)};
  return u;
}

/* 1 - u. */
WIDE_INLINE chance chance_flip(chance u) {
  const chance flipped = {u.high, u.low};
  return flipped;
}

WIDE_INLINE chance chance_select(wide_mask mask, chance yes, chance no) {
  const chance u = {wide_select(mask, yes.low, no.low), wide_select(mask, yes.high, no.high)};
  return u;
}

/* From a number, which is first moved into [eps, 1 - eps]. The upper end is exact even where 1 - eps is 1. */
WIDE_INLINE chance chance_of(wide u, double eps) {
  const wide_mask upper = u > 0.5;
  const wide tail = wide_max(wide_of(eps), wide_select(upper, 1.0 - u, u));
  const chance smaller = chance_from(wide_log(tail), wide_log1p(-tail));
  return chance_select(upper, chance_flip(smaller), smaller);
}

/* From log u, for a u that is not too close to 1 for that to hold it. */
WIDE_INLINE chance chance_of_log(wide low) {
  return chance_from(low, wide_log1m_exp(wide_min(wide_of(0), low)));
}

/* From log(-log u), which holds any u. */
WIDE_INLINE chance chance_of_log_log(wide log_log) {
  const wide low = -wide_exp(log_log);
  return chance_from(low, wide_select(log_log < CHANCE_NEGLIGIBLE, log_log,
                                      wide_log1m_exp(wide_min(wide_of(-DBL_MIN), low))));
}

/* log(-log u). */
WIDE_INLINE wide chance_log_log(chance u) {
  return wide_select(u.high < CHANCE_NEGLIGIBLE, u.high, wide_log(wide_max(wide_of(DBL_MIN), -u.low)));
}

WIDE_INLINE wide chance_value(chance u) { return wide_exp(u.low); }

#endif

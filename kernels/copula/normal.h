/* The standard normal distribution, for any chance. */
#ifndef GPUOPT_KERNELS_COPULA_NORMAL_H
#define GPUOPT_KERNELS_COPULA_NORMAL_H

#include "copula/chance.h"

/* log(2 pi) / 2. */
#define NORMAL_LOG_ROOT_TWO_PI 0.918938533204672741780

/* Mills' ratio, for z >= 0. */
WIDE_CALLED wide normal_mills(wide z) {
  double values[WIDE_LANES];
  wide_store(values, z);
  for (int lane = 0; lane < WIDE_LANES; lane++) {
    const double x = values[lane];
    double rest = x;
    for (int k = 12; x > 15 && k > 0; k--) rest = x + k / rest;
    values[lane] = x > 15 ? 1 / rest : 0.5 * erfc(x * sqrt(0.5)) * exp(0.5 * x * x + NORMAL_LOG_ROOT_TWO_PI);
  }
  return wide_load(values);
}

WIDE_CALLED chance normal_cdf(wide z) {
  const wide size = wide_min(wide_of(1e51), wide_abs(z));
  const chance tail =
      chance_of_log(wide_log(normal_mills(size)) - 0.5 * size * size - NORMAL_LOG_ROOT_TWO_PI);
  return chance_select(z > 0.0, chance_flip(tail), tail);
}

WIDE_CALLED wide normal_quantile(chance u) {
  const wide target = wide_min(u.low, u.high);
  wide z = wide_sqrt(wide_max(wide_of(0), -2.0 * (target + WIDE_LN2)));
  for (int step = 0; step < 6; step++) {
    const wide mills = normal_mills(z);
    z += (wide_log(mills) - 0.5 * z * z - NORMAL_LOG_ROOT_TWO_PI - target) * mills;
  }
  return wide_select(u.low < u.high, -z, z);
}

#endif

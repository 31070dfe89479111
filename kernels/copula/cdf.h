/* The distribution function of any pair. */
#ifndef GPUOPT_KERNELS_COPULA_CDF_H
#define GPUOPT_KERNELS_COPULA_CDF_H

#include "copula/pair.h"

/* The integral of h1 over the first argument, by the tanh-sinh rule. */
WIDE_CALLED wide pair_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  wide sum = wide_of(0);
  for (int k = -100; k <= 100; k++) {
    const wide x = wide_of(3 * sinh(k / 32.0)), low = -wide_log1p_exp(-x), high = -wide_log1p_exp(x);
    const chance at = chance_from(u1.low + low, wide_log_sum(u1.high, u1.low + high));
    sum += 3 * cosh(k / 32.0) / 32 *
           wide_exp(at.low + high + pair_evaluate(form, at, u2, GPUOPT_WANT_H1).h1.low);
  }
  return sum;
}

#endif

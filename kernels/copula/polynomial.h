/* Polynomials of wides. */
#ifndef GPUOPT_KERNELS_COPULA_POLYNOMIAL_H
#define GPUOPT_KERNELS_COPULA_POLYNOMIAL_H

#include "copula/wide.h"

/* Horner's rule in x^4, four times over, so that the products need not wait for each other. The count is a
 * constant of at least 4. */
WIDE_INLINE wide wide_polynomial(const double *coefficients, int count, wide x) {
  const wide x2 = x * x, x4 = x2 * x2;
  wide sums[4] = {x, x, x, x};
  GPUOPT_UNROLL
  for (int k = count - 1; k >= 0; k--)
    sums[k % 4] = k + 4 < count ? sums[k % 4] * x4 + coefficients[k] : wide_of(coefficients[k]);
  return (sums[0] + x * sums[1]) + x2 * (sums[2] + x * sums[3]);
}

/* For an array of coefficients, by rising powers. */
#define WIDE_POLYNOMIAL(array, x) wide_polynomial(array, (int)(sizeof(array) / sizeof(double)), x)

#endif

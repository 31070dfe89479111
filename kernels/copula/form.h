/* A pair copula as kernels take it. */
#ifndef GPUOPT_KERNELS_COPULA_FORM_H
#define GPUOPT_KERNELS_COPULA_FORM_H

#include "common/inline.h"

#include <gpuopt/copula.h>
#include <math.h>

/* Student's distribution, with what depends on the degrees of freedom alone. */
typedef struct gpuopt_student {
  double df;
  double log_peak; /* of the density of t / sqrt(df): Gamma((df + 1) / 2) / (Gamma(df / 2) sqrt(pi)) */
} gpuopt_student;

/* What the Gaussian and Student pairs need of rho. */
typedef struct gpuopt_correlation {
  double sign, gap;                /* rho is sign (1 - gap) */
  double sharpness, log_sharpness; /* 1 / sqrt(1 - rho^2) */
} gpuopt_correlation;

GPUOPT_INLINE gpuopt_correlation gpuopt_correlation_of(double rho) {
  const double gap = 1 - fabs(rho), variance = gap * (1 + fabs(rho));
  const gpuopt_correlation correlation = {rho < 0 ? -1.0 : 1.0, gap, 1 / sqrt(variance),
                                          -0.5 * log(variance)};
  return correlation;
}

typedef struct gpuopt_pair_form {
  gpuopt_pair pair;
  union {
    double constants[8]; /* each family says what it keeps here */
    struct {
      gpuopt_student margin, conditional; /* with df, and df + 1 */
    } student;
  } with;
} gpuopt_pair_form;

/* What is asked of a pair at a point, as bits. */
enum { GPUOPT_WANT_LOG_PDF = 1, GPUOPT_WANT_H1 = 2, GPUOPT_WANT_H2 = 4 };

#endif

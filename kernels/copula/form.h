/* A pair copula as kernels take it. */
#ifndef GPUOPT_KERNELS_COPULA_FORM_H
#define GPUOPT_KERNELS_COPULA_FORM_H

#include "common/inline.h"

#include <gpuopt/copula.h>
#include <math.h>

enum { GPUOPT_STUDENT_TAIL_TERMS = 20, GPUOPT_STUDENT_GUESS_TERMS = 12 };

/* Student's distribution, with what depends on the degrees of freedom alone: see student.h. */
typedef struct gpuopt_student {
  double df, inverse_df;
  double log_peak; /* of the density of t / sqrt(df): Gamma((df + 1) / 2) / (Gamma(df / 2) sqrt(pi)) */
  double stretch, slope, inverse_bend;
  double tail[GPUOPT_STUDENT_TAIL_TERMS], guess[GPUOPT_STUDENT_GUESS_TERMS];
} gpuopt_student;

/* What the Gaussian and Student pairs need of rho. */
typedef struct gpuopt_correlation {
  double value;
  double whole;                    /* the nearest of -1, 0 and 1 */
  double sharpness, log_sharpness; /* 1 / sqrt(1 - rho^2) */
} gpuopt_correlation;

GPUOPT_INLINE gpuopt_correlation gpuopt_correlation_of(double rho) {
  const double variance = (1 - rho) * (1 + rho), whole = rho > 0.5 ? 1 : rho < -0.5 ? -1 : 0;
  const gpuopt_correlation correlation = {rho, whole, 1 / sqrt(variance), -0.5 * log(variance)};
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

/* The estimate of one multivariate family. */
#ifndef GPUOPT_COPULA_MULTIVARIATE_FIT_H
#define GPUOPT_COPULA_MULTIVARIATE_FIT_H

#include "copula/multivariate_likelihood.h"

#define GPUOPT_LEAST_FITTED_DF 0.5
#define GPUOPT_MOST_FITTED_DF 1000.0

typedef struct gpuopt_estimate {
  gpuopt_multivariate model;
  double loglik;
  double shrinkage; /* the share by which the correlations were reduced, to be positive definite */
  bool unsettled;   /* the correlation ran out of iterations, or into a singular matrix */
} gpuopt_estimate;

/* Completes the estimate of its model's elliptical family: by the matrix of Kendall's `taus`, or if that is
 * NULL by the likelihood alone. `correlation` receives the matrix. */
gpuopt_status gpuopt_elliptical_estimate(const gpuopt_likelihood *likelihood, const double *taus,
                                         double *correlation, gpuopt_estimate *estimate);

#endif

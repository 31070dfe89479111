/* Estimates of correlation matrices, as triangles. */
#ifndef GPUOPT_COPULA_CORRELATION_FIT_H
#define GPUOPT_COPULA_CORRELATION_FIT_H

#include "copula/correlation.h"

/* An estimate keeps well clear of what a model refuses. */
#define GPUOPT_LEAST_FITTED_VARIANCE (100 * GPUOPT_LEAST_VARIANCE)

/* Factors a copy of the triangle. Gives `dimension`, or the first variable that makes it nearly singular. */
int gpuopt_correlation_factor(int dimension, const double *triangle, double *factor);

/* From the matrix of Kendall's taus, and with its factor. If that is not positive definite, all correlations
 * are shrunk by one share, which is returned. */
double gpuopt_correlation_from_taus(int dimension, const double *taus, double *triangle, double *factor);

/* The weighted means over the points: of the products of scores, and of their squared Mahalanobis distances.
 */
typedef struct gpuopt_moments {
  const double *scatter;
  double distance;
} gpuopt_moments;

/* A step towards the greatest likelihood, which keeps the unit diagonal. `df` is infinite for a Gaussian. */
gpuopt_status gpuopt_correlation_step(gpuopt_context *ctx, int dimension, const double *triangle,
                                      gpuopt_moments moments, double df, double *step);

#endif

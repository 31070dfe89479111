#include "copula/correlation_fit.h"

#include "core/memory.h"

#include <math.h>
#include <string.h>

#define HALF_PI 1.57079632679489661923
#define LEAST_SHIFT 1e-7

int gpuopt_correlation_factor(int dimension, const double *triangle, double *factor) {
  memcpy(factor, triangle, (size_t)GPUOPT_TRIANGLE(dimension) * sizeof *factor);
  return gpuopt_triangle_factor(dimension, factor, GPUOPT_LEAST_FITTED_VARIANCE);
}

/* With R = sin(pi tau / 2), whether (R + shift I) / (1 + shift) is positive definite. */
static bool try_shift(int dimension, const double *taus, double shift, double *triangle, double *factor) {
  double *entry = triangle;
  for (int i = 0; i < dimension; i++)
    for (int j = 0; j <= i; j++) *entry++ = i == j ? 1 : sin(HALF_PI * taus[i * dimension + j]) / (1 + shift);
  return gpuopt_correlation_factor(dimension, triangle, factor) == dimension;
}

/* Shrinking by bisection is from Higham, Strabic and Sego (2016). The least shift that will do leaves the
 * matrix singular, and its likelihood dismal. Twice that turns the most negative eigenvalue, whose size is
 * that of the sampling error, into its opposite. */
double gpuopt_correlation_from_taus(int dimension, const double *taus, double *triangle, double *factor) {
  if (try_shift(dimension, taus, 0, triangle, factor)) return 0;
  double low = LEAST_SHIFT, high = dimension;
  while (high > 1.05 * low) {
    const double middle = sqrt(low * high);
    if (try_shift(dimension, taus, middle, triangle, factor))
      high = middle;
    else
      low = middle;
  }
  try_shift(dimension, taus, 2 * high, triangle, factor);
  return 2 * high / (1 + 2 * high);
}

/* Fisher scoring, with the information of Lange, Little and Taylor (1989). For the scatter S the step is
 *
 *   (S - (1 - stretch) R + R diag(lambda) R) (df + d + 2) / (df + d)
 *
 * where `stretch` is trace(R^-1 step) / (df + d + 2). The multipliers lambda, which keep the diagonal, solve
 * a system whose matrix has the squares of R's entries. That is no nearer to singular than R (Schur). */
gpuopt_status gpuopt_correlation_step(gpuopt_context *ctx, int dimension, const double *triangle,
                                      gpuopt_moments moments, double df, double *step) {
  const int64_t d = dimension;
  double *matrix = gpuopt_host_allocate(ctx, (size_t)(d * (d + 3)), sizeof *matrix);
  if (!matrix) return GPUOPT_MEMORY;
  double *lambda = matrix + d * d, *response = lambda + d, *row = response + d;
  for (int64_t k = 0; k < GPUOPT_TRIANGLE(d); k++) step[k] = triangle[k] * triangle[k];
  gpuopt_triangle_factor(dimension, step, 0);
  for (int j = 0; j < d; j++) {
    lambda[j] = 1 - moments.scatter[GPUOPT_TRIANGLE(j) + j];
    response[j] = row[j] = 1;
  }
  gpuopt_triangle_solve(dimension, step, lambda);
  gpuopt_triangle_solve(dimension, step, response);
  const double stretch = (moments.distance - dimension + gpuopt_dot(dimension, row, lambda)) /
                         (df + gpuopt_dot(dimension, row, response));

  gpuopt_triangle_unfold(dimension, triangle, matrix);
  for (int i = 0; i < d; i++) {
    for (int k = 0; k < d; k++) row[k] = matrix[i * d + k] * (lambda[k] - stretch * response[k]);
    const int64_t first = GPUOPT_TRIANGLE(i);
    for (int j = 0; j < i; j++)
      step[first + j] =
          (1 + 2 / (df + dimension)) * (moments.scatter[first + j] - (1 - stretch) * triangle[first + j] +
                                        gpuopt_dot(dimension, row, matrix + j * d));
    step[first + i] = 0;
  }
  gpuopt_host_free(ctx, matrix);
  return GPUOPT_OK;
}

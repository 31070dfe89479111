/* Multivariate models, as their planner and their fits see them. */
#ifndef GPUOPT_COPULA_MULTIVARIATE_H
#define GPUOPT_COPULA_MULTIVARIATE_H

#include "copula/model.h"

/* The kernels hold over these ranges. */
#define GPUOPT_MULTIVARIATE_LEAST_DF 0.1
#define GPUOPT_MULTIVARIATE_MOST_DF 1e6
#define GPUOPT_MULTIVARIATE_MOST_THETA 1e4

static inline bool gpuopt_family_is_elliptical(gpuopt_family family) {
  return family == GPUOPT_FAMILY_GAUSSIAN || family == GPUOPT_FAMILY_STUDENT;
}

/* The theta at which an Archimedean family is independence, and the least that it can have. */
static inline double gpuopt_independent_theta(gpuopt_family family) { return family == GPUOPT_FAMILY_GUMBEL; }
static inline double gpuopt_least_theta(gpuopt_family family, int dimension) {
  return family == GPUOPT_FAMILY_FRANK && dimension == 2 ? -GPUOPT_MULTIVARIATE_MOST_THETA
                                                         : gpuopt_independent_theta(family);
}

/* gpuopt_copula_new_multivariate. `what` starts a message. */
gpuopt_status gpuopt_multivariate_new(gpuopt_context *ctx, const char *what,
                                      const gpuopt_multivariate *description, const char *exec,
                                      gpuopt_copula **model);

/* As a gpuopt_planner. The correlation is given as `factor`, the triangle of its Cholesky factor. */
gpuopt_status gpuopt_multivariate_prepare(gpuopt_context *ctx, const gpuopt_multivariate *description,
                                          const double *factor, gpuopt_copula_function function,
                                          const char *what, gpuopt_plan *plan);

#endif

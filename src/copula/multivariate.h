/* Multivariate models, as their planner and their fits see them. */
#ifndef GPUOPT_COPULA_MULTIVARIATE_H
#define GPUOPT_COPULA_MULTIVARIATE_H

#include "copula/family.h"
#include "copula/model.h"

static inline bool gpuopt_family_is_elliptical(gpuopt_family family) {
  return family == GPUOPT_FAMILY_GAUSSIAN || family == GPUOPT_FAMILY_STUDENT;
}

/* The theta at which an Archimedean family is independence, and the range that it can have. */
static inline double gpuopt_independent_theta(gpuopt_family family) { return family == GPUOPT_FAMILY_GUMBEL; }
static inline double gpuopt_least_theta(const gpuopt_multivariate *model) {
  return model->dimension == 2 ? gpuopt_family_facts_of(model->family)->parameters[0].least
                               : gpuopt_independent_theta(model->family);
}
static inline double gpuopt_most_theta(const gpuopt_multivariate *model) {
  return gpuopt_family_facts_of(model->family)->parameters[0].most;
}

/* Refuses all but the five. */
gpuopt_status gpuopt_multivariate_check_family(gpuopt_context *ctx, const char *what, gpuopt_family family);
int gpuopt_multivariate_parameter_count(const gpuopt_multivariate *description);

/* gpuopt_copula_new_multivariate. `what` starts a message. */
gpuopt_status gpuopt_multivariate_new(gpuopt_context *ctx, const char *what,
                                      const gpuopt_multivariate *description, const char *exec,
                                      gpuopt_copula **model);

/* As a gpuopt_planner. The correlation is given as `factor`, the triangle of its Cholesky factor. */
gpuopt_status gpuopt_multivariate_prepare(gpuopt_context *ctx, const gpuopt_multivariate *description,
                                          const double *factor, gpuopt_copula_function function,
                                          const char *what, gpuopt_plan *plan);

#endif

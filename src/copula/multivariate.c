/* Makes and checks the models of the multivariate families. */
#include "copula/multivariate.h"

#include "copula/correlation.h"
#include "core/memory.h"

typedef struct multivariate_model {
  gpuopt_copula base;
  gpuopt_multivariate description; /* what its family lacks is 0 */
  double *numbers;                 /* the correlation, then the triangle of its factor */
  double *factor;
} multivariate_model;

static void destroy_multivariate(gpuopt_copula *model) {
  gpuopt_host_free(model->object.ctx, ((multivariate_model *)model)->numbers);
}

static gpuopt_status plan_multivariate(const gpuopt_copula *model, gpuopt_copula_function function,
                                       const char *what, gpuopt_plan *plan) {
  const multivariate_model *self = (const multivariate_model *)model;
  return gpuopt_multivariate_prepare(model->object.ctx, &self->description, self->factor, function, what,
                                     plan);
}

gpuopt_status gpuopt_multivariate_check_family(gpuopt_context *ctx, const char *what, gpuopt_family family) {
  if (family >= GPUOPT_FAMILY_GAUSSIAN && family <= GPUOPT_FAMILY_FRANK) return GPUOPT_OK;
  const char *name = gpuopt_family_name(family);
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "%s: the family is %s; use gaussian, student, clayton, gumbel or frank, or a vine", what,
                     name ? name : "unknown");
}

int gpuopt_multivariate_parameter_count(const gpuopt_multivariate *description) {
  if (!gpuopt_family_is_elliptical(description->family)) return 1;
  return (int)GPUOPT_TRIANGLE(description->dimension - 1) + (description->family == GPUOPT_FAMILY_STUDENT);
}

static gpuopt_status take_theta(const char *what, const gpuopt_multivariate *given,
                                multivariate_model *self) {
  gpuopt_context *ctx = self->base.object.ctx;
  self->description.theta = given->theta;
  if (given->family == GPUOPT_FAMILY_FRANK && given->theta < 0 && given->dimension > 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: theta is %g; frank has negative dependence only in 2 dimensions, not in %d", what,
                       given->theta, given->dimension);
  return gpuopt_pair_check(ctx, what, &(gpuopt_pair){given->family, 0, {given->theta}});
}

static gpuopt_status take_correlation(const char *what, const gpuopt_multivariate *given,
                                      multivariate_model *self) {
  gpuopt_context *ctx = self->base.object.ctx;
  const bool student = given->family == GPUOPT_FAMILY_STUDENT;
  const gpuopt_status status = gpuopt_pair_check(ctx, what, &(gpuopt_pair){given->family, 0, {0, given->df}});
  if (status != GPUOPT_OK) return status;
  if (!given->correlation)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: there is no correlation matrix; %s needs one", what,
                       gpuopt_family_name(given->family));
  const int64_t d = given->dimension;
  self->numbers = gpuopt_host_allocate(ctx, (size_t)(d * d + GPUOPT_TRIANGLE(d)), sizeof(double));
  if (!self->numbers) return GPUOPT_MEMORY;
  self->factor = self->numbers + d * d;
  self->description.correlation = self->numbers;
  self->description.df = student ? given->df : 0;
  return gpuopt_correlation_check(ctx, what, given->dimension, given->correlation, self->numbers,
                                  self->factor);
}

gpuopt_status gpuopt_multivariate_new(gpuopt_context *ctx, const char *what,
                                      const gpuopt_multivariate *description, const char *exec,
                                      gpuopt_copula **model) {
  *model = NULL;
  gpuopt_status status = gpuopt_multivariate_check_family(ctx, what, description->family);
  if (status == GPUOPT_OK &&
      (description->dimension < 2 || description->dimension > GPUOPT_COPULA_MAX_DIMENSION))
    status = gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the dimension is %d; it must be from 2 to %d", what,
                         description->dimension, GPUOPT_COPULA_MAX_DIMENSION);
  if (status == GPUOPT_OK)
    status = gpuopt_model_new(ctx, what, GPUOPT_COPULA_MULTIVARIATE, description->dimension, exec,
                              sizeof(multivariate_model), model);
  if (status != GPUOPT_OK) return status;
  multivariate_model *self = (multivariate_model *)*model;
  self->base.parameter_count = gpuopt_multivariate_parameter_count(description);
  self->base.plan = plan_multivariate;
  self->base.destroy = destroy_multivariate;
  self->description =
      (gpuopt_multivariate){.family = description->family, .dimension = description->dimension};
  status = gpuopt_family_is_elliptical(description->family) ? take_correlation(what, description, self)
                                                            : take_theta(what, description, self);
  return gpuopt_model_deliver(status, model);
}

gpuopt_status gpuopt_copula_new_multivariate(gpuopt_context *ctx, const gpuopt_multivariate *description,
                                             const char *exec, gpuopt_copula **model) {
  return gpuopt_multivariate_new(ctx, "copula.multivariate", description, exec, model);
}

const gpuopt_multivariate *gpuopt_copula_multivariate(const gpuopt_copula *model) {
  return model->kind == GPUOPT_COPULA_MULTIVARIATE ? &((const multivariate_model *)model)->description : NULL;
}

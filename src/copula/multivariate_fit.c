/* Fits the Archimedean copulas, and selects among the multivariate families. */
#include "copula/multivariate_fit.h"

#include "copula/batch.h"
#include "copula/fit_options.h"
#include "copula/multivariate_search.h"
#include "core/memory.h"

#include <math.h>

#define ELLIPTICAL (GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_GAUSSIAN) | GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_STUDENT))
#define ARCHIMEDEAN                                                                                          \
  (GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_CLAYTON) | GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_GUMBEL) |                      \
   GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_FRANK))

static const char what[] = "copula.fit";

typedef struct selection {
  gpuopt_context *ctx;
  gpuopt_fit_options options;
  gpuopt_array *points;
  int dimension;
  gpuopt_array *taus;   /* for "itau" alone */
  double *correlations; /* the Gaussian's, then the Student's */
  gpuopt_estimate best;
} selection;

typedef struct theta_search {
  const gpuopt_likelihood *likelihood;
  gpuopt_multivariate *model;
} theta_search;

/* The search runs over asinh of theta's distance from independence. */
static double position_of(const gpuopt_multivariate *model, double theta) {
  return asinh(theta - gpuopt_independent_theta(model->family));
}

static double theta_at(const gpuopt_multivariate *model, double x) {
  return fabs(x) >= position_of(model, gpuopt_most_theta(model))
             ? copysign(gpuopt_most_theta(model), x)
             : gpuopt_independent_theta(model->family) + sinh(x);
}

static gpuopt_status loglik_at(void *user, double x, double *loglik) {
  const theta_search *search = user;
  search->model->theta = theta_at(search->model, x);
  return gpuopt_likelihood_of(search->likelihood, search->model, NULL, loglik);
}

static gpuopt_status maximize_theta(const gpuopt_likelihood *likelihood, gpuopt_multivariate *model) {
  const gpuopt_line line = {loglik_at,
                            &(theta_search){likelihood, model},
                            position_of(model, gpuopt_least_theta(model)),
                            position_of(model, gpuopt_most_theta(model)),
                            .start = 0.75,
                            .step = 0.5,
                            .tolerance = 1e-6};
  double x;
  const gpuopt_status status = gpuopt_line_maximize(&line, &x);
  model->theta = theta_at(model, x);
  return status;
}

/* All pairs share one tau, of which the mean is the best estimate. */
static gpuopt_status invert_tau(gpuopt_context *ctx, const double *taus, gpuopt_multivariate *model) {
  const int d = model->dimension;
  double tau = 0;
  for (int i = 0; i < d; i++)
    for (int j = 0; j < i; j++) tau += taus[i * d + j];
  tau /= 0.5 * d * (d - 1);
  model->theta = gpuopt_independent_theta(model->family);
  if (tau == 0 || (tau < 0 && gpuopt_least_theta(model) >= 0)) return GPUOPT_OK;
  gpuopt_pair pair = {model->family, 0, {copysign(gpuopt_most_theta(model), tau)}};
  const gpuopt_status status =
      fabs(tau) < fabs(gpuopt_pair_tau(&pair)) ? gpuopt_pair_set_tau(ctx, &pair, tau) : GPUOPT_OK;
  model->theta = pair.parameters[0];
  return status;
}

static gpuopt_status estimate_family(const selection *self, const gpuopt_likelihood *likelihood,
                                     gpuopt_estimate *estimate) {
  const double *taus = self->taus ? self->taus->data : NULL;
  gpuopt_multivariate *model = &estimate->model;
  if (gpuopt_family_is_elliptical(model->family)) {
    const int64_t first = model->family == GPUOPT_FAMILY_STUDENT ? self->dimension * self->dimension : 0;
    return gpuopt_elliptical_estimate(likelihood, taus, self->correlations + first, estimate);
  }
  const gpuopt_status status = taus ? invert_tau(self->ctx, taus, model) : maximize_theta(likelihood, model);
  return status == GPUOPT_OK ? gpuopt_likelihood_of(likelihood, model, NULL, &estimate->loglik) : status;
}

static double criterion_of(const selection *self, const gpuopt_estimate *estimate) {
  return gpuopt_criterion_value(self->options.criterion, estimate->loglik,
                                gpuopt_multivariate_parameter_count(&estimate->model),
                                self->points->shape[0]);
}

static gpuopt_status attempt_selection(void *user, gpuopt_device *device) {
  selection *self = user;
  gpuopt_likelihood likelihood;
  gpuopt_status status = gpuopt_likelihood_open(device, what, self->points, self->options.batch.clip_eps,
                                                self->options.families & ELLIPTICAL, &likelihood);
  bool first = true;
  for (int family = 0; family < GPUOPT_FAMILY_COUNT && status == GPUOPT_OK; family++) {
    if (!(self->options.families & GPUOPT_FAMILY_BIT(family))) continue;
    gpuopt_estimate estimate = {.model = {.family = (gpuopt_family)family, .dimension = self->dimension}};
    status = estimate_family(self, &likelihood, &estimate);
    if (first || criterion_of(self, &estimate) < criterion_of(self, &self->best)) self->best = estimate;
    first = false;
  }
  gpuopt_likelihood_close(&likelihood);
  return status;
}

/* Roughly, on one core. */
static double seconds_of(const selection *self) {
  const uint32_t families = self->options.families;
  const double d = self->dimension, passes = self->taus ? 1 : 15;
  double nanoseconds = families & ARCHIMEDEAN ? passes * 25 : 0;
  if (families & GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_GAUSSIAN)) nanoseconds += 20 + passes * 0.1 * d;
  if (families & GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_STUDENT)) nanoseconds += 12 * (80 + passes * 0.1 * d);
  return 1e-9 * nanoseconds * (double)self->points->n_global;
}

static gpuopt_status select_family(selection *self) {
  const bool elliptical = self->options.families & ELLIPTICAL;
  const size_t d = (size_t)self->dimension;
  self->correlations = gpuopt_host_allocate(self->ctx, elliptical ? 2 * d * d : 0, sizeof(double));
  if (!self->correlations) return GPUOPT_MEMORY;
  const gpuopt_status status = self->options.method == GPUOPT_FIT_ITAU
                                   ? gpuopt_copula_kendall_tau(self->points, &self->taus)
                                   : GPUOPT_OK;
  if (status != GPUOPT_OK) return status;
  const size_t nbytes =
      (size_t)self->points->n_global * sizeof(double) + gpuopt_likelihood_nbytes(self->points, elliptical);
  return gpuopt_batch_place(self->ctx, what, self->options.batch.exec, self->points, seconds_of(self), nbytes,
                            attempt_selection, self);
}

static gpuopt_status check_candidates(selection *self) {
  self->dimension = (int)self->points->shape[1];
  if (self->dimension < 2)
    return gpuopt_fail(self->ctx, GPUOPT_INVALID, "%s: the points have 1 column; they need at least 2", what);
  if (!self->options.families) self->options.families = ELLIPTICAL | ARCHIMEDEAN;
  gpuopt_status status = GPUOPT_OK;
  for (int family = 0; family < GPUOPT_FAMILY_COUNT && status == GPUOPT_OK; family++)
    if (self->options.families & GPUOPT_FAMILY_BIT(family))
      status = gpuopt_multivariate_check_family(self->ctx, what, (gpuopt_family)family);
  return status;
}

static void warn_of_theta(gpuopt_context *ctx, const gpuopt_multivariate *model) {
  const char *name = gpuopt_family_name(model->family);
  if (fabs(model->theta) == gpuopt_most_theta(model))
    gpuopt_warn(ctx, "%s: theta of %s ends on its bound, %g; the columns are all but identical in rank", what,
                name, model->theta);
  else if (model->theta == gpuopt_least_theta(model))
    gpuopt_warn(ctx,
                "%s: theta of %s ends on its bound, %g, which is independence; for negative dependence use "
                "gaussian, student or a vine",
                what, name, model->theta);
}

static void warn_of_limits(gpuopt_context *ctx, const gpuopt_estimate *estimate) {
  const gpuopt_multivariate *model = &estimate->model;
  if (!gpuopt_family_is_elliptical(model->family)) warn_of_theta(ctx, model);
  if (model->df == GPUOPT_MOST_FITTED_DF)
    gpuopt_warn(ctx, "%s: df ends on its bound, %g; gaussian fits as well", what, model->df);
  if (model->df == GPUOPT_LEAST_FITTED_DF)
    gpuopt_warn(ctx, "%s: df ends on its bound, %g; look for ties and repeated columns", what, model->df);
  if (estimate->shrinkage > 0)
    gpuopt_warn(ctx,
                "%s: Kendall's taus give no positive definite matrix; the correlations are reduced by %.2g%%",
                what, 100 * estimate->shrinkage);
  if (estimate->unsettled)
    gpuopt_warn(ctx,
                "%s: the correlation has not converged, or is nearly singular; look for columns that mostly "
                "repeat others, or use the method \"itau\"",
                what);
}

static gpuopt_status make_model(const selection *self, gpuopt_copula **model) {
  double loglik;
  gpuopt_status status =
      gpuopt_multivariate_new(self->ctx, what, &self->best.model, self->options.batch.exec, model);
  if (status == GPUOPT_OK) status = gpuopt_copula_set_names(*model, gpuopt_array_labels(self->points, 1));
  if (status == GPUOPT_OK)
    status = gpuopt_copula_log_likelihood(*model, self->points, &self->options.batch, &loglik);
  if (status != GPUOPT_OK) return status;
  gpuopt_model_set_fit(*model, self->points->shape[0], loglik, 0);
  warn_of_limits(self->ctx, &self->best);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_copula_fit_multivariate(const gpuopt_array *points, const gpuopt_fit_options *options,
                                             gpuopt_copula **model) {
  *model = NULL;
  selection self = {.ctx = points->object.ctx};
  gpuopt_status status = gpuopt_fit_check(what, points, 0, options, &self.options, &self.points);
  if (status == GPUOPT_OK) status = check_candidates(&self);
  if (status == GPUOPT_OK) status = select_family(&self);
  if (status == GPUOPT_OK) status = make_model(&self, model);
  gpuopt_host_free(self.ctx, self.correlations);
  gpuopt_array_release(self.taus);
  gpuopt_array_release(self.points);
  return gpuopt_model_deliver(status, model);
}

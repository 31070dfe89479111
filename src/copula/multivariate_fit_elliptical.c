/* Fits the Gaussian and Student copulas. The correlation climbs to its maximum for each df that is tried. */
#include "copula/multivariate_fit.h"
#include "copula/multivariate_search.h"
#include "core/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 200, MOST_HALVINGS = 40, TRIANGLE_COUNT = 6 };

typedef struct climb {
  const gpuopt_likelihood *likelihood;
  gpuopt_estimate *estimate;
  bool by_taus;
  int64_t size; /* of a triangle */
  double *correlation, *factor, *trial, *scatter, *step, *last_step;
} climb;

static gpuopt_status refuse_singular(const gpuopt_likelihood *likelihood, int column) {
  const char *const *names = likelihood->names;
  return gpuopt_fail(likelihood->device->ctx, GPUOPT_INVALID,
                     "%s: column %d%s%.64s%s repeats, or follows from, those before it, so the correlation "
                     "matrix is singular; leave it out, or use the method \"itau\"",
                     likelihood->what, column + 1, names ? " (" : "", names ? names[column] : "",
                     names ? ")" : "");
}

/* The correlation of the normal scores. If that is singular, the likelihood has no maximum. */
static gpuopt_status start_from_scores(climb *self) {
  const gpuopt_likelihood *likelihood = self->likelihood;
  const int d = likelihood->dimension;
  if (likelihood->rows <= d)
    return gpuopt_fail(likelihood->device->ctx, GPUOPT_INVALID,
                       "%s: there are %" PRId64
                       " rows; a correlation matrix of %d variables needs at least %d, "
                       "so use the method \"itau\", or clayton, gumbel or frank",
                       likelihood->what, likelihood->rows, d, d + 1);
  const gpuopt_multivariate normal = {.family = GPUOPT_FAMILY_GAUSSIAN, .dimension = d};
  for (int j = 0; j < d; j++) self->factor[GPUOPT_TRIANGLE(j) + j] = 1;
  gpuopt_status status = gpuopt_likelihood_score(likelihood, &normal, self->factor);
  if (status == GPUOPT_OK)
    status = gpuopt_likelihood_of(likelihood, &normal, self->factor, &self->estimate->loglik);
  if (status == GPUOPT_OK) status = gpuopt_likelihood_scatter(likelihood, self->scatter);
  if (status != GPUOPT_OK) return status;
  for (int i = 0; i < d; i++) {
    const double *row = self->scatter + GPUOPT_TRIANGLE(i);
    for (int j = 0; j <= i; j++)
      self->correlation[GPUOPT_TRIANGLE(i) + j] =
          i == j ? 1 : row[j] / sqrt(row[i] * self->scatter[GPUOPT_TRIANGLE(j) + j]);
  }
  const int last = gpuopt_correlation_factor(d, self->correlation, self->factor);
  return last == d ? GPUOPT_OK : refuse_singular(likelihood, last);
}

/* A gain in log-likelihood that is statistically nothing, or lost in rounding. */
static double negligible_gain(const climb *self) { return 1e-8 + 1e-13 * fabs(self->estimate->loglik); }

/* Moves along the step, halving its length until the likelihood does not fall. */
static gpuopt_status advance(climb *self, double *length, double *gain) {
  gpuopt_estimate *estimate = self->estimate;
  const int d = estimate->model.dimension;
  bool blocked = false;
  for (int halving = 0; halving < MOST_HALVINGS; halving++) {
    if (halving > 0) *length /= 2;
    for (int64_t k = 0; k < self->size; k++) self->trial[k] = self->correlation[k] + *length * self->step[k];
    if (gpuopt_correlation_factor(d, self->trial, self->factor) < d) {
      blocked = true;
      continue;
    }
    double loglik;
    const gpuopt_status status =
        gpuopt_likelihood_of(self->likelihood, &estimate->model, self->factor, &loglik);
    if (status != GPUOPT_OK) return status;
    *gain = loglik - estimate->loglik;
    if (!(*gain >= -negligible_gain(self))) continue;
    memcpy(self->correlation, self->trial, (size_t)self->size * sizeof(double));
    estimate->loglik = loglik;
    estimate->unsettled = blocked;
    return GPUOPT_OK;
  }
  gpuopt_correlation_factor(d, self->correlation, self->factor);
  *gain = 0;
  estimate->unsettled = true;
  return GPUOPT_OK;
}

/* Data that are far from the model make steps overshoot or fall short, which shows in how much of one step
 * the next repeats (Barzilai and Borwein 1988). */
static double next_length(const climb *self, double length) {
  const int count = (int)self->size;
  const double repeated =
      gpuopt_dot(count, self->step, self->last_step) / gpuopt_dot(count, self->last_step, self->last_step);
  return repeated < 1 ? fmin(8, fmax(0.125, length / (1 - repeated))) : 1;
}

static gpuopt_status maximize_correlation(climb *self) {
  const gpuopt_likelihood *likelihood = self->likelihood;
  const gpuopt_multivariate *model = &self->estimate->model;
  const bool student = model->family == GPUOPT_FAMILY_STUDENT;
  double length = 1, gain = 0;
  for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
    gpuopt_status status = student ? gpuopt_likelihood_scatter(likelihood, self->scatter) : GPUOPT_OK;
    const gpuopt_moments moments = {self->scatter, gpuopt_likelihood_distance(likelihood)};
    if (status == GPUOPT_OK)
      status = gpuopt_correlation_step(likelihood->device->ctx, model->dimension, self->correlation, moments,
                                       student ? model->df : INFINITY, self->step);
    if (status != GPUOPT_OK) return status;
    if (iteration > 0) length = next_length(self, length);
    status = advance(self, &length, &gain);
    if (status != GPUOPT_OK || gain <= negligible_gain(self)) return status;
    memcpy(self->last_step, self->step, (size_t)self->size * sizeof(double));
  }
  self->estimate->unsettled = true;
  return GPUOPT_OK;
}

/* The best that the estimate's family and df can do. */
static gpuopt_status settle(climb *self) {
  gpuopt_estimate *estimate = self->estimate;
  gpuopt_status status = GPUOPT_OK;
  if (self->by_taus || estimate->model.family == GPUOPT_FAMILY_STUDENT)
    status = gpuopt_likelihood_score(self->likelihood, &estimate->model, self->factor);
  if (status == GPUOPT_OK)
    status = gpuopt_likelihood_of(self->likelihood, &estimate->model, self->factor, &estimate->loglik);
  return status == GPUOPT_OK && !self->by_taus ? maximize_correlation(self) : status;
}

static gpuopt_status profile_at(void *user, double log_df, double *loglik) {
  climb *self = user;
  self->estimate->model.df = log_df <= log(GPUOPT_LEAST_FITTED_DF)  ? GPUOPT_LEAST_FITTED_DF
                             : log_df >= log(GPUOPT_MOST_FITTED_DF) ? GPUOPT_MOST_FITTED_DF
                                                                    : exp(log_df);
  const gpuopt_status status = settle(self);
  *loglik = self->estimate->loglik;
  return status;
}

static gpuopt_status maximize_df(climb *self) {
  const gpuopt_line line = {profile_at,
                            self,
                            log(GPUOPT_LEAST_FITTED_DF),
                            log(GPUOPT_MOST_FITTED_DF),
                            .start = log(10),
                            .step = -0.5,
                            .tolerance = 1e-4};
  double log_df, loglik;
  const gpuopt_status status = gpuopt_line_maximize(&line, &log_df);
  return status == GPUOPT_OK ? profile_at(self, log_df, &loglik) : status;
}

gpuopt_status gpuopt_elliptical_estimate(const gpuopt_likelihood *likelihood, const double *taus,
                                         double *correlation, gpuopt_estimate *estimate) {
  gpuopt_context *ctx = likelihood->device->ctx;
  const int d = likelihood->dimension;
  const int64_t size = GPUOPT_TRIANGLE(d);
  double *block = gpuopt_host_allocate(ctx, (size_t)(TRIANGLE_COUNT * size), sizeof *block);
  if (!block) return GPUOPT_MEMORY;
  climb self = {
      likelihood,       estimate,         taus != NULL,    size, block, block + size, block + 2 * size,
      block + 3 * size, block + 4 * size, block + 5 * size};
  if (taus) estimate->shrinkage = gpuopt_correlation_from_taus(d, taus, self.correlation, self.factor);
  gpuopt_status status = taus ? GPUOPT_OK : start_from_scores(&self);
  if (status == GPUOPT_OK)
    status = estimate->model.family == GPUOPT_FAMILY_STUDENT ? maximize_df(&self) : settle(&self);
  gpuopt_triangle_unfold(d, self.correlation, correlation);
  estimate->model.correlation = correlation;
  gpuopt_host_free(ctx, block);
  return status;
}

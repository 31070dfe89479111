/* Fits pair and vine models. A pair is selected as a vine of two variables. */
#include "copula/batch.h"
#include "copula/family.h"
#include "copula/fit_options.h"
#include "copula/fit_search.h"
#include "copula/select_vine.h"
#include "copula/vine.h"
#include "core/memory.h"

#include <math.h>

/* On one core, for each row and edge, and each family of one parameter. The others take ten times as long. */
#define FAMILY_SECONDS 1e-7
/* Below this |tau|, a parameter on a bound is a family's limiting shape and no lack of reach. */
#define STRONG_TAU 0.7

static gpuopt_status settle_families(gpuopt_context *ctx, const char *what, gpuopt_fit_options *options) {
  const uint32_t named = options->families;
  for (gpuopt_family family = GPUOPT_FAMILY_INDEPENDENCE; family <= GPUOPT_FAMILY_TAWN; family++) {
    const bool possible = options->method == GPUOPT_FIT_MLE || !gpuopt_search_parents(family);
    if (!named && possible) options->families |= GPUOPT_FAMILY_BIT(family);
    if (!possible && named & GPUOPT_FAMILY_BIT(family))
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "%s: itau cannot fit %s, whose %d parameters tau does not determine; use mle", what,
                         gpuopt_family_name(family), gpuopt_family_parameter_count(family));
  }
  return GPUOPT_OK;
}

static double seconds_for(const gpuopt_selection *job, int edges) {
  double weight = 1;
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_TAWN; family++)
    if (job->options.families & GPUOPT_FAMILY_BIT(family))
      weight += gpuopt_family_parameter_count(family) > 1 ? 10 : 1;
  return FAMILY_SECONDS * weight * edges * (double)job->points->shape[0];
}

/* The caller frees the edges and the log-likelihoods, also after a failure. */
static gpuopt_status run_selection(gpuopt_selection *job) {
  gpuopt_context *ctx = job->points->object.ctx;
  const int dimension = (int)job->points->shape[1], truncation = job->options.truncation;
  if (dimension < 2)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the points have 1 column; a vine needs at least 2",
                       job->what);
  const gpuopt_status status = settle_families(ctx, job->what, &job->options);
  if (status != GPUOPT_OK) return status;
  job->most_trees = truncation >= 0 && truncation < dimension ? truncation : dimension - 1;
  const int edges = job->most_trees * (2 * dimension - job->most_trees - 1) / 2;
  job->edges = gpuopt_host_allocate(ctx, (size_t)edges, sizeof *job->edges);
  job->logliks = job->edges ? gpuopt_host_allocate(ctx, 2 * (size_t)edges, sizeof(double)) : NULL;
  if (!job->logliks) return GPUOPT_MEMORY;
  job->taus = job->logliks + edges;
  return gpuopt_batch_place(ctx, job->what, job->options.batch.exec, job->points, seconds_for(job, edges),
                            gpuopt_scorer_nbytes(job->points->shape[0], dimension), gpuopt_select_vine, job);
}

static void warn_of_limits(const gpuopt_selection *job) {
  int count = 0, strongest = 0;
  for (int i = 0; i < job->edge_count; i++) {
    if (fabs(job->taus[i]) < STRONG_TAU || !gpuopt_search_limit_reached(&job->edges[i].pair)) continue;
    if (count++ == 0 || fabs(job->taus[i]) > fabs(job->taus[strongest])) strongest = i;
  }
  if (count == 0) return;
  const gpuopt_vine_edge *edge = &job->edges[strongest];
  gpuopt_warn(
      job->points->object.ctx,
      "%s: the dependence of columns %d and %d%s (tau %.4f) takes %s's %s to the bound of the search%s; "
      "the fit may understate it, so look for duplicate columns or try other families",
      job->what, edge->first + 1, edge->second + 1, edge->tree > 0 ? " given others" : "",
      job->taus[strongest], gpuopt_family_name(edge->pair.family), gpuopt_search_limit_reached(&edge->pair),
      count > 1 ? ", and other pairs end on a bound too" : "");
}

static gpuopt_status make_model(const gpuopt_selection *job, gpuopt_copula_kind kind,
                                const char *const *names, gpuopt_copula **model) {
  gpuopt_context *ctx = job->points->object.ctx;
  const char *exec = job->options.batch.exec;
  gpuopt_status status = kind == GPUOPT_COPULA_PAIR
                             ? gpuopt_copula_new_pair(ctx, &job->edges[0].pair, exec, model)
                             : gpuopt_vine_new(ctx, job->what, (int)job->points->shape[1], job->edge_count,
                                               job->edges, job->logliks, exec, model);
  if (status == GPUOPT_OK) status = gpuopt_copula_set_names(*model, names);
  if (status != GPUOPT_OK) return gpuopt_model_deliver(status, model);
  double loglik = 0;
  for (int i = 0; i < job->edge_count; i++) loglik += job->logliks[i];
  gpuopt_model_set_fit(*model, job->points->shape[0], loglik,
                       kind == GPUOPT_COPULA_PAIR ? 0 : gpuopt_vine_log_prior(*model, job->options.psi0));
  warn_of_limits(job);
  return GPUOPT_OK;
}

static gpuopt_status fit(gpuopt_copula_kind kind, const gpuopt_array *points,
                         const gpuopt_fit_options *options, gpuopt_copula **model) {
  const bool pair = kind == GPUOPT_COPULA_PAIR;
  gpuopt_selection job = {.what = pair ? "copula.fit_pair" : "copula.fit_vine"};
  gpuopt_array *checked;
  *model = NULL;
  gpuopt_status status = gpuopt_fit_check(job.what, points, pair ? 2 : 0, options, &job.options, &checked);
  if (status != GPUOPT_OK) return status;
  job.points = checked;
  if (pair) {
    job.options.truncation = GPUOPT_TRUNCATE_NEVER;
    job.options.threshold = 0;
  }
  status = run_selection(&job);
  if (status == GPUOPT_OK) status = make_model(&job, kind, gpuopt_array_labels(points, 1), model);
  gpuopt_host_free(points->object.ctx, job.logliks);
  gpuopt_host_free(points->object.ctx, job.edges);
  gpuopt_array_release(checked);
  return status;
}

gpuopt_status gpuopt_copula_fit_pair(const gpuopt_array *points, const gpuopt_fit_options *options,
                                     gpuopt_copula **model) {
  return fit(GPUOPT_COPULA_PAIR, points, options, model);
}

gpuopt_status gpuopt_copula_fit_vine(const gpuopt_array *points, const gpuopt_fit_options *options,
                                     gpuopt_copula **model) {
  return fit(GPUOPT_COPULA_VINE, points, options, model);
}

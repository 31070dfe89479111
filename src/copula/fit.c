/* Fits pair and vine models. A pair is selected as a vine of two variables. */
#include "copula/batch.h"
#include "copula/family.h"
#include "copula/fit_options.h"
#include "copula/fit_search.h"
#include "copula/select_vine.h"
#include "copula/vine_structure.h"
#include "core/memory.h"

#include <math.h>

/* On one core, for each row and edge, and each family of one parameter. The others take ten times as long. */
#define FAMILY_SECONDS 1e-7

/* Keeps the job to the trees, and perhaps the families, of the vine in its options. */
static gpuopt_status follow_vine(gpuopt_selection *job) {
  gpuopt_context *ctx = job->points->object.ctx;
  gpuopt_fit_options *options = &job->options;
  if (!options->vine && options->keep_families)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: keep_families needs a vine as the structure", job->what);
  if (!options->vine) return GPUOPT_OK;
  if (options->vine->kind != GPUOPT_COPULA_VINE)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the model given as the structure is no vine", job->what);
  if (options->vine->dimension != job->points->shape[1])
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: the points have %d columns, but the given vine has %d variables", job->what,
                       (int)job->points->shape[1], options->vine->dimension);
  if (options->keep_families && options->families)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: both families and keep_families are given; give one of them",
                       job->what);
  const gpuopt_vine *given = (const gpuopt_vine *)options->vine;
  if (given->tree_count < job->most_trees) job->most_trees = given->tree_count;
  const int count =
      options->keep_families ? gpuopt_vine_tree_start(given->model.dimension, job->most_trees) : 0;
  for (int i = 0; i < count; i++) options->families |= GPUOPT_FAMILY_BIT(given->edges[i].pair.family);
  return gpuopt_points_check_names(job->what, options->vine, job->points);
}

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
  job->most_trees = truncation >= 0 && truncation < dimension ? truncation : dimension - 1;
  gpuopt_status status = follow_vine(job);
  if (status == GPUOPT_OK) status = settle_families(ctx, job->what, &job->options);
  if (status != GPUOPT_OK) return status;
  const int edges = gpuopt_vine_tree_start(dimension, job->most_trees);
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
    if (!gpuopt_search_limit_reached(&job->edges[i].pair, job->taus[i])) continue;
    if (count++ == 0 || fabs(job->taus[i]) > fabs(job->taus[strongest])) strongest = i;
  }
  if (count == 0) return;
  const gpuopt_vine_edge *edge = &job->edges[strongest];
  gpuopt_warn(
      job->points->object.ctx,
      "%s: the dependence of columns %d and %d%s (tau %.4f) takes %s's %s to the bound of the search%s; "
      "the fit may understate it, so look for duplicate columns or try other families",
      job->what, edge->first + 1, edge->second + 1, edge->tree > 0 ? " given others" : "",
      job->taus[strongest], gpuopt_family_name(edge->pair.family),
      gpuopt_search_limit_reached(&edge->pair, job->taus[strongest]),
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
  if (job->options.vine) gpuopt_vine_set_order((gpuopt_vine *)*model, gpuopt_vine_order(job->options.vine));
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
    job.options.vine = NULL;
    job.options.keep_families = false;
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

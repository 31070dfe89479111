/* The model of a regular vine. */
#include "copula/family.h"
#include "copula/vine_structure.h"
#include "core/memory.h"

#include <math.h>

static void destroy_vine(gpuopt_copula *model) {
  gpuopt_vine *vine = (gpuopt_vine *)model;
  gpuopt_context *ctx = model->object.ctx;
  gpuopt_host_free(ctx, vine->edges);
  gpuopt_host_free(ctx, vine->logliks);
  gpuopt_host_free(ctx, vine->arguments);
  gpuopt_host_free(ctx, vine->order);
  gpuopt_host_free(ctx, vine->matrix);
}

static gpuopt_status check_edge(gpuopt_context *ctx, const char *what, int dimension,
                                const gpuopt_vine_edge *edge) {
  const int lowest = edge->first < edge->second ? edge->first : edge->second;
  const int highest = edge->first < edge->second ? edge->second : edge->first;
  gpuopt_status status = GPUOPT_OK;
  if (lowest < 0 || highest >= dimension)
    status = gpuopt_fail(ctx, GPUOPT_INVALID, ": the variables are 1 to %d", dimension);
  else if (lowest == highest)
    status = gpuopt_fail(ctx, GPUOPT_INVALID, ": an edge joins two different variables");
  else if (edge->tree < 0 || edge->tree > dimension - 2)
    status =
        gpuopt_fail(ctx, GPUOPT_INVALID, ": the trees of %d variables are 1 to %d", dimension, dimension - 1);
  else
    status = gpuopt_pair_check(ctx, "", &edge->pair);
  if (status == GPUOPT_OK) return status;
  return gpuopt_fail(ctx, status, "%s: edge (%lld, %lld) of tree %lld%s", what, edge->first + 1LL,
                     edge->second + 1LL, edge->tree + 1LL, gpuopt_context_message(ctx));
}

static gpuopt_status count_trees(gpuopt_vine *vine, const char *what, const gpuopt_vine_edge *edges) {
  gpuopt_context *ctx = vine->model.object.ctx;
  const int dimension = vine->model.dimension;
  int sizes[GPUOPT_COPULA_MAX_DIMENSION] = {0};
  for (int i = 0; i < vine->edge_count; i++) {
    const gpuopt_status status = check_edge(ctx, what, dimension, &edges[i]);
    if (status != GPUOPT_OK) return status;
    sizes[edges[i].tree]++;
    if (edges[i].tree >= vine->tree_count) vine->tree_count = edges[i].tree + 1;
  }
  for (int tree = 0; tree < vine->tree_count; tree++) {
    const int needed = dimension - 1 - tree;
    if (sizes[tree] != needed)
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "%s: tree %d has %d edge%s, but with %d variables it needs %d%s", what, tree + 1,
                         sizes[tree], sizes[tree] == 1 ? "" : "s", dimension, needed,
                         sizes[tree] < needed ? "; give the others the family \"indep\"" : "");
  }
  return GPUOPT_OK;
}

static gpuopt_status store_edges(gpuopt_vine *vine, const gpuopt_vine_edge *edges, const double *logliks) {
  gpuopt_context *ctx = vine->model.object.ctx;
  const int count = vine->edge_count;
  vine->edges = gpuopt_host_allocate(ctx, count, sizeof *vine->edges);
  vine->logliks = gpuopt_host_allocate(ctx, count, sizeof *vine->logliks);
  vine->arguments = gpuopt_host_allocate(ctx, count, sizeof *vine->arguments);
  vine->matrix = gpuopt_host_allocate(ctx, count, sizeof *vine->matrix);
  vine->order = gpuopt_host_allocate(ctx, vine->model.dimension, sizeof *vine->order);
  if (!vine->edges || !vine->logliks || !vine->arguments || !vine->matrix || !vine->order)
    return GPUOPT_MEMORY;

  int stored[GPUOPT_COPULA_MAX_DIMENSION] = {0};
  for (int i = 0; i < count; i++) {
    const int tree = edges[i].tree, at = gpuopt_vine_tree_start(vine->model.dimension, tree) + stored[tree]++;
    vine->edges[at] = edges[i];
    vine->edges[at].pair = gpuopt_pair_trimmed(&edges[i].pair);
    vine->logliks[at] = logliks ? logliks[i] : NAN;
    vine->model.parameter_count += gpuopt_family_parameter_count(edges[i].pair.family);
  }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_vine_new(gpuopt_context *ctx, const char *what, int dimension, int edge_count,
                              const gpuopt_vine_edge *edges, const double *logliks, const char *exec,
                              gpuopt_copula **model) {
  *model = NULL;
  if (edge_count < 0) return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: there are %d edges", what, edge_count);
  gpuopt_status status =
      gpuopt_model_new(ctx, what, GPUOPT_COPULA_VINE, dimension, exec, sizeof(gpuopt_vine), model);
  if (status != GPUOPT_OK) return status;
  gpuopt_vine *vine = (gpuopt_vine *)*model;
  vine->model.plan = gpuopt_vine_plan;
  vine->model.destroy = destroy_vine;
  vine->edge_count = edge_count;
  status = count_trees(vine, what, edges);
  if (status == GPUOPT_OK) status = store_edges(vine, edges, logliks);
  if (status == GPUOPT_OK) status = gpuopt_vine_link(vine, what);
  if (status == GPUOPT_OK) gpuopt_vine_choose_order(vine);
  return gpuopt_model_deliver(status, model);
}

gpuopt_status gpuopt_copula_new_vine(gpuopt_context *ctx, int dimension, int edge_count,
                                     const gpuopt_vine_edge *edges, const char *exec, gpuopt_copula **model) {
  return gpuopt_vine_new(ctx, "copula.vine", dimension, edge_count, edges, NULL, exec, model);
}

static const gpuopt_vine *as_vine(const gpuopt_copula *model) {
  return model->kind == GPUOPT_COPULA_VINE ? (const gpuopt_vine *)model : NULL;
}

static bool has_edge(const gpuopt_vine *vine, int edge) {
  return vine && edge >= 0 && edge < vine->edge_count;
}

const gpuopt_vine_edge *gpuopt_vine_edges(const gpuopt_copula *model, int *count) {
  const gpuopt_vine *vine = as_vine(model);
  *count = vine ? vine->edge_count : 0;
  return vine ? vine->edges : NULL;
}

const int *gpuopt_vine_order(const gpuopt_copula *model) {
  const gpuopt_vine *vine = as_vine(model);
  return vine ? vine->order : NULL;
}

/* They are the partners of the first variable in the edges that lead to its argument. */
void gpuopt_vine_edge_given(const gpuopt_copula *model, int edge, int *given) {
  const gpuopt_vine *vine = as_vine(model);
  if (!has_edge(vine, edge)) return;
  bool is_given[GPUOPT_COPULA_MAX_DIMENSION] = {false};
  for (int value = vine->arguments[edge][0]; value >= model->dimension;) {
    const int source = gpuopt_vine_source(vine, value), side = value - gpuopt_vine_value(vine, source, 0);
    is_given[gpuopt_edge_variable(&vine->edges[source], 1 - side)] = true;
    value = vine->arguments[source][side];
  }
  for (int variable = 0; variable < model->dimension; variable++)
    if (is_given[variable]) *given++ = variable;
}

double gpuopt_vine_edge_loglik(const gpuopt_copula *model, int edge) {
  const gpuopt_vine *vine = as_vine(model);
  return has_edge(vine, edge) ? vine->logliks[edge] : NAN;
}

/* The trees that are not stored count too, as independence. */
double gpuopt_vine_log_prior(const gpuopt_copula *model, double psi0) {
  const gpuopt_vine *vine = as_vine(model);
  if (!vine) return 0;
  double sum = 0;
  for (int tree = 0, edge = 0; tree < model->dimension - 1; tree++) {
    int dependent = 0;
    for (; edge < vine->edge_count && vine->edges[edge].tree == tree; edge++)
      dependent += vine->edges[edge].pair.family != GPUOPT_FAMILY_INDEPENDENCE;
    const int independent = model->dimension - 1 - tree - dependent;
    sum += dependent * (tree + 1) * log(psi0) + independent * log1p(-pow(psi0, tree + 1));
  }
  return sum;
}

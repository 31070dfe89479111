#include "copula/select_vine.h"

#include "copula/fit_options.h"
#include "copula/kendall.h"
#include "copula/select.h"
#include "copula/tree.h"
#include "copula/vine_structure.h"
#include "core/memory.h"

#include <math.h>

/* A node of a tree is an edge of the one before. Each of its two sides has a variable that the other lacks.
 * In the first tree, the second side of every node is one that all of them share. */
typedef struct node {
  struct side {
    int parent; /* a node of the tree before */
    int variable;
    int column; /* of that variable, given the node's others */
  } sides[2];
} node;

typedef struct storey {
  gpuopt_selection *job;
  gpuopt_scorer scorer;
  int tree, node_count;
  node *nodes, *next_nodes;
  gpuopt_fitted_edge *edges; /* of the tree */
} storey;

/* Two nodes may be linked if they share a parent. The link's arguments are then their other sides. */
static bool find_arguments(const node *first, const node *second, const struct side *arguments[2]) {
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++) {
      if (first->sides[i].parent != second->sides[j].parent) continue;
      arguments[0] = &first->sides[1 - i];
      arguments[1] = &second->sides[1 - j];
      return true;
    }
  return false;
}

/* Gives the number of possible links, and lists them unless `links` is NULL. */
static int list_links(const storey *at, gpuopt_tree_link *links, gpuopt_column_pair *pairs) {
  int count = 0;
  for (int second = 1; second < at->node_count; second++)
    for (int first = 0; first < second; first++) {
      const struct side *arguments[2];
      if (!find_arguments(&at->nodes[first], &at->nodes[second], arguments)) continue;
      if (links) {
        links[count] = (gpuopt_tree_link){.nodes = {first, second}};
        pairs[count] = (gpuopt_column_pair){.columns = {arguments[0]->column, arguments[1]->column}};
      }
      count++;
    }
  return count;
}

static gpuopt_status measure_taus(storey *at, int count, gpuopt_column_pair *pairs) {
  gpuopt_context *ctx = at->scorer.device->ctx;
  const int64_t rows = at->job->points->shape[0];
  double *logits = gpuopt_host_allocate(ctx, (size_t)rows * (size_t)at->scorer.columns, sizeof(double));
  gpuopt_status status = logits ? gpuopt_scorer_read_logits(&at->scorer, logits) : GPUOPT_MEMORY;
  if (status == GPUOPT_OK)
    status = gpuopt_kendall_taus(ctx, at->job->what, logits, rows, at->scorer.columns, count, pairs);
  gpuopt_host_free(ctx, logits);
  return status;
}

static void take_link(storey *at, int edge, const gpuopt_tree_link *link, const gpuopt_column_pair *pair) {
  at->edges[edge] = (gpuopt_fitted_edge){.columns = {pair->columns[0], pair->columns[1]},
                                         .tau = pair->tau,
                                         .families = at->job->options.families};
  for (int i = 0; i < 2; i++) {
    const struct side *sides = at->nodes[link->nodes[i]].sides;
    at->next_nodes[edge].sides[i] = (struct side){
        .parent = link->nodes[i], .variable = sides[sides[0].column == pair->columns[i] ? 0 : 1].variable};
  }
}

/* Fills in the edges' columns and taus, and the next nodes but for their columns. */
static gpuopt_status choose_edges(storey *at) {
  gpuopt_context *ctx = at->scorer.device->ctx;
  const int count = list_links(at, NULL, NULL);
  int chosen[GPUOPT_COPULA_MAX_DIMENSION];
  gpuopt_status status = GPUOPT_MEMORY;
  gpuopt_tree_link *links = gpuopt_host_allocate(ctx, (size_t)count, sizeof *links);
  gpuopt_column_pair *pairs = links ? gpuopt_host_allocate(ctx, (size_t)count, sizeof *pairs) : NULL;
  if (!pairs) goto done;
  list_links(at, links, pairs);
  status = measure_taus(at, count, pairs);
  if (status != GPUOPT_OK) goto done;
  for (int i = 0; i < count; i++) links[i].weight = fabs(pairs[i].tau);
  status = gpuopt_tree_span(ctx, at->job->options.structure, at->node_count, count, links, chosen);
  for (int edge = 0; status == GPUOPT_OK && edge < at->node_count - 1; edge++)
    take_link(at, edge, &links[chosen[edge]], &pairs[chosen[edge]]);
done:
  gpuopt_host_free(ctx, pairs);
  gpuopt_host_free(ctx, links);
  return status;
}

/* As choose_edges. The edges keep the given vine's order, so its nodes are those of the storey. */
static gpuopt_status copy_edges(storey *at, const gpuopt_vine *given) {
  const int count = at->node_count - 1, start = gpuopt_vine_tree_start(given->model.dimension, at->tree);
  gpuopt_tree_link links[GPUOPT_COPULA_MAX_DIMENSION];
  gpuopt_column_pair pairs[GPUOPT_COPULA_MAX_DIMENSION];
  for (int edge = 0; edge < count; edge++) {
    const int first = gpuopt_vine_node(given, start + edge, 0),
              second = gpuopt_vine_node(given, start + edge, 1);
    const struct side *arguments[2] = {at->nodes[first].sides, at->nodes[second].sides};
    find_arguments(&at->nodes[first], &at->nodes[second], arguments);
    links[edge] = (gpuopt_tree_link){.nodes = {first, second}};
    pairs[edge] = (gpuopt_column_pair){.columns = {arguments[0]->column, arguments[1]->column}};
  }
  const gpuopt_status status = measure_taus(at, count, pairs);
  for (int edge = 0; status == GPUOPT_OK && edge < count; edge++) {
    take_link(at, edge, &links[edge], &pairs[edge]);
    if (at->job->options.keep_families)
      at->edges[edge].families = GPUOPT_FAMILY_BIT(given->edges[start + edge].pair.family);
  }
  return status;
}

static bool beats_independence(const storey *at) {
  const gpuopt_fit_options *options = &at->job->options;
  const int64_t rows = at->job->points->shape[0];
  const double plain = gpuopt_pair_criterion(options, rows, at->tree, GPUOPT_FAMILY_INDEPENDENCE, 0);
  double gain = 0;
  for (int i = 0; i < at->node_count - 1; i++)
    gain +=
        plain - gpuopt_pair_criterion(options, rows, at->tree, at->edges[i].pair.family, at->edges[i].loglik);
  return gain > 0;
}

static void record_tree(const storey *at) {
  gpuopt_selection *job = at->job;
  for (int i = 0; i < at->node_count - 1; i++, job->edge_count++) {
    const struct side *sides = at->next_nodes[i].sides;
    job->edges[job->edge_count] =
        (gpuopt_vine_edge){at->tree, sides[0].variable, sides[1].variable, at->edges[i].pair};
    job->logliks[job->edge_count] = at->edges[i].loglik;
    job->taus[job->edge_count] = at->edges[i].tau;
  }
}

/* A side is an argument in the next tree only if the parent on the other side has more edges. */
static gpuopt_status go_up(storey *at) {
  const int count = at->node_count - 1;
  int degrees[GPUOPT_COPULA_MAX_DIMENSION] = {0}, columns = 0;
  for (int i = 0; i < count; i++)
    for (int side = 0; side < 2; side++) degrees[at->next_nodes[i].sides[side].parent]++;
  for (int i = 0; i < count; i++) {
    struct side *sides = at->next_nodes[i].sides;
    for (int side = 0; side < 2; side++)
      at->edges[i].next_columns[side] = sides[side].column =
          degrees[sides[1 - side].parent] > 1 ? columns++ : -1;
    at->nodes[i] = at->next_nodes[i];
  }
  at->node_count = count;
  at->tree++;
  return gpuopt_scorer_advance(&at->scorer, count, at->edges, columns);
}

static gpuopt_status select_trees(storey *at) {
  const gpuopt_fit_options *options = &at->job->options;
  for (;;) {
    gpuopt_status status =
        options->vine ? copy_edges(at, (const gpuopt_vine *)options->vine) : choose_edges(at);
    if (status == GPUOPT_OK)
      status = gpuopt_select_pairs(&at->scorer, options, at->tree, at->node_count - 1, at->edges);
    if (status != GPUOPT_OK) return status;
    if (options->truncation == GPUOPT_TRUNCATE_BY_CRITERION && !beats_independence(at)) return GPUOPT_OK;
    record_tree(at);
    if (at->tree + 1 == at->job->most_trees) return GPUOPT_OK;
    status = go_up(at);
    if (status != GPUOPT_OK) return status;
  }
}

gpuopt_status gpuopt_select_vine(void *user, gpuopt_device *device) {
  gpuopt_selection *job = user;
  job->edge_count = 0;
  if (job->most_trees == 0) return GPUOPT_OK;
  const int dimension = (int)job->points->shape[1];
  storey at = {.job = job, .node_count = dimension};
  gpuopt_status status =
      gpuopt_scorer_open(device, job->what, job->points, job->options.batch.clip_eps, &at.scorer);
  if (status != GPUOPT_OK) goto done;
  at.nodes = gpuopt_host_allocate(device->ctx, 2 * (size_t)dimension, sizeof *at.nodes);
  at.edges = at.nodes ? gpuopt_host_allocate(device->ctx, (size_t)dimension, sizeof *at.edges) : NULL;
  status = GPUOPT_MEMORY;
  if (!at.edges) goto done;
  at.next_nodes = at.nodes + dimension;
  for (int i = 0; i < dimension; i++) at.nodes[i] = (node){{{i, i, i}, {-1, -1, -1}}};
  status = select_trees(&at);
done:
  gpuopt_host_free(device->ctx, at.edges);
  gpuopt_host_free(device->ctx, at.nodes);
  gpuopt_scorer_close(&at.scorer);
  return status;
}

#include "copula/tree.h"

#include "core/memory.h"

#include <stdlib.h>

enum { MOST_NODES = GPUOPT_COPULA_MAX_DIMENSION };
/* A change to a path gains at least this, so that rounding cannot make changes go in a circle. */
#define LEAST_GAIN 1e-12

typedef struct ranked_link {
  double weight;
  int position;
} ranked_link;

static int compare_links(const void *left, const void *right) {
  const ranked_link *a = left, *b = right;
  return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : a->position - b->position;
}

static int compare_ints(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

static int root_of(int *parents, int node) {
  while (parents[node] != node) node = parents[node] = parents[parents[node]];
  return node;
}

/* Kruskal's algorithm, which passes over links to a node that has `most_degree` already. */
static gpuopt_status take_heaviest(gpuopt_context *ctx, int nodes, int count, const gpuopt_tree_link *links,
                                   int most_degree, int *chosen) {
  ranked_link *ranked = gpuopt_host_allocate(ctx, (size_t)count, sizeof *ranked);
  if (!ranked) return GPUOPT_MEMORY;
  for (int i = 0; i < count; i++) ranked[i] = (ranked_link){links[i].weight, i};
  qsort(ranked, (size_t)count, sizeof *ranked, compare_links);
  int parents[MOST_NODES], degrees[MOST_NODES] = {0};
  for (int node = 0; node < MOST_NODES; node++) parents[node] = node;
  for (int i = 0, taken = 0; i < count && taken < nodes - 1; i++) {
    const int *ends = links[ranked[i].position].nodes;
    const int first = root_of(parents, ends[0]), second = root_of(parents, ends[1]);
    if (first == second || degrees[ends[0]] == most_degree || degrees[ends[1]] == most_degree) continue;
    parents[first] = second;
    degrees[ends[0]]++;
    degrees[ends[1]]++;
    chosen[taken++] = ranked[i].position;
  }
  gpuopt_host_free(ctx, ranked);
  return GPUOPT_OK;
}

static int position_of(int a, int b) { return a < b ? b * (b - 1) / 2 + a : a * (a - 1) / 2 + b; }

static void take_star(int nodes, const gpuopt_tree_link *links, int *chosen) {
  int root = 0;
  double most = -1;
  for (int node = 0; node < nodes; node++) {
    double sum = 0;
    for (int other = 0; other < nodes; other++)
      if (other != node) sum += links[position_of(node, other)].weight;
    if (sum <= most + LEAST_GAIN) continue;
    most = sum;
    root = node;
  }
  for (int node = 0; node < nodes; node++)
    if (node != root) *chosen++ = position_of(node, root);
}

/* Lists the nodes of a path from one of its ends. */
static void walk_path(int nodes, const gpuopt_tree_link *links, const int *chosen, int *path) {
  int degrees[MOST_NODES] = {0}, neighbour_sums[MOST_NODES] = {0};
  for (int i = 0; i < nodes - 1; i++)
    for (int side = 0; side < 2; side++) {
      degrees[links[chosen[i]].nodes[side]]++;
      neighbour_sums[links[chosen[i]].nodes[side]] += links[chosen[i]].nodes[1 - side];
    }
  path[0] = 0;
  while (degrees[path[0]] != 1) path[0]++;
  for (int i = 1; i < nodes; i++) path[i] = neighbour_sums[path[i - 1]] - (i > 1 ? path[i - 2] : 0);
}

/* Between two places of the path, of which one may lie past an end. */
static double weight_between(int nodes, const gpuopt_tree_link *links, const int *path, int i, int j) {
  return i < 0 || j >= nodes ? 0 : links[position_of(path[i], path[j])].weight;
}

/* Reverses each stretch for which that makes the path heavier (Croes 1958). True if there was one. */
static bool reverse_stretches(int nodes, const gpuopt_tree_link *links, int *path) {
  bool changed = false;
  for (int i = 0; i < nodes; i++)
    for (int j = i + 1; j < nodes; j++) {
      const double gain =
          weight_between(nodes, links, path, i - 1, j) + weight_between(nodes, links, path, i, j + 1) -
          weight_between(nodes, links, path, i - 1, i) - weight_between(nodes, links, path, j, j + 1);
      if (gain <= LEAST_GAIN) continue;
      changed = true;
      for (int a = i, b = j; a < b; a++, b--) {
        const int node = path[a];
        path[a] = path[b];
        path[b] = node;
      }
    }
  return changed;
}

static void improve_path(int nodes, const gpuopt_tree_link *links, int *chosen) {
  int path[MOST_NODES];
  walk_path(nodes, links, chosen, path);
  while (reverse_stretches(nodes, links, path)) continue;
  for (int i = 0; i < nodes - 1; i++) chosen[i] = position_of(path[i], path[i + 1]);
}

gpuopt_status gpuopt_tree_span(gpuopt_context *ctx, gpuopt_vine_shape shape, int nodes, int count,
                               const gpuopt_tree_link *links, int *chosen) {
  if (shape == GPUOPT_VINE_C) {
    take_star(nodes, links, chosen);
    return GPUOPT_OK;
  }
  const gpuopt_status status =
      take_heaviest(ctx, nodes, count, links, shape == GPUOPT_VINE_D ? 2 : nodes, chosen);
  if (status != GPUOPT_OK) return status;
  if (shape == GPUOPT_VINE_D && count >= nodes) improve_path(nodes, links, chosen);
  qsort(chosen, (size_t)nodes - 1, sizeof *chosen, compare_ints);
  return GPUOPT_OK;
}

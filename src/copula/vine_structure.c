/* Works out a regular vine (Bedford and Cooke 2002) from its edges' conditioned variables.
 *
 * The nodes of a tree are the edges of the tree below, or the variables. An edge adds one variable to those
 * of each of its two nodes. So the edge (a, b) of the next tree joins an edge that adds a and one that adds b
 * to the same node, whose variables are the conditioning set. The nodes that hold a variable are connected,
 * so at most one node can be that.
 */
#include "copula/vine_structure.h"

#include "core/memory.h"

#include <string.h>

enum { MOST = GPUOPT_COPULA_MAX_DIMENSION, NONE = -1 };

int gpuopt_vine_node(const gpuopt_vine *vine, int edge, int side) {
  const int tree = vine->edges[edge].tree, value = vine->arguments[edge][side];
  if (tree == 0) return value;
  return gpuopt_vine_source(vine, value) - gpuopt_vine_tree_start(vine->model.dimension, tree - 1);
}

/* Linking */

/* The ends of one tree's edges, two for each, listed by the variable that the edge adds there. */
typedef struct additions {
  int first[MOST], count[MOST];
  struct {
    int node, value, next;
  } ends[2 * MOST];
  int least_value; /* lower ones are left from earlier trees */
  int values[];    /* by node and variable: its cdf given the node's variables */
} additions;

static void list_additions(const gpuopt_vine *vine, int tree, additions *list) {
  const int dimension = vine->model.dimension, start = gpuopt_vine_tree_start(dimension, tree);
  list->least_value = gpuopt_vine_value(vine, start, 0);
  for (int variable = 0; variable < dimension; variable++) {
    list->first[variable] = NONE;
    list->count[variable] = 0;
  }
  for (int end = 0; end < 2 * (dimension - 1 - tree); end++) {
    const int edge = start + end / 2, side = end % 2;
    const int variable = gpuopt_edge_variable(&vine->edges[edge], side),
              node = gpuopt_vine_node(vine, edge, 1 - side);
    list->ends[end].node = node;
    list->ends[end].value = list->values[node * dimension + variable] = gpuopt_vine_value(vine, edge, side);
    list->ends[end].next = list->first[variable];
    list->first[variable] = end;
    list->count[variable]++;
  }
}

static bool find_arguments(gpuopt_vine *vine, int edge, const additions *below) {
  const gpuopt_vine_edge *joined = &vine->edges[edge];
  const int rarer = below->count[joined->second] < below->count[joined->first];
  const int other = gpuopt_edge_variable(joined, 1 - rarer);
  for (int end = below->first[gpuopt_edge_variable(joined, rarer)]; end != NONE;
       end = below->ends[end].next) {
    const int value = below->values[below->ends[end].node * vine->model.dimension + other];
    if (value < below->least_value) continue;
    vine->arguments[edge][rarer] = below->ends[end].value;
    vine->arguments[edge][1 - rarer] = value;
    return true;
  }
  return false;
}

static int find_root(int *parents, int node) {
  for (; parents[node] != node; node = parents[node]) parents[node] = parents[parents[node]];
  return node;
}

static gpuopt_status link_tree(gpuopt_vine *vine, const char *what, int tree, const additions *below) {
  gpuopt_context *ctx = vine->model.object.ctx;
  const int dimension = vine->model.dimension, start = gpuopt_vine_tree_start(dimension, tree);
  int parents[MOST];
  for (int node = 0; node < MOST; node++) parents[node] = node;
  for (int edge = start; edge < gpuopt_vine_tree_start(dimension, tree + 1); edge++) {
    const int first = vine->edges[edge].first, second = vine->edges[edge].second;
    if (tree == 0) {
      vine->arguments[edge][0] = first;
      vine->arguments[edge][1] = second;
    } else if (!find_arguments(vine, edge, below)) {
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "%s: edge (%d, %d) of tree %d breaks the proximity condition: no two neighbouring "
                         "edges of tree %d differ in just these variables",
                         what, first + 1, second + 1, tree + 1, tree);
    }
    const int one = find_root(parents, gpuopt_vine_node(vine, edge, 0));
    const int other = find_root(parents, gpuopt_vine_node(vine, edge, 1));
    if (one == other)
      return gpuopt_fail(
          ctx, GPUOPT_INVALID,
          "%s: edge (%d, %d) of tree %d repeats another or closes a cycle, so the edges are no "
          "spanning tree",
          what, first + 1, second + 1, tree + 1);
    parents[one] = other;
  }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_vine_link(gpuopt_vine *vine, const char *what) {
  gpuopt_context *ctx = vine->model.object.ctx;
  const size_t dimension = vine->model.dimension;
  additions *below = gpuopt_host_allocate(ctx, sizeof *below + dimension * dimension * sizeof(int), 1);
  gpuopt_status status = below ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int tree = 0; tree < vine->tree_count && status == GPUOPT_OK; tree++) {
    if (tree > 0) list_additions(vine, tree - 1, below);
    status = link_tree(vine, what, tree, below);
  }
  gpuopt_host_free(ctx, below);
  return status;
}

/* Ordering. Variables are taken away one by one, each with its edge in every tree (Dissmann et al. 2013). One
 * can go if it is added by an edge at a leaf of the top tree; of those, the highest in rank does. */

/* Ranks the variables along the first tree from its lower-numbered end, if it is a path. */
static bool rank_along_path(const gpuopt_vine *vine, int *ranks) {
  const int dimension = vine->model.dimension;
  int degrees[MOST] = {0}, neighbour_sums[MOST] = {0};
  for (int end = 0; end < 2 * (dimension - 1); end++) {
    const int variable = gpuopt_edge_variable(&vine->edges[end / 2], end % 2);
    if (++degrees[variable] > 2) return false;
    neighbour_sums[variable] += gpuopt_edge_variable(&vine->edges[end / 2], 1 - end % 2);
  }
  int variable = 0;
  while (degrees[variable] == 2) variable++;
  for (int rank = 0, previous = 0; rank < dimension; rank++) {
    ranks[variable] = rank;
    const int next = neighbour_sums[variable] - previous;
    previous = variable;
    variable = next;
  }
  return true;
}

/* By the last tree that joins the variable, and then by how few edges do: a C-vine's roots in their order. */
static void rank_by_last_tree(const gpuopt_vine *vine, int *ranks) {
  for (int edge = 0; edge < vine->edge_count; edge++)
    for (int side = 0; side < 2; side++) {
      int *rank = &ranks[gpuopt_edge_variable(&vine->edges[edge], side)];
      const int top = (vine->edges[edge].tree + 1) * MOST;
      *rank = (*rank > top - MOST ? *rank : top) - 1;
    }
}

/* Among the edges between variables that are not `gone`. Ties go to the higher number. */
static int best_leaf(const gpuopt_vine *vine, int tree, const bool *gone, const int *ranks) {
  const int start = gpuopt_vine_tree_start(vine->model.dimension, tree);
  const int end = gpuopt_vine_tree_start(vine->model.dimension, tree + 1);
  int degrees[MOST] = {0}, best = NONE;
  for (int edge = start; edge < end; edge++)
    if (!gone[vine->edges[edge].first] && !gone[vine->edges[edge].second])
      for (int side = 0; side < 2; side++) degrees[gpuopt_vine_node(vine, edge, side)]++;
  for (int edge = start; edge < end; edge++) {
    if (gone[vine->edges[edge].first] || gone[vine->edges[edge].second]) continue;
    for (int side = 0; side < 2; side++) {
      const int variable = gpuopt_edge_variable(&vine->edges[edge], side);
      if (degrees[gpuopt_vine_node(vine, edge, side)] == 1 &&
          (best == NONE || ranks[variable] * MOST + variable > ranks[best] * MOST + best))
        best = variable;
    }
  }
  return best;
}

void gpuopt_vine_choose_order(gpuopt_vine *vine) {
  const int dimension = vine->model.dimension;
  int ranks[MOST] = {0}, order[MOST] = {0};
  bool gone[MOST] = {false};
  /* Three variables are both a C-vine and a D-vine, and their numbers alone give the order of either. */
  if (dimension > 3 && vine->tree_count > 0 && !rank_along_path(vine, ranks)) rank_by_last_tree(vine, ranks);
  int column = 0;
  for (; gpuopt_vine_column_height(vine, column) > 0; column++) {
    order[column] = best_leaf(vine, gpuopt_vine_column_height(vine, column) - 1, gone, ranks);
    gone[order[column]] = true;
  }
  for (int variable = dimension - 1; variable >= 0; variable--)
    if (!gone[variable]) order[column++] = variable;
  gpuopt_vine_set_order(vine, order);
}

void gpuopt_vine_set_order(gpuopt_vine *vine, const int *order) {
  const int dimension = vine->model.dimension;
  int columns[MOST] = {0};
  memcpy(vine->order, order, dimension * sizeof *order);
  for (int column = 0; column < dimension; column++) columns[order[column]] = column;
  for (int edge = 0; edge < vine->edge_count; edge++) {
    const int first = columns[vine->edges[edge].first], second = columns[vine->edges[edge].second];
    const int start = gpuopt_vine_tree_start(dimension, vine->edges[edge].tree);
    vine->matrix[start + (first < second ? first : second)] = edge;
  }
}

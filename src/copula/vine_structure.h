/* How a vine is stored.
 *
 * Its values are the variables, numbered from 0, and after them two for each edge: the cdf of the variable on
 * one side (0: first, 1: second), given the one on the other and the edge's conditioning variables.
 */
#ifndef GPUOPT_COPULA_VINE_STRUCTURE_H
#define GPUOPT_COPULA_VINE_STRUCTURE_H

#include "copula/vine.h"

typedef struct gpuopt_vine {
  gpuopt_copula model;
  int tree_count, edge_count;
  gpuopt_vine_edge *edges; /* tree by tree */
  double *logliks;
  int (*arguments)[2]; /* the values at which each edge's pair is evaluated */
  int *order;
  int *matrix; /* see gpuopt_vine_edge_at */
} gpuopt_vine;

/* The number of edges before a tree. */
static inline int gpuopt_vine_tree_start(int dimension, int tree) {
  return tree * (2 * dimension - 1 - tree) / 2;
}

static inline int gpuopt_vine_value(const gpuopt_vine *vine, int edge, int side) {
  return vine->model.dimension + 2 * edge + side;
}

/* The edge of a value that is no variable. */
static inline int gpuopt_vine_source(const gpuopt_vine *vine, int value) {
  return (value - vine->model.dimension) / 2;
}

static inline int gpuopt_edge_variable(const gpuopt_vine_edge *edge, int side) {
  return side == 0 ? edge->first : edge->second;
}

/* The number of trees that join the variable order[column] to one after it. Each does so by one edge. */
static inline int gpuopt_vine_column_height(const gpuopt_vine *vine, int column) {
  const int later = vine->model.dimension - 1 - column;
  return later < vine->tree_count ? later : vine->tree_count;
}

static inline int gpuopt_vine_edge_at(const gpuopt_vine *vine, int tree, int column) {
  return vine->matrix[gpuopt_vine_tree_start(vine->model.dimension, tree) + column];
}

/* The node on one side of an edge, counted within the edge's tree. */
int gpuopt_vine_node(const gpuopt_vine *vine, int edge, int side);

/* Finds the arguments of the edges, or refuses them if they are no regular vine. */
gpuopt_status gpuopt_vine_link(gpuopt_vine *vine, const char *what);
/* Chooses an order for a linked vine, and sets it. */
void gpuopt_vine_choose_order(gpuopt_vine *vine);
/* Takes an order in which each variable has at most one edge a tree with those after it. */
void gpuopt_vine_set_order(gpuopt_vine *vine, const int *order);

gpuopt_planner gpuopt_vine_plan;

#endif

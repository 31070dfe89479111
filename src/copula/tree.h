/* Spanning trees of great weight. Ties go to the link that comes first. */
#ifndef GPUOPT_COPULA_TREE_H
#define GPUOPT_COPULA_TREE_H

#include "copula/model.h"

typedef struct gpuopt_tree_link {
  int nodes[2];
  double weight;
} gpuopt_tree_link;

/* Fills `chosen` with the rising positions of nodes - 1 of the links, which connect all nodes. They form the
 * heaviest tree (R), the heaviest star (C) or a heavy path (D). For a star, and for a path unless the links
 * are one already, each node is linked to every other, in the order 01, 02, 12, 03, 13 and so on. */
gpuopt_status gpuopt_tree_span(gpuopt_context *ctx, gpuopt_vine_shape shape, int nodes, int count,
                               const gpuopt_tree_link *links, int *chosen);

#endif

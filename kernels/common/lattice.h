/* Index arithmetic on one rank's slab of a grid, and between a grid and its coarsening. */
#ifndef GPUOPT_KERNELS_LATTICE_H
#define GPUOPT_KERNELS_LATTICE_H

#include "common/backend.h"
#include "common/inline.h"

/* Indices are global. In 2D the third axis has one cell and one node. */
typedef struct gpuopt_lattice {
  int dimension, components; /* a node has one unknown, or one an axis */
  int cells[3], nodes[3];
  int begin[3], cell_end[3], node_end[3]; /* the owned part */
  int64_t cell_stride[3], node_stride[3], component_stride;
  int64_t cell_count, unknown_count; /* owned */
} gpuopt_lattice;

/* call(dimension, components, ...), with the lattice's as constants. */
#define GPUOPT_BY_LAYOUT(lattice, call, ...)                                                                 \
  ((lattice)->components == 3   ? call(3, 3, __VA_ARGS__)                                                    \
   : (lattice)->components == 2 ? call(2, 2, __VA_ARGS__)                                                    \
   : (lattice)->dimension == 3  ? call(3, 1, __VA_ARGS__)                                                    \
                                : call(2, 1, __VA_ARGS__))
/* The `call` that gives the function name_3_3, name_3_1 and so on. */
#define GPUOPT_OF_LAYOUT(dimension, components, name) name##_##dimension##_##components
/* Expands define(dimension, components, ...) for each layout. */
#define GPUOPT_FOR_LAYOUTS(define, ...)                                                                      \
  define(3, 3, __VA_ARGS__) define(2, 2, __VA_ARGS__) define(3, 1, __VA_ARGS__) define(2, 1, __VA_ARGS__)

GPUOPT_INLINE int64_t gpuopt_offset(const int begin[3], const int64_t stride[3], int i, int j, int k) {
  return i + (j - begin[1]) * stride[1] + (k - begin[2]) * stride[2];
}

GPUOPT_INLINE int64_t gpuopt_cell_at(const gpuopt_lattice *lattice, int i, int j, int k) {
  return gpuopt_offset(lattice->begin, lattice->cell_stride, i, j, k);
}

/* Of the node's first component. */
GPUOPT_INLINE int64_t gpuopt_node_at(const gpuopt_lattice *lattice, int i, int j, int k) {
  return gpuopt_offset(lattice->begin, lattice->node_stride, i, j, k);
}

/* Which of the eight shapes of gpuopt_stiffness a cell has. */
GPUOPT_INLINE int gpuopt_cell_shape(const gpuopt_lattice *lattice, int narrow, int i, int j, int k) {
  return narrow & ((i == lattice->cells[0] - 1) | (j == lattice->cells[1] - 1) << 1 |
                   (k == lattice->cells[2] - 1) << 2);
}

/* Along an axis, the cells further than `reach` from both ends are alike for a filter, and share a class. */
GPUOPT_INLINE int gpuopt_edge_classes(int cells, int reach) {
  return cells < 2 * reach + 1 ? cells : 2 * reach + 1;
}

GPUOPT_INLINE int gpuopt_edge_class(int cells, int reach, int i) {
  const int from_end = i - (cells - gpuopt_edge_classes(cells, reach));
  return i < reach ? i : from_end > reach ? from_end : reach;
}

/* One axis of a coarsening. A halved axis joins its cells in pairs; an odd last cell stays alone. */
typedef struct gpuopt_axis_map {
  int cells; /* fine */
  bool halved;
  double last_share; /* the first cell's share of the width of the last two */
} gpuopt_axis_map;

typedef struct gpuopt_transfer {
  gpuopt_lattice fine, coarse;
  gpuopt_axis_map axes[3];
} gpuopt_transfer;

/* Consecutive indices along an axis, with weights. An index whose weight is 0 may not exist. */
typedef struct gpuopt_span {
  int first;
  double weights[3];
} gpuopt_span;

/* How far fine node i lies from the coarse node before it towards the next. 0 on a coarse node and outside.
 */
GPUOPT_INLINE double gpuopt_node_fraction(const gpuopt_axis_map *axis, int i) {
  if (!axis->halved || i < 0 || i % 2 == 0 || i >= axis->cells) return 0;
  return i == axis->cells - 1 ? axis->last_share : 0.5;
}

/* The coarse nodes that fine node i is interpolated from. */
GPUOPT_INLINE gpuopt_span gpuopt_node_parents(const gpuopt_axis_map *axis, int i) {
  const double fraction = gpuopt_node_fraction(axis, i);
  const gpuopt_span span = {axis->halved ? (i + (i == axis->cells)) / 2 : i, {1 - fraction, fraction, 0}};
  return span;
}

/* The transpose: the fine nodes that coarse node i is interpolated to. */
GPUOPT_INLINE gpuopt_span gpuopt_node_children(const gpuopt_axis_map *axis, int i) {
  const int centre = !axis->halved ? i : 2 * i < axis->cells ? 2 * i : axis->cells;
  const double after = gpuopt_node_fraction(axis, centre + 1);
  const gpuopt_span span = {centre - 1,
                            {gpuopt_node_fraction(axis, centre - 1), 1, after > 0 ? 1 - after : 0}};
  return span;
}

/* The fine cells in coarse cell i, with their shares of its width. */
GPUOPT_INLINE gpuopt_span gpuopt_cell_children(const gpuopt_axis_map *axis, int i) {
  const double middle = gpuopt_node_fraction(axis, 2 * i + 1), share = middle > 0 ? middle : 1;
  const gpuopt_span span = {axis->halved ? 2 * i : i, {share, 1 - share, 0}};
  return span;
}

#endif

/* The cells of a general mesh, and their geometry in f64, for the host and every backend.
 *
 * A mesh is all simplices or all boxes. Bit a of a box's corner is its side along its own axis a. A simplex
 * among boxes is a box that repeats nodes, which has exactly the simplex's shape functions. Where `dimension`
 * and `corners` are constants, the loops unroll.
 */
#ifndef GPUOPT_KERNELS_CELL_H
#define GPUOPT_KERNELS_CELL_H

#include "common/backend.h"
#include "common/inline.h"

typedef struct gpuopt_cells {
  int dimension, corners;
  int count, node_count;
  const double *points; /* three a node */
  const int *nodes;     /* by slot, which is corners * cell + corner */
  const int *starts;    /* node_count + 1 places in `slots` */
  const int *slots;     /* those that hold each node, rising */
} gpuopt_cells;

/* call(dimension, corners, ...), with the mesh's as constants. */
#define GPUOPT_BY_SHAPE(cells, call, ...)                                                                    \
  ((cells)->corners == 8     ? call(3, 8, __VA_ARGS__)                                                       \
   : (cells)->dimension == 3 ? call(3, 4, __VA_ARGS__)                                                       \
   : (cells)->corners == 4   ? call(2, 4, __VA_ARGS__)                                                       \
                             : call(2, 3, __VA_ARGS__))

#define GPUOPT_GAUSS_POINT 0.57735026918962576

enum { GPUOPT_CELL_CENTRE = -1 };

/* Of quadrature: one in a simplex, and in a box one towards each corner. */
GPUOPT_INLINE int gpuopt_cell_points(int dimension, int corners) {
  return corners == dimension + 1 ? 1 : corners;
}

/* The factor of a box's shape function along one axis. */
GPUOPT_INLINE double gpuopt_box_factor(int corner, int point, int axis) {
  return point < 0 ? 0.5 : 0.5 + ((corner ^ point) >> axis & 1 ? -0.5 : 0.5) * GPUOPT_GAUSS_POINT;
}

GPUOPT_INLINE double gpuopt_shape_value(int dimension, int corners, int corner, int point) {
  if (corners == dimension + 1) return 1.0 / corners;
  return gpuopt_box_factor(corner, point, 0) * gpuopt_box_factor(corner, point, 1) *
         (dimension == 3 ? gpuopt_box_factor(corner, point, 2) : 1);
}

/* By the cell's own coordinate, which runs from 0 to 1. */
GPUOPT_INLINE double gpuopt_shape_slope(int dimension, int corners, int corner, int point, int axis) {
  if (corners == dimension + 1) return corner == 0 ? -1 : corner == axis + 1;
  return (corner >> axis & 1 ? 1 : -1) * gpuopt_box_factor(corner, point, (axis + 1) % dimension) *
         (dimension == 3 ? gpuopt_box_factor(corner, point, (axis + 2) % 3) : 1);
}

/* The corners' positions, from the first. */
GPUOPT_INLINE void gpuopt_cell_corners(int corners, const gpuopt_cells *cells, int64_t cell, double x[8][3]) {
  const int *nodes = cells->nodes + corners * cell;
  const double *first = cells->points + 3 * (int64_t)nodes[0];
  GPUOPT_UNROLL
  for (int n = 0; n < 3 * corners; n++)
    x[n / 3][n % 3] = cells->points[3 * (int64_t)nodes[n / 3] + n % 3] - first[n % 3];
}

/* Fills the shape functions' gradients, by axis and corner, at a point or the centre. Returns the volume that
 * the point stands for, which is not positive in an inverted cell. */
GPUOPT_INLINE double gpuopt_cell_gradients(int dimension, int corners, double x[8][3], int point,
                                           double gradients[3][8]) {
  double along[3][3] = {{0, 0, 0}, {0, 0, 0}, {0, 0, dimension == 2 ? 1.0 : 0.0}}, across[3][3], slopes[3][8];
  GPUOPT_UNROLL
  for (int n = 0; n < dimension * corners; n++) {
    const int axis = n / corners, corner = n % corners;
    slopes[axis][corner] = gpuopt_shape_slope(dimension, corners, corner, point, axis);
    GPUOPT_UNROLL
    for (int c = 0; c < dimension; c++) along[axis][c] += slopes[axis][corner] * x[corner][c];
  }
  GPUOPT_UNROLL
  for (int n = 0; n < 9; n++) {
    const double *a = along[(n / 3 + 1) % 3], *b = along[(n / 3 + 2) % 3];
    across[n / 3][n % 3] = a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3];
  }
  const double determinant =
                   along[0][0] * across[0][0] + along[0][1] * across[0][1] + along[0][2] * across[0][2],
               inverse = 1 / determinant;
  GPUOPT_UNROLL
  for (int n = 0; n < 3 * corners; n++) {
    const int c = n / corners, corner = n % corners;
    gradients[c][corner] =
        c == dimension ? 0
                       : inverse * (slopes[0][corner] * across[0][c] + slopes[1][corner] * across[1][c] +
                                    (dimension == 3 ? slopes[2][corner] * across[2][c] : 0));
  }
  return determinant / (corners == dimension + 1 ? (dimension == 3 ? 6 : 2) : point < 0 ? 1 : corners);
}

/* Fills the integrals of the shape functions, which add up to the volume. Returns the least volume of a
 * point. */
GPUOPT_INLINE double gpuopt_cell_shares(int dimension, int corners, const gpuopt_cells *cells, int64_t cell,
                                        double shares[8]) {
  double x[8][3], gradients[3][8], least = 0;
  gpuopt_cell_corners(corners, cells, cell, x);
  for (int corner = 0; corner < corners; corner++) shares[corner] = 0;
  for (int point = 0; point < gpuopt_cell_points(dimension, corners); point++) {
    const double volume = gpuopt_cell_gradients(dimension, corners, x, point, gradients);
    least = point == 0 || !(volume >= least) ? volume : least;
    GPUOPT_UNROLL
    for (int corner = 0; corner < corners; corner++)
      shares[corner] += volume * gpuopt_shape_value(dimension, corners, corner, point);
  }
  return least;
}

#endif

#include "support/quadrature.h"

#include <math.h>
#include <string.h>

static double shape_gradient(int dimension, const double widths[3], int point, int corner, int axis) {
  double gradient = (corner >> axis & 1 ? 1 : -1) / widths[axis];
  for (int other = 0; other < dimension; other++)
    if (other != axis) gradient *= 0.5 + ((corner ^ point) >> other & 1 ? -0.5 : 0.5) / sqrt(3);
  return gradient;
}

void quadrature_matrix(int dimension, const double widths[3], double nu, double matrix[24][24]) {
  const double mu = 1 / (2 * (1 + nu)),
               lambda = dimension == 2 ? nu / (1 - nu * nu) : nu / ((1 + nu) * (1 - 2 * nu));
  const int corners = 1 << dimension, size = dimension * corners;
  const double weight = widths[0] * widths[1] * (dimension == 3 ? widths[2] : 1) / corners;
  memset(matrix, 0, 24 * sizeof matrix[0]);
  for (int point = 0; point < corners; point++)
    for (int n = 0; n < size * size; n++) {
      const int row = n / size, column = n % size, c = row % dimension, d = column % dimension;
      double a[3] = {0}, b[3] = {0};
      for (int axis = 0; axis < dimension; axis++) {
        a[axis] = shape_gradient(dimension, widths, point, row / dimension, axis);
        b[axis] = shape_gradient(dimension, widths, point, column / dimension, axis);
      }
      const double both = c == d ? a[0] * b[0] + a[1] * b[1] + a[2] * b[2] : 0;
      matrix[row][column] += weight * (lambda * a[c] * b[d] + mu * (a[d] * b[c] + both));
    }
}

void quadrature_conduction(int dimension, const double widths[3], double matrix[24][24]) {
  const int corners = 1 << dimension;
  const double weight = widths[0] * widths[1] * (dimension == 3 ? widths[2] : 1) / corners;
  memset(matrix, 0, 24 * sizeof matrix[0]);
  for (int point = 0; point < corners; point++)
    for (int n = 0; n < corners * corners; n++)
      for (int axis = 0; axis < dimension; axis++)
        matrix[n / corners][n % corners] += weight *
                                            shape_gradient(dimension, widths, point, n / corners, axis) *
                                            shape_gradient(dimension, widths, point, n % corners, axis);
}

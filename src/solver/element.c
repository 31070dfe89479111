#include "solver/element.h"

#include <math.h>

gpuopt_material gpuopt_material_of(int dimension, double youngs_modulus, double poisson_ratio) {
  const double mu = youngs_modulus / (2 * (1 + poisson_ratio));
  return (gpuopt_material){2 * mu * poisson_ratio / (1 - (dimension - 1) * poisson_ratio), mu};
}

/* On [-1, 1]^n a component is the sum over modes m of (mode / 2^n) times the product of the coordinates in m.
 * Its derivative along an axis of m drops that coordinate, and such products are orthogonal, with mean square
 * 1/3 for each coordinate left. So two modes couple only where their derivatives leave the same product. */
gpuopt_element gpuopt_element_of(int dimension, const double widths[3], gpuopt_material material) {
  gpuopt_element element = {0};
  double volume = 1;
  for (int axis = 0; axis < dimension; axis++) volume *= widths[axis];
  for (int m = 1; m < 1 << dimension; m++) {
    const double weight = 4 * volume / (1 << 2 * dimension) / pow(3, __builtin_popcount(m) - 1);
    for (int c = 0; c < dimension; c++)
      for (int d = 0; d < dimension; d++) {
        const bool has_c = m >> c & 1, has_d = m >> d & 1;
        if (has_d)
          element.coupling[c][m][c] +=
              weight * (c == d ? material.lambda + 2 * material.mu : material.mu) / (widths[d] * widths[d]);
        if (has_c != has_d)
          element.coupling[c][m][d] =
              weight * (has_c ? material.lambda : material.mu) / (widths[c] * widths[d]);
        if (c < d) element.aspect[c + d - 1] = widths[d] / widths[c];
      }
  }
  return element;
}

double gpuopt_element_entry(int dimension, const gpuopt_element *element, int a, int c, int b, int d) {
  double entry = 0;
  for (int m = 1; m < 1 << dimension; m++) {
    const int n = m ^ 1 << c ^ 1 << d; /* a difference counts a corner on the low side negatively */
    entry += (__builtin_parity((m & ~a) ^ (n & ~b)) ? -1 : 1) * element->coupling[c][m][d];
  }
  return entry;
}

/* M is diagonal in the modes too: the mean of K's diagonal over the modes that agree on the thin axes. */
static double smoother_entry(int dimension, const gpuopt_element *element, int thin, int c, int mode) {
  double sum = 0;
  for (int m = 0; m < 1 << dimension; m++)
    if ((m & thin) == (mode & thin)) sum += element->coupling[c][m][c];
  return sum / (1 << (dimension - __builtin_popcount(thin)));
}

/* K falls into blocks, one for each `key`, of the modes key ^ (1 << c). For any positive vector, the largest
 * ratio by which |block| stretches an entry bounds its eigenvalues (Collatz and Wielandt), and iterating
 * makes that tight. */
static double block_bound(int dimension, int components, const gpuopt_element *element, int thin, int key) {
  double vector[3] = {1, 1, 1}, bound = 0, scale[3];
  for (int c = 0; c < components; c++) scale[c] = smoother_entry(dimension, element, thin, c, key ^ 1 << c);
  for (int iteration = 0; iteration < 40; iteration++) {
    double image[3] = {0, 0, 0};
    bound = 0;
    for (int c = 0; c < components; c++) {
      for (int d = 0; d < components; d++)
        image[c] += fabs(element->coupling[c][key ^ 1 << c][d]) * vector[d] / scale[c];
      bound = fmax(bound, image[c] / vector[c]);
    }
    for (int c = 0; c < components; c++) vector[c] += image[c];
  }
  return bound;
}

double gpuopt_element_bound(int dimension, int components, const gpuopt_element *element, int thin) {
  double bound = 0;
  for (int key = 0; key < 1 << dimension; key++)
    bound = fmax(bound, block_bound(dimension, components, element, thin, key));
  return bound;
}

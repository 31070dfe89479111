#include "dense_loop.h"

#include "support/quadrature.h"

#include <string.h>

void dense_apply(const int64_t cells[3], double nu, const float *modulus, const float *u, float *y) {
  const int64_t row = cells[0] + 1, plane = row * (cells[1] + 1);
  double exact[24][24];
  float matrix[24][24];
  int64_t offsets[24];
  quadrature_matrix(3, (double[]){1, 1, 1}, nu, exact);
  for (int a = 0; a < 24; a++) {
    offsets[a] = 3 * ((a / 3 & 1) + (a / 6 & 1) * row + a / 12 * plane) + a % 3;
    for (int b = 0; b < 24; b++) matrix[a][b] = (float)exact[a][b];
  }
  memset(y, 0, sizeof(float) * 3 * plane * (cells[2] + 1));
  for (int64_t k = 0; k < cells[2]; k++)
    for (int64_t j = 0; j < cells[1]; j++)
      for (int64_t i = 0; i < cells[0]; i++, modulus++) {
        const int64_t first = 3 * (i + j * row + k * plane);
        float values[24], forces[24];
        for (int b = 0; b < 24; b++) values[b] = u[first + offsets[b]];
#pragma omp simd
        for (int a = 0; a < 24; a++) {
          float sum = 0;
#pragma GCC unroll 24
          for (int b = 0; b < 24; b++) sum += matrix[b][a] * values[b];
          forces[a] = sum;
        }
        for (int a = 0; a < 24; a++) y[first + offsets[a]] += *modulus * forces[a];
      }
}

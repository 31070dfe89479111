/* The textbook cell matrix, B^T D B by Gauss quadrature, which shares nothing with the engine's. */
#ifndef GPUOPT_TESTS_QUADRATURE_H
#define GPUOPT_TESTS_QUADRATURE_H

/* For Young's modulus 1. Rows and columns are dimension * corner + component, and bit a of a corner is its
 * side along axis a. */
void quadrature_matrix(int dimension, const double widths[3], double nu, double matrix[24][24]);
/* The same for heat, with a conductivity of 1. */
void quadrature_conduction(int dimension, const double widths[3], double matrix[24][24]);

#endif

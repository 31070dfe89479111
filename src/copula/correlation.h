/* Correlation matrices on the host. A triangle is the lower one of a symmetric matrix, or a Cholesky factor,
 * row by row. */
#ifndef GPUOPT_COPULA_CORRELATION_H
#define GPUOPT_COPULA_CORRELATION_H

#include "copula/multivariate_kernels.h"
#include "core/context.h"

/* A matrix is singular if the other variables leave one less than this share of its variance. */
#define GPUOPT_LEAST_VARIANCE 1e-12

double gpuopt_dot(int count, const double *left, const double *right);

/* Turns a triangle into its Cholesky factor, and gives `dimension`. Or it stops at, and gives, the first
 * variable to which those before it leave less than `least` of its variance; that share is then on its
 * diagonal. */
int gpuopt_triangle_factor(int dimension, double *triangle, double least);
/* Solves factor factor' x = vector, in place. */
void gpuopt_triangle_solve(int dimension, const double *factor, double *vector);
/* Fills a whole matrix. */
void gpuopt_triangle_unfold(int dimension, const double *triangle, double *matrix);

/* Refuses all but a positive definite correlation matrix, up to the rounding of a printed one. Gives the
 * exact one that it stands for, and the triangle of that one's factor. */
gpuopt_status gpuopt_correlation_check(gpuopt_context *ctx, const char *what, int dimension,
                                       const double *given, double *matrix, double *factor);

#endif

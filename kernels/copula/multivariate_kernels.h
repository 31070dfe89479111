/* The kernels of the multivariate families, and the plan that they read. */
#ifndef GPUOPT_KERNELS_COPULA_MULTIVARIATE_KERNELS_H
#define GPUOPT_KERNELS_COPULA_MULTIVARIATE_KERNELS_H

#include "copula/chunk.h"
#include "copula/form.h"

/* Where a row starts in a lower triangle that is stored row by row. */
#define GPUOPT_TRIANGLE(row) ((int64_t)(row) * ((row) + 1) / 2)

/* The head of a plan. It is followed by `student_count` gpuopt_students, with df, df + 1 and so on, and then
 * by a table of doubles:
 *
 *   Gaussian, Student   the triangle of the correlation's Cholesky factor
 *   Gumbel, Frank       the logarithms of the coefficients in the generator's derivatives: for the density
 *                       those of order d, and for the transforms a triangle of those of orders 1 to d - 1
 */
typedef struct gpuopt_multivariate_plan {
  gpuopt_family family; /* independence for an Archimedean family at that limit */
  int dimension, student_count;
  bool exponentiate; /* the density is wanted, not its logarithm */
  bool reflected;    /* Frank's with -theta: the first variable counts from 1 down */
  double theta;
  double log_constant; /* of the density */
  double log_log_mass; /* Frank: log(-log(1 - exp(-theta))) */
} gpuopt_multivariate_plan;

/* Columns that follow the d scores of an elliptical fit, and those of its weighing. */
enum { GPUOPT_SCORE_LOG_SCALE, GPUOPT_SCORE_MARGINS, GPUOPT_SCORE_EXTRAS };
enum { GPUOPT_WEIGHED_LOG_PDF, GPUOPT_WEIGHED_WEIGHT, GPUOPT_WEIGHED_DISTANCE, GPUOPT_WEIGHED_COLUMNS };

/* The sums over rows of weight * score[a] * score[b], for the triangle of pairs (a, b). Each comes in pieces
 * * GPUOPT_MAX_LANES neighbouring parts. */
typedef struct gpuopt_scatter {
  const double *scores, *weights;
  int64_t rows; /* of a column: a multiple of GPUOPT_MAX_LANES, filled up with zeros */
  int64_t pairs, pieces;
  double *parts;
} gpuopt_scatter;

typedef struct gpuopt_family_kernels {
  gpuopt_chunk_kernel *density, *rosenblatt, *inverse_rosenblatt, *sample;
} gpuopt_family_kernels;

/* Chunk kernels need at most a slot for each variable. */
typedef struct gpuopt_multivariate_kernels {
  gpuopt_family_kernels elliptical, archimedean;
  gpuopt_chunk_kernel *archimedean_cdf;
  /* For elliptical fits, with the density's plan: from points to scores, which the correlation does not
   * affect, and from those to weights. */
  gpuopt_chunk_kernel *score, *weigh;
  /* The crew is for as many lanes as there are parts. */
  void (*scatter)(gpuopt_queue *queue, gpuopt_crew crew, gpuopt_scatter scatter);
} gpuopt_multivariate_kernels;

#endif

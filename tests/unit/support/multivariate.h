/* Short ways to make and use multivariate copulas. They fail the test if the engine refuses. */
#ifndef GPUOPT_TESTS_MULTIVARIATE_H
#define GPUOPT_TESTS_MULTIVARIATE_H

#include "support/arrays.h"

#include <gpuopt/copula.h>

/* `parameter` is theta, or the rho of the correlations rho^|i - j|. */
typedef struct multivariate_case {
  gpuopt_family family;
  int dimension;
  double parameter, df;
} multivariate_case;

gpuopt_copula *make_multivariate(multivariate_case description);
gpuopt_array *draw_points(multivariate_case description, int64_t count, uint64_t seed);
/* Clipped as little as can be. The caller frees the values. */
double *evaluate_values(const gpuopt_copula *model, gpuopt_copula_function function,
                        const gpuopt_array *points);

#endif

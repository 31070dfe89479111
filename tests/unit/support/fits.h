/* Short ways to make samples and to fit them, in the fixture's context. */
#ifndef GPUOPT_TESTS_FITS_H
#define GPUOPT_TESTS_FITS_H

#include "support/arrays.h"

#include <gpuopt/copula.h>

#define BIT(name) (1U << GPUOPT_FAMILY_##name)
#define PAIR(name, rotation, ...)                                                                            \
  {                                                                                                          \
    GPUOPT_FAMILY_##name, rotation, { __VA_ARGS__ }                                                          \
  }

gpuopt_array *seeded_sample(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows,
                            uint64_t seed);
gpuopt_array *sample_of(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows);
gpuopt_array *pair_sample(gpuopt_pair pair, int64_t rows);
/* Without values, of random ones. */
gpuopt_array *matrix_of(int64_t rows, int64_t columns, const double *values);
gpuopt_fit_options options_for(uint32_t families, gpuopt_criterion criterion);
/* Every fit's figures must be those of its model on its data. Only the order of the sums differs. */
gpuopt_copula *fitted(const gpuopt_array *points, gpuopt_fit_options options);
gpuopt_fit_figures figures_of(const gpuopt_array *points, gpuopt_fit_options options);
gpuopt_pair pair_of(const gpuopt_array *points, gpuopt_fit_options options);
double loglik_of(gpuopt_pair pair, const gpuopt_array *points);
double tau_of(gpuopt_pair pair);

#endif

/* Random regular vines, and short ways to use copulas in the fixture's context. */
#ifndef GPUOPT_TESTS_VINES_H
#define GPUOPT_TESTS_VINES_H

#include "support/arrays.h"

#include <gpuopt/copula.h>

enum { VINE_MOST = 12, VINE_MOST_EDGES = VINE_MOST * (VINE_MOST - 1) / 2 };

/* Tree by tree, in random orientation. A set of variables has a bit for each. */
typedef struct vine_sketch {
  int dimension, count;
  gpuopt_vine_edge edges[VINE_MOST_EDGES];
  unsigned given[VINE_MOST_EDGES];
} vine_sketch;

/* From 0 to count - 1. */
int draw_below(uint64_t *state, int count);
/* The pairs take every family and rotation, with moderate dependence. */
vine_sketch random_vine(uint64_t seed, int dimension, int trees);
/* Shuffles the edges first. */
gpuopt_copula *make_vine(const vine_sketch *sketch);
/* The caller frees the values. */
double *evaluate_copula(const gpuopt_copula *model, gpuopt_copula_function function, int rows,
                        const double *points);
double *sample_copula(const gpuopt_copula *model, int rows, uint64_t seed);
/* Within tolerance (1 + |expected|). */
void expect_all_near(int count, const double *values, const double *expected, double tolerance);

#endif

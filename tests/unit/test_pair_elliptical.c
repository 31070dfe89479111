/* The Gaussian and Student pairs, and the cdfs that are integrals, against mpmath and against identities. */
#include "support/multivariate.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* In these two, a df of 0 stands for the Gaussian. */
typedef struct pair_case {
  double rho, df, u1, u2, log_pdf, cdf, h1, h2, hinv1;
} pair_case;

typedef struct vine_case {
  double inner_rho, rho, df, u1, u2, u3, log_pdf;
} vine_case;

typedef struct rotated_case {
  gpuopt_pair pair;
  double u1, u2, cdf;
} rotated_case;

#include "../copula/elliptical_cases.inc"

static gpuopt_pair elliptical(double rho, double df) {
  return (gpuopt_pair){df > 0 ? GPUOPT_FAMILY_STUDENT : GPUOPT_FAMILY_GAUSSIAN, 0, {rho, df}};
}

/* Releases the model. The caller frees the values. */
static double *consume(gpuopt_copula *model, gpuopt_copula_function function, int count, const double *u) {
  gpuopt_array *points = make_array(GPUOPT_F64, count, gpuopt_copula_dimension(model), u);
  double *values = evaluate_values(model, function, points);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
  return values;
}

static double *pair_at(gpuopt_pair pair, gpuopt_copula_function function, int count, const double *u) {
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &pair, NULL, &model));
  return consume(model, function, count, u);
}

/* The error of a logarithm of this size: 20 roundings of it and of the point's logarithms, which small
 * degrees of freedom magnify. */
static double rounding_of(const pair_case *c, double size) {
  const double depth = -log(c->u1 * (1 - c->u1)) - log(c->u2 * (1 - c->u2));
  return 20 * DBL_EPSILON * (fabs(size) + depth / (c->df > 0 ? fmin(1, c->df) : 1));
}

static void expect_chance(int index, gpuopt_copula_function function, double expected, double sharpness) {
  const pair_case *c = &pair_cases[index];
  double *value = pair_at(elliptical(c->rho, c->df), function, 1, (double[]){c->u1, c->u2});
  expect_near("the value", index, *value, expected,
              expected * sharpness * rounding_of(c, log(expected + DBL_MIN)) + DBL_MIN);
  if (function == GPUOPT_COPULA_CDF) expect_near("the value", index, *value, expected, 1e-14);
  free(value);
}

/* Errors grow as 1 / sqrt(1 - rho^2), as the problem's own condition does, and not as its square. */
START_TEST(values_hold_in_the_tails_and_at_strong_dependence) {
  for (int k = 0; k < COUNT(pair_cases); k++) {
    const pair_case *c = &pair_cases[k];
    const double sharpness = 1 / sqrt((1 - c->rho) * (1 + c->rho));
    double *log_pdf = pair_at(elliptical(c->rho, c->df), GPUOPT_COPULA_LOG_PDF, 1, (double[]){c->u1, c->u2});
    expect_near("the value", k, *log_pdf, c->log_pdf, sharpness * rounding_of(c, c->log_pdf));
    free(log_pdf);
    expect_chance(k, GPUOPT_COPULA_CDF, c->cdf, sharpness);
    expect_chance(k, GPUOPT_COPULA_HFUNC1, c->h1, sharpness);
    expect_chance(k, GPUOPT_COPULA_HFUNC2, c->h2, sharpness);
    expect_chance(k, GPUOPT_COPULA_HINV1, c->hinv1, 1);
  }
}
END_TEST

/* The outer rho of 0.99 multiplies the quantiles' relative error by up to 100. */
START_TEST(quantiles_hold_beyond_the_range_of_doubles) {
  for (int k = 0; k < COUNT(vine_cases); k++) {
    const vine_case *c = &vine_cases[k];
    const gpuopt_pair inner = elliptical(c->inner_rho, 0);
    const gpuopt_vine_edge edges[] = {
        {0, 0, 1, inner}, {0, 1, 2, inner}, {1, 0, 2, elliptical(c->rho, c->df)}};
    gpuopt_copula *model;
    EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, 3, 3, edges, NULL, &model));
    double *log_pdf = consume(model, GPUOPT_COPULA_LOG_PDF, 1, (double[]){c->u1, c->u2, c->u3});
    expect_near("the value", k, *log_pdf, c->log_pdf, 1e-13 * fabs(c->log_pdf));
    free(log_pdf);
  }
}
END_TEST

/* A closed form may lose four digits before the quadrature takes over. */
START_TEST(rotated_cdfs_keep_their_digits) {
  for (int k = 0; k < COUNT(rotated_cases); k++) {
    const rotated_case *c = &rotated_cases[k];
    double *cdf = pair_at(c->pair, GPUOPT_COPULA_CDF, 1, (double[]){c->u1, c->u2});
    expect_near("the value", k, *cdf, c->cdf, fmin(1e-15, 1e-10 * c->cdf));
    free(cdf);
  }
}
END_TEST

enum { SIDE = 15, GRID = SIDE * SIDE };

/* Sixteenths, so that 1 - u is exact. */
static void fill_grid(double *u, bool flip_second) {
  for (int k = 0; k < GRID; k++) {
    const int first = 1 + k / SIDE, second = 1 + k % SIDE;
    u[k] = first / 16.0;
    u[GRID + k] = (flip_second ? 16 - second : second) / 16.0;
  }
}

START_TEST(opposite_quadrants_fill_the_strip) {
  static const double cases[][2] = {{0, 0}, {0.6, 0}, {0.99999, 0}, {0.3, 0.1}, {0.9, 3.5}, {1 - 1e-15, 20}};
  double u[2 * GRID], flipped[2 * GRID];
  fill_grid(u, false);
  fill_grid(flipped, true);
  for (int c = 0; c < COUNT(cases); c++) {
    double *below = pair_at(elliptical(cases[c][0], cases[c][1]), GPUOPT_COPULA_CDF, GRID, u);
    double *above = pair_at(elliptical(-cases[c][0], cases[c][1]), GPUOPT_COPULA_CDF, GRID, flipped);
    for (int k = 0; k < GRID; k++) expect_near("the value", c, below[k] + above[k], u[k], 1e-14);
    free(below);
    free(above);
  }
}
END_TEST

/* The quantile takes a single step from its guess, so a poor guess for any df would show here. */
START_TEST(quantiles_invert_the_cdf_for_all_degrees_of_freedom) {
  double u[2 * GRID], back[2 * GRID];
  for (int k = 0; k < GRID; k++) {
    u[k] = back[k] = 0.5;
    u[GRID + k] = 0.5 * exp(-1e-4 * pow(1.065, k));
  }
  for (int step = 0; step <= 70; step++) {
    const gpuopt_pair pair = elliptical(0, step < 70 ? 0.1 * pow(1.26, step) : 0);
    double *inverse = pair_at(pair, GPUOPT_COPULA_HINV1, GRID, u);
    for (int k = 0; k < GRID; k++) back[GRID + k] = inverse[k];
    double *h = pair_at(pair, GPUOPT_COPULA_HFUNC1, GRID, back);
    for (int k = 0; k < GRID; k++)
      expect_near("the value", step, log(h[k]), log(u[GRID + k]), -2e-14 * log(u[GRID + k]));
    free(inverse);
    free(h);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, values_hold_in_the_tails_and_at_strong_dependence);
  tcase_add_test(tests, quantiles_hold_beyond_the_range_of_doubles);
  tcase_add_test(tests, rotated_cdfs_keep_their_digits);
  tcase_add_test(tests, opposite_quadrants_fill_the_strip);
  tcase_add_test(tests, quantiles_invert_the_cdf_for_all_degrees_of_freedom);
}

#include "support/fits.h"

#include <math.h>

gpuopt_array *seeded_sample(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows,
                            uint64_t seed) {
  gpuopt_copula *model;
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_new_vine(fixture.ctx, dimension, count, edges, NULL, &model));
  EXPECT_OK(gpuopt_copula_sample(model, rows, seed, 0, NULL, &points));
  gpuopt_copula_release(model);
  return points;
}

gpuopt_array *sample_of(int dimension, int count, const gpuopt_vine_edge *edges, int64_t rows) {
  return seeded_sample(dimension, count, edges, rows, 11);
}

gpuopt_array *pair_sample(gpuopt_pair pair, int64_t rows) {
  return sample_of(2, 1, &(gpuopt_vine_edge){0, 0, 1, pair}, rows);
}

gpuopt_array *matrix_of(int64_t rows, int64_t columns, const double *values) {
  gpuopt_array *points = make_array(GPUOPT_F64, rows, columns, values);
  if (!values) EXPECT_OK(gpuopt_array_fill_random(points, 3));
  return points;
}

gpuopt_fit_options options_for(uint32_t families, gpuopt_criterion criterion) {
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.families = families;
  options.criterion = criterion;
  return options;
}

gpuopt_copula *fitted(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model;
  const int64_t *shape = gpuopt_array_shape(points);
  EXPECT_OK((shape[1] == 2 ? gpuopt_copula_fit_pair : gpuopt_copula_fit_vine)(points, &options, &model));
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  double loglik;
  EXPECT_OK(gpuopt_copula_log_likelihood(model, points, &options.batch, &loglik));
  const double count = gpuopt_copula_parameter_count(model), tolerance = 1e-9 * (1 + fabs(loglik));
  ck_assert_int_eq(figures.observations, shape[0]);
  ck_assert_double_eq_tol(figures.loglik, loglik, tolerance);
  ck_assert_double_eq_tol(figures.aic, 2 * count - 2 * loglik, 2 * tolerance);
  ck_assert_double_eq_tol(figures.bic, log((double)shape[0]) * count - 2 * loglik, 2 * tolerance);
  return model;
}

gpuopt_fit_figures figures_of(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model = fitted(points, options);
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  gpuopt_copula_release(model);
  return figures;
}

gpuopt_pair pair_of(const gpuopt_array *points, gpuopt_fit_options options) {
  gpuopt_copula *model = fitted(points, options);
  const gpuopt_pair pair = *gpuopt_copula_pair(model);
  gpuopt_copula_release(model);
  return pair;
}

double loglik_of(gpuopt_pair pair, const gpuopt_array *points) {
  gpuopt_copula *model;
  double loglik;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &pair, NULL, &model));
  EXPECT_OK(gpuopt_copula_log_likelihood(model, points, NULL, &loglik));
  gpuopt_copula_release(model);
  return loglik;
}

double tau_of(gpuopt_pair pair) {
  gpuopt_dependence dependence;
  EXPECT_OK(gpuopt_pair_dependence(fixture.ctx, &pair, &dependence));
  return dependence.tau;
}

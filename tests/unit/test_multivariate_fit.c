/* Fits of the multivariate copulas. */
#include "support/mock_gpu.h"
#include "support/multivariate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ANY_FAMILY GPUOPT_FAMILY_INDEPENDENCE

static gpuopt_fit_options options_for(gpuopt_family family, gpuopt_fit_method method) {
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.families = family == ANY_FAMILY ? 0 : 1U << family;
  options.method = method;
  options.criterion = GPUOPT_CRITERION_BIC;
  return options;
}

static gpuopt_status try_fit(const gpuopt_array *points, gpuopt_family family, gpuopt_fit_method method,
                             gpuopt_copula **model) {
  const gpuopt_fit_options options = options_for(family, method);
  return gpuopt_copula_fit_multivariate(points, &options, model);
}

static double loglik_of(gpuopt_multivariate description, const gpuopt_array *points) {
  gpuopt_copula *model;
  double loglik;
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &description, NULL, &model));
  EXPECT_OK(gpuopt_copula_log_likelihood(model, points, NULL, &loglik));
  gpuopt_copula_release(model);
  return loglik;
}

static gpuopt_copula *fit(const gpuopt_array *points, gpuopt_family family, gpuopt_fit_method method) {
  gpuopt_copula *model;
  EXPECT_OK(try_fit(points, family, method, &model));
  const gpuopt_fit_figures figures = gpuopt_copula_figures(model);
  ck_assert_int_eq(figures.observations, gpuopt_array_shape(points)[0]);
  ck_assert_double_finite(figures.loglik);
  ck_assert_double_eq(figures.loglik, loglik_of(*gpuopt_copula_multivariate(model), points));
  return model;
}

static void expect_warning(const char *text) {
  ck_assert_msg(strstr(fixture.last_warning, text), "\"%s\" lacks \"%s\"", fixture.last_warning, text);
}

/* No single parameter can move, by a small part of its standard error, to a greater likelihood. */
static void expect_maximum(const gpuopt_copula *model, const gpuopt_array *points) {
  const gpuopt_multivariate best = *gpuopt_copula_multivariate(model);
  const double loglik = gpuopt_copula_figures(model).loglik;
  const int d = best.dimension;
  for (int sign = -1; sign <= 1; sign += 2) {
    gpuopt_multivariate moved = best;
    moved.theta *= 1 + sign * 1e-4;
    moved.df *= 1 + sign * 2e-3;
    if (best.family != GPUOPT_FAMILY_GAUSSIAN) ck_assert_double_lt(loglik_of(moved, points), loglik);
    for (int k = 0; best.correlation && k < d * d; k++) {
      if (k % d >= k / d) continue;
      double matrix[25];
      memcpy(matrix, best.correlation, (size_t)(d * d) * sizeof *matrix);
      matrix[k % d * d + k / d] = matrix[k] += sign * 2e-4 * (1 - matrix[k] * matrix[k]);
      ck_assert_double_lt(loglik_of((gpuopt_multivariate){best.family, d, matrix, best.df, 0}, points),
                          loglik);
    }
  }
}

static const multivariate_case truths[] = {
    {GPUOPT_FAMILY_GAUSSIAN, 4, -0.7, 0}, {GPUOPT_FAMILY_GAUSSIAN, 3, 0.9999, 0},
    {GPUOPT_FAMILY_STUDENT, 5, 0.6, 4.5}, {GPUOPT_FAMILY_STUDENT, 3, 0.9, 0.8},
    {GPUOPT_FAMILY_CLAYTON, 4, 2, 0},     {GPUOPT_FAMILY_CLAYTON, 3, 100, 0},
    {GPUOPT_FAMILY_GUMBEL, 5, 1.5, 0},    {GPUOPT_FAMILY_FRANK, 4, 6, 0},
    {GPUOPT_FAMILY_FRANK, 2, -115, 0}};

/* The tolerances are about four standard errors of the cruder method. */
START_TEST(the_true_model_is_recovered) {
  const multivariate_case truth = truths[_i / 2];
  const gpuopt_fit_method method = _i % 2 ? GPUOPT_FIT_ITAU : GPUOPT_FIT_MLE;
  gpuopt_array *points = draw_points(truth, 1501, 3);
  gpuopt_copula *model = fit(points, ANY_FAMILY, method);
  const gpuopt_multivariate *found = gpuopt_copula_multivariate(model);
  ck_assert_int_eq(found->family, truth.family);
  ck_assert_double_le(fabs(found->df - truth.df), 0.25 * truth.df);
  if (!found->correlation) ck_assert_double_eq_tol(found->theta / truth.parameter, 1, 0.13);
  for (int j = 1; found->correlation && j < truth.dimension; j++)
    ck_assert_double_eq_tol(atanh(found->correlation[j]), atanh(pow(truth.parameter, j)), 0.16);
  if (method == GPUOPT_FIT_MLE) expect_maximum(model, points);
  ck_assert_int_eq(fixture.warnings, 0);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

/* Skewed margins put the maximum far from the correlation of the scores. */
START_TEST(a_wrong_family_still_reaches_its_maximum) {
  enum { N = 300, D = 4 };
  gpuopt_array *points = draw_points((multivariate_case){GPUOPT_FAMILY_STUDENT, D, 0.8, 1.5}, N, 5);
  double *values = read_values(points);
  for (int k = 0; k < N * D; k++) values[k] = pow(values[k], (double[]){0.5, 1, 2, 3}[k / N]);
  EXPECT_OK(gpuopt_array_write(points, 0, (int64_t)N * D, values));
  gpuopt_copula *model = fit(points, _i, GPUOPT_FIT_MLE);
  expect_maximum(model, points);
  ck_assert_int_eq(fixture.warnings, 1);
  expect_warning("is far from uniform");
  gpuopt_copula_release(model);
  free(values);
  gpuopt_array_release(points);
}

/* Of the 10 pairs of rows, 8 are concordant: tau is 0.6. */
START_TEST(itau_inverts_tau) {
  const double values[] = {0.1, 0.3, 0.5, 0.7, 0.9, 0.3, 0.1, 0.5, 0.9, 0.7};
  gpuopt_array *points = make_array(GPUOPT_F32, 5, 2, values);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b"}));
  gpuopt_copula *model = fit(points, _i, GPUOPT_FIT_ITAU);
  const gpuopt_multivariate *found = gpuopt_copula_multivariate(model);
  const double rho = (1 + sqrt(5)) / 4, expected[] = {0, rho, rho, 3, 2.5, 7.9296422865005};
  ck_assert_double_eq_tol(found->correlation ? found->correlation[1] : found->theta, expected[_i], 1e-9);
  ck_assert_str_eq(gpuopt_copula_names(model)[1], "b");
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

/* Three columns, of which the first `count` values of the last repeat the first. */
static gpuopt_array *repeating_points(int count) {
  gpuopt_array *points = draw_points((multivariate_case){GPUOPT_FAMILY_GAUSSIAN, 3, 0.5, 0}, 100, 1);
  double *values = read_values(points);
  EXPECT_OK(gpuopt_array_write(points, 200, count, values));
  free(values);
  return points;
}

START_TEST(identical_columns_are_named_or_fitted) {
  gpuopt_array *points = repeating_points(100);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "copy"}));
  gpuopt_copula *model;
  EXPECT_FAILURE(try_fit(points, ANY_FAMILY, GPUOPT_FIT_MLE, &model), GPUOPT_INVALID,
                 "column 3 (copy) repeats");
  ck_assert_ptr_null(model);
  gpuopt_copula_release(fit(points, GPUOPT_FAMILY_GAUSSIAN, GPUOPT_FIT_ITAU));
  expect_warning("no positive definite matrix");
  gpuopt_array_release(points);

  points = make_array(GPUOPT_F64, 3, 2, (double[]){0.25, 0.5, 0.75, 0.25, 0.5, 0.75});
  for (int k = 0; k < 6; k++) {
    model = fit(points, GPUOPT_FAMILY_CLAYTON + k / 2, k % 2);
    ck_assert_double_eq(gpuopt_copula_multivariate(model)->theta, 1e4);
    expect_warning("ends on its bound, 10000");
    gpuopt_copula_release(model);
  }
  gpuopt_array_release(points);
}

/* Student's likelihood then grows without end as the correlation goes to 1. */
START_TEST(mostly_identical_columns_bring_a_warning) {
  gpuopt_array *points = repeating_points(95);
  gpuopt_copula_release(fit(points, GPUOPT_FAMILY_STUDENT, GPUOPT_FIT_MLE));
  expect_warning("nearly singular");
  gpuopt_array_release(points);
}

START_TEST(few_rows_are_refused_or_fitted) {
  const multivariate_case truth = {GPUOPT_FAMILY_GUMBEL, 12, 2, 0};
  gpuopt_array *points = draw_points(truth, 8, 1);
  gpuopt_copula *model;
  EXPECT_FAILURE(try_fit(points, GPUOPT_FAMILY_STUDENT, GPUOPT_FIT_MLE, &model), GPUOPT_INVALID,
                 "at least 13");
  gpuopt_copula_release(fit(points, GPUOPT_FAMILY_GUMBEL, GPUOPT_FIT_MLE));
  gpuopt_copula_release(fit(points, GPUOPT_FAMILY_GAUSSIAN, GPUOPT_FIT_ITAU));
  expect_warning("no positive definite matrix");
  gpuopt_array_release(points);
  points = draw_points(truth, 14, 1);
  gpuopt_copula_release(fit(points, ANY_FAMILY, GPUOPT_FIT_MLE));
  gpuopt_array_release(points);
}

START_TEST(negative_dependence_ends_at_independence) {
  const gpuopt_family family = GPUOPT_FAMILY_CLAYTON + _i / 2;
  const double matrix[] = {1, -0.45, -0.45, -0.45, 1, -0.45, -0.45, -0.45, 1};
  gpuopt_copula *model;
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_new_multivariate(
      fixture.ctx, &(gpuopt_multivariate){GPUOPT_FAMILY_GAUSSIAN, 3, matrix, 0, 0}, NULL, &model));
  EXPECT_OK(gpuopt_copula_sample(model, 200, 1, 0, NULL, &points));
  gpuopt_copula_release(model);
  model = fit(points, family, _i % 2);
  ck_assert_double_eq(gpuopt_copula_multivariate(model)->theta, family == GPUOPT_FAMILY_GUMBEL);
  ck_assert_double_eq(gpuopt_copula_figures(model).loglik, 0);
  expect_warning("which is independence");
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

START_TEST(light_tails_end_at_the_largest_df) {
  double values[128];
  for (int i = 0; i < 64; i++) {
    values[i] = 0.5 + 0.45 * cos(i);
    values[64 + i] = 0.5 + 0.45 * sin(i);
  }
  gpuopt_array *points = make_array(GPUOPT_F64, 64, 2, values);
  gpuopt_copula *model = fit(points, GPUOPT_FAMILY_STUDENT, GPUOPT_FIT_MLE);
  ck_assert_double_eq(gpuopt_copula_multivariate(model)->df, 1000);
  expect_warning("df ends on its bound");
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

static void expect_refusal(int columns, const double *values, gpuopt_family family, const char *text) {
  gpuopt_array *points = make_array(GPUOPT_F64, 3, columns, values);
  gpuopt_copula *model;
  EXPECT_FAILURE(try_fit(points, family, GPUOPT_FIT_MLE, &model), GPUOPT_INVALID, text);
  gpuopt_array_release(points);
}

START_TEST(bad_data_are_refused) {
  expect_refusal(2, (double[]){0.1, 0.5, 0.9, 0.5, 0.5, 0.5}, ANY_FAMILY, "column 2 is constant");
  expect_refusal(2, (double[]){0.1, 0.5, 0.9, 0.2, NAN, 0.5}, ANY_FAMILY, "row 2, column 2 is NaN");
  expect_refusal(2, (double[]){0.1, 0.5, 9.5, 0.2, 0.7, 0.5}, ANY_FAMILY, "pseudo_obs");
  expect_refusal(2, (double[]){0.1, 0.5, 0.9, 0.2, 0.7, 0.5}, GPUOPT_FAMILY_BB1, "the family is bb1");
  expect_refusal(1, (double[]){0.1, 0.5, 0.9}, ANY_FAMILY, "at least 2");
}

/* The GPU fails at some point of the fit, on points that lie on the host. */
START_TEST(a_failed_gpu_is_reported) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_array *points = draw_points(truths[2], 40, 1);
  gpuopt_fit_options options = options_for(ANY_FAMILY, GPUOPT_FIT_MLE);
  options.batch.exec = "cuda";
  mock_gpu_fail_after(mock_gpu_open(fixture.ctx), (int64_t)1 << (2 * _i));
  gpuopt_copula *model;
  EXPECT_FAILURE(gpuopt_copula_fit_multivariate(points, &options, &model), GPUOPT_DEVICE, "");
  gpuopt_array_release(points);
}

typedef struct fit_scenario {
  gpuopt_array *points;
  gpuopt_family family;
  gpuopt_fit_method method;
} fit_scenario;

static gpuopt_status fit_and_release(void *user) {
  const fit_scenario *scenario = user;
  gpuopt_copula *model;
  const gpuopt_status status = try_fit(scenario->points, scenario->family, scenario->method, &model);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(failed_allocations_leave_nothing) {
  gpuopt_array *points = draw_points((multivariate_case){GPUOPT_FAMILY_STUDENT, 2, 0.5, 3}, 16, 2);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b"}));
  fit_scenario scenario = {points, GPUOPT_FAMILY_GAUSSIAN + _i / 2, _i % 2};
  ck_assert_int_gt(fail_each_allocation(fit_and_release, &scenario), 10);
  gpuopt_array_release(points);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, the_true_model_is_recovered, 0, 2 * COUNT(truths));
  tcase_add_loop_test(tests, a_wrong_family_still_reaches_its_maximum, GPUOPT_FAMILY_GAUSSIAN,
                      GPUOPT_FAMILY_FRANK + 1);
  tcase_add_loop_test(tests, itau_inverts_tau, GPUOPT_FAMILY_GAUSSIAN, GPUOPT_FAMILY_FRANK + 1);
  tcase_add_test(tests, identical_columns_are_named_or_fitted);
  tcase_add_test(tests, mostly_identical_columns_bring_a_warning);
  tcase_add_test(tests, few_rows_are_refused_or_fitted);
  tcase_add_loop_test(tests, negative_dependence_ends_at_independence, 0, 6);
  tcase_add_test(tests, light_tails_end_at_the_largest_df);
  tcase_add_test(tests, bad_data_are_refused);
  tcase_add_loop_test(tests, a_failed_gpu_is_reported, 0, 5);
  tcase_add_loop_test(tests, failed_allocations_leave_nothing, 0, 6);
}

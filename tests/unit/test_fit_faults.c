/* Fits of awkward data, and fits that fail. */
#include "support/fits.h"
#include "support/mock_gpu.h"

#include <math.h>
#include <string.h>

START_TEST(copied_columns_give_a_finite_fit_and_one_warning) {
  enum { ROWS = 40 };
  double values[4][ROWS];
  for (int i = 0; i < ROWS; i++) {
    values[0][i] = values[1][i] = i / (ROWS - 1.0); /* with exact 0 and 1 */
    values[2][i] = 1 - values[0][i];
    values[3][i] = (7 * i % ROWS + 0.5) / ROWS;
  }
  gpuopt_array *points = matrix_of(ROWS, 4, values[0]);
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.method = _i;
  options.batch.clip_eps = _i == GPUOPT_FIT_MLE ? 1e-300 : 1e-3;
  ck_assert_double_gt(figures_of(points, options).loglik, 100);
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "bound"));
  for (int family = 1; family <= (_i == GPUOPT_FIT_MLE ? GPUOPT_FAMILY_TAWN : GPUOPT_FAMILY_JOE); family++) {
    options.families = 1U << family;
    ck_assert_double_finite(figures_of(points, options).loglik);
  }
  gpuopt_array_release(points);
}
END_TEST

START_TEST(every_strong_bound_brings_a_warning) {
  const gpuopt_pair beyond[] = {
      PAIR(GAUSSIAN, 0, -0.999999), PAIR(STUDENT, 0, 0.1, 0.8),  PAIR(CLAYTON, 90, 60),
      PAIR(GUMBEL, 0, 90),          PAIR(FRANK, 0, -60),         PAIR(JOE, 180, 60),
      PAIR(BB1, 0, 1, 14),          PAIR(BB6, 0, 12, 16),        PAIR(BB7, 0, 12, 60),
      PAIR(BB8, 0, 20, 0.9),        PAIR(TAWN, 0, 0.5, 0.6, 300)};
  gpuopt_array *points = pair_sample(beyond[_i], 300);
  figures_of(points, options_for(1U << beyond[_i].family, GPUOPT_CRITERION_AIC));
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "to the bound"));
  gpuopt_array_release(points);
}
END_TEST

/* Five levels, a third of the rows at one value, and squares. */
START_TEST(tied_and_uneven_margins_bring_one_warning) {
  enum { ROWS = 3000 };
  static double values[3][ROWS];
  gpuopt_array *points = matrix_of(ROWS, 3, NULL);
  EXPECT_OK(gpuopt_array_read(points, 0, 3 * (int64_t)ROWS, values[0]));
  gpuopt_array_release(points);
  for (int j = 1; j < 3; j++)
    for (double *u = values[j]; u < values[j] + ROWS; u++)
      *u = _i == 0 ? (floor(5 * *u) + 0.5) / 5 : _i == 2 ? *u * *u : *u < 1.0 / 3 ? 1.0 / 6 : *u;
  points = matrix_of(ROWS, 3, values[0]);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "c"}));
  figures_of(points, options_for(BIT(FRANK), GPUOPT_CRITERION_AIC));
  ck_assert_int_eq(fixture.warnings, 1);
  ck_assert_ptr_nonnull(
      strstr(fixture.last_warning, _i < 2 ? "2 (b) is heavily tied" : "2 (b) is far from uniform"));
  gpuopt_array_release(points);
}
END_TEST

START_TEST(uniform_margins_and_ranks_bring_no_warning) {
  for (int64_t rows = 3; rows < 5000; rows += 1 + rows / 2) {
    gpuopt_array *points = matrix_of(rows, 20, NULL), *ranks;
    gpuopt_fit_options options = gpuopt_fit_defaults();
    options.truncation = 0;
    EXPECT_OK(gpuopt_copula_pseudo_obs(points, NULL, &ranks));
    figures_of(points, options);
    figures_of(ranks, options);
    gpuopt_array_release(ranks);
    gpuopt_array_release(points);
  }
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(fewer_rows_than_parameters_give_a_finite_fit) {
  gpuopt_array *points = matrix_of(3 + _i, 6, NULL);
  ck_assert_double_finite(figures_of(points, options_for(0, GPUOPT_CRITERION_LOGLIK)).loglik);
  gpuopt_array_release(points);
}
END_TEST

static void expect_refusal(int rows, int columns, const double *values, gpuopt_fit_options options,
                           const char *text) {
  gpuopt_array *points = matrix_of(rows, columns, values);
  gpuopt_copula *model;
  EXPECT_FAILURE(gpuopt_copula_fit_vine(points, &options, &model), GPUOPT_INVALID, text);
  ck_assert_ptr_null(model);
  gpuopt_array_release(points);
}

#define EXPECT_BAD_OPTION(setting, text)                                                                     \
  do {                                                                                                       \
    gpuopt_fit_options options = gpuopt_fit_defaults();                                                      \
    options.setting;                                                                                         \
    expect_refusal(9, 3, NULL, options, text);                                                               \
  } while (0)

START_TEST(bad_input_is_refused) {
  gpuopt_fit_options usual = gpuopt_fit_defaults();
  for (int rows = 0; rows < 3; rows++) expect_refusal(rows, 2, NULL, usual, "at least 3");
  expect_refusal(5, 1, NULL, usual, "at least 2");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, 0.5, 0.5}, usual, "column 2 is constant");
  expect_refusal(3, 2, (double[]){0, 1e-20, 1e-30, 0.1, 0.2, 0.3}, usual, "column 1 is constant");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, NAN, 0.6}, usual, "NaN");
  expect_refusal(3, 2, (double[]){0.1, 0.2, 0.3, 0.5, 17, 0.6}, usual, "pseudo_obs");
  EXPECT_BAD_OPTION(families = 1U << 12, "families");
  EXPECT_BAD_OPTION(method = 2, "method");
  EXPECT_BAD_OPTION(criterion = 4, "criterion");
  EXPECT_BAD_OPTION(structure = 3, "structure");
  EXPECT_BAD_OPTION(psi0 = 1, "psi0");
  EXPECT_BAD_OPTION(truncation = -3, "truncation");
  EXPECT_BAD_OPTION(threshold = NAN, "threshold");
  EXPECT_BAD_OPTION(batch.clip_eps = 0.5, "clip_eps");
  EXPECT_BAD_OPTION(batch.exec = "abacus", "abacus");
  usual.method = GPUOPT_FIT_ITAU;
  usual.families = BIT(GUMBEL) | BIT(BB7);
  expect_refusal(9, 3, NULL, usual, "itau cannot fit bb7");
}
END_TEST

static gpuopt_status fit_small(void *points) {
  gpuopt_copula *model;
  const gpuopt_fit_options options = options_for(BIT(GAUSSIAN) | BIT(BB1), GPUOPT_CRITERION_AIC);
  const bool pair = gpuopt_array_shape(points)[1] == 2;
  const gpuopt_status status =
      (pair ? gpuopt_copula_fit_pair : gpuopt_copula_fit_vine)(points, &options, &model);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(any_allocation_may_fail) {
  gpuopt_array *points = matrix_of(12, _i, NULL);
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"a", "b", "c"}));
  ck_assert_int_gt(fail_each_allocation(fit_small, points), 15);
  gpuopt_array_release(points);
}
END_TEST

START_TEST(a_forced_gpu_may_fail_at_any_time) {
  gpuopt_status status = GPUOPT_DEVICE;
  for (int64_t operations = 0; status != GPUOPT_OK; operations++) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_array *points = matrix_of(12, 3, NULL);
    EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
    mock_gpu_fail_after(mock_gpu_open(fixture.ctx), operations);
    status = fit_small(points);
    ck_assert(status == GPUOPT_DEVICE || (status == GPUOPT_OK && operations > 20));
    gpuopt_array_release(points);
  }
}
END_TEST

START_TEST(the_cpu_takes_over_from_a_failing_gpu) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_array *points = matrix_of(400, 20, NULL);
  gpuopt_fit_options options = options_for(0, GPUOPT_CRITERION_AIC);
  options.threshold = 0.075; /* the job is large enough for a GPU, yet few of its edges are fitted */
  options.batch.exec = "cpu";
  const double loglik = figures_of(points, options).loglik;
  ck_assert_double_gt(loglik, 0);
  options.batch.exec = "auto";
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
  mock_gpu_fail_after(gpu, 100);
  ck_assert_double_eq(figures_of(points, options).loglik, loglik);
  ck_assert(mock_gpu_has_failed(gpu));
  ck_assert_int_eq(fixture.warnings, 1);
  gpuopt_array_release(points);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, copied_columns_give_a_finite_fit_and_one_warning, GPUOPT_FIT_MLE,
                      GPUOPT_FIT_ITAU + 1);
  tcase_add_loop_test(tests, every_strong_bound_brings_a_warning, 0, GPUOPT_FAMILY_TAWN);
  tcase_add_loop_test(tests, tied_and_uneven_margins_bring_one_warning, 0, 3);
  tcase_add_test(tests, uniform_margins_and_ranks_bring_no_warning);
  tcase_add_loop_test(tests, fewer_rows_than_parameters_give_a_finite_fit, 0, 3);
  tcase_add_test(tests, bad_input_is_refused);
  tcase_add_loop_test(tests, any_allocation_may_fail, 2, 4);
  tcase_add_test(tests, a_forced_gpu_may_fail_at_any_time);
  tcase_add_test(tests, the_cpu_takes_over_from_a_failing_gpu);
}

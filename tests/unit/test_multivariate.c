/* The multivariate copulas' functions and samples. */
#include "support/multivariate.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Values from mpmath */

static double number_at(const json_t *list, size_t index) {
  return json_number_value(json_array_get(list, index));
}
static double number_of(const json_t *entry, const char *key) {
  return json_number_value(json_object_get(entry, key));
}

static gpuopt_copula *model_of(const json_t *entry) {
  multivariate_case description = {.dimension = (int)number_of(entry, "d"), .df = number_of(entry, "df")};
  description.parameter = number_of(entry, json_object_get(entry, "rho") ? "rho" : "theta");
  while (strcmp(gpuopt_family_name(description.family),
                json_string_value(json_object_get(entry, "family"))) != 0)
    description.family++;
  const json_t *rows = json_object_get(entry, "correlation");
  if (!rows) return make_multivariate(description);
  double matrix[25];
  for (size_t k = 0; k < 25; k++) matrix[k] = number_at(json_array_get(rows, k / 5), k % 5);
  const gpuopt_multivariate full = {description.family, 5, matrix, description.df, 0};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &full, NULL, &model));
  return model;
}

static gpuopt_array *points_of(const json_t *entry) {
  const json_t *rows = json_object_get(entry, "points");
  const size_t n = json_array_size(rows), d = (size_t)number_of(entry, "d");
  double *values = malloc(n * d * sizeof *values);
  for (size_t k = 0; k < n * d; k++) {
    const json_t *row = json_array_get(rows, k % n);
    values[k] = number_at(row, k / n % json_array_size(row));
  }
  gpuopt_array *points = make_array(GPUOPT_F64, (int64_t)n, (int64_t)d, values);
  free(values);
  return points;
}

/* Compares the last column of the results. Errors are relative, but for a log-density near 0. */
static void check_function(const json_t *entry, const char *key, gpuopt_copula_function function,
                           const gpuopt_copula *model, const gpuopt_array *points, double tolerance) {
  const json_t *wanted = json_object_get(entry, key);
  if (!wanted) return;
  const int n = (int)json_array_size(wanted), d = gpuopt_copula_dimension(model);
  const int first = function == GPUOPT_COPULA_ROSENBLATT ? n * (d - 1) : 0;
  char label[96];
  snprintf(label, sizeof label, "%s of %s in %d dimensions (%g)", key,
           json_string_value(json_object_get(entry, "family")), d,
           number_of(entry, "theta") + number_of(entry, "df"));
  double *values = evaluate_values(model, function, points);
  for (int i = 0; i < n; i++) {
    const double expected = number_at(wanted, (size_t)i);
    expect_near(label, i, values[first + i], expected,
                tolerance * fmax(fabs(expected), function == GPUOPT_COPULA_LOG_PDF ? 1 : 1e-300));
  }
  free(values);
}

static void check_file(const char *name, size_t count, double tolerance) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", GPUOPT_COPULA_FILES, name);
  json_t *file = json_load_file(path, 0, NULL), *entries = json_object_get(file, "models");
  ck_assert_uint_eq(json_array_size(entries), count);
  for (size_t k = 0; k < count; k++) {
    const json_t *entry = json_array_get(entries, k);
    gpuopt_copula *model = model_of(entry);
    gpuopt_array *points = points_of(entry);
    check_function(entry, "log_pdf", GPUOPT_COPULA_LOG_PDF, model, points, tolerance);
    check_function(entry, "cdf", GPUOPT_COPULA_CDF, model, points, tolerance);
    check_function(entry, "last", GPUOPT_COPULA_ROSENBLATT, model, points, tolerance);
    gpuopt_array_release(points);
    gpuopt_copula_release(model);
  }
  json_decref(file);
}

START_TEST(ordinary_models_match_mpmath) { check_file("../conformance/copula/multivariate.json", 13, 2e-13); }

/* Here terms of 1e5 and more cancel, as theta log u does at theta 1e4, and each has its own rounding. */
START_TEST(hard_models_match_mpmath) { check_file("multivariate_hard.json", 28, 1e-9); }

START_TEST(limits_are_exactly_independence) {
  const double values[] = {0.25, 0.5, 0.125, 0x1p-40, 0.75, 0.5};
  gpuopt_array *points = make_array(GPUOPT_F64, 2, 3, values);
  const gpuopt_copula_function functions[] = {GPUOPT_COPULA_LOG_PDF, GPUOPT_COPULA_PDF, GPUOPT_COPULA_CDF,
                                              GPUOPT_COPULA_ROSENBLATT, GPUOPT_COPULA_INVERSE_ROSENBLATT};
  const double *expected[] = {(double[]){0, 0}, (double[]){1, 1}, (double[]){0x3p-7, 0x1p-42}, values,
                              values};
  gpuopt_copula *model = make_multivariate((multivariate_case){_i, 3, _i == GPUOPT_FAMILY_GUMBEL, 0});
  for (int k = 0; k < COUNT(functions); k++) {
    double *results = evaluate_values(model, functions[k], points);
    for (int i = 0; i < (k < 3 ? 2 : 6); i++) ck_assert_double_eq(results[i], expected[k][i]);
    free(results);
  }
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

static const multivariate_case planar[] = {
    {GPUOPT_FAMILY_GAUSSIAN, 2, -0.95, 0}, {GPUOPT_FAMILY_STUDENT, 2, 0.7, 2.5},
    {GPUOPT_FAMILY_CLAYTON, 2, 4, 0},      {GPUOPT_FAMILY_GUMBEL, 2, 1.01, 0},
    {GPUOPT_FAMILY_GUMBEL, 2, 6, 0},       {GPUOPT_FAMILY_FRANK, 2, 12, 0},
    {GPUOPT_FAMILY_FRANK, 2, -12, 0}};

START_TEST(two_dimensions_agree_with_pairs) {
  const double levels[] = {1e-12, 1e-5, 0.03, 0.4, 0.5, 0.9, 1 - 1e-5, 1 - 1e-12};
  enum { N = 64 };
  double values[2 * N];
  for (int i = 0; i < N; i++) values[i] = levels[i % 8], values[N + i] = levels[i / 8];
  gpuopt_array *points = make_array(GPUOPT_F64, N, 2, values);
  gpuopt_copula *model = make_multivariate(planar[_i]), *pair;
  const gpuopt_pair description = {planar[_i].family, 0, {planar[_i].parameter, planar[_i].df}};
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &description, NULL, &pair));
  const gpuopt_copula_function same[][2] = {{GPUOPT_COPULA_PDF, GPUOPT_COPULA_PDF},
                                            {GPUOPT_COPULA_ROSENBLATT, GPUOPT_COPULA_HFUNC1},
                                            {GPUOPT_COPULA_INVERSE_ROSENBLATT, GPUOPT_COPULA_HINV1}};
  for (int k = 0; k < COUNT(same); k++) {
    double *ours = evaluate_values(model, same[k][0], points),
           *theirs = evaluate_values(pair, same[k][1], points);
    for (int i = 0; i < N; i++)
      expect_near("result", 100 * k + i, ours[k ? N + i : i], theirs[i], 1e-11 * theirs[i] + 1e-300);
    free(ours);
    free(theirs);
  }
  gpuopt_copula_release(pair);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

/* Samples and transforms */

static const multivariate_case sampled[] = {
    {GPUOPT_FAMILY_GAUSSIAN, 5, -0.7, 0},  {GPUOPT_FAMILY_STUDENT, 5, 0.6, 3.5},
    {GPUOPT_FAMILY_STUDENT, 4, -0.3, 0.1}, {GPUOPT_FAMILY_STUDENT, 3, 0.9, 1e6},
    {GPUOPT_FAMILY_CLAYTON, 5, 2, 0},      {GPUOPT_FAMILY_CLAYTON, 3, 1e-6, 0},
    {GPUOPT_FAMILY_CLAYTON, 4, 100, 0},    {GPUOPT_FAMILY_CLAYTON, 3, 1e4, 0},
    {GPUOPT_FAMILY_GUMBEL, 9, 2, 0},       {GPUOPT_FAMILY_GUMBEL, 3, 1 + 1e-9, 0},
    {GPUOPT_FAMILY_GUMBEL, 4, 100, 0},     {GPUOPT_FAMILY_GUMBEL, 3, 1e4, 0},
    {GPUOPT_FAMILY_GUMBEL, 3, 1, 0},       {GPUOPT_FAMILY_FRANK, 9, 5, 0},
    {GPUOPT_FAMILY_FRANK, 3, 1e-6, 0},     {GPUOPT_FAMILY_FRANK, 4, 100, 0},
    {GPUOPT_FAMILY_FRANK, 3, 1e4, 0},      {GPUOPT_FAMILY_FRANK, 2, -8, 0}};

enum { SAMPLE_SIZE = 3001 };

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Kolmogorov and Smirnov's test, which a uniform column fails with a chance of 1e-4. Sorts the columns. */
static void expect_uniform(const char *label, double *values, int columns) {
  for (int j = 0; j < columns; j++, values += SAMPLE_SIZE) {
    qsort(values, SAMPLE_SIZE, sizeof *values, compare_numbers);
    ck_assert(values[0] > 0 && values[SAMPLE_SIZE - 1] < 1);
    for (int i = 0; i < SAMPLE_SIZE; i++)
      expect_near(label, j, values[i], (i + 0.5) / SAMPLE_SIZE, 2.23 / sqrt(SAMPLE_SIZE));
  }
}

static double tau_of(multivariate_case description, int distance) {
  const double theta = description.parameter;
  if (description.family <= GPUOPT_FAMILY_STUDENT) return asin(pow(theta, distance)) / acos(0);
  if (description.family == GPUOPT_FAMILY_CLAYTON) return theta / (theta + 2);
  if (description.family == GPUOPT_FAMILY_GUMBEL) return 1 - 1 / theta;
  gpuopt_dependence dependence;
  EXPECT_OK(
      gpuopt_pair_dependence(fixture.ctx, &(gpuopt_pair){GPUOPT_FAMILY_FRANK, 0, {theta}}, &dependence));
  return dependence.tau;
}

/* The tolerance is three times the bound on tau's standard error of Daniels and Kendall (1947). */
static void expect_taus(const gpuopt_array *points, multivariate_case description) {
  gpuopt_array *matrix;
  EXPECT_OK(gpuopt_copula_kendall_tau(points, &matrix));
  double *taus = read_values(matrix);
  const int d = description.dimension;
  for (int i = 0; i < d; i++)
    for (int j = 0; j < i; j++) {
      const double tau = tau_of(description, i - j);
      expect_near("tau", i * d + j, taus[i * d + j], tau, 3 * sqrt(2 * (1 - tau * tau) / SAMPLE_SIZE));
    }
  free(taus);
  gpuopt_array_release(matrix);
}

/* A sample's transform is uniform and independent only if it has the whole of the model's distribution. */
START_TEST(samples_follow_their_model) {
  const int d = sampled[_i].dimension;
  gpuopt_copula *model = make_multivariate(sampled[_i]);
  gpuopt_array *points = draw_points(sampled[_i], SAMPLE_SIZE, 10 + (uint64_t)_i);
  double *values = read_values(points), *transform = evaluate_values(model, GPUOPT_COPULA_ROSENBLATT, points);
  gpuopt_array *independent = make_array(GPUOPT_F64, SAMPLE_SIZE, d, transform);
  double *back = evaluate_values(model, GPUOPT_COPULA_INVERSE_ROSENBLATT, independent);
  for (int k = 0; k < SAMPLE_SIZE * d; k++)
    expect_near("round trip", k, back[k], values[k], 1e-9 * values[k]);
  expect_taus(points, sampled[_i]);
  expect_taus(independent, (multivariate_case){GPUOPT_FAMILY_CLAYTON, d, 0, 0});
  expect_uniform("sample", values, d);
  expect_uniform("transform", transform, d);
  free(back);
  free(transform);
  free(values);
  gpuopt_array_release(independent);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
}

START_TEST(offsets_continue_one_stream_on_any_device) {
  gpuopt_copula *model = make_multivariate(sampled[_i]);
  gpuopt_array *whole = draw_points(sampled[_i], 30, 7), *part, *other = draw_points(sampled[_i], 30, 8);
  EXPECT_OK(gpuopt_copula_sample(model, 19, 7, 11, "cpu", &part));
  double *all = read_values(whole), *some = read_values(part), *others = read_values(other);
  for (int k = 0; k < 19 * sampled[_i].dimension; k++)
    expect_near("sample", k, some[k], all[k / 19 * 30 + 11 + k % 19], 1e-11);
  ck_assert_double_ne(all[0], others[0]);
  free(others);
  free(some);
  free(all);
  gpuopt_array_release(other);
  gpuopt_array_release(part);
  gpuopt_array_release(whole);
  gpuopt_copula_release(model);
}

enum { LATTICE_SIZE = 6 * 6 * 6 };

/* All triples of the levels. Later columns repeat the first three. */
static gpuopt_array *make_lattice(const double levels[6], int dimension) {
  double values[9 * LATTICE_SIZE];
  for (int k = 0; k < dimension * LATTICE_SIZE; k++)
    values[k] = levels[k / (int[]){1, 6, 36}[k / LATTICE_SIZE % 3] % 6];
  return make_array(GPUOPT_F64, LATTICE_SIZE, dimension, values);
}

START_TEST(corners_give_numbers) {
  const double levels[] = {0, 1e-200, 1e-12, 0.5, 1 - 1e-16, 1};
  enum { N = LATTICE_SIZE };
  const int d = sampled[_i].dimension;
  gpuopt_array *points = make_lattice(levels, d);
  gpuopt_copula *model = make_multivariate(sampled[_i]);
  double *results = evaluate_values(model, GPUOPT_COPULA_LOG_PDF, points);
  for (int i = 0; i < N; i++) expect_near("log_pdf", i, results[i], 0, 1e9);
  free(results);
  for (int function = GPUOPT_COPULA_ROSENBLATT; function <= GPUOPT_COPULA_INVERSE_ROSENBLATT; function++) {
    results = evaluate_values(model, function, points);
    for (int k = 0; k < d * N; k++) expect_near("transform", k, results[k], 0.5, 0.5);
    free(results);
  }
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

/* A row counts until one of its variables is too near 0 or 1 for a double to say where. At theta 1e4, the
 * rounding of log u alone leaves errors of 1e-9. */
START_TEST(the_inverse_holds_far_in_the_tails) {
  const double levels[] = {1e-250, 1e-30, 1e-6, 0.2, 0.7, 0.999};
  enum { N = LATTICE_SIZE };
  const int d = sampled[_i].dimension;
  gpuopt_array *points = make_lattice(levels, d);
  gpuopt_copula *model = make_multivariate(sampled[_i]);
  double *given = read_values(points),
         *values = evaluate_values(model, GPUOPT_COPULA_INVERSE_ROSENBLATT, points);
  EXPECT_OK(gpuopt_array_write(points, 0, (int64_t)N * d, values));
  double *back = evaluate_values(model, GPUOPT_COPULA_ROSENBLATT, points);
  int compared = 0;
  for (int i = 0; i < N; i++)
    for (int k = i; k < N * d && values[k] > 1e-299 && values[k] < 1 - 1e-6; k += N, compared++)
      expect_near("round trip", k, back[k], given[k], 1e-7 * given[k]);
  ck_assert_int_gt(compared, 3 * N / 2);
  free(back);
  free(values);
  free(given);
  gpuopt_copula_release(model);
  gpuopt_array_release(points);
}

/* Checks */

static void expect_refusal(gpuopt_multivariate description, const char *text) {
  gpuopt_copula *model;
  EXPECT_FAILURE(gpuopt_copula_new_multivariate(fixture.ctx, &description, NULL, &model), GPUOPT_INVALID,
                 text);
  ck_assert_ptr_null(model);
}

START_TEST(bad_parameters_are_refused) {
  const double identity[] = {1, 0, 0, 1};
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_JOE, 3, .theta = 2}, "the family is joe");
  expect_refusal((gpuopt_multivariate){(gpuopt_family)99, 3, .theta = 2}, "the family is unknown");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_GUMBEL, 1, .theta = 2}, "the dimension is 1");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_GUMBEL, 1001, .theta = 2}, "the dimension is 1001");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_GUMBEL, 3, .theta = 0.5}, "theta is 0.5");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_CLAYTON, 2, .theta = -0.5}, "theta is -0.5");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_CLAYTON, 3, .theta = NAN}, "theta is");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_FRANK, 3, .theta = INFINITY}, "theta is inf");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_FRANK, 3, .theta = -2}, "only in 2 dimensions");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_STUDENT, 2, identity, .df = 0}, "df is 0");
  expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_STUDENT, 2, .df = 4}, "no correlation matrix");
}

START_TEST(bad_correlations_are_refused) {
  static const struct {
    double matrix[9];
    const char *text;
  } cases[] = {
      {{1, 0.5, 0, 0.4, 1, 0, 0, 0, 1}, "(1, 2) is 0.4 but (2, 1) is 0.5"},
      {{1, 0, 0, 0, 2.5, 0, 0, 0, 1}, "(2, 2) is 2.5; the diagonal must be 1"},
      {{4, 2, 0, 2, 4, 0, 0, 0, 4}, "(1, 1) is 4; the diagonal must be 1"},
      {{1, 0, NAN, 0, 1, 0, 0, 0, 1}, "(3, 1) is NaN"},
      {{1, 0, 0, 0, 1, -1.5, 0, -1.5, 1}, "(2, 3) is -1.5"},
      {{1, 1, 0, 1, 1, 0, 0, 0, 1}, "singular: variable 2"},
      {{1, 0, 0.6, 0, 1, 0.8, 0.6, 0.8, 1}, "singular: variable 3"},
      {{1, 0.9, -0.9, 0.9, 1, 0.9, -0.9, 0.9, 1}, "not positive definite: the correlations of variable 3"}};
  for (int k = 0; k < COUNT(cases); k++)
    expect_refusal((gpuopt_multivariate){GPUOPT_FAMILY_GAUSSIAN, 3, cases[k].matrix, 0, 0}, cases[k].text);
}

START_TEST(a_printed_correlation_is_made_exact) {
  const double printed[] = {1.0000001, 0.333333, 0.333334, 0.9999999};
  const gpuopt_multivariate description = {GPUOPT_FAMILY_STUDENT, 2, printed, 4, 77};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &description, NULL, &model));
  const gpuopt_multivariate *kept = gpuopt_copula_multivariate(model);
  ck_assert(kept->correlation[0] == 1 && kept->correlation[3] == 1 && kept->df == 4 && kept->theta == 0);
  ck_assert_double_eq(kept->correlation[1], kept->correlation[2]);
  ck_assert_double_eq_tol(kept->correlation[1], 0.3333335, 1e-15);
  ck_assert_int_eq(gpuopt_copula_parameter_count(model), 2);

  gpuopt_array *points = make_array(GPUOPT_F64, 1, 2, NULL), *result;
  EXPECT_FAILURE(gpuopt_copula_evaluate(model, GPUOPT_COPULA_CDF, points, NULL, &result), GPUOPT_UNSUPPORTED,
                 "closed form");
  EXPECT_FAILURE(gpuopt_copula_evaluate(model, GPUOPT_COPULA_HINV2, points, NULL, &result),
                 GPUOPT_UNSUPPORTED, "use a pair");
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
}

static gpuopt_status make_and_use(void *user) {
  gpuopt_copula *model;
  gpuopt_array *points = NULL, *result = NULL;
  gpuopt_status status = gpuopt_copula_new_multivariate(fixture.ctx, user, NULL, &model);
  if (status == GPUOPT_OK) status = gpuopt_copula_sample(model, 10, 1, 0, NULL, &points);
  if (status == GPUOPT_OK)
    status = gpuopt_copula_evaluate(model, GPUOPT_COPULA_ROSENBLATT, points, NULL, &result);
  gpuopt_array_release(result);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
  return status;
}

START_TEST(failed_allocations_leave_nothing) {
  gpuopt_multivariate description = {_i, 2, (double[]){1, 0.5, 0.5, 1}, 4, 2};
  ck_assert_int_gt(fail_each_allocation(make_and_use, &description), 5);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, ordinary_models_match_mpmath);
  tcase_add_test(tests, hard_models_match_mpmath);
  tcase_add_loop_test(tests, limits_are_exactly_independence, GPUOPT_FAMILY_CLAYTON, GPUOPT_FAMILY_FRANK + 1);
  tcase_add_loop_test(tests, two_dimensions_agree_with_pairs, 0, COUNT(planar));
  tcase_add_loop_test(tests, samples_follow_their_model, 0, COUNT(sampled));
  tcase_add_loop_test(tests, offsets_continue_one_stream_on_any_device, 0, COUNT(sampled));
  tcase_add_loop_test(tests, corners_give_numbers, 0, COUNT(sampled));
  tcase_add_loop_test(tests, the_inverse_holds_far_in_the_tails, 0, COUNT(sampled));
  tcase_add_test(tests, bad_parameters_are_refused);
  tcase_add_test(tests, bad_correlations_are_refused);
  tcase_add_test(tests, a_printed_correlation_is_made_exact);
  tcase_add_loop_test(tests, failed_allocations_leave_nothing, GPUOPT_FAMILY_GAUSSIAN,
                      GPUOPT_FAMILY_FRANK + 1);
}

/* Sorting, quantiles, tail means and the copula margins, against qsort and their definitions. */
#include "support/arrays.h"
#include "support/mock_gpu.h"

#include <gpuopt/copula.h>

#include <math.h>
#include <stdlib.h>

enum { SPREAD, CLOSE, FEW, MOSTLY_ZERO, ASCENDING, CONSTANT, KINDS };

/* They straddle the sizes at which the methods change. The last needs two passes of merging. */
static const int64_t row_counts[] = {1, 2, 47, 48, 2047, 2048, 8193, 135001};
enum { SIZES = sizeof row_counts / sizeof *row_counts };

static double shaped(int kind, double uniform, int64_t row) {
  switch (kind) {
  case SPREAD: return tan(3 * (uniform - 0.5));
  case CLOSE: return 1 + uniform * 0x1p-21;
  case FEW: return floor(5 * uniform) - 2;
  case MOSTLY_ZERO: return uniform < 0.05 ? -uniform : uniform < 0.5 ? -0.0 : uniform < 0.96 ? 0 : uniform;
  case ASCENDING: return (double)row;
  default: return -3;
  }
}

/* A column of each kind, or of the first three if they are long. */
static gpuopt_array *make_columns(gpuopt_dtype dtype, int64_t rows) {
  const int columns = rows > 10000 ? FEW + 1 : KINDS;
  gpuopt_array *array = make_array(dtype, rows, columns, NULL);
  EXPECT_OK(gpuopt_array_fill_random(array, 7));
  double *values = read_values(array);
  for (int64_t i = 0; i < rows * columns; i++) values[i] = shaped((int)(i / rows), values[i], i % rows);
  EXPECT_OK(gpuopt_array_write(array, 0, rows * columns, values));
  free(values);
  return array;
}

static int ascending(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static double *read_sorted(const gpuopt_array *array) {
  const int64_t rows = gpuopt_array_shape(array)[0];
  double *values = read_values(array);
  for (int64_t begin = 0; begin < gpuopt_array_size(array); begin += rows)
    qsort(values + begin, (size_t)rows, sizeof *values, ascending);
  return values;
}

static void expect_result(gpuopt_array *array, int64_t count, const double *expected) {
  expect_values(array, count, expected);
  gpuopt_array_release(array);
}

static double quantile_of(const double *sorted, int64_t rows, double level) {
  const double position = level * (double)(rows - 1), low = sorted[(int64_t)floor(position)];
  return low + (sorted[(int64_t)ceil(position)] - low) * (position - floor(position));
}

/* The linear program: the least t + mean(max(x - t, 0)) / (1 - level), which some value t attains. */
static double tail_mean_of(const double *sorted, int64_t rows, double level) {
  long double least = sorted[rows - 1], excess = 0;
  for (int64_t i = rows - 2; i >= 0 && level < 1; i--) {
    excess += ((long double)sorted[i + 1] - sorted[i]) * (long double)(rows - 1 - i);
    const long double value = sorted[i] + excess / ((1.0L - level) * (long double)rows);
    least = value < least ? value : least;
  }
  return (double)least;
}

typedef gpuopt_status summary_function(const gpuopt_array *, gpuopt_operand, gpuopt_array **);

/* The tolerance covers the rounding of a sum. Neighbouring values of a column lie further apart. */
static void expect_summary(summary_function *summarize, double (*truth)(const double *, int64_t, double),
                           const gpuopt_array *array, const double *sorted, int count) {
  static const double levels[] = {0,   1,   0.5, 0.95, 0.001, 0.9999, 0.05,  0.96, 0.2,
                                  0.3, 0.4, 0.6, 0.7,  0.8,   0.9,    0.975, 0.99};
  const int64_t rows = gpuopt_array_shape(array)[0];
  gpuopt_array *list = make_array(GPUOPT_F64, count, 0, levels), *result;
  EXPECT_OK(summarize(array, (gpuopt_operand){.array = list}, &result));
  ck_assert_int_eq(gpuopt_array_size(result), count * (gpuopt_array_size(array) / rows));
  double *values = read_values(result);
  for (int64_t i = 0; i < gpuopt_array_size(result); i++) {
    const double expected = truth(sorted + i / count * rows, rows, levels[i % count]);
    ck_assert_double_eq_tol(values[i], expected, 1e-13 * (1 + fabs(expected)));
  }
  free(values);
  gpuopt_array_release(result);
  gpuopt_array_release(list);
}

static void expect_margins(const gpuopt_array *data, const double *sorted) {
  const int64_t rows = gpuopt_array_shape(data)[0], size = gpuopt_array_size(data);
  gpuopt_array *points, *back, *ordered;
  EXPECT_OK(gpuopt_copula_pseudo_obs(data, NULL, &points));
  EXPECT_OK(gpuopt_copula_quantiles(points, data, NULL, &back));
  double *values = read_values(data);
  expect_result(back, size, values); /* so each rank belongs to its own value */
  free(values);

  double *ranks = read_values(points);
  for (int64_t begin = 0, end = 1; begin < size; begin = end++) {
    while (end % rows != 0 && sorted[end] == sorted[begin]) end++;
    for (int64_t i = begin; i < end; i++)
      ranks[i] = ((double)(begin % rows) + (double)(end - begin + 1) / 2) / (double)(rows + 1);
  }
  EXPECT_OK(gpuopt_array_sort(points, &ordered));
  expect_result(ordered, size, ranks);
  free(ranks);
  gpuopt_array_release(points);
}

START_TEST(every_operation_agrees_with_its_definition) {
  gpuopt_array *array = make_columns((gpuopt_dtype)(_i % 2), row_counts[_i / 2]), *result;
  double *sorted = read_sorted(array);
  EXPECT_OK(gpuopt_array_sort(array, &result));
  ck_assert_int_eq(gpuopt_array_dtype(result), _i % 2);
  ck_assert_str_eq(gpuopt_array_device(result), fixture.device->name);
  expect_result(result, gpuopt_array_size(array), sorted);
  expect_summary(gpuopt_array_quantile, quantile_of, array, sorted, 8);
  expect_summary(gpuopt_array_quantile, quantile_of, array, sorted, 17);
  expect_summary(gpuopt_array_tail_mean, tail_mean_of, array, sorted, 5);
  expect_margins(array, sorted);
  free(sorted);
  gpuopt_array_release(array);
}
END_TEST

/* Just the rows that common/order_select.h samples are far from the others. */
START_TEST(a_misleading_sample_changes_no_result) {
  enum { ROWS = 2198, SAMPLES = 169, STRETCH = ROWS / SAMPLES };
  double values[ROWS];
  for (int i = 0; i < ROWS; i++) values[i] = i;
  for (uint64_t i = 0; i < SAMPLES; i++) {
    const uint64_t scrambled = i * i * 0x9E3779B97F4A7C15U >> 32;
    values[i * ROWS / SAMPLES + (scrambled * STRETCH >> 32)] += _i ? 1e4 : -1e4;
  }
  gpuopt_array *array = make_array(GPUOPT_F64, ROWS, 0, values);
  double *sorted = read_sorted(array);
  expect_summary(gpuopt_array_quantile, quantile_of, array, sorted, 16);
  free(sorted);
  gpuopt_array_release(array);
}
END_TEST

START_TEST(nan_sorts_last_and_spoils_only_its_column) {
  const int64_t rows = 3000;
  gpuopt_array *array = number_elements(make_array((gpuopt_dtype)_i, rows, 3, NULL)), *result;
  EXPECT_OK(gpuopt_array_write(array, rows + 5, 2, (double[]){-NAN, INFINITY}));
  EXPECT_OK(gpuopt_array_write(array, 2 * rows + 9, 2, (double[]){INFINITY, -INFINITY}));
  EXPECT_OK(gpuopt_array_sort(array, &result));
  double ends[3];
  EXPECT_OK(gpuopt_array_read(result, 2 * rows - 2, 3, ends));
  ck_assert(ends[0] == INFINITY && isnan(ends[1]) && ends[2] == -INFINITY);
  gpuopt_array_release(result);
  EXPECT_OK(gpuopt_array_quantile(array, (gpuopt_operand){.number = 0}, &result));
  expect_result(result, 3, (double[]){0, NAN, -INFINITY});
  EXPECT_OK(gpuopt_array_tail_mean(array, (gpuopt_operand){.number = 0.5}, &result));
  expect_result(result, 3, (double[]){2249.5, NAN, INFINITY});
  EXPECT_FAILURE(gpuopt_copula_pseudo_obs(array, NULL, &result), GPUOPT_INVALID,
                 "row 6, column 2 of the data is NaN");
  gpuopt_array_release(array);
}
END_TEST

START_TEST(a_tail_mean_has_the_same_bits_on_any_thread_count) {
  double means[3];
  for (int i = 0; i < 3; i++) {
    fixture_restart(&(gpuopt_context_options){.threads = i + 1}, NULL);
    gpuopt_array *array = make_array(GPUOPT_F64, 200003, 0, NULL), *result;
    EXPECT_OK(gpuopt_array_fill_random(array, 5));
    EXPECT_OK(gpuopt_array_tail_mean(array, (gpuopt_operand){.number = 0.7}, &result));
    EXPECT_OK(gpuopt_array_read(result, 0, 1, &means[i]));
    ck_assert_double_eq(means[i], means[0]);
    gpuopt_array_release(array);
    gpuopt_array_release(result);
  }
}
END_TEST

/* As numpy.quantile(data, points, method="weibull") gives them. */
START_TEST(quantiles_interpolate_between_ranks_and_stop_at_the_extremes) {
  gpuopt_array *data = make_array(GPUOPT_F32, 3, 0, (double[]){40, 10, 20}), *result;
  gpuopt_array *points = make_array(GPUOPT_F32, 6, 0, (double[]){0, 0.125, 0.375, 0.6875, 0.875, 1});
  EXPECT_OK(gpuopt_copula_quantiles(points, data, NULL, &result));
  ck_assert_int_eq(gpuopt_array_dtype(result), GPUOPT_F64);
  expect_result(result, 6, (double[]){10, 10, 15, 35, 40, 40});
  gpuopt_array_release(points);
  gpuopt_array_release(data);
}
END_TEST

START_TEST(the_margins_keep_labels_and_refuse_what_does_not_fit) {
  gpuopt_array *data = make_array(GPUOPT_F64, 2, 2, (double[]){5, 4, 6, 7}), *points, *result;
  gpuopt_array *vector = make_array(GPUOPT_F64, 2, 0, NULL), *empty = make_array(GPUOPT_F64, 0, 2, NULL);
  EXPECT_OK(gpuopt_array_set_labels(data, 0, (const char *[]){"May", "June"}));
  EXPECT_OK(gpuopt_array_set_labels(data, 1, (const char *[]){"p", "q"}));
  EXPECT_OK(gpuopt_copula_pseudo_obs(data, NULL, &points));
  EXPECT_OK(gpuopt_copula_quantiles(points, data, NULL, &result));
  ck_assert_str_eq(gpuopt_array_labels(points, 1)[1], "q");
  ck_assert_str_eq(gpuopt_array_labels(result, 0)[1], "June");
  gpuopt_array_release(result);
  EXPECT_FAILURE(gpuopt_copula_quantiles(data, points, NULL, &result), GPUOPT_INVALID,
                 "row 1, column 1 of the points is 5;");
  EXPECT_FAILURE(gpuopt_copula_quantiles(vector, data, NULL, &result), GPUOPT_INVALID, "have 1 columns");
  EXPECT_FAILURE(gpuopt_copula_quantiles(points, empty, NULL, &result), GPUOPT_INVALID, "no rows");
  EXPECT_OK(gpuopt_array_write(points, 3, 1, (double[]){NAN}));
  EXPECT_FAILURE(gpuopt_copula_quantiles(points, data, NULL, &result), GPUOPT_INVALID,
                 "row 2, column 2 of the points is NaN");
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"q", "p"}));
  EXPECT_FAILURE(gpuopt_copula_quantiles(points, data, NULL, &result), GPUOPT_INVALID,
                 "\"q\" is column 1 of the points but column 2 of the data");
  EXPECT_OK(gpuopt_array_set_labels(points, 1, (const char *[]){"other", "p"}));
  EXPECT_FAILURE(gpuopt_copula_quantiles(points, data, NULL, &result), GPUOPT_INVALID,
                 "\"p\" is column 2 of the points but column 1 of the data");
  gpuopt_array *held[] = {data, points, vector, empty};
  for (int i = 0; i < 4; i++) gpuopt_array_release(held[i]);
}
END_TEST

START_TEST(the_cpu_takes_over_from_a_gpu_that_fails_at_any_point) {
  for (int operations = 0, failed = 1; failed; operations += 5) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_array *data = make_array(GPUOPT_F32, 200000, 0, NULL), *points;
    gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
    const int warnings = fixture.warnings;
    mock_gpu_fail_after(gpu, operations);
    EXPECT_OK(gpuopt_copula_pseudo_obs(data, NULL, &points));
    failed = fixture.warnings - warnings;
    ck_assert(failed == 1 || (failed == 0 && mock_gpu_allocations(gpu) > 0));
    ck_assert_str_eq(gpuopt_array_device(points), "cpu");
    expect_ramp(points, 0.5, 0);
    gpuopt_array_release(points);
    gpuopt_array_release(data);
  }
}
END_TEST

static gpuopt_status run_everything(void *user) {
  const gpuopt_array *data = user;
  gpuopt_array *made[8] = {0};
  gpuopt_status status = gpuopt_array_sort(data, &made[0]);
  if (!status) status = gpuopt_array_set_labels(made[0], 1, (const char *[]){"p"});
  if (!status) status = gpuopt_copula_pseudo_obs(made[0], NULL, &made[1]);
  if (!status) status = gpuopt_copula_quantiles(made[1], data, NULL, &made[2]);
  if (!status) status = gpuopt_array_quantile(data, (gpuopt_operand){.array = made[1]}, &made[3]);
  if (!status) status = gpuopt_array_tail_mean(data, (gpuopt_operand){.number = 0.5}, &made[4]);
  if (!status) status = gpuopt_array_reshape(made[1], 2, (int64_t[]){20, 1}, &made[5]);
  if (!status) status = gpuopt_array_matmul(data, made[5], &made[6]);
  if (!status) status = gpuopt_array_slice(made[0], (int64_t[]){1}, (int64_t[]){2}, &made[7]);
  for (int i = 0; i < 8; i++) gpuopt_array_release(made[i]);
  return status;
}

START_TEST(each_allocation_may_fail) {
  gpuopt_array *data = number_elements(make_array(GPUOPT_F32, 20, 0, NULL));
  ck_assert_int_gt(fail_each_allocation(run_everything, data), 20);
  gpuopt_array_release(data);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_operation_agrees_with_its_definition, 0, 2 * SIZES);
  tcase_add_loop_test(tests, a_misleading_sample_changes_no_result, 0, 2);
  tcase_add_loop_test(tests, nan_sorts_last_and_spoils_only_its_column, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_test(tests, a_tail_mean_has_the_same_bits_on_any_thread_count);
  tcase_add_test(tests, quantiles_interpolate_between_ranks_and_stop_at_the_extremes);
  tcase_add_test(tests, the_margins_keep_labels_and_refuse_what_does_not_fit);
  tcase_add_test(tests, the_cpu_takes_over_from_a_gpu_that_fails_at_any_point);
  tcase_add_test(tests, each_allocation_may_fail);
}

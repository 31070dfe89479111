/* Kendall's tau against its definition. */
#include "support/arrays.h"

#include <gpuopt/copula.h>

#include <math.h>
#include <stdlib.h>

/* Without values, of random ones. */
static gpuopt_array *matrix_of(int64_t rows, int64_t columns, const double *values) {
  gpuopt_array *data = make_array(GPUOPT_F64, rows, columns, values);
  if (!values) EXPECT_OK(gpuopt_array_fill_random(data, 3));
  return data;
}

static int order_of(double a, double b) { return (a > b) - (a < b); }

static double tau_by_definition(int64_t rows, const double *x, const double *y) {
  double balance = 0, x_pairs = 0, y_pairs = 0;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < i; j++) {
      balance += order_of(x[i], x[j]) * order_of(y[i], y[j]);
      x_pairs += x[i] != x[j];
      y_pairs += y[i] != y[j];
    }
  return balance == 0 ? 0 : balance / sqrt(x_pairs * y_pairs);
}

static const int row_counts[] = {2, 3, 63, 64, 65, 128, 700};

START_TEST(tau_is_that_of_the_definition) {
  enum { COLUMNS = 8 };
  const int64_t rows = row_counts[_i];
  double values[COLUMNS * 700], taus[COLUMNS * COLUMNS];
  gpuopt_array *data = matrix_of(rows, COLUMNS, NULL), *result;
  EXPECT_OK(gpuopt_array_read(data, 0, rows * COLUMNS, values));
  for (int i = 0; i < rows; i++) {
    double *row = values + i, common = row[0] - 0.5;
    const double columns[COLUMNS] = {common,
                                     1e300 * (common + row[rows]),
                                     floor(10 * (common + row[2 * rows])),
                                     floor(3 * (row[3 * rows] - common)),
                                     -common,
                                     7,
                                     common * (row[6 * rows] > 0.7), /* zeros of both signs */
                                     row[7 * rows] < 0.2 ? copysign(INFINITY, common) : 1e-310 * common};
    for (int j = 0; j < COLUMNS; j++) row[j * rows] = columns[j];
  }
  EXPECT_OK(gpuopt_array_write(data, 0, rows * COLUMNS, values));
  EXPECT_OK(gpuopt_copula_kendall_tau(data, &result));
  EXPECT_OK(gpuopt_array_read(result, 0, (int64_t)COLUMNS * COLUMNS, taus));
  for (int i = 0; i < COLUMNS; i++)
    for (int j = 0; j < COLUMNS; j++)
      ck_assert_double_eq(taus[i * COLUMNS + j],
                          i == j ? 1 : tau_by_definition(rows, values + i * rows, values + j * rows));
  ck_assert_double_eq(taus[4], -1);
  gpuopt_array_release(result);
  gpuopt_array_release(data);
}
END_TEST

/* Turning a sorted column by k places makes k (n - k) pairs discordant. */
START_TEST(counts_pass_32_bits_on_several_threads) {
  enum { ROWS = 150000, TURN = 50000 };
  fixture_restart(&(gpuopt_context_options){.threads = 3}, NULL);
  double *values = malloc(sizeof(double[3][ROWS])), taus[9];
  for (int i = 0; i < 3 * ROWS; i++) values[i] = (i + i / ROWS * TURN) % ROWS;
  gpuopt_array *data = matrix_of(ROWS, 3, values), *result;
  free(values);
  EXPECT_OK(gpuopt_array_set_labels(data, 1, (const char *[]){"a", "b", "c"}));
  EXPECT_OK(gpuopt_copula_kendall_tau(data, &result));
  EXPECT_OK(gpuopt_array_read(result, 0, 9, taus));
  for (int i = 0; i < 9; i++)
    ck_assert_double_eq_tol(taus[i], i % 4 ? 1 - 4.0 * TURN * (ROWS - TURN) / ROWS / (ROWS - 1) : 1, 1e-15);
  for (int axis = 0; axis < 2; axis++) ck_assert_str_eq(gpuopt_array_labels(result, axis)[2], "c");
  gpuopt_array_release(result);
  gpuopt_array_release(data);
}
END_TEST

static gpuopt_status measure(void *data) {
  gpuopt_array *result;
  const gpuopt_status status = gpuopt_copula_kendall_tau(data, &result);
  gpuopt_array_release(result);
  return status;
}

START_TEST(bad_data_are_refused) {
  gpuopt_array *data = matrix_of(3, 2, (double[]){1, 2, 3, 4, NAN, 6}), *flat;
  EXPECT_FAILURE(measure(data), GPUOPT_INVALID, "row 2, column 2 is NaN");
  EXPECT_OK(gpuopt_array_column(data, 0, &flat));
  EXPECT_FAILURE(measure(flat), GPUOPT_INVALID, "n x d");
  gpuopt_array_release(flat);
  gpuopt_array_release(data);
  data = matrix_of(1, 2, NULL);
  EXPECT_FAILURE(measure(data), GPUOPT_INVALID, "at least 2");
  gpuopt_array_release(data);
}
END_TEST

START_TEST(any_allocation_may_fail) {
  gpuopt_array *data = matrix_of(9, 3, NULL);
  ck_assert_int_gt(fail_each_allocation(measure, data), 5);
  gpuopt_array_release(data);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, tau_is_that_of_the_definition, 0, sizeof row_counts / sizeof row_counts[0]);
  tcase_add_test(tests, counts_pass_32_bits_on_several_threads);
  tcase_add_test(tests, bad_data_are_refused);
  tcase_add_test(tests, any_allocation_may_fail);
}

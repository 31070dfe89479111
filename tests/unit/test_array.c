/* Plain arrays, against the same sums and operators in plain C. */
#include "core/array.h"
#include "support/arrays.h"

#include <math.h>
#include <stdlib.h>

static gpuopt_array *combine(gpuopt_arithmetic operation, gpuopt_operand left, gpuopt_operand right) {
  gpuopt_array *result;
  EXPECT_OK(gpuopt_array_combine(operation, left, right, &result));
  return result;
}

static double reduce(const gpuopt_array *array, gpuopt_statistic statistic) {
  double result;
  EXPECT_OK(gpuopt_array_reduce(array, statistic, &result));
  return result;
}

/* Checks a result, and releases it. */
static void expect_result(gpuopt_array *array, int64_t count, const double *expected) {
  expect_values(array, count, expected);
  gpuopt_array_release(array);
}

START_TEST(a_new_array_is_zero_even_in_a_used_block) {
  gpuopt_array *array = make_array((gpuopt_dtype)_i, 300, 301, NULL);
  EXPECT_OK(gpuopt_array_fill(array, 7));
  expect_ramp(array, 7, 0);
  gpuopt_array_release(array);
  array = make_array((gpuopt_dtype)_i, 300, 301, NULL);
  expect_ramp(array, 0, 0);
  ck_assert_int_eq(gpuopt_array_ndim(array), 2);
  ck_assert_int_eq(gpuopt_array_shape(array)[1], 301);
  ck_assert_int_eq(gpuopt_array_dtype(array), _i);
  ck_assert_str_eq(gpuopt_array_device(array), fixture.device->name);
  gpuopt_array_release(array);
}
END_TEST

START_TEST(bad_shapes_are_refused) {
  gpuopt_context *ctx = fixture.ctx;
  gpuopt_array *array;
  const int64_t big = (int64_t)1 << 32, ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
  EXPECT_FAILURE(gpuopt_array_new(ctx, 1, (int64_t[]){-3}, GPUOPT_F64, NULL, &array), GPUOPT_INVALID, "-3");
  EXPECT_FAILURE(gpuopt_array_new(ctx, 9, ones, GPUOPT_F64, NULL, &array), GPUOPT_INVALID, "9 dimensions");
  EXPECT_FAILURE(gpuopt_array_new(ctx, 1, ones, (gpuopt_dtype)2, NULL, &array), GPUOPT_INVALID, "dtype");
  EXPECT_FAILURE(gpuopt_array_new(ctx, 3, (int64_t[]){0, big, big}, GPUOPT_F64, NULL, &array), GPUOPT_INVALID,
                 "2^53");
  EXPECT_FAILURE(gpuopt_array_new(ctx, 2, (int64_t[]){big, 10000}, GPUOPT_F64, NULL, &array), GPUOPT_MEMORY,
                 "needs 344 TB (343597383680000 bytes)");
  ck_assert_ptr_null(array);
}
END_TEST

START_TEST(reads_and_writes_stay_within_their_range) {
  gpuopt_array *array = make_array((gpuopt_dtype)_i, 5, 0, NULL);
  double values[3] = {-1, -1, -1};
  EXPECT_OK(gpuopt_array_write(array, 2, 2, (double[]){8, 9}));
  expect_values(array, 5, (double[]){0, 0, 8, 9, 0});
  EXPECT_OK(gpuopt_array_read(array, 3, 2, values));
  ck_assert(values[0] == 9 && values[1] == 0 && values[2] == -1);
  EXPECT_FAILURE(gpuopt_array_read(array, 3, 3, values), GPUOPT_INVALID, "array's 5");
  EXPECT_FAILURE(gpuopt_array_read(array, -1, 1, values), GPUOPT_INVALID, "offset -1");
  EXPECT_FAILURE(gpuopt_array_write(array, INT64_MAX, INT64_MAX, values), GPUOPT_INVALID, "array:set");
  gpuopt_array_release(array);
}
END_TEST

START_TEST(values_survive_every_change_of_type_and_device) {
  enum { COUNT = 150001 }; /* more than two of the buffers that conversions pass through */
  gpuopt_array *source, *target;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 1, (int64_t[]){COUNT}, (gpuopt_dtype)(_i & 1),
                             _i & 2 ? "cpu" : NULL, &source));
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 1, (int64_t[]){COUNT}, (gpuopt_dtype)(_i >> 2 & 1),
                             _i & 8 ? "cpu" : NULL, &target));
  EXPECT_OK(gpuopt_array_assign(target, number_elements(source)));
  expect_ramp(target, 0, 1);
  gpuopt_array_release(source);
  gpuopt_array_release(target);
}
END_TEST

START_TEST(copies_are_independent_of_their_source) {
  gpuopt_array *array = make_array(GPUOPT_F64, 2, 3, (double[]){0.1, 1, 2, 3, 4, 5}), *made[5];
  EXPECT_OK(gpuopt_array_copy(array, &made[0]));
  EXPECT_OK(gpuopt_array_to(array, "auto", &made[1]));
  EXPECT_OK(gpuopt_array_reshape(array, 3, (int64_t[]){3, 1, 2}, &made[2]));
  EXPECT_OK(gpuopt_array_astype(array, GPUOPT_F32, &made[3]));
  EXPECT_OK(gpuopt_array_column(array, 1, &made[4]));
  EXPECT_OK(gpuopt_array_fill(array, -1));
  ck_assert_str_eq(gpuopt_array_device(made[1]), "cpu");
  ck_assert_int_eq(gpuopt_array_shape(made[2])[2], 2);
  ck_assert_int_eq(gpuopt_array_ndim(made[4]), 1);
  for (int i = 0; i < 3; i++) expect_result(made[i], 6, (double[]){0.1, 1, 2, 3, 4, 5});
  expect_result(made[3], 6, (double[]){0.1F, 1, 2, 3, 4, 5});
  expect_result(made[4], 2, (double[]){2, 3});
  EXPECT_FAILURE(gpuopt_array_reshape(array, 1, (int64_t[]){7}, &made[0]), GPUOPT_INVALID, "7 elements");
  EXPECT_FAILURE(gpuopt_array_column(array, 3, &made[0]), GPUOPT_INVALID, "has 3");
  EXPECT_FAILURE(gpuopt_array_to(array, "gpu", &made[0]), GPUOPT_INVALID, "\"gpu\"");
  gpuopt_array_release(array);
}
END_TEST

START_TEST(arithmetic_means_what_it_does_in_lua) {
  /* What Lua 5.4 prints for each pair. */
  static const double a[] = {7, -7, 7, -7, 5, -5, 1}, b[] = {2, 2, -2, -2, INFINITY, INFINITY, 0};
  static const double expected[][7] = {
      [GPUOPT_ADD] = {9, -5, 5, -9, INFINITY, INFINITY, 1},
      [GPUOPT_SUBTRACT] = {5, -9, 9, -5, -INFINITY, -INFINITY, 1},
      [GPUOPT_MULTIPLY] = {14, -14, -14, 14, INFINITY, -INFINITY, 0},
      [GPUOPT_DIVIDE] = {3.5, -3.5, -3.5, 3.5, 0, 0, INFINITY},
      [GPUOPT_POWER] = {49, 49, 1.0 / 49, 1.0 / 49, INFINITY, INFINITY, 1},
      [GPUOPT_MODULO] = {1, 1, -1, -1, 5, INFINITY, NAN},
      [GPUOPT_FLOOR_DIVIDE] = {3, -4, -4, 3, 0, 0, INFINITY},
  };
  /* Rounding to f32 hides the last bits of pow, in which math libraries differ. */
  double rounded[7];
  for (int i = 0; i < 7; i++) rounded[i] = (float)expected[_i][i];
  gpuopt_array *left = make_array(GPUOPT_F32, 7, 0, a), *right = make_array(GPUOPT_F32, 7, 0, b);
  expect_result(combine((gpuopt_arithmetic)_i, (gpuopt_operand){left, 0}, (gpuopt_operand){right, 0}), 7,
                rounded);
  gpuopt_array_release(left);
  gpuopt_array_release(right);
}
END_TEST

START_TEST(a_number_stands_on_either_side_unrounded) {
  gpuopt_array *array = make_array(GPUOPT_F32, 2, 0, (double[]){0x1p100, 3});
  const gpuopt_operand operand = {array, 0};
  expect_result(combine(GPUOPT_MULTIPLY, operand, (gpuopt_operand){NULL, 0x1p-200}), 2,
                (double[]){0x1p-100, 0});
  expect_result(combine(GPUOPT_SUBTRACT, (gpuopt_operand){NULL, 1}, operand), 2, (double[]){-0x1p100, -2});
  expect_result(combine(GPUOPT_POWER, operand, (gpuopt_operand){NULL, 2}), 2, (double[]){INFINITY, 9});
  expect_result(combine(GPUOPT_POWER, (gpuopt_operand){NULL, 2}, operand), 2, (double[]){INFINITY, 8});
  gpuopt_array_release(array);
}
END_TEST

START_TEST(a_result_takes_the_wider_type_and_the_gpu) {
  gpuopt_array *narrow = make_array(GPUOPT_F32, 2, 0, (double[]){1, 2}),
               *other = make_array(GPUOPT_F32, 1, 2, NULL);
  gpuopt_array *wide, *result;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 1, (int64_t[]){2}, GPUOPT_F64, "cpu", &wide));
  EXPECT_OK(gpuopt_array_fill(wide, 0.1));
  result = combine(GPUOPT_ADD, (gpuopt_operand){wide, 0}, (gpuopt_operand){narrow, 0});
  ck_assert_str_eq(gpuopt_array_device(result), fixture.device->name);
  expect_result(result, 2, (double[]){1 + 0.1, 2 + 0.1});
  EXPECT_FAILURE(
      gpuopt_array_combine(GPUOPT_ADD, (gpuopt_operand){wide, 0}, (gpuopt_operand){other, 0}, &result),
      GPUOPT_INVALID, "has shape 1x2; it needs shape 2");
  gpuopt_array_release(narrow);
  gpuopt_array_release(wide);
  gpuopt_array_release(other);
}
END_TEST

START_TEST(reductions_match_closed_forms) {
  /* Every partial sum is an integer below 2^53, so exact in f64 in any order, and far from exact in f32. */
  const double n = 100003, squares = (n - 1) * n * (2 * n - 1) / 6;
  gpuopt_array *array = number_elements(make_array((gpuopt_dtype)_i, (int64_t)n, 0, NULL));
  double dot;
  EXPECT_OK(gpuopt_array_dot(array, array, &dot));
  ck_assert_double_eq(dot, squares);
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_NORM), sqrt(squares));
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_SUM), n * (n - 1) / 2);
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_MEAN), (n - 1) / 2);
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_MIN), 0);
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_MAX), n - 1);
  EXPECT_OK(gpuopt_array_write(array, 54321, 1, (double[]){NAN}));
  for (int statistic = GPUOPT_STATISTIC_SUM; statistic <= GPUOPT_STATISTIC_NORM; statistic++)
    ck_assert_double_nan(reduce(array, (gpuopt_statistic)statistic));
  gpuopt_array_release(array);
}
END_TEST

START_TEST(a_norm_neither_overflows_nor_underflows) {
  const double unit = _i ? 0x1p1000 : 0x1p-1070;
  gpuopt_array *array = make_array(GPUOPT_F64, 2, 1, (double[]){3 * unit, -4 * unit}), *norms;
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_NORM), 5 * unit);
  EXPECT_OK(gpuopt_array_reduce_axis(array, GPUOPT_STATISTIC_NORM, 0, &norms));
  expect_result(norms, 1, (double[]){5 * unit});
  gpuopt_array_release(array);
}
END_TEST

START_TEST(an_empty_array_has_a_sum_but_no_extremes) {
  gpuopt_array *array = make_array(GPUOPT_F32, 0, 3, NULL), *sums;
  double value;
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_SUM), 0);
  ck_assert_double_eq(reduce(array, GPUOPT_STATISTIC_NORM), 0);
  EXPECT_FAILURE(gpuopt_array_reduce(array, GPUOPT_STATISTIC_MAX, &value), GPUOPT_INVALID, "array:max");
  EXPECT_FAILURE(gpuopt_array_reduce_axis(array, GPUOPT_STATISTIC_MEAN, 0, &sums), GPUOPT_INVALID,
                 "array:mean");
  EXPECT_OK(gpuopt_array_reduce_axis(array, GPUOPT_STATISTIC_SUM, 0, &sums));
  expect_result(sums, 3, (double[]){0, 0, 0});
  expect_result(combine(GPUOPT_ADD, (gpuopt_operand){array, 0}, (gpuopt_operand){NULL, 1}), 0, NULL);
  gpuopt_array_release(array);
}
END_TEST

static double plain_statistic(gpuopt_statistic statistic, double first, double step, int64_t length) {
  double sum = 0, squares = 0;
  for (int64_t k = 0; k < length; k++) {
    const double value = first + step * (double)k;
    sum += value;
    squares += value * value;
  }
  const double results[] = {sum, sum / (double)length, first, first + step * (double)(length - 1),
                            sqrt(squares)};
  return results[statistic];
}

START_TEST(each_axis_reduces_as_a_plain_loop_does) {
  const int64_t shape[3] = {_i < 5 ? 4 : 20000, 3, 2}, size = shape[0] * 6,
                strides[3] = {1, shape[0], 3 * shape[0]};
  const gpuopt_statistic statistic = (gpuopt_statistic)(_i % 5);
  gpuopt_array *array, *result;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 3, shape, GPUOPT_F32, NULL, &array));
  number_elements(array);
  double *expected = calloc((size_t)size, sizeof *expected);
  for (int axis = 0; axis < 3; axis++) {
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++)
      if (i / strides[axis] % shape[axis] == 0)
        expected[count++] = plain_statistic(statistic, (double)i, (double)strides[axis], shape[axis]);
    EXPECT_OK(gpuopt_array_reduce_axis(array, statistic, axis, &result));
    ck_assert_int_eq(gpuopt_array_shape(result)[1], axis == 2 ? 3 : 2);
    expect_result(result, count, expected);
  }
  EXPECT_FAILURE(gpuopt_array_reduce_axis(array, statistic, 3, &result), GPUOPT_INVALID, "has 3");
  free(expected);
  gpuopt_array_release(array);
}
END_TEST

START_TEST(a_sum_has_the_same_bits_on_any_thread_count) {
  double sums[3];
  for (int i = 0; i < 3; i++) {
    fixture_restart(&(gpuopt_context_options){.threads = i + 1}, NULL);
    gpuopt_array *array = make_array(GPUOPT_F64, 1000003, 0, NULL), *copy;
    EXPECT_OK(gpuopt_array_fill_random(array, 5));
    EXPECT_OK(gpuopt_array_copy(array, &copy));
    sums[i] = reduce(copy, GPUOPT_STATISTIC_SUM);
    ck_assert_double_eq(sums[i], sums[0]);
    gpuopt_array_release(array);
    gpuopt_array_release(copy);
  }
}
END_TEST

/* Fails at the first argument that reaches *user. */
static gpuopt_status difference(void *user, int64_t count, const double *const *inputs, double *results) {
  for (int64_t i = 0; i < count; i++) {
    if (inputs[0][i] >= *(const double *)user) return GPUOPT_NUMERICAL;
    results[i] = inputs[0][i] - inputs[1][i];
  }
  return GPUOPT_OK;
}

START_TEST(map_works_in_place_and_leaves_out_alone_on_failure) {
  gpuopt_array *a = number_elements(make_array(GPUOPT_F32, 40000, 0, NULL));
  gpuopt_array *b = make_array(GPUOPT_F64, 40000, 0, NULL), *wrong = make_array(GPUOPT_F64, 4, 0, NULL), *out;
  const gpuopt_array *arrays[] = {a, b};
  EXPECT_OK(gpuopt_array_fill(b, 0.1));
  EXPECT_OK(gpuopt_array_new_result(2, arrays, &out));
  EXPECT_OK(gpuopt_array_map((gpuopt_function){difference, &(double){INFINITY}, NULL}, 2, arrays, NULL, out));
  expect_ramp(out, -0.1, 1);
  EXPECT_FAILURE(gpuopt_array_map((gpuopt_function){difference, &(double){39999}, NULL}, 2, arrays, NULL, a),
                 GPUOPT_NUMERICAL, "map");
  expect_ramp(a, 0, 1);
  EXPECT_OK(gpuopt_array_map((gpuopt_function){difference, &(double){INFINITY}, NULL}, 2, arrays, NULL, b));
  expect_ramp(b, -0.1, 1);
  EXPECT_FAILURE(gpuopt_array_map((gpuopt_function){difference, NULL, NULL}, 2, arrays, NULL, wrong),
                 GPUOPT_INVALID, "map: out has shape 4");
  gpuopt_array_release(a);
  gpuopt_array_release(b);
  gpuopt_array_release(wrong);
  gpuopt_array_release(out);
}
END_TEST

START_TEST(arrays_keep_their_context_and_do_not_mix_with_anothers) {
  gpuopt_context *other;
  gpuopt_array *mine = make_array(GPUOPT_F64, 3, 0, NULL), *foreign;
  ck_assert_int_eq(gpuopt_context_new(&(gpuopt_context_options){.exec = "cpu"}, &other), GPUOPT_OK);
  ck_assert_int_eq(gpuopt_array_new(other, 1, (int64_t[]){3}, GPUOPT_F64, NULL, &foreign), GPUOPT_OK);
  gpuopt_context_release(other);
  expect_ramp(number_elements(foreign), 0, 1);
  EXPECT_FAILURE(gpuopt_array_assign(mine, foreign), GPUOPT_INVALID, "another context");
  gpuopt_array_release(mine);
  gpuopt_array_release(foreign);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_new_array_is_zero_even_in_a_used_block, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_test(tests, bad_shapes_are_refused);
  tcase_add_loop_test(tests, reads_and_writes_stay_within_their_range, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_loop_test(tests, values_survive_every_change_of_type_and_device, 0, 16);
  tcase_add_test(tests, copies_are_independent_of_their_source);
  tcase_add_loop_test(tests, arithmetic_means_what_it_does_in_lua, GPUOPT_ADD, GPUOPT_FLOOR_DIVIDE + 1);
  tcase_add_test(tests, a_number_stands_on_either_side_unrounded);
  tcase_add_test(tests, a_result_takes_the_wider_type_and_the_gpu);
  tcase_add_loop_test(tests, reductions_match_closed_forms, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_loop_test(tests, a_norm_neither_overflows_nor_underflows, 0, 2);
  tcase_add_test(tests, an_empty_array_has_a_sum_but_no_extremes);
  tcase_add_loop_test(tests, each_axis_reduces_as_a_plain_loop_does, 0, 10);
  tcase_add_test(tests, a_sum_has_the_same_bits_on_any_thread_count);
  tcase_add_test(tests, map_works_in_place_and_leaves_out_alone_on_failure);
  tcase_add_test(tests, arrays_keep_their_context_and_do_not_mix_with_anothers);
}

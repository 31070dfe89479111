/* Products, slices and labels, against plain loops. */
#include "support/arrays.h"

#include <stdlib.h>

/* Whole numbers, so that every order of summing gives the same. */
static gpuopt_array *make_factor(gpuopt_dtype dtype, int64_t rows, int64_t columns, uint64_t seed) {
  gpuopt_array *array = make_array(dtype, rows, columns, NULL);
  EXPECT_OK(gpuopt_array_fill_random(array, seed));
  double *values = read_values(array);
  for (int64_t i = 0; i < rows * columns; i++) values[i] = (int)(values[i] * 4000) - 1000;
  EXPECT_OK(gpuopt_array_write(array, 0, rows * columns, values));
  free(values);
  return array;
}

/* Rows, depth and columns: ragged and whole blocks, several stages, and several layers. */
static const int64_t products[][3] = {{1, 1, 1},     {3, 5, 2},    {128, 16, 64}, {259, 15, 67},
                                      {37, 300, 41}, {1000, 7, 1}, {1, 9001, 15}, {130, 4100, 3}};

/* The sums pass 2^24, so f32 gives these results only if it is rounded once. */
START_TEST(a_product_is_the_plain_sum_rounded_once) {
  const int64_t rows = products[_i / 3][0], depth = products[_i / 3][1], columns = products[_i / 3][2];
  const gpuopt_dtype dtype = _i % 3 == 0 ? GPUOPT_F32 : GPUOPT_F64;
  gpuopt_array *left = make_factor(_i % 3 == 2 ? GPUOPT_F64 : GPUOPT_F32, rows, depth, 1);
  gpuopt_array *right = make_factor(dtype, depth, columns, 2), *product;
  EXPECT_OK(gpuopt_array_matmul(left, right, &product));
  ck_assert_int_eq(gpuopt_array_dtype(product), dtype);
  ck_assert(gpuopt_array_shape(product)[0] == rows && gpuopt_array_shape(product)[1] == columns);
  double *a = read_values(left), *b = read_values(right), *expected = read_values(product);
  for (int64_t i = 0; i < rows * columns; i++) {
    double sum = 0;
    for (int64_t k = 0; k < depth; k++) sum += a[i % rows + k * rows] * b[k + i / rows * depth];
    expected[i] = dtype == GPUOPT_F32 ? (float)sum : sum;
  }
  expect_values(product, rows * columns, expected);
  free(a);
  free(b);
  free(expected);
  gpuopt_array_release(left);
  gpuopt_array_release(right);
  gpuopt_array_release(product);
}
END_TEST

START_TEST(a_product_lies_on_the_gpu_if_either_factor_does) {
  gpuopt_array *factors[2] = {make_array(GPUOPT_F64, 2, 2, (double[]){1, 3, 2, 4})}, *product;
  EXPECT_OK(gpuopt_array_to(factors[0], "cpu", &factors[1]));
  EXPECT_OK(gpuopt_array_matmul(factors[_i], factors[1 - _i], &product));
  ck_assert_str_eq(gpuopt_array_device(product), fixture.device->name);
  expect_values(product, 4, (double[]){7, 15, 10, 22});
  gpuopt_array_release(factors[0]);
  gpuopt_array_release(factors[1]);
  gpuopt_array_release(product);
}
END_TEST

START_TEST(a_slice_holds_its_block) {
  static const int64_t shape[] = {5000, 4, 3}, starts[] = {7, 1, 1}, counts[] = {4500, 3, 2};
  gpuopt_array *array, *slice;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, 3, shape, (gpuopt_dtype)_i, NULL, &array));
  EXPECT_OK(gpuopt_array_slice(number_elements(array), starts, counts, &slice));
  double *expected = read_values(slice), *next = expected;
  for (int k = 1; k < 3; k++)
    for (int j = 1; j < 4; j++)
      for (int i = 7; i < 4507; i++) *next++ = i + 5000 * (j + 4 * k);
  expect_values(slice, next - expected, expected);
  free(expected);
  gpuopt_array_release(slice);
  EXPECT_FAILURE(gpuopt_array_slice(array, starts, shape, &slice), GPUOPT_INVALID,
                 "5000 positions from offset 7");
  gpuopt_array_release(array);
}
END_TEST

START_TEST(labels_are_copied_and_outlive_their_first_array) {
  char last[] = "größe";
  gpuopt_array *array = make_array(GPUOPT_F64, 3, 0, NULL), *slice;
  EXPECT_OK(gpuopt_array_set_labels(array, 0, (const char *[]){"", "b", last}));
  last[0] = '?';
  EXPECT_OK(gpuopt_array_set_labels(array, 0, gpuopt_array_labels(array, 0)));
  EXPECT_FAILURE(gpuopt_array_set_labels(array, 0, (const char *[]){"a", "\xE9", "c"}), GPUOPT_INVALID,
                 "label 2 is not valid UTF-8");
  EXPECT_FAILURE(gpuopt_array_set_labels(array, 2, NULL), GPUOPT_INVALID, "axis is 2");
  EXPECT_OK(gpuopt_array_slice(array, (int64_t[]){1}, (int64_t[]){2}, &slice));
  gpuopt_array_release(array);
  ck_assert_str_eq(gpuopt_array_labels(slice, 0)[1], "größe");
  ck_assert_ptr_null(gpuopt_array_labels(slice, 1));
  gpuopt_array_release(slice);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_product_is_the_plain_sum_rounded_once, 0,
                      3 * sizeof products / sizeof *products);
  tcase_add_loop_test(tests, a_product_lies_on_the_gpu_if_either_factor_does, 0, 2);
  tcase_add_loop_test(tests, a_slice_holds_its_block, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_test(tests, labels_are_copied_and_outlive_their_first_array);
}

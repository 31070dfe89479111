#include "support/arrays.h"

#include <math.h>
#include <stdlib.h>

gpuopt_array *make_array(gpuopt_dtype dtype, int64_t rows, int64_t columns, const double *values) {
  gpuopt_array *array;
  EXPECT_OK(gpuopt_array_new(fixture.ctx, columns ? 2 : 1, (int64_t[]){rows, columns}, dtype, NULL, &array));
  if (values) EXPECT_OK(gpuopt_array_write(array, 0, gpuopt_array_size(array), values));
  return array;
}

gpuopt_grid *make_grid(gpuopt_dtype dtype, int64_t nx, int64_t ny, int64_t nz) {
  const gpuopt_grid_options options = {.dimension = nz ? 3 : 2, .cells = {nx, ny, nz}, .dtype = dtype};
  gpuopt_grid *grid;
  EXPECT_OK(gpuopt_grid_new(fixture.ctx, &options, &grid));
  return grid;
}

static double *make_ramp(int64_t count, double offset, double slope) {
  double *values = calloc((size_t)count + 1, sizeof *values);
  ck_assert_ptr_nonnull(values);
  for (int64_t i = 0; i < count; i++) values[i] = offset + slope * (double)i;
  return values;
}

gpuopt_array *number_elements(gpuopt_array *array) {
  double *values = make_ramp(gpuopt_array_size(array), 0, 1);
  EXPECT_OK(gpuopt_array_write(array, 0, gpuopt_array_size(array), values));
  free(values);
  return array;
}

double *read_values(const gpuopt_array *array) {
  double *values = make_ramp(gpuopt_array_size(array), -12345, 0);
  EXPECT_OK(gpuopt_array_read(array, 0, gpuopt_array_size(array), values));
  return values;
}

void expect_values(const gpuopt_array *array, int64_t count, const double *expected) {
  ck_assert_int_eq(gpuopt_array_size(array), count);
  double *values = read_values(array);
  /* A passing assertion writes to libcheck's log, which is too slow for every element. */
  for (int64_t i = 0; i < count; i++)
    if (values[i] != expected[i] && !(isnan(values[i]) && isnan(expected[i])))
      ck_abort_msg("element %lld is %.17g, not %.17g", (long long)i, values[i], expected[i]);
  free(values);
}

void expect_ramp(const gpuopt_array *array, double offset, double slope) {
  double *expected = make_ramp(gpuopt_array_size(array), offset, slope);
  expect_values(array, gpuopt_array_size(array), expected);
  free(expected);
}

/* Short ways to make and inspect arrays in the fixture's context. They fail the test if the engine refuses.
 */
#ifndef GPUOPT_TESTS_ARRAYS_H
#define GPUOPT_TESTS_ARRAYS_H

#include "support/harness.h"

#include <gpuopt/grid.h>

/* A plain array of rows x columns, or a flat one if `columns` is 0, on the default device. NULL gives zeros.
 */
gpuopt_array *make_array(gpuopt_dtype dtype, int64_t rows, int64_t columns, const double *values);
/* Of unit cells, on the default device. 2D if `nz` is 0. */
gpuopt_grid *make_grid(gpuopt_dtype dtype, int64_t nx, int64_t ny, int64_t nz);
/* Sets each element to its logical index, and returns the array. */
gpuopt_array *number_elements(gpuopt_array *array);

/* All elements in logical order. The caller frees them. */
double *read_values(const gpuopt_array *array);
/* The array has exactly `count` elements, which equal `expected` or are NaN where it is. */
void expect_values(const gpuopt_array *array, int64_t count, const double *expected);
/* Element i is exactly offset + slope * i. */
void expect_ramp(const gpuopt_array *array, double offset, double slope);

#endif

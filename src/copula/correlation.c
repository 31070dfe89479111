#include "copula/correlation.h"

#include "core/memory.h"

#include <math.h>

/* Two copies of an entry may differ by a unit in the sixth decimal, or by the rounding of f32. */
#define ENTRY_TOLERANCE 1.5e-6

double gpuopt_dot(int count, const double *left, const double *right) {
  double sums[8] = {0};
  int k = 0;
  for (; k + 8 <= count; k += 8)
    for (int lane = 0; lane < 8; lane++) sums[lane] += left[k + lane] * right[k + lane];
  for (; k < count; k++) sums[0] += left[k] * right[k];
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

int gpuopt_triangle_factor(int dimension, double *triangle, double least) {
  for (int i = 0; i < dimension; i++) {
    double *row = triangle + GPUOPT_TRIANGLE(i);
    for (int j = 0; j < i; j++) {
      const double *above = triangle + GPUOPT_TRIANGLE(j);
      row[j] = (row[j] - gpuopt_dot(j, row, above)) / above[j];
    }
    /* The first product is kept whole: in two dimensions, all of the cancellation is there. */
    const double left = i == 0 ? row[0] : fma(-row[0], row[0], row[i]) - gpuopt_dot(i - 1, row + 1, row + 1);
    if (!(left > least * row[i])) {
      row[i] = row[i] > 0 ? left / row[i] : 0;
      return i;
    }
    row[i] = sqrt(left);
  }
  return dimension;
}

/* Solves factor x = vector in place, where the entries before `first` are 0. */
static void substitute(int dimension, const double *factor, int first, double *vector) {
  for (int i = first; i < dimension; i++) {
    const double *row = factor + GPUOPT_TRIANGLE(i);
    vector[i] = (vector[i] - gpuopt_dot(i - first, row + first, vector + first)) / row[i];
  }
}

void gpuopt_triangle_solve(int dimension, const double *factor, double *vector) {
  substitute(dimension, factor, 0, vector);
  for (int i = dimension - 1; i >= 0; i--) {
    const double *row = factor + GPUOPT_TRIANGLE(i);
    vector[i] /= row[i];
    for (int j = 0; j < i; j++) vector[j] -= row[j] * vector[i];
  }
}

void gpuopt_triangle_unfold(int dimension, const double *triangle, double *matrix) {
  for (int i = 0; i < dimension; i++)
    for (int j = 0; j <= i; j++) matrix[i * dimension + j] = matrix[j * dimension + i] = *triangle++;
}

static gpuopt_status check_entry(gpuopt_context *ctx, const char *what, int i, int j, double value) {
  if (isnan(value))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: correlation (%d, %d) is NaN; it must be from -1 to 1", what,
                       i + 1, j + 1);
  if (i == j && fabs(value - 1) > ENTRY_TOLERANCE)
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "%s: correlation (%d, %d) is %.9g; the diagonal must be 1, so divide covariances by the "
        "standard deviations",
        what, i + 1, j + 1, value);
  if (i != j && fabs(value) > 1)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: correlation (%d, %d) is %.17g; it must be from -1 to 1",
                       what, i + 1, j + 1, value);
  return GPUOPT_OK;
}

static gpuopt_status fold(gpuopt_context *ctx, const char *what, int dimension, const double *given,
                          double *triangle) {
  for (int i = 0; i < dimension; i++)
    for (int j = i; j >= 0; j--) {
      const double lower = given[j * dimension + i], upper = given[i * dimension + j];
      gpuopt_status status = check_entry(ctx, what, j, i, upper);
      if (status == GPUOPT_OK) status = check_entry(ctx, what, i, j, lower);
      if (status != GPUOPT_OK) return status;
      if (fabs(lower - upper) > ENTRY_TOLERANCE)
        return gpuopt_fail(
            ctx, GPUOPT_INVALID,
            "%s: correlation (%d, %d) is %.9g but (%d, %d) is %.9g; the matrix must be symmetric", what,
            j + 1, i + 1, upper, i + 1, j + 1, lower);
      triangle[GPUOPT_TRIANGLE(i) + j] = i == j ? 1 : 0.5 * (lower + upper);
    }
  return GPUOPT_OK;
}

static gpuopt_status refuse_singular(gpuopt_context *ctx, const char *what, int variable) {
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "%s: the correlation matrix is singular: variable %d is a linear function of others; "
                     "leave it out, or weaken its correlations",
                     what, variable + 1);
}

/* A factor's diagonal can look sound while its matrix is singular, which the inverse's diagonal shows. */
static gpuopt_status check_inverse(gpuopt_context *ctx, const char *what, int dimension,
                                   const double *factor) {
  double *column = gpuopt_host_allocate(ctx, (size_t)dimension, sizeof *column);
  if (!column) return GPUOPT_MEMORY;
  gpuopt_status status = GPUOPT_OK;
  for (int j = dimension - 1; j >= 0 && status == GPUOPT_OK; j--) {
    for (int i = j; i < dimension; i++) column[i] = i == j;
    substitute(dimension, factor, j, column);
    if (!(gpuopt_dot(dimension - j, column + j, column + j) * GPUOPT_LEAST_VARIANCE < 1))
      status = refuse_singular(ctx, what, j);
  }
  gpuopt_host_free(ctx, column);
  return status;
}

gpuopt_status gpuopt_correlation_check(gpuopt_context *ctx, const char *what, int dimension,
                                       const double *given, double *matrix, double *factor) {
  const gpuopt_status status = fold(ctx, what, dimension, given, factor);
  if (status != GPUOPT_OK) return status;
  gpuopt_triangle_unfold(dimension, factor, matrix);
  const int last = gpuopt_triangle_factor(dimension, factor, GPUOPT_LEAST_VARIANCE);
  if (last == dimension) return check_inverse(ctx, what, dimension, factor);
  if (factor[GPUOPT_TRIANGLE(last) + last] > -ENTRY_TOLERANCE) return refuse_singular(ctx, what, last);
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "%s: the correlation matrix is not positive definite: the correlations of variable %d "
                     "contradict those among the variables before it; weaken them",
                     what, last + 1);
}

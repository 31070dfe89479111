#include "support/multivariate.h"

#include <math.h>
#include <stdlib.h>

gpuopt_copula *make_multivariate(multivariate_case description) {
  const int d = description.dimension;
  const bool elliptical = description.family <= GPUOPT_FAMILY_STUDENT;
  double *matrix = elliptical ? malloc((size_t)d * (size_t)d * sizeof *matrix) : NULL;
  for (int k = 0; matrix && k < d * d; k++) matrix[k] = pow(description.parameter, abs(k / d - k % d));
  const gpuopt_multivariate full = {description.family, d, matrix, description.df, description.parameter};
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &full, NULL, &model));
  free(matrix);
  return model;
}

gpuopt_array *draw_points(multivariate_case description, int64_t count, uint64_t seed) {
  gpuopt_copula *model = make_multivariate(description);
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_sample(model, count, seed, 0, NULL, &points));
  gpuopt_copula_release(model);
  return points;
}

double *evaluate_values(const gpuopt_copula *model, gpuopt_copula_function function,
                        const gpuopt_array *points) {
  gpuopt_array *result;
  EXPECT_OK(
      gpuopt_copula_evaluate(model, function, points, &(gpuopt_batch_options){.clip_eps = 1e-300}, &result));
  double *values = read_values(result);
  gpuopt_array_release(result);
  return values;
}

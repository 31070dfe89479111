/* Uses the engine from C alone: minimizes a C function, then fits a copula to a sample. */
#include <gpuopt/gpuopt.h>

#include <stdio.h>
#include <stdlib.h>

enum { DIMENSION = 2, OBSERVATIONS = 2000 };

/* Rosenbrock's valley, whose lowest point is (1, 1). */
static gpuopt_status valley(void *user, int64_t count, const double *points, gpuopt_de_score *scores) {
  const double steepness = *(const double *)user;
  for (int64_t i = 0; i < count; i++) {
    const double *x = points + i * DIMENSION;
    const double across = x[1] - x[0] * x[0], along = 1 - x[0];
    scores[i] = (gpuopt_de_score){.value = steepness * across * across + along * along};
  }
  return GPUOPT_OK;
}

static gpuopt_status minimize(gpuopt_context *ctx) {
  const gpuopt_de_variable variables[DIMENSION] = {{.lower = -5, .upper = 5}, {.lower = -5, .upper = 5}};
  gpuopt_de_options options = gpuopt_de_defaults();
  options.dimension = DIMENSION;
  options.variables = variables;
  double steepness = 100;
  const gpuopt_de_objective objective = {.function = valley, .user = &steepness};

  gpuopt_de *de;
  gpuopt_de_report report;
  gpuopt_status status = gpuopt_de_new(ctx, &options, &objective, &de);
  if (status == GPUOPT_OK) status = gpuopt_de_step(de, &objective, INT64_MAX);
  if (status == GPUOPT_OK) status = gpuopt_de_result(de, &objective, &report);
  if (status == GPUOPT_OK) printf("minimum at (%.4f, %.4f)\n", report.x[0], report.x[1]);
  gpuopt_de_release(de);
  return status;
}

static gpuopt_status fit(gpuopt_context *ctx) {
  const gpuopt_pair clayton = {.family = GPUOPT_FAMILY_CLAYTON, .parameters = {3}};
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.families = 1U << GPUOPT_FAMILY_GAUSSIAN | 1U << GPUOPT_FAMILY_CLAYTON | 1U << GPUOPT_FAMILY_GUMBEL;

  gpuopt_copula *truth, *fitted = NULL;
  gpuopt_array *points = NULL;
  gpuopt_status status = gpuopt_copula_new_pair(ctx, &clayton, NULL, &truth);
  if (status == GPUOPT_OK) status = gpuopt_copula_sample(truth, OBSERVATIONS, 1, 0, NULL, &points);
  if (status == GPUOPT_OK) status = gpuopt_copula_fit_pair(points, &options, &fitted);
  if (status == GPUOPT_OK) {
    const gpuopt_pair *pair = gpuopt_copula_pair(fitted);
    printf("fitted %s with theta about %.0f\n", gpuopt_family_name(pair->family), pair->parameters[0]);
  }
  gpuopt_copula_release(fitted);
  gpuopt_array_release(points);
  gpuopt_copula_release(truth);
  return status;
}

int main(void) {
  gpuopt_context *ctx;
  gpuopt_status status = gpuopt_context_new(NULL, &ctx);
  if (status == GPUOPT_OK) status = minimize(ctx);
  if (status == GPUOPT_OK) status = fit(ctx);
  if (status != GPUOPT_OK) fprintf(stderr, "%s\n", gpuopt_context_message(ctx));
  gpuopt_context_release(ctx);
  return status == GPUOPT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The local search, against functions whose minima are known. */
#include "de/polish.h"
#include "support/harness.h"

#include <math.h>

#define MAX_VARIABLES 1000

typedef struct problem {
  gpuopt_de_score (*score)(int dimension, const double *x);
  gpuopt_polish polish;
  gpuopt_de_variable variables[MAX_VARIABLES];
  double x[MAX_VARIABLES];
  gpuopt_de_score best;
  int64_t calls, strays, fail_at, stop_at;
} problem;

static gpuopt_status score_points(void *user, int64_t count, const double *points, gpuopt_de_score *scores) {
  problem *self = user;
  const int dimension = self->polish.dimension;
  for (int64_t p = 0; p < count; p++, points += dimension) {
    if (self->fail_at && self->calls == self->fail_at) return GPUOPT_IO;
    self->calls++;
    for (int i = 0; i < dimension; i++)
      self->strays += !(points[i] >= self->variables[i].lower && points[i] <= self->variables[i].upper) ||
                      (self->polish.single && points[i] != (float)points[i]);
    scores[p] = self->score(dimension, points);
  }
  return GPUOPT_OK;
}

static bool should_stop(void *user) {
  const problem *self = user;
  return self->stop_at && self->calls >= self->stop_at;
}

static void pose(problem *self, int dimension, double lower, double upper, double start, int64_t budget) {
  self->polish = (gpuopt_polish){dimension, self->variables, false, budget, score_points, self, should_stop};
  for (int i = 0; i < dimension; i++) {
    self->variables[i] = (gpuopt_de_variable){.lower = lower, .upper = upper};
    self->x[i] = start;
  }
}

/* Polishes, and checks what every outcome has in common. */
static gpuopt_status polish(void *user) {
  problem *self = user;
  int64_t evaluations = -1;
  self->calls = 0;
  self->best = self->score(self->polish.dimension, self->x);
  gpuopt_status status = gpuopt_polish_point(fixture.ctx, &self->polish, self->x, &self->best, &evaluations);
  ck_assert_int_eq(evaluations, self->calls);
  ck_assert_int_le(evaluations, self->polish.budget);
  ck_assert_int_eq(self->strays, 0);
  ck_assert_double_eq(self->best.value, self->score(self->polish.dimension, self->x).value);
  return status;
}

static gpuopt_de_score rosenbrock(int dimension, const double *x) {
  double sum = 0;
  for (int i = 0; i + 1 < dimension; i++) sum += 100 * pow(x[i + 1] - x[i] * x[i], 2) + pow(1 - x[i], 2);
  return (gpuopt_de_score){.value = sum};
}

static gpuopt_de_score bowl_at_one(int dimension, const double *x) {
  double sum = 0;
  for (int i = 0; i < dimension; i++) sum += (1 + i % 7) * (x[i] - 1) * (x[i] - 1);
  return (gpuopt_de_score){.value = sum};
}

static gpuopt_de_score decades(int dimension, const double *x) {
  (void)dimension;
  return (gpuopt_de_score){.value = pow(log10(x[0]) + 9, 2) + pow(log10(x[1] / x[0]) - 14, 2)};
}

static gpuopt_de_score slope_on_disc(int dimension, const double *x) {
  (void)dimension;
  return (gpuopt_de_score){.value = x[0] + x[1], .excess = fmax(0, x[0] * x[0] + x[1] * x[1] - 2)};
}

static gpuopt_de_score root(int dimension, const double *x) {
  (void)dimension;
  return (gpuopt_de_score){.value = sqrt(x[0])};
}

START_TEST(follows_a_curved_valley) {
  problem valley = {.score = rosenbrock};
  pose(&valley, 8, -5, 5, 0, 6000);
  EXPECT_OK(polish(&valley));
  for (int i = 0; i < 8; i++) ck_assert_double_eq_tol(valley.x[i], 1, 1e-6);
}

START_TEST(ends_by_itself) {
  problem bowl = {.score = bowl_at_one};
  pose(&bowl, 3, -5, 5, 5, INT64_MAX);
  EXPECT_OK(polish(&bowl));
  ck_assert_int_lt(bowl.calls, 5000);
  ck_assert_double_lt(bowl.best.value, 1e-24);
}

START_TEST(makes_headway_in_many_variables) {
  problem bowl = {.score = bowl_at_one};
  pose(&bowl, MAX_VARIABLES, -5, 5, 1.05, 40000);
  double first = bowl_at_one(MAX_VARIABLES, bowl.x).value;
  EXPECT_OK(polish(&bowl));
  ck_assert_double_lt(bowl.best.value, 1e-3 * first);
}

START_TEST(keeps_to_bounds_and_leaves_integers_alone) {
  problem bowl = {.score = bowl_at_one};
  pose(&bowl, 5, -3, 3, -2, 3000);
  bowl.polish.single = _i;
  bowl.variables[0].upper = 0.1; /* which f32 would round upwards */
  bowl.variables[1].integer = true;
  bowl.variables[2].lower = bowl.variables[2].upper = -2;
  EXPECT_OK(polish(&bowl));
  const double expected[] = {0.1, -2, -2, 1, 1};
  for (int i = 0; i < 5; i++) ck_assert_double_eq_tol(bowl.x[i], expected[i], 1e-5);

  pose(&bowl, 2, 2, 2, 2, 100);
  EXPECT_OK(polish(&bowl));
  ck_assert_int_eq(bowl.calls, 0);
}

START_TEST(searches_logarithms) {
  problem wide = {.score = decades};
  pose(&wide, 2, 1e-12, 1e12, 1, 500);
  wide.variables[0].logarithmic = wide.variables[1].logarithmic = true;
  EXPECT_OK(polish(&wide));
  ck_assert_double_eq_tol(wide.x[0] / 1e-9, 1, 1e-8);
  ck_assert_double_eq_tol(wide.x[1] / 1e5, 1, 1e-8);
}

START_TEST(puts_violation_before_value) {
  problem disc = {.score = slope_on_disc};
  pose(&disc, 2, -4, 4, -3, 3000);
  disc.x[1] = 0;
  EXPECT_OK(polish(&disc));
  ck_assert_double_eq(disc.best.excess, 0);
  ck_assert_double_eq_tol(disc.best.value, -2, 1e-6);
}

START_TEST(shuns_nan) {
  problem edge = {.score = root};
  pose(&edge, 1, -1, 1, 0.7, 500);
  EXPECT_OK(polish(&edge));
  ck_assert_double_lt(edge.best.value, 1e-7);
}

START_TEST(ends_at_the_budget_a_request_or_a_failure) {
  problem valley = {.score = rosenbrock};
  for (int budget = 0; budget < 20; budget++) {
    pose(&valley, 4, -5, 5, 0, budget);
    EXPECT_OK(polish(&valley));
    ck_assert_int_eq(valley.calls, budget);
  }
  ck_assert_int_gt(fail_each_allocation(polish, &valley), 0);

  valley.polish.budget = 1000;
  valley.stop_at = 50;
  EXPECT_OK(polish(&valley));
  ck_assert_int_lt(valley.calls, 70);
  valley.fail_at = 30;
  ck_assert_int_eq(polish(&valley), GPUOPT_IO);
  ck_assert_int_eq(valley.calls, 30);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, follows_a_curved_valley);
  tcase_add_test(tests, ends_by_itself);
  tcase_add_test(tests, makes_headway_in_many_variables);
  tcase_add_loop_test(tests, keeps_to_bounds_and_leaves_integers_alone, 0, 2);
  tcase_add_test(tests, searches_logarithms);
  tcase_add_test(tests, puts_violation_before_value);
  tcase_add_test(tests, shuns_nan);
  tcase_add_test(tests, ends_at_the_budget_a_request_or_a_failure);
}

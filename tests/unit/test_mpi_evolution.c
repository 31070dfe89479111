/* The DE engine through its C interface, with C objectives. On a GPU these run its ask and tell kernels. */
#include "de/settings.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include "jit/evolution_trial.h"

#include <stdlib.h>
#include <string.h>

enum { DIMENSION = 5 };

typedef struct tally {
  int64_t calls, fail_at;
} tally;

/* Least at x[j] = j / 2. */
static gpuopt_status bowl(void *user, int64_t count, const double *points, gpuopt_de_score *scores) {
  tally *seen = user;
  if (seen->fail_at > 0 && seen->calls + count > seen->fail_at) {
    seen->fail_at = 0;
    return GPUOPT_NUMERICAL;
  }
  seen->calls += count;
  for (int64_t n = 0; n < count; n++) {
    scores[n] = (gpuopt_de_score){0, 0, 0};
    for (int j = 0; j < DIMENSION; j++, points++) {
      if (!(fabs(*points) <= 3)) return GPUOPT_INVALID;
      scores[n].value += pow(*points - 0.5 * j, 2);
    }
  }
  return GPUOPT_OK;
}

static gpuopt_de_options options_of(const char *algorithm, int islands, int64_t population) {
  static const gpuopt_de_variable box[DIMENSION] = {{-3, 3, false, false},
                                                    {-3, 3, false, false},
                                                    {-3, 3, true, false},
                                                    {0.1, 3, false, true},
                                                    {-3, 3, false, false}};
  gpuopt_de_options options = gpuopt_de_defaults();
  options.dimension = DIMENSION;
  options.variables = box;
  options.algorithm = algorithm;
  options.islands = islands;
  options.population = population;
  options.migration.every = 7;
  return options;
}

typedef struct outcome {
  gpuopt_de_report report;
  double x[DIMENSION];
} outcome;

static gpuopt_status run(const gpuopt_de_options *options, tally *seen, int64_t step, outcome *result) {
  const gpuopt_de_objective objective = {bowl, seen, NULL};
  gpuopt_de *de = NULL;
  gpuopt_status status = gpuopt_de_new(fixture.ctx, options, &objective, &de);
  while (!status && !gpuopt_de_describe(de).reason)
    if ((status = gpuopt_de_step(de, &objective, step)) == GPUOPT_NUMERICAL) status = GPUOPT_OK;
  if (!status) status = gpuopt_de_result(de, &objective, &result->report);
  if (!status) memcpy(result->x, result->report.x, sizeof result->x);
  gpuopt_de_release(de);
  return status;
}

static const char *const algorithms[] = {"jso",           "lshade",   "jde",      "rand1bin",
                                         "rand2exp",      "best1bin", "best2bin", "currenttobest1bin",
                                         "randtobest1exp"};

START_TEST(every_algorithm_finds_the_bowl_within_its_budget) {
  gpuopt_de_options options = options_of(algorithms[_i], 2, 40);
  options.max_evaluations = 20011;
  tally seen = {0, 0};
  outcome result;
  EXPECT_OK(run(&options, &seen, 1000, &result));
  double calls = (double)seen.calls;
  EXPECT_OK(gpuopt_comm_allreduce(fixture.ctx, &calls, 1, GPUOPT_SUM));
  ck_assert_int_eq(result.report.evaluations, (int64_t)calls);
  ck_assert_int_le(result.report.evaluations, options.max_evaluations);
  for (int j = 0; j < DIMENSION; j++) ck_assert_double_eq_tol(result.x[j], 0.5 * j, 1e-4);
}
END_TEST

START_TEST(neither_steps_nor_ranks_nor_a_failure_change_a_run) {
  gpuopt_de_options options = options_of(algorithms[_i], 4, 70);
  options.max_generations = 34;
  outcome split, whole;
  EXPECT_OK(run(&options, &(tally){0, fixture.rank == 0 ? 1000 : 0}, 4, &split));
  options.self = true;
  EXPECT_OK(run(&options, &(tally){0, 0}, 1000, &whole));
  ck_assert_mem_eq(split.x, whole.x, sizeof split.x);
  ck_assert_int_eq(split.report.evaluations, whole.report.evaluations);
  ck_assert_int_eq(split.report.migrants, 16); /* four islands, after generations 7, 14, 21 and 28 */
}
END_TEST

/* Rows change hands among members, spares and the archive, and a slip would make two members share one. */
START_TEST(members_keep_their_own_values_through_restarts) {
  gpuopt_de_options options = options_of("jso", 2, _i == 0 ? 12 : 700);
  options.max_evaluations = 30000;
  tally seen = {0, 0};
  const gpuopt_de_objective objective = {bowl, &seen, NULL};
  gpuopt_de *de = NULL;
  EXPECT_OK(gpuopt_de_new(fixture.ctx, &options, &objective, &de));
  while (!gpuopt_de_describe(de).reason) {
    gpuopt_array *members = NULL, *values = NULL;
    EXPECT_OK(gpuopt_de_step(de, &objective, 13));
    EXPECT_OK(gpuopt_de_population(de, &members, &values));
    const int64_t count = gpuopt_array_size(values);
    ck_assert_int_eq(count, gpuopt_de_describe(de).population);
    for (int64_t n = 0; n < count; n++) {
      double x[DIMENSION], value = 0;
      gpuopt_de_score score;
      for (int j = 0; j < DIMENSION; j++) EXPECT_OK(gpuopt_array_read(members, n + j * count, 1, &x[j]));
      EXPECT_OK(gpuopt_array_read(values, n, 1, &value));
      EXPECT_OK(bowl(&seen, 1, x, &score));
      ck_assert_double_eq_tol(value, score.value, 1e-13 * (1 + value)); /* a GPU's exp is not the host's */
    }
    gpuopt_array_release(members);
    gpuopt_array_release(values);
  }
  if (_i == 0) ck_assert_int_gt(gpuopt_de_describe(de).restarts, 0);
  gpuopt_de_release(de);
}
END_TEST

START_TEST(donors_are_distinct_and_equally_likely) {
  enum { SIZE = 6, ORDERS = 5 * 4 * 3 };
  int seen[SIZE][SIZE][SIZE] = {{{0}}};
  for (unsigned order = 0; order < ORDERS; order++) {
    const unsigned draws[3] = {order % 5, order / 5 % 4, order / 20};
    int picks[6] = {2}, donors[3];
    for (int n = 0; n < 3; n++)
      donors[n] = de_pick(picks, n + 1, (unsigned)((draws[n] + 0.5) / (SIZE - 1 - n) * 4294967296.0), SIZE);
    ck_assert(donors[0] != 2 && donors[1] != 2 && donors[2] != 2);
    ck_assert(donors[0] != donors[1] && donors[0] != donors[2] && donors[1] != donors[2]);
    ck_assert_int_eq(seen[donors[0]][donors[1]][donors[2]]++, 0);
  }
}
END_TEST

static gpuopt_status short_run(void *user) {
  gpuopt_de_options options = options_of("jso", 3, 8);
  options.max_generations = 3;
  options.migration.every = 2;
  options.exec = user;
  outcome result;
  return run(&options, &(tally){0, 0}, 1, &result);
}

START_TEST(any_allocation_may_fail) { ck_assert_int_gt(fail_each_allocation(short_run, "cpu"), 10); }
END_TEST

START_TEST(the_device_may_fail_at_any_time) {
  gpuopt_status status = GPUOPT_DEVICE;
  for (int64_t operations = 0; status; operations += 3) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_device *device = mock_gpu_open(fixture.ctx);
    if (fixture.rank == 0) mock_gpu_fail_after(device, operations);
    status = short_run("cuda");
    ck_assert_msg(status == GPUOPT_DEVICE || (!status && operations > 20), "after %lld operations: %s",
                  (long long)operations, gpuopt_context_message(fixture.ctx));
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_algorithm_finds_the_bowl_within_its_budget, 0,
                      sizeof algorithms / sizeof algorithms[0]);
  tcase_add_loop_test(tests, neither_steps_nor_ranks_nor_a_failure_change_a_run, 0, 4);
  tcase_add_loop_test(tests, members_keep_their_own_values_through_restarts, 0, 2);
  tcase_add_test(tests, donors_are_distinct_and_equally_likely);
  tcase_add_test(tests, any_allocation_may_fail);
  tcase_add_test(tests, the_device_may_fail_at_any_time);
}

/* An optimizer's checkpoint through the C interface: across ranks and devices, and while things fail. */
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <gpuopt/de.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DIMENSION = 2 };

static gpuopt_status bowl(void *user, int64_t count, const double *points, gpuopt_de_score *scores) {
  (void)user;
  for (int64_t n = 0; n < count; n++, points += DIMENSION)
    scores[n] = (gpuopt_de_score){pow(points[0] - 1, 2) + pow(points[1], 2), fmax(points[0] - 0.5, 0), 0};
  return GPUOPT_OK;
}

static const gpuopt_de_objective objective = {bowl, NULL, NULL};

typedef struct bench {
  char folder[32], path[48];
  gpuopt_de_options options;
} bench;

static void open_bench(int islands, int64_t population, int64_t generations, bench *self) {
  static const gpuopt_de_variable box[DIMENSION] = {{-3, 3, false, false}, {-3, 3, false, false}};
  *self = (bench){.folder = "resume-XXXXXX", .options = gpuopt_de_defaults()};
  if (fixture.rank == 0) ck_assert_ptr_nonnull(mkdtemp(self->folder));
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, self->folder, sizeof self->folder, 0));
  snprintf(self->path, sizeof self->path, "%s/run.h5", self->folder);
  self->options.dimension = DIMENSION;
  self->options.variables = box;
  self->options.islands = islands;
  self->options.population = population;
  self->options.max_generations = generations;
  self->options.migration = (gpuopt_de_migration){2, 1, GPUOPT_DE_RING, GPUOPT_DE_OVERLAPPED};
  self->options.checkpoint.path = self->path;
}

/* Fails if a temporary file is left. */
static void close_bench(const bench *self) {
  EXPECT_OK(gpuopt_comm_barrier(fixture.ctx));
  if (fixture.rank == 0) ck_assert(remove(self->path) == 0 && rmdir(self->folder) == 0);
}

typedef struct outcome {
  int64_t generations, evaluations, gpu_evaluations, migrants;
  double sum; /* of all members' variables */
} outcome;

static gpuopt_status go_on(const gpuopt_de_options *options, int64_t generations, outcome *result) {
  gpuopt_de *de = NULL;
  gpuopt_array *members = NULL, *values = NULL;
  gpuopt_status status = gpuopt_de_new(fixture.ctx, options, &objective, &de);
  if (!status) status = gpuopt_de_step(de, &objective, generations);
  if (!status && options->checkpoint.path) status = gpuopt_de_save(de);
  if (!status && result) {
    const gpuopt_de_report report = gpuopt_de_describe(de);
    *result = (outcome){report.generations, report.evaluations, report.gpu_evaluations, report.migrants, 0};
    EXPECT_OK(gpuopt_de_population(de, &members, &values));
    const int64_t count = gpuopt_array_size(members);
    double *numbers = malloc(count * sizeof *numbers);
    EXPECT_OK(gpuopt_array_read(members, 0, count, numbers));
    for (int64_t n = 0; n < count; n++) result->sum += numbers[n] * (double)(n % 7 + 1);
    free(numbers);
  }
  gpuopt_array_release(members);
  gpuopt_array_release(values);
  gpuopt_de_release(de);
  return status;
}

static void expect_unbroken_end(gpuopt_de_options options, outcome resumed) {
  outcome whole = {0};
  options.checkpoint.path = NULL;
  EXPECT_OK(go_on(&options, 1000, &whole));
  ck_assert_int_eq(resumed.generations, whole.generations);
  ck_assert_int_eq(resumed.evaluations, whole.evaluations);
  ck_assert_int_eq(resumed.migrants, whole.migrants);
  ck_assert_double_eq(resumed.sum, whole.sum);
}

/* Two islands leave a third rank without any. The large ones take several pieces, whose ends are no island's.
 */
START_TEST(a_run_passes_from_all_ranks_to_one_and_back) {
  bench self;
  open_bench(_i == 0 ? 2 : 4, _i == 0 ? 9 : 9001, 6, &self);
  self.options.algorithm = _i == 0 ? "jso" : "jde";
  gpuopt_de_options alone = self.options;
  alone.self = true;
  outcome end = {0};
  EXPECT_OK(go_on(&self.options, 2, NULL));
  if (fixture.rank == fixture.ranks - 1) EXPECT_OK(go_on(&alone, 1, NULL));
  EXPECT_OK(gpuopt_comm_barrier(fixture.ctx));
  EXPECT_OK(go_on(&self.options, 1000, &end));
  ck_assert_int_eq(end.migrants, self.options.islands);
  expect_unbroken_end(self.options, end);
  close_bench(&self);
}
END_TEST

START_TEST(a_run_passes_from_device_to_device) {
  fixture_restart(NULL, &mock_gpu);
  bench self;
  open_bench(3, 8, 9, &self);
  self.options.algorithm = "rand1bin";
  outcome end = {0};
  for (int leg = 0; leg < 3; leg++) {
    self.options.exec = leg == 1 ? "cpu" : "cuda";
    EXPECT_OK(go_on(&self.options, 3, &end));
  }
  ck_assert_int_eq(end.evaluations, 9L * 24);
  ck_assert_int_le(end.gpu_evaluations, 6L * 24);
  expect_unbroken_end(self.options, end);
  close_bench(&self);
}
END_TEST

/* Writes, and then resumes with another limit. */
static gpuopt_status two_legs(void *user) {
  gpuopt_de_options options = ((const bench *)user)->options;
  options.checkpoint.resume = false;
  const gpuopt_status status = go_on(&options, 2, NULL);
  options.checkpoint.resume = true;
  options.max_generations++;
  return status ? status : go_on(&options, 1, NULL);
}

START_TEST(any_allocation_may_fail) {
  bench self;
  open_bench(3, 4, 2, &self);
  self.options.exec = "cpu";
  EXPECT_OK(two_legs(&self));
  ck_assert_int_gt(fail_each_allocation(two_legs, &self), 50);
  close_bench(&self);
}
END_TEST

START_TEST(a_device_that_fails_leaves_a_good_file) {
  bench self;
  open_bench(3, 6, 8, &self);
  self.options.checkpoint.every = 2;
  gpuopt_status status = GPUOPT_DEVICE;
  for (int64_t operations = 0; status; operations += 11) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_device *device = mock_gpu_open(fixture.ctx);
    if (fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(device, operations);
    self.options.exec = "cuda";
    status = go_on(&self.options, 1000, NULL);
    ck_assert_msg(status == GPUOPT_DEVICE || !status, "%s", gpuopt_context_message(fixture.ctx));
  }
  outcome end = {0};
  self.options.exec = "cpu";
  EXPECT_OK(go_on(&self.options, 1, &end));
  expect_unbroken_end(self.options, end);
  close_bench(&self);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_run_passes_from_all_ranks_to_one_and_back, 0, 2);
  tcase_add_test(tests, a_run_passes_from_device_to_device);
  tcase_add_test(tests, any_allocation_may_fail);
  tcase_add_test(tests, a_device_that_fails_leaves_a_good_file);
}

/* The execution policy and its fall-back, on the mock GPU. A fault strikes the last rank alone. */
#include "core/comm.h"
#include "support/arrays.h"
#include "support/mock_gpu.h"

#include <string.h>

enum { SIDE = 36 }; /* a cube of this side is large enough for a GPU, and splits evenly */

static bool is_last_rank(void) { return fixture.rank == fixture.ranks - 1; }

static gpuopt_status new_cube(int64_t side, const char *exec, gpuopt_grid **grid) {
  const gpuopt_grid_options options = {.dimension = 3, .cells = {side, side, side}, .exec = exec};
  return gpuopt_grid_new(fixture.ctx, &options, grid);
}

static void expect_cube_on(int64_t side, const char *exec, const char *device) {
  gpuopt_grid *grid;
  EXPECT_OK(new_cube(side, exec, &grid));
  ck_assert_str_eq(gpuopt_grid_describe(grid)->exec, device);
  gpuopt_grid_release(grid);
}

static void expect_one_warning(const char *text) {
  expect_cube_on(SIDE, "auto", "cpu");
  expect_cube_on(SIDE + 1, "auto", "cpu");
  ck_assert_int_eq(fixture.warnings, fixture.rank == 0);
  if (fixture.rank > 0) return;
  ck_assert_msg(strstr(fixture.last_warning, text) && strstr(fixture.last_warning, "going on with the CPU"),
                "%s", fixture.last_warning);
}

START_TEST(auto_picks_by_size_and_a_forced_device_does_not) {
  fixture_restart(NULL, &mock_gpu);
  expect_cube_on(SIDE, NULL, "cuda:0");
  expect_cube_on(8, NULL, "cpu");
  expect_cube_on(8, "cuda", "cuda:0");
  expect_cube_on(8, "cuda:0", "cuda:0");
  expect_cube_on(SIDE, "cpu", "cpu");
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
  expect_cube_on(8, NULL, "cuda:0");
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(bad_policies_are_refused_and_change_nothing) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_context *ctx = fixture.ctx;
  static const char *const misspelt[] = {
      "", "gpu", "CUDA", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999999999999"};
  for (size_t i = 0; i < sizeof misspelt / sizeof *misspelt; i++)
    EXPECT_FAILURE(gpuopt_context_set_exec(ctx, is_last_rank() ? misspelt[i] : "cpu"), GPUOPT_INVALID,
                   "exec is");
  EXPECT_FAILURE(gpuopt_context_set_exec(ctx, "metal"), GPUOPT_UNAVAILABLE, "Metal");
  EXPECT_FAILURE(gpuopt_context_set_exec(ctx, "cuda:1"), GPUOPT_UNAVAILABLE, "the last GPU is cuda:0");
  if (fixture.ranks > 1)
    EXPECT_FAILURE(gpuopt_context_set_exec(ctx, is_last_rank() ? "cuda" : "cpu"), GPUOPT_INVALID,
                   "every rank");
  ck_assert_str_eq(gpuopt_context_exec(ctx), "auto");
}
END_TEST

static int fail_if_asked(const char **why) {
  ck_abort_msg("the GPU was probed");
  *why = "";
  return 0;
}

START_TEST(work_for_the_cpu_never_touches_the_gpu) {
  gpuopt_backend untouchable = mock_gpu;
  untouchable.count = fail_if_asked;
  fixture_restart(NULL, &untouchable);
  expect_cube_on(8, "auto", "cpu");
  expect_cube_on(SIDE, "cpu", "cpu");
  gpuopt_array_release(make_array(GPUOPT_F64, 1000, 1000, NULL));
  EXPECT_OK(gpuopt_context_clock(fixture.ctx, &(double){0}));
}
END_TEST

START_TEST(a_missing_gpu_is_no_cause_for_a_warning) {
  const gpuopt_backend absent = mock_gpu_absent();
  fixture_restart(NULL, &absent);
  expect_cube_on(SIDE, "auto", "cpu");
  ck_assert_int_eq(fixture.warnings, 0);
  gpuopt_grid *grid;
  EXPECT_FAILURE(new_cube(SIDE, "cuda", &grid), GPUOPT_UNAVAILABLE, "the mock is absent");
  ck_assert_int_eq(gpuopt_device_count(fixture.ctx), 1);
  ck_assert_str_eq(gpuopt_device_absence(fixture.ctx), "the mock is absent");
}
END_TEST

START_TEST(a_gpu_that_will_not_open_counts_as_absent) {
  const gpuopt_backend broken = mock_gpu_broken();
  fixture_restart(NULL, is_last_rank() ? &broken : &mock_gpu);
  expect_one_warning("the mock is broken");
  gpuopt_grid *grid;
  EXPECT_FAILURE(new_cube(SIDE, "cuda", &grid), GPUOPT_UNAVAILABLE, "the mock is broken");
  ck_assert_int_eq(gpuopt_device_count(fixture.ctx), is_last_rank() ? 1 : 2);
  ck_assert_pstr_eq(gpuopt_device_absence(fixture.ctx), is_last_rank() ? "the mock is broken" : NULL);
}
END_TEST

START_TEST(ranks_that_share_a_gpu_need_room_for_the_whole_grid) {
  const size_t needed = (size_t)SIDE * SIDE * SIDE * 26 * sizeof(float);
  fixture_restart(NULL, &mock_gpu);
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
  mock_gpu_set_capacity(gpu, needed);
  expect_cube_on(SIDE, "auto", "cuda:0");
  if (is_last_rank()) mock_gpu_set_capacity(gpu, needed - 1000);
  expect_one_warning("of memory on cuda:0");
}
END_TEST

START_TEST(a_forced_gpu_that_is_too_small_gives_a_memory_error) {
  fixture_restart(NULL, &mock_gpu);
  if (is_last_rank()) mock_gpu_set_capacity(mock_gpu_open(fixture.ctx), 1000);
  gpuopt_grid *grid;
  gpuopt_array *field;
  EXPECT_OK(new_cube(SIDE, "cuda", &grid));
  EXPECT_FAILURE(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &field), GPUOPT_MEMORY, "on cuda:0");
  gpuopt_grid_release(grid);
}
END_TEST

START_TEST(after_a_gpu_is_lost_auto_goes_on_with_the_cpu) {
  fixture_restart(NULL, &mock_gpu);
  if (is_last_rank()) mock_gpu_fail_after(mock_gpu_open(fixture.ctx), 0);
  double seconds;
  ck_assert_int_eq(gpuopt_context_clock(fixture.ctx, &seconds), is_last_rank() ? GPUOPT_DEVICE : GPUOPT_OK);
  expect_one_warning("an injected fault");
  EXPECT_OK(gpuopt_context_clock(fixture.ctx, &seconds));
  gpuopt_grid *grid;
  EXPECT_FAILURE(new_cube(SIDE, "cuda", &grid), GPUOPT_DEVICE, "an injected fault");
}
END_TEST

START_TEST(a_field_goes_home_under_auto) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_grid *grid = make_grid(GPUOPT_F32, SIDE, SIDE, SIDE);
  gpuopt_array *field, *away, *home;
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &field));
  EXPECT_OK(gpuopt_array_to(field, "cpu", &away));
  EXPECT_OK(gpuopt_array_to(away, "auto", &home));
  ck_assert_str_eq(gpuopt_array_device(away), "cpu");
  ck_assert_str_eq(gpuopt_array_device(home), "cuda:0");
  gpuopt_array_release(field);
  gpuopt_array_release(away);
  gpuopt_array_release(home);
  gpuopt_grid_release(grid);
}
END_TEST

/* Gives 2 * 3 in every element of a field, by way of its sum and of a gathered copy on the host. */
static gpuopt_status compute_sixes(double *sum, double *last) {
  gpuopt_grid *grid;
  gpuopt_array *made[3] = {0};
  gpuopt_status status = new_cube(3, "cuda", &grid);
  if (status == GPUOPT_OK) status = gpuopt_field_new(grid, GPUOPT_CELLS, 1, &made[0]);
  if (status == GPUOPT_OK) status = gpuopt_array_fill(made[0], 2);
  if (status == GPUOPT_OK)
    status = gpuopt_array_combine(GPUOPT_MULTIPLY, (gpuopt_operand){made[0], 0}, (gpuopt_operand){NULL, 3},
                                  &made[1]);
  if (status == GPUOPT_OK) status = gpuopt_array_reduce(made[1], GPUOPT_STATISTIC_SUM, sum);
  if (status == GPUOPT_OK) status = gpuopt_array_gather(made[1], &made[2]);
  if (status == GPUOPT_OK) status = gpuopt_array_assign(made[0], made[2]);
  if (status == GPUOPT_OK) status = gpuopt_array_read(made[0], 26, 1, last);
  for (int i = 0; i < 3; i++) gpuopt_array_release(made[i]);
  gpuopt_grid_release(grid);
  return status;
}

START_TEST(a_gpu_lost_at_any_moment_is_a_device_error_on_all_ranks) {
  for (int operations = 0;; operations++) {
    fixture_restart(NULL, &mock_gpu);
    gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
    if (is_last_rank()) mock_gpu_fail_after(gpu, operations);
    double sum = 0, last = 0;
    const gpuopt_status status = compute_sixes(&sum, &last);
    if (gpuopt_comm_all(gpuopt_comm_world(fixture.ctx), !mock_gpu_has_failed(gpu))) {
      EXPECT_OK(status);
      ck_assert(sum == 27 * 6 && last == 6 && operations > 10);
      break;
    }
    EXPECT_FAILURE(status, GPUOPT_DEVICE, "cuda:0 has failed");
  }
}
END_TEST

START_TEST(devices_are_listed_with_the_cpu_first) {
  const int count = gpuopt_device_count(fixture.ctx);
  ck_assert_int_ge(count, fixture.device->backend->host_memory ? 1 : 2);
  ck_assert((gpuopt_device_absence(fixture.ctx) == NULL) == (count > 1));
  gpuopt_device_info info;
  for (int index = 0; index < count; index++) {
    EXPECT_OK(gpuopt_device_describe(fixture.ctx, index, &info));
    ck_assert((strcmp(info.name, "cpu") == 0) == (index == 0));
    ck_assert(info.description[0] && info.memory_available > 0 && info.memory_available <= info.memory_total);
  }
  EXPECT_FAILURE(gpuopt_device_describe(fixture.ctx, count, &info), GPUOPT_INVALID, "index is");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, auto_picks_by_size_and_a_forced_device_does_not);
  tcase_add_test(tests, bad_policies_are_refused_and_change_nothing);
  tcase_add_test(tests, work_for_the_cpu_never_touches_the_gpu);
  tcase_add_test(tests, a_missing_gpu_is_no_cause_for_a_warning);
  tcase_add_test(tests, a_gpu_that_will_not_open_counts_as_absent);
  tcase_add_test(tests, ranks_that_share_a_gpu_need_room_for_the_whole_grid);
  tcase_add_test(tests, a_forced_gpu_that_is_too_small_gives_a_memory_error);
  tcase_add_test(tests, after_a_gpu_is_lost_auto_goes_on_with_the_cpu);
  tcase_add_test(tests, a_field_goes_home_under_auto);
  tcase_add_test(tests, a_gpu_lost_at_any_moment_is_a_device_error_on_all_ranks);
  tcase_add_test(tests, devices_are_listed_with_the_cpu_first);
}

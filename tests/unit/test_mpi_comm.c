/* Communication, on any number of ranks up to MAX_RANKS. */
#include "core/comm.h"
#include "core/memory.h"
#include "support/harness.h"

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RANKS = 8 };

static gpuopt_comm *world(void) { return gpuopt_comm_world(fixture.ctx); }
static bool is_last_rank(void) { return fixture.rank == fixture.ranks - 1; }

/* With three ranks, these add up to 0 in rank order and to 1 if the first meets the last. */
static double order_sensitive_term(int rank) { return rank == 0 ? 0x1p53 : rank == 1 ? 1 : -0x1p53; }

static double order_sensitive_sum(void) {
  double sum = 0;
  for (int rank = 0; rank < fixture.ranks; rank++) sum += order_sensitive_term(rank);
  return sum;
}

START_TEST(allreduce_goes_in_rank_order_and_spreads_nan) {
  const double ranks = fixture.ranks, expected[] = {ranks * (ranks + 1) / 2, 1, ranks};
  double values[] = {fixture.rank + 1, fixture.rank == 0 ? NAN : 1, is_last_rank() ? NAN : 1,
                     order_sensitive_term(fixture.rank)};
  EXPECT_OK(gpuopt_comm_allreduce(fixture.ctx, values, 4, (gpuopt_reduction)_i));
  ck_assert_double_eq(values[0], expected[_i]);
  ck_assert(isnan(values[1]) && isnan(values[2]));
  if (_i == GPUOPT_SUM) ck_assert_double_eq(values[3], order_sensitive_sum());
}
END_TEST

START_TEST(a_long_allreduce_goes_in_pieces) {
  enum { COUNT = 1100003 };
  double *values = malloc(COUNT * sizeof *values);
  for (int i = 0; i < COUNT; i++) values[i] = i + fixture.rank;
  EXPECT_OK(gpuopt_comm_allreduce(fixture.ctx, values, COUNT, GPUOPT_MAX));
  int wrong = 0;
  for (int i = 0; i < COUNT; i++) wrong += values[i] != i + fixture.ranks - 1;
  ck_assert_int_eq(wrong, 0);
  free(values);
}
END_TEST

START_TEST(broadcast_and_allgather_deliver) {
  int value = 10 + fixture.rank, all[MAX_RANKS];
  EXPECT_OK(gpuopt_comm_allgather(fixture.ctx, &value, sizeof value, all));
  for (int rank = 0; rank < fixture.ranks; rank++) ck_assert_int_eq(all[rank], 10 + rank);
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, &value, sizeof value, fixture.ranks - 1));
  ck_assert_int_eq(value, 9 + fixture.ranks);
  EXPECT_OK(gpuopt_comm_barrier(fixture.ctx));
}
END_TEST

START_TEST(calls_that_differ_by_rank_fail_on_all) {
  gpuopt_context *ctx = fixture.ctx;
  double values[MAX_RANKS] = {0};
  EXPECT_FAILURE(gpuopt_comm_broadcast(ctx, values, 8, fixture.ranks), GPUOPT_INVALID, "root is");
  EXPECT_FAILURE(gpuopt_comm_allreduce(ctx, values, -1, GPUOPT_SUM), GPUOPT_INVALID, "count is -1");
  if (fixture.ranks == 1) return;
  EXPECT_FAILURE(gpuopt_comm_broadcast(ctx, values, 8, fixture.rank), GPUOPT_INVALID, "ranks differ");
  EXPECT_FAILURE(gpuopt_comm_allreduce(ctx, values, fixture.rank, GPUOPT_SUM), GPUOPT_INVALID,
                 "ranks differ");
  EXPECT_FAILURE(fixture.rank ? gpuopt_comm_barrier(ctx) : gpuopt_comm_allreduce(ctx, values, 1, GPUOPT_SUM),
                 GPUOPT_INVALID, "ranks differ");
}
END_TEST

START_TEST(all_ranks_get_the_lowest_failure) {
  const int first = fixture.ranks > 1;
  const gpuopt_status mine = fixture.rank < first    ? GPUOPT_OK
                             : fixture.rank == first ? gpuopt_fail(fixture.ctx, GPUOPT_IO, "first")
                                                     : gpuopt_fail(fixture.ctx, GPUOPT_MEMORY, "later");
  ck_assert_int_eq(gpuopt_comm_agree(world(), gpuopt_comm_agree(world(), mine)), GPUOPT_IO);
  ck_assert_str_eq(gpuopt_context_message(fixture.ctx), first ? "first (on rank 1)" : "first");
  EXPECT_OK(gpuopt_comm_agree(world(), GPUOPT_OK));
}
END_TEST

START_TEST(combine_adds_then_takes_maxima) {
  double values[] = {1, order_sensitive_term(fixture.rank), -fixture.rank, fixture.rank};
  EXPECT_OK(gpuopt_comm_combine(world(), fixture.device, values, 2, 2));
  ck_assert(values[0] == fixture.ranks && values[1] == order_sensitive_sum());
  ck_assert(values[2] == 0 && values[3] == fixture.ranks - 1);
}
END_TEST

static gpuopt_status concatenate_letters(void *user) {
  (void)user;
  static const char expected[] = "bccdddeeeefffffgggggghhhhhhh";
  char mine[MAX_RANKS];
  memset(mine, 'a' + fixture.rank, sizeof mine);
  void *all;
  size_t nbytes;
  const gpuopt_status status = gpuopt_comm_concatenate(world(), mine, (size_t)fixture.rank, &all, &nbytes);
  if (status != GPUOPT_OK) return status;
  ck_assert_int_eq((int)nbytes, fixture.ranks * (fixture.ranks - 1) / 2);
  ck_assert_mem_eq(all, expected, nbytes);
  gpuopt_host_free(fixture.ctx, all);
  return GPUOPT_OK;
}

START_TEST(concatenate_joins_uneven_parts) {
  ck_assert_int_eq(fail_each_allocation(concatenate_letters, NULL), 1);
}
END_TEST

/* Gives each rank a whole stack, with a plane to spare at either end, in which only its own planes are set.
 */
static void check_fetch(const int64_t *starts, int64_t plane_values, int64_t width) {
  gpuopt_device *device = fixture.device;
  const int64_t begin = starts[fixture.rank], end = starts[fixture.rank + 1], planes = starts[fixture.ranks];
  const int64_t count = (planes + 2) * plane_values;
  const size_t nbytes = (size_t)count * sizeof(int32_t);
  int32_t *host = malloc(nbytes), *stack = gpuopt_block_allocate(device, nbytes);
  for (int64_t i = 0; i < count; i++) {
    const int64_t plane = i / plane_values - 1;
    host[i] = plane >= begin && plane < end ? (int32_t)i : -1;
  }
  device->backend->upload(device->queue, stack, host, nbytes);
  gpuopt_comm_fetch_planes(world(), device, starts, (size_t)plane_values * sizeof *stack, width,
                           stack + (begin + 1) * plane_values);
  device->backend->download(device->queue, host, stack, nbytes);
  int64_t wrong = 0;
  for (int64_t i = 0; i < count; i++) {
    const int64_t plane = i / plane_values - 1;
    const bool fetched = plane >= 0 && plane < planes && plane >= begin - width && plane < end + width;
    wrong += host[i] != (fetched ? i : -1);
  }
  ck_assert_msg(wrong == 0, "planes %d to %d of %d, width %d", (int)begin, (int)end, (int)planes, (int)width);
  gpuopt_block_free(device, stack);
  free(host);
}

START_TEST(planes_arrive_for_every_split_and_width) {
  /* The first three ranks get 0, 1 or 2 planes each, in every combination. */
  for (int split = 0; split < 27; split++) {
    int64_t starts[MAX_RANKS + 1] = {0};
    for (int rank = 0, digits = split; rank < fixture.ranks; rank++, digits /= 3)
      starts[rank + 1] = starts[rank] + digits % 3;
    for (int64_t width = 0; width <= starts[fixture.ranks]; width++) check_fetch(starts, 5, width);
  }
}
END_TEST

START_TEST(large_planes_arrive_in_pieces) {
  /* Two planes fill one piece and start another, so the transfers of one round end at different times. */
  const int64_t starts[MAX_RANKS + 1] = {0, 1, 3, 5, 6, 7, 8, 9, 10};
  check_fetch(starts, 600001, 2);
}
END_TEST

START_TEST(one_ranks_stop_request_reaches_all) {
  ck_assert(!gpuopt_context_stop_requested(fixture.ctx));
  if (is_last_rank()) gpuopt_context_request_stop(fixture.ctx);
  ck_assert(gpuopt_context_stop_requested(fixture.ctx));
}
END_TEST

START_TEST(one_ranks_bad_option_fails_the_context_on_all) {
  gpuopt_context *ctx;
  const gpuopt_context_options options = {.threads = is_last_rank() ? -1 : 1};
  ck_assert_int_eq(gpuopt_context_new(&options, &ctx), GPUOPT_INVALID);
  ck_assert_ptr_nonnull(strstr(gpuopt_context_message(ctx), "threads is -1"));
  gpuopt_context_release(ctx);
}
END_TEST

START_TEST(ranks_share_the_cores_they_may_run_on) {
  cpu_set_t allowed;
  ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  double cores[] = {CPU_COUNT(&allowed), 0};
  unsetenv("OMP_NUM_THREADS");
  fixture_restart(NULL, NULL);
  cores[1] = gpuopt_context_threads(fixture.ctx);
  ck_assert(cores[1] >= 1 && cores[1] <= cores[0]);
  EXPECT_OK(gpuopt_comm_allreduce(fixture.ctx, cores, 2, GPUOPT_SUM));
  ck_assert_double_le(cores[1], fmax(fixture.ranks, (double)sysconf(_SC_NPROCESSORS_ONLN)));
}
END_TEST

START_TEST(a_context_keeps_to_the_communicator_it_is_given) {
  MPI_Comm half = MPI_COMM_WORLD;
  gpuopt_context *ctx;
  const gpuopt_context_options options = {.mpi_comm = &half, .exec = "cpu"};
  int running;
  MPI_Initialized(&running);
  if (running) MPI_Comm_split(MPI_COMM_WORLD, fixture.rank % 2, 0, &half);
  ck_assert_int_eq(gpuopt_context_new(&options, &ctx), running ? GPUOPT_OK : GPUOPT_INVALID);
  if (running) {
    MPI_Comm_free(&half);
    double members = 1;
    ck_assert_int_eq(gpuopt_comm_allreduce(ctx, &members, 1, GPUOPT_SUM), GPUOPT_OK);
    ck_assert_int_eq((int)members, (fixture.ranks + 1 - fixture.rank % 2) / 2);
    ck_assert_int_eq(gpuopt_comm_rank(ctx), fixture.rank / 2);
  }
  gpuopt_context_release(ctx);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, allreduce_goes_in_rank_order_and_spreads_nan, GPUOPT_SUM, GPUOPT_MAX + 1);
  tcase_add_test(tests, a_long_allreduce_goes_in_pieces);
  tcase_add_test(tests, broadcast_and_allgather_deliver);
  tcase_add_test(tests, calls_that_differ_by_rank_fail_on_all);
  tcase_add_test(tests, all_ranks_get_the_lowest_failure);
  tcase_add_test(tests, combine_adds_then_takes_maxima);
  tcase_add_test(tests, concatenate_joins_uneven_parts);
  tcase_add_test(tests, planes_arrive_for_every_split_and_width);
  tcase_add_test(tests, large_planes_arrive_in_pieces);
  tcase_add_test(tests, one_ranks_stop_request_reaches_all);
  tcase_add_test(tests, one_ranks_bad_option_fails_the_context_on_all);
  tcase_add_test(tests, ranks_share_the_cores_they_may_run_on);
  tcase_add_test(tests, a_context_keeps_to_the_communicator_it_is_given);
}

/* Packets carry their island and round, so every inbox shows where it came from. */
#include "common/peer.h"
#include "core/internal.h"
#include "de/migration.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ISLANDS = 7, MAX_RANKS = 3, ROUNDS = 9, SPLITS = 4, STRATEGIES = 4 };

typedef struct packet {
  int64_t island, round, check;
} packet;

/* By ranks: even, uneven, and with ranks that have no islands. */
static const int64_t splits[MAX_RANKS][SPLITS][MAX_RANKS + 1] = {
    {{0, 7}, {0, 7}, {0, 7}, {0, 7}},
    {{0, 4, 7}, {0, 1, 7}, {0, 0, 7}, {0, 7, 7}},
    {{0, 3, 5, 7}, {0, 1, 6, 7}, {0, 2, 2, 7}, {0, 0, 7, 7}}};

static gpuopt_migration_plan plan_of(gpuopt_de_strategy strategy, gpuopt_de_topology topology, int split) {
  return (gpuopt_migration_plan){.comm = gpuopt_comm_world(fixture.ctx),
                                 .device = fixture.device,
                                 .starts = splits[fixture.ranks - 1][split],
                                 .packet_nbytes = sizeof(packet),
                                 .topology = topology,
                                 .strategy = strategy,
                                 .seed = 5};
}

/* Fills `senders`, for this rank's islands, or gives false if nothing arrives. */
static bool exchange(gpuopt_migration *migration, const gpuopt_migration_plan *plan, int64_t round,
                     int64_t senders[ISLANDS]) {
  const gpuopt_device *device = plan->device;
  const int64_t first = plan->starts[plan->comm->rank], end = plan->starts[plan->comm->rank + 1];
  const size_t nbytes = (size_t)(end - first) * sizeof(packet);
  packet packets[ISLANDS + 1] = {{0}};
  for (int64_t i = first; i < end; i++) packets[i] = (packet){i, round, ~(i * round)};
  device->backend->upload(device->queue, gpuopt_migration_outbox(migration), packets + first, nbytes);
  const void *inbox;
  EXPECT_OK(gpuopt_migration_exchange(migration, round, &inbox));
  /* Neither refilling the outbox nor settling may touch what has arrived, or is under way. */
  device->backend->zero(device->queue, gpuopt_migration_outbox(migration), nbytes);
  if (round % 3 == 0) gpuopt_migration_settle(migration);
  if (!inbox) return false;
  device->backend->download(device->queue, packets + first, inbox, nbytes);
  for (int64_t i = first; i < end; i++) {
    ck_assert_int_eq(packets[i].round, round - (plan->strategy == GPUOPT_DE_OVERLAPPED));
    ck_assert_int_eq(packets[i].check, ~(packets[i].island * packets[i].round));
    senders[i] = packets[i].island;
  }
  return true;
}

static void finish(gpuopt_migration *migration) {
  gpuopt_migration_settle(migration);
  gpuopt_migration_release(migration);
}

/* The shifts of rounds 1 to ROUNDS, as one rank with all the islands sees them. */
static void find_shifts(gpuopt_de_topology topology, uint64_t seed, int64_t shifts[ROUNDS + 1]) {
  gpuopt_migration_plan plan = plan_of(GPUOPT_DE_STAGED, topology, 0);
  plan.comm = gpuopt_comm_self(fixture.ctx);
  plan.starts = splits[0][0];
  plan.seed = seed;
  gpuopt_migration *migration;
  EXPECT_OK(gpuopt_migration_new(&plan, &migration));
  shifts[0] = 0;
  for (int64_t round = 1; round <= ROUNDS; round++) {
    int64_t senders[ISLANDS] = {0};
    ck_assert(exchange(migration, &plan, round, senders));
    shifts[round] = (ISLANDS - senders[0]) % ISLANDS;
    ck_assert(topology == GPUOPT_DE_RING ? shifts[round] == 1 : shifts[round] != 0);
  }
  ck_assert_int_eq(gpuopt_migration_bytes_sent(migration), 0);
  finish(migration);
}

/* Gives the strategy that was in use. */
static const char *check_rounds(gpuopt_migration_plan plan) {
  int64_t shifts[ROUNDS + 1], crossings = 0;
  find_shifts(plan.topology, plan.seed, shifts);
  const int64_t first = plan.starts[fixture.rank], end = plan.starts[fixture.rank + 1];
  const int delay = plan.strategy == GPUOPT_DE_OVERLAPPED;
  gpuopt_migration *migration;
  EXPECT_OK(gpuopt_migration_new(&plan, &migration));
  for (int64_t round = 1; round <= ROUNDS; round++) {
    int64_t senders[ISLANDS] = {0};
    ck_assert_int_eq(exchange(migration, &plan, round, senders), round > delay);
    for (int64_t i = first; i < end; i++) {
      if (round > delay) ck_assert_int_eq((senders[i] + shifts[round - delay]) % ISLANDS, i);
      const int64_t receiver = (i + shifts[round]) % ISLANDS;
      crossings += receiver < first || receiver >= end;
    }
  }
  ck_assert_int_eq(gpuopt_migration_bytes_sent(migration), crossings * (int64_t)sizeof(packet));
  const char *strategy = gpuopt_migration_strategy(migration);
  finish(migration);
  return strategy;
}

START_TEST(every_island_gets_its_packet) {
  static const char *const names[STRATEGIES] = {"direct", "staged", "overlapped", "hierarchical"};
  const char *used = "";
  for (int split = 0; split < SPLITS; split++) {
    check_rounds(plan_of(_i, GPUOPT_DE_RING, split));
    used = check_rounds(plan_of(_i, GPUOPT_DE_RANDOM, split));
  }
  const bool fell_back = _i == GPUOPT_DE_DIRECT && strcmp(used, "direct") != 0;
  ck_assert_str_eq(used, fell_back ? "staged" : names[_i]);
  if (_i == GPUOPT_DE_DIRECT && !fixture.device->backend->peer) ck_assert(fell_back);
  ck_assert_int_eq(fixture.warnings, fell_back && fixture.ranks > 1 && fixture.rank == 0);
  if (fixture.warnings) ck_assert_ptr_nonnull(strstr(fixture.last_warning, "staged"));
}
END_TEST

START_TEST(random_shifts_follow_round_and_seed) {
  int64_t shifts[ROUNDS + 1], others[ROUNDS + 1];
  find_shifts(GPUOPT_DE_RANDOM, 1, shifts);
  find_shifts(GPUOPT_DE_RANDOM, 2, others);
  ck_assert_mem_ne(shifts, others, sizeof shifts);
  ck_assert_mem_ne(shifts + 1, shifts + 2, (ROUNDS - 1) * sizeof *shifts);
}
END_TEST

/* Even and odd ranks pose as two nodes. */
START_TEST(hierarchical_rounds_stay_on_a_node) {
  static const int64_t within_node[MAX_RANKS][ISLANDS] = {
      {6, 0, 1, 2, 3, 4, 5}, {3, 0, 1, 2, 6, 4, 5}, {6, 0, 1, 4, 3, 2, 5}};
  fixture.ctx->link.machine = (uint64_t)fixture.rank % 2;
  const gpuopt_migration_plan plan = plan_of(GPUOPT_DE_HIERARCHICAL, GPUOPT_DE_RING, 0);
  gpuopt_migration *migration;
  EXPECT_OK(gpuopt_migration_new(&plan, &migration));
  for (int64_t round = 1; round <= ROUNDS; round++) {
    int64_t senders[ISLANDS] = {0};
    ck_assert(exchange(migration, &plan, round, senders));
    for (int64_t i = plan.starts[fixture.rank]; i < plan.starts[fixture.rank + 1]; i++)
      ck_assert_int_eq(senders[i], within_node[round % 4 == 0 ? 0 : fixture.ranks - 1][i]);
  }
  finish(migration);
}
END_TEST

START_TEST(a_lone_island_does_not_get_its_own_packet) {
  fixture.ctx->link.machine = (uint64_t)fixture.rank;
  const gpuopt_migration_plan plan = plan_of(GPUOPT_DE_HIERARCHICAL, GPUOPT_DE_RANDOM, 1);
  gpuopt_migration *migration;
  EXPECT_OK(gpuopt_migration_new(&plan, &migration));
  for (int64_t round = 1, senders[ISLANDS]; round <= ROUNDS; round++)
    ck_assert_int_eq(exchange(migration, &plan, round, senders), fixture.ranks == 1 || round % 4 == 0);
  finish(migration);
}
END_TEST

/* A GPU whose blocks are files in memory, which other ranks can map. Each starts with a label. */

enum { SHARED_NBYTES = 8192 };

static char *map_file(int descriptor) {
  char *start = mmap(NULL, SHARED_NBYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return start == MAP_FAILED ? NULL : start + GPUOPT_BLOCK_SLACK;
}

static int *label_of(void *block) { return (int *)((char *)block - GPUOPT_BLOCK_SLACK); }

static void *shared_allocate(gpuopt_queue *queue, size_t nbytes) {
  (void)queue;
  const int descriptor = memfd_create("block", 0);
  ck_assert(nbytes < SHARED_NBYTES / 2 && ftruncate(descriptor, SHARED_NBYTES) == 0);
  char *block = map_file(descriptor);
  if (block) *label_of(block) = descriptor;
  return block;
}

static void shared_unmap(gpuopt_queue *queue, void *block) {
  (void)queue;
  munmap(label_of(block), SHARED_NBYTES);
}

static void shared_deallocate(gpuopt_queue *queue, void *block) {
  close(*label_of(block));
  shared_unmap(queue, block);
}

static bool shared_share(gpuopt_queue *queue, void *block, gpuopt_peer_handle *handle) {
  (void)queue;
  *handle = (gpuopt_peer_handle){{0}};
  snprintf((char *)handle->bytes, sizeof handle->bytes, "/proc/%d/fd/%d", getpid(), *label_of(block));
  return true;
}

static void *shared_map(gpuopt_queue *queue, const gpuopt_peer_handle *handle) {
  (void)queue;
  const int descriptor = open((const char *)handle->bytes, O_RDWR);
  char *block = map_file(descriptor);
  close(descriptor);
  return block;
}

static void *map_unless_last(gpuopt_queue *queue, const gpuopt_peer_handle *handle) {
  return fixture.rank == fixture.ranks - 1 ? NULL : shared_map(queue, handle);
}

static void use_gpu(const gpuopt_backend *gpu) {
  fixture_restart(NULL, gpu);
  fixture.device = mock_gpu_open(fixture.ctx);
}

static void use_sharing_gpu(const gpuopt_peer_backend *peer) {
  gpuopt_backend gpu = mock_gpu;
  gpu.allocate = shared_allocate;
  gpu.deallocate = shared_deallocate;
  gpu.copy = gpu.upload = gpu.download = gpuopt_cpu_backend.copy;
  gpu.zero = gpuopt_cpu_backend.zero;
  gpu.peer = peer;
  use_gpu(&gpu);
}

static const gpuopt_peer_backend sharing = {shared_share, shared_map, shared_unmap};

START_TEST(direct_copies_between_devices) {
  use_sharing_gpu(&sharing);
  for (int split = 0; split < SPLITS; split++) {
    const char *used = check_rounds(plan_of(GPUOPT_DE_DIRECT, GPUOPT_DE_RANDOM, split));
    ck_assert_str_eq(used, "direct");
  }
  ck_assert_int_eq(fixture.warnings, 0);
}
END_TEST

START_TEST(direct_says_why_it_is_staged) {
  static const gpuopt_peer_backend refusing = {shared_share, map_unless_last, shared_unmap};
  use_sharing_gpu(_i ? &sharing : &refusing);
  if (_i) fixture.ctx->link.machine = (uint64_t)fixture.rank;
  const char *used = check_rounds(plan_of(GPUOPT_DE_DIRECT, GPUOPT_DE_RING, 0));
  ck_assert_str_eq(used, fixture.ranks > 1 ? "staged" : "direct");
  if (fixture.ranks > 1 && fixture.rank == 0)
    ck_assert_ptr_nonnull(strstr(fixture.last_warning, _i ? "several nodes" : "cannot reach"));
}
END_TEST

START_TEST(all_ranks_learn_of_a_failed_device) {
  if (_i == GPUOPT_DE_DIRECT)
    use_sharing_gpu(&sharing);
  else
    use_gpu(&mock_gpu);
  const gpuopt_migration_plan plan = plan_of(_i, GPUOPT_DE_RING, 0);
  gpuopt_migration *migration;
  EXPECT_OK(gpuopt_migration_new(&plan, &migration));
  if (fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(fixture.device, 0);
  const void *inbox;
  if (_i == GPUOPT_DE_OVERLAPPED) EXPECT_OK(gpuopt_migration_exchange(migration, 1, &inbox));
  EXPECT_FAILURE(gpuopt_migration_exchange(migration, 2, &inbox), GPUOPT_DEVICE, "injected");
  ck_assert_ptr_null(inbox);
  finish(migration);
}
END_TEST

static gpuopt_status make_migration(void *plan) {
  gpuopt_migration *migration;
  const gpuopt_status status = gpuopt_migration_new(plan, &migration);
  gpuopt_migration_release(migration);
  return status;
}

START_TEST(a_refused_allocation_leaks_nothing) {
  gpuopt_migration_plan plan = plan_of(_i, GPUOPT_DE_RING, 0);
  ck_assert_int_gt(fail_each_allocation(make_migration, &plan), 3);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_island_gets_its_packet, 0, STRATEGIES);
  tcase_add_test(tests, random_shifts_follow_round_and_seed);
  tcase_add_test(tests, hierarchical_rounds_stay_on_a_node);
  tcase_add_test(tests, a_lone_island_does_not_get_its_own_packet);
  tcase_add_test(tests, direct_copies_between_devices);
  tcase_add_loop_test(tests, direct_says_why_it_is_staged, 0, 2);
  tcase_add_loop_test(tests, all_ranks_learn_of_a_failed_device, 0, STRATEGIES);
  tcase_add_loop_test(tests, a_refused_allocation_leaks_nothing, 0, STRATEGIES);
}

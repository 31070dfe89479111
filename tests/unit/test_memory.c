/* Accounting, limits and the pool. */
#include "core/memory.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <string.h>

#define MIB ((size_t)1 << 20)

static size_t used(void) { return gpuopt_context_memory(fixture.ctx).used; }

static gpuopt_device *restart_on_mock(size_t memory_limit) {
  fixture_restart(&(gpuopt_context_options){.memory_limit = memory_limit}, &mock_gpu);
  return mock_gpu_open(fixture.ctx);
}

START_TEST(used_and_peak_follow_the_blocks) {
  void *a = gpuopt_block_allocate(fixture.device, 3 * MIB), *b = gpuopt_block_allocate(fixture.device, 1001);
  void *empty = gpuopt_block_allocate(fixture.device, 0);
  ck_assert(a && b && empty && (uintptr_t)a % GPUOPT_BLOCK_SLACK == 0 &&
            (uintptr_t)b % GPUOPT_BLOCK_SLACK == 0);
  ck_assert_uint_eq(used(), 3 * MIB + 1001);
  gpuopt_block_free(fixture.device, a);
  ck_assert_uint_eq(used(), 1001);
  ck_assert_uint_eq(gpuopt_context_memory(fixture.ctx).peak, 3 * MIB + 1001);
  gpuopt_block_free(fixture.device, b);
  gpuopt_block_free(fixture.device, empty);
  gpuopt_block_free(fixture.device, NULL);
}
END_TEST

START_TEST(host_lists_start_zeroed_and_survive_a_failed_resize) {
  gpuopt_context *ctx = fixture.ctx;
  int *list = gpuopt_host_allocate(ctx, 3, sizeof *list);
  ck_assert_mem_eq(list, ((int[]){0, 0, 0}), 3 * sizeof *list);
  list[2] = 7;
  list = gpuopt_host_resize(ctx, list, 100000, sizeof *list);
  ck_assert_uint_ge(used(), 100000 * sizeof *list);
  ck_assert_ptr_null(gpuopt_host_resize(ctx, list, SIZE_MAX / 2 + 2, 2)); /* the product wraps round to 2 */
  ck_assert_int_eq(list[2], 7);
  list = gpuopt_host_resize(ctx, list, 3, sizeof *list);
  ck_assert(list[2] == 7 && used() < 100);
  gpuopt_host_free(ctx, list);
}
END_TEST

START_TEST(the_limit_covers_host_and_device_together) {
  gpuopt_device *gpu = restart_on_mock(5000000), *host = gpuopt_device_host(fixture.ctx);
  void *block = gpuopt_block_allocate(gpu, 3000000);
  EXPECT_OK(gpuopt_memory_require(host, 2000000, "solve"));
  EXPECT_FAILURE(
      gpuopt_memory_require(host, 2500000, "solve"), GPUOPT_MEMORY,
      "solve: needs 2.5 MB (2500000 bytes) of memory on cpu, but 2 MB (2000000 bytes) are available");
  ck_assert_ptr_null(gpuopt_block_allocate(host, 2000001));
  ck_assert_ptr_nonnull(strstr(gpuopt_context_message(fixture.ctx), "raise the memory limit"));
  ck_assert_ptr_null(gpuopt_host_allocate(fixture.ctx, 2000001, 1));
  gpuopt_block_free(gpu, block);
  EXPECT_OK(gpuopt_memory_require(gpu, 5000000, "solve"));
}
END_TEST

START_TEST(more_than_the_device_has_is_refused_and_does_no_harm) {
  gpuopt_device *device = fixture.device;
  gpuopt_device_info info;
  device->backend->describe(device->queue, &info);
  EXPECT_FAILURE(gpuopt_memory_require(device, 1e30, "solve"), GPUOPT_MEMORY, "1e+30 bytes");
  ck_assert_ptr_null(gpuopt_block_allocate(device, info.memory_total + 1));
  ck_assert_ptr_null(gpuopt_block_borrow(device, SIZE_MAX));
  void *block = gpuopt_block_allocate(device, MIB);
  device->backend->zero(device->queue, block, MIB);
  device->backend->wait(device->queue);
  EXPECT_OK(gpuopt_device_status(device));
  gpuopt_block_free(device, block);
}
END_TEST

START_TEST(a_repeating_pattern_stops_allocating) {
  gpuopt_device *gpu = restart_on_mock(0);
  for (int step = 0; step < 5; step++) {
    void *vectors[] = {gpuopt_block_borrow(gpu, 3 * MIB), gpuopt_block_borrow(gpu, 3 * MIB)};
    gpuopt_block_free(gpu, vectors[0]);
    gpuopt_block_free(gpu, vectors[1]);
    void *field = gpuopt_block_borrow(gpu, MIB), *list = gpuopt_block_borrow(gpu, 100);
    ck_assert((field == vectors[0] || field == vectors[1]) && list != vectors[0] && list != vectors[1]);
    gpuopt_block_free(gpu, field);
    gpuopt_block_free(gpu, list);
  }
  ck_assert_int_eq(mock_gpu_allocations(gpu), 3);
}
END_TEST

START_TEST(idle_blocks_stay_within_the_peak) {
  gpuopt_device *gpu = restart_on_mock(0);
  for (size_t i = 0; i < (size_t)2 * GPUOPT_POOL_MAX_IDLE; i++) {
    gpuopt_block_free(gpu, gpuopt_block_allocate(gpu, i < 8 ? 10 * MIB + i : i));
    ck_assert_uint_le(mock_gpu_held(gpu), gpuopt_context_memory(fixture.ctx).peak + GPUOPT_POOL_ALLOWANCE);
  }
}
END_TEST

START_TEST(idle_blocks_give_way_when_memory_is_short) {
  gpuopt_device *gpu = restart_on_mock(_i ? 5 * MIB : 0);
  if (!_i) mock_gpu_set_capacity(gpu, 5 * MIB);
  gpuopt_block_free(gpu, gpuopt_block_allocate(gpu, 3 * MIB));
  ck_assert_uint_eq(gpuopt_memory_available(gpu), 5 * MIB);
  void *block = gpuopt_block_allocate(gpu, 4 * MIB);
  ck_assert(block && mock_gpu_held(gpu) == 4 * MIB);
  gpuopt_block_free(gpu, block);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, used_and_peak_follow_the_blocks);
  tcase_add_test(tests, host_lists_start_zeroed_and_survive_a_failed_resize);
  tcase_add_test(tests, the_limit_covers_host_and_device_together);
  tcase_add_test(tests, more_than_the_device_has_is_refused_and_does_no_harm);
  tcase_add_test(tests, a_repeating_pattern_stops_allocating);
  tcase_add_test(tests, idle_blocks_stay_within_the_peak);
  tcase_add_loop_test(tests, idle_blocks_give_way_when_memory_is_short, 0, 2);
}

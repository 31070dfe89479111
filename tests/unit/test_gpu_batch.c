/* Where batches of a copula run, and where their results lie. */
#include "core/array.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <gpuopt/copula.h>

enum { ROWS = 20001 };

static gpuopt_copula *new_pair(gpuopt_family family, double first, double second) {
  gpuopt_copula *model;
  EXPECT_OK(gpuopt_copula_new_pair(fixture.ctx, &(gpuopt_pair){family, 0, {first, second}}, NULL, &model));
  return model;
}

static gpuopt_array *sample_on(const gpuopt_copula *model, int64_t count, const char *exec) {
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_sample(model, count, 3, 11, exec, &points));
  return points;
}

static gpuopt_array *transform_on(const gpuopt_copula *model, const gpuopt_array *points, const char *exec) {
  gpuopt_array *result;
  EXPECT_OK(gpuopt_copula_evaluate(model, GPUOPT_COPULA_ROSENBLATT, points,
                                   &(gpuopt_batch_options){exec, 1e-12}, &result));
  return result;
}

/* Releases `got`. */
static void expect_same(gpuopt_array *got, const char *device, const gpuopt_array *wanted) {
  gpuopt_array *difference;
  double norm;
  ck_assert_str_eq(gpuopt_array_device(got), device);
  EXPECT_OK(gpuopt_array_combine(GPUOPT_SUBTRACT, (gpuopt_operand){.array = got},
                                 (gpuopt_operand){.array = wanted}, &difference));
  EXPECT_OK(gpuopt_array_reduce(difference, GPUOPT_STATISTIC_NORM, &norm));
  ck_assert_double_lt(norm, 1e-10);
  gpuopt_array_release(difference);
  gpuopt_array_release(got);
}

START_TEST(results_lie_where_the_points_do) {
  gpuopt_copula *model = new_pair(GPUOPT_FAMILY_BB1, 0.8, 1.7);
  gpuopt_array *on_host = sample_on(model, ROWS, "cpu"), *on_gpu = sample_on(model, ROWS, "cuda");
  gpuopt_array *wanted = transform_on(model, on_host, "cpu");
  const char *gpu = fixture.device->name;
  expect_same(transform_on(model, on_host, "cuda"), "cpu", wanted);
  expect_same(transform_on(model, on_gpu, "cuda"), gpu, wanted);
  expect_same(transform_on(model, on_gpu, "auto"), gpu, wanted);
  expect_same(transform_on(model, on_gpu, "cpu"), gpu, wanted);
  expect_same(sample_on(model, ROWS, "auto"), "cpu", on_host);
  expect_same(on_gpu, gpu, on_host);
  gpuopt_array_release(on_host);
  gpuopt_array_release(wanted);
  gpuopt_copula_release(model);
}
END_TEST

START_TEST(batches_larger_than_the_gpu_go_through_it_in_chunks) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
  gpuopt_copula *model = new_pair(GPUOPT_FAMILY_BB1, 0.8, 1.7);
  gpuopt_array *points = sample_on(model, ROWS, "cpu"), *wanted = transform_on(model, points, "cpu");
  mock_gpu_set_capacity(gpu, ROWS * sizeof(double) / 2);
  expect_same(sample_on(model, ROWS, "cuda"), "cpu", points);
  expect_same(transform_on(model, points, "cuda"), "cpu", wanted);
  ck_assert_int_gt(mock_gpu_allocations(gpu), 0);
  gpuopt_array_release(points);
  gpuopt_array_release(wanted);
  gpuopt_copula_release(model);
}
END_TEST

static gpuopt_status note_device(void *user, gpuopt_device *device) {
  *(gpuopt_device **)user = device;
  void *block = device->backend->allocate(device->queue, 8);
  if (block) device->backend->deallocate(device->queue, block);
  return gpuopt_device_status(device);
}

START_TEST(auto_goes_on_with_the_cpu_whenever_the_gpu_fails) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx), *host = gpuopt_device_host(fixture.ctx), *used = NULL;
  const gpuopt_demand large = {.operation = "job", .gpu_pays = true};
  mock_gpu_fail_after(gpu, _i);
  EXPECT_OK(gpuopt_device_attempt(host, "auto", large, note_device, &used));
  ck_assert_ptr_eq(used, mock_gpu_has_failed(gpu) ? host : gpu);
  ck_assert_int_eq(fixture.warnings, mock_gpu_has_failed(gpu));
  mock_gpu_fail_after(gpu, 0);
  EXPECT_FAILURE(gpuopt_device_attempt(host, "cuda", large, note_device, &used), GPUOPT_DEVICE, "has failed");
  EXPECT_FAILURE(gpuopt_device_attempt(gpu, "auto", large, note_device, &used), GPUOPT_DEVICE, "has failed");
}
END_TEST

START_TEST(a_forced_gpu_that_fails_in_a_batch_gives_no_result) {
  fixture_restart(NULL, &mock_gpu);
  gpuopt_device *gpu = mock_gpu_open(fixture.ctx);
  gpuopt_copula *model = new_pair(GPUOPT_FAMILY_CLAYTON, 2, 0);
  gpuopt_array *points = sample_on(model, 100, "cpu"), *result;
  mock_gpu_fail_after(gpu, _i);
  const gpuopt_status status = gpuopt_copula_evaluate(model, GPUOPT_COPULA_PDF, points,
                                                      &(gpuopt_batch_options){"cuda", 1e-12}, &result);
  ck_assert_int_eq(status, mock_gpu_has_failed(gpu) ? GPUOPT_DEVICE : GPUOPT_OK);
  ck_assert(!result == mock_gpu_has_failed(gpu));
  gpuopt_array_release(result);
  gpuopt_array_release(points);
  gpuopt_copula_release(model);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, results_lie_where_the_points_do);
  tcase_add_test(tests, batches_larger_than_the_gpu_go_through_it_in_chunks);
  tcase_add_loop_test(tests, auto_goes_on_with_the_cpu_whenever_the_gpu_fails, 0, 5);
  tcase_add_loop_test(tests, a_forced_gpu_that_fails_in_a_batch_gives_no_result, 0, 16);
}

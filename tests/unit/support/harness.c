#include "support/harness.h"

#include "cli/finalize.h"
#include "core/comm.h"
#include "core/hooks.h"
#include "support/mock_gpu.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77, SECONDS_PER_TEST = 120 };

test_fixture fixture;
static const char *device_name = "cpu";
static bool with_mpi, leaked;
static SRunner *runner;

void expect_near(const char *what, int index, double actual, double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance))
    ck_abort_msg("%s of case %d is %.17g, not within %g of %.17g", what, index, actual, tolerance, expected);
}

void expect_status(gpuopt_status actual, gpuopt_status expected, const char *text, const char *call,
                   const char *file, int line) {
  const char *message = actual == GPUOPT_OK ? "" : gpuopt_context_message(fixture.ctx);
  if (actual == expected && strstr(message, text)) return;
  ck_abort_msg("%s:%d: %s gave %s \"%s\", not %s \"%s\"", file, line, call, gpuopt_status_name(actual),
               message, gpuopt_status_name(expected), text);
}

static void record_warning(void *user, gpuopt_log_level level, const char *message) {
  test_fixture *record = user;
  if (level != GPUOPT_LOG_WARNING) return;
  record->warnings++;
  snprintf(record->last_warning, sizeof record->last_warning, "%s", message);
}

static void tear_down(void) {
  if (!fixture.ctx) return;
  const size_t used = gpuopt_context_memory(fixture.ctx).used;
  /* Without a fork this also follows a failed test, whose message an assertion here would replace. */
  if (srunner_fork_status(runner) == CK_FORK) ck_assert_uint_eq(used, 0);
  if (used > 0) fprintf(stderr, "%s: %zu bytes are still in use\n", tcase_name(), used);
  leaked |= used > 0;
  gpuopt_context_release(fixture.ctx);
  fixture.ctx = NULL;
}

void fixture_restart(const gpuopt_context_options *options, const gpuopt_backend *gpu) {
  tear_down();
  fixture = (test_fixture){0};
  gpuopt_context_options complete = options ? *options : (gpuopt_context_options){0};
  complete.exec = "auto";
  complete.log = record_warning;
  complete.log_user = &fixture;
  EXPECT_OK(gpuopt_context_new(&complete, &fixture.ctx));
  if (gpu) {
    fixture.gpu = *gpu;
    gpuopt_context_hooks(fixture.ctx)->gpu = &fixture.gpu;
  }
  fixture.device = gpuopt_device_host(fixture.ctx);
  fixture.rank = gpuopt_comm_rank(fixture.ctx);
  fixture.ranks = gpuopt_comm_ranks(fixture.ctx);
}

static bool has_failed(void) { return leaked || srunner_ntests_failed(runner) > 0; }

/* A failed test may have left the other ranks waiting for this one. */
static void abandon_failed_job(void) {
  fflush(stdout);
  if (with_mpi && has_failed()) exit(EXIT_FAILURE);
}

static void set_up(void) {
  abandon_failed_job();
  fixture_restart(NULL, strcmp(device_name, "mock") == 0 ? &mock_gpu : NULL);
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, strcmp(device_name, "cpu") == 0 ? "cpu" : "cuda"));
  EXPECT_OK(gpuopt_device_choose(gpuopt_comm_world(fixture.ctx), NULL, (gpuopt_demand){.operation = "test"},
                                 &fixture.device));
}

static bool count_down(void *user) {
  int *remaining = user;
  return (*remaining)-- == 0;
}

int fail_each_allocation(gpuopt_status (*scenario)(void *user), void *user) {
  gpuopt_hooks *hooks = gpuopt_context_hooks(fixture.ctx);
  const size_t before = gpuopt_context_memory(fixture.ctx).used;
  for (int granted = 0;; granted++) {
    int remaining = granted;
    hooks->refuse_allocation = fixture.rank == fixture.ranks - 1 ? count_down : NULL;
    hooks->user = &remaining;
    const gpuopt_status status = scenario(user);
    hooks->refuse_allocation = NULL;
    hooks->user = NULL;
    ck_assert_uint_eq(gpuopt_context_memory(fixture.ctx).used, before);
    if (gpuopt_comm_all(gpuopt_comm_world(fixture.ctx), remaining >= 0)) {
      EXPECT_OK(status);
      return granted;
    }
    EXPECT_FAILURE(status, GPUOPT_MEMORY, "available");
  }
}

static bool gpu_is_missing(void) {
  gpuopt_context *ctx;
  const bool missing =
      gpuopt_context_new(&(gpuopt_context_options){.exec = "cuda"}, &ctx) == GPUOPT_UNAVAILABLE;
  if (missing) printf("skipped: %s\n", gpuopt_context_message(ctx));
  gpuopt_context_release(ctx);
  return missing;
}

static int run_tests(const char *program) {
  const bool cuda = strcmp(device_name, "cuda") == 0;
  if (cuda && gpu_is_missing()) return EXIT_SKIPPED;
  TCase *tests = tcase_create(device_name);
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_set_timeout(tests, SECONDS_PER_TEST);
  add_tests(tests);
  Suite *suite = suite_create(program);
  suite_add_tcase(suite, tests);
  runner = srunner_create(suite);
  /* Neither MPI nor CUDA survives a fork. TAP reports each test as it ends, so before the job is abandoned.
   */
  if (with_mpi || cuda) srunner_set_fork_status(runner, CK_NOFORK);
  if (with_mpi) srunner_set_tap(runner, "-");
  srunner_run_all(runner, with_mpi ? CK_SILENT : CK_ENV);
  abandon_failed_job();
  const bool passed = srunner_ntests_run(runner) > 0 && !has_failed();
  srunner_free(runner);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "--mpi") == 0) {
      with_mpi = true;
    } else if (strcmp(argv[i], "cpu") == 0 || strcmp(argv[i], "mock") == 0 || strcmp(argv[i], "cuda") == 0) {
      device_name = argv[i];
    } else {
      fprintf(stderr, "usage: %s [cpu | mock | cuda] [--mpi]\n", argv[0]);
      return EXIT_USAGE;
    }
  }
  int provided;
  if (with_mpi) MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const int result = run_tests(argv[0]);
  if (with_mpi) finalize_mpi(MPI_COMM_WORLD);
  return result;
}

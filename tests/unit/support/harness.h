/* What every unit test program shares.
 *
 *     test_name [cpu | mock | cuda] [--mpi]
 *
 * A program defines add_tests. Each test gets a fresh context, whose default policy forces the device named
 * on the command line, and must have released all its objects when it ends. Without a GPU, "cuda" exits with
 * 77, which ctest reports as skipped.
 */
#ifndef GPUOPT_TESTS_HARNESS_H
#define GPUOPT_TESTS_HARNESS_H

#include "core/device.h"

#include <check.h>

void add_tests(TCase *tests);

/* libcheck hands fixtures to tests through globals alone. */
typedef struct test_fixture {
  gpuopt_context *ctx;
  gpuopt_device *device; /* what the default policy gives */
  gpuopt_backend gpu;    /* the stand-in for CUDA, if there is one */
  int rank, ranks;
  int warnings; /* logged on this rank so far */
  char last_warning[1024];
} test_fixture;

extern test_fixture fixture;

/* Replaces the fixture's context by one with `options` (NULL: the defaults) and the policy "auto", on which
 * `gpu` (NULL: the real one) stands in for CUDA. */
void fixture_restart(const gpuopt_context_options *options, const gpuopt_backend *gpu);

#define EXPECT_OK(call) expect_status((call), GPUOPT_OK, "", #call, __FILE__, __LINE__)
/* The call gives `status`, with a message that contains `text`. */
#define EXPECT_FAILURE(call, status, text) expect_status((call), (status), (text), #call, __FILE__, __LINE__)

void expect_status(gpuopt_status actual, gpuopt_status expected, const char *text, const char *call,
                   const char *file, int line);

/* `what` and `index` name the case. NaN is near nothing. */
void expect_near(const char *what, int index, double actual, double expected, double tolerance);

#define COUNT(list) ((int)(sizeof(list) / sizeof *(list)))

/* Runs `scenario` with the last rank's first allocation refused, then its second, and so on until none is.
 * Every rank must get GPUOPT_MEMORY each time, and hold no more memory than before. Gives the number of
 * allocations. */
int fail_each_allocation(gpuopt_status (*scenario)(void *user), void *user);

#endif

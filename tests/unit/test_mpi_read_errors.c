/* A disk that fails one read: the error names that cause, and a sound file is neither blamed nor replaced. */
#include "support/arrays.h"

#include <errno.h>
#include <gpuopt/checkpoint.h>
#include <gpuopt/io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int reads_before_failure = -1;

/* Takes the place of the C library's function, under both its names, for the engine and for HDF5. */
GPUOPT_API ssize_t failing_read(int descriptor, void *data, size_t nbytes, off_t offset) __asm__("pread");
GPUOPT_API ssize_t failing_read_64(int descriptor, void *data, size_t nbytes, off_t offset) __asm__("pread64")
    __attribute__((alias("pread")));

ssize_t failing_read(int descriptor, void *data, size_t nbytes, off_t offset) {
  if (reads_before_failure < 0 || reads_before_failure-- > 0)
    return syscall(SYS_pread64, descriptor, data, nbytes, offset);
  errno = EIO;
  return -1;
}

typedef struct bench {
  char path[32];
  gpuopt_checkpoint file;
  gpuopt_checkpoint_part part;
} bench;

static gpuopt_status resume(bench *self) {
  return gpuopt_checkpoint_load(fixture.ctx, &self->file, 1, &self->part);
}

static gpuopt_status load_names(const bench *self, const char *const *names) {
  gpuopt_archive *archive;
  const gpuopt_status status =
      gpuopt_io_load(fixture.ctx, self->path, &(gpuopt_load_options){.names = names}, &archive);
  if (status == GPUOPT_OK) ck_assert_int_eq(gpuopt_archive_count(archive), 1);
  gpuopt_archive_release(archive);
  return status;
}

static gpuopt_status load_all(bench *self) { return load_names(self, NULL); }
static gpuopt_status load_one(bench *self) { return load_names(self, (const char *[]){"a/b", NULL}); }

static gpuopt_status prepare_to_replace(bench *self) {
  return gpuopt_checkpoint_prepare(fixture.ctx, &self->file, true, &(bool){0});
}

static gpuopt_status (*const scenarios[])(bench *) = {resume, load_all, load_one, prepare_to_replace};

START_TEST(each_read_may_fail) {
  bench self = {.path = "read-errors-XXXXXX",
                .file = {.operation = "run", .path = self.path, .kind = "test", .version = 1},
                .part = {"a/b", number_elements(make_array(GPUOPT_F64, 5, 0, NULL))}};
  if (fixture.rank == 0) ck_assert_int_eq(close(mkstemp(self.path)), 0);
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, self.path, sizeof self.path, 0));
  EXPECT_OK(gpuopt_checkpoint_save(fixture.ctx, &self.file, 1, &self.part));
  int reads = 0;
  for (;; reads++) {
    if (fixture.rank == 0) reads_before_failure = reads;
    const gpuopt_status status = scenarios[_i](&self);
    bool failed = reads_before_failure < 0;
    reads_before_failure = -1;
    EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, &failed, sizeof failed, 0));
    if (!failed) {
      EXPECT_OK(status);
      break;
    }
    EXPECT_FAILURE(status, GPUOPT_IO, strerror(EIO));
    ck_assert_ptr_null(strchr(gpuopt_context_message(fixture.ctx), '\n'));
  }
  ck_assert_int_gt(reads, 5);
  gpuopt_array_release(self.part.array);
  if (fixture.rank == 0) ck_assert_int_eq(remove(self.path), 0);
}
END_TEST

void add_tests(TCase *tests) { tcase_add_loop_test(tests, each_read_may_fail, 0, COUNT(scenarios)); }

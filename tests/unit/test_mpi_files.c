/* Data files on failing devices, disks and allocations, and as guests of a host. */
#include "core/memory.h"
#include "io/h5_reader.h"
#include "support/arrays.h"
#include "support/host_hdf5.h"
#include "support/mock_gpu.h"

#include <gpuopt/io.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CSV, HDF5, NPY, READABLE, PAIRS = READABLE, FORMATS };

typedef struct bench {
  int format;
  gpuopt_array *array;
  char path[48];
} bench;

/* A labelled 3x2 matrix, or with `cells`, a square field. */
static bench open_bench(int format, int64_t cells) {
  static const char *const endings[FORMATS] = {"csv", "h5", "npy", "png"};
  bench self = {.format = format};
  snprintf(self.path, sizeof self.path, "files-%ld.%s", (long)getpid(), endings[format]);
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, self.path, sizeof self.path, 0));
  if (cells > 0) {
    gpuopt_grid *grid = make_grid(GPUOPT_F32, cells, cells, 0);
    EXPECT_OK(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &self.array));
    gpuopt_grid_release(grid);
    return self;
  }
  self.array = number_elements(make_array(GPUOPT_F64, 3, 2, NULL));
  EXPECT_OK(gpuopt_array_set_labels(self.array, 0, (const char *const[]){"x", "y", "z"}));
  EXPECT_OK(gpuopt_array_set_labels(self.array, 1, (const char *const[]){"a", "b"}));
  return self;
}

static void close_bench(const bench *self) {
  gpuopt_array_release(self->array);
  if (fixture.rank == 0) ck_assert_int_eq(remove(self->path), 0);
}

static gpuopt_status write_file(void *user) {
  const bench *self = user;
  if (self->format == CSV) return gpuopt_io_write_csv(fixture.ctx, self->path, self->array, NULL);
  if (self->format == PAIRS) return gpuopt_io_write_pairs_png(fixture.ctx, self->path, self->array, 168);
  return gpuopt_io_save(fixture.ctx, self->path, 1, &(gpuopt_named_array){"group/a", self->array});
}

static gpuopt_status read_file(const bench *self, gpuopt_array **array) {
  if (self->format == CSV) return gpuopt_io_read_csv(fixture.ctx, self->path, NULL, array);
  gpuopt_archive *archive;
  const gpuopt_status status = gpuopt_io_load(
      fixture.ctx, self->path, &(gpuopt_load_options){.grid = gpuopt_field_grid(self->array)}, &archive);
  *array = archive ? gpuopt_array_retain(gpuopt_archive_array(archive, 0)) : NULL;
  gpuopt_archive_release(archive);
  return status;
}

static gpuopt_status read_and_release(void *self) {
  gpuopt_array *array;
  const gpuopt_status status = read_file(self, &array);
  gpuopt_array_release(array);
  return status;
}

static void expect_ramp_in_file(const bench *self) {
  gpuopt_array *array;
  EXPECT_OK(read_file(self, &array));
  ck_assert_str_eq(gpuopt_array_device(array), gpuopt_array_device(self->array));
  ck_assert_int_eq(gpuopt_array_size(array), gpuopt_array_size(self->array));
  expect_ramp(array, 0, 1);
  gpuopt_array_release(array);
}

START_TEST(a_field_comes_back) {
  bench self = open_bench(_i, 7);
  number_elements(self.array);
  EXPECT_OK(write_file(&self));
  expect_ramp_in_file(&self);
  close_bench(&self);
}
END_TEST

START_TEST(different_paths_give_a_warning) {
  bench self = open_bench(_i, 0);
  if (fixture.rank > 0) self.path[0] = 'x';
  EXPECT_OK(write_file(&self));
  expect_ramp_in_file(&self);
  ck_assert_int_eq(fixture.warnings, fixture.ranks > 1 && fixture.rank == 0 ? 2 : 0);
  close_bench(&self);
}
END_TEST

START_TEST(every_allocation_may_fail_and_hdf5_is_left_as_it_was) {
  bench self = open_bench(_i, 0);
  int reports;
  host_hdf5_begin(&reports);
  fail_each_allocation(write_file, &self);
  if (_i < READABLE) ck_assert_int_gt(fail_each_allocation(read_and_release, &self), 3);
  host_hdf5_expect_untouched(&reports);
  close_bench(&self);
}
END_TEST

/* A limit on the size of this process's files stands in for the disk. */
START_TEST(a_full_disk_leaves_the_old_file) {
  bench self = open_bench(_i, 0);
  EXPECT_OK(write_file(&self));
  struct rlimit usual;
  ck_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  const bool limited = setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max}) == 0;
  const gpuopt_status status = write_file(&self);
  ck_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0 && limited);
  EXPECT_FAILURE(status, GPUOPT_IO, "make room");
  expect_ramp_in_file(&self);
  close_bench(&self);
}
END_TEST

START_TEST(a_lost_gpu_fails_on_all_ranks) {
  fixture_restart(NULL, &mock_gpu);
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
  bench self = open_bench(_i, 7);
  EXPECT_OK(write_file(&self));
  if (fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(mock_gpu_open(fixture.ctx), 0);
  EXPECT_FAILURE(write_file(&self), GPUOPT_DEVICE, "");
  if (_i < READABLE) ck_assert_int_ne(read_and_release(&self), GPUOPT_OK);
  close_bench(&self);
}
END_TEST

START_TEST(labels_come_from_the_file_that_was_opened) {
  bench self = open_bench(HDF5, 0);
  EXPECT_OK(write_file(&self));
  gpuopt_h5_reader reader;
  EXPECT_OK(gpuopt_h5_reader_open(gpuopt_comm_world(fixture.ctx), "load", self.path, &reader));
  EXPECT_OK(gpuopt_array_set_labels(self.array, 1, (const char *const[]){"c", "d"}));
  EXPECT_OK(write_file(&self));
  gpuopt_texts names;
  EXPECT_OK(gpuopt_h5_get_texts(&reader, "group/a", "names", &names));
  ck_assert_str_eq(names.bytes, "a");
  gpuopt_host_free(fixture.ctx, names.bytes);
  gpuopt_h5_reader_close(&reader);
  close_bench(&self);
}
END_TEST

START_TEST(a_large_field_passes_through_little_memory) {
  bench self = open_bench(_i, 2048);
  const size_t field = gpuopt_context_memory(fixture.ctx).used;
  EXPECT_OK(write_file(&self));
  ck_assert_uint_lt(gpuopt_context_memory(fixture.ctx).peak, field + ((size_t)3 << 20));
  EXPECT_OK(read_and_release(&self));
  ck_assert_uint_lt(gpuopt_context_memory(fixture.ctx).peak, 2 * field + ((size_t)5 << 20));
  close_bench(&self);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, different_paths_give_a_warning, 0, READABLE);
  tcase_add_loop_test(tests, a_field_comes_back, 0, READABLE);
  tcase_add_loop_test(tests, every_allocation_may_fail_and_hdf5_is_left_as_it_was, 0, FORMATS);
  tcase_add_loop_test(tests, a_full_disk_leaves_the_old_file, 0, READABLE);
  tcase_add_loop_test(tests, a_lost_gpu_fails_on_all_ranks, 0, FORMATS);
  tcase_add_loop_test(tests, a_large_field_passes_through_little_memory, HDF5, READABLE);
  tcase_add_test(tests, labels_come_from_the_file_that_was_opened);
}

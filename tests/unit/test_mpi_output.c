/* The writers on failing disks, devices and allocations, and as guests of a host. What they write is checked
 * in tests/output. */
#include "support/arrays.h"
#include "support/host_hdf5.h"
#include "support/mock_gpu.h"

#include <gpuopt/io.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VTI, VTKHDF, PACKED_VTI, PACKED_VTKHDF, PNG, FORMATS };
static const char *const endings[FORMATS] = {"vti", "vtkhdf", "vti", "vtkhdf", "png"};

/* A density, and a folder that all ranks share, which holds one old file. */
typedef struct bench {
  int format;
  gpuopt_array *density;
  char folder[32], old[64];
} bench;

typedef struct path {
  char text[64];
} path;

static path path_of(const bench *self, const char *stem) {
  path result;
  const int length =
      snprintf(result.text, sizeof result.text, "%s/%s.%s", self->folder, stem, endings[self->format]);
  ck_assert_int_lt(length, sizeof result.text);
  return result;
}

static void wait_for_ranks(void) { EXPECT_OK(gpuopt_comm_barrier(fixture.ctx)); }

static bench open_bench(int format) {
  bench self = {.format = format, .folder = "output-XXXXXX"};
  if (fixture.rank == 0) ck_assert_ptr_nonnull(mkdtemp(self.folder));
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, self.folder, sizeof self.folder, 0));
  memcpy(self.old, path_of(&self, "old").text, sizeof self.old);
  if (fixture.rank == 0) {
    FILE *file = fopen(self.old, "w");
    ck_assert(file && fputs("old", file) >= 0 && fclose(file) == 0);
  }
  gpuopt_grid *grid = make_grid(GPUOPT_F32, 12, 10, 9);
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &self.density));
  EXPECT_OK(gpuopt_array_fill_random(self.density, 1));
  gpuopt_grid_release(grid);
  return self;
}

/* Fails if anything but the old file is left in the folder. */
static void close_bench(bench *self) {
  gpuopt_array_release(self->density);
  wait_for_ranks();
  if (fixture.rank == 0) ck_assert_msg(unlink(self->old) == 0 && rmdir(self->folder) == 0, "litter is left");
}

static gpuopt_status write_to(const bench *self, const char *file) {
  gpuopt_png_options options = gpuopt_png_defaults();
  options.width = 48;
  if (self->format == PNG) return gpuopt_io_write_png(fixture.ctx, file, self->density, &options);
  const gpuopt_vtk_options packed = {.bytes = (const char *[]){"density", NULL}, .compress = true};
  return gpuopt_io_write_vtk(fixture.ctx, file, 1, &(gpuopt_named_array){"density", self->density},
                             self->format >= PACKED_VTI ? &packed : NULL);
}

static gpuopt_status replace_old(void *self) { return write_to(self, ((const bench *)self)->old); }

static struct stat examine(const char *file) {
  struct stat facts;
  ck_assert_int_eq(stat(file, &facts), 0);
  return facts;
}

static void expect_old_file(const bench *self) { ck_assert_int_eq(examine(self->old).st_size, 3); }

static void remove_file(const char *file) {
  wait_for_ranks();
  if (fixture.rank == 0) ck_assert_int_eq(remove(file), 0);
}

/* A limit on the size of this process's files stands in for the disk. */
static gpuopt_status with_room(gpuopt_status (*write)(void *), bench *self, off_t room) {
  struct rlimit usual;
  ck_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  const bool limited = setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)room, usual.rlim_max}) == 0;
  const gpuopt_status status = write(self);
  ck_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0 && limited);
  return status;
}

START_TEST(a_full_disk_leaves_the_old_file) {
  bench self = open_bench(_i);
  const path whole = path_of(&self, "whole");
  EXPECT_OK(write_to(&self, whole.text));
  const off_t size = examine(whole.text).st_size, rooms[] = {0, size / 2, size - 1};
  remove_file(whole.text);
  for (int i = 0; i < 3; i++) {
    EXPECT_FAILURE(with_room(replace_old, &self, rooms[i]), GPUOPT_IO, "make room");
    expect_old_file(&self);
  }
  EXPECT_OK(with_room(replace_old, &self, size));
  ck_assert_int_eq(examine(self.old).st_size, size);
  close_bench(&self);
}
END_TEST

START_TEST(a_path_that_cannot_be_a_file_is_refused) {
  bench self = open_bench(_i);
  EXPECT_FAILURE(write_to(&self, path_of(&self, "missing/a").text), GPUOPT_IO, "create its folder");
  const path folder = path_of(&self, "folder");
  if (fixture.rank == 0) ck_assert_int_eq(mkdir(folder.text, 0700), 0);
  EXPECT_FAILURE(write_to(&self, folder.text), GPUOPT_IO, "not a regular file");
  remove_file(folder.text);
  close_bench(&self);
}
END_TEST

START_TEST(a_link_is_followed_and_permissions_are_kept) {
  bench self = open_bench(_i);
  const path link = path_of(&self, "link");
  if (fixture.rank == 0)
    ck_assert(chmod(self.old, 0640) == 0 && symlink(strchr(self.old, '/') + 1, link.text) == 0);
  EXPECT_OK(write_to(&self, link.text));
  ck_assert_int_gt(examine(self.old).st_size, 100);
  ck_assert_int_eq(examine(self.old).st_mode & 0777, 0640);
  remove_file(self.old);
  EXPECT_OK(write_to(&self, link.text));
  ck_assert_int_gt(examine(self.old).st_size, 100);
  remove_file(link.text);
  close_bench(&self);
}
END_TEST

START_TEST(every_allocation_may_fail) {
  bench self = open_bench(_i);
  ck_assert_int_gt(fail_each_allocation(replace_old, &self), 1);
  close_bench(&self);
}
END_TEST

START_TEST(a_lost_gpu_leaves_the_old_file) {
  fixture_restart(NULL, &mock_gpu);
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
  bench self = open_bench(_i);
  if (fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(mock_gpu_open(fixture.ctx), 0);
  EXPECT_FAILURE(replace_old(&self), GPUOPT_DEVICE, "");
  expect_old_file(&self);
  close_bench(&self);
}
END_TEST

static gpuopt_status write_frame(const bench *self, const char *index, int64_t time) {
  return gpuopt_io_write_vtk(fixture.ctx, index, 1, &(gpuopt_named_array){"density", self->density},
                             &(gpuopt_vtk_options){.has_time = true, .time = time});
}

static path index_of(const bench *self) {
  path result;
  ck_assert_int_lt(snprintf(result.text, sizeof result.text, "%s/a.vti.series", self->folder),
                   sizeof result.text);
  return result;
}

static gpuopt_status write_second_frame(void *self) { return write_frame(self, index_of(self).text, 2); }

START_TEST(a_failure_loses_no_frame) {
  bench self = open_bench(VTI);
  const path index = index_of(&self);
  for (int time = 1; time <= 3; time++) EXPECT_OK(write_frame(&self, index.text, time));
  const struct stat before = examine(index.text);
  EXPECT_FAILURE(with_room(write_second_frame, &self, 1000), GPUOPT_IO, "make room");
  ck_assert_uint_eq(examine(index.text).st_ino, before.st_ino);
  ck_assert_int_eq(examine(path_of(&self, "a_000002").text).st_size,
                   examine(path_of(&self, "a_000003").text).st_size);
  wait_for_ranks();
  ck_assert_int_gt(fail_each_allocation(write_second_frame, &self), 1);
  ck_assert_int_lt(examine(index.text).st_size, before.st_size);
  remove_file(path_of(&self, "a_000001").text);
  remove_file(path_of(&self, "a_000002").text);
  remove_file(index.text);
  close_bench(&self);
}
END_TEST

START_TEST(the_hosts_hdf5_is_left_as_it_was) {
  bench self = open_bench(VTKHDF);
  int reports;
  host_hdf5_begin(&reports);
  fail_each_allocation(replace_old, &self);
  EXPECT_FAILURE(with_room(replace_old, &self, 0), GPUOPT_IO, "make room");
  host_hdf5_expect_untouched(&reports);
  close_bench(&self);
}
END_TEST

static void expect_warnings(int count, const char *text) {
  ck_assert_int_eq(fixture.warnings, fixture.rank == 0 ? count : 0);
  if (fixture.rank == 0) ck_assert_ptr_nonnull(strstr(fixture.last_warning, text));
}

START_TEST(a_picture_that_would_mislead_gives_a_warning) {
  bench self = open_bench(PNG);
  EXPECT_OK(gpuopt_array_fill(self.density, 0.5));
  EXPECT_OK(replace_old(&self));
  expect_warnings(0, "");
  EXPECT_OK(gpuopt_array_fill(self.density, 0.25));
  EXPECT_OK(replace_old(&self));
  expect_warnings(1, "reaches 0.25 and the level is 0.5");
  gpuopt_array_release(self.density);
  self.density = number_elements(make_array(GPUOPT_F64, 2, 3, NULL));
  EXPECT_OK(replace_old(&self));
  expect_warnings(2, "from 0 to 5");
  close_bench(&self);
}
END_TEST

START_TEST(a_large_field_passes_through_little_memory) {
  bench self = open_bench(_i);
  gpuopt_grid *grid = make_grid(GPUOPT_F32, 2048, 2048, 0);
  gpuopt_array_release(self.density);
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &self.density));
  gpuopt_grid_release(grid);
  const size_t before = gpuopt_context_memory(fixture.ctx).used;
  EXPECT_OK(replace_old(&self));
  const bool packed = _i == PACKED_VTI || _i == PACKED_VTKHDF;
  const size_t for_threads = packed ? (size_t)gpuopt_context_threads(fixture.ctx) * (3 << 19) : 0;
  ck_assert_uint_lt(gpuopt_context_memory(fixture.ctx).peak - before,
                    (3 << 20) + for_threads); /* of 16 MiB */
  close_bench(&self);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_full_disk_leaves_the_old_file, 0, FORMATS);
  tcase_add_loop_test(tests, a_path_that_cannot_be_a_file_is_refused, 0, FORMATS);
  tcase_add_loop_test(tests, a_link_is_followed_and_permissions_are_kept, 0, FORMATS);
  tcase_add_loop_test(tests, every_allocation_may_fail, 0, FORMATS);
  tcase_add_loop_test(tests, a_lost_gpu_leaves_the_old_file, 0, FORMATS);
  tcase_add_test(tests, a_failure_loses_no_frame);
  tcase_add_test(tests, the_hosts_hdf5_is_left_as_it_was);
  tcase_add_test(tests, a_picture_that_would_mislead_gives_a_warning);
  tcase_add_loop_test(tests, a_large_field_passes_through_little_memory, 0, FORMATS);
}

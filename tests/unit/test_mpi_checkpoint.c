/* Checkpoints on damaged files, failing disks, devices and allocations, and across ranks and devices. */
#include "io/checkpoint.h"
#include "support/arrays.h"
#include "support/mock_gpu.h"

#include <fcntl.h>
#include <gpuopt/mesh.h>
#include <gpuopt/topopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct bench {
  char folder[32], path[48];
  gpuopt_setting settings[2];
  gpuopt_checkpoint file;
  gpuopt_checkpoint_part part; /* a field */
} bench;

static void open_bench(int64_t cells, bench *self) {
  *self = (bench){.folder = "checkpoint-XXXXXX",
                  .settings = {gpuopt_setting_of_text("method", "a"),
                               gpuopt_setting_of_numbers("bounds", 2, (const double[]){-0.0, 0.1})},
                  .file = {"run", self->path, "test", 2, 2, self->settings, false},
                  .part = {.name = "group/field"}};
  if (fixture.rank == 0) ck_assert_ptr_nonnull(mkdtemp(self->folder));
  EXPECT_OK(gpuopt_comm_broadcast(fixture.ctx, self->folder, sizeof self->folder, 0));
  snprintf(self->path, sizeof self->path, "%s/run.h5", self->folder);
  gpuopt_grid *grid = make_grid(GPUOPT_F32, cells, cells, 0);
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_NODES, 2, &self->part.array));
  number_elements(self->part.array);
  gpuopt_grid_release(grid);
}

/* Fails if a temporary file is left. */
static void close_bench(const bench *self) {
  gpuopt_array_release(self->part.array);
  EXPECT_OK(gpuopt_comm_barrier(fixture.ctx));
  if (fixture.rank == 0) ck_assert(remove(self->path) == 0 && rmdir(self->folder) == 0);
}

static gpuopt_status save(void *user) {
  const bench *self = user;
  return gpuopt_checkpoint_save(fixture.ctx, &self->file, 1, &self->part);
}

static gpuopt_status load(bench *self) {
  return gpuopt_checkpoint_load(fixture.ctx, &self->file, 1, &self->part);
}

static void expect_ramp_in_file(bench *self) {
  EXPECT_OK(gpuopt_array_fill(self->part.array, -1));
  EXPECT_OK(load(self));
  expect_ramp(self->part.array, 0, 1);
}

START_TEST(a_field_of_several_pieces_comes_back) {
  bench self;
  open_bench(400, &self);
  EXPECT_OK(save(&self));
  expect_ramp_in_file(&self);
  close_bench(&self);
}
END_TEST

static gpuopt_status save_values(const bench *self, const gpuopt_array *values) {
  gpuopt_checkpoint_writer writer;
  const gpuopt_status status = gpuopt_checkpoint_begin(fixture.ctx, &self->file, &writer);
  if (status != GPUOPT_OK) return status;
  gpuopt_checkpoint_add_values(&writer, "group/none", gpuopt_array_place(values, 0), 0);
  gpuopt_checkpoint_add_values(&writer, "values", gpuopt_array_place(values, 0),
                               fixture.rank == 1 ? 0 : values->n_global);
  return gpuopt_checkpoint_finish(&writer, GPUOPT_OK);
}

static gpuopt_status load_values(const bench *self, int64_t first, gpuopt_array *values) {
  gpuopt_checkpoint_reader reader;
  gpuopt_status status = gpuopt_checkpoint_open(fixture.ctx, &self->file, &reader);
  if (status == GPUOPT_OK)
    status = gpuopt_checkpoint_read_values(&reader, "group/none", 0, 0, gpuopt_array_place(values, 0));
  if (status == GPUOPT_OK)
    status = gpuopt_checkpoint_read_values(&reader, "values", first, values->n_global,
                                           gpuopt_array_place(values, 0));
  gpuopt_checkpoint_close(&reader);
  return status;
}

START_TEST(values_are_joined_and_dealt_out_anew) {
  enum { SHARE = GPUOPT_H5_PIECE + 5 };
  bench self;
  open_bench(3, &self);
  gpuopt_array *ramp = number_elements(make_array(_i, SHARE, 0, NULL)), *mine,
               *taken = make_array(_i, SHARE - 9, 0, NULL);
  const gpuopt_operand offset = {.number = fixture.rank == 2 ? SHARE : 0};
  EXPECT_OK(gpuopt_array_combine(GPUOPT_ADD, (gpuopt_operand){.array = ramp}, offset, &mine));
  EXPECT_OK(save_values(&self, mine));
  const int64_t first = fixture.ranks == 3 ? (2 - fixture.rank) * (SHARE / 2) : 9 - fixture.rank;
  EXPECT_OK(load_values(&self, first, taken));
  expect_ramp(taken, (double)first, 1);
  EXPECT_FAILURE(load_values(&self, fixture.rank == 0 ? 2 * SHARE : 0, taken), GPUOPT_IO,
                 "no 'values' of the size");
  gpuopt_array_release(taken);
  gpuopt_array_release(mine);
  gpuopt_array_release(ramp);
  close_bench(&self);
}
END_TEST

START_TEST(another_kind_version_or_problem_is_refused) {
  bench self;
  open_bench(3, &self);
  EXPECT_OK(save(&self));
  self.file.version = 1;
  EXPECT_FAILURE(load(&self), GPUOPT_IO, "has version 2, but versions up to 1");
  EXPECT_FAILURE(gpuopt_checkpoint_prepare(fixture.ctx, &self.file, true, &(bool){0}), GPUOPT_IO,
                 "has version 2");
  self.file.version = 3, self.file.kind = "other";
  EXPECT_FAILURE(load(&self), GPUOPT_IO, "of \"test\", not of \"other\"");
  EXPECT_FAILURE(gpuopt_checkpoint_prepare(fixture.ctx, &self.file, true, &(bool){0}), GPUOPT_IO,
                 "of \"test\"");
  self.file.kind = "test", self.file.setting_count = 1;
  EXPECT_FAILURE(load(&self), GPUOPT_INVALID, "bounds was 0, 0.1 and is now not set");
  self.file.setting_count = 2;
  self.settings[1] = gpuopt_setting_of_text("bound", "b");
  EXPECT_FAILURE(load(&self), GPUOPT_INVALID, "bound was not set and is now b");
  self.settings[1].name = "method";
  EXPECT_FAILURE(save(&self), GPUOPT_INVALID, "setting 1 is malformed");

  double many[200] = {0};
  self.settings[1] = gpuopt_setting_of_numbers("bounds", 200, many);
  EXPECT_OK(save(&self));
  expect_ramp_in_file(&self);
  self.part.name = "absent";
  EXPECT_FAILURE(load(&self), GPUOPT_IO, "no 'absent'");
  many[199] = 1e-300;
  self.settings[1] = gpuopt_setting_of_numbers("bounds", 200, many);
  EXPECT_FAILURE(load(&self), GPUOPT_INVALID, "bounds changed");
  close_bench(&self);
}
END_TEST

static void flip(int descriptor, off_t offset) {
  unsigned char byte = 0;
  ck_assert(pread(descriptor, &byte, 1, offset) == 1);
  byte ^= 1U << offset % 8;
  ck_assert(pwrite(descriptor, &byte, 1, offset) == 1);
}

/* On several ranks, where each try costs messages, a sample stands for all. */
START_TEST(every_flipped_byte_and_every_length_is_refused) {
  bench self;
  open_bench(3, &self);
  EXPECT_OK(save(&self));
  EXPECT_OK(gpuopt_array_fill(self.part.array, -1));
  const int descriptor = open(self.path, O_RDWR), step = fixture.ranks > 1 ? 211 : 1;
  const off_t nbytes = lseek(descriptor, 0, SEEK_END);
  ck_assert_int_gt(nbytes, 1000);
  for (off_t offset = 0; offset < nbytes; offset += step) {
    if (fixture.rank == 0) flip(descriptor, offset);
    EXPECT_FAILURE(load(&self), GPUOPT_IO, offset < 19 ? "is not a checkpoint" : "is damaged");
    if (fixture.rank == 0) flip(descriptor, offset);
  }
  for (off_t length = nbytes + 1; length >= 0; length -= step) {
    if (length == nbytes) continue;
    if (fixture.rank == 0) ck_assert_int_eq(ftruncate(descriptor, length), 0);
    EXPECT_FAILURE(load(&self), GPUOPT_IO, "is damaged");
  }
  expect_ramp(self.part.array, -1, 0);
  close(descriptor);
  close_bench(&self);
}
END_TEST

/* A limit on the size of this process's files stands in for the disk. */
START_TEST(a_disk_that_fills_anywhere_leaves_the_old_file) {
  bench self;
  open_bench(20, &self);
  EXPECT_OK(save(&self));
  struct stat facts;
  struct rlimit usual;
  ck_assert(stat(self.path, &facts) == 0 && getrlimit(RLIMIT_FSIZE, &usual) == 0 &&
            signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  for (off_t room = facts.st_size - 1; room > 0; room -= 900) {
    const bool limited = setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max}) == 0;
    const gpuopt_status status = save(&self);
    ck_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0 && limited);
    EXPECT_FAILURE(status, GPUOPT_IO, "make room");
    expect_ramp_in_file(&self);
  }
  close_bench(&self);
}
END_TEST

START_TEST(a_second_writer_displaces_only_that_of_its_own_path) {
  bench self, neighbour;
  open_bench(3, &self);
  neighbour = self;
  neighbour.file.path = neighbour.path;
  snprintf(neighbour.path, sizeof neighbour.path, "%s/other.h5", self.folder);
  gpuopt_checkpoint_writer writer;
  EXPECT_OK(gpuopt_checkpoint_begin(fixture.ctx, &self.file, &writer));
  EXPECT_OK(save(&neighbour));
  EXPECT_OK(gpuopt_checkpoint_finish(&writer, GPUOPT_OK));
  EXPECT_OK(gpuopt_checkpoint_begin(fixture.ctx, &self.file, &writer));
  EXPECT_OK(save(&self));
  EXPECT_FAILURE(gpuopt_checkpoint_finish(&writer, GPUOPT_OK), GPUOPT_IO, "another run");
  expect_ramp_in_file(&self);
  if (fixture.rank == 0) ck_assert_int_eq(remove(neighbour.path), 0);
  close_bench(&self);
}
END_TEST

static gpuopt_status use_every_call(void *user) {
  bench *self = user;
  gpuopt_checkpoint_part parts[] = {{self->part.name, NULL}, self->part};
  gpuopt_status status = gpuopt_checkpoint_prepare(fixture.ctx, &self->file, true, &(bool){0});
  if (status == GPUOPT_OK) status = save(self);
  if (status == GPUOPT_OK) status = gpuopt_checkpoint_load(fixture.ctx, &self->file, 2, parts);
  if (status != GPUOPT_OK) return status;
  status = save_values(self, parts[0].array);
  if (status == GPUOPT_OK) status = load_values(self, 0, parts[0].array);
  gpuopt_array_release(parts[0].array);
  return status;
}

START_TEST(each_allocation_may_fail) {
  bench self;
  open_bench(3, &self);
  EXPECT_OK(save(&self));
  ck_assert_int_gt(fail_each_allocation(use_every_call, &self), 5);
  close_bench(&self);
}
END_TEST

START_TEST(a_lost_gpu_leaves_the_old_file) {
  fixture_restart(NULL, &mock_gpu);
  bench host, self;
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cpu"));
  open_bench(7, &host);
  EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
  open_bench(7, &self);
  EXPECT_OK(save(&self));
  if (fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(mock_gpu_open(fixture.ctx), 0);
  EXPECT_FAILURE(save(&self), GPUOPT_DEVICE, "");
  EXPECT_OK(save(&host));
  host.file.path = self.path;
  expect_ramp_in_file(&host);
  close_bench(&self);
  close_bench(&host);
}
END_TEST

/* Solves a beam, with an adjoint, from a checkpoint or from nothing. Gives the steps that took. */
static int solve_beam(const char *exec, bool alone, const char *path, bool resume, double *compliance) {
  const gpuopt_region left = {.bounded = {true}}, right = {.bounded = {true}, .lower = {24}, .upper = {24}};
  gpuopt_problem_options options = gpuopt_problem_defaults();
  options.supports = &(gpuopt_support){left, {true, true, true}, 0.5}, options.support_count = 1;
  options.loads = &(gpuopt_load){right, .force = {0, 0, -1}}, options.load_count = 1;
  gpuopt_grid *grid;
  gpuopt_problem *problem;
  gpuopt_state *state;
  EXPECT_OK(gpuopt_grid_new(
      fixture.ctx, &(gpuopt_grid_options){3, {24, 6, 8}, .dtype = GPUOPT_F64, .exec = exec, .self = alone},
      &grid));
  EXPECT_OK(gpuopt_problem_new(grid, &options, &problem));
  EXPECT_OK(gpuopt_state_new(problem, &state));
  gpuopt_setting settings[32];
  gpuopt_checkpoint file = {"run", path, "beam", 1, 0, settings, alone};
  while ((settings[file.setting_count] = gpuopt_problem_setting(problem, file.setting_count)).name)
    file.setting_count++;
  gpuopt_checkpoint_part parts[] = {gpuopt_state_part(state, 0), gpuopt_state_part(state, 1),
                                    gpuopt_state_part(state, 2)};
  ck_assert_ptr_null(gpuopt_state_part(state, 3).name);
  EXPECT_OK(resume ? gpuopt_checkpoint_load(fixture.ctx, &file, 3, parts)
                   : gpuopt_array_fill_random(parts[0].array, 1));
  EXPECT_OK(gpuopt_problem_solve(problem, parts[0].array,
                                 &(gpuopt_solve_options){.tolerance = resume ? 1e-6 : 1e-8}, state));
  EXPECT_OK(gpuopt_state_compliance(state, compliance, NULL));
  EXPECT_OK(gpuopt_checkpoint_save(fixture.ctx, &file, 3, parts));
  const int steps = gpuopt_state_info(state).iterations;
  gpuopt_state_release(state);
  gpuopt_problem_release(problem);
  gpuopt_grid_release(grid);
  return steps;
}

START_TEST(a_state_moves_between_devices_and_ranks) {
  fixture_restart(NULL, &mock_gpu);
  bench self;
  open_bench(3, &self);
  double first, later;
  ck_assert_int_gt(solve_beam("cuda", false, self.path, false, &first), 5);
  if (fixture.rank == 0) {
    ck_assert_int_eq(solve_beam("cpu", true, self.path, true, &later), 0);
    ck_assert_double_eq_tol(later / first, 1, 1e-10);
  }
  ck_assert_int_eq(solve_beam("cuda", false, self.path, true, &later), 0);
  ck_assert_double_eq_tol(later / first, 1, 1e-10);
  close_bench(&self);
}
END_TEST

/* Gives the bench a cell field on a square of two triangles, for this rank alone. */
static void put_on_square(bench *self, const int64_t cells[6]) {
  const double corners[] = {0, 0, 1, 0, 1, 1, 0, 1};
  const gpuopt_mesh_options options = {.placement.self = true,
                                       .dimension = 2,
                                       .node_count = 4,
                                       .cell_count = 2,
                                       .coordinates = corners,
                                       .corners = 3,
                                       .cells = cells};
  gpuopt_grid *mesh;
  EXPECT_OK(gpuopt_mesh_new(fixture.ctx, &options, &mesh));
  gpuopt_array_release(self->part.array);
  EXPECT_OK(gpuopt_field_new(mesh, GPUOPT_CELLS, 1, &self->part.array));
  gpuopt_grid_release(mesh);
  self->file.alone = true;
}

START_TEST(a_field_of_another_mesh_is_refused) {
  bench self;
  open_bench(3, &self);
  if (fixture.rank == 0) {
    put_on_square(&self, (int64_t[]){0, 1, 2, 0, 2, 3});
    EXPECT_OK(save(&self));
    EXPECT_OK(load(&self));
    put_on_square(&self, (int64_t[]){0, 2, 3, 0, 1, 2});
    EXPECT_FAILURE(load(&self), GPUOPT_INVALID, "another mesh");
  }
  close_bench(&self);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_field_of_several_pieces_comes_back);
  tcase_add_loop_test(tests, values_are_joined_and_dealt_out_anew, GPUOPT_F32, GPUOPT_F64 + 1);
  tcase_add_test(tests, another_kind_version_or_problem_is_refused);
  tcase_add_test(tests, a_field_of_another_mesh_is_refused);
  tcase_add_test(tests, every_flipped_byte_and_every_length_is_refused);
  tcase_add_test(tests, a_disk_that_fills_anywhere_leaves_the_old_file);
  tcase_add_test(tests, a_second_writer_displaces_only_that_of_its_own_path);
  tcase_add_test(tests, each_allocation_may_fail);
  tcase_add_test(tests, a_lost_gpu_leaves_the_old_file);
  tcase_add_test(tests, a_state_moves_between_devices_and_ranks);
}

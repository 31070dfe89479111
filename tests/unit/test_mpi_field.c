/* Grids and fields, on any number of ranks. */
#include "grid/grid.h"
#include "support/arrays.h"

#include <math.h>
#include <stdlib.h>

enum { KINDS = 6 };

/* Cell fields, and node fields of one and of three components, in 3D and in 2D. */
static gpuopt_array *make_field(int kind, gpuopt_dtype dtype) {
  gpuopt_grid *grid = kind < 3 ? make_grid(dtype, 3, 2, 5) : make_grid(dtype, 4, 7, 0);
  gpuopt_array *field;
  EXPECT_OK(gpuopt_field_new(grid, kind % 3 ? GPUOPT_NODES : GPUOPT_CELLS, kind % 3 == 2 ? 3 : 1, &field));
  gpuopt_grid_release(grid);
  return field;
}

static void expect_refusal(gpuopt_grid_options options, const char *text) {
  gpuopt_grid *grid;
  EXPECT_FAILURE(gpuopt_grid_new(fixture.ctx, &options, &grid), GPUOPT_INVALID, text);
  ck_assert_ptr_null(grid);
}

START_TEST(bad_grids_are_refused) {
  typedef gpuopt_grid_options options;
  expect_refusal((options){.dimension = 4}, "dimension is 4");
  expect_refusal((options){.dimension = 3, .cells = {4, 0, 4}}, "cells is 0 along y");
  expect_refusal((options){.dimension = 2, .cells = {INT64_MAX, 4}}, "use 1 to 1048576");
  expect_refusal((options){.dimension = 3, .cells = {2048, 2048, 1048576}}, "2^40");
  expect_refusal((options){.dimension = 3, .cells = {16384, 8192, 4}}, "too many nodes");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .size = {1, 0}}, "size is 0 along y");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .size = {-1, 1}}, "size is -1 along x");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .size = {NAN, 1}}, "size is nan");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .size = {1, INFINITY}}, "size is inf");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .origin = {NAN, 0}}, "origin is nan");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .origin = {0, 1e17}}, "origin is 1e+17");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .dtype = (gpuopt_dtype)7}, "dtype is 7");
  expect_refusal((options){.dimension = 2, .cells = {4, 4}, .exec = "cuda:x"}, "exec is \"cuda:x\"");
  expect_refusal((options){.dimension = 2, .cells = {fixture.rank == fixture.ranks - 1 ? -2 : 4, 4}},
                 "cells is -2");
  if (fixture.ranks == 1) return;
  expect_refusal((options){.dimension = 3, .cells = {9, 9, fixture.ranks - 1}}, "ranks are more than");
  expect_refusal((options){.dimension = 2, .cells = {4 + fixture.rank, 4}}, "the ranks differ");
}
END_TEST

START_TEST(a_grid_fills_in_its_defaults_and_deals_out_slabs) {
  gpuopt_grid *grid = make_grid(GPUOPT_F32, 5, 7, 0);
  const gpuopt_grid_options *options = gpuopt_grid_describe(grid);
  ck_assert(options->cells[2] == 1 && options->size[0] == 5 && options->size[1] == 7 &&
            options->size[2] == 1);
  ck_assert_str_eq(options->exec, fixture.device->name);
  const int64_t *cells = grid->starts[GPUOPT_CELLS], *nodes = grid->starts[GPUOPT_NODES];
  ck_assert(cells[0] == 0 && cells[fixture.ranks] == 7 && nodes[fixture.ranks] == 8);
  for (int rank = 0; rank < fixture.ranks; rank++) {
    ck_assert_int_eq(nodes[rank], cells[rank]);
    ck_assert_double_lt(fabs((double)(cells[rank + 1] - cells[rank]) - 7.0 / fixture.ranks), 1);
  }
  gpuopt_array *field;
  EXPECT_FAILURE(gpuopt_field_new(grid, GPUOPT_CELLS, 2, &field), GPUOPT_INVALID, "components is 2");
  EXPECT_FAILURE(gpuopt_field_new(grid, GPUOPT_NODES, 10, &field), GPUOPT_INVALID, "components is 10");
  gpuopt_grid_release(grid);
}
END_TEST

START_TEST(a_grid_of_ones_own_involves_no_other_rank) {
  if (fixture.rank == 1) return;
  const gpuopt_grid_options options = {.dimension = 2, .cells = {3 + fixture.rank, 1}, .self = true};
  gpuopt_grid *grid;
  gpuopt_array *field;
  EXPECT_OK(gpuopt_grid_new(fixture.ctx, &options, &grid));
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_NODES, 2, &field));
  ck_assert_int_eq(field->n_local, (options.cells[0] + 1) * 2 * 2);
  expect_ramp(number_elements(field), 0, 1);
  gpuopt_grid_release(grid);
  gpuopt_array_release(field);
}
END_TEST

START_TEST(storage_runs_plane_by_plane_between_zero_ghosts) {
  gpuopt_array *field = number_elements(make_field(_i, GPUOPT_F64));
  const gpuopt_layout *layout = &field->layout;
  const int64_t points = layout->plane_points, plane_values = points * layout->components;
  const int64_t first = layout->starts[fixture.rank], planes = layout->starts[fixture.ranks];
  const int64_t ghost = fixture.ranks > 1 ? plane_values : 0;
  double stored[512];
  field->device->backend->download(field->device->queue, stored, (double *)field->data - ghost,
                                   (size_t)(field->n_local + 2 * ghost) * sizeof *stored);
  for (int64_t i = -ghost; i < field->n_local + ghost; i++) {
    const int64_t logical =
        i % points + points * (first + i / plane_values + planes * (i % plane_values / points));
    ck_assert_double_eq(stored[i + ghost], i < 0 || i >= field->n_local ? 0 : (double)logical);
  }
  ck_assert_int_eq(gpuopt_field_location(field), _i % 3 ? GPUOPT_NODES : GPUOPT_CELLS);
  gpuopt_array_release(field);
}
END_TEST

START_TEST(any_range_is_read_and_written_by_its_global_indices) {
  gpuopt_array *field = number_elements(make_field(_i, GPUOPT_F32));
  const int64_t size = gpuopt_array_size(field);
  double values[257];
  for (int64_t start = 0; start < size; start += 7) {
    const int64_t count = (size - start) / 2 + 1;
    values[count] = -1;
    EXPECT_OK(gpuopt_array_read(field, start, count, values));
    for (int64_t i = 0; i <= count; i++)
      if (values[i] != (i < count ? (double)(start + i) : -1))
        ck_abort_msg("wrong at %d + %d", (int)start, (int)i);
  }
  for (int64_t i = 0; i < size; i++) values[i] = i < 5 || i >= size - 3 ? (double)i : -(double)i;
  EXPECT_OK(gpuopt_array_write(field, 5, size - 8, values + 5));
  expect_values(field, size, values);
  if (fixture.ranks > 1)
    EXPECT_FAILURE(gpuopt_array_read(field, fixture.rank, 1, values), GPUOPT_INVALID, "different elements");
  gpuopt_array_release(field);
}
END_TEST

START_TEST(fields_and_plain_arrays_convert_both_ways) {
  gpuopt_array *field = number_elements(make_field(_i, GPUOPT_F32)), *made[5];
  EXPECT_OK(gpuopt_array_gather(field, &made[0]));
  EXPECT_OK(gpuopt_array_reshape(field, 1, (int64_t[]){gpuopt_array_size(field)}, &made[1]));
  EXPECT_OK(gpuopt_array_to(field, "cpu", &made[2]));
  EXPECT_OK(gpuopt_array_astype(made[2], GPUOPT_F64, &made[3]));
  EXPECT_OK(gpuopt_array_conform(made[1], made[3], "test", &made[4]));
  for (int i = 0; i < 5; i++) {
    ck_assert_ptr_eq(gpuopt_field_grid(made[i]), i < 2 ? NULL : gpuopt_field_grid(field));
    expect_ramp(made[i], 0, 1);
    EXPECT_OK(gpuopt_array_fill(field, -1));
    EXPECT_OK(gpuopt_array_assign(field, made[i]));
    expect_ramp(field, 0, 1);
    gpuopt_array_release(made[i]);
  }
  EXPECT_OK(gpuopt_array_conform(field, field, "test", &made[0]));
  ck_assert_ptr_eq(made[0], field);
  gpuopt_array_release(made[0]);
  gpuopt_array_release(field);
}
END_TEST

START_TEST(a_column_of_a_node_field_is_a_node_field) {
  gpuopt_array *nodes = number_elements(make_field(2, GPUOPT_F32));
  gpuopt_array *cells = number_elements(make_field(3, GPUOPT_F32)), *column;
  EXPECT_OK(gpuopt_array_column(nodes, 2, &column));
  ck_assert_ptr_eq(gpuopt_field_grid(column), gpuopt_field_grid(nodes));
  ck_assert_int_eq(gpuopt_array_size(column), 72);
  expect_ramp(column, 144, 1);
  gpuopt_array_release(column);
  EXPECT_OK(gpuopt_array_column(cells, 6, &column));
  ck_assert_ptr_null(gpuopt_field_grid(column));
  expect_values(column, 4, (double[]){24, 25, 26, 27});
  gpuopt_array_release(column);
  gpuopt_array_release(nodes);
  gpuopt_array_release(cells);
}
END_TEST

START_TEST(a_random_field_is_the_plain_array_of_its_seed) {
  gpuopt_array *field = make_field(_i, GPUOPT_F64);
  gpuopt_array *plain = make_array(GPUOPT_F64, gpuopt_array_size(field), 0, NULL);
  EXPECT_OK(gpuopt_array_fill_random(field, 3));
  EXPECT_OK(gpuopt_array_fill_random(plain, 3));
  double *expected = read_values(plain);
  expect_values(field, gpuopt_array_size(plain), expected);
  free(expected);
  gpuopt_array_release(field);
  gpuopt_array_release(plain);
}
END_TEST

START_TEST(arithmetic_and_reductions_span_the_ranks) {
  gpuopt_array *field = number_elements(make_field(2, GPUOPT_F32)), *result;
  gpuopt_array *plain = number_elements(make_array(GPUOPT_F64, 216, 0, NULL));
  EXPECT_OK(
      gpuopt_array_combine(GPUOPT_ADD, (gpuopt_operand){plain, 0}, (gpuopt_operand){field, 0}, &result));
  ck_assert(gpuopt_field_grid(result) == gpuopt_field_grid(field) &&
            gpuopt_array_dtype(result) == GPUOPT_F32);
  expect_ramp(result, 0, 2);
  gpuopt_array_release(result);
  EXPECT_OK(gpuopt_array_reduce_axis(field, GPUOPT_STATISTIC_MAX, 0, &result));
  expect_values(result, 3, (double[]){71, 143, 215});

  const double squares = 215.0 * 216 * 431 / 6, expected[] = {215 * 108, 107.5, 0, 215, sqrt(squares)};
  double value;
  EXPECT_OK(gpuopt_array_dot(field, plain, &value));
  ck_assert_double_eq(value, squares);
  for (int statistic = GPUOPT_STATISTIC_SUM; statistic <= GPUOPT_STATISTIC_NORM; statistic++) {
    EXPECT_OK(gpuopt_array_reduce(field, (gpuopt_statistic)statistic, &value));
    ck_assert_double_eq(value, expected[statistic]);
  }
  EXPECT_OK(gpuopt_array_write(field, _i ? 215 : 0, 1, (double[]){NAN}));
  EXPECT_OK(gpuopt_array_reduce(field, GPUOPT_STATISTIC_MIN, &value));
  ck_assert_double_nan(value);
  gpuopt_array_release(result);
  gpuopt_array_release(field);
  gpuopt_array_release(plain);
}
END_TEST

START_TEST(fields_that_do_not_go_together_are_refused) {
  gpuopt_array *cells = make_field(0, GPUOPT_F32), *twin = make_field(0, GPUOPT_F32), *nodes, *wide, *result;
  gpuopt_array *uneven = make_array(GPUOPT_F32, fixture.rank == fixture.ranks - 1 ? 29 : 30, 0, NULL);
  EXPECT_OK(gpuopt_field_new(gpuopt_field_grid(cells), GPUOPT_NODES, 1, &nodes));
  EXPECT_OK(gpuopt_array_astype(cells, GPUOPT_F64, &wide));
  EXPECT_FAILURE(
      gpuopt_array_combine(GPUOPT_ADD, (gpuopt_operand){cells, 0}, (gpuopt_operand){twin, 0}, &result),
      GPUOPT_INVALID, "different grid");
  EXPECT_FAILURE(gpuopt_array_assign(cells, twin), GPUOPT_INVALID, "different grid");
  EXPECT_FAILURE(gpuopt_array_conform(nodes, cells, "x", &result), GPUOPT_INVALID, "cell and node fields");
  EXPECT_FAILURE(gpuopt_array_conform(uneven, cells, "x", &result), GPUOPT_INVALID, "x has shape 29");
  EXPECT_FAILURE(gpuopt_array_check_like(uneven, cells, "out"), GPUOPT_INVALID, "out is a plain array");
  EXPECT_FAILURE(gpuopt_array_check_like(wide, cells, "out"), GPUOPT_INVALID, "out is f64");
  EXPECT_OK(gpuopt_array_check_like(cells, cells, "out"));
  gpuopt_array *all[] = {cells, twin, nodes, wide, uneven};
  for (int i = 0; i < 5; i++) gpuopt_array_release(all[i]);
}
END_TEST

/* x + 100 y + 10000 z. Fails where z passes *user. */
static gpuopt_status encode_position(void *user, int64_t count, const double *const *inputs,
                                     double *results) {
  for (int64_t i = 0; i < count; i++) {
    if (inputs[2][i] > *(const double *)user) return GPUOPT_INVALID;
    results[i] = inputs[0][i] + 100 * inputs[1][i] + 10000 * inputs[2][i];
  }
  return GPUOPT_OK;
}

START_TEST(a_function_sees_cell_centres_or_nodes) {
  const gpuopt_grid_options options = {
      .dimension = 3, .cells = {3, 2, 5}, .size = {6, 1, 20}, .origin = {-1, 2, 8}, .dtype = GPUOPT_F64};
  const int extra = _i == GPUOPT_NODES;
  const double half = extra ? 0 : 0.5;
  double expected[72];
  int count = 0;
  for (int k = 0; k < 5 + extra; k++)
    for (int j = 0; j < 2 + extra; j++)
      for (int i = 0; i < 3 + extra; i++)
        expected[count++] = -1 + 2 * (i + half) + 100 * (2 + 0.5 * (j + half)) + 10000 * (8 + 4 * (k + half));
  gpuopt_grid *grid;
  gpuopt_array *field;
  EXPECT_OK(gpuopt_grid_new(fixture.ctx, &options, &grid));
  EXPECT_OK(gpuopt_field_new(grid, (gpuopt_location)_i, 1, &field));
  /* Only the last rank meets this failure. */
  EXPECT_FAILURE(gpuopt_field_evaluate(field, (gpuopt_function){encode_position, &(double){25}, NULL}),
                 GPUOPT_INVALID, "grid:field");
  expect_ramp(field, 0, 0);
  EXPECT_OK(gpuopt_field_evaluate(field, (gpuopt_function){encode_position, &(double){INFINITY}, NULL}));
  expect_values(field, count, expected);
  gpuopt_array_release(field);
  gpuopt_grid_release(grid);
}
END_TEST

START_TEST(map_mixes_fields_and_plain_arrays) {
  gpuopt_array *field = number_elements(make_field(2, GPUOPT_F32));
  gpuopt_array *plain = number_elements(make_array(GPUOPT_F64, 72, 3, NULL));
  gpuopt_array *out = _i & 1 ? field : plain;
  const gpuopt_array *arrays[] = {plain, _i & 2 ? field : plain, plain};
  EXPECT_OK(
      gpuopt_array_map((gpuopt_function){encode_position, &(double){INFINITY}, NULL}, 3, arrays, NULL, out));
  expect_ramp(out, 0, 10101);
  gpuopt_array_release(field);
  gpuopt_array_release(plain);
}
END_TEST

/* `user` is a plain array of 30. */
static gpuopt_status use_a_field_every_way(void *user) {
  const gpuopt_grid_options options = {.dimension = 2, .cells = {5, 6}};
  gpuopt_grid *grid;
  gpuopt_array *made[8] = {0};
  double value;
  gpuopt_status status = gpuopt_grid_new(fixture.ctx, &options, &grid);
  if (status == GPUOPT_OK) status = gpuopt_field_new(grid, GPUOPT_CELLS, 1, &made[0]);
  if (status == GPUOPT_OK)
    status =
        gpuopt_array_combine(GPUOPT_ADD, (gpuopt_operand){made[0], 0}, (gpuopt_operand){user, 0}, &made[1]);
  if (status == GPUOPT_OK) status = gpuopt_array_gather(made[1], &made[2]);
  if (status == GPUOPT_OK) status = gpuopt_array_conform(made[1], user, "test", &made[3]);
  if (status == GPUOPT_OK) status = gpuopt_array_to(made[1], "cpu", &made[4]);
  if (status == GPUOPT_OK) status = gpuopt_array_column(made[1], 2, &made[5]);
  if (status == GPUOPT_OK) status = gpuopt_array_reduce_axis(made[1], GPUOPT_STATISTIC_SUM, 1, &made[6]);
  if (status == GPUOPT_OK) status = gpuopt_array_dot(made[1], user, &value);
  const gpuopt_array *arguments[] = {made[1], user, made[4]};
  if (status == GPUOPT_OK) status = gpuopt_array_new_result(3, arguments, &made[7]);
  if (status == GPUOPT_OK)
    status =
        gpuopt_array_map((gpuopt_function){encode_position, &(double){1}, NULL}, 3, arguments, NULL, made[7]);
  for (int i = 0; i < 8; i++) gpuopt_array_release(made[i]);
  gpuopt_grid_release(grid);
  return status;
}

START_TEST(one_ranks_failed_allocation_fails_the_call_on_all) {
  gpuopt_array *plain = make_array(GPUOPT_F64, 30, 0, NULL);
  ck_assert_int_gt(fail_each_allocation(use_a_field_every_way, plain), 20);
  gpuopt_array_release(plain);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, bad_grids_are_refused);
  tcase_add_test(tests, a_grid_fills_in_its_defaults_and_deals_out_slabs);
  tcase_add_test(tests, a_grid_of_ones_own_involves_no_other_rank);
  tcase_add_loop_test(tests, storage_runs_plane_by_plane_between_zero_ghosts, 0, KINDS);
  tcase_add_loop_test(tests, any_range_is_read_and_written_by_its_global_indices, 0, KINDS);
  tcase_add_loop_test(tests, fields_and_plain_arrays_convert_both_ways, 0, KINDS);
  tcase_add_test(tests, a_column_of_a_node_field_is_a_node_field);
  tcase_add_loop_test(tests, a_random_field_is_the_plain_array_of_its_seed, 0, KINDS);
  tcase_add_loop_test(tests, arithmetic_and_reductions_span_the_ranks, 0, 2);
  tcase_add_test(tests, fields_that_do_not_go_together_are_refused);
  tcase_add_loop_test(tests, a_function_sees_cell_centres_or_nodes, GPUOPT_CELLS, GPUOPT_NODES + 1);
  tcase_add_loop_test(tests, map_mixes_fields_and_plain_arrays, 0, 4);
  tcase_add_test(tests, one_ranks_failed_allocation_fails_the_call_on_all);
}

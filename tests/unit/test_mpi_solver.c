/* The solver through its C interface: the cycle's symmetry, and runs in which memory or the device fails. */
#include "solver/multigrid.h"
#include "support/harness.h"
#include "support/mock_gpu.h"

#include <gpuopt/topopt.h>

#include <math.h>

static gpuopt_status in_slot(void *user, int64_t count, const double *const *xyz, double *inside) {
  (void)user;
  for (int64_t n = 0; n < count; n++) inside[n] = fabs(xyz[0][n] - 8) < 1 && xyz[1][n] < 3;
  return GPUOPT_OK;
}

/* Supports at odd nodes, which no coarse level has, a prescribed value, and passive cells. */
static gpuopt_status awkward_problem(const int64_t cells[3], gpuopt_problem **problem) {
  const gpuopt_grid_options box = {3, {cells[0], cells[1], cells[2]}, .dtype = GPUOPT_F64};
  const gpuopt_support supports[] = {
      {{.bounded = {true, false, true}, .lower = {1, 0, 1}, .upper = {1, 0, 5}}, {true, true, true}, 0},
      {{.bounded = {true, true, true}, .lower = {13, 1, 3}, .upper = {13, 1, 3}}, {false, true, false}, 0.5},
  };
  const gpuopt_load load = {{.bounded[0] = true, .lower = {11}, .upper = {12}}, .force = {0, 0, -1}};
  const gpuopt_passive passive = {{GPUOPT_REGION_FUNCTION, .function.batch = in_slot}, 1};
  const gpuopt_problem_options options = {1, 0.3, 1e-3, 3, 2, 1, 1, supports, &load, .passive = &passive};
  gpuopt_grid *grid = NULL;
  gpuopt_status status = gpuopt_grid_new(fixture.ctx, &box, &grid);
  if (!status) status = gpuopt_problem_new(grid, &options, problem);
  gpuopt_grid_release(grid);
  return status;
}

static const int64_t shapes[][3] = {{35, 29, 27}, {67, 1, 45}, {1301, 2, 6}};

/* z = M r, by way of a vector as long as the cycle asks. Returns this rank's share of r.z. */
static double apply_cycle(gpuopt_preconditioner *cycle, const gpuopt_array *r, gpuopt_array *z) {
  gpuopt_space longer = cycle->matrix->space;
  longer.count += cycle->spare;
  void *result = gpuopt_vector_allocate(&longer);
  ck_assert(result);
  const double dot = cycle->table->apply(cycle, r->data, result);
  gpuopt_vector_copy(&cycle->matrix->space, z->data, result);
  gpuopt_vector_free(&longer, result);
  return dot;
}

/* CG needs a.M.b = b.M.a, which holds only if every smoother, transfer and spring has its exact transpose. */
START_TEST(every_cycle_is_symmetric_and_positive) {
  gpuopt_problem *problem = NULL;
  gpuopt_array *density = NULL, *fields[3] = {NULL};
  gpuopt_stencil *stencil = NULL;
  gpuopt_preconditioner *cycle = NULL;
  EXPECT_OK(awkward_problem(shapes[_i], &problem));
  EXPECT_OK(gpuopt_field_new(gpuopt_problem_grid(problem), GPUOPT_CELLS, 1, &density));
  EXPECT_OK(gpuopt_array_fill_random(density, 1));
  EXPECT_OK(gpuopt_problem_operator(problem, density, &stencil));
  EXPECT_OK(gpuopt_multigrid_new(stencil, &cycle));
  for (int n = 0; n < 3; n++) {
    EXPECT_OK(gpuopt_stencil_new_field(stencil, &fields[n]));
    EXPECT_OK(gpuopt_array_fill_random(fields[n], 2 + n));
    gpuopt_local_runs_fill(stencil->matrix.fixed, 0, fields[n]->data);
  }
  EXPECT_OK(cycle->table->begin(cycle));
  int kinds = 0;
  do {
    double crossed[2];
    for (int n = 0; n < 2; n++) {
      double own = apply_cycle(cycle, fields[n], fields[2]), expected = 0;
      EXPECT_OK(gpuopt_comm_allreduce(fixture.ctx, &own, 1, GPUOPT_SUM));
      EXPECT_OK(gpuopt_array_dot(fields[n], fields[2], &expected));
      ck_assert_double_eq_tol(own, expected, 1e-11 * expected);
      EXPECT_OK(gpuopt_array_dot(fields[1 - n], fields[2], &crossed[n]));
    }
    ck_assert_double_eq_tol(crossed[0], crossed[1],
                            1e-7 * fabs(crossed[0])); /* the beam's condition number is 1e9 or more */
    kinds++;
  } while (cycle->table->weaken(cycle));
  ck_assert_int_eq(kinds, 3);
  cycle->table->end(cycle);
  for (int n = 0; n < 3; n++) gpuopt_array_release(fields[n]);
  gpuopt_preconditioner_release(cycle);
  gpuopt_stencil_release(stencil);
  gpuopt_array_release(density);
  gpuopt_problem_release(problem);
}
END_TEST

/* One cycle on `r`, with slabs of so many planes. */
static double cycle_in_slabs(gpuopt_stencil *stencil, int planes, const gpuopt_array *r, gpuopt_array *z) {
  gpuopt_multigrid *multigrid = NULL;
  EXPECT_OK(gpuopt_multigrid_build(stencil, planes, &multigrid));
  EXPECT_OK(gpuopt_multigrid_update(multigrid));
  gpuopt_preconditioner *cycle = &multigrid->base;
  EXPECT_OK(cycle->table->begin(cycle));
  const double dot = apply_cycle(cycle, r, z);
  cycle->table->end(cycle);
  gpuopt_preconditioner_release(cycle);
  return dot;
}

/* Odd and even depths. */
START_TEST(slabs_change_nothing_but_the_memory) {
  static const int64_t boxes[][3] = {{19, 11, 27}, {20, 12, 16}};
  gpuopt_problem *problem = NULL;
  gpuopt_array *density = NULL, *fields[3] = {NULL}, *difference = NULL;
  gpuopt_stencil *stencil = NULL;
  EXPECT_OK(awkward_problem(boxes[_i], &problem));
  EXPECT_OK(gpuopt_field_new(gpuopt_problem_grid(problem), GPUOPT_CELLS, 1, &density));
  EXPECT_OK(gpuopt_array_fill_random(density, 1));
  EXPECT_OK(gpuopt_problem_operator(problem, density, &stencil));
  for (int n = 0; n < 3; n++) EXPECT_OK(gpuopt_stencil_new_field(stencil, &fields[n]));
  EXPECT_OK(gpuopt_array_fill_random(fields[0], 2));
  gpuopt_local_runs_fill(stencil->matrix.fixed, 0, fields[0]->data);
  const double stored = cycle_in_slabs(stencil, 0, fields[0], fields[1]);
  double size = 0, error = 0;
  EXPECT_OK(gpuopt_array_reduce(fields[1], GPUOPT_STATISTIC_NORM, &size));
  for (int planes = 2; planes < 64; planes = 2 * planes - 1) {
    ck_assert_double_eq_tol(cycle_in_slabs(stencil, planes, fields[0], fields[2]), stored, 1e-11 * stored);
    EXPECT_OK(gpuopt_array_combine(GPUOPT_SUBTRACT, (gpuopt_operand){.array = fields[1]},
                                   (gpuopt_operand){.array = fields[2]}, &difference));
    EXPECT_OK(gpuopt_array_reduce(difference, GPUOPT_STATISTIC_NORM, &error));
    ck_assert_double_lt(error, 1e-11 * size);
    gpuopt_array_release(difference);
  }
  for (int n = 0; n < 3; n++) gpuopt_array_release(fields[n]);
  gpuopt_stencil_release(stencil);
  gpuopt_array_release(density);
  gpuopt_problem_release(problem);
}
END_TEST

static gpuopt_status solve_in_parts(gpuopt_problem *problem, const gpuopt_array *density,
                                    const gpuopt_solve_options *options) {
  gpuopt_stencil *stencil = NULL;
  gpuopt_array *rhs = NULL, *u = NULL;
  gpuopt_preconditioner *cycle = NULL;
  gpuopt_solve_info info;
  gpuopt_status status = gpuopt_problem_operator(problem, density, &stencil);
  if (!status) status = gpuopt_problem_rhs(problem, density, &rhs);
  if (!status) status = gpuopt_multigrid_new(stencil, &cycle);
  if (!status) status = gpuopt_stencil_new_field(stencil, &u);
  if (!status) status = gpuopt_cg(stencil, rhs, cycle, options, u, &info);
  if (!status) status = gpuopt_stencil_apply(stencil, u, u);
  gpuopt_array_release(u);
  gpuopt_array_release(rhs);
  gpuopt_preconditioner_release(cycle);
  gpuopt_stencil_release(stencil);
  return status;
}

/* Leaves the compliance in `user`. */
static gpuopt_status design_step(void *user) {
  const gpuopt_solve_options options = {.tolerance = 0.1};
  gpuopt_problem *problem = NULL;
  gpuopt_state *state = NULL;
  gpuopt_filter *filter = NULL;
  gpuopt_oc *oc = NULL;
  gpuopt_array *x = NULL, *gradient = NULL;
  double change = 0;
  gpuopt_status status = awkward_problem((int64_t[]){13, 3, 6}, &problem);
  if (!status) status = gpuopt_field_new(gpuopt_problem_grid(problem), GPUOPT_CELLS, 1, &x);
  if (!status) status = gpuopt_array_fill(x, 0.5);
  if (!status) status = gpuopt_array_new_like(x, &gradient);
  if (!status) status = gpuopt_state_new(problem, &state);
  if (!status) status = gpuopt_problem_solve(problem, x, &options, state);
  if (!status) status = gpuopt_state_compliance(state, user, gradient);
  if (!status) status = gpuopt_filter_new(gpuopt_problem_grid(problem), GPUOPT_FILTER_GAUSSIAN, 3.5, &filter);
  if (!status) status = gpuopt_filter_transpose(filter, gradient, gradient);
  if (!status) status = gpuopt_oc_new(x, NULL, &oc);
  if (!status) status = gpuopt_oc_step(oc, x, gradient, 0, x, &change);
  if (!status) status = solve_in_parts(problem, x, &options);
  gpuopt_oc_release(oc);
  gpuopt_filter_release(filter);
  gpuopt_state_release(state);
  gpuopt_array_release(gradient);
  gpuopt_array_release(x);
  gpuopt_problem_release(problem);
  return status;
}

START_TEST(any_allocation_may_fail) {
  double compliance = 0;
  ck_assert_int_gt(fail_each_allocation(design_step, &compliance), 30);
}
END_TEST

/* A device lost on one rank is an error on all, or if it comes after the last use, changes nothing. */
START_TEST(the_device_may_fail_at_any_time) {
  double expected = 0;
  bool failed = true;
  for (int64_t operations = -1; failed; operations += 7) {
    double compliance = 0;
    fixture_restart(NULL, &mock_gpu);
    EXPECT_OK(gpuopt_context_set_exec(fixture.ctx, "cuda"));
    gpuopt_device *device = mock_gpu_open(fixture.ctx);
    if (operations >= 0 && fixture.rank == fixture.ranks - 1) mock_gpu_fail_after(device, operations);
    const gpuopt_status status = design_step(operations < 0 ? &expected : &compliance);
    failed = operations < 0 || status;
    ck_assert_msg(status == GPUOPT_OK || (operations >= 0 && status == GPUOPT_DEVICE),
                  "after %lld operations: %s", (long long)operations, gpuopt_context_message(fixture.ctx));
    if (!failed) ck_assert_double_eq(compliance, expected);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, slabs_change_nothing_but_the_memory, 0, 2);
  tcase_add_loop_test(tests, every_cycle_is_symmetric_and_positive, 0, sizeof shapes / sizeof shapes[0]);
  tcase_add_test(tests, any_allocation_may_fail);
  tcase_add_test(tests, the_device_may_fail_at_any_time);
}

/* Whole runs through the C interface, cut short by a lack of memory or by a request to stop. */
#include "core/comm.h"
#include "core/hooks.h"
#include "solver/cg.h"
#include "support/harness.h"

#include <gpuopt/gpuopt.h>
#include <string.h>

static const gpuopt_region left = {.bounded[0] = true},
                           right = {.bounded[0] = true, .lower = {6}, .upper = {6}},
                           lower_part = {.bounded[1] = true, .upper = {0, 3}};

static gpuopt_status new_problem(gpuopt_physics physics, int64_t length, gpuopt_problem **problem) {
  const gpuopt_support support = {left, {true, true, false}, 0};
  const gpuopt_load loads[] = {{right, .force = {0, -1}}, {right, .force = {1, 0}}};
  const gpuopt_load_case cases[] = {{1, &loads[0], 1}, {1, &loads[1], 0.5}};
  const gpuopt_convection convection = {right, 0.5, 1};
  gpuopt_problem_options options = gpuopt_problem_defaults();
  options.physics = physics, options.domain = &lower_part;
  options.support_count = 1, options.supports = &support;
  if (physics == GPUOPT_HEAT)
    options.source = 1, options.convection_count = 1, options.convection = &convection;
  else
    options.gravity[1] = -0.01, options.load_case_count = COUNT(cases), options.load_cases = cases;
  gpuopt_grid *grid = NULL;
  gpuopt_status status =
      gpuopt_grid_new(fixture.ctx, &(gpuopt_grid_options){2, {6, length}, .dtype = GPUOPT_F64}, &grid);
  if (!status) status = gpuopt_problem_new(grid, &options, problem);
  gpuopt_grid_release(grid);
  return status;
}

static gpuopt_status design_step(void *user) {
  const gpuopt_physics physics = *(const int *)user;
  const gpuopt_projection step = {2, 0.5};
  gpuopt_problem *problem = NULL;
  gpuopt_state *state = NULL;
  gpuopt_filter *filter = NULL;
  gpuopt_mma *mma = NULL;
  gpuopt_array *x = NULL, *df = NULL, *dg = NULL;
  double value, change;
  gpuopt_status status = new_problem(physics, 4, &problem);
  gpuopt_grid *grid = status ? NULL : gpuopt_problem_grid(problem);
  if (!status) status = gpuopt_field_new(grid, GPUOPT_CELLS, 1, &x);
  if (!status) status = gpuopt_array_fill(x, 0.5);
  if (!status) status = gpuopt_array_new_like(x, &df);
  if (!status) status = gpuopt_array_new_like(x, &dg);
  if (!status) status = gpuopt_filter_new(grid, GPUOPT_FILTER_CONE, 1.5, &filter);
  if (!status) status = gpuopt_filter_apply(filter, x, x);
  if (!status) status = gpuopt_symmetry_apply(grid, 2, x, x);
  if (!status) status = gpuopt_overhang_apply(grid, GPUOPT_PLUS_Y, x, x);
  if (!status) status = gpuopt_state_new(problem, &state);
  if (!status) status = gpuopt_problem_solve(problem, x, NULL, state);
  if (!status) status = gpuopt_state_compliance(state, &value, df);
  if (!status) status = gpuopt_state_void_share(state, &value);
  if (!status && physics == GPUOPT_HEAT) status = gpuopt_state_gradient(state, gpuopt_state_u(state), dg);
  if (!status && physics != GPUOPT_HEAT)
    status = gpuopt_state_stress(state, GPUOPT_AGGREGATE_PNORM, 8, &value, dg);
  if (!status) status = gpuopt_projection_transpose(step, df, x, df);
  if (!status) status = gpuopt_overhang_transpose(grid, GPUOPT_PLUS_Y, df, x, df);
  if (!status) status = gpuopt_mma_new(x, NULL, &mma);
  if (!status) status = gpuopt_mma_step(mma, x, df, 1, &(double){0}, (const gpuopt_array *[]){dg}, &change);
  gpuopt_mma_release(mma);
  gpuopt_filter_release(filter);
  gpuopt_state_release(state);
  gpuopt_array_release(dg);
  gpuopt_array_release(df);
  gpuopt_array_release(x);
  gpuopt_problem_release(problem);
  return status;
}

START_TEST(any_allocation_of_a_design_step_may_fail) {
  ck_assert_int_gt(fail_each_allocation(design_step, &_i), 30);
}
END_TEST

/* Enough nodes for a second level. */
static gpuopt_status new_strip(gpuopt_grid **mesh) {
  enum { ROWS = 30, ROW_NODES = 7, NODES = (ROWS + 1) * ROW_NODES, CELLS = ROWS * (ROW_NODES - 1) };
  double coordinates[NODES][2];
  int64_t cells[CELLS][4];
  for (int node = 0; node < NODES; node++) {
    const int row = node / ROW_NODES;
    coordinates[node][0] = node % ROW_NODES, coordinates[node][1] = row;
  }
  for (int cell = 0; cell < CELLS; cell++)
    for (int corner = 0; corner < 4; corner++)
      cells[cell][corner] = cell + cell / (ROW_NODES - 1) + (int[]){0, 1, ROW_NODES + 1, ROW_NODES}[corner];
  const gpuopt_mesh_set set = {"edge", .face_count = 1, .faces = (int64_t[]){6, 6 + ROW_NODES, -1, -1}};
  const gpuopt_mesh_options options = {
      {GPUOPT_F64, .self = true}, 2, NODES, CELLS, coordinates[0], 4, cells[0], .set_count = 1, .sets = &set};
  return gpuopt_mesh_new(fixture.ctx, &options, mesh);
}

static gpuopt_status solve_on_mesh(void *user) {
  (void)user;
  const gpuopt_support support = {left, {true, true, false}, 0};
  const gpuopt_load loads[] = {{right, .force = {0, -1}},
                               {{GPUOPT_REGION_SET, .set = "edge"}, .force = {1, 0}}};
  gpuopt_problem_options options = gpuopt_problem_defaults();
  options.domain = &lower_part;
  options.support_count = 1, options.supports = &support;
  options.load_count = COUNT(loads), options.loads = loads;
  gpuopt_grid *mesh = NULL;
  gpuopt_problem *problem = NULL;
  gpuopt_state *state = NULL;
  gpuopt_filter *filter = NULL;
  gpuopt_array *x = NULL;
  double value;
  gpuopt_status status = new_strip(&mesh);
  if (!status) status = gpuopt_problem_new(mesh, &options, &problem);
  if (!status) status = gpuopt_field_new(mesh, GPUOPT_CELLS, 1, &x);
  if (!status) status = gpuopt_array_fill(x, 0.5);
  if (!status) status = gpuopt_filter_new(mesh, GPUOPT_FILTER_CONE, 1.5, &filter);
  if (!status) status = gpuopt_filter_apply(filter, x, x);
  if (!status) status = gpuopt_state_new(problem, &state);
  if (!status) status = gpuopt_problem_solve(problem, x, NULL, state);
  if (!status) status = gpuopt_state_compliance(state, &value, x);
  gpuopt_state_release(state);
  gpuopt_filter_release(filter);
  gpuopt_array_release(x);
  gpuopt_problem_release(problem);
  gpuopt_grid_release(mesh);
  return gpuopt_comm_agree(gpuopt_comm_world(fixture.ctx), status);
}

START_TEST(any_allocation_of_a_solve_on_a_mesh_may_fail) {
  ck_assert_int_gt(fail_each_allocation(solve_on_mesh, NULL), 100);
}
END_TEST

static bool refuse_one(void *remaining) { return (*(int *)remaining)-- == 0; }

/* What a stalled solve changes over to. It may do without, so no failure is certain. */
START_TEST(any_allocation_of_a_change_over_may_fail) {
  const gpuopt_support support = {left, {true, true, false}, 0};
  const gpuopt_load load = {right, .force = {0, -1}};
  gpuopt_problem_options options = gpuopt_problem_defaults();
  options.support_count = options.load_count = 1, options.supports = &support, options.loads = &load;
  gpuopt_grid *grid;
  gpuopt_problem *problem;
  gpuopt_array *x;
  gpuopt_stencil *stencil;
  EXPECT_OK(gpuopt_grid_new(fixture.ctx, &(gpuopt_grid_options){2, {6, 30}, .self = true}, &grid));
  EXPECT_OK(gpuopt_problem_new(grid, &options, &problem));
  EXPECT_OK(gpuopt_field_new(grid, GPUOPT_CELLS, 1, &x));
  EXPECT_OK(gpuopt_array_fill(x, 0.5));
  EXPECT_OK(gpuopt_problem_operator(problem, x, &stencil));
  gpuopt_hooks *hooks = gpuopt_context_hooks(fixture.ctx);
  const size_t before = gpuopt_context_memory(fixture.ctx).used;
  int remaining = -1, failures = 0;
  bool factorised = false;
  hooks->refuse_allocation = refuse_one, hooks->user = &remaining;
  for (int granted = 0; remaining < 0; granted++) {
    gpuopt_preconditioner *algebraic;
    remaining = granted;
    const gpuopt_status status = gpuopt_multigrid_new_algebraic(stencil, &algebraic);
    if (status) EXPECT_FAILURE(status, GPUOPT_MEMORY, "available");
    factorised = !status && algebraic->table->strengthen(algebraic);
    failures += !factorised;
    gpuopt_preconditioner_release(algebraic);
    ck_assert_uint_eq(gpuopt_context_memory(fixture.ctx).used, before);
  }
  hooks->refuse_allocation = NULL, hooks->user = NULL;
  ck_assert(factorised && failures > 50);
  ck_assert_ptr_nonnull(strstr(fixture.last_warning, "too little memory to factorise"));
  gpuopt_stencil_release(stencil);
  gpuopt_array_release(x);
  gpuopt_problem_release(problem);
  gpuopt_grid_release(grid);
}
END_TEST

START_TEST(one_ranks_request_ends_only_a_solve_without_preconditioner) {
  gpuopt_problem *problem = NULL;
  gpuopt_array *x, *rhs, *u;
  gpuopt_stencil *stencil;
  gpuopt_solve_info info;
  EXPECT_OK(new_problem(GPUOPT_HEAT, 60, &problem));
  EXPECT_OK(gpuopt_field_new(gpuopt_problem_grid(problem), GPUOPT_CELLS, 1, &x));
  EXPECT_OK(gpuopt_array_fill(x, 0.5));
  EXPECT_OK(gpuopt_problem_operator(problem, x, &stencil));
  EXPECT_OK(gpuopt_problem_rhs(problem, x, &rhs));
  EXPECT_OK(gpuopt_stencil_new_field(stencil, &u));
  if (fixture.rank == fixture.ranks - 1) gpuopt_context_request_stop(fixture.ctx);
  EXPECT_FAILURE(gpuopt_cg(stencil, rhs, NULL, NULL, u, &info), GPUOPT_CANCELLED, "cancelled");
  EXPECT_OK(design_step(&(int){GPUOPT_HEAT}));
  gpuopt_context_clear_stop(fixture.ctx);
  EXPECT_OK(gpuopt_cg(stencil, rhs, NULL, NULL, u, &info));
  ck_assert(info.converged);
  gpuopt_array_release(u);
  gpuopt_array_release(rhs);
  gpuopt_array_release(x);
  gpuopt_stencil_release(stencil);
  gpuopt_problem_release(problem);
}
END_TEST

static bool stop_when_counted_down(void *remaining) {
  if ((*(int *)remaining)-- == 0) gpuopt_context_request_stop(fixture.ctx);
  return false;
}

/* The request comes at each allocation in turn. */
START_TEST(a_fit_is_whole_or_cancelled) {
  gpuopt_status (*const fits[])(const gpuopt_array *, const gpuopt_fit_options *, gpuopt_copula **) = {
      gpuopt_copula_fit_pair, gpuopt_copula_fit_multivariate, gpuopt_copula_fit_vine};
  gpuopt_fit_options options = gpuopt_fit_defaults();
  options.families = 1U << GPUOPT_FAMILY_GAUSSIAN | 1U << GPUOPT_FAMILY_CLAYTON;
  const gpuopt_multivariate truth = {GPUOPT_FAMILY_CLAYTON, _i == 0 ? 2 : 3, .theta = 2};
  gpuopt_copula *model;
  gpuopt_array *points;
  EXPECT_OK(gpuopt_copula_new_multivariate(fixture.ctx, &truth, NULL, &model));
  EXPECT_OK(gpuopt_copula_sample(model, 30, 1, 0, NULL, &points));
  gpuopt_copula_release(model);
  EXPECT_OK(fits[_i](points, &options, &model));
  const double loglik = gpuopt_copula_figures(model).loglik;
  gpuopt_copula_release(model);

  gpuopt_hooks *hooks = gpuopt_context_hooks(fixture.ctx);
  int remaining = -1, cancelled = 0;
  hooks->refuse_allocation = stop_when_counted_down, hooks->user = &remaining;
  for (int granted = 0; remaining < 0; granted++) {
    remaining = granted;
    const gpuopt_status status = fits[_i](points, &options, &model);
    if (model)
      ck_assert_double_eq(gpuopt_copula_figures(model).loglik, loglik);
    else
      EXPECT_FAILURE(status, GPUOPT_CANCELLED, "cancelled");
    cancelled += !model;
    gpuopt_copula_release(model);
    gpuopt_context_clear_stop(fixture.ctx);
  }
  hooks->refuse_allocation = NULL, hooks->user = NULL;
  ck_assert_int_gt(cancelled, 5);
  gpuopt_array_release(points);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, any_allocation_of_a_design_step_may_fail, GPUOPT_ELASTICITY, GPUOPT_HEAT + 1);
  tcase_add_test(tests, any_allocation_of_a_solve_on_a_mesh_may_fail);
  tcase_add_test(tests, any_allocation_of_a_change_over_may_fail);
  tcase_add_test(tests, one_ranks_request_ends_only_a_solve_without_preconditioner);
  tcase_add_loop_test(tests, a_fit_is_whole_or_cancelled, 0, 3);
}

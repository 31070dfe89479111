#include "topopt/load_cases.h"

#include "core/memory.h"
#include "expr/digest.h"

#include <math.h>
#include <string.h>

static gpuopt_status take_weights(gpuopt_problem *problem, const gpuopt_problem_options *options) {
  gpuopt_context *ctx = problem->object.ctx;
  if (options->load_count > 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "topopt.problem: both loads and load_cases are given; move the loads into the cases");
  problem->cases = gpuopt_host_allocate(ctx, (size_t)options->load_case_count, sizeof *problem->cases);
  if (!problem->cases) return GPUOPT_MEMORY;
  problem->case_count = options->load_case_count;
  for (int i = 0; i < problem->case_count; i++)
    problem->cases[i] = (gpuopt_posed_case){i == 0 ? problem : NULL, options->load_cases[i].weight};
  for (int i = 0; i < problem->case_count; i++)
    if (!(problem->cases[i].weight > 0 && isfinite(problem->cases[i].weight)))
      return gpuopt_fail(ctx, GPUOPT_INVALID,
                         "topopt.problem: load_cases[%d].weight is %g; it must be positive and finite", i + 1,
                         problem->cases[i].weight);
  return gpuopt_problem_check_memory(problem, "topopt.problem");
}

static bool is_same(gpuopt_digest a, gpuopt_digest b) { return memcmp(&a, &b, sizeof a) == 0; }

static gpuopt_status resolve_case(gpuopt_problem *problem, const gpuopt_problem_options *options, int index) {
  gpuopt_context *ctx = problem->object.ctx;
  gpuopt_problem **posed = &problem->cases[index].problem;
  gpuopt_problem_options own = *options;
  own.load_case_count = 0;
  own.load_count = options->load_cases[index].load_count;
  own.loads = options->load_cases[index].loads;
  const gpuopt_status status = index == 0 ? gpuopt_problem_resolve(problem, &own)
                                          : gpuopt_problem_new_case(problem->grid, &own, index + 1, posed);
  if (status == GPUOPT_INVALID && strstr(gpuopt_context_message(ctx), "load"))
    return gpuopt_fail(ctx, status, "%s (in load_cases[%d])", gpuopt_context_message(ctx), index + 1);
  if (status || (is_same((*posed)->supports_digest, problem->supports_digest) &&
                 is_same((*posed)->film_digest, problem->film_digest) &&
                 is_same((*posed)->passive_digest, problem->passive_digest)))
    return status;
  return gpuopt_fail(
      ctx, GPUOPT_INVALID,
      "topopt.problem: a region of the supports, convection or passive cells changed between two load "
      "cases; its function must give the same answer every time");
}

gpuopt_status gpuopt_load_cases_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options) {
  gpuopt_status status = gpuopt_comm_agree(problem->grid->comm, take_weights(problem, options));
  for (int i = 0; i < problem->case_count && !status; i++) status = resolve_case(problem, options, i);
  return status;
}

void gpuopt_load_cases_free(gpuopt_problem *problem) {
  for (int i = 1; i < problem->case_count; i++) gpuopt_problem_release(problem->cases[i].problem);
  gpuopt_host_free(problem->object.ctx, problem->cases);
}

gpuopt_digest gpuopt_load_cases_digest(const gpuopt_problem *problem) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  for (int i = 0; i < problem->case_count; i++) {
    gpuopt_hasher_add(&hasher, &problem->cases[i].problem->loads_digest, sizeof(gpuopt_digest));
    gpuopt_hasher_add(&hasher, &problem->cases[i].weight, sizeof(double));
  }
  return gpuopt_hasher_finish(&hasher);
}

/* Load cases. Each is a problem of its own, and the first is the problem that lists them. */
#ifndef GPUOPT_TOPOPT_LOAD_CASES_H
#define GPUOPT_TOPOPT_LOAD_CASES_H

#include "topopt/problem.h"

typedef struct gpuopt_posed_case {
  gpuopt_problem *problem; /* a share, except in the first */
  double weight;
} gpuopt_posed_case;

/* Collective. Takes the place of gpuopt_problem_resolve for options with load cases. */
gpuopt_status gpuopt_load_cases_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options);
void gpuopt_load_cases_free(gpuopt_problem *problem);
/* Of their loads and weights. */
gpuopt_digest gpuopt_load_cases_digest(const gpuopt_problem *problem);

#endif

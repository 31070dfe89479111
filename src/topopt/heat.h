/* What only a thermal problem has: a base temperature, a source and convection. */
#ifndef GPUOPT_TOPOPT_HEAT_H
#define GPUOPT_TOPOPT_HEAT_H

#include "topopt/domain.h"
#include "topopt/problem.h"

/* The temperature that the unknowns are measured from; 0 in elasticity. */
double gpuopt_heat_base(const gpuopt_problem_options *options);

/* Collective. Adds the source to `loads`, and fills the problem's film and the empty list `inflow`. */
gpuopt_status gpuopt_heat_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options,
                                  const gpuopt_domain *domain, gpuopt_runs *loads, gpuopt_runs *inflow);

#endif

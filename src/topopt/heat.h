/* What only a thermal problem has: a base temperature, a source and convection. */
#ifndef GPUOPT_TOPOPT_HEAT_H
#define GPUOPT_TOPOPT_HEAT_H

#include "topopt/domain.h"
#include "topopt/problem.h"

/* Collective. Chooses the problem's base, and makes the supports' values relative to it. Adds the source to
 * `loads`, and fills the film and the empty list `inflow`. */
gpuopt_status gpuopt_heat_resolve(gpuopt_problem *problem, const gpuopt_problem_options *options,
                                  const gpuopt_domain *domain, gpuopt_runs *loads, gpuopt_runs *inflow);

#endif

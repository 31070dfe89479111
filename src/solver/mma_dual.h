/* The dual of MMA's subproblem: a concave function of one multiplier for each constraint. */
#ifndef GPUOPT_SOLVER_MMA_DUAL_H
#define GPUOPT_SOLVER_MMA_DUAL_H

#include "common/mma_kernels.h"
#include "core/array.h"

/* Sets data->multipliers to the dual's maximum. `x` says where the data lie. The scales must give each
 * gradient a mean size of 1, or 0; `g` has the constraints' values, scaled alike and divided by the number of
 * variables. Collective: every rank sees the same sums, and so takes the same path. */
gpuopt_status gpuopt_mma_solve_dual(const gpuopt_array *x, const double *g, gpuopt_mma_data *data);

#endif

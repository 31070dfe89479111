/* How the multivariate kernels find the parts of their plan. */
#ifndef GPUOPT_KERNELS_COPULA_MULTIVARIATE_PLAN_H
#define GPUOPT_KERNELS_COPULA_MULTIVARIATE_PLAN_H

#include "copula/multivariate_kernels.h"
#include "copula/rows.h"

WIDE_INLINE const gpuopt_multivariate_plan *plan_of(const gpuopt_chunk *chunk) {
  return (const gpuopt_multivariate_plan *)chunk->plan;
}

WIDE_INLINE const gpuopt_student *plan_students(const gpuopt_multivariate_plan *plan) {
  return (const gpuopt_student *)(plan + 1);
}

WIDE_INLINE const double *plan_table(const gpuopt_multivariate_plan *plan) {
  return (const double *)(plan_students(plan) + plan->student_count);
}

WIDE_INLINE void write_density(const gpuopt_chunk *chunk, int64_t row, wide log_pdf) {
  rows_write(chunk, row, 0, plan_of(chunk)->exponentiate ? wide_exp(log_pdf) : log_pdf);
}

#endif

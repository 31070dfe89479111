/* Kendall's tau-b between columns of numbers on the host. */
#ifndef GPUOPT_COPULA_KENDALL_H
#define GPUOPT_COPULA_KENDALL_H

#include "core/context.h"

typedef struct gpuopt_column_pair {
  int columns[2];
  double tau; /* 0 if either column is constant */
} gpuopt_column_pair;

/* Fills in each pair's tau. `values` has `columns` columns of `rows` numbers, none of them NaN. The counts
 * are exact, so equal taus come out equal on any number of threads. `what` starts a message. */
gpuopt_status gpuopt_kendall_taus(gpuopt_context *ctx, const char *what, const double *values, int64_t rows,
                                  int columns, int64_t pair_count, gpuopt_column_pair *pairs);

#endif

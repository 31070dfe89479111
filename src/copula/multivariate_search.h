/* Finds a maximum of a function of one number between two bounds. */
#ifndef GPUOPT_COPULA_MULTIVARIATE_SEARCH_H
#define GPUOPT_COPULA_MULTIVARIATE_SEARCH_H

#include <gpuopt/core.h>

typedef struct gpuopt_line {
  gpuopt_status (*function)(void *user, double x, double *value);
  void *user;
  double least, most;
  double start, step; /* the first two trials, start and start + step, lie within the bounds */
  double tolerance;
} gpuopt_line;

/* A maximum at a bound is that bound exactly. Ends at the function's first failure. */
gpuopt_status gpuopt_line_maximize(const gpuopt_line *line, double *x);

#endif

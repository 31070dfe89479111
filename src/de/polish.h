/* A local search from the best point, without derivatives. It does not communicate. */
#ifndef GPUOPT_DE_POLISH_H
#define GPUOPT_DE_POLISH_H

#include "core/context.h"

#include <gpuopt/de.h>

typedef struct gpuopt_polish {
  int dimension;
  const gpuopt_de_variable *variables; /* integers, and variables with equal bounds, keep their values */
  bool single;                         /* points are rounded to f32, within the bounds */
  int64_t budget;
  gpuopt_de_function *function; /* gets no point outside the bounds */
  void *user;
  /* Asked now and then; true ends the search. */
  bool (*should_stop)(void *user);
} gpuopt_polish;

/* Replaces `x` and its `score` by a point that is no worse: less violation first, then a lower value. Also
 * after a failure, *evaluations is the number of points scored. */
gpuopt_status gpuopt_polish_point(gpuopt_context *ctx, const gpuopt_polish *polish, double *x,
                                  gpuopt_de_score *score, int64_t *evaluations);

#endif

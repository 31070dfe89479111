/* Climbs to a maximum of a smooth function of up to three variables in a box. The caller evaluates it, so
 * that many climbs can share a batch. The variables should be scaled so that 1 is a long step. */
#ifndef GPUOPT_COPULA_OPTIMIZE_H
#define GPUOPT_COPULA_OPTIMIZE_H

#include <stdbool.h>

enum { GPUOPT_CLIMB_SIZE = 3, GPUOPT_CLIMB_POINTS = 10 };

typedef struct gpuopt_climb_point {
  double at[GPUOPT_CLIMB_SIZE];
} gpuopt_climb_point;

typedef struct gpuopt_climb {
  /* The caller sets these before the start. */
  int size;
  gpuopt_climb_point least, most;

  gpuopt_climb_point best;
  double value; /* there */
  bool done;

  gpuopt_climb_point trial;
  double gradient[GPUOPT_CLIMB_SIZE], hessian[GPUOPT_CLIMB_SIZE][GPUOPT_CLIMB_SIZE]; /* at `best` */
  double radius, promise;
  int steps;
  bool last_step;
} gpuopt_climb;

/* `start` lies in the box. With a size of 0, it is only evaluated. */
void gpuopt_climb_start(gpuopt_climb *climb, gpuopt_climb_point start);
/* Gives the number of points to evaluate next. Those that differ only in the first variable are together. */
int gpuopt_climb_ask(const gpuopt_climb *climb, gpuopt_climb_point points[GPUOPT_CLIMB_POINTS]);
void gpuopt_climb_tell(gpuopt_climb *climb, const double *values);

#endif

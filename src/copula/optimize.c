/* Newton's method in a trust region (Conn, Gould and Toint 2000), with derivatives from differences. The
 * region is a cube, so a step maximizes a quadratic over a box, which in three variables can be done exactly,
 * whatever the curvature. Each trial point comes with its differences, so a step is one batch. */
#include "copula/optimize.h"

#include <math.h>

#define DIFFERENCE 2e-4
#define FIRST_RADIUS 1.0
#define MOST_RADIUS 4.0
#define LEAST_RADIUS 1e-7
/* In log-likelihood. Newton's step that promises less than the first is the last, and one that promises less
 * than the second is not taken. */
#define SMALL_GAIN 3e-4
#define NO_GAIN 1e-8
enum { SIZE = GPUOPT_CLIMB_SIZE, MOST_STEPS = 60 };

void gpuopt_climb_start(gpuopt_climb *climb, gpuopt_climb_point start) {
  climb->best = climb->trial = start;
  climb->value = -INFINITY;
  climb->radius = FIRST_RADIUS;
  climb->steps = 0;
  climb->done = false;
  climb->last_step = climb->size == 0;
}

/* The two neighbours of the trial point along an axis: one on either side, unless a bound is in the way. */
static void offsets_along(const gpuopt_climb *climb, int axis, double offsets[2]) {
  const bool above = climb->trial.at[axis] + DIFFERENCE <= climb->most.at[axis];
  const bool below = climb->trial.at[axis] - DIFFERENCE >= climb->least.at[axis];
  offsets[0] = above ? DIFFERENCE : -DIFFERENCE;
  offsets[1] = above && below ? -DIFFERENCE : 2 * offsets[0];
}

static gpuopt_climb_point moved(gpuopt_climb_point point, int axis, double offset) {
  point.at[axis] += offset;
  return point;
}

int gpuopt_climb_ask(const gpuopt_climb *climb, gpuopt_climb_point points[GPUOPT_CLIMB_POINTS]) {
  double offsets[SIZE][2];
  int count = 0;
  points[count++] = climb->trial;
  for (int i = 0; i < climb->size && !climb->last_step; i++) {
    offsets_along(climb, i, offsets[i]);
    const gpuopt_climb_point near = moved(climb->trial, i, offsets[i][0]);
    points[count++] = near;
    for (int j = 0; j < i; j++) points[count++] = moved(near, j, offsets[j][0]);
    points[count++] = moved(climb->trial, i, offsets[i][1]);
  }
  return count;
}

static void differentiate(gpuopt_climb *climb, const double *values) {
  double offsets[SIZE][2], rises[SIZE];
  const double *next = values + 1;
  for (int i = 0; i < climb->size; i++) {
    offsets_along(climb, i, offsets[i]);
    const double a = offsets[i][0], b = offsets[i][1];
    rises[i] = *next++ - values[0];
    for (int j = 0; j < i; j++)
      climb->hessian[i][j] = climb->hessian[j][i] =
          (*next++ - values[0] - rises[i] - rises[j]) / (a * offsets[j][0]);
    climb->hessian[i][i] = 2 * (rises[i] / a - (*next++ - values[0]) / b) / (a - b);
    climb->gradient[i] = rises[i] / a - 0.5 * a * climb->hessian[i][i];
  }
}

static double gain_of(const gpuopt_climb *climb, const double *step) {
  double gain = 0;
  for (int i = 0; i < climb->size; i++) {
    double slope = climb->gradient[i];
    for (int j = 0; j < climb->size; j++) slope += 0.5 * climb->hessian[i][j] * step[j];
    gain += slope * step[i];
  }
  return gain;
}

/* Moves the loose variables of `step`, which are 0, to the model's maximum. False if it has none. */
static bool solve_face(const gpuopt_climb *climb, int count, const int *loose, double *step) {
  double matrix[SIZE][SIZE], right[SIZE];
  for (int i = 0; i < count; i++) {
    right[i] = climb->gradient[loose[i]];
    for (int j = 0; j < climb->size; j++) right[i] += climb->hessian[loose[i]][j] * step[j];
    for (int j = 0; j < count; j++) matrix[i][j] = -climb->hessian[loose[i]][loose[j]];
  }
  for (int k = 0; k < count; k++) {
    if (!(matrix[k][k] > 0)) return false;
    for (int i = k + 1; i < count; i++) {
      const double factor = matrix[i][k] / matrix[k][k];
      for (int j = k; j < count; j++) matrix[i][j] -= factor * matrix[k][j];
      right[i] -= factor * right[k];
    }
  }
  for (int i = count - 1; i >= 0; i--) {
    for (int j = i + 1; j < count; j++) right[i] -= matrix[i][j] * step[loose[j]];
    step[loose[i]] = right[i] / matrix[i][i];
  }
  return true;
}

/* The digits of `face` in base 3 say whether each variable is loose, at its lower end or at its upper. */
static bool try_face(const gpuopt_climb *climb, int face, const double *lower, const double *upper,
                     double *step) {
  int loose[SIZE], count = 0;
  for (int i = 0; i < climb->size; i++, face /= 3) {
    if (face % 3 == 0) loose[count++] = i;
    step[i] = face % 3 == 0 ? 0 : face % 3 == 1 ? lower[i] : upper[i];
  }
  if (!solve_face(climb, count, loose, step)) return false;
  for (int i = 0; i < climb->size; i++)
    if (!(step[i] >= lower[i] && step[i] <= upper[i])) return false;
  return true;
}

/* The model's greatest gain, and where. */
static double best_step(const gpuopt_climb *climb, double radius, gpuopt_climb_point *target) {
  double lower[SIZE] = {0}, upper[SIZE] = {0}, step[SIZE] = {0}, most = 0;
  int faces = 1;
  for (int i = 0; i < climb->size; i++, faces *= 3) {
    lower[i] = fmax(-radius, climb->least.at[i] - climb->best.at[i]);
    upper[i] = fmin(radius, climb->most.at[i] - climb->best.at[i]);
  }
  *target = climb->best;
  for (int face = 0; face < faces; face++) {
    const double gain = try_face(climb, face, lower, upper, step) ? gain_of(climb, step) : 0;
    if (!(gain > most)) continue;
    most = gain;
    for (int i = 0; i < climb->size; i++)
      target->at[i] = fmin(fmax(climb->best.at[i] + step[i], climb->least.at[i]), climb->most.at[i]);
    if (face == 0) break;
  }
  return most;
}

static double trial_distance(const gpuopt_climb *climb) {
  double distance = 0;
  for (int i = 0; i < climb->size; i++)
    distance = fmax(distance, fabs(climb->trial.at[i] - climb->best.at[i]));
  return distance;
}

static void adapt_radius(gpuopt_climb *climb, double value) {
  const double kept = (value - climb->value) / climb->promise, distance = trial_distance(climb);
  if (kept > 0.7) climb->radius = fmin(fmax(climb->radius, 2 * distance), MOST_RADIUS);
  if (!(kept > 0.2)) climb->radius = (kept > 0 ? 0.5 : 0.3) * distance;
}

void gpuopt_climb_tell(gpuopt_climb *climb, const double *values) {
  if (climb->steps++ > 0) adapt_radius(climb, values[0]);
  if (values[0] > climb->value) {
    climb->best = climb->trial;
    climb->value = values[0];
    if (!climb->last_step) differentiate(climb, values);
  }
  climb->done = climb->last_step || !isfinite(climb->value);
  if (climb->done) return;
  climb->promise = best_step(climb, climb->radius, &climb->trial);
  climb->done = !(climb->promise > NO_GAIN) || climb->radius < LEAST_RADIUS;
  climb->last_step = climb->steps == MOST_STEPS ||
                     (climb->promise < SMALL_GAIN && trial_distance(climb) < 0.5 * climb->radius);
}

/* Newton's method within bounds. The dual's curvature jumps wherever a variable meets a limit, and is 0 when
 * all have, so the steps are damped and followed by a search along their line. */
#include "solver/mma_dual.h"

#include <math.h>

enum {
  MOST = GPUOPT_MMA_MAX_CONSTRAINTS,
  MOST_SUMS = 1 + MOST + MOST * (MOST + 1) / 2,
  ROUGH_STEPS = 10,
  STRIDE = 6,
  MOST_STEPS = 500,
  MOST_TRIALS = 80
};

/* The price of an elastic variable, by which a constraint may be broken. It bounds the multiplier. */
#define PRICE 1e6
#define TOLERANCE 1e-12
/* What will do if rounding stops the search. */
#define LOOSE_TOLERANCE 1e-8

typedef struct dual {
  const gpuopt_array *x;
  const double *g;
  gpuopt_mma_data *data;
  int count;
} dual;

typedef struct point {
  double multipliers[MOST];
  double value, rounding;
  double gradient[MOST];
  double curvature[MOST][MOST]; /* minus the Hessian */
} point;

static gpuopt_status evaluate(const dual *self, point *at) {
  const gpuopt_array *x = self->x;
  gpuopt_mma_sum sums[MOST_SUMS + 2];
  double totals[MOST_SUMS + 2] = {0};
  int count = 0;
  for (int i = 0; i <= self->count; i++) sums[count++] = (gpuopt_mma_sum){i, -1};
  for (int i = 1; i <= self->count; i++)
    for (int k = 1; k <= i; k++) sums[count++] = (gpuopt_mma_sum){i, k};
  sums[count] = sums[count + 1] = sums[0]; /* to fill the last pass */
  for (int i = 0; i < self->count; i++) self->data->multipliers[i + 1] = at->multipliers[i];
  for (int first = 0; first < count; first += 3) {
    x->device->kernels[x->dtype]->mma->measure(x->device->queue, self->data, sums + first, totals + first);
    const gpuopt_status status = gpuopt_comm_combine(x->layout.comm, x->device, totals + first, 3, 0);
    if (status) return status;
  }
  for (int i = 0; i < count; i++) totals[i] /= (double)x->n_global;
  at->value = totals[0];
  at->rounding = 1e-14;
  for (int i = 0, next = self->count + 1; i < self->count; i++) {
    at->gradient[i] = self->g[i] + totals[i + 1];
    at->value += at->multipliers[i] * at->gradient[i];
    at->rounding += 1e-14 * at->multipliers[i] * (1 + fabs(self->g[i]));
    for (int k = 0; k <= i; k++) at->curvature[i][k] = at->curvature[k][i] = totals[next++];
  }
  return GPUOPT_OK;
}

static bool is_blocked(double multiplier, double direction) {
  return (multiplier == 0 && direction < 0) || (multiplier == PRICE && direction > 0);
}

static double residual(const dual *self, const point *at) {
  double worst = 0;
  for (int i = 0; i < self->count; i++) {
    if (isnan(at->gradient[i])) return INFINITY;
    if (!is_blocked(at->multipliers[i], at->gradient[i])) worst = fmax(worst, fabs(at->gradient[i]));
  }
  return worst;
}

static void solve_newton(const dual *self, const point *at, double damping, const bool *held,
                         double *direction) {
  const int count = self->count;
  double rows[MOST][MOST + 1] = {{0}};
  for (int i = 0; i < count; i++) {
    for (int k = 0; k < count; k++) rows[i][k] = held[i] || held[k] ? 0 : at->curvature[i][k];
    rows[i][i] += 1e-12 * rows[i][i] + damping / (at->multipliers[i] + 1e-2);
    rows[i][count] = held[i] ? 0 : at->gradient[i];
  }
  /* The matrix is positive definite, so elimination needs no pivoting. */
  for (int pivot = 0; pivot < count; pivot++)
    for (int i = 0; i < count; i++) {
      if (i == pivot) continue;
      const double factor = rows[i][pivot] / rows[pivot][pivot];
      for (int k = pivot; k <= count; k++) rows[i][k] -= factor * rows[pivot][k];
    }
  for (int i = 0; i < count; i++) direction[i] = rows[i][count] / rows[i][i];
}

/* A direction of ascent that takes no multiplier out through the bound that it is on. */
static void choose_direction(const dual *self, const point *at, int step, double *direction) {
  /* Where the dual is flat, this lets a multiplier grow about tenfold, and more once progress proves slow. */
  const double damping = residual(self, at) / (step < ROUGH_STEPS ? 10 : (double)step * step * step);
  bool held[MOST] = {false};
  for (int i = 0; i < self->count; i++) held[i] = is_blocked(at->multipliers[i], at->gradient[i]);
  for (bool again = true; again;) {
    solve_newton(self, at, damping, held, direction);
    again = false;
    for (int i = 0; i < self->count; i++)
      if (!held[i] && is_blocked(at->multipliers[i], direction[i])) again = held[i] = true;
  }
}

static double room(double multiplier, double direction) {
  return direction == 0 ? INFINITY : ((direction > 0 ? PRICE : 0) - multiplier) / direction;
}

static double dot(int count, const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* Moves `at` along the direction until only `share` of the slope is left, or a multiplier meets a bound. */
static gpuopt_status search_line(const dual *self, const double *direction, double share, point *at,
                                 bool *moved) {
  const int count = self->count;
  const point start = *at;
  const double first_slope = dot(count, start.gradient, direction);
  double longest = INFINITY, low = 0, high = INFINITY;
  for (int i = 0; i < count; i++) longest = fmin(longest, room(start.multipliers[i], direction[i]));
  double length = fmin(1, longest);
  point trial = start;
  *moved = false;
  for (int tried = 0; tried < MOST_TRIALS && first_slope > 0 && length > low && length < high; tried++) {
    bool differs = false;
    for (int i = 0; i < count; i++) {
      const double from = start.multipliers[i], bound = direction[i] > 0 ? PRICE : 0;
      trial.multipliers[i] =
          length >= room(from, direction[i]) ? bound : fmin(fmax(from + length * direction[i], 0), PRICE);
      differs = differs || trial.multipliers[i] != from;
    }
    const gpuopt_status status = evaluate(self, &trial);
    if (status) return status;
    const double slope = dot(count, trial.gradient, direction);
    const bool done =
        residual(self, &trial) <= TOLERANCE ||
        (fabs(slope) <= share * first_slope && (slope >= 0 || trial.value >= start.value - start.rounding));
    if (done || slope > 0) {
      *at = trial;
      *moved = differs;
    }
    if (done) break;
    *(slope > 0 ? &low : &high) = length;
    double bend = 0;
    for (int i = 0; i < count; i++) bend += direction[i] * dot(count, trial.curvature[i], direction);
    const double newton = length + slope / bend;
    if (high == INFINITY)
      length = fmin(8 * length, longest);
    else
      length = newton > low && newton < high && tried % 3 != 2 ? newton : (low + high) / 2;
  }
  return GPUOPT_OK;
}

/* Steps that creep along a ridge add up to its direction. */
static gpuopt_status extrapolate(const dual *self, const point *earlier, point *at) {
  double direction[MOST] = {0};
  for (int i = 0; i < self->count; i++) {
    const double way = at->multipliers[i] - earlier->multipliers[i];
    direction[i] = is_blocked(at->multipliers[i], way) ? 0 : way;
  }
  return search_line(self, direction, 0.1, at, &(bool){false});
}

gpuopt_status gpuopt_mma_solve_dual(const gpuopt_array *x, const double *g, gpuopt_mma_data *data) {
  const dual self = {x, g, data, data->functions - 1};
  if (self.count == 0) return GPUOPT_OK;
  point at = {0};
  for (int i = 0; i < self.count; i++) at.multipliers[i] = data->scales[i + 1] > 0 ? 1.0 / self.count : 0;
  gpuopt_status status = evaluate(&self, &at);
  point earlier = at;
  bool moved = true;
  for (int step = 0; !status && moved && step < MOST_STEPS && residual(&self, &at) > TOLERANCE; step++) {
    double direction[MOST] = {0};
    choose_direction(&self, &at, step, direction);
    /* Rough searches can zigzag across a narrow ridge. A close one lands on it, and sees its curvature. */
    status = search_line(&self, direction, step < ROUGH_STEPS ? 0.4 : 1e-3, &at, &moved);
    if (status || step < ROUGH_STEPS || step % STRIDE != 0) continue;
    status = extrapolate(&self, &earlier, &at);
    earlier = at;
  }
  if (status) return status;
  if (residual(&self, &at) > LOOSE_TOLERANCE)
    return gpuopt_fail(x->object.ctx, GPUOPT_NUMERICAL,
                       "mma:step: the search for the multipliers ended with a residual of %.3g; "
                       "leave out constraints that repeat others",
                       residual(&self, &at));
  for (int i = 0; i < self.count; i++) data->multipliers[i + 1] = at.multipliers[i];
  return GPUOPT_OK;
}

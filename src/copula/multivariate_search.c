#include "copula/multivariate_search.h"

#include <math.h>

/* The smaller part of a golden section. */
#define GOLDEN 0.381966011250105

typedef struct trial {
  double x, value;
} trial;

typedef struct search {
  const gpuopt_line *line;
  gpuopt_status status;
  trial best, second, third;
} search;

static trial try_at(search *self, double x) {
  trial made = {fmin(self->line->most, fmax(self->line->least, x)), NAN};
  if (self->status == GPUOPT_OK) self->status = self->line->function(self->line->user, made.x, &made.value);
  return made;
}

/* Climbs in growing steps until `best` lies between the other two, or gives false if a bound is the top. */
static bool enclose(search *self) {
  const gpuopt_line *line = self->line;
  const trial first = try_at(self, line->start), next = try_at(self, line->start + line->step);
  self->best = next.value > first.value ? next : first;
  self->second = next.value > first.value ? first : next;
  while (self->best.x > line->least && self->best.x < line->most) {
    self->third = try_at(self, self->best.x + 1.5 * (self->best.x - self->second.x));
    if (!(self->third.value > self->best.value)) return true;
    self->second = self->best;
    self->best = self->third;
  }
  const trial inside = try_at(self, self->best.x + copysign(line->tolerance, self->second.x - self->best.x));
  if (!(inside.value > self->best.value)) return false;
  self->third = self->best;
  self->best = inside;
  return true;
}

/* From the best trial to the vertex of the parabola through all three. It need not be finite. */
static double parabola_step(const search *self) {
  const double a = self->second.x - self->best.x, b = self->third.x - self->best.x;
  const double a_loss = self->best.value - self->second.value, b_loss = self->best.value - self->third.value;
  return 0.5 * (a * a * b_loss - b * b * a_loss) / (a * b_loss - b * a_loss);
}

static void rank_trial(search *self, trial made) {
  if (made.value > self->second.value) {
    self->third = self->second;
    self->second = made;
  } else if (made.value > self->third.value) {
    self->third = made;
  }
}

/* Brent (1973, chapter 5): parabolas while their steps keep shrinking, and else golden sections. */
static void narrow(search *self) {
  const double tolerance = self->line->tolerance;
  double low = fmin(self->second.x, self->third.x), high = fmax(self->second.x, self->third.x);
  double last = high - low, before_last = last;
  while (self->status == GPUOPT_OK) {
    const double x = self->best.x, room = high - x > x - low ? high - x : low - x;
    if (fabs(room) <= 2 * tolerance) return;
    double step = parabola_step(self);
    const bool trusted = fabs(step) < 0.5 * fabs(before_last) && x + step > low && x + step < high;
    before_last = trusted ? last : room;
    if (!trusted) step = GOLDEN * room;
    if (fmin(fabs(step), fmin(x + step - low, high - x - step)) < tolerance) step = copysign(tolerance, room);
    last = step;
    const trial made = try_at(self, x + step);
    const bool better = made.value > self->best.value;
    const trial loser = better ? self->best : made;
    if (better) self->best = made;
    if (loser.x < self->best.x)
      low = loser.x;
    else
      high = loser.x;
    rank_trial(self, loser);
  }
}

gpuopt_status gpuopt_line_maximize(const gpuopt_line *line, double *x) {
  search self = {.line = line};
  if (enclose(&self)) narrow(&self);
  *x = self.best.x;
  return self.status;
}

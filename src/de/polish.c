/* Nelder and Mead's simplex search, with the coefficients of Gao and Han (2012), begun afresh whenever the
 * simplex has shrunk, since a bound or a constraint flattens it. Many variables are searched a few at a time,
 * as in Rowan's Subplex (1990), so a point costs the same in any dimension. It only ever compares scores. */
#include "de/polish.h"

#include "core/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define MAX_GROUP 16     /* up to this many variables are searched together */
#define SMALL_GROUP 4    /* and more than that, this many at a time */
#define FIRST_STEP 0.004 /* of a variable's range */
#define POINTS_BETWEEN_POLLS 8

/* A variable that may move. Its position is its value, or the logarithm of that. */
typedef struct axis {
  int variable;
  double lower, upper, step;
} axis;

typedef struct vertex {
  double at[MAX_GROUP];
  gpuopt_de_score score;
} vertex;

typedef struct search {
  const gpuopt_polish *polish;
  double *best, *trial; /* whole points, which differ only in the group being searched */
  gpuopt_de_score *best_score;
  axis *axes;
  int count;
  int64_t evaluations;
  uint64_t random;
  bool ended;
  gpuopt_status status;
} search;

typedef struct simplex {
  search *owner;
  axis *axes;
  int size;
  vertex vertices[MAX_GROUP + 1]; /* the best first */
} simplex;

static bool is_nan(gpuopt_de_score score) {
  return isnan(score.value) || isnan(score.excess) || isnan(score.imbalance);
}

static double violation(gpuopt_de_score score) {
  return score.excess + fmax(0, score.imbalance - GPUOPT_DE_EQUALITY_TOLERANCE);
}

static bool is_better(gpuopt_de_score a, gpuopt_de_score b) {
  if (is_nan(a) || is_nan(b)) return !is_nan(a);
  return violation(a) != violation(b) ? violation(a) < violation(b) : a.value < b.value;
}

static double clamp(double x, double lower, double upper) { return fmin(fmax(x, lower), upper); }

static double position_of(const gpuopt_de_variable *variable, double x) {
  return variable->logarithmic ? log(x) : x;
}

static double value_at(const gpuopt_de_variable *variable, double position, bool single) {
  double x = clamp(variable->logarithmic ? exp(position) : position, variable->lower, variable->upper);
  if (!single) return x;
  float rounded = (float)x;
  if (rounded < variable->lower) rounded = nextafterf(rounded, INFINITY);
  if (rounded > variable->upper) rounded = nextafterf(rounded, -INFINITY);
  return rounded >= variable->lower ? rounded : x;
}

/* Written so that the widest bounds do not overflow. */
static double share_of_range(const axis *self, double share) {
  return share * self->upper - share * self->lower;
}

static bool has_ended(search *self) {
  const gpuopt_polish *polish = self->polish;
  bool poll = polish->should_stop && self->evaluations % POINTS_BETWEEN_POLLS == 0;
  if (!self->ended)
    self->ended = self->evaluations >= polish->budget || (poll && polish->should_stop(polish->user));
  return self->ended;
}

static void copy_group(const simplex *group, double *to, const double *from) {
  for (int i = 0; i < group->size; i++) to[group->axes[i].variable] = from[group->axes[i].variable];
}

/* Moves the vertex inside the bounds and scores it. Once the search has ended, every score is NaN. */
static void evaluate(const simplex *group, vertex *point) {
  search *self = group->owner;
  const gpuopt_polish *polish = self->polish;
  point->score = (gpuopt_de_score){.value = NAN};
  if (has_ended(self)) return;
  for (int i = 0; i < group->size; i++) {
    const axis *along = &group->axes[i];
    point->at[i] = clamp(point->at[i], along->lower, along->upper);
    self->trial[along->variable] =
        value_at(&polish->variables[along->variable], point->at[i], polish->single);
  }
  gpuopt_de_score score;
  self->status = polish->function(polish->user, 1, self->trial, &score);
  self->ended = self->status != GPUOPT_OK;
  if (self->ended) return;
  self->evaluations++;
  point->score = score;
  if (!is_better(score, *self->best_score)) return;
  *self->best_score = score;
  copy_group(group, self->best, self->trial);
}

/* The scored point from + factor (to - from). */
static vertex try_along(const simplex *group, const vertex *from, const vertex *to, double factor) {
  vertex point = {0};
  for (int i = 0; i < group->size; i++) point.at[i] = from->at[i] + factor * (to->at[i] - from->at[i]);
  evaluate(group, &point);
  return point;
}

/* Sorts `point` in among the vertices before `place`, over the one at `place`. */
static void insert(simplex *group, int place, vertex point) {
  for (; place > 0 && is_better(point.score, group->vertices[place - 1].score); place--)
    group->vertices[place] = group->vertices[place - 1];
  group->vertices[place] = point;
}

static vertex start_simplex(simplex *group) {
  const search *self = group->owner;
  vertex start = {.score = *self->best_score};
  for (int i = 0; i < group->size; i++) {
    int variable = group->axes[i].variable;
    start.at[i] = position_of(&self->polish->variables[variable], self->best[variable]);
  }
  group->vertices[0] = start;
  for (int i = 0; i < group->size; i++) {
    const axis *along = &group->axes[i];
    vertex point = start;
    point.at[i] += start.at[i] + along->step <= along->upper ? along->step : -along->step;
    evaluate(group, &point);
    insert(group, i + 1, point);
  }
  return start;
}

static void iterate(simplex *group) {
  const int n = group->size;
  const double share = 1.0 / (n < 2 ? 2 : n);
  const double expansion = 1 + 2 * share, contraction = 0.75 - share / 2, shrinkage = 1 - share;
  vertex centre = {0}, *vertices = group->vertices;
  for (int v = 0; v < n; v++)
    for (int i = 0; i < n; i++) centre.at[i] += vertices[v].at[i] / n;

  vertex point = try_along(group, &centre, &vertices[n], -1);
  if (is_better(point.score, vertices[0].score)) {
    vertex further = try_along(group, &centre, &vertices[n], -expansion);
    if (is_better(further.score, point.score)) point = further;
  } else if (!is_better(point.score, vertices[n - 1].score)) {
    const vertex outer = is_better(point.score, vertices[n].score) ? point : vertices[n];
    point = try_along(group, &centre, &outer, contraction);
    if (!is_better(point.score, outer.score)) {
      const vertex best = vertices[0];
      for (int v = 1; v <= n; v++) insert(group, v, try_along(group, &best, &vertices[v], shrinkage));
      return;
    }
  }
  insert(group, n, point);
}

/* A step below this changes the variable by no more than rounding does. */
static double resolution(const search *self, const axis *along, double position) {
  bool logarithmic = self->polish->variables[along->variable].logarithmic;
  double epsilon = self->polish->single ? FLT_EPSILON : DBL_EPSILON;
  return 4 * epsilon * (fabs(position) + (logarithmic ? 1 : share_of_range(along, 1e-6)));
}

static bool has_shrunk(const simplex *group, double factor) {
  const double *best = group->vertices[0].at;
  for (int i = 0; i < group->size; i++) {
    const axis *along = &group->axes[i];
    double limit = fmax(factor * along->step, resolution(group->owner, along, best[i]));
    for (int v = 1; v <= group->size; v++)
      if (fabs(group->vertices[v].at[i] - best[i]) > limit) return false;
  }
  return true;
}

/* Searches some axes from the best point, and sets their next steps. True if any is above rounding. */
static bool search_group(search *self, axis *axes, int size) {
  /* It is no use to be exact in one group while the others are still off. */
  const bool whole = size == self->count;
  const double factor = whole ? 1e-3 : 0.25;
  const int max_iterations = (whole ? 1000 : 25) * size;
  simplex group = {.owner = self, .axes = axes, .size = size};
  const vertex start = start_simplex(&group);
  for (int i = 0; i < max_iterations && !self->ended && !has_shrunk(&group, factor); i++) iterate(&group);
  copy_group(&group, self->trial, self->best);

  bool coarse = false;
  for (int i = 0; i < size; i++) {
    double position = group.vertices[0].at[i], finest = resolution(self, &axes[i], position);
    double step = fmax(sqrt(factor) * fabs(position - start.at[i]), factor * axes[i].step);
    coarse |= step > finest;
    axes[i].step = fmax(step, finest);
  }
  return coarse;
}

/* Fisher and Yates's, so that any two variables come to share a group. */
static void shuffle_axes(search *self) {
  for (int i = self->count - 1; i > 0; i--) {
    self->random = self->random * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX */
    int other = (int)((self->random >> 32) % (uint64_t)(i + 1));
    axis held = self->axes[i];
    self->axes[i] = self->axes[other];
    self->axes[other] = held;
  }
}

static void descend(search *self) {
  const int size = self->count <= MAX_GROUP ? self->count : SMALL_GROUP;
  for (int i = 0; i < self->count; i++) self->axes[i].step = share_of_range(&self->axes[i], FIRST_STEP);
  for (bool coarse = true; coarse && !self->ended;) {
    coarse = false;
    shuffle_axes(self);
    for (int first = 0; first < self->count && !self->ended; first += size)
      coarse |=
          search_group(self, self->axes + first, self->count - first < size ? self->count - first : size);
  }
}

static void find_axes(search *self) {
  for (int i = 0; i < self->polish->dimension; i++) {
    const gpuopt_de_variable *variable = &self->polish->variables[i];
    if (variable->integer || variable->lower == variable->upper) continue;
    self->axes[self->count++] =
        (axis){i, position_of(variable, variable->lower), position_of(variable, variable->upper), 0};
  }
}

gpuopt_status gpuopt_polish_point(gpuopt_context *ctx, const gpuopt_polish *polish, double *x,
                                  gpuopt_de_score *score, int64_t *evaluations) {
  search self = {.polish = polish, .best = x, .best_score = score, .status = GPUOPT_MEMORY};
  self.axes = gpuopt_host_allocate(ctx, polish->dimension, sizeof *self.axes);
  self.trial = self.axes ? gpuopt_host_allocate(ctx, polish->dimension, sizeof *self.trial) : NULL;
  if (self.trial) {
    self.status = GPUOPT_OK;
    memcpy(self.trial, x, polish->dimension * sizeof *x);
    find_axes(&self);
    gpuopt_de_score before;
    do {
      before = *score;
      descend(&self);
    } while (!self.ended && is_better(*score, before));
  }
  gpuopt_host_free(ctx, self.trial);
  gpuopt_host_free(ctx, self.axes);
  *evaluations = self.evaluations;
  return self.status;
}

#include "copula/fit_search.h"

#include "copula/family.h"
#include "copula/fit_options.h"

#include <math.h>

/* A parameter p is searched as log |(p - near) / (p - far)|. The two poles lie outside its range, where they
 * make the likelihood nearly quadratic and its ridges nearly straight. */
typedef struct poles {
  double near, far;
} poles;

#define FAR 1e3

static const poles poles_of[GPUOPT_FAMILY_COUNT][GPUOPT_MAX_PAIR_PARAMETERS] = {
    [GPUOPT_FAMILY_GAUSSIAN] = {{-1, 1}},
    [GPUOPT_FAMILY_STUDENT] = {{-1, 1}, {0, -4}},
    [GPUOPT_FAMILY_CLAYTON] = {{-0.5, FAR}},
    [GPUOPT_FAMILY_GUMBEL] = {{0.5, FAR}},
    [GPUOPT_FAMILY_FRANK] = {{-50, 50}},
    [GPUOPT_FAMILY_JOE] = {{0.5, FAR}},
    [GPUOPT_FAMILY_BB1] = {{-1, FAR}, {0.5, FAR}},
    [GPUOPT_FAMILY_BB6] = {{0, FAR}, {0, FAR}},
    [GPUOPT_FAMILY_BB7] = {{0.5, FAR}, {-0.5, FAR}},
    [GPUOPT_FAMILY_BB8] = {{0.95, FAR}, {-0.01, 1.005}},
    [GPUOPT_FAMILY_TAWN] = {{-0.01, FAR}, {-0.01, FAR}, {0.9, FAR}}};

/* Student's degrees of freedom at the start. */
#define FIRST_DF 10.0
/* See seed_tawn. The first is also where vinecopulib stops. */
#define MODERATE_PSI 0.3
#define DECISIVE_GAIN 12.0
/* In the coordinates of a search, which may come to rest just short of a bound. */
#define NEAR_BOUND 1e-3
/* And two points this close, with log-likelihoods this close, are on one peak. */
#define SAME_PEAK 0.3
#define SAME_HEIGHT 0.05
/* Below this |tau|, BB8's greatest theta is its likeness to Frank's copula and no lack of reach. */
#define STRONG_BB8_TAU 0.7

static const gpuopt_parameter_facts *facts_of(gpuopt_family family, int parameter) {
  return &gpuopt_family_facts_of(family)->parameters[parameter];
}

static double coordinate_of(gpuopt_family family, int parameter, double value) {
  const gpuopt_parameter_facts *facts = facts_of(family, parameter);
  const poles ends = poles_of[family][parameter];
  const double inside = fmin(fmax(value, facts->fit_least), facts->fit_most);
  return log(fabs((inside - ends.near) / (inside - ends.far)));
}

static gpuopt_climb_point point_of(const gpuopt_search *search, const double *parameters) {
  gpuopt_climb_point point = {{0}};
  for (int i = 0; i < search->climb.size; i++)
    point.at[i] = coordinate_of(search->pair.family, search->fixed + i, parameters[search->fixed + i]);
  return point;
}

/* Bounds come back exactly. */
static gpuopt_pair pair_at(const gpuopt_search *search, gpuopt_climb_point point) {
  gpuopt_pair pair = search->pair;
  for (int i = 0; i < search->climb.size; i++) {
    const gpuopt_parameter_facts *facts = facts_of(pair.family, search->fixed + i);
    const poles ends = poles_of[pair.family][search->fixed + i];
    const double ratio = copysign(exp(point.at[i]), ends.far - ends.near);
    const double value = (ends.near + ratio * ends.far) / (1 + ratio),
                 rounding = 1e-12 * fmax(1, fabs(value));
    pair.parameters[search->fixed + i] = value < facts->fit_least + rounding  ? facts->fit_least
                                         : value > facts->fit_most - rounding ? facts->fit_most
                                                                              : value;
  }
  return pair;
}

static void prepare(gpuopt_search *search, gpuopt_family family, int rotation, int fixed) {
  *search =
      (gpuopt_search){.pair = {.family = family, .rotation = rotation},
                      .fixed = fixed,
                      .least_loglik = -INFINITY,
                      .climb = {.size = gpuopt_family_parameter_count(family) - fixed, .value = -INFINITY}};
  for (int i = 0; i < search->climb.size; i++) {
    search->climb.least.at[i] = coordinate_of(family, fixed + i, -INFINITY);
    search->climb.most.at[i] = coordinate_of(family, fixed + i, INFINITY);
  }
}

void gpuopt_search_from_tau(gpuopt_search *search, gpuopt_family family, int rotation, double tau,
                            gpuopt_fit_method method) {
  prepare(search, family, rotation, method == GPUOPT_FIT_ITAU ? 1 : 0);
  if (family == GPUOPT_FAMILY_STUDENT) search->pair.parameters[1] = FIRST_DF;
  gpuopt_pair_fit_tau(&search->pair, tau);
  gpuopt_climb_start(&search->climb, point_of(search, search->pair.parameters));
}

uint32_t gpuopt_search_parents(gpuopt_family family) {
  const uint32_t clayton = GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_CLAYTON),
                 joe = GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_JOE);
  const uint32_t gumbel = GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_GUMBEL);
  switch (family) {
  case GPUOPT_FAMILY_BB1: return clayton | gumbel;
  case GPUOPT_FAMILY_BB6: return joe | gumbel;
  case GPUOPT_FAMILY_BB7: return joe | clayton;
  case GPUOPT_FAMILY_BB8: return joe | GPUOPT_FAMILY_BIT(GPUOPT_FAMILY_FRANK);
  case GPUOPT_FAMILY_TAWN: return gumbel;
  default: return 0;
  }
}

int gpuopt_search_slopes(gpuopt_family family) {
  return family == GPUOPT_FAMILY_TAWN                                 ? 4
         : family == GPUOPT_FAMILY_BB7 || family == GPUOPT_FAMILY_BB8 ? 2
                                                                      : 1;
}

static void add_seed(gpuopt_search *search, double first, double second, double third) {
  search->seeds[search->seed_count++] = point_of(search, (double[]){first, second, third});
}

/* BB8 is Joe's at a delta of 1, and tends to Frank's as theta grows with (1 - delta)^theta held. */
static void seed_bb8(gpuopt_search *search, int slope, double joe, double frank) {
  if (slope == 0) {
    add_seed(search, joe, 1, 0);
    add_seed(search, 1 + 1.4 * (joe - 0.99), 0.95, 0);
    return;
  }
  const double strength = fmax(0.05, search->pair.rotation % 180 ? -frank : frank);
  const double thetas[] = {1 + 0.6 * strength, 2 + strength, 8};
  for (int i = 0; i < 3; i++) {
    const double theta = fmin(thetas[i], 8);
    add_seed(search, theta, -expm1(-strength / (theta - 0.7)), 0);
  }
}

/* BB7 is Joe's at a delta of 0, and Clayton's at a theta of 1, where strong dependence has a peak of its own.
 */
static void seed_bb7(gpuopt_search *search, int slope, double joe, double clayton) {
  if (slope == 0) {
    add_seed(search, joe, 0, 0);
    add_seed(search, 1, clayton, 0);
  }
  if (slope == (clayton > 2 ? 1 : 0)) add_seed(search, pow(joe, 0.75), 0.75 * clayton, 0);
  if (slope == 1 && clayton > 2) add_seed(search, joe, 1.2 * clayton, 0);
}

/* With roughly the tau of the Gumbel pair, which is Tawn's with both psi at 1. */
static void add_tawn_seed(gpuopt_search *search, double psi1, double psi2, double gumbel) {
  const double tau = fmax(1 - 1 / gumbel, 0.01);
  add_seed(search, psi1, psi2, 1 / (1 - fmin(tau / sqrt(psi1 * psi2), fmax(tau, 0.6))));
}

/* With a small psi and a great theta, Tawn's density is a thin ridge, which can be laid through a few points
 * of any sample. So three searches keep to moderate psi, and the fourth must gain more than chance gives. */
static void seed_tawn(gpuopt_search *search, int slope, double gumbel, double loglik) {
  static const double small[][2] = {{1, 0.15}, {0.15, 1}, {0.4, 0.1}, {0.1, 0.4}, {0.15, 0.15}};
  if (slope == 3) {
    search->least_loglik = loglik + DECISIVE_GAIN;
    for (int i = 0; i < 5; i++) add_tawn_seed(search, small[i][0], small[i][1], gumbel);
    return;
  }
  for (int i = 0; i < 2; i++) search->climb.least.at[i] = coordinate_of(GPUOPT_FAMILY_TAWN, i, MODERATE_PSI);
  if (slope == 0) add_seed(search, 1, 1, gumbel);
  for (int i = 0; i < 2; i++) {
    const double psi = i == 0 ? 0.65 : 0.35;
    add_tawn_seed(search, slope == 1 ? 1 : psi, slope == 2 ? 1 : psi, gumbel);
  }
}

bool gpuopt_search_from_parents(gpuopt_search *search, gpuopt_family family, int rotation, int slope,
                                const gpuopt_parents *parents) {
  const double clayton = parents->thetas[GPUOPT_FAMILY_CLAYTON], joe = parents->thetas[GPUOPT_FAMILY_JOE];
  const double gumbel = parents->thetas[GPUOPT_FAMILY_GUMBEL];
  prepare(search, family, rotation, 0);
  if (family == GPUOPT_FAMILY_BB1) {
    add_seed(search, 0, gumbel, 0);
    add_seed(search, clayton, 1, 0);
    add_seed(search, sqrt(2 * clayton + 4) - 2, pow(gumbel, 0.6), 0);
  } else if (family == GPUOPT_FAMILY_BB6) {
    add_seed(search, 1, gumbel, 0);
    add_seed(search, joe, 1, 0);
  } else if (family == GPUOPT_FAMILY_BB7) {
    seed_bb7(search, slope, joe, clayton);
  } else if (family == GPUOPT_FAMILY_BB8) {
    seed_bb8(search, slope, joe, parents->thetas[GPUOPT_FAMILY_FRANK]);
  } else {
    seed_tawn(search, slope, gumbel, parents->loglik);
  }
  return search->seed_count > 0;
}

void gpuopt_search_ask(gpuopt_search *search, gpuopt_scorer *scorer, const int columns[2]) {
  gpuopt_climb_point stencil[GPUOPT_CLIMB_POINTS];
  const gpuopt_climb_point *points = search->seed_count ? search->seeds : stencil;
  const int count = search->seed_count ? search->seed_count : gpuopt_climb_ask(&search->climb, stencil);
  for (int i = 0; i < count; i++) {
    const gpuopt_pair pair = pair_at(search, points[i]);
    gpuopt_scorer_ask(scorer, &pair, columns, &search->values[i]);
  }
}

void gpuopt_search_tell(gpuopt_search *search) {
  if (search->seed_count) {
    int best = 0;
    for (int i = 1; i < search->seed_count; i++)
      if (search->values[i] > search->values[best]) best = i;
    gpuopt_climb_start(&search->climb, search->seeds[best]);
    search->seed_count = 0;
  } else {
    gpuopt_climb_tell(&search->climb, search->values);
  }
  search->pair = pair_at(search, search->climb.best);
}

bool gpuopt_search_follows(const gpuopt_search *search, const gpuopt_search *leader) {
  const gpuopt_climb *climb = &search->climb, *ahead = &leader->climb;
  if (leader->pair.family != search->pair.family || leader->pair.rotation != search->pair.rotation ||
      leader->least_loglik > search->least_loglik || climb->steps == 0 || !(ahead->value > climb->value))
    return false;
  if (climb->value + climb->promise > ahead->value + SAME_HEIGHT) return false;
  for (int i = 0; i < climb->size; i++) {
    const bool held_back =
        ahead->least.at[i] > climb->least.at[i] && ahead->best.at[i] < ahead->least.at[i] + SAME_PEAK;
    if (held_back || fabs(climb->trial.at[i] - ahead->best.at[i]) > SAME_PEAK) return false;
  }
  return true;
}

static bool stands_at(const gpuopt_pair *pair, int parameter, double end) {
  return fabs(coordinate_of(pair->family, parameter, fabs(pair->parameters[parameter])) -
              coordinate_of(pair->family, parameter, end)) < NEAR_BOUND;
}

const char *gpuopt_search_limit_reached(const gpuopt_pair *pair, double tau) {
  const gpuopt_family family = pair->family;
  if (family == GPUOPT_FAMILY_BB8 && fabs(tau) < STRONG_BB8_TAU) return NULL;
  const int count = family == GPUOPT_FAMILY_BB8 ? 1 : gpuopt_family_parameter_count(family);
  for (int i = family == GPUOPT_FAMILY_TAWN ? 2 : 0; i < count; i++) {
    const bool df = family == GPUOPT_FAMILY_STUDENT && i == 1;
    if (stands_at(pair, i, df ? -INFINITY : INFINITY)) return facts_of(family, i)->name;
  }
  return NULL;
}

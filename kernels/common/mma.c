/* With asymptotes at distance d on either side, a step t changes the approximation of a function by
 * d t (rise / (d - t) - fall / (d + t)), where rise - fall is its slope and both are positive. The constants
 * are those of Svanberg 2007, "MMA and GCMMA: two methods for nonlinear optimization", except NEAREST. */
#include "common/mma_kernels.h"
#include "loops.h"

#define FIRST_DISTANCE 0.5
#define FARTHEST 10.0
/* A variable whose optimum no constraint decides swings around it by about this much. */
#define NEAREST 1e-6
#define WIDENING 1.2
#define NARROWING 0.7
#define REACH 0.9 /* the share of the way to an asymptote that a step may go */
#define RELATIVE_CONVEXITY 1e-3
#define LEAST_CONVEXITY 1e-5

typedef struct mma_args {
  gpuopt_mma_data data;
  gpuopt_mma_sum sums[3];
} mma_args;

static mma_args args_of(const gpuopt_mma_data *data) {
  const mma_args args = {*data, {{0, 0}, {0, 0}, {0, 0}}};
  return args;
}

/* Unlike fmin and fmax, these vectorise. */
GPUOPT_INLINE double lesser(double a, double b) { return a < b ? a : b; }
GPUOPT_INLINE double greater(double a, double b) { return a > b ? a : b; }

GPUOPT_INLINE double entry(const void *array, int64_t i) { return ((const real *)array)[i]; }

typedef struct variable {
  double x, lower, upper, distance;
} variable;

/* `common` promises one constraint and bounds that are numbers, which leaves a loop that vectorises. */
GPUOPT_INLINE variable variable_at(const gpuopt_mma_data *data, int64_t i, bool common) {
  const double distance = fabs(entry(data->asymptotes, i));
  const variable v = {entry(data->x, i), !common && data->lowers ? entry(data->lowers, i) : (real)data->lower,
                      !common && data->uppers ? entry(data->uppers, i) : (real)data->upper,
                      distance == 0 ? FIRST_DISTANCE : distance};
  return v;
}

typedef struct slopes {
  double rise, fall;
} slopes;

GPUOPT_INLINE slopes slopes_at(const gpuopt_mma_data *data, int function, int64_t i, variable v) {
  const double slope = entry(data->gradients[function], i) * (v.upper - v.lower) * data->scales[function];
  const double convexity = RELATIVE_CONVEXITY * fabs(slope) + LEAST_CONVEXITY;
  const slopes result = {greater(slope, 0) + convexity, greater(-slope, 0) + convexity};
  return result;
}

typedef struct optimum {
  double step;
  double above, below; /* d / (d - step) and d / (d + step) */
  double give;         /* 1 / the Lagrangian's curvature, or 0 at a limit */
  double to_lower, to_upper;
} optimum;

GPUOPT_INLINE optimum optimum_at(const gpuopt_mma_data *data, int64_t i, variable v, bool common) {
  slopes all = slopes_at(data, 0, i, v);
  for (int function = 1; function < (common ? 2 : data->functions); function++) {
    const slopes one = slopes_at(data, function, i, v);
    all.rise += data->multipliers[function] * one.rise;
    all.fall += data->multipliers[function] * one.fall;
  }
  const double d = v.distance, ratio = sqrt(all.fall / all.rise), wanted = d * (ratio - 1) / (ratio + 1);
  const double range = v.upper > v.lower ? v.upper - v.lower : 1, longest = lesser(REACH * d, data->move);
  optimum best;
  best.to_lower = (v.lower - v.x) * (1 / range);
  best.to_upper = (v.upper - v.x) * (1 / range);
  best.step = lesser(greater(wanted, greater(best.to_lower, -longest)), lesser(best.to_upper, longest));
  const double shared = d / ((d - best.step) * (d + best.step));
  const double above = shared * (d + best.step), below = shared * (d - best.step);
  const double give = d / (2 * (all.rise * above * above * above + all.fall * below * below * below));
  best.above = above;
  best.below = below;
  best.give = best.step == wanted ? give : 0;
  return best;
}

GPUOPT_INLINE double change_of(slopes s, optimum best) {
  return best.step * (s.rise * best.above - s.fall * best.below);
}

GPUOPT_INLINE double slope_of(slopes s, optimum best) {
  return s.rise * best.above * best.above - s.fall * best.below * best.below;
}

GPUOPT_INLINE gpuopt_terms bounds_at(const mma_args *args, int64_t i) {
  const variable v = variable_at(&args->data, i, false);
  const double range = v.upper - v.lower;
  return gpuopt_terms_of(range >= 0 && range < INFINITY ? 0 : 1, range > 0 ? 1 : 0, 0, -INFINITY);
}
GPUOPT_DEFINE_REDUCTION(bounds_loop, mma_args, bounds_at, 2)

static void check_bounds(gpuopt_queue *queue, const gpuopt_mma_data *data, double result[2]) {
  const gpuopt_terms terms = bounds_loop(queue, data->count, args_of(data));
  result[0] = terms.first;
  result[1] = terms.second;
}

GPUOPT_INLINE gpuopt_terms survey_at(const mma_args *args, int64_t i) {
  const variable v = variable_at(&args->data, i, false);
  const double size = fabs(entry(args->data.gradients[args->sums[0].function], i));
  const gpuopt_mma_fault fault = !(v.x >= v.lower && v.x <= v.upper) ? GPUOPT_MMA_BAD_X
                                 : !(v.distance >= NEAREST / 2 && v.distance <= FARTHEST)
                                     ? GPUOPT_MMA_BAD_ASYMPTOTE
                                 : !(size < INFINITY) ? GPUOPT_MMA_BAD_GRADIENT
                                                      : GPUOPT_MMA_SOUND;
  return gpuopt_terms_of(size * (v.upper - v.lower), 0, 0, (double)fault);
}
GPUOPT_DEFINE_REDUCTION(survey_loop, mma_args, survey_at, 1)

static void survey(gpuopt_queue *queue, const gpuopt_mma_data *data, int function, double result[2]) {
  mma_args args = args_of(data);
  args.sums[0].function = function;
  const gpuopt_terms terms = survey_loop(queue, data->count, args);
  result[0] = terms.first;
  result[1] = terms.largest;
}

GPUOPT_INLINE double term_at(const gpuopt_mma_data *data, gpuopt_mma_sum sum, int64_t i, variable v,
                             optimum best) {
  const slopes own = slopes_at(data, sum.function, i, v);
  if (sum.other < 0) return change_of(own, best);
  return slope_of(own, best) * slope_of(slopes_at(data, sum.other, i, v), best) * best.give;
}

GPUOPT_INLINE gpuopt_terms measure_at(const mma_args *args, int64_t i) {
  const gpuopt_mma_data *data = &args->data;
  const variable v = variable_at(data, i, false);
  const optimum best = optimum_at(data, i, v, false);
  return gpuopt_terms_of(term_at(data, args->sums[0], i, v, best), term_at(data, args->sums[1], i, v, best),
                         term_at(data, args->sums[2], i, v, best), -INFINITY);
}
GPUOPT_DEFINE_REDUCTION(measure_loop, mma_args, measure_at, 3)

/* One constraint has just three sums: the two changes and the curvature. */
GPUOPT_INLINE gpuopt_terms measure_common_at(const mma_args *args, int64_t i) {
  const gpuopt_mma_data *data = &args->data;
  const variable v = variable_at(data, i, true);
  const optimum best = optimum_at(data, i, v, true);
  const slopes constraint = slopes_at(data, 1, i, v);
  const double slope = slope_of(constraint, best);
  return gpuopt_terms_of(change_of(slopes_at(data, 0, i, v), best), change_of(constraint, best),
                         slope * slope * best.give, -INFINITY);
}
GPUOPT_DEFINE_REDUCTION(measure_common_loop, mma_args, measure_common_at, 3)

static void measure(gpuopt_queue *queue, const gpuopt_mma_data *data, const gpuopt_mma_sum sums[3],
                    double result[3]) {
  mma_args args = args_of(data);
  for (int k = 0; k < 3; k++) args.sums[k] = sums[k];
  const bool common = data->functions == 2 && !data->lowers && !data->uppers;
  const gpuopt_terms terms = (common ? measure_common_loop : measure_loop)(queue, data->count, args);
  const double all[3] = {terms.first, terms.second, terms.third};
  for (int k = 0; k < 3; k++) result[k] = all[!common ? k : sums[k].other < 0 ? sums[k].function : 2];
}

GPUOPT_INLINE gpuopt_terms move_at(const mma_args *args, int64_t i) {
  const gpuopt_mma_data *data = &args->data;
  const variable v = variable_at(data, i, false);
  const optimum best = optimum_at(data, i, v, false);
  const double inside = lesser(greater(v.x + best.step * (v.upper - v.lower), v.lower), v.upper);
  const real next = (real)(best.step <= best.to_lower   ? v.lower
                           : best.step >= best.to_upper ? v.upper
                                                        : inside);
  const double moved = next - v.x, last = entry(data->asymptotes, i);
  const double factor = last == 0 ? 1 : (moved > 0) == (last > 0) ? WIDENING : NARROWING;
  const double distance = lesser(greater(factor * v.distance, NEAREST), FARTHEST);
  ((real *)data->asymptotes)[i] = (real)(moved == 0 ? last : moved > 0 ? distance : -distance);
  ((real *)data->x)[i] = next;
  return gpuopt_terms_of(0, 0, 0, fabs(moved));
}
GPUOPT_DEFINE_REDUCTION(move_loop, mma_args, move_at, 0)

static double move(gpuopt_queue *queue, const gpuopt_mma_data *data) {
  return move_loop(queue, data->count, args_of(data)).largest;
}

GPUOPT_TABLE gpuopt_mma_kernels GPUOPT_VARIANT(gpuopt_mma_table) = {check_bounds, survey, measure, move};

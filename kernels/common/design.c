/* The material law, and the passes of an optimality criteria step. */
#include "common/solver_kernels.h"
#include "loops.h"

/* y = offset + scale x^exponent, or y times that. */
typedef struct power_args {
  real offset, scale, exponent;
  const real *x;
  real *y;
} power_args;

GPUOPT_INLINE gpuopt_terms invalid_at(const power_args *args, int64_t i) {
  return gpuopt_terms_sum((args->x[i] >= 0) & (args->x[i] <= args->scale) ? 0.0 : 1.0);
}
GPUOPT_DEFINE_REDUCTION(invalid_loop, power_args, invalid_at, 1)

static double count_invalid(gpuopt_queue *queue, int64_t count, const void *density, double limit) {
  const power_args args = {0, (real)limit, 0, (const real *)density, NULL};
  return invalid_loop(queue, count, args).first;
}

/* The usual penalty of 3 has loops of its own, which vectorise. */
GPUOPT_INLINE void cube_at(const power_args *args, int64_t i) {
  args->y[i] = args->offset + args->scale * args->x[i] * args->x[i] * args->x[i];
}
GPUOPT_DEFINE_LOOP(cube_loop, power_args, cube_at)

GPUOPT_INLINE void power_at(const power_args *args, int64_t i) {
  args->y[i] = args->offset + args->scale * GPUOPT_MATH(pow)(args->x[i], args->exponent);
}
GPUOPT_DEFINE_LOOP(power_loop, power_args, power_at)

static void modulus(gpuopt_queue *queue, int64_t count, double xmin, double penalty, const void *density,
                    void *moduli) {
  const power_args args = {(real)xmin, (real)(1 - xmin), (real)penalty, (const real *)density,
                           (real *)moduli};
  (penalty == 3 ? cube_loop : power_loop)(queue, count, args);
}

GPUOPT_INLINE gpuopt_terms softest_at(const power_args *args, int64_t i) {
  return gpuopt_terms_of(0, 0, 0, -args->x[i]);
}
GPUOPT_DEFINE_REDUCTION(softest_loop, power_args, softest_at, 0)

static double softest(gpuopt_queue *queue, int64_t count, const void *moduli) {
  const power_args args = {0, 0, 0, (const real *)moduli, NULL};
  return -softest_loop(queue, count, args).largest;
}

GPUOPT_INLINE void times_square_at(const power_args *args, int64_t i) {
  args->y[i] *= args->scale * args->x[i] * args->x[i];
}
GPUOPT_DEFINE_LOOP(times_square_loop, power_args, times_square_at)

GPUOPT_INLINE void times_power_at(const power_args *args, int64_t i) {
  args->y[i] *= args->scale * GPUOPT_MATH(pow)(args->x[i], args->exponent);
}
GPUOPT_DEFINE_LOOP(times_power_loop, power_args, times_power_at)

static void chain(gpuopt_queue *queue, int64_t count, double xmin, double penalty, const void *density,
                  void *gradient) {
  const power_args args = {0, (real)((xmin - 1) * penalty), (real)(penalty - 1), (const real *)density,
                           (real *)gradient};
  (penalty == 3 ? times_square_loop : times_power_loop)(queue, count, args);
}

typedef struct oc_args {
  real lower, upper, move, t;
  real *x, *pull;
  const real *df, *dg;
} oc_args;

static oc_args oc_args_of(const gpuopt_oc_data *data, double t) {
  const oc_args args = {
      (real)data->lower, (real)data->upper,  (real)data->move,       (real)t,
      (real *)data->x,   (real *)data->pull, (const real *)data->df, (const real *)data->dg};
  return args;
}

GPUOPT_INLINE real floor_of(const oc_args *args, real x) {
  return x - args->move > args->lower ? x - args->move : args->lower;
}

GPUOPT_INLINE real ceiling_of(const oc_args *args, real x) {
  return x + args->move < args->upper ? x + args->move : args->upper;
}

/* A variable that the constraint does not see has no part in the search: its pull is minus its next value. */
GPUOPT_INLINE gpuopt_terms survey_at(const oc_args *args, int64_t i) {
  const real x = args->x[i], df = args->df[i], dg = args->dg[i];
  const real floor = floor_of(args, x), ceiling = ceiling_of(args, x);
  const real pull = x * GPUOPT_MATH(sqrt)(df < 0 ? -df : 0) / GPUOPT_MATH(sqrt)(dg > 0 ? dg : 1);
  const real unseen = df < 0 ? ceiling : df > 0 ? floor : x;
  args->pull[i] = dg > 0 ? pull : -unseen;
  const real finite = (x - x) + (df - df) + (dg - dg);
  const real refused = finite != 0 ? 3 : (x < args->lower) | (x > args->upper) ? 2 : dg < 0 ? 1 : 0;
  return gpuopt_terms_of((double)dg * (floor - x), (double)dg * ((pull > 0 ? ceiling : floor) - x),
                         (double)dg * pull, refused);
}
GPUOPT_DEFINE_REDUCTION(survey_loop, oc_args, survey_at, 3)

static gpuopt_oc_survey oc_survey(gpuopt_queue *queue, const gpuopt_oc_data *data) {
  const gpuopt_terms terms = survey_loop(queue, data->count, oc_args_of(data, 0));
  const gpuopt_oc_survey survey = {terms.first, terms.second, terms.third, terms.largest};
  return survey;
}

GPUOPT_INLINE real clipped(const oc_args *args, real x, real wanted) {
  const real floor = floor_of(args, x), ceiling = ceiling_of(args, x),
             raised = wanted > floor ? wanted : floor;
  return raised < ceiling ? raised : ceiling;
}

GPUOPT_INLINE gpuopt_terms measure_at(const oc_args *args, int64_t i) {
  const real x = args->x[i], pull = args->pull[i], wanted = args->t * pull, next = clipped(args, x, wanted);
  const double dg = args->dg[i];
  return gpuopt_terms_of(dg * (next - x), dg * (next == wanted ? pull : 0), 0, -INFINITY);
}
GPUOPT_DEFINE_REDUCTION(measure_loop, oc_args, measure_at, 2)

static void oc_measure(gpuopt_queue *queue, const gpuopt_oc_data *data, double t, double result[2]) {
  const gpuopt_terms terms = measure_loop(queue, data->count, oc_args_of(data, t));
  result[0] = terms.first;
  result[1] = terms.second;
}

GPUOPT_INLINE gpuopt_terms move_at(const oc_args *args, int64_t i) {
  const real x = args->x[i], pull = args->pull[i];
  real next = clipped(args, x, pull < 0 ? -pull : args->t * pull);
  /* Void shrinks by a factor at every step, and CPUs are slow on the subnormal numbers where that ends. */
  next = next < (sizeof(real) == 4 ? (real)1e-30 : (real)1e-290) * args->upper ? args->lower : next;
  args->x[i] = next;
  return gpuopt_terms_of(0, 0, 0, GPUOPT_MATH(fabs)(next - x));
}
GPUOPT_DEFINE_REDUCTION(move_loop, oc_args, move_at, 0)

static double oc_move(gpuopt_queue *queue, const gpuopt_oc_data *data, double t) {
  return move_loop(queue, data->count, oc_args_of(data, t)).largest;
}

GPUOPT_TABLE gpuopt_design_kernels GPUOPT_VARIANT(gpuopt_design_table) = {
    count_invalid, modulus, softest, chain, oc_survey, oc_measure, oc_move};

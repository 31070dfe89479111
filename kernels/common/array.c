/* The kernels behind arrays, for every backend. */
#include "common/array_kernels.h"
#include "common/philox.h"

#include "loops.h"

#if GPUOPT_BITS == 32
typedef double other_real;
#define uniform_real gpuopt_uniform_f32
#else
typedef float other_real;
#define uniform_real gpuopt_uniform_f64
#endif

/* Filling and converting */

typedef struct fill_args {
  real *target, value;
} fill_args;

GPUOPT_INLINE void fill_at(const fill_args *args, int64_t i) { args->target[i] = args->value; }
GPUOPT_DEFINE_LOOP(fill_loop, fill_args, fill_at)

static void fill(gpuopt_queue *queue, int64_t count, void *target, double value) {
  const fill_args args = {(real *)target, (real)value};
  fill_loop(queue, count, args);
}

typedef struct random_args {
  real *target;
  uint64_t seed;
  int64_t first;
} random_args;

GPUOPT_PHILOX_INLINE void random_at(const random_args *args, int64_t i) {
  args->target[i] = uniform_real(gpuopt_philox(args->seed, (uint64_t)(args->first + i), 0).low);
}
GPUOPT_DEFINE_LOOP(random_loop, random_args, random_at)

static void fill_random(gpuopt_queue *queue, int64_t count, void *target, uint64_t seed, int64_t first) {
  const random_args args = {(real *)target, seed, first};
  random_loop(queue, count, args);
}

typedef struct convert_args {
  real *target;
  const other_real *source;
} convert_args;

GPUOPT_INLINE void convert_at(const convert_args *args, int64_t i) {
  args->target[i] = (real)args->source[i];
}
GPUOPT_DEFINE_LOOP(convert_loop, convert_args, convert_at)

static void convert(gpuopt_queue *queue, int64_t count, void *target, const void *source) {
  const convert_args args = {(real *)target, (const other_real *)source};
  convert_loop(queue, count, args);
}

/* Arithmetic */

typedef struct arithmetic_args {
  real *target;
  gpuopt_values left, right;
} arithmetic_args;

GPUOPT_INLINE double value_at(const gpuopt_values *operand, int64_t i) {
  return operand->values ? (double)((const real *)operand->values)[i] : operand->number;
}

/* As in Lua, the remainder has the sign of the divisor. */
GPUOPT_INLINE double floored_remainder(double a, double b) {
  const double rest = fmod(a, b);
  return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;
}

/* A loop for each operation, so that the simple ones vectorise. */
#define DEFINE_ARITHMETIC(name, expression)                                                                  \
  GPUOPT_INLINE void name##_at(const arithmetic_args *args, int64_t i) {                                     \
    const double a = value_at(&args->left, i), b = value_at(&args->right, i);                                \
    args->target[i] = (real)(expression);                                                                    \
  }                                                                                                          \
  GPUOPT_DEFINE_LOOP(name, arithmetic_args, name##_at)

DEFINE_ARITHMETIC(add_loop, a + b)
DEFINE_ARITHMETIC(subtract_loop, a - b)
DEFINE_ARITHMETIC(multiply_loop, (a * b))
DEFINE_ARITHMETIC(divide_loop, a / b)
DEFINE_ARITHMETIC(power_loop, b == 2 ? a * a : pow(a, b))
DEFINE_ARITHMETIC(modulo_loop, floored_remainder(a, b))
DEFINE_ARITHMETIC(floor_divide_loop, floor(a / b))

static void arithmetic(gpuopt_queue *queue, int64_t count, void *target, gpuopt_arithmetic operation,
                       gpuopt_values left, gpuopt_values right) {
  const bool square = operation == GPUOPT_POWER && !right.values && right.number == 2;
  const arithmetic_args args = {(real *)target, left, square ? left : right};
  switch (square ? GPUOPT_MULTIPLY : operation) {
  case GPUOPT_ADD: add_loop(queue, count, args); break;
  case GPUOPT_SUBTRACT: subtract_loop(queue, count, args); break;
  case GPUOPT_MULTIPLY: multiply_loop(queue, count, args); break;
  case GPUOPT_DIVIDE: divide_loop(queue, count, args); break;
  case GPUOPT_POWER: power_loop(queue, count, args); break;
  case GPUOPT_MODULO: modulo_loop(queue, count, args); break;
  case GPUOPT_FLOOR_DIVIDE: floor_divide_loop(queue, count, args); break;
  }
}

/* Reductions of everything */

typedef struct reduce_args {
  const real *values, *others;
  double factor;
} reduce_args;

GPUOPT_INLINE gpuopt_terms sum_at(const reduce_args *args, int64_t i) {
  return gpuopt_terms_sum(args->values[i]);
}
GPUOPT_DEFINE_REDUCTION(sum_loop, reduce_args, sum_at, 1)

static double sum(gpuopt_queue *queue, int64_t count, const void *values) {
  const reduce_args args = {(const real *)values, NULL, 1};
  return sum_loop(queue, count, args).first;
}

GPUOPT_INLINE gpuopt_terms dot_at(const reduce_args *args, int64_t i) {
  return gpuopt_terms_sum((double)args->values[i] * args->others[i]);
}
GPUOPT_DEFINE_REDUCTION(dot_loop, reduce_args, dot_at, 1)

static double dot(gpuopt_queue *queue, int64_t count, const void *left, const void *right) {
  const reduce_args args = {(const real *)left, (const real *)right, 1};
  return dot_loop(queue, count, args).first;
}

/* The maximum passes NaN over, so a sum counts them. */
GPUOPT_INLINE gpuopt_terms largest_at(const reduce_args *args, int64_t i) {
  const double value = args->factor * args->values[i];
  return gpuopt_terms_of(isnan(value) ? 1.0 : 0.0, 0, 0, value);
}
GPUOPT_DEFINE_REDUCTION(largest_loop, reduce_args, largest_at, 1)

static double largest(gpuopt_queue *queue, int64_t count, const void *values, double sign) {
  const reduce_args args = {(const real *)values, NULL, sign};
  const gpuopt_terms terms = largest_loop(queue, count, args);
  return terms.first == 0 ? terms.largest : (double)NAN;
}

GPUOPT_INLINE gpuopt_terms squares_at(const reduce_args *args, int64_t i) {
  const double value = args->factor * args->values[i];
  return gpuopt_terms_sum(value * value);
}
GPUOPT_DEFINE_REDUCTION(squares_loop, reduce_args, squares_at, 1)

static double squares(gpuopt_queue *queue, int64_t count, const void *values, double scale) {
  const reduce_args args = {(const real *)values, NULL, scale};
  return squares_loop(queue, count, args).first;
}

/* Reductions along an axis */

typedef struct axis_args {
  gpuopt_axis_view view;
  gpuopt_statistic statistic;
  const real *values;
  double *results;
} axis_args;

GPUOPT_INLINE double line_sum(const real *line, gpuopt_axis_view view) {
  double total = 0;
  for (int64_t k = 0; k < view.length; k++) total += line[k * view.inner];
  return total;
}

GPUOPT_INLINE double line_largest(const real *line, gpuopt_axis_view view, double sign) {
  double best = -INFINITY;
  for (int64_t k = 0; k < view.length; k++) {
    const double value = sign * line[k * view.inner];
    if (value > best || isnan(value)) best = value;
  }
  return best;
}

GPUOPT_INLINE double line_squares(const real *line, gpuopt_axis_view view, double scale) {
  double total = 0;
  for (int64_t k = 0; k < view.length; k++) {
    const double value = scale * line[k * view.inner];
    total += value * value;
  }
  return total;
}

GPUOPT_INLINE double line_statistic(const real *line, gpuopt_axis_view view, gpuopt_statistic statistic) {
  if (statistic == GPUOPT_STATISTIC_SUM) return line_sum(line, view);
  if (statistic == GPUOPT_STATISTIC_MEAN) return line_sum(line, view) / (double)view.length;
  if (statistic == GPUOPT_STATISTIC_MIN) return -line_largest(line, view, -1);
  if (statistic == GPUOPT_STATISTIC_MAX) return line_largest(line, view, 1);
  const double total = line_squares(line, view, 1), scale = GPUOPT_NORM_RESCALE(total);
  return scale == 1 ? sqrt(total) : sqrt(line_squares(line, view, scale)) / scale;
}

GPUOPT_INLINE void axis_at(const axis_args *args, int64_t i) {
  const gpuopt_axis_view view = args->view;
  const real *line = args->values + i % view.inner + i / view.inner * view.inner * view.length;
  args->results[i] = line_statistic(line, view, args->statistic);
}
GPUOPT_DEFINE_LOOP(axis_loop, axis_args, axis_at)

static void reduce_axis(gpuopt_queue *queue, gpuopt_axis_view view, gpuopt_statistic statistic,
                        const void *values, double *results) {
  const axis_args args = {view, statistic, (const real *)values, results};
  axis_loop(queue, view.inner * view.outer, args);
}

GPUOPT_TABLE gpuopt_array_kernels GPUOPT_VARIANT(gpuopt_array_table) = {
    fill, fill_random, convert, arithmetic, sum, dot, largest, squares, reduce_axis,
};

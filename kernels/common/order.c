/* The kernels on order, for every backend: look-ups in sorted columns here, the rest in two headers. */
#include "common/order_select.h"
#include "common/order_sort.h"

/* Interpolation */

typedef struct interpolate_args {
  gpuopt_columns sorted;
  gpuopt_levels kind;
  int64_t count;
  const double *levels;
  double *results;
} interpolate_args;

/* A level that is exactly what `rank` gives a row leads back to that row, however the product rounds. */
GPUOPT_INLINE double position_of_rank_level(double level, double rows) {
  const double rank = level * (rows + 1), whole = rint(rank);
  return (whole / (rows + 1) == level ? whole : rank) - 1;
}

GPUOPT_INLINE void interpolate_at(const interpolate_args *args, int64_t i) {
  const int64_t last = args->sorted.rows - 1, column = i / args->count;
  const real *sorted = column_of(&args->sorted, column);
  double position = args->kind == GPUOPT_SHARED_LEVELS
                        ? rounded_product(args->levels[i - column * args->count], (double)last)
                        : position_of_rank_level(args->levels[i], (double)(last + 1));
  position = position > 0 ? position : 0;
  const int64_t row = gpuopt_lesser((int64_t)position, last);
  const double value = between(sorted[row], sorted[gpuopt_lesser(row + 1, last)], position - (double)row);
  args->results[i] = sorted[last] == sorted[last] ? value : (double)NAN;
}
GPUOPT_DEFINE_TASKS(interpolate_tasks, interpolate_args, interpolate_at)

static void interpolate(gpuopt_queue *queue, gpuopt_columns sorted, gpuopt_levels kind, int64_t count,
                        const double *levels, double *results) {
  const interpolate_args args = {sorted, kind, count, levels, results};
  interpolate_tasks(queue, count * sorted.count, 4 * count * sorted.count, args);
}

/* Ranks */

/* A lone thread runs several binary searches in step, so that they wait for memory together. */
enum { SEARCHES = GPUOPT_TEAM_SIZE > 1 ? 1 : 16 };

typedef struct rank_args {
  gpuopt_columns sorted;
  int64_t tasks; /* in each column */
  const real *values;
  double *results;
} rank_args;

/* How many sorted values are less than each of `values`, or with `ties` no greater. */
GPUOPT_INLINE void count_before(const real *sorted, int64_t rows, const real *values, bool ties,
                                int64_t *counts) {
  for (int k = 0; k < SEARCHES; k++) counts[k] = 0;
  for (int64_t left = rows; left > 0; left /= 2) {
    GPUOPT_UNROLL
    for (int k = 0; k < SEARCHES; k++) {
      const real middle = sorted[counts[k] + left / 2];
      counts[k] += (left - left / 2) & -(int64_t)(ties ? middle <= values[k] : middle < values[k]);
    }
  }
}

GPUOPT_INLINE void rank_at(const rank_args *args, int64_t task) {
  const int64_t rows = args->sorted.rows, column = task / args->tasks, begin = task % args->tasks * SEARCHES;
  const real *sorted = column_of(&args->sorted, column);
  real values[SEARCHES];
  int64_t below[SEARCHES], through[SEARCHES];
  for (int k = 0; k < SEARCHES; k++)
    values[k] = args->values[column * rows + gpuopt_lesser(begin + k, rows - 1)];
  count_before(sorted, rows, values, false, below);
  bool tied = false;
  for (int k = 0; k < SEARCHES; k++) {
    through[k] = below[k] + 1;
    tied |= through[k] < rows && sorted[through[k]] == values[k];
  }
  if (tied) count_before(sorted, rows, values, true, through);
  for (int k = 0; k < SEARCHES && begin + k < rows; k++)
    args->results[column * rows + begin + k] = (double)(below[k] + 1 + through[k]) / (double)(2 * rows + 2);
}
GPUOPT_DEFINE_TASKS(rank_tasks, rank_args, rank_at)

static void rank_columns(gpuopt_queue *queue, gpuopt_columns sorted, const void *values, double *results) {
  const rank_args args = {sorted, gpuopt_pieces(sorted.rows, SEARCHES), (const real *)values, results};
  rank_tasks(queue, args.tasks * sorted.count, 8 * sorted.rows * sorted.count, args);
}

/* Checking */

typedef struct outside_args {
  const real *values;
  double low, high;
} outside_args;

GPUOPT_INLINE gpuopt_terms outside_at(const outside_args *args, int64_t i) {
  const double value = args->values[i];
  return gpuopt_terms_of(0, 0, 0, value >= args->low && value <= args->high ? -(double)INFINITY : -(double)i);
}
GPUOPT_DEFINE_REDUCTION(outside_reduction, outside_args, outside_at, 0)

static int64_t find_outside(gpuopt_queue *queue, int64_t count, const void *values, double low, double high) {
  const outside_args args = {(const real *)values, low, high};
  const double first = -outside_reduction(queue, count, args).largest;
  return first < (double)count ? (int64_t)first : -1;
}

GPUOPT_TABLE gpuopt_order_kernels GPUOPT_VARIANT(gpuopt_order_table) = {
    sort_columns, select_scratch, select_columns, interpolate, rank_columns, find_outside};

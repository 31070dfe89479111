/* The steps of algebraic multigrid's cycle, and the table of all its kernels. */
#include "amg/assemble.h"
#include "amg/setup.h"

typedef struct cycle_args {
  gpuopt_amg_data level;
  const double *b, *x;
  double *y, *step;
  double momentum, gain;
  bool adds;
  gpuopt_outer_vector outer;
} cycle_args;

static cycle_args cycle_args_of(const gpuopt_amg_data *level, const double *b, const double *x, double *y) {
  const cycle_args args = {*level, b, x, y, NULL, 0, 0, false, {NULL, GPUOPT_F64, 0}};
  return args;
}

/* On a GPU, a thread for each unknown of the result. */
#define BY_FINE(n, m) SHARERS(n)
#define BY_COARSE(n, m) SHARERS(m)

GPUOPT_INLINE void residual_rows_at(int n, int m, const cycle_args *args, int row, int sharer) {
  (void)m;
  const gpuopt_amg_data *level = &args->level;
  const int own = n / BY_FINE(n, m);
  double sums[6][6] = {{0}};
  for (int64_t k = level->a.starts[row], end = level->a.starts[row + 1]; k < end; k++) {
    const double *block = level->values + (k * n + sharer) * n,
                 *x = args->x + (int64_t)level->a.columns[k] * n;
    GPUOPT_UNROLL
    for (int c = 0; c < own; c++)
      for (int d = 0; d < n; d++) sums[c][d] += block[c * n + d] * x[d];
  }
  GPUOPT_UNROLL
  for (int c = 0; c < own; c++) {
    const int64_t at = (int64_t)row * n + sharer + c;
    double rest = args->b ? args->b[at] : 0;
    for (int d = 0; d < n; d++) rest -= sums[c][d];
    args->y[at] = rest;
  }
}
DEFINE_FOR_SIZES(residual_rows, cycle_args, BY_FINE)

static void residual(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *b, const double *x,
                     double *r) {
  residual_rows(queue, level->a.rows, cycle_args_of(level, b, x, r));
}

GPUOPT_INLINE void relax_rows_at(int n, int m, const cycle_args *args, int row, int sharer) {
  (void)m;
  GPUOPT_UNROLL
  for (int c = 0; c < n / BY_FINE(n, m); c++) {
    const int64_t first = (int64_t)row * n, at = first + sharer + c;
    double sum = 0;
    for (int d = 0; d < n; d++) sum += args->level.inverse[at * n + d] * args->b[first + d];
    const double step = args->step[at] =
        args->gain * sum + (args->momentum != 0 ? args->momentum * args->step[at] : 0);
    args->y[at] = step + (args->adds ? args->y[at] : 0);
  }
}
DEFINE_FOR_SIZES(relax_rows, cycle_args, BY_FINE)

static void relax(gpuopt_queue *queue, const gpuopt_amg_data *level, double momentum, double gain,
                  const double *r, double *step, bool adds, double *x) {
  cycle_args args = cycle_args_of(level, r, NULL, x);
  args.step = step, args.momentum = momentum, args.gain = gain, args.adds = adds;
  relax_rows(queue, level->a.rows, args);
}

GPUOPT_INLINE void collect_rows_at(int n, int m, const cycle_args *args, int row, int sharer) {
  const gpuopt_amg_data *level = &args->level;
  const int own = m / BY_COARSE(n, m);
  double sums[6][6] = {{0}};
  for (int64_t k = level->r.starts[row], end = level->r.starts[row + 1]; k < end; k++) {
    const float *block = level->weights + (int64_t)level->places[k] * n * m + sharer;
    const double *x = args->x + (int64_t)level->r.columns[k] * n;
    GPUOPT_UNROLL
    for (int c = 0; c < n; c++)
      for (int d = 0; d < own; d++) sums[c][d] += block[c * m + d] * x[c];
  }
  for (int d = 0; d < own; d++) {
    for (int c = 1; c < n; c++) sums[0][d] += sums[c][d];
    args->y[(int64_t)row * m + sharer + d] = sums[0][d];
  }
}
DEFINE_FOR_SIZES(collect_rows, cycle_args, BY_COARSE)

static void collect(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *fine, double *coarse) {
  collect_rows(queue, level->r.rows, cycle_args_of(level, NULL, fine, coarse));
}

GPUOPT_INLINE void interpolate_rows_at(int n, int m, const cycle_args *args, int row, int sharer) {
  const gpuopt_amg_data *level = &args->level;
  const int own = n / BY_FINE(n, m);
  double sums[6][6] = {{0}};
  for (int64_t k = level->p.starts[row], end = level->p.starts[row + 1]; k < end; k++) {
    const float *block = level->weights + (k * n + sharer) * m;
    const double *x = args->x + (int64_t)level->p.columns[k] * m;
    GPUOPT_UNROLL
    for (int c = 0; c < own; c++)
      for (int d = 0; d < m; d++) sums[c][d] += block[c * m + d] * x[d];
  }
  GPUOPT_UNROLL
  for (int c = 0; c < own; c++) {
    for (int d = 1; d < m; d++) sums[c][0] += sums[c][d];
    args->y[(int64_t)row * n + sharer + c] += sums[c][0];
  }
}
DEFINE_FOR_SIZES(interpolate_rows, cycle_args, BY_FINE)

static void interpolate(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *coarse,
                        double *fine) {
  interpolate_rows(queue, level->p.rows, cycle_args_of(level, NULL, coarse, fine));
}

/* Loads if there is a y, and otherwise stores. */
GPUOPT_INLINE void convert_at(const cycle_args *args, int64_t node) {
  const int64_t n = args->level.size, plane = args->outer.plane;
  const int64_t first = node + (node < plane ? 0 : (unsigned)node / (unsigned)plane * (n - 1) * plane);
  const bool single = args->outer.dtype == GPUOPT_F32;
  float *singles = (float *)args->outer.values;
  double *doubles = (double *)args->outer.values;
  for (int64_t inner = node * n, outer = first; inner < (node + 1) * n; inner++, outer += plane)
    if (args->y)
      args->y[inner] =
          (args->b ? args->b[inner] : 0) + args->gain * (single ? singles[outer] : doubles[outer]);
    else if (single)
      singles[outer] = (float)args->x[inner];
    else
      doubles[outer] = args->x[inner];
}
GPUOPT_DEFINE_ROWS(convert, cycle_args, convert_at)

static void load(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *b, double sign,
                 gpuopt_outer_vector outer, double *r) {
  cycle_args args = cycle_args_of(level, b, NULL, r);
  args.gain = sign, args.outer = outer;
  convert(queue, level->a.rows, args);
}

static void store(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *x,
                  gpuopt_outer_vector outer) {
  cycle_args args = cycle_args_of(level, NULL, x, NULL);
  args.outer = outer;
  convert(queue, level->a.rows, args);
}

GPUOPT_TABLE gpuopt_amg_kernels GPUOPT_VARIANT(gpuopt_amg_table) = {
    assemble, invert, strengths, smooth, project, residual, relax, collect, interpolate, load, store};

/* The matrices of algebraic multigrid. Each block is summed by one thread, in a fixed order. */
#ifndef GPUOPT_KERNELS_AMG_SETUP_H
#define GPUOPT_KERNELS_AMG_SETUP_H

#include "amg/blocks.h"

typedef struct setup_args {
  gpuopt_amg_data level;
  double *norms;
  float *strengths;
  double damping;
  int begin, end;
  double *scratch;
  gpuopt_pattern coarse;
  double *coarse_values;
} setup_args;

static setup_args setup_args_of(const gpuopt_amg_data *level) {
  setup_args args = {*level, NULL, NULL, 0, 0, 0, NULL, {0, 0, NULL, NULL}, NULL};
  return args;
}

GPUOPT_INLINE int translations(int m) { return m == 6 ? 3 : m == 3 ? 2 : 1; }

GPUOPT_INLINE double norm_of(int n, int m, const double *block) {
  double sum = 0;
  for (int c = 0; c < translations(m); c++)
    for (int d = 0; d < translations(m); d++) sum += block[c * n + d] * block[c * n + d];
  return sqrt(sum);
}

/* Sweeps on the largest pivots first. What is left near 0, as at a fixed unknown or the turn of nodes on a
 * line about it, gets zeros. */
GPUOPT_SHARED void invert_block(int n, const double *block, double *inverse) {
  double a[36], least = 0;
  int swept = 0;
  for (int i = 0; i < n * n; i++) a[i] = block[i];
  for (int round = 0; round < n; round++) {
    int p = -1;
    for (int c = 0; c < n; c++)
      if (!(swept >> c & 1) && a[c * n + c] > (p < 0 ? least : a[p * n + p])) p = c;
    if (p < 0) break;
    if (round == 0) least = 1e-11 * a[p * n + p];
    const double pivot = 1 / a[p * n + p];
    for (int c = 0; c < n; c++)
      for (int d = 0; d <= c; d++)
        if (c != p && d != p) a[d * n + c] = a[c * n + d] -= a[c * n + p] * a[p * n + d] * pivot;
    for (int c = 0; c < n; c++) a[p * n + c] = a[c * n + p] *= pivot;
    a[p * n + p] = -pivot;
    swept |= 1 << p;
  }
  for (int i = 0; i < n * n; i++) inverse[i] = swept >> i / n & swept >> i % n & 1 ? -a[i] : 0;
}

GPUOPT_INLINE void invert_at(const setup_args *args, int64_t row) {
  const gpuopt_amg_data *level = &args->level;
  const int n = level->size;
  const int64_t place = find(&level->a, (int)row, (int)row);
  double block[36];
  for (int i = 0; i < n * n; i++) block[i] = place < 0 ? 0 : level->values[place * n * n + i];
  args->norms[row] = norm_of(n, level->coarse_size, block);
  invert_block(n, block, level->inverse + row * n * n);
}
GPUOPT_DEFINE_ROWS(invert_loop, setup_args, invert_at)

static void invert(gpuopt_queue *queue, const gpuopt_amg_data *level, double *norms) {
  setup_args args = setup_args_of(level);
  args.norms = norms;
  invert_loop(queue, level->a.rows, args);
}

GPUOPT_INLINE void strengths_at(const setup_args *args, int64_t row) {
  const gpuopt_amg_data *level = &args->level;
  const int n = level->size;
  for (int64_t place = level->a.starts[row]; place < level->a.starts[row + 1]; place++) {
    const double scale = args->norms[row] * args->norms[level->a.columns[place]];
    args->strengths[place] =
        scale > 0 ? (float)(norm_of(n, level->coarse_size, level->values + place * n * n) / sqrt(scale)) : 0;
  }
}
GPUOPT_DEFINE_ROWS(strengths_loop, setup_args, strengths_at)

static void strengths(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *norms, float *result) {
  setup_args args = setup_args_of(level);
  args.norms = (double *)norms, args.strengths = result;
  strengths_loop(queue, level->a.rows, args);
}

/* Adds one row of a block, times the node's block of T, to `sum`. */
GPUOPT_INLINE void add_motion(int n, int m, const double *row, const double *arm, double *sum) {
  GPUOPT_UNROLL
  for (int c = 0; c < n; c++) sum[c] += c < translations(m) ? row[c] : row[c] * arm[3];
  if (m == 3) sum[2] += arm[0] * row[1] - arm[1] * row[0];
  if (m < 6) return;
  GPUOPT_UNROLL
  for (int c = 0; c < 3; c++)
    sum[3 + c] += arm[(c + 1) % 3] * row[(c + 2) % 3] - arm[(c + 2) % 3] * row[(c + 1) % 3];
}

#define FEW(n, m) SHARERS(4)
#define MANY(n, m) SHARERS(16)

GPUOPT_INLINE void smooth_rows_at(int n, int m, const setup_args *args, int row, int sharer) {
  const gpuopt_amg_data *level = &args->level;
  const double *inverse = level->inverse + (int64_t)row * n * n;
  for (int64_t place = level->p.starts[row] + sharer; place < level->p.starts[row + 1]; place += FEW(n, m)) {
    const int aggregate = level->p.columns[place];
    double forces[6][6] = {{0}};
    for (int64_t k = level->a.starts[row]; k < level->a.starts[row + 1]; k++) {
      const int64_t column = level->a.columns[k];
      if (level->aggregates[column] != aggregate) continue;
      GPUOPT_UNROLL
      for (int c = 0; c < n; c++)
        add_motion(n, m, level->values + (k * n + c) * n, level->arms + 4 * column, forces[c]);
    }
    GPUOPT_UNROLL
    for (int c = 0; c < n; c++) {
      double unit[6] = {0}, sum[6] = {0};
      unit[c] = level->aggregates[row] == aggregate && !(level->fixed && level->fixed[row] >> c & 1);
      add_motion(n, m, unit, level->arms + 4 * (int64_t)row, sum);
      for (int e = 0; e < n; e++)
        for (int d = 0; d < m; d++) sum[d] -= args->damping * inverse[c * n + e] * forces[e][d];
      for (int d = 0; d < m; d++) level->weights[(place * n + c) * m + d] = (float)sum[d];
    }
  }
}
DEFINE_FOR_SIZES(smooth_rows, setup_args, FEW)

static void smooth(gpuopt_queue *queue, const gpuopt_amg_data *level, double damping) {
  setup_args args = setup_args_of(level);
  args.damping = damping;
  smooth_rows(queue, level->a.rows, args);
}

GPUOPT_INLINE double *scratch_block(int n, int m, const setup_args *args, int64_t place) {
  return args->scratch + (place - args->level.ap.starts[args->begin]) * n * m;
}

GPUOPT_INLINE void add_product(int n, int m, const double *__restrict__ a, const float *__restrict__ p,
                               double *__restrict__ sum) {
  GPUOPT_UNROLL
  for (int e = 0; e < n * n; e++) {
    GPUOPT_UNROLL
    for (int d = 0; d < m; d++) sum[e / n * m + d] += a[e] * p[e % n * m + d];
  }
}

#ifdef __CUDACC__
/* A thread takes a block, and looks for its terms. */
GPUOPT_INLINE void multiply_rows_at(int n, int m, const setup_args *args, int offset, int sharer) {
  const gpuopt_amg_data *level = &args->level;
  const int row = args->begin + offset;
  for (int64_t place = level->ap.starts[row] + sharer; place < level->ap.starts[row + 1];
       place += MANY(n, m)) {
    double sum[36] = {0}, *block = scratch_block(n, m, args, place);
    for (int64_t k = level->a.starts[row]; k < level->a.starts[row + 1]; k++) {
      const int64_t other = find(&level->p, level->a.columns[k], level->ap.columns[place]);
      if (other >= 0) add_product(n, m, level->values + k * n * n, level->weights + other * n * m, sum);
    }
    for (int i = 0; i < n * m; i++) block[i] = sum[i];
  }
}
#else
/* A thread takes the terms, and looks for their blocks, which is less work. */
GPUOPT_INLINE void multiply_rows_at(int n, int m, const setup_args *args, int offset, int sharer) {
  (void)sharer;
  const gpuopt_amg_data *level = &args->level;
  const int row = args->begin + offset, first = level->ap.starts[row],
            count = level->ap.starts[row + 1] - first;
  double *blocks = scratch_block(n, m, args, first);
  int guesses[251] = {0};
  for (int i = 0; i < count; i++) guesses[level->ap.columns[first + i] % 251] = i;
  for (int64_t i = 0; i < (int64_t)count * n * m; i++) blocks[i] = 0;
  for (int64_t k = level->a.starts[row]; k < level->a.starts[row + 1]; k++)
    for (int64_t other = level->p.starts[level->a.columns[k]];
         other < level->p.starts[level->a.columns[k] + 1]; other++) {
      const int column = level->p.columns[other];
      int64_t place = guesses[column % 251];
      if (level->ap.columns[first + place] != column) place = seek(&level->ap, row, column) - first;
      add_product(n, m, level->values + k * n * n, level->weights + other * n * m, blocks + place * n * m);
    }
}
#endif
DEFINE_FOR_SIZES(multiply_rows, setup_args, MANY)

/* A block below the diagonal is written with its mirror image. */
GPUOPT_INLINE void project_rows_at(int n, int m, const setup_args *args, int row, int sharer) {
  const gpuopt_amg_data *level = &args->level;
  const int64_t first = seek(&level->r, row, args->begin), last = seek(&level->r, row, args->end);
  for (int64_t place = seek(&args->coarse, row, row) + sharer;
       first < last && place < args->coarse.starts[row + 1]; place += MANY(n, m)) {
    const int column = args->coarse.columns[place];
    double sum[6][6] = {{0}};
    for (int64_t k = first; k < last; k++) {
      const int64_t other = find(&level->ap, level->r.columns[k], column);
      if (other < 0) continue;
      const double *ap = scratch_block(n, m, args, other);
      const float *p = level->weights + (int64_t)level->places[k] * n * m;
      GPUOPT_UNROLL
      for (int e = 0; e < n; e++) {
        GPUOPT_UNROLL
        for (int c = 0; c < m; c++)
          for (int d = 0; d < m; d++) sum[c][d] += p[e * m + c] * ap[e * m + d];
      }
    }
    double *block = args->coarse_values + place * m * m,
           *mirror = args->coarse_values + find(&args->coarse, column, row) * m * m;
    for (int c = 0; c < m; c++)
      for (int d = 0; d < m; d++)
        if (column > row || d >= c) mirror[d * m + c] = block[c * m + d] += sum[c][d];
  }
}
DEFINE_FOR_SIZES(project_rows, setup_args, MANY)

static void project(gpuopt_queue *queue, const gpuopt_amg_data *level, int begin, int end, double *scratch,
                    const gpuopt_amg_data *coarse) {
  setup_args args = setup_args_of(level);
  args.begin = begin, args.end = end, args.scratch = scratch;
  args.coarse = coarse->a, args.coarse_values = coarse->values;
  multiply_rows(queue, end - begin, args);
  project_rows(queue, coarse->a.rows, args);
}

#endif

/* Log-likelihoods of many pairs at once, and the data of a vine's next tree. */
#include "copula/fit.h"

#include "copula/elliptical.h"
#include "copula/pair.h"
#include "crew.h"

WIDE_TABLE double lane_numbers[GPUOPT_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};

WIDE_INLINE double *lows_at(gpuopt_chances data, int64_t column, int64_t row) {
  return data.values + 2 * column * data.rows + row;
}

WIDE_INLINE chance read_chance(gpuopt_chances data, int64_t column, int64_t row) {
  const double *at = lows_at(data, column, row);
  const chance u = {wide_load_some(at, data.rows - row), wide_load_some(at + data.rows, data.rows - row)};
  return u;
}

WIDE_INLINE void write_chance(gpuopt_chances data, int64_t column, int64_t row, chance u) {
  double *at = lows_at(data, column, row);
  wide_store_some(at, data.rows - row, u.low);
  wide_store_some(at + data.rows, data.rows - row, u.high);
}

/* Loops over all rows of several columns leave gaps, so that no wide lies in two. */
static int64_t padded(int64_t rows) {
  return (rows + GPUOPT_FIT_STRANDS - 1) / GPUOPT_FIT_STRANDS * GPUOPT_FIT_STRANDS;
}

typedef struct clip_args {
  gpuopt_chances data;
  int64_t span;
  double eps;
} clip_args;

WIDE_INLINE void clip_at(const clip_args *args, int64_t i, wide_slots slots) {
  (void)slots;
  const int64_t column = i / args->span, row = i % args->span;
  if (row >= args->data.rows) return;
  const wide u = wide_load_some(lows_at(args->data, column, row), args->data.rows - row);
  write_chance(args->data, column, row, chance_of(u, args->eps));
}

GPUOPT_DEFINE_CREW_LOOP(clip_loop, clip_args, clip_at)

static void clip(gpuopt_queue *queue, gpuopt_crew crew, gpuopt_chances data, int columns, double eps) {
  const clip_args args = {data, padded(data.rows), eps};
  clip_loop(queue, columns * args.span, crew, args);
}

typedef struct log_pdfs {
  wide at[GPUOPT_FIT_OUTPUTS];
} log_pdfs;

WIDE_INLINE log_pdfs log_pdfs_of(const gpuopt_fit_task *task, chance u1, chance u2) {
  log_pdfs values = {{wide_of(0), wide_of(0), wide_of(0)}};
  if (task->form.pair.family == GPUOPT_FAMILY_STUDENT) {
    const gpuopt_student *margin = &task->form.with.student.margin;
    const student_scores t = student_two_quantiles(margin, u1, margin, u2);
    const student_point point = student_point_of(&task->form, t.first, t.second);
    for (int k = 0; k < GPUOPT_FIT_OUTPUTS; k++)
      if (task->outputs[k] >= 0) values.at[k] = student_point_log_pdf(&task->rhos[k], margin->df, point);
  } else if (task->form.pair.family == GPUOPT_FAMILY_GAUSSIAN) {
    const wide z1 = normal_quantile(u1), z2 = normal_quantile(u2);
    for (int k = 0; k < GPUOPT_FIT_OUTPUTS; k++) values.at[k] = gaussian_log_pdf(&task->rhos[k], z1, z2);
  } else {
    values.at[0] = pair_log_pdf(&task->form, u1, u2);
  }
  return values;
}

typedef struct score_args {
  gpuopt_fit_batch batch;
  gpuopt_fit_sums sums;
} score_args;

WIDE_INLINE void score_at(const score_args *args, int64_t i, wide_slots slots) {
  (void)slots;
  const gpuopt_chances data = args->batch.data;
  const int64_t strands = args->sums.blocks * GPUOPT_FIT_STRANDS, strand = i % strands;
  const gpuopt_fit_task *task = &args->batch.tasks[i / strands];
  const int64_t first = strand / GPUOPT_FIT_STRANDS * args->sums.block_rows;
  const int64_t end = first + args->sums.block_rows < data.rows ? first + args->sums.block_rows : data.rows;
  log_pdfs sums = {{wide_of(0), wide_of(0), wide_of(0)}};
  for (int64_t row = first + strand % GPUOPT_FIT_STRANDS; row < end; row += GPUOPT_FIT_STRANDS) {
    const log_pdfs terms =
        log_pdfs_of(task, read_chance(data, task->columns[0], row), read_chance(data, task->columns[1], row));
    const wide_mask inside = wide_load(lane_numbers) < (double)(end - row);
    for (int k = 0; k < GPUOPT_FIT_OUTPUTS; k++) sums.at[k] += wide_select(inside, terms.at[k], wide_of(0));
  }
  for (int k = 0; k < GPUOPT_FIT_OUTPUTS; k++)
    if (task->outputs[k] >= 0)
      wide_store(args->sums.strands + task->outputs[k] * strands + strand, sums.at[k]);
}

GPUOPT_DEFINE_CREW_LOOP(score_loop, score_args, score_at)

WIDE_INLINE void join_at(const gpuopt_fit_sums *sums, int64_t i) {
  const int64_t strands = sums->blocks * GPUOPT_FIT_STRANDS;
  const double *parts = sums->strands + i * strands;
  double total = 0;
  for (int64_t k = 0; k < strands; k += 4) total += (parts[k] + parts[k + 1]) + (parts[k + 2] + parts[k + 3]);
  sums->totals[i] = total;
}

GPUOPT_DEFINE_LOOP(join_loop, gpuopt_fit_sums, join_at)

static void score(gpuopt_queue *queue, const gpuopt_fit_batch *batch, const gpuopt_fit_sums *sums) {
  const score_args args = {*batch, *sums};
  score_loop(queue, batch->task_count * sums->blocks * GPUOPT_FIT_STRANDS, batch->crew, args);
  join_loop(queue, sums->count, *sums);
}

typedef struct condition_args {
  gpuopt_fit_batch batch;
  gpuopt_chances next;
  int64_t span;
} condition_args;

WIDE_INLINE void condition_at(const condition_args *args, int64_t i, wide_slots slots) {
  (void)slots;
  const gpuopt_chances data = args->batch.data;
  const gpuopt_fit_task *task = &args->batch.tasks[i / args->span];
  const int64_t row = i % args->span;
  if (row >= data.rows) return;
  const bool first = task->outputs[0] >= 0, second = task->outputs[1] >= 0;
  const pair_values values = pair_evaluate(&task->form, read_chance(data, task->columns[0], row),
                                           read_chance(data, task->columns[1], row),
                                           (first ? GPUOPT_WANT_H2 : 0) | (second ? GPUOPT_WANT_H1 : 0));
  if (first) write_chance(args->next, task->outputs[0], row, values.h2);
  if (second) write_chance(args->next, task->outputs[1], row, values.h1);
}

GPUOPT_DEFINE_CREW_LOOP(condition_loop, condition_args, condition_at)

static void condition(gpuopt_queue *queue, const gpuopt_fit_batch *batch, gpuopt_chances next) {
  const condition_args args = {*batch, next, padded(next.rows)};
  condition_loop(queue, batch->task_count * args.span, batch->crew, args);
}

GPUOPT_TABLE struct gpuopt_fit_kernels GPUOPT_VARIANT(gpuopt_fit_table) = {clip, score, condition};

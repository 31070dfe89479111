/* Differential evolution on the CPU. Genes are made along rows and evaluated across members, a batch at a
 * time. Threads take whole islands if there are enough, and else the batches of one. */
#include "common/evolution_kernels.h"
#include "loops.h"

#include <omp.h>
#include <string.h>

#include "jit/evolution_trial.h"

typedef struct de_team {
  int rank, size;
  bool steward;
} de_team;

static void de_team_wait_for_steward(de_team *team) { (void)team; }

static void merge(const de_member *from, int begin, int middle, int end, double tolerance, de_member *to) {
  for (int n = begin, left = begin, right = middle; n < end; n++) {
    const bool take_right =
        right < end && (left == middle || de_precedes(&from[right], &from[left], tolerance));
    to[n] = from[take_right ? right : left];
    right += take_right;
    left += !take_right;
  }
}

static void merge_sort(de_member *members, int count, double tolerance, de_member *room) {
  de_member *from = members, *to = room;
  for (int width = 1; width < count; width *= 2) {
    for (int begin = 0; begin < count; begin += 2 * width)
      merge(from, begin, count - begin > width ? begin + width : count,
            count - begin > 2 * width ? begin + 2 * width : count, tolerance, to);
    de_member *merged = to;
    to = from;
    from = merged;
  }
  if (from != members) memcpy(members, from, count * sizeof *members);
}

/* Most members are still in order from the last generation, so only the others are sorted, and then merged
 * in. */
static void de_team_sort(de_team *team, de_member *members, int count, double tolerance, de_member *room) {
  (void)team;
  int kept = 0, moved = 0;
  for (int n = 0; n < count; n++) {
    if (!members[n].improved && (kept == 0 || de_precedes(&room[kept - 1], &members[n], tolerance)))
      room[kept++] = members[n];
    else
      room[count - ++moved] = members[n];
  }
  merge_sort(room + kept, moved, tolerance, members);
  merge(room, 0, kept, count, tolerance, members);
}

#include "jit/evolution_island.h"

GPUOPT_INLINE double gene_at(const de_method *method, const double *limits, const double *rows,
                             const de_plan *plan, int j) {
  const int64_t stride = method->stride;
#define OF(row) rows[(row)*stride + j]
  return de_trial_gene(method, plan, j,
                       (de_sources){OF(plan->parent),
                                    OF(plan->base),
                                    {OF(plan->plus[0]), OF(plan->plus[1])},
                                    {OF(plan->minus[0]), OF(plan->minus[1])},
                                    limits[DE_GENE_LOWER * stride + j],
                                    limits[DE_GENE_UPPER * stride + j]});
#undef OF
}

/* Rows are padded with genes whose bounds are 0, so this loop has no scalar tail. */
GPUOPT_INLINE void fill_row(const de_method method, const double *limits, const double *rows,
                            const de_plan plan, double *trial) {
  GPUOPT_SIMD
  for (int j = 0; j < method.stride; j++) trial[j] = gene_at(&method, limits, rows, &plan, j);
}

/* Leaves the trial's variables `step` apart. */
static void breed(const de_view *view, int member, const de_plan *plan, double *variables, int64_t step) {
  const de_settings *settings = view->settings;
  const int dimension = settings->method.dimension, stride = settings->method.stride;
  const bool two = de_differences(&settings->method) == 2;
  double *trial = de_row(view, plan->trial);
#define FILL_ROW(...)                                                                                        \
  fill_row((de_method){dimension, stride, DE_CLASSIC, __VA_ARGS__}, settings->limits, view->rows, *plan,     \
           trial)
  if (view->island->fresh)
    for (int j = 0; j < stride; j++) trial[j] = de_fresh_gene(view, member, j);
  else if (settings->method.exponential)
    two ? FILL_ROW(.two_differences = 1, .exponential = 1) : FILL_ROW(.exponential = 1);
  else
    two ? FILL_ROW(.two_differences = 1) : FILL_ROW(.exponential = 0);
#undef FILL_ROW
  if (settings->method.coded) {
    for (int j = 0; j < dimension; j++) variables[j * step] = de_decode(settings, j, trial[j]);
  } else {
#pragma GCC unroll 4
    for (int j = 0; j < dimension; j++) variables[j * step] = trial[j];
  }
}

typedef struct visit {
  const de_job *job;
  const de_evaluator *evaluator;
  de_view view;
  int64_t offset; /* the island's, in the points and scores */
  int trials, size;
} visit;

/* A generation up to selection, for the batch of members from `first`. */
static void visit_batch(const visit *self, int first, int thread, de_summary *total) {
  const de_job *job = self->job;
  const de_evaluator *evaluator = self->evaluator;
  const de_view *view = &self->view;
  const int count = self->trials - first < GPUOPT_BATCH ? self->trials - first : GPUOPT_BATCH;
  char *workspace = job->task == DE_RUN ? evaluator->workspace + thread * evaluator->thread_nbytes : NULL;
  de_member parents[GPUOPT_BATCH];
  de_plan plans[GPUOPT_BATCH];
  _Alignas(GPUOPT_BLOCK_SLACK) double outputs[DE_SCORE_WORDS][GPUOPT_BATCH];
  uint8_t outcomes[GPUOPT_BATCH] = {0};
  for (int n = 0; n < count; n++) {
    parents[n] = de_parent(view, first + n);
    plans[n] = de_plan_of(view, first + n, &parents[n]);
  }
  if (job->task == DE_ASK) {
    for (int n = 0; n < count; n++)
      breed(view, first + n, &plans[n],
            job->points + (self->offset + first + n) * job->settings.method.dimension, 1);
    return;
  }
  if (workspace && count > 0) {
    for (int n = 0; n < count; n++) breed(view, first + n, &plans[n], (double *)workspace + n, GPUOPT_BATCH);
    evaluator->run(evaluator->program, workspace + evaluator->inputs_nbytes, count, (double *)workspace,
                   outputs[0], outcomes);
  }
  de_summary summary = *total;
  for (int n = 0; n < count; n++) {
    const de_score score = workspace ? (de_score){outputs[0][n], outputs[1][n], outputs[2][n]}
                                     : job->scores[self->offset + first + n];
    if (outcomes[n] > summary.trouble) summary.trouble = outcomes[n];
    de_select(view, first + n, &parents[n], &plans[n], score, &summary);
  }
  for (int member = first + (count > 0 ? count : 0); member < first + GPUOPT_BATCH && member < self->size;
       member++)
    de_pass_over(view, member, de_parent(view, member), &summary);
  *total = summary;
}

static de_summary visit_piece(const visit *self, int piece, int pieces, int thread) {
  const int64_t batches = (self->size + GPUOPT_BATCH - 1) / GPUOPT_BATCH;
  de_summary summary = de_empty_summary();
  for (int64_t batch = batches * piece / pieces; batch < batches * (piece + 1) / pieces && !summary.trouble;
       batch++)
    visit_batch(self, (int)batch * GPUOPT_BATCH, thread, &summary);
  return summary;
}

/* The pieces, and so the order of the sums, do not depend on the threads. */
static de_summary visit_members(const visit *self, int thread, int threads) {
  const int batches = (self->size + GPUOPT_BATCH - 1) / GPUOPT_BATCH;
  const int pieces = batches < GPUOPT_MAX_PIECES ? batches : GPUOPT_MAX_PIECES;
  de_summary partial[GPUOPT_MAX_PIECES], total = de_empty_summary();
  if (threads > 1 && pieces > 1) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int piece = 0; piece < pieces; piece++)
      partial[piece] = visit_piece(self, piece, pieces, omp_get_thread_num());
  } else {
    for (int piece = 0; piece < pieces; piece++)
      partial[piece] = total.trouble ? total : (total = visit_piece(self, piece, pieces, thread));
    total = de_empty_summary();
  }
  for (int piece = 0; piece < pieces; piece++) de_join(&total, &partial[piece]);
  return total;
}

static int threads_for(const gpuopt_queue *queue, const de_job *job, const de_evaluator *evaluator,
                       int64_t trials) {
  return gpuopt_threads_for(queue, trials * (evaluator->cost + job->settings.method.dimension) / 4);
}

/* Returns the outcome that stopped the island, if any. `queue` is NULL within a thread. */
static int work_on(const gpuopt_queue *queue, const de_job *job, const de_evaluator *evaluator, int local,
                   int thread) {
  de_island island = job->islands[local]; /* a copy, which shares no cache line with another thread's */
  de_team team = {0, 1, true};
  visit self = {job, evaluator, de_view_of(job, &job->settings, local, &island), 0, 0, 0};
  int64_t goal = job->task == DE_RUN ? job->goal : 0;
  if (job->task == DE_EMIGRATE || job->task == DE_IMMIGRATE) de_migrate(job, &self.view, &team);
  if (job->task == DE_ASK || job->task == DE_TELL) {
    self.offset = job->offsets[local];
    goal = island.generation + (self.offset >= 0);
  }
  while (island.generation < goal && island.status == DE_RUNNING) {
    self.trials = de_trial_count(&island);
    self.size = island.fresh ? self.trials : island.size;
    const de_summary summary =
        visit_members(&self, thread, queue ? threads_for(queue, job, evaluator, self.trials) : 1);
    if (job->task == DE_ASK || (island.trouble = summary.trouble)) break;
    de_conclude(job, &self.view, &team, &summary);
  }
  job->islands[local] = island;
  return job->task == DE_RUN ? island.trouble : 0;
}

/* One endless point ends the whole call, so the other islands need not find theirs. */
static void evolve(gpuopt_queue *queue, const de_job *job, const de_evaluator *evaluator) {
  const int64_t generations = job->task == DE_RUN ? job->goal - job->islands[0].generation : 1;
  const int threads = threads_for(queue, job, evaluator,
                                  (int64_t)job->island_count * job->settings.population *
                                      (generations > 1 ? generations : 1));
  const bool by_island =
      job->island_count > 1 &&
      (job->island_count >= threads || job->settings.population <= job->island_count * GPUOPT_BATCH);
  int endless = 0;
  if (!by_island) {
    for (int local = 0; local < job->island_count && !endless; local++)
      endless = work_on(queue, job, evaluator, local, 0) == GPUOPT_ENDLESS;
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int local = 0; local < job->island_count; local++)
    if (!__atomic_load_n(&endless, __ATOMIC_RELAXED) &&
        work_on(NULL, job, evaluator, local, omp_get_thread_num()) == GPUOPT_ENDLESS)
      __atomic_store_n(&endless, 1, __ATOMIC_RELAXED);
}

GPUOPT_TABLE gpuopt_evolution_kernels GPUOPT_VARIANT(gpuopt_evolution_table) = {evolve};

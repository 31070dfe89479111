/* Differential evolution on a GPU: mutation, crossover, evaluation and selection in one kernel, for many
 * generations.
 *
 * A thread plans and evaluates one member's trial. Its warp makes the 32 trials' genes together, so that rows
 * are read and written whole, and leaves their variables in a tile. The host defines DE_METHOD (a de_method's
 * members), DE_THREADS and DE_SHARED_TILES.
 */
#include "jit/evolution_team.h"

#include "jit/evolution_island.h"

constexpr int dimension = method.dimension, pairs = (dimension + 1) / 2;
constexpr int tile_row = DE_TILE_ROW(dimension);
/* A kernel around a program only runs generations. The other tasks are in one without, which many problems
 * share. */
#ifdef GPUOPT_HAS_PROGRAM
constexpr bool fused = true;
#else
constexpr bool fused = false;
#endif

/* Where the tile holds the genes themselves, only the winners' are stored, which halves the rows that a
 * generation touches. */
constexpr bool stores_winners = fused && !method.coded;

DE_INLINE double2 pair_of(const double *rows, int row, unsigned j) {
  return *(const double2 *)(rows + (long long)row * method.stride + j);
}

/* Genes j and j + 1. A row's padding makes up an odd last pair. */
DE_INLINE double2 trial_pair(const de_view *view, const de_plan &plan, unsigned j) {
  const double *rows = view->rows, *limits = view->settings->limits + j;
  const double2 parent = pair_of(rows, plan.parent, j), base = pair_of(rows, plan.base, j);
  const double2 plus[2] = {pair_of(rows, plan.plus[0], j), pair_of(rows, plan.plus[1], j)};
  const double2 minus[2] = {pair_of(rows, plan.minus[0], j), pair_of(rows, plan.minus[1], j)};
  const double2 lower = __ldg((const double2 *)(limits + DE_GENE_LOWER * method.stride));
  const double2 upper = __ldg((const double2 *)(limits + DE_GENE_UPPER * method.stride));
  const de_method *own = &view->settings->method;
  return {
      de_trial_gene(own, &plan, j,
                    {parent.x, base.x, {plus[0].x, plus[1].x}, {minus[0].x, minus[1].x}, lower.x, upper.x}),
      de_trial_gene(own, &plan, j + 1,
                    {parent.y, base.y, {plus[0].y, plus[1].y}, {minus[0].y, minus[1].y}, lower.y, upper.y})};
}

/* Makes the trials of `count` members from `first` on, each planned by its lane, and leaves their variables
 * in the tile. */
DE_INLINE void breed(const de_view *view, const de_plan *own, int first, int count, double *tile) {
  const bool fresh = view->island->fresh;
  const unsigned total = count * pairs;
#pragma unroll 1
  for (unsigned start = 0; start < total; start += 32) {
    const unsigned at = start + threadIdx.x % 32, member = at / pairs, j = 2 * (at % pairs);
    const de_plan plan = from_lane(*own, member);
    if (at >= total) continue;
    const double2 genes =
        fresh ? double2{de_fresh_gene(view, first + member, j), de_fresh_gene(view, first + member, j + 1)}
              : trial_pair(view, plan, j);
    if (!stores_winners) *(double2 *)(de_row(view, plan.trial) + j) = genes;
    tile[member * tile_row + j] = de_decode(view->settings, j, genes.x);
    tile[member * tile_row + j + 1] = de_decode(view->settings, j + 1, genes.y);
  }
  __syncwarp();
}

DE_INLINE void store_winners(const de_view *view, int own_row, bool won, const double *tile) {
  for (unsigned winners = __ballot_sync(~0U, won); winners; winners &= winners - 1) {
    const int member = __ffs(winners) - 1;
    double *row = de_row(view, __shfl_sync(~0U, own_row, member));
    for (int j = threadIdx.x % 32; j < 2 * pairs; j += 32) row[j] = tile[member * tile_row + j];
  }
}

DE_INLINE de_score evaluate(const de_job *job, const double *variables, de_summary *summary) {
  double outputs[DE_SCORE_WORDS] = {0, 0, 0};
#ifdef GPUOPT_HAS_PROGRAM
  summary->trouble = max(summary->trouble, program_run(variables, 1, job->data, outputs));
#endif
  return {outputs[0], outputs[1], outputs[2]};
}

/* This thread's part of a generation, up to selection. `offset` is the island's in the points and scores. */
DE_INLINE de_summary visit_members(const de_job *job, const de_view *view, const de_team *team,
                                   long long offset) {
  extern __shared__ double shared_tiles[];
  const int lane = threadIdx.x % 32, warp_start = threadIdx.x - lane;
  double *tile = DE_SHARED_TILES ? shared_tiles + warp_start * tile_row
                                 : job->tiles + ((long long)blockIdx.x * DE_THREADS + warp_start) * tile_row;
  const int trials = de_trial_count(view->island), size = view->island->fresh ? trials : view->island->size;
  de_summary summary = de_empty_summary();
  for (int first = team->rank - lane; first < size && !__any_sync(~0U, summary.trouble);
       first += team->size) {
    const int member = min(first + lane, size - 1), count = max(0, min(32, trials - first));
    const de_member parent = de_parent(view, member);
    const de_plan plan = de_plan_of(view, member, &parent);
    if (fused || job->task == DE_ASK) breed(view, &plan, first, count, tile);
    bool won = false;
    if (!fused && job->task == DE_ASK) {
      for (int at = lane; at < count * dimension; at += 32)
        job->points[(offset + first) * dimension + at] = tile[at / dimension * tile_row + at % dimension];
    } else if (lane < count) {
      const de_score score =
          !fused ? job->scores[offset + member] : evaluate(job, tile + lane * tile_row, &summary);
      won = de_select(view, member, &parent, &plan, score, &summary);
    } else if (first + lane < size) {
      de_pass_over(view, member, parent, &summary);
    }
    __syncwarp();
    if (stores_winners) store_winners(view, plan.trial, won, tile);
    __syncwarp();
  }
  return summary;
}

/* A generation in which the program gives up changes nothing but spare rows, so the host can make it again.
 */
DE_INLINE void work_on(const de_job *job, const de_view *view, de_team *team, int local) {
  de_island *island = view->island;
  if (!fused && (job->task == DE_EMIGRATE || job->task == DE_IMMIGRATE)) return de_migrate(job, view, team);
  const long long offset = fused ? 0 : job->offsets[local];
  const long long goal = fused ? job->goal : island->generation + (offset >= 0);
  while (island->generation < goal && island->status == DE_RUNNING) {
    const de_summary own = visit_members(job, view, team, offset);
    if (!fused && job->task == DE_ASK) return;
    const de_summary *summary = join_team(job, team, own);
    if (summary->trouble) {
      if (team->steward) island->trouble = summary->trouble;
      return;
    }
    de_conclude(job, view, team, summary);
  }
}

extern "C" __global__ void __launch_bounds__(DE_THREADS, 1) evolve(const __grid_constant__ de_job job) {
  __shared__ de_island island; /* each block keeps its own copy, and all change theirs alike */
  de_settings settings = job.settings;
  settings.method = {DE_METHOD};
  const int blocks = job.team_blocks, number = blockIdx.x / blocks;
  de_team team = {(int)(blockIdx.x % blocks * DE_THREADS + threadIdx.x),
                  blocks * DE_THREADS,
                  threadIdx.x == 0,
                  blocks,
                  number * blocks,
                  job.barriers + number,
                  0,
                  0};
  for (int local = number; local < job.island_count; local += gridDim.x / blocks) {
    if (team.steward) island = job.islands[local];
    de_team_wait(&team);
    const de_view view = de_view_of(&job, &settings, local, &island);
    work_on(&job, &view, &team, local);
    __syncthreads();
    if (team.rank == 0) job.islands[local] = island;
  }
}

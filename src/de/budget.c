#include "de/budget.h"

#include "core/memory.h"

#include "jit/evolution_trial.h"

/* Only the kernels' rule for restarts is used here, which needs no team. */
typedef struct de_team {
  int rank, size;
  bool steward;
} de_team;
void de_team_wait_for_steward(de_team *team);
void de_team_sort(de_team *team, de_member *members, int count, double tolerance, de_member *room);

#include "jit/evolution_island.h"

/* A file holds limits as doubles, so that is how they are compared. */
static bool is_raised(int64_t old, int64_t now) { return old > 0 && (now == 0 || (double)now > (double)old); }

static bool meets_target(const de_settings *settings, const de_island *island) {
  return de_violation(island->record, DE_TOLERANCE) == 0 && island->record.value <= settings->target &&
         settings->target > -INFINITY;
}

static bool can_spend(const de_island *island) {
  return island->status != DE_CONVERGED && island->status != DE_ALL_NAN;
}

/* What is left of the budget, in equal shares for the islands that can use one. */
typedef struct shares {
  int64_t left, islands, next; /* `next` counts among those islands */
} shares;

static shares count_shares(gpuopt_de *de) {
  const gpuopt_islands *islands = &de->islands;
  shares all = {.left = islands->job.settings.max_evaluations - de->past.island_evaluations -
                        de->polish_evaluations};
  int64_t own = 0;
  for (int local = 0; local < islands->job.island_count; local++) own += can_spend(&islands->states[local]);
  const int64_t *counts = gpuopt_comm_records(de->owners, &own, sizeof own);
  for (int rank = 0; rank < de->owners->ranks; all.islands += counts[rank++])
    if (rank == de->owners->rank) all.next = all.islands;
  if (all.left < 0) all.left = 0;
  return all;
}

static int64_t take_share(shares *all) {
  return all->left / all->islands + (all->next++ < all->left % all->islands);
}

enum { PIECE = 4096 };

static int piece_from(int first, int count) { return count - first < PIECE ? count - first : PIECE; }

/* A new run may have more members than the island ever had. So this gives every place in its lists beyond the
 * living members two rows of its own. `taken` has a place for each row. */
static gpuopt_status deal_rows(gpuopt_islands *islands, int local, de_member *piece, bool *taken) {
  gpuopt_device *device = islands->device;
  const de_settings *settings = &islands->job.settings;
  const de_view view = de_view_of(&islands->job, settings, local, &islands->states[local]);
  const int size = view.island->size;
  memset(taken, 0, 2 * (size_t)settings->population + settings->archive);
  for (int first = 0; first < settings->archive; first += PIECE) {
    int *rows = (int *)piece;
    const int count = piece_from(first, settings->archive);
    device->backend->download(device->queue, rows, view.archive + first, count * sizeof *rows);
    if (gpuopt_device_status(device)) return GPUOPT_DEVICE;
    for (int n = 0; n < count; n++) taken[rows[n] < 0 ? ~rows[n] : rows[n]] = true;
  }
  for (int first = 0, free_row = 0; first < settings->population; first += PIECE) {
    const int count = piece_from(first, settings->population);
    device->backend->download(device->queue, piece, de_members(&view, view.island->side) + first,
                              count * sizeof *piece);
    if (gpuopt_device_status(device)) return GPUOPT_DEVICE;
    for (int n = 0; n < count; n++)
      for (int spare = 0; spare < 2; spare++) {
        int *row = spare ? &piece[n].spare : &piece[n].row;
        while (first + n >= size && taken[free_row]) free_row++;
        if (first + n >= size) *row = free_row;
        taken[*row] = true;
      }
    for (int side = 0; side < 2; side++)
      device->backend->upload(device->queue, de_members(&view, side) + first, piece, count * sizeof *piece);
  }
  return GPUOPT_OK;
}

/* A population that has shrunk to the end of its schedule cannot use more evaluations; a new run can. */
static void prolong(const de_settings *settings, de_island *island, bool raised) {
  /* The old budget may have ended within a run's first generation. */
  if (island->evaluations - island->run_evaluations < island->run_size) island->fresh = 1;
  if (!raised || !de_adaptive(settings) || (island->progress < 1 && island->stage == DE_SEARCHING)) return;
  island->stage = DE_SEARCHING;
  de_restart(settings, island);
}

gpuopt_status gpuopt_de_apply_limits(gpuopt_de *de, gpuopt_de_limits old) {
  gpuopt_context *ctx = de->object.ctx;
  gpuopt_islands *islands = &de->islands;
  const de_settings *settings = &islands->job.settings;
  if ((double)old.max_evaluations == (double)settings->max_evaluations &&
      (double)old.max_generations == (double)settings->max_generations && old.target == settings->target)
    return GPUOPT_OK;
  const bool raised = is_raised(old.max_evaluations, settings->max_evaluations) ||
                      is_raised(old.max_generations, settings->max_generations);
  const bool last = settings->max_generations > 0 && de->report.generations >= settings->max_generations;
  shares all = count_shares(de);
  de_member *piece = gpuopt_host_allocate(ctx, PIECE, sizeof *piece);
  bool *taken =
      gpuopt_host_allocate(ctx, 2 * (size_t)settings->population + settings->archive, sizeof *taken);
  gpuopt_status status = piece && taken ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int local = 0; !status && local < islands->job.island_count; local++) {
    de_island *island = &islands->states[local];
    const int64_t share = can_spend(island) ? take_share(&all) : 0;
    island->budget = settings->max_evaluations > 0 ? island->evaluations + share : 0;
    if (can_spend(island)) island->status = island->evaluations == island->budget ? DE_SPENT : DE_RUNNING;
    if (meets_target(settings, island)) island->status = DE_ON_TARGET;
    if (island->status != DE_RUNNING) continue;
    /* One that ended before the others joins them at their generation. */
    island->run_generation += de->report.generations - island->generation;
    island->generation = de->report.generations;
    prolong(settings, island, raised && !last);
    status = deal_rows(islands, local, piece, taken);
  }
  if (!status && islands->job.island_count > 0)
    islands->device->backend->upload(islands->device->queue, islands->job.islands, islands->states,
                                     islands->job.island_count * sizeof *islands->states);
  gpuopt_host_free(ctx, piece);
  gpuopt_host_free(ctx, taken);
  de->saved.generation = 0;
  return gpuopt_comm_agree(de->comm, status ? status : gpuopt_device_status(islands->device));
}

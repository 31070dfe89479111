/* An island's part in a generation, after selection: adaptation, the archive, shrinking, restarts and
 * migration.
 *
 * A team runs each function together: one CPU thread, or some blocks of a GPU. The includer first defines
 *
 *   de_team                         with `rank` and `size`, and `steward`, true in one thread of each copy of
 * the island's state de_team_wait(team)              a barrier of the whole team
 *   de_team_wait_for_steward(team)  a barrier of the threads that share a copy
 *   de_team_sort(team, members, count, tolerance, room)   by de_precedes, between barriers; it may spoil
 * `count` members at `room`
 */
#ifndef GPUOPT_KERNELS_EVOLUTION_ISLAND_H
#define GPUOPT_KERNELS_EVOLUTION_ISLAND_H

#include "jit/evolution_trial.h"

DE_INLINE void de_remember(de_island *island, int slot, float f, float cr) {
  island->memory_f[slot] = f;
  island->memory_cr[slot] = cr;
  island->memory_angle[slot] = atanf(-f / 0.1F); /* where the Cauchy distribution around f crosses 0 */
}

/* jSO's last slot stays at 0.9. */
DE_INLINE void de_forget(de_island *island, int jso) {
  for (int slot = 0; slot < DE_MEMORY; slot++) {
    const int fixed = jso && slot == DE_MEMORY - 2;
    de_remember(island, slot, fixed ? 0.9F : jso ? 0.3F : 0.5F, fixed ? 0.9F : jso ? 0.8F : 0.5F);
  }
  island->memory_slot = 0;
}

/* Weighted Lehmer means of the successful parameters. A slot whose successes all had CR = 0 keeps that for
 * good. */
DE_INLINE void de_learn(de_island *island, int jso, const de_summary *summary) {
  if (!(summary->gain_f > 0)) return;
  const int slot = island->memory_slot;
  const float old_f = island->memory_f[slot], old_cr = island->memory_cr[slot];
  const float f = (float)(summary->gain_f2 / summary->gain_f);
  const float cr = summary->gain_cr > 0 && old_cr >= 0 ? (float)(summary->gain_cr2 / summary->gain_cr) : -1;
  de_remember(island, slot, jso ? (f + old_f) / 2 : f, jso && cr >= 0 ? (cr + old_cr) / 2 : cr);
  island->memory_slot = (slot + 1) % (jso ? DE_MEMORY - 2 : DE_MEMORY);
}

/* jSO's last eighth or so is kept for a run around the best point. Members spread over equally good basins,
 * such as the mirror images of one solution, would otherwise settle in none of them in time. */
DE_INLINE double de_horizon(const de_settings *settings, const de_island *island, long long budget) {
  return (settings->method.algorithm == DE_JSO && island->stage == DE_SEARCHING ? 0.88 : 1) * (double)budget;
}

/* A run's schedule spans what is left of the budget. Without one, each run is twice as long as the last. */
DE_INLINE double de_progress(const de_settings *settings, const de_island *island) {
  const double evaluations = (double)(island->evaluations - island->run_evaluations);
  const double generations = (double)(island->generation - island->run_generation);
  double progress = 0;
  if (island->budget > 0)
    progress = evaluations /
               fmax(de_horizon(settings, island, island->budget) - (double)island->run_evaluations, 1.0);
  if (settings->max_generations > 0)
    progress = fmax(progress, generations / fmax(de_horizon(settings, island, settings->max_generations) -
                                                     (double)island->run_generation,
                                                 1.0));
  if (island->budget == 0 && settings->max_generations == 0)
    progress = evaluations / (1e4 * settings->method.dimension *
                              (double)(1 << (island->restarts < 10 ? island->restarts : 10)));
  return fmin(progress, 1.0);
}

DE_INLINE int de_coincide(const de_view *view, int first_row, int second_row) {
  const double *first = de_row(view, first_row), *second = de_row(view, second_row),
               *limits = view->settings->limits;
  const int stride = view->settings->method.stride;
  for (int j = 0; j < view->settings->method.dimension; j++)
    if (fabs(first[j] - second[j]) >
        1e-13 * fabs(first[j]) +
            1e-17 * fmin(limits[DE_GENE_UPPER * stride + j] - limits[DE_GENE_LOWER * stride + j], 1.0))
      return 0;
  return 1;
}

/* Whether the run has nothing left to find: the best and worst members coincide, or their scores differ by
 * rounding and have long stopped closing in, or they are far closer to each other than to the record of an
 * earlier run. So the objective's scale does not matter, nor its offset beyond the digits that it costs. */
DE_INLINE int de_collapsed(const de_view *view, const de_summary *summary) {
  de_island *island = view->island;
  const de_member *members = de_members(view, island->side);
  const de_standing best = summary->best;
  const int by_value = best.violation == -summary->worst.violation;
  const double level = by_value ? best.value : best.violation;
  const double spread = -(by_value ? summary->worst.value : summary->worst.violation) - level;
  const int tied = !(spread > (view->settings->method.single ? 1e-6 : 1e-12) * fabs(level));
  island->ties = tied && !(spread < 0.5 * island->tied_spread) ? island->ties + 1 : 0;
  if (island->ties == 0) island->tied_spread = spread;
  if (island->tolerance > DE_TOLERANCE) return 0;
  const int due = island->generation % 8 == 0; /* a GPU would wait for the rows in every generation */
  if (due && de_coincide(view, members[best.member].row, members[summary->worst.member].row)) return 1;
  if (view->settings->method.algorithm != DE_JSO) return island->ties >= 100;
  const int feasible = summary->worst.violation == 0 && de_violation(island->record, DE_TOLERANCE) == 0;
  return island->ties >= 20 + view->settings->method.dimension ||
         (feasible && spread < 1e-3 * (best.value - island->record.value));
}

/* The largest population that has some hundred generations before the horizon. */
DE_INLINE int de_affordable(const de_settings *settings, const de_island *island) {
  const double left = de_horizon(settings, island, island->budget) - (double)island->evaluations;
  if (settings->max_generations > 0 &&
      de_horizon(settings, island, settings->max_generations) < (double)island->generation + 20)
    return 0;
  return island->budget > 0 ? (int)fmin(fmax(left / 100, 0.0), (double)settings->population)
                            : settings->population;
}

/* Starts another run if enough of the budget is left for one. */
DE_INLINE void de_restart(const de_settings *settings, de_island *island) {
  const int least = settings->population < 2 * DE_LEAST_SIZE ? settings->population : 2 * DE_LEAST_SIZE;
  if (island->stage == DE_REFINING) island->stage = DE_REFINED;
  int size = de_affordable(settings, island);
  if (size < least && island->stage == DE_SEARCHING) {
    island->stage = DE_REFINING;
    size = de_affordable(settings, island);
    const int enough = 3 * settings->method.dimension + 10;
    size = size < least ? least : size > enough ? enough : size;
  }
  if (size < least) return;
  island->run_size = size;
  island->fresh = 1;
  island->restarts += island->stage != DE_REFINING;
}

DE_INLINE void de_begin_run(const de_settings *settings, de_island *island) {
  island->run_generation = island->generation;
  island->run_evaluations = island->evaluations;
  island->size = de_trial_count(island);
  island->first_tolerance = DE_TOLERANCE;
  island->ties = island->fresh = 0;
  de_forget(island, settings->method.algorithm == DE_JSO);
}

DE_INLINE int de_sets_record(const de_island *island, const de_summary *summary) {
  const de_standing record = {de_violation(island->record, DE_TOLERANCE), island->record.value, 0};
  return island->generation == 0 || de_ahead(summary->record, record);
}

/* The steward's update of the state. */
DE_INLINE void de_advance(const de_view *view, const de_summary *summary) {
  const de_settings *settings = view->settings;
  de_island *island = view->island;
  const int jso = settings->method.algorithm == DE_JSO, trials = de_trial_count(island),
            was_fresh = island->fresh;
  const int new_record = de_sets_record(island, summary);
  if (was_fresh) de_begin_run(settings, island);
  island->evaluations += trials;
  island->generation++;
  island->non_finite += summary->non_finite;
  island->side = !island->side;
  island->best = summary->best.member;
  island->trouble = 0;
  if (new_record) island->record = de_members(view, island->side)[summary->record.member].score;
  de_learn(island, jso, summary);
  if (de_adaptive(settings) || island->tolerance > DE_TOLERANCE)
    island->progress = de_progress(settings, island);
  const double shrinking = island->progress * (1 / 0.6);
  island->tolerance = shrinking < 1 && island->first_tolerance > DE_TOLERANCE
                          ? island->first_tolerance * pow(DE_TOLERANCE / island->first_tolerance, shrinking)
                          : DE_TOLERANCE;

  const de_score record = island->record;
  const int lost =
      de_is_nan(record) && (record.value == 0 || record.value == DE_INFINITY); /* no violation to follow */
  if (de_violation(record, DE_TOLERANCE) == 0 && record.value <= settings->target &&
      settings->target > -DE_INFINITY) {
    island->status = DE_ON_TARGET;
  } else if (lost && island->evaluations >= 2000) {
    island->status = DE_ALL_NAN;
  } else if (island->evaluations == island->budget) {
    island->status = DE_SPENT;
  } else if (lost) {
    island->fresh = 1;
  } else if (!was_fresh && (de_collapsed(view, summary) || (jso && island->progress == 1))) {
    if (!jso) island->status = DE_CONVERGED;
    if (jso) de_restart(settings, island);
  }
  if (!de_adaptive(settings) || island->status != DE_RUNNING) return;
  const int size = (int)(island->run_size + (DE_LEAST_SIZE - island->run_size) * island->progress + 0.5);
  if (size < island->size && !island->fresh) island->size = size;
}

/* Beaten parents take the places from a random one on, so no two meet. */
DE_INLINE void de_update_archive(const de_view *view, de_team *team, de_member *members) {
  const de_island *island = view->island;
  const int places = de_archive_size(view);
  if (island->fresh) {
    for (int place = team->rank; place < view->settings->archive; place += team->size) {
      const int row = island->generation == 0 ? 2 * view->settings->population + place : view->archive[place];
      view->archive[place] = row < 0 ? row : ~row;
    }
    return;
  }
  const int first = de_below((unsigned)de_draw(view, 0, DE_DRAW_ARCHIVE).low, places);
  for (int member = team->rank; member < island->size; member += team->size) {
    if (!members[member].improved) continue;
    int *place = &view->archive[(first + member) % places];
    const int row = *place;
    *place = members[member].spare;
    members[member].spare = row < 0 ? ~row : row;
  }
}

/* Sorts the first `count` members. Those beyond the island's size keep their rows for a later run, in both
 * lists. */
DE_INLINE void de_sort(const de_view *view, de_team *team, int count) {
  de_island *island = view->island;
  de_member *members = de_members(view, island->side), *other = de_members(view, !island->side);
  de_team_sort(team, members, count, island->tolerance, other);
  for (int member = island->size + team->rank; member < count; member += team->size)
    other[member] = members[member];
  if (team->steward) island->best = 0;
  de_team_wait_for_steward(team);
}

/* Follows a barrier, after which the next list is whole. */
DE_INLINE void de_conclude(const de_job *job, const de_view *view, de_team *team, const de_summary *summary) {
  const de_settings *settings = view->settings;
  de_island *island = view->island;
  de_member *members = de_members(view, !island->side);
  const int fresh = island->fresh, count = fresh ? de_trial_count(island) : island->size;
  /* Those that a smaller run leaves out keep their rows for a later one, in both lists. */
  for (int member = count + team->rank; member < island->size; member += team->size)
    members[member] = de_members(view, island->side)[member];
  if (de_adaptive(settings)) de_update_archive(view, team, members);
  if (de_sets_record(island, summary))
    for (int j = team->rank; j < settings->method.dimension; j += team->size)
      view->record[j] = de_decode(settings, j, de_row(view, members[summary->record.member].row)[j]);
  de_team_wait_for_steward(team);
  if (team->steward) de_advance(view, summary);
  de_team_wait_for_steward(team);

  const int relaxes = fresh && summary->worst.violation != 0;
  if (de_adaptive(settings) || relaxes) de_sort(view, team, count);
  if (relaxes) { /* equalities start as loose as a fifth of the members need (Takahama and Sakai, CEC 2006) */
    const double imbalance = members[(int)(count * 0.2)].score.imbalance;
    if (team->steward && imbalance > DE_TOLERANCE && imbalance < 1e300)
      island->tolerance = island->first_tolerance = imbalance;
    de_team_wait_for_steward(team);
  }
  if (team->rank > 0) return;
  const de_trace trace = {island->record, island->evaluations, island->size};
  job->trace[island->generation % DE_TRACE_LENGTH * job->island_count + (view->index - job->first_island)] =
      trace;
}

/* Emigrants are an island's best. They replace the worst, and at most half, of an island in its first run:
 * later runs look for what the others have missed, and would only be led back. */
DE_INLINE void de_migrate(const de_job *job, const de_view *view, de_team *team) {
  de_island *island = view->island;
  const int dimension = view->settings->method.dimension, words = DE_SCORE_WORDS + dimension,
            size = island->size;
  const int leaving = job->task == DE_EMIGRATE, packet = view->settings->migrants;
  const int count = leaving || packet < size / 2 ? packet : size / 2;
  if (!leaving && (island->status != DE_RUNNING || island->fresh || island->run_generation > 0)) return;
  if (leaving) de_sort(view, team, size);
  for (int migrant = 0; migrant < count; migrant++) {
    de_member *member = &de_members(view, island->side)[leaving ? migrant % size : size - 1 - migrant];
    double *carried =
        job->packets + ((long long)(view->index - job->first_island) * packet + migrant) * words;
    for (int word = team->rank; word < words; word += team->size) {
      double *own = word < DE_SCORE_WORDS ? (double *)&member->score + word
                                          : de_row(view, member->row) + (word - DE_SCORE_WORDS);
      *(leaving ? &carried[word] : own) = leaving ? *own : carried[word];
    }
  }
  if (leaving) return;
  if (team->steward) island->migrants += count;
  de_sort(view, team, size);
}

#endif

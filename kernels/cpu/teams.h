/* Loops over large pieces of work, for the shared kernels. Each backend has its own of:
 *
 *   GPUOPT_DEFINE_TASKS(name, args_type, at)               name(queue, count, work, args) calls at(&args, i)
 *   GPUOPT_DEFINE_TEAMS(name, args_type, shared_type, at)  the same, but every member of team i calls
 *                                                          at(&args, i, &shared)
 *   GPUOPT_DEFINE_TEAM_SUM(name, args_type, at)            name(&args, begin, end, results, team), called by
 *                                                          all members, joins the gpuopt_terms of at(&args,
 * i) in a fixed order into results[team]
 *
 * `work` counts the elements that all the calls touch. A team is one thread here, and a block on a GPU.
 */
#ifndef GPUOPT_KERNELS_CPU_TEAMS_H
#define GPUOPT_KERNELS_CPU_TEAMS_H

#include "common/pieces.h"
#include "cpu/loops.h"

#include <omp.h>

enum { GPUOPT_TEAM_SIZE = 1 };

/* Marks a function that calls those below. */
#define GPUOPT_TEAM_INLINE GPUOPT_INLINE
/* Deals the indices out among the members. */
#define GPUOPT_TEAM_FOR(i, begin, end) for (int64_t i = (begin); (i) < (end); (i)++)

GPUOPT_INLINE int gpuopt_team_member(void) { return 0; }
/* All members wait for each other, and then see each other's writes. */
GPUOPT_INLINE void gpuopt_team_sync(void) {}
/* Adds to a counter that the members share. */
GPUOPT_INLINE void gpuopt_team_add(uint32_t *counter, uint32_t amount) { *counter += amount; }
/* Adds to a counter that the teams share, and gives its old value. */
GPUOPT_INLINE uint32_t gpuopt_teams_add(uint32_t *counter, uint32_t amount) {
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

/* Announces values that will be needed soon, where the processor cannot guess it. They need not exist. */
GPUOPT_INLINE void gpuopt_prefetch(const real *values, int count) {
  for (int i = 0; i < count; i += 64 / sizeof *values) __builtin_prefetch(values + i, 0, 2);
}

GPUOPT_INLINE uint32_t gpuopt_bit_count(uint64_t bits) { return (uint32_t)__builtin_popcountll(bits); }
GPUOPT_INLINE int gpuopt_lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }

#define GPUOPT_DEFINE_TASKS(name, args_type, at)                                                             \
  static void name##_task(int64_t i, const args_type args) { at(&args, i); }                                 \
  static void name(gpuopt_queue *queue, int64_t count, int64_t work, const args_type args) {                 \
    GPUOPT_PARALLEL_FOR(count > 1 ? gpuopt_threads_for(queue, work) : 1)                                     \
    for (int64_t i = 0; i < count; i++) name##_task(i, args);                                                \
  }

#define GPUOPT_DEFINE_TEAMS(name, args_type, shared_type, at)                                                \
  _Static_assert(sizeof(shared_type) <= GPUOPT_CPU_WORKSPACE, "a team's memory fits the workspace");         \
  static void name##_team(int64_t i, void *shared, const args_type args) { at(&args, i, shared); }           \
  static void name(gpuopt_queue *queue, int64_t count, int64_t work, const args_type args) {                 \
    GPUOPT_PARALLEL_FOR(count > 1 ? gpuopt_threads_for(queue, work) : 1)                                     \
    for (int64_t i = 0; i < count; i++)                                                                      \
      name##_team(i, queue->workspace + (size_t)omp_get_thread_num() * GPUOPT_CPU_WORKSPACE, args);          \
  }

#define GPUOPT_DEFINE_TEAM_SUM(name, args_type, at)                                                          \
  GPUOPT_DEFINE_REDUCTION(name##_all, args_type, at, 3)                                                      \
  static void name(const args_type *args, int64_t begin, int64_t end, gpuopt_terms *results, int64_t team) { \
    (void)name##_all;                                                                                        \
    results[team] = name##_all_piece(begin, end, *args);                                                     \
  }

#endif

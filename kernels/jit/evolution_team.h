/* The GPU threads that work on one island: how they wait for each other, sort its members and join their
 * summaries. */
#ifndef GPUOPT_KERNELS_EVOLUTION_TEAM_H
#define GPUOPT_KERNELS_EVOLUTION_TEAM_H

#include "jit/evolution_trial.h"

constexpr de_method method = {DE_METHOD};
constexpr int warps = DE_THREADS / 32;
static_assert(sizeof(de_summary) <= DE_SUMMARY_BYTES, "the host allots too little for summaries");

struct de_team {
  int rank, size;
  bool steward;
  int blocks, first_block;
  unsigned *barrier;
  unsigned arrivals; /* at the barrier so far */
  int turn;          /* which half of the partial summaries is next */
};

DE_INLINE void de_team_wait_for_steward(de_team *) { __syncthreads(); }

/* A team of several blocks is launched cooperatively, so all of them are running. */
DE_INLINE void de_team_wait(de_team *team) {
  __syncthreads();
  if (team->blocks == 1) return;
  team->arrivals += team->blocks;
  if (team->steward) {
    __threadfence();
    atomicAdd(team->barrier, 1);
    while ((int)(*(volatile unsigned *)team->barrier - team->arrivals) < 0) continue;
    __threadfence();
  }
  __syncthreads();
}

/* Each member counts those before it, among keys in shared memory. */
constexpr int most_counted = DE_THREADS < 128 ? DE_THREADS : 512;

DE_INLINE void sort_by_counting(de_member *members, int count, double tolerance, de_member *room) {
  __shared__ de_standing keys[most_counted];
  for (int member = threadIdx.x; member < count; member += DE_THREADS) {
    const de_member own = room[member] = members[member];
    keys[member] = de_sort_key(&own, tolerance);
  }
  __syncthreads();
  for (int member = threadIdx.x; member < count; member += DE_THREADS) {
    const de_standing own = keys[member];
    int place = 0;
#pragma unroll 4
    for (int other = 0; other < count; other++) place += de_ahead(keys[other], own);
    members[place] = room[member];
  }
  __syncthreads();
}

/* A bitonic network whose comparisons all point one way, so that it sorts any count. */
static __device__ __noinline__ void de_team_sort(de_team *team, de_member *members, int count,
                                                 double tolerance, de_member *room) {
  de_team_wait(team);
  if (team->blocks == 1 && count <= most_counted) return sort_by_counting(members, count, tolerance, room);
  for (int half = 1; half < count; half *= 2)
    for (int gap = half; gap > 0; gap /= 2) {
      for (int pair = team->rank;; pair += team->size) {
        const int low = 2 * pair - (pair & (gap - 1)), high = gap == half ? low ^ (2 * half - 1) : low + gap;
        if (low >= count) break;
        if (high >= count) continue;
        const de_member first = members[low], second = members[high];
        if (de_precedes(&second, &first, tolerance)) members[low] = second, members[high] = first;
      }
      de_team_wait(team);
    }
}

/* Words that the reader ignores are not moved. */
template <typename Record> DE_INLINE Record from_lane(Record record, int lane) {
  unsigned words[sizeof(Record) / 4];
  memcpy(words, &record, sizeof record);
#pragma unroll
  for (unsigned &word : words) word = __shfl_sync(~0U, word, lane);
  memcpy(&record, words, sizeof record);
  return record;
}

/* Narrows `leading` to the lanes with the least number among them, and gives it. Floats are ordered as
 * integers once the negative ones are turned round, which lets the warp's integer reductions find it. */
DE_INLINE double least_in_warp(double number, bool *leading) {
  const auto turn = [](long long bits) { return bits ^ (bits >> 63 & 0x7fffffffffffffffLL); };
  const long long key = turn(__double_as_longlong(number + 0.0));
  const int high = __reduce_min_sync(~0U, *leading ? (int)(key >> 32) : 0x7fffffff);
  *leading &= (int)(key >> 32) == high;
  const unsigned low = __reduce_min_sync(~0U, *leading ? (unsigned)key : ~0U);
  *leading &= (unsigned)key == low;
  return __longlong_as_double(turn((long long)((unsigned long long)high << 32 | low)));
}

DE_INLINE de_standing first_in_warp(de_standing own) {
  bool leading = true;
  const double violation = least_in_warp(own.violation, &leading), value = least_in_warp(own.value, &leading);
  return {violation, value, __reduce_min_sync(~0U, leading ? own.member : 0x7fffffff)};
}

DE_INLINE double sum_in_warp(double gain) {
  if constexpr (method.algorithm <= DE_LSHADE) /* the others have no gains */
    for (int step = 16; step > 0; step /= 2) gain += __shfl_xor_sync(~0U, gain, step);
  return gain;
}

DE_INLINE de_summary join_warp(const de_summary &own) {
  return {sum_in_warp(own.gain_f),
          sum_in_warp(own.gain_f2),
          sum_in_warp(own.gain_cr),
          sum_in_warp(own.gain_cr2),
          first_in_warp(own.best),
          first_in_warp(own.worst),
          first_in_warp(own.record),
          __reduce_add_sync(~0U, own.non_finite),
          __reduce_max_sync(~0U, own.trouble)};
}

/* Into the first warp, from the first `used` warps. Is a barrier of the block. */
DE_INLINE de_summary join_block(de_summary own, int used, de_summary *by_warp) {
  if (threadIdx.x / 32 < used) {
    own = join_warp(own);
    if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = own;
  }
  __syncthreads();
  return threadIdx.x < 32 && used > 1
             ? join_warp(threadIdx.x < used ? by_warp[threadIdx.x] : de_empty_summary())
             : own;
}

/* Joins the team's summaries in a fixed order, and is a barrier. */
DE_INLINE const de_summary *join_team(const de_job *job, de_team *team, de_summary summary) {
  __shared__ de_summary by_warp[warps], total;
  summary = join_block(summary, warps, by_warp);
  if (team->blocks > 1) {
    de_summary *by_block = (de_summary *)job->partials + (team->turn ^= 1) * gridDim.x;
    if (team->steward) by_block[blockIdx.x] = summary;
    de_team_wait(team);
    summary = de_empty_summary();
    for (int block = threadIdx.x; block < team->blocks; block += DE_THREADS) {
      const de_summary other = by_block[team->first_block + block];
      de_join(&summary, &other);
    }
    summary = join_block(summary, min(warps, (team->blocks + 31) / 32), by_warp);
  }
  if (team->steward) total = summary;
  __syncthreads();
  return &total;
}

#endif

/* The loops that cpu/teams.h describes, as CUDA launches. A task is a thread, and a team a block. */
#ifndef GPUOPT_KERNELS_CUDA_TEAMS_H
#define GPUOPT_KERNELS_CUDA_TEAMS_H

#include "common/pieces.h"
#include "cuda/loops.h"

constexpr int GPUOPT_TEAM_SIZE = block_threads;

#define GPUOPT_TEAM_INLINE static __device__ __forceinline__
#define GPUOPT_TEAM_FOR(i, begin, end)                                                                       \
  _Pragma("unroll 4") for (int64_t i = (int64_t)(begin) + threadIdx.x; i < (end); i += GPUOPT_TEAM_SIZE)

GPUOPT_TEAM_INLINE int gpuopt_team_member() { return (int)threadIdx.x; }
GPUOPT_TEAM_INLINE void gpuopt_team_sync() { __syncthreads(); }
GPUOPT_TEAM_INLINE void gpuopt_team_add(uint32_t *counter, uint32_t amount) { atomicAdd(counter, amount); }
GPUOPT_TEAM_INLINE uint32_t gpuopt_teams_add(uint32_t *counter, uint32_t amount) {
  return atomicAdd(counter, amount);
}

GPUOPT_INLINE void gpuopt_prefetch(const real *, int) {}
GPUOPT_TEAM_INLINE uint32_t gpuopt_bit_count(uint64_t bits) { return (uint32_t)__popcll(bits); }
GPUOPT_TEAM_INLINE int gpuopt_lowest_bit(uint64_t bits) { return __ffsll((long long)bits) - 1; }

#define GPUOPT_DEFINE_TASKS(name, args_type, at)                                                             \
  GPUOPT_DEFINE_LOOP(name##_loop, args_type, at)                                                             \
  static void name(gpuopt_queue *queue, int64_t count, int64_t, const args_type args) {                      \
    name##_loop(queue, count, args);                                                                         \
  }

#define GPUOPT_DEFINE_TEAMS(name, args_type, shared_type, at)                                                \
  static __global__ void __launch_bounds__(GPUOPT_TEAM_SIZE, 2)                                              \
      name##_kernel(const __grid_constant__ args_type args) {                                                \
    __shared__ shared_type shared;                                                                           \
    at(&args, blockIdx.x, &shared);                                                                          \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, int64_t count, int64_t, const args_type args) {                      \
    launch(queue, name##_kernel, count, GPUOPT_TEAM_SIZE, args);                                             \
  }

#define GPUOPT_DEFINE_TEAM_SUM(name, args_type, at)                                                          \
  GPUOPT_TEAM_INLINE void name(const args_type *args, int64_t begin, int64_t end, gpuopt_terms *results,     \
                               int64_t) {                                                                    \
    gpuopt_terms terms = gpuopt_terms_sum(0);                                                                \
    GPUOPT_TEAM_FOR(i, begin, end) terms = gpuopt_terms_join(terms, at(args, i));                            \
    join_block(terms, results);                                                                              \
  }

#endif

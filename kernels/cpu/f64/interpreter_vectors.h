/* Vectors of floats and of integers, and sets of lanes as bits. */
#ifndef GPUOPT_KERNELS_CPU_INTERPRETER_VECTORS_H
#define GPUOPT_KERNELS_CPU_INTERPRETER_VECTORS_H

#include "common/operate.h"
#include "lanes.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

typedef gpuopt_lanes floats;
/* As a condition, each is 0 or -1. */
typedef int64_t integers __attribute__((vector_size(GPUOPT_LANES_BYTES)));
typedef uint64_t naturals __attribute__((vector_size(GPUOPT_LANES_BYTES)));
typedef double stored_floats __attribute__((vector_size(GPUOPT_LANES_BYTES), aligned(8), may_alias));
typedef uint64_t lane_set;

#define WHOLE_VECTOR (((lane_set)1 << GPUOPT_LANES) - 1)
#define FOR_EACH_LANE(lane, set)                                                                             \
  for (lane_set rest = (set), lane; rest && ((lane) = (lane_set)__builtin_ctzll(rest), true);                \
       rest &= rest - 1)

/* Rows of integers travel as floats too. */
GPUOPT_INLINE floats load(const gpuopt_word *at) { return *(const stored_floats *)at; }
GPUOPT_INLINE void store(gpuopt_word *at, floats value) { *(stored_floats *)at = value; }
GPUOPT_INLINE floats spread(gpuopt_word word) { return (floats)((integers){0} + word.integer); }
GPUOPT_INLINE floats all(double value) { return spread(gpuopt_word_real(value)); }
GPUOPT_INLINE floats magnitude(floats x) { return (floats)((integers)x & INT64_MAX); }

#if defined(__AVX512F__)
#define INTRINSIC(name) _mm512_##name##_pd
GPUOPT_INLINE lane_set lanes_where(integers condition) { return _mm512_movepi64_mask((__m512i)condition); }
GPUOPT_INLINE integers condition_of(lane_set set) { return (integers)_mm512_movm_epi64((__mmask8)set); }
GPUOPT_INLINE floats choose(integers condition, floats yes, floats no) {
  return _mm512_mask_blend_pd((__mmask8)lanes_where(condition), no, yes);
}
#elif defined(__AVX2__)
#define INTRINSIC(name) _mm256_##name##_pd
GPUOPT_INLINE lane_set lanes_where(integers condition) {
  return (lane_set)_mm256_movemask_pd((floats)condition);
}
GPUOPT_INLINE integers condition_of(lane_set set) {
  const naturals bits = {1, 2, 4, 8};
  return (integers)((bits & set) == bits);
}
GPUOPT_INLINE floats choose(integers condition, floats yes, floats no) {
  return _mm256_blendv_pd(no, yes, (floats)condition);
}
#else
GPUOPT_INLINE lane_set lanes_where(integers condition) { return (condition[0] & 1) | (condition[1] & 2); }
GPUOPT_INLINE integers condition_of(lane_set set) { return -(integers){set & 1, set >> 1 & 1}; }
GPUOPT_INLINE floats choose(integers condition, floats yes, floats no) {
  return (floats)((condition & (integers)yes) | (~condition & (integers)no));
}
#endif

#ifdef INTRINSIC
GPUOPT_INLINE floats rounded_down(floats x) { return INTRINSIC(floor)(x); }
GPUOPT_INLINE floats square_root(floats x) { return INTRINSIC(sqrt)(x); }
GPUOPT_INLINE floats fused(floats a, floats b, floats c) { return INTRINSIC(fmadd)(a, b, c); }
#else
GPUOPT_INLINE floats rounded_down(floats x) { return (floats){floor(x[0]), floor(x[1])}; }
GPUOPT_INLINE floats square_root(floats x) { return (floats){sqrt(x[0]), sqrt(x[1])}; }
#endif

#endif

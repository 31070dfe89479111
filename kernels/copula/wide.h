/* The dialect of the copulas' mathematics. A `wide` is one double on a GPU and in the portable variant, which
 * thus run the same code, and a SIMD vector of doubles under AVX2 and AVX-512.
 *
 * Arithmetic and comparisons are C's, with doubles (never integers) allowed beside wides. A comparison gives
 * a `wide_mask`, to be combined with &, | and wide_not. Code chooses with wide_select, and skips work that no
 * lane needs with wide_any. A lane's result never depends on the others', so an iteration freezes the lanes
 * that have converged.
 */
#ifndef GPUOPT_KERNELS_COPULA_WIDE_H
#define GPUOPT_KERNELS_COPULA_WIDE_H

#include "common/real.h"

/* Anything of more than a few operations is called, not inlined: that keeps the code within the caches. */
#ifdef __CUDACC__
#define WIDE_INLINE static __device__ __forceinline__
#define WIDE_CALLED static __device__ __noinline__ __attribute__((unused))
#define WIDE_TABLE static __device__ __attribute__((unused)) const
#else
#define WIDE_INLINE GPUOPT_INLINE
#define WIDE_CALLED static __attribute__((noinline, unused))
#define WIDE_TABLE static __attribute__((unused)) const
#endif

#if defined(__AVX2__) && !defined(__CUDACC__)

#include <immintrin.h>

#ifdef __AVX512F__
#define WIDE_LANES 8
#define WIDE_INTRINSIC(name) _mm512_##name##_pd
#else
#define WIDE_LANES 4
#define WIDE_INTRINSIC(name) _mm256_##name##_pd
#endif

typedef double wide __attribute__((vector_size(8 * WIDE_LANES)));
typedef int64_t wide_mask __attribute__((vector_size(8 * WIDE_LANES)));

WIDE_INLINE wide wide_of(double value) { return WIDE_INTRINSIC(set1)(value); }
WIDE_INLINE wide wide_load(const double *at) { return WIDE_INTRINSIC(loadu)(at); }
WIDE_INLINE void wide_store(double *at, wide value) { WIDE_INTRINSIC(storeu)(at, value); }
WIDE_INLINE wide_mask wide_not(wide_mask mask) { return ~mask; }
WIDE_INLINE wide wide_sqrt(wide x) { return WIDE_INTRINSIC(sqrt)(x); }
WIDE_INLINE wide wide_floor(wide x) { return WIDE_INTRINSIC(floor)(x); }
WIDE_INLINE wide wide_abs(wide x) { return (wide)((wide_mask)x & INT64_MAX); }
/* Both give `b` if either is NaN. */
WIDE_INLINE wide wide_min(wide a, wide b) { return WIDE_INTRINSIC(min)(a, b); }
WIDE_INLINE wide wide_max(wide a, wide b) { return WIDE_INTRINSIC(max)(a, b); }

#ifdef __AVX512F__
WIDE_INLINE bool wide_any(wide_mask mask) { return _mm512_movepi64_mask((__m512i)mask) != 0; }
WIDE_INLINE wide wide_select(wide_mask mask, wide yes, wide no) {
  return _mm512_mask_blend_pd(_mm512_movepi64_mask((__m512i)mask), no, yes);
}
#else
WIDE_INLINE bool wide_any(wide_mask mask) { return _mm256_movemask_pd((wide)mask) != 0; }
WIDE_INLINE wide wide_select(wide_mask mask, wide yes, wide no) {
  return _mm256_blendv_pd(no, yes, (wide)mask);
}
#endif

#else

#define WIDE_LANES 1

typedef double wide;
typedef bool wide_mask;

WIDE_INLINE wide wide_of(double value) { return value; }
WIDE_INLINE wide wide_load(const double *at) { return *at; }
WIDE_INLINE void wide_store(double *at, wide value) { *at = value; }
WIDE_INLINE wide_mask wide_not(wide_mask mask) { return !mask; }
WIDE_INLINE wide wide_sqrt(wide x) { return sqrt(x); }
WIDE_INLINE wide wide_floor(wide x) { return floor(x); }
WIDE_INLINE wide wide_abs(wide x) { return fabs(x); }
WIDE_INLINE wide wide_min(wide a, wide b) { return a < b ? a : b; }
WIDE_INLINE wide wide_max(wide a, wide b) { return a > b ? a : b; }
WIDE_INLINE bool wide_any(wide_mask mask) { return mask; }
WIDE_INLINE wide wide_select(wide_mask mask, wide yes, wide no) { return mask ? yes : no; }

#endif

WIDE_INLINE bool wide_all(wide_mask mask) { return !wide_any(wide_not(mask)); }
WIDE_INLINE wide wide_clamp(wide x, double least, double most) {
  return wide_min(wide_of(most), wide_max(wide_of(least), x));
}

/* For the end of a column, where only `count` values are left. The other lanes repeat the first. */
WIDE_INLINE wide wide_load_some(const double *at, int64_t count) {
  if (count >= WIDE_LANES) return wide_load(at);
  double values[WIDE_LANES];
  for (int lane = 0; lane < WIDE_LANES; lane++) values[lane] = at[lane < count ? lane : 0];
  return wide_load(values);
}

WIDE_INLINE void wide_store_some(double *at, int64_t count, wide value) {
  if (count >= WIDE_LANES) {
    wide_store(at, value);
    return;
  }
  double values[WIDE_LANES];
  wide_store(values, value);
  for (int lane = 0; lane < WIDE_LANES; lane++)
    if (lane < count) at[lane] = values[lane];
}

#endif

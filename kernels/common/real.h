/* The dialect of kernel sources, which C and CUDA compilers both accept.
 *
 * The build compiles each kernel source once a variant: a precision (GPUOPT_BITS) on a target (portable,
 * avx2, avx512 or cuda). Everything in such a source is static except its table, whose name carries the
 * variant. The sources in this folder run on every backend through the loops of "loops.h", which each backend
 * has its own of:
 *
 *   GPUOPT_DEFINE_LOOP(name, args_type, at)           name(queue, count, args) calls at(&args, i) for each i
 *   GPUOPT_DEFINE_ROWS(name, args_type, at)           the same for long calls of uneven length, without SIMD
 *   GPUOPT_DEFINE_BOX(name, args_type, at)            name(queue, begin, end, args) calls at(&args, i, j, k)
 *   GPUOPT_DEFINE_BOX_SUM(name, args_type, at)        the same, adding the doubles that they give; it waits
 *   GPUOPT_DEFINE_REDUCTION(name, args_type, at, n)   name(queue, count, args) combines the gpuopt_terms of
 * each at(&args, i), of which n sums are used, and waits
 *
 * The calls of one loop must be independent of each other.
 */
#ifndef GPUOPT_KERNELS_REAL_H
#define GPUOPT_KERNELS_REAL_H

#include "common/backend.h"
#include "common/inline.h"

#include <math.h>

#if GPUOPT_BITS == 32
typedef float real;
#define GPUOPT_MATH(name) name##f
#else
typedef double real;
#define GPUOPT_MATH(name) name
#endif

#ifdef __CUDACC__
#define GPUOPT_EXTERN extern "C"
#define GPUOPT_TABLE extern "C" const
#else
#define GPUOPT_EXTERN extern
#define GPUOPT_TABLE const
#endif

#define GPUOPT_PASTE_EXPANDED(name, suffix) name##_##suffix
#define GPUOPT_PASTE(name, suffix) GPUOPT_PASTE_EXPANDED(name, suffix)
/* GPUOPT_VARIANT(gpuopt_kernels) is gpuopt_kernels_avx2_f32, gpuopt_kernels_cuda_f64 and so on. */
#define GPUOPT_VARIANT(name) GPUOPT_PASTE(name, GPUOPT_SUFFIX)

/* One element's share of a reduction: three sums and a maximum. The maximum passes NaN over. */
typedef struct gpuopt_terms {
  double first, second, third, largest;
} gpuopt_terms;

GPUOPT_INLINE gpuopt_terms gpuopt_terms_of(double first, double second, double third, double largest) {
  const gpuopt_terms terms = {first, second, third, largest};
  return terms;
}

GPUOPT_INLINE gpuopt_terms gpuopt_terms_sum(double first) { return gpuopt_terms_of(first, 0, 0, -INFINITY); }

GPUOPT_INLINE gpuopt_terms gpuopt_terms_join(gpuopt_terms a, gpuopt_terms b) {
  return gpuopt_terms_of(a.first + b.first, a.second + b.second, a.third + b.third,
                         b.largest > a.largest ? b.largest : a.largest);
}

#endif

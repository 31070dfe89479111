/* Positive numbers of any size, in one wide. Between 2^-500 and 2^500 a span is the number itself, and costs
 * little more than one; beyond, it holds the logarithm. A formula without differences that is written in
 * spans thus holds in every tail, and ordinary points do not pay for that.
 */
#ifndef GPUOPT_KERNELS_COPULA_SPAN_H
#define GPUOPT_KERNELS_COPULA_SPAN_H

#include "copula/chance.h"

/* The code of a tiny number is its logarithm, which is negative, and that of a huge one its logarithm times
 * SPAN_MOST. Codes are thus in the order of their numbers. */
typedef struct span {
  wide code;
} span;

#define SPAN_LEAST 0x1p-500
#define SPAN_MOST 0x1p500
#define SPAN_REACH (500 * WIDE_LN2)
/* Stands for the logarithm of 0. */
#define SPAN_LOG_ZERO (-1e130)

/* From a number between SPAN_LEAST and SPAN_MOST, or from a code. */
WIDE_INLINE span span_of(wide code) {
  const span a = {code};
  return a;
}

WIDE_INLINE span span_constant(double code) { return span_of(wide_of(code)); }
WIDE_INLINE wide_mask span_is_tiny(span a) { return a.code < 0.0; }
WIDE_INLINE wide_mask span_is_huge(span a) { return a.code > 16 * SPAN_MOST; }
WIDE_INLINE wide_mask span_below(span a, span b) { return a.code < b.code; }
WIDE_INLINE span span_min(span a, span b) { return span_of(wide_min(a.code, b.code)); }
WIDE_INLINE span span_max(span a, span b) { return span_of(wide_max(a.code, b.code)); }
WIDE_INLINE span span_select(wide_mask mask, span yes, span no) {
  return span_of(wide_select(mask, yes.code, no.code));
}

/* The number, which must not be huge. The first takes a tiny one for 0. */
WIDE_INLINE wide span_rough(span a) { return wide_max(wide_of(0), a.code); }
WIDE_INLINE wide span_value(span a) {
  return wide_any(span_is_tiny(a)) ? wide_select(span_is_tiny(a), wide_exp(a.code), a.code) : a.code;
}

/* From a logarithm, and a value that counts only if it is neither tiny nor huge. */
WIDE_INLINE span span_known(wide logarithm, wide value) {
  return span_of(wide_select(logarithm < -SPAN_REACH, logarithm,
                             wide_select(logarithm > SPAN_REACH, logarithm * SPAN_MOST, value)));
}

WIDE_INLINE span span_exp(wide x) { return span_known(x, wide_exp(wide_clamp(x, -SPAN_REACH, SPAN_REACH))); }

WIDE_INLINE wide span_log(span a) {
  const wide plain = wide_log(wide_abs(a.code));
  return wide_select(span_is_tiny(a), a.code, wide_select(span_is_huge(a), a.code * SPAN_LEAST, plain));
}

/* Arithmetic */

typedef enum span_operation { SPAN_ADD, SPAN_SUBTRACT, SPAN_MULTIPLY, SPAN_DIVIDE } span_operation;

WIDE_CALLED span span_by_logarithms(span_operation operation, span a, span b) {
  const wide x = span_log(a), y = span_log(b);
  if (operation == SPAN_MULTIPLY) return span_exp(x + y);
  if (operation == SPAN_DIVIDE) return span_exp(x - y);
  if (operation == SPAN_ADD) return span_exp(wide_log_sum(x, y));
  const wide difference = x + wide_log1m_exp(wide_min(wide_of(-DBL_MIN), y - x));
  return span_exp(wide_select(y < x, difference, wide_of(SPAN_LOG_ZERO)));
}

/* `plain` is the operation on the codes. */
WIDE_INLINE span span_result(span_operation operation, span a, span b, wide plain) {
  const wide_mask beyond = (wide_min(wide_min(a.code, b.code), plain) < SPAN_LEAST) |
                           (wide_max(wide_max(a.code, b.code), plain) > SPAN_MOST);
  if (!wide_any(beyond)) return span_of(plain);
  return span_select(beyond, span_by_logarithms(operation, a, b), span_of(plain));
}

WIDE_INLINE span span_add(span a, span b) { return span_result(SPAN_ADD, a, b, a.code + b.code); }
/* 0 unless a > b. */
WIDE_INLINE span span_subtract(span a, span b) { return span_result(SPAN_SUBTRACT, a, b, a.code - b.code); }
WIDE_INLINE span span_multiply(span a, span b) { return span_result(SPAN_MULTIPLY, a, b, a.code * b.code); }
WIDE_INLINE span span_divide(span a, span b) { return span_result(SPAN_DIVIDE, a, b, a.code / b.code); }
/* By any positive factor up to SPAN_MOST. */
WIDE_INLINE span span_scale(span a, double factor) { return span_multiply(a, span_constant(factor)); }
/* a + term, for a term between 1e-130 and 1e130. */
WIDE_INLINE span span_plus(span a, double term) { return span_of(span_rough(a) + term); }

/* Functions that are the identity near 0 */

WIDE_INLINE span span_log1p(span a) {
  const wide value = wide_select(span_is_huge(a), a.code * SPAN_LEAST, wide_log1p(span_rough(a)));
  return span_select(span_is_tiny(a), a, span_of(value));
}

/* For an `a` that is not huge. */
WIDE_INLINE span span_expm1(span a) {
  return span_known(a.code, wide_expm1(wide_min(wide_of(SPAN_REACH), a.code)));
}

/* 1 - exp(-a). */
WIDE_INLINE span span_fall(span a) {
  return span_select(span_is_tiny(a), a, span_of(-wide_expm1(-span_rough(a))));
}

/* Chances, by their depth -log u */

WIDE_INLINE span span_depth(chance u) { return span_of(wide_select(u.high < -SPAN_REACH, u.high, -u.low)); }

/* The depth of 1 - u, from that of u. */
WIDE_INLINE span span_flip(span depth) {
  const wide plain = wide_log1m_exp(-wide_clamp(depth.code, SPAN_LEAST, SPAN_REACH));
  return span_of(-wide_select(span_is_tiny(depth) | (depth.code > SPAN_REACH), depth.code, plain));
}

/* The depth of u, from u and 1 - u. */
WIDE_INLINE span span_depth_of_parts(span u, span rest) {
  const wide plain = wide_log_of_both(wide_abs(u.code), -span_rough(rest));
  return span_select(span_is_tiny(rest), rest, span_of(-wide_select(span_is_tiny(u), u.code, plain)));
}

WIDE_CALLED chance chance_of_depth(span depth) {
  const wide high = wide_log1m_exp(-wide_abs(depth.code));
  return chance_from(-span_value(depth), wide_select(span_is_tiny(depth), depth.code, high));
}

/* From 1 - u where `upper` and from u elsewhere, which should be the smaller of the two. */
WIDE_CALLED chance chance_of_tail(span tail, wide_mask upper) {
  const chance u = chance_from(span_log(tail), wide_log1p(-wide_min(wide_of(1), span_value(tail))));
  return chance_select(upper, chance_flip(u), u);
}

#endif

/* The two equations that inverting an Archimedean h-function comes down to.
 *
 * Each sets the depth -log h equal to a target. In the variable t chosen here that depth is a sum of two
 * convex terms that start at 0. The least t at which one term alone reaches the target is then above the
 * root, and less than twice it, and Halley's method needs about three steps from there.
 */
#ifndef GPUOPT_KERNELS_COPULA_RISE_H
#define GPUOPT_KERNELS_COPULA_RISE_H

#include "copula/span.h"

/* The steps needed grow like log t, until at 1e16 they are below its rounding. */
#define RISE_MAX_STEPS 40
/* Below this t the equations are linear. */
#define RISE_LINEAR 1e-17

typedef struct rise_root {
  span t, rise;
} rise_root;

typedef struct rise_search {
  wide t, start;
  wide_mask active;
} rise_search;

/* `linear` is the root of the tangent at 0. Lanes that need no more than that search nothing. */
WIDE_INLINE rise_search rise_begin(span linear, span above) {
  const wide_mask active = linear.code > RISE_LINEAR;
  const wide start = wide_select(active, wide_min(linear.code, above.code), wide_of(1));
  const rise_search search = {start, start, active};
  return search;
}

/* The derivatives are of order 1 relative to each other, so the error after a step is the step's cube. */
WIDE_INLINE void rise_step(rise_search *search, wide excess, wide slope, wide curvature) {
  const wide step = excess * slope / wide_max(slope * slope - 0.5 * excess * curvature, 0.25 * slope * slope);
  const wide next = wide_min(search->start, wide_max(0.25 * search->start, search->t - step));
  const wide moved = wide_abs(next - search->t);
  search->t = wide_select(search->active, next, search->t);
  search->active = search->active & (moved * moved * moved > 1e-16 * next) & (moved > 1e-15 * next);
}

WIDE_INLINE span rise_end(rise_search search, span linear) {
  return span_select(linear.code > RISE_LINEAR, span_of(search.t), linear);
}

/* Where the rise is exponential in a large t, it is known better as what the other terms leave of the target.
 * Its term's slope is at most `steepest`. */
WIDE_INLINE span rise_refined(rise_root root, span target, wide others, double weight, double steepest) {
  const wide left = target.code - others, slope = wide_min(wide_of(steepest), left);
  const wide_mask better =
      (root.t.code > 8.0) & (slope * root.t.code > 8.0 * target.code) & (left > 1e-9 * target.code);
  return span_select(better, span_of(left * (1 / weight)), root.rise);
}

/* Solves  straight t + weight rise = target,  where rise = log(1 + rate expm1(t)) and rate <= 1. */
WIDE_CALLED rise_root rise_solve_logarithmic(double straight, double weight, span rate, span target) {
  const span linear = span_divide(target, span_plus(span_scale(rate, weight), straight));
  const span most = span_scale(target, 1 / weight);
  const wide goal = span_rough(target), plain_rate = span_value(rate);
  rise_search search = rise_begin(linear, span_log1p(span_divide(span_expm1(most), rate)));
  for (int step = 0; step < RISE_MAX_STEPS && wide_any(search.active); step++) {
    const span grown = span_multiply(rate, span_expm1(span_of(search.t)));
    const wide rise = span_value(span_min(span_log1p(grown), most));
    const wide capped = wide_min(wide_of(1e20), span_value(grown));
    const wide share = (capped + plain_rate) / (1.0 + capped);
    rise_step(&search, straight * search.t + weight * rise - goal, straight + weight * share,
              weight * share * (1.0 - share));
  }
  rise_root root = {rise_end(search, linear), most};
  root.rise = span_min(most, span_log1p(span_multiply(rate, span_expm1(root.t))));
  root.rise = rise_refined(root, target, straight * search.t, weight, weight);
  return root;
}

/* log((1 - exp(-x - rise)) / (1 - exp(-x))), given `grown` = rise / x and `damping` = x / expm1(x). */
WIDE_INLINE wide rise_bend(span grown, span rise, span damping) {
  return span_value(
      span_log1p(span_multiply(span_multiply(grown, damping), span_divide(span_fall(rise), rise))));
}

/* Solves  straight t + rise + bend rise_bend = target,  where rise = x expm1(t) and 0 <= bend < 1. The last
 * term lies between bend (t - rise / 2) and bend t. */
WIDE_CALLED rise_root rise_solve_exponential(double straight, double bend, span x, span target) {
  const span damping = bend > 0 ? span_divide(x, span_expm1(x)) : span_constant(1);
  const wide goal = span_rough(target), plain_x = span_rough(x);
  const span linear = span_divide(target, span_of(plain_x + straight + bend * span_rough(damping)));
  rise_search search = rise_begin(linear, span_log1p(span_divide(target, x)));
  for (int step = 0; step < RISE_MAX_STEPS && wide_any(search.active); step++) {
    const span grown = span_expm1(span_of(search.t)), rise = span_min(span_multiply(x, grown), target);
    const wide total = plain_x + span_rough(rise);
    wide excess = straight * search.t + span_rough(rise) - goal, slope = straight + total, curvature = total;
    if (bend > 0) {
      const wide z = wide_clamp(total, 1e-20, 700), share = z / wide_expm1(z);
      excess += bend * rise_bend(grown, rise, damping);
      slope += bend * share;
      curvature += bend * share * (1.0 - share - z);
    }
    rise_step(&search, excess, slope, curvature);
  }
  const span t = rise_end(search, linear), grown = span_expm1(t);
  rise_root root = {t, span_min(target, span_multiply(x, grown))};
  if (wide_any(t.code > 8.0)) {
    const wide bent = bend > 0 ? bend * rise_bend(grown, root.rise, damping) : wide_of(0);
    root.rise = rise_refined(root, target, straight * search.t + bent, 1, DBL_MAX);
  }
  return root;
}

#endif

/* Tawn's asymmetric logistic family (Biometrika 75, 1988): Gumbel's copula in the shares psi1 and psi2 of the
 * two depths, and independence in what is left of them.
 */
#ifndef GPUOPT_KERNELS_COPULA_TAWN_H
#define GPUOPT_KERNELS_COPULA_TAWN_H

#include "copula/gumbel.h"

/* Enough for bisection alone. */
#define TAWN_MAX_STEPS 80

/* What belongs to one argument. */
typedef struct tawn_side {
  span depth, share; /* -log u, and psi times that */
  span fade;         /* (theta - 1) log(total / share) */
  span joint;        /* psi exp(-fade) */
  span slope;        /* 1 - psi + joint: the derivative of the cdf's depth by this one */
} tawn_side;

typedef struct tawn_point {
  power_sum sum;
  tawn_side first, second;
} tawn_point;

WIDE_INLINE tawn_side tawn_side_of(const power_sum *sum, span depth, span share, double psi, double theta) {
  const span fade = span_scale(power_sum_lift(sum, share), theta - 1);
  const span joint = span_scale(span_exp(-span_rough(fade)), psi);
  const tawn_side side = {depth, share, fade, joint, psi < 1 ? span_plus(joint, 1 - psi) : joint};
  return side;
}

WIDE_CALLED void tawn_at(const double *parameters, span x, span y, tawn_point *point) {
  const span first = span_scale(x, parameters[0]), second = span_scale(y, parameters[1]);
  point->sum = power_sum_of(first, second, parameters[2]);
  point->first = tawn_side_of(&point->sum, x, first, parameters[0], parameters[2]);
  point->second = tawn_side_of(&point->sum, y, second, parameters[1], parameters[2]);
}

/* `sum`, plus what psi leaves of a depth. */
WIDE_INLINE span tawn_add_rest(span sum, span depth, double psi) {
  return psi < 1 ? span_add(sum, span_scale(depth, 1 - psi)) : sum;
}

/* The depth of the h-function that is conditioned on `given`. */
WIDE_CALLED span tawn_depth(const power_sum *sum, const tawn_side *given, double psi, span other,
                            double other_psi) {
  const span turn = span_depth_of_parts(given->slope, span_scale(span_fall(given->fade), psi));
  return tawn_add_rest(span_add(power_sum_rise(sum, given->share), turn), other, other_psi);
}

/* The derivative of h1's depth by that of u2. */
WIDE_INLINE span tawn_gradient(const tawn_point *point, double theta) {
  const span mixed = span_multiply(span_divide(point->first.joint, point->first.slope), point->second.joint);
  return span_add(point->second.slope, span_divide(span_scale(mixed, theta - 1), point->sum.total));
}

WIDE_CALLED pair_values tawn_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double psi1 = form->pair.parameters[0], psi2 = form->pair.parameters[1];
  tawn_point point;
  tawn_at(form->pair.parameters, span_depth(u1), span_depth(u2), &point);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF)
    values.log_pdf =
        power_sum_saving(&point.sum) +
        span_log(span_multiply(point.first.slope, tawn_gradient(&point, form->pair.parameters[2])));
  if (wanted & GPUOPT_WANT_H1)
    values.h1 = chance_of_depth(tawn_depth(&point.sum, &point.first, psi1, point.second.depth, psi2));
  if (wanted & GPUOPT_WANT_H2)
    values.h2 = chance_of_depth(tawn_depth(&point.sum, &point.second, psi2, point.first.depth, psi1));
  return values;
}

/* The least depth of u2 at which one of the three terms of h1's depth reaches that of w. */
WIDE_CALLED span tawn_start(const double *parameters, span x, chance w) {
  const double psi1 = parameters[0], psi2 = parameters[1], theta = parameters[2];
  const span target = span_depth(w), share = span_scale(x, psi1);
  span fade = target;
  if (psi1 < 1) {
    const span rest = span_exp(w.high);
    const wide left = wide_select(rest.code < 0.5, psi1 - span_value(rest), chance_value(w) - (1 - psi1));
    const span reached = span_log1p(span_divide(rest, span_of(wide_max(wide_of(DBL_MIN), left))));
    fade = span_select(left > 0.0, reached, span_constant(1e120));
  }
  const span by_fade = span_scale(fade, 1 / (theta - 1)), by_rise = span_log1p(span_divide(target, share));
  const span total = span_select(span_below(by_fade, by_rise),
                                 span_multiply(share, span_exp(span_rough(span_min(by_fade, by_rise)))),
                                 span_add(share, target));
  const span depth =
      span_divide(power_sum_other(total, span_min(by_fade, by_rise), theta), span_constant(psi2));
  return psi2 < 1 ? span_min(depth, span_scale(target, 1 / (1 - psi2))) : depth;
}

/* Newton's method between the logarithms of the two depths, which are nearly linear in each other but for a
 * step where the shares are equal. No step down from the start is longer than 3. Once the root is bracketed,
 * steps that leave the bracket or fail to shrink give way to bisection. */
WIDE_CALLED chance tawn_invert(double psi1, double psi2, double theta, chance u1, chance w) {
  const double parameters[] = {psi1, psi2, theta};
  const span x = span_depth(u1), target = span_depth(w);
  wide z = span_log(tawn_start(parameters, x, w));
  wide below = wide_of(-INFINITY), above = wide_of(INFINITY), last = above;
  wide_mask active = below < above;
  for (int count = 0; count < TAWN_MAX_STEPS && wide_any(active); count++) {
    const span y = span_exp(z);
    tawn_point point;
    tawn_at(parameters, x, y, &point);
    const span depth = tawn_depth(&point.sum, &point.first, parameters[0], y, parameters[1]);
    const wide excess = span_log(span_divide(depth, target));
    const span slope = span_divide(span_multiply(tawn_gradient(&point, theta), y), depth);
    const wide step = wide_clamp(excess / wide_max(wide_of(SPAN_LEAST), slope.code), -3, 3),
               size = wide_abs(step);
    below = wide_select(excess < 0.0, z, below);
    above = wide_select(excess < 0.0, above, z);
    const wide_mask exact = wide_abs(excess) < 4 * DBL_EPSILON;
    const wide_mask close = (theta * size * size < 1e-16) | (size < 2 * DBL_EPSILON * wide_abs(z));
    const wide_mask bisect = wide_not(close) & (above - below < DBL_MAX) &
                             ((z - step <= below) | (z - step >= above) | (size > 0.5 * last));
    const wide next = wide_select(bisect, 0.5 * (below + above), z - step);
    last = wide_abs(next - z);
    z = wide_select(active & wide_not(exact), next, z);
    active = active & wide_not(exact | close) & (last > 0.0);
  }
  return chance_of_depth(span_exp(z));
}

WIDE_CALLED chance tawn_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double psi1 = form->pair.parameters[0], psi2 = form->pair.parameters[1];
  const span x = span_depth(u1), y = span_depth(u2);
  const span total = power_sum_total(span_scale(x, psi1), span_scale(y, psi2), form->pair.parameters[2]);
  return chance_of_depth(tawn_add_rest(tawn_add_rest(total, x, psi1), y, psi2));
}

#endif

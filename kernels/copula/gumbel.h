/* Gumbel's family, and the sum of powers that BB1, BB6 and Tawn share with it. The formulas of all the
 * families start from Joe (2014), Dependence Modeling with Copulas, chapter 4, and are rearranged so that the
 * depth of an h-function is a sum of positive terms.
 */
#ifndef GPUOPT_KERNELS_COPULA_GUMBEL_H
#define GPUOPT_KERNELS_COPULA_GUMBEL_H

#include "copula/family.h"
#include "copula/rise.h"

/* total = (x^power + y^power)^(1 / power), seen from the greater of x and y. */
typedef struct power_sum {
  span major, minor, total;
  wide gap;   /* log(major / minor) */
  span lift;  /* log(total / major) */
  span grown; /* total / major - 1 */
} power_sum;

WIDE_INLINE power_sum power_sum_of(span x, span y, double power) {
  const span major = span_max(x, y), minor = span_min(x, y);
  const wide gap = wide_max(wide_of(0), span_log(span_divide(major, minor)));
  const span lift = span_scale(span_log1p(span_exp(-power * gap)), 1 / power), grown = span_expm1(lift);
  const power_sum sum = {major, minor, span_multiply(major, span_plus(grown, 1)), gap, lift, grown};
  return sum;
}

/* log(total / x), for either of the sum's arguments. */
WIDE_INLINE span power_sum_lift(const power_sum *sum, span x) {
  return span_select(span_below(x, sum->major), span_of(span_rough(sum->lift) + sum->gap), sum->lift);
}

/* total - x. */
WIDE_INLINE span power_sum_rise(const power_sum *sum, span x) {
  const span rise = span_multiply(sum->major, sum->grown);
  const wide_mask minor = span_below(x, sum->major);
  if (!wide_any(minor)) return rise;
  return span_select(minor, span_add(rise, span_subtract(sum->major, sum->minor)), rise);
}

/* log(total^2 / (x y)). */
WIDE_INLINE wide power_sum_spread(const power_sum *sum) { return sum->gap + 2.0 * span_rough(sum->lift); }

/* x + y - total, for a sum that is not huge. */
WIDE_INLINE wide power_sum_saving(const power_sum *sum) {
  return span_rough(sum->minor) - span_rough(sum->major) * span_rough(sum->grown);
}

/* The y that gives this total, and log(total / x) = lift. */
WIDE_INLINE span power_sum_other(span total, span lift, double power) {
  return span_multiply(total, span_exp(span_rough(span_flip(span_scale(lift, power))) * (-1 / power)));
}

/* The density is exp(gumbel_log_base) times gumbel_factor. */
WIDE_INLINE wide gumbel_log_base(const power_sum *sum, double theta) {
  return power_sum_saving(sum) - (theta - 1) * power_sum_spread(sum);
}

WIDE_INLINE span gumbel_factor(const power_sum *sum, double theta) {
  return span_plus(span_divide(span_constant(theta - 1), sum->total), 1);
}

/* The depth of the h-function that is conditioned on the chance of depth x. */
WIDE_INLINE span gumbel_depth(const power_sum *sum, span x, span rise, double theta) {
  return span_add(rise, span_scale(power_sum_lift(sum, x), theta - 1));
}

WIDE_CALLED chance gumbel_h(const power_sum *sum, span x, double theta) {
  return chance_of_depth(gumbel_depth(sum, x, power_sum_rise(sum, x), theta));
}

WIDE_CALLED pair_values gumbel_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0];
  const span x = span_depth(u1), y = span_depth(u2);
  const power_sum sum = power_sum_of(x, y, theta);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF)
    values.log_pdf = gumbel_log_base(&sum, theta) + span_log(gumbel_factor(&sum, theta));
  if (wanted & GPUOPT_WANT_H1) values.h1 = gumbel_h(&sum, x, theta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = gumbel_h(&sum, y, theta);
  return values;
}

/* The depth of u2, for the `bend` of rise_solve_exponential. */
WIDE_INLINE span gumbel_solve(double theta, double bend, span x, chance w) {
  const rise_root root = rise_solve_exponential(theta - 1, bend, x, span_depth(w));
  return power_sum_other(span_add(x, root.rise), root.t, theta);
}

WIDE_CALLED chance gumbel_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  return chance_of_depth(gumbel_solve(form->pair.parameters[0], 0, span_depth(u1), w));
}

WIDE_CALLED span power_sum_total(span x, span y, double power) { return power_sum_of(x, y, power).total; }

WIDE_CALLED chance gumbel_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  return chance_of_depth(power_sum_total(span_depth(u1), span_depth(u2), form->pair.parameters[0]));
}

#endif

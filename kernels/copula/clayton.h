/* Clayton's family, and BB1, which puts a sum of powers in the place of Clayton's sum. */
#ifndef GPUOPT_KERNELS_COPULA_CLAYTON_H
#define GPUOPT_KERNELS_COPULA_CLAYTON_H

#include "copula/gumbel.h"

/* At the chances of depths x and y. */
typedef struct clayton_point {
  span major, minor; /* the greater depth and the lesser */
  span rise;         /* the depth of the cdf, less `major` */
} clayton_point;

WIDE_INLINE clayton_point clayton_at(span x, span y, double theta) {
  const span major = span_max(x, y), minor = span_min(x, y);
  const span ratio = span_exp(theta * (span_rough(minor) - span_rough(major)));
  const span lift = span_log1p(span_multiply(ratio, span_fall(span_scale(minor, theta))));
  const clayton_point point = {major, minor, span_scale(lift, 1 / theta)};
  return point;
}

/* The depth of the cdf, less x, which is either of the point's depths. */
WIDE_INLINE span clayton_rise(const clayton_point *point, span x) {
  const wide_mask minor = span_below(x, point->major);
  if (!wide_any(minor)) return point->rise;
  return span_select(minor, span_add(point->rise, span_subtract(point->major, point->minor)), point->rise);
}

/* The density is exp of this, times 1 + theta. */
WIDE_INLINE wide clayton_log_base(const clayton_point *point, double theta) {
  const wide minor = span_rough(point->minor);
  return minor - theta * (span_rough(point->major) - minor) - (1 + 2 * theta) * span_rough(point->rise);
}

/* The y that gives this rise above x. */
WIDE_INLINE span clayton_other(span x, span rise, double theta) {
  const span grown = span_multiply(span_exp(theta * span_rough(x)), span_expm1(span_scale(rise, theta)));
  return span_scale(span_log1p(grown), 1 / theta);
}

WIDE_CALLED chance clayton_h(const clayton_point *point, span x, double theta) {
  return chance_of_depth(span_scale(clayton_rise(point, x), 1 + theta));
}

WIDE_CALLED pair_values clayton_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0];
  const span x = span_depth(u1), y = span_depth(u2);
  const clayton_point point = clayton_at(x, y, theta);
  pair_values values = pair_values_plain(u1, u2);
  values.log_pdf = form->with.constants[GPUOPT_CONSTANT_LOG_DENSITY] + clayton_log_base(&point, theta);
  if (wanted & GPUOPT_WANT_H1) values.h1 = clayton_h(&point, x, theta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = clayton_h(&point, y, theta);
  return values;
}

WIDE_CALLED chance clayton_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0];
  return chance_of_depth(clayton_other(span_depth(u1), span_scale(span_depth(w), 1 / (1 + theta)), theta));
}

/* The depth of the cdf. */
WIDE_CALLED span clayton_total(span x, span y, double theta) {
  const clayton_point point = clayton_at(x, y, theta);
  return span_add(point.major, point.rise);
}

WIDE_CALLED chance clayton_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  return chance_of_depth(clayton_total(span_depth(u1), span_depth(u2), form->pair.parameters[0]));
}

/* BB1 */

/* u^-theta - 1. */
WIDE_INLINE span bb1_inner(chance u, double theta) { return span_expm1(span_scale(span_depth(u), theta)); }

WIDE_CALLED chance bb1_h(const power_sum *sum, span x, double theta, double delta) {
  const span lift = span_log1p(span_divide(power_sum_rise(sum, x), span_plus(x, 1)));
  return chance_of_depth(gumbel_depth(sum, x, span_scale(lift, 1 + 1 / theta), delta));
}

WIDE_CALLED pair_values bb1_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span x = bb1_inner(u1, theta), y = bb1_inner(u2, theta);
  const power_sum sum = power_sum_of(x, y, delta);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF) {
    const wide major = span_rough(sum.major);
    const wide lift = wide_log1p(span_rough(sum.grown) * (major / (1.0 + major)));
    const span factor =
        span_plus(span_divide(span_constant(theta * (delta - 1)), sum.total), 1 + theta * delta);
    values.log_pdf = span_log(factor) - wide_max(u1.low, u2.low) - theta * wide_abs(u1.low - u2.low) -
                     (2 + 1 / theta) * lift - (delta - 1) * power_sum_spread(&sum);
  }
  if (wanted & GPUOPT_WANT_H1) values.h1 = bb1_h(&sum, x, theta, delta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = bb1_h(&sum, y, theta, delta);
  return values;
}

WIDE_INLINE chance bb1_outer(span inner, double theta) {
  return chance_of_depth(span_scale(span_log1p(inner), 1 / theta));
}

WIDE_CALLED chance bb1_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span scaled = span_scale(span_depth(u1), theta);
  const rise_root root = rise_solve_logarithmic(delta - 1, 1 + 1 / theta, span_fall(scaled), span_depth(w));
  return bb1_outer(power_sum_other(span_expm1(span_add(scaled, root.rise)), root.t, delta), theta);
}

WIDE_CALLED chance bb1_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return bb1_outer(power_sum_total(bb1_inner(u1, theta), bb1_inner(u2, theta), delta), theta);
}

#endif

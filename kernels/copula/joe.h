/* Joe's family, BB6 and BB7: independence, Gumbel's copula and Clayton's in the chances
 * v = 1 - (1 - u)^theta, with the cdf taken back to the scale of u. The height of a chance is the depth of
 * 1 - v.
 */
#ifndef GPUOPT_KERNELS_COPULA_JOE_H
#define GPUOPT_KERNELS_COPULA_JOE_H

#include "copula/clayton.h"

WIDE_INLINE span joe_height(chance u, double theta) { return span_scale(span_depth(chance_flip(u)), theta); }

/* u, from the depth of v. */
WIDE_CALLED chance joe_outer(span depth, double theta) {
  return chance_flip(chance_of_depth(span_scale(span_flip(depth), 1 / theta)));
}

/* 1 - 1 / theta, without its cancellation. */
WIDE_INLINE double joe_bend(double theta) { return (theta - 1) / theta; }

/* h1, from expm1 of the first height, and the odds (1 - v2) / v2. */
WIDE_CALLED chance joe_h(span grown, span odds, double theta) {
  const span lift = span_log1p(span_multiply(odds, span_plus(grown, 1)));
  return chance_of_depth(
      span_add(span_scale(span_log1p(odds), 1 / theta), span_scale(lift, joe_bend(theta))));
}

/* The rise of the inner cdf's depth at which h1 is w, if the inner h1 has the depth (1 + extra) rise. */
WIDE_INLINE span joe_solve(double theta, double extra, span height, chance w) {
  const span rate = span_exp(-span_rough(height));
  return rise_solve_logarithmic(joe_bend(theta), extra + 1 / theta, rate, span_depth(w)).rise;
}

WIDE_CALLED pair_values joe_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0];
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF) {
    const wide high = wide_max(u1.high, u2.high), gap = wide_abs(u1.high - u2.high);
    const wide major = wide_exp(theta * high), sum = 1.0 + wide_exp(-theta * gap) * (1.0 - major);
    values.log_pdf =
        wide_log((theta - 1) + major * sum) - high - (theta - 1) * gap - (2 - 1 / theta) * wide_log(sum);
  }
  if (!(wanted & (GPUOPT_WANT_H1 | GPUOPT_WANT_H2))) return values;
  const span first = span_expm1(joe_height(u1, theta)), second = span_expm1(joe_height(u2, theta));
  if (wanted & GPUOPT_WANT_H1) values.h1 = joe_h(first, span_divide(span_constant(1), second), theta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = joe_h(second, span_divide(span_constant(1), first), theta);
  return values;
}

WIDE_CALLED chance joe_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0];
  return joe_outer(joe_solve(theta, 0, joe_height(u1, theta), w), theta);
}

/* The depth of v. */
WIDE_CALLED span joe_inner(chance u, double theta) { return span_flip(joe_height(u, theta)); }

WIDE_CALLED chance joe_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double theta = form->pair.parameters[0];
  return joe_outer(span_add(joe_inner(u1, theta), joe_inner(u2, theta)), theta);
}

/* Around an inner copula */

/* The log-density, less the inner copula's log_base. `total` is the depth of the inner cdf K, and `factor`
 * the inner density over h1 h2 / K. */
WIDE_INLINE wide joe_log_around(chance u1, chance u2, span total, span factor, double theta) {
  const span rest = span_fall(total);
  const span weight = span_of((theta - 1) * wide_max(wide_of(1e-100), 1.0 - span_rough(rest)));
  const span sum = span_add(span_scale(factor, theta), span_divide(weight, rest));
  return (theta - 1) * (u1.high + u2.high) - joe_bend(theta) * span_log(rest) + span_log(sum);
}

/* The h-function conditioned on u, from the depth of the inner one and the rise of the inner cdf's. */
WIDE_CALLED chance joe_h_around(chance u, span depth, span rise, double theta) {
  const span lift = span_log1p(span_multiply(span_expm1(joe_height(u, theta)), span_fall(rise)));
  return chance_of_depth(span_add(depth, span_scale(lift, joe_bend(theta))));
}

/* BB6 */

WIDE_CALLED chance bb6_h(const power_sum *sum, chance u, span x, double theta, double delta) {
  const span rise = power_sum_rise(sum, x);
  return joe_h_around(u, gumbel_depth(sum, x, rise, delta), rise, theta);
}

WIDE_CALLED pair_values bb6_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span x = joe_inner(u1, theta), y = joe_inner(u2, theta);
  const power_sum sum = power_sum_of(x, y, delta);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF)
    values.log_pdf =
        gumbel_log_base(&sum, delta) + joe_log_around(u1, u2, sum.total, gumbel_factor(&sum, delta), theta);
  if (wanted & GPUOPT_WANT_H1) values.h1 = bb6_h(&sum, u1, x, theta, delta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = bb6_h(&sum, u2, y, theta, delta);
  return values;
}

WIDE_CALLED chance bb6_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return joe_outer(gumbel_solve(delta, joe_bend(theta), joe_inner(u1, theta), w), theta);
}

WIDE_CALLED chance bb6_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return joe_outer(power_sum_total(joe_inner(u1, theta), joe_inner(u2, theta), delta), theta);
}

/* BB7 */

WIDE_CALLED chance bb7_h(const clayton_point *point, chance u, span x, double theta, double delta) {
  const span rise = clayton_rise(point, x);
  return joe_h_around(u, span_scale(rise, 1 + delta), rise, theta);
}

WIDE_CALLED pair_values bb7_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span x = joe_inner(u1, theta), y = joe_inner(u2, theta);
  const clayton_point point = clayton_at(x, y, delta);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF)
    values.log_pdf =
        clayton_log_base(&point, delta) +
        joe_log_around(u1, u2, span_add(point.major, point.rise), span_constant(1 + delta), theta);
  if (wanted & GPUOPT_WANT_H1) values.h1 = bb7_h(&point, u1, x, theta, delta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = bb7_h(&point, u2, y, theta, delta);
  return values;
}

WIDE_CALLED chance bb7_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span height = joe_height(u1, theta);
  return joe_outer(clayton_other(span_flip(height), joe_solve(theta, delta, height, w), delta), theta);
}

WIDE_CALLED chance bb7_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return joe_outer(clayton_total(joe_inner(u1, theta), joe_inner(u2, theta), delta), theta);
}

#endif

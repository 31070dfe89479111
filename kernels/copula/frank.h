/* Frank's family and BB8. Each lays the unit interval along a length, in which a chance u stands at some
 * height, with some room left above it: Frank's height is theta u, and BB8's -theta log(1 - delta u). Both
 * are then independence in the chances v = (1 - exp(-height)) / (1 - exp(-length)).
 */
#ifndef GPUOPT_KERNELS_COPULA_FRANK_H
#define GPUOPT_KERNELS_COPULA_FRANK_H

#include "copula/joe.h"

/* exp(-length). */
WIDE_INLINE span frank_rest(const gpuopt_pair_form *form) {
  const double *constants = form->with.constants;
  return span_known(wide_of(-constants[GPUOPT_CONSTANT_LENGTH]), wide_of(constants[GPUOPT_CONSTANT_REST]));
}

/* expm1(length). */
WIDE_INLINE span frank_full(const gpuopt_pair_form *form) {
  const double *constants = form->with.constants;
  return span_known(
      wide_of(constants[GPUOPT_CONSTANT_LENGTH]),
      wide_of(constants[GPUOPT_CONSTANT_FALL] / fmax(constants[GPUOPT_CONSTANT_REST], DBL_MIN)));
}

/* exp of the cdf's room, from expm1 of the two rooms. */
WIDE_INLINE span frank_joint(const gpuopt_pair_form *form, span first, span second) {
  const span major = span_max(first, second), minor = span_min(first, second);
  const wide share = wide_min(wide_of(1), span_rough(span_divide(major, frank_full(form))));
  const wide ratio = wide_min(wide_of(1), span_rough(span_divide(minor, major)));
  return span_plus(span_multiply(major, span_of(1.0 + ratio * (1.0 - share))), 1);
}

/* (1 - v) / v, from expm1 of the height and of the room. */
WIDE_INLINE span frank_odds(span height_grown, span room_grown) {
  return span_divide(span_divide(room_grown, span_plus(room_grown, 1)), height_grown);
}

/* Frank. A negative theta is the positive one with u2 flipped. */

WIDE_INLINE span frank_height(wide log_u, double length) { return span_scale(span_exp(log_u), length); }

/* h1, from expm1 of the first height, and the odds of v2. */
WIDE_CALLED chance frank_h(span grown, span odds) {
  const span against = span_multiply(odds, span_plus(grown, 1));
  const wide log_against = span_log(against);
  const span lesser = span_min(against, span_divide(span_constant(1), against));
  const wide shared = wide_log1p(span_value(lesser));
  return chance_from(wide_min(wide_of(0), -log_against) - shared, wide_min(wide_of(0), log_against) - shared);
}

WIDE_CALLED pair_values frank_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double length = form->with.constants[GPUOPT_CONSTANT_LENGTH];
  const bool negative = form->pair.parameters[0] < 0;
  if (negative) u2 = chance_flip(u2);
  const span room1 = frank_height(u1.high, length), room2 = frank_height(u2.high, length);
  const span above1 = span_expm1(room1), above2 = span_expm1(room2);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF)
    values.log_pdf =
        form->with.constants[GPUOPT_CONSTANT_LOG_DENSITY] +
        (span_rough(room1) + span_rough(room2) - 2.0 * span_log(frank_joint(form, above1, above2)));
  if (!(wanted & (GPUOPT_WANT_H1 | GPUOPT_WANT_H2))) return values;
  const span below1 = span_expm1(frank_height(u1.low, length)),
             below2 = span_expm1(frank_height(u2.low, length));
  if (wanted & GPUOPT_WANT_H1) values.h1 = frank_h(below1, frank_odds(below2, above2));
  if (wanted & GPUOPT_WANT_H2) values.h2 = frank_h(below2, frank_odds(below1, above1));
  if (negative) values.h1 = chance_flip(values.h1);
  return values;
}

/* The copula is radially symmetric, so one formula gives whichever of u2 and 1 - u2 is less. */
WIDE_CALLED chance frank_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double length = form->with.constants[GPUOPT_CONSTANT_LENGTH];
  const wide lean = (w.low - w.high) + form->pair.parameters[0] * (chance_value(u1) - 0.5);
  const span reach = span_exp(0.5 * length - wide_abs(lean));
  const span grown = span_divide(span_scale(reach, form->with.constants[GPUOPT_CONSTANT_FALL]),
                                 span_plus(span_multiply(reach, frank_rest(form)), 1));
  return chance_of_tail(span_scale(span_log1p(grown), 1 / length), lean > 0.0);
}

/* The height of the chance whose v has these odds against it. */
WIDE_INLINE span frank_height_at(const gpuopt_pair_form *form, span odds) {
  const span fall = span_constant(form->with.constants[GPUOPT_CONSTANT_FALL]);
  return span_log1p(span_divide(fall, span_add(frank_rest(form), odds)));
}

/* The odds against v1 v2. */
WIDE_INLINE span frank_odds_of_both(span first, span second) {
  return span_add(first, span_multiply(second, span_plus(first, 1)));
}

WIDE_CALLED span frank_odds_at(chance u, double length) {
  return frank_odds(span_expm1(frank_height(u.low, length)), span_expm1(frank_height(u.high, length)));
}

/* Near 1 the cdf follows from the opposite corner's. */
WIDE_CALLED chance frank_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double length = form->with.constants[GPUOPT_CONSTANT_LENGTH];
  const wide_mask upper = (u1.high < -1.5) & (u2.high < -1.5);
  const chance v1 = chance_select(upper, chance_flip(u1), u1), v2 = chance_select(upper, chance_flip(u2), u2);
  span height;
  if (form->pair.parameters[0] > 0) {
    height = frank_height_at(form, frank_odds_of_both(frank_odds_at(v1, length), frank_odds_at(v2, length)));
  } else {
    const span first = span_expm1(frank_height(v1.low, length)),
               second = span_expm1(frank_height(v2.low, length));
    height = span_log1p(span_multiply(span_divide(first, frank_full(form)), second));
  }
  const span corner = span_scale(height, 1 / length);
  const span either = span_subtract(span_add(span_exp(v1.low), span_exp(v2.low)), corner);
  return chance_of_tail(span_select(upper, either, corner), upper);
}

/* BB8 */

WIDE_INLINE span bb8_room(span rest, double theta, double delta) {
  return span_scale(span_log1p(span_scale(rest, delta / (1 - delta))), theta);
}

/* `rest` is 1 - u. */
WIDE_CALLED span bb8_height(chance u, span rest, double theta, double delta) {
  const span left = span_of((1 - delta) + delta * span_rough(rest));
  return span_scale(span_depth_of_parts(left, span_scale(span_exp(u.low), delta)), theta);
}

WIDE_CALLED pair_values bb8_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span rest1 = span_exp(u1.high), rest2 = span_exp(u2.high);
  const span room1 = bb8_room(rest1, theta, delta), room2 = bb8_room(rest2, theta, delta);
  const span above1 = span_expm1(room1), above2 = span_expm1(room2);
  pair_values values = pair_values_plain(u1, u2);
  if (wanted & GPUOPT_WANT_LOG_PDF) {
    const span joint = frank_joint(form, above1, above2);
    values.log_pdf = form->with.constants[GPUOPT_CONSTANT_LOG_DENSITY] +
                     joe_bend(theta) * (span_rough(room1) + span_rough(room2)) -
                     (2 - 1 / theta) * span_log(joint) +
                     wide_log((theta - 1) + span_rough(span_multiply(joint, frank_rest(form))));
  }
  if (!(wanted & (GPUOPT_WANT_H1 | GPUOPT_WANT_H2))) return values;
  const span below1 = span_expm1(bb8_height(u1, rest1, theta, delta));
  const span below2 = span_expm1(bb8_height(u2, rest2, theta, delta));
  if (wanted & GPUOPT_WANT_H1) values.h1 = joe_h(below1, frank_odds(below2, above2), theta);
  if (wanted & GPUOPT_WANT_H2) values.h2 = joe_h(below2, frank_odds(below1, above1), theta);
  return values;
}

/* The chance whose v has these odds against it. */
WIDE_CALLED chance bb8_outer(const gpuopt_pair_form *form, span odds) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  const span u = span_scale(span_fall(span_scale(frank_height_at(form, odds), 1 / theta)), 1 / delta);
  const span room = span_log1p(span_multiply(frank_full(form), span_divide(odds, span_plus(odds, 1))));
  const span rest = span_scale(span_expm1(span_scale(room, 1 / theta)), (1 - delta) / delta);
  return chance_of_tail(span_min(u, rest), span_below(rest, u));
}

WIDE_CALLED chance bb8_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return bb8_outer(form, span_expm1(joe_solve(theta, 0, bb8_height(u1, span_exp(u1.high), theta, delta), w)));
}

WIDE_CALLED span bb8_odds_at(chance u, double theta, double delta) {
  const span rest = span_exp(u.high);
  return frank_odds(span_expm1(bb8_height(u, rest, theta, delta)), span_expm1(bb8_room(rest, theta, delta)));
}

WIDE_CALLED chance bb8_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const double theta = form->pair.parameters[0], delta = form->pair.parameters[1];
  return bb8_outer(form, frank_odds_of_both(bb8_odds_at(u1, theta, delta), bb8_odds_at(u2, theta, delta)));
}

#endif

/* The generators psi of the Archimedean copulas psi(t), t = phi(u1) + ... + phi(ud), where phi inverts psi.
 * Strong dependence takes t out of the range of a double, so only its logarithm appears.
 *
 *   Clayton   psi = (1 + t)^(-1 / theta)
 *   Gumbel    psi = exp(-x), with x = t^(1 / theta)
 *   Frank     psi = -log(1 - z) / theta, with z = (1 - exp(-theta)) exp(-t)
 *
 * Derivatives of psi (Hofert, Maechler and McNeil 2012) have polynomials with positive coefficients, in
 * Gumbel's x and in Frank's odds z / (1 - z). The host makes those.
 */
#ifndef GPUOPT_KERNELS_COPULA_MULTIVARIATE_GENERATOR_H
#define GPUOPT_KERNELS_COPULA_MULTIVARIATE_GENERATOR_H

#include "copula/multivariate_plan.h"

/* log(exp(exp(y)) - 1) and its inverse. */
WIDE_INLINE wide log_expm1_of_log(wide y) {
  const chance u = chance_of_log_log(y);
  return u.high - u.low;
}

WIDE_INLINE wide log_log1p_exp(wide y) {
  return wide_select(y < CHANCE_NEGLIGIBLE, y,
                     wide_log(wide_log1p_exp(wide_max(wide_of(CHANCE_NEGLIGIBLE), y))));
}

/* log(exp(x) - 1), for x >= 0. It stays finite. */
WIDE_INLINE wide log_expm1(wide x) { return x + wide_log1m_exp(wide_min(wide_of(-DBL_MIN), -x)); }

/* (1 - exp(-x)) / x, for x >= 0. */
WIDE_INLINE wide mean_decay(wide x) {
  const wide exponent = wide_min(wide_of(-DBL_MIN), -x);
  return wide_expm1(exponent) / exponent;
}

/* One variable's share of t, and of the log-density: log |phi'(u)|, less a constant. */
typedef struct generator_term {
  wide log_phi, log_slope;
} generator_term;

WIDE_CALLED generator_term generator_invert(const gpuopt_multivariate_plan *plan, chance u) {
  const double theta = plan->theta;
  generator_term term;
  if (plan->family == GPUOPT_FAMILY_CLAYTON) {
    term.log_phi = log_expm1(-theta * u.low);
    term.log_slope = -(theta + 1) * u.low;
  } else if (plan->family == GPUOPT_FAMILY_GUMBEL) {
    const wide log_log = chance_log_log(u);
    term.log_phi = theta * log_log;
    term.log_slope = (theta - 1) * log_log - u.low;
  } else {
    /* exp(phi) - 1 is exp(-theta u) (1 - exp(-theta (1 - u))) / (1 - exp(-theta u)). */
    const wide below = theta * wide_exp(u.low), above = theta * wide_exp(u.high);
    term.log_slope = -below - u.low - wide_log(mean_decay(below));
    term.log_phi = log_log1p_exp(term.log_slope + u.high + wide_log(mean_decay(above)));
  }
  return term;
}

WIDE_INLINE chance frank_z(const gpuopt_multivariate_plan *plan, wide log_t) {
  return chance_of_log_log(wide_log_sum(wide_of(plan->log_log_mass), log_t));
}

/* psi(t). */
WIDE_CALLED wide generator_value(const gpuopt_multivariate_plan *plan, wide log_t) {
  if (plan->family == GPUOPT_FAMILY_CLAYTON) return wide_exp(wide_log1p_exp(log_t) / -plan->theta);
  if (plan->family == GPUOPT_FAMILY_GUMBEL) return wide_exp(-wide_exp(log_t / plan->theta));
  return wide_min(wide_of(1), frank_z(plan, log_t).high / -plan->theta);
}

/* The logarithm of the largest term of c[0] y + ... + c[order - 1] y^order, from those of c and y. */
WIDE_INLINE wide largest_term(const double *log_c, int order, wide log_y) {
  wide largest = log_c[0] + log_y;
  for (int k = 1; k < order; k++) largest = wide_max(largest, log_c[k] + (k + 1.0) * log_y);
  return largest;
}

/* A term over the largest. Those that cannot count are kept clear of the slow subnormal numbers. */
WIDE_INLINE wide relative_term(const double *log_c, int k, wide log_y, wide largest) {
  const wide exponent = log_c[k] + (k + 1.0) * log_y - largest;
  return wide_any(exponent > -700.0) ? wide_exp(wide_select(exponent > -700.0, exponent, wide_of(-1000)))
                                     : wide_of(0);
}

WIDE_CALLED wide log_polynomial(const double *log_c, int order, wide log_y) {
  const wide largest = largest_term(log_c, order, log_y);
  wide sum = wide_of(0);
  for (int k = 0; k < order; k++) sum += relative_term(log_c, k, log_y, largest);
  return largest + wide_log(sum);
}

/* The logarithm of the size of psi's derivative of order d, less a constant. */
WIDE_INLINE wide generator_log_derivative(const gpuopt_multivariate_plan *plan, wide log_t) {
  const int order = plan->dimension;
  if (plan->family == GPUOPT_FAMILY_CLAYTON) return -(1 / plan->theta + order) * wide_log1p_exp(log_t);
  if (plan->family == GPUOPT_FAMILY_GUMBEL) {
    const wide log_x = log_t / plan->theta;
    return log_polynomial(plan_table(plan), order, log_x) - (double)order * log_t - wide_exp(log_x);
  }
  const chance z = frank_z(plan, log_t);
  return log_polynomial(plan_table(plan), order, z.low - z.high);
}

/* Given the variables that make up t, the next, with phi = s, has the distribution function
 * psi^(k)(t + s) / psi^(k)(t). In terms of a `step` that grows from 0 with s, this is
 *
 *   exp(-x expm1(spacing step)) * sum over i of weight[i] exp(-(rate + i spacing) step)
 *
 * with positive weights that sum to 1, so both of its tails keep their digits. */
typedef struct conditional {
  wide log_unit; /* expm1(step) is s over this, or for Frank expm1(s) over this */
  wide x;
  double rate, spacing;
  int count; /* of weights, which are in the slots */
} conditional;

WIDE_INLINE void set_weights(const double *log_c, int order, wide log_y, bool falling, wide_slots slots) {
  const wide largest = largest_term(log_c, order, log_y);
  wide sum = wide_of(0);
  for (int k = 0; k < order; k++) {
    const wide term = relative_term(log_c, k, log_y, largest);
    slot_set(slots, falling ? order - 1 - k : k, term);
    sum += term;
  }
  const wide share = 1.0 / sum;
  for (int k = 0; k < order; k++) slot_set(slots, k, share * slot_get(slots, k));
}

WIDE_CALLED conditional conditional_given(const gpuopt_multivariate_plan *plan, int order, wide log_t,
                                          wide_slots slots) {
  const double theta = plan->theta;
  conditional law = {log_t, wide_of(0), 1, 1, order};
  if (plan->family == GPUOPT_FAMILY_CLAYTON) {
    law.log_unit = wide_log1p_exp(log_t);
    law.rate = 1 / theta + order;
    law.count = 1;
    slot_set(slots, 0, wide_of(1));
    return law;
  }
  const double *log_c = plan_table(plan) + GPUOPT_TRIANGLE(order - 1);
  if (plan->family == GPUOPT_FAMILY_GUMBEL) {
    law.x = wide_exp(log_t / theta);
    law.rate = order * (theta - 1) / theta;
    law.spacing = 1 / theta;
    set_weights(log_c, order, log_t / theta, true, slots);
  } else {
    const chance z = frank_z(plan, log_t);
    law.log_unit = z.high;
    set_weights(log_c, order, z.low - z.high, false, slots);
  }
  return law;
}

WIDE_INLINE wide step_of_phi(const gpuopt_multivariate_plan *plan, const conditional *law, wide log_phi) {
  const wide log_size = plan->family == GPUOPT_FAMILY_FRANK ? log_expm1_of_log(log_phi) : log_phi;
  return wide_log1p_exp(log_size - law->log_unit);
}

WIDE_INLINE wide phi_of_step(const gpuopt_multivariate_plan *plan, const conditional *law, wide step) {
  const wide log_size = law->log_unit + log_expm1(step);
  return plan->family == GPUOPT_FAMILY_FRANK ? log_log1p_exp(log_size) : log_size;
}

/* Minus the logarithm of the distribution function, and its derivative. */
typedef struct conditional_drop {
  wide value, slope;
} conditional_drop;

WIDE_CALLED conditional_drop conditional_at(const conditional *law, wide step, wide_slots slots) {
  const wide ratio = wide_exp(-law->spacing * step), loss = -wide_expm1(-law->spacing * step);
  wide power = wide_of(1), lost = wide_of(0), sum = wide_of(0), deficit = wide_of(0), moment = wide_of(0);
  for (int i = 0; i < law->count; i++) {
    const wide weight = slot_get(slots, i), term = weight * power;
    sum += term;
    moment += (double)i * term;
    deficit += weight * lost;
    lost += power * loss;
    power *= ratio;
  }
  sum = wide_max(wide_of(DBL_MIN), sum);
  const wide log_sum = wide_select(sum > 0.5, wide_log1p(-wide_min(wide_of(0.5), deficit)), wide_log(sum));
  const wide growth = law->x * loss / wide_max(wide_of(DBL_MIN), ratio);
  const conditional_drop drop = {growth + law->rate * step - log_sum,
                                 law->rate + law->spacing * (law->x + growth + moment / sum)};
  return drop;
}

/* The step at which the drop is `target`, by Newton's method within a bracket. Each part of the drop bounds
 * the step from above. */
WIDE_CALLED wide conditional_solve(const conditional *law, wide target, wide_slots slots) {
  wide low = wide_of(0), high = target / law->rate;
  if (law->count == 1 && !wide_any(law->x > 0.0)) return high;
  high = wide_min(high, wide_log1p(target / wide_max(wide_of(DBL_MIN), law->x)) / law->spacing);
  wide step = wide_min(high, target / conditional_at(law, low, slots).slope);
  wide_mask busy = target > 0.0;
  for (int round = 0; round < 100 && wide_any(busy); round++) {
    const conditional_drop drop = conditional_at(law, step, slots);
    const wide_mask beyond = drop.value > target;
    low = wide_select(beyond, low, step);
    high = wide_select(beyond, step, high);
    const wide newton = wide_min(high, step + (target - drop.value) / drop.slope);
    const wide_mask close = wide_abs(drop.value - target) <= 1e-9 * target;
    step = wide_select(busy, wide_select(close | (newton > low), newton, 0.5 * (low + high)), step);
    busy = busy & wide_not(close);
  }
  return step;
}

#endif

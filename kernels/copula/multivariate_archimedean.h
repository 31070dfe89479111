/* The multivariate Clayton, Gumbel and Frank copulas, and their limit, independence. */
#ifndef GPUOPT_KERNELS_COPULA_MULTIVARIATE_ARCHIMEDEAN_H
#define GPUOPT_KERNELS_COPULA_MULTIVARIATE_ARCHIMEDEAN_H

#include "copula/multivariate_generator.h"

WIDE_INLINE generator_term read_first_term(const gpuopt_chunk *chunk, int64_t row) {
  const chance u = rows_read(chunk, row, 0);
  return generator_invert(plan_of(chunk), plan_of(chunk)->reflected ? chance_flip(u) : u);
}

/* The sums of phi, kept as a multiple of its largest term, and of the slopes. */
WIDE_CALLED generator_term sum_terms(const gpuopt_chunk *chunk, int64_t row, generator_term first) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  generator_term total = first;
  wide others = wide_of(0);
  for (int j = 1; j < plan->dimension; j++) {
    const generator_term term = generator_invert(plan, rows_read(chunk, row, j));
    const wide ratio = wide_exp(-wide_abs(term.log_phi - total.log_phi));
    others = wide_select(term.log_phi > total.log_phi, (others + 1.0) * ratio, others + ratio);
    total.log_phi = wide_max(total.log_phi, term.log_phi);
    total.log_slope += term.log_slope;
  }
  total.log_phi += wide_log1p(others);
  return total;
}

WIDE_INLINE void archimedean_density_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  (void)slots;
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide log_pdf = wide_of(0);
  if (plan->family != GPUOPT_FAMILY_INDEPENDENCE) {
    const generator_term total = sum_terms(chunk, row, read_first_term(chunk, row));
    log_pdf = plan->log_constant + (generator_log_derivative(plan, total.log_phi) + total.log_slope);
  }
  write_density(chunk, row, log_pdf);
}

/* The points' column as it is clipped, or the uniform draw of that number. */
WIDE_INLINE wide read_plain(const gpuopt_chunk *chunk, int64_t row, int column) {
  if (!chunk->points) return rows_uniform(chunk, row, column);
  return wide_clamp(wide_load_some(chunk->points + column * chunk->points_stride + row, chunk->count - row),
                    chunk->clip_eps, 1 - chunk->clip_eps);
}

WIDE_INLINE void write_value(const gpuopt_chunk *chunk, int64_t row, int column, wide u) {
  rows_write(chunk, row, column, chunk->points ? u : wide_clamp(u, DBL_MIN, 1 - DBL_EPSILON / 2));
}

WIDE_INLINE void archimedean_cdf_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  (void)slots;
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide value = wide_of(1);
  if (plan->family == GPUOPT_FAMILY_INDEPENDENCE) {
    for (int j = 0; j < plan->dimension; j++) value *= read_plain(chunk, row, j);
  } else {
    const wide log_t = sum_terms(chunk, row, generator_invert(plan, rows_read(chunk, row, 0))).log_phi;
    if (plan->reflected) {
      /* log(1 + z exp(theta (u1 + u2 - 1))) / theta, which unlike u2 - C(1 - u1, u2) does not cancel. */
      const wide excess = (read_plain(chunk, row, 0) - 0.5) + (read_plain(chunk, row, 1) - 0.5);
      value = wide_log1p_exp(frank_z(plan, log_t).low + plan->theta * excess) / plan->theta;
    } else {
      value = generator_value(plan, log_t);
    }
  }
  rows_write(chunk, row, 0, value);
}

/* The transforms leave the first variable as it is, and under independence all. Gives whether that was all.
 */
WIDE_INLINE bool pass_through(const gpuopt_chunk *chunk, int64_t row) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  const int count = plan->family == GPUOPT_FAMILY_INDEPENDENCE ? plan->dimension : 1;
  for (int j = 0; j < count; j++) write_value(chunk, row, j, read_plain(chunk, row, j));
  return count == plan->dimension;
}

WIDE_INLINE void archimedean_rosenblatt_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  if (pass_through(chunk, row)) return;
  wide log_t = read_first_term(chunk, row).log_phi;
  for (int j = 1; j < plan->dimension; j++) {
    const conditional law = conditional_given(plan, j, log_t, slots);
    const wide log_phi = generator_invert(plan, rows_read(chunk, row, j)).log_phi;
    rows_write(chunk, row, j, wide_exp(-conditional_at(&law, step_of_phi(plan, &law, log_phi), slots).value));
    log_t = wide_log_sum(log_t, log_phi);
  }
}

WIDE_CALLED void archimedean_inverse_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  if (pass_through(chunk, row)) return;
  wide log_t = read_first_term(chunk, row).log_phi;
  for (int j = 1; j < plan->dimension; j++) {
    const conditional law = conditional_given(plan, j, log_t, slots);
    const wide log_phi =
        phi_of_step(plan, &law, conditional_solve(&law, -rows_read(chunk, row, j).low, slots));
    write_value(chunk, row, j, generator_value(plan, log_phi));
    log_t = wide_log_sum(log_t, log_phi);
  }
}

/* Sampling */

/* log sin(pi x), for x between 0 and 1, by Taylor's series up to pi / 2. */
WIDE_CALLED wide log_sin_pi(wide x) {
  const wide angle = 3.14159265358979323846 * wide_min(x, 1.0 - x), square = angle * angle;
  wide sum = wide_of(1);
  for (int k = 20; k > 0; k -= 2) sum = 1.0 - sum * square * (1.0 / (k * (k + 1)));
  return wide_log(angle * sum);
}

/* The logarithm of a variable whose Laplace transform is psi, from two uniform ones: for Gumbel a positive
 * stable one (Kanter 1975), and for Frank a logarithmic one, as a mixture of geometric ones (Kemp 1981). */
WIDE_INLINE wide log_frailty(const gpuopt_multivariate_plan *plan, wide first, wide second) {
  const double theta = plan->theta;
  const wide log_exponential = wide_log(-wide_log(second));
  if (plan->family == GPUOPT_FAMILY_GUMBEL)
    return log_sin_pi(first / theta) - theta * log_sin_pi(first) +
           (theta - 1) * (log_sin_pi(first * ((theta - 1) / theta)) - log_exponential);
  const wide log_ratio = log_exponential - chance_log_log(chance_flip(chance_of_log(-theta * first)));
  const wide whole = wide_floor(1.0 + wide_exp(wide_min(wide_of(-CHANCE_NEGLIGIBLE), log_ratio)));
  return wide_select(log_ratio > -CHANCE_NEGLIGIBLE, log_ratio, wide_log(whole));
}

/* Clayton's gamma frailty would take a rejection. Its conditional quantiles are as cheap, since log(1 + t)
 * grows by independent exponential steps. */
WIDE_INLINE void clayton_sample(const gpuopt_chunk *chunk, int64_t row) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide log_unit = wide_of(0);
  for (int j = 0; j < plan->dimension; j++) {
    const wide step = wide_log(rows_uniform(chunk, row, j)) * (-plan->theta / (1 + j * plan->theta));
    write_value(chunk, row, j, generator_value(plan, log_unit + log_expm1(step)));
    log_unit += step;
  }
}

/* Marshall and Olkin (1988). */
WIDE_INLINE void frailty_sample(const gpuopt_chunk *chunk, int64_t row) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  const wide log_v = log_frailty(plan, rows_uniform(chunk, row, plan->dimension),
                                 rows_uniform(chunk, row, plan->dimension + 1));
  for (int j = 0; j < plan->dimension; j++)
    write_value(chunk, row, j,
                generator_value(plan, wide_log(-wide_log(rows_uniform(chunk, row, j))) - log_v));
}

/* Independence needs no frailty, and negative dependence has none. */
WIDE_INLINE void archimedean_sample_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  if (plan->family == GPUOPT_FAMILY_INDEPENDENCE || plan->reflected)
    archimedean_inverse_at(chunk, row, slots);
  else if (plan->family == GPUOPT_FAMILY_CLAYTON)
    clayton_sample(chunk, row);
  else
    frailty_sample(chunk, row);
}

#endif

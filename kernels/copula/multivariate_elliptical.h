/* The multivariate Gaussian and Student copulas. A point's scores, the quantiles of its margins, are x = L y,
 * where L is the correlation's Cholesky factor and y is spherical. The slots hold x or y. */
#ifndef GPUOPT_KERNELS_COPULA_MULTIVARIATE_ELLIPTICAL_H
#define GPUOPT_KERNELS_COPULA_MULTIVARIATE_ELLIPTICAL_H

#include "copula/multivariate_plan.h"
#include "copula/normal.h"
#include "copula/student.h"

/* Student's scores are tangents over a common scale, which moves up when one would exceed exp of this. */
#define ELLIPTICAL_HEADROOM 100.0

/* Row j of L, short of its diagonal, times the slots. */
WIDE_CALLED wide factor_dot(const double *factor, int j, wide_slots slots) {
  const double *row = factor + GPUOPT_TRIANGLE(j);
  wide a = wide_of(0), b = a, c = a, d = a;
  int k = 0;
  for (; k + 4 <= j; k += 4) {
    a += row[k] * slot_get(slots, k);
    b += row[k + 1] * slot_get(slots, k + 1);
    c += row[k + 2] * slot_get(slots, k + 2);
    d += row[k + 3] * slot_get(slots, k + 3);
  }
  for (; k < j; k++) a += row[k] * slot_get(slots, k);
  return (a + b) + (c + d);
}

/* From x[j] to y[j], and the other way. Both find the earlier y in the slots, and add this one. */
WIDE_INLINE wide whiten(const double *factor, int j, wide_slots slots, wide x) {
  const wide y = (x - factor_dot(factor, j, slots)) / factor[GPUOPT_TRIANGLE(j) + j];
  slot_set(slots, j, y);
  return y;
}

WIDE_INLINE wide colour(const double *factor, int j, wide_slots slots, wide y) {
  slot_set(slots, j, y);
  return factor_dot(factor, j, slots) + factor[GPUOPT_TRIANGLE(j) + j] * y;
}

/* The logarithm of a scale with room for exp(log_size), to which the first `count` slots are converted. */
WIDE_INLINE wide make_room(wide_slots slots, int count, wide log_scale, wide log_size) {
  const wide_mask cramped = log_size > log_scale + ELLIPTICAL_HEADROOM;
  if (!wide_any(cramped)) return log_scale;
  const wide raised = wide_select(cramped, log_size, log_scale), shrink = wide_exp(log_scale - raised);
  for (int k = 0; k < count; k++) slot_set(slots, k, shrink * slot_get(slots, k));
  return raised;
}

/* log(1 + |y|^2) / 2, from the square of the scaled y. The 1 is lost in rounding once the scale has moved. */
WIDE_INLINE wide joint_log_secant(wide square, wide log_scale) {
  return log_scale + 0.5 * wide_log1p(wide_select(log_scale > 0.0, square - 1.0, square));
}

/* The density */

typedef struct elliptical_scores {
  wide log_scale;
  wide margins; /* the margins' part of the log-density */
} elliptical_scores;

/* Puts x in the slots. */
WIDE_CALLED elliptical_scores read_scores(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  elliptical_scores scores = {wide_of(0), wide_of(0)};
  for (int j = 0; j < plan->dimension; j++) {
    const chance u = rows_read(chunk, row, j);
    if (plan->family == GPUOPT_FAMILY_GAUSSIAN) {
      const wide x = normal_quantile(u);
      scores.margins += 0.5 * x * x;
      slot_set(slots, j, x);
    } else {
      const student_score score = student_quantile(plan_students(plan), u);
      scores.log_scale = make_room(slots, j, scores.log_scale, score.log_secant);
      scores.margins += (plan_students(plan)->df + 1) * score.log_secant;
      slot_set(slots, j, student_tangent(score, scores.log_scale));
    }
  }
  return scores;
}

typedef struct elliptical_density {
  wide log_pdf;
  wide square; /* of the scaled y */
} elliptical_density;

WIDE_CALLED elliptical_density density_of_scores(const gpuopt_multivariate_plan *plan,
                                                 elliptical_scores scores, wide_slots slots) {
  wide square = wide_of(0);
  for (int j = 0; j < plan->dimension; j++) {
    const wide y = whiten(plan_table(plan), j, slots, slot_get(slots, j));
    square += y * y;
  }
  const wide joint = plan->family == GPUOPT_FAMILY_GAUSSIAN ? 0.5 * square
                                                            : (plan_students(plan)->df + plan->dimension) *
                                                                  joint_log_secant(square, scores.log_scale);
  const elliptical_density density = {plan->log_constant + (scores.margins - joint), square};
  return density;
}

WIDE_INLINE void elliptical_density_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  write_density(chunk, row, density_of_scores(plan_of(chunk), read_scores(chunk, row, slots), slots).log_pdf);
}

/* The transforms. Given j of Student's y, the next over their secant is a tangent with df + j. */

WIDE_INLINE void student_rosenblatt(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide log_scale = wide_of(0), log_secant = wide_of(0);
  for (int j = 0; j < plan->dimension; j++) {
    const student_score score = student_quantile(plan_students(plan), rows_read(chunk, row, j));
    log_scale = make_room(slots, j, log_scale, score.log_secant);
    const wide y = whiten(plan_table(plan), j, slots, student_tangent(score, log_scale));
    const student_score given = student_score_of(y, log_scale - log_secant);
    log_secant += given.log_secant;
    rows_write_chance(chunk, row, j, student_cdf(plan_students(plan) + j, given));
  }
}

WIDE_INLINE void elliptical_rosenblatt_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  if (plan->family == GPUOPT_FAMILY_STUDENT) {
    student_rosenblatt(chunk, row, slots);
    return;
  }
  for (int j = 0; j < plan->dimension; j++) {
    const wide y = whiten(plan_table(plan), j, slots, normal_quantile(rows_read(chunk, row, j)));
    rows_write_chance(chunk, row, j, normal_cdf(y));
  }
}

/* Writes the variable whose y, over exp(log_scale), is given. */
WIDE_INLINE void student_write(const gpuopt_chunk *chunk, int64_t row, int j, wide_slots slots, wide y,
                               wide log_scale) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  const student_score score = student_score_of(colour(plan_table(plan), j, slots, y), log_scale);
  rows_write_chance(chunk, row, j, student_cdf(plan_students(plan), score));
}

WIDE_INLINE void student_inverse_rosenblatt(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide log_scale = wide_of(0), log_secant = wide_of(0);
  for (int j = 0; j < plan->dimension; j++) {
    const student_score given = student_quantile(plan_students(plan) + j, rows_read(chunk, row, j));
    log_secant += given.log_secant;
    log_scale = make_room(slots, j, log_scale, log_secant);
    student_write(chunk, row, j, slots, given.sine * wide_exp(log_secant - log_scale), log_scale);
  }
}

WIDE_CALLED void gaussian_inverse_rosenblatt(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  for (int j = 0; j < plan->dimension; j++) {
    const wide x = colour(plan_table(plan), j, slots, normal_quantile(rows_read(chunk, row, j)));
    rows_write_chance(chunk, row, j, normal_cdf(x));
  }
}

WIDE_INLINE void elliptical_inverse_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  if (plan_of(chunk)->family == GPUOPT_FAMILY_STUDENT)
    student_inverse_rosenblatt(chunk, row, slots);
  else
    gaussian_inverse_rosenblatt(chunk, row, slots);
}

/* Two y at a time, since in the plane the log-secant is exponential with the rate df + j (Bailey 1994). Two
 * normal values give that and a direction, so there is neither a chi-square nor a rejection. */
WIDE_INLINE void student_sample(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  wide log_scale = wide_of(0), log_secant = wide_of(0);
  for (int j = 0; j < plan->dimension; j += 2) {
    const wide a = normal_quantile(rows_read(chunk, row, j));
    const wide b = normal_quantile(rows_read(chunk, row, j + 1));
    const wide square = wide_max(wide_of(DBL_MIN), a * a + b * b);
    const wide growth = square / (plan_students(plan)->df + j);
    log_secant += 0.5 * growth;
    log_scale = make_room(slots, j, log_scale, log_secant);
    const wide stretch = wide_sqrt(-wide_expm1(-growth) / square) * wide_exp(log_secant - log_scale);
    student_write(chunk, row, j, slots, stretch * a, log_scale);
    if (j + 1 < plan->dimension) student_write(chunk, row, j + 1, slots, stretch * b, log_scale);
  }
}

WIDE_INLINE void elliptical_sample_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  if (plan_of(chunk)->family == GPUOPT_FAMILY_STUDENT)
    student_sample(chunk, row, slots);
  else
    gaussian_inverse_rosenblatt(chunk, row, slots);
}

/* Fitting */

WIDE_INLINE void score_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const int dimension = plan_of(chunk)->dimension;
  const elliptical_scores scores = read_scores(chunk, row, slots);
  for (int j = 0; j < dimension; j++) rows_write(chunk, row, j, slot_get(slots, j));
  rows_write(chunk, row, dimension + GPUOPT_SCORE_LOG_SCALE, scores.log_scale);
  rows_write(chunk, row, dimension + GPUOPT_SCORE_MARGINS, scores.margins);
}

/* With these weights, the likelihood has the gradient of a Gaussian's (Lange, Little and Taylor 1989). */
WIDE_INLINE void weigh_at(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_multivariate_plan *plan = plan_of(chunk);
  const int64_t stride = chunk->points_stride, left = chunk->count - row;
  const double *first = chunk->points + row, *extras = first + plan->dimension * stride;
  for (int j = 0; j < plan->dimension; j++) slot_set(slots, j, wide_load_some(first + j * stride, left));
  const elliptical_scores scores = {wide_load_some(extras + GPUOPT_SCORE_LOG_SCALE * stride, left),
                                    wide_load_some(extras + GPUOPT_SCORE_MARGINS * stride, left)};
  const elliptical_density density = density_of_scores(plan, scores, slots);
  const wide weight = plan->family == GPUOPT_FAMILY_GAUSSIAN
                          ? wide_of(1)
                          : (plan_students(plan)->df + plan->dimension) /
                                (wide_exp(-2.0 * scores.log_scale) + density.square);
  rows_write(chunk, row, GPUOPT_WEIGHED_LOG_PDF, density.log_pdf);
  rows_write(chunk, row, GPUOPT_WEIGHED_WEIGHT, weight);
  rows_write(chunk, row, GPUOPT_WEIGHED_DISTANCE, weight * density.square);
}

/* A lane sums every GPUOPT_MAX_LANES-th row of a piece. All pairs take their turn at a piece while it is in
 * the cache. */
WIDE_INLINE void scatter_at(const gpuopt_scatter *scatter, int64_t i, wide_slots slots) {
  (void)slots;
  const int64_t lane = i % GPUOPT_MAX_LANES, pair = i / GPUOPT_MAX_LANES % scatter->pairs;
  const int64_t piece = i / GPUOPT_MAX_LANES / scatter->pairs, groups = scatter->rows / GPUOPT_MAX_LANES;
  const int64_t a = (int64_t)((sqrt(8.0 * (double)pair + 2) - 1) / 2), b = pair - GPUOPT_TRIANGLE(a);
  const double *left = scatter->scores + a * scatter->rows, *right = scatter->scores + b * scatter->rows;
  const int64_t begin = piece * groups / scatter->pieces * GPUOPT_MAX_LANES + lane;
  const int64_t end = (piece + 1) * groups / scatter->pieces * GPUOPT_MAX_LANES;
  wide sum = wide_of(0);
  for (int64_t row = begin; row < end; row += GPUOPT_MAX_LANES)
    sum += wide_load(scatter->weights + row) * wide_load(left + row) * wide_load(right + row);
  wide_store(scatter->parts + (pair * scatter->pieces + piece) * GPUOPT_MAX_LANES + lane, sum);
}

#endif

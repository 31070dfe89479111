/* Student's distribution, for any chance and real degrees of freedom. */
#ifndef GPUOPT_KERNELS_COPULA_STUDENT_H
#define GPUOPT_KERNELS_COPULA_STUDENT_H

#include "copula/chance.h"
#include "copula/form.h"

/* A value t, which may be far beyond the range of a double, as the angle whose tangent is t / sqrt(df). */
typedef struct student_score {
  wide sine;       /* t / sqrt(df + t^2) */
  wide log_secant; /* log(1 + t^2 / df) / 2 */
} student_score;

/* The score whose tangent is value exp(log_scale), for |value| < 1e150 and any finite log_scale. A normal
 * value with -log(chi-square) / 2 gives a Student sample. */
WIDE_CALLED student_score student_score_of(wide value, wide log_scale) {
  const wide size = wide_max(wide_of(DBL_MIN), wide_abs(value)), log_tangent = wide_log(size) + log_scale;
  const wide tangent = wide_exp(wide_min(wide_of(40), log_tangent)), square = tangent * tangent;
  const student_score score = {wide_select(value < 0.0, -tangent, tangent) / wide_sqrt(1.0 + square),
                               wide_select(log_tangent > 40.0, log_tangent, 0.5 * wide_log1p(square))};
  return score;
}

/* The tangent over exp(log_scale). With the largest log_secant of a point as log_scale, none exceeds 1. */
WIDE_INLINE wide student_tangent(student_score score, wide log_scale) {
  return score.sine * wide_exp(score.log_secant - log_scale);
}

/* The log-density of the tangent. */
WIDE_INLINE wide student_log_pdf(const gpuopt_student *student, student_score score) {
  return student->log_peak - (student->df + 1) * score.log_secant;
}

/* The tail over exp(log_peak - df log_secant), for sine >= 0. */
WIDE_CALLED wide student_mills(const gpuopt_student *student, wide sine) {
  const double df = student->df;
  wide rest = wide_of(0);
  for (int k = 400; k > 0; k--)
    rest = (k * (df + k - 1)) * (1.0 - sine * sine) / ((df + 2 * k) * sine + rest);
  wide term = sine, sum = sine;
  const wide_mask central = sine * sine * (df + 4) < 3.0;
  const wide square = wide_select(central, sine * sine, wide_of(0));
  for (int k = 0; k < 100; k++) sum += term *= square * ((df + 1 + 2 * k) / (3 + 2 * k));
  return wide_select(central, 0.5 * wide_exp(-0.5 * df * wide_log1p(-square) - student->log_peak) - sum,
                     1.0 / (df * sine + rest));
}

WIDE_CALLED chance student_cdf(const gpuopt_student *student, student_score score) {
  const chance tail = chance_of_log(student->log_peak - student->df * score.log_secant +
                                    wide_log(student_mills(student, wide_abs(score.sine))));
  return chance_select(score.sine > 0.0, chance_flip(tail), tail);
}

WIDE_CALLED student_score student_quantile(const gpuopt_student *student, chance u) {
  const wide target = wide_min(u.low, u.high);
  student_score score;
  score.log_secant = wide_max(wide_of(0), -(target + WIDE_LN2) / student->df);
  score.sine = wide_sqrt(-wide_expm1(-2.0 * score.log_secant));
  for (int k = 0; k < 6; k++) {
    const wide mills = student_mills(student, wide_abs(score.sine));
    const wide step = wide_clamp(
        (student->log_peak - student->df * score.log_secant + wide_log(mills) - target) * mills, -5, 5);
    const wide up = wide_expm1(step), down = wide_expm1(-step);
    const wide sinh = 0.5 * (up - down), growth = score.sine * sinh - 0.5 * up * down;
    score.sine = wide_min(wide_of(1), (score.sine * (1.0 - 0.5 * up * down) + sinh) / (1.0 + growth));
    score.log_secant += wide_log1p(growth);
  }
  score.sine = wide_select(u.low < u.high, -score.sine, score.sine);
  return score;
}

#endif

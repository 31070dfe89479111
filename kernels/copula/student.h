/* Student's distribution, for any chance and real degrees of freedom, without a loop or a branch.
 *
 * With t / sqrt(df) = sinh r, the density of r is peak / cosh(r)^df. Its tail is ratio / (2 cosh(r)^df),
 * where the ratio is a smooth function of tanh r that falls from 1 as Mills' does. As Shepherd and
 * Laframboise (1981) found for that, one polynomial in a Moebius transform of the argument holds it
 * everywhere.
 */
#ifndef GPUOPT_KERNELS_COPULA_STUDENT_H
#define GPUOPT_KERNELS_COPULA_STUDENT_H

#include "copula/form.h"
#include "copula/normal.h"

/* A value t, which may be far beyond the range of a double, as the angle whose tangent is t / sqrt(df). */
typedef struct student_score {
  wide sine;       /* t / sqrt(df + t^2), or tanh r */
  wide log_secant; /* log(1 + t^2 / df) / 2, or log cosh r */
} student_score;

/* The score whose tangent is value exp(log_scale), for any finite numbers. A normal value with
 * -log(chi-square) / 2 gives a Student sample. */
WIDE_CALLED student_score student_score_of(wide value, wide log_scale) {
  wide tangent = value * wide_exp(log_scale), beyond = wide_of(0);
  const wide_mask usual = wide_abs(tangent) < 1e100;
  if (!wide_all(usual)) {
    const wide log_size = wide_log(wide_abs(value)) + log_scale;
    const wide size = wide_exp(wide_min(wide_of(40), log_size));
    tangent = wide_select(usual, tangent, wide_select(value < 0.0, -size, size));
    beyond = wide_select(usual, beyond, wide_max(beyond, log_size - 40.0));
  }
  const wide square = tangent * tangent;
  const student_score score = {tangent / wide_sqrt(1.0 + square), 0.5 * wide_log1p(square) + beyond};
  return score;
}

/* The tangent over exp(log_scale). With the largest log_secant of a point as log_scale, none exceeds 1. */
WIDE_INLINE wide student_tangent(student_score score, wide log_scale) {
  return score.sine * wide_exp(score.log_secant - log_scale);
}

/* For sine >= 0. */
WIDE_INLINE wide student_ratio(const gpuopt_student *student, wide sine) {
  const wide shrink = 1.0 / (1.0 + student->stretch * sine), x = ((1 + student->stretch) * sine) * shrink;
  return shrink + (shrink * x) * WIDE_POLYNOMIAL(student->tail, 2.0 * x - 1.0);
}

WIDE_CALLED chance student_cdf(const gpuopt_student *student, student_score score) {
  return chance_of_symmetric(student_ratio(student, wide_abs(score.sine)), student->df * score.log_secant,
                             score.sine > 0.0);
}

/* df log_secant, to 4 digits, where the tail is exp(-depth) / 2. It turns from a square into the depth itself
 * at about the bend. Far out the depth is the better guess, and leaves no rounding to be corrected. */
WIDE_INLINE wide student_guess(const gpuopt_student *student, wide depth) {
  const wide scaled = depth * student->inverse_bend, x = 1.0 / wide_sqrt(1.0 + scaled);
  const wide guess = (depth * scaled) * (x * x) * WIDE_POLYNOMIAL(student->guess, 2.0 * x - 1.0);
  return wide_select(depth > 1e5, depth, guess);
}

/* One step of the fourth order in r (Schroeder 1870) from a score whose -log(tail) falls short by `miss`. The
 * derivative of -log(tail) is the hazard, and that of the hazard's logarithm is hazard - df sine. */
WIDE_INLINE student_score student_correct(const gpuopt_student *student, student_score score, wide ratio,
                                          wide miss) {
  const wide sine = score.sine, cosine2 = (1.0 - sine) * (1.0 + sine);
  const wide hazard = student->slope / ratio, growth = hazard - student->df * sine;
  const wide third = growth * (2.0 * growth - hazard) + student->df * cosine2;
  const wide newton = miss * (ratio * (1 / student->slope));
  const wide step = newton + (newton * newton) * (newton * (third * (1.0 / 6)) - 0.5 * growth);
  const wide turn = cosine2 * step;
  const student_score corrected = {
      sine + turn * (1.0 + step * (step * (sine * sine - 1.0 / 3) - sine)),
      wide_max(wide_of(0), score.log_secant + step * (sine + turn * (0.5 - step * (sine * (1.0 / 3)))))};
  return corrected;
}

/* One quantile or two. Each is a long chain of operations, so two take their stages in turn and overlap. */
WIDE_INLINE void student_quantiles(int count, const gpuopt_student *const *students, const chance *u,
                                   student_score *scores) {
  wide miss[2], ratio[2];
  GPUOPT_UNROLL
  for (int k = 0; k < count; k++) {
    const wide depth = wide_max(wide_of(0), -WIDE_LN2 - wide_min(u[k].low, u[k].high));
    const wide guess = student_guess(students[k], depth);
    scores[k].log_secant = guess * students[k]->inverse_df;
    miss[k] = depth - guess;
  }
  GPUOPT_UNROLL
  for (int k = 0; k < count; k++) scores[k].sine = wide_sqrt(-wide_expm1(-2.0 * scores[k].log_secant));
  GPUOPT_UNROLL
  for (int k = 0; k < count; k++) ratio[k] = student_ratio(students[k], scores[k].sine);
  GPUOPT_UNROLL
  for (int k = 0; k < count; k++) miss[k] += wide_log(ratio[k]);
  GPUOPT_UNROLL
  for (int k = 0; k < count; k++) {
    scores[k] = student_correct(students[k], scores[k], ratio[k], miss[k]);
    scores[k].sine = wide_select(u[k].low < u[k].high, -scores[k].sine, scores[k].sine);
  }
}

WIDE_CALLED student_score student_quantile(const gpuopt_student *student, chance u) {
  student_score score;
  student_quantiles(1, &student, &u, &score);
  return score;
}

typedef struct student_scores {
  student_score first, second;
} student_scores;

/* Faster than two calls of student_quantile. */
WIDE_CALLED student_scores student_two_quantiles(const gpuopt_student *first, chance u1,
                                                 const gpuopt_student *second, chance u2) {
  const gpuopt_student *const students[] = {first, second};
  const chance u[] = {u1, u2};
  student_score scores[2];
  student_quantiles(2, students, u, scores);
  const student_scores both = {scores[0], scores[1]};
  return both;
}

#endif

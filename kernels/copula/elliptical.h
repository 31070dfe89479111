/* The Gaussian and Student pairs. Given the first quantile, the second is a shifted and scaled normal, or
 * Student's with one more degree of freedom (Aas, Czado, Frigessi and Bakken 2009, appendix B). */
#ifndef GPUOPT_KERNELS_COPULA_ELLIPTICAL_H
#define GPUOPT_KERNELS_COPULA_ELLIPTICAL_H

#include "copula/family.h"
#include "copula/normal.h"
#include "copula/student.h"

/* (second - rho first) / sqrt(1 - rho^2), without the rounding of the product where |rho| is near 1. */
WIDE_INLINE wide elliptical_residual(const gpuopt_correlation *rho, wide first, wide second) {
  return ((second - rho->whole * first) + (rho->whole - rho->value) * first) * rho->sharpness;
}

/* The `second` that has this residual. */
WIDE_INLINE wide elliptical_second(const gpuopt_correlation *rho, wide first, wide residual) {
  return rho->value * first + (1 / rho->sharpness) * residual;
}

/* From normal quantiles. In this form the terms cancel neither near rho = 0 nor near |rho| = 1. */
WIDE_INLINE wide gaussian_log_pdf(const gpuopt_correlation *rho, wide z1, wide z2) {
  const double steepness = rho->value * rho->sharpness;
  const wide across = steepness * (z2 - (rho->value < 0 ? -z1 : z1));
  return rho->log_sharpness + (steepness * rho->sharpness * (1 - fabs(rho->value))) * (z1 * z2) -
         0.5 * across * across;
}

WIDE_CALLED pair_values gaussian_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const gpuopt_correlation rho = gpuopt_correlation_of(form->pair.parameters[0]);
  const wide z1 = normal_quantile(u1), z2 = normal_quantile(u2);
  pair_values values = {gaussian_log_pdf(&rho, z1, z2), u2, u1};
  if (wanted & GPUOPT_WANT_H1) values.h1 = normal_cdf(elliptical_residual(&rho, z1, z2));
  if (wanted & GPUOPT_WANT_H2) values.h2 = normal_cdf(elliptical_residual(&rho, z2, z1));
  return values;
}

WIDE_CALLED chance gaussian_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const gpuopt_correlation rho = gpuopt_correlation_of(form->pair.parameters[0]);
  return normal_cdf(elliptical_second(&rho, normal_quantile(u1), normal_quantile(w)));
}

/* What the Student pair's density needs of a point, whatever rho is. */
typedef struct student_point {
  wide outer, inner; /* the tangents of the score further out and of the other, over the former's secant */
  wide base;         /* the terms of the log-density that are free of rho */
} student_point;

WIDE_INLINE student_point student_point_of(const gpuopt_pair_form *form, student_score t1, student_score t2) {
  const gpuopt_student *margin = &form->with.student.margin;
  const wide_mask first = t1.log_secant >= t2.log_secant;
  const wide far = wide_max(t1.log_secant, t2.log_secant), near = wide_min(t1.log_secant, t2.log_secant);
  const student_point point = {
      wide_select(first, t1.sine, t2.sine), wide_select(first, t2.sine, t1.sine) * wide_exp(near - far),
      (form->with.student.conditional.log_peak - margin->log_peak) + ((margin->df + 1) * near - far)};
  return point;
}

/* Costs one logarithm, so a search over rho keeps the points. */
WIDE_INLINE wide student_point_log_pdf(const gpuopt_correlation *rho, double df, student_point point) {
  const wide residual = elliptical_residual(rho, point.outer, point.inner);
  return (point.base + rho->log_sharpness) - (0.5 * df + 1) * wide_log1p(residual * residual);
}

/* The two conditional scores come from one quadratic form, so they share their logarithm and square root. */
WIDE_CALLED pair_values student_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const gpuopt_correlation rho = gpuopt_correlation_of(form->pair.parameters[0]);
  const gpuopt_student *margin = &form->with.student.margin, *conditional = &form->with.student.conditional;
  const student_scores t = student_two_quantiles(margin, u1, margin, u2);
  const student_point point = student_point_of(form, t.first, t.second);
  const wide inward = elliptical_residual(&rho, point.outer, point.inner);
  const wide log_secant = 0.5 * wide_log1p(inward * inward);
  pair_values values = {(point.base + rho.log_sharpness) - (margin->df + 2) * log_secant, u2, u1};
  if (!(wanted & (GPUOPT_WANT_H1 | GPUOPT_WANT_H2))) return values;

  const wide outward = elliptical_residual(&rho, point.inner, point.outer);
  const wide cosine = 1.0 / wide_sqrt(1.0 + inward * inward), lead = t.first.log_secant - t.second.log_secant;
  if (wanted & GPUOPT_WANT_H1) {
    const student_score given = {wide_select(lead >= 0.0, inward, outward) * cosine,
                                 log_secant - wide_min(wide_of(0), lead)};
    values.h1 = student_cdf(conditional, given);
  }
  if (wanted & GPUOPT_WANT_H2) {
    const student_score given = {wide_select(lead >= 0.0, outward, inward) * cosine,
                                 log_secant + wide_max(wide_of(0), lead)};
    values.h2 = student_cdf(conditional, given);
  }
  return values;
}

WIDE_CALLED chance student_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const gpuopt_correlation rho = gpuopt_correlation_of(form->pair.parameters[0]);
  const student_scores t =
      student_two_quantiles(&form->with.student.margin, u1, &form->with.student.conditional, w);
  const student_score first = t.first, residual = t.second;
  const wide second = elliptical_second(&rho, first.sine * wide_exp(-residual.log_secant), residual.sine);
  return student_cdf(&form->with.student.margin,
                     student_score_of(second, first.log_secant + residual.log_secant));
}

#endif

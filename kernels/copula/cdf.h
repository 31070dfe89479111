/* The distribution function of any pair, to a small relative error however small it is. Where there is no
 * closed form, or turning one cancels its digits, it is an integral of something positive.
 */
#ifndef GPUOPT_KERNELS_COPULA_CDF_H
#define GPUOPT_KERNELS_COPULA_CDF_H

#include "copula/lobatto.h"
#include "copula/pair.h"

/* Over ten times what the steepest integrand needs. */
#define CDF_MAX_PANELS 1000
/* exp is 0 from here down. */
#define CDF_UNDERFLOW (-746.0)
/* A closed form counts while it is this share of the terms whose difference it is. */
#define CDF_LEAST_SHARE 1e-4

typedef struct cdf_integrand {
  const gpuopt_pair_form *form;
  double tolerance; /* of the two highest Legendre coefficients on a panel, relative to the integral */
  bool falls;       /* whether it stays negligible once it is */
  /* Gaussian and Student */
  wide log_factor, along, across;
  /* The others */
  chance fixed;
  wide_mask over_first;
} cdf_integrand;

WIDE_INLINE bool cdf_is_elliptical(const gpuopt_pair_form *form) {
  return form->pair.family == GPUOPT_FAMILY_GAUSSIAN || form->pair.family == GPUOPT_FAMILY_STUDENT;
}

/* The derivative of the cdf by x = atanh(rho) (Plackett 1954; Genz 2004 for Student's), which is log-concave.
 */
WIDE_INLINE wide cdf_by_correlation(const cdf_integrand *f, wide x) {
  const wide root = wide_exp(x), square = root * root;
  wide depth = f->along / square + f->across * square;
  if (f->form->pair.family == GPUOPT_FAMILY_STUDENT) {
    const gpuopt_student *margin = &f->form->with.student.margin;
    depth = margin->df * wide_log1p(depth * margin->inverse_df);
  }
  return root / (3.14159265358979323846 * (1.0 + square)) * wide_exp(f->log_factor - 0.5 * depth);
}

/* The derivative of the cdf by the logarithm of one argument. */
WIDE_INLINE wide cdf_by_argument(const cdf_integrand *f, wide x) {
  const chance moving = chance_of_log(x);
  const int wanted =
      (wide_any(f->over_first) ? GPUOPT_WANT_H1 : 0) | (wide_all(f->over_first) ? 0 : GPUOPT_WANT_H2);
  const pair_values values = pair_evaluate(f->form, chance_select(f->over_first, moving, f->fixed),
                                           chance_select(f->over_first, f->fixed, moving), wanted);
  return wide_exp(x + wide_select(f->over_first, values.h1.low, values.h2.low));
}

typedef struct cdf_panel {
  wide area, error;
  wide first, last; /* the integrand at the ends */
} cdf_panel;

/* The rule has nodes at the ends, so no step of an h-function can hide from it. */
WIDE_CALLED cdf_panel cdf_panel_of(const cdf_integrand *f, wide from, wide width) {
  wide mean = wide_of(0), highest = mean, next = mean, first = mean, value = mean;
  for (int k = 0; k < (int)(sizeof lobatto_rule / sizeof lobatto_rule[0]); k++) {
    const wide x = from + lobatto_rule[k].node * width;
    value = cdf_is_elliptical(f->form) ? cdf_by_correlation(f, x) : cdf_by_argument(f, x);
    if (k == 0) first = value;
    mean += lobatto_rule[k].weight * value;
    highest += lobatto_rule[k].last * value;
    next += (lobatto_rule[k].last * (4 * lobatto_rule[k].node - 2)) * value;
  }
  const cdf_panel panel = {wide_abs(width) * mean, wide_abs(width) * (wide_abs(highest) + wide_abs(next)),
                           first, value};
  return panel;
}

/* Adds to `sum` the area between `from` and `to`, panel by panel, each as wide as the last one's error
 * allows. The error may also be what the rounding of x makes it. NaN if that takes too many. */
WIDE_CALLED wide cdf_integrate(const cdf_integrand *f, wide from, wide to, wide sum) {
  wide width = wide_of(1.5);
  wide_mask active = from != to;
  for (int count = 0; count < CDF_MAX_PANELS && wide_any(active); count++) {
    const wide_mask ends = wide_abs(to - from) <= width;
    const wide step = wide_select(ends, to - from, wide_select(to < from, -width, width));
    const cdf_panel panel = cdf_panel_of(f, from, step);
    const wide rounding = 16 * DBL_EPSILON * (1.0 + wide_abs(from)) * wide_max(panel.first, panel.last);
    const wide allowed = f->tolerance * (sum + panel.area + DBL_MIN) + rounding;
    const wide_mask accepted = active & (panel.error <= allowed);
    sum = wide_select(accepted, sum + panel.area, sum);
    from = wide_select(accepted, from + step, from);
    if (f->falls) active = active & wide_not(accepted & (panel.last <= 1e-16 * sum));
    active = active & wide_not(accepted & ends);
    const wide spare = allowed / wide_max(1e-12 * allowed + DBL_TRUE_MIN, panel.error);
    const wide factor = 0.8 * wide_sqrt(wide_sqrt(wide_sqrt(wide_sqrt(spare))));
    width = wide_select(active, wide_abs(step) * wide_max(wide_of(0.125), factor), width);
  }
  return wide_select(active, wide_of(NAN), sum);
}

/* How much the cdf grows from rho = -1, integrated outward from about the integrand's peak. */
WIDE_CALLED wide cdf_elliptical_growth(const gpuopt_pair_form *form, chance u1, chance u2) {
  cdf_integrand f = {form, 1e-11, true, u1.low, u1.low, u1.low, u1, u1.low < u2.low};
  wide first, second;
  if (form->pair.family == GPUOPT_FAMILY_GAUSSIAN) {
    first = normal_quantile(u1);
    second = normal_quantile(u2);
    f.log_factor = -0.25 * (first * first + second * second);
  } else {
    const gpuopt_student *margin = &form->with.student.margin;
    const student_score t1 = student_quantile(margin, u1), t2 = student_quantile(margin, u2);
    const wide far = wide_max(t1.log_secant, t2.log_secant);
    const wide half = 0.5 * wide_expm1(-2.0 * wide_abs(t1.log_secant - t2.log_secant));
    const wide scale = wide_sqrt(margin->df / (1.0 + half));
    first = scale * student_tangent(t1, far);
    second = scale * student_tangent(t2, far);
    f.log_factor = -margin->df * (far + 0.5 * wide_log1p(half));
  }
  f.along = 0.25 * (first + second) * (first + second);
  f.across = 0.25 * (first - second) * (first - second);

  const wide level = wide_max(wide_of(1), wide_sqrt(f.along * f.across));
  const wide peak = 0.5 * wide_log(wide_max(level, f.along) / wide_max(level, f.across));
  const wide end = wide_of(atanh(form->pair.parameters[0])), start = wide_min(end, peak);
  return cdf_integrate(&f, start, end, cdf_integrate(&f, start, start - 60.0, wide_of(0)));
}

/* The integral of an h-function over the lesser argument, in the lanes of `needed`. */
WIDE_CALLED wide cdf_by_quadrature(const gpuopt_pair_form *form, chance u1, chance u2, wide_mask needed) {
  const wide_mask over_first = u1.low < u2.low;
  const cdf_integrand f = {form,   1e-10,  form->pair.rotation != 180,        u1.low,
                           u1.low, u1.low, chance_select(over_first, u2, u1), over_first};
  /* Under positive dependence the cdf is at least u1 u2. */
  const wide start = wide_min(u1.low, u2.low);
  const wide end = wide_max(wide_of(CDF_UNDERFLOW), u1.low + u2.low + CHANCE_NEGLIGIBLE);
  return cdf_integrate(&f, start, wide_select(needed & (end < start), end, start), wide_of(0));
}

WIDE_CALLED wide cdf_rotated(const gpuopt_pair_form *form, chance u1, chance u2) {
  wide value, terms;
  if (form->pair.rotation == 180) {
    const wide log_either = pair_closed_cdf(form, chance_flip(u1), chance_flip(u2)).high;
    const wide either = wide_exp(log_either);
    value = chance_value(u1) + chance_value(u2) - either;
    terms = either * (1.0 - log_either);
  } else {
    const bool quarter = form->pair.rotation == 90;
    const chance kept = quarter ? u2 : u1;
    const wide log_other =
        pair_closed_cdf(form, quarter ? u2 : chance_flip(u2), quarter ? chance_flip(u1) : u1).low;
    const wide whole = chance_value(kept);
    value = -whole * wide_expm1(wide_min(wide_of(0), log_other - kept.low));
    terms = -whole * log_other;
  }
  const wide_mask cancelled = value < CDF_LEAST_SHARE * terms;
  return wide_any(cancelled) ? wide_select(cancelled, cdf_by_quadrature(form, u1, u2, cancelled), value)
                             : value;
}

/* Within the bounds of Frechet and Hoeffding, as far as the chances' rounding tells them. */
WIDE_CALLED wide pair_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const wide most = wide_exp(wide_min(u1.low, u2.low));
  const wide least = wide_max(wide_of(0), most - wide_exp(wide_min(u1.high, u2.high)));
  wide value;
  if (cdf_is_elliptical(form))
    value = least + cdf_elliptical_growth(form, u1, u2);
  else if (form->pair.rotation != 0)
    value = cdf_rotated(form, u1, u2);
  else
    value = chance_value(pair_closed_cdf(form, u1, u2));
  return wide_min(most, wide_max(least, value));
}

#endif

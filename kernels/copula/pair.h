/* Pair copulas of any family and rotation. */
#ifndef GPUOPT_KERNELS_COPULA_PAIR_H
#define GPUOPT_KERNELS_COPULA_PAIR_H

#include "copula/elliptical.h"
#include "copula/frank.h"
#include "copula/tawn.h"

WIDE_INLINE pair_values pair_unrotated(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  switch (form->pair.family) {
  case GPUOPT_FAMILY_INDEPENDENCE: break;
  case GPUOPT_FAMILY_GAUSSIAN: return gaussian_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_STUDENT: return student_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_CLAYTON: return clayton_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_GUMBEL: return gumbel_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_FRANK: return frank_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_JOE: return joe_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_BB1: return bb1_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_BB6: return bb6_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_BB7: return bb7_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_BB8: return bb8_evaluate(form, u1, u2, wanted);
  case GPUOPT_FAMILY_TAWN: return tawn_evaluate(form, u1, u2, wanted);
  }
  return pair_values_plain(u1, u2);
}

/* A rotation flips u1, u2 or both. If it flips only one, it also swaps them. */
WIDE_INLINE bool pair_flips_first(const gpuopt_pair_form *form) {
  return form->pair.rotation == 90 || form->pair.rotation == 180;
}
WIDE_INLINE bool pair_flips_second(const gpuopt_pair_form *form) { return form->pair.rotation >= 180; }
WIDE_INLINE chance pair_flip_if(bool flips, chance u) { return flips ? chance_flip(u) : u; }

/* The values that the GPUOPT_WANT bits of `wanted` name. The rest are arbitrary. */
WIDE_CALLED pair_values pair_evaluate(const gpuopt_pair_form *form, chance u1, chance u2, int wanted) {
  const bool first = pair_flips_first(form), second = pair_flips_second(form), swaps = first != second;
  const chance v1 = pair_flip_if(first, u1), v2 = pair_flip_if(second, u2);
  if (swaps)
    wanted = (wanted & GPUOPT_WANT_LOG_PDF) | (wanted & GPUOPT_WANT_H1 ? GPUOPT_WANT_H2 : 0) |
             (wanted & GPUOPT_WANT_H2 ? GPUOPT_WANT_H1 : 0);
  const pair_values plain = pair_unrotated(form, swaps ? v2 : v1, swaps ? v1 : v2, wanted);
  const pair_values values = {plain.log_pdf, pair_flip_if(second, swaps ? plain.h2 : plain.h1),
                              pair_flip_if(first, swaps ? plain.h1 : plain.h2)};
  return values;
}

WIDE_INLINE wide pair_log_pdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  const bool first = pair_flips_first(form), second = pair_flips_second(form), swaps = first != second;
  const chance v1 = pair_flip_if(first, u1), v2 = pair_flip_if(second, u2);
  return pair_unrotated(form, swaps ? v2 : v1, swaps ? v1 : v2, GPUOPT_WANT_LOG_PDF).log_pdf;
}

WIDE_INLINE chance pair_invert_unrotated(const gpuopt_pair_form *form, bool swaps, chance u1, chance w) {
  const double *parameters = form->pair.parameters;
  switch (form->pair.family) {
  case GPUOPT_FAMILY_INDEPENDENCE: break;
  case GPUOPT_FAMILY_GAUSSIAN: return gaussian_invert(form, u1, w);
  case GPUOPT_FAMILY_STUDENT: return student_invert(form, u1, w);
  case GPUOPT_FAMILY_CLAYTON: return clayton_invert(form, u1, w);
  case GPUOPT_FAMILY_GUMBEL: return gumbel_invert(form, u1, w);
  case GPUOPT_FAMILY_FRANK: return frank_invert(form, u1, w);
  case GPUOPT_FAMILY_JOE: return joe_invert(form, u1, w);
  case GPUOPT_FAMILY_BB1: return bb1_invert(form, u1, w);
  case GPUOPT_FAMILY_BB6: return bb6_invert(form, u1, w);
  case GPUOPT_FAMILY_BB7: return bb7_invert(form, u1, w);
  case GPUOPT_FAMILY_BB8: return bb8_invert(form, u1, w);
  case GPUOPT_FAMILY_TAWN: return tawn_invert(parameters[swaps], parameters[!swaps], parameters[2], u1, w);
  }
  return w;
}

/* The u2 at which h1 is w. On the form of gpuopt_pair_swapped, this inverts h2. */
WIDE_CALLED chance pair_invert(const gpuopt_pair_form *form, chance u1, chance w) {
  const bool first = pair_flips_first(form), second = pair_flips_second(form);
  const chance v2 =
      pair_invert_unrotated(form, first != second, pair_flip_if(first, u1), pair_flip_if(second, w));
  return pair_flip_if(second, v2);
}

/* The cdf without the form's rotation, for any family but the Gaussian and Student's. */
WIDE_CALLED chance pair_closed_cdf(const gpuopt_pair_form *form, chance u1, chance u2) {
  switch (form->pair.family) {
  case GPUOPT_FAMILY_CLAYTON: return clayton_cdf(form, u1, u2);
  case GPUOPT_FAMILY_GUMBEL: return gumbel_cdf(form, u1, u2);
  case GPUOPT_FAMILY_FRANK: return frank_cdf(form, u1, u2);
  case GPUOPT_FAMILY_JOE: return joe_cdf(form, u1, u2);
  case GPUOPT_FAMILY_BB1: return bb1_cdf(form, u1, u2);
  case GPUOPT_FAMILY_BB6: return bb6_cdf(form, u1, u2);
  case GPUOPT_FAMILY_BB7: return bb7_cdf(form, u1, u2);
  case GPUOPT_FAMILY_BB8: return bb8_cdf(form, u1, u2);
  case GPUOPT_FAMILY_TAWN: return tawn_cdf(form, u1, u2);
  default: return chance_of_depth(span_add(span_depth(u1), span_depth(u2)));
  }
}

#endif

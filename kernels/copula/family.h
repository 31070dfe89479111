/* What each family provides, unrotated. For the family NAME:
 *
 *   pair_values NAME_evaluate(form, u1, u2, wanted)    the values that `wanted` names; the rest are arbitrary
 *   chance NAME_invert(form, u1, w)                    the u2 at which h1 is w
 *   chance NAME_cdf(form, u1, u2)                      if it has a closed form
 *
 * They hold for any chances and any form that the host makes, and never give NaN. Every family but
 * Tawn's is symmetric in its arguments; tawn_invert takes the parameters, so that they can be swapped.
 *
 * The closed forms lose about what rounding their chances' logarithms would cost them. A log-density may also
 * be off by some roundings of those logarithms times the parameters, even where it is itself small.
 */
#ifndef GPUOPT_KERNELS_COPULA_FAMILY_H
#define GPUOPT_KERNELS_COPULA_FAMILY_H

#include "copula/constants.h"
#include "copula/form.h"
#include "copula/span.h"

typedef struct pair_values {
  wide log_pdf;
  chance h1; /* P(U2 <= u2 | U1 = u1) */
  chance h2; /* P(U1 <= u1 | U2 = u2) */
} pair_values;

/* Those of independence, which also stand in for values that are not wanted. */
WIDE_INLINE pair_values pair_values_plain(chance u1, chance u2) {
  const pair_values values = {wide_of(0), u2, u1};
  return values;
}

#endif

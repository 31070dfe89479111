/* What each family provides, unrotated. For the family NAME:
 *
 *   pair_values NAME_evaluate(form, u1, u2, wanted)    the values that `wanted` names; the rest are arbitrary
 *   chance NAME_invert(form, u1, w)                    the u2 at which h1 is w
 *
 * They hold for any chances and any parameters that the host accepts, and never give NaN. Every family but
 * Tawn's is symmetric in its arguments.
 */
#ifndef GPUOPT_KERNELS_COPULA_FAMILY_H
#define GPUOPT_KERNELS_COPULA_FAMILY_H

#include "copula/chance.h"
#include "copula/form.h"

typedef struct pair_values {
  wide log_pdf;
  chance h1; /* P(U2 <= u2 | U1 = u1) */
  chance h2; /* P(U1 <= u1 | U2 = u2) */
} pair_values;

#endif

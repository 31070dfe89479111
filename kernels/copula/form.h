/* A pair copula as kernels take it. */
#ifndef GPUOPT_KERNELS_COPULA_FORM_H
#define GPUOPT_KERNELS_COPULA_FORM_H

#include <gpuopt/copula.h>

/* Student's distribution, with what depends on the degrees of freedom alone. */
typedef struct gpuopt_student {
  double df;
} gpuopt_student;

typedef struct gpuopt_pair_form {
  gpuopt_pair pair;
  union {
    double constants[8]; /* each family says what it keeps here */
    struct {
      gpuopt_student margin, conditional; /* with df, and df + 1 */
    } student;
  } with;
} gpuopt_pair_form;

/* What is asked of a pair at a point, as bits. */
enum { GPUOPT_WANT_LOG_PDF = 1, GPUOPT_WANT_H1 = 2, GPUOPT_WANT_H2 = 4 };

#endif

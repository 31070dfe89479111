/* The places in a form's `constants` of what the host computes for the families with a closed form. */
#ifndef GPUOPT_KERNELS_COPULA_CONSTANTS_H
#define GPUOPT_KERNELS_COPULA_CONSTANTS_H

enum {
  GPUOPT_CONSTANT_LOG_DENSITY, /* Clayton, Frank and BB8: the constant term of the log-density */
  GPUOPT_CONSTANT_LENGTH,      /* Frank: |theta|; BB8: -theta log(1 - delta) */
  GPUOPT_CONSTANT_REST,        /* exp(-length) */
  GPUOPT_CONSTANT_FALL         /* 1 - exp(-length) */
};

#endif

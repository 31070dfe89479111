/* Prepares Student's distribution for the kernels. */
#ifndef GPUOPT_COPULA_HOST_STUDENT_H
#define GPUOPT_COPULA_HOST_STUDENT_H

#include "copula/form.h"

gpuopt_student gpuopt_student_of(double df);

#endif

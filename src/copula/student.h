/* Prepares Student's distribution for the kernels. */
#ifndef GPUOPT_COPULA_STUDENT_H
#define GPUOPT_COPULA_STUDENT_H

#include "copula/form.h"

/* For any df from 0.01 to 1e30. */
gpuopt_student gpuopt_student_of(double df);

#endif

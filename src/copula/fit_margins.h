/* Tells whether the columns of a fit's points look continuous and uniform. */
#ifndef GPUOPT_COPULA_FIT_MARGINS_H
#define GPUOPT_COPULA_FIT_MARGINS_H

#include "copula/model.h"

/* Warns once if any column of the checked points does not. `what` starts the message. */
gpuopt_status gpuopt_fit_warn_of_margins(const char *what, const gpuopt_array *points);

#endif

/* Fitting a resumed run to limits that have changed. */
#ifndef GPUOPT_DE_BUDGET_H
#define GPUOPT_DE_BUDGET_H

#include "de/optimizer.h"

/* As in de_settings: max_evaluations leaves out the polish's share. */
typedef struct gpuopt_de_limits {
  int64_t max_evaluations, max_generations;
  double target;
} gpuopt_de_limits;

/* Collective. Changes the islands' states from what they were under the `old` limits. */
gpuopt_status gpuopt_de_apply_limits(gpuopt_de *de, gpuopt_de_limits old);

#endif

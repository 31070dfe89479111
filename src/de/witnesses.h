/* Points whose scores show whether a resumed run still has the same objective.
 *
 * The first witness is the best point, on which the result rests. The others are from the first population,
 * where constraints that hold at the best point are still violated. Each is a score and then the variables.
 */
#ifndef GPUOPT_DE_WITNESSES_H
#define GPUOPT_DE_WITNESSES_H

#include "de/optimizer.h"

static inline double *gpuopt_de_witness(const gpuopt_de *de, int number) {
  return de->witnesses + (size_t)number * (DE_SCORE_WORDS + de->options.dimension);
}

/* After the first generation, on the rank that has the first island. Does not communicate. */
void gpuopt_de_choose_witnesses(gpuopt_de *de);
/* Makes the best point the first witness. */
void gpuopt_de_update_witnesses(gpuopt_de *de);
/* Collective. Scores the witnesses again, and refuses a difference beyond rounding. */
gpuopt_status gpuopt_de_verify_witnesses(gpuopt_de *de, const gpuopt_de_objective *objective);

#endif

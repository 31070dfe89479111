/* The passes of an MMA step over the design. They compute in f64, whatever the design's type.
 *
 * Function 0 is the objective, and the others are the constraints. Steps, distances and gradients are
 * measured in each variable's range, upper - lower.
 */
#ifndef GPUOPT_KERNELS_MMA_KERNELS_H
#define GPUOPT_KERNELS_MMA_KERNELS_H

#include "common/backend.h"

#include <gpuopt/mma.h>

#define GPUOPT_MMA_MAX_FUNCTIONS (GPUOPT_MMA_MAX_CONSTRAINTS + 1)

typedef struct gpuopt_mma_data {
  int64_t count;
  int functions;
  double lower, upper, move;
  const void *lowers, *uppers; /* unless NULL, they take the place of `lower` and `upper` */
  void *x;
  /* The distance from x to either asymptote, with the sign of the last step. 0 until a variable moves. */
  void *asymptotes;
  const void *gradients[GPUOPT_MMA_MAX_FUNCTIONS];
  double scales[GPUOPT_MMA_MAX_FUNCTIONS];      /* of the gradients */
  double multipliers[GPUOPT_MMA_MAX_FUNCTIONS]; /* the objective's is 1 */
} gpuopt_mma_data;

/* A sum over the variables, at the step that is best for the multipliers. With `other` negative, it is the
 * change in the function's approximation; otherwise, how fast that falls as the other's multiplier grows. */
typedef struct gpuopt_mma_sum {
  int function, other;
} gpuopt_mma_sum;

typedef enum gpuopt_mma_fault {
  GPUOPT_MMA_SOUND,
  GPUOPT_MMA_BAD_GRADIENT,
  GPUOPT_MMA_BAD_ASYMPTOTE,
  GPUOPT_MMA_BAD_X
} gpuopt_mma_fault;

typedef struct gpuopt_mma_kernels {
  /* Counts the variables whose bounds are crossed or not finite, and those that have room to move. */
  void (*check_bounds)(gpuopt_queue *queue, const gpuopt_mma_data *data, double result[2]);
  /* Gives the 1-norm of a function's unscaled gradient, and the worst gpuopt_mma_fault. */
  void (*survey)(gpuopt_queue *queue, const gpuopt_mma_data *data, int function, double result[2]);
  void (*measure)(gpuopt_queue *queue, const gpuopt_mma_data *data, const gpuopt_mma_sum sums[3],
                  double result[3]);
  /* Takes the step, moves the asymptotes, and gives the largest change. */
  double (*move)(gpuopt_queue *queue, const gpuopt_mma_data *data);
} gpuopt_mma_kernels;

#endif

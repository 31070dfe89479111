/* A function of a pair or a vine, as a list of steps that a worker runs for each point. Steps pass chances to
 * each other in places, each of which is two slots of the worker's scratch. */
#ifndef GPUOPT_KERNELS_COPULA_STEPS_H
#define GPUOPT_KERNELS_COPULA_STEPS_H

#include "copula/chunk.h"
#include "copula/form.h"

/* An input or output that a step lacks. */
#define GPUOPT_NOWHERE (-1)

/* A step reads all its inputs before it writes an output. */
typedef enum gpuopt_step_kind {
  GPUOPT_STEP_READ,      /* out[0] is the points' column */
  GPUOPT_STEP_WRITE,     /* in[0] is the results' column */
  GPUOPT_STEP_CONDITION, /* out[0] is the cdf of in[0] given in[1], and out[1] the reverse */
  GPUOPT_STEP_DENSITY,   /* the same, and adds the pair's log-density to the point's */
  GPUOPT_STEP_INVERT,    /* out[1] is where its cdf given in[0] is in[1]; out[0] is in[0]'s cdf given that */
  GPUOPT_STEP_CDF,       /* the result is the pair's cdf */
  GPUOPT_STEP_END_LOG_PDF, /* the result is the point's log-density */
  GPUOPT_STEP_END_PDF      /* the result is its density */
} gpuopt_step_kind;

typedef struct gpuopt_step {
  gpuopt_step_kind kind;
  int32_t index; /* of the column, or of the pair's form */
  int32_t in[2], out[2];
} gpuopt_step;

/* The plan of a chunk. The steps follow it, and the forms follow them. */
typedef struct gpuopt_steps {
  int64_t count;
} gpuopt_steps;

struct gpuopt_vine_kernels {
  gpuopt_chunk_kernel *run_steps;
};

#endif

/* Differential evolution on the CPU. A GPU compiles jit/evolution.cu in its place. */
#ifndef GPUOPT_KERNELS_EVOLUTION_KERNELS_H
#define GPUOPT_KERNELS_EVOLUTION_KERNELS_H

#include "common/backend.h"
#include "common/code.h"

#include <math.h>

#include "common/evolution_data.h"

struct gpuopt_program;

typedef struct de_evaluator {
  /* gpuopt_program_run and its program, for DE_RUN. */
  int64_t (*run)(const struct gpuopt_program *program, void *workspace, int count, const double *inputs,
                 double *outputs, uint8_t *outcomes);
  const struct gpuopt_program *program;
  int64_t cost; /* about how many operations an evaluation takes */
  /* For each of the queue's threads: a batch's inputs, then the program's workspace. */
  char *workspace;
  size_t inputs_nbytes, thread_nbytes;
} de_evaluator;

typedef struct gpuopt_evolution_kernels {
  void (*evolve)(gpuopt_queue *queue, const de_job *job, const de_evaluator *evaluator);
} gpuopt_evolution_kernels;

#endif

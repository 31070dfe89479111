/* The CPU backend's state. */
#ifndef GPUOPT_KERNELS_CPU_QUEUE_H
#define GPUOPT_KERNELS_CPU_QUEUE_H

#include "common/backend.h"

/* Bytes of workspace that a kernel may use in each thread. */
#define GPUOPT_CPU_WORKSPACE ((size_t)1 << 19)

struct gpuopt_queue {
  int threads;
  char *workspace; /* threads x GPUOPT_CPU_WORKSPACE bytes, aligned like a block */
  int isa;         /* which variant of the kernels runs */
  char model[96];
};

#endif

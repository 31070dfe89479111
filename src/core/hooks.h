/* Where tests put a device and allocation failures of their own into a context. */
#ifndef GPUOPT_CORE_HOOKS_H
#define GPUOPT_CORE_HOOKS_H

#include "common/backend.h"

typedef struct gpuopt_hooks {
  const gpuopt_backend *gpu;             /* stands in for CUDA, if set before anything has looked for a GPU */
  bool (*refuse_allocation)(void *user); /* asked before each allocation of memory.h, pooled or not */
  void *user;
} gpuopt_hooks;

/* The context's hooks, all NULL at first. */
gpuopt_hooks *gpuopt_context_hooks(gpuopt_context *ctx);

#endif

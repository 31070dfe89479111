/* What a backend provides to compile and run kernels at run time. */
#ifndef GPUOPT_KERNELS_JIT_H
#define GPUOPT_KERNELS_JIT_H

#include "common/backend.h"
#include "common/embedded.h"

/* Owned by its queue. */
typedef struct gpuopt_kernel gpuopt_kernel;

/* A strong hash, which stands for what was hashed. */
typedef struct gpuopt_digest {
  unsigned char bytes[32];
} gpuopt_digest;

typedef struct gpuopt_jit_text {
  char text[768];
} gpuopt_jit_text;

typedef struct gpuopt_jit_job {
  const char *source;
  const gpuopt_embedded_file *headers;
  int architecture;
  /* Called at most once, for the memory that the machine code is written to. It may give NULL. */
  void *(*allocate)(void *user, size_t nbytes);
  void *user;
} gpuopt_jit_job;

typedef struct gpuopt_launch {
  int blocks, threads;
  size_t shared_nbytes; /* dynamic */
  bool cooperative;     /* all blocks are resident at once, and may wait for each other */
} gpuopt_launch;

typedef struct gpuopt_launch_limits {
  int multiprocessors;
  size_t shared_nbytes; /* the most that one block can have */
} gpuopt_launch_limits;

typedef struct gpuopt_jit_backend {
  /* The compiler needs no device. This gives its version and options, or false and why it cannot be used. */
  bool (*identify)(int architecture, gpuopt_jit_text *answer);
  /* GPUOPT_INVALID with the log, GPUOPT_UNSUPPORTED with the reason, or GPUOPT_MEMORY if `allocate` failed.
   */
  gpuopt_status (*compile)(const gpuopt_jit_job *job, gpuopt_jit_text *why);

  int (*architecture)(gpuopt_queue *queue); /* 90 for sm_90 */
  gpuopt_launch_limits (*limits)(gpuopt_queue *queue);
  /* Keeps the kernel under `key` until the queue closes. A refusal is no failure of the queue. */
  gpuopt_status (*load)(gpuopt_queue *queue, const gpuopt_digest *key, const void *image, const char *entry,
                        gpuopt_jit_text *why);
  /* NULL unless it was loaded. */
  gpuopt_kernel *(*find)(gpuopt_queue *queue, const gpuopt_digest *key);
  /* Is done with `argument` when it returns. */
  void (*launch)(gpuopt_queue *queue, gpuopt_kernel *kernel, gpuopt_launch launch, const void *argument);
} gpuopt_jit_backend;

#endif

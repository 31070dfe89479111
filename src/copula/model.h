/* What the three kinds of model share. Each kind's struct starts with a gpuopt_copula. */
#ifndef GPUOPT_COPULA_MODEL_H
#define GPUOPT_COPULA_MODEL_H

#include "copula/chunk.h"
#include "core/array.h"

/* How to compute one function of one model. */
typedef struct gpuopt_plan {
  void *data; /* from gpuopt_host_allocate, without pointers; reaches the kernel as its chunk's `plan` */
  size_t nbytes;
  int64_t slots;      /* of scratch, for each worker */
  double nanoseconds; /* roughly, for a point on one core: this picks the device and the number of threads */
  gpuopt_chunk_kernel *(*kernel)(const gpuopt_kernels *kernels);
} gpuopt_plan;

/* Follows the last gpuopt_copula_function. Its chunks have no points, and n x d results. */
#define GPUOPT_COPULA_SAMPLE ((gpuopt_copula_function)(GPUOPT_COPULA_INVERSE_ROSENBLATT + 1))

/* GPUOPT_UNSUPPORTED if the model lacks the function. `what` ("copula:cdf") starts a message. The caller
 * frees the plan's data, also after a failure. */
typedef gpuopt_status gpuopt_planner(const gpuopt_copula *model, gpuopt_copula_function function,
                                     const char *what, gpuopt_plan *plan);

struct gpuopt_copula {
  gpuopt_object object;
  gpuopt_copula_kind kind;
  int dimension, parameter_count;
  gpuopt_planner *plan;
  void (*destroy)(gpuopt_copula *model); /* frees what the kind holds; may be NULL */
  char exec[24];                         /* empty: the context's */
  gpuopt_array *names;                   /* no rows, only the labels of its columns; or NULL */
  gpuopt_fit_figures figures;
};

/* A zeroed model of `nbytes` whose common part is filled in but for `parameter_count`, `plan` and `destroy`.
 * Refuses a dimension out of range, and a policy that is malformed or forces a missing device. */
gpuopt_status gpuopt_model_new(gpuopt_context *ctx, const char *what, gpuopt_copula_kind kind, int dimension,
                               const char *exec, size_t nbytes, gpuopt_copula **model);
/* Gives `status`, after releasing and clearing *model if that is a failure. */
gpuopt_status gpuopt_model_deliver(gpuopt_status status, gpuopt_copula **model);
/* Sets the figures. `log_prior` is mBICV's term, of which -2 times is added to BIC; 0 but for vines. */
void gpuopt_model_set_fit(gpuopt_copula *model, int64_t observations, double loglik, double log_prior);

#endif

/* Memory that a host and the engine share without copies. Nothing here communicates.
 *
 * Work on a GPU is asynchronous. On a stream of the host's (gpuopt_context_options) it is ordered with the
 * host's own. Otherwise the host finishes its writes before it calls the engine, and calls
 * gpuopt_context_wait before it reads.
 */
#ifndef GPUOPT_BUFFER_H
#define GPUOPT_BUFFER_H

#include <gpuopt/array.h>

/* Numbers without gaps, the first index fastest. */
typedef struct gpuopt_buffer {
  void *data; /* in the device's memory */
  gpuopt_dtype dtype;
  int ndim;
  int64_t shape[GPUOPT_MAX_NDIM];
  const char *device;          /* "cpu", "cuda" (the context's GPU) or "cuda:N"; NULL is "cpu" */
  void (*release)(void *user); /* may be NULL */
  void *user;
} gpuopt_buffer;

/* A plain array that reads and writes the buffer in place. The memory must last until the array's last share
 * ends, which may be a script's. The engine then waits for the device, and calls `release`. After a failure
 * the buffer is still the caller's, and `release` is not called. */
GPUOPT_API gpuopt_status gpuopt_array_wrap(gpuopt_context *ctx, const gpuopt_buffer *buffer,
                                           gpuopt_array **array);

/* The array's own memory on this rank, valid as long as the array; `release` is NULL. A cell field gives this
 * rank's slab. A node field gives (the nodes of a plane) x components x (this rank's planes). */
GPUOPT_API gpuopt_buffer gpuopt_array_buffer(const gpuopt_array *array);

struct DLManagedTensor;

/* The same two for DLPack. Indices keep their order, so a matrix must be column-major: hand over the
 * transpose of a row-major one. On success the array owns `tensor`, and calls its deleter. */
GPUOPT_API gpuopt_status gpuopt_array_from_dlpack(gpuopt_context *ctx, struct DLManagedTensor *tensor,
                                                  gpuopt_array **array);
/* Waits for the device. The tensor holds a share of the array. Its deleter uses the context, so it must not
 * run while another thread does. */
GPUOPT_API gpuopt_status gpuopt_array_to_dlpack(gpuopt_array *array, struct DLManagedTensor **tensor);

#endif

/* Open devices, and the execution policy that chooses among them. */
#ifndef GPUOPT_CORE_DEVICE_H
#define GPUOPT_CORE_DEVICE_H

#include "common/backend.h"
#include "core/context.h"
#include "core/pool.h"

struct gpuopt_comm;

/* Owned by its context. */
typedef struct gpuopt_device {
  gpuopt_context *ctx;
  char name[16];
  const gpuopt_backend *backend;
  gpuopt_queue *queue;
  const gpuopt_kernels *kernels[2]; /* by gpuopt_dtype */

  /* The core's own. */
  gpuopt_pool pool;
  int sharers; /* ranks that draw on its memory, this one included */
  size_t available_at_open;
  const char *absence; /* why it would not open, or NULL */
  bool failure_reported;
} gpuopt_device;

static inline size_t gpuopt_dtype_size(gpuopt_dtype dtype) { return dtype == GPUOPT_F32 ? 4 : 8; }
static inline const char *gpuopt_dtype_name(gpuopt_dtype dtype) {
  return dtype == GPUOPT_F32 ? "f32" : "f64";
}

gpuopt_device *gpuopt_device_host(gpuopt_context *ctx);

/* What "auto" weighs. */
typedef struct gpuopt_demand {
  const char *operation; /* for messages */
  bool gpu_pays;         /* the work is large enough to be faster on a GPU */
  size_t nbytes;         /* device memory it will need on this rank */
} gpuopt_demand;

/* Collective over `comm`, whose ranks all get the same kind of device. "cuda" picks a GPU by local rank. A
 * forced device never falls back; "auto" takes the CPU, with one warning, when the GPU is too small or has
 * failed. */
gpuopt_status gpuopt_device_choose(struct gpuopt_comm *comm, const char *exec, gpuopt_demand demand,
                                   gpuopt_device **device);

/* Does a whole job on `device`, and leaves nothing allocated if it fails. */
typedef gpuopt_status gpuopt_attempt(void *user, gpuopt_device *device);

/* Runs a job of this rank alone, whose inputs lie on `home`, where the policy says. Under "auto", inputs on a
 * GPU stay there, and otherwise the CPU takes over, with one warning, from a GPU that fails or is too small.
 */
gpuopt_status gpuopt_device_attempt(gpuopt_device *home, const char *exec, gpuopt_demand demand,
                                    gpuopt_attempt *attempt, void *user);

/* GPUOPT_DEVICE, with a message, once the device has failed. Does not wait. */
gpuopt_status gpuopt_device_status(gpuopt_device *device);

#endif

/* The inside of a context, and the calls that the core's files make on each other. Not for other layers. */
#ifndef GPUOPT_CORE_INTERNAL_H
#define GPUOPT_CORE_INTERNAL_H

#include "core/comm.h"
#include "core/hooks.h"
#include "core/link.h"

#include <math.h>
#include <stdatomic.h>

#define GPUOPT_MESSAGE_SIZE 1024
#define GPUOPT_REMEMBERED_WARNINGS 1024
#define GPUOPT_TRANSIT_VALUES 65536

struct gpuopt_context {
  int64_t shares; /* the caller's, and one for each object */
  char exec[16];
  int threads;
  double start_seconds;
  atomic_bool stop, stop_polled;
  int deferrals; /* of cancelling */
  gpuopt_hooks hooks;

  char message[GPUOPT_MESSAGE_SIZE];
  bool message_of_failed_device;
  gpuopt_log_function *log;
  void *log_user;
  uint64_t warnings[GPUOPT_REMEMBERED_WARNINGS]; /* a ring of hashes */
  int64_t warning_count;

  gpuopt_comm world, self;
  gpuopt_link link; /* unused with one rank */
  int local_rank, local_ranks;
  double cores; /* this rank's share of the machine's */

  gpuopt_memory_use memory;
  size_t memory_limit;
  size_t unchecked_nbytes; /* taken from the host since it was last asked what it has left */

  gpuopt_device host;
  gpuopt_device *gpus; /* those that are not open have no queue */
  int gpu_count;
  const gpuopt_device *hosts_gpu; /* the one that runs on the host's stream, or NULL */
  bool gpus_counted, fallback_announced;
  const char *gpu_absence;

  /* Where values change type on their way between devices. */
  double (*transit)[GPUOPT_TRANSIT_VALUES]; /* two */
};

/* NaN spreads under every operation. */
static inline double gpuopt_reduce_pair(gpuopt_reduction operation, double a, double b) {
  if (operation == GPUOPT_SUM) return a + b;
  return isnan(b) || (operation == GPUOPT_MIN ? b < a : b > a) ? b : a;
}

/* FNV-1a. */
uint64_t gpuopt_hash_text(const char *text);

gpuopt_status gpuopt_devices_open_host(gpuopt_context *ctx);
/* The number of GPUs that the backend reports. The first call loads the driver. */
int gpuopt_devices_count_gpus(gpuopt_context *ctx);
/* Opens a GPU on first use. GPUOPT_UNAVAILABLE if it is not there or will not open. */
gpuopt_status gpuopt_devices_open_gpu(gpuopt_context *ctx, int index, const char *operation,
                                      gpuopt_device **device);
/* Opens the thread's current GPU, on the host's stream. */
gpuopt_status gpuopt_devices_adopt_stream(gpuopt_context *ctx, const void *stream);
/* Waits for every open GPU, and reports a failure that no call has reported yet. */
gpuopt_status gpuopt_devices_wait(gpuopt_context *ctx);
void gpuopt_devices_close(gpuopt_context *ctx);

/* Gives the device's idle blocks back to its backend. */
void gpuopt_memory_drain(gpuopt_device *device);

#endif

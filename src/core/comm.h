/* Groups of ranks. Calls are collective, and cost nothing in a group of one. */
#ifndef GPUOPT_CORE_COMM_H
#define GPUOPT_CORE_COMM_H

#include "core/device.h"

/* Owned by its context. */
typedef struct gpuopt_comm {
  gpuopt_context *ctx;
  int rank, ranks;
} gpuopt_comm;

gpuopt_comm *gpuopt_comm_world(gpuopt_context *ctx);
gpuopt_comm *gpuopt_comm_self(gpuopt_context *ctx);

/* The exchange behind gpuopt_comm_agree. */
gpuopt_status gpuopt_comm_share_failure(gpuopt_comm *comm, gpuopt_status status);

/* Gives every rank the status and message of the lowest rank that failed. It follows whatever can fail on one
 * rank alone, such as an allocation, before the next message is sent. An allocation that a failed device
 * refused becomes GPUOPT_DEVICE here. */
static inline gpuopt_status gpuopt_comm_agree(gpuopt_comm *comm, gpuopt_status status) {
  const gpuopt_status shared = gpuopt_comm_share_failure(comm, status);
  return shared == GPUOPT_OK ? status : shared; /* shows static analysis that a failure stays one */
}

/* True if `condition` holds on every rank. */
bool gpuopt_comm_all(gpuopt_comm *comm, bool condition);

#define GPUOPT_MAX_RECORD 256

/* Every rank's record of at most GPUOPT_MAX_RECORD bytes, in rank order. Borrowed: good until the next call
 * on the group other than gpuopt_comm_agree and gpuopt_comm_spread. A group of one gives back `mine`. */
const void *gpuopt_comm_records(gpuopt_comm *comm, const void *mine, size_t nbytes);
/* True if every rank gave the same record. */
bool gpuopt_comm_same(gpuopt_comm *comm, const void *mine, size_t nbytes);
/* Copies the host bytes of `root`, of any length, to the other ranks. */
void gpuopt_comm_spread(gpuopt_comm *comm, void *data, size_t nbytes, int root);

#define GPUOPT_MAX_COMBINED 8

/* In one exchange: agrees on the device's status, adds the first `sums` values over the ranks in rank order,
 * and takes the maximum of the next `maxima`. At most GPUOPT_MAX_COMBINED in all. */
gpuopt_status gpuopt_comm_combine(gpuopt_comm *comm, gpuopt_device *device, double *values, int sums,
                                  int maxima);

/* Joins every rank's host bytes, of any length, in rank order. The caller frees *all with gpuopt_host_free.
 */
gpuopt_status gpuopt_comm_concatenate(gpuopt_comm *comm, const void *mine, size_t nbytes, void **all,
                                      size_t *all_nbytes);

/* For planes dealt out in slabs, rank r owning [starts[r], starts[r + 1]), which may be empty: fetches up to
 * `width` planes on either side of this rank's own, from whichever ranks own them, into the memory just
 * before and after `owned`. Planes beyond the ends are not touched, so a width of starts[ranks] completes a
 * whole copy on every rank. It allocates nothing and cannot fail; a failed device still takes part. */
void gpuopt_comm_fetch_planes(gpuopt_comm *comm, gpuopt_device *device, const int64_t *starts,
                              size_t plane_nbytes, int64_t width, void *owned);

#endif

/* Collective operations on a group. The only group of more than one rank is the context's world. */
#include "core/internal.h"
#include "core/memory.h"

#include <assert.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait for the end of a request */

/* MPI counts are ints. */
#define MAX_MESSAGE ((size_t)1 << 30)

gpuopt_comm *gpuopt_comm_world(gpuopt_context *ctx) { return &ctx->world; }
gpuopt_comm *gpuopt_comm_self(gpuopt_context *ctx) { return &ctx->self; }

static void take_minima(gpuopt_comm *comm, int *values, int count) {
  if (comm->ranks == 1) return;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MIN, comm->ctx->link.mpi, &request);
  gpuopt_link_wait(&comm->ctx->link, &request);
}

bool gpuopt_comm_all(gpuopt_comm *comm, bool condition) {
  int holds = condition;
  take_minima(comm, &holds, 1);
  return holds;
}

void gpuopt_comm_spread(gpuopt_comm *comm, void *data, size_t nbytes, int root) {
  if (comm->ranks == 1) return;
  for (size_t done = 0; done < nbytes; done += MAX_MESSAGE) {
    const size_t piece = nbytes - done < MAX_MESSAGE ? nbytes - done : MAX_MESSAGE;
    MPI_Request request;
    MPI_Ibcast((char *)data + done, (int)piece, MPI_BYTE, root, comm->ctx->link.mpi, &request);
    gpuopt_link_wait(&comm->ctx->link, &request);
  }
}

const void *gpuopt_comm_records(gpuopt_comm *comm, const void *mine, size_t nbytes) {
  assert(nbytes <= GPUOPT_MAX_RECORD);
  if (comm->ranks == 1) return mine;
  gpuopt_link_allgather(&comm->ctx->link, mine, nbytes, comm->ctx->link.records);
  return comm->ctx->link.records;
}

bool gpuopt_comm_same(gpuopt_comm *comm, const void *mine, size_t nbytes) {
  const char *records = gpuopt_comm_records(comm, mine, nbytes);
  for (int rank = 0; rank < comm->ranks; rank++)
    if (memcmp(records + (size_t)rank * nbytes, mine, nbytes) != 0) return false;
  return true;
}

gpuopt_status gpuopt_comm_share_failure(gpuopt_comm *comm, gpuopt_status status) {
  gpuopt_context *ctx = comm->ctx;
  if (status == GPUOPT_MEMORY && ctx->message_of_failed_device) status = GPUOPT_DEVICE;
  if (comm->ranks == 1) return status;
  const bool failed = status != GPUOPT_OK;
  int minima[2] = {failed ? comm->rank : comm->ranks, failed};
  take_minima(comm, minima, 2);
  const int first = minima[0], everywhere = minima[1];
  if (first == comm->ranks) return GPUOPT_OK;
  gpuopt_comm_spread(comm, &status, sizeof status, first);
  gpuopt_comm_spread(comm, ctx->message, sizeof ctx->message, first);
  return everywhere ? status : gpuopt_fail(ctx, status, "%s (on rank %d)", ctx->message, first);
}

gpuopt_status gpuopt_comm_combine(gpuopt_comm *comm, gpuopt_device *device, double *values, int sums,
                                  int maxima) {
  const gpuopt_status status = gpuopt_device_status(device);
  if (comm->ranks == 1) return status;
  const int count = sums + maxima;
  assert(count <= GPUOPT_MAX_COMBINED);
  double mine[GPUOPT_MAX_COMBINED + 1];
  for (int i = 0; i < count; i++) mine[i] = values[i];
  mine[count] = status != GPUOPT_OK;

  const double *record = gpuopt_comm_records(comm, mine, (size_t)(count + 1) * sizeof *mine);
  bool failed = false;
  for (int rank = 0; rank < comm->ranks; rank++, record += count + 1) {
    for (int i = 0; i < count; i++)
      values[i] = rank == 0 ? record[i]
                            : gpuopt_reduce_pair(i < sums ? GPUOPT_SUM : GPUOPT_MAX, values[i], record[i]);
    failed |= record[count] != 0;
  }
  return failed ? gpuopt_comm_agree(comm, status) : GPUOPT_OK;
}

gpuopt_status gpuopt_comm_concatenate(gpuopt_comm *comm, const void *mine, size_t nbytes, void **all,
                                      size_t *all_nbytes) {
  *all = NULL;
  *all_nbytes = 0;
  const size_t *lengths = gpuopt_comm_records(comm, &nbytes, sizeof nbytes);
  size_t total = 0;
  for (int rank = 0; rank < comm->ranks; rank++) total += lengths[rank];
  char *joined = gpuopt_host_allocate(comm->ctx, total, 1);
  const gpuopt_status status = gpuopt_comm_agree(comm, joined ? GPUOPT_OK : GPUOPT_MEMORY);
  if (status != GPUOPT_OK) {
    gpuopt_host_free(comm->ctx, joined);
    return status;
  }
  char *part = joined;
  for (int rank = 0; rank < comm->ranks; part += lengths[rank++]) {
    if (rank == comm->rank && nbytes > 0) memcpy(part, mine, nbytes);
    gpuopt_comm_spread(comm, part, lengths[rank], rank);
  }
  *all = joined;
  *all_nbytes = total;
  return GPUOPT_OK;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

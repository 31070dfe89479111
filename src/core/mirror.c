/* Two ranks owe each other equally many planes, so they swap them. Every rank takes its partners in rising
 * order, so the lowest pair that has yet to swap is always ready to. */
#include "core/mirror.h"

#include "core/internal.h"

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait for the end of a request */

static void swap(gpuopt_device *device, int peer, const char *mine, char *theirs, size_t nbytes) {
  const gpuopt_link *link = &device->ctx->link;
  const bool staged = !device->backend->host_memory;
  for (size_t done = 0; done < nbytes; done += GPUOPT_LINK_PIECE) {
    const size_t piece = nbytes - done < GPUOPT_LINK_PIECE ? nbytes - done : GPUOPT_LINK_PIECE;
    char *arriving = staged ? link->staging + GPUOPT_LINK_PIECE : theirs + done;
    MPI_Request receiving, sending;
    MPI_Irecv(arriving, (int)piece, MPI_BYTE, peer, 0, link->mpi, &receiving);
    if (staged) device->backend->download(device->queue, link->staging, mine + done, piece);
    MPI_Isend(staged ? link->staging : mine + done, (int)piece, MPI_BYTE, peer, 0, link->mpi, &sending);
    gpuopt_link_wait(link, &receiving);
    gpuopt_link_wait(link, &sending);
    if (staged) device->backend->upload(device->queue, theirs + done, arriving, piece);
  }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

void gpuopt_comm_fetch_mirror(gpuopt_comm *comm, gpuopt_device *device, const int64_t *starts,
                              size_t plane_nbytes, const void *owned, void *image) {
  const int64_t planes = starts[comm->ranks], first = starts[comm->rank], limit = starts[comm->rank + 1];
  for (int peer = 0; peer < comm->ranks; peer++) {
    /* This rank's planes whose images the peer owns. */
    const int64_t begin = first > planes - starts[peer + 1] ? first : planes - starts[peer + 1];
    const int64_t end = limit < planes - starts[peer] ? limit : planes - starts[peer];
    if (begin >= end) continue;
    const char *mine = (const char *)owned + (size_t)(begin - first) * plane_nbytes;
    char *theirs = (char *)image + (size_t)(limit - end) * plane_nbytes;
    const size_t nbytes = (size_t)(end - begin) * plane_nbytes;
    if (peer == comm->rank)
      device->backend->copy(device->queue, theirs, mine, nbytes);
    else
      swap(device, peer, mine, theirs, nbytes);
  }
}

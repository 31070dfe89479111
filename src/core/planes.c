/* The exchange of planes between slabs.
 *
 * In round d a rank trades with the ranks d below and d above it, a piece at a time. Both ends of a transfer
 * work out its length from `starts`, and all ranks go through rounds and pieces in one order, so none can
 * wait for a message that is not yet due.
 */
#include "core/internal.h"

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait for the end of a request */

/* What remains of one transfer. */
typedef struct lane {
  int peer;
  bool sending;
  char *data; /* device memory */
  size_t nbytes;
} lane;

typedef struct slabs {
  const int64_t *starts;
  int64_t width;
  size_t plane_nbytes;
  int rank;
  char *owned;
} slabs;

/* Adds the transfer of those planes of `owner` that `reader` wants, if there are any. */
static void add_lane(const slabs *split, int owner, int reader, lane *lanes, int *count) {
  const int64_t *starts = split->starts;
  const int64_t lowest = starts[reader] - split->width, highest = starts[reader + 1] + split->width;
  const int64_t begin = starts[owner] > lowest ? starts[owner] : lowest;
  const int64_t end = starts[owner + 1] < highest ? starts[owner + 1] : highest;
  if (begin >= end) return;
  const bool sending = owner == split->rank;
  lanes[(*count)++] =
      (lane){.peer = sending ? reader : owner,
             .sending = sending,
             .data = split->owned + (begin - starts[split->rank]) * (int64_t)split->plane_nbytes,
             .nbytes = (size_t)(end - begin) * split->plane_nbytes};
}

static size_t next_piece(const lane *transfer) {
  return transfer->nbytes < GPUOPT_LINK_PIECE ? transfer->nbytes : GPUOPT_LINK_PIECE;
}

/* Moves the next piece of every lane, all in flight together. True if more remain. */
static bool move_pieces(gpuopt_device *device, lane *lanes, int count) {
  const gpuopt_link *link = &device->ctx->link;
  const bool staged = !device->backend->host_memory;
  MPI_Request requests[GPUOPT_LINK_LANES];
  for (int i = 0; i < count; i++) {
    const size_t piece = next_piece(&lanes[i]);
    if (piece == 0) continue;
    char *buffer = staged ? link->staging + (size_t)i * GPUOPT_LINK_PIECE : lanes[i].data;
    if (lanes[i].sending) {
      if (staged) device->backend->download(device->queue, buffer, lanes[i].data, piece);
      MPI_Isend(buffer, (int)piece, MPI_BYTE, lanes[i].peer, 0, link->mpi, &requests[i]);
    } else {
      MPI_Irecv(buffer, (int)piece, MPI_BYTE, lanes[i].peer, 0, link->mpi, &requests[i]);
    }
  }
  bool more = false;
  for (int i = 0; i < count; i++) {
    const size_t piece = next_piece(&lanes[i]);
    if (piece == 0) continue;
    gpuopt_link_wait(link, &requests[i]);
    if (staged && !lanes[i].sending)
      device->backend->upload(device->queue, lanes[i].data, link->staging + (size_t)i * GPUOPT_LINK_PIECE,
                              piece);
    lanes[i].data += piece;
    lanes[i].nbytes -= piece;
    more |= lanes[i].nbytes > 0;
  }
  return more;
}

void gpuopt_comm_fetch_planes(gpuopt_comm *comm, gpuopt_device *device, const int64_t *starts,
                              size_t plane_nbytes, int64_t width, void *owned) {
  const int rank = comm->rank;
  const slabs split = {starts, width, plane_nbytes, rank, owned};
  for (int below = rank - 1, above = rank + 1;; below--, above++) {
    const bool reaches_below = below >= 0 && starts[rank] - starts[below + 1] < width;
    const bool reaches_above = above < comm->ranks && starts[above] - starts[rank + 1] < width;
    if (!reaches_below && !reaches_above) return;
    /* Receives come first, so that a message finds its buffer waiting. */
    lane lanes[GPUOPT_LINK_LANES];
    int count = 0;
    if (reaches_below) add_lane(&split, below, rank, lanes, &count);
    if (reaches_above) add_lane(&split, above, rank, lanes, &count);
    if (reaches_below) add_lane(&split, rank, below, lanes, &count);
    if (reaches_above) add_lane(&split, rank, above, lanes, &count);
    while (move_pieces(device, lanes, count)) continue;
  }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

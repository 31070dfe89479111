/* A context's connection to MPI. Not for other layers. */
#ifndef GPUOPT_CORE_LINK_H
#define GPUOPT_CORE_LINK_H

#include "core/device.h"

#include <mpi.h>

/* Planes travel in pieces of this size, so that a GPU's can pass through fixed buffers on the host. */
#define GPUOPT_LINK_PIECE ((size_t)4 << 20)
/* A piece to and from a rank on either side. */
#define GPUOPT_LINK_LANES 4

typedef struct gpuopt_link {
  MPI_Comm mpi;
  MPI_Comm aside;   /* for the meetings of rejoin.h */
  int64_t meetings; /* so far */
  bool expected;    /* the rank has yet to come to the next */
  bool awaited;     /* in a collective call that it has left out, so it comes to no more meetings */
  uint64_t machine; /* the same for the ranks of one machine */
  int patience;     /* polls before a wait starts to yield the core */
  char *staging;    /* GPUOPT_LINK_LANES x GPUOPT_LINK_PIECE */
  char *records;    /* ranks x GPUOPT_MAX_RECORD */
  gpuopt_wait_function *wait;
  void *wait_user;
} gpuopt_link;

/* Collective. Joins the ranks and finds this one's place on its machine. */
gpuopt_status gpuopt_link_open(gpuopt_context *ctx, const void *mpi_comm);
void gpuopt_link_close(gpuopt_context *ctx);
/* Lets a GPU pin the buffers that its messages pass through. */
void gpuopt_link_pin(gpuopt_device *device);

/* Polls and yields. MPI's own waits spin, which costs a time slice each where ranks outnumber cores. */
void gpuopt_link_wait(const gpuopt_link *link, MPI_Request *request);
/* In a wait: tells a rank that asks from gpuopt_rejoin that this one will not come. */
void gpuopt_link_answer(const gpuopt_link *link, double waited);
/* MPI complains of those that were never received. */
void gpuopt_link_drop_notes(const gpuopt_link *link);
/* `all` receives every rank's `nbytes`, which must come to less than 2 GiB. */
void gpuopt_link_allgather(const gpuopt_link *link, const void *mine, size_t nbytes, void *all);

#endif

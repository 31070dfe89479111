/* Ends MPI, for the programs that started it. */
#ifndef GPUOPT_CLI_FINALIZE_H
#define GPUOPT_CLI_FINALIZE_H

#include <errno.h>
#include <mpi.h>
#include <time.h>

/* Collective over `everyone`, which is MPI_COMM_WORLD or a duplicate to be freed.
 *
 * MPICH 4.0 on UCX over TCP asks each peer to confirm what it was sent, and then stops answering. A
 * rank that confirms while still in an earlier call therefore waits for ever in its own MPI_Finalize. The
 * pause lets every rank leave the barrier before any asks. */
static inline void finalize_mpi(MPI_Comm everyone) {
  int ranks;
  MPI_Comm_size(everyone, &ranks);
  MPI_Barrier(everyone);
  if (everyone != MPI_COMM_WORLD) MPI_Comm_free(&everyone);
  struct timespec pause = {.tv_nsec = 50000000};
  while (ranks > 1 && nanosleep(&pause, &pause) != 0 && errno == EINTR) {
  }
  MPI_Finalize();
}

#endif

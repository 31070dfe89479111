/* A failed rank that has waited for a while asks the others, and any that has long been in a collective call
 * answers. Each note holds the number of its meeting, so late ones do no harm. */
#include "core/rejoin.h"

#include "core/internal.h"

#include <time.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait for the end of a request */

#define SECONDS_TO_ASK 1.0
#define SECONDS_TO_ANSWER 2.0

enum { QUESTION, ANSWER };

/* The sender of the next note about this meeting, or -1. */
static int receive(const gpuopt_link *link, int tag) {
  for (;;) {
    int waiting;
    int64_t meeting;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, link->aside, &waiting, &status);
    if (!waiting) return -1;
    MPI_Recv(&meeting, 1, MPI_INT64_T, status.MPI_SOURCE, tag, link->aside, MPI_STATUS_IGNORE);
    if (meeting == link->meetings) return status.MPI_SOURCE;
  }
}

void gpuopt_link_answer(const gpuopt_link *link, double waited) {
  if (waited < SECONDS_TO_ANSWER || !link->expected) return;
  const int asker = receive(link, QUESTION);
  if (asker >= 0) MPI_Send(&link->meetings, 1, MPI_INT64_T, asker, ANSWER, link->aside);
}

void gpuopt_link_drop_notes(const gpuopt_link *link) {
  while (receive(link, QUESTION) >= 0 || receive(link, ANSWER) >= 0) continue;
}

static bool wait_unless_answered(const gpuopt_context *ctx, MPI_Request *request) {
  const gpuopt_link *link = &ctx->link;
  const double start = MPI_Wtime();
  const struct timespec pause = {.tv_nsec = 100000000};
  for (bool asked = false; receive(link, ANSWER) < 0; nanosleep(&pause, NULL)) {
    int done;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    if (done) return true;
    if (link->wait) link->wait(link->wait_user, MPI_Wtime() - start);
    if (asked || MPI_Wtime() - start < SECONDS_TO_ASK) continue;
    for (int rank = 0; rank < ctx->world.ranks; rank++)
      if (rank != ctx->world.rank) MPI_Send(&link->meetings, 1, MPI_INT64_T, rank, QUESTION, link->aside);
    asked = true;
  }
  return false;
}

bool gpuopt_rejoin(gpuopt_context *ctx, bool failed) {
  if (ctx->world.ranks == 1) return true;
  gpuopt_link *link = &ctx->link;
  if (link->awaited) return false;
  MPI_Request request;
  MPI_Ibarrier(link->aside, &request);
  link->expected = false;
  if (failed)
    link->awaited = !wait_unless_answered(ctx, &request);
  else
    gpuopt_link_wait(link, &request);
  link->expected = true;
  link->meetings++;
  return !link->awaited;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Joins the ranks, and shares each machine's cores among those on it. */
#include "core/link.h"

#include "core/internal.h"
#include "core/turn.h"
#include "cpu/system.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it takes only MPI_Wait for the end of a request */

/* With a core to itself a rank polls for some tens of microseconds first, as a yield is a system call. */
enum { PATIENCE = 256, PINNABLE_ALIGNMENT = 65536 };

#define SECONDS_BETWEEN_REPORTS 0.2

static void poll_until_done(const gpuopt_link *link, MPI_Request *request) {
  double start = MPI_Wtime(), reported = 0;
  for (int patience = link->patience;;) {
    int done;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    if (done) return;
    if (patience > 0) {
      patience--;
      continue;
    }
    sched_yield();
    const double waited = MPI_Wtime() - start;
    if (waited < reported + SECONDS_BETWEEN_REPORTS) continue;
    reported = waited;
    gpuopt_link_answer(link, waited);
    if (link->wait) link->wait(link->wait_user, waited);
  }
}

void gpuopt_link_wait(const gpuopt_link *link, MPI_Request *request) {
  const int paused = gpuopt_turn_pause();
  poll_until_done(link, request);
  gpuopt_turn_resume(paused);
}

void gpuopt_link_allgather(const gpuopt_link *link, const void *mine, size_t nbytes, void *all) {
  MPI_Request request;
  MPI_Iallgather(mine, (int)nbytes, MPI_BYTE, all, (int)nbytes, MPI_BYTE, link->mpi, &request);
  gpuopt_link_wait(link, &request);
}

/* Where a rank runs. */
typedef struct seat {
  uint64_t machine;
  cpu_set_t cores;
} seat;

_Static_assert(sizeof(seat) <= GPUOPT_MAX_RECORD, "seats are exchanged as records");

static seat find_seat(void) {
  char name[256] = "";
  (void)gethostname(name, sizeof name - 1);
  seat mine = {.machine = gpuopt_hash_text(name)};
  if (sched_getaffinity(0, sizeof mine.cores, &mine.cores) != 0) {
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    for (int core = 0; core < online && core < CPU_SETSIZE; core++) CPU_SET(core, &mine.cores);
  }
  return mine;
}

/* Each core counts for the ranks that may run on it in equal parts, so bound ranks keep theirs whole. */
static void share_machine(gpuopt_context *ctx) {
  const seat mine = find_seat();
  const seat *seats = gpuopt_comm_records(&ctx->world, &mine, sizeof mine);
  ctx->link.machine = mine.machine;
  int users[CPU_SETSIZE] = {0};
  for (int rank = 0; rank < ctx->world.ranks; rank++) {
    if (seats[rank].machine != mine.machine) continue;
    ctx->local_ranks++;
    ctx->local_rank += rank < ctx->world.rank;
    for (int core = 0; core < CPU_SETSIZE; core++) users[core] += CPU_ISSET(core, &seats[rank].cores) != 0;
  }
  double cores = 1e-6; /* so that six thirds make two */
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &mine.cores)) cores += 1.0 / users[core];
  ctx->cores = fmin(cores, gpuopt_system_cpu_quota("") / ctx->local_ranks);
}

static bool mpi_is_running(void) {
  int initialized, finalized;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized && !finalized;
}

static gpuopt_status connect_ranks(gpuopt_context *ctx, MPI_Comm parent) {
  int ranks;
  MPI_Comm_size(parent, &ranks);
  if (ranks == 1) return GPUOPT_OK;
  gpuopt_link *link = &ctx->link;
  MPI_Request request;
  MPI_Comm_idup(parent, &link->mpi, &request);
  gpuopt_link_wait(link, &request);
  /* No rank can go on after a lost message, least of all with what its buffer happens to hold. */
  MPI_Comm_set_errhandler(link->mpi, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_idup(link->mpi, &link->aside, &request);
  gpuopt_link_wait(link, &request);
  link->expected = true;
  MPI_Comm_rank(link->mpi, &ctx->world.rank);
  ctx->world.ranks = ranks;
  link->staging = aligned_alloc(PINNABLE_ALIGNMENT, GPUOPT_LINK_LANES * GPUOPT_LINK_PIECE);
  link->records = malloc((size_t)ranks * GPUOPT_MAX_RECORD);
  const gpuopt_status status =
      link->staging && link->records
          ? GPUOPT_OK
          : gpuopt_fail(ctx, GPUOPT_MEMORY, "context: there is no memory for messages");
  return gpuopt_comm_agree(&ctx->world, status);
}

gpuopt_status gpuopt_link_open(gpuopt_context *ctx, const void *mpi_comm) {
  const bool running = mpi_is_running();
  const MPI_Comm parent = mpi_comm ? *(const MPI_Comm *)mpi_comm : MPI_COMM_WORLD;
  if (mpi_comm && !running)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "context: mpi_comm is given but MPI is not running; call MPI_Init first");
  if (parent == MPI_COMM_NULL)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "context: mpi_comm is MPI_COMM_NULL; give one that this rank is in");
  const gpuopt_status status = running ? connect_ranks(ctx, parent) : GPUOPT_OK;
  if (status != GPUOPT_OK) return status;
  share_machine(ctx);
  ctx->link.patience = ctx->cores >= 1 ? PATIENCE : 0;
  return GPUOPT_OK;
}

/* MPI_Comm_free is collective in name only: MPICH and Open MPI send nothing, and wait for nobody. */
void gpuopt_link_close(gpuopt_context *ctx) {
  if (ctx->world.ranks > 1 && mpi_is_running()) {
    gpuopt_link_drop_notes(&ctx->link);
    MPI_Comm_free(&ctx->link.aside);
    MPI_Comm_free(&ctx->link.mpi);
  }
  free(ctx->link.staging);
  free(ctx->link.records);
}

void gpuopt_link_pin(gpuopt_device *device) {
  char *staging = device->ctx->link.staging;
  if (staging && device->backend->pin)
    device->backend->pin(device->queue, staging, GPUOPT_LINK_LANES * GPUOPT_LINK_PIECE);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

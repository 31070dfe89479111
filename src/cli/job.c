/* Ranks may end at different times, or one may end while the others wait for it in a collective call. So they
 * tell each other through notes on a communicator of their own, and never by a collective call. */
#include "job.h"

#include "finalize.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* How long a failed rank waits for the others to fail too, and a waiting rank for one that has left. */
#define PATIENCE_SECONDS 2.0
#define ABANDONED_SECONDS 5.0
#define STUCK_SECONDS 3.0
#define REMEMBERED_WARNINGS 1024

enum { TAG_WARNING, TAG_FAREWELL, TAG_PROBE };

typedef struct farewell {
  bool received;
  job_ending ending;
  int code;
  uint64_t message_hash; /* 0 without a message */
} farewell;

static struct {
  MPI_Comm comm;
  int rank, ranks;
  bool quiet;
  bool (*asked_to_end)(void); /* NULL where signals end the process by themselves */
  farewell *farewells;        /* by rank */
  int departed;               /* how many have been received */
  double first_departure;
  double last_probe; /* seconds into the present wait */
  uint64_t warnings[REMEMBERED_WARNINGS];
  size_t warning_count;
} job;

static void fail_to_start(void) {
  perror("gpuopt: cannot start");
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void job_join(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_dup(MPI_COMM_WORLD, &job.comm);
  MPI_Comm_rank(job.comm, &job.rank);
  MPI_Comm_size(job.comm, &job.ranks);
  job.farewells = calloc(job.ranks, sizeof *job.farewells);
  if (!job.farewells) fail_to_start();
}

void job_start(bool quiet, bool (*asked_to_end)(void)) {
  job_join();
  job.quiet = quiet;
  job.asked_to_end = asked_to_end;
  if (job.rank > 0 && !freopen("/dev/null", "w", stdout)) fail_to_start();
  /* Whole lines, so that results keep their order with progress and survive an abort. */
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
}

int job_ranks(void) { return job.ranks; }

/* FNV-1a. */
static uint64_t hash(const char *text) {
  uint64_t value = 0xcbf29ce484222325;
  for (; *text; text++) value = (value ^ (unsigned char)*text) * 0x100000001b3;
  return value;
}

static void show_warning_once(const char *message) {
  uint64_t key = hash(message);
  for (size_t i = 0; i < job.warning_count && i < REMEMBERED_WARNINGS; i++)
    if (job.warnings[i] == key) return;
  job.warnings[job.warning_count++ % REMEMBERED_WARNINGS] = key;
  fprintf(stderr, "gpuopt: warning: %s\n", message);
}

static void pause_for(long milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

/* The launcher needs a moment to pass on what has been printed. */
static _Noreturn void abort_job(int code) {
  fflush(NULL);
  pause_for(200);
  MPI_Abort(MPI_COMM_WORLD, code);
  _exit(code);
}

static void send_probe(int origin) {
  MPI_Send(&origin, 1, MPI_INT, job.rank + 1 < job.ranks ? job.rank + 1 : 0, TAG_PROBE, job.comm);
}

/* Only ranks that have long been waiting pass a probe on. If it comes full circle, none is at work. */
static void receive_probe(int source, double waited) {
  int origin;
  MPI_Recv(&origin, 1, MPI_INT, source, TAG_PROBE, job.comm, MPI_STATUS_IGNORE);
  if (waited < STUCK_SECONDS) return;
  if (origin != job.rank) {
    send_probe(origin);
    return;
  }
  fputs("gpuopt: asked to stop, but the ranks wait for each other; all must make the same collective calls\n",
        stderr);
  abort_job(EXIT_FAILURE);
}

/* Short enough that MPI sends it at once, without waiting for rank 0. */
typedef char warning_note[1024];

/* `waited` is how long this rank has been in a collective call. */
static void receive_notes(double waited) {
  for (;;) {
    int waiting;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &waiting, &status);
    if (!waiting) return;
    int source = status.MPI_SOURCE;
    if (status.MPI_TAG == TAG_WARNING) {
      warning_note text;
      MPI_Recv(text, sizeof text, MPI_CHAR, source, TAG_WARNING, job.comm, MPI_STATUS_IGNORE);
      show_warning_once(text);
    } else if (status.MPI_TAG == TAG_PROBE) {
      receive_probe(source, waited);
    } else {
      MPI_Recv(&job.farewells[source], sizeof(farewell), MPI_BYTE, source, TAG_FAREWELL, job.comm,
               MPI_STATUS_IGNORE);
      if (job.departed++ == 0) job.first_departure = MPI_Wtime();
    }
  }
}

void job_log(void *user, gpuopt_log_level level, const char *message) {
  (void)user;
  if (level == GPUOPT_LOG_WARNING) {
    warning_note text;
    snprintf(text, sizeof text, "%s", message);
    if (job.rank == 0)
      show_warning_once(text);
    else
      MPI_Send(text, (int)strlen(text) + 1, MPI_CHAR, 0, TAG_WARNING, job.comm);
  } else if (job.rank == 0) {
    receive_notes(0);
    if (!job.quiet) fprintf(stderr, "%s\n", message);
  }
}

static int first_departed_rank(void) {
  int rank = 0;
  while (!job.farewells[rank].received) rank++;
  return rank;
}

/* The pauses double, so that probes do not pile up at a rank that is merely slow. */
static void probe_if_due(double waited) {
  if (waited < STUCK_SECONDS) job.last_probe = 0;
  if (!job.asked_to_end || !job.asked_to_end()) return;
  if (waited < STUCK_SECONDS || waited < 2 * job.last_probe) return;
  job.last_probe = waited;
  send_probe(job.rank);
}

void job_watch(void *user, double seconds) {
  (void)user;
  receive_notes(seconds);
  probe_if_due(seconds);
  /* The lowest rank still present speaks first. A rank that failed ends the job itself, sooner. */
  if (job.departed == 0) return;
  int lower_present = 0;
  for (int rank = 0; rank < job.rank; rank++) lower_present |= !job.farewells[rank].received;
  double patience = ABANDONED_SECONDS + lower_present * PATIENCE_SECONDS;
  if (seconds < patience || MPI_Wtime() - job.first_departure < patience) return;

  int rank = first_departed_rank();
  const farewell *gone = &job.farewells[rank];
  fprintf(stderr,
          "gpuopt: rank %d %s while rank %d waits for it; all ranks must make the same collective calls\n",
          rank, gone->ending == JOB_EXITED ? "called os.exit" : "ended the script", job.rank);
  abort_job(gone->ending == JOB_EXITED ? gone->code : EXIT_FAILURE);
}

/* Whether all ranks ended within `seconds`. */
static bool wait_for_all(double seconds) {
  double start = MPI_Wtime();
  for (receive_notes(0); job.departed < job.ranks; receive_notes(0)) {
    if (MPI_Wtime() - start > seconds) return false;
    pause_for(1);
  }
  return true;
}

/* Prints this rank's message unless a lower rank has the same. Returns whether it left that to another. */
static bool report(const char *message) {
  if (!message) return false;
  int sharing = 0;
  for (int rank = 0; rank < job.ranks; rank++) {
    if (job.farewells[rank].message_hash != hash(message)) continue;
    if (rank < job.rank) return true;
    sharing++;
  }
  if (sharing == job.ranks)
    fprintf(stderr, "gpuopt: %s\n", message);
  else
    fprintf(stderr, "gpuopt: rank %d: %s\n", job.rank, message);
  return false;
}

int job_leave(job_ending ending, int code, const char *message) {
  fflush(NULL);
  farewell own = {true, ending, code, message ? hash(message) : 0};
  job.farewells[job.rank] = own;
  job.departed++;
  for (int rank = 0; rank < job.ranks; rank++)
    if (rank != job.rank) MPI_Send(&own, sizeof own, MPI_BYTE, rank, TAG_FAREWELL, job.comm);

  bool together = wait_for_all(code == 0 ? INFINITY : PATIENCE_SECONDS);
  bool left_to_another = report(message);
  if (!together) {
    if (left_to_another) sleep((unsigned)PATIENCE_SECONDS);
    abort_job(code);
  }

  /* The launcher mixes the bits of differing codes, so all ranks take the first that is not 0. */
  for (int rank = job.ranks - 1; rank >= 0; rank--)
    if (job.farewells[rank].code != 0) code = job.farewells[rank].code;
  finalize_mpi(job.comm);
  return code;
}

void job_end(job_ending ending, int code, const char *message) { exit(job_leave(ending, code, message)); }

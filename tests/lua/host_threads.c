/* A host with two contexts in two threads, which cancels runs, and perhaps has a decimal comma.
 *
 *     test_host_threads [--mpi | LOCALE FOLDER_OF_LOCALES]
 */
#include "cli/finalize.h"
#include "host_support.h"

#include <locale.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 4 };

static const char *const runs[] = {"mma", "compiled", "copulas", "write", "read"};

typedef struct worker {
  host host;
  const char *stem;
  double results[COUNT(runs)];
} worker;

static void *repeat_runs(void *user) {
  const worker *self = user;
  /* The checkpoints that another locale wrote. */
  EXPECT(host_run(self->host, "read", self->stem) == self->results[COUNT(runs) - 1]);
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < COUNT(runs); i++)
      EXPECT(host_run(self->host, runs[i], self->stem) == self->results[i]);
  return NULL;
}

static void two_contexts_work_at_once(const void *const communicators[2], const char *locale) {
  worker workers[2] = {{host_open(communicators[0]), "first-", {0}},
                       {host_open(communicators[1]), "second-", {0}}};
  for (int k = 0; k < 2; k++)
    for (int i = 0; i < COUNT(runs); i++)
      workers[k].results[i] = host_run(workers[k].host, runs[i], workers[k].stem);
  EXPECT(setlocale(LC_ALL, locale));
  pthread_t threads[2];
  for (int k = 0; k < 2; k++) EXPECT(pthread_create(&threads[k], NULL, repeat_runs, &workers[k]) == 0);
  for (int k = 0; k < 2; k++) pthread_join(threads[k], NULL);
  for (int k = 0; k < 2; k++) host_close(workers[k].host);
}

/* The pause makes it likely that the run has begun, but the outcome is the same if not. */
static void *request_stop(void *ctx) {
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  gpuopt_context_request_stop(ctx);
  return NULL;
}

static void another_thread_cancels_each_solver(void) {
  static const char *const endless[] = {"endless_fits", "endless_design", "endless_evolution"};
  const host self = host_open(NULL);
  const double expected = host_run(self, "copulas", "");
  for (int i = 0; i < COUNT(endless); i++) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, request_stop, self.ctx) == 0);
    EXPECT(host_run(self, endless[i], "") == 1);
    pthread_join(thread, NULL);
    EXPECT(gpuopt_context_stop_polled(self.ctx) == (i > 0)); /* a fit promises nothing for later */
    gpuopt_context_clear_stop(self.ctx);
    EXPECT(host_run(self, "copulas", "") == expected);
  }
  host_close(self);
}

static void settings_and_messages_have_decimal_points(void) {
  setenv("GPUOPT_MEMORY_LIMIT", "1.5GB", 1);
  gpuopt_context *ctx = host_context(NULL);
  gpuopt_copula *model;
  EXPECT(gpuopt_copula_new_multivariate(ctx, &(gpuopt_multivariate){GPUOPT_FAMILY_FRANK, 3, .theta = -1.5},
                                        NULL, &model) == GPUOPT_INVALID);
  EXPECT(strstr(gpuopt_context_message(ctx), "-1.5"));
  gpuopt_context_release(ctx);
}

/* Each process writes the files of one context, and waits for those of the other. */
static void two_groups_work_at_once(void) {
  int provided, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  EXPECT(provided == MPI_THREAD_MULTIPLE);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  two_contexts_work_at_once((const void *[]){NULL, &reversed}, "C");
  MPI_Comm_free(&reversed);
  finalize_mpi(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "--mpi") == 0) {
    two_groups_work_at_once();
    return EXIT_SUCCESS;
  }
  /* Not in the environment at the start: glibc leaks a copy when a library's constructor makes a locale. */
  if (argc > 2) setenv("LOCPATH", argv[2], 1);
  two_contexts_work_at_once((const void *[]){NULL, NULL}, argc > 1 ? argv[1] : "C");
  EXPECT(argc == 1 || strcmp(localeconv()->decimal_point, ",") == 0);
  another_thread_cancels_each_solver();
  settings_and_messages_have_decimal_points();
  return EXIT_SUCCESS;
}

/* Makes one job of the stock interpreters that mpirun or srun has started. */
#include "lua/launcher.h"

#include "cli/job.h"

#include <mpi.h>
#include <stdlib.h>

static bool was_launched(void) { return getenv("PMI_RANK") || getenv("PMI_PORT") || getenv("PMIX_RANK"); }

/* Only the exit status tells a module that the script failed: lua_close looks the same either way. */
static void leave(int status, void *unused) {
  (void)unused;
  int finalized;
  MPI_Finalized(&finalized);
  if (!finalized) job_leave(JOB_FINISHED, status & 0xff, NULL);
}

void launcher_join(gpuopt_context_options *options) {
  static bool joined;
  int initialized;
  MPI_Initialized(&initialized);
  if (!initialized && was_launched()) {
    job_join();
    on_exit(leave, NULL);
    joined = true;
  }
  if (!joined) return;
  options->log = job_log;
  options->wait = job_watch;
}

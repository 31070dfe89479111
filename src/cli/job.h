/* The processes that run one command: how they start, share stderr, and end together. There is one job in a
 * process. */
#ifndef GPUOPT_CLI_JOB_H
#define GPUOPT_CLI_JOB_H

#include <gpuopt/core.h>

/* Starts MPI. */
void job_join(void);
/* The same, and silences stdout on all ranks but the first. Once `asked_to_end` holds, ranks that all wait
 * for each other end the job. */
void job_start(bool quiet, bool (*asked_to_end)(void));
int job_ranks(void);

/* For the context. Shows rank 0's progress, and each warning once, whichever ranks raise it. */
gpuopt_log_function job_log;
/* For the context. Ends the job if this rank waits for one that has left. */
gpuopt_wait_function job_watch;

typedef enum job_ending {
  JOB_FINISHED, /* the command ran to its end, or failed */
  JOB_EXITED    /* the script called os.exit */
} job_ending;

/* Ends this process with the others. `message`, unless NULL, is printed once however many ranks share it.
 * With a code of 0 it waits for ranks that still work; any other code ends them within seconds. */
_Noreturn void job_end(job_ending ending, int code, const char *message);
/* The same for a process that is exiting already. Unless it aborts the job, it returns the job's code. */
int job_leave(job_ending ending, int code, const char *message);

#endif

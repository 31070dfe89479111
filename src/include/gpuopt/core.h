/* Contexts, errors, devices and communication.
 *
 * Rules for the whole interface:
 * - A call that can fail returns a status and leaves its message on the context. It never prints or exits.
 * - An object comes back through the last parameter, which is NULL after a failure. The caller owns it and
 *   ends that with the type's one release function, which accepts NULL and never communicates. Objects keep
 *   alive whatever they need, the context included, so they may be released in any order.
 * - A collective call is made by every rank with the same arguments, and fails on all of them or on none.
 * - Take a struct of options from its defaults function, or zero it if it has none, and set members by name.
 *   Later versions may add members to any struct, under a new soname: recompile, and the source still holds.
 * - Pointers are to host memory, except in buffer.h, and indices count from 0.
 * - A context and its objects serve one thread at a time. Different contexts may work in different threads at
 *   once. If they have several ranks, MPI must provide MPI_THREAD_MULTIPLE, and contexts that are made at the
 *   same time need different communicators. They take turns in HDF5; unless that is built thread-safe, the
 *   host must not call it meanwhile.
 * - Files have decimal points, whatever the host's locale.
 * - `exec` is an execution policy: "auto", "cpu", "cuda", "cuda:N" or "metal". NULL means the context's.
 */
#ifndef GPUOPT_CORE_H
#define GPUOPT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GPUOPT_API extern "C" __attribute__((visibility("default")))
#else
#define GPUOPT_API extern __attribute__((visibility("default")))
#endif

#define GPUOPT_VERSION "0.1.0"

typedef enum gpuopt_status {
  GPUOPT_OK = 0,
  GPUOPT_INVALID,     /* bad input */
  GPUOPT_UNAVAILABLE, /* no such device */
  GPUOPT_UNSUPPORTED, /* the device or the build cannot do this */
  GPUOPT_DEVICE,      /* the device failed */
  GPUOPT_MEMORY,
  GPUOPT_IO,
  GPUOPT_NUMERICAL,
  GPUOPT_CANCELLED /* by gpuopt_context_request_stop, with no result */
} gpuopt_status;

typedef enum gpuopt_dtype { GPUOPT_F32 = 0, GPUOPT_F64 = 1 } gpuopt_dtype;

typedef enum gpuopt_reduction { GPUOPT_SUM, GPUOPT_MIN, GPUOPT_MAX } gpuopt_reduction;

/* The library's version, which may be newer than the GPUOPT_VERSION a program was compiled with. */
GPUOPT_API const char *gpuopt_version(void);
/* "ok", "invalid", "unavailable", "unsupported", "device", "memory", "io", "numerical" or "cancelled". */
GPUOPT_API const char *gpuopt_status_name(gpuopt_status status);

/* Contexts */

typedef struct gpuopt_context gpuopt_context;

typedef enum gpuopt_log_level { GPUOPT_LOG_PROGRESS, GPUOPT_LOG_WARNING } gpuopt_log_level;

/* Receives one line, without its newline, on the rank that logs it. */
typedef void gpuopt_log_function(void *user, gpuopt_log_level level, const char *message);

/* Called a few times a second while this rank waits for others, with the length of the wait so far. It lets a
 * host notice that a rank has gone. It must not use the context. */
typedef void gpuopt_wait_function(void *user, double seconds);

/* All zeros gives the defaults. */
typedef struct gpuopt_context_options {
  const void *mpi_comm;     /* points to an MPI_Comm; NULL: MPI_COMM_WORLD if MPI is running, else one rank */
  const char *exec;         /* default policy; NULL: $GPUOPT_EXEC, else "auto" */
  int threads;              /* 0: $OMP_NUM_THREADS, else this rank's share of the machine's cores */
  size_t memory_limit;      /* bytes this rank may hold; 0: $GPUOPT_MEMORY_LIMIT, else what the machine has */
  gpuopt_log_function *log; /* NULL: progress and warnings are dropped */
  void *log_user;
  gpuopt_wait_function *wait; /* may be NULL */
  void *wait_user;
  /* NULL, or points to a cudaStream_t of the calling thread's current GPU, which must outlive the context.
   * "cuda" and "auto" then mean that GPU, and all work on it goes to the stream. */
  const void *cuda_stream;
} gpuopt_context_options;

/* Collective. `options` may be NULL. Unlike other constructors it gives an object after a failure too (NULL
 * only if there was no memory for one), good for gpuopt_context_message and gpuopt_context_release alone. */
GPUOPT_API gpuopt_status gpuopt_context_new(const gpuopt_context_options *options, gpuopt_context **ctx);
/* Takes one more share of the context, to be released in its turn. Returns `ctx`. */
GPUOPT_API gpuopt_context *gpuopt_context_retain(gpuopt_context *ctx);
GPUOPT_API void gpuopt_context_release(gpuopt_context *ctx);
/* The last failure's message, valid until the next call on the context. Accepts NULL. */
GPUOPT_API const char *gpuopt_context_message(const gpuopt_context *ctx);
/* Collective. Sets the default policy; fails if it forces a device that is not there. */
GPUOPT_API gpuopt_status gpuopt_context_set_exec(gpuopt_context *ctx, const char *exec);
GPUOPT_API const char *gpuopt_context_exec(const gpuopt_context *ctx);
GPUOPT_API int gpuopt_context_threads(const gpuopt_context *ctx);
/* Hands a line to the log function. */
GPUOPT_API void gpuopt_context_log(gpuopt_context *ctx, gpuopt_log_level level, const char *message);
/* Waits until the work given to this rank's devices is done. */
GPUOPT_API gpuopt_status gpuopt_context_wait(gpuopt_context *ctx);
/* Wall seconds since the context was made, after waiting for its devices. */
GPUOPT_API gpuopt_status gpuopt_context_clock(gpuopt_context *ctx, double *seconds);

/* Asks long runs to stop at their next safe point. Safe in a signal handler and from any thread.
 * - Differential evolution and Lua's topopt.minimize finish their iteration, write their checkpoint, and
 *   give their result with the reason "interrupted". Nothing that their callbacks call is cancelled.
 * - Elsewhere, copula fits and Kendall's tau on this rank, and gpuopt_cg without a preconditioner, fail with
 *   GPUOPT_CANCELLED.
 * - Other calls, multigrid solves among them, run to their end, so that a result can still be saved. */
GPUOPT_API void gpuopt_context_request_stop(gpuopt_context *ctx);
/* Withdraws this rank's request, which otherwise stays. Call it between runs, on each rank that had one. */
GPUOPT_API void gpuopt_context_clear_stop(gpuopt_context *ctx);
/* Collective. True once any rank has been asked to stop. */
GPUOPT_API bool gpuopt_context_stop_requested(gpuopt_context *ctx);
/* True once this rank has been asked to stop. For work that involves no other rank. */
GPUOPT_API bool gpuopt_context_stop_pending(gpuopt_context *ctx);
/* Whether either of the two has been called, so that a request may be heeded. Safe in a signal handler. */
GPUOPT_API bool gpuopt_context_stop_polled(const gpuopt_context *ctx);

/* Bytes held by this rank's objects, host and device together. */
typedef struct gpuopt_memory_use {
  size_t used, peak;
} gpuopt_memory_use;

GPUOPT_API gpuopt_memory_use gpuopt_context_memory(const gpuopt_context *ctx);

/* Devices */

typedef struct gpuopt_device_info {
  char name[16];         /* "cpu" or "cuda:N" */
  char description[128]; /* the model, and for the CPU the instruction set in use */
  size_t memory_total, memory_available;
} gpuopt_device_info;

/* The devices this rank can use. The CPU is the first. */
GPUOPT_API int gpuopt_device_count(gpuopt_context *ctx);
GPUOPT_API gpuopt_status gpuopt_device_describe(gpuopt_context *ctx, int index, gpuopt_device_info *info);
/* Why no GPU is listed, or NULL if one is. */
GPUOPT_API const char *gpuopt_device_absence(gpuopt_context *ctx);

/* Communication among the context's ranks. All but the first two are collective. */

GPUOPT_API int gpuopt_comm_rank(const gpuopt_context *ctx);
GPUOPT_API int gpuopt_comm_ranks(const gpuopt_context *ctx);
GPUOPT_API gpuopt_status gpuopt_comm_barrier(gpuopt_context *ctx);
/* In place, combined in rank order, so every rank gets the same bits. NaN spreads under every operation. */
GPUOPT_API gpuopt_status gpuopt_comm_allreduce(gpuopt_context *ctx, double *values, int64_t count,
                                               gpuopt_reduction operation);
GPUOPT_API gpuopt_status gpuopt_comm_broadcast(gpuopt_context *ctx, void *data, size_t nbytes, int root);
/* Every rank gives `nbytes`; `all` receives ranks x nbytes, in rank order. */
GPUOPT_API gpuopt_status gpuopt_comm_allgather(gpuopt_context *ctx, const void *mine, size_t nbytes,
                                               void *all);

#endif

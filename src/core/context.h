/* Errors, warnings and counted objects, as the layers above the core use them. */
#ifndef GPUOPT_CORE_CONTEXT_H
#define GPUOPT_CORE_CONTEXT_H

#include <gpuopt/core.h>

#define GPUOPT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void gpuopt_set_message(gpuopt_context *ctx, const char *format, ...) GPUOPT_PRINTF(2);
/* Leaves a message ("operation: offending value; remedy") and gives `status`. The last message may be among
 * the arguments. */
#define gpuopt_fail(ctx, status, ...) (gpuopt_set_message(ctx, __VA_ARGS__), (status))

/* Logs a warning on this rank. The same text is logged once a context, however often it is raised. */
void gpuopt_warn(gpuopt_context *ctx, const char *format, ...) GPUOPT_PRINTF(2);

/* Whether this rank has been asked to stop, for work that then fails. Unlike gpuopt_context_stop_pending, it
 * does not promise the host that later requests will be heeded. Safe from any thread. */
bool gpuopt_is_cancelled(const gpuopt_context *ctx);
gpuopt_status gpuopt_fail_cancelled(gpuopt_context *ctx, const char *what);

/* A monotonic clock that, unlike gpuopt_context_clock, waits for no device. */
double gpuopt_wall_seconds(void);

/* The first member of every object that the interface hands out. It keeps the context alive. */
typedef struct gpuopt_object {
  gpuopt_context *ctx;
  int64_t shares;
  void (*destroy)(void *object); /* frees what the object holds, half-built or whole, but not the object */
} gpuopt_object;

/* A zeroed object of `nbytes` with one share, or NULL with a message for GPUOPT_MEMORY. */
void *gpuopt_object_new(gpuopt_context *ctx, size_t nbytes, void (*destroy)(void *object));
/* Both accept NULL. */
void *gpuopt_object_retain(const void *object);
void gpuopt_object_release(void *object);

#endif

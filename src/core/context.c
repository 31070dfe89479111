/* A context's life, and its settings from the options and the environment. */
#include "core/deferral.h"
#include "core/internal.h"
#include "core/numerals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { MAX_THREADS = 4096 };

const char *gpuopt_version(void) { return GPUOPT_VERSION; }

double gpuopt_wall_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* NULL if the variable is unset or empty. */
static const char *environment(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static gpuopt_status choose_threads(gpuopt_context *ctx, int threads) {
  if (threads < 0 || threads > MAX_THREADS)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "context: threads is %d; use 1 to %d, or 0 for the default",
                       threads, MAX_THREADS);
  const char *text = environment("OMP_NUM_THREADS");
  if (threads == 0 && text) {
    const long first = strtol(text, NULL, 10); /* the rest of a list is for nested regions */
    if (first < 1 || first > MAX_THREADS)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "context: OMP_NUM_THREADS is \"%s\"; use 1 to %d", text,
                         MAX_THREADS);
    threads = (int)first;
  }
  ctx->threads = threads > 0 ? threads : ctx->cores >= 1 ? (int)ctx->cores : 1;
  return GPUOPT_OK;
}

/* "1e9", "512M", "2GB" or "2GiB". As in messages, a GB is 1e9 bytes. 0 if the text is none of these. */
static double parse_bytes(const char *text) {
  static const char prefixes[] = "KMGT";
  char *unit;
  locale_t hosts = gpuopt_numerals_begin();
  double nbytes = strtod(text, &unit);
  gpuopt_numerals_end(hosts);
  unit += strspn(unit, " ");
  const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
  if (prefix) {
    const bool binary = unit[1] == 'i';
    for (const char *step = prefixes; step <= prefix; step++) nbytes *= binary ? 1024 : 1000;
    unit += binary ? 2 : 1;
  }
  return !*unit || strcasecmp(unit, "B") == 0 ? nbytes : 0;
}

static gpuopt_status choose_memory_limit(gpuopt_context *ctx, size_t limit) {
  const char *text = environment("GPUOPT_MEMORY_LIMIT");
  ctx->memory_limit = limit > 0 ? limit : SIZE_MAX;
  if (limit > 0 || !text) return GPUOPT_OK;
  const double nbytes = parse_bytes(text);
  if (!(nbytes >= 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "context: GPUOPT_MEMORY_LIMIT is \"%s\"; give bytes, as in 500000000, 500MB or 2GiB",
                       text);
  if (nbytes < (double)SIZE_MAX) ctx->memory_limit = (size_t)nbytes;
  return GPUOPT_OK;
}

/* The part of the set-up that each rank does alone. */
static gpuopt_status configure(gpuopt_context *ctx, const gpuopt_context_options *options) {
  gpuopt_status status = choose_threads(ctx, options->threads);
  if (status == GPUOPT_OK) status = choose_memory_limit(ctx, options->memory_limit);
  if (status != GPUOPT_OK) return status;
  ctx->transit = malloc(2 * sizeof *ctx->transit);
  if (!ctx->transit) return gpuopt_fail(ctx, GPUOPT_MEMORY, "context: there is no memory for its buffers");
  status = gpuopt_devices_open_host(ctx);
  return status || !options->cuda_stream ? status : gpuopt_devices_adopt_stream(ctx, options->cuda_stream);
}

gpuopt_status gpuopt_context_new(const gpuopt_context_options *options, gpuopt_context **result) {
  static const gpuopt_context_options defaults = {0};
  if (!options) options = &defaults;
  gpuopt_context *ctx = *result = calloc(1, sizeof *ctx);
  if (!ctx) return GPUOPT_MEMORY;
  ctx->shares = 1;
  ctx->start_seconds = gpuopt_wall_seconds();
  atomic_init(&ctx->stop, false);
  atomic_init(&ctx->stop_polled, false);
  ctx->log = options->log;
  ctx->log_user = options->log_user;
  ctx->link.wait = options->wait;
  ctx->link.wait_user = options->wait_user;
  ctx->world = ctx->self = (gpuopt_comm){.ctx = ctx, .rank = 0, .ranks = 1};

  gpuopt_status status = gpuopt_link_open(ctx, options->mpi_comm);
  if (status == GPUOPT_OK) status = gpuopt_comm_agree(&ctx->world, configure(ctx, options));
  if (status != GPUOPT_OK) return status;
  const char *exec = options->exec ? options->exec : environment("GPUOPT_EXEC");
  return gpuopt_context_set_exec(ctx, exec ? exec : "auto");
}

gpuopt_context *gpuopt_context_retain(gpuopt_context *ctx) {
  ctx->shares++;
  return ctx;
}

void gpuopt_context_release(gpuopt_context *ctx) {
  if (!ctx || --ctx->shares > 0) return;
  gpuopt_devices_close(ctx); /* first, since a GPU may have pinned the link's buffers */
  gpuopt_link_close(ctx);
  free(ctx->transit);
  free(ctx);
}

gpuopt_hooks *gpuopt_context_hooks(gpuopt_context *ctx) { return &ctx->hooks; }

int gpuopt_context_threads(const gpuopt_context *ctx) { return ctx->threads; }

gpuopt_status gpuopt_context_wait(gpuopt_context *ctx) { return gpuopt_devices_wait(ctx); }

gpuopt_status gpuopt_context_clock(gpuopt_context *ctx, double *seconds) {
  const gpuopt_status status = gpuopt_devices_wait(ctx);
  *seconds = gpuopt_wall_seconds() - ctx->start_seconds;
  return status;
}

void gpuopt_context_request_stop(gpuopt_context *ctx) { atomic_store(&ctx->stop, true); }

void gpuopt_context_clear_stop(gpuopt_context *ctx) { atomic_store(&ctx->stop, false); }

void gpuopt_defer_cancelling(gpuopt_context *ctx, bool defer) { ctx->deferrals += defer ? 1 : -1; }

bool gpuopt_is_deferring(const gpuopt_context *ctx) { return ctx->deferrals > 0; }

bool gpuopt_is_cancelled(const gpuopt_context *ctx) {
  return !gpuopt_is_deferring(ctx) && atomic_load(&ctx->stop);
}

gpuopt_status gpuopt_fail_cancelled(gpuopt_context *ctx, const char *what) {
  return gpuopt_fail(ctx, GPUOPT_CANCELLED, "%s: cancelled by a request to stop", what);
}

bool gpuopt_context_stop_pending(gpuopt_context *ctx) {
  atomic_store(&ctx->stop_polled, true);
  return atomic_load(&ctx->stop);
}

bool gpuopt_context_stop_polled(const gpuopt_context *ctx) { return atomic_load(&ctx->stop_polled); }

bool gpuopt_context_stop_requested(gpuopt_context *ctx) {
  return !gpuopt_comm_all(&ctx->world, !gpuopt_context_stop_pending(ctx));
}

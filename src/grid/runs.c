#include "grid/runs.h"

#include "core/memory.h"

#include <string.h>

static int64_t end_of(gpuopt_run run) { return run.start + run.count; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

void gpuopt_runs_free(gpuopt_context *ctx, gpuopt_runs *runs) {
  gpuopt_host_free(ctx, runs->items);
  *runs = (gpuopt_runs){0};
}

static gpuopt_status resize(gpuopt_context *ctx, gpuopt_runs *runs, int64_t capacity) {
  gpuopt_run *items = gpuopt_host_resize(ctx, runs->items, capacity, sizeof *items);
  if (!items) return GPUOPT_MEMORY;
  runs->items = items;
  runs->capacity = capacity;
  return GPUOPT_OK;
}

static gpuopt_status reserve(gpuopt_context *ctx, gpuopt_runs *runs, int64_t count) {
  return count <= runs->capacity ? GPUOPT_OK : resize(ctx, runs, 15 + count + runs->capacity / 2);
}

gpuopt_status gpuopt_runs_trim(gpuopt_context *ctx, gpuopt_runs *runs) {
  return runs->count == runs->capacity ? GPUOPT_OK : resize(ctx, runs, runs->count);
}

gpuopt_status gpuopt_runs_append(gpuopt_context *ctx, gpuopt_runs *runs, gpuopt_run run) {
  if (run.count <= 0) return GPUOPT_OK;
  gpuopt_run *last = runs->count > 0 ? &runs->items[runs->count - 1] : NULL;
  if (last && end_of(*last) == run.start && last->value == run.value) {
    last->count += run.count;
    return GPUOPT_OK;
  }
  if (reserve(ctx, runs, runs->count + 1)) return GPUOPT_MEMORY;
  runs->items[runs->count++] = run;
  return GPUOPT_OK;
}

/* Moves `next` to the first run that ends after `position`, and lowers `limit` to where the list next
 * changes. Gives that run if it covers `position`. */
static const gpuopt_run *covering(const gpuopt_runs *runs, int64_t *next, int64_t position, int64_t *limit) {
  while (*next < runs->count && end_of(runs->items[*next]) <= position) ++*next;
  if (*next == runs->count) return NULL;
  const gpuopt_run *run = &runs->items[*next];
  *limit = smaller(*limit, run->start > position ? run->start : end_of(*run));
  return run->start > position ? NULL : run;
}

typedef enum overlap { ADD, REPLACE, KEEP } overlap;

/* Replaces the runs from `first` up to `end` by `others`, which it may take over. */
static gpuopt_status splice(gpuopt_context *ctx, gpuopt_runs *runs, int64_t first, int64_t end,
                            gpuopt_runs *others) {
  const int64_t after = runs->count - end;
  if (first + after == 0) {
    const gpuopt_runs old = *runs;
    *runs = *others;
    *others = old;
    return GPUOPT_OK;
  }
  if (reserve(ctx, runs, first + others->count + after)) return GPUOPT_MEMORY;
  memmove(runs->items + first + others->count, runs->items + end, after * sizeof *runs->items);
  for (int64_t r = 0; r < others->count; r++) runs->items[first + r] = others->items[r];
  runs->count = first + others->count + after;
  return GPUOPT_OK;
}

/* Changes only the runs from `first` up to `end`. */
static gpuopt_status combine(gpuopt_context *ctx, gpuopt_runs *runs, int64_t first, int64_t end,
                             const gpuopt_runs *more, overlap rule) {
  const gpuopt_runs head = {runs->items, end, end};
  gpuopt_runs merged = {0};
  gpuopt_status status = GPUOPT_OK;
  for (int64_t position = 0, next[2] = {first, 0}; status == GPUOPT_OK && position < INT64_MAX;) {
    int64_t limit = INT64_MAX;
    const gpuopt_run *under = covering(&head, &next[0], position, &limit);
    const gpuopt_run *over = covering(more, &next[1], position, &limit);
    const double value =
        (over && rule != KEEP ? over->value : 0) + (under && (rule != REPLACE || !over) ? under->value : 0);
    if (rule == KEEP ? under && over : under || over)
      status = gpuopt_runs_append(ctx, &merged, (gpuopt_run){position, limit - position, value});
    position = limit;
  }
  if (status == GPUOPT_OK) status = splice(ctx, runs, first, end, &merged);
  gpuopt_runs_free(ctx, &merged);
  return status;
}

/* Runs that `more` neither overlaps nor touches are left alone, so that a long list of small regions is
 * cheap. */
gpuopt_status gpuopt_runs_merge(gpuopt_context *ctx, gpuopt_runs *runs, const gpuopt_runs *more, bool add) {
  if (more->count == 0) return GPUOPT_OK;
  int64_t first = 0;
  gpuopt_runs_contain(runs, more->items[0].start - 1, &first);
  int64_t end = first;
  while (end < runs->count && runs->items[end].start <= end_of(more->items[more->count - 1])) end++;
  return combine(ctx, runs, first, end, more, add ? ADD : REPLACE);
}

gpuopt_status gpuopt_runs_keep(gpuopt_context *ctx, gpuopt_runs *runs, const gpuopt_runs *where) {
  return combine(ctx, runs, 0, runs->count, where, KEEP);
}

int64_t gpuopt_runs_size(const gpuopt_runs *runs) {
  int64_t size = 0;
  for (int64_t r = 0; r < runs->count; r++) size += runs->items[r].count;
  return size;
}

double gpuopt_runs_total(const gpuopt_runs *runs) {
  double total = 0;
  for (int64_t r = 0; r < runs->count; r++) total += runs->items[r].value * (double)runs->items[r].count;
  return total;
}

bool gpuopt_runs_contain(const gpuopt_runs *runs, int64_t index, int64_t *hint) {
  /* Finds the first run that ends after `index`, among the few around the hint if it is there. */
  int64_t low = *hint, high = *hint + 4;
  if (low > 0 && end_of(runs->items[low - 1]) > index) low = 0;
  if (high >= runs->count || end_of(runs->items[high]) <= index) high = runs->count;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (end_of(runs->items[middle]) <= index)
      low = middle + 1;
    else
      high = middle;
  }
  *hint = low;
  return low < runs->count && runs->items[low].start <= index;
}

enum { BATCH_RUNS = 4096 };

/* Sends the `count` short runs that were cut last. */
static void upload_batch(const gpuopt_local_runs *local, const gpuopt_short_run *batch, int64_t count) {
  const gpuopt_device *device = local->space.device;
  if (batch && count > 0)
    device->backend->upload(device->queue, local->items + (local->count - count), batch,
                            count * sizeof *batch);
}

/* Counts this rank's short runs, and unless `batch` is NULL stores them on the device by way of it. */
static void cut_short(gpuopt_local_runs *local, const gpuopt_runs *runs, gpuopt_short_run *batch) {
  const int64_t first = local->space.starts[local->space.comm->rank] * local->space.plane_size;
  local->count = local->size = 0;
  for (int64_t r = 0; r < runs->count; r++) {
    const gpuopt_run run = runs->items[r];
    const int64_t end = smaller(end_of(run) - first, local->space.count);
    for (int64_t start = run.start > first ? run.start - first : 0; start < end; start += GPUOPT_SHORT_RUN) {
      const int64_t count = smaller(GPUOPT_SHORT_RUN, end - start);
      if (batch) batch[local->count % BATCH_RUNS] = (gpuopt_short_run){start, local->size, run.value, count};
      local->size += count;
      if (++local->count % BATCH_RUNS == 0) upload_batch(local, batch, BATCH_RUNS);
    }
  }
  upload_batch(local, batch, local->count % BATCH_RUNS);
}

gpuopt_status gpuopt_local_runs_init(gpuopt_local_runs *local, const gpuopt_space *space,
                                     const gpuopt_runs *runs) {
  gpuopt_device *device = space->device;
  *local = (gpuopt_local_runs){.space = *space};
  cut_short(local, runs, NULL);
  if (local->count == 0) return GPUOPT_OK;
  gpuopt_short_run *batch =
      gpuopt_host_allocate(device->ctx, smaller(local->count, BATCH_RUNS), sizeof *batch);
  local->items = batch ? gpuopt_block_allocate(device, local->count * sizeof *batch) : NULL;
  if (local->items) cut_short(local, runs, batch);
  gpuopt_host_free(device->ctx, batch);
  return local->items ? GPUOPT_OK : GPUOPT_MEMORY;
}

void gpuopt_local_runs_free(gpuopt_local_runs *local) {
  if (local->items) gpuopt_block_free(local->space.device, local->items);
  *local = (gpuopt_local_runs){0};
}

#define RUN_KERNEL(local, name, ...)                                                                         \
  (local)->space.kernels->runs->name((local)->space.device->queue, (local)->items, (local)->count,           \
                                     __VA_ARGS__)

void gpuopt_local_runs_assign(const gpuopt_local_runs *local, void *vector) {
  gpuopt_local_runs_assign_above(local, 0, vector);
}

void gpuopt_local_runs_assign_above(const gpuopt_local_runs *local, double base, void *vector) {
  if (local->count > 0) RUN_KERNEL(local, assign, 1, base, vector);
}

void gpuopt_local_runs_fill(const gpuopt_local_runs *local, double value, void *vector) {
  if (local->count > 0) RUN_KERNEL(local, assign, 0, value, vector);
}

void gpuopt_local_runs_add(const gpuopt_local_runs *local, void *vector) {
  if (local->count > 0) RUN_KERNEL(local, add, vector);
}

double gpuopt_local_runs_dot(const gpuopt_local_runs *local, const void *vector) {
  return local->count > 0 ? RUN_KERNEL(local, dot, vector) : 0;
}

double gpuopt_local_runs_diagonal(const gpuopt_local_runs *local, const void *x, const void *v, void *y) {
  return local->count > 0 ? RUN_KERNEL(local, diagonal, x, v, y) : 0;
}

void gpuopt_local_runs_pack(const gpuopt_local_runs *local, const void *vector, void *packed) {
  if (local->count > 0) RUN_KERNEL(local, pack, vector, packed, NULL);
}

void gpuopt_local_runs_take(const gpuopt_local_runs *local, void *vector, void *packed) {
  if (local->count > 0) RUN_KERNEL(local, pack, vector, packed, vector);
}

void gpuopt_local_runs_unpack(const gpuopt_local_runs *local, const void *packed, void *vector, void *also) {
  if (local->count > 0) RUN_KERNEL(local, unpack, packed, vector, also);
}

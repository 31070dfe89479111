/* Counts, limits and pools the engine's memory. */
#include "core/memory.h"

#include "core/internal.h"
#include "cpu/system.h"

#include <stdio.h>
#include <stdlib.h>

/* Asking Linux what is left reads several files, so it is done once in this many bytes. */
#define CHECK_INTERVAL ((size_t)16 << 20)
/* More than any machine has, and far from overflowing a sum of sizes. */
#define MAX_NBYTES 0x1p56
#define MAX_BORROW_RATIO 4

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static size_t left_of(size_t budget, size_t spent) { return budget > spent ? budget - spent : 0; }

/* What is available */

/* What the device itself has left for this rank, idle blocks not counted. A rank is promised its share of
 * what was free at the start, however early the others took theirs, or its share of what is free now. */
static size_t device_room(gpuopt_device *device) {
  gpuopt_device_info info;
  device->backend->describe(device->queue, &info);
  const size_t sharers = (size_t)device->sharers, held = device->pool.live_nbytes + device->pool.idle_nbytes;
  const size_t promised = left_of(device->available_at_open / sharers, held);
  const size_t fair = info.memory_available / sharers;
  const size_t room = smaller(info.memory_available, promised > fair ? promised : fair);
  return device->backend->host_memory ? smaller(room, gpuopt_system_address_space()) : room;
}

static size_t limit_room(const gpuopt_context *ctx) { return left_of(ctx->memory_limit, ctx->memory.used); }

size_t gpuopt_memory_available(gpuopt_device *device) {
  const size_t idle = device->pool.idle_nbytes;
  return smaller(smaller(device_room(device), SIZE_MAX - idle) + idle, limit_room(device->ctx));
}

typedef struct byte_text {
  char text[64];
} byte_text;

static byte_text format_bytes(double nbytes) {
  static const char *const units[] = {"kB", "MB", "GB", "TB", "PB"};
  double scaled = nbytes / 1000;
  int unit = 0;
  for (; unit < 4 && scaled >= 999.5; unit++) scaled /= 1000;
  byte_text result;
  if (nbytes < 1000 || nbytes > MAX_NBYTES)
    snprintf(result.text, sizeof result.text, "%.4g bytes", nbytes);
  else
    snprintf(result.text, sizeof result.text, "%.3g %s (%.0f bytes)", scaled, units[unit], nbytes);
  return result;
}

/* `what` may be NULL. Returns NULL, for allocators to pass on. */
static void *report_shortage(gpuopt_device *device, double nbytes, const char *what) {
  gpuopt_context *ctx = device->ctx;
  const size_t available = gpuopt_memory_available(device);
  if (gpuopt_device_status(device) != GPUOPT_OK) return NULL;
  const char *remedy =
      available == limit_room(ctx) ? "raise the memory limit" : "spread it over more machines";
  gpuopt_set_message(ctx, "%s%sneeds %s of memory on %s, but %s are available%s; use a smaller size, or %s",
                     what ? what : "an allocation ", what ? ": " : "", format_bytes(nbytes).text,
                     device->name, format_bytes((double)available).text,
                     ctx->world.ranks > 1 ? " to this rank" : "", remedy);
  return NULL;
}

gpuopt_status gpuopt_memory_require(gpuopt_device *device, double nbytes, const char *what) {
  if (nbytes <= (double)gpuopt_memory_available(device)) return GPUOPT_OK;
  report_shortage(device, nbytes, what);
  return device->backend->failure(device->queue) ? GPUOPT_DEVICE : GPUOPT_MEMORY;
}

/* Accounts */

gpuopt_memory_use gpuopt_context_memory(const gpuopt_context *ctx) { return ctx->memory; }

static void count_taken(gpuopt_device *device, size_t nbytes) {
  gpuopt_pool *pool = &device->pool;
  gpuopt_memory_use *memory = &device->ctx->memory;
  pool->live_nbytes += nbytes;
  memory->used += nbytes;
  if (pool->live_nbytes > pool->peak_nbytes) pool->peak_nbytes = pool->live_nbytes;
  if (memory->used > memory->peak) memory->peak = memory->used;
}

static void count_returned(gpuopt_device *device, size_t nbytes) {
  device->pool.live_nbytes -= nbytes;
  device->ctx->memory.used -= nbytes;
}

static void evict_oldest(gpuopt_device *device) {
  device->backend->deallocate(device->queue, gpuopt_pool_take_oldest(&device->pool).address);
}

void gpuopt_memory_drain(gpuopt_device *device) {
  while (device->pool.idle_count > 0) evict_oldest(device);
}

static bool permitted(gpuopt_context *ctx, double nbytes) {
  if (ctx->hooks.refuse_allocation && ctx->hooks.refuse_allocation(ctx->hooks.user)) return false;
  return nbytes <= MAX_NBYTES && nbytes <= (double)limit_room(ctx);
}

/* Evicts idle blocks ahead of a fresh allocation. False if the host has no room for it: a GPU refuses what it
 * cannot give, but Linux grants it and kills the process later. */
static bool make_room(gpuopt_device *device, size_t nbytes) {
  gpuopt_context *ctx = device->ctx;
  gpuopt_pool *pool = &device->pool;
  const size_t below_peak = left_of(pool->peak_nbytes, pool->live_nbytes + nbytes);
  const size_t may_idle = smaller(below_peak + GPUOPT_POOL_ALLOWANCE, left_of(limit_room(ctx), nbytes));
  while (pool->idle_nbytes > may_idle) evict_oldest(device);

  if (!device->backend->host_memory) return true;
  ctx->unchecked_nbytes += nbytes;
  if (ctx->unchecked_nbytes < CHECK_INTERVAL) return true;
  ctx->unchecked_nbytes = 0;
  if (nbytes <= device_room(device)) return true;
  gpuopt_memory_drain(device);
  return nbytes <= device_room(device);
}

/* Host lists and tables */

typedef union host_header {
  size_t nbytes; /* the header's included */
  max_align_t alignment;
} host_header;

void *gpuopt_host_resize(gpuopt_context *ctx, void *block, size_t count, size_t size) {
  host_header *header = block ? (host_header *)block - 1 : NULL;
  const size_t old_nbytes = header ? header->nbytes : 0;
  const double growth = (double)count * (double)size + (double)sizeof *header - (double)old_nbytes;
  if (!permitted(ctx, growth) || (growth > 0 && !make_room(&ctx->host, (size_t)growth)))
    return report_shortage(&ctx->host, growth, NULL);
  const size_t nbytes = count * size + sizeof *header;
  header = header ? realloc(header, nbytes) : calloc(1, nbytes);
  if (!header) return report_shortage(&ctx->host, growth, NULL);
  header->nbytes = nbytes;
  count_returned(&ctx->host, old_nbytes);
  count_taken(&ctx->host, nbytes);
  return header + 1;
}

void *gpuopt_host_allocate(gpuopt_context *ctx, size_t count, size_t size) {
  return gpuopt_host_resize(ctx, NULL, count, size);
}

void gpuopt_host_free(gpuopt_context *ctx, void *block) {
  if (!block) return;
  host_header *header = (host_header *)block - 1;
  count_returned(&ctx->host, header->nbytes);
  free(header);
}

/* Blocks */

static void *allocate_fresh(gpuopt_device *device, size_t nbytes) {
  if (!make_room(device, nbytes)) return NULL;
  void *address = device->backend->allocate(device->queue, nbytes);
  if (address || device->pool.idle_count == 0) return address;
  gpuopt_memory_drain(device);
  return device->backend->allocate(device->queue, nbytes);
}

static void *take_block(gpuopt_device *device, size_t nbytes, size_t ratio) {
  if (!permitted(device->ctx, (double)nbytes)) return report_shortage(device, (double)nbytes, NULL);
  gpuopt_pool_block block =
      gpuopt_pool_take_fit(&device->pool, nbytes, smaller(ratio * nbytes, limit_room(device->ctx)));
  if (!block.address) block = (gpuopt_pool_block){allocate_fresh(device, nbytes), nbytes};
  if (block.address && gpuopt_pool_register(&device->pool, block)) {
    count_taken(device, block.nbytes);
    return block.address;
  }
  if (block.address) device->backend->deallocate(device->queue, block.address);
  return report_shortage(device, (double)nbytes, NULL);
}

void *gpuopt_block_allocate(gpuopt_device *device, size_t nbytes) { return take_block(device, nbytes, 1); }

void *gpuopt_block_borrow(gpuopt_device *device, size_t nbytes) {
  return take_block(device, nbytes, MAX_BORROW_RATIO);
}

void *gpuopt_block_place(gpuopt_device *device, const void *host, size_t nbytes) {
  void *block = gpuopt_block_allocate(device, nbytes);
  if (block && host) device->backend->upload(device->queue, block, host, nbytes);
  return block;
}

void gpuopt_block_free(gpuopt_device *device, void *address) {
  if (!address) return;
  const gpuopt_pool_block block = gpuopt_pool_unregister(&device->pool, address);
  count_returned(device, block.nbytes);
  if (device->pool.idle_count == GPUOPT_POOL_MAX_IDLE) evict_oldest(device);
  gpuopt_pool_put_idle(&device->pool, block);
}

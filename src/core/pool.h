/* One device's blocks: those in use, and idle ones kept for the next allocation. Only memory.c calls these.
 */
#ifndef GPUOPT_CORE_POOL_H
#define GPUOPT_CORE_POOL_H

#include <stdbool.h>
#include <stddef.h>

#define GPUOPT_POOL_MAX_IDLE 256
/* How far idle blocks may take a device past its peak of live bytes. Without it, a small allocation between
 * two solves would push out a whole vector each time. */
#define GPUOPT_POOL_ALLOWANCE ((size_t)32 << 20)

typedef struct gpuopt_pool_block {
  void *address;
  size_t nbytes;
} gpuopt_pool_block;

typedef struct gpuopt_pool {
  void *in_use;                                 /* a search tree of gpuopt_pool_block, by address */
  gpuopt_pool_block idle[GPUOPT_POOL_MAX_IDLE]; /* oldest first */
  int idle_count;
  size_t idle_nbytes, live_nbytes, peak_nbytes;
} gpuopt_pool;

/* Remembers the size of a block that is handed out. False if the host has no memory for the record. */
bool gpuopt_pool_register(gpuopt_pool *pool, gpuopt_pool_block block);
gpuopt_pool_block gpuopt_pool_unregister(gpuopt_pool *pool, void *address);

/* The pool must have fewer than GPUOPT_POOL_MAX_IDLE idle blocks. */
void gpuopt_pool_put_idle(gpuopt_pool *pool, gpuopt_pool_block block);
/* The smallest idle block of `least` to `most` bytes. Its address is NULL if there is none. */
gpuopt_pool_block gpuopt_pool_take_fit(gpuopt_pool *pool, size_t least, size_t most);
/* The pool must have an idle block. */
gpuopt_pool_block gpuopt_pool_take_oldest(gpuopt_pool *pool);

#endif

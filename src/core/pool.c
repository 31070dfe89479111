#include "core/pool.h"

#include <assert.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int compare_addresses(const void *left, const void *right) {
  const uintptr_t a = (uintptr_t)((const gpuopt_pool_block *)left)->address;
  const uintptr_t b = (uintptr_t)((const gpuopt_pool_block *)right)->address;
  return (a > b) - (a < b);
}

bool gpuopt_pool_register(gpuopt_pool *pool, gpuopt_pool_block block) {
  gpuopt_pool_block *record = malloc(sizeof *record);
  if (!record) return false;
  *record = block;
  if (tsearch(record, &pool->in_use, compare_addresses)) return true;
  free(record);
  return false;
}

gpuopt_pool_block gpuopt_pool_unregister(gpuopt_pool *pool, void *address) {
  const gpuopt_pool_block key = {.address = address};
  gpuopt_pool_block **node = tfind(&key, &pool->in_use, compare_addresses);
  assert(node && "the block is not in use on this device");
  gpuopt_pool_block *record = *node;
  const gpuopt_pool_block block = *record;
  tdelete(&key, &pool->in_use, compare_addresses);
  free(record);
  return block;
}

void gpuopt_pool_put_idle(gpuopt_pool *pool, gpuopt_pool_block block) {
  assert(pool->idle_count < GPUOPT_POOL_MAX_IDLE);
  pool->idle[pool->idle_count++] = block;
  pool->idle_nbytes += block.nbytes;
}

static gpuopt_pool_block take_idle(gpuopt_pool *pool, int index) {
  const gpuopt_pool_block block = pool->idle[index];
  pool->idle_count--;
  pool->idle_nbytes -= block.nbytes;
  memmove(&pool->idle[index], &pool->idle[index + 1], (size_t)(pool->idle_count - index) * sizeof block);
  return block;
}

gpuopt_pool_block gpuopt_pool_take_fit(gpuopt_pool *pool, size_t least, size_t most) {
  int best = -1;
  /* Among equals the newest wins, as it is the likeliest to be in a cache. */
  for (int i = 0; i < pool->idle_count; i++) {
    if (pool->idle[i].nbytes < least || pool->idle[i].nbytes > most) continue;
    best = i;
    most = pool->idle[i].nbytes;
  }
  return best < 0 ? (gpuopt_pool_block){0} : take_idle(pool, best);
}

gpuopt_pool_block gpuopt_pool_take_oldest(gpuopt_pool *pool) { return take_idle(pool, 0); }

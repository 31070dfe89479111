/* Compiled kernels on disk, in $GPUOPT_CACHE, $XDG_CACHE_HOME/gpuopt or ~/.cache/gpuopt. Any number of
 * processes may share the folder. Whatever goes wrong with it is merely a miss. */
#ifndef GPUOPT_EXPR_KERNEL_CACHE_H
#define GPUOPT_EXPR_KERNEL_CACHE_H

#include "common/jit.h"

#define GPUOPT_CACHE_CAPACITY ((size_t)128 << 20)

/* Machine code, in host memory. */
typedef struct gpuopt_image {
  void *bytes;
  size_t nbytes;
} gpuopt_image;

/* The caller frees the bytes, which are NULL for a miss. */
gpuopt_image gpuopt_cache_read(gpuopt_context *ctx, const gpuopt_digest *key);
/* Then removes the kernels that were used least recently, until the rest fit into `capacity` bytes. */
void gpuopt_cache_write(const gpuopt_digest *key, gpuopt_image image, size_t capacity);

#endif

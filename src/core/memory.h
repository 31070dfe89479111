/* All of the engine's memory: counted, limited and pooled. A failed allocation gives NULL and leaves a
 * message, with the bytes needed and available, for GPUOPT_MEMORY. Nothing here communicates. */
#ifndef GPUOPT_CORE_MEMORY_H
#define GPUOPT_CORE_MEMORY_H

#include "core/device.h"

/* Host memory for the engine's own lists and tables. It comes zeroed; `count` may be 0. */
void *gpuopt_host_allocate(gpuopt_context *ctx, size_t count, size_t size);
/* Keeps the contents, and on failure the old block. `block` may be NULL. */
void *gpuopt_host_resize(gpuopt_context *ctx, void *block, size_t count, size_t size);
void gpuopt_host_free(gpuopt_context *ctx, void *block);

/* A block of device memory (host memory, on the CPU) that kernels can use. Its contents are undefined. */
void *gpuopt_block_allocate(gpuopt_device *device, size_t nbytes);
/* The same for a block that is freed before the call ends: an idle block of up to four times the size will
 * do, so temporaries of different sizes share memory. */
void *gpuopt_block_borrow(gpuopt_device *device, size_t nbytes);
/* A block with a copy of host memory, or for NULL with undefined contents. */
void *gpuopt_block_place(gpuopt_device *device, const void *host, size_t nbytes);
/* Accepts NULL. The block idles in a pool, which never makes the process larger than its peak of live bytes
 * and GPUOPT_POOL_ALLOWANCE. */
void gpuopt_block_free(gpuopt_device *device, void *block);

/* The bytes that this rank could still allocate on the device. Ranks that share a memory get a share each. */
size_t gpuopt_memory_available(gpuopt_device *device);
/* GPUOPT_MEMORY unless this rank could still allocate `nbytes` on the device. `what` starts the message. */
gpuopt_status gpuopt_memory_require(gpuopt_device *device, double nbytes, const char *what);

#endif

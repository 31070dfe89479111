/* Device memory that the processes of one machine share. No refusal here is a failure of the queue. */
#ifndef GPUOPT_KERNELS_PEER_H
#define GPUOPT_KERNELS_PEER_H

#include "common/backend.h"

typedef struct gpuopt_peer_handle {
  unsigned char bytes[64];
} gpuopt_peer_handle;

typedef struct gpuopt_peer_backend {
  /* Names a whole block for other processes. False if it cannot be shared. */
  bool (*share)(gpuopt_queue *queue, void *block, gpuopt_peer_handle *handle);
  /* Another process's block, as a source for `copy`, or NULL if this device cannot reach it. */
  void *(*map)(gpuopt_queue *queue, const gpuopt_peer_handle *handle);
  /* No copy from the block may be under way. */
  void (*unmap)(gpuopt_queue *queue, void *block);
} gpuopt_peer_backend;

#endif

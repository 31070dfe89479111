/* The line of text that starts a checkpoint, in HDF5's user block, with the length of the file and the CRC-32
 * of all that follows the line. It is checked before HDF5 sees the file, so HDF5 never parses a damaged one.
 * Every version of the format has this line. Nothing here communicates.
 */
#ifndef GPUOPT_IO_CHECKPOINT_SEAL_H
#define GPUOPT_IO_CHECKPOINT_SEAL_H

#include "io/file.h"

/* The smallest user block that HDF5 allows. */
enum { GPUOPT_SEAL_BLOCK = 512 };

/* The attribute of the root that only checkpoints have. */
#define GPUOPT_CHECKPOINT_KIND "checkpoint_kind"

/* For the writing rank, once all else is written. */
gpuopt_status gpuopt_seal_write(gpuopt_file *file);

typedef enum gpuopt_seal_state {
  GPUOPT_SEAL_UNREAD, /* the system failed, which says nothing of the file */
  GPUOPT_SEAL_ABSENT,
  GPUOPT_SEAL_BROKEN,
  GPUOPT_SEAL_WHOLE
} gpuopt_seal_state;

/* Fails unless the seal is whole. An empty file counts as a broken checkpoint. */
gpuopt_status gpuopt_seal_check(gpuopt_context *ctx, const char *operation, const char *path,
                                gpuopt_seal_state *state);

#endif

/* Writes and reads checkpoints, part by part. All calls but gpuopt_checkpoint_close are collective over the
 * run's ranks. The first rank's path counts.
 *
 * Values pass through the first rank in pieces of about a megabyte. A '/' in a name makes groups.
 */
#ifndef GPUOPT_IO_CHECKPOINT_H
#define GPUOPT_IO_CHECKPOINT_H

#include "common/jit.h"
#include "io/h5_reader.h"

#include <gpuopt/checkpoint.h>

gpuopt_setting gpuopt_setting_of_digest(const char *name, gpuopt_digest digest);

static inline gpuopt_comm *gpuopt_checkpoint_group(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint) {
  return checkpoint->alone ? gpuopt_comm_self(ctx) : gpuopt_comm_world(ctx);
}

/* Writing. The first failure sticks, and gpuopt_checkpoint_finish reports it. */

typedef struct gpuopt_checkpoint_writer {
  gpuopt_file file;
  gpuopt_h5 h5;
} gpuopt_checkpoint_writer;

/* Success must be followed by gpuopt_checkpoint_finish; *writer must not move meanwhile. */
gpuopt_status gpuopt_checkpoint_begin(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                      gpuopt_checkpoint_writer *writer);
/* A field of the run's ranks, or the first rank's copy of a plain array. */
void gpuopt_checkpoint_add_array(gpuopt_checkpoint_writer *writer, const char *name,
                                 const gpuopt_array *array);
/* A vector of every rank's `count` values, joined in rank order. Counts may differ and be 0, but the type is
 * the same on all. Integers up to 2^53 go as f64. */
void gpuopt_checkpoint_add_values(gpuopt_checkpoint_writer *writer, const char *name, gpuopt_place values,
                                  int64_t count);
/* Puts the file in place if all went well and `status` is GPUOPT_OK on every rank. */
gpuopt_status gpuopt_checkpoint_finish(gpuopt_checkpoint_writer *writer, gpuopt_status status);

/* Reading. A part that is absent or has another size gives GPUOPT_IO. */

typedef struct gpuopt_checkpoint_reader {
  gpuopt_h5_reader h5;
  int version; /* the file's */
} gpuopt_checkpoint_reader;

/* Checks every byte of the file, its kind and its version (GPUOPT_IO), then its settings (GPUOPT_INVALID).
 * Always to be followed by gpuopt_checkpoint_close; *reader must not move meanwhile. */
gpuopt_status gpuopt_checkpoint_open(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                     gpuopt_checkpoint_reader *reader);
void gpuopt_checkpoint_close(gpuopt_checkpoint_reader *reader);

/* The shape and type of a part. */
gpuopt_status gpuopt_checkpoint_describe(gpuopt_checkpoint_reader *reader, const char *name,
                                         gpuopt_stored_array *stored);
/* In place, into a field of the run's ranks or into every rank's plain array. */
gpuopt_status gpuopt_checkpoint_read_array(gpuopt_checkpoint_reader *reader, const char *name,
                                           gpuopt_array *array);
/* Each rank takes its own [first, first + count) of a vector. Ranges may overlap or be empty. */
gpuopt_status gpuopt_checkpoint_read_values(gpuopt_checkpoint_reader *reader, const char *name, int64_t first,
                                            int64_t count, gpuopt_place values);

#endif

/* Checkpoints: the state of a run in one HDF5 file, which any ranks and device can take up again.
 *
 * A file is replaced whole or not at all, and is on the disk when the call returns. Reading never changes it.
 */
#ifndef GPUOPT_CHECKPOINT_H
#define GPUOPT_CHECKPOINT_H

#include <gpuopt/array.h>

#define GPUOPT_SETTING_SIZE 128

/* One of the things that tell a problem from any other. */
typedef struct gpuopt_setting {
  const char *name;                /* one line, without '=' */
  char value[GPUOPT_SETTING_SIZE]; /* one line. After a leading '#' it is a digest, which no message shows */
} gpuopt_setting;

/* Both give a digest for what is too long to spell out. Every bit of a number counts, except a zero's sign.
 */
GPUOPT_API gpuopt_setting gpuopt_setting_of_text(const char *name, const char *text);
GPUOPT_API gpuopt_setting gpuopt_setting_of_numbers(const char *name, int64_t count, const double *values);

typedef struct gpuopt_checkpoint {
  const char *operation; /* starts the messages */
  const char *path;
  const char *kind; /* what is saved: "topopt", "de" or a name of the host's */
  int version;      /* of that kind's contents, from 1. Files of later versions are refused */
  int setting_count;
  const gpuopt_setting *settings; /* in any order. A file with other, more or fewer is refused */
  bool alone;                     /* the run is this rank's own, so no call involves another */
} gpuopt_checkpoint;

typedef struct gpuopt_checkpoint_part {
  const char *name;    /* UTF-8; a '/' makes groups */
  gpuopt_array *array; /* a field of the run's ranks, or a plain array, of which the first rank's is saved */
} gpuopt_checkpoint_part;

/* These are collective over the run's ranks. A path has one run at a time. */

/* For the start of a run: fails unless the path can be written, removes what killed writers left beside it,
 * and says whether there is a file. With `replace`, a file that is there is not going to be loaded, and is
 * refused unless it is a checkpoint of this kind and no later version, or a damaged one. */
GPUOPT_API gpuopt_status gpuopt_checkpoint_prepare(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                                   bool replace, bool *exists);
GPUOPT_API gpuopt_status gpuopt_checkpoint_save(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                                int count, const gpuopt_checkpoint_part *parts);
/* Fills the arrays in place. A part whose array is NULL gets a new plain one on the host, which the caller
 * releases. Before any array changes, it refuses a damaged file or one of another kind or a later version
 * (GPUOPT_IO), and one with other settings (GPUOPT_INVALID). A part that the file lacks, or has in another
 * shape, gives GPUOPT_IO, and a field of another mesh GPUOPT_INVALID. */
GPUOPT_API gpuopt_status gpuopt_checkpoint_load(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                                int count, gpuopt_checkpoint_part *parts);

#endif

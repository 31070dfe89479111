/* Checkpoints: the state of a run in one HDF5 file, which any ranks and device can take up again.
 *
 * A file is replaced whole or not at all, and is on the disk when the call returns. Reading never changes it.
 */
#ifndef GPUOPT_CHECKPOINT_H
#define GPUOPT_CHECKPOINT_H

#include <gpuopt/io.h>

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

#endif

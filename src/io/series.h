/* A time series: a file for each frame, and ParaView's JSON index of them, NAME.ENDING.series.
 *
 * A frame is put in place before the index names it, and removed only once the index no longer does, so
 * wherever a process is killed, the index lists whole frames.
 */
#ifndef GPUOPT_IO_SERIES_H
#define GPUOPT_IO_SERIES_H

#include "io/file.h"

#define GPUOPT_SERIES_ENDING ".series"

typedef struct gpuopt_series {
  gpuopt_comm *comm;
  const char *operation, *path; /* the caller's */
  int64_t time;
  char frame[PATH_MAX]; /* where the frame of that time belongs */
  struct json_t *index; /* on the group's first rank */
} gpuopt_series;

/* Collective. Reads the index if there is one, and refuses a file that is none. `path` has both endings.
 * Always to be followed by gpuopt_series_finish. */
gpuopt_status gpuopt_series_begin(gpuopt_comm *comm, const char *operation, const char *path, int64_t time,
                                  gpuopt_series *series);
/* Collective. If `status`, on which the ranks agree, says that the frame is written, makes it the last of the
 * series, in place of those of its own and later times. */
gpuopt_status gpuopt_series_finish(gpuopt_series *series, gpuopt_status status);

#endif

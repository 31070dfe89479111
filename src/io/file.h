/* Output files that appear whole or not at all.
 *
 * The first rank of a group writes under a temporary name; the file is then synced, closed and renamed. The
 * first failure sticks to the file and later writes are dropped, so a writer need only ask for the status
 * where it wants to stop early. On the other ranks writing does nothing.
 */
#ifndef GPUOPT_IO_FILE_H
#define GPUOPT_IO_FILE_H

#include "core/comm.h"

#include <limits.h>

typedef struct gpuopt_file {
  gpuopt_comm *comm;
  const char *operation, *path; /* the caller's, for messages */
  int descriptor;               /* negative on ranks that do not write */
  int error;                    /* errno of the first failure */
  int64_t nbytes;
  bool replaces;        /* on the rank that writes: there was a file at the path */
  bool sole, displaced; /* the second: another sole writer has removed the temporary file */
  char target[PATH_MAX], temporary[PATH_MAX];
} gpuopt_file;

/* The part after the last slash. */
const char *gpuopt_path_name(const char *path);
/* Whether `path` ends in `ending` (".png"), in either case. */
bool gpuopt_path_ends_with(const char *path, const char *ending);

/* Collective. Warns if the ranks give different paths, since only the first one's is used. */
void gpuopt_path_compare_ranks(gpuopt_comm *comm, const char *operation, const char *path);

/* Collective. Success must be followed by gpuopt_file_finish. A file that is replaced passes on its
 * permissions, and a symbolic link to it is followed. */
gpuopt_status gpuopt_file_create(gpuopt_comm *comm, const char *operation, const char *path,
                                 gpuopt_file *file);
/* The same for a path that has no other writer: first removes the temporary files that earlier calls of this
 * function left for that path when they were killed. Should one of them be alive after all, it fails. */
gpuopt_status gpuopt_file_create_sole(gpuopt_comm *comm, const char *operation, const char *path,
                                      gpuopt_file *file);
/* In place of gpuopt_file_finish: removes the file, leaving an older one alone. Does not communicate. */
void gpuopt_file_discard(gpuopt_file *file);
/* Collective. Puts the file in place if `status` is GPUOPT_OK on every rank and no write failed; otherwise
 * removes it, leaving an older file alone. Returns the status that all ranks agree on. */
gpuopt_status gpuopt_file_finish(gpuopt_file *file, gpuopt_status status);

static inline bool gpuopt_file_is_writer(const gpuopt_file *file) { return file->descriptor >= 0; }
/* GPUOPT_IO, with a message, once a write has failed on this rank. */
gpuopt_status gpuopt_file_status(const gpuopt_file *file);

void gpuopt_file_append(gpuopt_file *file, const void *data, size_t nbytes);
/* Appends up to 1,000 characters, with a decimal point whatever the host's locale. */
void gpuopt_file_print(gpuopt_file *file, const char *format, ...) GPUOPT_PRINTF(2);
void gpuopt_file_write_at(gpuopt_file *file, int64_t offset, const void *data, size_t nbytes);
/* Reads back what was written. Bytes that never were come as zeros. */
void gpuopt_file_read_at(gpuopt_file *file, int64_t offset, void *data, size_t nbytes);
void gpuopt_file_resize(gpuopt_file *file, int64_t nbytes);

#endif

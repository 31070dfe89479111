/* Reads text files. */
#ifndef GPUOPT_IO_TEXT_H
#define GPUOPT_IO_TEXT_H

#include "core/comm.h"

/* Collective. Reads a whole file or pipe of at most `max_nbytes` on the group's first rank, and gives every
 * rank its text, to be freed with gpuopt_host_free: valid UTF-8 without a byte order mark, ended by its only
 * zero. A file with a mark is in the encoding that the mark names; any other is UTF-8 or else Windows-1252.
 * `operation` starts the messages. *text is NULL after a failure. */
gpuopt_status gpuopt_text_read(gpuopt_comm *comm, const char *operation, const char *path, size_t max_nbytes,
                               char **text, size_t *nbytes);
/* The same on this rank alone. Bytes that `is_binary` recognizes are left as they are, followed by a zero. */
gpuopt_status gpuopt_text_read_unless(gpuopt_context *ctx, const char *operation, const char *path,
                                      bool (*is_binary)(const char *bytes), size_t max_nbytes, char **text,
                                      size_t *nbytes);

/* GPUOPT_IO, with a message that explains the errno `error` of a file that could not be read. */
gpuopt_status gpuopt_fail_to_read(gpuopt_context *ctx, const char *operation, const char *path, int error);

#endif

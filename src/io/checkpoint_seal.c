#include "io/checkpoint_seal.h"

#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define START "gpuopt checkpoint, "

enum { LINE_NBYTES = sizeof START "0000000000000000000 bytes, crc32 00000000\n" - 1, PIECE_NBYTES = 1 << 18 };

/* The line for a file of this length. Gives a failed read's errno in *error. */
static gpuopt_status make_line(gpuopt_context *ctx, int descriptor, int64_t nbytes,
                               char line[LINE_NBYTES + 1], int *error) {
  const size_t capacity = nbytes < PIECE_NBYTES ? (size_t)nbytes : PIECE_NBYTES;
  unsigned char *piece = gpuopt_host_allocate(ctx, capacity, 1);
  if (!piece) return GPUOPT_MEMORY;
  uLong crc = 0;
  for (int64_t offset = LINE_NBYTES; offset < nbytes && !*error;) {
    const ssize_t done = pread(descriptor, piece, capacity, offset);
    if (done > 0)
      crc = crc32(crc, piece, (uInt)done), offset += done;
    else if (done == 0 || errno != EINTR)
      *error = done == 0 ? EIO : errno;
  }
  gpuopt_host_free(ctx, piece);
  snprintf(line, LINE_NBYTES + 1, START "%019" PRIu64 " bytes, crc32 %08" PRIx32 "\n",
           (uint64_t)nbytes & INT64_MAX, (uint32_t)crc);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_seal_write(gpuopt_file *file) {
  char line[LINE_NBYTES + 1];
  const gpuopt_status status = make_line(file->comm->ctx, file->descriptor, file->nbytes, line, &file->error);
  if (status != GPUOPT_OK) return status;
  gpuopt_file_write_at(file, 0, line, LINE_NBYTES);
  return gpuopt_file_status(file);
}

/* These leave the rest of a sentence about the file as the message. */
static gpuopt_status fail_to_read(gpuopt_context *ctx, int error) {
  return gpuopt_fail(ctx, GPUOPT_IO, "cannot be read: %s; check the path and its permissions",
                     strerror(error));
}

static gpuopt_status check_open_file(gpuopt_context *ctx, int descriptor, gpuopt_seal_state *state) {
  static const char remedy[] = "restore a copy, or delete it to start afresh";
  char found[LINE_NBYTES + 1] = "", expected[LINE_NBYTES + 1];
  struct stat facts;
  if (fstat(descriptor, &facts) != 0 || pread(descriptor, found, LINE_NBYTES, 0) < 0)
    return fail_to_read(ctx, errno);
  const int64_t nbytes = facts.st_size;
  *state = GPUOPT_SEAL_ABSENT;
  if (memcmp(found, START, nbytes < (int64_t)strlen(START) ? (size_t)nbytes : strlen(START)) != 0)
    return gpuopt_fail(ctx, GPUOPT_IO, "is not a checkpoint of gpuopt; choose another path");
  *state = GPUOPT_SEAL_BROKEN;
  if (nbytes < LINE_NBYTES)
    return gpuopt_fail(ctx, GPUOPT_IO, "is damaged: it has only %" PRId64 " bytes; %s", nbytes, remedy);
  const int64_t written = strtoll(found + strlen(START), NULL, 10);
  if (written != nbytes)
    return gpuopt_fail(ctx, GPUOPT_IO, "is damaged: it has %" PRId64 " bytes, not %" PRId64 "; %s", nbytes,
                       written, remedy);
  int error = 0;
  const gpuopt_status status = make_line(ctx, descriptor, nbytes, expected, &error);
  if (status != GPUOPT_OK || error) {
    *state = GPUOPT_SEAL_UNREAD;
    return error ? fail_to_read(ctx, error) : status;
  }
  if (memcmp(found, expected, LINE_NBYTES) != 0)
    return gpuopt_fail(ctx, GPUOPT_IO, "is damaged: its checksum is wrong; %s", remedy);
  *state = GPUOPT_SEAL_WHOLE;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_seal_check(gpuopt_context *ctx, const char *operation, const char *path,
                                gpuopt_seal_state *state) {
  *state = GPUOPT_SEAL_UNREAD;
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const gpuopt_status status =
      descriptor < 0 ? fail_to_read(ctx, errno) : check_open_file(ctx, descriptor, state);
  if (descriptor >= 0) (void)close(descriptor);
  if (status != GPUOPT_IO) return status;
  return gpuopt_fail(ctx, status, "%s: '%s' %s", operation, path, gpuopt_context_message(ctx));
}

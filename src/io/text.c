#include "io/text.h"

#include "core/memory.h"
#include "core/utf8.h"
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 1 << 16, MAX_TRANSFER = 1 << 30 };

typedef struct text_file {
  gpuopt_context *ctx;
  const char *operation, *path;
  char *bytes; /* followed by a zero */
  size_t nbytes;
} text_file;

gpuopt_status gpuopt_fail_to_read(gpuopt_context *ctx, const char *operation, const char *path, int error) {
  return gpuopt_fail(ctx, GPUOPT_IO, "%s: cannot read '%s': %s; %s", operation, path, strerror(error),
                     error == EACCES ? "check its permissions" : "check the path");
}

static gpuopt_status refuse_size(const text_file *file, size_t max_nbytes) {
  return gpuopt_fail(file->ctx, GPUOPT_IO, "%s: '%s' is longer than the limit of %zu bytes; check the path",
                     file->operation, file->path, max_nbytes);
}

/* A pipe has no size, and a file may grow, so the size is only a first guess. */
static gpuopt_status read_bytes(text_file *file, int descriptor, size_t max_nbytes) {
  struct stat info;
  if (fstat(descriptor, &info) != 0)
    return gpuopt_fail_to_read(file->ctx, file->operation, file->path, errno);
  const size_t expected = S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;
  if (expected > max_nbytes) return refuse_size(file, max_nbytes);
  for (size_t capacity = 0; file->nbytes <= max_nbytes;) {
    if (file->nbytes == capacity) {
      capacity = capacity ? capacity + capacity / 2 + 1 : expected ? expected + 1 : FIRST_CAPACITY;
      char *bytes = gpuopt_host_resize(file->ctx, file->bytes, capacity + 1, 1);
      if (!bytes) return GPUOPT_MEMORY;
      file->bytes = bytes;
    }
    const size_t room = capacity - file->nbytes;
    const ssize_t done =
        read(descriptor, file->bytes + file->nbytes, room < MAX_TRANSFER ? room : MAX_TRANSFER);
    if (done < 0 && errno != EINTR) return gpuopt_fail_to_read(file->ctx, file->operation, file->path, errno);
    if (done > 0) file->nbytes += (size_t)done;
    file->bytes[file->nbytes] = '\0';
    if (done == 0) return GPUOPT_OK;
    if (file->nbytes >= 4 && memcmp(file->bytes, "\0\0\0\0", 4) == 0)
      return GPUOPT_OK; /* no text: stop early */
  }
  return refuse_size(file, max_nbytes);
}

static gpuopt_status refuse_encoding(const text_file *file, const char *encoding, size_t offset) {
  return gpuopt_fail(file->ctx, GPUOPT_IO, "%s: '%s' is not %s text at byte %zu; save it as UTF-8 text",
                     file->operation, file->path, encoding, offset + 1);
}

static gpuopt_status convert(text_file *file, const char *encoding, size_t capacity) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1) /* the C library loads its converters from files, which slim systems omit */
    return gpuopt_fail(file->ctx, GPUOPT_IO,
                       "%s: '%s' is not UTF-8, and this system's iconv cannot load a converter for %s; "
                       "save it as UTF-8 text",
                       file->operation, file->path, encoding);
  char *converted = gpuopt_host_allocate(file->ctx, capacity + 1, 1);
  char *from = file->bytes, *to = converted;
  size_t left = file->nbytes;
  if (converted) (void)iconv(converter, &from, &left, &to, &capacity);
  iconv_close(converter);
  if (!converted) return GPUOPT_MEMORY;
  const size_t taken = file->nbytes - left;
  gpuopt_host_free(file->ctx, file->bytes);
  file->bytes = converted;
  file->nbytes = (size_t)(to - converted);
  return left ? refuse_encoding(file, encoding, taken) : GPUOPT_OK;
}

static bool starts_with(const text_file *file, const char *mark) {
  return strncmp(file->bytes, mark, strlen(mark)) == 0;
}

static gpuopt_status decode(text_file *file) {
  if (starts_with(file, "\xFF\xFE") || starts_with(file, "\xFE\xFF")) {
    const gpuopt_status status = convert(file, "UTF-16", file->nbytes / 2 * 3);
    if (status != GPUOPT_OK) return status;
  }
  if (strlen(file->bytes) < file->nbytes)
    return gpuopt_fail(file->ctx, GPUOPT_IO, "%s: '%s' is %s; save it as UTF-8 text", file->operation,
                       file->path,
                       starts_with(file, "PK\3\4")     ? "a workbook or a zip archive"
                       : starts_with(file, "\x1F\x8B") ? "compressed with gzip"
                                                       : "binary, or UTF-16 without a byte order mark");
  size_t mark = 0;
  while (strncmp(file->bytes + mark, "\xEF\xBB\xBF", 3) == 0) mark += 3;
  if (mark) memmove(file->bytes, file->bytes + mark, (file->nbytes -= mark) + 1);
  return gpuopt_utf8_is_valid(file->bytes) ? GPUOPT_OK : convert(file, "Windows-1252", 3 * file->nbytes);
}

static gpuopt_status read_whole(text_file *file, size_t max_nbytes) {
  const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return gpuopt_fail_to_read(file->ctx, file->operation, file->path, errno);
  const gpuopt_status status = read_bytes(file, descriptor, max_nbytes);
  (void)close(descriptor);
  return status;
}

static gpuopt_status read_and_decode(text_file *file, size_t max_nbytes) {
  const gpuopt_status status = read_whole(file, max_nbytes);
  return status == GPUOPT_OK && file->bytes ? decode(file) : status;
}

gpuopt_status gpuopt_text_read_unless(gpuopt_context *ctx, const char *operation, const char *path,
                                      bool (*is_binary)(const char *bytes), size_t max_nbytes, char **text,
                                      size_t *nbytes) {
  text_file file = {.ctx = ctx, .operation = operation, .path = path};
  gpuopt_status status = read_whole(&file, max_nbytes);
  if (status == GPUOPT_OK && file.bytes && !is_binary(file.bytes)) status = decode(&file);
  if (status != GPUOPT_OK) gpuopt_host_free(ctx, file.bytes);
  *text = status == GPUOPT_OK ? file.bytes : NULL;
  *nbytes = status == GPUOPT_OK ? file.nbytes : 0;
  return status;
}

gpuopt_status gpuopt_text_read(gpuopt_comm *comm, const char *operation, const char *path, size_t max_nbytes,
                               char **text, size_t *nbytes) {
  text_file file = {.ctx = comm->ctx, .operation = operation, .path = path ? path : ""};
  gpuopt_path_compare_ranks(comm, operation, file.path);
  gpuopt_status status =
      gpuopt_comm_agree(comm, comm->rank == 0 ? read_and_decode(&file, max_nbytes) : GPUOPT_OK);
  if (status == GPUOPT_OK) {
    gpuopt_comm_spread(comm, &file.nbytes, sizeof file.nbytes, 0);
    if (comm->rank != 0) file.bytes = gpuopt_host_allocate(comm->ctx, file.nbytes + 1, 1);
    status = gpuopt_comm_agree(comm, file.bytes ? GPUOPT_OK : GPUOPT_MEMORY);
  }
  if (status == GPUOPT_OK)
    gpuopt_comm_spread(comm, file.bytes, file.nbytes, 0);
  else
    gpuopt_host_free(comm->ctx, file.bytes);
  *text = status == GPUOPT_OK ? file.bytes : NULL;
  *nbytes = status == GPUOPT_OK ? file.nbytes : 0;
  return status;
}

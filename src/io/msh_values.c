/* The values in Gmsh's files, as text or as bytes. */
#include "io/msh.h"

#include <math.h>
#include <string.h>

static void take_bytes(gpuopt_msh *file, void *value, int nbytes, const char *what) {
  if (file->end - file->at.next < nbytes)
    gpuopt_cursor_refuse(&file->at, GPUOPT_IO,
                         "ends before %s; the file is truncated, so export or copy it again", what);
  if (file->at.draft->status) return;
  memcpy(value, file->at.next, nbytes);
  file->at.next += nbytes;
}

static void skip_space(gpuopt_msh *file) {
  while (*file->at.next && (unsigned char)*file->at.next <= ' ') file->at.next++;
}

static int64_t text_integer(gpuopt_msh *file, const char *what) {
  int64_t value = 0;
  if (file->at.draft->status) return 0;
  skip_space(file);
  if (!gpuopt_cursor_integer(&file->at, &value)) gpuopt_cursor_expected(&file->at, what);
  return value;
}

static int64_t checked_size(const gpuopt_msh *file, int64_t value, const char *what) {
  if (value == gpuopt_key_number(value)) return value;
  gpuopt_cursor_refuse(&file->at, GPUOPT_IO, "has %lld in place of %s; export the file again",
                       (long long)value, what);
  return 0;
}

int64_t gpuopt_msh_int(gpuopt_msh *file, const char *what) {
  if (!file->at.binary) return text_integer(file, what);
  int32_t value = 0;
  take_bytes(file, &value, sizeof value, what);
  return value;
}

int64_t gpuopt_msh_size(gpuopt_msh *file, const char *what) {
  int64_t value = 0;
  if (file->at.binary && file->size_nbytes == sizeof value)
    take_bytes(file, &value, sizeof value, what);
  else
    value = gpuopt_msh_int(file, what);
  return checked_size(file, value, what);
}

int64_t gpuopt_msh_text_size(gpuopt_msh *file, const char *what) {
  return checked_size(file, text_integer(file, what), what);
}

double gpuopt_msh_real(gpuopt_msh *file) {
  double value = 0;
  if (file->at.binary) {
    take_bytes(file, &value, sizeof value, "a coordinate");
    if (!isfinite(value))
      gpuopt_cursor_refuse(&file->at, GPUOPT_IO,
                           "follows a coordinate that is not finite; export the file again");
  } else if (!file->at.draft->status) {
    skip_space(file);
    if (!gpuopt_cursor_real(&file->at, &value)) gpuopt_cursor_expected(&file->at, "a coordinate");
  }
  return value;
}

void gpuopt_msh_end_line(gpuopt_msh *file) {
  const char *next = file->at.next;
  while (*next == ' ' || *next == '\t') next++;
  if (next < file->end && *next != '\r' && *next != '\n') gpuopt_cursor_expected(&file->at, "the line's end");
  next += *next == '\r';
  file->at.next = next + (*next == '\n');
}

void gpuopt_msh_end_record(gpuopt_msh *file) {
  if (!file->at.binary) gpuopt_msh_end_line(file);
}

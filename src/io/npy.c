#include "io/npy.h"

#include "io/stream.h"
#include "io/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC_NBYTES = 6, ALIGNMENT = 64, MAX_HEADER = 10000 /* NumPy's own limit */ };

static const bool host_is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

static gpuopt_status append_piece(void *file, const gpuopt_piece *piece) {
  gpuopt_file_append(file, piece->values, piece->nbytes);
  return gpuopt_file_status(file);
}

gpuopt_status gpuopt_npy_write(gpuopt_file *file, const gpuopt_array *array) {
  enum { START = MAGIC_NBYTES + 4 };
  char header[6 * ALIGNMENT] = GPUOPT_NPY_MAGIC "\1";
  size_t length = START;
  length += (size_t)snprintf(
      header + length, sizeof header - length, "{'descr': '%cf%zu', 'fortran_order': %s, 'shape': (",
      host_is_big_endian ? '>' : '<', gpuopt_dtype_size(array->dtype), array->ndim > 1 ? "True" : "False");
  for (int axis = 0; axis < array->ndim; axis++)
    length += (size_t)snprintf(header + length, sizeof header - length, "%" PRId64 ", ", array->shape[axis]);
  length += (size_t)snprintf(header + length, sizeof header - length, "), }");
  while ((length + 1) % ALIGNMENT) header[length++] = ' ';
  header[length++] = '\n';
  header[START - 2] = (char)((length - START) & 0xFF), header[START - 1] = (char)((length - START) >> 8);
  gpuopt_file_append(file, header, length);
  const gpuopt_stream stream = gpuopt_stream_by_index(array);
  return gpuopt_file_is_writer(file) || stream.comm->ranks > 1
             ? gpuopt_stream_run(&stream, append_piece, file)
             : GPUOPT_OK;
}

/* Reading */

static gpuopt_status refuse(const gpuopt_npy *npy, gpuopt_status status, const char *cause) {
  return gpuopt_fail(npy->ctx, status, "load: '%s' %s", npy->path, cause);
}

static gpuopt_status read_at(const gpuopt_npy *npy, int64_t offset, void *data, size_t nbytes) {
  for (char *next = data; nbytes > 0;) {
    const ssize_t done = pread(npy->descriptor, next, nbytes, offset);
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) return gpuopt_fail_to_read(npy->ctx, "load", npy->path, errno);
    if (done == 0) return refuse(npy, GPUOPT_IO, "is truncated; copy or save it again");
    next += done, offset += done, nbytes -= (size_t)done;
  }
  return GPUOPT_OK;
}

static uint64_t unpack(const unsigned char *bytes, int size, bool big_endian) {
  uint64_t bits = 0;
  for (int i = 0; i < size; i++) bits = bits << 8 | bytes[big_endian ? i : size - 1 - i];
  return bits;
}

/* What follows a key of the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
  const char *found = strstr(header, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static gpuopt_status parse_type(gpuopt_npy *npy, const char *type) {
  if (*type == '[') return refuse(npy, GPUOPT_UNSUPPORTED, "holds records; save one of their fields");
  if (!*type || !strchr("<>|=", *type) || !type[1])
    return refuse(npy, GPUOPT_IO, "has a damaged header; save it again");
  npy->big_endian = *type == '>' || (*type == '=' && host_is_big_endian);
  npy->kind = type[1];
  const long size = strtol(type + 2, NULL, 10);
  if (npy->kind == 'O')
    return refuse(npy, GPUOPT_UNSUPPORTED, "holds pickled Python objects; save a.astype(float)");
  if (npy->kind == 'c')
    return refuse(npy, GPUOPT_UNSUPPORTED, "holds complex numbers; save a.real and a.imag");
  if (npy->kind == 'U' || npy->kind == 'S')
    return refuse(npy, GPUOPT_UNSUPPORTED, "holds strings; save numbers");
  if (!strchr("fiub", npy->kind) || !(size == 8 || size == 4 || size == 2 || (size == 1 && npy->kind != 'f')))
    return refuse(npy, GPUOPT_UNSUPPORTED, "holds dates, long doubles or raw bytes; save a.astype(float)");
  npy->size = (int)size;
  npy->stored.dtype = npy->kind == 'f' && size < 8 ? GPUOPT_F32 : GPUOPT_F64;
  npy->stored.integers = npy->kind != 'f';
  return GPUOPT_OK;
}

static gpuopt_status parse_shape(gpuopt_npy *npy, const char *next) {
  const bool opened = *next == '(';
  for (next += opened + strspn(next + opened, " "); opened && *next >= '0' && *next <= '9';
       next += strspn(next, "L, ")) {
    if (npy->stored.ndim == GPUOPT_MAX_NDIM)
      return refuse(npy, GPUOPT_UNSUPPORTED, "has over 8 dimensions; reshape it");
    char *end;
    npy->stored.shape[npy->stored.ndim++] = strtoll(next, &end, 10);
    next = end;
  }
  return opened && *next == ')' ? GPUOPT_OK : refuse(npy, GPUOPT_IO, "has a damaged header; save it again");
}

static gpuopt_status check_size(const gpuopt_npy *npy) {
  struct stat info;
  if (fstat(npy->descriptor, &info) != 0) return gpuopt_fail_to_read(npy->ctx, "load", npy->path, errno);
  double needed = npy->size;
  for (int axis = 0; axis < npy->stored.ndim; axis++) needed *= (double)npy->stored.shape[axis];
  const double held = (double)(info.st_size - npy->offset);
  if (held < needed)
    return gpuopt_fail(npy->ctx, GPUOPT_IO,
                       "load: '%s' is truncated: it has %.0f of %.0f bytes of values; copy or save it again",
                       npy->path, held, needed);
  if (held > needed)
    gpuopt_warn(npy->ctx, "load: '%s' goes on after its first array, which alone is read", npy->path);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_npy_read_header(gpuopt_npy *npy) {
  unsigned char start[MAGIC_NBYTES + 6];
  gpuopt_status status = read_at(npy, 0, start, sizeof start);
  if (status != GPUOPT_OK) return status;
  const int version = start[MAGIC_NBYTES], length_nbytes = version == 1 ? 2 : 4;
  if (version < 1 || version > 3)
    return gpuopt_fail(npy->ctx, GPUOPT_UNSUPPORTED,
                       "load: '%s' is of .npy version %d; save it in version 1, 2 or 3", npy->path, version);
  const uint64_t length = unpack(start + MAGIC_NBYTES + 2, length_nbytes, false);
  if (length > MAX_HEADER)
    return refuse(npy, GPUOPT_UNSUPPORTED, "has a header of over 10000 bytes; save an array of numbers");
  char header[MAX_HEADER + 1] = "";
  npy->offset = MAGIC_NBYTES + 2 + length_nbytes + (int64_t)length;
  status = read_at(npy, npy->offset - (int64_t)length, header, length);
  if (status == GPUOPT_OK) status = parse_type(npy, value_of(header, "descr"));
  if (status == GPUOPT_OK) status = parse_shape(npy, value_of(header, "shape"));
  if (status != GPUOPT_OK) return status;
  const char *order = value_of(header, "fortran_order");
  npy->stored.last_axis_fastest = strncmp(order, "False", 5) == 0;
  if (!npy->stored.last_axis_fastest && strncmp(order, "True", 4) != 0)
    return refuse(npy, GPUOPT_IO, "has a damaged header; save it again");
  return check_size(npy);
}

static double from_half(uint64_t bits) {
  const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                           : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                          : ldexp(fraction, -24);
  return bits >> 15 ? -magnitude : magnitude;
}

static double decode(const gpuopt_npy *npy, uint64_t bits) {
  const uint64_t sign = (uint64_t)1 << (8 * npy->size - 1);
  if (npy->kind == 'b') return bits != 0;
  if (npy->kind == 'u') return (double)bits;
  if (npy->kind == 'i') return (double)(int64_t)((bits ^ sign) - sign);
  if (npy->size == 2) return from_half(bits);
  if (npy->size == 4)
    return (union {
             uint32_t bits;
             float value;
           }){(uint32_t)bits}
        .value;
  return (union {
           uint64_t bits;
           double value;
         }){bits}
      .value;
}

gpuopt_status gpuopt_npy_read_box(void *user, const int64_t *start, const int64_t *count, double *values) {
  const gpuopt_npy *npy = user;
  const gpuopt_runs_of_box runs =
      gpuopt_box_runs(npy->stored.ndim, npy->stored.shape, start, count, npy->stored.last_axis_fastest);
  unsigned char *bytes = (unsigned char *)values;
  for (int64_t done = 0; done < runs.total; done += runs.length) {
    const gpuopt_status status = read_at(npy, npy->offset + gpuopt_box_offset(&runs, done) * npy->size,
                                         bytes + done * npy->size, (size_t)(runs.length * npy->size));
    if (status != GPUOPT_OK) return status;
  }
  if (npy->kind == 'f' && npy->size == 8 && npy->big_endian == host_is_big_endian) return GPUOPT_OK;
  /* From the end, since each value grows in place. */
  for (int64_t i = runs.total; i-- > 0;)
    values[i] = decode(npy, unpack(bytes + i * npy->size, npy->size, npy->big_endian));
  return GPUOPT_OK;
}

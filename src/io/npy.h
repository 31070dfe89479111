/* NumPy's .npy format, versions 1 to 3 (numpy.lib.format). */
#ifndef GPUOPT_IO_NPY_H
#define GPUOPT_IO_NPY_H

#include "io/file.h"
#include "io/tiles.h"

#define GPUOPT_NPY_MAGIC "\x93NUMPY"

/* Collective. Gives this rank's status, for gpuopt_file_finish. */
gpuopt_status gpuopt_npy_write(gpuopt_file *file, const gpuopt_array *array);

/* A file being read, on one rank. The caller sets the first three, and closes the descriptor. */
typedef struct gpuopt_npy {
  gpuopt_context *ctx;
  const char *path;
  int descriptor;
  gpuopt_stored_array stored;
  char kind; /* 'f', 'i', 'u' or 'b' */
  int size;
  bool big_endian;
  int64_t offset; /* of the values */
} gpuopt_npy;

/* Refuses a file that holds anything but real numbers, or too few of them. */
gpuopt_status gpuopt_npy_read_header(gpuopt_npy *npy);
/* Its `user` is the gpuopt_npy. */
gpuopt_box_function gpuopt_npy_read_box;

#endif

/* How the sources that write into a gpuopt_h5 call HDF5. */
#ifndef GPUOPT_IO_H5_CALLS_H
#define GPUOPT_IO_H5_CALLS_H

#include "io/h5.h"

static inline bool is_active(const gpuopt_h5 *h5) {
  return gpuopt_file_is_writer(h5->file) && h5->status == GPUOPT_OK;
}

/* Passes on the result of an HDF5 call, and keeps the first failure. The next call would erase its cause. */
static inline hid_t checked(gpuopt_h5 *h5, hid_t result) {
  gpuopt_file *file = h5->file;
  if (h5->status == GPUOPT_OK) h5->status = gpuopt_file_status(file);
  if (h5->status != GPUOPT_OK || result >= 0) return result;
  h5->status =
      gpuopt_fail(file->comm->ctx, GPUOPT_IO, "%s: HDF5 cannot write '%s'", file->operation, file->path);
  gpuopt_h5_explain(file->comm->ctx);
  return result;
}

static inline void release(gpuopt_h5 *h5, herr_t (*close)(hid_t), hid_t id) {
  if (id >= 0) checked(h5, close(id));
}

#endif

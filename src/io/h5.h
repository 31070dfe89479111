/* Writes HDF5 into a gpuopt_file.
 *
 * Every rank of the file's group makes every call, but only the writing rank enters HDF5, whose own error
 * reports are silenced meanwhile. The first failure sticks, and later calls do nothing. Groups stay open
 * until the file is closed.
 */
#ifndef GPUOPT_IO_H5_H
#define GPUOPT_IO_H5_H

#include "io/file.h"
#include "io/stream.h"

#include <hdf5.h>

typedef struct gpuopt_h5 {
  gpuopt_file *file;
  gpuopt_status status; /* this rank's */
  hid_t root;           /* the group at the top */
  hid_t driver, link_properties;
  bool silenced;
  H5E_auto2_t host_handler;
  void *host_handler_data;
} gpuopt_h5;

/* Always to be followed by gpuopt_h5_close, which reports any failure. *h5 must not move meanwhile. */
void gpuopt_h5_create(gpuopt_file *file, gpuopt_h5 *h5);
/* Restores the host's error handler, and gives this rank's status for gpuopt_file_finish. */
gpuopt_status gpuopt_h5_close(gpuopt_h5 *h5);

/* Whether a group or dataset can have this name. HDF5 would take the others for paths. */
bool gpuopt_h5_name_is_valid(const char *name);

hid_t gpuopt_h5_add_group(gpuopt_h5 *h5, hid_t parent, const char *name);

/* Attributes of a group. Text is stored with a fixed length. */
void gpuopt_h5_set_text(gpuopt_h5 *h5, hid_t group, const char *name, const char *text);
void gpuopt_h5_set_integers(gpuopt_h5 *h5, hid_t group, const char *name, int count, const int64_t *values);
void gpuopt_h5_set_numbers(gpuopt_h5 *h5, hid_t group, const char *name, int count, const double *values);

/* Collective. The dataset has the stream's extents in reverse, then its components if there are several. */
void gpuopt_h5_add_dataset(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_stream *stream);

#endif

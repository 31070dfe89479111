/* Writes HDF5 into a gpuopt_file.
 *
 * Every rank of the file's group makes every call, but only the writing rank enters HDF5, whose own error
 * reports are silenced meanwhile. The first failure sticks, and later calls do nothing. Groups stay open
 * until the file is closed.
 */
#ifndef GPUOPT_IO_H5_H
#define GPUOPT_IO_H5_H

#include "core/array_internal.h"
#include "io/file.h"
#include "io/stream.h"

#include <hdf5.h>

/* Every use of HDF5 lies between these two. They take this thread's turn (core/turn.h), and set aside the
 * host's handler of HDF5 errors. */
void gpuopt_h5_enter(void);
void gpuopt_h5_leave(void);
/* Adds the cause of HDF5's last failure to the context's message. */
void gpuopt_h5_explain(gpuopt_context *ctx);

/* Files of arrays have their layout's version in this attribute of the root. */
#define GPUOPT_H5_FORMAT_NAME "gpuopt_format"
enum { GPUOPT_H5_FORMAT = 1 };

/* The longest path of an object, which also bounds the nesting of groups. */
enum { GPUOPT_H5_MAX_NAME = 500 };

/* The values of a joined vector that pass through a rank's buffer at a time. */
enum { GPUOPT_H5_PIECE = 1 << 17 };

/* The attribute of a dataset that holds the labels of axis 0 or 1. */
static inline const char *gpuopt_h5_labels_name(int axis) { return axis == 0 ? "index" : "names"; }

typedef struct gpuopt_h5 {
  gpuopt_file *file;
  gpuopt_status status; /* this rank's */
  hid_t root;           /* the group at the top */
  hid_t driver, link_properties;
  bool entered;
} gpuopt_h5;

/* Always to be followed by gpuopt_h5_close, which reports any failure. *h5 must not move meanwhile. */
void gpuopt_h5_create(gpuopt_file *file, gpuopt_h5 *h5);
/* The same for a file of arrays, which states its version, and whose attributes may be of any size. HDF5
 * leaves the first `user_nbytes` alone: 0, or a power of two from 512 on. */
void gpuopt_h5_create_archive(gpuopt_file *file, int user_nbytes, gpuopt_h5 *h5);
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
/* Collective. The dataset has the array's own shape and indices, its labels, and for a field the attributes
 * "location", "cells" and, on a mesh, "connectivity". A '/' in the name makes groups. */
void gpuopt_h5_add_array(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_array *array);
/* Collective. A vector of every rank's `count` values, joined in rank order. A '/' makes groups here too. */
void gpuopt_h5_add_joined(gpuopt_h5 *h5, hid_t group, const char *name, gpuopt_place values, int64_t count);

#endif

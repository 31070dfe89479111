#include "io/h5.h"

#include "core/memory.h"
#include "core/turn.h"
#include "grid/mesh.h"
#include "io/h5_calls.h"
#include "io/h5_driver.h"
#include "io/tiles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A thread-safe HDF5 has a handler for each thread, and any other has one for all. */
#ifdef H5_HAVE_THREADSAFE
#define PER_HANDLER _Thread_local
#else
#define PER_HANDLER
#endif

static PER_HANDLER struct {
  int users;
  bool active;
  H5E_auto2_t handler;
  void *data;
} silence;

void gpuopt_h5_enter(void) {
  gpuopt_turn_begin();
  if (silence.users++ > 0) return;
  silence.active = H5Eget_auto2(H5E_DEFAULT, &silence.handler, &silence.data) >= 0 &&
                   H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
}

void gpuopt_h5_leave(void) {
  if (--silence.users == 0 && silence.active) H5Eset_auto2(H5E_DEFAULT, silence.handler, silence.data);
  gpuopt_turn_end();
}

/* Of a failed read HDF5 tells the time, the buffer's address and much else, around the errno. */
static const char *cause_of(const H5E_error2_t *error) {
  static const char mark[] = ", errno = ";
  if (!error->desc) return error->func_name;
  const char *number = error->min_num == H5E_READERROR ? strstr(error->desc, mark) : NULL;
  return number ? strerror((int)strtol(number + strlen(mark), NULL, 10)) : error->desc;
}

static herr_t report_cause(unsigned depth, const H5E_error2_t *error, void *ctx) {
  if (depth == 0) gpuopt_set_message(ctx, "%s: %s", gpuopt_context_message(ctx), cause_of(error));
  return 0;
}

void gpuopt_h5_explain(gpuopt_context *ctx) { H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, report_cause, ctx); }

static void create(gpuopt_file *file, H5F_libver_t oldest, int user_nbytes, gpuopt_h5 *h5) {
  *h5 = (gpuopt_h5){
      .file = file, .root = H5I_INVALID_HID, .driver = H5I_INVALID_HID, .link_properties = H5I_INVALID_HID};
  if (!is_active(h5)) return;
  gpuopt_h5_enter();
  h5->entered = true;
  h5->link_properties = checked(h5, H5Pcreate(H5P_LINK_CREATE));
  checked(h5, H5Pset_char_encoding(h5->link_properties, H5T_CSET_UTF8));

  const hid_t creation = checked(h5, H5Pcreate(H5P_FILE_CREATE)),
              access = checked(h5, H5Pcreate(H5P_FILE_ACCESS));
  checked(h5, H5Pset_obj_track_times(creation, false));
  checked(h5, H5Pset_userblock(creation, (hsize_t)user_nbytes));
  checked(h5, H5Pset_libver_bounds(access, oldest, H5F_LIBVER_V18));
  h5->driver = checked(h5, gpuopt_h5_driver_attach(access, file, &h5->status));
  if (is_active(h5)) h5->root = checked(h5, H5Fcreate(file->temporary, H5F_ACC_TRUNC, creation, access));
  release(h5, H5Pclose, access);
  release(h5, H5Pclose, creation);
}

void gpuopt_h5_create(gpuopt_file *file, gpuopt_h5 *h5) { create(file, H5F_LIBVER_EARLIEST, 0, h5); }

gpuopt_status gpuopt_h5_close(gpuopt_h5 *h5) {
  release(h5, H5Fclose, h5->root);
  release(h5, H5Pclose, h5->link_properties);
  release(h5, H5FDunregister, h5->driver);
  if (h5->entered) gpuopt_h5_leave();
  return h5->status;
}

bool gpuopt_h5_name_is_valid(const char *name) {
  return *name && !strchr(name, '/') && strcmp(name, ".") != 0;
}

hid_t gpuopt_h5_add_group(gpuopt_h5 *h5, hid_t parent, const char *name) {
  if (!is_active(h5)) return H5I_INVALID_HID;
  const hid_t properties = checked(h5, H5Pcreate(H5P_GROUP_CREATE));
  checked(h5, H5Pset_obj_track_times(properties, false));
  const hid_t group = checked(h5, H5Gcreate2(parent, name, h5->link_properties, properties, H5P_DEFAULT));
  release(h5, H5Pclose, properties);
  return group;
}

/* HDF5 could make them itself, but would stamp them with the time. */
static void add_groups_above(gpuopt_h5 *h5, hid_t parent, const char *name) {
  for (const char *slash = strchr(name, '/'); slash && is_active(h5); slash = strchr(slash + 1, '/')) {
    char path[GPUOPT_H5_MAX_NAME + 1];
    snprintf(path, sizeof path, "%.*s", (int)(slash - name), name);
    if (checked(h5, H5Lexists(parent, path, H5P_DEFAULT)) == 0)
      release(h5, H5Gclose, gpuopt_h5_add_group(h5, parent, path));
  }
}

/* A `count` of 0 makes a scalar. */
static void set_attribute(gpuopt_h5 *h5, hid_t group, const char *name, hid_t type, hsize_t count,
                          const void *values) {
  const hid_t space = checked(h5, H5Screate_simple(count > 0, &count, NULL));
  const hid_t attribute = checked(h5, H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  checked(h5, H5Awrite(attribute, type, values));
  release(h5, H5Aclose, attribute);
  release(h5, H5Sclose, space);
}

void gpuopt_h5_create_archive(gpuopt_file *file, int user_nbytes, gpuopt_h5 *h5) {
  create(file, H5F_LIBVER_V18, user_nbytes, h5);
  if (is_active(h5))
    set_attribute(h5, h5->root, GPUOPT_H5_FORMAT_NAME, H5T_NATIVE_INT64, 0, &(int64_t){GPUOPT_H5_FORMAT});
}

static bool is_ascii(const char *text) {
  while (*text && (unsigned char)*text < 0x80) text++;
  return !*text;
}

void gpuopt_h5_set_text(gpuopt_h5 *h5, hid_t group, const char *name, const char *text) {
  if (!is_active(h5)) return;
  const hid_t type = checked(h5, H5Tcopy(H5T_C_S1));
  checked(h5, H5Tset_size(type, *text ? strlen(text) : 1));
  checked(h5, H5Tset_strpad(type, H5T_STR_NULLPAD));
  checked(h5, H5Tset_cset(type, is_ascii(text) ? H5T_CSET_ASCII : H5T_CSET_UTF8));
  set_attribute(h5, group, name, type, 0, text);
  release(h5, H5Tclose, type);
}

void gpuopt_h5_set_integers(gpuopt_h5 *h5, hid_t group, const char *name, int count, const int64_t *values) {
  if (is_active(h5)) set_attribute(h5, group, name, H5T_NATIVE_INT64, (hsize_t)count, values);
}

void gpuopt_h5_set_numbers(gpuopt_h5 *h5, hid_t group, const char *name, int count, const double *values) {
  if (is_active(h5)) set_attribute(h5, group, name, H5T_NATIVE_DOUBLE, (hsize_t)count, values);
}

typedef struct dataset_writer {
  gpuopt_h5 *h5;
  const gpuopt_stream *stream;
  bool by_index;    /* the dataset's axes are the stream's, not their reverse */
  void *transposed; /* then room for a piece in HDF5's order, where the last axis runs fastest */
  hid_t type, space, dataset;
} dataset_writer;

/* The box of `points` from point `first`, in the dataset's axes. Returns how many those are. */
static int box_of(const dataset_writer *writer, int64_t first, int64_t points, hsize_t *start,
                  hsize_t *count) {
  const gpuopt_stream *stream = writer->stream;
  int64_t last = first + points - 1;
  for (int axis = 0; axis < stream->ndim; axis++) {
    const int64_t extent = stream->extents[axis];
    const int place = writer->by_index ? axis : stream->ndim - 1 - axis;
    start[place] = (hsize_t)(first % extent);
    count[place] = (hsize_t)(last % extent) - start[place] + 1;
    first /= extent, last /= extent;
  }
  start[stream->ndim] = 0;
  count[stream->ndim] = (hsize_t)stream->components;
  return stream->ndim + (stream->components > 1);
}

/* The values of a piece, a box of `count`, in HDF5's order. Axes of one point do not affect that. */
static const void *reordered(const dataset_writer *writer, int ndim, const hsize_t *count,
                             const void *values) {
  int64_t extents[GPUOPT_MAX_NDIM + 1];
  int kept = 0;
  for (int axis = 0; axis < ndim; axis++)
    if (count[axis] > 1) extents[kept++] = (int64_t)count[axis];
  if (!writer->by_index || kept < 2) return values;
  gpuopt_reverse_axes(kept, extents, writer->stream->dtype, values, writer->transposed);
  return writer->transposed;
}

static gpuopt_status write_piece(void *user, const gpuopt_piece *piece) {
  const dataset_writer *writer = user;
  gpuopt_h5 *h5 = writer->h5;
  if (!is_active(h5)) return h5->status;
  hsize_t start[GPUOPT_MAX_NDIM + 1], count[GPUOPT_MAX_NDIM + 1];
  const int ndim = box_of(writer, piece->first, piece->count, start, count);
  const hid_t source = checked(h5, H5Screate_simple(ndim, count, NULL));
  if (ndim > 0) checked(h5, H5Sselect_hyperslab(writer->space, H5S_SELECT_SET, start, NULL, count, NULL));
  if (is_active(h5))
    checked(h5, H5Dwrite(writer->dataset, writer->type, source, writer->space, H5P_DEFAULT,
                         reordered(writer, ndim, count, piece->values)));
  release(h5, H5Sclose, source);
  return h5->status;
}

/* A transposed piece would be scattered all over a contiguous dataset, so each gets a chunk of its own. */
static void prepare_transposing(dataset_writer *writer, hid_t properties) {
  const gpuopt_stream *stream = writer->stream;
  const int64_t points = gpuopt_stream_points(stream),
                largest = points ? gpuopt_stream_piece_points(stream, 0) : 0;
  hsize_t start[GPUOPT_MAX_NDIM + 1], chunk[GPUOPT_MAX_NDIM + 1];
  if (largest < points)
    checked(writer->h5, H5Pset_chunk(properties, box_of(writer, 0, largest, start, chunk), chunk));
  writer->transposed =
      gpuopt_host_allocate(stream->comm->ctx, (size_t)largest, gpuopt_dtype_size(stream->dtype));
  if (!writer->transposed) writer->h5->status = GPUOPT_MEMORY;
}

static void create_dataset(dataset_writer *writer, hid_t group, const char *name) {
  gpuopt_h5 *h5 = writer->h5;
  const gpuopt_stream *stream = writer->stream;
  hsize_t extents[GPUOPT_MAX_NDIM + 1];
  for (int axis = 0; axis < stream->ndim; axis++)
    extents[writer->by_index ? axis : stream->ndim - 1 - axis] = (hsize_t)stream->extents[axis];
  extents[stream->ndim] = (hsize_t)stream->components;
  writer->type = stream->dtype == GPUOPT_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  writer->space = checked(h5, H5Screate_simple(stream->ndim + (stream->components > 1), extents, NULL));
  /* Without time stamps, equal data make equal files. */
  const hid_t properties = checked(h5, H5Pcreate(H5P_DATASET_CREATE));
  checked(h5, H5Pset_obj_track_times(properties, false));
  if (writer->by_index) prepare_transposing(writer, properties);
  writer->dataset = checked(
      h5, H5Dcreate2(group, name, writer->type, writer->space, h5->link_properties, properties, H5P_DEFAULT));
  release(h5, H5Pclose, properties);
}

/* Gives the dataset, for the caller to close. */
static hid_t write_dataset(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_stream *stream,
                           bool by_index) {
  dataset_writer writer = {
      .h5 = h5, .stream = stream, .by_index = by_index, .space = H5I_INVALID_HID, .dataset = H5I_INVALID_HID};
  if (is_active(h5)) create_dataset(&writer, group, name);
  h5->status = gpuopt_comm_agree(h5->file->comm, h5->status);
  if (h5->status == GPUOPT_OK && (is_active(h5) || stream->comm->ranks > 1))
    h5->status = gpuopt_stream_run(stream, write_piece, &writer);
  gpuopt_host_free(stream->comm->ctx, writer.transposed);
  release(h5, H5Sclose, writer.space);
  return writer.dataset;
}

void gpuopt_h5_add_dataset(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_stream *stream) {
  release(h5, H5Dclose, write_dataset(h5, group, name, stream, false));
}

static void set_labels(gpuopt_h5 *h5, hid_t dataset, const gpuopt_array *array, int axis) {
  const char *const *labels = gpuopt_array_labels(array, axis);
  const int64_t count = axis < array->ndim ? array->shape[axis] : 1;
  if (!labels || count == 0 || !is_active(h5)) return;
  const hid_t type = checked(h5, H5Tcopy(H5T_C_S1));
  checked(h5, H5Tset_size(type, H5T_VARIABLE));
  checked(h5, H5Tset_cset(type, H5T_CSET_UTF8));
  set_attribute(h5, dataset, gpuopt_h5_labels_name(axis), type, (hsize_t)count, labels);
  release(h5, H5Tclose, type);
}

void gpuopt_h5_add_array(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_array *array) {
  add_groups_above(h5, group, name);
  const gpuopt_stream stream = gpuopt_stream_by_index(array);
  const hid_t dataset = write_dataset(h5, group, name, &stream, true);
  for (int axis = 0; axis < 2; axis++) set_labels(h5, dataset, array, axis);
  const gpuopt_grid *grid = gpuopt_field_grid(array);
  if (grid) {
    gpuopt_h5_set_text(h5, dataset, "location",
                       gpuopt_field_location(array) == GPUOPT_CELLS ? "cells" : "nodes");
    gpuopt_h5_set_integers(h5, dataset, "cells", grid->mesh ? 1 : grid->options.dimension,
                           grid->options.cells);
    if (grid->mesh) gpuopt_h5_set_text(h5, dataset, "connectivity", gpuopt_mesh_connectivity(grid->mesh));
  }
  release(h5, H5Dclose, dataset);
}

/* Passes the `count` values of `owner` through `buffer`, to follow the piece written last. */
static void write_share(dataset_writer *writer, int owner, gpuopt_place values, int64_t count, void *buffer,
                        gpuopt_piece *piece) {
  gpuopt_comm *comm = writer->stream->comm;
  const gpuopt_place host = {gpuopt_device_host(comm->ctx), values.dtype, buffer};
  gpuopt_comm_spread(comm, &count, sizeof count, owner);
  for (; count > 0; count -= piece->count) {
    piece->first += piece->count;
    piece->count = count < GPUOPT_H5_PIECE ? count : GPUOPT_H5_PIECE;
    piece->nbytes = (size_t)piece->count * gpuopt_dtype_size(values.dtype);
    if (comm->rank == owner) {
      gpuopt_copy_values(host, values, piece->count);
      values.data = (char *)values.data + piece->nbytes;
    }
    if (owner != 0) gpuopt_comm_spread(comm, buffer, piece->nbytes, owner);
    write_piece(writer, piece);
  }
}

void gpuopt_h5_add_joined(gpuopt_h5 *h5, hid_t group, const char *name, gpuopt_place values, int64_t count) {
  gpuopt_comm *comm = h5->file->comm;
  gpuopt_stream stream = {.comm = comm, .ndim = 1, .components = 1, .dtype = values.dtype};
  const int64_t *counts = gpuopt_comm_records(comm, &count, sizeof count);
  for (int rank = 0; rank < comm->ranks; rank++) stream.extents[0] += counts[rank];
  const int64_t largest = stream.extents[0] < GPUOPT_H5_PIECE ? stream.extents[0] : GPUOPT_H5_PIECE;
  void *buffer = gpuopt_host_allocate(comm->ctx, (size_t)largest, gpuopt_dtype_size(values.dtype));
  if (!buffer) h5->status = GPUOPT_MEMORY;
  dataset_writer writer = {.h5 = h5, .stream = &stream, .space = H5I_INVALID_HID, .dataset = H5I_INVALID_HID};
  add_groups_above(h5, group, name);
  if (is_active(h5)) create_dataset(&writer, group, name);
  h5->status = gpuopt_comm_agree(comm, h5->status);
  gpuopt_piece piece = {.values = buffer};
  for (int rank = 0; rank < comm->ranks && h5->status == GPUOPT_OK; rank++) {
    write_share(&writer, rank, values, count, buffer, &piece);
    h5->status =
        gpuopt_comm_agree(comm, h5->status == GPUOPT_OK ? gpuopt_device_status(values.device) : h5->status);
  }
  gpuopt_host_free(comm->ctx, buffer);
  release(h5, H5Sclose, writer.space);
  release(h5, H5Dclose, writer.dataset);
}

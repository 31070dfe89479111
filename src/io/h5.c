#include "io/h5.h"

#include "io/h5_driver.h"

#include <string.h>

static bool is_active(const gpuopt_h5 *h5) {
  return gpuopt_file_is_writer(h5->file) && h5->status == GPUOPT_OK;
}

static herr_t report_cause(unsigned depth, const H5E_error2_t *error, void *user) {
  const gpuopt_file *file = user;
  if (depth == 0)
    gpuopt_set_message(file->comm->ctx, "%s: HDF5 cannot write '%s': %s", file->operation, file->path,
                       error->desc ? error->desc : error->func_name);
  return 0;
}

/* Passes on the result of an HDF5 call, and keeps the first failure. The next call would erase its cause. */
static hid_t checked(gpuopt_h5 *h5, hid_t result) {
  gpuopt_file *file = h5->file;
  if (h5->status == GPUOPT_OK) h5->status = gpuopt_file_status(file);
  if (h5->status != GPUOPT_OK || result >= 0) return result;
  h5->status =
      gpuopt_fail(file->comm->ctx, GPUOPT_IO, "%s: HDF5 cannot write '%s'", file->operation, file->path);
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, report_cause, file);
  return result;
}

static void release(gpuopt_h5 *h5, herr_t (*close)(hid_t), hid_t id) {
  if (id >= 0) checked(h5, close(id));
}

void gpuopt_h5_create(gpuopt_file *file, gpuopt_h5 *h5) {
  *h5 = (gpuopt_h5){
      .file = file, .root = H5I_INVALID_HID, .driver = H5I_INVALID_HID, .link_properties = H5I_INVALID_HID};
  if (!is_active(h5)) return;
  h5->silenced = H5Eget_auto2(H5E_DEFAULT, &h5->host_handler, &h5->host_handler_data) >= 0 &&
                 H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
  h5->link_properties = checked(h5, H5Pcreate(H5P_LINK_CREATE));
  checked(h5, H5Pset_char_encoding(h5->link_properties, H5T_CSET_UTF8));
  const hid_t access = checked(h5, H5Pcreate(H5P_FILE_ACCESS));
  h5->driver = checked(h5, gpuopt_h5_driver_attach(access, file, &h5->status));
  if (is_active(h5)) h5->root = checked(h5, H5Fcreate(file->temporary, H5F_ACC_TRUNC, H5P_DEFAULT, access));
  release(h5, H5Pclose, access);
}

gpuopt_status gpuopt_h5_close(gpuopt_h5 *h5) {
  release(h5, H5Fclose, h5->root);
  release(h5, H5Pclose, h5->link_properties);
  release(h5, H5FDunregister, h5->driver);
  if (h5->silenced) H5Eset_auto2(H5E_DEFAULT, h5->host_handler, h5->host_handler_data);
  return h5->status;
}

bool gpuopt_h5_name_is_valid(const char *name) {
  return *name && !strchr(name, '/') && strcmp(name, ".") != 0;
}

hid_t gpuopt_h5_add_group(gpuopt_h5 *h5, hid_t parent, const char *name) {
  if (!is_active(h5)) return H5I_INVALID_HID;
  return checked(h5, H5Gcreate2(parent, name, h5->link_properties, H5P_DEFAULT, H5P_DEFAULT));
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
  hid_t type, space, dataset;
} dataset_writer;

/* The box from point `first` to point `last`, in the dataset's axes. Returns how many those are. */
static int box_between(const gpuopt_stream *stream, int64_t first, int64_t last, hsize_t *start,
                       hsize_t *count) {
  for (int axis = 0; axis < stream->ndim; axis++) {
    const int64_t extent = stream->extents[axis];
    const int reversed = stream->ndim - 1 - axis;
    start[reversed] = (hsize_t)(first % extent);
    count[reversed] = (hsize_t)(last % extent) - start[reversed] + 1;
    first /= extent, last /= extent;
  }
  start[stream->ndim] = 0;
  count[stream->ndim] = (hsize_t)stream->components;
  return stream->ndim + (stream->components > 1);
}

static gpuopt_status write_piece(void *user, const gpuopt_piece *piece) {
  const dataset_writer *writer = user;
  gpuopt_h5 *h5 = writer->h5;
  if (!is_active(h5)) return h5->status;
  hsize_t start[GPUOPT_MAX_NDIM + 1], count[GPUOPT_MAX_NDIM + 1];
  const int ndim = box_between(writer->stream, piece->first, piece->first + piece->count - 1, start, count);
  const hid_t source = checked(h5, H5Screate_simple(ndim, count, NULL));
  checked(h5, H5Sselect_hyperslab(writer->space, H5S_SELECT_SET, start, NULL, count, NULL));
  if (is_active(h5))
    checked(h5, H5Dwrite(writer->dataset, writer->type, source, writer->space, H5P_DEFAULT, piece->values));
  release(h5, H5Sclose, source);
  return h5->status;
}

static void create_dataset(dataset_writer *writer, hid_t group, const char *name) {
  gpuopt_h5 *h5 = writer->h5;
  const gpuopt_stream *stream = writer->stream;
  hsize_t extents[GPUOPT_MAX_NDIM + 1];
  for (int axis = 0; axis < stream->ndim; axis++)
    extents[stream->ndim - 1 - axis] = (hsize_t)stream->extents[axis];
  extents[stream->ndim] = (hsize_t)stream->components;
  writer->type = stream->dtype == GPUOPT_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  writer->space = checked(h5, H5Screate_simple(stream->ndim + (stream->components > 1), extents, NULL));
  /* Without time stamps, equal data make equal files. */
  const hid_t properties = checked(h5, H5Pcreate(H5P_DATASET_CREATE));
  checked(h5, H5Pset_obj_track_times(properties, false));
  writer->dataset = checked(
      h5, H5Dcreate2(group, name, writer->type, writer->space, h5->link_properties, properties, H5P_DEFAULT));
  release(h5, H5Pclose, properties);
}

void gpuopt_h5_add_dataset(gpuopt_h5 *h5, hid_t group, const char *name, const gpuopt_stream *stream) {
  dataset_writer writer = {.h5 = h5, .stream = stream, .space = H5I_INVALID_HID, .dataset = H5I_INVALID_HID};
  if (is_active(h5)) create_dataset(&writer, group, name);
  h5->status = gpuopt_comm_agree(h5->file->comm, h5->status);
  if (h5->status == GPUOPT_OK) h5->status = gpuopt_stream_run(stream, write_piece, &writer);
  release(h5, H5Dclose, writer.dataset);
  release(h5, H5Sclose, writer.space);
}

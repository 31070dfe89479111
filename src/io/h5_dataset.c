/* Reads HDF5 datasets into arrays. */
#include "core/memory.h"
#include "core/utf8.h"
#include "grid/mesh.h"
#include "io/h5_reader.h"

#include <stdio.h>
#include <string.h>

typedef struct dataset {
  gpuopt_h5_reader *reader;
  const char *name;
  hid_t id, properties, type, space;
} dataset;

static gpuopt_status refuse(const dataset *self, const char *cause) {
  const gpuopt_h5_reader *reader = self->reader;
  return gpuopt_fail(reader->comm->ctx, GPUOPT_UNSUPPORTED, "%s: '%s' in '%s' %s, or choose other `names`",
                     reader->operation, self->name, reader->path, cause);
}

static gpuopt_status check_storage(const dataset *self) {
  if (H5Pget_layout(self->properties) == H5D_VIRTUAL || H5Pget_external_count(self->properties) > 0)
    return refuse(self, "keeps its values in other files; copy them into this one");
  for (int i = H5Pget_nfilters(self->properties); i-- > 0;) {
    char name[40] = "", cause[128];
    const H5Z_filter_t filter =
        H5Pget_filter2(self->properties, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
    snprintf(cause, sizeof cause,
             "is compressed with filter %d (%s), which HDF5 lacks here; save it with gzip", filter, name);
    if (H5Zfilter_avail(filter) <= 0) return refuse(self, cause);
  }
  return GPUOPT_OK;
}

static herr_t note_unreadable(unsigned depth, const H5E_error2_t *error, void *unreadable) {
  (void)depth;
  if (error->maj_num == H5E_IO || error->maj_num == H5E_CACHE) *(bool *)unreadable = true;
  return 0;
}

/* H5Lexists fails both for a path through a missing group and for a file whose groups it cannot read. */
static bool lookup_was_unreadable(void) {
  bool unreadable = false;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_unreadable, &unreadable);
  return unreadable;
}

/* Opens nothing on ranks that do not read. Always to be followed by close_dataset. */
static gpuopt_status open_dataset(gpuopt_h5_reader *reader, const char *name, dataset *self) {
  *self = (dataset){reader, name, H5I_INVALID_HID, H5I_INVALID_HID, H5I_INVALID_HID, H5I_INVALID_HID};
  if (reader->comm->rank != 0) return GPUOPT_OK;
  const bool present = H5Lexists(reader->root, name, reader->access) > 0;
  if (!present && lookup_was_unreadable()) return gpuopt_h5_reader_fail(reader, name);
  if (present) self->id = H5Oopen(reader->root, name, reader->access);
  if (!reader->met_other_file && (!present || (self->id >= 0 && H5Iget_type(self->id) != H5I_DATASET)))
    return gpuopt_fail(reader->comm->ctx, GPUOPT_INVALID, "%s: '%s' has no dataset '%s'; check the name",
                       reader->operation, reader->path, name);
  if (self->id >= 0) self->properties = H5Dget_create_plist(self->id);
  if (self->properties < 0) return gpuopt_h5_reader_fail(reader, name);
  const gpuopt_status status = check_storage(self);
  if (status != GPUOPT_OK) return status;
  self->type = H5Dget_type(self->id);
  if (self->type >= 0) self->space = H5Dget_space(self->id);
  return self->space >= 0 ? GPUOPT_OK : gpuopt_h5_reader_fail(reader, name);
}

static void close_dataset(const dataset *self) {
  gpuopt_h5_drop(self->space);
  gpuopt_h5_drop(self->type);
  gpuopt_h5_drop(self->properties);
  gpuopt_h5_drop(self->id);
}

/* h5py stores booleans as an enumeration. */
static gpuopt_status describe_type(const dataset *self, gpuopt_stored_array *stored) {
  const H5T_class_t kind = H5Tget_class(self->type);
  if (kind == H5T_STRING) return refuse(self, "holds strings; save numbers");
  if (kind == H5T_COMPOUND) return refuse(self, "holds complex numbers or records; save their parts");
  if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM)
    return refuse(self, "does not hold plain numbers; save it as floats");
  stored->integers = kind != H5T_FLOAT;
  stored->dtype = kind == H5T_FLOAT && H5Tget_size(self->type) <= 4 ? GPUOPT_F32 : GPUOPT_F64;
  return GPUOPT_OK;
}

static gpuopt_status describe_shape(const dataset *self, gpuopt_stored_array *stored) {
  hsize_t shape[H5S_MAX_RANK] = {0}, chunk[H5S_MAX_RANK] = {0};
  const int ndim = H5Sget_simple_extent_type(self->space) == H5S_NULL
                       ? 1
                       : H5Sget_simple_extent_dims(self->space, shape, NULL);
  if (ndim < 0) return gpuopt_h5_reader_fail(self->reader, self->name);
  if (ndim > GPUOPT_MAX_NDIM) return refuse(self, "has over 8 dimensions; reshape it");
  if (H5Pget_layout(self->properties) == H5D_CHUNKED) H5Pget_chunk(self->properties, ndim, chunk);
  stored->ndim = ndim;
  for (int axis = 0; axis < ndim; axis++) {
    stored->shape[axis] = shape[axis] > INT64_MAX ? INT64_MAX : (int64_t)shape[axis];
    stored->chunk[axis] = (int64_t)chunk[axis];
  }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_h5_describe(gpuopt_h5_reader *reader, const char *name, gpuopt_stored_array *stored) {
  *stored = (gpuopt_stored_array){.last_axis_fastest = true};
  dataset self;
  gpuopt_status status = open_dataset(reader, name, &self);
  if (status == GPUOPT_OK && self.id >= 0) status = describe_type(&self, stored);
  if (status == GPUOPT_OK && self.id >= 0) status = describe_shape(&self, stored);
  close_dataset(&self);
  gpuopt_comm_spread(reader->comm, stored, sizeof *stored, 0);
  status = gpuopt_comm_agree(reader->comm, status);
  int count;
  return status == GPUOPT_OK && reader->format > 0
             ? gpuopt_h5_get_integers(reader, name, "cells", 3, stored->cells, &count)
             : status;
}

static gpuopt_status read_box(void *user, const int64_t *start, const int64_t *count, double *values) {
  const dataset *self = user;
  hsize_t first[GPUOPT_MAX_NDIM], extents[GPUOPT_MAX_NDIM];
  const int ndim = H5Sget_simple_extent_ndims(self->space);
  for (int axis = 0; axis < ndim; axis++)
    first[axis] = (hsize_t)start[axis], extents[axis] = (hsize_t)count[axis];
  const hid_t target = H5Screate_simple(ndim, extents, NULL);
  const bool done =
      target >= 0 &&
      (ndim == 0 || H5Sselect_hyperslab(self->space, H5S_SELECT_SET, first, NULL, extents, NULL) >= 0) &&
      H5Dread(self->id, H5T_NATIVE_DOUBLE, target, self->space, H5P_DEFAULT, values) >= 0;
  const gpuopt_status status = done ? GPUOPT_OK : gpuopt_h5_reader_fail(self->reader, self->name);
  gpuopt_h5_drop(target);
  return status;
}

/* An attribute of that name which is not one UTF-8 text for each position means something else. */
static gpuopt_status set_labels(gpuopt_array *array, int axis, const gpuopt_texts *texts) {
  if (texts->count == 0 || texts->count != (axis < array->ndim ? array->shape[axis] : 1)) return GPUOPT_OK;
  const char **labels = gpuopt_host_allocate(array->object.ctx, (size_t)texts->count, sizeof *labels);
  if (!labels) return GPUOPT_MEMORY;
  bool valid = true;
  for (int64_t i = 0; i < texts->count; i++) {
    labels[i] = i ? labels[i - 1] + strlen(labels[i - 1]) + 1 : texts->bytes;
    valid = valid && gpuopt_utf8_is_valid(labels[i]);
  }
  const gpuopt_status status = valid ? gpuopt_array_set_labels(array, axis, labels) : GPUOPT_OK;
  gpuopt_host_free(array->object.ctx, labels);
  return status;
}

/* A dataset that does not state its connectivity is taken on any mesh that it fits. */
static gpuopt_status check_mesh(gpuopt_h5_reader *reader, const char *name, const char *what,
                                const gpuopt_array *array) {
  const gpuopt_grid *grid = gpuopt_field_grid(array);
  if (!grid || !grid->mesh) return GPUOPT_OK;
  gpuopt_texts saved;
  const gpuopt_status status = gpuopt_h5_get_texts(reader, name, "connectivity", &saved);
  const bool differs = saved.count > 0 && strcmp(saved.bytes, gpuopt_mesh_connectivity(grid->mesh)) != 0;
  gpuopt_host_free(reader->comm->ctx, saved.bytes);
  if (!differs) return status;
  return gpuopt_fail(reader->comm->ctx, GPUOPT_INVALID,
                     "%s is a field of another mesh, or of this one numbered differently; use the mesh that "
                     "it was saved from",
                     what);
}

gpuopt_status gpuopt_h5_read_array(gpuopt_h5_reader *reader, const char *name,
                                   const gpuopt_stored_array *stored, gpuopt_array *array) {
  char what[2 * GPUOPT_H5_MAX_NAME];
  snprintf(what, sizeof what, "%s: '%s' in '%s'", reader->operation, name, reader->path);
  gpuopt_status status = check_mesh(reader, name, what, array);
  if (status != GPUOPT_OK) return status;
  dataset self;
  status = gpuopt_comm_agree(reader->comm, open_dataset(reader, name, &self));
  if (status == GPUOPT_OK) status = gpuopt_tiles_fill(reader->comm, what, stored, read_box, &self, array);
  close_dataset(&self);
  for (int axis = 0; axis < 2 && (array->ndim == 1 || array->ndim == 2) && status == GPUOPT_OK; axis++) {
    gpuopt_texts texts;
    status = gpuopt_h5_get_texts(reader, name, gpuopt_h5_labels_name(axis), &texts);
    if (status == GPUOPT_OK) status = gpuopt_comm_agree(reader->comm, set_labels(array, axis, &texts));
    gpuopt_host_free(reader->comm->ctx, texts.bytes);
  }
  return status;
}

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

/* The smallest range that holds every rank's. */
static void join_ranges(gpuopt_comm *comm, int64_t first, int64_t count, int64_t *lowest, int64_t *end) {
  const int64_t mine[2] = {first, first + count}, *all = gpuopt_comm_records(comm, mine, sizeof mine);
  *lowest = first, *end = first + count;
  for (int rank = 0; rank < comm->ranks; rank++, all += 2) {
    *lowest = smaller(*lowest, all[0]);
    if (all[1] > *end) *end = all[1];
  }
}

gpuopt_status gpuopt_h5_read_range(gpuopt_h5_reader *reader, const char *name, int64_t first, int64_t count,
                                   gpuopt_place values) {
  gpuopt_comm *comm = reader->comm;
  int64_t start, end;
  join_ranges(comm, first, count, &start, &end);
  dataset self;
  gpuopt_status status = open_dataset(reader, name, &self);
  double *piece =
      gpuopt_host_allocate(comm->ctx, (size_t)smaller(end - start, GPUOPT_H5_PIECE), sizeof *piece);
  status = gpuopt_comm_agree(comm, piece ? status : GPUOPT_MEMORY);
  for (; start < end && status == GPUOPT_OK; start += GPUOPT_H5_PIECE) {
    const int64_t length = smaller(end - start, GPUOPT_H5_PIECE);
    status = gpuopt_comm_agree(comm, comm->rank == 0 ? read_box(&self, &start, &length, piece) : GPUOPT_OK);
    gpuopt_comm_spread(comm, piece, (size_t)length * sizeof *piece, 0);
    const int64_t from = first > start ? first : start, to = smaller(first + count, start + length);
    if (status != GPUOPT_OK || from >= to) continue;
    gpuopt_place target = values;
    target.data = (char *)values.data + (size_t)(from - first) * gpuopt_dtype_size(values.dtype);
    gpuopt_copy_values(target, gpuopt_host_place(comm->ctx, piece + (from - start)), to - from);
  }
  gpuopt_host_free(comm->ctx, piece);
  close_dataset(&self);
  return status == GPUOPT_OK ? gpuopt_comm_agree(comm, gpuopt_device_status(values.device)) : status;
}

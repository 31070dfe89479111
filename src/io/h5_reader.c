/* Opens HDF5 files, lists them and reads attributes. */
#include "io/h5_reader.h"

#include "core/memory.h"
#include "io/h5_heap.h"

#include <inttypes.h>
#include <string.h>

gpuopt_status gpuopt_h5_reader_fail(gpuopt_h5_reader *reader, const char *object) {
  gpuopt_context *ctx = reader->comm->ctx;
  if (reader->met_other_file)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "%s: '%s' in '%s' links to another file; load that file, or choose other `names`",
                       reader->operation, object, reader->path);
  if (strcmp(object, ".") == 0)
    gpuopt_set_message(ctx, "%s: HDF5 cannot read '%s'", reader->operation, reader->path);
  else
    gpuopt_set_message(ctx, "%s: HDF5 cannot read '%s' in '%s'", reader->operation, object, reader->path);
  gpuopt_h5_explain(ctx);
  return gpuopt_fail(ctx, GPUOPT_IO, "%s; check that the file is whole, and that its writer has closed it",
                     gpuopt_context_message(ctx));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is HDF5's */
static herr_t refuse_other_file(const char *parent, const char *group, const char *child, const char *object,
                                unsigned *flags, hid_t access, void *user) {
  (void)parent, (void)group, (void)child, (void)object, (void)flags, (void)access;
  ((gpuopt_h5_reader *)user)->met_other_file = true;
  return -1;
}

/* Does without a lock where the file system has none, as on many clusters. h5_heap.c relies on the driver. */
static gpuopt_status open_file(gpuopt_h5_reader *reader) {
  gpuopt_h5_enter();
  reader->entered = true;
  reader->access = H5Pcreate(H5P_DATASET_ACCESS);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 10, 7) && !(H5_VERS_MINOR == 12 && H5_VERS_RELEASE == 0)
  H5Pset_file_locking(access, true, true);
#endif
  if (H5Pset_fapl_sec2(access) >= 0 && H5Pset_elink_cb(reader->access, refuse_other_file, reader) >= 0)
    reader->root = H5Fopen(reader->path, H5F_ACC_RDONLY, access);
  const gpuopt_status status = reader->root >= 0 ? GPUOPT_OK : gpuopt_h5_reader_fail(reader, ".");
  gpuopt_h5_drop(access);
  return status;
}

gpuopt_status gpuopt_h5_reader_open(gpuopt_comm *comm, const char *operation, const char *path,
                                    gpuopt_h5_reader *reader) {
  *reader = (gpuopt_h5_reader){
      .comm = comm, .operation = operation, .path = path, .root = H5I_INVALID_HID, .access = H5I_INVALID_HID};
  gpuopt_status status = gpuopt_comm_agree(comm, comm->rank == 0 ? open_file(reader) : GPUOPT_OK);
  int count;
  if (status == GPUOPT_OK)
    status = gpuopt_h5_get_integers(reader, ".", GPUOPT_H5_FORMAT_NAME, 1, &reader->format, &count);
  if (status != GPUOPT_OK || reader->format <= GPUOPT_H5_FORMAT) return status;
  return gpuopt_fail(comm->ctx, GPUOPT_UNSUPPORTED,
                     "%s: '%s' has format version %" PRId64
                     ", and gpuopt %s reads up to version %d; use a newer gpuopt",
                     operation, path, reader->format, GPUOPT_VERSION, GPUOPT_H5_FORMAT);
}

void gpuopt_h5_reader_close(gpuopt_h5_reader *reader) {
  gpuopt_h5_drop(reader->root);
  gpuopt_h5_drop(reader->access);
  if (reader->entered) gpuopt_h5_leave();
}

/* Texts */

typedef struct collector {
  gpuopt_h5_reader *reader;
  gpuopt_texts texts;
  size_t capacity;
  gpuopt_status status;
} collector;

static void collect(void *user, const char *text, size_t length) {
  collector *self = user;
  gpuopt_texts *texts = &self->texts;
  if (self->status == GPUOPT_OK && texts->nbytes + length >= self->capacity) {
    self->capacity = 2 * self->capacity + length + 1;
    char *bytes = gpuopt_host_resize(self->reader->comm->ctx, texts->bytes, self->capacity, 1);
    if (bytes)
      texts->bytes = bytes;
    else
      self->status = GPUOPT_MEMORY;
  }
  if (self->status != GPUOPT_OK || !texts->bytes) return;
  memcpy(texts->bytes + texts->nbytes, text, length);
  texts->bytes[texts->nbytes + length] = '\0';
  texts->nbytes += length + 1, texts->count++;
}

/* Gives every rank what the first has collected. */
static gpuopt_status share(collector *self, gpuopt_texts *result) {
  gpuopt_comm *comm = self->reader->comm;
  gpuopt_texts texts = self->texts;
  gpuopt_comm_spread(comm, &texts.nbytes, sizeof texts.nbytes, 0);
  gpuopt_comm_spread(comm, &texts.count, sizeof texts.count, 0);
  if (comm->rank != 0 && texts.nbytes > 0) {
    texts.bytes = gpuopt_host_allocate(comm->ctx, texts.nbytes, 1);
    if (!texts.bytes) self->status = GPUOPT_MEMORY;
  }
  const gpuopt_status status = gpuopt_comm_agree(comm, self->status);
  if (status == GPUOPT_OK)
    gpuopt_comm_spread(comm, texts.bytes, texts.nbytes, 0);
  else
    gpuopt_host_free(comm->ctx, texts.bytes);
  *result = status == GPUOPT_OK ? texts : (gpuopt_texts){0};
  return status;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *user) {
  (void)link;
  collector *self = user;
  gpuopt_h5_reader *reader = self->reader;
  if (strlen(name) > GPUOPT_H5_MAX_NAME) {
    self->status = gpuopt_fail(reader->comm->ctx, GPUOPT_UNSUPPORTED,
                               "%s: '%s' has a path of over %d bytes, '%.40s...'; choose other `names`",
                               reader->operation, reader->path, GPUOPT_H5_MAX_NAME, name);
    return 1;
  }
  const hid_t object = H5Oopen(root, name, reader->access);
  if (object < 0)
    self->status = gpuopt_h5_reader_fail(reader, name);
  else if (H5Iget_type(object) == H5I_DATASET)
    collect(self, name, strlen(name));
  gpuopt_h5_drop(object);
  return self->status != GPUOPT_OK;
}

gpuopt_status gpuopt_h5_list(gpuopt_h5_reader *reader, gpuopt_texts *names) {
  collector self = {.reader = reader};
  if (reader->comm->rank == 0 && H5Lvisit(reader->root, H5_INDEX_NAME, H5_ITER_INC, visit_link, &self) < 0)
    self.status = gpuopt_h5_reader_fail(reader, ".");
  return share(&self, names);
}

/* Attributes */

typedef struct attribute {
  hid_t id, type, space;
  H5T_class_t kind; /* H5T_NO_CLASS if it is absent */
  int64_t count;
} attribute;

static gpuopt_status open_attribute(gpuopt_h5_reader *reader, const char *object, const char *name,
                                    attribute *found) {
  *found = (attribute){H5I_INVALID_HID, H5I_INVALID_HID, H5I_INVALID_HID, H5T_NO_CLASS, 0};
  const htri_t exists =
      reader->comm->rank == 0 ? H5Aexists_by_name(reader->root, object, name, reader->access) : 0;
  if (exists == 0) return GPUOPT_OK;
  if (exists > 0) found->id = H5Aopen_by_name(reader->root, object, name, H5P_DEFAULT, reader->access);
  if (found->id >= 0) found->type = H5Aget_type(found->id);
  if (found->type >= 0) found->space = H5Aget_space(found->id);
  if (found->space < 0) return gpuopt_h5_reader_fail(reader, object);
  found->count = H5Sget_simple_extent_npoints(found->space);
  if (found->count > 0) found->kind = H5Tget_class(found->type);
  return GPUOPT_OK;
}

static void close_attribute(const attribute *found) {
  gpuopt_h5_drop(found->space);
  gpuopt_h5_drop(found->type);
  gpuopt_h5_drop(found->id);
}

gpuopt_status gpuopt_h5_get_integers(gpuopt_h5_reader *reader, const char *object, const char *name,
                                     int capacity, int64_t *values, int *count) {
  attribute found;
  gpuopt_status status = open_attribute(reader, object, name, &found);
  *count = (found.kind == H5T_INTEGER || found.kind == H5T_FLOAT) && found.count <= capacity
               ? (int)found.count
               : 0;
  if (*count > 0 && H5Aread(found.id, H5T_NATIVE_INT64, values) < 0)
    status = gpuopt_h5_reader_fail(reader, object);
  close_attribute(&found);
  gpuopt_comm_spread(reader->comm, count, sizeof *count, 0);
  gpuopt_comm_spread(reader->comm, values, (size_t)*count * sizeof *values, 0);
  return gpuopt_comm_agree(reader->comm, status);
}

static gpuopt_status collect_attribute(collector *self, const char *object, const attribute *found) {
  gpuopt_h5_reader *reader = self->reader;
  if (H5Tis_variable_str(found->type) > 0)
    return gpuopt_h5_read_heap_texts(reader, object, found->id, found->type, found->count, collect, self);
  const size_t size = H5Tget_size(found->type);
  char *raw = gpuopt_host_allocate(reader->comm->ctx, (size_t)found->count, size);
  if (!raw) return GPUOPT_MEMORY;
  const gpuopt_status status =
      H5Aread(found->id, found->type, raw) < 0 ? gpuopt_h5_reader_fail(reader, object) : GPUOPT_OK;
  for (size_t i = 0; i < (size_t)found->count && status == GPUOPT_OK; i++)
    collect(self, raw + i * size, strnlen(raw + i * size, size));
  gpuopt_host_free(reader->comm->ctx, raw);
  return status;
}

gpuopt_status gpuopt_h5_get_texts(gpuopt_h5_reader *reader, const char *object, const char *name,
                                  gpuopt_texts *texts) {
  attribute found;
  collector self = {.reader = reader, .status = open_attribute(reader, object, name, &found)};
  const gpuopt_status status =
      found.kind == H5T_STRING ? collect_attribute(&self, object, &found) : GPUOPT_OK;
  if (self.status == GPUOPT_OK) self.status = status;
  close_attribute(&found);
  return share(&self, texts);
}

/* Reads texts of variable length. HDF5 keeps them in "global heaps" without a checksum, and trusts the sizes
 * in those, so that one wrong bit makes it crash or loop for ever. The layout is that of its File Format
 * Specification, section III.E. */
#include "io/h5_heap.h"

#include "core/memory.h"
#include "io/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAG "gpuopt heap reference"

enum { ALIGNMENT = 8, PREFIX_NBYTES = 8, MAX_WIDTH = 16 };

typedef struct heap {
  gpuopt_h5_reader *reader;
  const char *object;
  int descriptor;
  size_t address_width, length_width;
  uint64_t base, file_nbytes; /* addresses count from the base */
  /* The collection that was read last. */
  uint64_t address;
  unsigned char *bytes;
  const unsigned char **objects; /* by index */
  size_t object_count;
} heap;

/* Saturates. */
static uint64_t unpack(const unsigned char *bytes, size_t width) {
  uint64_t number = 0;
  while (width-- > 0) number = number >> 56 ? UINT64_MAX : number << 8 | bytes[width];
  return number;
}

static uint64_t aligned(uint64_t nbytes) { return (nbytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

/* Both a collection and an object start with a prefix and their length. */
static size_t header_nbytes(const heap *self) { return aligned(PREFIX_NBYTES + self->length_width); }
static uint64_t length_of(const heap *self, const unsigned char *header) {
  return unpack(header + PREFIX_NBYTES, self->length_width);
}

static gpuopt_status refuse(const heap *self) {
  const gpuopt_h5_reader *reader = self->reader;
  return gpuopt_fail(reader->comm->ctx, GPUOPT_IO,
                     "%s: the texts of '%s' in '%s' are damaged; restore a copy, or choose other `names`",
                     reader->operation, self->object, reader->path);
}

static gpuopt_status fail_to_read(const heap *self) {
  return gpuopt_fail_to_read(self->reader->comm->ctx, self->reader->operation, self->reader->path, errno);
}

static gpuopt_status read_at(const heap *self, uint64_t address, unsigned char *bytes, size_t nbytes) {
  if (address > self->file_nbytes) return refuse(self);
  for (size_t done = 0; done < nbytes;) {
    const ssize_t got =
        pread(self->descriptor, bytes + done, nbytes - done, (off_t)(self->base + address + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return got < 0 ? fail_to_read(self) : refuse(self);
    done += (size_t)got;
  }
  return GPUOPT_OK;
}

static void drop_collection(heap *self) {
  gpuopt_host_free(self->reader->comm->ctx, self->bytes);
  gpuopt_host_free(self->reader->comm->ctx, self->objects);
  self->bytes = NULL, self->objects = NULL, self->object_count = 0;
}

/* The object of index 0 is the free space, and comes last. */
static gpuopt_status index_objects(heap *self, uint64_t nbytes) {
  const size_t header = header_nbytes(self);
  size_t count = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (uint64_t at = header; at + header <= nbytes && unpack(self->bytes + at, 2);) {
      const uint64_t index = unpack(self->bytes + at, 2), length = length_of(self, self->bytes + at);
      if (length > nbytes - at - header) return refuse(self);
      if (index >= count) count = index + 1;
      if (pass) self->objects[index] = self->bytes + at;
      at += header + aligned(length);
    }
    if (!pass) self->objects = gpuopt_host_allocate(self->reader->comm->ctx, count, sizeof *self->objects);
    if (!self->objects) return GPUOPT_MEMORY;
  }
  self->object_count = count;
  return GPUOPT_OK;
}

static gpuopt_status read_collection(heap *self, uint64_t address) {
  drop_collection(self);
  self->address = address;
  unsigned char header[PREFIX_NBYTES + MAX_WIDTH];
  gpuopt_status status = read_at(self, address, header, header_nbytes(self));
  if (status != GPUOPT_OK) return status;
  const uint64_t nbytes = length_of(self, header);
  if (memcmp(header, "GCOL\1", 5) != 0 || nbytes > self->file_nbytes) return refuse(self);
  self->bytes = gpuopt_host_allocate(self->reader->comm->ctx, nbytes, 1);
  status = self->bytes ? read_at(self, address, self->bytes, nbytes) : GPUOPT_MEMORY;
  return status == GPUOPT_OK ? index_objects(self, nbytes) : status;
}

/* A reference has the text's length, its collection's address (0 for no text), and its index there. */
static size_t reference_nbytes(const heap *self) { return 4 + self->address_width + 4; }

static gpuopt_status follow(heap *self, const unsigned char *reference, gpuopt_text_function *take,
                            void *user) {
  const uint64_t length = unpack(reference, 4), address = unpack(reference + 4, self->address_width),
                 index = unpack(reference + 4 + self->address_width, 4);
  const char *text = "";
  if (address != 0) {
    const gpuopt_status status = address == self->address ? GPUOPT_OK : read_collection(self, address);
    if (status != GPUOPT_OK) return status;
    const unsigned char *found = index < self->object_count ? self->objects[index] : NULL;
    if (!found || length_of(self, found) != length) return refuse(self);
    text = (const char *)found + header_nbytes(self);
  }
  take(user, text, strnlen(text, length));
  return GPUOPT_OK;
}

/* A conversion that does nothing, and so gives the references as the file has them. */
static herr_t keep_references(hid_t source, hid_t target, H5T_cdata_t *state, size_t count, size_t stride,
                              size_t background_stride, void *values, void *background, hid_t transfer) {
  (void)count, (void)stride, (void)background_stride, (void)values, (void)background, (void)transfer;
  if (state->command != H5T_CONV_INIT) return 0;
  char *tag = H5Tget_tag(target);
  const bool ours = tag && strcmp(tag, TAG) == 0 && H5Tget_size(source) == H5Tget_size(target);
  H5free_memory(tag);
  return ours ? 0 : -1;
}

static gpuopt_status read_references(const heap *self, hid_t attribute, hid_t type, void *references) {
  const hid_t raw = H5Tcreate(H5T_OPAQUE, reference_nbytes(self));
  const bool done = H5Tset_tag(raw, TAG) >= 0 &&
                    H5Tregister(H5T_PERS_SOFT, TAG, type, raw, keep_references) >= 0 &&
                    H5Aread(attribute, raw, references) >= 0;
  const gpuopt_status status = done ? GPUOPT_OK : gpuopt_h5_reader_fail(self->reader, self->object);
  H5Tunregister(H5T_PERS_SOFT, TAG, H5I_INVALID_HID, H5I_INVALID_HID, keep_references);
  gpuopt_h5_drop(raw);
  return status;
}

static gpuopt_status open_heap(heap *self) {
  const hid_t creation = H5Fget_create_plist(self->reader->root);
  hsize_t base = 0;
  void *handle = NULL; /* HDF5's own descriptor, since the path may name a newer file by now */
  const bool known = H5Fget_vfd_handle(self->reader->root, H5P_DEFAULT, &handle) >= 0 && handle &&
                     H5Pget_sizes(creation, &self->address_width, &self->length_width) >= 0 &&
                     H5Pget_userblock(creation, &base) >= 0 && self->length_width <= MAX_WIDTH;
  gpuopt_h5_drop(creation);
  if (!known) return refuse(self);
  struct stat facts;
  self->descriptor = *(const int *)handle;
  if (fstat(self->descriptor, &facts) != 0) return fail_to_read(self);
  self->base = base, self->file_nbytes = (uint64_t)facts.st_size;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_h5_read_heap_texts(gpuopt_h5_reader *reader, const char *object, hid_t attribute,
                                        hid_t type, int64_t count, gpuopt_text_function *take, void *user) {
  gpuopt_context *ctx = reader->comm->ctx;
  heap self = {.reader = reader, .object = object};
  unsigned char *references = NULL;
  gpuopt_status status = open_heap(&self);
  if (status == GPUOPT_OK) {
    references = gpuopt_host_allocate(ctx, (size_t)count, reference_nbytes(&self));
    status = references ? read_references(&self, attribute, type, references) : GPUOPT_MEMORY;
  }
  for (int64_t i = 0; i < count && status == GPUOPT_OK; i++)
    status = follow(&self, references + (size_t)i * reference_nbytes(&self), take, user);
  gpuopt_host_free(ctx, references);
  drop_collection(&self);
  return status;
}

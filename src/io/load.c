/* Loads the arrays of an HDF5 or .npy file. */
#include "core/array_internal.h"
#include "core/memory.h"
#include "grid/grid.h"
#include "io/checkpoint_seal.h"
#include "io/h5_reader.h"
#include "io/npy.h"
#include "io/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gpuopt/io.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_COMPONENTS = 9, MAX_ARRAYS = 1 << 20 };

typedef struct entry {
  char *name;
  gpuopt_array *array;
} entry;

struct gpuopt_archive {
  gpuopt_object object;
  int count;
  entry *entries;
};

static void destroy_archive(void *object) {
  gpuopt_archive *archive = object;
  for (int i = 0; i < archive->count; i++) {
    gpuopt_host_free(archive->object.ctx, archive->entries[i].name);
    gpuopt_array_release(archive->entries[i].array);
  }
  gpuopt_host_free(archive->object.ctx, archive->entries);
}

void gpuopt_archive_release(gpuopt_archive *archive) { gpuopt_object_release(archive); }
int gpuopt_archive_count(const gpuopt_archive *archive) { return archive->count; }

const char *gpuopt_archive_name(const gpuopt_archive *archive, int index) {
  return index >= 0 && index < archive->count ? archive->entries[index].name : NULL;
}

gpuopt_array *gpuopt_archive_array(const gpuopt_archive *archive, int index) {
  return index >= 0 && index < archive->count ? archive->entries[index].array : NULL;
}

typedef struct loading {
  gpuopt_comm *comm;
  const char *path;
  gpuopt_load_options options;
  gpuopt_archive *archive;
  bool has_field;
} loading;

typedef struct shape_text {
  char text[21 * GPUOPT_MAX_NDIM];
} shape_text;

static shape_text format_shape(int ndim, const int64_t *shape) {
  shape_text result = {"1"};
  size_t length = 0;
  for (int axis = 0; axis < ndim; axis++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               axis ? "x" : "", shape[axis]);
  return result;
}

/* The entries of a grid's `cells`. */
static int count_axes(const gpuopt_grid *grid) { return grid->mesh ? 1 : grid->options.dimension; }

static bool states_other_cells(const gpuopt_grid *grid, const gpuopt_stored_array *stored) {
  for (int axis = 0; axis < 3 && stored->cells[0]; axis++)
    if (stored->cells[axis] != (axis < count_axes(grid) ? grid->options.cells[axis] : 0)) return true;
  return false;
}

/* Describes the field that the stored array is on the grid, if it is one. */
static bool fits_grid(gpuopt_grid *grid, const gpuopt_stored_array *stored, gpuopt_array *model) {
  if (states_other_cells(grid, stored)) return false;
  const int components =
      stored->shape[1] >= 1 && stored->shape[1] <= MAX_COMPONENTS ? (int)stored->shape[1] : 1;
  for (int nodes = 0; nodes < 2; nodes++) {
    *model = gpuopt_field_model(grid, nodes ? GPUOPT_NODES : GPUOPT_CELLS, nodes ? components : 1);
    model->dtype = stored->dtype;
    if (model->ndim == stored->ndim &&
        memcmp(model->shape, stored->shape, (size_t)stored->ndim * sizeof *stored->shape) == 0)
      return true;
  }
  return false;
}

/* Adds an array of undefined values to the archive, whose entries have room for it. */
static gpuopt_status add_array(loading *self, const char *name, const gpuopt_stored_array *stored,
                               gpuopt_array **array) {
  gpuopt_context *ctx = self->comm->ctx;
  gpuopt_grid *grid = self->options.grid;
  char what[2 * GPUOPT_H5_MAX_NAME];
  snprintf(what, sizeof what, "load: '%s%s%s'", name, *name ? "' in '" : "", self->path);
  gpuopt_array model;
  gpuopt_status status = GPUOPT_OK;
  if (grid && fits_grid(grid, stored, &model)) {
    self->has_field = true;
  } else if (grid && stored->cells[0] && !states_other_cells(grid, stored)) {
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "%s has the shape %s, which fits neither the grid's cells nor its nodes; give its own grid, or none",
        what, format_shape(stored->ndim, stored->shape).text);
  } else if (grid && stored->cells[0]) {
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s is a field on %s cells, but the grid has %s; give its own grid, or none", what,
                       format_shape(stored->cells[2]   ? 3
                                    : stored->cells[1] ? 2
                                                       : 1,
                                    stored->cells)
                           .text,
                       format_shape(count_axes(grid), grid->options.cells).text);
  } else {
    gpuopt_device *device;
    status =
        gpuopt_device_choose(self->comm, self->options.exec, (gpuopt_demand){.operation = "load"}, &device);
    if (status == GPUOPT_OK)
      status = gpuopt_array_plain_model(device, stored->ndim, stored->shape, stored->dtype, what, &model);
    if (status != GPUOPT_OK) return status;
  }
  entry *added = &self->archive->entries[self->archive->count++];
  status = gpuopt_array_allocate(&model, what, &added->array);
  added->name = status == GPUOPT_OK ? gpuopt_host_allocate(ctx, strlen(name) + 1, 1) : NULL;
  if (added->name) memcpy(added->name, name, strlen(name) + 1);
  *array = added->array;
  return gpuopt_comm_agree(self->comm, status == GPUOPT_OK && !added->name ? GPUOPT_MEMORY : status);
}

static gpuopt_status make_archive(loading *self, int64_t capacity) {
  gpuopt_context *ctx = self->comm->ctx;
  if (capacity > MAX_ARRAYS)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "load: '%s' has %" PRId64 " datasets; choose at most %d `names`", self->path, capacity,
                       MAX_ARRAYS);
  self->archive = gpuopt_object_new(ctx, sizeof *self->archive, destroy_archive);
  if (self->archive) self->archive->entries = gpuopt_host_allocate(ctx, (size_t)capacity, sizeof(entry));
  return gpuopt_comm_agree(self->comm, self->archive && self->archive->entries ? GPUOPT_OK : GPUOPT_MEMORY);
}

static gpuopt_status load_npy(loading *self, int descriptor) {
  gpuopt_npy npy = {.ctx = self->comm->ctx, .path = self->path, .descriptor = descriptor};
  gpuopt_status status =
      gpuopt_comm_agree(self->comm, self->comm->rank == 0 ? gpuopt_npy_read_header(&npy) : GPUOPT_OK);
  gpuopt_comm_spread(self->comm, &npy.stored, sizeof npy.stored, 0);
  gpuopt_array *array = NULL;
  if (status == GPUOPT_OK) status = make_archive(self, 1);
  if (status == GPUOPT_OK) status = add_array(self, "", &npy.stored, &array);
  char what[GPUOPT_H5_MAX_NAME];
  snprintf(what, sizeof what, "load: '%s'", self->path);
  return status == GPUOPT_OK
             ? gpuopt_tiles_fill(self->comm, what, &npy.stored, gpuopt_npy_read_box, &npy, array)
             : status;
}

static gpuopt_status load_dataset(loading *self, gpuopt_h5_reader *reader, const char *name) {
  gpuopt_stored_array stored;
  gpuopt_array *array = NULL;
  gpuopt_status status = gpuopt_h5_describe(reader, name, &stored);
  if (status == GPUOPT_OK) status = add_array(self, name, &stored, &array);
  return status == GPUOPT_OK ? gpuopt_h5_read_array(reader, name, &stored, array) : status;
}

/* An unknown block is anything but a seal before HDF5's own bytes. A checkpoint has one only through damage.
 */
typedef enum format { FORMAT_NPY, FORMAT_HDF5, FORMAT_HDF5_AFTER_UNKNOWN_BLOCK } format;

static gpuopt_status refuse_checkpoint(const loading *self, gpuopt_h5_reader *reader) {
  gpuopt_texts kind;
  const gpuopt_status status = gpuopt_h5_get_texts(reader, ".", GPUOPT_CHECKPOINT_KIND, &kind);
  gpuopt_host_free(self->comm->ctx, kind.bytes);
  if (status != GPUOPT_OK || kind.count == 0) return status;
  return gpuopt_fail(self->comm->ctx, GPUOPT_IO,
                     "load: '%s' is damaged: its checksum is missing; restore a copy", self->path);
}

static gpuopt_status load_hdf5(loading *self, format found) {
  const char *const *chosen = self->options.names;
  gpuopt_h5_reader reader;
  gpuopt_texts all = {0};
  gpuopt_status status = gpuopt_h5_reader_open(self->comm, "load", self->path, &reader);
  if (status == GPUOPT_OK && found == FORMAT_HDF5_AFTER_UNKNOWN_BLOCK)
    status = refuse_checkpoint(self, &reader);
  if (status == GPUOPT_OK && !chosen) status = gpuopt_h5_list(&reader, &all);
  int64_t count = all.count;
  while (chosen && chosen[count]) count++;
  if (status == GPUOPT_OK) status = make_archive(self, count);
  const char *name = NULL;
  for (int64_t i = 0; i < count && status == GPUOPT_OK; i++) {
    name = chosen ? chosen[i] : i == 0 ? all.bytes : name + strlen(name) + 1;
    status = load_dataset(self, &reader, name);
  }
  gpuopt_host_free(self->comm->ctx, all.bytes);
  gpuopt_h5_reader_close(&reader);
  return status;
}

/* Opens the file, without waiting if it is a pipe, and tells its format. */
static gpuopt_status examine(const loading *self, int *descriptor, format *found) {
  gpuopt_context *ctx = self->comm->ctx;
  struct stat info;
  char magic[sizeof GPUOPT_NPY_MAGIC] = "";
  *descriptor = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (*descriptor < 0 || fstat(*descriptor, &info) != 0)
    return gpuopt_fail_to_read(ctx, "load", self->path, errno);
  if (!S_ISREG(info.st_mode))
    return gpuopt_fail(ctx, GPUOPT_IO, "load: '%s' is not a regular file; check the path", self->path);
  if (read(*descriptor, magic, sizeof magic - 1) < 0)
    return gpuopt_fail_to_read(ctx, "load", self->path, errno);
  if (strncmp(magic, "PK", 2) == 0)
    return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED,
                       "load: '%s' is a zip archive, such as .npz; unzip it and load its .npy files",
                       self->path);
  *found = FORMAT_NPY;
  if (strcmp(magic, GPUOPT_NPY_MAGIC) == 0) return GPUOPT_OK;
  gpuopt_seal_state seal;
  const gpuopt_status sealed = gpuopt_seal_check(ctx, "load", self->path, &seal);
  if (seal == GPUOPT_SEAL_UNREAD || (seal == GPUOPT_SEAL_BROKEN && info.st_size > 0)) return sealed;
  const bool known = seal == GPUOPT_SEAL_WHOLE || strncmp(magic, "\x89HDF", 4) == 0;
  *found = known ? FORMAT_HDF5 : FORMAT_HDF5_AFTER_UNKNOWN_BLOCK;
  if (known) return GPUOPT_OK;
  gpuopt_h5_enter();
  const htri_t is_hdf5 = H5Fis_hdf5(self->path);
  gpuopt_h5_leave();
  if (is_hdf5 != 0) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_IO, "load: '%s' is %s; check the path, or for a table use read_csv",
                     self->path,
                     info.st_size == 0  ? "empty"
                     : *magic == '\x80' ? "a Python pickle"
                                        : "neither HDF5 nor .npy");
}

static gpuopt_status refuse_grid(const loading *self) {
  const gpuopt_grid *grid = self->options.grid;
  const gpuopt_array *first = gpuopt_archive_array(self->archive, 0);
  return gpuopt_fail(
      self->comm->ctx, GPUOPT_INVALID,
      "load: no array in '%s' fits the grid of %s cells (the first is %s); give another grid, or none",
      self->path, format_shape(count_axes(grid), grid->options.cells).text,
      first ? format_shape(first->ndim, first->shape).text : "missing");
}

gpuopt_status gpuopt_io_load(gpuopt_context *ctx, const char *path, const gpuopt_load_options *options,
                             gpuopt_archive **archive) {
  loading self = {.path = path ? path : "", .options = options ? *options : (gpuopt_load_options){0}};
  self.comm = self.options.grid ? self.options.grid->comm : gpuopt_comm_world(ctx);
  gpuopt_path_compare_ranks(self.comm, "load", self.path);
  int descriptor = -1;
  format found = FORMAT_HDF5;
  gpuopt_status status =
      gpuopt_comm_agree(self.comm, self.comm->rank == 0 ? examine(&self, &descriptor, &found) : GPUOPT_OK);
  gpuopt_comm_spread(self.comm, &found, sizeof found, 0);
  if (status == GPUOPT_OK)
    status = found == FORMAT_NPY ? load_npy(&self, descriptor) : load_hdf5(&self, found);
  if (descriptor >= 0) (void)close(descriptor);
  if (status == GPUOPT_OK && self.options.grid && !self.has_field) status = refuse_grid(&self);
  if (status != GPUOPT_OK) gpuopt_archive_release(self.archive);
  *archive = status == GPUOPT_OK ? self.archive : NULL;
  return status;
}

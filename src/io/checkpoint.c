#include "io/checkpoint.h"

#include "core/memory.h"
#include "io/checkpoint_seal.h"
#include "io/checkpoint_settings.h"

#include <inttypes.h>
#include <string.h>

/* Attributes of the root. */
#define VERSION "checkpoint_version"
#define SETTINGS "settings"

static gpuopt_status check_description(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint) {
  gpuopt_status status;
  if (!checkpoint->operation || !checkpoint->kind || checkpoint->version < 1 ||
      (checkpoint->setting_count > 0 && !checkpoint->settings))
    status = gpuopt_fail(ctx, GPUOPT_INVALID,
                         "checkpoint: the operation, kind, version or settings are missing; give them all");
  else if (!checkpoint->path || !*checkpoint->path)
    status =
        gpuopt_fail(ctx, GPUOPT_INVALID, "%s: the checkpoint's path is empty; give one such as \"run.h5\"",
                    checkpoint->operation);
  else
    status = gpuopt_settings_check(ctx, checkpoint);
  return gpuopt_comm_agree(gpuopt_checkpoint_group(ctx, checkpoint), status);
}

static gpuopt_status create_file(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                 gpuopt_file *file) {
  const gpuopt_status status = check_description(ctx, checkpoint);
  if (status != GPUOPT_OK) return status;
  return gpuopt_file_create_sole(gpuopt_checkpoint_group(ctx, checkpoint), checkpoint->operation,
                                 checkpoint->path, file);
}

/* Writing */

gpuopt_status gpuopt_checkpoint_begin(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                      gpuopt_checkpoint_writer *writer) {
  const gpuopt_status status = create_file(ctx, checkpoint, &writer->file);
  if (status != GPUOPT_OK) return status;
  gpuopt_h5 *h5 = &writer->h5;
  gpuopt_h5_create_archive(&writer->file, GPUOPT_SEAL_BLOCK, h5);
  gpuopt_h5_set_text(h5, h5->root, GPUOPT_CHECKPOINT_KIND, checkpoint->kind);
  gpuopt_h5_set_integers(h5, h5->root, VERSION, 0, &(int64_t){checkpoint->version});
  char *lines = gpuopt_settings_join(ctx, checkpoint);
  if (lines)
    gpuopt_h5_set_text(h5, h5->root, SETTINGS, lines);
  else
    h5->status = GPUOPT_MEMORY;
  gpuopt_host_free(ctx, lines);
  return GPUOPT_OK;
}

void gpuopt_checkpoint_add_array(gpuopt_checkpoint_writer *writer, const char *name,
                                 const gpuopt_array *array) {
  gpuopt_h5_add_array(&writer->h5, writer->h5.root, name, array);
}

void gpuopt_checkpoint_add_values(gpuopt_checkpoint_writer *writer, const char *name, gpuopt_place values,
                                  int64_t count) {
  gpuopt_h5_add_joined(&writer->h5, writer->h5.root, name, values, count);
}

gpuopt_status gpuopt_checkpoint_finish(gpuopt_checkpoint_writer *writer, gpuopt_status status) {
  const gpuopt_status closed = gpuopt_h5_close(&writer->h5);
  status = gpuopt_comm_agree(writer->file.comm, status == GPUOPT_OK ? closed : status);
  if (status == GPUOPT_OK && gpuopt_file_is_writer(&writer->file)) status = gpuopt_seal_write(&writer->file);
  return gpuopt_file_finish(&writer->file, status);
}

/* Reading */

static gpuopt_status check_kind(const gpuopt_checkpoint *checkpoint, gpuopt_h5_reader *h5) {
  gpuopt_texts kind;
  gpuopt_status status = gpuopt_h5_get_texts(h5, ".", GPUOPT_CHECKPOINT_KIND, &kind);
  const char *found = kind.count ? kind.bytes : "";
  if (status == GPUOPT_OK && strcmp(found, checkpoint->kind) != 0)
    status = gpuopt_fail(h5->comm->ctx, GPUOPT_IO,
                         "%s: '%s' is a checkpoint of \"%.40s\", not of \"%s\"; choose another path",
                         h5->operation, h5->path, found, checkpoint->kind);
  gpuopt_host_free(h5->comm->ctx, kind.bytes);
  return gpuopt_comm_agree(h5->comm, status);
}

static gpuopt_status check_version(const gpuopt_checkpoint *checkpoint, gpuopt_checkpoint_reader *reader) {
  int64_t version = 0;
  int count;
  const gpuopt_status status = gpuopt_h5_get_integers(&reader->h5, ".", VERSION, 1, &version, &count);
  if (status != GPUOPT_OK) return status;
  if (version < 1 || version > checkpoint->version)
    return gpuopt_fail(reader->h5.comm->ctx, GPUOPT_IO,
                       "%s: the checkpoint '%s' has version %" PRId64
                       ", but versions up to %d can be read; resume it with the program that wrote it",
                       checkpoint->operation, checkpoint->path, version, checkpoint->version);
  reader->version = (int)version;
  return GPUOPT_OK;
}

/* Opens a whole checkpoint of the right kind and of a version that can be read. */
static gpuopt_status open_file(gpuopt_comm *comm, const gpuopt_checkpoint *checkpoint,
                               gpuopt_checkpoint_reader *reader, gpuopt_seal_state *seal) {
  *seal = GPUOPT_SEAL_UNREAD;
  gpuopt_status status = comm->rank == 0
                             ? gpuopt_seal_check(comm->ctx, checkpoint->operation, checkpoint->path, seal)
                             : GPUOPT_OK;
  gpuopt_comm_spread(comm, seal, sizeof *seal, 0);
  status = gpuopt_comm_agree(comm, status);
  if (status == GPUOPT_OK)
    status = gpuopt_h5_reader_open(comm, checkpoint->operation, checkpoint->path, &reader->h5);
  if (status == GPUOPT_OK) status = check_kind(checkpoint, &reader->h5);
  if (status == GPUOPT_OK) status = check_version(checkpoint, reader);
  return status == GPUOPT_UNSUPPORTED ? GPUOPT_IO : status;
}

static gpuopt_status check_settings(const gpuopt_checkpoint *checkpoint, gpuopt_h5_reader *h5) {
  gpuopt_texts lines;
  gpuopt_status status = gpuopt_h5_get_texts(h5, ".", SETTINGS, &lines);
  if (status == GPUOPT_OK)
    status = gpuopt_settings_compare(h5->comm->ctx, checkpoint, lines.count ? lines.bytes : "");
  gpuopt_host_free(h5->comm->ctx, lines.bytes);
  return gpuopt_comm_agree(h5->comm, status);
}

static gpuopt_checkpoint_reader closed_reader(void) {
  return (gpuopt_checkpoint_reader){.h5 = {.root = H5I_INVALID_HID, .access = H5I_INVALID_HID}};
}

gpuopt_status gpuopt_checkpoint_open(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                     gpuopt_checkpoint_reader *reader) {
  *reader = closed_reader();
  gpuopt_seal_state seal;
  gpuopt_status status = check_description(ctx, checkpoint);
  if (status == GPUOPT_OK)
    status = open_file(gpuopt_checkpoint_group(ctx, checkpoint), checkpoint, reader, &seal);
  return status == GPUOPT_OK ? check_settings(checkpoint, &reader->h5) : status;
}

void gpuopt_checkpoint_close(gpuopt_checkpoint_reader *reader) { gpuopt_h5_reader_close(&reader->h5); }

static gpuopt_status refuse_part(const gpuopt_checkpoint_reader *reader, const char *name) {
  const gpuopt_h5_reader *h5 = &reader->h5;
  return gpuopt_fail(
      h5->comm->ctx, GPUOPT_IO,
      "%s: the checkpoint '%s' has no '%s' of the size needed; resume it with the program that "
      "wrote it",
      h5->operation, h5->path, name);
}

gpuopt_status gpuopt_checkpoint_describe(gpuopt_checkpoint_reader *reader, const char *name,
                                         gpuopt_stored_array *stored) {
  const gpuopt_status status = gpuopt_h5_describe(&reader->h5, name, stored);
  return status == GPUOPT_INVALID || status == GPUOPT_UNSUPPORTED ? refuse_part(reader, name) : status;
}

gpuopt_status gpuopt_checkpoint_read_array(gpuopt_checkpoint_reader *reader, const char *name,
                                           gpuopt_array *array) {
  gpuopt_stored_array stored;
  const gpuopt_status status = gpuopt_checkpoint_describe(reader, name, &stored);
  if (status != GPUOPT_OK) return status;
  const bool fits = stored.ndim == array->ndim &&
                    memcmp(stored.shape, array->shape, (size_t)array->ndim * sizeof *array->shape) == 0;
  if (!gpuopt_comm_all(reader->h5.comm, fits)) return refuse_part(reader, name);
  return gpuopt_h5_read_array(&reader->h5, name, &stored, array);
}

gpuopt_status gpuopt_checkpoint_read_values(gpuopt_checkpoint_reader *reader, const char *name, int64_t first,
                                            int64_t count, gpuopt_place values) {
  gpuopt_stored_array stored;
  const gpuopt_status status = gpuopt_checkpoint_describe(reader, name, &stored);
  if (status != GPUOPT_OK) return status;
  const bool fits = stored.ndim == 1 && first >= 0 && count >= 0 && count <= stored.shape[0] - first;
  if (!gpuopt_comm_all(reader->h5.comm, fits)) return refuse_part(reader, name);
  return gpuopt_h5_read_range(&reader->h5, name, first, count, values);
}

/* The start of a run */

static gpuopt_status check_replaceable(gpuopt_comm *comm, const gpuopt_checkpoint *checkpoint) {
  gpuopt_checkpoint_reader reader = closed_reader();
  gpuopt_seal_state seal;
  const gpuopt_status status = open_file(comm, checkpoint, &reader, &seal);
  gpuopt_checkpoint_close(&reader);
  return status == GPUOPT_IO && seal == GPUOPT_SEAL_BROKEN ? GPUOPT_OK : status;
}

gpuopt_status gpuopt_checkpoint_prepare(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint,
                                        bool replace, bool *exists) {
  *exists = false;
  gpuopt_file file;
  gpuopt_status status = create_file(ctx, checkpoint, &file);
  if (status != GPUOPT_OK) return status;
  gpuopt_file_append(&file, "", 1);
  status = gpuopt_comm_agree(file.comm, gpuopt_file_status(&file));
  gpuopt_file_discard(&file);
  if (status != GPUOPT_OK) return status;
  *exists = file.replaces;
  gpuopt_comm_spread(file.comm, exists, sizeof *exists, 0);
  return *exists && replace ? check_replaceable(file.comm, checkpoint) : GPUOPT_OK;
}

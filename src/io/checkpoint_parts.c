/* Checkpoints that consist of arrays. */
#include "core/memory.h"
#include "grid/grid.h"
#include "io/checkpoint.h"

#include <string.h>

static bool is_valid(const gpuopt_checkpoint_part *part, const gpuopt_comm *comm, bool loading) {
  if (!part->name || !*part->name || strlen(part->name) > GPUOPT_H5_MAX_NAME) return false;
  if (!part->array) return loading;
  return part->array->object.ctx == comm->ctx &&
         (!gpuopt_field_grid(part->array) || part->array->layout.comm->ranks == comm->ranks);
}

static gpuopt_status check_parts(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint, int count,
                                 const gpuopt_checkpoint_part *parts, bool loading) {
  gpuopt_comm *comm = gpuopt_checkpoint_group(ctx, checkpoint);
  gpuopt_status status = GPUOPT_OK;
  for (int i = 0; i < count && status == GPUOPT_OK; i++)
    if (!parts || !is_valid(&parts[i], comm, loading))
      status =
          gpuopt_fail(ctx, GPUOPT_INVALID,
                      "checkpoint: part %d is malformed; give a name, and a plain array or a field of the "
                      "run's ranks",
                      i);
  return gpuopt_comm_agree(comm, status);
}

gpuopt_status gpuopt_checkpoint_save(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint, int count,
                                     const gpuopt_checkpoint_part *parts) {
  gpuopt_checkpoint_writer writer;
  gpuopt_status status = check_parts(ctx, checkpoint, count, parts, false);
  if (status == GPUOPT_OK) status = gpuopt_checkpoint_begin(ctx, checkpoint, &writer);
  if (status != GPUOPT_OK) return status;
  for (int i = 0; i < count; i++) gpuopt_checkpoint_add_array(&writer, parts[i].name, parts[i].array);
  return gpuopt_checkpoint_finish(&writer, GPUOPT_OK);
}

static gpuopt_status make_array(gpuopt_checkpoint_reader *reader, gpuopt_checkpoint_part *part) {
  gpuopt_comm *comm = reader->h5.comm;
  gpuopt_stored_array stored;
  const gpuopt_status status = gpuopt_checkpoint_describe(reader, part->name, &stored);
  if (status != GPUOPT_OK) return status;
  return gpuopt_comm_agree(comm, gpuopt_array_allocate_plain(gpuopt_device_host(comm->ctx), stored.ndim,
                                                             stored.shape, stored.dtype, reader->h5.operation,
                                                             &part->array));
}

static gpuopt_status load_parts(gpuopt_checkpoint_reader *reader, int count, gpuopt_checkpoint_part *parts) {
  gpuopt_context *ctx = reader->h5.comm->ctx;
  bool *made = gpuopt_host_allocate(ctx, count > 0 ? (size_t)count : 0, sizeof *made);
  gpuopt_status status = gpuopt_comm_agree(reader->h5.comm, made ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!made) return status;
  for (int i = 0; i < count && status == GPUOPT_OK; i++) {
    made[i] = !parts[i].array;
    if (made[i]) status = make_array(reader, &parts[i]);
    if (status == GPUOPT_OK) status = gpuopt_checkpoint_read_array(reader, parts[i].name, parts[i].array);
  }
  for (int i = 0; i < count; i++)
    if (made[i]) gpuopt_array_deliver(status, &parts[i].array);
  gpuopt_host_free(ctx, made);
  return status;
}

gpuopt_status gpuopt_checkpoint_load(gpuopt_context *ctx, const gpuopt_checkpoint *checkpoint, int count,
                                     gpuopt_checkpoint_part *parts) {
  gpuopt_status status = check_parts(ctx, checkpoint, count, parts, true);
  if (status != GPUOPT_OK) return status;
  gpuopt_checkpoint_reader reader;
  status = gpuopt_checkpoint_open(ctx, checkpoint, &reader);
  if (status == GPUOPT_OK) status = load_parts(&reader, count, parts);
  gpuopt_checkpoint_close(&reader);
  return status;
}

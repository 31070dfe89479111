#include "core/memory.h"
#include "solver/multigrid.h"

/* Above this, a launch that spreads a step over the GPU is faster than the tail's one block. */
enum { MOST_UNKNOWNS = 800 };

static bool is_whole(const gpuopt_level *level) { return level->voxels->unknowns.comm->ranks == 1; }

static bool place_levels(gpuopt_multigrid *multigrid) {
  gpuopt_context *ctx = multigrid->base.object.ctx;
  gpuopt_tail *tail = &multigrid->tail;
  gpuopt_tail_level *levels = gpuopt_host_allocate(ctx, multigrid->level_count, sizeof *levels);
  if (!levels) return false;
  for (int depth = tail->depth; depth < multigrid->level_count; depth++) {
    const gpuopt_level *level = &multigrid->levels[depth];
    const gpuopt_stiffness *stiffness = &level->voxels->stiffness;
    levels[depth] = (gpuopt_tail_level){
        stiffness->lattice, stiffness->modulus,   stiffness->shapes,        stiffness->narrow,
        level->thin,        level->springs.owned, level->local_leaks.items, level->local_leaks.count,
        level->transfer};
  }
  tail->data.levels =
      gpuopt_block_place(tail->space->device, levels, multigrid->level_count * sizeof *levels);
  gpuopt_host_free(ctx, levels);
  return tail->data.levels;
}

static void note_steps(gpuopt_multigrid *multigrid, gpuopt_cycle_step *notes) {
  gpuopt_tail *tail = &multigrid->tail;
  tail->noting = true, tail->noted = 0, tail->notes = notes;
  for (int kind = 0; kind < GPUOPT_CYCLE_KINDS; kind++) {
    multigrid->kind = (gpuopt_cycle_kind)kind;
    tail->factors[kind] = gpuopt_cycle_solve(multigrid, tail->depth);
    tail->starts[kind + 1] = tail->noted;
  }
  tail->noting = false, tail->notes = NULL;
  multigrid->kind = GPUOPT_CYCLE_W;
}

static bool place_steps(gpuopt_multigrid *multigrid) {
  gpuopt_context *ctx = multigrid->base.object.ctx;
  gpuopt_tail *tail = &multigrid->tail;
  note_steps(multigrid, NULL);
  gpuopt_cycle_step *notes = gpuopt_host_allocate(ctx, tail->noted, sizeof *notes);
  if (!notes) return false;
  note_steps(multigrid, notes);
  tail->data.steps = gpuopt_block_place(tail->space->device, notes, tail->noted * sizeof *notes);
  gpuopt_host_free(ctx, notes);
  return tail->data.steps;
}

static size_t band_nbytes(const gpuopt_direct *direct) {
  return sizeof(double) * direct->size * (direct->width + 1);
}

gpuopt_status gpuopt_tail_init(gpuopt_multigrid *multigrid) {
  const gpuopt_level *levels = multigrid->levels;
  const gpuopt_direct *direct = &multigrid->direct;
  gpuopt_tail *tail = &multigrid->tail;
  if (levels->voxels->unknowns.device->backend->host_memory || direct->size > GPUOPT_TAIL_MOST_ROWS)
    return GPUOPT_OK;
  int depth = multigrid->level_count - 1;
  while (depth > 1 && is_whole(&levels[depth - 1]) &&
         levels[depth - 1].voxels->unknowns.count <= MOST_UNKNOWNS)
    depth--;
  *tail = (gpuopt_tail){&levels[depth].voxels->unknowns, .depth = depth, .recorded_depth = depth};
  while (tail->recorded_depth > 1 && is_whole(&levels[tail->recorded_depth - 1])) tail->recorded_depth--;

  gpuopt_tail_data *data = &tail->data;
  data->rows = direct->size, data->width = direct->width;
  data->row_of = gpuopt_block_place(tail->space->device, direct->row_of, direct->size * sizeof(int));
  if (data->row_of) data->band = gpuopt_block_place(tail->space->device, NULL, band_nbytes(direct));
  if (data->band)
    data->forces = gpuopt_block_place(
        tail->space->device, NULL, gpuopt_space_nbytes(tail->space, 24 * levels[depth].voxels->cells.count));
  return data->forces && place_levels(multigrid) && place_steps(multigrid) ? GPUOPT_OK : GPUOPT_MEMORY;
}

void gpuopt_tail_free(gpuopt_tail *tail) {
  if (!tail->space) return;
  gpuopt_device *device = tail->space->device;
  const gpuopt_tail_data *data = &tail->data;
  for (int kind = 0; kind < GPUOPT_CYCLE_KINDS; kind++)
    if (tail->recordings[kind]) device->backend->recorder->discard(device->queue, tail->recordings[kind]);
  const void *blocks[] = {data->levels, data->steps, data->forces, data->row_of, data->band};
  for (int i = 0; i < 5; i++) gpuopt_block_free(device, (void *)blocks[i]);
}

void gpuopt_tail_update(const gpuopt_tail *tail, const gpuopt_direct *direct) {
  if (!tail->space) return;
  gpuopt_device *device = tail->space->device;
  device->backend->upload(device->queue, (void *)tail->data.band, direct->band, band_nbytes(direct));
}

static double replay(gpuopt_multigrid *multigrid, int depth) {
  gpuopt_tail *tail = &multigrid->tail;
  gpuopt_queue *queue = tail->space->device->queue;
  const gpuopt_recorder *recorder = tail->space->device->backend->recorder;
  gpuopt_recording **recording = &tail->recordings[multigrid->kind];
  if (!recorder) return gpuopt_cycle_solve(multigrid, depth);
  if (!*recording && !tail->unrecordable && recorder->begin(queue)) {
    tail->recorded_factors[multigrid->kind] = gpuopt_cycle_solve(multigrid, depth);
    *recording = recorder->end(queue);
    tail->unrecordable = !*recording;
  }
  if (!*recording) return gpuopt_cycle_solve(multigrid, depth);
  recorder->replay(queue, *recording);
  return tail->recorded_factors[multigrid->kind];
}

double gpuopt_tail_solve(gpuopt_multigrid *multigrid, int depth) {
  const gpuopt_tail *tail = &multigrid->tail;
  if (depth != tail->depth)
    return depth == tail->recorded_depth ? replay(multigrid, depth) : gpuopt_cycle_solve(multigrid, depth);
  const int *starts = tail->starts + multigrid->kind;
  tail->space->kernels->tail->run(tail->space->device->queue, &tail->data, starts[0], starts[1]);
  return tail->factors[multigrid->kind];
}

/* A function's program on a GPU, through the kernel of jit/map.cu. */
#include "core/memory.h"
#include "expr/evaluate.h"
#include "expr/kernel.h"

#include <stdio.h>

#define THREADS 256
#define BLOCKS_PER_MULTIPROCESSOR 32

typedef struct map_source {
  char definitions[64];
  gpuopt_kernel_source kernel;
} map_source;

static const gpuopt_kernel_source *describe_source(const gpuopt_program *program, map_source *source) {
  snprintf(source->definitions, sizeof source->definitions, "#define MAP_INPUTS %d\n#define MAP_THREADS %d\n",
           program->code.inputs, THREADS);
  source->kernel =
      (gpuopt_kernel_source){source->definitions, program, GPUOPT_F64, "jit/map.cu", "gpuopt_map"};
  return &source->kernel;
}

gpuopt_status gpuopt_evaluate_check_kernel(const gpuopt_program *program) {
  map_source source;
  return gpuopt_kernel_check(program->object.ctx, describe_source(program, &source));
}

/* Blocks that last for one launch. */
typedef struct staging {
  gpuopt_device *device;
  void *blocks[GPUOPT_MAX_INPUTS + 2];
  int count;
  bool failed;
} staging;

static void *reserve(staging *stage, size_t nbytes) {
  void *block = stage->failed ? NULL : gpuopt_block_borrow(stage->device, nbytes);
  stage->failed = !block;
  return stage->blocks[stage->count++] = block;
}

static gpuopt_map_input stage_input(staging *stage, gpuopt_input input, int64_t count) {
  gpuopt_place place = input.values;
  if (place.device != stage->device) {
    const int64_t length = input.period ? input.period : count;
    place.device = stage->device;
    place.data = reserve(stage, (size_t)length * gpuopt_dtype_size(place.dtype));
    if (place.data) gpuopt_copy_values(place, input.values, length);
  }
  return (gpuopt_map_input){place.data, place.dtype == GPUOPT_F32, input.first, input.stride, input.period};
}

static gpuopt_status launch(const gpuopt_evaluation *evaluation, gpuopt_kernel *kernel, gpuopt_map_data *map,
                            staging *stage, int *outcome) {
  const gpuopt_program *program = evaluation->function.program;
  gpuopt_device *device = stage->device;
  const size_t data_nbytes = (size_t)program->data_count * sizeof *program->data;
  void *data = reserve(stage, data_nbytes + sizeof *program->data);
  map->data = data;
  map->outcome = reserve(stage, sizeof *map->outcome);
  for (int k = 0; k < evaluation->input_count; k++) {
    map->inputs[k] = stage_input(stage, evaluation->inputs[k], map->count);
    const gpuopt_status status = gpuopt_device_status(evaluation->inputs[k].values.device);
    if (status) return status;
  }
  if (stage->failed) return GPUOPT_MEMORY;

  if (data_nbytes) device->backend->upload(device->queue, data, program->data, data_nbytes);
  device->backend->zero(device->queue, map->outcome, sizeof *map->outcome);
  const int64_t wanted = (map->count + THREADS - 1) / THREADS;
  const int most = BLOCKS_PER_MULTIPROCESSOR * gpuopt_kernel_limits(device).multiprocessors;
  const gpuopt_launch shape = {.blocks = wanted < most ? (int)wanted : most, .threads = THREADS};
  gpuopt_kernel_launch(device, kernel, shape, map);
  device->backend->download(device->queue, outcome, map->outcome, sizeof *outcome);
  return gpuopt_device_status(device);
}

gpuopt_status gpuopt_evaluate_on_gpu(const gpuopt_evaluation *evaluation, int64_t count,
                                     gpuopt_place results) {
  if (count == 0) return GPUOPT_OK;
  const gpuopt_program *program = evaluation->function.program;
  map_source source;
  gpuopt_kernel *kernel;
  gpuopt_status status = gpuopt_kernel_get(results.device, describe_source(program, &source), &kernel);
  if (status) return status;

  gpuopt_map_data map = {.results = results.data, .single = results.dtype == GPUOPT_F32, .count = count};
  staging stage = {.device = results.device};
  int outcome = GPUOPT_RETURNED;
  status = launch(evaluation, kernel, &map, &stage, &outcome);
  for (int k = 0; k < stage.count; k++) gpuopt_block_free(stage.device, stage.blocks[k]);
  if (status || outcome == GPUOPT_RETURNED) return status;
  if (outcome == GPUOPT_ENDLESS) return gpuopt_program_fail_endless(program, evaluation->what);
  return gpuopt_evaluate_on_host(evaluation, 0, count, results);
}

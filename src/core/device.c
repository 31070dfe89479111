/* Finds, opens and closes devices. */
#include "core/internal.h"
#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const gpuopt_backend *gpu_backend(const gpuopt_context *ctx) {
  if (ctx->hooks.gpu) return ctx->hooks.gpu;
#ifdef GPUOPT_WITH_CUDA
  return &gpuopt_cuda_backend;
#else
  return NULL;
#endif
}

/* Tries once, and remembers why not. */
static bool open_device(gpuopt_device *device, int index) {
  if (device->queue || device->absence) return device->queue != NULL;
  const gpuopt_backend *backend = device->backend;
  device->queue = backend->open(index, device->ctx->threads, &device->absence);
  if (!device->queue) return false;
  device->kernels[GPUOPT_F32] = backend->kernels(device->queue, GPUOPT_F32);
  device->kernels[GPUOPT_F64] = backend->kernels(device->queue, GPUOPT_F64);
  gpuopt_device_info info;
  backend->describe(device->queue, &info);
  device->available_at_open = info.memory_available;
  gpuopt_link_pin(device);
  return true;
}

static void close_device(gpuopt_device *device) {
  if (!device->queue) return;
  gpuopt_memory_drain(device);
  device->backend->close(device->queue);
}

gpuopt_status gpuopt_devices_open_host(gpuopt_context *ctx) {
  ctx->host =
      (gpuopt_device){.ctx = ctx, .name = "cpu", .backend = &gpuopt_cpu_backend, .sharers = ctx->local_ranks};
  if (open_device(&ctx->host, 0)) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID, "context: cannot use the CPU: %s", ctx->host.absence);
}

gpuopt_device *gpuopt_device_host(gpuopt_context *ctx) { return &ctx->host; }

int gpuopt_devices_count_gpus(gpuopt_context *ctx) {
  if (ctx->gpus_counted) return ctx->gpu_count;
  ctx->gpus_counted = true;
  const gpuopt_backend *backend = gpu_backend(ctx);
  ctx->gpu_absence = "this build has no CUDA backend";
  const int count = backend ? backend->count(&ctx->gpu_absence) : 0;
  if (count == 0) return 0;
  ctx->gpus = calloc((size_t)count, sizeof *ctx->gpus);
  if (!ctx->gpus) {
    ctx->gpu_absence = "the host is out of memory";
    return 0;
  }
  for (int index = 0; index < count; index++) {
    gpuopt_device *gpu = &ctx->gpus[index];
    *gpu = (gpuopt_device){.ctx = ctx, .backend = backend, .sharers = 1};
    snprintf(gpu->name, sizeof gpu->name, "%.4s:%u", backend->name, (unsigned)index);
  }
  return ctx->gpu_count = count;
}

gpuopt_status gpuopt_devices_open_gpu(gpuopt_context *ctx, int index, const char *operation,
                                      gpuopt_device **device) {
  const int count = gpuopt_devices_count_gpus(ctx);
  if (count == 0)
    return gpuopt_fail(ctx, GPUOPT_UNAVAILABLE, "%s: cuda is unavailable: %s", operation, ctx->gpu_absence);
  if (index >= count)
    return gpuopt_fail(ctx, GPUOPT_UNAVAILABLE, "%s: cuda:%d is unavailable: the last GPU is cuda:%d",
                       operation, index, count - 1);
  gpuopt_device *gpu = &ctx->gpus[index];
  if (!open_device(gpu, index))
    return gpuopt_fail(ctx, GPUOPT_UNAVAILABLE, "%s: %s is unavailable: %s", operation, gpu->name,
                       gpu->absence);
  *device = gpu;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_devices_adopt_stream(gpuopt_context *ctx, const void *stream) {
  const gpuopt_backend *backend = gpu_backend(ctx);
  const int index = gpuopt_devices_count_gpus(ctx) > 0 && backend->current ? backend->current() : 0;
  gpuopt_device *gpu;
  const gpuopt_status status = gpuopt_devices_open_gpu(ctx, index, "context: cuda_stream", &gpu);
  if (status) return status;
  if (!backend->adopt || !backend->adopt(gpu->queue, stream))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "context: cuda_stream is no stream of the current GPU, %s",
                       gpu->name);
  ctx->hosts_gpu = gpu;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_device_status(gpuopt_device *device) {
  const char *failure = device->backend->failure(device->queue);
  if (!failure) return GPUOPT_OK;
  device->failure_reported = true;
  gpuopt_set_message(device->ctx, "%s has failed (%s), and what it held is lost", device->name, failure);
  device->ctx->message_of_failed_device = true;
  return GPUOPT_DEVICE;
}

gpuopt_status gpuopt_devices_wait(gpuopt_context *ctx) {
  gpuopt_status status = GPUOPT_OK;
  for (int index = 0; index < ctx->gpu_count; index++) {
    gpuopt_device *gpu = &ctx->gpus[index];
    if (!gpu->queue || gpu->failure_reported) continue;
    gpu->backend->wait(gpu->queue);
    if (status == GPUOPT_OK) status = gpuopt_device_status(gpu);
  }
  return status;
}

void gpuopt_devices_close(gpuopt_context *ctx) {
  for (int index = 0; index < ctx->gpu_count; index++) close_device(&ctx->gpus[index]);
  free(ctx->gpus);
  close_device(&ctx->host);
}

/* The CPU, then the GPUs that open. NULL past the end. */
static gpuopt_device *listed_device(gpuopt_context *ctx, int position) {
  if (position <= 0) return position == 0 ? &ctx->host : NULL;
  for (int index = 0; index < gpuopt_devices_count_gpus(ctx); index++)
    if (open_device(&ctx->gpus[index], index) && --position == 0) return &ctx->gpus[index];
  return NULL;
}

int gpuopt_device_count(gpuopt_context *ctx) {
  int count = 1;
  while (listed_device(ctx, count)) count++;
  return count;
}

gpuopt_status gpuopt_device_describe(gpuopt_context *ctx, int index, gpuopt_device_info *info) {
  gpuopt_device *device = listed_device(ctx, index);
  if (!device)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "devices: index is %d; use 0 to %d", index,
                       gpuopt_device_count(ctx) - 1);
  memcpy(info->name, device->name, sizeof info->name);
  device->backend->describe(device->queue, info);
  info->memory_available = gpuopt_memory_available(device);
  return GPUOPT_OK;
}

const char *gpuopt_device_absence(gpuopt_context *ctx) {
  if (listed_device(ctx, 1)) return NULL;
  return ctx->gpu_count > 0 ? ctx->gpus[0].absence : ctx->gpu_absence;
}

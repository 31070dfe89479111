/* Finds a kernel on the device or on disk, or compiles it. */
#include "expr/kernel.h"

#include "core/memory.h"
#include "expr/digest.h"
#include "expr/kernel_cache.h"
#include "expr/kernel_source.h"

#include <stdlib.h>
#include <string.h>

enum { CHECKED_ARCHITECTURE = 90 };

/* One kernel on its way from text to machine code. */
typedef struct build {
  gpuopt_context *ctx;
  const gpuopt_kernel_source *source;
  const gpuopt_jit_backend *jit;
  int architecture;
  gpuopt_jit_text compiler;
  char *text;
  gpuopt_image image;
} build;

static const char *subject_of(const gpuopt_kernel_source *source) {
  return source->program ? source->program->where : source->file;
}

static gpuopt_status identify_compiler(build *work) {
  if (work->jit->identify(work->architecture, &work->compiler)) return GPUOPT_OK;
  return gpuopt_fail(work->ctx, GPUOPT_UNSUPPORTED, "%s", work->compiler.text);
}

static gpuopt_status start_on(gpuopt_device *device, build *work) {
  work->ctx = device->ctx;
  work->jit = device->backend->jit;
  if (!work->jit)
    return gpuopt_fail(device->ctx, GPUOPT_UNSUPPORTED, "%s cannot compile kernels", device->name);
  work->architecture = work->jit->architecture(device->queue);
  return identify_compiler(work);
}

static gpuopt_status write_text(build *work) {
  work->text = gpuopt_kernel_source_text(work->ctx, work->source);
  return work->text ? GPUOPT_OK : GPUOPT_MEMORY;
}

static void *allocate_image(void *user, size_t nbytes) {
  build *work = user;
  work->image = (gpuopt_image){gpuopt_host_allocate(work->ctx, nbytes, 1), nbytes};
  return work->image.bytes;
}

static gpuopt_status compile(build *work) {
  const gpuopt_jit_job job = {work->text, gpuopt_jit_headers, work->architecture, allocate_image, work};
  gpuopt_jit_text why;
  const gpuopt_status status = work->jit->compile(&job, &why);
  if (status == GPUOPT_OK || status == GPUOPT_MEMORY) return status;
  return gpuopt_fail(work->ctx, status, "the GPU kernel for %s does not compile; use exec = \"cpu\"\n%s",
                     subject_of(work->source), why.text);
}

/* Covers everything that the machine code depends on. */
static gpuopt_digest disk_key(const build *work) {
  gpuopt_hasher hasher = gpuopt_hasher_start();
  gpuopt_hasher_add_text(&hasher, work->compiler.text);
  gpuopt_hasher_add_text(&hasher, work->text);
  for (const gpuopt_embedded_file *header = gpuopt_jit_headers; header->name; header++) {
    gpuopt_hasher_add_text(&hasher, header->name);
    gpuopt_hasher_add(&hasher, header->text, header->nbytes + 1);
  }
  return gpuopt_hasher_finish(&hasher);
}

static gpuopt_status read_or_compile(build *work) {
  const gpuopt_digest key = disk_key(work);
  work->image = gpuopt_cache_read(work->ctx, &key);
  if (work->image.bytes) return GPUOPT_OK;
  const gpuopt_status status = compile(work);
  if (status == GPUOPT_OK) gpuopt_cache_write(&key, work->image, GPUOPT_CACHE_CAPACITY);
  return status;
}

static gpuopt_status load(gpuopt_device *device, const build *work, const gpuopt_digest *key) {
  gpuopt_jit_text why;
  const gpuopt_status status =
      work->jit->load(device->queue, key, work->image.bytes, work->source->entry, &why);
  if (status == GPUOPT_OK) return GPUOPT_OK;
  device->backend->wait(device->queue); /* earlier work may be to blame */
  if (gpuopt_device_status(device) != GPUOPT_OK) return GPUOPT_DEVICE;
  return gpuopt_fail(work->ctx, status, "%s cannot load the kernel for %s: %s", device->name,
                     subject_of(work->source), why.text);
}

static void finish(build *work) {
  gpuopt_host_free(work->ctx, work->image.bytes);
  gpuopt_host_free(work->ctx, work->text);
}

gpuopt_status gpuopt_kernel_support(gpuopt_device *device) {
  build work = {0};
  return start_on(device, &work);
}

gpuopt_status gpuopt_kernel_get(gpuopt_device *device, const gpuopt_kernel_source *source,
                                gpuopt_kernel **kernel) {
  const gpuopt_jit_backend *jit = device->backend->jit;
  const gpuopt_digest key = gpuopt_kernel_source_digest(source);
  *kernel = jit ? jit->find(device->queue, &key) : NULL;
  if (*kernel) return GPUOPT_OK;

  build work = {.source = source};
  gpuopt_status status = start_on(device, &work);
  if (status == GPUOPT_OK) status = write_text(&work);
  if (status == GPUOPT_OK) status = read_or_compile(&work);
  if (status == GPUOPT_OK) status = load(device, &work, &key);
  if (status == GPUOPT_OK) *kernel = work.jit->find(device->queue, &key);
  finish(&work);
  return status;
}

gpuopt_status gpuopt_kernel_check(gpuopt_context *ctx, const gpuopt_kernel_source *source) {
  build work = {.ctx = ctx, .source = source, .architecture = CHECKED_ARCHITECTURE};
#ifdef GPUOPT_WITH_CUDA
  work.jit = gpuopt_cuda_backend.jit;
#endif
  if (!work.jit) return gpuopt_fail(ctx, GPUOPT_UNSUPPORTED, "this build has no CUDA backend");
  gpuopt_status status = identify_compiler(&work);
  if (status == GPUOPT_OK) status = write_text(&work);
  if (status == GPUOPT_OK) status = compile(&work);
  finish(&work);
  return status;
}

bool gpuopt_kernel_checking(void) {
  const char *setting = getenv("GPUOPT_CHECK_KERNELS");
  return setting && strcmp(setting, "1") == 0;
}

gpuopt_launch_limits gpuopt_kernel_limits(gpuopt_device *device) {
  const gpuopt_jit_backend *jit = device->backend->jit;
  return jit ? jit->limits(device->queue) : (gpuopt_launch_limits){0};
}

void gpuopt_kernel_launch(gpuopt_device *device, gpuopt_kernel *kernel, gpuopt_launch launch,
                          const void *argument) {
  device->backend->jit->launch(device->queue, kernel, launch, argument);
}

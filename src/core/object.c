/* Counted objects. */
#include "core/memory.h"

void *gpuopt_object_new(gpuopt_context *ctx, size_t nbytes, void (*destroy)(void *object)) {
  gpuopt_object *object = gpuopt_host_allocate(ctx, 1, nbytes);
  if (!object) return NULL;
  *object = (gpuopt_object){.ctx = gpuopt_context_retain(ctx), .shares = 1, .destroy = destroy};
  return object;
}

void *gpuopt_object_retain(const void *object) {
  gpuopt_object *counted = (gpuopt_object *)object;
  if (counted) counted->shares++;
  return counted;
}

void gpuopt_object_release(void *object) {
  gpuopt_object *counted = object;
  if (!counted || --counted->shares > 0) return;
  gpuopt_context *ctx = counted->ctx;
  if (counted->destroy) counted->destroy(object);
  gpuopt_host_free(ctx, object);
  gpuopt_context_release(ctx);
}

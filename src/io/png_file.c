#include "io/png_file.h"

#include "core/memory.h"

#include <png.h>

gpuopt_status gpuopt_png_encode(gpuopt_file *file, int width, int height, int channels,
                                const uint8_t *pixels) {
  gpuopt_context *ctx = file->comm->ctx;
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t nbytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  void *encoded = gpuopt_host_allocate(ctx, nbytes, 1);
  if (!encoded) return GPUOPT_MEMORY;
  const bool done = png_image_write_to_memory(&image, encoded, &nbytes, 0, pixels, 0, NULL);
  if (done) gpuopt_file_append(file, encoded, nbytes);
  gpuopt_host_free(ctx, encoded);
  return done ? GPUOPT_OK
              : gpuopt_fail(ctx, GPUOPT_IO, "%s: libpng cannot write '%s': %s", file->operation, file->path,
                            image.message);
}

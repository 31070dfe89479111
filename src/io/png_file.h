/* Pixels into a PNG file. */
#ifndef GPUOPT_IO_PNG_FILE_H
#define GPUOPT_IO_PNG_FILE_H

#include "io/file.h"

enum { GPUOPT_PNG_MAX_SIDE = 8192 };

/* `pixels` run row by row from the top, with 1 channel (grey) or 3 (red, green, blue). */
gpuopt_status gpuopt_png_encode(gpuopt_file *file, int width, int height, int channels,
                                const uint8_t *pixels);

#endif

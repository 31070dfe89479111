/* Rectangles and text on a colour picture. Whatever falls outside it is left out. */
#ifndef GPUOPT_IO_CANVAS_H
#define GPUOPT_IO_CANVAS_H

#include <stdint.h>

typedef struct gpuopt_canvas {
  int width, height;
  uint8_t *pixels; /* red, green and blue, row by row from the top */
} gpuopt_canvas;

/* Colours are 0xRRGGBB. */
void gpuopt_canvas_fill(const gpuopt_canvas *canvas, int left, int top, int width, int height,
                        uint32_t colour);

/* A character's box, at a scale of 1. */
enum { GPUOPT_GLYPH_WIDTH = 6, GPUOPT_GLYPH_HEIGHT = 9 };

/* Writes UTF-8 text from the left edge of `room` pixels (`align` 0), in their middle (1) or up to their right
 * edge (2), and cuts it to fit. Latin letters lose their accents, and other characters beyond ASCII show as
 * '?'. */
void gpuopt_canvas_write(const gpuopt_canvas *canvas, int left, int top, int room, int align, int scale,
                         uint32_t colour, const char *text);

#endif

/* A 3D density in bricks, of which only those near the surface at one level keep their values.
 *
 * The lattice has the cell centres as its points 1 to `cells`, and repeats the outermost ones beyond them. A
 * brick is 8^3 of the cubes between points, with all their corners. Values are kept as the excess over the
 * level, in a byte that goes with its square root: the sign is exact, and the steps are finest where the
 * surface is.
 */
#ifndef GPUOPT_IO_BRICKS_H
#define GPUOPT_IO_BRICKS_H

#include "io/volume.h"

enum {
  GPUOPT_BRICK = 8,
  GPUOPT_BRICK_ROW = GPUOPT_BRICK + 1,
  GPUOPT_BRICK_PLANE = GPUOPT_BRICK_ROW * GPUOPT_BRICK_ROW,
  GPUOPT_BRICKS_MAX_CELLS = 2048 /* along an axis */
};

typedef struct gpuopt_brick {
  const int8_t *codes; /* NULL if the brick, and one point more on every side, is on one side of the level */
  float scale;         /* the excess is scale * code * |code|, or without codes at least as large as this */
  int clearance;       /* how many bricks away the nearest with material is, at least */
} gpuopt_brick;

typedef struct gpuopt_bricks {
  gpuopt_context *ctx;
  int cells[3], counts[3];
  int64_t strides[3], count;
  double highest; /* value of the density, before averaging */
  bool occupied;  /* whether there is material after it */
  gpuopt_brick *items;
  int8_t **layers; /* the codes of each layer of bricks along z */
  float *window;   /* the planes read last, until all are */
  int finished;    /* layers */
} gpuopt_bricks;

/* Collective. Reads as gpuopt_volume_read does, and only the group's first rank gets `items`. Always to be
 * followed by gpuopt_bricks_free. */
gpuopt_status gpuopt_bricks_read(const gpuopt_stream *stream, const char *operation, const int cells[3],
                                 double level, gpuopt_bricks *bricks);
void gpuopt_bricks_free(gpuopt_bricks *bricks);

#endif

/* Files. Writers are collective over the ranks that share the data (all of the context's for a plain array),
 * write once, and replace an existing file only when the new one is whole. */
#ifndef GPUOPT_IO_H
#define GPUOPT_IO_H

#include <gpuopt/grid.h>

typedef struct gpuopt_named_array {
  const char *name; /* UTF-8 */
  const gpuopt_array *array;
} gpuopt_named_array;

/* Cell and node fields of one grid, for ParaView. The path's ending picks the format: .vtkhdf or .vti. */
GPUOPT_API gpuopt_status gpuopt_io_write_vtk(gpuopt_context *ctx, const char *path, int count,
                                             const gpuopt_named_array *fields);

typedef struct gpuopt_png_options {
  int width;                 /* pixels; the height follows from the grid */
  double level;              /* 3D: the density at which the surface is drawn */
  double azimuth, elevation; /* 3D: where the viewer stands, in degrees, with z up */
} gpuopt_png_options;

GPUOPT_API gpuopt_png_options gpuopt_png_defaults(void);
/* A density: a cell field, or a plain array of 2 or 3 dimensions. Grey levels in 2D, a shaded view in 3D.
 * `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_io_write_png(gpuopt_context *ctx, const char *path,
                                             const gpuopt_array *density, const gpuopt_png_options *options);

#endif

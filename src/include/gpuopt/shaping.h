/* Manufacturing maps of a design, and the transposes of their derivatives, which carry a gradient with
 * respect to a map's result back to its input.
 *
 * Calls are collective over the ranks of their fields, which must all give the same settings. Inputs are
 * converted as solver.h describes. `out` may be any input, and a refused call leaves it as it was. The
 * projection and the overhang filter refuse an `x` that is not between 0 and 1.01.
 */
#ifndef GPUOPT_SHAPING_H
#define GPUOPT_SHAPING_H

#include <gpuopt/grid.h>

/* The smooth step (tanh(b t) + tanh(b (x - t))) / (tanh(b t) + tanh(b (1 - t))). */
typedef struct gpuopt_projection {
  double beta;      /* b, the steepness: GPUOPT_MIN_BETA to GPUOPT_MAX_BETA */
  double threshold; /* t, where the step lies: 0 to 1 */
} gpuopt_projection;

#define GPUOPT_MIN_BETA 1e-6
#define GPUOPT_MAX_BETA 1e6

/* `out` is any field or plain array, and the inputs are converted to its kind. */
GPUOPT_API gpuopt_status gpuopt_projection_apply(gpuopt_projection projection, const gpuopt_array *x,
                                                 gpuopt_array *out);
GPUOPT_API gpuopt_status gpuopt_projection_transpose(gpuopt_projection projection,
                                                     const gpuopt_array *gradient, const gpuopt_array *x,
                                                     gpuopt_array *out);

/* The mean of a cell field and its mirror images about the middle of the grid. `axes` is a sum of 1 for x, 2
 * for y and 4 for z. The map is its own transpose. */
GPUOPT_API gpuopt_status gpuopt_symmetry_apply(gpuopt_grid *grid, int axes, const gpuopt_array *x,
                                               gpuopt_array *out);

/* The way in which a print grows: GPUOPT_PLUS_Z starts from a plate at the lowest z. */
typedef enum gpuopt_direction {
  GPUOPT_PLUS_X,
  GPUOPT_MINUS_X,
  GPUOPT_PLUS_Y,
  GPUOPT_MINUS_Y,
  GPUOPT_PLUS_Z,
  GPUOPT_MINUS_Z
} gpuopt_direction;

/* What of a cell field can be printed without supports: layer by layer, the smooth minimum of a cell and the
 * smooth maximum of the three (2D) or five (3D) printed cells beneath it. */
GPUOPT_API gpuopt_status gpuopt_overhang_apply(gpuopt_grid *grid, gpuopt_direction direction,
                                               const gpuopt_array *x, gpuopt_array *out);
GPUOPT_API gpuopt_status gpuopt_overhang_transpose(gpuopt_grid *grid, gpuopt_direction direction,
                                                   const gpuopt_array *gradient, const gpuopt_array *x,
                                                   gpuopt_array *out);

#endif

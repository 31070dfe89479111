/* Pictures of a density, as PNG files. */
#include "core/memory.h"
#include "grid/grid.h"
#include "io/png_file.h"
#include "io/render.h"

enum { MAX_CELLS_PER_SIDE = 2048, MAX_CELLS = 1 << 25 };
#define RANGE_SLACK 1e-3 /* rounding may take a filtered density a little outside 0 to 1 */

typedef struct picture {
  gpuopt_stream stream;
  gpuopt_png_options options;
  double size[3];
  int width, height;
  int cells[3];         /* that the density is averaged down to */
  gpuopt_camera camera; /* in 3D */
} picture;

gpuopt_png_options gpuopt_png_defaults(void) {
  return (gpuopt_png_options){.width = 1200, .level = 0.5, .azimuth = -58, .elevation = 24};
}

static gpuopt_status check_options(gpuopt_context *ctx, const gpuopt_png_options *options) {
  if (options->width < 1 || options->width > GPUOPT_PNG_MAX_SIDE)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: width is %d; give 1 to %d pixels", options->width,
                       GPUOPT_PNG_MAX_SIDE);
  if (!isfinite(options->level))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: level is %g; give a density, such as 0.5",
                       options->level);
  if (!isfinite(options->azimuth))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: azimuth is %g; give degrees", options->azimuth);
  if (!(fabs(options->elevation) <= 90))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: elevation is %g; give -90 to 90 degrees",
                       options->elevation);
  return GPUOPT_OK;
}

static gpuopt_status check_density(gpuopt_context *ctx, const gpuopt_array *density) {
  if (!density || density->n_global == 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: the density is empty; give at least one cell");
  if (gpuopt_field_grid(density) && gpuopt_field_location(density) != GPUOPT_CELLS)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_png: the density is a node field; give a cell field, or use write_vtk");
  if (density->ndim != 2 && density->ndim != 3)
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "write_png: the density is %d-dimensional; reshape it to 2 or 3 dimensions",
                       density->ndim);
  return GPUOPT_OK;
}

/* 2D: true to the grid's aspect, and narrower than asked only if it would be too high. */
static void plan_map(picture *plan) {
  const double aspect = plan->size[1] / plan->size[0];
  const double width = fmin(plan->options.width, GPUOPT_PNG_MAX_SIDE / aspect);
  plan->width = (int)fmax(1, round(width));
  plan->height = (int)fmin(fmax(1, round(width * aspect)), GPUOPT_PNG_MAX_SIDE);
  plan->cells[0] = (int)fmin((double)plan->stream.extents[0], plan->width);
  plan->cells[1] = (int)fmin((double)plan->stream.extents[1], plan->height);
}

/* 3D: cells are merged, along the axis where they are shortest, until few enough are left. */
static void plan_view(picture *plan) {
  plan->camera = gpuopt_camera_frame(plan->size, &plan->options);
  plan->width = plan->camera.width, plan->height = plan->camera.height;
  int64_t merged[3];
  for (int axis = 0; axis < 3; axis++)
    merged[axis] = (plan->stream.extents[axis] - 1) / MAX_CELLS_PER_SIDE + 1;
  for (int *cells = plan->cells;;) {
    int finest = 0;
    double shortest = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
      cells[axis] = (int)((plan->stream.extents[axis] - 1) / merged[axis] + 1);
      if (cells[axis] > 1 && plan->size[axis] / cells[axis] < shortest)
        finest = axis, shortest = plan->size[axis] / cells[axis];
    }
    if ((int64_t)cells[0] * cells[1] * cells[2] <= MAX_CELLS) return;
    merged[finest]++;
  }
}

static picture plan_picture(const gpuopt_array *density, const gpuopt_png_options *options) {
  picture plan = {.stream = gpuopt_stream_of(density), .options = *options};
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  for (int axis = 0; axis < plan.stream.ndim; axis++)
    plan.size[axis] = grid ? grid->options.size[axis] : (double)plan.stream.extents[axis];
  (plan.stream.ndim == 2 ? plan_map : plan_view)(&plan);
  return plan;
}

static void draw_map(const gpuopt_file *file, const picture *plan, const gpuopt_volume *volume,
                     uint8_t *pixels) {
  if (volume->lowest < -RANGE_SLACK || volume->highest > 1 + RANGE_SLACK)
    gpuopt_warn(file->comm->ctx,
                "write_png: '%s' shows values from 0 to 1, but they run from %g to %g; scale them to see all",
                file->path, volume->lowest, volume->highest);
  for (int row = plan->height - 1; row >= 0; row--) {
    const int j = (2 * row + 1) * volume->cells[1] / (2 * plan->height);
    for (int column = 0; column < plan->width; column++) {
      const int i = (2 * column + 1) * volume->cells[0] / (2 * plan->width);
      *pixels++ =
          (uint8_t)lrintf(255 * (1 - clamped(volume->values[gpuopt_volume_index(volume, i, j, 0)], 0, 1)));
    }
  }
}

static gpuopt_status draw_view(const gpuopt_file *file, const picture *plan, const gpuopt_volume *volume,
                               uint8_t *pixels) {
  const float level = (float)plan->options.level;
  float highest = -INFINITY;
  for (int64_t i = 0; i < volume->count; i++) highest = greater(highest, volume->values[i]);
  if (highest < level)
    gpuopt_warn(
        file->comm->ctx,
        "write_png: '%s' shows an empty box, as the density reaches %g and the level is %g; lower `level`",
        file->path, highest, level);
  return gpuopt_render(file->comm->ctx, volume, &plan->camera, level, pixels);
}

static gpuopt_status draw_and_encode(gpuopt_file *file, const picture *plan, const gpuopt_volume *volume) {
  const bool flat = plan->stream.ndim == 2;
  const int channels = flat ? 1 : 3;
  uint8_t *pixels =
      gpuopt_host_allocate(file->comm->ctx, (size_t)plan->width * (size_t)plan->height, (size_t)channels);
  if (!pixels) return GPUOPT_MEMORY;
  gpuopt_status status = GPUOPT_OK;
  if (flat)
    draw_map(file, plan, volume, pixels);
  else
    status = draw_view(file, plan, volume, pixels);
  if (status == GPUOPT_OK) status = gpuopt_png_encode(file, plan->width, plan->height, channels, pixels);
  gpuopt_host_free(file->comm->ctx, pixels);
  return status;
}

gpuopt_status gpuopt_io_write_png(gpuopt_context *ctx, const char *path, const gpuopt_array *density,
                                  const gpuopt_png_options *options) {
  const gpuopt_png_options chosen = options ? *options : gpuopt_png_defaults();
  if (!path || !gpuopt_path_ends_with(path, ".png"))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: the path is '%s'; end it in .png", path ? path : "");
  gpuopt_status status = check_options(ctx, &chosen);
  if (status == GPUOPT_OK) status = check_density(ctx, density);
  if (status != GPUOPT_OK) return status;
  const picture plan = plan_picture(density, &chosen);
  gpuopt_file file;
  status = gpuopt_file_create(plan.stream.comm, "write_png", path, &file);
  if (status != GPUOPT_OK) return status;
  gpuopt_volume volume;
  status = gpuopt_volume_read(&plan.stream, file.operation, plan.cells, &volume);
  if (status == GPUOPT_OK && volume.values) status = draw_and_encode(&file, &plan, &volume);
  gpuopt_host_free(ctx, volume.values);
  return gpuopt_file_finish(&file, status);
}

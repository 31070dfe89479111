/* Pictures of a density, as PNG files. */
#include "core/memory.h"
#include "grid/grid.h"
#include "io/isolevel.h"
#include "io/png_file.h"
#include "io/raster.h"
#include "io/render.h"

#define MAX_CELLS ((int64_t)1 << 31)
#define MAX_SAMPLES 16777216.0 /* of a 3D mesh */
#define RANGE_SLACK 1e-3       /* rounding may take a filtered density a little outside 0 to 1 */

typedef struct picture {
  gpuopt_stream stream;
  gpuopt_png_options options;
  double size[3];
  int width, height;
  int cells[3];         /* that the density is averaged down to */
  gpuopt_camera camera; /* in 3D */
  bool sampled;         /* the stream holds samples of a mesh, in 3D as the excess over the level */
  double highest;       /* value of that mesh's density */
  gpuopt_file *file;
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
  if (!gpuopt_field_grid(density) && density->ndim != 2 && density->ndim != 3)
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
    merged[axis] = (plan->stream.extents[axis] - 1) / GPUOPT_BRICKS_MAX_CELLS + 1;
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

/* A mesh is drawn from voxels: in 2D the pixels, and in 3D as many as its cells and the picture can use. */
static gpuopt_status sample_mesh(const gpuopt_array *density, const gpuopt_png_options *options,
                                 gpuopt_array **voxels) {
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  const double *size = grid->options.size;
  if (grid->options.dimension == 2) {
    picture map = {.options = *options, .size = {size[0], size[1]}};
    plan_map(&map);
    return gpuopt_raster_new(density, "write_png", (int64_t[]){map.width, map.height, 1}, 0, 0, voxels);
  }
  const double longest = fmax(size[0], fmax(size[1], size[2]));
  const double wanted =
      fmin(fmax(4 * longest / grid->spacing[0], options->width / 4.0), GPUOPT_BRICKS_MAX_CELLS);
  const double edge = fmax(longest / wanted, cbrt(size[0] * size[1] * size[2] / MAX_SAMPLES));
  int64_t cells[3];
  for (int axis = 0; axis < 3; axis++) cells[axis] = (int64_t)fmax(1, round(size[axis] / edge));
  return gpuopt_raster_new(density, "write_png", cells, options->level, -1, voxels);
}

/* `density` fills the box of `grid`, which may be NULL. */
static picture plan_picture(const gpuopt_array *density, const gpuopt_grid *grid,
                            const gpuopt_png_options *options) {
  picture plan = {.stream = gpuopt_stream_of(density), .options = *options};
  if (grid) plan.stream.comm = grid->comm;
  for (int axis = 0; axis < plan.stream.ndim; axis++)
    plan.size[axis] = grid ? grid->options.size[axis] : (double)plan.stream.extents[axis];
  (plan.stream.ndim == 2 ? plan_map : plan_view)(&plan);
  return plan;
}

static uint8_t *allocate_pixels(const picture *plan, int channels) {
  return gpuopt_host_allocate(plan->stream.comm->ctx, (size_t)plan->width * (size_t)plan->height,
                              (size_t)channels);
}

static gpuopt_status write_map(void *user, const gpuopt_plane *plane) {
  const picture *plan = user;
  gpuopt_context *ctx = plan->stream.comm->ctx;
  if (plane->lowest < -RANGE_SLACK || plane->highest > 1 + RANGE_SLACK)
    gpuopt_warn(ctx,
                "write_png: '%s' shows values from 0 to 1, but they run from %g to %g; scale them to see all",
                plan->file->path, plane->lowest, plane->highest);
  uint8_t *pixels = allocate_pixels(plan, 1), *next = pixels;
  if (!pixels) return GPUOPT_MEMORY;
  for (int row = plan->height - 1; row >= 0; row--) {
    const int64_t j = (2 * row + 1) * plan->cells[1] / (2 * plan->height);
    for (int column = 0; column < plan->width; column++) {
      const int i = (2 * column + 1) * plan->cells[0] / (2 * plan->width);
      *next++ = (uint8_t)lrintf(255 * (1 - clamped(plane->values[i + j * plan->cells[0]], 0, 1)));
    }
  }
  const gpuopt_status status = gpuopt_png_encode(plan->file, plan->width, plan->height, 1, pixels);
  gpuopt_host_free(ctx, pixels);
  return status;
}

static gpuopt_status draw_view(const picture *plan, const gpuopt_bricks *bricks) {
  const double highest = plan->sampled ? plan->highest : bricks->highest;
  if (highest < plan->options.level)
    gpuopt_warn(
        bricks->ctx,
        "write_png: '%s' shows an empty box, as the density reaches %g and the level is %g; lower `level`",
        plan->file->path, highest, plan->options.level);
  else if (!bricks->occupied)
    gpuopt_warn(bricks->ctx,
                "write_png: '%s' shows an empty box, as the material is thinner than the picture's samples; "
                "use write_vtk",
                plan->file->path);
  uint8_t *pixels = allocate_pixels(plan, 3);
  gpuopt_status status = pixels ? gpuopt_render(bricks, &plan->camera, pixels) : GPUOPT_MEMORY;
  if (status == GPUOPT_OK) status = gpuopt_png_encode(plan->file, plan->width, plan->height, 3, pixels);
  gpuopt_host_free(bricks->ctx, pixels);
  return status;
}

static gpuopt_status write_view(const picture *plan) {
  gpuopt_bricks bricks;
  gpuopt_status status = gpuopt_bricks_read(&plan->stream, "write_png", plan->cells,
                                            plan->sampled ? 0 : plan->options.level, &bricks);
  if (status == GPUOPT_OK && bricks.items) status = draw_view(plan, &bricks);
  gpuopt_bricks_free(&bricks);
  return status;
}

static gpuopt_status write_picture(const char *path, picture plan) {
  gpuopt_file file;
  plan.file = &file;
  gpuopt_status status = gpuopt_file_create(plan.stream.comm, "write_png", path, &file);
  if (status != GPUOPT_OK) return status;
  status = plan.stream.ndim == 2
               ? gpuopt_volume_read(&plan.stream, "write_png", plan.cells, 0, write_map, &plan)
               : write_view(&plan);
  return gpuopt_file_finish(&file, status);
}

static gpuopt_status write_mesh_picture(const char *path, const gpuopt_array *density,
                                        const gpuopt_png_options *options) {
  gpuopt_array *voxels = NULL;
  gpuopt_status status = sample_mesh(density, options, &voxels);
  if (status != GPUOPT_OK) return status;
  picture plan = plan_picture(voxels, gpuopt_field_grid(density), options);
  plan.sampled = true;
  status = gpuopt_array_reduce(density, GPUOPT_STATISTIC_MAX, &plan.highest);
  if (status == GPUOPT_OK) status = write_picture(path, plan);
  gpuopt_array_release(voxels);
  return status;
}

gpuopt_status gpuopt_io_write_png(gpuopt_context *ctx, const char *path, const gpuopt_array *density,
                                  const gpuopt_png_options *options) {
  gpuopt_png_options chosen = options ? *options : gpuopt_png_defaults();
  if (!path || !gpuopt_path_ends_with(path, ".png"))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "write_png: the path is '%s'; end it in .png", path ? path : "");
  gpuopt_status status = check_options(ctx, &chosen);
  if (status == GPUOPT_OK) status = check_density(ctx, density);
  if (status != GPUOPT_OK) return status;
  chosen.level = gpuopt_isolevel_rounded(density, chosen.level);
  const gpuopt_grid *grid = gpuopt_field_grid(density);
  return grid && grid->mesh ? write_mesh_picture(path, density, &chosen)
                            : write_picture(path, plan_picture(density, grid, &chosen));
}

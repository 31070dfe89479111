/* Colours are linear until they are stored, with a gamma of 2. */
#include "io/render.h"

#include "core/memory.h"
#include "io/light.h"

#include <stdlib.h>

enum { CONTRAST = 12, FINE_SAMPLES = 8 };

static const vec3 background = {{1, 1, 1}};
static const vec3 material = {{0.13F, 0.36F, 0.72F}};
static const vec3 lamp_colour = {{1.25F, 1.05F, 0.78F}}, sky_colour = {{0.5F, 0.75F, 1}};
static const vec3 floor_lit = {{0.95F, 0.955F, 0.965F}}, floor_dark = {{0.30F, 0.33F, 0.40F}};
static const vec3 outline = {{0.22F, 0.25F, 0.30F}};

typedef struct scene {
  const gpuopt_camera *camera;
  vec3 lamp;
  gpuopt_surface surface;
  gpuopt_light light;
} scene;

/* Above the viewer's left shoulder, wherever the viewer stands. */
static vec3 lamp_direction(const gpuopt_camera *camera) {
  return vec3_unit(
      vec3_step(vec3_step(vec3_scale(camera->back, 0.62F), 0.68F, camera->up), -0.42F, camera->right));
}

static float squared(float x) { return x * x; }

/* Diffuse light, a highlight after Blinn, and the sky mirrored at grazing angles. */
static vec3 shade_material(const scene *view, const gpuopt_hit *hit, vec3 ray) {
  const gpuopt_exposure exposure = gpuopt_light_at(&view->light, hit->point, hit->normal);
  const float direct = exposure.lamp * greater(vec3_dot(hit->normal, view->lamp), 0);
  const float facing = clamped(-vec3_dot(hit->normal, ray), 0, 1);
  const float ambient = 0.02F + exposure.sky * (0.35F + 0.25F * facing);
  const vec3 diffuse =
      vec3_multiply(material, vec3_step(vec3_of(ambient, ambient, ambient), 0.75F * direct, lamp_colour));
  const float mirrored = greater(vec3_dot(hit->normal, vec3_unit(vec3_step(view->lamp, -1, ray))), 0.5F);
  const float sheen = squared(squared(squared(mirrored)));
  const float highlight = direct * (0.06F * sheen + 0.25F * squared(squared(squared(sheen))));
  const float rim = 0.22F * exposure.sky * squared(squared(1 - facing));
  return vec3_step(vec3_step(diffuse, rim, sky_colour), highlight, background);
}

static vec3 shade_floor(const scene *view, const gpuopt_hit *hit) {
  const gpuopt_exposure exposure = gpuopt_light_at(&view->light, hit->point, hit->normal);
  return vec3_blend(floor_dark, floor_lit, 0.65F * exposure.sky + 0.35F * exposure.lamp);
}

static vec3 colour_at(const scene *view, float x, float y) {
  const gpuopt_camera *camera = view->camera;
  const vec3 ray = gpuopt_camera_ray(camera, x, y);
  const gpuopt_hit hit = gpuopt_surface_trace(&view->surface, camera->eye, ray);
  const bool solid = hit.kind == GPUOPT_HIT_MATERIAL;
  const vec3 colour = solid                          ? shade_material(view, &hit, ray)
                      : hit.kind == GPUOPT_HIT_FLOOR ? shade_floor(view, &hit)
                                                     : background;
  const float half_width = 0.5F + (float)camera->width / 2400;
  const float ink = clamped(half_width - gpuopt_camera_edge_distance(camera, x, y, !solid), 0, 1);
  return vec3_blend(colour, outline, 0.55F * ink);
}

static void store(vec3 colour, uint8_t *pixel) {
  for (int channel = 0; channel < 3; channel++)
    pixel[channel] = (uint8_t)(255.99F * sqrtf(clamped(colour.at[channel], 0, 1)));
}

/* No two samples share a row or a column of the pixel, so edges at any angle get every shade. */
static vec3 mean_colour(const scene *view, int column, int row) {
  vec3 mean = {0};
  for (int i = 0; i < FINE_SAMPLES; i++) {
    const float x = ((float)i + 0.5F) / FINE_SAMPLES,
                y = ((float)((3 * i + 1) % FINE_SAMPLES) + 0.5F) / FINE_SAMPLES;
    mean = vec3_step(mean, 1.0F / FINE_SAMPLES, colour_at(view, (float)column + x, (float)row + y));
  }
  return mean;
}

static bool differ(const uint8_t *a, const uint8_t *b) {
  return abs(a[0] - b[0]) > CONTRAST || abs(a[1] - b[1]) > CONTRAST || abs(a[2] - b[2]) > CONTRAST;
}

static bool is_on_edge(const gpuopt_camera *camera, const uint8_t *pixel, int column, int row) {
  const int64_t line = (int64_t)3 * camera->width;
  return (column > 0 && differ(pixel, pixel - 3)) ||
         (column + 1 < camera->width && differ(pixel, pixel + 3)) ||
         (row > 0 && differ(pixel, pixel - line)) ||
         (row + 1 < camera->height && differ(pixel, pixel + line));
}

/* Whether a member of one cell could slip between the centres of two pixels. */
static bool has_fine_cells(const scene *view) {
  const float pixel =
      view->camera->pixel * vec3_length(vec3_step(view->camera->eye, -0.5F, view->camera->size));
  return pixel * vec3_largest(view->surface.scale) > 0.7F;
}

/* One ray a pixel makes a draft; more are spent where that changes abruptly, or everywhere on fine cells. */
static void draw(const scene *view, int threads, uint8_t *draft, uint8_t *pixels) {
  const int width = view->camera->width, height = view->camera->height;
  const int draft_rows = has_fine_cells(view) ? 0 : height;
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
  for (int row = 0; row < draft_rows; row++)
    for (int column = 0; column < width; column++)
      store(colour_at(view, (float)column + 0.5F, (float)row + 0.5F),
            draft + 3 * ((int64_t)row * width + column));
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
  for (int row = 0; row < height; row++)
    for (int column = 0; column < width; column++) {
      const int64_t at = 3 * ((int64_t)row * width + column);
      if (draft_rows == 0 || is_on_edge(view->camera, draft + at, column, row))
        store(mean_colour(view, column, row), pixels + at);
      else
        for (int channel = 0; channel < 3; channel++) pixels[at + channel] = draft[at + channel];
    }
}

gpuopt_status gpuopt_render(const gpuopt_bricks *bricks, const gpuopt_camera *camera, uint8_t *pixels) {
  gpuopt_context *ctx = bricks->ctx;
  scene view = {
      .camera = camera, .lamp = lamp_direction(camera), .surface = gpuopt_surface_of(bricks, camera->size)};
  uint8_t *draft = gpuopt_host_allocate(ctx, (size_t)camera->width * (size_t)camera->height, 3);
  if (!draft) return GPUOPT_MEMORY;
  const float finest_shadow = clamped(3 / (float)camera->width, 1.0F / 320, 1.0F / 32); /* about 3 pixels */
  const gpuopt_status status =
      gpuopt_light_prepare(ctx, &view.surface, view.lamp, finest_shadow, &view.light);
  if (status == GPUOPT_OK) draw(&view, gpuopt_context_threads(ctx), draft, pixels);
  gpuopt_host_free(ctx, view.light.lattice);
  gpuopt_host_free(ctx, draft);
  return status;
}

#include "io/camera.h"

#define EYE_DISTANCE 3.0F /* diagonals of the box */
#define BORDER 0.03F      /* of the width */
#define MAX_ASPECT 1.5F
#define THINNEST 1e-5 /* of the longest side: what f32 rays still resolve */

static float radians(double degrees) { return (float)(fmod(degrees, 360) * M_PI / 180); }

static vec3 corner_of(const gpuopt_camera *camera, int corner) {
  return vec3_multiply(camera->size, vec3_of(corner & 1 ? 1 : 0, corner & 2 ? 1 : 0, corner & 4 ? 1 : 0));
}

/* On the plane one unit in front of the eye. */
static vec3 project(const gpuopt_camera *camera, vec3 point) {
  const vec3 offset = vec3_step(point, -1, camera->eye);
  const float depth = -vec3_dot(offset, camera->back);
  return vec3_of(vec3_dot(offset, camera->right) / depth, vec3_dot(offset, camera->up) / depth, 0);
}

static vec3 corner_in_pixels(const gpuopt_camera *camera, int corner) {
  const vec3 offset = vec3_step(project(camera, corner_of(camera, corner)), -1, camera->top_left);
  return vec3_of(offset.x / camera->pixel, -offset.y / camera->pixel, 0);
}

static void place_eye(gpuopt_camera *camera, float azimuth, float elevation) {
  const vec3 outwards = vec3_of(cosf(azimuth), sinf(azimuth), 0), zenith = vec3_of(0, 0, 1);
  camera->right = vec3_of(-outwards.y, outwards.x, 0);
  camera->back = vec3_step(vec3_scale(outwards, cosf(elevation)), sinf(elevation), zenith);
  camera->up = vec3_step(vec3_scale(outwards, -sinf(elevation)), cosf(elevation), zenith);
  camera->eye =
      vec3_step(vec3_scale(camera->size, 0.5F), EYE_DISTANCE * vec3_length(camera->size), camera->back);
}

static void fit_picture(gpuopt_camera *camera) {
  vec3 low = project(camera, corner_of(camera, 0)), high = low;
  for (int corner = 1; corner < 8; corner++) {
    const vec3 point = project(camera, corner_of(camera, corner));
    low = vec3_of(lesser(low.x, point.x), lesser(low.y, point.y), 0);
    high = vec3_of(greater(high.x, point.x), greater(high.y, point.y), 0);
  }
  const float width = (float)camera->width;
  camera->pixel =
      greater((high.x - low.x) / (1 - 2 * BORDER), (high.y - low.y) / (MAX_ASPECT - 2 * BORDER)) / width;
  camera->height = (int)greater(1, roundf((high.y - low.y) / camera->pixel + 2 * BORDER * width));
  camera->top_left =
      vec3_step(vec3_blend(low, high, 0.5F), camera->pixel / 2, vec3_of(-width, (float)camera->height, 0));
}

static bool faces_eye(const gpuopt_camera *camera, int corner, int axis) {
  return corner >> axis & 1 ? camera->eye.at[axis] > camera->size.at[axis] : camera->eye.at[axis] < 0;
}

static void find_edges(gpuopt_camera *camera) {
  gpuopt_edge *edge = camera->edges;
  for (int axis = 0; axis < 3; axis++)
    for (int corner = 0; corner < 8; corner++) {
      if (corner >> axis & 1) continue;
      edge->start = corner_in_pixels(camera, corner);
      const vec3 span = vec3_step(corner_in_pixels(camera, corner | 1 << axis), -1, edge->start);
      edge->length = vec3_length(span);
      edge->along = edge->length > 0 ? vec3_unit(span) : span;
      edge->hidden = !faces_eye(camera, corner, (axis + 1) % 3) && !faces_eye(camera, corner, (axis + 2) % 3);
      edge++;
    }
}

gpuopt_camera gpuopt_camera_frame(const double size[3], const gpuopt_png_options *options) {
  gpuopt_camera camera = {.width = options->width};
  const double longest = fmax(size[0], fmax(size[1], size[2]));
  for (int axis = 0; axis < 3; axis++) camera.size.at[axis] = (float)fmax(size[axis] / longest, THINNEST);
  place_eye(&camera, radians(options->azimuth), radians(options->elevation));
  fit_picture(&camera);
  find_edges(&camera);
  return camera;
}

vec3 gpuopt_camera_ray(const gpuopt_camera *camera, float x, float y) {
  const vec3 across =
      vec3_step(vec3_scale(camera->back, -1), camera->top_left.x + x * camera->pixel, camera->right);
  return vec3_unit(vec3_step(across, camera->top_left.y - y * camera->pixel, camera->up));
}

float gpuopt_camera_edge_distance(const gpuopt_camera *camera, float x, float y, bool see_through) {
  float nearest = INFINITY;
  for (const gpuopt_edge *edge = camera->edges; edge < camera->edges + 12; edge++) {
    if (edge->hidden && !see_through) continue;
    const float dx = x - edge->start.x, dy = y - edge->start.y;
    const float reach = clamped(dx * edge->along.x + dy * edge->along.y, 0, edge->length);
    const float ex = dx - reach * edge->along.x, ey = dy - reach * edge->along.y;
    nearest = lesser(nearest, ex * ex + ey * ey);
  }
  return sqrtf(nearest);
}

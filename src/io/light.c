#include "io/light.h"

#include "core/memory.h"

enum { LATTICE_POINTS = 600000, MARGIN = 3, SKY_DIRECTIONS = 32 };
#define GOLDEN_ANGLE 2.39996323F
#define LIFT 1.5F /* spacings from a surface at which its light is read, clear of its own shadow */

/* The sky's light on a face with the normal n is sky + n . sky_direction: spherical harmonics of degree 1. */
typedef struct gpuopt_light_point {
  float lamp, sky;
  vec3 sky_direction;
} light_point;

/* Light on its way from one direction. */
typedef struct beam {
  const float *clearness; /* the share of light that each point lets through */
  float *leaving;
  vec3 direction; /* towards the source */
  float lamp, sky;
} beam;

static float clearness_at(const gpuopt_surface *surface, float spacing, int i, int j, int k) {
  const vec3 corner = vec3_of((float)(i - MARGIN), (float)(j - MARGIN), (float)(k - MARGIN));
  int clear = 0;
  for (int part = 0; part < 8; part++) {
    const vec3 side = vec3_of(part & 1 ? 3 : 1, part & 2 ? 3 : 1, part & 4 ? 3 : 1);
    clear += !gpuopt_surface_contains(surface, vec3_scale(vec3_step(corner, 0.25F, side), spacing));
  }
  return (float)clear / 8;
}

static void find_clearness(const gpuopt_light *light, const gpuopt_surface *surface, int threads,
                           float *clearness) {
#pragma omp parallel for collapse(2) schedule(dynamic, 16) num_threads(threads)
  for (int k = 0; k < light->points[2]; k++)
    for (int j = 0; j < light->points[1]; j++)
      for (int i = 0; i < light->points[0]; i++)
        clearness[i + j * light->strides[1] + k * light->strides[2]] =
            clearness_at(surface, light->spacing, i, j, k);
}

/* The four neighbours between which the line from a point to the source leaves its cube. */
typedef struct upstream {
  int64_t offsets[4];
  float weights[4];
} upstream;

static upstream upstream_of(const gpuopt_light *light, vec3 direction) {
  int main = 0;
  int64_t steps[3];
  for (int axis = 0; axis < 3; axis++) {
    steps[axis] = direction.at[axis] < 0 ? -light->strides[axis] : light->strides[axis];
    if (fabsf(direction.at[axis]) > fabsf(direction.at[main])) main = axis;
  }
  const int second = (main + 1) % 3, third = (main + 2) % 3;
  const float u = fabsf(direction.at[second] / direction.at[main]);
  const float v = fabsf(direction.at[third] / direction.at[main]);
  return (upstream){{steps[main], steps[main] + steps[second], steps[main] + steps[third],
                     steps[main] + steps[second] + steps[third]},
                    {(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v}};
}

/* The index along an axis of the point that the beam reaches `order`-th. */
static int64_t downstream(const gpuopt_light *light, const beam *from, int axis, int order) {
  return from->direction.at[axis] < 0 ? order : light->points[axis] - 1 - order;
}

/* The lattice's outermost points are never visited: they keep giving full light. */
static void sweep(gpuopt_light *light, const beam from) {
  const upstream up = upstream_of(light, from.direction);
  const vec3 directed = vec3_scale(from.direction, 2 * from.sky);
  for (int k = 1; k < light->points[2] - 1; k++)
    for (int j = 1; j < light->points[1] - 1; j++) {
      const int64_t row = downstream(light, &from, 1, j) * light->strides[1] +
                          downstream(light, &from, 2, k) * light->strides[2];
      for (int i = 1; i < light->points[0] - 1; i++) {
        const int64_t at = row + downstream(light, &from, 0, i);
        float arriving = 1e-6F; /* keeps deep shadows from slow subnormal numbers */
        for (int n = 3; n >= 0; n--) arriving += up.weights[n] * from.leaving[at + up.offsets[n]];
        from.leaving[at] = arriving * from.clearness[at];
        light_point *point = &light->lattice[at];
        point->lamp += from.lamp * arriving;
        point->sky += from.sky * arriving;
        point->sky_direction = vec3_step(point->sky_direction, arriving, directed);
      }
    }
}

/* Directions on a golden spiral cover the sphere evenly. The sky's brightness is 0.7 + 0.45 z. */
static void sweep_sky(gpuopt_light *light, beam from) {
  for (int i = 0; i < SKY_DIRECTIONS; i++) {
    const float z = 1 - (2 * (float)i + 1) / SKY_DIRECTIONS, radius = sqrtf(1 - z * z);
    from.direction =
        vec3_of(radius * cosf(GOLDEN_ANGLE * (float)i), radius * sinf(GOLDEN_ANGLE * (float)i), z);
    from.sky = (0.7F + 0.45F * z) / SKY_DIRECTIONS;
    sweep(light, from);
  }
}

gpuopt_status gpuopt_light_prepare(gpuopt_context *ctx, const gpuopt_surface *surface, vec3 lamp,
                                   float finest, gpuopt_light *light) {
  const vec3 size = surface->size;
  *light = (gpuopt_light){.count = 1,
                          .spacing = greater(cbrtf(size.x * size.y * size.z / LATTICE_POINTS), finest)};
  for (int axis = 0; axis < 3; axis++) {
    light->points[axis] = (int)ceilf(size.at[axis] / light->spacing) + 2 * MARGIN;
    light->strides[axis] = light->count;
    light->count *= light->points[axis];
  }
  light->lattice = gpuopt_host_allocate(ctx, (size_t)light->count, sizeof(light_point));
  float *clearness =
      light->lattice ? gpuopt_host_allocate(ctx, (size_t)light->count, 2 * sizeof(float)) : NULL;
  if (!clearness) return GPUOPT_MEMORY;
  float *leaving = clearness + light->count;
  for (int64_t i = 0; i < light->count; i++) leaving[i] = 1;
  find_clearness(light, surface, gpuopt_context_threads(ctx), clearness);
  sweep(light, (beam){.clearness = clearness, .leaving = leaving, .direction = lamp, .lamp = 1});
  sweep_sky(light, (beam){.clearness = clearness, .leaving = leaving});
  gpuopt_host_free(ctx, clearness);
  return GPUOPT_OK;
}

gpuopt_exposure gpuopt_light_at(const gpuopt_light *light, vec3 point, vec3 normal) {
  int64_t first = 0;
  float shares[3][2];
  for (int axis = 0; axis < 3; axis++) {
    const float lifted = point.at[axis] / light->spacing + LIFT * normal.at[axis] + MARGIN - 0.5F;
    const float position = clamped(lifted, 1, (float)light->points[axis] - 2);
    const int below = (int)position;
    first += below * light->strides[axis];
    shares[axis][1] = position - (float)below;
    shares[axis][0] = 1 - shares[axis][1];
  }
  gpuopt_exposure exposure = {0, 0};
  for (int corner = 0; corner < 8; corner++) {
    const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
    const light_point *near = &light->lattice[first + i + j * light->strides[1] + k * light->strides[2]];
    const float share = shares[0][i] * shares[1][j] * shares[2][k];
    exposure.lamp += share * near->lamp;
    exposure.sky += share * (near->sky + vec3_dot(normal, near->sky_direction));
  }
  return (gpuopt_exposure){clamped(exposure.lamp, 0, 1), clamped(exposure.sky, 0, 1)};
}

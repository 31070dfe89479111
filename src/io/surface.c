/* Positions here are in lattice units: the centre of the volume's first cell, in its outer layer, is at 0. */
#include "io/surface.h"

#include "core/memory.h"

#define MARCH_STEP 0.34F /* cells, near material */
#define NORMAL_REACH 0.7F
enum { MAX_CLEARANCE = 100, BISECTIONS = 3 };

typedef struct lattice_point {
  int64_t cube; /* the index of its lowest corner */
  vec3 within;
} lattice_point;

static vec3 to_lattice(const gpuopt_surface *surface, vec3 point) {
  return vec3_step(vec3_multiply(point, surface->scale), 0.5F, vec3_of(1, 1, 1));
}

static inline lattice_point locate(const gpuopt_volume *volume, vec3 position) {
  const float x = clamped(position.x, 0, (float)volume->cells[0] + 0.5F);
  const float y = clamped(position.y, 0, (float)volume->cells[1] + 0.5F);
  const float z = clamped(position.z, 0, (float)volume->cells[2] + 0.5F);
  const int i = (int)x, j = (int)y, k = (int)z;
  return (lattice_point){i + j * volume->strides[1] + k * volume->strides[2],
                         vec3_of(x - (float)i, y - (float)j, z - (float)k)};
}

static inline float bilinear(const float *corner, int64_t stride, vec3 within) {
  return blended(blended(corner[0], corner[1], within.x),
                 blended(corner[stride], corner[stride + 1], within.x), within.y);
}

static inline float interpolate(const gpuopt_volume *volume, lattice_point point) {
  const float *corner = volume->values + point.cube;
  return blended(bilinear(corner, volume->strides[1], point.within),
                 bilinear(corner + volume->strides[2], volume->strides[1], point.within), point.within.z);
}

static inline float density_at(const gpuopt_surface *surface, vec3 position) {
  return interpolate(surface->volume, locate(surface->volume, position));
}

bool gpuopt_surface_contains(const gpuopt_surface *surface, vec3 point) {
  for (int axis = 0; axis < 3; axis++)
    if (point.at[axis] < 0 || point.at[axis] > surface->size.at[axis]) return false;
  const lattice_point place = locate(surface->volume, to_lattice(surface, point));
  return surface->clearance[place.cube] == 0 && interpolate(surface->volume, place) >= surface->level;
}

static void mark_material(gpuopt_surface *surface) {
  const gpuopt_volume *volume = surface->volume;
  const int64_t row = volume->strides[1], plane = volume->strides[2];
  for (int64_t cube = 0; cube < volume->count; cube++) surface->clearance[cube] = MAX_CLEARANCE;
  for (int64_t cube = 0; cube + plane + row + 1 < volume->count; cube++) {
    const float *low = volume->values + cube, *high = low + plane;
    const float most = greater(greater(greater(low[0], low[1]), greater(low[row], low[row + 1])),
                               greater(greater(high[0], high[1]), greater(high[row], high[row + 1])));
    if (most >= surface->level) surface->clearance[cube] = 0;
  }
}

static inline int least_of_three(const uint8_t *middle, int least) {
  for (int i = -1; i <= 1; i++) least = middle[i] < least ? middle[i] : least;
  return least;
}

/* One of the two passes, forwards (1) and backwards (-1), that give distances in the maximum norm (Rosenfeld
 * and Pfaltz 1966). Neighbours wrap around the ends of rows, which can only make a clearance too small. */
static void spread_clearance(gpuopt_surface *surface, int64_t sense) {
  const gpuopt_volume *volume = surface->volume;
  const int64_t row = sense * volume->strides[1], plane = sense * volume->strides[2];
  const int64_t reach = sense * (plane + row + sense);
  uint8_t *cube = surface->clearance + (sense > 0 ? 0 : volume->count - 1);
  for (int64_t done = 0; done < volume->count; done++, cube += sense) {
    int least = 0; /* where neighbours are missing, no more than one step is safe */
    if (done >= reach) {
      least = least_of_three(cube - row, cube[-sense]);
      for (int j = -1; j <= 1; j++) least = least_of_three(cube - plane + j * row, least);
    }
    if (least + 1 < *cube) *cube = (uint8_t)(least + 1);
  }
}

gpuopt_status gpuopt_surface_prepare(gpuopt_context *ctx, const gpuopt_volume *volume, vec3 size, float level,
                                     gpuopt_surface *surface) {
  *surface = (gpuopt_surface){.volume = volume, .level = level, .size = size};
  for (int axis = 0; axis < 3; axis++) surface->scale.at[axis] = (float)volume->cells[axis] / size.at[axis];
  surface->clearance = gpuopt_host_allocate(ctx, (size_t)volume->count, 1);
  if (!surface->clearance) return GPUOPT_MEMORY;
  mark_material(surface);
  spread_clearance(surface, 1);
  spread_clearance(surface, -1);
  return GPUOPT_OK;
}

/* Differences across a small cube are smooth from cell to cell, unlike the interpolant's own gradient. */
static vec3 normal_at(const gpuopt_surface *surface, vec3 position, vec3 fallback) {
  vec3 downhill = {0};
  for (int corner = 0; corner < 8; corner++) {
    const vec3 side = vec3_of(corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner & 4 ? 1 : -1);
    downhill = vec3_step(downhill, -density_at(surface, vec3_step(position, NORMAL_REACH, side)), side);
  }
  downhill = vec3_multiply(downhill, surface->scale);
  const float largest = vec3_largest(downhill);
  return largest > 1e-30F ? vec3_unit(vec3_scale(downhill, 1 / largest)) : fallback;
}

/* Where the level is crossed between the distances `outside` and `inside`. */
static float find_crossing(const gpuopt_surface *surface, vec3 start, vec3 heading, float outside,
                           float inside) {
  for (int i = 0; i < BISECTIONS; i++) {
    const float middle = (outside + inside) / 2;
    *(density_at(surface, vec3_step(start, middle, heading)) >= surface->level ? &inside : &outside) = middle;
  }
  const float below = density_at(surface, vec3_step(start, outside, heading));
  const float above = density_at(surface, vec3_step(start, inside, heading));
  return blended(outside, inside, clamped((surface->level - below) / (above - below), 0, 1));
}

/* The distance to the first material within `length`, or -1. The heading moves one cell a unit of distance
 * along its main axis. */
static float march(const gpuopt_surface *surface, vec3 start, vec3 heading, float length) {
  for (float distance = 0, previous = 0;;) {
    const lattice_point point = locate(surface->volume, vec3_step(start, distance, heading));
    const int clearance = surface->clearance[point.cube];
    if (clearance == 0 && interpolate(surface->volume, point) >= surface->level)
      return distance > 0 ? find_crossing(surface, start, heading, previous, distance) : 0;
    if (!(distance < length)) return -1;
    previous = distance;
    distance = lesser(distance + MARCH_STEP + (clearance > 1 ? (float)(clearance - 1) : 0), length);
  }
}

typedef struct passage {
  float entry, exit;
  int entry_axis, exit_axis;
} passage;

static passage pass_box(vec3 size, vec3 origin, vec3 direction) {
  passage way = {.entry = 0, .exit = INFINITY};
  for (int axis = 0; axis < 3; axis++) {
    const float inverse = 1 / (fabsf(direction.at[axis]) > 1e-20F ? direction.at[axis] : 1e-20F);
    const float low = -origin.at[axis] * inverse, high = (size.at[axis] - origin.at[axis]) * inverse;
    if (lesser(low, high) > way.entry) way.entry = lesser(low, high), way.entry_axis = axis;
    if (greater(low, high) < way.exit) way.exit = greater(low, high), way.exit_axis = axis;
  }
  return way;
}

gpuopt_hit gpuopt_surface_trace(const gpuopt_surface *surface, vec3 origin, vec3 direction) {
  gpuopt_hit hit = {.kind = GPUOPT_HIT_NOTHING};
  const passage way = pass_box(surface->size, origin, direction);
  if (way.entry > way.exit) return hit;
  const vec3 entry = vec3_step(origin, way.entry, direction), start = to_lattice(surface, entry);
  const vec3 velocity = vec3_multiply(direction, surface->scale);
  const float speed = vec3_largest(velocity);
  const vec3 heading = vec3_scale(velocity, 1 / speed);
  const float distance = march(surface, start, heading, (way.exit - way.entry) * speed);
  if (distance >= 0) {
    hit.kind = GPUOPT_HIT_MATERIAL;
    hit.point = vec3_step(entry, distance / speed, direction);
    hit.normal.at[way.entry_axis] = direction.at[way.entry_axis] > 0 ? -1 : 1;
    if (distance > 0) hit.normal = normal_at(surface, vec3_step(start, distance, heading), hit.normal);
  } else if (way.exit_axis == 2 && direction.z < 0) {
    hit = (gpuopt_hit){GPUOPT_HIT_FLOOR, vec3_step(origin, way.exit, direction), vec3_of(0, 0, 1)};
  }
  return hit;
}

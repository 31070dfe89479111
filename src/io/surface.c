/* Positions here are in the units of the bricks' lattice, and densities are the excess over the level. */
#include "io/surface.h"

#include <stdlib.h>

#define MARCH_STEP 0.34F /* cells, near material */
#define PAST_FACE 1e-3F  /* more than the rounding of a position */
#define NORMAL_REACH 0.7F
enum { BISECTIONS = 3 };

typedef struct lattice_point {
  const gpuopt_brick *brick;
  int cube[3]; /* in the brick */
  vec3 within; /* the cube */
} lattice_point;

static vec3 to_lattice(const gpuopt_surface *surface, vec3 point) {
  return vec3_step(vec3_multiply(point, surface->scale), 0.5F, vec3_of(1, 1, 1));
}

static inline lattice_point locate(const gpuopt_bricks *bricks, vec3 position) {
  lattice_point point = {.brick = bricks->items};
#pragma GCC unroll 3
  for (int axis = 0; axis < 3; axis++) {
    const float inside = clamped(position.at[axis], 0, (float)bricks->cells[axis] + 0.5F);
    const int below = (int)inside;
    point.brick += (unsigned)below / GPUOPT_BRICK * bricks->strides[axis];
    point.cube[axis] = (int)((unsigned)below % GPUOPT_BRICK);
    point.within.at[axis] = inside - (float)below;
  }
  return point;
}

static inline const int8_t *lowest_corner(const lattice_point *point) {
  return point->brick->codes +
         (point->cube[0] + point->cube[1] * GPUOPT_BRICK_ROW + point->cube[2] * GPUOPT_BRICK_PLANE);
}

static inline float decoded(int code) { return (float)(code * abs(code)); }

static inline float bilinear(const int8_t *corner, vec3 within) {
  const int8_t *above = corner + GPUOPT_BRICK_ROW;
  return blended(blended(decoded(corner[0]), decoded(corner[1]), within.x),
                 blended(decoded(above[0]), decoded(above[1]), within.x), within.y);
}

static inline float interpolate(const lattice_point *point) {
  if (!point->brick->codes) return point->brick->scale;
  const int8_t *corner = lowest_corner(point);
  return point->brick->scale * blended(bilinear(corner, point->within),
                                       bilinear(corner + GPUOPT_BRICK_PLANE, point->within), point->within.z);
}

static inline bool is_below_level(const int8_t *corner) {
  return (corner[0] & corner[1] & corner[GPUOPT_BRICK_ROW] & corner[GPUOPT_BRICK_ROW + 1]) < 0;
}

static inline bool cube_is_empty(const lattice_point *point) {
  return point->brick->codes && is_below_level(lowest_corner(point)) &&
         is_below_level(lowest_corner(point) + GPUOPT_BRICK_PLANE);
}

static inline float density_at(const gpuopt_surface *surface, vec3 position) {
  const lattice_point point = locate(surface->bricks, position);
  return interpolate(&point);
}

bool gpuopt_surface_contains(const gpuopt_surface *surface, vec3 point) {
  for (int axis = 0; axis < 3; axis++)
    if (point.at[axis] < 0 || point.at[axis] > surface->size.at[axis]) return false;
  return density_at(surface, to_lattice(surface, point)) >= 0;
}

gpuopt_surface gpuopt_surface_of(const gpuopt_bricks *bricks, vec3 size) {
  gpuopt_surface surface = {.bricks = bricks, .size = size};
  for (int axis = 0; axis < 3; axis++) surface.scale.at[axis] = (float)bricks->cells[axis] / size.at[axis];
  return surface;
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
    *(density_at(surface, vec3_step(start, middle, heading)) >= 0 ? &inside : &outside) = middle;
  }
  const float below = density_at(surface, vec3_step(start, outside, heading));
  const float above = density_at(surface, vec3_step(start, inside, heading));
  return blended(outside, inside, clamped(below / (below - above), 0, 1));
}

/* How far it is out of a cube of `side` from a place in it. `slowness` is the inverse of the heading. */
static inline float way_out(vec3 place, float side, vec3 slowness) {
  const vec3 low = vec3_multiply(vec3_scale(place, -1), slowness), high = vec3_step(low, side, slowness);
  return lesser(greater(low.x, high.x), lesser(greater(low.y, high.y), greater(low.z, high.z)));
}

static float inverse_of(float x) { return 1 / (fabsf(x) > 1e-20F ? x : 1e-20F); }

/* A ray that runs along a face would stay on it by rounding, and stop there at every step. */
static float slowness_of(float heading) { return inverse_of(fabsf(heading) > 1e-4F ? heading : 0); }

/* The distance to the first material within `length`, or -1. The heading moves one cell a unit of distance
 * along its main axis. A leap ends less than a cell beyond the empty bricks, where there is no material yet.
 * Other steps stop on every face of a cube, since that is where a thin wall is densest. */
static float march(const gpuopt_surface *surface, vec3 start, vec3 heading, float length) {
  const vec3 slowness = vec3_of(slowness_of(heading.x), slowness_of(heading.y), slowness_of(heading.z));
  for (float distance = 0, previous = 0;;) {
    const lattice_point point = locate(surface->bricks, vec3_step(start, distance, heading));
    float step = way_out(point.within, 1, slowness) + PAST_FACE;
    if (point.brick->clearance > 0) {
      const vec3 cube = vec3_of((float)point.cube[0], (float)point.cube[1], (float)point.cube[2]);
      step = MARCH_STEP + way_out(vec3_step(cube, 1, point.within), GPUOPT_BRICK, slowness) +
             (float)(GPUOPT_BRICK * (point.brick->clearance - 1));
    } else if (!cube_is_empty(&point)) {
      if (interpolate(&point) >= 0)
        return distance > 0 ? find_crossing(surface, start, heading, previous, distance) : 0;
      step = lesser(step, MARCH_STEP);
    }
    if (!(distance < length)) return -1;
    previous = distance;
    distance = lesser(distance + step, length);
  }
}

typedef struct passage {
  float entry, exit;
  int entry_axis, exit_axis;
} passage;

static passage pass_box(vec3 size, vec3 origin, vec3 direction) {
  passage way = {.entry = 0, .exit = INFINITY};
  for (int axis = 0; axis < 3; axis++) {
    const float inverse = inverse_of(direction.at[axis]);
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

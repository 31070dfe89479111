/* Points, directions and colours of the 3D view. */
#ifndef GPUOPT_IO_VEC3_H
#define GPUOPT_IO_VEC3_H

#include <math.h>

typedef union vec3 {
  struct {
    float x, y, z;
  };
  float at[3];
} vec3;

/* Unlike fminf and fmaxf, these compile to one instruction. */
static inline float lesser(float a, float b) { return a < b ? a : b; }
static inline float greater(float a, float b) { return a > b ? a : b; }
/* NaN gives `low`. */
static inline float clamped(float value, float low, float high) { return lesser(greater(value, low), high); }
static inline float blended(float from, float to, float share) { return from + (to - from) * share; }

static inline vec3 vec3_of(float x, float y, float z) { return (vec3){{x, y, z}}; }
static inline vec3 vec3_scale(vec3 a, float s) { return vec3_of(a.x * s, a.y * s, a.z * s); }
static inline vec3 vec3_multiply(vec3 a, vec3 b) { return vec3_of(a.x * b.x, a.y * b.y, a.z * b.z); }
/* a + s b */
static inline vec3 vec3_step(vec3 a, float s, vec3 b) {
  return vec3_of(a.x + s * b.x, a.y + s * b.y, a.z + s * b.z);
}
static inline vec3 vec3_blend(vec3 from, vec3 to, float share) {
  return vec3_step(from, share, vec3_step(to, -1, from));
}
static inline float vec3_dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline float vec3_length(vec3 a) { return sqrtf(vec3_dot(a, a)); }
static inline vec3 vec3_unit(vec3 a) { return vec3_scale(a, 1 / vec3_length(a)); }
static inline float vec3_largest(vec3 a) { return greater(fabsf(a.x), greater(fabsf(a.y), fabsf(a.z))); }

#endif

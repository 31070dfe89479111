/* From a script's `where` to the engine's region. */
#include "array.h"
#include "grid.h"
#include "options.h"

#include <string.h>

typedef struct interval {
  bool bounded;
  double lower, upper;
} interval;

static void read_interval(script_call *call, int index, const char *what, const option *self, void *target) {
  (void)self;
  double ends[2];
  int64_t length;
  if (lua_type(call->L, index) == LUA_TNUMBER) {
    ends[0] = ends[1] = value_number(call, index, what, &range_finite);
  } else if (value_is_list(call->L, index, &length) && length == 2) {
    for (int i = 0; i < 2; i++)
      ends[i] = value_number(call, -1, value_push_entry(call, index, what, i), &range_not_nan);
  } else {
    value_refuse(call, index, what, "a coordinate, or two as {from, to}");
  }
  *(interval *)target = (interval){true, ends[0], ends[1]};
}

typedef struct round_options {
  vector center, from, to;
  double radius;
} round_options;

typedef struct shape_options {
  interval x, y, z;
  round_options sphere, cylinder;
} shape_options;

static const option sphere_spec[] = {{OPTION(round_options, center, option_vector), .required = true},
                                     {OPTION(round_options, radius, option_number), .required = true},
                                     {0}};
static const option cylinder_spec[] = {{OPTION(round_options, from, option_vector), .required = true},
                                       {OPTION(round_options, to, option_vector), .required = true},
                                       {OPTION(round_options, radius, option_number), .required = true},
                                       {0}};
static const option shape_spec[] = {{OPTION(shape_options, x, read_interval)},
                                    {OPTION(shape_options, y, read_interval)},
                                    {OPTION(shape_options, z, read_interval)},
                                    {OPTION(shape_options, sphere, option_table), .members = sphere_spec},
                                    {OPTION(shape_options, cylinder, option_table), .members = cylinder_spec},
                                    {0}};

static gpuopt_region region_of(script_call *call, const shape_options *given, const char *what,
                               int dimension) {
  const bool sphere = given->sphere.center.count > 0, cylinder = given->cylinder.from.count > 0;
  if (sphere + cylinder + (given->x.bounded || given->y.bounded || given->z.bounded) > 1)
    call_invalid(call, "%s mixes shapes; give one box, sphere or cylinder, or else a function", what);
  if (given->z.bounded && dimension == 2)
    call_invalid(call, "%s bounds z, but the grid is 2D; use x and y", what);
  if (!sphere && !cylinder)
    return (gpuopt_region){.kind = GPUOPT_REGION_BOX,
                           .bounded = {given->x.bounded, given->y.bounded, given->z.bounded},
                           .lower = {given->x.lower, given->y.lower, given->z.lower},
                           .upper = {given->x.upper, given->y.upper, given->z.upper}};
  const round_options *shape = sphere ? &given->sphere : &given->cylinder;
  option_check_axes(call, &shape->center, call_format(call, "%s.sphere.center", what), dimension);
  option_check_axes(call, &shape->from, call_format(call, "%s.cylinder.from", what), dimension);
  option_check_axes(call, &shape->to, call_format(call, "%s.cylinder.to", what), dimension);
  gpuopt_region region = {.kind = sphere ? GPUOPT_REGION_SPHERE : GPUOPT_REGION_CYLINDER,
                          .radius = shape->radius};
  memcpy(region.from, sphere ? shape->center.values : shape->from.values, sizeof region.from);
  memcpy(region.to, shape->to.values, sizeof region.to);
  return region;
}

gpuopt_region grid_read_region(script_call *call, int index, const char *what, const gpuopt_grid *grid,
                               compile_mode mode) {
  if (lua_isfunction(call->L, index))
    return (gpuopt_region){.kind = GPUOPT_REGION_FUNCTION,
                           .function = grid_read_function(call, index, what, grid, true, mode)};
  if (handle_is(call->L, index, &array_type))
    return (gpuopt_region){.kind = GPUOPT_REGION_MASK, .mask = array_check(call, index, what)};
  if (lua_type(call->L, index) == LUA_TSTRING && gpuopt_mesh_describe(grid).cell_count > 0)
    return (gpuopt_region){.kind = GPUOPT_REGION_SET, .set = value_string(call, index, what)};
  if (!lua_istable(call->L, index))
    value_refuse(call, index, what,
                 "a box such as {x = 0}, a sphere, a cylinder, a mask from grid:field or grid:voxelize, the "
                 "name of a mesh's set, or a "
                 "function");
  shape_options given = {0};
  options_read(call, index, what, shape_spec, &given);
  return region_of(call, &given, what, gpuopt_grid_describe(grid)->dimension);
}

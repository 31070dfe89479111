/* STL files, and the surfaces read from them. */
#include "stl.h"

#include "grid.h"
#include "io.h"
#include "subjects.h"

static const handle_type surface_type;

static void release_surface(void *mesh) { gpuopt_triangle_mesh_release(mesh); }

static int read_stl(script_call *call) {
  const char *path = value_string(call, 1, "the path");
  call_require_all_ranks(call);
  gpuopt_triangle_mesh **mesh = handle_push(call, &surface_type, NULL);
  CALL_ENGINE(call, gpuopt_io_read_stl(call->ctx, path, mesh));
  return 1;
}

static int write_stl(script_call *call) {
  static const option spec[] = {{.key = "level", .read = option_number}, {0}};
  const char *path = value_string(call, 1, "the path");
  const gpuopt_array *density = io_written_array(call, 2, "the density");
  double level = 0.5;
  options_read(call, 3, NULL, spec, &level);
  CALL_ENGINE(call, gpuopt_io_write_stl(call->ctx, path, density, level));
  return 0;
}

int stl_voxelize(script_call *call) {
  gpuopt_grid *grid = grid_check(call, 1, NULL);
  const gpuopt_triangle_mesh *mesh = handle_check(call, 2, &surface_type, "the surface");
  gpuopt_array **mask = array_push(call);
  CALL_ENGINE(call, gpuopt_grid_voxelize(grid, mesh, mask));
  return 1;
}

enum { TRIANGLES, LOWER, UPPER, VOLUME, CLOSED };

static int property(script_call *call) {
  const gpuopt_triangle_mesh_info *info = gpuopt_triangle_mesh_describe(handle_inspect(call, &surface_type));
  switch (call->variant) {
  case TRIANGLES: lua_pushinteger(call->L, info->triangles); break;
  case LOWER: value_push_numbers(call->L, 3, info->lower); break;
  case UPPER: value_push_numbers(call->L, 3, info->upper); break;
  case VOLUME: lua_pushnumber(call->L, info->volume); break;
  case CLOSED: lua_pushboolean(call->L, info->closed); break;
  }
  return 1;
}

static int to_string(script_call *call) {
  if (!handle_test(call->L, 1, &surface_type)) {
    lua_pushliteral(call->L, "gpuopt.surface (freed)");
    return 1;
  }
  const gpuopt_triangle_mesh_info *info = gpuopt_triangle_mesh_describe(handle_inspect(call, &surface_type));
  lua_pushfstring(call->L, "gpuopt.surface (%I triangles, %s)", (lua_Integer)info->triangles,
                  info->closed ? "closed" : "not closed");
  return 1;
}

static const binding properties[] = {{"triangles", property, 1, TRIANGLES}, {"lower", property, 1, LOWER},
                                     {"upper", property, 1, UPPER},         {"volume", property, 1, VOLUME},
                                     {"closed", property, 1, CLOSED},       {0}};
static const binding metamethods[] = {{"__tostring", to_string, 1, 0}, {0}};

static const handle_type surface_type = {"surface", release_surface, NULL, properties, metamethods};

static const binding functions[] = {{"read_stl", read_stl, 1, 0}, {"write_stl", write_stl, 3, 0}, {0}};

const subject stl_subject = {
    .table = "io", .functions = functions, .types = (const handle_type *const[]){&surface_type, NULL}};

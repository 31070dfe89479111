/* From a script's description of a problem to the engine's. */
#include "callback.h"
#include "grid.h"
#include "topopt.h"

#include <math.h>
#include <string.h>

#define MAX_ENTRIES (1 << 20) /* in each list, and in the loads of all cases together */

/* What all regions of a problem share. */
typedef struct region_setting {
  const gpuopt_grid *grid;
  compile_mode compile;
  bool heat;
} region_setting;

/* Reads the list entry on top of the stack, named `what`, into `target`. */
typedef void entry_reader(script_call *call, const char *what, const region_setting *setting, void *target);

/* The keys of supports, loads, convection and passive regions. */
typedef struct entry_options {
  int where;
  const char *dofs;
  double value, heat, coefficient, ambient;
  vector force, moment;
} entry_options;

static gpuopt_region read_entry(script_call *call, const char *what, const region_setting *setting,
                                const option *spec, entry_options *entry) {
  options_read(call, -1, what, spec, entry);
  call_push_kept(call, entry->where);
  gpuopt_region region =
      grid_read_region(call, -1, call_format(call, "%s.where", what), setting->grid, setting->compile);
  lua_pop(call->L, 1);
  return region;
}

static void read_support(script_call *call, const char *what, const region_setting *setting, void *target) {
  static const option spec[] = {{OPTION(entry_options, where, option_value), .required = true},
                                {OPTION(entry_options, dofs, option_string)},
                                {OPTION(entry_options, value, option_number)},
                                {0}};
  const char *axes = gpuopt_grid_describe(setting->grid)->dimension == 2 ? "xy" : "xyz";
  entry_options entry = {.dofs = axes};
  gpuopt_support *support = target;
  support->where = read_entry(call, what, setting, spec, &entry);
  support->value = entry.value;
  if (setting->heat && entry.dofs != axes)
    call_invalid(call, "%s has dofs, but the physics is heat; give only where and value", what);
  if (!entry.dofs[0] || entry.dofs[strspn(entry.dofs, axes)])
    call_invalid(call, "%s.dofs is \"%.20s\"; it must be one or more of the letters \"%s\"", what, entry.dofs,
                 axes);
  for (int axis = 0; axes[axis]; axis++) support->fixed[axis] = strchr(entry.dofs, axes[axis]);
}

/* In 2D a moment is one number. */
static void read_moment(script_call *call, int index, const char *what, const option *self, void *target) {
  if (lua_type(call->L, index) == LUA_TNUMBER)
    *(vector *)target = (vector){1, {value_number(call, index, what, &range_finite)}};
  else
    option_vector(call, index, what, self, target);
}

static void read_load(script_call *call, const char *what, const region_setting *setting, void *target) {
  static const option spec[] = {{OPTION(entry_options, where, option_value), .required = true},
                                {OPTION(entry_options, heat, option_number)},
                                {OPTION(entry_options, force, option_vector)},
                                {OPTION(entry_options, moment, read_moment)},
                                {0}};
  entry_options entry = {.heat = NAN};
  gpuopt_load *load = target;
  load->where = read_entry(call, what, setting, spec, &entry);
  if (setting->heat && (entry.force.count || entry.moment.count || isnan(entry.heat)))
    call_invalid(call, "%s must have heat, and no force or moment, since the physics is heat", what);
  if (!setting->heat && !isnan(entry.heat)) call_invalid(call, "%s.heat needs physics = \"heat\"", what);
  load->heat = setting->heat ? entry.heat : 0;
  if (setting->heat) return;
  option_check_axes(call, &entry.force, call_format(call, "%s.force", what),
                    gpuopt_grid_describe(setting->grid)->dimension);
  memcpy(load->force, entry.force.values, sizeof load->force);
  const int turns = gpuopt_grid_describe(setting->grid)->dimension == 2 ? 1 : 3;
  if (!entry.force.count && !entry.moment.count)
    call_invalid(call, "%s.force is missing; a load needs a force or a moment", what);
  if (entry.moment.count && entry.moment.count != turns)
    call_invalid(call, "%s.moment must be %s", what, turns == 1 ? "one number in 2D" : "three numbers in 3D");
  memcpy(load->moment + 3 - turns, entry.moment.values, turns * sizeof(double));
}

static void read_passive(script_call *call, const char *what, const region_setting *setting, void *target) {
  static const option spec[] = {{OPTION(entry_options, where, option_value), .required = true},
                                {OPTION(entry_options, value, option_number), .required = true},
                                {0}};
  entry_options entry = {0};
  gpuopt_passive *passive = target;
  passive->where = read_entry(call, what, setting, spec, &entry);
  passive->value = entry.value;
}

static void read_convection(script_call *call, const char *what, const region_setting *setting,
                            void *target) {
  static const option spec[] = {{OPTION(entry_options, where, option_value), .required = true},
                                {OPTION(entry_options, coefficient, option_number), .required = true},
                                {OPTION(entry_options, ambient, option_number)},
                                {0}};
  entry_options entry = {0};
  const gpuopt_region where = read_entry(call, what, setting, spec, &entry);
  *(gpuopt_convection *)target = (gpuopt_convection){where, entry.coefficient, entry.ambient};
}

/* The entries of the list that `reference` keeps, each of `size` bytes. An absent list has none. */
static void *read_list(script_call *call, int reference, const char *what, const region_setting *setting,
                       entry_reader *read, size_t size, int *count) {
  if (!reference) return NULL;
  call_push_kept(call, reference);
  int64_t length = value_list(call, -1, what, "a list of entries, as in {{where = ...}, {where = ...}}");
  value_check_length(call, what, length, MAX_ENTRIES);
  char *entries = call_scratch(call, length, size);
  for (*count = 0; *count < length; ++*count) {
    read(call, value_push_entry(call, -1, what, *count), setting, entries + *count * size);
    lua_pop(call->L, 1);
  }
  lua_pop(call->L, 1);
  return entries;
}

typedef struct load_case_options {
  int loads;
  double weight;
} load_case_options;

static void read_load_case(script_call *call, const char *what, const region_setting *setting, void *target) {
  static const option spec[] = {{OPTION(load_case_options, loads, option_value), .required = true},
                                {OPTION(load_case_options, weight, option_number)},
                                {0}};
  load_case_options given = {.weight = 1};
  gpuopt_load_case *load_case = target;
  options_read(call, -1, what, spec, &given);
  load_case->weight = given.weight;
  load_case->loads = read_list(call, given.loads, call_format(call, "%s.loads", what), setting, read_load,
                               sizeof(gpuopt_load), &load_case->load_count);
}

/* Looks ahead, since cases may share one long list. What is no list is refused when it is read. */
static void check_loads_in_all(script_call *call, int load_cases) {
  lua_State *L = call->L;
  call_push_kept(call, load_cases);
  const int list = lua_gettop(L);
  const lua_Integer count = lua_istable(L, list) ? luaL_len(L, list) : 0;
  double loads = 0;
  for (lua_Integer i = 1; i <= count && i <= MAX_ENTRIES; i++, lua_settop(L, list)) {
    if (lua_geti(L, list, i) == LUA_TTABLE && lua_getfield(L, -1, "loads") == LUA_TTABLE)
      loads += (double)luaL_len(L, -1);
    if (loads > MAX_ENTRIES)
      call_invalid(call, "load_cases has more loads in all than the limit of %d", MAX_ENTRIES);
  }
  lua_pop(L, 1);
}

typedef struct material_options {
  double E, nu, conductivity; /* NaN unless given */
} material_options;

typedef struct problem_options {
  gpuopt_grid *grid;
  int physics;
  material_options material;
  double xmin, penalty, source;
  vector gravity;
  int load_cases, domain;
  int supports, loads, passive, convection;
  compile_mode compile;
} problem_options;

static const char *const physics_names[] = {"elasticity", "heat", NULL};

static const option material_spec[] = {{OPTION(material_options, E, option_number)},
                                       {OPTION(material_options, nu, option_number)},
                                       {OPTION(material_options, conductivity, option_number)},
                                       {0}};

static const option problem_spec[] = {
    {OPTION(problem_options, grid, option_handle), .type = &grid_type, .required = true},
    {OPTION(problem_options, physics, option_choice), .choices = physics_names},
    {OPTION(problem_options, material, option_table), .members = material_spec},
    {OPTION(problem_options, xmin, option_number)},
    {OPTION(problem_options, penalty, option_number)},
    {OPTION(problem_options, supports, option_value)},
    {OPTION(problem_options, loads, option_value)},
    {OPTION(problem_options, passive, option_value)},
    {OPTION(problem_options, compile, option_compile_mode)},
    {OPTION(problem_options, source, option_number)},
    {OPTION(problem_options, convection, option_value)},
    {OPTION(problem_options, gravity, option_vector)},
    {OPTION(problem_options, domain, option_value)},
    {OPTION(problem_options, load_cases, option_value)},
    {0}};

static void take_material(script_call *call, const material_options *given, gpuopt_problem_options *options) {
  if (options->physics == GPUOPT_HEAT && !(isnan(given->E) && isnan(given->nu)))
    call_invalid(call, "material has E or nu, but the physics is heat; give conductivity");
  if (options->physics != GPUOPT_HEAT && !isnan(given->conductivity))
    call_invalid(call, "material.conductivity needs physics = \"heat\"");
  if (!isnan(given->E)) options->youngs_modulus = given->E;
  if (!isnan(given->nu)) options->poisson_ratio = given->nu;
  if (!isnan(given->conductivity)) options->conductivity = given->conductivity;
}

int topopt_new_problem(script_call *call) {
  gpuopt_problem_options options = gpuopt_problem_defaults();
  problem_options given = {.material = {NAN, NAN, NAN}, .xmin = NAN, .penalty = options.penalty};
  options_read(call, 1, NULL, problem_spec, &given);
  gpuopt_grid *grid = given.grid;
  call_require_ranks_of(call, grid);

  options.physics = (gpuopt_physics)given.physics;
  take_material(call, &given.material, &options);
  options.source = given.source;
  /* The void around a slender domain is large, and would stiffen it. */
  options.xmin = !isnan(given.xmin) ? given.xmin : given.domain ? 1e-6 : options.xmin;
  options.penalty = given.penalty;
  option_check_axes(call, &given.gravity, "gravity", gpuopt_grid_describe(grid)->dimension);
  memcpy(options.gravity, given.gravity.values, sizeof options.gravity);
  const region_setting setting = {grid, given.compile, options.physics == GPUOPT_HEAT};
  gpuopt_region domain;
  if (given.domain) {
    call_push_kept(call, given.domain);
    domain = grid_read_region(call, -1, "domain", grid, given.compile);
    options.domain = &domain;
    lua_pop(call->L, 1);
  }
  options.supports = read_list(call, given.supports, "supports", &setting, read_support,
                               sizeof(gpuopt_support), &options.support_count);
  options.loads =
      read_list(call, given.loads, "loads", &setting, read_load, sizeof(gpuopt_load), &options.load_count);
  options.passive = read_list(call, given.passive, "passive", &setting, read_passive, sizeof(gpuopt_passive),
                              &options.passive_count);
  options.convection = read_list(call, given.convection, "convection", &setting, read_convection,
                                 sizeof(gpuopt_convection), &options.convection_count);
  if (given.load_cases) check_loads_in_all(call, given.load_cases);
  options.load_cases = read_list(call, given.load_cases, "load_cases", &setting, read_load_case,
                                 sizeof(gpuopt_load_case), &options.load_case_count);
  if (given.load_cases && options.load_case_count == 0)
    call_invalid(call, "load_cases is empty; give one or more");

  gpuopt_problem **problem = handle_push(call, &problem_type, grid);
  callback_check(call, CALL_RETRYING(call, gpuopt_problem_new(grid, &options, problem)));
  return 1;
}

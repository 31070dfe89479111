/* From a draft to a mesh: the elements of the highest dimension become cells, and the others only feed sets.
 */
#include "core/memory.h"
#include "io/mesh_draft.h"

#include <math.h>
#include <string.h>

typedef struct builder {
  gpuopt_draft *draft;
  const gpuopt_draft_element *elements;
  double (*points)[3];
  gpuopt_mesh_options options;
  int64_t *cells, *cell_numbers;
  int *entities; /* by cell */
  int *cell_of;  /* by element */
} builder;

static void *allocate(gpuopt_draft *draft, int64_t count, size_t size) {
  void *block = draft->status ? NULL : gpuopt_host_allocate(draft->ctx, (size_t)count, size);
  if (!block && !draft->status) draft->status = GPUOPT_MEMORY;
  return block;
}

static const int64_t *nodes_of(const builder *made, int64_t element) {
  return gpuopt_integers(&made->draft->corners) + made->elements[element].first;
}

static void find_shape(builder *made) {
  gpuopt_mesh_options *options = &made->options;
  for (int64_t e = 0; e < made->draft->elements.count; e++) {
    const gpuopt_draft_element *element = &made->elements[e];
    if (element->dimension == options->dimension && element->corners > options->corners)
      options->corners = element->corners;
  }
  if (options->dimension < 2)
    gpuopt_draft_refuse(
        made->draft, GPUOPT_IO,
        "has no elements with an area or volume; check that it is whole, and in Gmsh, that the "
        "body is meshed and in a physical group");
}

/* The same for any order of the nodes. */
static uint64_t hash_nodes(const int64_t *nodes, int count) {
  uint64_t sum = 0;
  for (int n = 0; n < count; n++) {
    const uint64_t mixed = (uint64_t)(nodes[n] + 1) * 0x9E3779B97F4A7C15U;
    sum += (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U;
  }
  return sum;
}

/* An element with the nodes of an earlier one is the same cell. */
static void gather_cells(builder *made) {
  gpuopt_draft *draft = made->draft;
  const int corners = made->options.corners;
  int bits = 1;
  while ((int64_t)1 << bits < 2 * draft->elements.count) bits++;
  int *slots = allocate(draft, (int64_t)1 << bits, sizeof *slots); /* each with a cell plus 1, or 0 */
  bool warned = draft->repeats_cells;
  for (int64_t e = 0; slots && e < draft->elements.count; e++) {
    if (made->elements[e].dimension < made->options.dimension) continue;
    int64_t *own = made->cells + made->options.cell_count * corners;
    for (int n = 0; n < corners; n++) own[n] = n < made->elements[e].corners ? nodes_of(made, e)[n] : -1;
    uint64_t i = hash_nodes(own, corners) >> (64 - bits);
    for (; slots[i]; i = (i + 1) & (((uint64_t)1 << bits) - 1)) {
      const int64_t *other = made->cells + (int64_t)(slots[i] - 1) * corners;
      if (gpuopt_same_nodes(own, other, corners)) break;
    }
    const long long number = gpuopt_key_number(gpuopt_integers(&draft->element_keys.keys)[e]);
    if (!slots[i]) {
      made->cell_numbers[made->options.cell_count] = number;
      made->entities[made->options.cell_count] = made->elements[e].entity;
      slots[i] = (int)++made->options.cell_count;
    } else if (!warned) {
      gpuopt_warn(draft->ctx,
                  "mesh: elements %lld and %lld of '%s' have the same nodes; such elements count once",
                  (long long)made->cell_numbers[slots[i] - 1], number, draft->path);
      warned = true;
    }
    made->cell_of[e] = slots[i] - 1;
  }
  gpuopt_host_free(draft->ctx, slots);
}

static void check_plane(const builder *made) {
  const int64_t count = made->options.cell_count * made->options.corners;
  const double *origin = made->points[made->cells[0]];
  double reach = 0;
  for (int64_t i = 0; i < count; i++)
    for (int axis = 0; axis < 2 && made->cells[i] >= 0; axis++)
      reach = fmax(reach, fabs(made->points[made->cells[i]][axis] - origin[axis]));
  for (int64_t i = 0; i < count && !made->draft->status; i++)
    if (made->cells[i] >= 0 && fabs(made->points[made->cells[i]][2] - origin[2]) > 1e-6 * reach)
      gpuopt_draft_refuse(
          made->draft, GPUOPT_UNSUPPORTED,
          "is a shell: it has no solid elements, and element %lld leaves the plane of constant z; "
          "mesh the volume (in Gmsh, with a Physical Volume), or lay the part in the xy plane",
          (long long)made->cell_numbers[i / made->options.corners]);
}

static int last_corner(const builder *made, const int64_t *nodes) {
  return made->options.corners == 4 && nodes[3] >= 0 ? 3 : 2;
}

static bool is_clockwise(const builder *made, const int64_t *nodes) {
  const double *a = made->points[nodes[0]], *b = made->points[nodes[1]], *c = made->points[nodes[2]],
               *d = made->points[nodes[last_corner(made, nodes)]];
  return (c[0] - a[0]) * (d[1] - b[1]) < (c[1] - a[1]) * (d[0] - b[0]);
}

/* Turns the entities that have several cells, all clockwise, unless the whole mesh is so. */
static void turn_entities(const builder *made) {
  const int64_t count = made->options.cell_count;
  struct {
    int cells, clockwise;
  } *tallies = allocate(made->draft, made->draft->entity_keys.keys.count, sizeof *tallies);
  bool all = true;
  for (int64_t cell = 0; tallies && cell < count; cell++) {
    const bool clockwise = is_clockwise(made, made->cells + cell * made->options.corners);
    tallies[made->entities[cell]].cells++, tallies[made->entities[cell]].clockwise += clockwise;
    all &= clockwise;
  }
  for (int64_t cell = 0; !all && cell < count; cell++) {
    const int entity = made->entities[cell];
    if (tallies[entity].cells < 2 || tallies[entity].clockwise < tallies[entity].cells) continue;
    int64_t *nodes = made->cells + cell * made->options.corners;
    const int last = last_corner(made, nodes);
    const int64_t second = nodes[1];
    nodes[1] = nodes[last], nodes[last] = second;
  }
  gpuopt_host_free(made->draft->ctx, tallies);
}

static void flatten(const builder *made) {
  check_plane(made);
  turn_entities(made);
  double *packed = made->draft->points.items;
  for (int64_t i = 0; i < 2 * made->draft->points.count; i++) packed[i] = packed[i + i / 2];
}

/* Abaqus/CAE writes the set of a face as its nodes and, under the same name, the solids that touch it. So a
 * set that lists nodes or faces keeps its cells only if it lists all their nodes. `marks` has no `mark` yet.
 */
static bool keeps_cells(const builder *made, const gpuopt_draft_set *set, int *marks, int mark) {
  if (set->nodes.count + set->faces.count == 0) return true;
  for (int64_t i = 0; i < set->nodes.count; i++) marks[gpuopt_integers(&set->nodes)[i]] = mark;
  for (int64_t i = 0; i < set->elements.count; i++) {
    const int64_t element = gpuopt_integers(&set->elements)[i];
    for (int n = 0; n < made->elements[element].corners; n++)
      if (marks[nodes_of(made, element)[n]] != mark) return false;
  }
  return true;
}

static gpuopt_mesh_set sort_members(const builder *made, gpuopt_draft_set *set, bool with_cells) {
  int64_t *members = gpuopt_integers(&set->elements), cell_count = 0;
  for (int64_t i = 0; i < set->elements.count; i++) {
    const gpuopt_draft_element *element = &made->elements[members[i]];
    const int64_t *nodes = nodes_of(made, members[i]);
    if (element->dimension == made->options.dimension) {
      if (with_cells) members[cell_count++] = made->cell_of[members[i]];
    } else if (element->dimension == made->options.dimension - 1) {
      gpuopt_draft_add_face(made->draft, &set->faces, element->corners, nodes);
    } else {
      for (int n = 0; n < element->corners; n++) gpuopt_list_push(made->draft, &set->nodes, nodes[n]);
    }
  }
  return (gpuopt_mesh_set){set->name,        set->nodes.count, cell_count,      set->faces.count / 4,
                           set->nodes.items, members,          set->faces.items};
}

static void gather_sets(builder *made, gpuopt_mesh_set *sets) {
  gpuopt_draft *draft = made->draft;
  int *marks = allocate(draft, draft->points.count, sizeof *marks);
  for (int i = 0; marks && i < draft->sets.count; i++) {
    gpuopt_draft_set *set = (gpuopt_draft_set *)draft->sets.items + i;
    sets[made->options.set_count++] = sort_members(made, set, keeps_cells(made, set, marks, i + 1));
  }
  gpuopt_host_free(draft->ctx, marks);
}

static void make_mesh(const builder *made, gpuopt_grid **mesh) {
  static const char about_element[] = "mesh: element ";
  gpuopt_draft *draft = made->draft;
  gpuopt_host_free(draft->ctx, draft->corners.items);
  gpuopt_host_free(draft->ctx, draft->elements.items);
  draft->corners = draft->elements = (gpuopt_list){0};
  draft->status = gpuopt_mesh_new(draft->ctx, &made->options, mesh);
  const char *message = gpuopt_context_message(draft->ctx);
  if (draft->status && strncmp(message, about_element, strlen(about_element)) == 0)
    gpuopt_set_message(draft->ctx, "mesh: in '%s', element %s", draft->path, message + strlen(about_element));
}

void gpuopt_draft_build(gpuopt_draft *draft, const gpuopt_mesh_placement *placement, gpuopt_grid **mesh) {
  builder made = {draft, draft->elements.items, draft->points.items,
                  .options = {*placement, draft->dimension, .node_count = draft->points.count,
                              .coordinates = draft->points.items}};
  const int64_t count = draft->elements.count;
  find_shape(&made);
  made.options.cells = made.cells = allocate(draft, count, made.options.corners * sizeof *made.cells);
  made.options.cell_numbers = made.cell_numbers = allocate(draft, count, sizeof *made.cell_numbers);
  made.entities = allocate(draft, count, sizeof *made.entities);
  made.cell_of = allocate(draft, count, sizeof *made.cell_of);
  gpuopt_mesh_set *sets = allocate(draft, draft->sets.count, sizeof *sets);
  made.options.sets = sets;
  if (!draft->status) gather_cells(&made);
  if (!draft->status && made.options.dimension == 2) flatten(&made);
  if (!draft->status) gather_sets(&made, sets);
  gpuopt_host_free(draft->ctx, made.entities);
  gpuopt_host_free(draft->ctx, made.cell_of);
  if (!draft->status) make_mesh(&made, mesh);
  gpuopt_host_free(draft->ctx, made.cells);
  gpuopt_host_free(draft->ctx, made.cell_numbers);
  gpuopt_host_free(draft->ctx, sets);
}

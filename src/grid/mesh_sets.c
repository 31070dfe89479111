/* A mesh's named sets, from the caller's lists. */
#include "core/memory.h"
#include "grid/mesh.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Indices in any order, with repeats. */
typedef struct index_list {
  int *items;
  int64_t count;
} index_list;

static int compare(const void *first, const void *second) {
  return *(const int *)first - *(const int *)second;
}

/* Empties the list into `runs`. */
static gpuopt_status pour(gpuopt_context *ctx, index_list *list, gpuopt_runs *runs) {
  gpuopt_runs more = {0};
  gpuopt_status status = GPUOPT_OK;
  qsort(list->items, list->count, sizeof *list->items, compare);
  for (int64_t i = 0; i < list->count && !status; i++)
    if (i == 0 || list->items[i] != list->items[i - 1])
      status = gpuopt_runs_append(ctx, &more, (gpuopt_run){list->items[i], 1, 1});
  if (!status) status = gpuopt_runs_merge(ctx, runs, &more, false);
  gpuopt_runs_free(ctx, &more);
  list->count = 0;
  return status;
}

static gpuopt_status check_indices(gpuopt_context *ctx, const char *name, const char *noun,
                                   const int64_t *indices, int64_t count, int64_t limit) {
  for (int64_t i = 0; i < count; i++)
    if (indices[i] < 0 || indices[i] >= limit)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "mesh: the set \"%.80s\" has %s %.0f, but there are %lld", name,
                         noun, (double)indices[i] + 1, (long long)limit);
  return GPUOPT_OK;
}

static int compare_faces(const void *first, const void *second) {
  return memcmp(first, second, sizeof(gpuopt_face));
}

static gpuopt_status take_faces(const gpuopt_mesh *mesh, const gpuopt_mesh_set *given, gpuopt_named_set *set,
                                index_list *list) {
  for (int64_t f = 0; f < given->face_count; f++) {
    const int64_t *nodes = given->faces + 4 * f;
    const int count = mesh->host.dimension == 2 ? 2 : nodes[3] < 0 ? 3 : 4;
    if (check_indices(mesh->device->ctx, set->name, "a face with node", nodes, count, mesh->host.node_count))
      return GPUOPT_INVALID;
    bool attached = true;
    for (int n = 0; n < count; n++) attached &= gpuopt_mesh_uses_node(mesh, nodes[n]);
    if (!attached) continue;
    for (int n = 0; n < count; n++) list->items[list->count++] = (int)nodes[n];
    set->faces[set->face_count++] =
        (gpuopt_face){{(int)nodes[0], (int)nodes[1], count > 2 ? (int)nodes[count - 1] : -1,
                       count > 2 ? (int)nodes[2] : -1}};
  }
  qsort(set->faces, set->face_count, sizeof *set->faces, compare_faces);
  int64_t kept = 0;
  for (int64_t f = 0; f < set->face_count; f++)
    if (f == 0 || compare_faces(&set->faces[kept - 1], &set->faces[f])) set->faces[kept++] = set->faces[f];
  set->face_count = kept;
  return pour(mesh->device->ctx, list, &set->nodes);
}

static gpuopt_status fill_set(const gpuopt_mesh *mesh, const gpuopt_mesh_set *given, gpuopt_named_set *set,
                              index_list *list) {
  gpuopt_context *ctx = mesh->device->ctx;
  const gpuopt_cells *host = &mesh->host;
  gpuopt_status status =
      check_indices(ctx, set->name, "node", given->nodes, given->node_count, host->node_count);
  if (!status) status = check_indices(ctx, set->name, "cell", given->cells, given->cell_count, host->count);
  if (!status) status = take_faces(mesh, given, set, list);
  if (status) return status;
  const int64_t on_faces = gpuopt_runs_size(&set->nodes);
  for (int64_t i = 0; i < given->cell_count; i++) list->items[list->count++] = (int)given->cells[i];
  if (pour(ctx, list, &set->cells)) return GPUOPT_MEMORY;
  for (int64_t i = 0; i < given->node_count; i++)
    if (gpuopt_mesh_uses_node(mesh, given->nodes[i])) list->items[list->count++] = (int)given->nodes[i];
  for (int64_t i = 0; i < given->cell_count * host->corners; i++)
    list->items[list->count++] =
        host->nodes[given->cells[i / host->corners] * host->corners + i % host->corners];
  status = pour(ctx, list, &set->nodes);
  if (gpuopt_runs_size(&set->nodes) > on_faces) set->face_count = 0;
  return status;
}

static int compare_names(const void *first, const void *second, void *sets) {
  const gpuopt_named_set *all = sets;
  const int order = strcasecmp(all[*(const int *)first].name, all[*(const int *)second].name);
  return order ? order : compare(first, second);
}

const gpuopt_named_set *gpuopt_mesh_find_set(const gpuopt_mesh *mesh, const char *name) {
  int place = 0;
  for (int end = mesh->set_count; place < end;) {
    const int middle = place + (end - place) / 2;
    if (strcasecmp(mesh->sets[mesh->by_name[middle]].name, name) < 0)
      place = middle + 1;
    else
      end = middle;
  }
  const gpuopt_named_set *found = NULL;
  for (; place < mesh->set_count; place++) {
    const gpuopt_named_set *set = &mesh->sets[mesh->by_name[place]];
    if (strcasecmp(set->name, name) != 0) break;
    if (!found || strcmp(set->name, name) == 0) found = set;
  }
  return found;
}

gpuopt_status gpuopt_mesh_add_sets(gpuopt_mesh *mesh, const gpuopt_mesh_options *options) {
  gpuopt_context *ctx = mesh->device->ctx;
  mesh->sets = gpuopt_host_allocate(ctx, options->set_count, sizeof *mesh->sets);
  mesh->by_name = gpuopt_host_allocate(ctx, options->set_count, sizeof *mesh->by_name);
  gpuopt_status status = mesh->sets && mesh->by_name ? GPUOPT_OK : GPUOPT_MEMORY;
  while (!status && mesh->set_count < options->set_count) {
    const gpuopt_mesh_set *given = &options->sets[mesh->set_count];
    mesh->by_name[mesh->set_count] = mesh->set_count;
    gpuopt_named_set *set = &mesh->sets[mesh->set_count++];
    if (!given->name || given->node_count < 0 || given->cell_count < 0 || given->face_count < 0)
      return gpuopt_fail(ctx, GPUOPT_INVALID, "mesh: set %d has no name, or a negative count",
                         mesh->set_count);
    const size_t length = strlen(given->name) + 1;
    set->name = gpuopt_host_allocate(ctx, length, 1);
    set->faces = gpuopt_host_allocate(ctx, given->face_count, sizeof *set->faces);
    index_list list = {
        gpuopt_host_allocate(ctx,
                             given->node_count + 4 * given->face_count + given->cell_count * options->corners,
                             sizeof(int)),
        0};
    if (set->name) memcpy(set->name, given->name, length);
    status = set->name && set->faces && list.items ? fill_set(mesh, given, set, &list) : GPUOPT_MEMORY;
    gpuopt_host_free(ctx, list.items);
  }
  if (!status) qsort_r(mesh->by_name, mesh->set_count, sizeof *mesh->by_name, compare_names, mesh->sets);
  return status;
}

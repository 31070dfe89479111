#include "io/mesh_draft.h"

#include "core/memory.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_KEYS = 1 << 29, NEIGHBOURS = 4 };

void *gpuopt_list_extend(gpuopt_draft *draft, gpuopt_list *list, int64_t count, size_t size) {
  if (draft->status) return NULL;
  if (!list->items || list->count + count > list->capacity) {
    const int64_t capacity = list->count + list->count / 2 + count;
    void *items = gpuopt_host_resize(draft->ctx, list->items, (size_t)capacity, size);
    if (!items) return draft->status = GPUOPT_MEMORY, NULL;
    list->items = items, list->capacity = capacity;
  }
  list->count += count;
  return (char *)list->items + (size_t)(list->count - count) * size;
}

void gpuopt_list_push(gpuopt_draft *draft, gpuopt_list *list, int64_t value) {
  int64_t *item = gpuopt_list_extend(draft, list, 1, sizeof *item);
  if (item) *item = value;
}

/* The key's slot, or the empty one where it belongs. Neighbouring keys share a cache line. */
static int *slot_of(const gpuopt_numbering *numbering, int64_t key) {
  const uint64_t hash = (uint64_t)key / NEIGHBOURS * 0x9E3779B97F4A7C15U >> (64 - numbering->bits);
  for (uint64_t i = hash + (uint64_t)key % NEIGHBOURS;; i++) {
    int *slot = &numbering->slots[i & (((uint64_t)1 << numbering->bits) - 1)];
    if (!*slot || gpuopt_integers(&numbering->keys)[*slot - 1] == key) return slot;
  }
}

int64_t gpuopt_numbering_find(const gpuopt_numbering *numbering, int64_t key) {
  if (numbering->slots) return *slot_of(numbering, key) - 1;
  if (numbering->keys.count == 0) return -1;
  const uint64_t place = (uint64_t)key - (uint64_t)gpuopt_integers(&numbering->keys)[0];
  return place < (uint64_t)numbering->keys.count ? (int64_t)place : -1;
}

static void rehash(gpuopt_draft *draft, gpuopt_numbering *numbering) {
  gpuopt_host_free(draft->ctx, numbering->slots);
  while ((int64_t)1 << numbering->bits < 4 * numbering->keys.count) numbering->bits++;
  numbering->slots = gpuopt_host_allocate(draft->ctx, (size_t)1 << numbering->bits, sizeof(int));
  if (!numbering->slots) draft->status = GPUOPT_MEMORY;
  for (int i = 0; numbering->slots && i < numbering->keys.count; i++)
    *slot_of(numbering, gpuopt_integers(&numbering->keys)[i]) = i + 1;
}

int64_t gpuopt_numbering_place(gpuopt_draft *draft, gpuopt_numbering *numbering, int64_t key) {
  if (draft->status) return -1;
  const int64_t found = gpuopt_numbering_find(numbering, key), place = numbering->keys.count;
  if (found >= 0) return found;
  if (place == MAX_KEYS)
    gpuopt_draft_refuse(draft, GPUOPT_UNSUPPORTED, "has over %d items of a kind", MAX_KEYS);
  gpuopt_list_push(draft, &numbering->keys, key);
  if (draft->status) return -1;
  if (numbering->slots ? 2 * place >= (int64_t)1 << numbering->bits
                       : gpuopt_numbering_find(numbering, key) != place)
    rehash(draft, numbering);
  else if (numbering->slots)
    *slot_of(numbering, key) = (int)place + 1;
  return draft->status ? -1 : place;
}

void gpuopt_numbering_free(gpuopt_context *ctx, gpuopt_numbering *numbering) {
  gpuopt_host_free(ctx, numbering->keys.items);
  gpuopt_host_free(ctx, numbering->slots);
}

static void claim(const gpuopt_cursor *at, gpuopt_numbering *numbering, const char *noun, int64_t key) {
  const int64_t next = numbering->keys.count;
  if (gpuopt_numbering_place(at->draft, numbering, key) != next)
    gpuopt_cursor_refuse(at, GPUOPT_IO, "defines %s %lld a second time; give each a number of its own", noun,
                         gpuopt_key_number(key));
}

void gpuopt_draft_add_node(const gpuopt_cursor *at, int64_t key, const double point[3]) {
  claim(at, &at->draft->node_keys, "node", key);
  double *added = gpuopt_list_extend(at->draft, &at->draft->points, 1, 3 * sizeof *point);
  if (added) memcpy(added, point, 3 * sizeof *point);
}

void gpuopt_draft_add_element(const gpuopt_cursor *at, int64_t key, int64_t entity, int dimension,
                              int corners, const int64_t *nodes) {
  gpuopt_draft *draft = at->draft;
  claim(at, &draft->element_keys, "element", key);
  const gpuopt_draft_element element = {draft->corners.count,
                                        (int)gpuopt_numbering_place(draft, &draft->entity_keys, entity),
                                        (short)dimension, (short)corners};
  gpuopt_draft_element *added = gpuopt_list_extend(draft, &draft->elements, 1, sizeof element);
  if (added) *added = element;
  if (dimension > draft->dimension) draft->dimension = dimension;
  int64_t *own = gpuopt_list_extend(draft, &draft->corners, corners, sizeof *nodes);
  if (own) memcpy(own, nodes, corners * sizeof *nodes);
}

gpuopt_draft_set *gpuopt_draft_set_named(gpuopt_draft *draft, const char *name, bool any_case, bool make) {
  if (draft->status) return NULL;
  uint64_t key = 0;
  for (const char *c = name; *c; c++) key = (key ^ ((unsigned char)*c | 0x20)) * 0x100000001B3U;
  for (int64_t place; (place = gpuopt_numbering_find(&draft->set_keys, (int64_t)key)) >= 0; key++) {
    gpuopt_draft_set *set = (gpuopt_draft_set *)draft->sets.items + place;
    if ((any_case ? strcasecmp : strcmp)(set->name, name) == 0) return set;
  }
  if (!make) return NULL;
  gpuopt_numbering_place(draft, &draft->set_keys, (int64_t)key);
  gpuopt_draft_set *set = gpuopt_list_extend(draft, &draft->sets, 1, sizeof *set);
  if (!set) return NULL;
  *set = (gpuopt_draft_set){0};
  snprintf(set->name, sizeof set->name, "%s", name);
  return set;
}

static bool has_all(const int64_t *nodes, const int64_t *wanted, int count) {
  for (int w = 0; w < count; w++) {
    int n = 0;
    while (n < count && nodes[n] != wanted[w]) n++;
    if (n == count) return false;
  }
  return true;
}

bool gpuopt_same_nodes(const int64_t *first, const int64_t *second, int count) {
  return has_all(first, second, count) && has_all(second, first, count);
}

void gpuopt_draft_add_face(gpuopt_draft *draft, gpuopt_list *faces, int corners, const int64_t *nodes) {
  int first = 0;
  for (int n = 1; n < corners; n++) first = nodes[n] < nodes[first] ? n : first;
  const int step = nodes[(first + 1) % corners] < nodes[(first + corners - 1) % corners] ? 1 : corners - 1;
  for (int n = 0; n < 4; n++)
    gpuopt_list_push(draft, faces, n < corners ? nodes[(first + n * step) % corners] : -1);
}

void gpuopt_draft_resolve(gpuopt_draft *draft) {
  const gpuopt_draft_element *elements = draft->elements.items;
  for (int64_t e = 0; e < draft->elements.count && !draft->status; e++)
    for (int corner = 0; corner < elements[e].corners; corner++) {
      int64_t *node = gpuopt_integers(&draft->corners) + elements[e].first + corner;
      const int64_t key = *node;
      if ((*node = gpuopt_numbering_find(&draft->node_keys, key)) < 0)
        gpuopt_draft_refuse(draft, GPUOPT_IO, "does not define node %lld of element %lld; export it again",
                            gpuopt_key_number(key),
                            gpuopt_key_number(gpuopt_integers(&draft->element_keys.keys)[e]));
    }
}

void gpuopt_draft_free(gpuopt_draft *draft) {
  gpuopt_context *ctx = draft->ctx;
  for (int64_t i = 0; i < draft->sets.count; i++) {
    const gpuopt_draft_set *set = (gpuopt_draft_set *)draft->sets.items + i;
    gpuopt_host_free(ctx, set->nodes.items);
    gpuopt_host_free(ctx, set->elements.items);
    gpuopt_host_free(ctx, set->faces.items);
  }
  gpuopt_numbering_free(ctx, &draft->node_keys);
  gpuopt_numbering_free(ctx, &draft->element_keys);
  gpuopt_numbering_free(ctx, &draft->entity_keys);
  gpuopt_numbering_free(ctx, &draft->set_keys);
  gpuopt_host_free(ctx, draft->points.items);
  gpuopt_host_free(ctx, draft->elements.items);
  gpuopt_host_free(ctx, draft->corners.items);
  gpuopt_host_free(ctx, draft->sets.items);
}

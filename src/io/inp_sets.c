/* Abaqus' *NSET, *ELSET and *SURFACE. A set of an instance is called INSTANCE.NAME. */
#include "core/memory.h"
#include "io/inp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The places of some nodes or elements, as a card lists them. */
typedef struct members {
  const gpuopt_deck *deck;
  int64_t scope;
  bool nodes;
  gpuopt_list places;
} members;

static const char *instance_name(const gpuopt_deck *deck, int64_t scope) {
  return scope ? (const char *)deck->instances.items + (scope - 1) * GPUOPT_INP_WORD_SIZE : "";
}

int64_t gpuopt_deck_scope(const gpuopt_deck *deck, const char *name, size_t length) {
  int64_t scope = deck->instances.count;
  while (scope &&
         (strncasecmp(instance_name(deck, scope), name, length) != 0 || instance_name(deck, scope)[length]))
    scope--;
  return scope;
}

static gpuopt_draft_set *set_named(const gpuopt_deck *deck, int64_t scope, const char *name, bool make) {
  char full[GPUOPT_NAME_SIZE];
  snprintf(full, sizeof full, "%.127s%s%.127s", instance_name(deck, scope), scope ? "." : "", name);
  return gpuopt_draft_set_named(deck->draft, full, true, make);
}

static const gpuopt_numbering *numbering_of(const members *found) {
  return found->nodes ? &found->deck->draft->node_keys : &found->deck->draft->element_keys;
}

static int compare(const void *first, const void *second) {
  return (*(const int64_t *)first > *(const int64_t *)second) -
         (*(const int64_t *)first < *(const int64_t *)second);
}

/* Drops repeats before sets of sets can multiply them. */
static void bound(gpuopt_list *list, const gpuopt_numbering *numbering) {
  if (!list->items || list->count <= 2 * numbering->keys.count) return;
  int64_t *items = list->items, kept = 0;
  qsort(items, list->count, sizeof *items, compare);
  for (int64_t i = 0; i < list->count; i++)
    if (kept == 0 || items[i] != items[kept - 1]) items[kept++] = items[i];
  list->count = kept;
}

static void append(const members *found, gpuopt_list *to, const gpuopt_list *from) {
  for (int64_t i = 0; i < from->count; i++)
    gpuopt_list_push(found->deck->draft, to, gpuopt_integers(from)[i]);
  bound(to, numbering_of(found));
}

/* Reads a number or a set's name, either of which may follow an instance's name and a point. */
static void read_member(members *found, gpuopt_cursor *at) {
  char word[GPUOPT_INP_WORD_SIZE];
  const char *noun = found->nodes ? "node" : "element";
  gpuopt_field_word(at, word);
  if (!*word) return;
  const char *point = strchr(word, '.');
  const int64_t owner = point ? gpuopt_deck_scope(found->deck, word, point - word) : 0;
  gpuopt_cursor text = {.next = owner ? point + 1 : word};
  int64_t number;
  if (gpuopt_cursor_integer(&text, &number) && !*text.next && number == gpuopt_key_number(number)) {
    const int64_t place = gpuopt_numbering_find(numbering_of(found),
                                                (owner ? owner : found->scope) << GPUOPT_KEY_BITS | number);
    if (place < 0)
      gpuopt_cursor_refuse(at, GPUOPT_IO, "lists %s %s, which is not defined; correct it", noun, word);
    gpuopt_list_push(at->draft, &found->places, place);
    return;
  }
  const gpuopt_draft_set *set = set_named(found->deck, owner ? 0 : found->scope, word, false);
  if (set && (found->nodes ? set->has_nodes : set->has_elements))
    append(found, &found->places, found->nodes ? &set->nodes : &set->elements);
  else
    gpuopt_cursor_refuse(at, GPUOPT_IO,
                         "lists \"%s\", which is neither a number nor an earlier %s set; correct it", word,
                         noun);
}

/* A range may span gaps in the numbering, so it can be far longer than the mesh. */
static void read_range(members *found, gpuopt_cursor *at) {
  const gpuopt_numbering *numbering = numbering_of(found);
  const int64_t first = found->scope << GPUOPT_KEY_BITS | gpuopt_field_number(at, "the start of a range");
  const int64_t last = found->scope << GPUOPT_KEY_BITS | gpuopt_field_number(at, "the end of a range");
  const int64_t step = gpuopt_field_follows(at) ? gpuopt_field_number(at, "the step of a range") : 1;
  if (last < first || step < 1) {
    gpuopt_cursor_refuse(at, GPUOPT_IO, "has a range that does not go upwards; correct it");
    return;
  }
  const bool longer = (last - first) / step >= numbering->keys.count;
  for (int64_t i = 0; i < (longer ? numbering->keys.count : (last - first) / step + 1); i++) {
    const int64_t key = longer ? gpuopt_integers(&numbering->keys)[i] : first + i * step;
    const int64_t place = gpuopt_numbering_find(numbering, key);
    if (place >= 0 && key >= first && key <= last && (key - first) % step == 0)
      gpuopt_list_push(at->draft, &found->places, place);
  }
  bound(&found->places, numbering);
}

static void add_nodes_of(members *found, const gpuopt_card *card, const char *name) {
  gpuopt_draft *draft = found->deck->draft;
  const gpuopt_draft_set *set = set_named(found->deck, found->scope, name, false);
  if (!set || !set->has_elements)
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "names \"%s\", which is no earlier element set; correct it", name);
  for (int64_t i = 0; set && i < set->elements.count; i++) {
    const gpuopt_draft_element *element =
        (gpuopt_draft_element *)draft->elements.items + gpuopt_integers(&set->elements)[i];
    for (int n = 0; n < element->corners; n++)
      gpuopt_list_push(draft, &found->places, gpuopt_integers(&draft->corners)[element->first + n]);
  }
}

static void read_list(members *found, const gpuopt_card *card) {
  char word[GPUOPT_INP_WORD_SIZE];
  gpuopt_card_allow(card, " NSET ELSET GENERATE INSTANCE INTERNAL UNSORTED ");
  if (gpuopt_card_parameter(card, "INSTANCE", word) &&
      !(found->scope = gpuopt_deck_scope(found->deck, word, strlen(word))))
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "names the instance \"%s\", which is not defined; correct it", word);
  if (found->nodes && gpuopt_card_parameter(card, "ELSET", word)) add_nodes_of(found, card, word);
  const bool generate = gpuopt_card_parameter(card, "GENERATE", word);
  for (gpuopt_lines lines = gpuopt_card_lines(found->deck, card); gpuopt_lines_next(&lines);) {
    if (generate) read_range(found, &lines.at);
    while (!generate && gpuopt_field_follows(&lines.at)) read_member(found, &lines.at);
  }
}

static void keep(const members *found, int64_t scope, const char *name) {
  gpuopt_draft_set *set = set_named(found->deck, scope, name, true);
  if (!set) return;
  *(found->nodes ? &set->has_nodes : &set->has_elements) = true;
  append(found, found->nodes ? &set->nodes : &set->elements, &found->places);
}

/* Adds side S1, S2, ... of a cell, or the whole of a lower element. False for any other label. */
static bool add_side(gpuopt_draft *draft, gpuopt_list *faces, int64_t place, const char *label,
                     int dimension) {
  static const int tetrahedron[4][4] = {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}};
  static const int hexahedron[6][4] = {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1},
                                       {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}};
  const gpuopt_draft_element *element = (gpuopt_draft_element *)draft->elements.items + place;
  const int64_t *own = gpuopt_integers(&draft->corners) + element->first;
  if (element->dimension < dimension) {
    if (element->dimension < dimension - 1 ||
        (*label && strcasecmp(label, "SPOS") != 0 && strcasecmp(label, "SNEG") != 0))
      return false;
    gpuopt_draft_add_face(draft, faces, element->corners, own);
    return true;
  }
  const int side = strlen(label) == 2 && strchr(dimension == 2 ? "SsEe" : "Ss", *label) ? label[1] - '1' : -1;
  if (side < 0 || side >= (element->corners == 8 ? 6 : element->corners)) return false;
  const int corners = dimension < 3 ? 2 : element->corners == 4 ? 3 : 4;
  int64_t nodes[4];
  for (int n = 0; n < corners; n++)
    nodes[n] = own[corners == 2 ? (side + n) % element->corners
                                : (corners == 3 ? tetrahedron : hexahedron)[side][n]];
  gpuopt_draft_add_face(draft, faces, corners, nodes);
  return true;
}

static bool read_sides(members *found, const gpuopt_card *card, gpuopt_list *faces) {
  gpuopt_draft *draft = found->deck->draft;
  for (gpuopt_lines lines = gpuopt_card_lines(found->deck, card); gpuopt_lines_next(&lines);) {
    char label[GPUOPT_INP_WORD_SIZE];
    found->places.count = 0;
    read_member(found, &lines.at);
    gpuopt_field_word(&lines.at, label);
    for (int64_t i = 0; i < found->places.count; i++)
      if (!add_side(draft, faces, gpuopt_integers(&found->places)[i], label, draft->dimension)) return false;
  }
  return true;
}

/* A surface of another kind is no reason to refuse the mesh, as a missing set fails where it is used. */
static void read_surface(members *found, const gpuopt_card *card) {
  gpuopt_draft *draft = found->deck->draft;
  char name[GPUOPT_INP_WORD_SIZE], type[GPUOPT_INP_WORD_SIZE];
  gpuopt_list faces = {0};
  gpuopt_card_require(card, "NAME", name);
  const bool derived =
      gpuopt_card_parameter(card, "COMBINE", type) || gpuopt_card_parameter(card, "CROP", type);
  gpuopt_card_parameter(card, "TYPE", type);
  found->nodes = strcasecmp(type, "NODE") == 0;
  if (!derived && found->nodes) {
    for (gpuopt_lines lines = gpuopt_card_lines(found->deck, card); gpuopt_lines_next(&lines);)
      read_member(found, &lines.at), gpuopt_field_real(&lines.at);
    keep(found, found->scope, name);
  } else if (!derived && (!*type || strcasecmp(type, "ELEMENT") == 0) && read_sides(found, card, &faces)) {
    gpuopt_draft_set *set = set_named(found->deck, found->scope, name, true);
    for (int64_t i = 0; set && i < faces.count; i++)
      gpuopt_list_push(draft, &set->faces, gpuopt_integers(&faces)[i]);
  } else if (!draft->status) {
    gpuopt_warn(
        draft->ctx,
        "mesh: the surface \"%s\" of '%s' is left out; list its nodes, or its elements with S1, S2, ...",
        name, card->heading.path);
  }
  gpuopt_host_free(draft->ctx, faces.items);
}

void gpuopt_inp_add_set(const gpuopt_deck *deck, const gpuopt_card_use *use) {
  const gpuopt_card *card = use->card;
  members found = {deck, use->scope, gpuopt_card_is(card, "NODE") || gpuopt_card_is(card, "NSET"), {0}};
  const char *parameter = found.nodes ? "NSET" : "ELSET";
  char name[GPUOPT_INP_WORD_SIZE];
  if (gpuopt_card_is(card, "SURFACE")) {
    read_surface(&found, card);
  } else if (gpuopt_card_is(card, parameter) || gpuopt_card_parameter(card, parameter, name)) {
    gpuopt_card_require(card, parameter, name);
    if (gpuopt_card_is(card, parameter)) read_list(&found, card);
    for (int64_t place = use->first; place < use->end; place++)
      gpuopt_list_push(deck->draft, &found.places, place);
    keep(&found, use->scope, name);
  }
  gpuopt_host_free(deck->draft->ctx, found.places.items);
}

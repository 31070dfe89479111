/* Abaqus' *NSET, *ELSET and *SURFACE. A set of an instance is called INSTANCE.NAME. */
#include "core/memory.h"
#include "io/inp.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A group is the places of a set's elements, or of its nodes, without repeats. It only ever grows at its end,
 * so one that is listed again need only be read from where it was left. */
typedef struct set_reader {
  const gpuopt_deck *deck;
  gpuopt_list groups; /* of gpuopt_numbering: two for each of the draft's sets, the nodes second */
  gpuopt_numbering words, sources; /* a trie of the groups and ranges that each group has listed */
  gpuopt_list taken;               /* for each of those, how far it has been read */
  /* Of the card at hand: */
  int64_t scope, target; /* a group */
  bool nodes;
} set_reader;

/* What a field lists: a group, or else one place, or else nothing. */
typedef struct member {
  int64_t group, place; /* or -1 */
} member;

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

static gpuopt_numbering *group_at(const set_reader *self, int64_t group) {
  return (gpuopt_numbering *)self->groups.items + group;
}

static int64_t group_of(const set_reader *self, const gpuopt_draft_set *set, bool nodes) {
  return 2 * (set - (gpuopt_draft_set *)self->deck->draft->sets.items) + nodes;
}

/* Makes the set the target. NULL after a failure. */
static gpuopt_draft_set *open_set(set_reader *self, const char *name) {
  gpuopt_draft *draft = self->deck->draft;
  gpuopt_draft_set *set = set_named(self->deck, self->scope, name, true);
  if (set && self->groups.count < 2 * draft->sets.count) {
    gpuopt_numbering *groups = gpuopt_list_extend(draft, &self->groups, 2, sizeof *groups);
    if (!groups) return NULL;
    groups[0] = groups[1] = (gpuopt_numbering){0};
  }
  if (set) self->target = group_of(self, set, self->nodes);
  return set;
}

/* From here on, the set counts as an earlier one. */
static void close_set(const set_reader *self, gpuopt_draft_set *set) {
  *(self->nodes ? &set->has_nodes : &set->has_elements) = true;
}

static const gpuopt_numbering *numbering_of(const set_reader *self) {
  return self->nodes ? &self->deck->draft->node_keys : &self->deck->draft->element_keys;
}

static void add(const set_reader *self, int64_t place) {
  gpuopt_numbering_place(self->deck->draft, group_at(self, self->target), place);
}

/* How far the target has read a range, or with a step of 0 the group `first`. NULL after a failure. */
static int64_t *taken_from(set_reader *self, int64_t first, int64_t last, int64_t step) {
  gpuopt_draft *draft = self->deck->draft;
  const int64_t words[] = {self->target, step, first, last};
  int64_t source = -1;
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    const int64_t word = gpuopt_numbering_place(draft, &self->words, words[i]);
    source = gpuopt_numbering_place(draft, &self->sources, (source + 1) << 32 | word);
    if (source == self->taken.count) gpuopt_list_push(draft, &self->taken, 0);
  }
  return draft->status ? NULL : gpuopt_integers(&self->taken) + source;
}

/* To a group of nodes, elements add their corners. */
static void add_group(set_reader *self, int64_t group) {
  const gpuopt_draft *draft = self->deck->draft;
  const gpuopt_list *places = &group_at(self, group)->keys;
  for (int64_t *i = taken_from(self, group, 0, 0); i && *i < places->count; ++*i) {
    const int64_t place = gpuopt_integers(places)[*i];
    if (group % 2 == self->nodes) {
      add(self, place);
      continue;
    }
    const gpuopt_draft_element *element = (gpuopt_draft_element *)draft->elements.items + place;
    for (int n = 0; n < element->corners; n++)
      add(self, gpuopt_integers(&draft->corners)[element->first + n]);
  }
}

/* Reads a number or a set's name, either of which may follow an instance's name and a point. */
static member read_member(const set_reader *self, gpuopt_cursor *at) {
  char word[GPUOPT_INP_WORD_SIZE];
  const char *noun = self->nodes ? "node" : "element";
  member found = {-1, -1};
  gpuopt_field_word(at, word);
  if (!*word) return found;
  const char *point = strchr(word, '.');
  const int64_t owner = point ? gpuopt_deck_scope(self->deck, word, point - word) : 0;
  gpuopt_cursor text = {.next = owner ? point + 1 : word};
  int64_t number;
  if (gpuopt_cursor_integer(&text, &number) && !*text.next && number == gpuopt_key_number(number)) {
    found.place =
        gpuopt_numbering_find(numbering_of(self), (owner ? owner : self->scope) << GPUOPT_KEY_BITS | number);
    if (found.place < 0)
      gpuopt_cursor_refuse(at, GPUOPT_IO, "lists %s %s, which is not defined; correct it", noun, word);
    return found;
  }
  const gpuopt_draft_set *set = set_named(self->deck, owner ? 0 : self->scope, word, false);
  if (set && (self->nodes ? set->has_nodes : set->has_elements))
    found.group = group_of(self, set, self->nodes);
  else
    gpuopt_cursor_refuse(at, GPUOPT_IO,
                         "lists \"%s\", which is neither a number nor an earlier %s set; correct it", word,
                         noun);
  return found;
}

static void add_member(set_reader *self, gpuopt_cursor *at) {
  const member found = read_member(self, at);
  if (found.group >= 0) add_group(self, found.group);
  if (found.place >= 0) add(self, found.place);
}

/* A range may span gaps in the numbering, so it can be far longer than the mesh. */
static void add_range(set_reader *self, gpuopt_cursor *at) {
  const gpuopt_numbering *numbering = numbering_of(self);
  const int64_t first = self->scope << GPUOPT_KEY_BITS | gpuopt_field_number(at, "the start of a range");
  const int64_t last = self->scope << GPUOPT_KEY_BITS | gpuopt_field_number(at, "the end of a range");
  const int64_t step = gpuopt_field_follows(at) ? gpuopt_field_number(at, "the step of a range") : 1;
  if (last < first || step < 1) {
    gpuopt_cursor_refuse(at, GPUOPT_IO, "has a range that does not go upwards; correct it");
    return;
  }
  const bool longer = (last - first) / step >= numbering->keys.count;
  const int64_t count = longer ? numbering->keys.count : (last - first) / step + 1;
  for (int64_t *i = taken_from(self, first, last, step); i && *i < count; ++*i) {
    const int64_t key = longer ? gpuopt_integers(&numbering->keys)[*i] : first + *i * step;
    const int64_t place = gpuopt_numbering_find(numbering, key);
    if (place >= 0 && key >= first && key <= last && (key - first) % step == 0) add(self, place);
  }
}

static void add_nodes_of(set_reader *self, const gpuopt_card *card, const char *name) {
  const gpuopt_draft_set *set = set_named(self->deck, self->scope, name, false);
  if (set && set->has_elements)
    add_group(self, group_of(self, set, false));
  else
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "names \"%s\", which is no earlier element set; correct it", name);
}

static void read_list(set_reader *self, const gpuopt_card *card) {
  char word[GPUOPT_INP_WORD_SIZE];
  gpuopt_card_allow(card, " NSET ELSET GENERATE INSTANCE INTERNAL UNSORTED ");
  if (gpuopt_card_parameter(card, "INSTANCE", word) &&
      !(self->scope = gpuopt_deck_scope(self->deck, word, strlen(word))))
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "names the instance \"%s\", which is not defined; correct it", word);
  if (self->nodes && gpuopt_card_parameter(card, "ELSET", word)) add_nodes_of(self, card, word);
  const bool generate = gpuopt_card_parameter(card, "GENERATE", word);
  for (gpuopt_lines lines = gpuopt_card_lines(self->deck, card); gpuopt_lines_next(&lines);) {
    if (generate) add_range(self, &lines.at);
    while (!generate && gpuopt_field_follows(&lines.at)) add_member(self, &lines.at);
  }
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

static bool read_sides(const set_reader *self, const gpuopt_card *card, gpuopt_list *faces) {
  gpuopt_draft *draft = self->deck->draft;
  for (gpuopt_lines lines = gpuopt_card_lines(self->deck, card); gpuopt_lines_next(&lines);) {
    char label[GPUOPT_INP_WORD_SIZE];
    member found = read_member(self, &lines.at);
    gpuopt_field_word(&lines.at, label);
    const gpuopt_list places = found.group >= 0 ? group_at(self, found.group)->keys
                                                : (gpuopt_list){&found.place, found.place >= 0, 1};
    for (int64_t i = 0; i < places.count; i++)
      if (!add_side(draft, faces, gpuopt_integers(&places)[i], label, draft->dimension)) return false;
  }
  return true;
}

/* A surface of another kind is no reason to refuse the mesh, as a missing set fails where it is used. */
static void read_surface(set_reader *self, const gpuopt_card *card) {
  gpuopt_draft *draft = self->deck->draft;
  char name[GPUOPT_INP_WORD_SIZE], type[GPUOPT_INP_WORD_SIZE];
  gpuopt_list faces = {0};
  gpuopt_card_require(card, "NAME", name);
  const bool derived =
      gpuopt_card_parameter(card, "COMBINE", type) || gpuopt_card_parameter(card, "CROP", type);
  gpuopt_card_parameter(card, "TYPE", type);
  self->nodes = strcasecmp(type, "NODE") == 0;
  if (!derived && self->nodes) {
    gpuopt_draft_set *set = open_set(self, name);
    for (gpuopt_lines lines = gpuopt_card_lines(self->deck, card); gpuopt_lines_next(&lines);)
      add_member(self, &lines.at), gpuopt_field_real(&lines.at);
    if (set) close_set(self, set);
  } else if (!derived && (!*type || strcasecmp(type, "ELEMENT") == 0) && read_sides(self, card, &faces)) {
    gpuopt_draft_set *set = open_set(self, name);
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

static void read_card(set_reader *self, const gpuopt_card_use *use) {
  const gpuopt_card *card = use->card;
  self->scope = use->scope;
  self->nodes = gpuopt_card_is(card, "NODE") || gpuopt_card_is(card, "NSET");
  const char *parameter = self->nodes ? "NSET" : "ELSET";
  char name[GPUOPT_INP_WORD_SIZE];
  if (gpuopt_card_is(card, "SURFACE")) {
    read_surface(self, card);
  } else if (gpuopt_card_is(card, parameter) || gpuopt_card_parameter(card, parameter, name)) {
    gpuopt_card_require(card, parameter, name);
    gpuopt_draft_set *set = open_set(self, name);
    if (!set) return;
    if (gpuopt_card_is(card, parameter)) read_list(self, card);
    for (int64_t place = use->first; place < use->end; place++) add(self, place);
    close_set(self, set);
  }
}

void gpuopt_inp_read_sets(const gpuopt_deck *deck, const gpuopt_card_use *uses, int64_t count) {
  gpuopt_draft *draft = deck->draft;
  set_reader self = {.deck = deck};
  for (int64_t i = 0; i < count && !draft->status; i++) read_card(&self, &uses[i]);
  for (int64_t group = 0; group < self.groups.count; group++) {
    gpuopt_draft_set *set = (gpuopt_draft_set *)draft->sets.items + group / 2;
    *(group % 2 ? &set->nodes : &set->elements) = group_at(&self, group)->keys;
    gpuopt_host_free(draft->ctx, group_at(&self, group)->slots);
  }
  gpuopt_host_free(draft->ctx, self.groups.items);
  gpuopt_numbering_free(draft->ctx, &self.words);
  gpuopt_numbering_free(draft->ctx, &self.sources);
  gpuopt_host_free(draft->ctx, self.taken.items);
}

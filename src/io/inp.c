/* The nodes, elements, parts and instances of Abaqus' input files. Sets wait until these are all known. */
#include "io/inp.h"

#include "core/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_INSTANCES = 1 << 16 };

typedef struct model {
  gpuopt_deck deck;
  const gpuopt_card *cards, *end;
  gpuopt_list uses; /* of gpuopt_card_use */
} model;

typedef struct element_type {
  const char *name; /* which letters may follow */
  int dimension, corners;
  const char *caveat;
} element_type;

static const char plane_strain[] = "are for plane strain, but a 2D mesh is always solved in plane stress";
static const char rigid[] = "are not taken as rigid";
static const char structural[] = "are read without their bending or membrane stiffness";

static const element_type types[] = {
    {"C3D8", 3, 8, NULL},         {"C3D4", 3, 4, NULL},         {"DC3D8", 3, 8, NULL},
    {"DC3D4", 3, 4, NULL},        {"CPS3", 2, 3, NULL},         {"CPS4", 2, 4, NULL},
    {"CPE3", 2, 3, plane_strain}, {"CPE4", 2, 4, plane_strain}, {"DC2D3", 2, 3, NULL},
    {"DC2D4", 2, 4, NULL},        {"S3", 2, 3, structural},     {"S4", 2, 4, structural},
    {"M3D3", 2, 3, structural},   {"M3D4", 2, 4, structural},   {"SFM3D3", 2, 3, NULL},
    {"SFM3D4", 2, 4, NULL},       {"R3D3", 2, 3, rigid},        {"R3D4", 2, 4, rigid},
    {"R2D2", 1, 2, rigid},        {"T2D2", 1, 2, NULL},         {"T3D2", 1, 2, NULL},
    {"B21", 1, 2, structural},    {"B31", 1, 2, structural}};

static bool is_among(const gpuopt_card *card, const char *keywords) {
  char spaced[sizeof card->keyword + 2];
  snprintf(spaced, sizeof spaced, " %s ", card->keyword);
  return strstr(keywords, spaced) != NULL;
}

/* The format has no mark at its end, so this is the only sign of a file that was cut within a number. */
static void check_line_end(const gpuopt_cursor *at) {
  if (!*at->next && at->next[-1] != ',' && !at->draft->status)
    gpuopt_warn(at->draft->ctx,
                "mesh: '%s' ends in a node or element without a line break; check that it is whole",
                at->path);
}

static void read_nodes(const model *input, const gpuopt_card *card, int64_t scope) {
  char system[GPUOPT_INP_WORD_SIZE];
  gpuopt_card_allow(card, " NSET INPUT SYSTEM ");
  if (gpuopt_card_parameter(card, "SYSTEM", system) && strcasecmp(system, "R") != 0)
    gpuopt_cursor_refuse(&card->heading, GPUOPT_UNSUPPORTED, "has SYSTEM=%s; give the nodes as x, y, z",
                         system);
  for (gpuopt_lines lines = gpuopt_card_lines(&input->deck, card); gpuopt_lines_next(&lines);) {
    const int64_t number = gpuopt_field_number(&lines.at, "a node's number");
    double point[3], normal[3];
    for (int axis = 0; axis < 3; axis++) point[axis] = gpuopt_field_real(&lines.at);
    if (gpuopt_field_follows(&lines.at)) {
      for (int axis = 0; axis < 3; axis++) normal[axis] = gpuopt_field_real(&lines.at);
      if (fabs(hypot(hypot(normal[0], normal[1]), normal[2]) - 1) > 0.01)
        gpuopt_cursor_refuse(&lines.at, GPUOPT_IO,
                             "has more than three coordinates; check for decimal commas");
    }
    gpuopt_draft_add_node(&lines.at, scope << GPUOPT_KEY_BITS | number, point);
    check_line_end(&lines.at);
  }
}

static const element_type *look_up(const char *name) {
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    const size_t length = strlen(types[i].name);
    if (strncasecmp(name, types[i].name, length) == 0 && (name[length] < '0' || name[length] > '9'))
      return &types[i];
  }
  return NULL;
}

static void read_elements(const model *input, const gpuopt_card *card, int64_t scope) {
  gpuopt_draft *draft = input->deck.draft;
  char name[GPUOPT_INP_WORD_SIZE];
  gpuopt_card_allow(card, " TYPE ELSET INPUT ");
  gpuopt_card_require(card, "TYPE", name);
  const element_type *type = look_up(name);
  if (type && type->caveat)
    gpuopt_warn(draft->ctx, "mesh: the %s elements of '%s' %s", type->name, draft->path, type->caveat);
  for (gpuopt_lines lines = gpuopt_card_lines(&input->deck, card); gpuopt_lines_next(&lines);) {
    const long long number = gpuopt_field_number(&lines.at, "an element's number");
    if (!type) {
      gpuopt_cursor_refuse(&lines.at, GPUOPT_UNSUPPORTED,
                           "has element %lld of type %s; mesh with C3D4, C3D8, CPS3, CPS4 or their variants",
                           number, name);
      return;
    }
    int64_t nodes[8];
    for (int n = 0; n < type->corners; n++) {
      const gpuopt_cursor at = lines.at;
      if (!gpuopt_field_follows(&at) && (at.next[-1] != ',' || !gpuopt_lines_next(&lines))) {
        gpuopt_cursor_refuse(&at, GPUOPT_IO,
                             "ends element %lld after %d of its %d nodes; the file may be truncated", number,
                             n, type->corners);
        return;
      }
      nodes[n] = scope << GPUOPT_KEY_BITS | gpuopt_field_number(&lines.at, "a node of an element");
    }
    gpuopt_draft_add_element(&lines.at, scope << GPUOPT_KEY_BITS | number, input->uses.count, type->dimension,
                             type->corners, nodes);
    check_line_end(&lines.at);
  }
}

static bool has_data(const model *input, const gpuopt_card *card) {
  gpuopt_lines lines = gpuopt_card_lines(&input->deck, card);
  return gpuopt_lines_next(&lines);
}

static void apply(model *input, const gpuopt_card *card, int64_t scope) {
  gpuopt_draft *draft = input->deck.draft;
  const bool nodes = gpuopt_card_is(card, "NODE");
  const gpuopt_list *items = nodes ? &draft->points : &draft->elements;
  const int64_t first = items->count;
  if (nodes)
    read_nodes(input, card, scope);
  else if (gpuopt_card_is(card, "ELEMENT"))
    read_elements(input, card, scope);
  else if (is_among(card, " NGEN NFILL NCOPY NMAP ELGEN ELCOPY IMPORT IMPERFECTION MODELCHANGE ADJUST "
                          "SYMMETRICMODELGENERATION PARAMETERSHAPEVARIATION REFINEMESH ") ||
           (gpuopt_card_is(card, "SYSTEM") && has_data(input, card)))
    gpuopt_cursor_refuse(&card->heading, GPUOPT_UNSUPPORTED,
                         "has *%s, which changes the geometry; list every node and element as it is to be",
                         card->keyword);
  else if (is_among(card, " PART ENDPART INSTANCE ENDINSTANCE "))
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "has *%s out of place; check the ends of parts and instances", card->keyword);
  else if (is_among(card, " TIE CONTACT CONTACTPAIR EQUATION MPC COUPLING KINEMATICCOUPLING RIGIDBODY "
                          "EMBEDDEDELEMENT "))
    gpuopt_warn(draft->ctx, "mesh: *%s in '%s' is ignored; elements are joined only where they share nodes",
                card->keyword, draft->path);
  if (!is_among(card, " NODE ELEMENT NSET ELSET SURFACE ")) return;
  gpuopt_card_use *use = gpuopt_list_extend(draft, &input->uses, 1, sizeof *use);
  if (use) *use = (gpuopt_card_use){card, scope, first, items->count};
}

/* The card that ends the block which `card` starts, or after a failure `card`. */
static const gpuopt_card *find_end(const model *input, const gpuopt_card *card) {
  for (const gpuopt_card *last = card; last < input->end; last++)
    if (strncmp(last->keyword, "END", 3) == 0 && strcmp(last->keyword + 3, card->keyword) == 0) return last;
  gpuopt_cursor_refuse(&card->heading, GPUOPT_IO, "has *%s without *END %s; the file may be truncated",
                       card->keyword, card->keyword);
  return card;
}

static const gpuopt_card *apply_block(model *input, const gpuopt_card *card, int64_t scope) {
  const gpuopt_card *last = find_end(input, card);
  while (++card < last && !input->deck.draft->status) apply(input, card, scope);
  return last;
}

/* By Rodrigues' formula. `turn` has two points on the axis, and the angle in degrees. */
static void rotate(const gpuopt_cursor *at, const double turn[7], int64_t first) {
  const double length = hypot(hypot(turn[3] - turn[0], turn[4] - turn[1]), turn[5] - turn[2]);
  const double sine = sin(turn[6] * M_PI / 180), cosine = cos(turn[6] * M_PI / 180);
  if (turn[6] == 0) return;
  if (length == 0)
    gpuopt_cursor_refuse(at, GPUOPT_IO, "has an axis of rotation without a length; correct it");
  for (int64_t node = first; node < at->draft->points.count && !at->draft->status; node++) {
    double *point = (double *)at->draft->points.items + 3 * node, axis[3], arm[3], along = 0;
    for (int c = 0; c < 3; c++) {
      axis[c] = (turn[3 + c] - turn[c]) / length, arm[c] = point[c] - turn[c];
      along += axis[c] * arm[c];
    }
    for (int c = 0; c < 3; c++) {
      const double across = axis[(c + 1) % 3] * arm[(c + 2) % 3] - axis[(c + 2) % 3] * arm[(c + 1) % 3];
      point[c] = turn[c] + arm[c] * cosine + across * sine + axis[c] * along * (1 - cosine);
    }
  }
}

/* The nodes from `first` on are moved by the first line, and then turned by the second. */
static void position(const model *input, const gpuopt_card *card, int64_t first) {
  const gpuopt_list *points = &input->deck.draft->points;
  gpuopt_lines lines = gpuopt_card_lines(&input->deck, card);
  double shift[3], turn[7];
  if (!gpuopt_lines_next(&lines)) return;
  for (int c = 0; c < 3; c++) shift[c] = gpuopt_field_real(&lines.at);
  for (int64_t i = 3 * first; i < 3 * points->count; i++) ((double *)points->items)[i] += shift[i % 3];
  if (!gpuopt_lines_next(&lines)) return;
  for (int c = 0; c < 7; c++) turn[c] = gpuopt_field_real(&lines.at);
  rotate(&lines.at, turn, first);
  if (gpuopt_lines_next(&lines)) gpuopt_cursor_expected(&lines.at, "a keyword");
}

static const gpuopt_card *find_part(const model *input, const gpuopt_card *instance) {
  char wanted[GPUOPT_INP_WORD_SIZE], name[GPUOPT_INP_WORD_SIZE];
  const gpuopt_card *found = NULL;
  int count = 0;
  gpuopt_card_require(instance, "PART", wanted);
  for (const gpuopt_card *card = input->cards; card < input->end; card++)
    if (gpuopt_card_is(card, "PART") && gpuopt_card_parameter(card, "NAME", name) &&
        !strcasecmp(name, wanted))
      found = card, count++;
  if (count != 1)
    gpuopt_cursor_refuse(&instance->heading, GPUOPT_IO,
                         "names the part \"%s\", which is defined %d times; "
                         "define it once",
                         wanted, count);
  return found;
}

static const gpuopt_card *read_instance(model *input, const gpuopt_card *card) {
  gpuopt_draft *draft = input->deck.draft;
  gpuopt_list *instances = &input->deck.instances;
  char name[GPUOPT_INP_WORD_SIZE] = "";
  gpuopt_card_allow(card, " NAME PART ");
  gpuopt_card_require(card, "NAME", name);
  if (gpuopt_deck_scope(&input->deck, name, strlen(name)) || instances->count == MAX_INSTANCES)
    gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                         "has a second instance \"%s\", or over %d in all; correct it", name, MAX_INSTANCES);
  const gpuopt_card *part = find_part(input, card);
  char *kept = gpuopt_list_extend(draft, instances, 1, sizeof name);
  if (!kept || !part) return card;
  memcpy(kept, name, sizeof name);
  const int64_t first = draft->points.count;
  apply_block(input, part, instances->count);
  const gpuopt_card *last = apply_block(input, card, instances->count);
  position(input, card, first);
  return last;
}

static void read_model(model *input) {
  bool has_instances = false;
  for (const gpuopt_card *card = input->cards; card < input->end; card++)
    has_instances |= gpuopt_card_is(card, "INSTANCE");
  int64_t loose_parts = 0; /* some programs write one part and no assembly */
  for (const gpuopt_card *card = input->cards; card < input->end && !input->deck.draft->status; card++) {
    if (gpuopt_card_is(card, "PART") && !has_instances && loose_parts++ > 0)
      gpuopt_cursor_refuse(&card->heading, GPUOPT_IO,
                           "has a second *PART, but no *INSTANCE places them; add those");
    else if (gpuopt_card_is(card, "PART"))
      card = has_instances ? find_end(input, card) : apply_block(input, card, 0);
    else if (gpuopt_card_is(card, "INSTANCE"))
      card = read_instance(input, card);
    else if (gpuopt_card_is(card, "ASSEMBLY"))
      find_end(input, card);
    else
      apply(input, card, 0);
  }
}

void gpuopt_inp_parse(gpuopt_draft *draft, const char *text) {
  model input = {.deck = {.draft = draft}};
  gpuopt_deck_read(&input.deck, text);
  if (!draft->status) {
    input.cards = input.deck.cards.items, input.end = input.cards + input.deck.cards.count;
    read_model(&input);
  }
  gpuopt_draft_resolve(draft);
  gpuopt_inp_read_sets(&input.deck, input.uses.items, input.uses.count);
  gpuopt_host_free(draft->ctx, input.uses.items);
  gpuopt_deck_free(&input.deck);
}

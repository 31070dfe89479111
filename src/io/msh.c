/* Gmsh's MSH 2.2 and 4.1, as section 10 of its reference manual has them. */
#include "io/msh.h"

#include "core/memory.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { WORD_SIZE = 64 };

typedef struct element_type {
  int dimension, corners;
} element_type;

static bool failed(const gpuopt_msh *file) { return file->at.draft->status != GPUOPT_OK; }

static const char *after_space(const char *text) { return text + strspn(text, " \t\r\n"); }

static const char *after_word(const char *text) { return text + strcspn(text, " \t\r\n"); }

bool gpuopt_msh_is_binary(const char *bytes) {
  return strncmp(bytes, "$MeshFormat", 11) == 0 &&
         *after_space(after_word(after_space(after_word(bytes)))) == '1';
}

static void read_format(gpuopt_msh *file) {
  const char *version = after_space(file->at.next);
  file->at.next = after_word(version);
  const int length = (int)(file->at.next - version);
  file->version = *version == '2' ? 2 : length == 3 && strncmp(version, "4.1", 3) == 0 ? 4 : 0;
  const bool binary = gpuopt_msh_text_size(file, "0 or 1, for text or binary") != 0;
  const int64_t nbytes = gpuopt_msh_text_size(file, "the size of a number");
  if (!file->version || (binary && nbytes != 8 && (nbytes != 4 || file->version == 2)))
    gpuopt_cursor_refuse(
        &file->at, GPUOPT_UNSUPPORTED,
        "states version %.*s with numbers of %lld bytes; export the mesh as version 2.2 or 4.1",
        length < 8 ? length : 8, version, (long long)nbytes);
  gpuopt_msh_end_line(file);
  file->size_nbytes = file->version == 2 ? 4 : (int)nbytes;
  file->at.binary = binary;
  if (binary && gpuopt_msh_int(file, "the mark of the byte order") != 1)
    gpuopt_cursor_refuse(&file->at, GPUOPT_UNSUPPORTED, "shows another byte order; export the mesh as text");
}

static void read_node(gpuopt_msh *file, int64_t number) {
  double point[3];
  for (int axis = 0; axis < 3; axis++) point[axis] = gpuopt_msh_real(file);
  gpuopt_draft_add_node(&file->at, number, point);
}

static void read_nodes_2(gpuopt_msh *file, bool parametric) {
  int64_t left = gpuopt_msh_text_size(file, "the number of nodes");
  for (gpuopt_msh_end_line(file); left > 0 && !failed(file); left--) {
    read_node(file, gpuopt_msh_size(file, "a node's number"));
    if (parametric) {
      const int64_t dimension = gpuopt_msh_int(file, "an entity's dimension");
      gpuopt_msh_int(file, "an entity's tag");
      for (int i = 0; dimension < 3 && i < dimension; i++) gpuopt_msh_real(file);
    }
    gpuopt_msh_end_record(file);
  }
}

static void read_node_block(gpuopt_msh *file) {
  const int64_t dimension = gpuopt_msh_int(file, "an entity's dimension") & 3;
  gpuopt_msh_int(file, "an entity's tag");
  const bool parametric = gpuopt_msh_int(file, "0 or 1, for parametric nodes") != 0;
  gpuopt_list numbers = {0};
  for (int64_t left = gpuopt_msh_size(file, "a number of nodes"); left > 0 && !failed(file); left--)
    gpuopt_list_push(file->at.draft, &numbers, gpuopt_msh_size(file, "a node's number"));
  for (int64_t i = 0; i < numbers.count && !failed(file); i++) {
    read_node(file, gpuopt_integers(&numbers)[i]);
    for (int extra = 0; parametric && extra < dimension; extra++) gpuopt_msh_real(file);
    gpuopt_msh_end_record(file);
  }
  gpuopt_host_free(file->at.draft->ctx, numbers.items);
}

static element_type look_up(const gpuopt_msh *file, int64_t type, int64_t number) {
  static const element_type types[] = {[1] = {1, 2}, {2, 3}, {2, 4}, {3, 4}, {3, 8}, [15] = {0, 1}};
  if (type >= 0 && type <= 15 && types[type].corners) return types[type];
  gpuopt_cursor_refuse(&file->at, GPUOPT_UNSUPPORTED,
                       "has element %lld of type %lld (%s); mesh with first-order triangles, quadrilaterals, "
                       "tetrahedra or hexahedra",
                       (long long)number, (long long)type,
                       type == 6   ? "a wedge"
                       : type == 7 ? "a pyramid"
                                   : "of a higher order, or unknown");
  return types[0];
}

/* Whether the element is there already, with these nodes. */
static bool is_repeated(const gpuopt_draft *draft, int64_t place, int corners, const int64_t *nodes) {
  if (place < 0 || draft->status) return false;
  const gpuopt_draft_element *element = (gpuopt_draft_element *)draft->elements.items + place;
  return element->corners == corners &&
         gpuopt_same_nodes(gpuopt_integers(&draft->corners) + element->first, nodes, corners);
}

/* Reads an element's nodes, and gives its place. */
static int64_t read_element(gpuopt_msh *file, int64_t number, element_type type, int64_t entity) {
  gpuopt_draft *draft = file->at.draft;
  int64_t nodes[8];
  for (int n = 0; n < type.corners; n++) nodes[n] = gpuopt_msh_size(file, "a node of an element");
  int64_t place = draft->repeats_cells ? gpuopt_numbering_find(&draft->element_keys, number) : -1;
  if (!is_repeated(draft, place, type.corners, nodes)) {
    place = draft->elements.count;
    gpuopt_draft_add_element(&file->at, number, entity, type.dimension, type.corners, nodes);
  }
  gpuopt_msh_end_record(file);
  return place;
}

/* A binary file gives the type and the number of tags once for a run of elements. */
static void read_elements_2(gpuopt_msh *file) {
  int64_t left = gpuopt_msh_text_size(file, "the number of elements"), run = 0, code = 0, tag_count = 0;
  for (gpuopt_msh_end_line(file); left > 0 && !failed(file); left--, run--) {
    while (file->at.binary && run == 0 && !failed(file)) {
      code = gpuopt_msh_int(file, "an element's type");
      run = gpuopt_msh_size(file, "a number of elements");
      tag_count = gpuopt_msh_size(file, "a number of tags");
    }
    const int64_t number = gpuopt_msh_size(file, "an element's number");
    if (!file->at.binary) {
      code = gpuopt_msh_int(file, "an element's type");
      tag_count = gpuopt_msh_size(file, "a number of tags");
    }
    const element_type type = look_up(file, code, number);
    int64_t tags[3] = {0}; /* the physical group, the entity, and any other */
    for (int64_t i = 0; i < tag_count && !failed(file); i++)
      tags[i < 2 ? i : 2] = gpuopt_msh_int(file, "a tag");
    const int64_t place = read_element(file, number, type, gpuopt_msh_key(type.dimension, tags[1]));
    if (tags[0]) gpuopt_msh_join_group(file, gpuopt_msh_key(type.dimension, tags[0]), place, place + 1);
  }
}

static void read_element_block(gpuopt_msh *file) {
  const int64_t dimension = gpuopt_msh_int(file, "an entity's dimension");
  const int64_t entity = gpuopt_msh_key(dimension, gpuopt_msh_int(file, "an entity's tag"));
  const int64_t code = gpuopt_msh_int(file, "an element's type"), first = file->at.draft->elements.count;
  for (int64_t left = gpuopt_msh_size(file, "a number of elements"); left > 0 && !failed(file); left--) {
    const int64_t number = gpuopt_msh_size(file, "an element's number");
    read_element(file, number, look_up(file, code, number), entity);
  }
  gpuopt_msh_join_entity(file, entity, first, file->at.draft->elements.count);
}

static void read_blocks(gpuopt_msh *file, void (*read_block)(gpuopt_msh *), const gpuopt_list *items) {
  int64_t left = gpuopt_msh_size(file, "the number of blocks");
  const long long stated = gpuopt_msh_size(file, "the section's count"), before = items->count;
  gpuopt_msh_size(file, "the least number"), gpuopt_msh_size(file, "the greatest number");
  for (; left > 0 && !failed(file); left--) read_block(file);
  if (items->count - before != stated)
    gpuopt_cursor_refuse(&file->at, GPUOPT_IO,
                         "ends a section of %lld items that states %lld; export the file again",
                         items->count - before, stated);
}

static bool is_word(const char *text, const char *word) {
  return strncasecmp(text, word, strlen(word)) == 0 && (unsigned char)text[strlen(word)] <= ' ';
}

static void skip_to(gpuopt_msh *file, const char *word) {
  const char *next = file->at.next;
  while ((next = memchr(next, '$', file->end - next)) && !is_word(next, word)) next++;
  file->at.next = next ? next : file->end;
}

static void read_section(gpuopt_msh *file, const char *name, const char *ending) {
  gpuopt_draft *draft = file->at.draft;
  const bool nodes = is_word(name, "$Nodes"), elements = is_word(name, "$Elements");
  const bool partitioned = is_word(name, "$PartitionedEntities");
  if (is_word(name, "$MeshFormat"))
    read_format(file);
  else if (!file->version && !is_word(name, "$Comments"))
    gpuopt_draft_refuse(draft, GPUOPT_UNSUPPORTED,
                        "does not start with $MeshFormat; export it as version 2.2 or 4.1");
  else if (is_word(name, "$PhysicalNames"))
    gpuopt_msh_read_names(file);
  else if (file->version == 2 && (nodes || is_word(name, "$ParametricNodes")))
    read_nodes_2(file, !nodes);
  else if (file->version == 2 && elements)
    draft->repeats_cells = true, read_elements_2(file);
  else if (nodes || elements)
    read_blocks(file, nodes ? read_node_block : read_element_block,
                nodes ? &draft->points : &draft->elements);
  else if (file->version == 4 && (partitioned || is_word(name, "$Entities")))
    gpuopt_msh_read_entities(file, partitioned);
  else
    skip_to(file, ending);
}

void gpuopt_msh_parse(gpuopt_draft *draft, const char *bytes, size_t nbytes) {
  gpuopt_msh file = {{draft, draft->path, bytes, bytes, false}, .end = bytes + nbytes};
  while (!draft->status && (file.at.next = after_space(file.at.next)) < file.end) {
    const char *name = file.at.next;
    const size_t length = after_word(name) - name;
    if (*name != '$' || length > WORD_SIZE) {
      gpuopt_cursor_expected(&file.at, "a $Section");
      break;
    }
    char ending[WORD_SIZE + 4];
    snprintf(ending, sizeof ending, "$End%.*s", (int)length - 1, name + 1);
    file.at.next += length;
    gpuopt_msh_end_line(&file);
    read_section(&file, name, ending);
    file.at.next = after_space(file.at.next);
    if (!is_word(file.at.next, ending)) gpuopt_cursor_expected(&file.at, ending);
    file.at.next = after_word(file.at.next);
  }
  gpuopt_msh_finish_groups(&file);
  gpuopt_draft_resolve(draft);
}

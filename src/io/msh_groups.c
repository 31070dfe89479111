/* Gmsh's physical groups, which become sets. */
#include "core/memory.h"
#include "io/msh.h"

#include <stdio.h>
#include <string.h>

static gpuopt_draft_set *group_of(gpuopt_msh *file, int64_t key) {
  const int64_t place = gpuopt_numbering_place(file->at.draft, &file->group_keys, key);
  if (place < file->groups.count) return place < 0 ? NULL : (gpuopt_draft_set *)file->groups.items + place;
  gpuopt_draft_set *group = gpuopt_list_extend(file->at.draft, &file->groups, 1, sizeof *group);
  if (group) *group = (gpuopt_draft_set){0};
  return group;
}

void gpuopt_msh_read_names(gpuopt_msh *file) {
  for (int64_t left = gpuopt_msh_text_size(file, "the number of names"); left > 0; left--) {
    const int64_t dimension = gpuopt_msh_text_size(file, "a group's dimension");
    const int64_t tag = gpuopt_msh_text_size(file, "a group's number");
    gpuopt_draft_set *group = group_of(file, gpuopt_msh_key(dimension, tag));
    if (!group) return;
    const char *name = file->at.next + strspn(file->at.next, " \t");
    const bool quoted = *name == '"';
    name += quoted;
    const size_t length = strcspn(name, quoted ? "\"\r\n" : " \t\r\n");
    if ((quoted && name[length] != '"') || length >= sizeof group->name) {
      gpuopt_cursor_expected(&file->at, "a name in quotes, of at most 255 bytes");
      return;
    }
    snprintf(group->name, sizeof group->name, "%.*s", (int)length, name);
    file->at.next = name + length + quoted;
    gpuopt_msh_end_line(file);
  }
}

/* Reads a count and as many tags, for `kept` if there is one. */
static void read_tags(gpuopt_msh *file, int per_item, gpuopt_list *kept) {
  for (int64_t left = per_item * gpuopt_msh_size(file, "a number of tags");
       left > 0 && !file->at.draft->status; left--) {
    const int64_t tag = gpuopt_msh_int(file, "a tag");
    if (kept) gpuopt_list_push(file->at.draft, kept, tag);
  }
}

/* An entity's box is not used, and that of an empty one may lie beyond the range of doubles. */
static void skip_real(gpuopt_msh *file) {
  const char *next = file->at.next;
  if (file->at.binary) {
    gpuopt_msh_int(file, "an entity's box"), gpuopt_msh_int(file, "an entity's box");
  } else {
    next += strspn(next, " \t");
    file->at.next = next + strcspn(next, " \t\r\n");
  }
}

static void read_entity(gpuopt_msh *file, int dimension, bool partitioned) {
  gpuopt_draft *draft = file->at.draft;
  const int64_t tag = gpuopt_msh_int(file, "an entity's tag");
  bool own_groups = true; /* a border between partitions lists those of the entity that it cuts */
  if (partitioned) {
    own_groups = gpuopt_msh_int(file, "a parent's dimension") == dimension;
    gpuopt_msh_int(file, "a parent's tag");
    read_tags(file, 1, NULL);
  }
  for (int i = 0; i < (dimension ? 6 : 3); i++) skip_real(file);
  read_tags(file, 1, own_groups ? &file->physicals : NULL);
  if (dimension) read_tags(file, 1, NULL);
  if (gpuopt_numbering_place(draft, &file->entity_keys, gpuopt_msh_key(dimension, tag)) !=
      file->entity_ends.count)
    gpuopt_cursor_refuse(&file->at, GPUOPT_IO, "defines entity %lld a second time; export the file again",
                         (long long)tag);
  gpuopt_list_push(draft, &file->entity_ends, file->physicals.count);
  gpuopt_msh_end_record(file);
}

void gpuopt_msh_read_entities(gpuopt_msh *file, bool partitioned) {
  if (file->at.draft->elements.count > 0)
    gpuopt_cursor_refuse(&file->at, GPUOPT_IO, "lists entities after $Elements; export the file again");
  if (partitioned) {
    gpuopt_msh_size(file, "the number of partitions");
    read_tags(file, 2, NULL);
  }
  int64_t counts[4];
  for (int dimension = 0; dimension < 4; dimension++)
    counts[dimension] = gpuopt_msh_size(file, "a number of entities");
  for (int dimension = 0; dimension < 4; dimension++)
    for (int64_t i = 0; i < counts[dimension] && !file->at.draft->status; i++)
      read_entity(file, dimension, partitioned);
}

void gpuopt_msh_join_group(gpuopt_msh *file, int64_t group, int64_t first, int64_t end) {
  gpuopt_draft_set *set = group_of(file, group);
  for (int64_t element = first; set && element < end; element++)
    gpuopt_list_push(file->at.draft, &set->elements, element);
}

void gpuopt_msh_join_entity(gpuopt_msh *file, int64_t entity, int64_t first, int64_t end) {
  const int64_t place = file->at.draft->status ? -1 : gpuopt_numbering_find(&file->entity_keys, entity);
  const int64_t *ends = gpuopt_integers(&file->entity_ends);
  for (int64_t i = place > 0 ? ends[place - 1] : 0; place >= 0 && i < ends[place]; i++)
    gpuopt_msh_join_group(file, gpuopt_msh_key(entity, gpuopt_integers(&file->physicals)[i]), first, end);
}

/* A group without a name goes by its number, and by its kind too where the number alone is ambiguous. */
static void name_group(const gpuopt_msh *file, int64_t key, char name[GPUOPT_NAME_SIZE]) {
  static const char *const kinds[] = {"point", "curve", "surface", "volume"};
  const gpuopt_draft_set *groups = file->groups.items;
  snprintf(name, GPUOPT_NAME_SIZE, "%lld", (long long)key / 4);
  int namesakes = gpuopt_draft_set_named(file->at.draft, name, false, false) != NULL;
  for (int dimension = 0; dimension < 4; dimension++) {
    const int64_t other = gpuopt_numbering_find(&file->group_keys, gpuopt_msh_key(dimension, key / 4));
    namesakes += other >= 0 && !*groups[other].name;
  }
  if (namesakes > 1) snprintf(name, GPUOPT_NAME_SIZE, "%s %lld", kinds[key & 3], (long long)key / 4);
}

static void add_set(gpuopt_draft *draft, const char *name, const gpuopt_list *elements) {
  gpuopt_draft_set *set = gpuopt_draft_set_named(draft, name, false, true);
  for (int64_t i = 0; set && i < elements->count; i++)
    gpuopt_list_push(draft, &set->elements, gpuopt_integers(elements)[i]);
}

void gpuopt_msh_finish_groups(gpuopt_msh *file) {
  gpuopt_draft *draft = file->at.draft;
  const gpuopt_draft_set *groups = file->groups.items;
  for (int64_t i = 0; i < file->groups.count; i++)
    if (*groups[i].name) add_set(draft, groups[i].name, &groups[i].elements);
  for (int64_t i = 0; i < file->groups.count; i++) {
    if (!*groups[i].name && !draft->status) {
      char name[GPUOPT_NAME_SIZE];
      name_group(file, gpuopt_integers(&file->group_keys.keys)[i], name);
      add_set(draft, name, &groups[i].elements);
    }
    gpuopt_host_free(draft->ctx, groups[i].elements.items);
  }
  gpuopt_numbering_free(draft->ctx, &file->entity_keys);
  gpuopt_numbering_free(draft->ctx, &file->group_keys);
  gpuopt_host_free(draft->ctx, file->entity_ends.items);
  gpuopt_host_free(draft->ctx, file->physicals.items);
  gpuopt_host_free(draft->ctx, file->groups.items);
}

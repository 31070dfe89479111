/* The inside of the reader of Gmsh's files. */
#ifndef GPUOPT_IO_MSH_H
#define GPUOPT_IO_MSH_H

#include "io/mesh_draft.h"

typedef struct gpuopt_msh {
  gpuopt_cursor at;
  const char *end;
  int version;     /* 2 or 4 */
  int size_nbytes; /* of a count or number in a binary file */
  gpuopt_numbering entity_keys;
  gpuopt_list entity_ends, physicals; /* each entity's physical groups follow the last one's */
  gpuopt_numbering group_keys;
  gpuopt_list groups; /* of gpuopt_draft_set, perhaps without names */
} gpuopt_msh;

/* These read a value as text or bytes, whichever the file has, and give 0 once the draft has failed. */
int64_t gpuopt_msh_int(gpuopt_msh *file, const char *what);
int64_t gpuopt_msh_size(gpuopt_msh *file, const char *what); /* not negative, and fit for a key */
double gpuopt_msh_real(gpuopt_msh *file);
/* The same for text in any file. */
int64_t gpuopt_msh_text_size(gpuopt_msh *file, const char *what);
/* Expects the end of a line, and passes it. The second does nothing in a binary file. */
void gpuopt_msh_end_line(gpuopt_msh *file);
void gpuopt_msh_end_record(gpuopt_msh *file);

/* The key of an entity or physical group. The sign of a tag only gives an orientation. */
static inline int64_t gpuopt_msh_key(int64_t dimension, int64_t tag) {
  return 4 * (tag < 0 ? -tag : tag) + (dimension & 3);
}

void gpuopt_msh_read_names(gpuopt_msh *file);
void gpuopt_msh_read_entities(gpuopt_msh *file, bool partitioned);
/* Put the elements from `first` on in a physical group, or in those of an entity. */
void gpuopt_msh_join_group(gpuopt_msh *file, int64_t group, int64_t first, int64_t end);
void gpuopt_msh_join_entity(gpuopt_msh *file, int64_t entity, int64_t first, int64_t end);
/* Turns the groups into the draft's sets, and frees what the file holds, also after a failure. */
void gpuopt_msh_finish_groups(gpuopt_msh *file);

#endif

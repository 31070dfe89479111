/* What a mesh file holds, gathered under the file's own numbers. The first failure sticks to the draft, so a
 * reader need only ask for the status in its loops. Lists grow with the data, never by a stated count. */
#ifndef GPUOPT_IO_MESH_DRAFT_H
#define GPUOPT_IO_MESH_DRAFT_H

#include "core/context.h"

#include <gpuopt/mesh.h>

#define GPUOPT_MESH_MAX_NBYTES ((size_t)1 << 36)

/* A key is a number from the file, with that of its Abaqus instance above these bits. */
enum { GPUOPT_KEY_BITS = 44, GPUOPT_NAME_SIZE = 256 };

static inline long long gpuopt_key_number(int64_t key) { return key & (((int64_t)1 << GPUOPT_KEY_BITS) - 1); }

typedef struct gpuopt_list {
  void *items;
  int64_t count, capacity;
} gpuopt_list;

/* The items of a list of int64_t. */
static inline int64_t *gpuopt_integers(const gpuopt_list *list) { return list->items; }

/* Gives keys the places 0, 1, ... There is no hash table while each key is one more than the last. */
typedef struct gpuopt_numbering {
  gpuopt_list keys;
  int *slots; /* 2^bits of them, each with a place plus 1, or 0 */
  int bits;
} gpuopt_numbering;

typedef struct gpuopt_draft_element {
  int64_t first; /* in the draft's corners */
  int entity;    /* elements of one entity face the same way */
  short dimension, corners;
} gpuopt_draft_element;

typedef struct gpuopt_draft_set {
  char name[GPUOPT_NAME_SIZE];
  gpuopt_list nodes, elements, faces; /* of places; a face has four, as in gpuopt_mesh_set */
  bool has_nodes, has_elements;       /* it was declared so, even if it is empty */
} gpuopt_draft_set;

typedef struct gpuopt_draft {
  gpuopt_context *ctx;
  const char *path;
  gpuopt_status status;
  gpuopt_numbering node_keys, element_keys, entity_keys, set_keys;
  gpuopt_list points;   /* three doubles each */
  gpuopt_list elements; /* of gpuopt_draft_element */
  gpuopt_list corners;  /* keys of nodes, and after gpuopt_draft_resolve their places */
  gpuopt_list sets;     /* of gpuopt_draft_set */
  int dimension;        /* the elements' highest */
  bool repeats_cells;   /* by the format's design */
} gpuopt_draft;

/* A place in a file, which ends with a zero. Messages give its line, or in a binary file its byte. */
typedef struct gpuopt_cursor {
  gpuopt_draft *draft;
  const char *path, *start, *next;
  bool binary;
} gpuopt_cursor;

void gpuopt_draft_free(gpuopt_draft *draft);
/* Fail, unless the draft already has, with a message that goes on after the file's name or the line. */
void gpuopt_draft_refuse(gpuopt_draft *draft, gpuopt_status status, const char *format, ...) GPUOPT_PRINTF(3);
void gpuopt_cursor_refuse(const gpuopt_cursor *at, gpuopt_status status, const char *format, ...)
    GPUOPT_PRINTF(3);
/* Says that the text at the cursor is not what was `wanted`, or that the file ends there. */
void gpuopt_cursor_expected(const gpuopt_cursor *at, const char *wanted);
/* These move on only if they succeed. An integer has at most 18 digits; a real may have Fortran's exponent.
 */
bool gpuopt_cursor_integer(gpuopt_cursor *at, int64_t *value);
bool gpuopt_cursor_real(gpuopt_cursor *at, double *value);

/* Appends `count` items with undefined contents, and gives the first, or NULL once the draft has failed. */
void *gpuopt_list_extend(gpuopt_draft *draft, gpuopt_list *list, int64_t count, size_t size);
void gpuopt_list_push(gpuopt_draft *draft, gpuopt_list *list, int64_t value);

/* -1 if the key has no place. */
int64_t gpuopt_numbering_find(const gpuopt_numbering *numbering, int64_t key);
/* The key's place, which is the next one if it is new, or -1 once the draft has failed. */
int64_t gpuopt_numbering_place(gpuopt_draft *draft, gpuopt_numbering *numbering, int64_t key);
void gpuopt_numbering_free(gpuopt_context *ctx, gpuopt_numbering *numbering);

/* These refuse a key that is taken. */
void gpuopt_draft_add_node(const gpuopt_cursor *at, int64_t key, const double point[3]);
void gpuopt_draft_add_element(const gpuopt_cursor *at, int64_t key, int64_t entity, int dimension,
                              int corners, const int64_t *nodes);
/* The set of that name, valid until another is made. NULL if there is none and it is not to be made, or after
 * a failure. A draft's calls all agree on `any_case`. */
gpuopt_draft_set *gpuopt_draft_set_named(gpuopt_draft *draft, const char *name, bool any_case, bool make);
/* In any order. */
bool gpuopt_same_nodes(const int64_t *first, const int64_t *second, int count);
/* Appends a face of 2 to 4 nodes to a list, in one form whichever way it turns. */
void gpuopt_draft_add_face(gpuopt_draft *draft, gpuopt_list *faces, int corners, const int64_t *nodes);
/* Follows the last node and element. Refuses an element with a node that is missing. */
void gpuopt_draft_resolve(gpuopt_draft *draft);

/* Makes the mesh of a resolved draft, whose contents it spoils. */
void gpuopt_draft_build(gpuopt_draft *draft, const gpuopt_mesh_placement *placement, gpuopt_grid **mesh);

/* The readers, which leave the draft resolved. */
bool gpuopt_msh_is_binary(const char *bytes);
void gpuopt_msh_parse(gpuopt_draft *draft, const char *bytes, size_t nbytes);
void gpuopt_inp_parse(gpuopt_draft *draft, const char *text);

#endif

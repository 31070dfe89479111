/* A local table's entries are registers for as long as its keys are known. Otherwise its integer keys become
 * a list: numbers or booleans, without holes, in a storage. A storage is a local array of each type, which
 * hold the elements' floats, integers and truths. */
#ifndef GPUOPT_LUA_COMPILER_LIST_H
#define GPUOPT_LUA_COMPILER_LIST_H

#include "state.h"

#define LIST_LANES 3
#define LIST_MAX_KEY GPUOPT_MAX_LOCAL_WORDS
/* Stands for the capacity of a storage whose list has no known bound, and bounds that list's length. All such
 * storages get the same capacity in the end. */
#define LIST_GROWING ((int64_t)1 << 30)
enum { NO_STORAGE = -1, INPUT_STORAGE = 0 };

int32_t list_new_storage(compiler *c);
/* A new table of the program's inputs. */
value list_of_inputs(compiler *c, int count);

/* Describes the integer keys as a list, with NO_STORAGE if they are entries. False if they cannot be one. */
bool list_describe(const object *o, list *description);
/* Makes a list without storage or elements start at `first`. Leaves others alone. */
void list_start_at(list *l, int64_t first);
/* Widens the kind and range of `element` to take in `v`. False if no list can hold both. */
bool list_admit(value *element, value v);

/* Writes the object's integer keys into a storage. list_describe must accept them. */
void list_write(compiler *c, const object *o, int32_t storage);
/* Turn entries into a list and back, if that is possible. */
bool list_gather(compiler *c, object *o, int64_t first_if_empty);
bool list_scatter(compiler *c, object *o);

/* The key must be in the list. */
value list_get(compiler *c, const list *l, integer key);
/* Replaces or appends an element. False, with nothing done, if that is not what the assignment does. */
bool list_set(compiler *c, object *o, integer key, value v);

#endif

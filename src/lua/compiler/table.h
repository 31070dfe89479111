/* Indexing, of any value. Where a result's type depends on the inputs, the other outcomes go to the site on
 * paths of their own; without a site they give up. */
#ifndef GPUOPT_LUA_COMPILER_TABLE_H
#define GPUOPT_LUA_COMPILER_TABLE_H

#include "flow.h"

value table_get(compiler *c, const site *to, value table, value key);
void table_set(compiler *c, const site *to, value table, value key, value v);
value table_length(compiler *c, value table);
/* Lua's `next`. Delivers its results. */
void table_next(compiler *c, const site *to, value table, value key);
/* The range of the number of turns that a loop over the table is likely to take; -1 if there is no telling.
 */
integer table_size(compiler *c, value table);

/* Goes on where the key is in the range, and gives it narrowed to that. Elsewhere the result is nil. */
integer table_within(compiler *c, const site *to, integer key, integer first, integer last);

#endif

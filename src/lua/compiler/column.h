/* Captured tables under computed indices. A column is a list of Lua values, laid out in the program's data.
 * Its tables are not followed until the function does so: row.x makes a column of every row's x, and row[j]
 * one of all their items. */
#ifndef GPUOPT_LUA_COMPILER_COLUMN_H
#define GPUOPT_LUA_COMPILER_COLUMN_H

#include "flow.h"

/* Each `table` is a VALUE_CAPTURED or a VALUE_ROW, and results are as for table_get. */
value column_index(compiler *c, const site *to, value table, integer key);
value column_field(compiler *c, const site *to, value row, value known_key);
value column_length(compiler *c, value row);
bool column_has_metatables(compiler *c, value row);
/* Refuses a table that has keys such as 0.5. */
void column_require_integer_keys(compiler *c, value table);

#endif

/* Grids, fields and regions as arguments and results. */
#ifndef GPUOPT_LUA_GRID_H
#define GPUOPT_LUA_GRID_H

#include "compile.h"
#include "options.h"

extern const handle_type grid_type;

/* The option `comm`. */
enum { GRID_WORLD, GRID_SELF };
extern const char *const grid_comms[];

/* Pushes a share of `grid`, or nil for NULL. */
void grid_push(script_call *call, gpuopt_grid *grid);
/* The grid at `index`, for work that is collective over it. `what` is as in handle_check. */
gpuopt_grid *grid_check(script_call *call, int index, const char *what);
/* Pushes and returns the array at `index`, or if that is nil, a new cell field. */
gpuopt_array *grid_push_output(script_call *call, gpuopt_grid *grid, int index);

/* Reads a box or a function. The engine call that takes the region must be followed by callback_check. */
gpuopt_region grid_read_region(script_call *call, int index, const char *what, const gpuopt_grid *grid,
                               compile_mode mode);

/* The function of position at `index`, for this grid's points. A `predicate` answers true or false. */
gpuopt_function grid_read_function(script_call *call, int index, const char *what, const gpuopt_grid *grid,
                                   bool predicate, compile_mode mode);

#endif

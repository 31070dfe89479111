/* What problems share with the solvers. */
#ifndef GPUOPT_LUA_SOLVER_H
#define GPUOPT_LUA_SOLVER_H

#include "options.h"

extern const handle_type stencil_type;

/* The entries for the gpuopt_solve_options that `record` has as its member `solve`. */
#define SOLVER_OPTIONS(record)                                                                               \
  {"tolerance", option_number, offsetof(record, solve.tolerance), .allowed = &range_share}, {                \
    .key = "max_iterations", .read = option_int, .offset = offsetof(record, solve.max_iterations)            \
  }

#endif

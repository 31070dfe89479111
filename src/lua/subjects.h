/* What each file of the binding adds to the module. module.c lists them all. */
#ifndef GPUOPT_LUA_SUBJECTS_H
#define GPUOPT_LUA_SUBJECTS_H

#include "handle.h"

/* Any member may be NULL. */
typedef struct subject {
  const char *table;               /* `functions` go in gpuopt[table], or without one in gpuopt itself */
  const binding *functions;        /* for scripts */
  const binding *internals;        /* for the embedded Lua modules alone, as "gpuopt.internal" */
  const handle_type *const *types; /* ends with NULL */
} subject;

extern const subject array_subject, checkpoint_subject, comm_subject, context_subject, copula_subject,
    de_subject, grid_subject, internal_subject, io_subject, mma_subject, shaping_subject, solver_subject,
    stl_subject, topopt_subject;

#endif

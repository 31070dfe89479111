/* A hook for the Lua module, called before `require` makes a context. In the libraries it does nothing. */
#ifndef GPUOPT_LUA_LAUNCHER_H
#define GPUOPT_LUA_LAUNCHER_H

#include <gpuopt/core.h>

/* If a launcher started this process and the host has not started MPI, starts it, arranges to end it when the
 * process exits, and sets the options by which a context takes part in the job. */
void launcher_join(gpuopt_context_options *options);

#endif

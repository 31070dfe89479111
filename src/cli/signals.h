/* What signals do. */
#ifndef GPUOPT_CLI_SIGNALS_H
#define GPUOPT_CLI_SIGNALS_H

#include <gpuopt/core.h>

#include <lua.h>

/* SIGINT, SIGTERM and SIGUSR1 request a stop. After SIGINT or SIGTERM the process ends if the signal comes
 * again, or if a few seconds pass and the script has never asked whether to stop. */
void signals_request_stop(gpuopt_context *ctx);

/* Whether SIGINT or SIGTERM has come. */
bool signals_asked_to_end(void);

/* For the prompt: SIGINT raises an error in the running statement, and a second one ends the process. */
void signals_interrupt_lua(lua_State *L);

/* No handler uses the context or the Lua state after this. */
void signals_restore(void);

#endif

/* Runs the script in argv[1], with the arguments after it. */
#include <gpuopt/lua.h>

#include <stdio.h>

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  gpuopt_context *ctx;
  struct lua_State *L = NULL;
  gpuopt_status status = gpuopt_context_new(NULL, &ctx);
  if (status == GPUOPT_OK) status = gpuopt_lua_new(ctx, &L);
  if (status == GPUOPT_OK) status = gpuopt_lua_run_file(L, argv[1], argc - 2, (const char *const *)argv + 2);
  if (status != GPUOPT_OK) fprintf(stderr, "%s\n", gpuopt_context_message(ctx));
  gpuopt_lua_close(L);
  gpuopt_context_release(ctx);
  return status != GPUOPT_OK;
}

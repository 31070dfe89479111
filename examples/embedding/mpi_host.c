/* An MPI program that splits its ranks into two teams. Each rank hands a buffer of its own to a script, which
 * fits a line to the team's measurements and leaves the residuals in that buffer.
 *
 *   mpirun -n 4 build/mpi_host fit_line.lua
 */
#include <gpuopt/buffer.h>
#include <gpuopt/lua.h>

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

enum { TEAMS = 2, COUNT = 16 };

/* Runs the script with the buffer as the global `measured`, and reads the global `line`. */
static gpuopt_status run_script(gpuopt_context *ctx, const char *script, const gpuopt_buffer *buffer,
                                double line[2]) {
  struct lua_State *L;
  gpuopt_array *measured = NULL, *result = NULL;
  gpuopt_status status = gpuopt_lua_new(ctx, &L);
  if (status == GPUOPT_OK) status = gpuopt_array_wrap(ctx, buffer, &measured);
  if (status == GPUOPT_OK) status = gpuopt_lua_set_array(L, "measured", measured);
  if (status == GPUOPT_OK) status = gpuopt_lua_run_file(L, script, 0, NULL);
  if (status == GPUOPT_OK) status = gpuopt_lua_get_array(L, "line", &result);
  if (status == GPUOPT_OK) status = gpuopt_array_read(result, 0, 2, line);
  gpuopt_array_release(result);
  gpuopt_array_release(measured);
  gpuopt_lua_close(L);
  return status;
}

static void work(MPI_Comm comm, int team, const char *script) {
  int rank;
  MPI_Comm_rank(comm, &rank);
  double values[COUNT], line[2];
  for (int i = 0; i < COUNT; i++) values[i] = 5 + (team + 1) * (rank * COUNT + i);
  const gpuopt_buffer buffer = {.data = values, .dtype = GPUOPT_F64, .ndim = 1, .shape = {COUNT}};

  gpuopt_context *ctx;
  gpuopt_status status = gpuopt_context_new(&(gpuopt_context_options){.mpi_comm = &comm}, &ctx);
  if (status == GPUOPT_OK) status = run_script(ctx, script, &buffer, line);
  if (status == GPUOPT_OK) {
    double squares = 0;
    for (int i = 0; i < COUNT; i++) squares += values[i] * values[i];
    printf("team %d, rank %d of %d: %.3f + %.3f t, squared residuals %.3f\n", team, rank,
           gpuopt_comm_ranks(ctx), line[0], line[1], squares);
  } else {
    /* A script may fail on one rank alone, while the others wait for it. */
    fprintf(stderr, "%s\n", gpuopt_context_message(ctx));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  gpuopt_context_release(ctx);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: mpi_host script.lua\n", stderr);
    return EXIT_FAILURE;
  }
  int provided, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, rank % TEAMS, rank, &comm);
  work(comm, rank % TEAMS, argv[1]);
  MPI_Comm_free(&comm);
  /* MPICH 4.0 over TCP can hang if one rank starts to finalize while another is still in a call. */
  MPI_Barrier(MPI_COMM_WORLD);
  (void)thrd_sleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
  MPI_Finalize();
  return EXIT_SUCCESS;
}

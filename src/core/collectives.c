/* The public collective operations, which check that the ranks ask for the same thing before data moves. */
#include "core/internal.h"

#include <inttypes.h>
#include <string.h>

int gpuopt_comm_rank(const gpuopt_context *ctx) { return ctx->world.rank; }
int gpuopt_comm_ranks(const gpuopt_context *ctx) { return ctx->world.ranks; }

/* Since all ranks then have the same arguments, later checks of them fail on all or none. */
static gpuopt_status check_same_call(gpuopt_context *ctx, const char *name, int64_t size, int choice) {
  const uint64_t call[3] = {gpuopt_hash_text(name), (uint64_t)size, (uint64_t)choice};
  if (gpuopt_comm_same(&ctx->world, call, sizeof call)) return GPUOPT_OK;
  return gpuopt_fail(ctx, GPUOPT_INVALID,
                     "comm:%s: the ranks differ in the call, its size (%" PRId64 " here), operation or root; "
                     "make the same call on every rank",
                     name, size);
}

gpuopt_status gpuopt_comm_barrier(gpuopt_context *ctx) { return check_same_call(ctx, "barrier", 0, 0); }

/* MPI's own reduction promises no order, so every rank gathers the others' values, a bufferful at a time. */
static void reduce_in_rank_order(gpuopt_context *ctx, double *values, int64_t count,
                                 gpuopt_reduction operation) {
  const int ranks = ctx->world.ranks;
  const int64_t most = (int64_t)(GPUOPT_LINK_LANES * GPUOPT_LINK_PIECE / sizeof *values) / ranks;
  double *all = (double *)ctx->link.staging;
  for (int64_t done = 0; done < count; done += most) {
    const int64_t piece = count - done < most ? count - done : most;
    double *mine = values + done;
    gpuopt_link_allgather(&ctx->link, mine, (size_t)piece * sizeof *mine, all);
    memcpy(mine, all, (size_t)piece * sizeof *mine);
    for (int rank = 1; rank < ranks; rank++)
      for (int64_t i = 0; i < piece; i++)
        mine[i] = gpuopt_reduce_pair(operation, mine[i], all[rank * piece + i]);
  }
}

gpuopt_status gpuopt_comm_allreduce(gpuopt_context *ctx, double *values, int64_t count,
                                    gpuopt_reduction operation) {
  const gpuopt_status status = check_same_call(ctx, "allreduce", count, (int)operation);
  if (status != GPUOPT_OK) return status;
  if (count < 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "comm:allreduce: count is %" PRId64 "; use 0 or more", count);
  if ((unsigned)operation > GPUOPT_MAX)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "comm:allreduce: operation is %d; use sum, min or max",
                       (int)operation);
  if (ctx->world.ranks > 1) reduce_in_rank_order(ctx, values, count, operation);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_comm_broadcast(gpuopt_context *ctx, void *data, size_t nbytes, int root) {
  const gpuopt_status status = check_same_call(ctx, "broadcast", (int64_t)nbytes, root);
  if (status != GPUOPT_OK) return status;
  if (root < 0 || root >= ctx->world.ranks)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "comm:broadcast: root is %d; use a rank from 0 to %d", root,
                       ctx->world.ranks - 1);
  gpuopt_comm_spread(&ctx->world, data, nbytes, root);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_comm_allgather(gpuopt_context *ctx, const void *mine, size_t nbytes, void *all) {
  const gpuopt_status status = check_same_call(ctx, "allgather", (int64_t)nbytes, 0);
  if (status != GPUOPT_OK || nbytes == 0) return status;
  gpuopt_comm *world = &ctx->world;
  memmove((char *)all + (size_t)world->rank * nbytes, mine, nbytes);
  if (world->ranks > 1 && (size_t)world->ranks * nbytes <= INT32_MAX)
    gpuopt_link_allgather(&ctx->link, MPI_IN_PLACE, nbytes, all);
  else
    for (int rank = 0; rank < world->ranks; rank++)
      gpuopt_comm_spread(world, (char *)all + (size_t)rank * nbytes, nbytes, rank);
  return GPUOPT_OK;
}

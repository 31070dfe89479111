/* The execution policy: which device a new object gets. */
#include "core/internal.h"
#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

typedef enum policy_kind { POLICY_AUTO, POLICY_CPU, POLICY_CUDA, POLICY_METAL } policy_kind;

enum { BY_LOCAL_RANK = -1, MAX_INDEX_DIGITS = 6 };

typedef struct policy {
  policy_kind kind;
  int gpu; /* an index, or BY_LOCAL_RANK */
} policy;

static gpuopt_status parse_policy(gpuopt_context *ctx, const char *exec, const char *operation,
                                  policy *result) {
  static const char *const names[] = {"auto", "cpu", "cuda", "metal"};
  for (policy_kind kind = POLICY_AUTO; kind <= POLICY_METAL; kind++) {
    *result = (policy){kind, BY_LOCAL_RANK};
    if (strcmp(exec, names[kind]) == 0) return GPUOPT_OK;
  }
  const size_t digits = strncmp(exec, "cuda:", 5) == 0 ? strspn(exec + 5, "0123456789") : 0;
  if (digits == 0 || digits > MAX_INDEX_DIGITS || exec[5 + digits])
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: exec is \"%s\"; use \"auto\", \"cpu\", \"cuda\", \"cuda:N\" or \"metal\"",
                       operation, exec);
  *result = (policy){POLICY_CUDA, (int)strtol(exec + 5, NULL, 10)};
  return GPUOPT_OK;
}

/* Ranks may be numbered differently from GPUs, or each see only their own, so the GPUs say who shares one. */
static void count_sharers(gpuopt_comm *comm, gpuopt_device *gpu) {
  if (comm->ranks == 1 || !gpu->backend->identity) return;
  const uint64_t mine = gpu->backend->identity(gpu->queue);
  const uint64_t *identities = gpuopt_comm_records(comm, &mine, sizeof mine);
  gpu->sharers = 0;
  for (int rank = 0; rank < comm->ranks; rank++) gpu->sharers += identities[rank] == mine;
}

/* Collective. Gives every rank a GPU that works, or fails on all. */
static gpuopt_status take_gpu(gpuopt_comm *comm, int index, const char *operation, gpuopt_device **gpu) {
  gpuopt_context *ctx = comm->ctx;
  const int count = gpuopt_devices_count_gpus(ctx);
  if (index == BY_LOCAL_RANK && ctx->hosts_gpu) index = (int)(ctx->hosts_gpu - ctx->gpus);
  if (index == BY_LOCAL_RANK) index = count > 0 ? ctx->local_rank % count : 0;
  gpuopt_status status = gpuopt_devices_open_gpu(ctx, index, operation, gpu);
  if (status == GPUOPT_OK && (status = gpuopt_device_status(*gpu)) != GPUOPT_OK)
    gpuopt_set_message(ctx, "%s: %s", operation, ctx->message);
  status = gpuopt_comm_agree(comm, status);
  if (status == GPUOPT_OK) count_sharers(comm, *gpu);
  return status;
}

/* The warning keeps the last message's reason, but not the remedy that follows it. */
static gpuopt_device *fall_back(gpuopt_comm *comm) {
  gpuopt_context *ctx = comm->ctx;
  if (!ctx->fallback_announced && comm->rank == 0)
    gpuopt_warn(ctx, "%.*s; going on with the CPU", (int)strcspn(ctx->message, ";"), ctx->message);
  ctx->fallback_announced = true;
  return &ctx->host;
}

static gpuopt_device *choose_automatically(gpuopt_comm *comm, gpuopt_demand demand) {
  gpuopt_context *ctx = comm->ctx;
  if (!gpuopt_comm_all(comm, demand.gpu_pays)) return &ctx->host;
  if (gpuopt_comm_all(comm, gpuopt_devices_count_gpus(ctx) == 0)) return &ctx->host;
  gpuopt_device *gpu = NULL;
  gpuopt_status status = take_gpu(comm, BY_LOCAL_RANK, demand.operation, &gpu);
  if (status == GPUOPT_OK)
    status = gpuopt_comm_agree(comm, gpuopt_memory_require(gpu, (double)demand.nbytes, demand.operation));
  if (status == GPUOPT_OK) return gpu;
  return fall_back(comm);
}

gpuopt_status gpuopt_device_choose(gpuopt_comm *comm, const char *exec, gpuopt_demand demand,
                                   gpuopt_device **device) {
  gpuopt_context *ctx = comm->ctx;
  *device = NULL;
  if (!exec) exec = ctx->exec;
  policy wanted;
  gpuopt_status status = gpuopt_comm_agree(comm, parse_policy(ctx, exec, demand.operation, &wanted));
  if (status != GPUOPT_OK) return status;
  if (!gpuopt_comm_same(comm, &wanted.kind, sizeof wanted.kind))
    return gpuopt_fail(ctx, GPUOPT_INVALID,
                       "%s: exec is \"%s\" here but not on every rank; give all the same", demand.operation,
                       exec);

  gpuopt_device *chosen = &ctx->host;
  if (wanted.kind == POLICY_AUTO) chosen = choose_automatically(comm, demand);
  if (wanted.kind == POLICY_CUDA) status = take_gpu(comm, wanted.gpu, demand.operation, &chosen);
  if (wanted.kind == POLICY_METAL)
    status = gpuopt_fail(ctx, GPUOPT_UNAVAILABLE, "%s: metal is unavailable: there is no Metal backend yet",
                         demand.operation);
  if (status != GPUOPT_OK) return gpuopt_fail(ctx, status, "%s; use exec \"auto\" or \"cpu\"", ctx->message);
  *device = chosen;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_device_attempt(gpuopt_device *home, const char *exec, gpuopt_demand demand,
                                    gpuopt_attempt *attempt, void *user) {
  gpuopt_context *ctx = home->ctx;
  const bool automatic = strcmp(exec ? exec : ctx->exec, "auto") == 0;
  if (automatic && home != &ctx->host) return attempt(user, home);
  gpuopt_device *device;
  gpuopt_status status = gpuopt_device_choose(&ctx->self, exec, demand, &device);
  if (status != GPUOPT_OK) return status;
  status = gpuopt_comm_agree(&ctx->self, attempt(user, device));
  if (!automatic || device == &ctx->host || (status != GPUOPT_DEVICE && status != GPUOPT_MEMORY))
    return status;
  return attempt(user, fall_back(&ctx->self));
}

gpuopt_status gpuopt_context_set_exec(gpuopt_context *ctx, const char *exec) {
  gpuopt_device *device;
  const gpuopt_status status =
      gpuopt_device_choose(&ctx->world, exec, (gpuopt_demand){.operation = "execution policy"}, &device);
  if (status == GPUOPT_OK && exec) memmove(ctx->exec, exec, strlen(exec) + 1);
  return status;
}

const char *gpuopt_context_exec(const gpuopt_context *ctx) { return ctx->exec; }

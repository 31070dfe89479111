/* A round turns a circle of islands: island i gets the packet of island i - shift. A rank's islands are an
 * arc of the circle, so two ranks trade at most one run of packets each way, and both can work it out. */
#include "de/migration.h"

#include "common/peer.h"
#include "common/philox.h"
#include "core/mail.h"
#include "core/memory.h"

enum { ROUNDS_PER_GLOBAL_ROUND = 4 };
/* Apart from the streams that members draw from. */
#define SHIFT_STREAM UINT64_MAX

typedef struct turn {
  const int64_t *starts; /* of the ranks' arcs; NULL if nothing moves */
  int64_t shift;
} turn;

/* Packets that lie side by side here and on one other rank, or twice here. */
typedef struct run {
  int rank;
  size_t here, there, nbytes; /* offsets within the two ranks' boxes */
} run;

struct gpuopt_migration {
  gpuopt_object object;
  gpuopt_migration_plan plan; /* with the strategy in use */
  size_t box_nbytes;
  char *outbox, *inbox;        /* device */
  char *earlier_inbox;         /* device; overlapped rounds fill one inbox while the other is read */
  char *departures, *arrivals; /* host copies of the boxes, where messages cannot use those themselves */
  gpuopt_mail *mail;
  turn under_way;
  int64_t exchanges, bytes_sent;
  int64_t
      *node_starts; /* hierarchical: the circle of this node, in which other nodes' ranks have no islands */
  bool has_lone_island; /* on some node */
  void **outboxes;      /* direct: the other ranks', mapped */
};

/* Routes */

static turn turn_of(const gpuopt_migration *migration, int64_t round) {
  const gpuopt_migration_plan *plan = &migration->plan;
  const bool local = plan->strategy == GPUOPT_DE_HIERARCHICAL && round % ROUNDS_PER_GLOBAL_ROUND != 0;
  if (local && migration->has_lone_island) return (turn){0};
  const int64_t *starts = local ? migration->node_starts : plan->starts;
  const int64_t islands = starts[plan->comm->ranks];
  if (plan->topology == GPUOPT_DE_RING || islands <= 2) return (turn){starts, 1};
  const uint64_t bits = gpuopt_philox(plan->seed, (uint64_t)round, SHIFT_STREAM).low;
  return (turn){starts, 1 + (int64_t)(bits % (uint64_t)(islands - 1))};
}

/* Steps from a zeroed run through those that this rank sends, or receives. False after the last. */
static bool next_run(const gpuopt_migration *migration, turn route, bool sending, run *packets) {
  const size_t packet = migration->plan.packet_nbytes, here = packets->here + packets->nbytes;
  if (here == migration->box_nbytes) return false;
  const gpuopt_comm *comm = migration->plan.comm;
  const int64_t islands = route.starts[comm->ranks],
                mine = route.starts[comm->rank] + (int64_t)(here / packet);
  const int64_t other = (mine + (sending ? route.shift : islands - route.shift)) % islands;
  int rank = 0;
  while (route.starts[rank + 1] <= other) rank++;
  const size_t left_here = migration->box_nbytes - here;
  const size_t left_there = (size_t)(route.starts[rank + 1] - other) * packet;
  *packets = (run){rank, here, (size_t)(other - route.starts[rank]) * packet,
                   left_here < left_there ? left_here : left_there};
  return true;
}

/* Setting up */

static void unmap_outboxes(gpuopt_migration *migration) {
  gpuopt_device *device = migration->plan.device;
  for (int rank = 0; migration->outboxes && rank < migration->plan.comm->ranks; rank++) {
    if (migration->outboxes[rank]) device->backend->peer->unmap(device->queue, migration->outboxes[rank]);
    migration->outboxes[rank] = NULL;
  }
}

static void destroy(void *object) {
  gpuopt_migration *migration = object;
  gpuopt_context *ctx = migration->object.ctx;
  gpuopt_migration_settle(migration); /* nothing to do, unless the caller forgot: MPI still has the buffers */
  unmap_outboxes(migration);
  gpuopt_host_free(ctx, migration->outboxes);
  gpuopt_host_free(ctx, migration->node_starts);
  gpuopt_mail_free(migration->mail);
  gpuopt_host_free(ctx, migration->arrivals);
  gpuopt_host_free(ctx, migration->departures);
  gpuopt_block_free(migration->plan.device, migration->earlier_inbox);
  gpuopt_block_free(migration->plan.device, migration->inbox);
  gpuopt_block_free(migration->plan.device, migration->outbox);
}

static bool allocate_device_box(gpuopt_migration *migration, char **box) {
  /* A rank without islands has boxes too, as a NULL inbox has a meaning. */
  *box = gpuopt_block_allocate(migration->plan.device, migration->box_nbytes > 0 ? migration->box_nbytes : 8);
  return *box != NULL;
}

static bool allocate_host_box(gpuopt_migration *migration, char **box) {
  *box = gpuopt_host_allocate(migration->object.ctx, migration->box_nbytes, 1);
  return *box != NULL;
}

static bool allocate(gpuopt_migration *migration) {
  const gpuopt_migration_plan *plan = &migration->plan;
  gpuopt_context *ctx = migration->object.ctx;
  const size_t ranks = (size_t)plan->comm->ranks;
  const bool overlapped = plan->strategy == GPUOPT_DE_OVERLAPPED,
             remote = !plan->device->backend->host_memory;
  if (!allocate_device_box(migration, &migration->outbox) ||
      !allocate_device_box(migration, &migration->inbox))
    return false;
  if (overlapped && !allocate_device_box(migration, &migration->earlier_inbox)) return false;
  if (ranks > 1 && (remote || overlapped) && !allocate_host_box(migration, &migration->departures))
    return false;
  if (ranks > 1 && remote && !allocate_host_box(migration, &migration->arrivals)) return false;
  migration->mail = gpuopt_mail_new(plan->comm);
  if (migration->mail) migration->node_starts = gpuopt_host_allocate(ctx, ranks + 1, sizeof(int64_t));
  if (migration->node_starts) migration->outboxes = gpuopt_host_allocate(ctx, ranks, sizeof(void *));
  return migration->outboxes != NULL;
}

static void find_node(gpuopt_migration *migration) {
  gpuopt_comm *comm = migration->plan.comm;
  const int64_t *starts = migration->plan.starts;
  const uint64_t mine = gpuopt_mail_machine(comm);
  const uint64_t *machines = gpuopt_comm_records(comm, &mine, sizeof mine);
  int64_t islands = 0;
  for (int rank = 0; rank < comm->ranks; rank++) {
    if (machines[rank] == mine) islands += starts[rank + 1] - starts[rank];
    migration->node_starts[rank + 1] = islands;
  }
  migration->has_lone_island = !gpuopt_comm_all(comm, islands != 1);
}

/* NULL, or the same reason on every rank why devices cannot copy from each other. */
static const char *map_outboxes(gpuopt_migration *migration) {
  gpuopt_comm *comm = migration->plan.comm;
  gpuopt_device *device = migration->plan.device;
  const gpuopt_peer_backend *peer = device->backend->peer;
  if (!peer)
    return device->backend->host_memory ? "the islands are on the CPU" : "the devices share no memory";
  if (comm->ranks == 1) return NULL;
  const uint64_t machine = gpuopt_mail_machine(comm);
  if (!gpuopt_comm_same(comm, &machine, sizeof machine)) return "the ranks are on several nodes";
  gpuopt_peer_handle mine;
  if (!gpuopt_comm_all(comm, peer->share(device->queue, migration->outbox, &mine)))
    return "a GPU's memory cannot be shared between processes";
  const gpuopt_peer_handle *handles = gpuopt_comm_records(comm, &mine, sizeof mine);
  bool mapped = true;
  for (int rank = 0; mapped && rank < comm->ranks; rank++) {
    if (rank == comm->rank) continue;
    migration->outboxes[rank] = peer->map(device->queue, &handles[rank]);
    mapped = migration->outboxes[rank] != NULL;
  }
  return gpuopt_comm_all(comm, mapped) ? NULL : "a GPU cannot reach another rank's memory";
}

static void connect_devices(gpuopt_migration *migration) {
  const char *obstacle = map_outboxes(migration);
  if (!obstacle) return;
  unmap_outboxes(migration);
  migration->plan.strategy = GPUOPT_DE_STAGED;
  const gpuopt_comm *comm = migration->plan.comm;
  if (comm->ranks > 1 && comm->rank == 0)
    gpuopt_warn(comm->ctx, "de: migration is staged through host memory, not direct, because %s", obstacle);
}

static gpuopt_status create(const gpuopt_migration_plan *plan, gpuopt_migration **migration) {
  const gpuopt_comm *comm = plan->comm;
  const int64_t islands = plan->starts[comm->rank + 1] - plan->starts[comm->rank];
  const double nbytes = (double)islands * (double)plan->packet_nbytes;
  if (comm->ranks > 1 && nbytes > (double)GPUOPT_MAX_MESSAGE)
    return gpuopt_fail(comm->ctx, GPUOPT_INVALID,
                       "de: a rank's migrants take %.3g bytes, more than 16 GiB; lower the migration's size",
                       nbytes);
  *migration = gpuopt_object_new(comm->ctx, sizeof **migration, destroy);
  if (!*migration) return GPUOPT_MEMORY;
  (*migration)->plan = *plan;
  (*migration)->box_nbytes = (size_t)islands * plan->packet_nbytes;
  return allocate(*migration) ? GPUOPT_OK : GPUOPT_MEMORY;
}

gpuopt_status gpuopt_migration_new(const gpuopt_migration_plan *plan, gpuopt_migration **migration) {
  gpuopt_migration *made = *migration = NULL;
  const gpuopt_status status = gpuopt_comm_agree(plan->comm, create(plan, &made));
  if (status != GPUOPT_OK) {
    gpuopt_migration_release(made);
    return status;
  }
  if (plan->strategy == GPUOPT_DE_HIERARCHICAL) find_node(made);
  if (plan->strategy == GPUOPT_DE_DIRECT) connect_devices(made);
  *migration = made;
  return GPUOPT_OK;
}

void gpuopt_migration_release(gpuopt_migration *migration) { gpuopt_object_release(migration); }

/* Exchanges */

/* Copies the runs that need no message, and posts the messages for the others. */
static void start_round(gpuopt_migration *migration, turn route) {
  const gpuopt_device *device = migration->plan.device;
  const int me = migration->plan.comm->rank;
  const bool direct = migration->plan.strategy == GPUOPT_DE_DIRECT;
  char *arrivals = migration->arrivals ? migration->arrivals : migration->inbox;
  for (run in = {0}; next_run(migration, route, false, &in);) {
    const char *outbox = in.rank == me ? migration->outbox : migration->outboxes[in.rank];
    if (outbox)
      device->backend->copy(device->queue, migration->inbox + in.here, outbox + in.there, in.nbytes);
    else
      gpuopt_mail_receive(migration->mail, in.rank, arrivals + in.here, in.nbytes);
  }
  char *departures = migration->departures ? migration->departures : migration->outbox;
  for (run out = {0}; next_run(migration, route, true, &out);) {
    if (out.rank == me) continue;
    migration->bytes_sent += (int64_t)out.nbytes;
    if (direct) continue;
    if (migration->departures)
      device->backend->download(device->queue, departures + out.here, migration->outbox + out.here,
                                out.nbytes);
    gpuopt_mail_send(migration->mail, out.rank, departures + out.here, out.nbytes);
  }
  if (!direct) migration->under_way = route;
}

void gpuopt_migration_settle(gpuopt_migration *migration) {
  if (!migration || !migration->under_way.starts) return;
  const gpuopt_device *device = migration->plan.device;
  gpuopt_mail_complete(migration->mail);
  for (run in = {0}; migration->arrivals && next_run(migration, migration->under_way, false, &in);)
    if (in.rank != migration->plan.comm->rank)
      device->backend->upload(device->queue, migration->inbox + in.here, migration->arrivals + in.here,
                              in.nbytes);
  migration->under_way = (turn){0};
}

static gpuopt_status agree_on_devices(const gpuopt_migration *migration) {
  return gpuopt_comm_agree(migration->plan.comm, gpuopt_device_status(migration->plan.device));
}

/* No rank returns before the work queued on every rank's device is done. */
static gpuopt_status meet(const gpuopt_migration *migration) {
  const gpuopt_device *device = migration->plan.device;
  if (migration->plan.comm->ranks > 1) device->backend->wait(device->queue);
  return agree_on_devices(migration);
}

/* Outboxes are read once all are full, and are filled again or freed only when all have been read. */
static gpuopt_status exchange_directly(gpuopt_migration *migration, turn route) {
  const gpuopt_status status = meet(migration);
  if (status != GPUOPT_OK) return status;
  start_round(migration, route);
  return meet(migration);
}

static gpuopt_status exchange_staged(gpuopt_migration *migration, turn route) {
  if (route.starts) start_round(migration, route);
  gpuopt_migration_settle(migration);
  return agree_on_devices(migration);
}

/* News of a failure travels with the packets, so that no rank waits for another to reach this round. */
static gpuopt_status exchange_overlapped(gpuopt_migration *migration, turn route) {
  const gpuopt_device *device = migration->plan.device;
  gpuopt_migration_settle(migration);
  if (!gpuopt_mail_complete(migration->mail)) return agree_on_devices(migration);
  char *filled = migration->inbox;
  migration->inbox = migration->earlier_inbox;
  migration->earlier_inbox = filled;
  start_round(migration, route);
  gpuopt_mail_report(migration->mail, device->backend->failure(device->queue) != NULL);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_migration_exchange(gpuopt_migration *migration, int64_t round, const void **inbox) {
  const turn route = turn_of(migration, round);
  const gpuopt_de_strategy strategy = migration->plan.strategy;
  const gpuopt_status status = strategy == GPUOPT_DE_OVERLAPPED ? exchange_overlapped(migration, route)
                               : strategy == GPUOPT_DE_DIRECT   ? exchange_directly(migration, route)
                                                                : exchange_staged(migration, route);
  *inbox = NULL;
  if (status != GPUOPT_OK || !route.starts) return status;
  if (strategy != GPUOPT_DE_OVERLAPPED)
    *inbox = migration->inbox;
  else if (migration->exchanges > 0)
    *inbox = migration->earlier_inbox;
  migration->exchanges++;
  return GPUOPT_OK;
}

void *gpuopt_migration_outbox(gpuopt_migration *migration) { return migration->outbox; }

void *gpuopt_migration_in_flight(gpuopt_migration *migration) {
  gpuopt_migration_settle(migration);
  return migration->plan.strategy == GPUOPT_DE_OVERLAPPED && migration->exchanges > 0 ? migration->inbox
                                                                                      : NULL;
}

void *gpuopt_migration_expect(gpuopt_migration *migration) {
  migration->exchanges = 1;
  return gpuopt_migration_in_flight(migration);
}

int64_t gpuopt_migration_bytes_sent(const gpuopt_migration *migration) { return migration->bytes_sent; }

const char *gpuopt_migration_strategy(const gpuopt_migration *migration) {
  static const char *const names[] = {[GPUOPT_DE_DIRECT] = "direct",
                                      [GPUOPT_DE_STAGED] = "staged",
                                      [GPUOPT_DE_OVERLAPPED] = "overlapped",
                                      [GPUOPT_DE_HIERARCHICAL] = "hierarchical"};
  return names[migration->plan.strategy];
}

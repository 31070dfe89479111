/* Carries one packet from every island to another, over ranks and devices. It does not look inside packets.
 */
#ifndef GPUOPT_DE_MIGRATION_H
#define GPUOPT_DE_MIGRATION_H

#include "core/comm.h"

#include <gpuopt/de.h>

typedef struct gpuopt_migration gpuopt_migration;

typedef struct gpuopt_migration_plan {
  gpuopt_comm *comm;
  gpuopt_device *device;
  const int64_t *starts; /* borrowed: rank r has the islands [starts[r], starts[r + 1]), maybe none; two or
                            more in all */
  size_t packet_nbytes;  /* a multiple of 8 */
  gpuopt_de_topology topology;
  gpuopt_de_strategy strategy;
  uint64_t seed;
} gpuopt_migration_plan;

/* Collective. */
gpuopt_status gpuopt_migration_new(const gpuopt_migration_plan *plan, gpuopt_migration **migration);
/* Accepts NULL, and does not communicate. */
void gpuopt_migration_release(gpuopt_migration *migration);

/* Device memory for this rank's packets, by island, to be filled through the device's queue before each
 * exchange. */
void *gpuopt_migration_outbox(gpuopt_migration *migration);
/* Collective. Sends the outbox of round 1, 2 and so on. *inbox is device memory with a packet for each of
 * this rank's islands, good until the next exchange, or NULL on all ranks if none arrive in this round. Who
 * gets whose packet depends on the seed and the round, and not on the ranks, except that the hierarchical
 * strategy follows their nodes, and skips the rounds within nodes if one of them has a single island. A
 * failed device gives GPUOPT_DEVICE on all ranks, in this round or the next. */
gpuopt_status gpuopt_migration_exchange(gpuopt_migration *migration, int64_t round, const void **inbox);
/* Collective. Completes the messages under way, and keeps them for their round. It comes before control
 * returns to the caller of the engine, who may release everything next. */
void gpuopt_migration_settle(gpuopt_migration *migration);

/* Collective. Device memory with the packets that this rank's islands get in the next round, or NULL on all
 * ranks if those have yet to be sent. */
void *gpuopt_migration_in_flight(gpuopt_migration *migration);
/* Before the first exchange: where to put such packets, or NULL if the strategy has none in flight. */
void *gpuopt_migration_expect(gpuopt_migration *migration);

/* By this rank to others. */
int64_t gpuopt_migration_bytes_sent(const gpuopt_migration *migration);
/* The strategy really in use: "direct", "staged", "overlapped" or "hierarchical". */
const char *gpuopt_migration_strategy(const gpuopt_migration *migration);

#endif

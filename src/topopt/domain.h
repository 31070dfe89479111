/* The cells that may hold material, while a problem is being posed. */
#ifndef GPUOPT_TOPOPT_DOMAIN_H
#define GPUOPT_TOPOPT_DOMAIN_H

#include "grid/region.h"

/* All zeros is no domain. */
typedef struct gpuopt_domain {
  const gpuopt_grid *grid;
  gpuopt_runs cells, nodes;
} gpuopt_domain;

/* Collective, unlike the rest. Free it after a failure too. */
gpuopt_status gpuopt_domain_init(gpuopt_domain *self, gpuopt_grid *grid, const gpuopt_region *region);
void gpuopt_domain_free(gpuopt_domain *self);

/* Refuses nodes of which none touches the domain. `what` starts the message. */
gpuopt_status gpuopt_domain_check_touched(const gpuopt_domain *self, const char *what,
                                          const gpuopt_runs *nodes);
/* The same, and drops those that do not. A box's get the weights of a uniform traction on what is left. */
gpuopt_status gpuopt_domain_confine(const gpuopt_domain *self, bool box, const char *what,
                                    gpuopt_runs *nodes);
/* Makes the cells outside passive at 0, whatever the list said. */
gpuopt_status gpuopt_domain_void_outside(const gpuopt_domain *self, gpuopt_runs *passive);

#endif

/* An optimizer's checkpoint, whose contents docs/de.md lists. Calls that return a status are collective. */
#ifndef GPUOPT_DE_CHECKPOINT_H
#define GPUOPT_DE_CHECKPOINT_H

#include "de/optimizer.h"
#include "de/tables.h"

/* Does nothing before the first generation, or if the file is up to date. The islands must all be at the
 * report's generation. */
gpuopt_status gpuopt_de_write_checkpoint(gpuopt_de *de);
/* The same if the optimizer has a checkpoint, and its time has come or the run is done. */
gpuopt_status gpuopt_de_checkpoint_if_due(gpuopt_de *de);

typedef struct gpuopt_de_source {
  bool found; /* there is a run to resume */
  gpuopt_checkpoint_reader reader;
  gpuopt_de_header header;
} gpuopt_de_source;

/* The steps of resuming, in order. The first takes an optimizer that is still all zeros, and options whose
 * sizes have yet to be settled, to which it gives the file's. It is always to be followed by the third. */
gpuopt_status gpuopt_de_open_checkpoint(gpuopt_de *de, gpuopt_comm *comm, gpuopt_de_options *options,
                                        gpuopt_de_source *source);
gpuopt_status gpuopt_de_read_checkpoint(gpuopt_de *de, gpuopt_de_source *source);
void gpuopt_de_close_checkpoint(gpuopt_de_source *source);
/* `objective` may be NULL. */
gpuopt_status gpuopt_de_resume(gpuopt_de *de, const gpuopt_de_source *source,
                               const gpuopt_de_objective *objective);

#endif

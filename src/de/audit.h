/* Checks a state that was read from a file, which the kernels would trust blindly. */
#ifndef GPUOPT_DE_AUDIT_H
#define GPUOPT_DE_AUDIT_H

#include "de/optimizer.h"
#include "de/tables.h"

/* GPUOPT_IO unless the run stays within its memory, its bounds and its budget. Collective. Sets the
 * optimizer's past.island_evaluations. */
gpuopt_status gpuopt_de_audit(gpuopt_de *de, const gpuopt_de_header *header);

#endif

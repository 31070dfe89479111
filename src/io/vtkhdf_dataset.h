/* The datasets of VTKHDF that are not a stream's plain values. They follow the rules of io/h5.h. */
#ifndef GPUOPT_IO_VTKHDF_DATASET_H
#define GPUOPT_IO_VTKHDF_DATASET_H

#include "io/blocks.h"
#include "io/h5.h"

/* Collective. Shaped as by gpuopt_h5_add_dataset, with a chunk for each block. */
void gpuopt_vtkhdf_add_encoded(gpuopt_h5 *h5, hid_t group, const gpuopt_encoding *encoding);
/* A dataset of one number. */
void gpuopt_vtkhdf_add_number(gpuopt_h5 *h5, hid_t group, const char *name, double value);

#endif

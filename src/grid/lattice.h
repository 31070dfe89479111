/* Making lattices, and finding places in them. */
#ifndef GPUOPT_GRID_LATTICE_H
#define GPUOPT_GRID_LATTICE_H

#include "common/lattice.h"
#include "grid/grid.h"

/* The whole of a grid. Offsets in it are the global indices of runs. */
gpuopt_lattice gpuopt_lattice_whole(int dimension, int components, const int cells[3]);
/* Its part with the node planes [begin, end) along the last axis, and the cells above them. */
gpuopt_lattice gpuopt_lattice_slab(const gpuopt_lattice *lattice, int64_t begin, int64_t end);
/* This rank's part of a grid, with a component an axis. */
gpuopt_lattice gpuopt_lattice_of_grid(const gpuopt_grid *grid);

/* The global index of the first owned cell or unknown. */
static inline int64_t gpuopt_lattice_first(const gpuopt_lattice *lattice, gpuopt_location location) {
  const int last = lattice->dimension - 1;
  return lattice->begin[last] *
         (location == GPUOPT_CELLS ? lattice->cell_stride : lattice->node_stride)[last];
}

typedef struct gpuopt_unknown {
  int node[3], component;
} gpuopt_unknown;

/* Both convert global indices, whatever part the lattice owns. */
gpuopt_unknown gpuopt_unknown_at(const gpuopt_lattice *lattice, int64_t index);

static inline int64_t gpuopt_unknown_index(const gpuopt_lattice *lattice, gpuopt_unknown unknown) {
  return unknown.node[0] + unknown.node[1] * lattice->node_stride[1] +
         unknown.node[2] * lattice->node_stride[2] + unknown.component * lattice->component_stride;
}

#endif

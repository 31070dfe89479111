/* What tells the fields of one mesh from those of another with as many cells. */
#include "grid/mesh.h"

static void sort_nodes(int64_t *nodes, int count) {
  for (int i = 1; i < count; i++) {
    const int64_t node = nodes[i];
    int place = i;
    for (; place > 0 && nodes[place - 1] > node; place--) nodes[place] = nodes[place - 1];
    nodes[place] = node;
  }
}

static void add_cell(gpuopt_hasher *hasher, const gpuopt_mesh *mesh, int64_t cell) {
  int64_t nodes[8];
  const int count = gpuopt_mesh_cell(mesh, cell, nodes);
  sort_nodes(nodes, count);
  unsigned char numbers[9][4] = {{0}};
  for (int n = 0; n < count; n++)
    for (int byte = 0; byte < 4; byte++) numbers[n][byte] = (unsigned char)((nodes[n] + 1) >> 8 * byte);
  gpuopt_hasher_add(hasher, numbers, (size_t)(count + 1) * sizeof *numbers);
}

const char *gpuopt_mesh_connectivity(gpuopt_mesh *mesh) {
  if (*mesh->connectivity) return mesh->connectivity;
  gpuopt_hasher hasher = gpuopt_hasher_start();
  for (int64_t cell = 0; cell < mesh->host.count; cell++) add_cell(&hasher, mesh, cell);
  gpuopt_digest_spell(gpuopt_hasher_finish(&hasher), mesh->connectivity);
  return mesh->connectivity;
}

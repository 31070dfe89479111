/* Stress and self-weight on a general mesh. Each node works out the cells around it again. */
#include "common/distortion.h"
#include "loops.h"

GPUOPT_INLINE distortion distortion_in(int dimension, int corners, const gpuopt_deformation *body,
                                       int64_t cell, double gradients[3][8]) {
  const gpuopt_cells *cells = &body->cells;
  const int *nodes = cells->nodes + corners * cell;
  double x[8][3], along[3][3] = {{0}};
  gpuopt_cell_corners(corners, cells, cell, x);
  gpuopt_cell_gradients(dimension, corners, x, GPUOPT_CELL_CENTRE, gradients);
  GPUOPT_UNROLL
  for (int c = 0; c < dimension; c++) {
    const real *u = (const real *)body->u + (int64_t)c * cells->node_count;
    for (int corner = 1; corner < corners; corner++)
      for (int axis = 0; axis < 3; axis++)
        along[c][axis] += ((double)u[nodes[corner]] - u[nodes[0]]) * gradients[axis][corner];
  }
  return distortion_from(body, along[0], along[1], along[2]);
}

GPUOPT_SHARED distortion distortion_of(const gpuopt_deformation *body, int64_t cell, double gradients[3][8]) {
  return GPUOPT_BY_SHAPE(&body->cells, distortion_in, body, cell, gradients);
}

GPUOPT_SHARED void shares_of(const gpuopt_cells *cells, int64_t cell, double shares[8]) {
  GPUOPT_BY_SHAPE(cells, gpuopt_cell_shares, cells, cell, shares);
}

GPUOPT_INLINE void store_force(const gpuopt_cells *cells, const double force[3], real *node) {
  for (int64_t c = 0; c < 3; c++)
    if (c < cells->dimension) node[c * cells->node_count] = (real)force[c];
}

GPUOPT_INLINE void von_mises_at(const stress_args *args, int64_t cell) {
  double gradients[3][8];
  store_stress(args, cell, distortion_of(&args->body, cell, gradients).size);
}
GPUOPT_DEFINE_ROWS(von_mises_loop, stress_args, von_mises_at)

static void von_mises(gpuopt_queue *queue, const gpuopt_deformation *body, bool relaxed, bool raise,
                      void *stress) {
  const stress_args args = {*body, relaxed, raise, (real *)stress};
  von_mises_loop(queue, body->cells.count, args);
}

GPUOPT_INLINE void slopes_at(const slopes_args *args, int64_t cell) {
  double gradients[3][8];
  store_slopes(args, cell, is_thin(args, cell) ? distortion_of(&args->body, cell, gradients).size : 0);
}
GPUOPT_DEFINE_ROWS(slopes_loop, slopes_args, slopes_at)

static void slopes(gpuopt_queue *queue, const gpuopt_deformation *body, const gpuopt_aggregation *how,
                   void *stress, void *gradient) {
  const slopes_args args = {*body, *how, (real *)stress, (real *)gradient};
  slopes_loop(queue, body->cells.count, args);
}

GPUOPT_INLINE void gather_at(const gather_args *args, int64_t node) {
  const gpuopt_cells *cells = &args->body.cells;
  double force[3] = {0, 0, 0}, gradients[3][8];
  for (int n = cells->starts[node]; n < cells->starts[node + 1]; n++) {
    const int cell = cells->slots[n] / cells->corners, corner = cells->slots[n] % cells->corners;
    const distortion strain = distortion_of(&args->body, cell, gradients);
    const double gradient[3] = {gradients[0][corner], gradients[1][corner], gradients[2][corner]};
    if (strain.size != 0) add_size_slope(&args->body, &strain, args->slopes[cell], gradient, force);
  }
  store_force(cells, force, args->force + node);
}
GPUOPT_DEFINE_ROWS(gather_loop, gather_args, gather_at)

static void gather(gpuopt_queue *queue, const gpuopt_deformation *body, const void *cell_slopes,
                   void *force) {
  const gather_args args = {*body, (const real *)cell_slopes, (real *)force};
  gather_loop(queue, body->cells.node_count, args);
}

GPUOPT_INLINE void weigh_at(const weight_args *args, int64_t node) {
  const gpuopt_weight *weight = &args->weight;
  const gpuopt_cells *cells = &weight->cells;
  double mass = 0, shares[8];
  for (int n = cells->starts[node]; n < cells->starts[node + 1]; n++) {
    const int cell = cells->slots[n] / cells->corners;
    shares_of(cells, cell, shares);
    mass += shares[cells->slots[n] % cells->corners] * ((const real *)weight->density)[cell];
  }
  const double force[3] = {mass * weight->share[0], mass * weight->share[1], mass * weight->share[2]};
  store_force(cells, force, args->out + node);
}
GPUOPT_DEFINE_ROWS(weigh_loop, weight_args, weigh_at)

static void weigh(gpuopt_queue *queue, const gpuopt_weight *weight, void *force) {
  const weight_args args = {*weight, NULL, (real *)force};
  weigh_loop(queue, weight->cells.node_count, args);
}

GPUOPT_INLINE gpuopt_terms work_at(const weight_args *args, int64_t cell) {
  const gpuopt_weight *weight = &args->weight;
  const gpuopt_cells *cells = &weight->cells;
  double solid = 0, shares[8];
  shares_of(cells, cell, shares);
  for (int corner = 0; corner < cells->corners; corner++)
    for (int64_t c = 0; c < cells->dimension; c++)
      solid += shares[corner] * weight->share[c] *
               args->v[cells->nodes[cell * cells->corners + corner] + c * cells->node_count];
  if (args->out) args->out[cell] = (real)(args->out[cell] + solid);
  return gpuopt_terms_sum(solid * ((const real *)weight->density)[cell]);
}
GPUOPT_DEFINE_REDUCTION(work_loop, weight_args, work_at, 1)

static double work(gpuopt_queue *queue, const gpuopt_weight *weight, const void *v, void *gradient) {
  const weight_args args = {*weight, (const real *)v, (real *)gradient};
  return work_loop(queue, weight->cells.count, args).first;
}

GPUOPT_TABLE gpuopt_strain_kernels GPUOPT_VARIANT(gpuopt_mesh_strain_table) = {von_mises, slopes, gather,
                                                                               weigh, work};

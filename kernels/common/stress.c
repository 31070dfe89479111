/* Von Mises stress, its smooth maxima, and self-weight, with their derivatives.
 *
 * One code serves both dimensions: in 2D the stride along z is 0, so a cell's upper corners repeat its lower.
 */
#include "common/distortion.h"
#include "loops.h"

GPUOPT_INLINE int64_t corner_offset(const gpuopt_lattice *lattice, int corner) {
  return (corner & 1) + (corner >> 1 & 1) * lattice->node_stride[1] + (corner >> 2) * lattice->node_stride[2];
}

/* The index of the cell that has the node as its corner `corner`, if the grid has such a cell. */
GPUOPT_INLINE bool cell_around(const gpuopt_lattice *lattice, int corner, int i, int j, int k, int cell[3]) {
  cell[0] = i - (corner & 1);
  cell[1] = j - (corner >> 1 & 1);
  cell[2] = k - (corner >> 2);
  return cell[0] >= 0 && cell[0] < lattice->cells[0] && cell[1] >= 0 && cell[1] < lattice->cells[1] &&
         cell[2] >= 0 && cell[2] < lattice->cells[2];
}

GPUOPT_INLINE void store_force(const gpuopt_lattice *lattice, const double force[3], real *node) {
  node[0] = (real)force[0];
  node[lattice->component_stride] = (real)force[1];
  if (lattice->dimension == 3) node[2 * lattice->component_stride] = (real)force[2];
}

/* One component's derivatives at a cell's centre. Differences come first, so a translation gives exactly 0.
 */
GPUOPT_INLINE void derivatives(const gpuopt_deformation *body, const real *first, double along[3]) {
  double v[8];
  GPUOPT_UNROLL
  for (int m = 0; m < 8; m++) v[m] = first[corner_offset(&body->lattice, m)];
  along[0] = ((v[1] - v[0]) + (v[3] - v[2]) + (v[5] - v[4]) + (v[7] - v[6])) * body->inverse_width[0] / 4;
  along[1] = ((v[2] - v[0]) + (v[3] - v[1]) + (v[6] - v[4]) + (v[7] - v[5])) * body->inverse_width[1] / 4;
  along[2] = ((v[4] - v[0]) + (v[5] - v[1]) + (v[6] - v[2]) + (v[7] - v[3])) * body->inverse_width[2] / 4;
}

GPUOPT_INLINE distortion distortion_of(const gpuopt_deformation *body, int i, int j, int k) {
  const gpuopt_lattice *lattice = &body->lattice;
  const real *first = (const real *)body->u + gpuopt_node_at(lattice, i, j, k);
  double x[3], y[3], z[3] = {0, 0, 0};
  derivatives(body, first, x);
  derivatives(body, first + lattice->component_stride, y);
  if (lattice->dimension == 3) derivatives(body, first + 2 * lattice->component_stride, z);
  return distortion_from(body, x, y, z);
}

GPUOPT_INLINE void von_mises_at(const stress_args *args, int i, int j, int k) {
  store_stress(args, gpuopt_cell_at(&args->body.lattice, i, j, k), distortion_of(&args->body, i, j, k).size);
}
GPUOPT_DEFINE_BOX(von_mises_box, stress_args, von_mises_at)

static void von_mises(gpuopt_queue *queue, const gpuopt_deformation *body, bool relaxed, bool raise,
                      void *stress) {
  const stress_args args = {*body, relaxed, raise, (real *)stress};
  von_mises_box(queue, body->lattice.begin, body->lattice.cell_end, args);
}

typedef struct peak_args {
  const real *values;
} peak_args;

GPUOPT_INLINE gpuopt_terms peak_at(const peak_args *args, int64_t i) {
  const double size = fabs((double)args->values[i]);
  return gpuopt_terms_of(0, 0, 0, size >= 0 ? size : INFINITY);
}
GPUOPT_DEFINE_REDUCTION(peak_loop, peak_args, peak_at, 0)

static double peak(gpuopt_queue *queue, int64_t count, const void *values) {
  const peak_args args = {(const real *)values};
  return peak_loop(queue, count, args).largest;
}

typedef struct terms_args {
  gpuopt_aggregation how;
  const real *stress;
} terms_args;

GPUOPT_INLINE gpuopt_terms terms_at(const terms_args *args, int64_t i) {
  return gpuopt_terms_sum(term_of(&args->how, args->stress[i], 0));
}
GPUOPT_DEFINE_REDUCTION(terms_loop, terms_args, terms_at, 1)

static double sum_terms(gpuopt_queue *queue, int64_t count, const gpuopt_aggregation *how,
                        const void *stress) {
  const terms_args args = {*how, (const real *)stress};
  return terms_loop(queue, count, args).first;
}

GPUOPT_INLINE void slopes_at(const slopes_args *args, int i, int j, int k) {
  const int64_t cell = gpuopt_cell_at(&args->body.lattice, i, j, k);
  store_slopes(args, cell, is_thin(args, cell) ? distortion_of(&args->body, i, j, k).size : 0);
}
GPUOPT_DEFINE_BOX(slopes_box, slopes_args, slopes_at)

static void slopes(gpuopt_queue *queue, const gpuopt_deformation *body, const gpuopt_aggregation *how,
                   void *stress, void *gradient) {
  const slopes_args args = {*body, *how, (real *)stress, (real *)gradient};
  slopes_box(queue, body->lattice.begin, body->lattice.cell_end, args);
}

/* Each node works out the strains around it again, which spares both atomics and six values a cell. */
GPUOPT_INLINE void gather_at(const gather_args *args, int i, int j, int k) {
  const gpuopt_deformation *body = &args->body;
  const gpuopt_lattice *lattice = &body->lattice;
  double force[3] = {0, 0, 0};
  for (int corner = 0; corner < 8; corner++) {
    int cell[3];
    if (!cell_around(lattice, corner, i, j, k, cell)) continue;
    const distortion strain = distortion_of(body, cell[0], cell[1], cell[2]);
    if (strain.size == 0) continue;
    const double slope = args->slopes[gpuopt_cell_at(lattice, cell[0], cell[1], cell[2])];
    const double *widths = body->inverse_width;
    const double gradient[3] = {corner & 1 ? widths[0] : -widths[0], corner & 2 ? widths[1] : -widths[1],
                                corner & 4 ? widths[2] : -widths[2]};
    add_size_slope(body, &strain, slope * (lattice->dimension == 3 ? 0.25 : 0.5), gradient, force);
  }
  store_force(lattice, force, args->force + gpuopt_node_at(lattice, i, j, k));
}
GPUOPT_DEFINE_BOX(gather_box, gather_args, gather_at)

static void gather(gpuopt_queue *queue, const gpuopt_deformation *body, const void *cell_slopes,
                   void *force) {
  const gather_args args = {*body, (const real *)cell_slopes, (real *)force};
  gather_box(queue, body->lattice.begin, body->lattice.node_end, args);
}

GPUOPT_INLINE void weigh_at(const weight_args *args, int i, int j, int k) {
  const gpuopt_weight *weight = &args->weight;
  const gpuopt_lattice *lattice = &weight->lattice;
  double mass = 0;
  for (int corner = 0; corner < 8; corner++) {
    int cell[3];
    if (cell_around(lattice, corner, i, j, k, cell))
      mass += ((const real *)weight->density)[gpuopt_cell_at(lattice, cell[0], cell[1], cell[2])];
  }
  const double force[3] = {mass * weight->share[0], mass * weight->share[1], mass * weight->share[2]};
  store_force(lattice, force, args->out + gpuopt_node_at(lattice, i, j, k));
}
GPUOPT_DEFINE_BOX(weigh_box, weight_args, weigh_at)

static void weigh(gpuopt_queue *queue, const gpuopt_weight *weight, void *force) {
  const weight_args args = {*weight, NULL, (real *)force};
  weigh_box(queue, weight->lattice.begin, weight->lattice.node_end, args);
}

GPUOPT_INLINE double work_at(const weight_args *args, int i, int j, int k) {
  const gpuopt_weight *weight = &args->weight;
  const gpuopt_lattice *lattice = &weight->lattice;
  const real *first = args->v + gpuopt_node_at(lattice, i, j, k);
  const int64_t cell = gpuopt_cell_at(lattice, i, j, k);
  double solid = 0;
  for (int c = 0; c < lattice->dimension; c++)
    for (int corner = 0; corner < 1 << lattice->dimension; corner++)
      solid += weight->share[c] * first[c * lattice->component_stride + corner_offset(lattice, corner)];
  if (args->out) args->out[cell] = (real)(args->out[cell] + solid);
  return solid * ((const real *)weight->density)[cell];
}
GPUOPT_DEFINE_BOX_SUM(work_box, weight_args, work_at)

static double work(gpuopt_queue *queue, const gpuopt_weight *weight, const void *v, void *gradient) {
  const weight_args args = {*weight, (const real *)v, (real *)gradient};
  return work_box(queue, weight->lattice.begin, weight->lattice.cell_end, args);
}

typedef struct scale_args {
  double a;
  bool add;
  const real *x;
  real *y;
} scale_args;

GPUOPT_INLINE void scale_at(const scale_args *args, int64_t i) {
  args->y[i] = (real)(args->a * args->x[i] + (args->add ? args->y[i] : 0));
}
GPUOPT_DEFINE_LOOP(scale_loop, scale_args, scale_at)

static void scale(gpuopt_queue *queue, int64_t count, double a, const void *x, bool add, void *y) {
  const scale_args args = {a, add, (const real *)x, (real *)y};
  scale_loop(queue, count, args);
}

GPUOPT_TABLE gpuopt_strain_kernels GPUOPT_VARIANT(gpuopt_voxel_strain_table) = {von_mises, slopes, gather,
                                                                                weigh, work};
GPUOPT_TABLE gpuopt_stress_kernels GPUOPT_VARIANT(gpuopt_stress_table) = {peak, sum_terms, scale};

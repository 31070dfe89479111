/* Von Mises stress, its smooth maxima, and self-weight, with their derivatives.
 *
 * One code serves both dimensions: in 2D the stride along z is 0, so a cell's upper corners repeat its lower.
 */
#include "common/stress_kernels.h"
#include "loops.h"

/* The root of the density has no finite slope at 0, so a thinner cell takes the slope at this density. */
#define THINNEST 1e-12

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

/* The deviatoric strain at a cell's centre. `size` is the von Mises stress over the body's modulus. */
typedef struct distortion {
  double normal[3], shear[3]; /* shear[a] is that between the other two axes */
  double size;
} distortion;

GPUOPT_INLINE distortion distortion_of(const gpuopt_deformation *body, int i, int j, int k) {
  const gpuopt_lattice *lattice = &body->lattice;
  const real *first = (const real *)body->u + gpuopt_node_at(lattice, i, j, k);
  double x[3], y[3], z[3] = {0, 0, 0};
  derivatives(body, first, x);
  derivatives(body, first + lattice->component_stride, y);
  if (lattice->dimension == 3) derivatives(body, first + 2 * lattice->component_stride, z);
  z[2] += body->thinning * (x[0] + y[1]);
  const double mean = (x[0] + y[1] + z[2]) / 3;
  distortion strain = {
      {x[0] - mean, y[1] - mean, z[2] - mean}, {(y[2] + z[1]) / 2, (x[2] + z[0]) / 2, (x[1] + y[0]) / 2}, 0};
  GPUOPT_UNROLL
  for (int a = 0; a < 3; a++)
    strain.size += 1.5 * strain.normal[a] * strain.normal[a] + 3 * strain.shear[a] * strain.shear[a];
  strain.size = sqrt(strain.size);
  return strain;
}

typedef struct stress_args {
  gpuopt_deformation body;
  bool relaxed, raise;
  real *stress;
} stress_args;

GPUOPT_INLINE void von_mises_at(const stress_args *args, int i, int j, int k) {
  const int64_t cell = gpuopt_cell_at(&args->body.lattice, i, j, k);
  const double factor = args->relaxed ? sqrt((double)((const real *)args->body.density)[cell]) : 1;
  const real stress = (real)(factor * args->body.modulus * distortion_of(&args->body, i, j, k).size);
  args->stress[cell] = args->raise && args->stress[cell] > stress ? args->stress[cell] : stress;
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

/* A stress's term, or with `order` 1 its derivative, each over that of the peak. It never exceeds 1. */
GPUOPT_INLINE double term_of(const gpuopt_aggregation *how, double stress, int order) {
  if (stress >= how->peak) return 1;
  return how->exponential ? exp(how->sharpness * (stress - how->peak))
                          : pow(stress / how->peak, how->sharpness - order);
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

typedef struct slopes_args {
  gpuopt_deformation body;
  gpuopt_aggregation how;
  real *stress, *gradient;
} slopes_args;

GPUOPT_INLINE void slopes_at(const slopes_args *args, int i, int j, int k) {
  const int64_t cell = gpuopt_cell_at(&args->body.lattice, i, j, k);
  double density = ((const real *)args->body.density)[cell], stress = args->stress[cell];
  double slope = args->how.slope * term_of(&args->how, stress, 1);
  args->stress[cell] = (real)(slope * sqrt(density));
  if (density < THINNEST) {
    density = THINNEST;
    stress = sqrt(density) * args->body.modulus * distortion_of(&args->body, i, j, k).size;
    slope = args->how.slope * term_of(&args->how, stress, 1);
  }
  args->gradient[cell] += (real)(slope * stress / (2 * density));
}
GPUOPT_DEFINE_BOX(slopes_box, slopes_args, slopes_at)

static void slopes(gpuopt_queue *queue, const gpuopt_deformation *body, const gpuopt_aggregation *how,
                   void *stress, void *gradient) {
  const slopes_args args = {*body, *how, (real *)stress, (real *)gradient};
  slopes_box(queue, body->lattice.begin, body->lattice.cell_end, args);
}

typedef struct gather_args {
  gpuopt_deformation body;
  const real *slopes;
  real *force;
} gather_args;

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
    const double factor = 1.5 * slope / ((1 << (lattice->dimension - 1)) * strain.size);
    const double x = (corner & 1 ? factor : -factor) * body->inverse_width[0],
                 y = (corner & 2 ? factor : -factor) * body->inverse_width[1],
                 z = (corner & 4 ? factor : -factor) * body->inverse_width[2];
    const double thinned = body->thinning * strain.normal[2];
    force[0] += x * (strain.normal[0] + thinned) + y * strain.shear[2] + z * strain.shear[1];
    force[1] += x * strain.shear[2] + y * (strain.normal[1] + thinned) + z * strain.shear[0];
    force[2] += x * strain.shear[1] + y * strain.shear[0] + z * strain.normal[2];
  }
  store_force(lattice, force, args->force + gpuopt_node_at(lattice, i, j, k));
}
GPUOPT_DEFINE_BOX(gather_box, gather_args, gather_at)

static void gather(gpuopt_queue *queue, const gpuopt_deformation *body, const void *cell_slopes,
                   void *force) {
  const gather_args args = {*body, (const real *)cell_slopes, (real *)force};
  gather_box(queue, body->lattice.begin, body->lattice.node_end, args);
}

typedef struct weight_args {
  gpuopt_weight weight;
  const real *v;
  real *out;
} weight_args;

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

GPUOPT_TABLE gpuopt_stress_kernels GPUOPT_VARIANT(gpuopt_stress_table) = {von_mises, peak,  sum_terms, slopes,
                                                                          gather,    weigh, work,      scale};

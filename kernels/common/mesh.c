/* The operator of a general mesh, which integrates every cell anew.
 *
 * Positions and values become modes, as in element.h, or in a simplex differences from the first corner. So
 * a translation gives exactly no force. Each cell leaves its corners' forces in a buffer, and each node adds
 * its own in a fixed order, without atomics.
 */
#include "common/element.h"
#include "common/mesh_kernels.h"
#include "loops.h"

typedef struct cell_args {
  gpuopt_body body;
  const real *u, *v;
  real *out;
} cell_args;

/* A GPU stores one with a single instruction. */
typedef struct __attribute__((aligned(16), may_alias)) quartet {
  real values[4];
} quartet;

GPUOPT_INLINE void to_modes(int dimension, int corners, gpuopt_lanes values[8]) {
  GPUOPT_UNROLL
  for (int axis = 0; axis < dimension; axis++)
    if (corners == dimension + 1)
      values[axis + 1] -= values[0];
    else
      element_split(values, corners, axis);
}

GPUOPT_INLINE void to_corners(int dimension, int corners, gpuopt_lanes forces[8]) {
  GPUOPT_UNROLL
  for (int axis = 0; axis < dimension; axis++)
    if (corners == dimension + 1)
      forces[0] -= forces[axis + 1];
    else
      element_join(forces, corners, axis);
}

/* The last cell stands in for those past the end. */
GPUOPT_INLINE int64_t cell_of(const gpuopt_cells *cells, int64_t group, int lane) {
  return group * GPUOPT_LANES + lane < cells->count ? group * GPUOPT_LANES + lane : cells->count - 1;
}

/* The modes of a field, or for NULL of the positions, which are rounded only once they are small. */
GPUOPT_INLINE void load_modes(int dimension, int corners, int components, const gpuopt_cells *cells,
                              int64_t group, bool positions, const real *field, gpuopt_lanes modes[3][8]) {
  real values[24][GPUOPT_LANES];
  for (int lane = 0; lane < GPUOPT_LANES; lane++) {
    const int *nodes = cells->nodes + corners * cell_of(cells, group, lane);
    GPUOPT_UNROLL
    for (int n = 0; n < corners * components; n++) {
      const int64_t c = n % components, node = nodes[n / components];
      values[n][lane] = positions
                            ? (real)(cells->points[3 * node + c] - cells->points[3 * (int64_t)nodes[0] + c])
                            : field[node + c * cells->node_count];
    }
  }
  GPUOPT_UNROLL
  for (int n = 0; n < corners * components; n++)
    modes[n % components][n / components] = gpuopt_lanes_load(values[n]);
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) to_modes(dimension, corners, modes[c]);
}

/* Term t of the derivative along an axis has this mode, and the product of the other coordinates in it. */
GPUOPT_INLINE int term_mode(int dimension, int corners, int axis, int t) {
  return corners == dimension + 1
             ? axis + 1
             : 1 << axis | (t & 1) << (axis + 1) % dimension | (t >> 1) << (axis + 2) % dimension;
}

GPUOPT_INLINE real term_factor(int dimension, const real at[3], int axis, int t) {
  return (t & 1 ? at[(axis + 1) % dimension] : 1) * (t >> 1 ? at[(axis + 2) % dimension] : 1);
}

GPUOPT_INLINE int count_terms(int dimension, int corners) {
  return corners == dimension + 1 ? 1 : corners / 2;
}

GPUOPT_INLINE void derivatives(int dimension, int corners, int components, gpuopt_lanes modes[3][8],
                               const real at[3], gpuopt_lanes along[3][3]) {
  const int terms = count_terms(dimension, corners);
  GPUOPT_UNROLL
  for (int n = 0; n < dimension * components; n++) {
    const int axis = n / components, c = n % components;
    along[axis][c] = modes[c][term_mode(dimension, corners, axis, 0)];
    GPUOPT_UNROLL
    for (int t = 1; t < terms; t++)
      along[axis][c] +=
          term_factor(dimension, at, axis, t) * modes[c][term_mode(dimension, corners, axis, t)];
  }
}

/* Fills the Jacobian's cofactors, and returns its determinant. */
GPUOPT_INLINE gpuopt_lanes cofactors(int dimension, gpuopt_lanes along[3][3], gpuopt_lanes across[3][3]) {
  if (dimension == 2) {
    across[0][0] = along[1][1], across[0][1] = -along[1][0], across[1][0] = -along[0][1],
    across[1][1] = along[0][0];
    return along[0][0] * across[0][0] + along[0][1] * across[0][1];
  }
  GPUOPT_UNROLL
  for (int n = 0; n < 9; n++) {
    const gpuopt_lanes *a = along[(n / 3 + 1) % 3], *b = along[(n / 3 + 2) % 3];
    across[n / 3][n % 3] = a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3];
  }
  return along[0][0] * across[0][0] + along[0][1] * across[0][1] + along[0][2] * across[0][2];
}

/* Turns the gradient into the stress, or into the flux of heat. */
GPUOPT_INLINE void respond(int dimension, int components, real lambda, real mu, gpuopt_lanes tensor[3][3]) {
  gpuopt_lanes pressure = gpuopt_lanes_zero();
  GPUOPT_UNROLL
  for (int c = 0; c < dimension; c++)
    if (components == 1)
      tensor[0][c] *= mu;
    else
      pressure += lambda * tensor[c][c];
  if (components == 1) return;
  GPUOPT_UNROLL
  for (int n = 0; n < dimension * dimension; n++) {
    const int c = n / dimension, d = n % dimension;
    if (c == d) tensor[c][c] = pressure + 2 * mu * tensor[c][c];
    if (c < d) tensor[c][d] = tensor[d][c] = mu * (tensor[c][d] + tensor[d][c]);
  }
}

/* The forces on the modes of u, for a modulus of 1. */
GPUOPT_INLINE void integrate(int dimension, int corners, int components, const gpuopt_body *body,
                             int64_t group, gpuopt_lanes u[3][8], gpuopt_lanes forces[3][8]) {
  const double weight = corners == dimension + 1 ? (dimension == 3 ? 1.0 / 6 : 0.5)
                        : dimension == 3         ? 1.0 / 512
                                                 : 1.0 / 16;
  const real lambda = (real)(weight * body->lambda), mu = (real)(weight * body->mu),
             gauss = (real)GPUOPT_GAUSS_POINT;
  const int terms = count_terms(dimension, corners), points = gpuopt_cell_points(dimension, corners);
  gpuopt_lanes x[3][8];
  load_modes(dimension, corners, dimension, &body->cells, group, true, NULL, x);
  GPUOPT_UNROLL
  for (int n = 0; n < components * corners; n++) forces[n / corners][n % corners] = gpuopt_lanes_zero();
  GPUOPT_KEEP_LOOP
  for (int point = 0; point < points; point++) {
    const real at[3] = {point & 1 ? gauss : -gauss, point & 2 ? gauss : -gauss, point & 4 ? gauss : -gauss};
    gpuopt_lanes along[3][3], across[3][3], tensor[3][3];
    derivatives(dimension, corners, dimension, x, at, along);
    const gpuopt_lanes inverse = 1 / cofactors(dimension, along, across);
    derivatives(dimension, corners, components, u, at, along);
    GPUOPT_UNROLL
    for (int n = 0; n < components * dimension; n++) {
      const int c = n / dimension, d = n % dimension;
      tensor[c][d] = along[0][c] * across[0][d] + along[1][c] * across[1][d];
      if (dimension == 3) tensor[c][d] += along[2][c] * across[2][d];
      tensor[c][d] *= inverse;
    }
    respond(dimension, components, lambda, mu, tensor);
    GPUOPT_UNROLL
    for (int n = 0; n < components * dimension; n++) {
      const int c = n / dimension, axis = n % dimension;
      gpuopt_lanes force = tensor[c][0] * across[axis][0] + tensor[c][1] * across[axis][1];
      if (dimension == 3) force += tensor[c][2] * across[axis][2];
      GPUOPT_UNROLL
      for (int t = 0; t < terms; t++)
        forces[c][term_mode(dimension, corners, axis, t)] += term_factor(dimension, at, axis, t) * force;
    }
  }
}

/* Writes the cells' energies if there is a v, and otherwise their corners' forces. */
GPUOPT_INLINE void visit(int dimension, int corners, int components, const cell_args *args, int64_t group) {
  const gpuopt_cells *cells = &args->body.cells;
  const int64_t first = group * GPUOPT_LANES;
  const int lanes = cells->count - first < GPUOPT_LANES ? (int)(cells->count - first) : GPUOPT_LANES;
  gpuopt_lanes modes[3][8], forces[3][8];
  load_modes(dimension, corners, components, cells, group, false, args->u, modes);
  integrate(dimension, corners, components, &args->body, group, modes, forces);
  if (args->v) {
    gpuopt_lanes energy = gpuopt_lanes_zero();
    if (args->v != args->u) load_modes(dimension, corners, components, cells, group, false, args->v, modes);
    GPUOPT_UNROLL
    for (int n = 0; n < components * corners; n++)
      if (n % corners > 0) energy += modes[n / corners][n % corners] * forces[n / corners][n % corners];
    for (int lane = 0; lane < lanes; lane++) args->out[first + lane] = GPUOPT_LANE(energy, lane);
    return;
  }
  const gpuopt_lanes modulus = gpuopt_lanes_load((const real *)args->body.modulus + first);
  GPUOPT_UNROLL
  for (int n = 0; n < components * corners; n++) forces[n / corners][n % corners] *= modulus;
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) to_corners(dimension, corners, forces[c]);
  for (int lane = 0; lane < lanes; lane++) {
    const int count = corners * components;
    quartet own[6];
    GPUOPT_UNROLL
    for (int n = 0; n < count; n++) {
      const gpuopt_lanes force = forces[n % components][n / components];
      own[n / 4].values[n % 4] = GPUOPT_LANE(force, lane);
    }
    real *out = args->out + (first + lane) * count;
    GPUOPT_UNROLL
    for (int n = 0; n < count; n++)
      if (count % 4 != 0)
        out[n] = own[n / 4].values[n % 4];
      else if (n % 4 == 0)
        *(quartet *)(out + n) = own[n / 4];
  }
}

#define DEFINE_VISIT(dimension, corners, components, name)                                                   \
  GPUOPT_INLINE void name##_at_##dimension##_##corners(const cell_args *args, int64_t group) {               \
    visit(dimension, corners, components, args, group);                                                      \
  }                                                                                                          \
  GPUOPT_DEFINE_ROWS(name##_##dimension##_##corners, cell_args, name##_at_##dimension##_##corners)
#define DEFINE_VISITS(dimension, corners)                                                                    \
  DEFINE_VISIT(dimension, corners, dimension, elastic) DEFINE_VISIT(dimension, corners, 1, thermal)
DEFINE_VISITS(2, 3)
DEFINE_VISITS(2, 4)
DEFINE_VISITS(3, 4)
DEFINE_VISITS(3, 8)

static void visit_cells(gpuopt_queue *queue, const gpuopt_body *body, const void *u, const void *v,
                        void *out) {
  const cell_args args = {*body, (const real *)u, (const real *)v, (real *)out};
  (body->components == 1 ? GPUOPT_BY_SHAPE(&body->cells, GPUOPT_OF_LAYOUT, thermal)
                         : GPUOPT_BY_SHAPE(&body->cells, GPUOPT_OF_LAYOUT, elastic))(
      queue, (body->cells.count + GPUOPT_LANES - 1) / GPUOPT_LANES, args);
}

GPUOPT_INLINE void add_slots(int components, const cell_args *args, int64_t node) {
  const gpuopt_cells *cells = &args->body.cells;
  real sums[3] = {0, 0, 0};
  for (int n = cells->starts[node], end = cells->starts[node + 1]; n < end; n++) {
    const real *force = args->u + (int64_t)components * cells->slots[n];
    GPUOPT_UNROLL
    for (int c = 0; c < components; c++) sums[c] += force[c];
  }
  GPUOPT_UNROLL
  for (int c = 0; c < components; c++) args->out[node + (int64_t)c * cells->node_count] = sums[c];
}

GPUOPT_INLINE void node_at(const cell_args *args, int64_t node) {
  args->body.components == 3   ? add_slots(3, args, node)
  : args->body.components == 2 ? add_slots(2, args, node)
                               : add_slots(1, args, node);
}
GPUOPT_DEFINE_ROWS(node_loop, cell_args, node_at)

static void product(gpuopt_queue *queue, const gpuopt_body *body, const void *x, void *forces, void *y) {
  const cell_args args = {*body, (const real *)forces, NULL, (real *)y};
  visit_cells(queue, body, x, NULL, forces);
  node_loop(queue, body->cells.node_count, args);
}

GPUOPT_TABLE gpuopt_mesh_kernels GPUOPT_VARIANT(gpuopt_mesh_table) = {product, visit_cells};

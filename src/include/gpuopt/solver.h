/* Linear solves, filters and design updates. Calls that return a status are collective over the grid's ranks.
 *
 * An input field must belong to the object's grid. It may also be a plain array with the field's shape (or
 * flat, with its size), or have another type or device; it is then converted on the way in. An output must be
 * a field of the grid, in the grid's type and on its device.
 */
#ifndef GPUOPT_SOLVER_H
#define GPUOPT_SOLVER_H

#include <gpuopt/grid.h>

/* A symmetric positive definite operator on node fields, such as a stiffness. A supported unknown is cut off
 * from the others, and its row is that of the identity. */
typedef struct gpuopt_stencil gpuopt_stencil;

GPUOPT_API void gpuopt_stencil_release(gpuopt_stencil *stencil);
/* A node field of zeros that the stencil can take or give. */
GPUOPT_API gpuopt_status gpuopt_stencil_new_field(gpuopt_stencil *stencil, gpuopt_array **field);
/* out = K u. `out` may be `u`, at the cost of a copy. */
GPUOPT_API gpuopt_status gpuopt_stencil_apply(gpuopt_stencil *stencil, const gpuopt_array *u,
                                              gpuopt_array *out);

typedef struct gpuopt_preconditioner gpuopt_preconditioner;

/* A multigrid cycle for `stencil`: geometric on voxels, algebraic on a mesh. */
GPUOPT_API gpuopt_status gpuopt_multigrid_new(gpuopt_stencil *stencil,
                                              gpuopt_preconditioner **preconditioner);
/* An algebraic one on either. It takes 5 kB a node in 3D, and is GPUOPT_UNSUPPORTED on a grid of several
 * ranks. */
GPUOPT_API gpuopt_status gpuopt_multigrid_new_algebraic(gpuopt_stencil *stencil,
                                                        gpuopt_preconditioner **preconditioner);
GPUOPT_API void gpuopt_preconditioner_release(gpuopt_preconditioner *preconditioner);

/* All zeros gives the defaults. */
typedef struct gpuopt_solve_options {
  double tolerance; /* on the error's energy norm, relative to the solution's; 0: 1e-5 in f32, 1e-8 in f64 */
  int max_iterations; /* 0: 500 with a preconditioner, 100,000 without */
} gpuopt_solve_options;

typedef struct gpuopt_solve_info {
  bool converged;
  int iterations;
  double residual;    /* the last estimate of what `tolerance` bounds */
  const char *reason; /* "converged", or why not; static text */
} gpuopt_solve_info;

/* Conjugate gradients on K u = rhs, from the guess in `u`. `preconditioner` and `options` may be NULL. A
 * solve that does not converge logs a warning and still returns GPUOPT_OK: read `info`. Without a
 * preconditioner, a request to stop gives GPUOPT_CANCELLED and leaves the last iterate in `u`. */
GPUOPT_API gpuopt_status gpuopt_cg(gpuopt_stencil *stencil, const gpuopt_array *rhs,
                                   gpuopt_preconditioner *preconditioner, const gpuopt_solve_options *options,
                                   gpuopt_array *u, gpuopt_solve_info *info);

/* A density filter: a mean over the cells around, whose weights sum to 1 for each cell. */
typedef struct gpuopt_filter gpuopt_filter;

typedef enum gpuopt_filter_kind {
  GPUOPT_FILTER_CONE,    /* weights max(0, radius - distance); its cost grows as the radius cubed */
  GPUOPT_FILTER_GAUSSIAN /* a bell along each axis, as wide as the cone; its cost grows as the radius */
} gpuopt_filter_kind;

/* `radius` is in the grid's units. Warns if it reaches no neighbour. On a mesh a weight is also in proportion
 * to the cell's volume, and the Gaussian is round and costs as the cone does. */
GPUOPT_API gpuopt_status gpuopt_filter_new(gpuopt_grid *grid, gpuopt_filter_kind kind, double radius,
                                           gpuopt_filter **filter);
GPUOPT_API void gpuopt_filter_release(gpuopt_filter *filter);
/* On cell fields. `out` may be the input. */
GPUOPT_API gpuopt_status gpuopt_filter_apply(gpuopt_filter *filter, const gpuopt_array *x, gpuopt_array *out);
GPUOPT_API gpuopt_status gpuopt_filter_transpose(gpuopt_filter *filter, const gpuopt_array *gradient,
                                                 gpuopt_array *out);

/* Optimality criteria: the design update for one constraint that grows with the design, such as volume. */
typedef struct gpuopt_oc gpuopt_oc;

typedef struct gpuopt_oc_options {
  double lower, upper; /* bounds of every variable, 0 <= lower < upper */
  double move;         /* the largest change in a step, as a share of upper - lower */
} gpuopt_oc_options;

/* 0, 1 and 0.2. */
GPUOPT_API gpuopt_oc_options gpuopt_oc_defaults(void);
/* For designs like `x`, a field or a plain array. `options` may be NULL. */
GPUOPT_API gpuopt_status gpuopt_oc_new(const gpuopt_array *x, const gpuopt_oc_options *options,
                                       gpuopt_oc **oc);
GPUOPT_API void gpuopt_oc_release(gpuopt_oc *oc);
/* Updates `x` in place, given the objective's gradient and the value and gradient of the constraint g <= 0,
 * so that the linearised constraint holds as nearly as the move limit allows. `change` receives the largest
 * change. */
GPUOPT_API gpuopt_status gpuopt_oc_step(gpuopt_oc *oc, gpuopt_array *x, const gpuopt_array *df, double g,
                                        const gpuopt_array *dg, double *change);

#endif

/* Structural and thermal problems on a grid, their solutions and responses. Calls that return a status are
 * collective over the grid's ranks. solver.h says which arrays may stand for a field. */
#ifndef GPUOPT_TOPOPT_H
#define GPUOPT_TOPOPT_H

#include <gpuopt/checkpoint.h>
#include <gpuopt/solver.h>

typedef struct gpuopt_support {
  gpuopt_region where; /* nodes */
  bool fixed[3];       /* directions held; not read for heat */
  double value;        /* their displacement or temperature; where supports overlap, the last wins */
} gpuopt_support;

typedef struct gpuopt_load {
  gpuopt_region where; /* nodes */
  double force[3];     /* a total: spread with trapezoid weights over a box, equally over other regions; on a
                          mesh, by area */
  double moment[3];    /* about the centre of the nodes; in 2D only its z */
  double heat;         /* in a thermal problem, in place of the two: a total, spread as a force is */
} gpuopt_load;

typedef struct gpuopt_load_case {
  int load_count;
  const gpuopt_load *loads;
  double weight; /* positive: its factor in the compliance and the energy */
} gpuopt_load_case;

typedef struct gpuopt_passive {
  gpuopt_region where; /* cell centres */
  double value;        /* their density; where entries overlap, the last wins */
} gpuopt_passive;

/* Heat leaves at coefficient * (T - ambient) for a unit of area, whatever the density. Entries add. */
typedef struct gpuopt_convection {
  gpuopt_region
      where; /* nodes: it acts on the faces of the domain's surface that have all their corners here */
  double coefficient, ambient;
} gpuopt_convection;

typedef enum gpuopt_physics { GPUOPT_ELASTICITY, GPUOPT_HEAT } gpuopt_physics;

/* Linear elasticity (in 2D plane stress) or steady conduction; a 2D part has the thickness 1. A cell of
 * density rho has the material's modulus or conductivity times xmin + (1 - xmin) * rho^penalty. */
typedef struct gpuopt_problem_options {
  double youngs_modulus, poisson_ratio, xmin, penalty;
  int support_count, load_count, passive_count;
  const gpuopt_support *supports;
  const gpuopt_load *loads;
  const gpuopt_passive *passive;
  double gravity[3]; /* the weight of a unit volume of density 1 */
  /* In place of `loads`. Gravity and the supports' values act in each case. */
  int load_case_count;
  const gpuopt_load_case *load_cases;
  /* NULL, or the cells that may hold material. The others are passive at 0, and loads act only on nodes that
   * touch it. They keep the stiffness xmin, so lower that to about 1e-6. */
  const gpuopt_region *domain;
  gpuopt_physics physics;
  /* For heat alone. */
  double conductivity;
  double source; /* heat made in a unit volume of the domain, whatever the density */
  int convection_count;
  const gpuopt_convection *convection;
} gpuopt_problem_options;

typedef struct gpuopt_problem gpuopt_problem;

/* Elasticity, modulus and conductivity 1, ratio 0.3, xmin 1e-3, penalty 3, no gravity or source, and empty
 * lists. */
GPUOPT_API gpuopt_problem_options gpuopt_problem_defaults(void);
/* Refuses an empty region, supports that leave a rigid motion free, a problem that nothing loads, and a grid
 * whose solve would not fit in memory. Messages count list entries from 1. Keeps nothing of `options`. */
GPUOPT_API gpuopt_status gpuopt_problem_new(gpuopt_grid *grid, const gpuopt_problem_options *options,
                                            gpuopt_problem **problem);
GPUOPT_API void gpuopt_problem_release(gpuopt_problem *problem);
/* Borrowed. */
GPUOPT_API gpuopt_grid *gpuopt_problem_grid(const gpuopt_problem *problem);
/* The number of cells in the domain, or in the grid if there is none. */
GPUOPT_API int64_t gpuopt_problem_domain_cells(const gpuopt_problem *problem);
/* Its share of the grid's volume. */
GPUOPT_API double gpuopt_problem_domain_share(const gpuopt_problem *problem);
/* For a checkpoint: what tells this problem from any other, on any ranks and device. Past the last, the name
 * is NULL. */
GPUOPT_API gpuopt_setting gpuopt_problem_setting(const gpuopt_problem *problem, int index);
/* Overwrites the passive cells of a cell field: with *value, or with their densities if `value` is NULL. */
GPUOPT_API gpuopt_status gpuopt_problem_set_passive(gpuopt_problem *problem, gpuopt_array *field,
                                                    const double *value);
/* The two sides of K u = rhs for a density. A supported unknown's right side is its prescribed value.
 * A problem with several load cases has no one right side, and refuses to give it. */
GPUOPT_API gpuopt_status gpuopt_problem_operator(gpuopt_problem *problem, const gpuopt_array *density,
                                                 gpuopt_stencil **stencil);
GPUOPT_API gpuopt_status gpuopt_problem_rhs(gpuopt_problem *problem, const gpuopt_array *density,
                                            gpuopt_array **rhs);

/* A solution, and what is needed to compute the next one in place. */
typedef struct gpuopt_state gpuopt_state;

GPUOPT_API gpuopt_status gpuopt_state_new(gpuopt_problem *problem, gpuopt_state **state);
GPUOPT_API void gpuopt_state_release(gpuopt_state *state);
/* Solves for `density` (0 to 1; it is copied) into a state of this problem, starting from the state's last
 * solution. `options` may be NULL. A solve that does not converge logs a warning and returns GPUOPT_OK; its
 * state says so, and refuses to give responses with GPUOPT_NUMERICAL. */
GPUOPT_API gpuopt_status gpuopt_problem_solve(gpuopt_problem *problem, const gpuopt_array *density,
                                              const gpuopt_solve_options *options, gpuopt_state *state);
GPUOPT_API gpuopt_solve_info gpuopt_state_info(const gpuopt_state *state);
/* A share of the state of one of the problem's load_cases, or NULL past the last. It follows the solves of
 * `state`, whose own compliance and energy are weighted sums, and whose stresses are those of all cases. */
GPUOPT_API gpuopt_state *gpuopt_state_case(const gpuopt_state *state, int index);
/* The displacement or temperature, nodes x components. Borrowed; the next solve overwrites it. NULL for a
 * state of several load cases, which also refuses gpuopt_state_reactions and gpuopt_state_gradient. */
GPUOPT_API gpuopt_array *gpuopt_state_u(const gpuopt_state *state);
/* The state's copy of the density, with the passive cells laid over it. Borrowed. A loop spares a field by
 * writing the next density here and solving for it; between the two, the state's gradients mean nothing. */
GPUOPT_API gpuopt_array *gpuopt_state_density(const gpuopt_state *state);
/* For a checkpoint: the density, and the fields that the next solves start from. Borrowed. Past the last, the
 * name is NULL. Loading them into a new state lets it go on as this one would. */
GPUOPT_API gpuopt_checkpoint_part gpuopt_state_part(const gpuopt_state *state, int index);
/* f.u and, unless `gradient` is NULL, its derivative by each cell's density (0 in passive cells). */
GPUOPT_API gpuopt_status gpuopt_state_compliance(gpuopt_state *state, double *value, gpuopt_array *gradient);
/* The work of the forces of `state` on the displacement of `other`, and its derivative likewise. Both are
 * load cases of one state, whose supports have no values. Takes no solve. */
GPUOPT_API gpuopt_status gpuopt_state_mutual_compliance(gpuopt_state *state, gpuopt_state *other,
                                                        double *value, gpuopt_array *gradient);
/* u.K.u; convection counts with the difference from its ambient temperature. */
GPUOPT_API gpuopt_status gpuopt_state_energy(gpuopt_state *state, double *value);
/* The share of u.K.u that is held by the stiffness xmin, which real void lacks; the largest over load cases.
 */
GPUOPT_API gpuopt_status gpuopt_state_void_share(gpuopt_state *state, double *share);
/* A new node field of the forces that the supports exert, or the heat that they feed in: K u - f where they
 * hold, and 0 elsewhere. */
GPUOPT_API gpuopt_status gpuopt_state_reactions(gpuopt_state *state, gpuopt_array **reactions);
/* Fills a cell field with the von Mises stress that solid material would have at each centre; if `relaxed`,
 * times the root of the cell's density. */
GPUOPT_API gpuopt_status gpuopt_state_von_mises(gpuopt_state *state, bool relaxed, gpuopt_array *stress);

typedef enum gpuopt_aggregate {
  GPUOPT_AGGREGATE_PNORM, /* (sum s^p)^(1 / p), with p >= 1 */
  GPUOPT_AGGREGATE_KS     /* log(sum exp(k s)) / k, with k > 0 */
} gpuopt_aggregate;

/* A smooth upper bound on the cells' relaxed stresses s, with `sharpness` for p or k. Unless `gradient` is
 * NULL, also its derivative by each cell's density (0 in passive cells), which takes an adjoint solve. */
GPUOPT_API gpuopt_status gpuopt_state_stress(gpuopt_state *state, gpuopt_aggregate aggregate,
                                             double sharpness, double *value, gpuopt_array *gradient);
/* The derivative by each cell's density (0 in passive cells) of a response J(u), from `by_u`, which is dJ/du
 * and laid out as u is. Takes an adjoint solve. */
GPUOPT_API gpuopt_status gpuopt_state_gradient(gpuopt_state *state, const gpuopt_array *by_u,
                                               gpuopt_array *gradient);

typedef enum gpuopt_adjoint { GPUOPT_ADJOINT_STRESS, GPUOPT_ADJOINT_GRADIENT } gpuopt_adjoint;

/* The two calls above each keep an adjoint to start their next solve from, which from their first gradient on
 * is one of the state's parts. This makes it at once, so that a checkpoint can be loaded into it. */
GPUOPT_API gpuopt_status gpuopt_state_reserve(gpuopt_state *state, gpuopt_adjoint kind);

#endif

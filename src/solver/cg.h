/* Conjugate gradients, over function tables that know nothing of voxels. Every function here is collective,
 * and a sum that a table's function returns is this rank's share. */
#ifndef GPUOPT_SOLVER_CG_H
#define GPUOPT_SOLVER_CG_H

#include "grid/runs.h"

#include <gpuopt/solver.h>

/* A symmetric K, which is positive definite once the `fixed` unknowns are left out. */
typedef struct gpuopt_operator {
  gpuopt_space space;
  const gpuopt_local_runs *fixed;
  double largest_diagonal; /* of solid material; on a mesh, of a typical node */
  double contrast;         /* the softest material over the stiffest, or less */
  const void *self;
  /* y = K x, over all unknowns. Returns x.y. */
  double (*apply)(const void *self, const void *x, void *y);
  /* u.K.u, free of the cancellation in x.y. */
  double (*energy)(const void *self, const void *u);
} gpuopt_operator;

typedef struct gpuopt_preconditioner_table {
  /* These two bracket a solve, and borrow and return temporaries without communicating. */
  gpuopt_status (*begin)(gpuopt_preconditioner *self);
  void (*end)(gpuopt_preconditioner *self);
  /* z = M r. Both are 0 at fixed unknowns. Returns r.z. */
  double (*apply)(gpuopt_preconditioner *self, const void *r, void *z);
  /* After M has turned out indefinite: changes over to a safer one, if there is any. */
  bool (*weaken)(gpuopt_preconditioner *self);
  /* Optional. After many iterations with M: changes over to a dearer and better one, if there is any. */
  bool (*strengthen)(gpuopt_preconditioner *self);
} gpuopt_preconditioner_table;

/* The first member of every kind of preconditioner. */
struct gpuopt_preconditioner {
  gpuopt_object object;
  const gpuopt_preconditioner_table *table;
  const gpuopt_operator *matrix;
  int64_t spare; /* z must be this many values longer than other vectors; `apply` works in them */
};

/* After `patience` iterations, unless that is 0, `find` may give a preconditioner to go on with. It must need
 * no spare values. */
typedef struct gpuopt_relief {
  int patience;
  gpuopt_preconditioner *(*find)(void *user);
  void *user;
} gpuopt_relief;

/* K u = b at the free unknowns, with u given at the fixed ones. */
typedef struct gpuopt_system {
  const char *name; /* for messages */
  const gpuopt_operator *matrix;
  gpuopt_preconditioner *preconditioner; /* or NULL */
  const void *dense;                     /* b, or else NULL and: */
  const gpuopt_local_runs *sparse;
  bool prescribed; /* u is not 0 at every fixed unknown */
  /* Springs whose far ends have moved hold less than u.K.u says, by 2 inflow.u - idle_energy. NULL if none.
   */
  const gpuopt_local_runs *inflow;
  double idle_energy;
  gpuopt_relief relief;
} gpuopt_system;

/* Checks options, which may be NULL, and fills in the defaults. Does not communicate. */
gpuopt_status gpuopt_solve_options_complete(const gpuopt_space *space, const char *name, bool preconditioned,
                                            const gpuopt_solve_options *given,
                                            gpuopt_solve_options *complete);

/* Improves `u` in place, as gpuopt_cg describes. */
gpuopt_status gpuopt_system_solve(const gpuopt_system *system, const gpuopt_solve_options *options, void *u,
                                  gpuopt_solve_info *info);

#endif

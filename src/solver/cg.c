/* Preconditioned conjugate gradients in four vectors (u, r, p, and one shared by z and K p), with two
 * reductions an iteration. The variants with one reduction need two more vectors, and gain nothing beside a
 * cycle's halo exchanges.
 *
 * The true residual of an f32 solution stalls, so the iteration stops on the energy norm, sqrt(r.z / u.K.u).
 * Its recurrences also predict the potential u.K.u - 2 b.u, which is then measured: if rounding has parted
 * the two, the iteration starts again from the true residual, and in the end says that the precision is not
 * enough.
 */
#include "solver/cg.h"

#include <float.h>
#include <math.h>

enum { MAX_REFINEMENTS = 3, CHECK_INTERVAL = 40, STRENGTHEN_AFTER = 80 };

typedef enum outcome { REACHED, INDEFINITE, EXHAUSTED, OUT_OF_RANGE, UNRESOLVED, RELIEVED } outcome;

typedef struct solver {
  gpuopt_system *system; /* a copy, whose preconditioner may change */
  const gpuopt_space *space;
  gpuopt_solve_options options;
  gpuopt_solve_info *info;
  gpuopt_status status;
  double epsilon;
  void *u, *r, *p, *z;
  double energy, potential;
  double least_energy; /* below this, `energy` is rounding noise */
  double unreal;       /* the part of `energy` that the inflow takes back */
  double gamma;        /* r.z */
  double b_squared;    /* takes the place of the energy where there is no preconditioner */
  int strengthen_at;   /* the iteration */
  bool noisy;          /* the energy is mostly that of rounding u */
} solver;

/* Adds over the ranks. After a device has failed, every sum is NaN, which ends the iteration. */
static void total(solver *cg, double *sums, int count) {
  if (!cg->status) cg->status = gpuopt_comm_combine(cg->space->comm, cg->space->device, sums, count, 0);
  for (int i = 0; cg->status && i < count; i++) sums[i] = NAN;
}

static void combine(const solver *cg, double a, const void *x, double b, void *y) {
  cg->space->kernels->vector->combine(cg->space->device->queue, cg->space->count, a, x, b, y);
}

static double dot(const solver *cg, const void *x, const void *y) {
  return cg->space->kernels->vector->dot(cg->space->device->queue, cg->space->count, x, y);
}

static double work_of(const solver *cg, const void *x) {
  return cg->system->dense ? dot(cg, cg->system->dense, x) : gpuopt_local_runs_dot(cg->system->sparse, x);
}

static void clear_fixed(const solver *cg, void *x) {
  gpuopt_local_runs_fill(cg->system->matrix->fixed, 0, x);
}

/* Supports that move the part rigidly leave no energy but that of u's rounding. */
static double rounding_energy(const solver *cg, double u_squared) {
  return 4 * cg->epsilon * cg->epsilon * cg->system->matrix->largest_diagonal * u_squared;
}

/* Computes the true residual. A guess is first scaled to its best multiple, since a design's stiffness can
 * change severalfold between two solves, and an adjoint's forces can turn round. */
static void restart(solver *cg, bool guess) {
  const gpuopt_system *system = cg->system;
  double sums[3] = {system->matrix->apply(system->matrix->self, cg->u, cg->r), work_of(cg, cg->u),
                    system->prescribed ? dot(cg, cg->u, cg->u) : 0};
  total(cg, sums, 3);
  const double scale =
      guess && !system->prescribed && sums[0] > 0 && isfinite(sums[0]) ? sums[1] / sums[0] : 1;
  if (scale != 1) combine(cg, 0, NULL, scale, cg->u);
  combine(cg, system->dense ? 1 : 0, system->dense, -scale, cg->r);
  if (!system->dense) gpuopt_local_runs_add(system->sparse, cg->r);
  clear_fixed(cg, cg->r);
  cg->energy = scale * scale * sums[0];
  cg->potential = cg->energy - 2 * scale * sums[1];
  cg->least_energy =
      system->prescribed ? fmax(64 * cg->epsilon * cg->energy, rounding_energy(cg, sums[2])) : 0;
}

static void precondition(solver *cg) {
  gpuopt_preconditioner *preconditioner = cg->system->preconditioner;
  if (!preconditioner) gpuopt_vector_copy(cg->space, cg->z, cg->r);
  cg->gamma =
      preconditioner ? preconditioner->table->apply(preconditioner, cg->r, cg->z) : dot(cg, cg->r, cg->r);
  total(cg, &cg->gamma, 1);
}

static bool meets_tolerance(solver *cg) {
  /* Without prescribed values, minus the potential is a lower bound that rises to the solution's energy. */
  const double energy =
      cg->system->prescribed ? fmax(cg->energy - cg->unreal, cg->least_energy) : fmax(-cg->potential, 0);
  cg->info->residual =
      cg->gamma == 0 ? 0 : sqrt(cg->gamma / (cg->system->preconditioner ? energy : cg->b_squared));
  /* Coarse levels bridge a thin gap of void, so r.z can miss the energy of a piece behind it by the factor of
   * the contrast. The second term keeps even that energy below the tolerance. */
  const double tolerance = cg->options.tolerance;
  return cg->info->residual <= fmin(tolerance, sqrt(tolerance * cg->system->matrix->contrast));
}

/* Holds the recurrences against the measured potential, which may differ by `share` of the energy. */
static outcome verify(solver *cg, double share) {
  const gpuopt_system *system = cg->system;
  double sums[4] = {system->matrix->energy(system->matrix->self, cg->u), work_of(cg, cg->u),
                    system->prescribed ? dot(cg, cg->u, cg->u) : 0,
                    system->inflow ? gpuopt_local_runs_dot(system->inflow, cg->u) : 0};
  total(cg, sums, 4);
  cg->unreal = system->inflow ? 2 * sums[3] - system->idle_energy : 0;
  if (!isfinite(sums[0] + sums[1])) return OUT_OF_RANGE;
  /* Loads so small that the solution underflows. */
  if (sums[0] == 0 && !system->prescribed && (system->sparse || cg->b_squared > 0)) return OUT_OF_RANGE;
  const double drift = fabs(sums[0] - 2 * sums[1] - cg->potential);
  cg->energy = sums[0];
  cg->least_energy = rounding_energy(cg, sums[2]);
  cg->noisy = drift > share * sums[0];
  if (drift <= share * sums[0] + cg->least_energy) return REACHED;
  cg->info->residual = drift / sums[0];
  return UNRESOLVED;
}

/* A preconditioned solve is short, and a run that is asked to stop needs it to finish its iteration. */
static void heed_stop(solver *cg) {
  gpuopt_context *ctx = cg->space->device->ctx;
  if (!cg->system->preconditioner && !gpuopt_comm_all(cg->space->comm, !gpuopt_is_cancelled(ctx)))
    cg->status = gpuopt_fail_cancelled(ctx, cg->system->name);
}

static bool change_preconditioner(solver *cg) {
  gpuopt_system *system = cg->system;
  if (!system->preconditioner) return false;
  if (system->preconditioner->table->strengthen && cg->info->iterations == cg->strengthen_at) {
    cg->strengthen_at = -1;
    if (system->preconditioner->table->strengthen(system->preconditioner)) return true;
  }
  if (system->relief.patience == 0 || cg->info->iterations < system->relief.patience) return false;
  system->relief.patience = 0;
  gpuopt_preconditioner *next = system->relief.find(system->relief.user);
  if (!next || next->table->begin(next) != GPUOPT_OK) return false;
  system->preconditioner->table->end(system->preconditioner);
  system->preconditioner = next;
  cg->strengthen_at = cg->info->iterations + STRENGTHEN_AFTER / 2;
  return true;
}

static outcome iterate(solver *cg) {
  const gpuopt_operator *matrix = cg->system->matrix;
  double alpha = 0, last_gamma = 0; /* u lags by the step alpha p, which joins the next pass over p */
  outcome result = REACHED;
  for (;;) {
    precondition(cg);
    if (!isfinite(cg->gamma + cg->potential)) return OUT_OF_RANGE;
    if (meets_tolerance(cg)) break;
    result = cg->gamma < 0                                        ? INDEFINITE
             : cg->info->iterations >= cg->options.max_iterations ? EXHAUSTED
             : change_preconditioner(cg)                          ? RELIEVED
                                                                  : REACHED;
    if (result != REACHED) break;
    cg->info->iterations++;
    if (last_gamma == 0)
      gpuopt_vector_copy(cg->space, cg->p, cg->z);
    else
      cg->space->kernels->vector->advance(cg->space->device->queue, cg->space->count, alpha,
                                          cg->gamma / last_gamma, cg->z, cg->p, cg->u);
    double sums[2] = {matrix->apply(matrix->self, cg->p, cg->z),
                      cg->system->prescribed ? work_of(cg, cg->p) : 0};
    total(cg, sums, 2);
    if (!isfinite(sums[0])) return OUT_OF_RANGE;
    if (sums[0] <= 0) return UNRESOLVED;
    alpha = cg->gamma / sums[0];
    last_gamma = cg->gamma;
    cg->potential -= alpha * cg->gamma;
    cg->energy += alpha * (2 * sums[1] - cg->gamma);
    combine(cg, -alpha, cg->z, 1, cg->r);
    clear_fixed(cg, cg->r);
    if (cg->info->iterations % CHECK_INTERVAL == 0) { /* a hopeless solve ends early */
      combine(cg, alpha, cg->p, 1, cg->u);
      alpha = 0;
      heed_stop(cg);
      if ((result = verify(cg, 0.1)) != REACHED) break;
    }
  }
  if (alpha != 0) combine(cg, alpha, cg->p, 1, cg->u);
  return result;
}

static outcome run(solver *cg) {
  const double resolution = cg->space->dtype == GPUOPT_F32 ? 2e-4 : 1e-8;
  if (cg->system->dense) {
    gpuopt_vector_copy(cg->space, cg->r, cg->system->dense);
    clear_fixed(cg, cg->r);
    cg->b_squared = dot(cg, cg->r, cg->r);
    total(cg, &cg->b_squared, 1);
    if (cg->b_squared == 0 && !cg->system->prescribed) gpuopt_vector_zero(cg->space, cg->u);
  }
  restart(cg, true);
  for (int refinements = 0;; restart(cg, false)) {
    outcome result = iterate(cg);
    if (result == REACHED) result = verify(cg, fmax(cg->options.tolerance, resolution));
    if (result == REACHED && !meets_tolerance(cg)) result = UNRESOLVED;
    gpuopt_preconditioner *preconditioner = cg->system->preconditioner;
    if (result == RELIEVED) continue;
    if (result == INDEFINITE && preconditioner && preconditioner->table->weaken(preconditioner)) continue;
    if (result != UNRESOLVED || refinements++ == MAX_REFINEMENTS) return result;
  }
}

static const char *reason_for(outcome result, gpuopt_dtype dtype) {
  const bool single = dtype == GPUOPT_F32;
  switch (result) {
  case REACHED: return "converged";
  case EXHAUSTED: return "max_iterations was reached";
  case OUT_OF_RANGE:
    return single ? "values are NaN or beyond the range of f32; use other units, or dtype f64"
                  : "values are NaN or beyond the range of f64";
  default:
    return single ? "the part is too slender or too loosely joined for f32; use dtype f64 or a larger xmin"
                  : "the part is too slender or too loosely joined for f64; use a larger xmin";
  }
}

static double epsilon_of(const gpuopt_space *space) {
  return space->dtype == GPUOPT_F32 ? FLT_EPSILON : DBL_EPSILON;
}

gpuopt_status gpuopt_solve_options_complete(const gpuopt_space *space, const char *name, bool preconditioned,
                                            const gpuopt_solve_options *given,
                                            gpuopt_solve_options *complete) {
  gpuopt_context *ctx = space->device->ctx;
  gpuopt_solve_options options = given ? *given : (gpuopt_solve_options){0};
  if (!(options.tolerance >= 0 && options.tolerance < 1))
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: tolerance is %g; it must be between 0 and 1", name,
                       options.tolerance);
  if (options.max_iterations < 0)
    return gpuopt_fail(ctx, GPUOPT_INVALID, "%s: max_iterations is %d; it must be positive", name,
                       options.max_iterations);
  if (options.tolerance == 0) options.tolerance = space->dtype == GPUOPT_F32 ? 1e-5 : 1e-8;
  if (options.max_iterations == 0) options.max_iterations = preconditioned ? 500 : 100000;
  if (options.tolerance < epsilon_of(space) / 2)
    gpuopt_warn(ctx, "%s: tolerance %g is finer than %s can hold; the solution's error will be larger", name,
                options.tolerance, gpuopt_dtype_name(space->dtype));
  *complete = options;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_system_solve(const gpuopt_system *system, const gpuopt_solve_options *options, void *u,
                                  gpuopt_solve_info *info) {
  const gpuopt_space *space = &system->matrix->space;
  gpuopt_preconditioner *preconditioner = system->preconditioner;
  gpuopt_system own = *system;
  solver cg = {
      &own, space, .info = info, .epsilon = epsilon_of(space), .u = u, .strengthen_at = STRENGTHEN_AFTER};
  *info = (gpuopt_solve_info){.residual = INFINITY, .reason = "the solve failed"};
  gpuopt_status status =
      gpuopt_solve_options_complete(space, system->name, preconditioner, options, &cg.options);
  if (status) return status;

  gpuopt_space longer = *space;
  longer.count += preconditioner ? preconditioner->spare : 0;
  void **vectors[] = {&cg.z, &cg.r, &cg.p};
  for (int i = 0; i < 3 && !status; i++)
    if (!(*vectors[i] = gpuopt_vector_borrow(i == 0 ? &longer : space))) status = GPUOPT_MEMORY;
  if (!status && preconditioner) status = preconditioner->table->begin(preconditioner);
  cg.status = gpuopt_comm_agree(space->comm, status);
  const outcome result = cg.status ? OUT_OF_RANGE : run(&cg);
  if (preconditioner) own.preconditioner->table->end(own.preconditioner);
  for (int i = 0; i < 3; i++) gpuopt_vector_free(space, *vectors[i]);

  if (result == OUT_OF_RANGE) info->residual = NAN;
  if (cg.status) return cg.status;
  info->converged = result == REACHED;
  info->reason = reason_for(result, space->dtype);
  if (info->converged && cg.noisy)
    gpuopt_warn(space->device->ctx,
                "%s: the supports move the part almost rigidly, and %s keeps too little of its strain: u is "
                "right, but energies and gradients are not; %s",
                system->name, gpuopt_dtype_name(space->dtype),
                space->dtype == GPUOPT_F32 ? "use dtype f64" : "take the rigid motion out of their values");
  if (!info->converged)
    gpuopt_warn(space->device->ctx, "%s: not converged after %d iterations (error %.1e, tolerance %g): %s",
                system->name, info->iterations, info->residual, cg.options.tolerance, info->reason);
  return GPUOPT_OK;
}

void gpuopt_preconditioner_release(gpuopt_preconditioner *preconditioner) {
  gpuopt_object_release(preconditioner);
}

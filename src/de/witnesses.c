#include "de/witnesses.h"

#include "core/memory.h"
#include "de/scoring.h"

/* Relative differences that another device's arithmetic may make in a long calculation. */
#define ROUNDING_F64 1e-9
#define ROUNDING_F32 1e-3

static de_score score_of(const gpuopt_de *de, int number) {
  const double *words = gpuopt_de_witness(de, number);
  return (de_score){words[0], words[1], words[2]};
}

static void take_member(gpuopt_de *de, int number, const de_member *member) {
  const gpuopt_islands *islands = &de->islands;
  de_settings settings = islands->job.settings;
  settings.limits = islands->limits;
  double *x = gpuopt_de_witness(de, number) + DE_SCORE_WORDS;
  memcpy(gpuopt_de_witness(de, number), &member->score, sizeof member->score);
  islands->device->backend->download(islands->device->queue, x,
                                     islands->job.rows + (size_t)member->row * settings.method.stride,
                                     de->options.dimension * sizeof *x);
  for (int j = 0; j < de->options.dimension; j++) x[j] = de_decode(&settings, j, x[j]);
}

void gpuopt_de_choose_witnesses(gpuopt_de *de) {
  enum { CANDIDATES = 128 };
  const gpuopt_islands *islands = &de->islands;
  if (de->owners->rank > 0) return;
  const de_island *island = &islands->states[0];
  const int count = island->size < CANDIDATES ? island->size : CANDIDATES;
  de_member members[CANDIDATES]; /* the last ones, which are the worst if the list is sorted */
  islands->device->backend->download(
      islands->device->queue, members,
      islands->job.members + (size_t)island->side * islands->job.settings.population + (island->size - count),
      count * sizeof *members);
  if (gpuopt_device_status(islands->device)) return; /* which the next task reports */
  int excessive = 0, unbalanced = count - 1;
  for (int n = 0; n < count; n++) {
    const de_score score = members[n].score;
    if (de_is_nan(score)) continue;
    if (de_is_nan(members[excessive].score) || score.excess > members[excessive].score.excess) excessive = n;
  }
  for (int n = count - 1; n >= 0; n--)
    if (n != excessive &&
        (unbalanced == excessive || members[n].score.imbalance > members[unbalanced].score.imbalance))
      unbalanced = n;
  take_member(de, 1, &members[excessive]);
  take_member(de, 2, &members[unbalanced]);
}

void gpuopt_de_update_witnesses(gpuopt_de *de) {
  memcpy(gpuopt_de_witness(de, 0), &de->best, sizeof de->best);
  memcpy(gpuopt_de_witness(de, 0) + DE_SCORE_WORDS, de->report.x, de->options.dimension * sizeof(double));
}

/* Near an optimum, values and violations come of cancellation, so their own size says little of their
 * rounding. The first population shows the size of the terms. */
static de_score usual_size(const gpuopt_de *de) {
  de_score size = {INFINITY, 1, 1};
  for (int number = 1; number < GPUOPT_DE_WITNESSES; number++) {
    const de_score score = score_of(de, number);
    if (de_is_nan(score)) continue;
    size.value = fmin(size.value, fabs(score.value));
    if (isfinite(score.excess)) size.excess = fmax(size.excess, score.excess);
    if (isfinite(score.imbalance)) size.imbalance = fmax(size.imbalance, score.imbalance);
  }
  if (isinf(size.value)) size.value = 0;
  return size;
}

/* A hundredth of the way from the best point to the next witness, or a whole step of an integer. */
static void find_neighbour(const gpuopt_de *de, double *x) {
  const double share = 0.01, *best = gpuopt_de_witness(de, 0) + DE_SCORE_WORDS,
               *far = gpuopt_de_witness(de, 1) + DE_SCORE_WORDS;
  for (int j = 0; j < de->options.dimension; j++) {
    const gpuopt_de_variable *variable = &de->options.variables[j];
    double step = variable->logarithmic ? best[j] * expm1(share * (log(far[j]) - log(best[j])))
                                        : share * far[j] - share * best[j];
    if (variable->integer) step = copysign(ceil(fabs(step)), step);
    const double value = de->options.dtype == GPUOPT_F32 ? (float)(best[j] + step) : best[j] + step;
    x[j] = fmin(fmax(value, fmin(best[j], far[j])), fmax(best[j], far[j]));
  }
}

static gpuopt_status compare(const gpuopt_de *de, de_score usual, de_score then, de_score now) {
  static const char *const names[] = {"value", "constraints' violation", "worst equality"};
  const double before[] = {de_is_nan(then) ? NAN : then.value, then.excess, then.imbalance},
               after[] = {de_is_nan(now) ? NAN : now.value, now.excess, now.imbalance},
               sizes[] = {usual.value, usual.excess, usual.imbalance};
  const double rounding =
      de->options.dtype == GPUOPT_F32 && de->past.gpu_evaluations > 0 ? ROUNDING_F32 : ROUNDING_F64;
  if (de_is_nan(then) && de_is_nan(now)) return GPUOPT_OK;
  for (int i = 0; i < DE_SCORE_WORDS; i++) {
    const double change = fabs(after[i] - before[i]);
    if (after[i] == before[i] || (isfinite(change) && change <= rounding * fmax(fabs(before[i]), sizes[i])))
      continue;
    return gpuopt_fail(
        de->object.ctx, GPUOPT_INVALID,
        "de: the %s changed since the checkpoint '%s': at a saved point, the %s was %.12g and "
        "is now %.12g; start anew with checkpoint.resume = false, or for a noisy objective set "
        "checkpoint.verify = false",
        i == 0   ? "objective has"
        : i == 1 ? "constraints have"
                 : "equalities have",
        de->options.checkpoint.path, names[i], before[i], after[i]);
  }
  return GPUOPT_OK;
}

/* Collective. The first population of a curve fit can score so high that its rounding would hide any change
 * at the best point. So a neighbour of that point, which `x` has room for, has to show the same size of
 * terms. */
static gpuopt_status compare_nearby(gpuopt_de *de, const gpuopt_de_objective *objective, de_score now,
                                    double *x) {
  const de_score then = score_of(de, 0);
  if (de_is_nan(then) ||
      (then.value == now.value && then.excess == now.excess && then.imbalance == now.imbalance))
    return GPUOPT_OK;
  gpuopt_de_score near = {0};
  find_neighbour(de, x);
  const gpuopt_status status =
      gpuopt_de_score_shared(de->comm, objective, de->options.dimension, 1, x, &near);
  if (status || de_is_nan(gpuopt_de_score_of(near))) return status;
  return compare(de, (de_score){fabs(near.value), fmax(1, near.excess), fmax(1, near.imbalance)}, then, now);
}

gpuopt_status gpuopt_de_verify_witnesses(gpuopt_de *de, const gpuopt_de_objective *objective) {
  const size_t dimension = de->options.dimension;
  de_score saved[GPUOPT_DE_WITNESSES];
  gpuopt_de_score given[GPUOPT_DE_WITNESSES] = {{0}};
  double *points = gpuopt_host_allocate(de->object.ctx, GPUOPT_DE_WITNESSES, dimension * sizeof *points);
  gpuopt_status status = gpuopt_comm_agree(de->comm, points ? GPUOPT_OK : GPUOPT_MEMORY);
  int count = 0;
  for (int number = 0; !status && number < GPUOPT_DE_WITNESSES; number++) {
    saved[count] = score_of(de, number);
    if (number > 0 && de_is_nan(saved[count])) continue; /* it may be a failure that was rejected */
    memcpy(points + count++ * dimension, gpuopt_de_witness(de, number) + DE_SCORE_WORDS,
           dimension * sizeof *points);
  }
  if (!status) status = gpuopt_de_score_shared(de->comm, objective, (int)dimension, count, points, given);
  for (int n = 0; !status && n < count; n++)
    status = compare(de, usual_size(de), saved[n], gpuopt_de_score_of(given[n]));
  if (!status) status = compare_nearby(de, objective, gpuopt_de_score_of(given[0]), points);
  gpuopt_host_free(de->object.ctx, points);
  return status;
}

/* The searches of all edges, families and rotations advance in lockstep, so that a round is one batch. An
 * edge first fits the families that can start from tau, and then those that start from these. */
#include "copula/select.h"

#include "copula/family.h"
#include "copula/fit_options.h"
#include "copula/fit_search.h"
#include "core/memory.h"

#include <math.h>

/* From this many standard errors of tau on, rotations of the other sign are not tried. */
#define CLEAR_SIGN 3.0
/* Short of that, they are tried for a family with parents if one of those reaches this log-likelihood. */
#define CONTRARY_LOGLIK 0.25
/* Of two candidates that the criterion tells apart by less, the simpler family is taken. */
#define TIE 1e-7

/* The edges that are searched at once, which bounds the memory. */
enum { MOST_CONTESTS = 256 };
/* With fewer rows, peaks lie so close that searches which meet may part again. */
enum { SMOOTH_ROWS = 500 };

typedef struct contest {
  gpuopt_fitted_edge *edge;
  gpuopt_search *searches;
  int count;
  uint32_t parents; /* fitted even where they are no candidates */
  bool parents_fitted;
} contest;

typedef struct rules {
  const gpuopt_fit_options *options;
  int64_t rows;
  int tree;
} rules;

double gpuopt_pair_criterion(const gpuopt_fit_options *options, int64_t rows, int tree, gpuopt_family family,
                             double loglik) {
  const double value =
      gpuopt_criterion_value(options->criterion, loglik, gpuopt_family_parameter_count(family), rows);
  if (options->criterion != GPUOPT_CRITERION_MBICV) return value;
  const double log_prior = (tree + 1) * log(options->psi0);
  return value - 2 * (family == GPUOPT_FAMILY_INDEPENDENCE ? log(-expm1(log_prior)) : log_prior);
}

static bool is_candidate(const contest *entry, gpuopt_family family) {
  return entry->edge->families & GPUOPT_FAMILY_BIT(family);
}

static int rotations_of(gpuopt_family family) { return gpuopt_family_facts_of(family)->rotates ? 4 : 1; }

static bool is_contrary(gpuopt_family family, int rotation, double tau) {
  return rotations_of(family) > 1 && (rotation % 180 != 0) != (tau < 0);
}

static void start_from_tau(const rules *by, contest *entry) {
  const double tau = entry->edge->tau, n = (double)by->rows;
  const bool clear = by->options->method == GPUOPT_FIT_ITAU ||
                     fabs(tau) > CLEAR_SIGN * sqrt((4 * n + 10) / (9 * n * (n - 1)));
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_TAWN; family++)
    if (is_candidate(entry, family)) entry->parents |= gpuopt_search_parents(family);
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_TAWN; family++) {
    if (gpuopt_search_parents(family) ||
        !((entry->edge->families | entry->parents) & GPUOPT_FAMILY_BIT(family)))
      continue;
    for (int rotation = 0; rotation < 90 * rotations_of(family); rotation += 90)
      if (!clear || !is_contrary(family, rotation, tau))
        gpuopt_search_from_tau(&entry->searches[entry->count++], family, rotation, tau, by->options->method);
  }
}

static void start_from_parents(contest *entry, gpuopt_family family, int rotation) {
  gpuopt_parents parents = {0};
  for (int i = 0; i < entry->count; i++) {
    const gpuopt_pair *pair = &entry->searches[i].pair;
    const bool turned = rotations_of(pair->family) > 1;
    if (!(gpuopt_search_parents(family) & GPUOPT_FAMILY_BIT(pair->family)) ||
        (turned && pair->rotation != rotation))
      continue;
    parents.thetas[pair->family] = pair->parameters[0];
    if (turned) parents.loglik = fmax(parents.loglik, entry->searches[i].climb.value);
  }
  if (is_contrary(family, rotation, entry->edge->tau) && parents.loglik < CONTRARY_LOGLIK) return;
  for (int slope = 0; slope < gpuopt_search_slopes(family); slope++)
    if (gpuopt_search_from_parents(&entry->searches[entry->count], family, rotation, slope, &parents))
      entry->count++;
}

static void start_children(contest *entry) {
  for (int i = 0; i < entry->count; i++)
    if (entry->parents & GPUOPT_FAMILY_BIT(entry->searches[i].pair.family) && !entry->searches[i].climb.done)
      return;
  entry->parents_fitted = true;
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_TAWN; family++)
    if (gpuopt_search_parents(family) && is_candidate(entry, family))
      for (int rotation = 0; rotation < 360; rotation += 90) start_from_parents(entry, family, rotation);
}

/* Gives the edge the best pair. */
static void crown(const rules *by, const contest *entry) {
  double least = is_candidate(entry, GPUOPT_FAMILY_INDEPENDENCE)
                     ? gpuopt_pair_criterion(by->options, by->rows, by->tree, GPUOPT_FAMILY_INDEPENDENCE, 0)
                     : INFINITY;
  for (int i = 0; i < entry->count; i++) {
    const gpuopt_search *search = &entry->searches[i];
    if (!is_candidate(entry, search->pair.family) || search->climb.value < search->least_loglik) continue;
    const double value =
        gpuopt_pair_criterion(by->options, by->rows, by->tree, search->pair.family, search->climb.value);
    if (!(value < least - TIE)) continue;
    least = value;
    entry->edge->pair = search->pair;
    entry->edge->loglik = search->climb.value;
  }
}

static void tell_round(const rules *by, contest *entry) {
  for (int i = 0; i < entry->count; i++)
    if (!entry->searches[i].climb.done) gpuopt_search_tell(&entry->searches[i]);
  for (int i = 0; i < entry->count && by->rows >= SMOOTH_ROWS; i++)
    for (int j = 0; j < entry->count && !entry->searches[i].climb.done; j++)
      entry->searches[i].climb.done = gpuopt_search_follows(&entry->searches[i], &entry->searches[j]);
  if (!entry->parents_fitted) start_children(entry);
}

static bool ask_round(gpuopt_scorer *scorer, const contest *entry) {
  bool asked = false;
  for (int i = 0; i < entry->count; i++) {
    if (entry->searches[i].climb.done) continue;
    gpuopt_search_ask(&entry->searches[i], scorer, entry->edge->columns);
    asked = true;
  }
  return asked;
}

static gpuopt_status hold_contests(gpuopt_scorer *scorer, const rules *by, int count, contest *entries) {
  for (bool going = true; going;) {
    if (gpuopt_is_cancelled(scorer->device->ctx))
      return gpuopt_fail_cancelled(scorer->device->ctx, scorer->what);
    bool asked[MOST_CONTESTS];
    going = false;
    for (int i = 0; i < count; i++) going |= asked[i] = ask_round(scorer, &entries[i]);
    const gpuopt_status status = gpuopt_scorer_flush(scorer);
    if (status != GPUOPT_OK) return status;
    for (int i = 0; i < count; i++)
      if (asked[i]) tell_round(by, &entries[i]);
  }
  for (int i = 0; i < count; i++) crown(by, &entries[i]);
  return GPUOPT_OK;
}

gpuopt_status gpuopt_select_pairs(gpuopt_scorer *scorer, const gpuopt_fit_options *options, int tree,
                                  int count, gpuopt_fitted_edge *edges) {
  gpuopt_context *ctx = scorer->device->ctx;
  const rules by = {.options = options, .rows = scorer->batch.data.rows, .tree = tree};
  size_t room = 0;
  for (gpuopt_family family = GPUOPT_FAMILY_GAUSSIAN; family <= GPUOPT_FAMILY_TAWN; family++)
    room += (size_t)rotations_of(family) * (size_t)gpuopt_search_slopes(family);
  const int most = count < MOST_CONTESTS ? count : MOST_CONTESTS;
  gpuopt_search *searches = gpuopt_host_allocate(ctx, (size_t)most * room, sizeof *searches);
  gpuopt_status status = searches ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int next = 0; next < count && status == GPUOPT_OK;) {
    contest entries[MOST_CONTESTS];
    int entered = 0;
    for (; next < count && entered < most; next++) {
      edges[next].pair = (gpuopt_pair){.family = GPUOPT_FAMILY_INDEPENDENCE};
      edges[next].loglik = 0;
      if (fabs(edges[next].tau) < options->threshold) continue;
      entries[entered] = (contest){.edge = &edges[next], .searches = searches + (size_t)entered * room};
      start_from_tau(&by, &entries[entered++]);
    }
    status = hold_contests(scorer, &by, entered, entries);
  }
  gpuopt_host_free(ctx, searches);
  return status;
}

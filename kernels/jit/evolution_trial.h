/* One member's part in a generation: planning its trial, making the genes, and selection.
 *
 * jSO is from Brest, Maucec and Boskovic (CEC 2017), L-SHADE from Tanabe and Fukunaga (CEC 2014), and jDE
 * from Brest et al. (2006).
 */
#ifndef GPUOPT_KERNELS_EVOLUTION_TRIAL_H
#define GPUOPT_KERNELS_EVOLUTION_TRIAL_H

#include "common/evolution_data.h"
#include "common/philox.h"

/* One island's part of a job. */
typedef struct de_view {
  const de_settings *settings;
  de_island *island;
  int index; /* among all ranks' islands */
  de_member *members;
  int *archive;
  double *rows, *record;
} de_view;

DE_INLINE de_view de_view_of(const de_job *job, const de_settings *settings, int local, de_island *island) {
  const long long members = 2LL * settings->population, stride = settings->method.stride;
  const de_view view = {settings,
                        island,
                        job->first_island + local,
                        job->members + local * members,
                        job->archive + (long long)local * settings->archive,
                        job->rows + local * (members + settings->archive) * stride,
                        job->records + local * stride};
  return view;
}

DE_INLINE de_member *de_members(const de_view *view, int side) {
  return view->members + (long long)side * view->settings->population;
}
DE_INLINE double *de_row(const de_view *view, int row) {
  return view->rows + (long long)row * view->settings->method.stride;
}
DE_INLINE int de_adaptive(const de_settings *settings) { return settings->method.algorithm <= DE_LSHADE; }

/* The archive shrinks with the population. */
DE_INLINE int de_archive_size(const de_view *view) {
  return (int)((long long)view->settings->archive * view->island->size / view->settings->population);
}

enum { DE_DRAW_DONORS, DE_DRAW_PARAMETERS, DE_DRAW_ARCHIVE, DE_DRAW_GENES };

DE_INLINE gpuopt_philox_bits de_draw(const de_view *view, int member, int draw) {
  return gpuopt_philox(view->settings->seed, (unsigned long long)view->island->generation,
                       (unsigned long long)view->index << 48 | (unsigned long long)draw << 24 |
                           (unsigned)member);
}

/* Stretches one Philox word into as many as there are genes, at a tenth of the cost: the finalizer of
 * MurmurHash3 on a Weyl sequence. */
DE_INLINE unsigned de_stretch(unsigned key, int position) {
  unsigned bits = key + (unsigned)position * 0x9E3779B9U;
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

DE_INLINE int de_below(unsigned bits, int count) {
  return (int)((unsigned long long)bits * (unsigned)count >> 32);
}
DE_INLINE float de_unit(unsigned bits) { return ((float)(int)(bits >> 9) + 0.5F) * (1.0F / 8388608); }

/* The mutant is base + weights[0] (plus[0] - minus[0]) + weights[1] (plus[1] - minus[1]), all of them rows.
 */
typedef struct de_plan {
  int parent, trial, base, plus[2], minus[2];
  double weights[2];
  float f, cr;
  unsigned key;
  int first;  /* the gene that always crosses */
  int extent; /* binomial: the others do if 30 random bits are below this. Exponential: how many do */
} de_plan;

DE_INLINE int de_differences(const de_method *method) {
  return method->algorithm <= DE_LSHADE || method->two_differences || method->base >= DE_CURRENT_TO_BEST ? 2
                                                                                                         : 1;
}

/* Draws without replacement, as a Fisher-Yates shuffle would. `picks[0]` is the member itself. */
DE_INLINE int de_pick(int picks[6], int number, unsigned bits, int size) {
  int member = picks[number] = de_below(bits, size - number);
  for (int earlier = number - 1; earlier >= 0; earlier--)
    member = member == picks[earlier] ? size - 1 - earlier : member;
  return member;
}

/* F from a Cauchy distribution cut off at 0, and CR from a nearly normal one, around one of the remembered
 * successes. */
DE_INLINE void de_draw_parameters(const de_view *view, gpuopt_philox_bits bits, de_plan *plan) {
  const de_island *island = view->island;
  const int jso = view->settings->method.algorithm == DE_JSO,
            slot = de_below((unsigned)bits.low, DE_MEMORY - jso);
  const float least = island->memory_angle[slot], progress = (float)island->progress;
  float f =
      island->memory_f[slot] + 0.1F * tanf(least + (1.57F - least) * de_unit((unsigned)(bits.low >> 32)));
  const unsigned bytes = (unsigned)bits.high;
  const int sum = (int)((bytes & 255) + (bytes >> 8 & 255) + (bytes >> 16 & 255) + (bytes >> 24));
  float cr = island->memory_cr[slot] < 0 ? 0 : island->memory_cr[slot] + (float)(sum - 510) * (0.1F / 147.8F);
  /* In few dimensions, jSO's cap on F makes populations stall in narrow valleys. */
  const float most_f = jso && progress < 0.6F && view->settings->method.dimension >= 8 ? 0.7F : 1,
              least_cr = !jso || progress >= 0.5F ? 0
                         : progress < 0.25F       ? 0.7F
                                                  : 0.6F;
  plan->f = f < 0 ? 0 : f > most_f ? most_f : f;
  plan->cr = cr < least_cr ? least_cr : cr > 1 ? 1 : cr;
}

/* current-to-pbest/1 with an archive. The members are sorted. */
DE_INLINE void de_plan_adaptive(const de_view *view, const de_member *members, int member,
                                gpuopt_philox_bits donors, de_plan *plan) {
  const int jso = view->settings->method.algorithm == DE_JSO, size = view->island->size;
  const double progress = view->island->progress;
  const gpuopt_philox_bits bits = de_draw(view, member, DE_DRAW_PARAMETERS);
  de_draw_parameters(view, bits, plan);
  const int elite = (int)((jso ? 0.25 * (1 - 0.5 * progress) : 0.11) * size + 0.5);
  const int place = de_below((unsigned)(bits.high >> 32), size + de_archive_size(view)) - size;
  const int archived = place >= 0 ? view->archive[place] : -1;
  int picks[6] = {member};
  plan->base = plan->minus[0] = plan->parent;
  plan->plus[0] = members[de_below((unsigned)donors.high, elite > 2 ? elite : 2)].row;
  plan->plus[1] = members[de_pick(picks, 1, (unsigned)donors.low, size)].row;
  plan->minus[1] =
      archived >= 0 ? archived : members[de_pick(picks, 2, (unsigned)(donors.low >> 32), size)].row;
  plan->weights[0] = plan->f * (!jso ? 1 : progress < 0.2 ? 0.7 : progress < 0.4 ? 0.8 : 1.2);
  plan->weights[1] = plan->f;
}

DE_INLINE void de_plan_classic(const de_view *view, const de_member *members, int member,
                               gpuopt_philox_bits donors, de_plan *plan) {
  const de_settings *settings = view->settings;
  const int size = view->island->size, base = settings->method.base;
  double f = settings->mutation[0] +
             (settings->mutation[1] - settings->mutation[0]) * de_unit(de_stretch(plan->key, -2));
  plan->cr = (float)settings->crossover;
  if (settings->method.algorithm == DE_JDE) { /* each is drawn anew one time in ten */
    const gpuopt_philox_bits bits = de_draw(view, member, DE_DRAW_PARAMETERS);
    f = de_below((unsigned)bits.low, 10) ? members[member].f
                                         : 0.1F + 0.9F * de_unit((unsigned)(bits.low >> 32));
    plan->cr = de_below((unsigned)bits.high, 10) ? members[member].cr : de_unit((unsigned)(bits.high >> 32));
  }
  plan->f = (float)f;
  plan->weights[0] = plan->weights[1] = f;
  int picks[6] = {member};
  plan->plus[0] = members[de_pick(picks, 1, (unsigned)donors.low, size)].row;
  plan->minus[0] = members[de_pick(picks, 2, (unsigned)(donors.low >> 32), size)].row;
  const int third = members[de_pick(picks, 3, (unsigned)donors.high, size)].row;
  const int best = base == DE_RAND ? 0 : members[view->island->best].row;
  plan->base = base == DE_BEST ? best : base == DE_CURRENT_TO_BEST ? plan->parent : third;
  plan->plus[1] = best;
  plan->minus[1] = plan->base;
  if (!settings->method.two_differences) return;
  plan->plus[1] = members[de_pick(picks, 4, de_stretch(plan->key, -3), size)].row;
  plan->minus[1] = base == DE_BEST ? third : members[de_pick(picks, 5, de_stretch(plan->key, -4), size)].row;
}

/* The member before the generation. In the first, the lists hold nothing yet. */
DE_INLINE de_member de_parent(const de_view *view, int member) {
  const de_member first = {de_worst_score(), member, view->settings->population + member, 0, 0, 0};
  return view->island->generation == 0 ? first : de_members(view, view->island->side)[member];
}

DE_INLINE de_plan de_plan_of(const de_view *view, int member, const de_member *parent) {
  const de_method *method = &view->settings->method;
  de_plan plan = {parent->row, parent->spare, 0, {0, 0}, {0, 0}, {0, 0}, 0.5F, 0.9F, 0, 0, 0};
  if (view->island->fresh) return plan;
  const gpuopt_philox_bits donors = de_draw(view, member, DE_DRAW_DONORS);
  const de_member *members = de_members(view, view->island->side);
  plan.key = (unsigned)(donors.high >> 32);
  if (de_adaptive(view->settings))
    de_plan_adaptive(view, members, member, donors, &plan);
  else
    de_plan_classic(view, members, member, donors, &plan);
  plan.first = de_below(de_stretch(plan.key, -1), method->dimension);
  plan.extent = (int)(plan.cr * 1073741824.0F);
  if (!method->exponential) return plan;
  int length = 1;
  while (length < method->dimension && (int)(de_stretch(plan.key, length) >> 2) < plan.extent) length++;
  plan.extent = length;
  return plan;
}

/* Gene j of each of a plan's rows, and its bounds. */
typedef struct de_sources {
  double parent, base, plus[2], minus[2], lower, upper;
} de_sources;

/* A mutant beyond a bound goes halfway there from its parent. */
DE_INLINE double de_trial_gene(const de_method *method, const de_plan *plan, int j, de_sources from) {
  double gene = from.base + plan->weights[0] * (from.plus[0] - from.minus[0]);
  if (de_differences(method) == 2) gene += plan->weights[1] * (from.plus[1] - from.minus[1]);
  const int below = gene<from.lower, above = gene> from.upper;
  const double halfway = 0.5 * ((below ? from.lower : from.upper) + from.parent);
  gene = below | above ? halfway : gene;
  const int after_first = j - plan->first + (j < plan->first ? method->dimension : 0);
  const int crosses = method->exponential
                          ? after_first < plan->extent
                          : ((int)(de_stretch(plan->key, j) >> 2) < plan->extent) | (j == plan->first);
  return crosses ? gene : from.parent;
}

DE_INLINE double de_fresh_gene(const de_view *view, int member, int j) {
  const de_settings *settings = view->settings;
  const double *limits = settings->limits + j;
  const long long stride = settings->method.stride;
  const double lower = limits[DE_GENE_LOWER * stride], upper = limits[DE_GENE_UPPER * stride];
  if (settings->has_start && member == 0 && view->index == 0 && view->island->generation == 0)
    return limits[DE_START * stride];
  const double share = gpuopt_uniform_f64(de_draw(view, member, DE_DRAW_GENES + j).low);
  double gene = lower + (upper - lower) * share;
  if (view->island->stage == DE_REFINING && j < settings->method.dimension) {
    const int kind = (int)limits[DE_KIND * stride];
    const double centre = kind & DE_LOGARITHMIC ? log(view->record[j]) : view->record[j];
    const double radius = kind == DE_INTEGER ? 1.5 : 0.01 * (upper - lower);
    const double from = fmax(lower, centre - radius), to = fmin(upper, centre + radius);
    gene = member == 0 ? centre : from + (to - from) * share;
  }
  return gene < lower ? lower : gene < upper ? gene : upper;
}

/* A member and its place in the order. Ties go to the first member. */
typedef struct de_standing {
  double violation, value;
  int member;
} de_standing;

DE_INLINE int de_ahead(de_standing a, de_standing b) {
  return (a.violation < b.violation) |
         ((a.violation == b.violation) &
          ((a.value < b.value) | ((a.value == b.value) & (a.member < b.member))));
}

/* Rows break ties, so that every way of sorting gives the same list. */
DE_INLINE de_standing de_sort_key(const de_member *member, double tolerance) {
  const de_standing key = {de_violation(member->score, tolerance), member->score.value, member->row};
  return key;
}

DE_INLINE int de_precedes(const de_member *a, const de_member *b, double tolerance) {
  return de_ahead(de_sort_key(a, tolerance), de_sort_key(b, tolerance));
}

/* Of the members after a generation. */
typedef struct de_summary {
  double gain_f, gain_f2, gain_cr, gain_cr2; /* sums over the improvements, weighted by their size */
  de_standing best, worst;                   /* with the equalities' present tolerance; `worst` negated */
  de_standing record;                        /* with their final one */
  int non_finite, trouble;
} de_summary;

DE_INLINE de_standing de_first_of(de_standing a, de_standing b) { return de_ahead(b, a) ? b : a; }

DE_INLINE de_summary de_empty_summary(void) {
  const de_standing none = {DE_INFINITY, DE_INFINITY, 0x7fffffff};
  const de_summary summary = {0, 0, 0, 0, none, none, none, 0, 0};
  return summary;
}

DE_INLINE void de_join(de_summary *total, const de_summary *more) {
  total->gain_f += more->gain_f;
  total->gain_f2 += more->gain_f2;
  total->gain_cr += more->gain_cr;
  total->gain_cr2 += more->gain_cr2;
  total->best = de_first_of(total->best, more->best);
  total->worst = de_first_of(total->worst, more->worst);
  total->record = de_first_of(total->record, more->record);
  total->non_finite += more->non_finite;
  total->trouble = more->trouble > total->trouble ? more->trouble : total->trouble;
}

/* Puts a member in the next list. */
DE_INLINE void de_keep(const de_view *view, int member, de_member kept, de_summary *summary) {
  const double violation = de_violation(kept.score, view->island->tolerance), value = kept.score.value;
  const de_standing now = {violation, value, member}, negated = {-violation, -value, member};
  const de_standing final = {de_violation(kept.score, DE_TOLERANCE), value, member};
  summary->best = de_first_of(summary->best, now);
  summary->worst = de_first_of(summary->worst, negated);
  summary->record = de_first_of(summary->record, final);
  de_members(view, !view->island->side)[member] = kept;
}

/* A member without a trial, when the budget ends within a generation. */
DE_INLINE void de_pass_over(const de_view *view, int member, de_member parent, de_summary *summary) {
  parent.improved = 0;
  de_keep(view, member, parent, summary);
}

/* A trial that ties wins, so that a population can cross a plateau. Returns whether it won. */
DE_INLINE int de_select(const de_view *view, int member, const de_member *parent, const de_plan *plan,
                        de_score given, de_summary *summary) {
  const de_score score = de_checked(given);
  const double tolerance = view->island->tolerance;
  const int fresh = view->island->fresh, improved = !fresh && de_better(score, parent->score, tolerance);
  const int wins = fresh || !de_better(parent->score, score, tolerance);
  summary->non_finite += de_is_nan(score) || score.value - score.value != 0;
  if (improved && de_adaptive(view->settings)) {
    const double relief = de_violation(parent->score, tolerance) - de_violation(score, tolerance);
    const double change = relief > 0 ? relief : parent->score.value - score.value,
                 gain = change < 1e290 ? change : 0;
    summary->gain_f += gain * plan->f;
    summary->gain_f2 += gain * plan->f * plan->f;
    summary->gain_cr += gain * plan->cr;
    summary->gain_cr2 += gain * plan->cr * plan->cr;
  }
  const de_member winner = {score, parent->spare, parent->row, plan->f, plan->cr, improved};
  de_member kept = wins ? winner : *parent;
  kept.improved = improved;
  de_keep(view, member, kept, summary);
  return wins;
}

#endif

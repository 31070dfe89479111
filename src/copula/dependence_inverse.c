/* The parameter that gives a pair a Kendall's tau. */
#include "copula/family.h"

#include <float.h>

enum { MAX_STEPS = 100 };

/* A value of the free parameter, and the tau that it gives the unrotated pair. */
typedef struct probe {
  double at, tau;
} probe;

static int free_parameter(gpuopt_family family) {
  if (family == GPUOPT_FAMILY_TAWN) return 2;
  return family == GPUOPT_FAMILY_BB1 || family == GPUOPT_FAMILY_BB6 ? 1 : 0;
}

static probe probe_at(const gpuopt_pair *pair, double at) {
  gpuopt_pair trial = *pair;
  trial.rotation = 0;
  trial.parameters[free_parameter(pair->family)] = at;
  return (probe){at, gpuopt_pair_tau(&trial)};
}

/* The difference of tau / (1 - tau), which is linear in most families' parameter, or nearly. */
static double excess_of(probe point, double tau) { return (point.tau - tau) / ((1 - point.tau) * (1 - tau)); }

/* False position with the weights of Anderson and Bjorck (BIT 13, 1973), for a tau between the ends'. */
static probe solve(const gpuopt_pair *pair, probe kept, probe last, double tau) {
  double kept_excess = excess_of(kept, tau), last_excess = excess_of(last, tau);
  for (int step = 0; step < MAX_STEPS; step++) {
    const double at = (kept.at * last_excess - last.at * kept_excess) / (last_excess - kept_excess);
    if (!(at > fmin(kept.at, last.at) && at < fmax(kept.at, last.at))) break;
    const probe next = probe_at(pair, at);
    if (fabs(next.tau - tau) <= DBL_EPSILON * tau) return next;
    const double excess = excess_of(next, tau);
    if ((excess > 0) == (last_excess > 0)) {
      kept_excess *= fmax(0.1, 1 - excess / last_excess);
    } else {
      kept = last;
      kept_excess = last_excess;
    }
    last = next;
    last_excess = excess;
  }
  return fabs(kept.tau - tau) < fabs(last.tau - tau) ? kept : last;
}

/* Tau rises with the free parameter, except that BB7's may first fall. Its least is found by golden section.
 */
static probe weakest(const gpuopt_pair *pair, probe first, probe last) {
  if (pair->family != GPUOPT_FAMILY_BB7) return first;
  const double golden = 0.3819660112501051;
  probe best = first;
  for (double low = first.at, high = last.at; high - low > 1e-7 * low;) {
    const bool right = high - best.at > best.at - low;
    const probe next = probe_at(pair, best.at + golden * ((right ? high : low) - best.at));
    if (next.tau < best.tau) {
      *(right ? &low : &high) = best.at;
      best = next;
    } else {
      *(right ? &high : &low) = next.at;
    }
  }
  return best;
}

static probe search(const gpuopt_pair *pair, double least, double most, double tau) {
  const probe first = probe_at(pair, least), last = probe_at(pair, most);
  if (tau > first.tau) {
    if (tau < last.tau) return solve(pair, last, first, tau);
    return last.tau > first.tau ? last : first;
  }
  if (!(tau < first.tau)) return first;
  const probe dip = weakest(pair, first, last);
  return tau > dip.tau ? solve(pair, dip, first, tau) : dip;
}

/* The least parameter between these bounds whose tau is nearest. */
static probe nearest(const gpuopt_pair *pair, double least, double most, double tau) {
  if (pair->family == GPUOPT_FAMILY_GAUSSIAN || pair->family == GPUOPT_FAMILY_STUDENT) {
    const double rho = sin(asin(1) * fmax(-1, fmin(1, tau)));
    return fabs(rho) <= most ? (probe){rho, tau} : probe_at(pair, copysign(most, tau));
  }
  if (pair->family != GPUOPT_FAMILY_FRANK) return search(pair, least, most, tau);
  const probe found = search(pair, 0, most, fabs(tau));
  return tau < 0 ? (probe){-found.at, -found.tau} : found;
}

static double sign_of(const gpuopt_pair *pair) { return pair->rotation % 180 == 0 ? 1 : -1; }

void gpuopt_pair_fit_tau(gpuopt_pair *pair, double tau) {
  const int index = free_parameter(pair->family);
  const gpuopt_parameter_facts *facts = &gpuopt_family_facts_of(pair->family)->parameters[index];
  pair->parameters[index] = nearest(pair, facts->fit_least, facts->fit_most, sign_of(pair) * tau).at;
}

static gpuopt_status refuse(gpuopt_context *ctx, const gpuopt_pair *pair, double tau) {
  const gpuopt_family_facts *family = gpuopt_family_facts_of(pair->family);
  const gpuopt_parameter_facts *facts = &family->parameters[free_parameter(pair->family)];
  const double sign = sign_of(pair);
  const double one = sign * nearest(pair, facts->least, facts->most, -1).tau;
  const double other = sign * nearest(pair, facts->least, facts->most, 1).tau;
  const char *remedy =
      sign > 0 ? ", and negative values at rotation 90 or 270" : ", and positive values at rotation 0 or 180";
  /* Adding 0 takes the sign off -0. */
  return gpuopt_fail(
      ctx, GPUOPT_INVALID, "pair: tau is %.15g; %s%s reaches from %.10g to %.10g%s", tau, family->name,
      family->rotates && family->parameter_count > 1 ? " with these parameters" : "", fmin(one, other) + 0.0,
      fmax(one, other) + 0.0, family->rotates && sign * tau < 0 ? remedy : "");
}

gpuopt_status gpuopt_pair_set_tau(gpuopt_context *ctx, gpuopt_pair *pair, double tau) {
  const gpuopt_family_facts *family = gpuopt_family_facts_of(pair->family);
  if (!family) return gpuopt_pair_check(ctx, "pair", pair);
  const int index = free_parameter(pair->family);
  const gpuopt_parameter_facts *facts = &family->parameters[index];
  gpuopt_pair result = *pair;
  result.parameters[index] = facts->least;
  const gpuopt_status status = gpuopt_pair_check(ctx, "pair", &result);
  if (status != GPUOPT_OK) return status;
  if (!(fabs(tau) < 1)) return refuse(ctx, &result, tau);
  const probe found = nearest(&result, facts->least, facts->most, sign_of(pair) * tau);
  if (fabs(sign_of(pair) * found.tau - tau) > 1e-13) return refuse(ctx, &result, tau);
  pair->parameters[index] = found.at;
  return GPUOPT_OK;
}

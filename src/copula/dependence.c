/* Kendall's tau and the tail dependence of pairs. The formulas start from Joe (2014), Dependence Modeling
 * with Copulas, chapter 4, and are rearranged to have no removable singularity. */
#include "copula/family.h"

#define PI 3.14159265358979323846
#define LN2 0.693147180559945309417

/* Of p and q = 1 - p, each with all its digits. */
typedef double integrand(const double *parameters, double p, double q);

/* The integral of a bounded function from 0 to 1 by the tanh-sinh rule (Takahasi and Mori 1974), which crowds
 * its nodes at the ends. Each halving of the step about doubles the digits. */
static double integrate(integrand *function, const double *parameters) {
  double sum = 0.25 * PI * function(parameters, 0.5, 0.5), estimate = 0;
  for (int level = 2; level <= 10; level++) {
    const double step = ldexp(1, -level), previous = estimate;
    for (int k = 1; k * step <= 3.5; k += level == 2 ? 1 : 2) {
      const double grown = exp(k * step), odds = exp(-0.5 * PI * (grown - 1 / grown));
      const double q = 1 / (1 + odds), p = odds * q;
      sum +=
          0.5 * PI * (grown + 1 / grown) * p * q * (function(parameters, p, q) + function(parameters, q, p));
    }
    estimate = sum * step;
    if (level > 2 && fabs(estimate - previous) <= 1e-12 * estimate) break;
  }
  return estimate;
}

/* (digamma(x + h) - digamma(x)) / h, for x and x + h from 1 up: ten steps of the recurrence, then the
 * asymptotic series, of which each term is such a quotient. */
static double digamma_slope(double x, double h) {
  static const double series[] = {1.0 / 2, 1.0 / 12,  0, -1.0 / 120,     0, 1.0 / 252, 0, -1.0 / 240,
                                  0,       1.0 / 132, 0, -691.0 / 32760, 0, 1.0 / 12};
  double sum = 0;
  for (int k = 0; k < 10; k++) sum += 1 / ((x + k) * (x + k + h));
  const double a = 1 / (x + 10), b = 1 / (x + 10 + h);
  double power = a * b, quotient = power;
  for (size_t k = 0; k < sizeof series / sizeof *series; k++) {
    sum += series[k] * quotient;
    power *= b;
    quotient = quotient * a + power;
  }
  return sum + (h == 0 ? a : log1p(h * a) / h);
}

/* 1 - tau. */
static double joe_discord(double theta) { return 2 / theta * digamma_slope(2, 2 / theta - 1); }

/* 1 - tau is 2 (1 - Q) / (theta delta h), with h = 2 / theta - 1 and Q = Gamma(2 + h) Gamma(2 + delta) /
 * Gamma(2 + h + delta). -log Q / (delta h) is a mean of digamma's slopes, taken by Gauss's rule of 12 points.
 */
static double bb7_discord(double theta, double delta) {
  static const double rule[][2] = {
      {0.062616704255734458, 0.12457352290670139}, {0.1839157494990901, 0.1167462682691774},
      {0.29365897714330872, 0.10158371336153296},  {0.38495133709715234, 0.080039164271673113},
      {0.45205862818523743, 0.053469662997659215}, {0.49078031712335963, 0.023587668193255914}};
  const double h = 2 / theta - 1;
  double mean = 0;
  for (size_t k = 0; k < sizeof rule / sizeof *rule; k++)
    mean += rule[k][1] * (digamma_slope(2 + h * (0.5 - rule[k][0]), delta) +
                          digamma_slope(2 + h * (0.5 + rule[k][0]), delta));
  const double depth = delta * h * mean;
  return 2 / theta * mean * (depth == 0 ? 1 : -expm1(-depth) / depth);
}

/* Debye's function by its two series (Abramowitz and Stegun 27.1), for theta > 0. */
static double frank_tau(double theta) {
  /* 4 B(2 k) / (2 k + 1)!, with Bernoulli's numbers. */
  static const double series[] = {0.11111111111111111,    -0.0011111111111111111,  1.8896447467876039e-5,
                                  -3.6743092298647854e-7, 7.5915479955883996e-9,   -1.6259046580576902e-10,
                                  3.568676408182581e-12,  -7.9757183442884303e-14, 1.8075920118479673e-15,
                                  -4.1426070448724988e-17};
  double sum = 0;
  if (theta < 1) {
    for (size_t k = sizeof series / sizeof *series; k-- > 0;) sum = sum * theta * theta + series[k];
    return sum * theta;
  }
  const double ratio = exp(-theta);
  double power = 1;
  for (int k = 1; power > 1e-17; k++) {
    power *= ratio;
    sum += power * (theta * k + 1) / (k * k);
  }
  return 1 - 4 / theta * (1 - (PI * PI / 6 - sum) / theta);
}

/* The generator over its slope, along the height -theta log(1 - delta u). Of theta and the whole height. */
static double bb8_integrand(const double *parameters, double p, double q) {
  const double height = p * parameters[1], room = -expm1(-q * parameters[1]);
  const double odds = room / expm1(fmin(height, 100));
  return room * (log1p(odds) / odds) * exp(-2 * height / parameters[0]);
}

static double bb8_discord(double theta, double delta) {
  const double parameters[] = {theta, -theta * log1p(-delta)}, scale = theta * delta;
  return 4 * (parameters[1] / scale) * (integrate(bb8_integrand, parameters) / scale);
}

/* Pickands' function has a peak of curvature that sharpens with theta. It is gone in the variable p, the
 * second term's share in the sum of powers. Of (1 - psi) / psi for each psi, and 1 / theta. */
static double tawn_integrand(const double *parameters, double p, double q) {
  return 1 / (1 + parameters[0] * pow(q, parameters[2]) + parameters[1] * pow(p, parameters[2]));
}

static double tawn_tau(double psi1, double psi2, double theta) {
  const double parameters[] = {(1 - psi1) / psi1, (1 - psi2) / psi2, 1 / theta};
  return (theta - 1) / theta * integrate(tawn_integrand, parameters);
}

static double unrotated_tau(const gpuopt_pair *pair) {
  const double first = pair->parameters[0], second = pair->parameters[1];
  switch (pair->family) {
  case GPUOPT_FAMILY_INDEPENDENCE: break;
  case GPUOPT_FAMILY_GAUSSIAN:
  case GPUOPT_FAMILY_STUDENT: return asin(first) / (0.5 * PI);
  case GPUOPT_FAMILY_CLAYTON: return first / (first + 2);
  case GPUOPT_FAMILY_GUMBEL: return (first - 1) / first;
  case GPUOPT_FAMILY_FRANK: return copysign(frank_tau(fabs(first)), first);
  case GPUOPT_FAMILY_JOE: return fmax(0, 1 - joe_discord(first));
  case GPUOPT_FAMILY_BB1: return (second - 1 + first / (first + 2)) / second;
  case GPUOPT_FAMILY_BB6: return fmax(0, 1 - joe_discord(first) / second);
  case GPUOPT_FAMILY_BB7: return fmax(0, 1 - bb7_discord(first, second));
  case GPUOPT_FAMILY_BB8: return fmax(0, 1 - bb8_discord(first, second));
  case GPUOPT_FAMILY_TAWN: return tawn_tau(first, second, pair->parameters[2]);
  }
  return 0;
}

double gpuopt_pair_tau(const gpuopt_pair *pair) {
  const gpuopt_pair simplest = gpuopt_pair_simplest(pair);
  return simplest.rotation % 180 == 0 ? unrotated_tau(&simplest) : -unrotated_tau(&simplest);
}

/* cos(angle)^df, from a first angle to a right angle. Of df, the first angle and what it lacks. */
static double student_integrand(const double *parameters, double p, double q) {
  const double angle = parameters[1] + p * parameters[2], sine = sin(angle);
  return exp(parameters[0] * (angle < 1 ? 0.5 * log1p(-sine * sine) : log(sin(q * parameters[2]))));
}

/* Twice the tail of Student's distribution with df + 1, in the angle whose tangent is t / sqrt(df + 1). */
static double student_tail(double rho, double df) {
  const double part[] = {df, 0.5 * acos(rho), 0.5 * acos(-rho)}, whole[] = {df, 0, 0.5 * PI};
  return part[2] * integrate(student_integrand, part) / (whole[2] * integrate(student_integrand, whole));
}

/* a + b - (a^power + b^power)^(1 / power). */
static double upper_tail(double a, double b, double power) {
  const double major = fmax(a, b), minor = fmin(a, b);
  return fmax(0, minor - major * expm1(log1p(pow(minor / major, power)) / power));
}

static gpuopt_dependence unrotated_tails(const gpuopt_pair *pair) {
  const double first = pair->parameters[0], second = pair->parameters[1];
  gpuopt_dependence tails = {0, 0, 0, 0, 0};
  switch (pair->family) {
  case GPUOPT_FAMILY_STUDENT:
    tails.lower = tails.upper = student_tail(first, second);
    tails.lower_upper = tails.upper_lower = student_tail(-first, second);
    break;
  case GPUOPT_FAMILY_CLAYTON: tails.lower = exp2(-1 / first); break;
  case GPUOPT_FAMILY_GUMBEL:
  case GPUOPT_FAMILY_JOE: tails.upper = upper_tail(1, 1, first); break;
  case GPUOPT_FAMILY_BB1:
    tails.lower = exp2(-1 / (first * second));
    tails.upper = upper_tail(1, 1, second);
    break;
  case GPUOPT_FAMILY_BB6: tails.upper = upper_tail(1, 1, first * second); break;
  case GPUOPT_FAMILY_BB7:
    tails.lower = exp2(-1 / second);
    tails.upper = upper_tail(1, 1, first);
    break;
  case GPUOPT_FAMILY_TAWN: tails.upper = upper_tail(first, second, pair->parameters[2]); break;
  default: break;
  }
  return tails;
}

gpuopt_status gpuopt_pair_dependence(gpuopt_context *ctx, const gpuopt_pair *pair,
                                     gpuopt_dependence *dependence) {
  const gpuopt_status status = gpuopt_pair_check(ctx, "pair", pair);
  if (status != GPUOPT_OK) return status;
  const gpuopt_pair simplest = gpuopt_pair_simplest(pair);
  const gpuopt_dependence tails = unrotated_tails(&simplest);
  switch (simplest.rotation) {
  case 90: *dependence = (gpuopt_dependence){.lower_upper = tails.upper, .upper_lower = tails.lower}; break;
  case 180: *dependence = (gpuopt_dependence){.lower = tails.upper, .upper = tails.lower}; break;
  case 270: *dependence = (gpuopt_dependence){.lower_upper = tails.lower, .upper_lower = tails.upper}; break;
  default: *dependence = tails;
  }
  dependence->tau = gpuopt_pair_tau(pair);
  return GPUOPT_OK;
}

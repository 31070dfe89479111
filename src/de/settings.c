#include "de/settings.h"

#include <float.h>
#include <string.h>

#define LARGEST_BOUND 1e300  /* so that mutants stay finite */
#define LARGEST_INTEGER 1e15 /* so that every whole number, and half of one, is a float */
#define refuse(ctx, ...) gpuopt_fail(ctx, GPUOPT_INVALID, "de: " __VA_ARGS__)

gpuopt_de_options gpuopt_de_defaults(void) {
  return (gpuopt_de_options){
      .mutation = {0.5, 1},
      .crossover = 0.9,
      .migration = {100, 1, GPUOPT_DE_RING, GPUOPT_DE_STAGED},
      .target = -INFINITY,
      .seed = 1,
      .dtype = GPUOPT_F64,
      .checkpoint = {.resume = true, .verify = true, .constraints = -1, .equalities = -1}};
}

static gpuopt_status check_variable(gpuopt_context *ctx, const gpuopt_de_options *options, int index) {
  const gpuopt_de_variable *variable = &options->variables[index];
  const double lower = variable->lower, upper = variable->upper, size = fmax(fabs(lower), fabs(upper));
  const bool single = options->dtype == GPUOPT_F32;
  const double largest = variable->integer ? (single ? 1 << FLT_MANT_DIG : LARGEST_INTEGER)
                         : single          ? FLT_MAX
                                           : LARGEST_BOUND;
  const char *fault = !isfinite(lower) || !isfinite(upper)  ? "they must be finite"
                      : lower > upper                       ? "they are reversed; give the lower one first"
                      : size > largest                      ? "they are too large; scale the variable"
                      : variable->logarithmic && lower <= 0 ? "on a log scale they must be positive"
                      : variable->integer && ceil(lower) > upper
                          ? "it is an integer, and no whole number lies between them"
                          : NULL;
  if (fault) return refuse(ctx, "variable %d has the bounds [%g, %g]; %s", index + 1, lower, upper, fault);
  if (!options->x0) return GPUOPT_OK;
  const double start = options->x0[index];
  if (!(start >= lower && start <= upper))
    return refuse(ctx, "x0 has %g for variable %d, outside its bounds [%g, %g]", start, index + 1, lower,
                  upper);
  if (variable->integer && start != floor(start))
    return refuse(ctx, "x0 has %g for variable %d, which is an integer", start, index + 1);
  return GPUOPT_OK;
}

/* Gives the least population that the algorithm works with, or 0 for an unknown name. */
static int read_algorithm(const char *name, de_method *method) {
  static const char *const adaptive[] = {[DE_JSO] = "jso", [DE_LSHADE] = "lshade", [DE_JDE] = "jde"};
  static const struct {
    const char *name;
    de_base base;
    int two_differences, least;
  } classic[] = {{"rand1", DE_RAND, 0, 4},
                 {"rand2", DE_RAND, 1, 6},
                 {"best1", DE_BEST, 0, 4},
                 {"best2", DE_BEST, 1, 5},
                 {"currenttobest1", DE_CURRENT_TO_BEST, 0, 4},
                 {"randtobest1", DE_RAND_TO_BEST, 0, 4}};
  for (method->algorithm = 0; method->algorithm < DE_CLASSIC; method->algorithm++)
    if (strcmp(name, adaptive[method->algorithm]) == 0) return DE_LEAST_SIZE;
  for (size_t i = 0; i < sizeof classic / sizeof classic[0]; i++) {
    const size_t length = strlen(classic[i].name);
    if (strncmp(name, classic[i].name, length) != 0) continue;
    method->base = (int)classic[i].base;
    method->two_differences = classic[i].two_differences;
    method->exponential = strcmp(name + length, "exp") == 0;
    if (method->exponential || strcmp(name + length, "bin") == 0) return classic[i].least;
  }
  return 0;
}

static gpuopt_status check_numbers(gpuopt_context *ctx, const gpuopt_de_options *options) {
  const double *mutation = options->mutation;
  const gpuopt_de_migration *migration = &options->migration;
  if (options->dimension < 1 || options->dimension > GPUOPT_DE_MAX_VARIABLES || !options->variables)
    return refuse(ctx, "there are bounds for %d variables; give 1 to %d", options->dimension,
                  GPUOPT_DE_MAX_VARIABLES);
  if (!(mutation[0] >= 0 && mutation[0] <= mutation[1] && mutation[1] > 0 && mutation[1] <= 2))
    return refuse(ctx, "mutation is [%g, %g]; it must rise, within (0, 2]", mutation[0], mutation[1]);
  if (!(options->crossover >= 0 && options->crossover <= 1))
    return refuse(ctx, "crossover is %g; it must be from 0 to 1", options->crossover);
  if (options->max_evaluations < 0 || options->max_generations < 0 || !(options->max_seconds >= 0))
    return refuse(ctx, "max_evaluations, max_generations and max_seconds must not be negative");
  if (options->checkpoint.every < 0) return refuse(ctx, "checkpoint.every must not be negative");
  if (options->checkpoint.path && !*options->checkpoint.path)
    return refuse(ctx, "checkpoint.path is empty; name a file, such as \"run.h5\"");
  if (isnan(options->target)) return refuse(ctx, "target is NaN");
  if (options->islands < 0 || options->islands > GPUOPT_DE_MAX_ISLANDS)
    return refuse(ctx, "islands is %d; it must be from 1 to %d", options->islands, GPUOPT_DE_MAX_ISLANDS);
  if (migration->every < 1 || migration->size < 0)
    return refuse(ctx, "migration has every = %d and size = %d; they must be at least 1 and 0",
                  migration->every, migration->size);
  if ((unsigned)migration->topology > GPUOPT_DE_RANDOM ||
      (unsigned)migration->strategy > GPUOPT_DE_HIERARCHICAL || (unsigned)options->dtype > GPUOPT_F64)
    return refuse(ctx, "the topology, the strategy or the dtype is not one of its enum's");
  return GPUOPT_OK;
}

/* A larger budget goes partly into longer runs and partly into more of them: one huge population does worse
 * than many small ones. */
static int default_islands(const gpuopt_de_options *options, int64_t budget) {
  if (options->population > 0 || options->spread_members || options->max_seconds > 0) return 1;
  return (int)fmin(fmax(pow((double)budget / (25000.0 * options->dimension), 0.75), 1), 4096);
}

/* The authors' sizes, but small enough for the budget to pay for many generations. */
static int64_t default_population(const gpuopt_de_options *options, de_algorithm algorithm, int64_t budget) {
  const double dimension = options->dimension;
  double size = algorithm == DE_JSO      ? 25 * log(dimension) * sqrt(dimension)
                : algorithm == DE_LSHADE ? 18 * dimension
                                         : fmin(10 * dimension, 200);
  size = fmin(fmax(size, 30), (double)GPUOPT_DE_MAX_MEMBERS / options->islands);
  if (budget > 0) size = fmin(size, fmax(10, (double)budget / options->islands / 60));
  return (int64_t)size;
}

gpuopt_status gpuopt_de_settle_sizes(gpuopt_context *ctx, gpuopt_de_options *options, de_settings *settings) {
  const int least = read_algorithm(options->algorithm, &settings->method);
  if (options->max_evaluations == 0 && options->max_generations == 0 && options->max_seconds == 0)
    options->max_evaluations = 10000 * (int64_t)(options->dimension > 2 ? options->dimension : 2);
  const int64_t budget = options->max_evaluations - (options->polish ? options->max_evaluations / 20 : 0);
  const de_algorithm algorithm = (de_algorithm)settings->method.algorithm;
  if (options->islands == 0) options->islands = default_islands(options, budget);
  if (options->population == 0) options->population = default_population(options, algorithm, budget);
  const long long population = options->population;
  if (population < least)
    return refuse(ctx, "population is %lld; %s needs at least %d", population, options->algorithm, least);
  if (population > GPUOPT_DE_MAX_MEMBERS / options->islands)
    return refuse(ctx, "population is %lld on each of %d islands; the limit is %d members in all", population,
                  options->islands, GPUOPT_DE_MAX_MEMBERS);
  if (budget > 0 && budget < options->islands)
    return refuse(ctx, "max_evaluations leaves %lld evaluations for %d islands; use fewer islands",
                  (long long)budget, options->islands);
  if (options->islands > 1 && options->migration.size > population / 2)
    return refuse(ctx, "migration.size is %d; it must be at most half the population of %lld",
                  options->migration.size, population);
  settings->population = (int)population;
  settings->archive = (int)(algorithm == DE_JSO      ? population
                            : algorithm == DE_LSHADE ? 13 * population / 5
                                                     : 0);
  settings->islands = options->islands;
  settings->migrants = options->islands > 1 ? options->migration.size : 0;
  settings->max_evaluations = budget;
  return GPUOPT_OK;
}

gpuopt_status gpuopt_de_settle_problem(gpuopt_context *ctx, gpuopt_de_options *options,
                                       de_settings *settings) {
  gpuopt_status status = check_numbers(ctx, options);
  if (status) return status;
  const bool single = options->dtype == GPUOPT_F32;
  *settings = (de_settings){
      .method = {options->dimension, (options->dimension + 3) / 4 * 4, .coded = single, .single = single},
      .has_start = options->x0 != NULL,
      .seed = options->seed,
      .max_generations = options->max_generations,
      .mutation = {options->mutation[0], options->mutation[1]},
      .crossover = options->crossover,
      .target = options->target};
  for (int j = 0; j < options->dimension; j++) {
    if ((status = check_variable(ctx, options, j))) return status;
    settings->method.coded |= options->variables[j].integer || options->variables[j].logarithmic;
  }
  if (!options->algorithm) options->algorithm = "jso";
  if (read_algorithm(options->algorithm, &settings->method) == 0)
    return refuse(ctx,
                  "algorithm is \"%.40s\"; use jso, lshade, jde, or one of rand1, rand2, best1, best2, "
                  "currenttobest1 and randtobest1 followed by bin or exp",
                  options->algorithm);
  return GPUOPT_OK;
}

/* An integer's genes reach half a step beyond its ends, which gives every value an equal share. */
void gpuopt_de_fill_limits(const gpuopt_de_options *options, int stride, double *limits) {
  for (int j = 0; j < options->dimension; j++) {
    const gpuopt_de_variable *variable = &options->variables[j];
    const double lower = variable->integer ? ceil(variable->lower) + 0.0 : variable->lower;
    const double upper = variable->integer ? floor(variable->upper) : variable->upper;
    const double margin = variable->integer && lower < upper ? 0.5 : 0,
                 start = options->x0 ? options->x0[j] : lower;
    double column[DE_LIMIT_ROWS] = {lower - margin,
                                    upper + margin,
                                    lower,
                                    upper,
                                    variable->integer * DE_INTEGER + variable->logarithmic * DE_LOGARITHMIC,
                                    start};
    for (int row = 0; row < DE_LIMIT_ROWS; row++) {
      const bool gene = row == DE_GENE_LOWER || row == DE_GENE_UPPER || row == DE_START;
      limits[(size_t)row * stride + j] = gene && variable->logarithmic ? log(column[row]) : column[row];
    }
  }
}

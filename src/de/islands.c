#include "de/islands.h"

#include "core/memory.h"

#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(de_score) == sizeof(gpuopt_de_score), "scores pass between the two as bytes");

static size_t aligned(size_t nbytes) {
  return (nbytes + GPUOPT_BLOCK_SLACK - 1) / GPUOPT_BLOCK_SLACK * GPUOPT_BLOCK_SLACK;
}

/* Takes the next part of a block, or only counts it if the block is NULL. */
static void *carve(char *block, size_t *used, size_t nbytes) {
  const size_t offset = *used;
  *used += aligned(nbytes);
  return block ? block + offset : NULL;
}

static size_t lay_out(de_job *job, char *block) {
  const de_settings *settings = &job->settings;
  const size_t count = job->island_count, row = settings->method.stride * sizeof(double),
               members = 2 * (size_t)settings->population;
  size_t used = 0;
  job->settings.limits = carve(block, &used, DE_LIMIT_ROWS * row);
  job->islands = carve(block, &used, count * sizeof(de_island));
  job->members = carve(block, &used, count * members * sizeof(de_member));
  job->archive = carve(block, &used, count * settings->archive * sizeof(int));
  job->rows = carve(block, &used, count * (members + settings->archive) * row);
  job->records = carve(block, &used, count * row);
  job->trace = carve(block, &used, count * DE_TRACE_LENGTH * sizeof(de_trace));
  job->offsets = carve(block, &used, count * sizeof(long long));
  return used;
}

double gpuopt_islands_nbytes(const de_settings *settings, int count) {
  return (double)lay_out(&(de_job){.settings = *settings, .island_count = count}, NULL);
}

static void upload(const gpuopt_islands *islands, const void *target, const void *host, size_t nbytes) {
  if (nbytes > 0) islands->device->backend->upload(islands->device->queue, (void *)target, host, nbytes);
}

static gpuopt_status download(const gpuopt_islands *islands, void *host, const void *source, size_t nbytes) {
  if (nbytes > 0) islands->device->backend->download(islands->device->queue, host, source, nbytes);
  return gpuopt_device_status(islands->device);
}

gpuopt_status gpuopt_islands_init(gpuopt_islands *islands, gpuopt_device *device,
                                  const gpuopt_de_options *options, const de_settings *settings, int first,
                                  int count) {
  const size_t limits = (size_t)DE_LIMIT_ROWS * settings->method.stride;
  *islands =
      (gpuopt_islands){.device = device, .job = {*settings, .first_island = first, .island_count = count}};
  const size_t nbytes = lay_out(&islands->job, NULL);
  const gpuopt_status status = gpuopt_memory_require(device, (double)nbytes, "de: the population");
  if (status) return status;
  if (!(islands->block = gpuopt_block_allocate(device, nbytes)) ||
      !(islands->states = gpuopt_host_allocate(device->ctx, count, sizeof(de_island))) ||
      !(islands->limits = gpuopt_host_allocate(device->ctx, limits, sizeof(double))))
    return GPUOPT_MEMORY;
  lay_out(&islands->job, islands->block);
  /* Places that are not yet in use are saved with the rest. */
  if (options->checkpoint.path) device->backend->zero(device->queue, islands->block, nbytes);
  gpuopt_de_fill_limits(options, settings->method.stride, islands->limits);
  for (int local = 0; local < count; local++)
    islands->states[local] =
        (de_island){.budget = settings->max_evaluations / settings->islands +
                              (first + local < settings->max_evaluations % settings->islands),
                    .record = de_worst_score(),
                    .tolerance = DE_TOLERANCE,
                    .run_size = settings->population,
                    .fresh = 1};
  upload(islands, islands->job.settings.limits, islands->limits, limits * sizeof(double));
  upload(islands, islands->job.islands, islands->states, count * sizeof(de_island));
  return gpuopt_device_status(device);
}

void gpuopt_islands_free(gpuopt_islands *islands) {
  if (!islands->device) return;
  gpuopt_block_free(islands->device, islands->block);
  gpuopt_host_free(islands->device->ctx, islands->states);
  gpuopt_host_free(islands->device->ctx, islands->limits);
}

static int clamp(int64_t value, int least, int most) {
  return value < least ? least : value > most ? most : (int)value;
}

/* Many islands get a small block each. A large one among few is spread over a team of blocks, one to a
 * multiprocessor. */
static gpuopt_launch plan_launch(de_job *job, gpuopt_launch_limits limits) {
  enum { STATIC_SHARED = 16384, MOST_THREADS = 512, FEW_THREADS = 128 };
  const int population = job->settings.population,
            available = clamp(limits.multiprocessors / job->island_count, 1, INT32_MAX);
  const size_t tile_row = DE_TILE_ROW(job->settings.method.dimension) * sizeof(double);
  const int fitting = (int)((limits.shared_nbytes - STATIC_SHARED) / tile_row) / 32 * 32;
  /* One block sorts a small population faster than several. */
  const int spread = population > (job->settings.archive > 0 ? MOST_THREADS : 256) ? available : 1,
            share = (population + spread - 1) / spread;
  int threads = clamp((share + 31L) / 32 * 32, spread > 1 ? FEW_THREADS : 32,
                      job->island_count > limits.multiprocessors ? FEW_THREADS : MOST_THREADS);
  const bool shared = fitting >= threads || fitting >= FEW_THREADS;
  if (shared && fitting < threads) threads = fitting;
  job->team_blocks = clamp((population + threads - 1) / threads, 1, spread);
  const int teams = shared ? job->island_count : clamp(job->island_count, 1, 4 * limits.multiprocessors);
  return (gpuopt_launch){teams * job->team_blocks, threads, shared ? threads * tile_row : 0,
                         job->team_blocks > 1};
}

/* With a NULL device, only checks that the kernel compiles. */
static gpuopt_status make_kernel(gpuopt_islands *islands, gpuopt_device *device,
                                 const gpuopt_program *program) {
  const de_method *method = &islands->job.settings.method;
  char definitions[256];
  (void)snprintf(
      definitions, sizeof definitions,
      "#define DE_METHOD %d, %d, %d, %d, %d, %d, %d, %d\n#define DE_THREADS %d\n#define DE_SHARED_TILES %d\n",
      method->dimension, method->stride, method->algorithm, method->base, method->two_differences,
      method->exponential, method->coded, method->single, islands->launch.threads,
      islands->launch.shared_nbytes > 0);
  const gpuopt_kernel_source source = {definitions, program, method->single ? GPUOPT_F32 : GPUOPT_F64,
                                       "jit/evolution.cu", "evolve"};
  return device ? gpuopt_kernel_get(device, &source, program ? &islands->fused : &islands->general)
                : gpuopt_kernel_check(islands->device->ctx, &source);
}

/* As an H100 would run them. */
static gpuopt_status check_kernels(gpuopt_islands *islands, const gpuopt_program *program) {
  islands->launch = plan_launch(&islands->job, (gpuopt_launch_limits){132, 227 << 10});
  const gpuopt_status status = make_kernel(islands, NULL, program);
  return status || islands->job.settings.migrants == 0 ? status : make_kernel(islands, NULL, NULL);
}

static size_t lay_out_scratch(gpuopt_islands *islands, size_t data_nbytes, char *block) {
  de_job *job = &islands->job;
  const gpuopt_launch *launch = &islands->launch;
  const size_t blocks = launch->blocks,
               tile_row = DE_TILE_ROW(job->settings.method.dimension) * sizeof(double);
  size_t used = 0;
  job->data = carve(block, &used, data_nbytes + sizeof(gpuopt_word));
  job->barriers = carve(block, &used, blocks * sizeof(unsigned));
  job->partials = carve(block, &used, launch->cooperative ? 2 * blocks * DE_SUMMARY_BYTES : 0);
  job->tiles = carve(block, &used, launch->shared_nbytes > 0 ? 0 : blocks * launch->threads * tile_row);
  return used;
}

static gpuopt_status load_gpu(gpuopt_islands *islands, const gpuopt_program *program) {
  const size_t data_nbytes = program ? program->data_count * sizeof(gpuopt_word) : 0;
  islands->launch = plan_launch(&islands->job, gpuopt_kernel_limits(islands->device));
  const gpuopt_status status = program ? make_kernel(islands, islands->device, program) : GPUOPT_OK;
  if (status) return status;
  if (!(islands->scratch = gpuopt_block_borrow(islands->device, lay_out_scratch(islands, data_nbytes, NULL))))
    return GPUOPT_MEMORY;
  lay_out_scratch(islands, data_nbytes, islands->scratch);
  if (program) upload(islands, islands->job.data, program->data, data_nbytes);
  return GPUOPT_OK;
}

static const gpuopt_evolution_kernels *built_in(const gpuopt_islands *islands) {
  return islands->device->kernels[GPUOPT_F64]->evolution;
}

gpuopt_status gpuopt_islands_load(gpuopt_islands *islands, const gpuopt_program *program, int64_t cost) {
  de_evaluator *evaluator = &islands->evaluator;
  *evaluator = (de_evaluator){gpuopt_program_run, program, cost, NULL, 0, 0};
  if (islands->job.island_count == 0) return GPUOPT_OK;
  if (!built_in(islands)) return load_gpu(islands, program);
  if (!program) return GPUOPT_OK;
  evaluator->inputs_nbytes = aligned(sizeof(double) * GPUOPT_BATCH * islands->job.settings.method.dimension);
  evaluator->thread_nbytes = evaluator->inputs_nbytes + gpuopt_program_workspace(program);
  const size_t nbytes = evaluator->thread_nbytes * gpuopt_context_threads(islands->device->ctx);
  if (!(evaluator->workspace = islands->scratch = gpuopt_block_borrow(islands->device, nbytes)))
    return GPUOPT_MEMORY;
  islands->device->backend->zero(islands->device->queue, islands->scratch,
                                 nbytes); /* idle lanes compute too, and slowly on junk */
  return gpuopt_kernel_checking() && islands->states[0].generation == 0 ? check_kernels(islands, program)
                                                                        : GPUOPT_OK;
}

void gpuopt_islands_unload(gpuopt_islands *islands) {
  gpuopt_block_free(islands->device, islands->scratch);
  islands->scratch = NULL;
}

gpuopt_status gpuopt_islands_run(gpuopt_islands *islands, de_task task) {
  gpuopt_device *device = islands->device;
  de_job *job = &islands->job;
  if (job->island_count == 0) return GPUOPT_OK;
  gpuopt_status status = gpuopt_device_status(device);
  if (!status && !built_in(islands) && task != DE_RUN && !islands->general)
    status = make_kernel(islands, device, NULL);
  if (status) return status;
  job->task = (int)task;
  if (built_in(islands)) {
    built_in(islands)->evolve(device->queue, job, &islands->evaluator);
  } else {
    if (islands->launch.cooperative)
      device->backend->zero(device->queue, job->barriers, islands->launch.blocks * sizeof(unsigned));
    gpuopt_kernel_launch(device, task == DE_RUN ? islands->fused : islands->general, islands->launch, job);
  }
  return download(islands, islands->states, job->islands, job->island_count * sizeof(de_island));
}

void gpuopt_trials_free(gpuopt_context *ctx, gpuopt_trials *trials) {
  gpuopt_host_free(ctx, trials->offsets);
  gpuopt_host_free(ctx, trials->points);
  gpuopt_host_free(ctx, trials->scores);
  *trials = (gpuopt_trials){0};
}

/* Runs DE_ASK or DE_TELL on host memory, through a copy if the device needs one. */
static gpuopt_status run_half(gpuopt_islands *islands, de_task task, const gpuopt_trials *trials, void *host,
                              size_t nbytes) {
  if (trials->count == 0) return GPUOPT_OK;
  const bool direct = islands->device->backend->host_memory;
  void *buffer = direct ? host : gpuopt_block_borrow(islands->device, nbytes);
  if (!buffer) return GPUOPT_MEMORY;
  islands->job.points = buffer;
  islands->job.scores = buffer;
  upload(islands, islands->job.offsets, trials->offsets, islands->job.island_count * sizeof *trials->offsets);
  if (!direct && task == DE_TELL) upload(islands, buffer, host, nbytes);
  gpuopt_status status = gpuopt_islands_run(islands, task);
  if (!direct && task == DE_ASK && !status) status = download(islands, host, buffer, nbytes);
  if (!direct) gpuopt_block_free(islands->device, buffer);
  return status;
}

gpuopt_status gpuopt_islands_ask(gpuopt_islands *islands, bool breed, gpuopt_trials *trials) {
  gpuopt_context *ctx = islands->device->ctx;
  const de_job *job = &islands->job;
  const size_t point_nbytes = job->settings.method.dimension * sizeof(double);
  *trials = (gpuopt_trials){.offsets = gpuopt_host_allocate(ctx, job->island_count, sizeof *trials->offsets)};
  if (!trials->offsets) return GPUOPT_MEMORY;
  for (int local = 0; local < job->island_count; local++) {
    const de_island *island = &islands->states[local];
    const bool behind = island->status == DE_RUNNING && island->generation < job->goal;
    trials->offsets[local] = behind ? trials->count : -1;
    trials->count += behind ? de_trial_count(island) : 0;
  }
  if (!breed) return GPUOPT_OK;
  if (!(trials->points = gpuopt_host_allocate(ctx, trials->count, point_nbytes)) ||
      !(trials->scores = gpuopt_host_allocate(ctx, trials->count, sizeof *trials->scores)))
    return GPUOPT_MEMORY;
  return run_half(islands, DE_ASK, trials, trials->points, trials->count * point_nbytes);
}

gpuopt_status gpuopt_islands_tell(gpuopt_islands *islands, const gpuopt_trials *trials,
                                  const gpuopt_de_score *scores) {
  return run_half(islands, DE_TELL, trials, (void *)scores, trials->count * sizeof *scores);
}

/* `members` and `rows` have room for an island's. */
static gpuopt_status read_island(const gpuopt_islands *islands, int local, de_member *members, double *rows,
                                 double *result) {
  const de_job *job = &islands->job;
  const de_island *island = &islands->states[local];
  de_settings settings = job->settings;
  const size_t population = settings.population, stride = settings.method.stride,
               genes = (2 * population + settings.archive) * stride;
  settings.limits = islands->limits;
  gpuopt_status status =
      download(islands, members, job->members + (2 * (size_t)local + island->side) * population,
               island->size * sizeof *members);
  if (!status) status = download(islands, rows, job->rows + local * genes, genes * sizeof *rows);
  for (int member = 0; !status && member < island->size; member++) {
    for (int j = 0; j < settings.method.dimension; j++)
      *result++ = de_decode(&settings, j, rows[members[member].row * stride + j]);
    *result++ = de_is_nan(members[member].score) ? NAN : members[member].score.value;
  }
  return status;
}

gpuopt_status gpuopt_islands_members(gpuopt_islands *islands, double **members, int64_t *count) {
  gpuopt_context *ctx = islands->device->ctx;
  const de_settings *settings = &islands->job.settings;
  const size_t words = (size_t)settings->method.dimension + 1;
  *count = 0;
  for (int local = 0; local < islands->job.island_count; local++) *count += islands->states[local].size;
  double *next = *members = gpuopt_host_allocate(ctx, *count, words * sizeof(double));
  de_member *list = gpuopt_host_allocate(ctx, settings->population, sizeof *list);
  double *rows = gpuopt_host_allocate(ctx, 2 * (size_t)settings->population + settings->archive,
                                      settings->method.stride * sizeof(double));
  gpuopt_status status = next && list && rows ? GPUOPT_OK : GPUOPT_MEMORY;
  for (int local = 0; !status && local < islands->job.island_count;
       next += islands->states[local++].size * words)
    status = read_island(islands, local, list, rows, next);
  gpuopt_host_free(ctx, list);
  gpuopt_host_free(ctx, rows);
  return status;
}

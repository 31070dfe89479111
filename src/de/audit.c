#include "de/audit.h"

#include "core/memory.h"
#include "de/witnesses.h"

#include "jit/evolution_trial.h"

typedef struct auditor {
  gpuopt_de *de;
  const gpuopt_de_header *header;
  const char *fault; /* the first part found wrong */
  void *piece;
  size_t piece_nbytes;
  bool *living; /* by row of one island: whether a trial can draw on it */
} auditor;

static void require(auditor *self, bool condition, const char *part) {
  if (!condition && !self->fault) self->fault = part;
}

/* The nth of `count` items on the device, for n = 0, 1 and so on. */
static const void *fetch(auditor *self, const void *items, size_t nbytes, int64_t n, int64_t count) {
  gpuopt_device *device = self->de->islands.device;
  const int64_t room = (int64_t)(self->piece_nbytes / nbytes);
  if (n % room == 0)
    device->backend->download(device->queue, self->piece, (const char *)items + n * nbytes,
                              (count - n < room ? count - n : room) * nbytes);
  return (char *)self->piece + n % room * nbytes;
}

static bool are_variables(const gpuopt_de *de, const double *x) {
  for (int j = 0; j < de->options.dimension; j++) {
    const gpuopt_de_variable *variable = &de->options.variables[j];
    if (!(x[j] >= variable->lower && x[j] <= variable->upper) || (variable->integer && x[j] != floor(x[j])))
      return false;
  }
  return true;
}

/* Another machine may round a bound's logarithm the other way, but decoding keeps those within bounds. */
static bool are_genes(const gpuopt_de *de, const double *genes) {
  const size_t stride = de->islands.job.settings.method.stride;
  const double *limits = de->islands.limits;
  for (int j = 0; j < de->options.dimension; j++) {
    const double margin = de->options.variables[j].logarithmic ? 1e-9 : 0;
    if (!(genes[j] >= limits[DE_GENE_LOWER * stride + j] - margin &&
          genes[j] <= limits[DE_GENE_UPPER * stride + j] + margin))
      return false;
  }
  return true;
}

static bool is_score(const double *words) { return !isnan(words[0]) && !isnan(words[1]) && !isnan(words[2]); }

static bool is_sound(const gpuopt_de_header *header, const de_settings *settings, const de_island *island) {
  const int64_t most = INT64_MAX / 4 / header->islands; /* so that sums over the islands fit */
  if (island->evaluations > most || island->restarts > most || island->migrants > most ||
      island->non_finite > island->evaluations || island->run_evaluations >= island->evaluations ||
      island->run_generation >= island->generation || island->generation > header->generations ||
      island->size > settings->population || island->run_size > settings->population ||
      island->best >= island->size || (island->budget > 0) != (header->max_evaluations > 0))
    return false;
  /* Only a budget that ends within a run's first generation leaves too few members to breed. */
  const bool partial = island->evaluations - island->run_evaluations < island->run_size;
  if (!de_adaptive(settings) && island->run_size != settings->population) return false;
  if (!partial && island->size < (de_adaptive(settings) ? DE_LEAST_SIZE : settings->population)) return false;
  return island->status != DE_RUNNING ||
         (island->generation == header->generations && (island->fresh || !partial) &&
          (island->budget == 0 || island->evaluations < island->budget));
}

static void audit_island(auditor *self, int local) {
  gpuopt_islands *islands = &self->de->islands;
  const de_settings *settings = &islands->job.settings;
  const de_view view = de_view_of(&islands->job, settings, local, &islands->states[local]);
  const int places = 2 * settings->population, rows = places + settings->archive,
            first = view.island->side * settings->population;
  const size_t row_nbytes = settings->method.stride * sizeof(double);
  require(self, is_sound(self->header, settings, view.island), "islands");
  memset(self->living, 0, rows);
  for (int n = 0; !self->fault && n < places; n++) {
    const de_member *member = fetch(self, view.members, sizeof *member, n, places);
    require(self, (unsigned)member->row < (unsigned)rows && (unsigned)member->spare < (unsigned)rows,
            "members");
    if (!self->fault && n >= first && n < first + view.island->size) self->living[member->row] = true;
  }
  for (int n = 0; !self->fault && n < settings->archive; n++) {
    const int row = *(const int *)fetch(self, view.archive, sizeof row, n, settings->archive);
    require(self, (row < 0 ? ~row : row) < rows, "archive");
    if (!self->fault && row >= 0) self->living[row] = true;
  }
  for (int n = 0; !self->fault && n < rows; n++) {
    const double *genes = fetch(self, view.rows, row_nbytes, n, rows);
    require(self, !self->living[n] || are_genes(self->de, genes), "genes");
  }
  require(self, are_variables(self->de, fetch(self, view.record, row_nbytes, 0, 1)), "records");
}

static void audit_migrants(auditor *self) {
  gpuopt_de *de = self->de;
  const double *packets = de->migration ? gpuopt_migration_in_flight(de->migration) : NULL;
  const int64_t count = (int64_t)de->islands.job.island_count * de->islands.job.settings.migrants;
  for (int64_t n = 0; packets && n < count; n++) {
    const double *words =
        fetch(self, packets, (DE_SCORE_WORDS + (size_t)de->options.dimension) * sizeof *words, n, count);
    require(self, is_score(words) && are_genes(de, words + DE_SCORE_WORDS), "migrants");
  }
}

static void audit_ledger(auditor *self) {
  const gpuopt_de *de = self->de;
  for (int age = 0; age < GPUOPT_DE_KEPT_POINTS && age < de->points_kept; age++)
    require(self, are_variables(de, gpuopt_de_kept_point(de, age)), "points");
  for (int number = 0; number < GPUOPT_DE_WITNESSES; number++) {
    const double *words = gpuopt_de_witness(de, number);
    require(self, is_score(words) && are_variables(de, words + DE_SCORE_WORDS), "witnesses");
  }
  require(self,
          memcmp(de->witnesses + DE_SCORE_WORDS, de->report.x, de->options.dimension * sizeof(double)) == 0,
          "witnesses");
  require(self, de->history[de->report.history_count - 1].generation == self->header->generations, "history");
}

/* Collective, once every rank's islands are sound. Large budgets are rounded in the file. */
static void audit_totals(auditor *self) {
  gpuopt_de *de = self->de;
  const gpuopt_de_header *header = self->header;
  typedef struct totals {
    int64_t evaluations, generation;
    double left;
  } totals;
  totals own = {0, 0, 0}, all = own;
  for (int local = 0; local < de->islands.job.island_count; local++) {
    const de_island *island = &de->islands.states[local];
    own.evaluations += island->evaluations;
    if (island->generation > own.generation) own.generation = island->generation;
    if (island->status == DE_RUNNING && island->budget > 0)
      own.left += (double)(island->budget - island->evaluations);
  }
  const totals *ranks = gpuopt_comm_records(de->owners, &own, sizeof own);
  for (int rank = 0; rank < de->owners->ranks; rank++) {
    all.evaluations += ranks[rank].evaluations;
    all.left += ranks[rank].left;
    if (ranks[rank].generation > all.generation) all.generation = ranks[rank].generation;
  }
  de->past.island_evaluations = all.evaluations;
  if (header->max_generations > 0 && header->generations >= header->max_generations)
    all.left = 0; /* it may have gone to the polish */
  const double budget =
      (double)header->max_evaluations * (header->max_evaluations < 1LL << 53 ? 1 : 1 + 1e-9);
  require(self,
          all.generation == header->generations && header->gpu_evaluations <= all.evaluations &&
              (all.left == 0 || all.left + (double)(all.evaluations + header->polish_evaluations) <= budget),
          "run");
}

static gpuopt_status conclude(const auditor *self) {
  const gpuopt_de *de = self->de;
  gpuopt_status status = gpuopt_device_status(de->islands.device);
  if (!status && self->fault)
    status = gpuopt_de_refuse_part(de->object.ctx, de->options.checkpoint.path, self->fault);
  return gpuopt_comm_agree(de->comm, status);
}

gpuopt_status gpuopt_de_audit(gpuopt_de *de, const gpuopt_de_header *header) {
  gpuopt_context *ctx = de->object.ctx;
  const de_settings *settings = &de->islands.job.settings;
  auditor self = {de, header, .piece_nbytes = (1 << 18) + settings->method.stride * sizeof(double)};
  if ((self.piece = gpuopt_host_allocate(ctx, self.piece_nbytes, 1)))
    self.living =
        gpuopt_host_allocate(ctx, 2 * (size_t)settings->population + settings->archive, sizeof(bool));
  gpuopt_status status = gpuopt_comm_agree(de->comm, self.living ? GPUOPT_OK : GPUOPT_MEMORY);
  if (!status) {
    audit_ledger(&self);
    audit_migrants(&self);
    for (int local = 0; local < de->islands.job.island_count; local++) audit_island(&self, local);
    status = conclude(&self);
  }
  if (!status) {
    audit_totals(&self);
    status = conclude(&self);
  }
  gpuopt_host_free(ctx, self.piece);
  gpuopt_host_free(ctx, self.living);
  return status;
}

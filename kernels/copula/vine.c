/* Runs the steps of a pair or a vine. */
#include "copula/cdf.h"
#include "copula/pair.h"
#include "copula/rows.h"
#include "copula/steps.h"

WIDE_INLINE chance place_get(wide_slots slots, int64_t place) {
  const chance u = {slot_get(slots, 2 * place), slot_get(slots, 2 * place + 1)};
  return u;
}

WIDE_INLINE void place_set(wide_slots slots, int64_t place, chance u) {
  slot_set(slots, 2 * place, u.low);
  slot_set(slots, 2 * place + 1, u.high);
}

/* Gives the log-density, or 0 if the step does not ask for it. */
WIDE_INLINE wide evaluate(const gpuopt_step *step, const gpuopt_pair_form *form, wide_slots slots) {
  const int wanted = (step->kind == GPUOPT_STEP_DENSITY ? GPUOPT_WANT_LOG_PDF : 0) |
                     (step->out[0] != GPUOPT_NOWHERE ? GPUOPT_WANT_H2 : 0) |
                     (step->out[1] != GPUOPT_NOWHERE ? GPUOPT_WANT_H1 : 0);
  const pair_values values =
      pair_evaluate(form, place_get(slots, step->in[0]), place_get(slots, step->in[1]), wanted);
  if (wanted & GPUOPT_WANT_H2) place_set(slots, step->out[0], values.h2);
  if (wanted & GPUOPT_WANT_H1) place_set(slots, step->out[1], values.h1);
  return wanted & GPUOPT_WANT_LOG_PDF ? values.log_pdf : wide_of(0);
}

WIDE_INLINE void invert(const gpuopt_step *step, const gpuopt_pair_form *form, wide_slots slots) {
  const chance u1 = place_get(slots, step->in[0]);
  const chance u2 = pair_invert(form, u1, place_get(slots, step->in[1]));
  if (step->out[1] != GPUOPT_NOWHERE) place_set(slots, step->out[1], u2);
  if (step->out[0] != GPUOPT_NOWHERE)
    place_set(slots, step->out[0], pair_evaluate(form, u1, u2, GPUOPT_WANT_H2).h2);
}

WIDE_INLINE void run_rows(const gpuopt_chunk *chunk, int64_t row, wide_slots slots) {
  const gpuopt_steps *plan = (const gpuopt_steps *)chunk->plan;
  const gpuopt_step *steps = (const gpuopt_step *)(plan + 1), *end = steps + plan->count;
  const gpuopt_pair_form *forms = (const gpuopt_pair_form *)(const void *)end;
  wide log_pdf = wide_of(0);
  for (const gpuopt_step *step = steps; step < end; step++) {
    switch (step->kind) {
    case GPUOPT_STEP_READ: place_set(slots, step->out[0], rows_read(chunk, row, step->index)); break;
    case GPUOPT_STEP_WRITE: rows_write_chance(chunk, row, step->index, place_get(slots, step->in[0])); break;
    case GPUOPT_STEP_CONDITION:
    case GPUOPT_STEP_DENSITY: log_pdf += evaluate(step, forms + step->index, slots); break;
    case GPUOPT_STEP_INVERT: invert(step, forms + step->index, slots); break;
    case GPUOPT_STEP_CDF:
      rows_write(chunk, row, 0,
                 pair_cdf(forms + step->index, place_get(slots, step->in[0]), place_get(slots, step->in[1])));
      break;
    case GPUOPT_STEP_END_LOG_PDF: rows_write(chunk, row, 0, log_pdf); break;
    case GPUOPT_STEP_END_PDF: rows_write(chunk, row, 0, wide_exp(log_pdf)); break;
    }
  }
}

GPUOPT_DEFINE_CREW_LOOP(run_chunk, gpuopt_chunk, run_rows)

static void run_steps(gpuopt_queue *queue, const gpuopt_chunk *chunk) {
  run_chunk(queue, chunk->count, chunk->crew, *chunk);
}

GPUOPT_TABLE struct gpuopt_vine_kernels GPUOPT_VARIANT(gpuopt_vine_table) = {run_steps};

/* The loops of the multivariate families. */
#include "copula/multivariate_archimedean.h"
#include "copula/multivariate_elliptical.h"

#define DEFINE_CHUNK_KERNEL(name, at)                                                                        \
  GPUOPT_DEFINE_CREW_LOOP(name##_loop, gpuopt_chunk, at)                                                     \
  static void name(gpuopt_queue *queue, const gpuopt_chunk *chunk) {                                         \
    name##_loop(queue, chunk->count, chunk->crew, *chunk);                                                   \
  }

DEFINE_CHUNK_KERNEL(elliptical_pdf, elliptical_density_at)
DEFINE_CHUNK_KERNEL(elliptical_rosenblatt, elliptical_rosenblatt_at)
DEFINE_CHUNK_KERNEL(elliptical_inverse, elliptical_inverse_at)
DEFINE_CHUNK_KERNEL(elliptical_sample, elliptical_sample_at)
DEFINE_CHUNK_KERNEL(archimedean_pdf, archimedean_density_at)
DEFINE_CHUNK_KERNEL(archimedean_rosenblatt, archimedean_rosenblatt_at)
DEFINE_CHUNK_KERNEL(archimedean_inverse, archimedean_inverse_at)
DEFINE_CHUNK_KERNEL(archimedean_sample, archimedean_sample_at)
DEFINE_CHUNK_KERNEL(archimedean_cdf, archimedean_cdf_at)
DEFINE_CHUNK_KERNEL(score_points, score_at)
DEFINE_CHUNK_KERNEL(weigh_scores, weigh_at)

GPUOPT_DEFINE_CREW_LOOP(scatter_loop, gpuopt_scatter, scatter_at)

static void sum_scatter(gpuopt_queue *queue, gpuopt_crew crew, gpuopt_scatter scatter) {
  scatter_loop(queue, scatter.pairs * scatter.pieces * GPUOPT_MAX_LANES, crew, scatter);
}

GPUOPT_TABLE gpuopt_multivariate_kernels GPUOPT_VARIANT(gpuopt_multivariate_table) = {
    {elliptical_pdf, elliptical_rosenblatt, elliptical_inverse, elliptical_sample},
    {archimedean_pdf, archimedean_rosenblatt, archimedean_inverse, archimedean_sample},
    archimedean_cdf,
    score_points,
    weigh_scores,
    sum_scatter};

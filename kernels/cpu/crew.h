/* The loop of copula/slots.h on OpenMP threads, which take small pieces as they come free. */
#ifndef GPUOPT_KERNELS_CPU_CREW_H
#define GPUOPT_KERNELS_CPU_CREW_H

#include "copula/slots.h"
#include "cpu/loops.h"

#include <omp.h>

#define GPUOPT_DEFINE_CREW_LOOP(name, args_type, at)                                                         \
  static void name(gpuopt_queue *queue, int64_t count, gpuopt_crew crew, const args_type args) {             \
    const int64_t hired = crew.workers / GPUOPT_MAX_LANES,                                                   \
                  threads = hired < queue->threads ? hired : queue->threads;                                 \
    const int64_t grain = 1 + count / (threads * 64 * WIDE_LANES);                                           \
    GPUOPT_PRAGMA(omp parallel num_threads((int)threads)) {                                                  \
      const wide_slots slots = {crew.scratch + omp_get_thread_num() * crew.slots * GPUOPT_MAX_LANES,         \
                                WIDE_LANES};                                                                 \
      GPUOPT_PRAGMA(omp for schedule(dynamic, grain))                                                        \
      for (int64_t i = 0; i < count; i += WIDE_LANES) at(&args, i, slots);                                   \
    }                                                                                                        \
  }

#endif

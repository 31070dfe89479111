/* The loop of copula/slots.h as a CUDA launch. Neighbouring threads have neighbouring words of each slot. */
#ifndef GPUOPT_KERNELS_CUDA_CREW_H
#define GPUOPT_KERNELS_CUDA_CREW_H

#include "copula/slots.h"
#include "cuda/loops.h"

constexpr int crew_threads = 128;

/* The bounds leave a thread 128 registers, and a multiprocessor 16 warps or more. */
#define GPUOPT_DEFINE_CREW_LOOP(name, args_type, at)                                                         \
  static __global__ void __launch_bounds__(crew_threads, 4)                                                  \
      name##_kernel(int64_t count, gpuopt_crew crew, const __grid_constant__ args_type args) {               \
    if (first_index() >= crew.workers) return;                                                               \
    const wide_slots slots = {crew.scratch + first_index(), crew.workers};                                   \
    for (int64_t i = first_index(); i < count; i += crew.workers) at(&args, i, slots);                       \
  }                                                                                                          \
  static void name(gpuopt_queue *queue, int64_t count, gpuopt_crew crew, const args_type args) {             \
    launch(queue, name##_kernel, divide_up(std::min(count, crew.workers), crew_threads), crew_threads,       \
           count, crew, args);                                                                               \
  }

#endif

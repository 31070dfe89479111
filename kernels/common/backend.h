/* What a backend provides: memory, copies, and tables of kernels for each precision.
 *
 * Work on a queue runs in order and may be asynchronous. Kernels and copies return nothing: the first failure
 * sticks to the queue, later work is dropped, reductions give NaN, and `failure` reports it. A collective
 * algorithm therefore keeps its pattern of messages on a failed device, and learns of the failure at its next
 * reduction.
 */
#ifndef GPUOPT_KERNELS_BACKEND_H
#define GPUOPT_KERNELS_BACKEND_H

#include <gpuopt/core.h>

/* A backend's own state for one device. */
typedef struct gpuopt_queue gpuopt_queue;

/* Every block is aligned to this, and may be read (never written) this far past its end. */
#define GPUOPT_BLOCK_SLACK 128

typedef struct gpuopt_kernels {
  const struct gpuopt_array_kernels *array;
  const struct gpuopt_vector_kernels *vector;
  const struct gpuopt_run_kernels *runs;
  const struct gpuopt_stencil_kernels *stencil;
  const struct gpuopt_smoother_kernels *smoother;
  const struct gpuopt_transfer_kernels *transfer;
  const struct gpuopt_tail_kernels *tail;
  const struct gpuopt_filter_kernels *filter;
  const struct gpuopt_design_kernels *design;
  const struct gpuopt_order_kernels *order;
  const struct gpuopt_matrix_kernels *matrix;
  const struct gpuopt_mesh_kernels *mesh;
  const struct gpuopt_strain_kernels *voxel_strain, *mesh_strain;
  const struct gpuopt_mma_kernels *mma;
  const struct gpuopt_stress_kernels *stress;
  const struct gpuopt_shaping_kernels *shaping;
  const struct gpuopt_bin_kernels *bins;
  /* Only in the f64 tables. */
  const struct gpuopt_vine_kernels *vine;
  const struct gpuopt_multivariate_kernels *multivariate;
  const struct gpuopt_fit_kernels *fit;
  const struct gpuopt_amg_kernels *amg;
  /* Only in the CPU's f64 table. A GPU compiles such kernels at run time, around the program. */
  const struct gpuopt_interpreter_kernels *interpreter;
  const struct gpuopt_evolution_kernels *evolution;
} gpuopt_kernels;

typedef struct gpuopt_backend {
  const char *name; /* "cpu" or "cuda" */
  bool host_memory; /* the host may read and write its blocks directly */

  /* The number of devices. With none, *why says why in static text. */
  int (*count)(const char **why);
  /* NULL on failure, with *why in static text. */
  gpuopt_queue *(*open)(int index, int threads, const char **why);
  void (*close)(gpuopt_queue *queue);
  /* Fills all but the name. */
  void (*describe)(gpuopt_queue *queue, gpuopt_device_info *info);
  const gpuopt_kernels *(*kernels)(gpuopt_queue *queue, gpuopt_dtype dtype);

  /* NULL when memory is short, which is no failure of the queue. */
  void *(*allocate)(gpuopt_queue *queue, size_t nbytes);
  void (*deallocate)(gpuopt_queue *queue, void *block);
  void (*zero)(gpuopt_queue *queue, void *target, size_t nbytes);
  void (*copy)(gpuopt_queue *queue, void *target, const void *source, size_t nbytes);
  /* Both are done with the host memory when they return. */
  void (*upload)(gpuopt_queue *queue, void *target, const void *host, size_t nbytes);
  void (*download)(gpuopt_queue *queue, void *host, const void *source, size_t nbytes);

  void (*wait)(gpuopt_queue *queue);
  /* The first failure seen so far, or NULL. Does not wait. */
  const char *(*failure)(gpuopt_queue *queue);

  /* Optional: a number that two processes share exactly when they have opened the same GPU. */
  uint64_t (*identity)(gpuopt_queue *queue);
  /* Optional: speeds up copies from and to one host buffer, which must outlive the queue. */
  void (*pin)(gpuopt_queue *queue, void *host, size_t nbytes);
  /* Optional, for a host's own resources: the calling thread's device; moving a new queue to the stream that
   * `stream` points to; and whether kernels can use an address. */
  int (*current)(void);
  bool (*adopt)(gpuopt_queue *queue, const void *stream);
  bool (*reaches)(gpuopt_queue *queue, const void *address);
  /* Optional: kernels compiled at run time (common/jit.h), memory shared between processes (common/peer.h),
   * and recordings (common/recorder.h). */
  const struct gpuopt_jit_backend *jit;
  const struct gpuopt_peer_backend *peer;
  const struct gpuopt_recorder *recorder;
} gpuopt_backend;

#ifdef __cplusplus
extern "C" {
#endif
extern const gpuopt_backend gpuopt_cpu_backend;
extern const gpuopt_backend gpuopt_cuda_backend; /* only in builds with GPUOPT_WITH_CUDA */
#ifdef __cplusplus
}
#endif

#endif

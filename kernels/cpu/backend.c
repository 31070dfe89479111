/* The CPU backend: host memory, and the widest kernels that the processor can run. */
#include "cpu/queue.h"
#include "cpu/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const gpuopt_kernels gpuopt_kernels_portable_f32, gpuopt_kernels_portable_f64;
extern const gpuopt_kernels gpuopt_kernels_avx2_f32, gpuopt_kernels_avx2_f64;
extern const gpuopt_kernels gpuopt_kernels_avx512_f32, gpuopt_kernels_avx512_f64;

enum { ISA_PORTABLE, ISA_AVX2, ISA_AVX512, ISA_COUNT };

static const char *const isa_names[ISA_COUNT] = {"portable", "avx2", "avx512"};

static const gpuopt_kernels *const isa_kernels[ISA_COUNT][2] = {
#ifdef GPUOPT_WITH_PORTABLE
    [ISA_PORTABLE] = {&gpuopt_kernels_portable_f32, &gpuopt_kernels_portable_f64},
#endif
#ifdef GPUOPT_WITH_AVX2
    [ISA_AVX2] = {&gpuopt_kernels_avx2_f32, &gpuopt_kernels_avx2_f64},
#endif
#ifdef GPUOPT_WITH_AVX512
    [ISA_AVX512] = {&gpuopt_kernels_avx512_f32, &gpuopt_kernels_avx512_f64},
#endif
};

/* One thread clears or copies this much in about the time it takes to wake another. */
#define BYTES_PER_THREAD ((size_t)1 << 17)
#define HUGE_PAGE ((size_t)1 << 21)

static int widest_isa(void) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return ISA_PORTABLE;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return avx512 ? ISA_AVX512 : ISA_AVX2;
#else
  return ISA_PORTABLE;
#endif
}

/* GPUOPT_ISA can lower the choice but not raise it. -1, with the reason, if nothing is left. */
static int choose_isa(const char **why) {
  const char *wanted = getenv("GPUOPT_ISA");
  int isa = ISA_COUNT - 1;
  while (wanted && *wanted && isa >= 0 && strcmp(wanted, isa_names[isa]) != 0) isa--;
  const bool named = isa >= 0;
  while (isa >= 0 && (isa > widest_isa() || !isa_kernels[isa][0])) isa--;
  if (isa < 0)
    *why = named ? "this build has no kernels for it (add portable to GPUOPT_ISAS)"
                 : "GPUOPT_ISA names no instruction set; use portable, avx2 or avx512";
  return isa;
}

static int cpu_count(const char **why) {
  (void)why;
  return 1;
}

static void cpu_close(gpuopt_queue *queue) {
  free(queue->workspace);
  free(queue);
}

static gpuopt_queue *cpu_open(int index, int threads, const char **why) {
  (void)index;
  const int isa = choose_isa(why);
  if (isa < 0) return NULL;
  gpuopt_queue *queue = malloc(sizeof *queue);
  char *workspace =
      aligned_alloc(GPUOPT_BLOCK_SLACK, (size_t)threads * GPUOPT_CPU_WORKSPACE + GPUOPT_BLOCK_SLACK);
  if (!queue || !workspace) {
    free(queue);
    free(workspace);
    *why = "there is no memory for its threads' workspace; use fewer threads";
    return NULL;
  }
  *queue = (gpuopt_queue){.threads = threads, .workspace = workspace, .isa = isa};
  gpuopt_system_cpu_model("", queue->model, sizeof queue->model);
  return queue;
}

static void cpu_describe(gpuopt_queue *queue, gpuopt_device_info *info) {
  snprintf(info->description, sizeof info->description, "%s (%s)", queue->model, isa_names[queue->isa]);
  const gpuopt_system_memory memory = gpuopt_system_read_memory("");
  info->memory_total = memory.total;
  info->memory_available = memory.available;
}

static const gpuopt_kernels *cpu_kernels(gpuopt_queue *queue, gpuopt_dtype dtype) {
  return isa_kernels[queue->isa][dtype];
}

/* Pages are touched at once, by the threads that will work on them. That puts each in its thread's NUMA node,
 * and has the kernel count the block before the next allocation asks what is available. */
static void claim_pages(gpuopt_queue *queue, char *block, size_t nbytes) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)block % page;
  (void)madvise(block + lead, (nbytes - lead) / page * page, MADV_HUGEPAGE);
#pragma omp parallel for schedule(static) num_threads(queue->threads)
  for (size_t offset = lead; offset < nbytes; offset += page) block[offset] = 0;
}

static void *cpu_allocate(gpuopt_queue *queue, size_t nbytes) {
  void *block;
  if (posix_memalign(&block, GPUOPT_BLOCK_SLACK, nbytes + GPUOPT_BLOCK_SLACK) != 0) return NULL;
  if (nbytes >= HUGE_PAGE) claim_pages(queue, block, nbytes);
  memset((char *)block + nbytes, 0, GPUOPT_BLOCK_SLACK);
  return block;
}

static void cpu_deallocate(gpuopt_queue *queue, void *block) {
  (void)queue;
  free(block);
}

static void write_piece(char *target, const char *source, size_t begin, size_t end) {
  if (source)
    memcpy(target + begin, source + begin, end - begin);
  else
    memset(target + begin, 0, end - begin);
}

/* A NULL source stands for zeros. */
static void cpu_copy(gpuopt_queue *queue, void *target, const void *source, size_t nbytes) {
  const size_t useful = nbytes / BYTES_PER_THREAD;
  const size_t pieces = useful < (size_t)queue->threads ? useful : (size_t)queue->threads;
  if (pieces < 2) {
    if (nbytes > 0) write_piece(target, source, 0, nbytes);
    return;
  }
  const size_t size = nbytes / pieces;
#pragma omp parallel for schedule(static) num_threads(queue->threads)
  for (size_t piece = 0; piece < pieces; piece++)
    write_piece(target, source, piece * size, piece + 1 < pieces ? (piece + 1) * size : nbytes);
}

static void cpu_zero(gpuopt_queue *queue, void *target, size_t nbytes) {
  cpu_copy(queue, target, NULL, nbytes);
}

static void cpu_wait(gpuopt_queue *queue) { (void)queue; }

static const char *cpu_failure(gpuopt_queue *queue) {
  (void)queue;
  return NULL;
}

const gpuopt_backend gpuopt_cpu_backend = {
    .name = "cpu",
    .host_memory = true,
    .count = cpu_count,
    .open = cpu_open,
    .close = cpu_close,
    .describe = cpu_describe,
    .kernels = cpu_kernels,
    .allocate = cpu_allocate,
    .deallocate = cpu_deallocate,
    .zero = cpu_zero,
    .copy = cpu_copy,
    .upload = cpu_copy,
    .download = cpu_copy,
    .wait = cpu_wait,
    .failure = cpu_failure,
};

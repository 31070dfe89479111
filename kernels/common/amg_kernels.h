/* The kernels of algebraic multigrid. They are only in the f64 tables: in f32 a coarse matrix would lose the
 * rigid motions of a stiff piece in void. Vectors are f64, with a node's unknowns side by side. */
#ifndef GPUOPT_KERNELS_AMG_KERNELS_H
#define GPUOPT_KERNELS_AMG_KERNELS_H

#include "common/mesh_kernels.h"

/* Where a sparse matrix has blocks. Each row's columns rise. */
typedef struct gpuopt_pattern {
  int rows, count;
  int *starts, *columns;
} gpuopt_pattern;

/* A level's matrix A, and the prolongation P from the next. Blocks are stored by rows. A coarse node has the
 * unknowns of a rigid motion: its translation, then its rotation times its aggregate's radius. */
typedef struct gpuopt_amg_data {
  int size, coarse_size;      /* unknowns of a node */
  gpuopt_pattern a, p, r, ap; /* r is p transposed */
  double *values, *inverse;   /* of A, and a generalised inverse of its diagonal blocks */
  float *weights;             /* of P */
  int *places;                /* of each block of r, in p */
  int *aggregates;            /* each node's, or -1 */
  double *
      arms; /* four a node: its place from the aggregate's centre, and its own radius, over the aggregate's */
  uint8_t *fixed; /* on the finest level, a node's fixed components as bits; else NULL */
} gpuopt_amg_data;

/* A node vector as the rest of the solver stores it. */
typedef struct gpuopt_outer_vector {
  void *values;
  gpuopt_dtype dtype;
  int plane; /* nodes */
} gpuopt_outer_vector;

typedef struct gpuopt_amg_kernels {
  /* Fills the finest level's values, with zeros at fixed unknowns. Without moduli, all are 1. `film` may be
   * NULL. */
  void (*assemble)(gpuopt_queue *queue, const gpuopt_amg_data *level, const gpuopt_body *body,
                   gpuopt_dtype moduli, const double *film);
  /* Fills `inverse`, and leaves the size of each diagonal block in `norms`. */
  void (*invert)(gpuopt_queue *queue, const gpuopt_amg_data *level, double *norms);
  /* Each block's size over the geometric mean of its two `norms`. Only translations count in a size. */
  void (*strengths)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *norms, float *strengths);
  /* P = (1 - damping inverse A) T, where T moves each aggregate rigidly. */
  void (*smooth)(gpuopt_queue *queue, const gpuopt_amg_data *level, double damping);
  /* Adds P^T A P over the rows [begin, end) to the coarse values. `scratch` has room for those rows of A P.
   */
  void (*project)(gpuopt_queue *queue, const gpuopt_amg_data *level, int begin, int end, double *scratch,
                  const gpuopt_amg_data *coarse);

  /* r = b - A x. Here and in `load`, a NULL b is 0. */
  void (*residual)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *b, const double *x,
                   double *r);
  /* step = momentum step + gain inverse r, then x += step, or without `adds` x = step. */
  void (*relax)(gpuopt_queue *queue, const gpuopt_amg_data *level, double momentum, double gain,
                const double *r, double *step, bool adds, double *x);
  void (*collect)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *fine, double *coarse);
  /* fine += P coarse. */
  void (*interpolate)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *coarse, double *fine);
  /* r = b + sign outer, and outer = x. */
  void (*load)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *b, double sign,
               gpuopt_outer_vector outer, double *r);
  void (*store)(gpuopt_queue *queue, const gpuopt_amg_data *level, const double *x,
                gpuopt_outer_vector outer);
} gpuopt_amg_kernels;

#endif

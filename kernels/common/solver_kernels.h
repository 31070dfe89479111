/* The kernel tables of the voxel solver. Untyped pointers are to device memory in the table's precision, and
 * point at the first owned element. Sums are this rank's share, in f64, and wait for the device. */
#ifndef GPUOPT_KERNELS_SOLVER_KERNELS_H
#define GPUOPT_KERNELS_SOLVER_KERNELS_H

#include "common/lattice.h"

/* Linear algebra on whole vectors. */
typedef struct gpuopt_vector_kernels {
  /* y = a x + b y. One of a and b may be 0, and its vector is then not read. */
  void (*combine)(gpuopt_queue *queue, int64_t count, double a, const void *x, double b, void *y);
  /* u += alpha p, then p = z + beta p. */
  void (*advance)(gpuopt_queue *queue, int64_t count, double alpha, double beta, const void *z, void *p,
                  void *u);
  double (*dot)(gpuopt_queue *queue, int64_t count, const void *x, const void *y);
} gpuopt_vector_kernels;

/* Consecutive elements with one value: how supports, loads and passive cells are stored. */
typedef struct gpuopt_short_run {
  int64_t start, packed; /* its place in a vector, and among the elements of all the runs */
  double value;
  int64_t count; /* at most GPUOPT_SHORT_RUN, since one thread takes a run */
} gpuopt_short_run;

#define GPUOPT_SHORT_RUN 32

/* Each touches the elements of `count` disjoint runs, which are in device memory. */
typedef struct gpuopt_run_kernels {
  /* x = scale * value + constant. */
  void (*assign)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, double scale,
                 double constant, void *x);
  void (*add)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, void *x);
  double (*dot)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x);
  /* The last argument of each may be NULL. Scattered elements are slow, so they do two things in a pass. */
  void (*pack)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x, void *packed,
               void *cleared);
  void (*unpack)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *packed,
                 void *x, void *also);
  /* With the runs as a diagonal matrix H: returns v.H.x, and adds H x to y unless that is NULL. */
  double (*diagonal)(gpuopt_queue *queue, const gpuopt_short_run *runs, int64_t count, const void *x,
                     const void *v, void *y);
} gpuopt_run_kernels;

/* A cell's matrix in the sum/difference basis (see element.h), for a modulus of 1. */
#define GPUOPT_ELEMENT_MEMBERS(type)                                                                         \
  type coupling[3][8][3]; /* [c][m][d]: of mode m of component c with mode m ^ (1 << c) ^ (1 << d) of d */   \
  type aspect[4];         /* [c + d - 1], c < d: the cell's width along d over that along c */

typedef struct gpuopt_element {
  GPUOPT_ELEMENT_MEMBERS(double)
} gpuopt_element;

enum { GPUOPT_ELEMENT_VALUES = 3 * 8 * 3 + 4 };

/* K without supports. The last cell of an axis may be narrower than the rest, so a cell has one of eight
 * shapes: bit a of its shape says that it is such a cell along axis a. */
typedef struct gpuopt_stiffness {
  gpuopt_lattice lattice;
  const void *modulus;    /* a cell; the ghost plane below is read */
  const void *shapes;     /* eight elements, in the table's precision */
  gpuopt_element regular; /* shape 0 again, for launches that pass it by value */
  int narrow;             /* the bits that occur in shapes */
} gpuopt_stiffness;

typedef enum gpuopt_sweep_kind {
  GPUOPT_SWEEP_APPLY,    /* y = K x */
  GPUOPT_SWEEP_RESIDUAL, /* y = b - K x */
  GPUOPT_SWEEP_SMOOTH,   /* y = keep x + past y + gain inverse (b - K x); y is not read if past is 0 */
  GPUOPT_SWEEP_JACOBI    /* y = x + gain (b - K x) / the diagonal of K; for regular cells, and with `dot` */
} gpuopt_sweep_kind;

typedef struct gpuopt_sweep {
  gpuopt_sweep_kind kind;
  bool dot; /* return x.y after APPLY, b.y after SMOOTH and JACOBI */
  const void *x, *b, *inverse;
  void *y;
  double keep, past, gain;
} gpuopt_sweep;

typedef struct gpuopt_stencil_kernels {
  /* Reads both ghost planes of x. Without `dot` it returns 0 and does not wait. */
  double (*sweep)(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const gpuopt_sweep *sweep);
  /* Returns v.K.u and, unless `cells` is NULL, leaves each cell's share for a modulus of 1 there. Reads the
   * ghost planes above u and v. */
  double (*energy)(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, const void *u, const void *v,
                   void *cells);
} gpuopt_stencil_kernels;

/* A sparse matrix that couples an unknown with the same component of the 27 nodes around it. */
typedef struct gpuopt_spring_rows {
  int64_t count;
  const int64_t *unknowns;
  const void
      *values; /* [row][28]: by neighbour, x fastest, then the row's share of the smoother's diagonal */
} gpuopt_spring_rows;

enum { GPUOPT_NEIGHBOURS = 27, GPUOPT_SPRING_ROW = 28 };

GPUOPT_INLINE int64_t gpuopt_neighbour_offset(const int64_t stride[3], int neighbour) {
  return (neighbour % 3 - 1) + (neighbour / 3 % 3 - 1) * stride[1] + (neighbour / 9 - 1) * stride[2];
}

/* Block Jacobi. Along the `thin` axes (a set of bits, of at most two) there is one cell, and its nodes form a
 * block. A block-diagonal matrix is stored as one vector for each subset s of `thin`, in rising order,
 * holding each unknown's entry with the node across the axes s. */
typedef struct gpuopt_smoother_kernels {
  void (*blocks)(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, int thin, void *blocks);
  /* In place. An unknown whose diagonal is 0 is left out, and gets zeros. */
  void (*invert)(gpuopt_queue *queue, const gpuopt_lattice *lattice, int thin, void *blocks);
  /* y = keep x + past y + gain inverse b; x and y are not read if their factors are 0. */
  void (*relax)(gpuopt_queue *queue, const gpuopt_lattice *lattice, int thin, const gpuopt_sweep *sweep);
  /* y -= gain inverse S x, where a NULL `inverse` is the identity. */
  void (*springs)(gpuopt_queue *queue, const gpuopt_lattice *lattice, const gpuopt_spring_rows *rows,
                  const gpuopt_sweep *sweep);
  void (*spring_diagonal)(gpuopt_queue *queue, const gpuopt_spring_rows *rows, void *diagonal);
  /* y = gain b / the diagonal of K, for regular cells: what a JACOBI sweep would make of zeros. */
  void (*jacobi)(gpuopt_queue *queue, const gpuopt_stiffness *stiffness, double gain, const void *b, void *y);
} gpuopt_smoother_kernels;

/* Each writes the owned part of its last argument, and reads the ghost planes of the one before. */
typedef struct gpuopt_transfer_kernels {
  /* The volume-weighted mean of each coarse cell's children. */
  void (*average)(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse);
  /* coarse = P^T fine. */
  void (*collect)(gpuopt_queue *queue, const gpuopt_transfer *transfer, const void *fine, void *coarse);
  /* fine += scale P coarse. */
  void (*interpolate)(gpuopt_queue *queue, const gpuopt_transfer *transfer, double scale, const void *coarse,
                      void *fine);
} gpuopt_transfer_kernels;

/* A convolution over cells. Its input is first laid in a padded box, with `reach` more cells on every side.
 */
typedef struct gpuopt_convolution {
  gpuopt_lattice lattice;
  int reach[3];
  int64_t padded_stride[3];
  /* The weights come in combs: `teeth` (1, 3 or 5) cells in a row along y, some of which may have none. */
  int combs, teeth;
  const int64_t *offsets; /* of a comb's first cell, in the padded box */
  const void *weights;    /* [comb][tooth] */
  const void *scales;     /* 1 / (the sum of the weights inside the grid), by gpuopt_edge_class, x fastest */
} gpuopt_convolution;

/* `padded` points at the first owned cell's place in the padded box. With `scale`, the values written are
 * multiplied by their cells' scales. */
typedef struct gpuopt_filter_kernels {
  /* Fills the owned planes of the box, margins included. */
  void (*pad)(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale, const void *x,
              void *padded);
  void (*convolve)(gpuopt_queue *queue, const gpuopt_convolution *convolution, bool scale, const void *padded,
                   void *y);
} gpuopt_filter_kernels;

/* An optimality criteria step moves x to clip(t * pull, floor, ceiling), with floor and ceiling the tighter
 * of the bounds and x -+ move. */
typedef struct gpuopt_oc_data {
  int64_t count;
  double lower, upper, move;
  void *x, *pull;
  const void *df, *dg;
} gpuopt_oc_data;

/* Of the linearised constraint's change dg.(x_new - x), as t goes from 0 to infinity. */
typedef struct gpuopt_oc_survey {
  double least, most;
  double scale;   /* the sum of dg * pull */
  double refused; /* 3 if a value is not finite, 2 if x is outside its bounds, 1 if dg is negative, else 0 */
} gpuopt_oc_survey;

typedef struct gpuopt_design_kernels {
  /* The number of densities that are NaN or outside [0, limit]. */
  double (*count_invalid)(gpuopt_queue *queue, int64_t count, const void *density, double limit);
  /* modulus = xmin + (1 - xmin) density^penalty. They may be one vector. */
  void (*modulus)(gpuopt_queue *queue, int64_t count, double xmin, double penalty, const void *density,
                  void *modulus);
  /* The least of the moduli, or infinity for none. */
  double (*softest)(gpuopt_queue *queue, int64_t count, const void *modulus);
  /* gradient *= -d(modulus)/d(density). */
  void (*chain)(gpuopt_queue *queue, int64_t count, double xmin, double penalty, const void *density,
                void *gradient);
  /* Fills pull = x sqrt(max(0, -df) / dg). */
  gpuopt_oc_survey (*oc_survey)(gpuopt_queue *queue, const gpuopt_oc_data *data);
  /* result = {dg.(x_new - x), its derivative by t}. */
  void (*oc_measure)(gpuopt_queue *queue, const gpuopt_oc_data *data, double t, double result[2]);
  /* Makes the step, and returns the largest change. */
  double (*oc_move)(gpuopt_queue *queue, const gpuopt_oc_data *data, double t);
} gpuopt_design_kernels;

#endif

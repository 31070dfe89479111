/* Copulas: pairs, multivariate families and vines. Families, rotations and parameters are vinecopulib's.
 *
 * Points are plain n x d arrays of either type, with values from 0 to 1; results are f64. A model never
 * changes and holds no device memory. Only saving and loading are collective: each rank computes what it is
 * asked, so ranks may work on different points.
 */
#ifndef GPUOPT_COPULA_H
#define GPUOPT_COPULA_H

#include <gpuopt/array.h>

#define GPUOPT_COPULA_MAX_DIMENSION 1000
#define GPUOPT_MAX_PAIR_PARAMETERS 3

/* Families and pairs */

typedef enum gpuopt_family {
  GPUOPT_FAMILY_INDEPENDENCE,
  GPUOPT_FAMILY_GAUSSIAN, /* rho */
  GPUOPT_FAMILY_STUDENT,  /* rho, degrees of freedom */
  GPUOPT_FAMILY_CLAYTON,  /* these four: theta */
  GPUOPT_FAMILY_GUMBEL,
  GPUOPT_FAMILY_FRANK,
  GPUOPT_FAMILY_JOE,
  GPUOPT_FAMILY_BB1, /* these four: theta, delta */
  GPUOPT_FAMILY_BB6,
  GPUOPT_FAMILY_BB7,
  GPUOPT_FAMILY_BB8,
  GPUOPT_FAMILY_TAWN /* psi1, psi2, theta */
} gpuopt_family;

/* "indep", "gaussian", "bb1" and so on. NULL past the last family. */
GPUOPT_API const char *gpuopt_family_name(gpuopt_family family);
GPUOPT_API int gpuopt_family_parameter_count(gpuopt_family family);

/* The density turned by 90 degrees is c(u2, 1 - u1), by 180 c(1 - u1, 1 - u2), and by 270 c(1 - u2, u1). */
typedef struct gpuopt_pair {
  gpuopt_family family;
  int rotation;                                  /* always 0 for independence, Gaussian, Student and Frank */
  double parameters[GPUOPT_MAX_PAIR_PARAMETERS]; /* those that the family lacks are ignored */
} gpuopt_pair;

/* Kendall's tau, and the coefficients of tail dependence in the four corners. */
typedef struct gpuopt_dependence {
  double tau;
  double lower, upper;             /* at (0, 0) and (1, 1) */
  double lower_upper, upper_lower; /* at (0, 1) and (1, 0) */
} gpuopt_dependence;

GPUOPT_API gpuopt_status gpuopt_pair_dependence(gpuopt_context *ctx, const gpuopt_pair *pair,
                                                gpuopt_dependence *dependence);
/* Sets the one parameter that gives the pair this tau, and keeps the others: delta of BB1 and BB6, theta of
 * BB7, BB8 and Tawn, and otherwise the first. A tau out of reach is refused, with the range that is not. */
GPUOPT_API gpuopt_status gpuopt_pair_set_tau(gpuopt_context *ctx, gpuopt_pair *pair, double tau);

/* Models. The `exec` of a constructor is the default of the model's calls. */

typedef struct gpuopt_copula gpuopt_copula;

typedef enum gpuopt_copula_kind {
  GPUOPT_COPULA_PAIR,
  GPUOPT_COPULA_MULTIVARIATE,
  GPUOPT_COPULA_VINE
} gpuopt_copula_kind;

GPUOPT_API gpuopt_status gpuopt_copula_new_pair(gpuopt_context *ctx, const gpuopt_pair *pair,
                                                const char *exec, gpuopt_copula **model);

/* Gaussian, Student, Clayton, Gumbel or Frank. What the family lacks is ignored. */
typedef struct gpuopt_multivariate {
  gpuopt_family family;
  int dimension;
  const double *correlation; /* dimension x dimension */
  double df, theta;
} gpuopt_multivariate;

GPUOPT_API gpuopt_status gpuopt_copula_new_multivariate(gpuopt_context *ctx,
                                                        const gpuopt_multivariate *description,
                                                        const char *exec, gpuopt_copula **model);

/* The pair's arguments are the variables `first` and `second`, given `tree` others, which follow from the
 * lower trees. */
typedef struct gpuopt_vine_edge {
  int tree, first, second;
  gpuopt_pair pair;
} gpuopt_vine_edge;

/* The edges, in any order, fill the first trees of a regular vine. Later trees are independence. */
GPUOPT_API gpuopt_status gpuopt_copula_new_vine(gpuopt_context *ctx, int dimension, int edge_count,
                                                const gpuopt_vine_edge *edges, const char *exec,
                                                gpuopt_copula **model);

GPUOPT_API void gpuopt_copula_release(gpuopt_copula *model);

GPUOPT_API gpuopt_copula_kind gpuopt_copula_kind_of(const gpuopt_copula *model);
GPUOPT_API int gpuopt_copula_dimension(const gpuopt_copula *model);
GPUOPT_API int gpuopt_copula_parameter_count(const gpuopt_copula *model);
/* The variables' names (UTF-8), or NULL. A fitted model takes those of its data's columns, and a sample those
 * of its model. `names` is copied, and may be NULL. */
GPUOPT_API const char *const *gpuopt_copula_names(const gpuopt_copula *model);
GPUOPT_API gpuopt_status gpuopt_copula_set_names(gpuopt_copula *model, const char *const *names);

/* These borrow from the model, and give NULL or 0 for one of another kind. */
GPUOPT_API const gpuopt_pair *gpuopt_copula_pair(const gpuopt_copula *model);
GPUOPT_API const gpuopt_multivariate *gpuopt_copula_multivariate(const gpuopt_copula *model);
/* Tree by tree. */
GPUOPT_API const gpuopt_vine_edge *gpuopt_vine_edges(const gpuopt_copula *model, int *count);
/* The Rosenblatt transform conditions each of these variables on all after it. */
GPUOPT_API const int *gpuopt_vine_order(const gpuopt_copula *model);
/* Fills in the variables on which an edge is conditioned, as many as its `tree`. */
GPUOPT_API void gpuopt_vine_edge_given(const gpuopt_copula *model, int edge, int *given);
/* An edge's share of the fitted log-likelihood, or NaN. */
GPUOPT_API double gpuopt_vine_edge_loglik(const gpuopt_copula *model, int edge);

/* A table for people to read. Like snprintf, it writes at most `size` bytes and gives the whole length. */
GPUOPT_API size_t gpuopt_copula_summary(const gpuopt_copula *model, char *text, size_t size);

/* JSON: vinecopulib's for pairs and vines. Collective. */
GPUOPT_API gpuopt_status gpuopt_copula_save(const gpuopt_copula *model, const char *path);
GPUOPT_API gpuopt_status gpuopt_copula_load(gpuopt_context *ctx, const char *path, const char *exec,
                                            gpuopt_copula **model);

/* Batches. A result lies where the points do; points on the host pass through a GPU in chunks. */

typedef struct gpuopt_batch_options {
  const char *exec; /* NULL: the model's */
  double clip_eps;  /* points are moved into [clip_eps, 1 - clip_eps]; nothing derived from them is clipped */
} gpuopt_batch_options;

GPUOPT_API gpuopt_batch_options gpuopt_batch_defaults(void);

typedef enum gpuopt_copula_function {
  GPUOPT_COPULA_LOG_PDF,
  GPUOPT_COPULA_PDF,
  GPUOPT_COPULA_CDF,        /* pairs and Archimedean families */
  GPUOPT_COPULA_HFUNC1,     /* pairs: P(U2 <= u2 | U1 = u1) */
  GPUOPT_COPULA_HFUNC2,     /* pairs: P(U1 <= u1 | U2 = u2) */
  GPUOPT_COPULA_HINV1,      /* pairs: at (u1, w), the u2 for which hfunc1 is w */
  GPUOPT_COPULA_HINV2,      /* pairs: at (w, u2), the u1 for which hfunc2 is w */
  GPUOPT_COPULA_ROSENBLATT, /* these two give n x d; the others n */
  GPUOPT_COPULA_INVERSE_ROSENBLATT
} gpuopt_copula_function;

/* `options` may be NULL here and below. */
GPUOPT_API gpuopt_status gpuopt_copula_evaluate(const gpuopt_copula *model, gpuopt_copula_function function,
                                                const gpuopt_array *points,
                                                const gpuopt_batch_options *options, gpuopt_array **result);
GPUOPT_API gpuopt_status gpuopt_copula_log_likelihood(const gpuopt_copula *model, const gpuopt_array *points,
                                                      const gpuopt_batch_options *options, double *result);
/* The points [offset, offset + count) of the seed's stream, strictly between 0 and 1 and the same on every
 * device up to rounding. They lie on a GPU if the policy forces one that has room, else on the host. */
GPUOPT_API gpuopt_status gpuopt_copula_sample(const gpuopt_copula *model, int64_t count, uint64_t seed,
                                              int64_t offset, const char *exec, gpuopt_array **result);

/* Fitting */

typedef enum gpuopt_fit_method { GPUOPT_FIT_MLE, GPUOPT_FIT_ITAU } gpuopt_fit_method;
typedef enum gpuopt_criterion {
  GPUOPT_CRITERION_AIC,
  GPUOPT_CRITERION_BIC,
  GPUOPT_CRITERION_MBICV,
  GPUOPT_CRITERION_LOGLIK
} gpuopt_criterion;
typedef enum gpuopt_vine_shape { GPUOPT_VINE_R, GPUOPT_VINE_C, GPUOPT_VINE_D } gpuopt_vine_shape;

#define GPUOPT_TRUNCATE_NEVER (-1)
#define GPUOPT_TRUNCATE_BY_CRITERION (-2)

typedef struct gpuopt_fit_options {
  gpuopt_batch_options batch; /* its `exec` also becomes the model's */
  uint32_t families;          /* bit 1 << family for each candidate; 0: all that the method can fit */
  gpuopt_fit_method method;
  gpuopt_criterion criterion;
  double psi0; /* mBICV: a pair of tree t, from 1, is dependent with the prior probability psi0^t */
  /* For vines. */
  gpuopt_vine_shape structure;
  int truncation;            /* the number of trees to fit, or one of the two above */
  double threshold;          /* edges whose |tau| is below this are independence */
  const gpuopt_copula *vine; /* unless NULL, its trees are fitted, whatever `structure` says */
  bool keep_families;        /* each edge keeps the family that it has in `vine`; `families` must be 0 */
} gpuopt_fit_options;

GPUOPT_API gpuopt_fit_options gpuopt_fit_defaults(void);
/* Each selects among the candidate families by the criterion. A request to stop gives GPUOPT_CANCELLED. */
GPUOPT_API gpuopt_status gpuopt_copula_fit_pair(const gpuopt_array *points, const gpuopt_fit_options *options,
                                                gpuopt_copula **model);
GPUOPT_API gpuopt_status gpuopt_copula_fit_multivariate(const gpuopt_array *points,
                                                        const gpuopt_fit_options *options,
                                                        gpuopt_copula **model);
GPUOPT_API gpuopt_status gpuopt_copula_fit_vine(const gpuopt_array *points, const gpuopt_fit_options *options,
                                                gpuopt_copula **model);

typedef struct gpuopt_fit_figures {
  int64_t observations; /* 0 for a model that was not fitted, whose other figures are NaN */
  double loglik, aic, bic, mbicv;
} gpuopt_fit_figures;

GPUOPT_API gpuopt_fit_figures gpuopt_copula_figures(const gpuopt_copula *model);

/* Data. A result lies where the first argument does. */

/* Ranks / (n + 1), column by column, with ties averaged. */
GPUOPT_API gpuopt_status gpuopt_copula_pseudo_obs(const gpuopt_array *data, const char *exec,
                                                  gpuopt_array **result);
/* Takes points back to the scale of `data`, column by column: the inverse of pseudo_obs. */
GPUOPT_API gpuopt_status gpuopt_copula_quantiles(const gpuopt_array *points, const gpuopt_array *data,
                                                 const char *exec, gpuopt_array **result);
/* The d x d matrix of Kendall's tau-b between columns, on the host. A constant column has 0 with the others.
 */
GPUOPT_API gpuopt_status gpuopt_copula_kendall_tau(const gpuopt_array *data, gpuopt_array **result);

#endif

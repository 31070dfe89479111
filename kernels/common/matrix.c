/* Products and blocks of arrays, for every backend.
 *
 * A team makes one block of a product. It stages a few steps of both factors in its own memory, in f64, and
 * adds their products to tiles that fit a member's registers (Goto and van de Geijn, "Anatomy of
 * high-performance matrix multiplication", 2008). */
#include "common/matrix_kernels.h"

#include "lanes.h"
#include "teams.h"

#include <string.h>

enum { BLOCK_ROWS = 128, BLOCK_COLUMNS = 64 };

/* A tile has TILE_STRIPS strips of rows. Neighbouring threads of a GPU take neighbouring rows, so there a
 * tile's strips lie STRIP_STEP apart. STAGERS members copy a line of a factor together. */
#ifdef __CUDACC__
typedef double strip;
enum { TILE_STRIPS = 4, TILE_COLUMNS = 8, TILE_STEP = 1, STRIP_STEP = 32, STAGED_DEPTH = 16, STAGERS = 16 };
enum { PADDING = 0, COPY_CHUNK = 1 };
#else
typedef double strip __attribute__((vector_size(GPUOPT_LANES_BYTES)));
enum { TILE_STRIPS = 2, TILE_COLUMNS = 4, TILE_STEP = 2, STRIP_STEP = 1, STAGED_DEPTH = 128, STAGERS = 1 };
enum { PADDING = 8 /* spreads the staged lines over the cache's sets */, COPY_CHUNK = 4096 };
#endif

enum {
  STRIP_ROWS = sizeof(strip) / sizeof(double),
  TILE_SPAN = STRIP_ROWS * TILE_STRIPS * STRIP_STEP,
  ROW_TILES = BLOCK_ROWS / STRIP_ROWS / TILE_STRIPS,
  MEMBER_TILES = ROW_TILES * (BLOCK_COLUMNS / TILE_COLUMNS) / GPUOPT_TEAM_SIZE,
  LEFT_PITCH = BLOCK_ROWS + PADDING,
  RIGHT_PITCH = STAGED_DEPTH + PADDING
};

/* A product with few blocks and long sums is cut into layers along the sums, which are added at the end. */
enum { LEAST_LAYER_DEPTH = 2048, WANTED_TEAMS = 512 };

typedef struct multiply_args {
  gpuopt_product product;
  int64_t row_blocks, column_blocks, layers;
  const real *left, *right;
  double *partials; /* the layers' own results, if there are several */
  real *result;
} multiply_args;

typedef struct staged_factors {
  double left[STAGED_DEPTH * LEFT_PITCH], right[BLOCK_COLUMNS * RIGHT_PITCH];
} staged_factors;

typedef struct product_tile {
  strip sums[TILE_COLUMNS][TILE_STRIPS];
} product_tile;

/* Copies `lines` lines of `length` values, and adds zeros up to the padded extents. */
GPUOPT_TEAM_INLINE void stage(double *target, int pitch, const real *source, int64_t stride, int length,
                              int padded_length, int lines, int padded_lines) {
  for (int line = gpuopt_team_member() / STAGERS; line < padded_lines; line += GPUOPT_TEAM_SIZE / STAGERS) {
    const int filled = line < lines ? length : 0;
    int i = gpuopt_team_member() % STAGERS;
    gpuopt_prefetch(source + line * stride + length, filled);
    for (; i < filled; i += STAGERS) target[line * pitch + i] = source[line * stride + i];
    for (; i < padded_length; i += STAGERS) target[line * pitch + i] = 0;
  }
}

GPUOPT_INLINE product_tile add_products(product_tile tile, const double *left, const double *right,
                                        int depth) {
  for (int step = 0; step < depth; step++, left += LEFT_PITCH) {
    GPUOPT_UNROLL
    for (int s = 0; s < TILE_STRIPS; s++) {
      const strip values = ((const strip *)left)[(ptrdiff_t)s * STRIP_STEP];
      GPUOPT_UNROLL
      for (int c = 0; c < TILE_COLUMNS; c++) tile.sums[c][s] += values * right[c * RIGHT_PITCH + step];
    }
  }
  return tile;
}

GPUOPT_INLINE void store_strip(const multiply_args *args, strip sums, int64_t layer, int64_t row,
                               int64_t column) {
  const int64_t rows = args->product.rows, at = row + rows * (column + args->product.columns * layer);
  const double *values = (const double *)&sums;
  if (args->layers == 1 && row + STRIP_ROWS <= rows) {
    gpuopt_prefetch(args->result + at + BLOCK_ROWS, 1);
    for (int i = 0; i < STRIP_ROWS; i++) args->result[at + i] = (real)values[i];
    return;
  }
  for (int i = 0; i < STRIP_ROWS && row + i < rows; i++) {
    if (args->layers == 1)
      args->result[at + i] = (real)values[i];
    else
      args->partials[at + i] = values[i];
  }
}

GPUOPT_INLINE void store_tile(const multiply_args *args, const product_tile *tile, int64_t layer, int64_t row,
                              int64_t column) {
  GPUOPT_UNROLL
  for (int c = 0; c < TILE_COLUMNS; c++) {
    GPUOPT_UNROLL
    for (int s = 0; s < TILE_STRIPS; s++)
      if (column + c < args->product.columns)
        store_strip(args, tile->sums[c][s], layer, row + (int64_t)s * STRIP_STEP * STRIP_ROWS, column + c);
  }
}

/* Where one of this member's tiles starts within the block. */
GPUOPT_TEAM_INLINE int first_row(int own) {
  return (own * GPUOPT_TEAM_SIZE + gpuopt_team_member()) % ROW_TILES * TILE_STEP * STRIP_ROWS;
}

GPUOPT_TEAM_INLINE int first_column(int own) {
  return (own * GPUOPT_TEAM_SIZE + gpuopt_team_member()) / ROW_TILES * TILE_COLUMNS;
}

GPUOPT_TEAM_INLINE void multiply_at(const multiply_args *args, int64_t team, staged_factors *staged) {
  const gpuopt_product product = args->product;
  const int64_t column = team % args->column_blocks * BLOCK_COLUMNS, rest = team / args->column_blocks;
  const int64_t row = rest % args->row_blocks * BLOCK_ROWS, layer = rest / args->row_blocks;
  const int64_t begin = product.depth * layer / args->layers,
                end = product.depth * (layer + 1) / args->layers;
  const int rows = (int)gpuopt_lesser(BLOCK_ROWS, product.rows - row);
  const int columns = (int)gpuopt_lesser(BLOCK_COLUMNS, product.columns - column);
  product_tile tiles[MEMBER_TILES];
  for (int own = 0; own < MEMBER_TILES && first_column(own) < columns; own++)
    memset(&tiles[own], 0, sizeof tiles[own]);
  for (int64_t start = begin; start < end; start += STAGED_DEPTH) {
    const int depth = (int)gpuopt_lesser(STAGED_DEPTH, end - start);
    stage(staged->left, LEFT_PITCH, args->left + row + start * product.rows, product.rows, rows,
          (int)gpuopt_pieces(rows, TILE_SPAN) * TILE_SPAN, depth, depth);
    stage(staged->right, RIGHT_PITCH, args->right + start + column * product.depth, product.depth, depth,
          depth, columns, (int)gpuopt_pieces(columns, TILE_COLUMNS) * TILE_COLUMNS);
    gpuopt_team_sync();
    for (int own = 0; own < MEMBER_TILES; own++) {
      const int i = first_row(own), j = first_column(own);
      if (i < rows && j < columns)
        tiles[own] =
            add_products(tiles[own], staged->left + i, staged->right + (ptrdiff_t)j * RIGHT_PITCH, depth);
    }
    gpuopt_team_sync();
  }
  for (int own = 0; own < MEMBER_TILES; own++)
    if (first_row(own) < rows && first_column(own) < columns)
      store_tile(args, &tiles[own], layer, row + first_row(own), column + first_column(own));
}
GPUOPT_DEFINE_TEAMS(multiply_teams, multiply_args, staged_factors, multiply_at)

GPUOPT_INLINE void add_layers_at(const multiply_args *args, int64_t i) {
  double sum = 0;
  for (int64_t layer = 0; layer < args->layers; layer++)
    sum += args->partials[i + layer * args->product.rows * args->product.columns];
  args->result[i] = (real)sum;
}
GPUOPT_DEFINE_TASKS(add_layers, multiply_args, add_layers_at)

static multiply_args plan_product(gpuopt_product product) {
  multiply_args args;
  memset(&args, 0, sizeof args);
  args.product = product;
  args.row_blocks = gpuopt_pieces(product.rows, BLOCK_ROWS);
  args.column_blocks = gpuopt_pieces(product.columns, BLOCK_COLUMNS);
  args.layers =
      gpuopt_lesser(product.depth / LEAST_LAYER_DEPTH, WANTED_TEAMS / (args.row_blocks * args.column_blocks));
  if (args.layers < 1) args.layers = 1;
  return args;
}

static size_t multiply_scratch(gpuopt_product product) {
  const int64_t layers = plan_product(product).layers;
  return layers > 1 ? (size_t)(layers * product.rows * product.columns) * sizeof(double) : 0;
}

static void multiply(gpuopt_queue *queue, gpuopt_product product, const void *left, const void *right,
                     void *scratch, void *result) {
  multiply_args args = plan_product(product);
  args.left = (const real *)left;
  args.right = (const real *)right;
  args.partials = (double *)scratch;
  args.result = (real *)result;
  const int64_t size = product.rows * product.columns;
  multiply_teams(queue, args.row_blocks * args.column_blocks * args.layers,
                 size + (product.rows + product.columns) * product.depth, args);
  if (args.layers > 1) add_layers(queue, size, size * args.layers, args);
}

/* Blocks */

typedef struct extract_args {
  gpuopt_window window;
  int64_t tasks; /* in each line along the first axis */
  const real *corner;
  real *result;
} extract_args;

GPUOPT_INLINE void extract_at(const extract_args *args, int64_t task) {
  const gpuopt_window *window = &args->window;
  const int64_t begin = task % args->tasks * COPY_CHUNK;
  int64_t line = task / args->tasks;
  real *target = args->result + line * window->counts[0] + begin;
  const real *source = args->corner + begin;
  for (int axis = 1; axis < window->ndim; line /= window->counts[axis++])
    source += line % window->counts[axis] * window->strides[axis];
  const int64_t count = gpuopt_lesser(COPY_CHUNK, window->counts[0] - begin);
  for (int64_t i = 0; i < count; i++) target[i] = source[i];
}
GPUOPT_DEFINE_TASKS(extract_tasks, extract_args, extract_at)

static void extract(gpuopt_queue *queue, const gpuopt_window *window, const void *corner, void *result) {
  const extract_args args = {*window, gpuopt_pieces(window->counts[0], COPY_CHUNK), (const real *)corner,
                             (real *)result};
  int64_t lines = 1;
  for (int axis = 1; axis < window->ndim; axis++) lines *= window->counts[axis];
  extract_tasks(queue, args.tasks * lines, window->counts[0] * lines, args);
}

GPUOPT_TABLE gpuopt_matrix_kernels GPUOPT_VARIANT(gpuopt_matrix_table) = {multiply_scratch, multiply,
                                                                          extract};

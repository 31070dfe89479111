/* A rigid motion is t + w x p. Each fixed unknown makes one linear condition on (t, w), and the free motions
 * are the null space of them all. Stretching an axis maps rigid motions to rigid motions, so node indices
 * serve as coordinates. */
#include "topopt/rigid.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A component's conditions, once one of its fixed nodes has settled the translation along it, are on w alone:
 * (w x (p - first))[component] = 0. They are whole numbers, so their rank is found exactly. */
typedef struct conditions {
  bool held[3];
  int64_t first[3][3];
  int rank;
  int64_t rows[2][3];
} conditions;

static void cross(const int64_t a[3], const int64_t b[3], int64_t product[3]) {
  for (int n = 0; n < 3; n++) product[n] = a[(n + 1) % 3] * b[(n + 2) % 3] - a[(n + 2) % 3] * b[(n + 1) % 3];
}

static bool is_zero(const int64_t vector[3]) { return !vector[0] && !vector[1] && !vector[2]; }

/* Entries are at most 2^20 and each row has a zero, so a determinant stays below 2^63. */
static void add_row(conditions *found, const int64_t row[3]) {
  int64_t normal[3];
  bool independent = !is_zero(row);
  if (found->rank > 0) cross(found->rows[0], found->rank == 1 ? row : found->rows[1], normal);
  if (found->rank == 1) independent = !is_zero(normal);
  if (found->rank >= 2)
    independent = found->rank == 2 && normal[0] * row[0] + normal[1] * row[1] + normal[2] * row[2] != 0;
  if (independent && found->rank < 2) memcpy(found->rows[found->rank], row, sizeof found->rows[0]);
  found->rank += independent;
}

static void add_unknown(conditions *found, const gpuopt_grid *grid, int64_t index) {
  int64_t at[3];
  const int c = gpuopt_grid_node_indices(grid, grid->options.dimension, index, at);
  if (!found->held[c]) memcpy(found->first[c], at, sizeof at);
  found->held[c] = true;
  int64_t arm[3], direction[3] = {c == 0, c == 1, c == 2}, row[3];
  for (int axis = 0; axis < 3; axis++) arm[axis] = at[axis] - found->first[c][axis];
  cross(arm, direction, row);
  add_row(found, row);
}

typedef struct text {
  char data[512];
  size_t length;
} text;

static void list_motion(text *list, const char *motion, const char *axis) {
  list->length += (size_t)snprintf(list->data + list->length, sizeof list->data - list->length, "%s%s %s",
                                   list->length > 0 ? ", " : "", motion, axis);
}

static void list_rotation(text *list, const gpuopt_grid *grid, const int64_t w[3]) {
  char name[96];
  double axis[3], length = 0;
  for (int n = 0; n < 3; n++) length = hypot(length, axis[n] = (double)w[n] * grid->spacing[n]);
  length = copysign(length, w[0] ? axis[0] : w[1] ? axis[1] : axis[2]);
  if (!w[0] + !w[1] + !w[2] == 2)
    (void)snprintf(name, sizeof name, "%c", w[0] ? 'x' : w[1] ? 'y' : 'z');
  else
    (void)snprintf(name, sizeof name, "an axis along (%.3g, %.3g, %.3g)", axis[0] / length + 0.0,
                   axis[1] / length + 0.0, axis[2] / length + 0.0);
  list_motion(list, "rotation about", name);
}

/* Lists a basis of the null space, of the grid's own axes where it can. */
static void list_rotations(text *list, const gpuopt_grid *grid, conditions *found) {
  static const int64_t axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  int64_t w[3];
  for (int n = 0; n < 3 && found->rank < 2; n++) {
    if (found->rank == 1 && found->rows[0][n] != 0) continue;
    list_rotation(list, grid, axes[n]);
    add_row(found, axes[n]);
  }
  if (found->rank != 2) return; /* a row has a zero, so the loop leaves no fewer than two */
  cross(found->rows[0], found->rows[1], w);
  list_rotation(list, grid, w);
}

static text free_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed) {
  const int64_t width = grid->options.cells[0] + 1;
  conditions found = {0};
  if (grid->options.dimension == 2)
    found = (conditions){.held[2] = true, .rank = 2, .rows = {{1, 0, 0}, {0, 1, 0}}};
  for (int64_t r = 0; r < fixed->count; r++) {
    const int64_t end = fixed->items[r].start + fixed->items[r].count;
    for (int64_t index = fixed->items[r].start; index < end; index++) { /* the ends of each row say all */
      const int64_t row_last = (index / width + 1) * width - 1;
      add_unknown(&found, grid, index);
      index = row_last < end - 1 ? row_last : end - 1;
      add_unknown(&found, grid, index);
    }
  }
  text list = {.length = 0};
  for (int c = 0; c < 3; c++)
    if (!found.held[c]) list_motion(&list, "translation along", (char[]){"xyz"[c], 0});
  list_rotations(&list, grid, &found);
  return list;
}

bool gpuopt_stops_rigid_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed) {
  return free_motions(grid, fixed).length == 0;
}

gpuopt_status gpuopt_check_rigid_motions(const gpuopt_grid *grid, const gpuopt_runs *fixed) {
  const text list = free_motions(grid, fixed);
  if (list.length == 0) return GPUOPT_OK;
  return gpuopt_fail(
      grid->object.ctx, GPUOPT_INVALID,
      "topopt.problem: the supports leave a rigid motion free: %s; hold more directions or more nodes",
      list.data);
}

/* Each held unknown makes one linear condition on a piece's rigid motion. */
#include "topopt/mesh_pieces.h"

#include "core/memory.h"
#include "grid/mesh.h"

#include <math.h>
#include <stdio.h>

typedef struct piece {
  int first; /* node */
  bool held, loaded;
  double radius;           /* about that node */
  double conditions[6][6]; /* the sum of their outer products */
} piece;

typedef struct survey {
  const gpuopt_problem *problem;
  const gpuopt_cells *host;
  int *owners; /* by cell: a lower cell of its piece or itself, then the piece's number; -1 for none */
  piece *pieces;
  int count;
} survey;

static int root_of(int *owners, int cell) {
  while (owners[cell] != cell) cell = owners[cell] = owners[owners[cell]];
  return cell;
}

static const int *nodes_of(const survey *self, int64_t cell) {
  return self->host->nodes + cell * self->host->corners;
}

static bool has_node(const int *nodes, int count, int node) {
  for (int n = 0; n < count; n++)
    if (nodes[n] == node) return true;
  return false;
}

static bool share_face(const survey *self, int cell, int other) {
  const int *nodes = nodes_of(self, cell), corners = self->host->corners;
  int shared = 0;
  for (int n = 0; n < corners; n++)
    shared += !has_node(nodes, n, nodes[n]) && has_node(nodes_of(self, other), corners, nodes[n]);
  return shared >= self->host->dimension;
}

/* Joins a cell to the earlier ones. Each of its faces has its first or its last corner. */
static void join_cell(survey *self, int cell, bool through_faces) {
  const gpuopt_cells *host = self->host;
  self->owners[cell] = cell;
  for (int corner = 0; corner < host->corners; corner += through_faces ? host->corners - 1 : 1)
    for (int k = host->starts[nodes_of(self, cell)[corner]], other;
         (other = host->slots[k] / host->corners) < cell; k++) {
      if (self->owners[other] < 0) continue;
      const int a = root_of(self->owners, cell), b = root_of(self->owners, other);
      if (a != b && (!through_faces || share_face(self, cell, other)))
        self->owners[a > b ? a : b] = a > b ? b : a;
      if (!through_faces) break;
    }
}

/* The piece of the cell in one of a node's slots, or NULL. */
static piece *piece_at(const survey *self, int k) {
  const int owner = self->owners[self->host->slots[k] / self->host->corners];
  return owner < 0 ? NULL : &self->pieces[owner];
}

static double offset(const survey *self, const piece *own, int64_t node, int axis) {
  return self->host->points[3 * node + axis] - self->host->points[3 * (int64_t)own->first + axis];
}

/* Without `passive`, of the whole mesh through nodes. With it, of the cells that it does not set to 0,
 * through faces. */
static gpuopt_status find_pieces(survey *self, const gpuopt_runs *passive) {
  gpuopt_context *ctx = self->problem->object.ctx;
  int *owners = self->owners, roots = 0;
  for (int64_t cell = 0, hint = 0; cell < self->host->count; cell++)
    if (passive && gpuopt_runs_contain(passive, cell, &hint) && passive->items[hint].value == 0)
      owners[cell] = -1;
    else
      join_cell(self, (int)cell, passive);
  for (int cell = 0; cell < self->host->count; cell++) roots += owners[cell] == cell;
  gpuopt_host_free(ctx, self->pieces);
  self->count = 0;
  if (!(self->pieces = gpuopt_host_allocate(ctx, roots, sizeof *self->pieces))) return GPUOPT_MEMORY;
  for (int cell = 0; cell < self->host->count; cell++) {
    if (owners[cell] < 0) continue;
    const int *nodes = nodes_of(self, cell);
    if (owners[cell] == cell) self->pieces[self->count].first = nodes[0];
    owners[cell] = owners[cell] == cell ? self->count++ : owners[owners[cell]];
    piece *own = &self->pieces[owners[cell]];
    for (int n = 0; n < 3 * self->host->corners; n++) {
      const double distance = fabs(offset(self, own, nodes[n / 3], n % 3));
      if (distance > own->radius) own->radius = distance;
    }
  }
  return GPUOPT_OK;
}

static void hold(const survey *self, int64_t node, int c) {
  const piece *last = NULL;
  for (int k = self->host->starts[node]; k < self->host->starts[node + 1]; k++) {
    piece *own = piece_at(self, k);
    if (!own || own == last) continue;
    last = own;
    own->held = true;
    double row[6] = {c == 0, c == 1, c == 2};
    row[3 + (c + 1) % 3] = offset(self, own, node, (c + 2) % 3) / own->radius;
    row[3 + (c + 2) % 3] = -offset(self, own, node, (c + 1) % 3) / own->radius;
    for (int n = 0; n < 36; n++) own->conditions[n / 6][n % 6] += row[n / 6] * row[n % 6];
  }
}

static void add_conditions(const survey *self, const gpuopt_runs *held) {
  for (const gpuopt_run *run = held->items; run < held->items + held->count; run++)
    for (int64_t index = run->start; index < run->start + run->count; index++)
      hold(self, index % self->host->node_count, (int)(index / self->host->node_count));
}

/* NULL if there is none. It spoils the conditions. */
static const char *free_motion(const survey *self, piece *own) {
  static const char *const names[] = {"translation along x", "translation along y", "translation along z",
                                      "a rotation"};
  const int components = self->problem->components;
  double(*a)[6] = own->conditions;
  const double least = 1e-13 * (a[0][0] + a[1][1] + a[2][2]);
  for (int p = 0; p < 6; p++) {
    if (components < 3 && p >= components && (components == 1 || p < 5)) continue;
    if (!(a[p][p] > least)) return components == 1 ? "its temperature" : names[p < 3 ? p : 3];
    for (int i = p + 1; i < 6; i++)
      for (int j = p + 1; j < 6; j++) a[i][j] -= a[i][p] * a[p][j] / a[p][p];
  }
  return NULL;
}

static void describe(const survey *self, int64_t node, char text[96]) {
  const double *point = self->host->points + 3 * node;
  (void)snprintf(text, 96, self->host->dimension == 3 ? "(%g, %g, %g)" : "(%g, %g)", point[0], point[1],
                 point[2]);
}

static gpuopt_status check_all_held(survey *self) {
  for (piece *own = self->pieces; own < self->pieces + self->count; own++) {
    const char *motion = free_motion(self, own);
    if (!motion) continue;
    char place[96];
    describe(self, own->first, place);
    if (self->count == 1)
      return gpuopt_fail(
          self->problem->object.ctx, GPUOPT_INVALID,
          "topopt.problem: the supports leave a rigid motion free: %s; hold more directions or more nodes",
          motion);
    return gpuopt_fail(self->problem->object.ctx, GPUOPT_INVALID,
                       "topopt.problem: the mesh falls into %d pieces, and the supports leave %s free in the "
                       "one at %s; hold it, or merge the nodes that should join it",
                       self->count, motion, place);
  }
  return GPUOPT_OK;
}

/* Fills the empty list `scores` over the loaded nodes, and marks their pieces. */
static gpuopt_status score(const survey *self, const gpuopt_runs *loads, gpuopt_runs *scores) {
  const gpuopt_cells *host = self->host;
  int64_t hints[3] = {0};
  for (int64_t node = 0; node < host->node_count; node++) {
    bool loaded = false;
    for (int c = 0; c < self->problem->components; c++)
      loaded |= gpuopt_runs_contain(loads, node + c * (int64_t)host->node_count, &hints[c]);
    if (!loaded) continue;
    double best = 0;
    for (int k = host->starts[node]; k < host->starts[node + 1]; k++) {
      piece *own = piece_at(self, k);
      if (!own) continue;
      own->loaded = true;
      best = fmax(best, own->held ? GPUOPT_SCORE_HELD : GPUOPT_SCORE_LOOSE);
    }
    if (gpuopt_runs_append(self->problem->object.ctx, scores, (gpuopt_run){node, 1, best}))
      return GPUOPT_MEMORY;
  }
  return GPUOPT_OK;
}

static gpuopt_status check_loads(survey *self, const gpuopt_problem_options *options,
                                 const gpuopt_domain *domain, const gpuopt_runs *loads) {
  const gpuopt_problem *problem = self->problem;
  gpuopt_runs scores = {0};
  bool any_loose = false;
  for (int i = 0; i < self->count; i++) any_loose |= !self->pieces[i].held;
  gpuopt_status status = score(self, loads, &scores);
  if (!status) status = gpuopt_judge_loads(problem, options, domain, &scores, any_loose);
  gpuopt_runs_free(problem->object.ctx, &scores);
  if (status) return status;
  if (domain->grid && self->count == 1) return check_all_held(self);
  for (piece *own = self->pieces; own < self->pieces + self->count; own++)
    if (own->held && (own->loaded || problem->heavy) && free_motion(self, own)) {
      gpuopt_warn_of_free_piece(problem->grid, own->first);
      break;
    }
  return GPUOPT_OK;
}

gpuopt_status gpuopt_check_mesh_pieces(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                       const gpuopt_domain *domain, const gpuopt_runs *passive,
                                       const gpuopt_runs *held, const gpuopt_runs *loads) {
  const gpuopt_cells *host = &problem->grid->mesh->host;
  survey self = {problem, host, gpuopt_host_allocate(problem->object.ctx, host->count, sizeof(int)), NULL, 0};
  gpuopt_status status = self.owners ? find_pieces(&self, NULL) : GPUOPT_MEMORY;
  if (!status) add_conditions(&self, held);
  if (!status) status = check_all_held(&self);
  if (!status && gpuopt_has_void(passive) && !(status = find_pieces(&self, passive))) {
    add_conditions(&self, held);
    status = check_loads(&self, options, domain, loads);
  }
  gpuopt_host_free(problem->object.ctx, self.owners);
  gpuopt_host_free(problem->object.ctx, self.pieces);
  return status;
}

/* Pieces are joined through nodes. Each held unknown makes one linear condition on a piece's rigid motion. */
#include "topopt/mesh_pieces.h"

#include "core/memory.h"
#include "grid/mesh.h"

#include <math.h>
#include <stdio.h>

typedef struct piece {
  int first; /* node */
  bool loaded;
  double radius;           /* about that node */
  double conditions[6][6]; /* the sum of their outer products */
} piece;

typedef struct survey {
  const gpuopt_problem *problem;
  const gpuopt_cells *host;
  int *owners; /* by node: a lower node of its piece or itself, then the piece's number; -1 for none */
  piece *pieces;
  int count;
} survey;

static int root_of(int *owners, int node) {
  while (owners[node] != node) node = owners[node] = owners[owners[node]];
  return node;
}

static void join_cell(survey *self, int64_t cell) {
  const int *nodes = self->host->nodes + cell * self->host->corners;
  for (int corner = 0; corner < self->host->corners; corner++) {
    if (self->owners[nodes[corner]] < 0) self->owners[nodes[corner]] = nodes[corner];
    const int a = root_of(self->owners, nodes[0]), b = root_of(self->owners, nodes[corner]);
    self->owners[a > b ? a : b] = a > b ? b : a;
  }
}

static double offset(const survey *self, const piece *own, int64_t node, int axis) {
  return self->host->points[3 * node + axis] - self->host->points[3 * (int64_t)own->first + axis];
}

/* Leaves out the cells that `passive`, unless NULL, sets to 0. */
static gpuopt_status find_pieces(survey *self, const gpuopt_runs *passive) {
  gpuopt_context *ctx = self->problem->object.ctx;
  int *owners = self->owners, roots = 0;
  for (int node = 0; node < self->host->node_count; node++) owners[node] = -1;
  for (int64_t cell = 0, hint = 0; cell < self->host->count; cell++)
    if (!passive || !gpuopt_runs_contain(passive, cell, &hint) || passive->items[hint].value != 0)
      join_cell(self, cell);
  for (int node = 0; node < self->host->node_count; node++) roots += owners[node] == node;
  gpuopt_host_free(ctx, self->pieces);
  self->count = 0;
  if (!(self->pieces = gpuopt_host_allocate(ctx, roots, sizeof *self->pieces))) return GPUOPT_MEMORY;
  for (int node = 0; node < self->host->node_count; node++) {
    if (owners[node] < 0) continue;
    if (owners[node] == node) self->pieces[self->count].first = node;
    owners[node] = owners[node] == node ? self->count++ : owners[owners[node]];
    piece *own = &self->pieces[owners[node]];
    for (int axis = 0; axis < 3; axis++) own->radius = fmax(own->radius, fabs(offset(self, own, node, axis)));
  }
  return GPUOPT_OK;
}

static void add_conditions(survey *self, const gpuopt_runs *held) {
  for (const gpuopt_run *run = held->items; run < held->items + held->count; run++)
    for (int64_t index = run->start; index < run->start + run->count; index++) {
      const int node = (int)(index % self->host->node_count), c = (int)(index / self->host->node_count);
      if (self->owners[node] < 0) continue;
      piece *own = &self->pieces[self->owners[node]];
      double row[6] = {c == 0, c == 1, c == 2};
      row[3 + (c + 1) % 3] = offset(self, own, node, (c + 2) % 3) / own->radius;
      row[3 + (c + 2) % 3] = -offset(self, own, node, (c + 1) % 3) / own->radius;
      for (int n = 0; n < 36; n++) own->conditions[n / 6][n % 6] += row[n / 6] * row[n % 6];
    }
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

static void warn_of_hanging_load(survey *self, const gpuopt_runs *loads) {
  int64_t hanging = -1, in_void = -1;
  bool carried = false;
  for (const gpuopt_run *run = loads->items; run < loads->items + loads->count; run++)
    for (int64_t index = run->start; run->value != 0 && index < run->start + run->count; index++) {
      const int64_t node = index % self->host->node_count;
      carried |= self->owners[node] >= 0;
      if (self->owners[node] < 0)
        in_void = node;
      else
        self->pieces[self->owners[node]].loaded = true;
    }
  for (piece *own = self->pieces; own < self->pieces + self->count; own++)
    if ((own->loaded || self->problem->heavy) && free_motion(self, own)) hanging = own->first;
  if (hanging < 0 && (carried || in_void < 0)) return;
  char place[96];
  describe(self, hanging < 0 ? in_void : hanging, place);
  gpuopt_warn(self->problem->object.ctx,
              "topopt.problem: only void carries the load near %s; join it to the supports by cells that may "
              "hold material",
              place);
}

gpuopt_status gpuopt_check_mesh_pieces(const gpuopt_problem *problem, const gpuopt_runs *passive,
                                       const gpuopt_runs *held, const gpuopt_runs *loads) {
  const gpuopt_cells *host = &problem->grid->mesh->host;
  survey self = {problem, host, gpuopt_host_allocate(problem->object.ctx, host->node_count, sizeof(int)),
                 NULL, 0};
  gpuopt_status status = self.owners ? find_pieces(&self, NULL) : GPUOPT_MEMORY;
  if (!status) add_conditions(&self, held);
  if (!status) status = check_all_held(&self);
  if (!status && passive->count > 0 && !(status = find_pieces(&self, passive))) {
    add_conditions(&self, held);
    warn_of_hanging_load(&self, loads);
  }
  gpuopt_host_free(problem->object.ctx, self.owners);
  gpuopt_host_free(problem->object.ctx, self.pieces);
  return status;
}

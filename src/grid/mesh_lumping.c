/* Integrals over a mesh's cells, faces and edges. */
#include "core/memory.h"
#include "grid/mesh_region.h"

#include <math.h>
#include <string.h>

typedef struct lumping {
  const gpuopt_cells *host;
  bool *selected, *inside; /* by node and by cell */
  double *weights;
} lumping;

static int count_nodes(const gpuopt_face *face) { return face->nodes[2] < 0 ? 2 : 4; }

static bool has_all(const int *nodes, int count, const gpuopt_face *face) {
  for (int n = 0; n < count_nodes(face); n++) {
    bool found = false;
    for (int i = 0; i < count; i++) found |= nodes[i] == face->nodes[n];
    if (!found) return false;
  }
  return true;
}

static bool is_selected(const lumping *self, const int *nodes, int count) {
  for (int n = 0; n < count; n++)
    if (!self->selected[nodes[n]]) return false;
  return true;
}

/* A face that has collapsed to a line or a point adds nothing. */
static void add_face(lumping *self, const gpuopt_face *face) {
  const int count = count_nodes(face);
  const double *points = self->host->points, *first = points + 3 * (int64_t)face->nodes[0];
  if (count == 2) {
    const double *second = points + 3 * (int64_t)face->nodes[1];
    for (int n = 0; n < 2; n++)
      self->weights[face->nodes[n]] +=
          hypot(hypot(second[0] - first[0], second[1] - first[1]), second[2] - first[2]) / 2;
    return;
  }
  for (int point = 0; point < 4; point++) {
    double a[2][3] = {{0}};
    for (int n = 0; n < 24; n++)
      a[n / 12][n % 3] += gpuopt_shape_slope(2, 4, n / 3 % 4, point, n / 12) *
                          (points[3 * (int64_t)face->nodes[n / 3 % 4] + n % 3] - first[n % 3]);
    const double area =
        hypot(hypot(a[0][1] * a[1][2] - a[0][2] * a[1][1], a[0][2] * a[1][0] - a[0][0] * a[1][2]),
              a[0][0] * a[1][1] - a[0][1] * a[1][0]) /
        4;
    for (int n = 0; n < 4; n++) self->weights[face->nodes[n]] += area * gpuopt_shape_value(2, 4, n, point);
  }
}

static int count_different(const gpuopt_face *face) {
  const int *n = face->nodes;
  return 1 + (n[1] != n[0]) +
         (n[2] < 0 ? 0 : (n[2] != n[0] && n[2] != n[1]) + (n[3] != n[0] && n[3] != n[1] && n[3] != n[2]));
}

/* Writes a cell's different edges, or faces, that are wholly selected, and returns their number. */
static int list_parts(const lumping *self, int64_t cell, bool edges, gpuopt_face parts[12]) {
  const int corners = self->host->corners, *own = self->host->nodes + cell * corners;
  const bool simplex = corners == self->host->dimension + 1;
  int count = 0;
  for (int members = 3; members < 1 << corners; members++) {
    const int size = __builtin_popcount(members);
    if (size != (edges ? 2 : simplex ? 3 : 4)) continue;
    gpuopt_face part = {{-1, -1, -1, -1}};
    int filled = 0, varying = 0;
    for (int corner = 0; corner < corners; corner++)
      if (members >> corner & 1)
        part.nodes[filled++] = own[corner], varying |= corner ^ __builtin_ctz(members);
    if (size == 3) part.nodes[3] = part.nodes[2];
    bool wanted = (simplex || __builtin_popcount(varying) == size / 2) &&
                  count_different(&part) >= (edges ? 2 : 3) && is_selected(self, part.nodes, size);
    for (int n = 0; wanted && n < count; n++) wanted = !has_all(parts[n].nodes, 4, &part);
    if (wanted) parts[count++] = part;
  }
  return count;
}

/* The first cell inside, other than `cell`, that has the part too, or -1. */
static int64_t first_other(const lumping *self, int64_t cell, const gpuopt_face *part) {
  const gpuopt_cells *host = self->host;
  for (int k = host->starts[part->nodes[0]]; k < host->starts[part->nodes[0] + 1]; k++) {
    const int64_t other = host->slots[k] / host->corners;
    if (other != cell && self->inside[other] &&
        has_all(host->nodes + other * host->corners, host->corners, part))
      return other;
  }
  return -1;
}

static void add_cell(lumping *self, int64_t cell, gpuopt_carrier carrier) {
  const gpuopt_cells *host = self->host;
  const int *own = host->nodes + cell * host->corners;
  int chosen = 0;
  for (int corner = 0; corner < host->corners; corner++) chosen += self->selected[own[corner]];
  if (chosen < (carrier == GPUOPT_CARRIER_CELLS ? host->corners : 2)) return;
  if (carrier == GPUOPT_CARRIER_CELLS) {
    double shares[8];
    GPUOPT_BY_SHAPE(host, gpuopt_cell_shares, host, cell, shares);
    for (int corner = 0; corner < host->corners; corner++) self->weights[own[corner]] += shares[corner];
    return;
  }
  gpuopt_face parts[12];
  const int count = list_parts(self, cell, carrier == GPUOPT_CARRIER_EDGES || host->dimension == 2, parts);
  for (int n = 0; n < count; n++) {
    const int64_t other = first_other(self, cell, &parts[n]);
    if (other < 0 || (carrier != GPUOPT_CARRIER_SURFACE && other > cell)) add_face(self, &parts[n]);
  }
}

/* Returns the share of the selected nodes that got a weight. */
static double weigh(lumping *self, gpuopt_carrier carrier) {
  int64_t reached = 0, selected = 0;
  memset(self->weights, 0, self->host->node_count * sizeof *self->weights);
  for (int64_t cell = 0; cell < self->host->count; cell++)
    if (self->inside[cell]) add_cell(self, cell, carrier);
  for (int node = 0; node < self->host->node_count; node++)
    reached += self->weights[node] > 0, selected += self->selected[node];
  return (double)reached / (double)selected;
}

/* A cell at a sharp corner may have all its nodes on a surface, so cells must reach nearly all. */
static void weigh_best(lumping *self) {
  for (gpuopt_carrier carrier = GPUOPT_CARRIER_CELLS; carrier < GPUOPT_CARRIER_BEST; carrier++)
    if (weigh(self, carrier) > (carrier == GPUOPT_CARRIER_CELLS ? 0.9 : 0.5)) return;
  for (int node = 0; node < self->host->node_count; node++) self->weights[node] = self->selected[node];
}

static void mark(const gpuopt_runs *runs, bool *marks) {
  for (int64_t r = 0; r < runs->count; r++) memset(marks + runs->items[r].start, true, runs->items[r].count);
}

gpuopt_status gpuopt_mesh_lump(const gpuopt_mesh *mesh, const gpuopt_runs *cells, const gpuopt_runs *selected,
                               const gpuopt_named_set *set, gpuopt_carrier carrier, gpuopt_runs *nodes) {
  gpuopt_context *ctx = mesh->device->ctx;
  const int count = mesh->host.node_count;
  lumping self = {&mesh->host, gpuopt_host_allocate(ctx, count, 1),
                  gpuopt_host_allocate(ctx, mesh->host.count, 1),
                  gpuopt_host_allocate(ctx, count, sizeof(double))};
  gpuopt_status status = self.selected && self.inside && self.weights ? GPUOPT_OK : GPUOPT_MEMORY;
  if (!status) {
    mark(selected ? selected : &(gpuopt_runs){&(gpuopt_run){0, count, 1}, 1, 1}, self.selected);
    mark(cells, self.inside);
    for (int64_t f = 0; set && f < set->face_count; f++)
      if (is_selected(&self, set->faces[f].nodes, count_nodes(&set->faces[f])) &&
          first_other(&self, -1, &set->faces[f]) >= 0)
        add_face(&self, &set->faces[f]);
    if (!set || set->face_count == 0)
      carrier == GPUOPT_CARRIER_BEST ? weigh_best(&self) : (void)weigh(&self, carrier);
  }
  for (int node = 0; node < count && !status; node++)
    if (self.weights[node] > 0)
      status = gpuopt_runs_append(ctx, nodes, (gpuopt_run){node, 1, self.weights[node]});
  gpuopt_host_free(ctx, self.selected);
  gpuopt_host_free(ctx, self.inside);
  gpuopt_host_free(ctx, self.weights);
  return status;
}

static bool is_beside(const gpuopt_cells *host, int64_t node, const bool *marks) {
  for (int k = host->starts[node]; k < host->starts[node + 1]; k++)
    for (int corner = 0; corner < host->corners; corner++)
      if (marks[host->nodes[host->slots[k] / host->corners * host->corners + corner]]) return true;
  return false;
}

gpuopt_status gpuopt_mesh_warn_of_strays(const gpuopt_mesh *mesh, const gpuopt_runs *selected,
                                         const gpuopt_runs *loaded, const char *what) {
  gpuopt_context *ctx = mesh->device->ctx;
  bool *marks = gpuopt_host_allocate(ctx, mesh->host.node_count, 1);
  if (!marks) return GPUOPT_MEMORY;
  mark(loaded, marks);
  long long strays = 0;
  const double *point = NULL;
  for (const gpuopt_run *run = selected->items; run < selected->items + selected->count; run++)
    for (int64_t node = run->start; node < run->start + run->count; node++)
      if (!marks[node] && !is_beside(&mesh->host, node, marks))
        strays++, point = mesh->host.points + 3 * node;
  gpuopt_host_free(ctx, marks);
  if (point)
    gpuopt_warn(
        ctx,
        "%s has nodes that get no load, since they lie apart from the cells, faces or edges that take it: "
        "%lld of %lld, one at (%g, %g, %g); give them a load of their own, or leave them out",
        what, strays, (long long)gpuopt_runs_size(selected), point[0], point[1], point[2]);
  return GPUOPT_OK;
}

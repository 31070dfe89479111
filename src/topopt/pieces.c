/* Every rank holds the whole of each list of runs, so each finds the same pieces by itself. */
#include "topopt/pieces.h"

#include "core/memory.h"
#include "topopt/rigid.h"

#include <stdio.h>

typedef struct piece {
  gpuopt_runs held; /* the unknowns that touch it, in no order and some repeated */
  bool loaded;
} piece;

/* The cells that may hold material, as runs that are boxes, and a union-find forest over them. */
typedef struct pieces {
  const gpuopt_grid *grid;
  gpuopt_context *ctx;
  gpuopt_runs boxes;
  int64_t *parents;
  piece *items; /* by root */
} pieces;

/* Each of the four rows of cells around a node adds to its score. */
enum { SIDES = 4, LOOSE = GPUOPT_SCORE_LOOSE, HELD = GPUOPT_SCORE_HELD };
_Static_assert(HELD > SIDES * LOOSE, "loose pieces must not add up to a held one");

static int64_t end_of(gpuopt_run run) { return run.start + run.count; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* A run that wraps around a row or plane may be in two pieces, so it is cut into at most five boxes: part of
 * a row, whole rows, whole planes, whole rows, and part of a row. */
static gpuopt_status add_boxes(pieces *self, int64_t start, int64_t end) {
  const int64_t *cells = self->grid->options.cells;
  const int64_t strides[4] = {1, cells[0], cells[0] * cells[1], cells[0] * cells[1] * cells[2]};
  for (int64_t count; start < end; start += count) {
    int axis = 2;
    while (axis > 0 && (start % strides[axis] != 0 || end - start < strides[axis])) axis--;
    count = smaller(end - end % strides[axis] - start, strides[axis + 1] - start % strides[axis + 1]);
    /* Values differ, so that the list keeps neighbours apart. */
    if (gpuopt_runs_append(self->ctx, &self->boxes, (gpuopt_run){start, count, (double)self->boxes.count}))
      return GPUOPT_MEMORY;
  }
  return GPUOPT_OK;
}

static int64_t root_of(const pieces *self, int64_t box) {
  int64_t *parents = self->parents;
  for (; parents[box] != box; box = parents[box]) parents[box] = parents[parents[box]];
  return box;
}

/* Joins each box to those that it overlaps when moved a cell along an axis of `count` cells. */
static void join_along(pieces *self, int64_t stride, int64_t count) {
  const gpuopt_run *boxes = self->boxes.items;
  for (int64_t a = 0, b = 0; count > 1 && a < self->boxes.count && b < self->boxes.count;) {
    const int64_t start = larger(boxes[a].start + stride, boxes[b].start);
    const int64_t end = smaller(end_of(boxes[a]) + stride, end_of(boxes[b]));
    /* Cells in the axis's first layer were reached by wrapping around. */
    if (start < end && start % (stride * count) + (end - start) > stride) {
      const int64_t one = root_of(self, a), other = root_of(self, b);
      self->parents[larger(one, other)] = smaller(one, other);
    }
    if (end == end_of(boxes[b]))
      b++;
    else
      a++;
  }
}

static gpuopt_status find_pieces(pieces *self, const gpuopt_runs *passive) {
  const int64_t *cells = self->grid->options.cells;
  int64_t start = 0;
  for (int64_t r = 0; r < passive->count; r++) {
    if (passive->items[r].value != 0) continue;
    if (add_boxes(self, start, passive->items[r].start)) return GPUOPT_MEMORY;
    start = end_of(passive->items[r]);
  }
  if (add_boxes(self, start, cells[0] * cells[1] * cells[2])) return GPUOPT_MEMORY;
  self->parents = gpuopt_host_allocate(self->ctx, self->boxes.count, sizeof *self->parents);
  self->items =
      self->parents ? gpuopt_host_allocate(self->ctx, self->boxes.count, sizeof *self->items) : NULL;
  if (!self->items) return GPUOPT_MEMORY;
  for (int64_t box = 0; box < self->boxes.count; box++) self->parents[box] = box;
  /* Along x, void lies between any two boxes. */
  join_along(self, cells[0], cells[1]);
  join_along(self, cells[0] * cells[1], cells[2]);
  return GPUOPT_OK;
}

/* Adds to `nodes` zeros where a field's runs have the component `c`. */
static gpuopt_status add_nodes(const pieces *self, int components, int c, const gpuopt_runs *field,
                               gpuopt_runs *nodes) {
  const int64_t plane = gpuopt_grid_plane_nodes(self->grid);
  gpuopt_status status = GPUOPT_OK;
  gpuopt_runs more = {0};
  for (int64_t r = 0; r < field->count; r++)
    for (int64_t start = field->items[r].start, end = end_of(field->items[r]), count; start < end && !status;
         start += count) {
      count = smaller(plane - start % plane, end - start);
      const int64_t node = start % plane + plane * (start / plane / components);
      if (start / plane % components == c)
        status = gpuopt_runs_append(self->ctx, &more, (gpuopt_run){node, count, 0});
    }
  if (!status) status = gpuopt_runs_merge(self->ctx, nodes, &more, false);
  gpuopt_runs_free(self->ctx, &more);
  return status;
}

/* Fills the empty list `met` with the nodes that touch a piece in the row of cells on one of their sides.
 * The values are the pieces' roots. */
static gpuopt_status meet(const pieces *self, const gpuopt_runs *nodes, int side, gpuopt_runs *met) {
  const int64_t *cells = self->grid->options.cells;
  const gpuopt_run *boxes = self->boxes.items;
  int64_t at[3], first = 0;
  for (int64_t r = 0; r < nodes->count; r++)
    for (int64_t node = nodes->items[r].start, end = end_of(nodes->items[r]), count; node < end;
         node += count) {
      gpuopt_grid_node_indices(self->grid, 1, node, at);
      count = smaller(cells[0] + 1 - at[0], end - node);
      const int64_t j = at[1] - side % 2, k = at[2] - side / 2;
      if (j < 0 || j >= cells[1] || k < 0 || k >= cells[2]) continue;
      /* `ahead` is the cell that follows the first node along x. */
      const int64_t row = cells[0] * (j + cells[1] * k), ahead = row + at[0];
      const int64_t low = larger(ahead - 1, row), high = smaller(ahead + count, row + cells[0]);
      while (first < self->boxes.count && end_of(boxes[first]) <= low) first++;
      for (int64_t box = first; box < self->boxes.count && boxes[box].start < high; box++) {
        const int64_t from = larger(boxes[box].start - ahead, 0);
        const int64_t to = smaller(end_of(boxes[box]) + 1 - ahead, count);
        const gpuopt_run run = {node + from, to - from, (double)root_of(self, box)};
        if (gpuopt_runs_append(self->ctx, met, run)) return GPUOPT_MEMORY;
      }
    }
  return GPUOPT_OK;
}

static gpuopt_status mark_held(pieces *self, int components, int c, const gpuopt_runs *held) {
  const int64_t plane = gpuopt_grid_plane_nodes(self->grid);
  gpuopt_runs nodes = {0};
  gpuopt_status status = add_nodes(self, components, c, held, &nodes);
  for (int side = 0; side < SIDES && !status; side++) {
    gpuopt_runs met = {0};
    status = meet(self, &nodes, side, &met);
    for (int64_t r = 0; r < met.count; r++)
      for (int64_t node = met.items[r].start, end = end_of(met.items[r]), count; node < end && !status;
           node += count) {
        count = smaller(plane - node % plane, end - node);
        const gpuopt_run run = {node % plane + plane * (c + components * (node / plane)), count, 0};
        status = gpuopt_runs_append(self->ctx, &self->items[(int64_t)met.items[r].value].held, run);
      }
    gpuopt_runs_free(self->ctx, &met);
  }
  gpuopt_runs_free(self->ctx, &nodes);
  return status;
}

/* Fills the empty list `scores` over the loaded nodes, and marks their pieces. */
static gpuopt_status score(pieces *self, int components, const gpuopt_runs *loads, gpuopt_runs *scores) {
  gpuopt_status status = GPUOPT_OK;
  for (int c = 0; c < components && !status; c++) status = add_nodes(self, components, c, loads, scores);
  for (int side = 0; side < SIDES && !status; side++) {
    gpuopt_runs met = {0};
    status = meet(self, scores, side, &met);
    for (int64_t r = 0; r < met.count; r++) {
      piece *own = &self->items[(int64_t)met.items[r].value];
      own->loaded = true;
      met.items[r].value = own->held.count > 0 ? HELD : LOOSE;
    }
    if (!status) status = gpuopt_runs_merge(self->ctx, scores, &met, true);
    gpuopt_runs_free(self->ctx, &met);
  }
  return status;
}

/* The first node whose score is from `least` to `most`, or -1. */
static int64_t find_score(const gpuopt_runs *scores, int least, int most) {
  for (int64_t r = 0; r < scores->count; r++)
    if (scores->items[r].value >= least && scores->items[r].value <= most) return scores->items[r].start;
  return -1;
}

typedef struct place {
  char text[48];
} place;

static place place_of(const gpuopt_grid *grid, int64_t node) {
  double p[3] = {0};
  place result;
  gpuopt_grid_node_position(grid, node, p);
  for (int axis = 0; axis < 3; axis++) p[axis] += grid->options.origin[axis];
  (void)snprintf(result.text, sizeof result.text, grid->options.dimension == 3 ? "(%g, %g, %g)" : "(%g, %g)",
                 p[0], p[1], p[2]);
  return result;
}

/* From the scores of one load's nodes. */
static gpuopt_status judge(const gpuopt_problem *problem, bool refuse, int index, const gpuopt_runs *scores) {
  const gpuopt_grid *grid = problem->grid;
  const int64_t loose = find_score(scores, LOOSE, HELD - 1);
  if (loose < 0 && (scores->count == 0 || find_score(scores, HELD, SIDES * HELD) >= 0)) return GPUOPT_OK;
  char fault[224] = "only on void; move it onto cells that may hold material", suffix[40] = "";
  if (loose >= 0)
    (void)snprintf(fault, sizeof fault,
                   "at %s on a piece that no support touches, so only void carries it; support the "
                   "piece, or join it to the rest through faces of cells",
                   place_of(grid, loose).text);
  if (refuse) /* a failure gets its load case on the way out */
    return gpuopt_fail(grid->object.ctx, GPUOPT_INVALID, "topopt.problem: loads[%d] acts %s", index + 1,
                       fault);
  if (problem->case_number > 0)
    (void)snprintf(suffix, sizeof suffix, " (in load_cases[%d])", problem->case_number);
  gpuopt_warn(grid->object.ctx, "topopt.problem: loads[%d] acts %s%s", index + 1, fault, suffix);
  return GPUOPT_OK;
}

/* The sum of the loads does not say which acts where, so this selects one's nodes again. */
static gpuopt_status check_load(const gpuopt_problem *problem, const gpuopt_domain *domain,
                                const gpuopt_region *where, int index, const gpuopt_runs *scores) {
  gpuopt_context *ctx = problem->object.ctx;
  gpuopt_runs nodes = {0}, own = {0};
  char what[64];
  (void)snprintf(what, sizeof what, "topopt.problem: loads[%d].where", index + 1);
  gpuopt_status status = gpuopt_region_select(problem->grid, where, GPUOPT_NODES, false, what, &nodes);
  if (!status && domain->grid)
    status =
        gpuopt_domain_confine(domain, where->kind == GPUOPT_REGION_BOX && !problem->grid->mesh, what, &nodes);
  if (!status) status = gpuopt_runs_merge(ctx, &own, scores, false);
  if (!status) status = gpuopt_runs_keep(ctx, &own, &nodes);
  if (!status) status = judge(problem, domain->grid != NULL, index, &own);
  gpuopt_runs_free(ctx, &nodes);
  gpuopt_runs_free(ctx, &own);
  return gpuopt_comm_agree(problem->grid->comm, status);
}

gpuopt_status gpuopt_judge_loads(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                 const gpuopt_domain *domain, const gpuopt_runs *scores, bool any_loose) {
  gpuopt_status status = GPUOPT_OK;
  const bool suspect = find_score(scores, 0, HELD - 1) >= 0;
  for (int i = 0; suspect && i < options->load_count && !status; i++)
    status = check_load(problem, domain, &options->loads[i].where, i, scores);
  if (!status && (problem->heavy || options->source != 0) && any_loose)
    gpuopt_warn(problem->object.ctx,
                "topopt.problem: %s acts on a piece that no support touches, so only void carries "
                "its %s; support the piece, or make it void",
                problem->heavy ? "gravity" : "source", problem->heavy ? "weight" : "heat");
  return status;
}

bool gpuopt_has_void(const gpuopt_runs *passive) {
  for (int64_t r = 0; r < passive->count; r++)
    if (passive->items[r].value == 0) return true;
  return false;
}

static bool has_loose_piece(const pieces *self) {
  for (int64_t box = 0; box < self->boxes.count; box++)
    if (self->parents[box] == box && self->items[box].held.count == 0) return true;
  return false;
}

void gpuopt_warn_of_free_piece(const gpuopt_grid *grid, int64_t node) {
  gpuopt_warn(grid->object.ctx,
              "topopt.problem: the supports of the loaded piece at %s leave it a rigid motion, "
              "which perhaps only void resists; hold more directions or more nodes of it",
              place_of(grid, node).text);
}

static void check_held_pieces(const pieces *self, bool heavy) {
  const int64_t plane = gpuopt_grid_plane_nodes(self->grid);
  for (int64_t box = 0; box < self->boxes.count; box++) {
    const piece *own = &self->items[box];
    if (!(own->loaded || heavy) || own->held.count == 0 || gpuopt_stops_rigid_motions(self->grid, &own->held))
      continue;
    const int64_t unknown = own->held.items->start;
    gpuopt_warn_of_free_piece(self->grid,
                              unknown % plane + plane * (unknown / plane / self->grid->options.dimension));
    return;
  }
}

gpuopt_status gpuopt_check_pieces(const gpuopt_problem *problem, const gpuopt_problem_options *options,
                                  const gpuopt_domain *domain, const gpuopt_runs *passive, int components,
                                  const gpuopt_runs *held, const gpuopt_runs *loads) {
  if (!gpuopt_has_void(passive)) return GPUOPT_OK;
  gpuopt_context *ctx = problem->object.ctx;
  pieces self = {.grid = problem->grid, .ctx = ctx};
  gpuopt_runs scores = {0};
  gpuopt_status status = find_pieces(&self, passive);
  for (int c = 0; c < components && !status; c++) status = mark_held(&self, components, c, held);
  if (!status) status = score(&self, components, loads, &scores);
  status = gpuopt_comm_agree(problem->grid->comm, status);
  if (!status) status = gpuopt_judge_loads(problem, options, domain, &scores, has_loose_piece(&self));
  if (!status && problem->physics == GPUOPT_ELASTICITY) check_held_pieces(&self, problem->heavy);
  gpuopt_runs_free(ctx, &scores);
  for (int64_t box = 0; self.items && box < self.boxes.count; box++)
    gpuopt_runs_free(ctx, &self.items[box].held);
  gpuopt_runs_free(ctx, &self.boxes);
  gpuopt_host_free(ctx, self.parents);
  gpuopt_host_free(ctx, self.items);
  return status;
}

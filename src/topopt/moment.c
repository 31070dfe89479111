#include "topopt/moment.h"

#include <math.h>

static void locate(const gpuopt_grid *grid, int64_t node, const double centre[3], double arm[3]) {
  gpuopt_grid_node_position(grid, node, arm);
  for (int axis = 0; axis < 3; axis++) arm[axis] -= centre[axis];
}

/* Moves `centre` to that of the nodes, and gives their inertia about where it was. */
static void weigh(const gpuopt_grid *grid, const gpuopt_runs *nodes, double centre[3], double inertia[3][3]) {
  double total = 0, shift[3] = {0}, arm[3];
  for (int n = 0; n < 9; n++) inertia[n / 3][n % 3] = 0;
  for (const gpuopt_run *run = nodes->items; run < nodes->items + nodes->count; run++)
    for (int64_t node = run->start; node < run->start + run->count; node++) {
      locate(grid, node, centre, arm);
      const double squared = arm[0] * arm[0] + arm[1] * arm[1] + arm[2] * arm[2];
      total += run->value;
      for (int a = 0; a < 3; a++) {
        shift[a] += run->value * arm[a];
        for (int b = 0; b < 3; b++) inertia[a][b] += run->value * ((a == b ? squared : 0) - arm[a] * arm[b]);
      }
    }
  for (int a = 0; a < 3; a++) centre[a] += shift[a] / total;
}

/* Solves inertia turn = moment by elimination. Nodes on a line have no inertia about it, so a pivot may be 0;
 * false if the moment has a part about that line. */
static bool find_turn(double inertia[3][3], const double moment[3], double least, double turn[3]) {
  const double size = fabs(moment[0]) + fabs(moment[1]) + fabs(moment[2]);
  least = fmax(least, 1e-13 * (inertia[0][0] + inertia[1][1] + inertia[2][2]));
  for (int a = 0; a < 3; a++) turn[a] = moment[a];
  for (int a = 0; a < 3; a++)
    for (int b = 0; b < 3 && inertia[a][a] > least; b++) {
      const double factor = b == a ? 0 : inertia[b][a] / inertia[a][a];
      for (int c = 0; c < 3; c++) inertia[b][c] -= factor * inertia[a][c];
      turn[b] -= factor * turn[a];
    }
  for (int a = 0; a < 3; a++) {
    if (inertia[a][a] <= least && fabs(turn[a]) > 1e-9 * size) return false;
    turn[a] = inertia[a][a] > least ? turn[a] / inertia[a][a] : 0;
  }
  return true;
}

gpuopt_status gpuopt_moment_forces(const gpuopt_grid *grid, const gpuopt_runs *nodes, const double moment[3],
                                   int component, const char *what, gpuopt_runs *forces) {
  gpuopt_context *ctx = grid->object.ctx;
  double centre[3] = {0}, inertia[3][3], turn[3], arm[3];
  weigh(grid, nodes, centre, inertia);
  weigh(grid, nodes, centre, inertia);
  const double spacing =
      fmin(fmin(grid->spacing[0], grid->spacing[1]), grid->spacing[grid->options.dimension - 1]);
  if (!find_turn(inertia, moment, 1e-12 * spacing * spacing * gpuopt_runs_total(nodes), turn))
    return gpuopt_fail(
        ctx, GPUOPT_INVALID,
        "%s is one node, or nodes on a line that the moment turns about; select a wider region", what);
  const int next = (component + 1) % 3, last = (component + 2) % 3;
  for (const gpuopt_run *run = nodes->items; run < nodes->items + nodes->count; run++)
    for (int64_t node = run->start; node < run->start + run->count; node++) {
      locate(grid, node, centre, arm);
      const double force = run->value * (turn[next] * arm[last] - turn[last] * arm[next]);
      if (force != 0 && gpuopt_runs_append(ctx, forces, (gpuopt_run){node, 1, force})) return GPUOPT_MEMORY;
    }
  return GPUOPT_OK;
}

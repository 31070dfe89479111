-- The cantilever benchmark: 50 design iterations at each size, then cold solves of the final design.
--
--   gpuopt run --quiet scripts/benchmarks/cantilever.lua 128 256 512      (N stands for N x N/2 x N/2 cells)
local gpuopt = require "gpuopt"

local ITERATIONS = 50

---@param length integer
local function run(length)
  local started = gpuopt.clock()
  local grid = gpuopt.grid {cells = {length, length // 2, length // 2}}
  local problem <close> = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = 0}}},
    loads = {{where = {x = length, z = 0}, force = {0, 0, -1}}},
  }
  local result = gpuopt.topopt.minimize {
    problem = problem, volume_fraction = 0.12, filter_radius = 2.5, max_iterations = ITERATIONS,
      change_tolerance = 0,
  }
  local seconds = gpuopt.clock() - started
  local density <close> = result.density
  local cold <close> = problem:solve(density, {tolerance = 1e-5})
  assert(cold.converged, cold.reason)

  local history, steps = result.history, 0
  for _, step in ipairs(history) do steps = steps + step.solver_iterations end
  print(("%-13s %-7s %8.3f %8.3f %8.3f %7.3f %10.4f %8.1f %8d %7.0f"):format(table.concat(grid.cells, "x"),
    grid.device,
    history[1].value, history[2].value, history[3].value, result.value, seconds / ITERATIONS,
      steps / ITERATIONS,
    cold.iterations, gpuopt.comm:allreduce(gpuopt.memory().peak, "sum") / #density))
end

print "cells         device   compliance at iteration 1, 2, 3, 50  s/iteration  CG mean  CG cold  B/cell"
for _, length in ipairs(arg) do run(assert(math.tointeger(tonumber(length)), "a size is a whole number")) end

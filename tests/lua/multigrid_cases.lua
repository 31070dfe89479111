-- The kinds of problem that trouble geometric multigrid. Each case builds {problem, density}; `limit` is the
-- most CG iterations that a cold solve to 1e-5 may take, a quarter above what an f64 model of the method
-- needed on its kind.
local gpuopt = require "gpuopt"

local clamp = {{where = {x = 0}}}

local function pose(grid, supports, where, force, xmin)
  return gpuopt.topopt.problem {grid = grid, supports = supports, loads = {{where = where, force = force}},
    xmin = xmin}
end

local function solid(problem) return problem, problem.grid:field(1) end

local function optimised(problem, volume_fraction, filter_radius)
  return problem, gpuopt.topopt.minimize {
    problem = problem, volume_fraction = volume_fraction, filter_radius = filter_radius, max_iterations = 40,
  }.density
end

return {
  {name = "solid block 64x32x32", limit = 10, build = function(dtype)
    return solid(pose(gpuopt.grid {cells = {64, 32, 32}, dtype = dtype}, clamp, {x = 64, z = 0}, {0, 0, -1}))
  end},
  {name = "37x19x11, optimised", limit = 20, build = function(dtype)
    local grid = gpuopt.grid {cells = {37, 19, 11}, dtype = dtype}
    return optimised(pose(grid, clamp, {x = 37, z = 0}, {0, 0, -1}), 0.3, 2)
  end},
  {name = "MBB 257x87, xmin 1e-9, optimised", limit = 16, build = function(dtype)
    local rollers = {{where = {x = 0}, dofs = "x"}, {where = {x = 257, y = 0}, dofs = "y"}}
    local grid = gpuopt.grid {cells = {257, 87}, dtype = dtype}
    return optimised(pose(grid, rollers, {x = 0, y = 87}, {0, -1}, 1e-9), 0.5, 2.4)
  end},
  {name = "four bolt patches, optimised", limit = 25, build = function(dtype)
    local bolts = {}
    for i, corner in ipairs {{5, 5}, {39, 5}, {5, 27}, {39, 27}} do
      bolts[i] = {where = {x = {corner[1], corner[1] + 2}, y = {corner[2], corner[2] + 2}, z = 0}}
    end
    local grid = gpuopt.grid {cells = {46, 34, 22}, dtype = dtype}
    return optimised(pose(grid, bolts, {x = {21, 25}, y = {15, 19}, z = 22}, {1, 0, -1}), 0.2, 1.5)
  end},
  {name = "cells 10:1:1", limit = 10, build = function(dtype)
    return solid(pose(gpuopt.grid {cells = {16, 32, 32}, size = {160, 32, 32}, dtype = dtype}, clamp,
      {x = 160}, {0, 0, -1}))
  end},
  {name = "plate 96x64x1", limit = 24, build = function(dtype)
    return solid(pose(gpuopt.grid {cells = {96, 64, 1}, dtype = dtype, comm = "self"}, clamp, {x = 96},
      {0, 0, -1}))
  end},
  {name = "pinned beam 401x5x5", limit = 11, build = function(dtype)
    local pins = {{where = {x = 1, z = 0}}, {where = {x = 399, z = 0}, dofs = "yz"}}
    return solid(pose(gpuopt.grid {cells = {401, 5, 5}, dtype = dtype}, pins, {x = 200, z = 5}, {0, 0, -1}))
  end},
  {name = "one-cell bar in void, xmin 1e-6", limit = 89, build = function(dtype)
    local grid = gpuopt.grid {cells = {48, 24, 24}, dtype = dtype}
    return pose(grid, clamp, {x = 48, y = {11, 12}, z = {11, 12}}, {0, 0, -1}, 1e-6),
      grid:field(function(_, y, z) return math.abs(y - 11.5) + math.abs(z - 11.5) < 0.5 and 1 or 0 end)
  end},
}

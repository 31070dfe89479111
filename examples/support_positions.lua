-- Where should the two piers of a bridge stand? Differential evolution moves them, and each trial is a
-- whole topology optimization. The ranks share the trials, and find the same answer however many they are.
-- Leaves support_positions.png.
--
--   mpiexec -n 4 gpuopt run --quiet examples/support_positions.lua [HEIGHT [TRIALS]]
--
-- The bridge is HEIGHT cells high (16 by default) and six times as long. TRIALS is 80.
local gpuopt = require "gpuopt"

local height = assert(math.tointeger(tonumber(arg[1] or 16)), "HEIGHT must be a whole number")
local trials = assert(tonumber(arg[2] or 80), "TRIALS must be a number")
assert(height >= 4, "HEIGHT must be at least 4")
local length = 6 * height

---The stiffest bridge on piers at the given nodes.
---@param piers number[]
---@param comm "self"|"world" whether one rank makes it alone
local function bridge_on(piers, comm)
  local grid = gpuopt.grid {cells = {length, height}, dtype = "f64", comm = comm}
  local problem = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = piers[1], y = 0}}, {where = {x = piers[2], y = 0}, dofs = "y"}},
    loads = {
      {where = {y = height}, force = {0, -1}}, -- the deck
      {where = {x = {length - height, length}, y = height}, force = {0, -0.25}}, -- a crane at its right end
    },
    passive = {{where = {y = {height - 1, height}}, value = 1}},
  }
  return gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.4, max_iterations = 30}
end

local best = gpuopt.de.minimize {
  objective = function(piers) return bridge_on(piers, "self").value end,
  bounds = {{0, length // 2 - 1}, {length // 2 + 1, length}},
  integer = {1, 2},
  max_evaluations = trials,
  population = 8,
  parallel = "members",
  compile = false,
  exec = "cpu", -- of the search alone
}
assert(best.reason ~= "interrupted", "interrupted")

print(("piers at %.3f and %.3f of the length: compliance %.4f after %d trials"):format(
  best.x[1] / length, best.x[2] / length, best.value, best.evaluations))
print(("piers at the ends: compliance %.4f"):format(bridge_on({0, length}, "world").value))
gpuopt.io.write_png("support_positions.png", bridge_on(best.x, "world").density)

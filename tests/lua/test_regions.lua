-- Regions large enough to be found, and sent to the device, in several batches.
local gpuopt, t = require "gpuopt", require "harness"

t.case("a function selects its cells, in stretches of any length", function()
  local grid = gpuopt.grid {cells = {701, 300}}
  local function inside(x, y) return x // (y // 1 % 100 + 1) % 2 == 1 or y > 280 end
  local problem = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = 0}}},
    loads = {{where = {x = 701}, force = {0, -1}}},
    passive = {{where = inside, value = 1}},
  }
  local expected = grid:field(function(x, y) return inside(x, y) and 1 or 0 end)
  t.near(problem:set_passive(grid:field(0)), expected, 0)
end)

-- runs: cpu:1
-- Answers that need care come with a warning.
local t = require "harness"

local function stderr_at(offset)
  local run = t.script(([[
    local gpuopt = require "gpuopt"
    local grid = gpuopt.grid {cells = {32, 8}, size = {0.4, 0.1}}
    gpuopt.topopt.problem {
      grid = grid, material = {E = 210e9, nu = 0.3},
      supports = {{where = {x = 0}, value = %g}}, loads = {{where = {x = 0.4}, force = {0, -1000}}},
    }:solve(grid:field(1))]]):format(offset))
  t.equal(run.code, 0, run.err)
  return run.err
end

t.case("a rigid motion that drowns the strain in f32", function()
  t.match(stderr_at(10), "almost rigidly.*f64")
  t.equal(stderr_at(1e-6), "")
end)

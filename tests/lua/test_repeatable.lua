-- runs: cpu:1 slow
-- A run repeats bit for bit on any thread count, and to rounding with any instruction set.
local t = require "harness"

local source = [[
local gpuopt = require "gpuopt"
local grid = gpuopt.grid {cells = {45, 38, 23}}
local problem = gpuopt.topopt.problem {
  grid = grid, supports = {{where = {x = 1}}}, loads = {{where = {x = 45, z = 0}, force = {0, 0, -1}}},
}
local result = gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.3, filter_radius = 2,
  max_iterations = 3}
print(("%a %a"):format(result.value, result.density:dot(grid:field(gpuopt.random(grid.cells, {seed = 1})))))
]]

local function run(threads, isa)
  local result = t.script(source, {flags = "--quiet --threads " .. threads, environment = isa and
    "GPUOPT_ISA=" .. isa})
  t.equal(result.code, 0, result.err)
  return result.out
end

local expected = run(1)

t.case("threads change no bit", function()
  for _, threads in ipairs {2, 5} do t.equal(run(threads), expected) end
end)

t.case("the portable kernels agree", function()
  t.near(tonumber(run(1, "portable"):match "%S+") / tonumber(expected:match "%S+"), 1, 1e-4)
end)

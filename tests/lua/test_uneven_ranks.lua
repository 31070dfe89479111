-- runs: cpu:3
-- Callbacks and options that differ between ranks leave none of them waiting.
local gpuopt, t = require "gpuopt", require "harness"

local function evolve(options)
  options.objective, options.islands, options.max_generations = function(x) return x[1] ^ 2 end, 3, 9
  options.bounds = options.bounds or {{-1, 1}}
  return gpuopt.de.minimize(options)
end

local function design(on_iteration)
  local problem = gpuopt.topopt.problem {
    grid = gpuopt.grid {cells = {8, 6}},
    supports = {{where = {x = 0}}}, loads = {{where = {x = 8}, force = {0, 1}}},
  }
  return gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5, on_iteration = on_iteration}
end

t.case("one rank alone may watch a run, and stop it", function()
  local function watch(entry) return entry.generation < 4 end
  local result = evolve {on_generation = gpuopt.rank == 0 and watch or nil}
  t.equal({result.reason, result.generations}, {"stopped", 4})
end)

t.case("a callback's error on one rank is raised on all", function()
  local function fragile() assert(gpuopt.rank ~= 1, "boom") end
  for _, outcome in ipairs {{pcall(evolve, {on_generation = fragile})}, {pcall(design, fragile)}} do
    t.equal(outcome[1], false)
    t.match(outcome[2], gpuopt.rank == 1 and "boom" or "failed on another rank")
  end
end)

t.case("ranks that pose different problems are refused", function()
  t.fails("invalid", "ranks differ", evolve, {bounds = {{0, 1 + gpuopt.rank}}})
  t.fails("invalid", "ranks differ", evolve, {algorithm = gpuopt.rank == 0 and "jde" or "jso"})
end)

-- Small runs for the host_*.c programs. Each gives a number that is the same every time.
local gpuopt = require "gpuopt"
local runs = {}

local function design(options)
  local grid <close> = gpuopt.grid {cells = {8, 4}, size = {2.5, 1.25}, dtype = "f64"}
  local problem <close> = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = function(x) return x < 0.1 end, dofs = "xy"}},
    loads = {{where = {x = 2.5, y = 0}, force = {0, -1.5}}},
  }
  options.problem, options.volume_fraction = problem, 0.5
  options.max_iterations = options.max_iterations or 2
  return gpuopt.topopt.minimize(options)
end

local function evolve(options)
  options.objective = options.objective or function(x) return (x[1] - 0.25)^2 + math.abs(x[2]) + 1.5 end
  options.constraints = function(x) return {x[1] + x[2] - 0.5} end
  options.bounds, options.population = {{-1.5, 1.5}, {-1.5, 1.5}}, 8
  options.max_generations = options.max_generations or 3
  return gpuopt.de.minimize(options)
end

local function points(rows, dimension)
  return gpuopt.copula.multivariate {family = "clayton", dimension = dimension, theta = 1.5}:sample(rows)
end

function runs.oc() return design {}.value end

function runs.mma() return design {optimizer = "mma", projection = {beta = {1.5, 2.5}, every = 1}}.value end

function runs.compiled() return evolve {compile = "require"}.value end

function runs.interpreted() return evolve {compile = false}.value end

function runs.copulas()
  local copula, u, options = gpuopt.copula, points(30, 3), {families = {"gaussian", "clayton"}}
  return copula.fit_vine(u, options):sample(4):sum() + copula.fit(u, options):sample(4):sum()
    + copula.fit_pair(points(30, 2), options):sample(4):sum()
end

-- Leaves checkpoints and other files, whose names start with `stem`, for `read`.
function runs.write(stem)
  local result = design {projection = {beta = {1.5}}, checkpoint = {path = stem .. "t.h5", resume = false}}
  gpuopt.io.save(stem .. "a.h5", {density = result.density})
  gpuopt.io.write_vtk(stem .. "a.vtkhdf", {density = result.density})
  gpuopt.io.write_vtk(stem .. "a.vti", {density = result.density})
  gpuopt.io.write_csv(stem .. "a.csv", points(5, 2))
  gpuopt.copula.pair {family = "gumbel", parameters = {1.75}}:save(stem .. "a.json")
  return evolve {compile = "require", checkpoint = {path = stem .. "d.h5", resume = false}}.value
end

function runs.read(stem)
  local result = design {projection = {beta = {1.5}}, checkpoint = stem .. "t.h5"}
  local file <close> = assert(io.open(stem .. "a.vti"))
  assert(file:read "a":find('Spacing="0.3125 0.3125', 1, true))
  return result.value + gpuopt.io.load(stem .. "a.h5").density:sum()
    + gpuopt.io.read_csv(stem .. "a.csv"):sum() + gpuopt.copula.load(stem .. "a.json"):tau()
    + evolve {compile = "require", checkpoint = {path = stem .. "d.h5"}}.value
end

-- These go on until the host asks them to stop, and give 1 if they end as they should.

function runs.endless_design()
  return design {max_iterations = 1e9, change_tolerance = 0, move = 1e-9}.reason == "interrupted" and 1 or 0
end

function runs.endless_evolution()
  local noise = {objective = function() return math.random() end, compile = false, max_generations = 1e9}
  return evolve(noise).reason == "interrupted" and 1 or 0
end

function runs.endless_fits()
  local u = points(200, 4)
  local _, why = pcall(function()
    while true do gpuopt.copula.fit_vine(u) end
  end)
  return why.kind == "cancelled" and 1 or 0
end

return runs

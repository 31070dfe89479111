-- The runs whose checkpoints are kept in tests/stored, each in a folder for its format's version.
-- Between them they have every part and setting. A run that has a file must never change.
local gpuopt = require "gpuopt"
local de_support = require "de_support"

local with, runs = de_support.with, {topopt = {}, de = {}}

local function voxels(cells) return gpuopt.grid {cells = cells, dtype = "f64", comm = "self"} end

function runs.mesh(name)
  local path = require("harness").source("tests/lua/meshes/" .. name)
  return gpuopt.mesh {path = path, dtype = "f64", comm = "self"}
end

local function cantilever(changes)
  return gpuopt.topopt.problem(with({
    grid = voxels {6, 4, 4}, supports = {{where = {x = 0}}},
    loads = {{where = {x = 6, z = 0}, force = {0, 0, -1}}},
  }, changes))
end

-- Each of these gives the options of topopt.minimize.

function runs.topopt.constraints()
  return {
    problem = cantilever(), objective = "volume", initial = function(x) return 0.5 + x / 30 end,
    constraints = {{kind = "compliance", max = 30}, {kind = "stress", max = 2}},
  }
end

function runs.topopt.maps()
  return {
    problem = cantilever {
      gravity = {0, 0, -0.01}, domain = function(x, _, z) return x < 4 or z < 3 end,
      loads = {{where = {x = 6, z = {0, 2}}, force = {0, 0, -1}, moment = {0, 0.3, 0}}},
      passive = {{where = {sphere = {center = {6, 2, 1}, radius = 1}}, value = 1}},
    },
    volume_fraction = 0.5, filter_kind = "gaussian", filter_radius = 1.7,
    symmetry = {"y"}, overhang = {direction = "+z"}, projection = {beta = {1, 2, 4}, every = 2},
  }
end

function runs.topopt.robust()
  return {
    problem = cantilever {grid = voxels {9, 6}, loads = {}, load_cases = {
      {loads = {{where = {x = 9, y = {0, 3}}, force = {0, -1}}}},
      {loads = {{where = {x = 9, y = 6}, force = {3, 0}}}, weight = 2},
    }},
    volume_fraction = 0.5, objective = "worst_compliance",
    projection = {beta = {1, 2, 4}, every = 2, robust = 0.2},
  }
end

function runs.topopt.adjoint()
  local supports = {{where = {x = 0}}, {where = {x = 6, z = 4}, dofs = "x", value = 0.01}}
  return {problem = cantilever {supports = supports}, volume_fraction = 0.4}
end

function runs.topopt.heat()
  return {volume_fraction = 0.4, problem = gpuopt.topopt.problem {
    grid = gpuopt.grid {cells = {6, 4, 3}, size = {0.7, 0.3, 0.2}, dtype = "f64", comm = "self"},
    physics = "heat", material = {conductivity = 40}, source = 1e4,
    supports = {{where = {x = 0, y = 0}, value = 20}}, loads = {{where = {x = 0.7}, heat = 30}},
    convection = {{where = {z = 0}, coefficient = 50, ambient = 25}},
  }}
end

function runs.topopt.tetrahedra()
  return {volume_fraction = 0.4, problem = gpuopt.topopt.problem {
    grid = runs.mesh "tet.msh", material = {E = 210e3, nu = 0.3}, gravity = {0, -10, 0},
    supports = {{where = "left"}}, loads = {{where = "right", force = {0, -100, 0}, moment = {30, 0, 0}}},
  }}
end

function runs.topopt.heated_hexahedra()
  return {volume_fraction = 0.4, problem = gpuopt.topopt.problem {
    grid = runs.mesh "hex.msh", physics = "heat", source = 3,
    loads = {{where = "half", heat = 2}}, convection = {{where = "top", coefficient = 5}},
  }}
end

-- These are options of de.new. Under each the least value is 0.5, at {0.5, 0.5}.

local on_a_line = {
  objective = de_support.bowl, equalities = function(x) return x[1] + x[2] - 1 end,
  bounds = {{-5, 5}, {0.01, 10, scale = "log"}}, population = 12, max_evaluations = 4000, compile = false,
}
runs.de.lshade = with(on_a_line, {algorithm = "lshade", x0 = {1, 2}})
runs.de.jde = with(on_a_line, {algorithm = "jde", islands = 2, seed = 7, dtype = "f32"})
runs.de.rand1exp = with(on_a_line, {algorithm = "rand1exp", mutation = {0.6, 0.9}, crossover = 0.95})

---Without `checkpoint`, an unbroken run. The kept files are of 3 iterations, or 3 generations.
function runs.minimize(name, iterations, checkpoint)
  local made = {}
  local result = gpuopt.topopt.minimize(with(runs.topopt[name](), {
    max_iterations = iterations, change_tolerance = 0, solver_tolerance = 1e-10, checkpoint = checkpoint,
    on_iteration = function(step) made[#made + 1] = step.iteration end,
  }))
  return result, made
end

return runs

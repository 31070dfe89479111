-- Mistakes that users of topology optimization make. Each is refused on every rank, by name.
local gpuopt, t = require "gpuopt", require "harness"

local grid = gpuopt.grid {cells = {8, 8, 8}}

local function block(changes)
  local options = {
    grid = grid, supports = {{where = {x = 0}}}, loads = {{where = {x = 8}, force = {0, 0, -1}}},
  }
  for key, value in pairs(changes or {}) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

t.case("supports that leave a rigid motion free", function()
  local why = t.fails("invalid", "free", block, {supports = {{where = {z = 0}, dofs = "z"}}})
  for _, motion in ipairs {"translation along x", "translation along y", "rotation about z"} do
    t.match(why, motion)
  end
  t.fails("invalid", "support", block, {supports = {}})
end)

t.case("no load, or load only on fixed nodes", function()
  t.fails("invalid", "load", block, {loads = {}})
  t.fails("invalid", "load", block, {loads = {{where = {x = 8}, force = {0, 0, 0}}}})
  t.fails("invalid", "load", block, {loads = {{where = {x = 0}, force = {0, 0, -1}}}})
end)

t.case("an empty region", function()
  t.fails("invalid", "loads%[1%]", block, {loads = {{where = {x = 9}, force = {0, 0, -1}}}})
  t.fails("invalid", "supports%[2%]", block, {supports = {{where = {x = 0}}, {where = function() end}}})
  t.fails("invalid", "passive%[1%]", block, {passive = {{where = {x = 3}, value = 1}}})
end)

t.case("NaN or negative density", function()
  local problem = block()
  for _, value in ipairs {0 / 0, -0.5} do
    local rho = grid:field(0.5)
    rho:set(8, 8, 8, value)
    t.fails("invalid", "density", problem.solve, problem, rho)
  end
end)

t.case("an incompressible material", function()
  t.fails("invalid", "nu is 0.5", block, {material = {nu = 0.5}})
end)

t.case("a volume fraction that the passive cells make impossible", function()
  local function minimize(where, value, volume_fraction)
    local problem = block {passive = {{where = where, value = value}}}
    return gpuopt.topopt.minimize {problem = problem, volume_fraction = volume_fraction}
  end
  t.fails("invalid", "is 0.3, but the passive cells alone fill 0.5 ", minimize, {y = {0, 4}}, 1, 0.3)
  t.fails("invalid", "is 0.9, but the passive cells .* at most 0.75", minimize, {y = {0, 2}}, 0, 0.9)
  t.fails("invalid", "every cell is passive", minimize, {}, 0.5, 0.5)
end)

t.case("a misspelt option", function()
  t.fails("invalid", "'suports'; did you mean 'supports'", block, {suports = {}})
  t.fails("invalid", "'volfrac'; did you mean 'volume_fraction'", gpuopt.topopt.minimize, {volfrac = 0.3})
  t.fails("invalid", "'tol'; did you mean 'tolerance'", block().solve, block(), grid:field(1), {tol = 1e-3})
end)

t.case("a freed array", function()
  local problem, rho = block(), grid:field(1)
  rho:free()
  t.fails("invalid", "problem:solve: the density has been freed", problem.solve, problem, rho)
  t.fails("invalid", "this array has been freed", function() return rho.shape end)
  t.fails("invalid", "has been freed", function() return 2 * rho end)
end)

t.case("fields from different grids", function()
  local problem, filter = block(), gpuopt.filter(grid, {radius = 1.5})
  local own, foreign = grid:field(1), gpuopt.grid {cells = {8, 8, 8}, size = {1, 1, 1}}:field(1)
  t.fails("invalid", "grid", function() return own + foreign end)
  t.fails("invalid", "grid", problem.solve, problem, foreign)
  t.fails("invalid", "grid", filter.apply, filter, own, foreign)
  t.fails("invalid", "grid", gpuopt.topopt.minimize,
    {problem = problem, volume_fraction = 0.5, initial = foreign})
  t.fails("invalid", "grid", gpuopt.io.write_vtk, "mixed.vti", {own = own, foreign = foreign})
end)

t.case("a solve that does not converge", function()
  local problem = block {grid = gpuopt.grid {cells = {32, 16, 16}, size = {8, 8, 8}, dtype = "f64"}}
  local state = problem:solve(problem.grid:field(1), {tolerance = 1e-10, max_iterations = 1})
  assert(not state.converged and state.reason ~= "converged")
  t.fails("numerical", "converge", state.compliance, state)
  t.fails("numerical", "iteration 1 did not converge", gpuopt.topopt.minimize,
    {problem = problem, volume_fraction = 0.5, solver_tolerance = 1e-10, solver_max_iterations = 1})
end)

if gpuopt.ranks > 1 then
  t.case("more ranks than slabs", function()
    t.fails("invalid", gpuopt.ranks .. " ranks", gpuopt.grid, {cells = {8, 8, gpuopt.ranks - 1}})
  end)
else
  t.case("a filter radius under one cell", function()
    local run = t.script([[
      local gpuopt = require "gpuopt"
      gpuopt.filter(gpuopt.grid {cells = {8, 8}}, {radius = 0.5})
    ]], {flags = "--quiet", ranks = 3})
    t.equal({run.code, t.count(run.err, "warning: [^\n]*radius")}, {0, 1}, run.err)
  end)

  t.case("a billion cells on a small machine", function()
    local run = t.script([[
      local gpuopt = require "gpuopt"
      local _, why = pcall(function()
        gpuopt.topopt.problem {
          grid = gpuopt.grid {cells = {1024, 1024, 1024}},
          supports = {{where = {x = 0}}}, loads = {{where = {x = 1024, z = 0}, force = {0, 0, -1}}},
        }
      end)
      print(why.kind, gpuopt.memory().peak < 1e8, why)
    ]], {environment = "GPUOPT_MEMORY_LIMIT=8GB"})
    t.match(run.out, "^memory\ttrue\t.*needs [%d.]+ GB.* [%d.]+ GB.*available")
  end)
end

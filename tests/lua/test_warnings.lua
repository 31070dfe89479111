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

local function minimize_beam(problem, options)
  local run = t.script(([[
    local gpuopt = require "gpuopt"
    local problem = gpuopt.topopt.problem {grid = gpuopt.grid {cells = {24, 12}, dtype = "f64"},
      supports = {{where = {x = 0}}}, loads = {{where = {x = 24, y = {4, 8}}, force = {0, -1}}}, %s}
    print(gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.3, max_iterations = 30, %s}.feasible)
  ]]):format(problem, options))
  t.equal(run.code, 0, run.err)
  return run
end

t.case("a design that void carries", function()
  t.equal(t.count(minimize_beam("", 'symmetry = {"y"}').err, "warning"), 0)
  local severed = "passive = {{where = {x = {10, 12}}, value = 0}}"
  t.match(minimize_beam(severed, "").err, "void holds")
  t.match(minimize_beam(severed, 'objective = "stress"').out, "false")
  t.match(minimize_beam("domain = {y = {1, 12}}", 'overhang = {direction = "+y"}').err, "first layer")
end)

t.case("a picture without material says why", function()
  local function warning(density)
    return t.script(([[
      local gpuopt = require "gpuopt"
      local nodes = {}
      for i, corner in ipairs {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}} do
        nodes[i], nodes[i + 4] = corner, {corner[1] + 900, corner[2] + 900, corner[3] + 900}
      end
      local specks = gpuopt.mesh {nodes = nodes, cells = {{1, 2, 3, 4}, {5, 6, 7, 8}}}
      local long = gpuopt.grid {cells = {9000, 1, 1}}
      gpuopt.io.write_png("empty.png", %s, {width = 40})]]):format(density)).err
  end
  t.match(warning "long:field(0.25)", "reaches 0.25 and the level is 0.5")
  t.match(warning "specks:field(0.25)", "reaches 0.25 and the level is 0.5")
  t.match(warning "long:field(function(x) return x == 100.5 and 1 or 0 end)", "thinner than")
  t.match(warning "specks:field(1)", "thinner than")
  t.equal(warning "long:field(0.5)", "")
end)

t.case("a mirror that the domain does not follow", function()
  t.match(minimize_beam("domain = {y = {0, 10}}", 'symmetry = {"y"}').err, "not symmetric")
end)

t.case("loads that passive void cuts off", function()
  local function warnings(options)
    local run = t.script(([[
      local gpuopt = require "gpuopt"
      local function at(x) return {where = {x = x}, force = {0, -1}} end
      gpuopt.topopt.problem {grid = gpuopt.grid {cells = {12, 4}}, supports = {{where = {x = 0}}},
        passive = {{where = {x = {5, 7}}, value = 0}}, %s}]]):format(options))
    t.equal(run.code, 0, run.err)
    return run.err
  end
  t.equal(warnings "loads = {at(5), at {4, 6}}", "")
  local err = warnings [[gravity = {0, -1},
    load_cases = {{loads = {at(6)}}, {loads = {at(5)}}, {loads = {at(5), at(12)}}}]]
  t.equal(t.count(err, "warning"), 3)
  t.match(err, "loads%[1%] acts only on void[^\n]*load_cases%[1%]")
  t.match(err, "loads%[2%] acts at %(12, 0%) on a piece[^\n]*load_cases%[3%]")
  t.match(err, "gravity acts on a piece")
end)

t.case("a loaded piece that can slide or turn", function()
  local run = t.script [[
    local gpuopt = require "gpuopt"
    for _, cells in ipairs {{12, 4}, {12, 4, 3}} do
      local function pose(start, support, loaded)
        gpuopt.topopt.problem {grid = gpuopt.grid {cells = cells}, supports = {{where = {x = 0}}, support},
          domain = function(x) return x < 5 or x > start end,
          loads = {{where = {x = loaded}, force = {1, 1, cells[3]}}}}
      end
      pose(6, {where = {x = 6}}, 12)
      pose(7, {where = {y = 0}, dofs = "y"}, 5)
      pose(8, {where = {y = 0}, dofs = "y"}, 12)
      pose(9, {where = {x = 9, y = 0}}, 12)
    end]]
  t.equal(run.code, 0, run.err)
  local places = {}
  for place in run.err:gmatch "piece at (%b()) leave it a rigid motion" do places[#places + 1] = place end
  t.equal(table.concat(places), "(8, 0)(9, 0)(8, 0, 0)(9, 0, 0)")
end)

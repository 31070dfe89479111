-- topopt.minimize. The conformance cases check its numbers against the reference.
local gpuopt, t = require "gpuopt", require "harness"

local function with(options, changes)
  for key, value in pairs(changes or {}) do options[key] = value end
  return options
end

local function beam(changes, comm)
  return gpuopt.topopt.problem(with({
    grid = gpuopt.grid {cells = {16, 8}, dtype = "f64", comm = comm},
    supports = {{where = {x = 0}}},
    loads = {{where = {x = 16, y = 4}, force = {0, -1}}},
  }, changes))
end

local problem = beam()

local function minimize(changes)
  return gpuopt.topopt.minimize(with({problem = problem, volume_fraction = 0.4, max_iterations = 4}, changes))
end

local function compliance(density) return (problem:solve(density):compliance()) end

t.case("the result's value and volume belong to its density", function()
  local result = minimize {solver_tolerance = 1e-8}
  t.equal({result.iterations, #result.history}, {4, 4})
  t.equal({result.reason, result.feasible}, {"max_iterations", true})
  t.near(result.value / compliance(result.density), 1, 1e-9)
  t.near(result.history[1].value / compliance(problem.grid:field(0.4)), 1, 1e-9)
  t.near({result.volume, result.density:mean()}, {0.4, 0.4}, 1e-9)
  for i, step in ipairs(result.history) do
    assert(step.iteration == i and step.solver_iterations > 0 and step.seconds >= 0)
    assert(step.change > 0 and step.change <= 0.2 + 1e-12)
    assert(i == 1 or step.value < result.history[i - 1].value)
  end
end)

t.case("it ends when the design stops changing", function()
  local result = minimize {max_iterations = 500, change_tolerance = 0.1}
  local history = result.history
  t.equal(result.reason, "converged")
  assert(history[#history].change <= 0.1 and history[#history - 1].change > 0.1)
end)

t.case("one rank's wish to stop ends all", function()
  local last, seen = gpuopt.rank == gpuopt.ranks - 1, {}
  local result = minimize {on_iteration = function(step, density)
    t.near(density:mean(), step.volume, 0)
    seen[#seen + 1] = step
    if last and step.iteration == 2 then return false end
  end}
  t.equal({result.reason, result.iterations, result.history}, {"stopped", 2, seen})
  result = minimize {max_seconds = last and 0 or 1e9}
  t.equal({result.reason, result.iterations}, {"max_seconds", 1})
end)

t.case("ranks with grids of their own run independently", function()
  local result = minimize {problem = beam(nil, "self"), max_iterations = gpuopt.rank + 1}
  t.equal(result.iterations, gpuopt.rank + 1)
end)

t.case("an initial design is copied, and too much of it is not feasible", function()
  local initial = problem.grid:field(1)
  local result = minimize {initial = initial, max_iterations = 2}
  t.near({result.history[1].volume, result.volume, initial:min()}, {1, 0.8, 1}, 1e-9)
  t.equal(result.feasible, false)
  t.equal(minimize {initial = function(x) return 1 - x / 20 end, max_iterations = 6}.feasible, true)
  t.fails("invalid", "initial runs from 2.0 to 2.0", minimize, {initial = 2})
  t.fails("invalid", "initial runs from NaN", minimize, {initial = 0 / 0})
end)

t.case("the density of an overhang run, which passes 1, can start another", function()
  local printed = minimize {overhang = {direction = "+y"}, volume_fraction = 1, max_iterations = 1,
    initial = function(x) return x < 8 and 1 or 0.3 end}.density
  assert(printed:max() > 1.001)
  local cut = gpuopt.map(function(value) return math.min(value, 1) end, printed)
  for _, optimizer in ipairs {"oc", "mma"} do
    t.equal(minimize {initial = printed, optimizer = optimizer}.density,
      minimize {initial = cut, optimizer = optimizer}.density)
  end
end)

t.case("passive cells keep their density, and every design meets the volume", function()
  local passive = {{where = {x = {0, 2}}, value = 1}, {where = {x = {6, 9}, y = {3, 5}}, value = 0}}
  local result = minimize {problem = beam {passive = passive}}
  t.equal({result.density:get(2, 8), result.density:get(7, 4), result.feasible}, {1, 0, true})
  for _, step in ipairs(result.history) do t.near(step.volume, 0.4, 1e-9) end
end)

t.case("iterations take no new memory, and only the density is left", function()
  local before, used = t.live_bytes(), {}
  collectgarbage "stop"
  minimize {on_iteration = function(step) used[step.iteration] = gpuopt.memory().used end}.density:free()
  t.equal(used, {used[1], used[1], used[1], used[1]})
  t.equal(gpuopt.memory().used, before)
  t.equal(select(2, pcall(minimize, {on_iteration = function() error("given up", 0) end})), "given up")
  t.equal(gpuopt.memory().used, before)
  collectgarbage "restart"
end)

t.case("MMA finds the optimum of a convex problem that OC finds, from either side", function()
  local function run(changes)
    return minimize(with({problem = beam({penalty = 1}, "self"), max_iterations = 60, change_tolerance = 0,
      solver_tolerance = 1e-6}, changes))
  end
  local best, stiffest = run {optimizer = "oc"}, run {optimizer = "mma"}
  t.near({stiffest.value / best.value, stiffest.volume}, {1, 0.4}, 1e-3)
  assert(stiffest.feasible and stiffest.history[2].value ~= best.history[2].value)
  local lightest = run {objective = "volume", volume_fraction = 1,
    constraints = {{kind = "compliance", max = best.value}}}
  t.near({lightest.value, lightest.constraints[1] / best.value}, {0.4, 1}, 1e-3)
  assert(lightest.feasible)
end)

t.case("a script's objective and constraints steer the run", function()
  local before = t.live_bytes()
  do
    local kept <close> = problem.grid:field(0)
    local left <close> = problem.grid:field(function(x) return x < 8 and 1 / 64 or 0 end)
    local function objective(state) return state:compliance {out = kept} end
    t.equal(minimize {objective = objective}.density, minimize {optimizer = "mma"}.density)
    local result = minimize {objective = objective, max_iterations = 12,
      constraints = {{kind = function(_, density) return density:dot(left), left end, max = 0.3}}}
    t.near({result.constraints[1], result.density:dot(left), result.volume}, {0.3, 0.3, 0.4}, 5e-3)
    assert(result.feasible)
    assert(not pcall(minimize, {objective = function()
      assert(gpuopt.rank < gpuopt.ranks - 1)
      return 0, left
    end}))
  end
  t.equal(t.live_bytes(), before)
end)

t.case("a limit that a solid part breaks is infeasible", function()
  local result = gpuopt.topopt.minimize {problem = problem, objective = "volume",
    constraints = {{kind = "compliance", max = 0.9 * compliance(problem.grid:field(1))}}}
  t.equal({result.feasible, result.reason}, {false, "infeasible"})
end)

t.case("a part driven only by displacement is refused", function()
  local pulled = beam {supports = {{where = {x = 0}}, {where = {x = 16}, dofs = "x", value = 1}}, loads = {}}
  t.fails("invalid", "compliance is 0 .* give the problem a load", minimize, {problem = pulled})
end)

t.case("bad options are refused", function()
  t.fails("invalid", "volume_fraction is missing", gpuopt.topopt.minimize, {problem = problem})
  t.fails("invalid", "volume_fraction is 30", minimize, {volume_fraction = 30})
  t.fails("invalid", "max_iterations is 0", minimize, {max_iterations = 0})
  t.fails("invalid", "problem is a table", minimize, {problem = {}})
  t.fails("invalid", "on_iteration is true", minimize, {on_iteration = true})
  t.fails("invalid", 'objective is "weight"', minimize, {objective = "weight"})
  t.fails("invalid", "nothing calls for material", minimize, {objective = "volume"})
  t.fails("invalid", 'use "mma"', minimize, {objective = print, optimizer = "oc"})
  t.fails("invalid", "objective returned 1 and nil", minimize, {objective = function() return 1 end})
  t.fails("invalid", "must be a list", minimize, {constraints = {kind = "volume", max = 1}})
  t.fails("invalid", 'kind is "mass"', minimize, {constraints = {{kind = "mass", max = 1}}})
  t.fails("invalid", "max is NaN", minimize, {constraints = {{kind = "volume", max = 0 / 0}}})
  t.fails("invalid", "give a tolerance", minimize, {constraints = {{kind = print, max = 0}}})
end)

-- The binding of problems, states and the parts of a solve. test_solver*.lua check their numbers.
local gpuopt, t = require "gpuopt", require "harness"

local grid = gpuopt.grid {cells = {8, 4}, dtype = "f64"}
local rho = grid:field(1)

---A bar in tension, with `changes` laid over its options.
local function bar(changes)
  local options = {
    grid = grid, physics = "elasticity", material = {E = 2, nu = 0},
    supports = {{where = {x = 0}}}, loads = {{where = {x = 8}, force = {3, 0}}},
  }
  for key, value in pairs(changes or {}) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

local STRETCH = 3 * 8 / (2 * 4) -- F L / (E A)
local TOLERANCE = 1e-6 -- f64 solves stop at 1e-8

t.case("a state holds the solution and its responses", function()
  local problem = bar()
  local state = problem:solve(rho)
  assert(problem.grid == grid and state.u.grid == grid and state.cases[1] == state)
  assert(state.iterations > 0 and state.residual <= 1e-8)
  t.equal({state.converged, state.reason, state.u.shape}, {true, "converged", {45, 2}})
  t.near({state.u:get(9, 3, 1), state:energy()}, {STRETCH, 3 * STRETCH}, TOLERANCE)
  t.near({state:compliance {gradient = false}}, {3 * STRETCH}, TOLERANCE)
  local _, gradient = state:compliance()
  t.near(gradient:sum(), -3 * 3 * STRETCH * (1 - 1e-3), 10 * TOLERANCE)
  local out = grid:field()
  assert(rawequal(select(2, state:compliance {out = out}), out))
  t.equal(out, gradient)
  t.fails("invalid", "gradient is false", state.compliance, state, {out = out, gradient = false})
end)

t.case("solving in place takes no memory", function()
  local problem, half = bar {penalty = 1, xmin = 1e-9}, grid:field(0.5)
  local state = problem:solve(rho)
  local before = t.live_bytes()
  assert(rawequal(problem:solve(half, {state = state}), state))
  t.equal(gpuopt.memory().used, before)
  t.near(state.u:max(), 2 * STRETCH, TOLERANCE)
end)

t.case("the solve in parts", function()
  local problem = bar()
  local K, rhs = problem:operator(rho), problem:rhs(rho:totable())
  local u, info = gpuopt.cg(K, rhs, {preconditioner = gpuopt.multigrid(K), tolerance = 1e-10})
  t.equal({info.converged, info.reason}, {true, "converged"})
  t.near(u:max(), STRETCH, TOLERANCE)
  t.near(K:apply(u), rhs, TOLERANCE)
  local out = grid:node_field()
  assert(rawequal(K:apply(u, out), out))

  local _, cold = gpuopt.cg(K, rhs, {tolerance = 1e-6})
  local again, warm = gpuopt.cg(K, rhs, {tolerance = 1e-6, initial = u})
  assert(warm.iterations < cold.iterations and again ~= u)
end)

t.case("function regions, dofs and values reach the engine", function()
  local state = bar {
    supports = {
      {where = function(x) return x == 0 end},
      {where = {x = {7.5, math.huge}}, dofs = "x", value = 0.5},
    },
    loads = {},
  }:solve(rho)
  t.near({state.u:get(5, 2, 1), state.u:get(5, 2, 2)}, {0.25, 0}, TOLERANCE)
end)

t.case("set_passive", function()
  local problem = bar {passive = {{where = {x = {0, 2}}, value = 1}, {where = {x = {0, 1}}, value = 0.25}}}
  t.equal(problem:set_passive(grid:field()):sum(), 4 * 1.25)
  t.equal(problem:set_passive(grid:field(), 2):sum(), 16)
end)

t.case("filter and OC work in place", function()
  local filter, x = gpuopt.filter(grid, {radius = 2}), grid:field(0.5)
  assert(rawequal(filter:apply(x, x), x))
  t.near({x:min(), x:max(), filter:transpose(x):sum()}, {0.5, 0.5, 16}, 1e-12)
  local oc, df, dg = gpuopt.oc {x = x, move = 0.1, constraints = 1}, grid:field(-1), grid:field(1 / 32)
  t.near({oc:step(x, 1, df, {0.05}, {dg}), x:mean()}, {0.05, 0.45}, 1e-9)
  t.fails("invalid", "g is 0; it must be a list with one entry", oc.step, oc, x, 1, df, 0, {dg})
  t.fails("invalid", "dg has 2 entries", oc.step, oc, x, 1, df, {0}, {dg, dg})
  t.fails("invalid", "single constraint", gpuopt.oc, {x = x, constraints = 2})
end)

t.case("a mistake in a list names its entry", function()
  local function refuses(pattern, support)
    t.fails("invalid", pattern, bar, {supports = {{where = {x = 0}}, support}})
  end
  refuses("supports%[2%].where is missing", {})
  refuses("supports%[2%] is 5", 5)
  refuses("supports%[2%].where is 0", {where = 0})
  refuses("supports%[2%].where.y is a table; it must be a coordinate", {where = {y = {1, 2, 3}}})
  refuses("supports%[2%].where bounds z", {where = {z = 0}})
  refuses("supports%[2%].where returned 0 .* true or false", {where = function() return 0 end})
  refuses('supports%[2%].dofs is "xz"', {where = {}, dofs = "xz"})
  refuses("'dof' in supports%[2%]; did you mean 'dofs'", {where = {}, dof = "x"})
  t.fails("invalid", "supports has keys other than", bar, {supports = {where = {x = 0}}})
  t.fails("invalid", "loads%[1%].force has 3 entries", bar, {loads = {{where = {}, force = {0, 0, 1}}}})
  t.fails("invalid", "passive%[1%].value is missing", bar, {passive = {{where = {}}}})
  t.fails("invalid", "'e' in material; did you mean 'E'", bar, {material = {e = 1}})
end)

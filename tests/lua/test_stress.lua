-- Stress, self-weight, load cases, reactions and adjoint gradients, against closed forms and differences.
local gpuopt, t = require "gpuopt", require "harness"

local SOLVE = {tolerance = 1e-12}
local flat = gpuopt.grid {cells = {6, 4}, size = {3, 1.6}, dtype = "f64"}
local deep = gpuopt.grid {cells = {4, 2, 3}, size = {3, 1.6, 1.5}, dtype = "f64"}

---The first entries of a list, one for each of the grid's axes.
local function on_axes(grid, list) return table.move(list, 1, #grid.cells, 1, {}) end

local function beam(grid, changes)
  local options = {
    grid = grid, material = {E = 5}, supports = {{where = {x = 0}}},
    loads = {{where = {x = 3, y = 0}, force = on_axes(grid, {0.2, -1, 0.4})}},
  }
  for key, value in pairs(changes or {}) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

---Values between `low` and `high` that follow no pattern of the grid.
local function scattered(count, low, high)
  local values = {}
  for i = 1, count do values[i] = low + (high - low) * (0.6180339887498949 * i * i % 1) end
  return values
end

local function cell_count(grid) return grid.cells[1] * grid.cells[2] * (grid.cells[3] or 1) end
local function uneven(grid) return grid:field(scattered(cell_count(grid), 0.3, 0.9)) end
local function largest(field) return math.max(field:max(), -field:min()) end

---The sum of each component of a node field.
local function totals(field)
  local sums = {}
  for _, row in ipairs(field:totable()) do
    for c, value in ipairs(row) do sums[c] = (sums[c] or 0) + value end
  end
  return sums
end

t.case("a bar in tension has the stress F / A", function()
  local state = beam(flat, {
    supports = {{where = {x = 0}, dofs = "x"}, {where = {y = 0}, dofs = "y"}},
    loads = {{where = {x = 3}, force = {8, 0}}},
  }):solve(flat:field(0.25), SOLVE)
  local solid = 8 / 1.6 / (1e-3 + 0.999 * 0.25 ^ 3)
  t.near(state:von_mises(), flat:field(solid), 1e-7)
  t.near(state:von_mises {relaxed = true}, flat:field(solid / 2), 1e-7)
  t.near({state:stress {gradient = false}}, {solid / 2 * 24 ^ (1 / 8)}, 1e-7)
  t.near(state:stress {aggregate = "ks", k = 40}, solid / 2 + math.log(24) / 40, 1e-7)
  t.near(totals(state:reactions()), {-8, 0}, 1e-9)
end)

t.case("a column bears its own weight", function()
  local problem = beam(deep, {material = {E = 5, nu = 0}, loads = {}, gravity = {-2, 0, 0}})
  local state = problem:solve(deep:field(1), SOLVE)
  t.near(state.u:min(), -2 * 3 ^ 2 / (2 * 5), 1e-9)
  t.near(state:von_mises(), deep:field(function(x) return 2 * (3 - x) end), 1e-9)
  t.near(totals(state:reactions()), {2 * 3 * 1.6 * 1.5, 0, 0}, 1e-9)
  t.equal(state:reactions():get(2, 1, 1, 1), 0)
  problem:solve(deep:field(0), {state = state})
  local value, gradient = state:stress()
  t.equal({largest(state.u), state:compliance(), value, largest(gradient)}, {0, 0, 0, 0})
end)

---Holds each response's gradient against central differences along a direction that moves every cell.
local function check_gradients(grid, changes)
  local STEP = 1e-5
  local problem, rho = beam(grid, changes), uneven(grid)
  local direction = grid:field(scattered(cell_count(grid), -1, 2))
  local state = problem:solve(rho, SOLVE)
  local above = problem:solve(rho + STEP * direction, SOLVE)
  local below = problem:solve(rho - STEP * direction, SOLVE)
  local k = 5 / state:von_mises {relaxed = true}:max()
  local free = problem:set_passive(grid:field(1), 0)
  local function square(at, gradient)
    local last = at.cases[#at.cases]
    return last.u:dot(last.u), gradient and last:gradient(2 * last.u)
  end
  for _, response in ipairs {
    {"compliance", function(at, gradient) return at:compliance {gradient = gradient} end},
    {"pnorm", function(at, gradient) return at:stress {p = 6, gradient = gradient} end},
    {"ks", function(at, gradient) return at:stress {aggregate = "ks", k = k, gradient = gradient} end},
    {"u.u", square},
  } do
    local name, of = table.unpack(response)
    local _, gradient = of(state, true)
    local slope = (of(above, false) - of(below, false)) / (2 * STEP)
    t.near(gradient:dot(direction), slope, 1e-6 * math.abs(slope), name)
    t.equal(gradient * free, gradient, name .. " in passive cells")
  end
  if changes.load_cases then return end
  local K = problem:operator(rho)
  local u = gpuopt.cg(K, problem:rhs(rho), {preconditioner = gpuopt.multigrid(K), tolerance = 1e-12})
  t.near(u, state.u, 1e-9 * largest(u), "the solve in parts")
end

local PASSIVE = {{where = {x = {1, 2}, y = {1, 2}}, value = 0}, {where = {x = {2.5, 3}}, value = 0.8}}
local PULLED = {{where = {x = 0}}, {where = {x = 3, y = 1.6}, dofs = "x", value = 0.7}}

for _, grid in ipairs {flat, deep} do
  t.case(("gradients in %dD"):format(#grid.cells), function()
    local gravity = on_axes(grid, {0.3, -0.8, 0.5})
    check_gradients(grid, {passive = PASSIVE, supports = PULLED})
    check_gradients(grid, {passive = PASSIVE, gravity = gravity, penalty = 2.5})
    check_gradients(grid, {passive = PASSIVE, gravity = gravity, supports = PULLED, loads = {}})
    check_gradients(grid, {passive = PASSIVE, gravity = gravity, supports = PULLED, loads = {}, load_cases = {
      {loads = {}, weight = 0.5},
      {loads = {{where = {x = 3}, force = on_axes(grid, {0, -1, 1})}}, weight = 2},
    }})
  end)
end

local DOWN, ALONG = {{where = {x = 3}, force = {0, -1}}}, {{where = {y = 1.6}, force = {4, 0}}}
local function two_cases(weight)
  return beam(flat, {loads = {}, load_cases = {{loads = DOWN}, {loads = ALONG, weight = weight}}})
end

t.case("load cases are separate problems, joined", function()
  local rho, before = uneven(flat), t.live_bytes()
  do
    local problem = two_cases(3)
    local both = problem:solve(rho)
    local down, along = beam(flat, {loads = DOWN}):solve(rho), beam(flat, {loads = ALONG}):solve(rho)
    local first, second = table.unpack(both.cases)
    t.equal({#both.cases, first.u, second.u, second:reactions()}, {2, down.u, along.u, along:reactions()})
    t.equal({both.converged, both.iterations}, {true, down.iterations + along.iterations})
    t.near(both:compliance(), down:compliance() + 3 * along:compliance(), 1e-9)
    t.near(both:energy(), down:energy() + 3 * along:energy(), 1e-9)
    t.near(both:stress {p = 3}, (down:stress {p = 3} ^ 3 + along:stress {p = 3} ^ 3) ^ (1 / 3), 1e-9)
    local one, other, envelope = down:von_mises(), along:von_mises(), both:von_mises()
    for i = 1, 24 do t.equal(envelope:get(i), math.max(one:get(i), other:get(i))) end
    t.equal(beam(flat, {loads = {}, load_cases = {{loads = DOWN}}}):solve(rho).u, down.u)

    t.fails("invalid", "state.cases", function() return both.u end)
    t.fails("invalid", "state.cases", both.reactions, both)
    t.fails("invalid", "state.cases", both.gradient, both, down.u)
    t.fails("invalid", "2 load cases", problem.rhs, problem, rho)
    t.fails("invalid", "one load case", problem.solve, problem, rho, {state = first})
    both:free()
    problem:free()
    t.near({second:stress()}, {along:stress()}, 1e-6)
  end
  t.equal(t.live_bytes(), before)
end)

local PULL = {where = {x = 3}, force = {1, 0.5, -0.3}}
local PRESS = {where = {x = {1, 2}, y = 0}, force = {0, -2, 0.4}}

t.case("mutual compliances give a combined load's compliance and gradient", function()
  local function scaled(load, factor)
    return {where = load.where, force = (gpuopt.array(load.force) * factor):totable()}
  end
  local a, passive = {2, -0.7}, {{where = {x = {2.5, 3}, z = {1, 1.5}}, value = 1}}
  for _, weight in ipairs {0, -0.3} do
    local cases = gpuopt.topopt.problem {
      grid = deep, material = {E = 5}, supports = {{where = {x = 0}}}, passive = passive,
      gravity = {0, 0, weight}, load_cases = {{loads = {PULL}, weight = 3}, {loads = {PRESS}}},
    }:solve(uneven(deep), SOLVE).cases
    local sum, gradient = 0, deep:field()
    for i = 1, 2 do
      for j = 1, 2 do
        local value, slopes = cases[i]:mutual_compliance(cases[j])
        t.equal({cases[i]:mutual_compliance(cases[j], {gradient = false})}, {value})
        sum, gradient = sum + a[i] * a[j] * value, gradient + slopes * (a[i] * a[j])
      end
    end
    local whole = beam(deep, {
      passive = passive, gravity = {0, 0, weight * (a[1] + a[2])},
      loads = {scaled(PULL, a[1]), scaled(PRESS, a[2])},
    }):solve(uneven(deep), SOLVE)
    local value, slopes = whole:compliance()
    t.near({sum, gradient}, {value, slopes}, 1e-8 * value)
    t.near({whole:mutual_compliance(whole)}, {value, slopes}, 1e-8 * value)
  end
end)

t.case("mutual compliance refuses cases that do not add up", function()
  local function solved(support, options)
    return gpuopt.topopt.problem {
      grid = deep, supports = {support}, load_cases = {{loads = {PULL}}, {loads = {PRESS}}},
    }:solve(uneven(deep), options)
  end
  local state, moved = solved {where = {x = 0}}, solved {where = {x = 0}, value = 0.1}
  local first, mutual = state.cases[1], state.mutual_compliance
  t.fails("invalid", "ask one of state.cases", mutual, state, first)
  t.fails("invalid", "ask one of state.cases", mutual, first, state)
  t.fails("invalid", "another state", mutual, first, moved.cases[1])
  t.fails("invalid", "is not 0", mutual, table.unpack(moved.cases))
  t.fails("invalid", "the other case", mutual, first, 2)
  local unsolved = solved({where = {x = 0}}, {tolerance = 1e-15, max_iterations = 1})
  t.fails("numerical", "did not converge", mutual, table.unpack(unsolved.cases))
end)

t.case("a run with load cases resumes bit for bit", function()
  local function run(weight, iterations, resume)
    return gpuopt.topopt.minimize {problem = two_cases(weight), volume_fraction = 0.5,
      max_iterations = iterations, checkpoint = {path = "cases.h5", resume = resume}}.density
  end
  local unbroken = run(2, 3, false)
  run(2, 1, false)
  t.fails("invalid", "load_cases changed", run, 3, 3, true)
  t.equal(run(2, 3, true), unbroken)
end)

t.case("supports with values move a part that weighs nothing", function()
  local rho = flat:field(0)
  local light = beam(flat, {supports = PULLED, loads = {}}):solve(rho, SOLVE)
  t.near(beam(flat, {supports = PULLED, loads = {}, gravity = {0, -1}}):solve(rho, SOLVE).u, light.u, 1e-9)
end)

t.case("an empty cell has a finite gradient", function()
  local problem, rho = beam(flat), uneven(flat)
  rho:set(3, 4, 0)
  local state = problem:solve(rho, SOLVE)
  assert(select(2, state:stress {aggregate = "ks", k = 0.1}):get(3, 4) < math.huge)
  local value, gradient = state:stress {p = 2}
  rho:set(3, 4, 1e-7)
  local slope = (problem:solve(rho, SOLVE):stress {p = 2, gradient = false} - value) / 1e-7
  t.near(gradient:get(3, 4), slope, 1e-5 * slope)
end)

t.case("f32 agrees with f64 where powers of the stress overflow it", function()
  local function respond(dtype)
    local grid = gpuopt.grid {cells = {4, 2, 3}, size = {3e-6, 2e-6, 2e-6}, dtype = dtype}
    local state = beam(grid, {
      material = {E = 210e9}, loads = {{where = {x = 3e-6}, force = {0, 1e-3, 0}}}, gravity = {0, 0, -1e13},
    }):solve(uneven(grid), {tolerance = 1e-6})
    local pnorm, by_pnorm = state:stress {p = 40}
    local ks, by_ks = state:stress {aggregate = "ks", k = 1e-7}
    return {pnorm / 1e10, ks / 1e10, (by_pnorm / 1e10):totable(), (by_ks / 1e10):totable(),
      (state:gradient(1e-20 * state.u) * 1e33):totable()}
  end
  t.near(respond "f32", respond "f64", 1e-3)
end)

t.case("an adjoint starts from the last, and takes memory once", function()
  local grid = gpuopt.grid {cells = {40, 20}, size = {3, 1.6}, dtype = "f64"}
  local problem, rho, out = beam(grid), uneven(grid), grid:field()
  local state = problem:solve(rho)
  local _, cold = state:stress()
  local own = state:gradient(state.u)
  local before = t.live_bytes()
  problem:solve(rho, {state = state, tolerance = 1e-6, max_iterations = 1})
  assert(rawequal(select(2, state:stress {out = out}), out))
  t.near(out, cold, 1e-6 * largest(cold))
  assert(rawequal(state:gradient(-state.u, {out = out}), out))
  t.near(out, -own, 1e-6 * largest(own))
  t.equal(t.live_bytes(), before)
  t.fails("numerical", "adjoint solve did not converge", state.stress, state, {p = 2})
  problem:solve(grid:field(1), {state = state, max_iterations = 1})
  for _, method in ipairs {"stress", "von_mises", "reactions"} do
    t.fails("numerical", method .. ": the solve did not converge", state[method], state)
  end
  t.fails("numerical", "the solve did not converge", state.gradient, state, state.u)
end)

t.case("a checkpoint knows its gravity", function()
  local function run(gravity, resume)
    return gpuopt.topopt.minimize {problem = beam(flat, {gravity = gravity}), volume_fraction = 0.5,
      optimizer = "mma", max_iterations = 1, checkpoint = {path = "gravity.h5", resume = resume}}
  end
  run({0, -0.01}, false)
  t.fails("invalid", "gravity was .* and is now", run, {0, -0.02}, true)
  t.fails("invalid", "gravity was .* not set", run, nil, true)
  t.equal(run(nil, false).value, run({0, 0}, true).value)
end)

t.case("mistakes are refused by name", function()
  local state = beam(flat):solve(flat:field(1))
  local function refuses(pattern, options) t.fails("invalid", pattern, state.stress, state, options) end
  refuses("p is 0.5", {p = 0.5})
  refuses("k is 0", {aggregate = "ks", k = 0})
  refuses("k is missing", {aggregate = "ks"})
  refuses("k is given", {k = 1})
  refuses("p is given", {aggregate = "ks", k = 1, p = 8})
  refuses("aggregate", {aggregate = "max"})
  refuses("out", {out = deep:field()})
  t.fails("numerical", "overflows", state.stress, state, {aggregate = "ks", k = 1e-320})
  t.fails("invalid", "out", state.von_mises, state, {out = state.u})
  t.fails("invalid", "dJdu", state.gradient, state, flat:field(1))
  t.fails("numerical", "derivative by u is NaN", state.gradient, state, state.u * (0 / 0))
  t.fails("invalid", "gravity has 3 entries", beam, flat, {gravity = {0, 0, -1}})
  t.fails("invalid", "gravity", beam, flat, {gravity = {0, math.huge}})
  t.fails("invalid", "gravity lays .* f32", beam, gpuopt.grid {cells = {3, 3}}, {gravity = {0, 1e-40}})
  t.fails("invalid", "load_cases%[2%].weight is 0", two_cases, 0)
  t.fails("invalid", "both loads and load_cases", beam, flat, {load_cases = {{loads = DOWN}}})
  t.fails("invalid", "load_cases is empty", beam, flat, {load_cases = {}})
  t.fails("invalid", "no load.*load_cases%[2%]", beam, flat,
    {loads = {}, load_cases = {{loads = DOWN}, {loads = {}}}})
  t.fails("invalid", "no load", beam, flat, {loads = {}, gravity = {0, 0}})
  t.fails("invalid", "only on fixed nodes", beam, flat,
    {loads = {}, gravity = {0, -1}, supports = {{where = {x = 0}}, {where = {}, dofs = "y"}}})
end)

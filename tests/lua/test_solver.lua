-- runs: cpu:1,3 cuda:1,3 slow
-- The solver against closed forms, finite differences and direct evaluation.
local gpuopt, t = require "gpuopt", require "harness"

local tight = {tolerance = 1e-11}

local function largest(field) return math.max(field:max(), -field:min()) end

local function speckled(grid, seed) return grid:field(gpuopt.random(grid.cells,
  {seed = seed}) * 0.9 + 0.05) end

local function cantilever(grid, more)
  local force = {0, 0, 0}
  force[#grid.cells], force[#grid.cells + 1] = -1, nil
  local options = {grid = grid, supports = {{where = {x = 0}}},
    loads = {{where = {x = grid.size[1]}, force = force}}}
  for key, value in pairs(more or {}) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

for _, cells in ipairs {{23, 9}, {1, 3}, {21, 10, 7}, {1, 1, 3}, {600, 2, 3}} do
  t.case("a bar in tension stretches uniformly: " .. table.concat(cells, "x"), function()
    local solid = #cells == 3
    local grid = gpuopt.grid {cells = cells, size = {7, 2, solid and 3 or nil}, dtype = "f64"}
    local state = gpuopt.topopt.problem {
      grid = grid, material = {E = 50, nu = 0.2},
      supports = {{where = {x = 0}, dofs = "x"}, {where = {y = 0}, dofs = "y"}, solid and
        {where = {z = 0}, dofs = "z"} or nil},
      loads = {{where = {x = 7}, force = {6, 0, solid and 0 or nil}}},
    }:solve(grid:field(1), tight)
    local strain = 6 / (solid and 6 or 2) / 50
    t.near(state:compliance(), 6 * 7 * strain, 1e-10)
    t.near(state.u:column(1):max(), 7 * strain, 1e-9)
    t.near(state.u:column(2):min(), -0.2 * 2 * strain, 1e-9)
  end)
end

t.case("prescribed displacements alone store the energy of uniform strain, and have no compliance", function()
  local grid = gpuopt.grid {cells = {15, 7, 9}, size = {3, 1, 2}, dtype = "f64"}
  local state = gpuopt.topopt.problem {grid = grid, material = {E = 10, nu = 0.3}, supports = {
    {where = {x = 0}, dofs = "x"}, {where = {y = 0}, dofs = "y"}, {where = {z = 0}, dofs = "z"},
    {where = {x = 3}, dofs = "x", value = 0.03},
  }}:solve(grid:field(1), tight)
  local compliance, gradient = state:compliance()
  t.near(state:energy(), 10 * 0.01 ^ 2 * 6, 1e-12)
  t.equal({compliance, largest(gradient)}, {0, 0})
end)

for _, precision in ipairs {{"f32", 1e-4}, {"f64", 1e-10}} do
  local dtype, tolerance = table.unpack(precision)
  t.case("supports that move the part rigidly converge in " .. dtype, function()
    local grid = gpuopt.grid {cells = {12, 7, 6}, dtype = dtype}
    local state = gpuopt.topopt.problem {grid = grid,
      supports = {{where = {x = 0}, value = 2}}}:solve(speckled(grid, 1))
    assert(state.converged, state.reason)
    t.near(largest(state.u - 2), 0, tolerance)
  end)
end

for _, variant in ipairs {
  {name = "2D", cells = {13, 8}},
  {name = "3D, penalty 2.5", cells = {9, 5, 6}, more = {penalty = 2.5}},
  {name = "with a prescribed displacement", cells = {9, 5, 6},
    more = {supports = {{where = {x = 0}}, {where = {x = 5, z = 6}, dofs = "z", value = -3}}}},
} do
  t.case("the gradient matches finite differences: " .. variant.name, function()
    local grid = gpuopt.grid {cells = variant.cells, dtype = "f64"}
    local problem, density, direction = cantilever(grid, variant.more), speckled(grid, 2),
      speckled(grid, 3) - 0.3
    local function compliance(step) return (problem:solve(density + direction * step, tight):compliance()) end
    local _, gradient = problem:solve(density, tight):compliance()
    local slope = gradient:dot(direction)
    t.near((compliance(1e-5) - compliance(-1e-5)) / 2e-5, slope, 1e-6 * math.abs(slope))
  end)
end

t.case("passive cells override the density, the last entry wins, and they have no gradient", function()
  local grid = gpuopt.grid {cells = {10, 6}, dtype = "f64"}
  local passive = {{where = {x = {2, 7}}, value = 1},
    {where = function(x, y) return x > 5 and y > 4 end, value = 0.1}}
  local by_hand = grid:field(function(x, y) return x > 5 and y > 4 and 0.1 or x > 2 and x < 7 and 1 or
    0.5 end)
  local value, gradient = cantilever(grid, {passive = passive}):solve(grid:field(0.5), tight):compliance()
  local expected, full = cantilever(grid):solve(by_hand, tight):compliance()
  t.near(value, expected, 1e-9 * expected)
  t.near(gradient, gpuopt.map(function(g, rho) return rho == 0.5 and g or 0 end, full, by_hand),
    1e-7 * expected)
end)

t.case("loads add, a box has trapezoid weights, a function shares equally, and the last support wins",
  function()
  local grid = gpuopt.grid {cells = {4, 3}, origin = {10, 20}, dtype = "f64"}
  local rhs = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = 10}}},
    loads = {
      {where = {x = {12, 14}, y = 23}, force = {0, 8}},
      {where = function(x, y) return x > 12.5 and y > 21.5 end, force = {4, 40}},
    },
  }:rhs(grid:field(1))
  t.near({rhs:get(3, 4, 2), rhs:get(4, 4, 2), rhs:get(5, 4, 2), rhs:get(5, 3, 2), rhs:get(4, 3, 1)},
    {2, 14, 12, 10, 1}, 1e-14)
  local u = cantilever(gpuopt.grid {cells = {4, 3}}, {
    supports = {{where = {x = 0}, value = 1}, {where = {x = 0, y = {2, 3}}, dofs = "y", value = 2}},
  }):solve(gpuopt.full({4, 3}, 1)).u
  t.equal({u:get(1, 2, 2), u:get(1, 3, 2), u:get(1, 3, 1)}, {1, 2, 1})
end)

t.case("the solve in parts gives the same u, and K u gives the right side back", function()
  local grid = gpuopt.grid {cells = {11, 6, 7}, dtype = "f64"}
  local problem = cantilever(grid, {supports = {{where = {x = 0}},
    {where = {x = 7, y = 3, z = 5}, value = 0.5}}})
  local density = speckled(grid, 4)
  local K, rhs, expected = problem:operator(density), problem:rhs(density), problem:solve(density, tight).u
  for _, preconditioner in ipairs {gpuopt.multigrid(K), false} do
    local u, info = gpuopt.cg(K, rhs, {preconditioner = preconditioner or nil, tolerance = 1e-11})
    assert(info.converged, info.reason)
    t.near(largest(u - expected), 0, 1e-8 * largest(expected))
    t.near(largest(K:apply(u) - rhs), 0, 1e-8)
    t.equal(u:get(8, 4, 6, 1), 0.5, "a prescribed value, after K:apply")
  end
end)

t.case("a warm start is quicker, as exact, and takes no new memory", function()
  local grid = gpuopt.grid {cells = {24, 12, 12}}
  local problem, density = cantilever(grid), speckled(grid, 5)
  local nearby = density * 0.8 + speckled(grid, 6) * 0.002
  local state, cold = problem:solve(density), problem:solve(nearby)
  local before = t.live_bytes()
  problem:solve(nearby, {state = state})
  t.equal(t.live_bytes(), before)
  assert(state.iterations < cold.iterations)
  t.near(state:energy(), cold:energy(), 1e-4 * cold:energy())
end)

t.case("split grids give the answer of whole ones, wherever the supports lie", function()
  math.randomseed(7)
  for trial = 1, 12 do
    local cells = {math.random(2, 40), math.random(1, 30), trial % 3 > 0 and math.random(3, 30) or nil}
    cells[#cells] = cells[#cells] + 3
    local size, where, force = {}, {}, {}
    for axis, count in ipairs(cells) do
      size[axis], force[axis] = count * 2.0 ^ math.random(-1, 1), math.random() - 0.5
      local first = math.random(0, count - 1)
      where[("xyz"):sub(axis, axis)] = {first * size[axis] / count, (first + 1) * size[axis] / count}
    end
    local states = {}
    for i, comm in ipairs {"world", "self"} do
      local grid = gpuopt.grid {cells = cells, size = size, dtype = "f64", comm = comm}
      local problem = gpuopt.topopt.problem {grid = grid, supports = {{where = where}},
        loads = {{where = {}, force = force}}}
      states[i] = problem:solve(speckled(grid, trial), {tolerance = 1e-8})
      assert(states[i].converged and states[i].iterations < 60,
        ("trial %d: %d iterations"):format(trial, states[i].iterations))
    end
    t.near(states[1].iterations, states[2].iterations, 1)
    t.near(largest(states[1].u:gather() - states[2].u:gather()), 0, 1e-6 * largest(states[2].u))
  end
end)

-- The reference is from tests/conformance/oracle.py. The piece behind the gap holds 2.5% of the compliance.
t.case("a lightly loaded piece behind a gap of void is not missed", function()
  local grid = gpuopt.grid {cells = {128, 32}, dtype = "f64"}
  local state = cantilever(grid, {xmin = 1e-9, passive = {{where = {x = 121.5}, value = 0}},
    loads = {{where = {x = 64}, force = {0, -1}}, {where = {x = 128}, force = {0, -1e-4}}},
  }):solve(grid:field(1), {tolerance = 1e-3})
  t.near(state:compliance(), 38.7568, 1e-3 * 38.7568)
end)

t.case("a small move limit is not taken for convergence", function()
  local result = gpuopt.topopt.minimize {
    problem = cantilever(gpuopt.grid {cells = {12, 6}}), volume_fraction = 0.3, move = 0.005,
      max_iterations = 4,
  }
  t.equal({result.reason, result.iterations}, {"max_iterations", 4})
end)

t.case("a solve that is cut short says so, and gives no response", function()
  local grid = gpuopt.grid {cells = {24, 12, 12}}
  local state = cantilever(grid):solve(speckled(grid, 8), {max_iterations = 2})
  t.equal({state.converged, state.iterations}, {false, 2})
  t.fails("numerical", "did not converge: max_iterations", state.compliance, state)
  t.fails("numerical", "did not converge", state.energy, state)
end)

t.case("f32 is right on a slender beam or says that it is not enough", function()
  local outcomes = {}
  for i, length in ipairs {300, 4500} do
    local function solved(dtype)
      local grid = gpuopt.grid {cells = {length // 3, 3, 3}, size = {length, 3, 3}, dtype = dtype}
      return cantilever(grid):solve(grid:field(1), {tolerance = 1e-5})
    end
    local single = solved "f32"
    outcomes[i] = single.converged or single.reason:match "f64"
    if single.converged then t.near(single:energy() / solved("f64"):energy(), 1, 1e-3) end
  end
  t.equal(outcomes, {true, "f64"})
end)

t.case("numbers beyond the range of f32 are reported, and the state recovers", function()
  local grid = gpuopt.grid {cells = {8, 4}}
  for _, force in ipairs {1e38, 1e-50} do
    local state = cantilever(grid, {loads = {{where = {x = 8}, force = {0, force}}}}):solve(grid:field(0.5))
    t.equal(state.converged, false)
    t.match(state.reason, "range of f32")
    t.equal(largest(state.u), 0)
  end
end)

t.case("free rigid motions are named", function()
  local function refused(cells, supports, motions)
    t.fails("invalid", "free: " .. motions .. ";", cantilever, gpuopt.grid {cells = cells},
      {supports = supports})
  end
  refused({8, 8, 8}, {{where = {z = 0}, dofs = "z"}},
    "translation along x, translation along y, rotation about z")
  refused({8, 8, 8}, {{where = {x = 1, y = 2, z = 3}}},
    "rotation about x, rotation about y, rotation about z")
  refused({8, 8, 8}, {{where = {x = 0, z = 0}}}, "rotation about y")
  refused({8, 8, 8}, {{where = function(x, y, z) return x == y and z == 0 end}},
    "rotation about an axis along %(0.707, 0.707, 0%)")
  refused({8, 8}, {{where = {x = 0, y = 0}}, {where = {x = 8, y = 0}, dofs = "x"}}, "rotation about z")
  refused({8, 8}, {{where = {y = 0}, dofs = "y"}}, "translation along x")
end)

local weight_of = {
  cone = function(x, y, z) return math.max(0, 1 - math.sqrt(x * x + y * y + z * z)) end,
  gaussian = function(x, y, z, dimension)
    local a = dimension == 2 and 2.108 or 2.851
    local function bell(step) return math.max(0, math.exp(-a * step * step) - math.exp(-a)) end
    return bell(x) * bell(y) * bell(z)
  end,
}

local function filtered_by_definition(grid, kind, radius, values, transpose)
  local centres, results, dimension = {}, {}, #grid.cells
  for n = 0, #values - 1 do
    local nx, ny, h = grid.cells[1], grid.cells[2], grid.spacing
    centres[n + 1], results[n + 1] = {n % nx * h[1], n // nx % ny * h[2], n // (nx * ny) * (h[3] or 0)}, 0
  end
  for row, p in ipairs(centres) do
    local weights, sum = {}, 0
    for column, q in ipairs(centres) do
      weights[column] =
        weight_of[kind]((p[1] - q[1]) / radius, (p[2] - q[2]) / radius, (p[3] - q[3]) / radius, dimension)
      sum = sum + weights[column]
    end
    for column, weight in ipairs(weights) do
      local to, from = transpose and column or row, transpose and row or column
      results[to] = results[to] + weight / sum * values[from]
    end
  end
  return results
end

for _, case in ipairs {{{70, 5}, {70, 10}, 3}, {{9, 7, 6}, {9, 3.5, 6}, 2}, {{5, 4, 7}, {5, 4, 7}, 4.5},
  {{3, 2, 3}, {3, 2, 3}, 100}} do
  local cells, size, radius = table.unpack(case)
  t.case(("the filter and its transpose follow their definition: radius %g"):format(radius), function()
    local grid = gpuopt.grid {cells = cells, size = size, dtype = "f64"}
    for _, kind in ipairs {"cone", "gaussian"} do
      local filter, x = gpuopt.filter(grid, {radius = radius, kind = kind}), speckled(grid, 9)
      local values = x:reshape {#x}:totable()
      local transposed = filtered_by_definition(grid, kind, radius, values, true)
      t.near(filter:transpose(x):reshape {#x}, transposed, 1e-13)
      t.near(filter:apply(x, x):reshape {#x}, filtered_by_definition(grid, kind, radius, values), 1e-13)
    end
  end)
end

t.case("the Gaussian spreads a point as far as the cone does", function()
  for dimension, variance in pairs {[2] = 3 / 20, [3] = 2 / 15} do
    local grid = gpuopt.grid {cells = {33, 33, dimension == 3 and 33 or nil}, dtype = "f64"}
    local squares = grid:field(function(x) return (x - 16.5) ^ 2 end)
    local smoothed = gpuopt.filter(grid, {radius = 16, kind = "gaussian"}):apply(squares)
    t.near(smoothed:get((#squares + 1) // 2) / 16 ^ 2, variance, 1e-3) -- a sum, against an integral
  end
end)

-- The least sum of w / x with a sum of x of 2 has x proportional to sqrt(w), which OC finds in one free step.
t.case("OC meets the constraint within its bounds and move limit", function()
  local function step(options, g, dg)
    local x = gpuopt.full(4, 0.5)
    options.x = x
    local change = gpuopt.oc(options):step(x, 0, gpuopt.array {1, 4, 9, 16} / -0.25, {g},
      {dg or {1, 1, 1, 1}})
    return {change, x}
  end
  t.near(step({move = 1}, 0), {0.3, {0.2, 0.4, 0.6, 0.8}}, 1e-12)
  t.near(step({move = 0.2}, 0), {0.2, {0.3, 0.4, 0.6, 0.7}}, 1e-12)
  t.near(step({move = 1, lower = 0.4}, 0), {4.8 / 7 - 0.5, {0.4, 0.4, 3.6 / 7, 4.8 / 7}}, 1e-12)
  t.near(step({move = 0.1}, 5), {0.1, {0.4, 0.4, 0.4, 0.4}}, 1e-12)
  t.near(step({move = 0.1}, -5), {0.1, {0.6, 0.6, 0.6, 0.6}}, 1e-12)
  t.near(step({move = 1}, 0, {1, 1, 1, 0}), {0.5, {0.25, 0.5, 0.75, 1}}, 1e-12)
  t.fails("invalid", "dg has a negative entry", step, {}, 0, {1, -1, 1, 1})
  t.fails("invalid", "NaN", step, {}, 0, {1, 0 / 0, 1, 1})
  t.fails("invalid", "outside the bounds", step, {upper = 0.4}, 0)
end)

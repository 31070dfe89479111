-- runs: cpu:1,3 cuda:1,3 slow-split
-- Heat conduction, against closed forms and finite differences.
local gpuopt, t = require "gpuopt", require "harness"

local function pose(cells, options, dtype)
  options.grid = gpuopt.grid {cells = cells, size = options.size, dtype = dtype or "f64"}
  options.physics, options.size = "heat", nil
  return gpuopt.topopt.problem(options), options.grid
end

-- A wall of thickness 2 with a source, held at one side and cooled at the other. Linear cells are exact at
-- the nodes.
for _, cells in ipairs {{40, 9}, {21, 13, 10}} do
  t.case(("a cooled wall has a parabola in %dD"):format(#cells), function()
    local k, h, q, held, ambient, area = 3, 5, 7, 300, 280, #cells == 2 and 0.5 or 0.5 * 0.7
    local problem, grid = pose(cells, {size = {2, 0.5, cells[3] and 0.7}, material = {conductivity = k},
      source = q, supports = {{where = {x = 0}, value = held}},
      convection = {{where = {x = 2}, coefficient = h, ambient = ambient}}})
    local slope = (2 * q + h * (ambient - held + 2 * q / k)) / (k + 2 * h)
    local function exact(x) return held + slope * x - q * x * x / (2 * k) end
    local state = problem:solve(grid:field(1), {tolerance = 1e-11})
    t.equal(state.u.shape[2], 1)
    for node, value in ipairs(state.u:totable()) do
      t.near(value[1], exact((node - 1) % (cells[1] + 1) * 2 / cells[1]), 1e-8)
    end
    t.near(state:reactions():sum(), -k * slope * area, 1e-8)
    assert(state.iterations < 20, state.iterations)
  end)
end

t.case("a stiff film to another temperature does not loosen the solve", function()
  local problem, grid = pose({30, 30}, {supports = {{where = {x = 0}}},
    convection = {{where = {x = 30}, coefficient = 1e6, ambient = 1}}})
  local rho = grid:field(function(x, y) return 0.55 + 0.4 * math.sin(x * y) end)
  local exact = problem:solve(rho, {tolerance = 1e-12}):energy()
  t.near(problem:solve(rho, {tolerance = 1e-3}):energy() / exact, 1, 1e-5)
end)

t.case("f32 keeps a difference of millikelvins at room temperature", function()
  local problem, grid = pose({64, 6}, {supports = {{where = {x = 0}, value = 293}},
    loads = {{where = {x = 64}, heat = 6e-5}}}, "f32")
  local state = problem:solve(grid:field(1))
  t.near(state:energy() / (6e-5 * 64e-5), 1, 1e-5)
  t.near(state.u:max(), 293 + 64e-5, 2e-5)
  t.near(state:compliance() / (6e-5 * (293 + 64e-5)), 1, 1e-9)
end)

t.case("a support that a later one overrides leaves no trace", function()
  local function held(value, options)
    options.supports = {{where = {x = 0, y = {2, 4}}, value = 1e6}, {where = {x = 0}, value = value}}
    return pose({64, 6}, options, "f32")
  end
  local problem, grid = held(293, {loads = {{where = {x = 64}, heat = 6e-5}}})
  local state = problem:solve(grid:field(1))
  t.near(state:energy() / (6e-5 * 64e-5), 1, 1e-5)
  t.near(state.u:max(), 293 + 64e-5, 2e-5)
  t.fails("invalid", "no heat flows", held, 293, {})
end)

t.case("a good conductor sheds its heat over the surface of its domain", function()
  local function l_shape(x, y, z) return z > 1 and z < 5 and x > 2 and y < 6 and (x < 5 or y < 2) end
  local problem, grid = pose({8, 8, 6}, {domain = l_shape, material = {conductivity = 1e7}, xmin = 1e-15,
    source = 2, convection = {{where = {}, coefficient = 0.5, ambient = 20}}})
  local volume, area = 24 * 4, 2 * 24 + 24 * 4
  local u = problem:solve(grid:field(1)).u
  t.near(u:get(1 + 3 + 9 * (1 + 9 * 2), 1), 20 + 2 * volume / (0.5 * area), 1e-5)
end)

local function mixed()
  local problem, grid = pose({7, 5, 6}, {size = {1.4, 1, 0.9}, source = 3, material = {conductivity = 2},
    supports = {{where = {x = 0, y = 0}, value = 10}, {where = {x = 0, y = 1}, value = 12}},
    loads = {{where = {x = 1.4}, heat = 2}},
    convection = {{where = {z = 0}, coefficient = 4, ambient = 8},
      {where = {x = {0.6, 1.4}}, coefficient = 1, ambient = 15}}})
  return problem, grid:field(function(x, y, z) return 0.55 + 0.4 * math.sin(9 * x + 5 * y + 7 * z) end)
end

t.case("gradients match finite differences", function()
  local problem, rho = mixed()
  local function solve() return problem:solve(rho, {tolerance = 1e-12}) end
  local state = solve()
  local gradients = {select(2, state:compliance()), state:gradient(2 * state.u)}
  for _, cell in ipairs {1, 53, 104, 210} do
    local values, start = {}, rho:get(cell)
    for side = -1, 1, 2 do
      rho:set(cell, start + side * 1e-4)
      local moved = solve()
      values[side] = {moved:compliance {gradient = false}, moved.u:dot(moved.u)}
    end
    rho:set(cell, start)
    for i, gradient in ipairs(gradients) do
      t.near(gradient:get(cell), (values[1][i] - values[-1][i]) / 2e-4, 1e-6 * gradient:norm())
    end
  end
end)

t.case("the solve in parts gives the same temperatures", function()
  local problem, rho = mixed()
  local K = problem:operator(rho)
  local u = gpuopt.cg(K, problem:rhs(rho), {preconditioner = gpuopt.multigrid(K), tolerance = 1e-12})
  t.near(u, problem:solve(rho, {tolerance = 1e-12}).u, 1e-8)
  t.near(K:apply(u), problem:rhs(rho), 1e-8)
end)

t.case("without supports, the energy is the source's work on the rise", function()
  local problem, grid = pose({9, 8}, {source = 1, convection = {
    {where = {y = 0}, coefficient = 2, ambient = 5}, {where = {y = 8}, coefficient = 1, ambient = 5}}})
  local state = problem:solve(grid:field(0.7))
  t.near(state:energy() / (state:compliance() - 5 * 72), 1, 1e-8)
end)

t.case("the design does not depend on the scale's zero", function()
  for _, optimizer in ipairs {"oc", "mma"} do
    local results = {}
    for i, value in ipairs {0, 293} do
      results[i] = gpuopt.topopt.minimize {volume_fraction = 0.4, max_iterations = 5, optimizer = optimizer,
        problem = pose({18, 18}, {source = 1e-5, supports = {{where = {x = {7, 11}, y = 0}, value = value}}})}
    end
    t.near(results[2].density, results[1].density, 1e-6)
    assert(results[1].value < 0.5 * results[1].history[1].value)
  end
end)

t.case("goals that would depend on the scale's zero are refused", function()
  local function run(value, options)
    options.problem = pose({6, 6}, {source = 1, supports = {{where = {x = 0}, value = value}}})
    options.max_iterations, options.volume_fraction = 1, 0.5
    return gpuopt.topopt.minimize(options)
  end
  t.fails("invalid", "subtract %-20 from", run, -20, {objective = "worst_compliance"})
  t.fails("invalid", "subtract 293 from", run, 293, {constraints = {{kind = "worst_compliance", max = 1}}})
  t.fails("invalid", "give a tolerance", run, 293, {constraints = {{kind = "compliance", max = 2e4}}})
  local limited = run(293, {constraints = {{kind = "compliance", max = 2e4, tolerance = 1}}})
  t.near(limited.constraints[1] - 293 * 36, run(0, {objective = "worst_compliance"}).value, 1e-6)
end)

t.case("different temperatures call for MMA", function()
  local problem = mixed()
  local function run(optimizer)
    return gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.3, max_iterations = 2,
      optimizer = optimizer}
  end
  t.fails("invalid", "different temperatures", run, "oc")
  t.equal(run().value, run("mma").value)
end)

t.case("what has no meaning for heat is refused", function()
  local sink = {{where = {x = 0}}}
  local function refused(pattern, options) t.fails("invalid", pattern, pose, {6, 6}, options) end
  refused("no way out", {source = 1})
  refused("no heat flows", {supports = {{where = {x = 0}, value = 3}}})
  refused("must have heat", {supports = sink, loads = {{where = {}, force = {0, 1}}}})
  refused("has dofs", {source = 1, supports = {{where = {x = 0}, dofs = "x"}}})
  refused("give conductivity", {source = 1, supports = sink, material = {E = 2}})
  refused("conductivity is 0", {source = 1, supports = sink, material = {conductivity = 0}})
  refused("gravity has no meaning", {supports = sink, gravity = {0, 1}})
  refused("no whole face", {source = 1, convection = {{where = {x = 3}, coefficient = 1}}})
  refused("coefficient positive", {source = 1, convection = {{where = {x = 0}, coefficient = 0}}})
  refused("piece that no support touches", {supports = sink, loads = {{where = {x = 6}, heat = 1}},
    domain = function(x) return x < 2 or x > 4 end})
  local problem, grid = pose({6, 6}, {source = 1, supports = sink})
  local state = problem:solve(grid:field(1))
  t.fails("invalid", "heat has no stress", state.stress, state)
  for key, value in pairs {source = 1, convection = {{where = {}, coefficient = 1}},
    material = {conductivity = 1}, loads = {{where = {}, heat = 1}}} do
    t.fails("invalid", "physics", gpuopt.topopt.problem, {grid = grid, supports = sink, [key] = value})
  end
end)

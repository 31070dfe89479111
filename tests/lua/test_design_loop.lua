-- topopt.minimize with gravity, stress and the manufacturing maps.
local gpuopt, t = require "gpuopt", require "harness"

local function with(options, changes)
  for key, value in pairs(changes or {}) do options[key] = value end
  return options
end

local NX, NY = 16, 8
local grid = gpuopt.grid {cells = {NX, NY}, dtype = "f64"}

local function beam(changes)
  return gpuopt.topopt.problem(with({
    grid = grid, supports = {{where = {x = 0}}}, loads = {{where = {x = NX, y = {0, 3}}, force = {0, -1}}},
  }, changes))
end

local problem = beam()

local function minimize(changes)
  return gpuopt.topopt.minimize(with({problem = problem, volume_fraction = 0.5, max_iterations = 3}, changes))
end

local function peak(density) return problem:solve(density):von_mises {relaxed = true}:max() end

t.case("gravity takes MMA, and refuses OC", function()
  local heavy = beam {gravity = {0, -0.05}}
  t.equal(minimize {problem = heavy}.value, minimize {problem = heavy, optimizer = "mma"}.value)
  t.fails("invalid", 'gravity.*use "mma"', minimize, {problem = heavy, optimizer = "oc"})
  t.equal(minimize {problem = beam {gravity = {0, 0}}}.value, minimize {optimizer = "oc"}.value)
end)

t.case("a part that carries only itself is refused, and one that carries a deck is not", function()
  local alone = {gravity = {0, -1}, loads = {}}
  t.fails("invalid", "would vanish", minimize, {problem = beam(alone)})
  local result = minimize {problem = beam(with(alone, {passive = {{where = {y = {7, 8}}, value = 1}}}))}
  assert(result.value < result.history[1].value)
end)

t.case("the objective stress is the true peak, and falls", function()
  local result = minimize {objective = "stress", max_iterations = 10}
  t.near(result.value / peak(result.density), 1, 1e-4)
  assert(result.value < 0.9 * result.history[1].value)
end)

t.case("the least volume under a stress limit has its true peak there", function()
  local max = 1.5 * peak(grid:field(1))
  local result = gpuopt.topopt.minimize {problem = problem, objective = "volume", max_iterations = 40,
    constraints = {{kind = "stress", max = max}}}
  t.near(result.constraints[1] / peak(result.density), 1, 1e-4)
  t.near(result.constraints[1] / max, 1, 0.03)
  assert(result.volume < 0.7)
end)

t.case("a stress limit that nothing meets is infeasible", function()
  local result = gpuopt.topopt.minimize {problem = problem, objective = "volume", max_iterations = 300,
    constraints = {{kind = "stress", max = 0.1 * peak(grid:field(1))}}}
  t.equal({result.feasible, result.reason}, {false, "infeasible"})
end)

t.case("a first design with void serves for stress", function()
  local function initial(x, y) return x > 12 and y > 6 and 0 or 1 end
  local result = minimize {objective = "stress", initial = initial, max_iterations = 1}
  t.near(result.density:get(NX, NY), 0.002, 1e-12)
end)

t.case("no run converges before its last beta, which makes it crisp", function()
  local function grey(result) return (result.density * (1 - result.density)):mean() end
  local projection = {beta = {1, 4, 16}, every = 10}
  local early = minimize {projection = {beta = {1, 2, 4}, every = 2}, max_iterations = 9, move = 1,
    change_tolerance = 1, volume_fraction = 1}
  t.equal({early.reason, early.iterations}, {"converged", 5})
  local crisp, plain = minimize {projection = projection, max_iterations = 40}, minimize {max_iterations = 40}
  t.near(crisp.volume, 0.5, 2e-3)
  assert(grey(crisp) < 0.3 * grey(plain) and crisp.value < plain.value)
end)

t.case("a symmetric design stays so under a load that is not", function()
  local density = minimize {symmetry = {"y"}}.density
  for i = 1, NX do t.equal(density:get(i, 2), density:get(i, NY - 1)) end
  assert(density:max() > density:min() + 0.3)
end)

t.case("a passive cell supports what is printed on it, and a passive void does not", function()
  local function top(value, initial)
    return minimize {problem = beam {passive = {{where = {y = {0, 2}}, value = value}}, gravity = {0, -1}},
      overhang = {direction = "+y"}, filter_radius = 0.5, initial = initial, max_iterations = 1,
    }.density:get(8, 4)
  end
  assert(top(1, function(_, y) return y < 2 and 0 or 1 end) > 0.95)
  assert(top(0, 1) < 0.05)
end)

-- An OC step that meets no limit multiplies x by sqrt(-df / (lambda dg)), so it reveals df / dg.
t.case("the gradients through all maps agree with finite differences", function()
  local holed = beam {passive = {{where = {x = {4, 6}, y = {2, 4}}, value = 1}}}
  local function design(x, y) return 0.55 + 0.05 * math.sin(x + 2 * y) end
  local function run(initial, more)
    return minimize(with({
      problem = holed, symmetry = {"x"}, overhang = {direction = "+y"}, projection = {beta = 2},
      initial = initial, solver_tolerance = 1e-12, max_iterations = 1, optimizer = "oc", move = 1,
    }, more))
  end
  local volume, path = run(design).volume, "gradients.h5"
  run(design, {volume_fraction = volume, checkpoint = {path = path, resume = false}})
  local moved, lambdas = gpuopt.io.load(path, {grid = grid}).design, {}
  for k, cell in ipairs {{3, 4}, {5, 3}, {8, 5}, {12, 6}} do
    local function nudged(by)
      local x = grid:field(design)
      x:set(cell[1], cell[2], x:get(cell[1], cell[2]) + by)
      return run(x)
    end
    local up, down = nudged(1e-5), nudged(-1e-5)
    local factor = moved:get(cell[1], cell[2]) / design(cell[1] - 0.5, cell[2] - 0.5)
    lambdas[k] = (down.value - up.value) / (up.volume - down.volume) / factor ^ 2
    t.near(lambdas[k] / lambdas[1], 1, 1e-5)
  end
end)

t.case("bad goals and maps are refused", function()
  for _, case in ipairs {
    {"must be positive", {constraints = {{kind = "stress", max = -1}}}},
    {'use "mma"', {objective = "stress", optimizer = "oc"}},
    {"projection is 8", {projection = 8}},
    {"beta is missing", {projection = {}}},
    {"beta%[2%] is 0", {projection = {beta = {1, 0}}}},
    {"every is 0", {projection = {beta = 1, every = 0}}},
    {"threshold is 2", {projection = {beta = 1, threshold = 2}}},
    {'symmetry is "y"', {symmetry = "y"}},
    {'"z"', {symmetry = {"z"}}},
    {"direction is missing", {overhang = {}}},
    {"%+z", {overhang = {direction = "+z"}}},
    {"would undo it", {symmetry = {"y"}, overhang = {direction = "-y"}}},
  } do
    t.fails("invalid", case[1], minimize, case[2])
  end
  t.fails("invalid", "give volume_fraction", gpuopt.topopt.minimize,
    {problem = problem, objective = "stress"})
end)

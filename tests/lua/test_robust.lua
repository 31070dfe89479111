-- topopt.minimize against the worst load case, and against erosion.
local gpuopt, t = require "gpuopt", require "harness"

local function with(options, changes)
  for key, value in pairs(changes or {}) do options[key] = value end
  return options
end

-- Several ranks change how values travel, not where a long run ends, and are slow where they share cores.
local function long_case(name, body)
  if gpuopt.ranks == 1 then t.case(name, body) end
end

local NX, NY = 24, 12
local grid = gpuopt.grid {cells = {NX, NY}, dtype = "f64"}
local down = {{where = {x = NX, y = {4, 8}}, force = {0, -1}}}

local function beam(changes)
  return gpuopt.topopt.problem(with({grid = grid, supports = {{where = {x = 0}}}}, changes))
end

local single = beam {loads = down}
local several = beam {load_cases = {
  {loads = down},
  {loads = {{where = {x = 12, y = NY}, force = {0, 1.5}}}, weight = 3},
  {loads = {{where = {x = NX, y = NY}, force = {1, 0}}}},
}}

local function minimize(problem, changes)
  return gpuopt.topopt.minimize(with({problem = problem, volume_fraction = 0.4, max_iterations = 3}, changes))
end

local function compliances(problem, density)
  local values = {}
  for i, case in ipairs(problem:solve(density, {tolerance = 1e-12}).cases) do
    values[i] = case:compliance {gradient = false}
  end
  return values
end

local function worst(problem, density) return math.max(table.unpack(compliances(problem, density))) end

local function projected(x, beta, threshold)
  local smooth = gpuopt.filter(grid, {radius = 1.5}):apply(x)
  return gpuopt.projection {beta = beta, threshold = threshold}:apply(smooth)
end

---Gives the result, and the design that the next iteration would start from.
local function with_design(problem, changes)
  local checkpoint = {path = "run.h5", resume = false, every = 99}
  local result = minimize(problem, with({checkpoint = checkpoint}, changes))
  return result, gpuopt.io.load(checkpoint.path, {grid = grid}).design
end

local function wavy(x, y) return 0.5 + 0.05 * math.sin(x + 2 * y) end

---An OC step that meets no limit multiplies x by sqrt(-df / (lambda dg)), so it reveals df / dg.
local function check_gradients(problem, changes, f, g)
  local _, moved = with_design(problem, with({initial = wavy, volume_fraction = 0.5, max_iterations = 1,
    optimizer = "oc", move = 1, solver_tolerance = 1e-12}, changes))
  local lambdas = {}
  for k, cell in ipairs {{9, 4}, {12, 7}, {15, 10}, {20, 6}} do
    local function nudged(by)
      local x = grid:field(wavy)
      x:set(cell[1], cell[2], x:get(cell[1], cell[2]) + by)
      return x
    end
    local more, less = nudged(1e-4), nudged(-1e-4)
    local factor = moved:get(cell[1], cell[2]) / wavy(cell[1] - 0.5, cell[2] - 0.5)
    lambdas[k] = (f(less) - f(more)) / (g(more) - g(less)) / factor ^ 2
    t.near(lambdas[k] / lambdas[1], 1, 1e-5)
  end
end

t.case("the worst compliance is the true maximum, without weights", function()
  local seen = {}
  local result = minimize(several, {objective = "worst_compliance", solver_tolerance = 1e-8,
    on_iteration = function(step, density) seen[step.iteration] = worst(several, density) end})
  for i, step in ipairs(result.history) do t.near(step.value / seen[i], 1, 1e-9) end
  t.near(result.value / worst(several, result.density), 1, 1e-9)
  t.near(minimize(single, {objective = "worst_compliance"}).density,
    minimize(single, {optimizer = "mma", move = 0.05}).density, 1e-12)
end)

-- The first weights are the compliances to the power 1.5.
t.case("the worst case's first gradient agrees with finite differences", function()
  local filter = gpuopt.filter(grid, {radius = 1.5})
  check_gradients(several, {objective = "worst_compliance"}, function(x)
    local sum = 0
    for _, value in ipairs(compliances(several, filter:apply(x))) do sum = sum + value ^ 2.5 end
    return sum
  end, function(x) return filter:apply(x):mean() end)
end)

long_case("it beats the weighted sum on the worst case, as an objective and as a limit", function()
  local summed = worst(several, minimize(several, {max_iterations = 60}).density)
  for _, optimizer in ipairs {"oc", "mma"} do
    local result = minimize(several,
      {objective = "worst_compliance", optimizer = optimizer, max_iterations = 60})
    assert(worst(several, result.density) < 0.9 * summed and result.volume < 0.4001)
  end
  local light = minimize(several, {objective = "volume", volume_fraction = 1, initial = 0.4,
    max_iterations = 60, constraints = {{kind = "worst_compliance", max = summed}}})
  t.near(worst(several, light.density) / summed, 1, 0.01)
  assert(light.volume < 0.38)
end)

t.case("a robust run solves the eroded design, and gives the blueprint", function()
  local holed = beam {loads = down, passive = {{where = {x = {4, 6}, y = {2, 4}}, value = 0.9}}}
  local x, seen = grid:field(wavy), nil
  local blueprint = holed:set_passive(projected(x, 4, 0.45))
  local stiff, soft = worst(holed, blueprint), worst(holed, projected(x, 4, 0.65))
  local result = minimize(holed, {initial = x, max_iterations = 1, volume_fraction = 0.9,
    solver_tolerance = 1e-8, projection = {beta = 4, threshold = 0.45, robust = 0.2},
    constraints = {{kind = "compliance", max = (stiff + soft) / 2}},
    on_iteration = function(_, density) seen = density:copy() end})
  t.near({result.density, seen, result.volume}, {blueprint, blueprint, blueprint:mean()}, 1e-12)
  t.near({result.value / stiff, result.constraints[1] / stiff}, {1, 1}, 1e-9)
  t.near(result.history[1].value / soft, 1, 1e-9)
  t.equal(result.feasible, false)
end)

t.case("a robust run follows the eroded compliance and the dilated volume", function()
  check_gradients(single, {projection = {beta = 2, robust = 0.2}},
    function(x) return worst(single, projected(x, 2, 0.7)) end,
    function(x) return projected(x, 2, 0.3):mean() end)
end)

long_case("a robust design stays much stiffer than a plain one when both are eroded", function()
  local function run(robust, optimizer)
    local result, x = with_design(single, {optimizer = optimizer, max_iterations = 60,
      projection = {beta = {2, 4, 8}, every = 15, robust = robust}})
    return worst(single, projected(x, 8, 0.75)), result
  end
  for _, optimizer in ipairs {"oc", "mma"} do
    local eroded, result = run(0.25, optimizer)
    assert(eroded < 0.7 * run(0, optimizer) and result.feasible)
    t.near(result.density:mean(), 0.999 * 0.4, 1e-3)
  end
end)

t.case("a finished checkpoint gives the same blueprint, and only that is left in memory", function()
  local before = t.live_bytes()
  collectgarbage "stop"
  do
    local options = {objective = "worst_compliance", projection = {beta = 2, robust = 0.2},
      checkpoint = {path = "finished.h5", resume = false}}
    local first = minimize(several, options)
    options.checkpoint.resume = true
    local again = minimize(several, options)
    t.equal({again.density, again.value}, {first.density, first.value})
    first.density:free()
    again.density:free()
  end
  t.equal(gpuopt.memory().used, before)
  collectgarbage "restart"
end)

t.case("thresholds outside 0 to 1 are refused", function()
  t.fails("invalid", "robust is 0.4, which gives thresholds of %-0.1 and 0.7", minimize, single,
    {projection = {beta = 1, threshold = 0.3, robust = 0.4}})
  t.fails("invalid", "robust is true", minimize, single, {projection = {beta = 1, robust = true}})
end)

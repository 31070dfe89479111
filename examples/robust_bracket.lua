-- A bracket for three uncertain loads that peak together. It minimizes the mean compliance in the worst 5% of
-- the scenarios (CVaR), at three solves an iteration however many those are, and is compared on fresh
-- scenarios with the bracket for the mean load. Leaves robust_bracket.png and mean_bracket.png.
--
--   gpuopt run examples/robust_bracket.lua [HEIGHT [SCENARIOS]]
--
-- The bracket is HEIGHT cells high (60 by default) and twice as long. SCENARIOS is 20,000.
local gpuopt = require "gpuopt"

local height = assert(math.tointeger(tonumber(arg[1] or 60)), "HEIGHT must be a whole number")
local scenario_count = assert(math.tointeger(tonumber(arg[2] or 20000)), "SCENARIOS must be a whole number")
assert(height >= 10 and scenario_count >= 20, "HEIGHT must be at least 10, and SCENARIOS at least 20")
local LEVEL = 0.95

local grid = gpuopt.grid {cells = {2 * height, height}, size = {2, 1}, dtype = "f64"}
local wall, eye, hook = {{where = {x = 0}}}, {x = 2, y = {0.45, 0.55}}, {x = {0.95, 1.05}, y = 0}
local mean_loads = {
  {where = eye, force = {1, 0.5}}, -- two cables
  {where = eye, force = {1, -0.6}},
  {where = hook, force = {0, -0.5}},
}

---Scenarios x loads: how many times its mean each load is. Gumbel's copula ties their upper tails.
---@param seed integer
---@return gpuopt.Array
local function draw_factors(seed)
  local model = gpuopt.copula.multivariate {family = "gumbel", dimension = #mean_loads, theta = 1.5}
  return gpuopt.map(function(u) return -math.log(1 - u) end, model:sample(scenario_count, {seed = seed}))
end

---The load with the factors a has the compliance a.C.a, where C holds the cases' mutual compliances. So the
---CVaR is the sum of C[i][j] times the mean of a[i] a[j] over the worst scenarios, and likewise its gradient.
---@param state gpuopt.State
---@param factors gpuopt.Array
---@return number cvar
---@return gpuopt.Array gradient
local function risk_of(state, factors)
  local cases, C = state.cases, {}
  for i, case in ipairs(cases) do
    C[i] = {}
    for j, other in ipairs(cases) do C[i][j] = case:mutual_compliance(other, {gradient = false}) end
  end
  local compliances = (factors:matmul(C) * factors):sum {axis = 2}
  local edge = compliances:quantile(LEVEL)
  local worst = gpuopt.map(function(compliance) return compliance >= edge end, compliances)
  local shares, gradient = worst / worst:sum(), grid:field()
  for i, case in ipairs(cases) do
    local moments = (shares * factors:column(i)):matmul(factors)
    for j = 1, i do
      local slopes <close> = select(2, case:mutual_compliance(cases[j]))
      local weight = (i == j and 1 or 2) * moments:get(j)
      gpuopt.map(function(sum, slope) return sum + weight * slope end, gradient, slopes, {out = gradient})
    end
  end
  return shares:dot(compliances), gradient
end

local load_cases = {}
for i, load in ipairs(mean_loads) do load_cases[i] = {loads = {load}} end
local uncertain = gpuopt.topopt.problem {grid = grid, supports = wall, load_cases = load_cases}
local certain = gpuopt.topopt.problem {grid = grid, supports = wall, loads = mean_loads}
local training, fresh = draw_factors(1), draw_factors(2)

---@param name string
---@param problem gpuopt.Problem
---@param objective "compliance"|function
local function design(name, problem, objective)
  local result = gpuopt.topopt.minimize {
    problem = problem, objective = objective, volume_fraction = 0.3, filter_radius = 2 / height,
  }
  assert(result.reason ~= "interrupted", "interrupted")
  local density = result.density
  print(("%-7s compliance %.2f under the mean load, 95%% CVaR %.1f on fresh scenarios"):format(
    name .. ":", certain:solve(density):compliance(), (risk_of(uncertain:solve(density), fresh))))
  gpuopt.io.write_png(name .. "_bracket.png", density)
end

design("mean", certain, "compliance")
design("robust", uncertain, function(state) return risk_of(state, training) end)

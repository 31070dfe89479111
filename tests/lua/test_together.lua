-- runs: cpu:1 cuda:1 slow
-- The examples that join the solvers, at small sizes.
local gpuopt, t = require "gpuopt", require "harness"

local function run_example(name, arguments, ranks)
  local path = t.quote(t.source("examples/" .. name))
  local run = t.gpuopt(("run %s %s"):format(path, arguments), {ranks = ranks})
  t.equal(run.code, 0, run.err)
  return run.out
end

---Runs an example in this process. Gives its output, and the options and result of each call of `minimize`.
local function watch_example(name, arguments, module)
  local lines, calls, minimize = {}, {}, module.minimize
  function module.minimize(options)
    local call = {options = options, result = minimize(options)}
    calls[#calls + 1] = call
    return call.result
  end
  local globals = {arg = arguments, print = function(line) lines[#lines + 1] = line end}
  local example = assert(loadfile(t.source("examples/" .. name), "t", setmetatable(globals, {__index = _G})))
  local succeeded, why = pcall(example)
  module.minimize = minimize
  assert(succeeded, why)
  return table.concat(lines, "\n"), calls
end

-- From: python3 portfolio_reference.py build/gpuopt 1000 15 4
local EQUAL_WEIGHTS, LEAST_CVAR = 1.406865, {[15] = 1.255729, [4] = 1.319252}

for _, holdings in ipairs {15, 4} do
  t.case(("a portfolio of %d holdings is within 0.5%% of the exact optimum"):format(holdings), function()
    local out = run_example("portfolio_cvar.lua", "1000 " .. holdings)
    local cvar, equal = out:match "CVaR (%S+)%%, and (%S+)%%"
    t.near(tonumber(equal), EQUAL_WEIGHTS, 1e-4, "the CVaR of equal weights, which marks the scenarios,")
    local excess = tonumber(cvar) / LEAST_CVAR[holdings] - 1
    assert(excess > -1e-4 and excess < 0.005, out)
    local total = 0
    for percent in out:gmatch "%a%d +([%d.]+)%%\n" do total = total + tonumber(percent) end
    t.near(total, 100, 0.005 * holdings)
    assert(t.count(out, "%%\n") <= holdings, out)
  end)
end

t.case("the robust bracket has the right CVaR and gradient, and wins on fresh scenarios", function()
  local out, calls = watch_example("robust_bracket.lua", {"20", "200"}, gpuopt.topopt)
  local function figure(name, which) return tonumber(out:match(name .. ":[^\n]-" .. which .. " (%S+)")) end
  assert(figure("robust", "CVaR") < 0.5 * figure("mean", "CVaR"), out)
  assert(figure("mean", "compliance") < figure("robust", "compliance"), out)

  local problem, objective = calls[2].options.problem, calls[2].options.objective
  local grid, exactly = problem.grid, {tolerance = 1e-11}
  local density = grid:field(function(x, y) return 0.6 + 0.3 * math.sin(7 * x + 11 * y * y) end)
  local state = problem:solve(density, exactly)
  local cvar, gradient = objective(state)

  local K, compliances = problem:operator(density), {}
  local model = gpuopt.copula.multivariate {family = "gumbel", dimension = 3, theta = 1.5}
  for s, draw in ipairs(model:sample(200):totable()) do
    local u = grid:node_field()
    for i, case in ipairs(state.cases) do u = u - case.u * math.log(1 - draw[i]) end
    compliances[s] = u:dot(K:apply(u))
  end
  t.near(cvar / gpuopt.array(compliances):tail_mean(0.95), 1, 1e-8)

  for wave = 1, 3 do
    local step = grid:field(function(x, y) return 1e-5 * math.cos(wave * (3 * x - 5 * y)) end)
    local above, below = objective(problem:solve(density + step, exactly)),
      objective(problem:solve(density - step, exactly))
    t.near((above - below) / (2 * gradient:dot(step)), 1, 1e-5)
  end
end)

t.case("the piers stand where a search of all places puts them, on any number of ranks", function()
  local out, calls = watch_example("support_positions.lua", {"4", "60"}, gpuopt.de)
  local options, least = calls[1].options, math.huge
  for left = options.bounds[1][1], options.bounds[1][2] do
    for right = options.bounds[2][1], options.bounds[2][2] do
      least = math.min(least, options.objective {left, right})
    end
  end
  t.near(calls[1].result.value / least, 1, 1e-9)
  t.equal(run_example("support_positions.lua", "4 60", 2):match "[^\n]*", out:match "[^\n]*")
end)

t.case("the mixture's fit is as much likelier than the truth as chance allows", function()
  local out = run_example("copula_likelihood.lua", "1000")
  local function likelihood(name) return tonumber(out:match(name .. "[^\n]*likelihood (%S+)")) end
  local gain = likelihood "fitted" - likelihood "truth"
  assert(gain >= 0 and gain < 8.13, out) -- twice the gain is chi-squared with 3 degrees: 16.27 at 99.9%
  assert(likelihood "fitted" > likelihood "single", out)
end)

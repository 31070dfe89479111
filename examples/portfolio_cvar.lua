-- The portfolio of a few assets whose worst days cost least. A vine learns how the assets move together and
-- draws scenarios, and differential evolution minimizes their conditional value at risk (CVaR).
--
--   gpuopt run [--exec cuda] examples/portfolio_cvar.lua [SCENARIOS [HOLDINGS [RETURNS.csv]]]
--
-- By default there are 20,000 scenarios and at most 4 holdings. The file has a column of returns for each
-- asset, as 0.01 or 1%, and may have one of dates. Rows with a missing value are left out. Without a file,
-- the script makes up 15 assets and writes them to made_up_returns.csv.
local gpuopt = require "gpuopt"
local copula = gpuopt.copula

local scenario_count = assert(math.tointeger(tonumber(arg[1] or 20000)), "SCENARIOS must be a whole number")
local holdings = assert(math.tointeger(tonumber(arg[2] or 4)), "HOLDINGS must be a whole number")
assert(scenario_count >= 1 and holdings >= 1, "SCENARIOS and HOLDINGS must be at least 1")
local LEVEL = 0.95
local MOST_LOSSES = 1 << 25 -- held at once: 256 MiB

---Three sectors of five assets. Each asset crashes with its sector, and each sector with the market.
---@param path string
---@return string path
local function write_made_up_returns(path)
  local DAYS = 1000
  local sectors = copula.multivariate {family = "clayton", dimension = 3, theta = 0.4}:sample(DAYS):totable()
  local noise = gpuopt.random({DAYS, 15}, {seed = 2}):totable()
  local names, days, rows = {}, {}, {}
  for day = 1, DAYS do days[day], rows[day] = tostring(day), {} end
  for asset = 1, 15 do
    local sector, number = (asset - 1) // 5 + 1, (asset - 1) % 5 + 1
    names[asset] = ({"bank", "chip", "drug"})[sector] .. number
    local draws = {}
    for day = 1, DAYS do draws[day] = {sectors[day][sector], noise[day][asset]} end
    local link = copula.pair {family = "gumbel", rotation = 180, tau = 0.7 - 0.1 * number}
    for day, u in ipairs(link:hinv1(draws):totable()) do -- logistic returns
      rows[day][asset] = 0.0004 + 0.001 * (2 + sector + number) * math.log(u / (1 - u))
    end
  end
  gpuopt.io.write_csv(path, gpuopt.array(rows, {names = names, index = days}))
  return path
end

local path = arg[3] or write_made_up_returns "made_up_returns.csv"
local returns = gpuopt.io.read_csv(path, {missing = "drop"})
local rows, assets = table.unpack(returns.shape)
local names = returns.names or {}
print(("%d complete rows of %d assets"):format(rows, assets))
assert(rows >= 20, "the worst 5% of the returns need at least 20 complete rows")
for i = 1, assets do
  local column = returns:column(i)
  assert(column:min() >= -1 and column:mean() < 0.5,
    ("column %s does not look like returns, written as 0.01 or 1%%"):format(names[i] or i))
end

local families = {"indep", "gaussian", "student", "clayton", "gumbel", "frank"}
local vine = copula.fit_vine(copula.pseudo_obs(returns), {families = families, criterion = "bic"})
local losses = copula.quantiles(vine:sample(scenario_count), returns) * -100 -- in percent, on the device

---Holds the assets with the highest positive bids, in proportion to them.
---@param bids number[]
---@return number[] weights which add up to 1, or are NaN if no bid is positive
local function weights_of(bids)
  local order, weights, total = {}, {}, 0
  for i = 1, assets do order[i] = i end
  table.sort(order, function(i, j) return bids[i] > bids[j] end)
  for place, i in ipairs(order) do
    weights[i] = place <= holdings and math.max(0, bids[i]) or 0
    total = total + weights[i]
  end
  for i = 1, assets do weights[i] = weights[i] / total end
  return weights
end

---One product and one tail mean score as many members as MOST_LOSSES allows.
---@param members gpuopt.Array
---@return number[]
local function risks_of(members)
  local bids, risks, batch = members:totable(), {}, math.max(1, MOST_LOSSES // scenario_count)
  for first = 1, #bids, batch do
    local count = math.min(batch, #bids - first + 1)
    local flat = {}
    for k = 0, count - 1 do table.move(weights_of(bids[first + k]), 1, assets, k * assets + 1, flat) end
    local outcomes <close> = losses:matmul(gpuopt.array(flat, {exec = "cpu"}):reshape {assets, count})
    table.move(outcomes:tail_mean(LEVEL):totable(), 1, count, first, risks)
  end
  return risks
end

local bounds = {}
for i = 1, assets do bounds[i] = {-0.2, 1} end -- below 0, so that a weight of exactly 0 is easy to find
local result = gpuopt.de.minimize {
  batch_objective = risks_of,
  bounds = bounds,
  max_evaluations = 1000 * assets,
  parallel = "members",
  exec = "cpu", -- only the scoring is worth a GPU
}
assert(result.reason ~= "interrupted", "interrupted")

for i, weight in ipairs(weights_of(result.x)) do
  if weight > 0 then print(("%-12s %6.2f%%"):format(names[i] or i, 100 * weight)) end
end
print(("95%% CVaR %.5f%%, and %.5f%% with equal weights (%d scenarios on %s, %d evaluations)"):format(
  result.value, losses:matmul(gpuopt.full(assets, 1 / assets)):tail_mean(LEVEL), scenario_count,
  losses.device, result.evaluations))

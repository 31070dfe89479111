-- From prices to a fitted vine to the value at risk of a portfolio with equal weights.
--
--   gpuopt run examples/value_at_risk.lua [PRICES.csv [SCENARIOS]]      (200,000 scenarios by default)
--
-- The file has dates such as 2024-12-31 in its first column, and a column of prices for each asset. Without
-- one, the script makes up five assets that crash together, and writes them to prices.csv.
local gpuopt = require "gpuopt"
local copula = gpuopt.copula

local scenario_count = assert(math.tointeger(tonumber(arg[2] or 200000)), "SCENARIOS must be a whole number")

---@param day integer
---@return string
local function day_text(day) return tostring(os.date("!%Y-%m-%d", (18262 + day) * 86400)) end

---@param path string
---@return string path
local function write_made_up_prices(path)
  local market = copula.multivariate {family = "clayton", dimension = 5, theta = 1.2}
  local draws = market:sample(1000):totable()
  local prices, days = {{100, 100, 100, 100, 100}}, {day_text(0)}
  for day, draw in ipairs(draws) do
    prices[day + 1], days[day + 1] = {}, day_text(day)
    for asset, u in ipairs(draw) do -- logistic returns
      prices[day + 1][asset] = prices[day][asset] * (u / (1 - u)) ^ (0.004 + 0.001 * asset)
    end
  end
  local names = {"bank", "car", "chip", "drug", "oil"}
  gpuopt.io.write_csv(path, gpuopt.array(prices, {names = names, index = days}))
  return path
end

local prices = gpuopt.io.read_csv(arg[1] or write_made_up_prices "prices.csv", {index = 1, missing = "drop"})
local days, assets = table.unpack(prices.shape)
local dates = assert(prices.index)
local newest_first = dates[1] > dates[days]
for day, date in ipairs(dates) do
  assert(date:match "^%d%d%d%d%D?%d%d%D?%d%d", ("%q is no date such as 2024-12-31"):format(date))
  assert(day == 1 or (date < dates[day - 1]) == newest_first, date .. " is out of order; sort the rows")
end
local earlier, later = prices:slice {{1, days - 1}}, prices:slice {{2, days}}
local returns = (newest_first and earlier / later or later / earlier) - 1

local ranks = copula.pseudo_obs(returns)
local vine = copula.fit_vine(ranks, {criterion = "bic"})
print(vine)
vine:save "returns_vine.json"
gpuopt.io.write_pairs_png("returns_pairs.png", ranks)

---Prints the daily loss that is passed once in 100 days, and the mean loss on those days.
---@param name string
---@param scenarios gpuopt.Array
local function report(name, scenarios)
  local losses = scenarios:matmul(gpuopt.full(assets, -100 / assets))
  print(("%-12s 99%% VaR %.2f%%, CVaR %.2f%%"):format(name, losses:quantile(0.99), losses:tail_mean(0.99)))
end

print()
report("history", returns)
report("vine", copula.quantiles(vine:sample(scenario_count), returns))
report("gaussian", copula.quantiles(copula.fit(ranks, {family = "gaussian"}):sample(scenario_count), returns))

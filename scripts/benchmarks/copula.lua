-- Times a vine's log-density and sampling, and the selection of a vine for data on the copula scale.
--
--   gpuopt run --quiet scripts/benchmarks/copula.lua time MODEL.json DATA.csv
--   gpuopt run --quiet scripts/benchmarks/copula.lua draw MODEL.json DATA.csv      (writes a sample)
local gpuopt = require "gpuopt"
local copula = gpuopt.copula

-- As in copula_peers.py: the best of a few timings, each long enough to hide the cost of a call.
local TIMINGS, SECONDS = 3, 0.5

local task, model_path, data_path = ...
assert(data_path and (task == "time" or task == "draw"), "give time or draw, MODEL.json and DATA.csv")
local vine = copula.load(model_path)
if task == "draw" then return gpuopt.io.write_csv(data_path, vine:sample(vine.nobs)) end

---@param job fun(): gpuopt.Object
---@return number
local function seconds_of(job)
  local started = gpuopt.clock()
  local _ <close> = job()
  return gpuopt.clock() - started
end

---@param job fun(): gpuopt.Object
---@return number
local function least_seconds(job)
  local least = math.huge
  for _ = 1, TIMINGS do least = math.min(least, seconds_of(job)) end
  return least
end

local count = 4096
while count < 2 ^ 24 and seconds_of(function() return vine:sample(count) end) < SECONDS do
  count = 2 * count
end
local points <close> = vine:sample(count)

---@param name string
---@param job fun(): gpuopt.Object
local function print_rate(name, job)
  print(("  %-24s %9.3g points/s"):format(name, count / least_seconds(job)))
end

print(("gpuopt %s on %s"):format(gpuopt.version, points.device))
print_rate("log-density", function() return vine:log_pdf(points) end)
if points.device ~= "cpu" then
  local on_host <close> = points:to "cpu"
  print_rate("the same from the host", function() return vine:log_pdf(on_host) end)
end
print_rate("sampling", function() return vine:sample(count) end)

local data, aic = gpuopt.io.read_csv(data_path), 0
local seconds = least_seconds(function()
  local fitted = copula.fit_vine(data, {method = "mle", criterion = "aic"})
  aic = fitted.aic
  return fitted
end)
print(("  %-24s %9.3g s, AIC %.1f"):format("selection", seconds, aic))

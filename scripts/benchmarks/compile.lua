-- Seconds from de.new to the end of the first generation, for two large objectives. Set GPUOPT_CACHE to the
-- empty string, so that a GPU's kernels are really compiled.
local gpuopt = require "gpuopt"

---@param name string
---@param variables integer
---@param objective fun(x: number[]): number
local function time(name, variables, objective)
  local bounds = {}
  for i = 1, variables do bounds[i] = {-5, 5} end
  local started = gpuopt.clock()
  local de <close> = gpuopt.de.new {
    objective = objective, bounds = bounds, population = 32, compile = "require",
  }
  de:step(1)
  print(("compiling %-18s %.2f s"):format(name, gpuopt.clock() - started))
end

local rows = {}
for i = 1, 100000 do rows[i] = {t = i / 1e5, y = math.exp(-i / 1e5)} end
gpuopt.devices() -- starts the GPU, which is no part of compiling

time("1,000 variables", 1000, function(x)
  local sum = 0
  for i = 1, #x - 1 do sum = sum + 100 * (x[i + 1] - x[i] ^ 2) ^ 2 + (1 - x[i]) ^ 2 end
  return sum
end)

time("100,000 data rows", 2, function(x)
  local sum = 0
  for _, row in ipairs(rows) do sum = sum + (row.y - x[1] * math.exp(x[2] * row.t)) ^ 2 end
  return sum
end)

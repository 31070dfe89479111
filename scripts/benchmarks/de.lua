-- Prints the evaluations a second of rand/1/bin on Rastrigin's function, written as a plain Lua loop, in f64.
--
--   gpuopt run --quiet scripts/benchmarks/de.lua VARIABLES MEMBERS [ISLANDS]      (MEMBERS on each island)
local gpuopt = require "gpuopt"

-- As in de_peers.py: the best of a few timings, each long enough to hide the cost of a call.
local TIMINGS, SECONDS = 3, 0.5

---@param text string|integer|nil
---@return integer
local function count(text)
  return (assert(math.tointeger(tonumber(text)), "give VARIABLES MEMBERS [ISLANDS]"))
end

local function rastrigin(x)
  local sum = 10 * #x
  for i = 1, #x do sum = sum + x[i] ^ 2 - 10 * math.cos(2 * math.pi * x[i]) end
  return sum
end

local bounds = {}
for i = 1, count(arg[1]) do bounds[i] = {-5.12, 5.12} end

---Times a fresh run after its first two generations, which pay for compiling.
---@param generations integer
---@return number seconds
---@return number rate
local function time(generations)
  local de <close> = gpuopt.de.new {
    objective = rastrigin, bounds = bounds, compile = "require", dtype = "f64",
    algorithm = "rand1bin", mutation = 0.5, crossover = 0.9,
    population = count(arg[2]), islands = count(arg[3] or 1), max_generations = 1e9,
  }
  de:step(2)
  local before = de:result().evaluations
  gpuopt.comm:barrier()
  local started = gpuopt.clock()
  de:step(generations)
  local seconds = gpuopt.comm:allreduce(gpuopt.clock() - started, "max")
  assert(not de:done(), "the run ended before the timing did")
  return seconds, (de:result().evaluations - before) / seconds
end

local generations, best = 8, 0
while time(generations) < SECONDS do generations = 2 * generations end
for _ = 1, TIMINGS do best = math.max(best, (select(2, time(generations)))) end
print(("%.6g"):format(best))

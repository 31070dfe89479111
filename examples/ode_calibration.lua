-- Finds the four rates of a predator-prey model from counts of both species. The whole simulation, RK4 with
-- its loops, helpers and tables, is plain Lua, and is compiled for the CPU or the GPU.
--
--   gpuopt run examples/ode_calibration.lua [EVALUATIONS]      (20,000 by default)
local gpuopt = require "gpuopt"

local evaluations = assert(tonumber(arg[1] or 20000), "EVALUATIONS must be a number")
local NAMES = {"birth", "predation", "death", "conversion"}
local TRUE_RATES = {1.1, 0.04, 0.4, 0.01}
local PREY, PREDATORS = 30.0, 10.0 -- at the start
local COUNTS, STEPS_BETWEEN_COUNTS, DT = 24, 4, 0.125

---The Lotka-Volterra equations.
local function slope(rates, y)
  local birth, predation, death, conversion = table.unpack(rates)
  return {(birth - predation * y[2]) * y[1], (conversion * y[1] - death) * y[2]}
end

local function moved(y, k, h) return {y[1] + h * k[1], y[2] + h * k[2]} end

---Advances `y`, in place, to the time of the next count.
local function advance(rates, y)
  for _ = 1, STEPS_BETWEEN_COUNTS do
    local k1 = slope(rates, y)
    local k2 = slope(rates, moved(y, k1, DT / 2))
    local k3 = slope(rates, moved(y, k2, DT / 2))
    local k4 = slope(rates, moved(y, k3, DT))
    for i = 1, 2 do y[i] = y[i] + DT / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) end
  end
end

-- Stands in for measurements: the true model, with each count off by up to 2%.
local counts = {}
do
  local y = {PREY, PREDATORS}
  for i = 1, COUNTS do
    advance(TRUE_RATES, y)
    counts[i] = {y[1] * (1 + 0.02 * math.sin(i * i)), y[2] * (1 + 0.02 * math.cos(i * i))}
  end
end

---The root mean square of the relative errors. Where the simulation blows up it is NaN, which ranks worst.
local function misfit(rates)
  local y, sum = {PREY, PREDATORS}, 0.0
  for _, count in ipairs(counts) do
    advance(rates, y)
    sum = sum + math.log(y[1] / count[1]) ^ 2 + math.log(y[2] / count[2]) ^ 2
  end
  return math.sqrt(sum / (2 * #counts))
end

local fast, slow = {0.05, 5, scale = "log"}, {1e-3, 1, scale = "log"}
local result = gpuopt.de.minimize {
  objective = misfit,
  bounds = {fast, slow, fast, slow},
  max_evaluations = evaluations,
  compile = "require",
}

print(("misfit %.4f after %d simulations on %s"):format(result.value, result.evaluations, result.device))
for i, name in ipairs(NAMES) do print(("%-10s %.5f  (truly %g)"):format(name, result.x[i], TRUE_RATES[i])) end

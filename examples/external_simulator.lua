-- Optimizes through another program: the launch speed and angle that land a ball 50 m away with the least
-- energy, against air drag. The ranks share each generation's runs, and find the same answer however many
-- they are.
--
--   mpiexec -n 4 gpuopt run examples/external_simulator.lua [RUNS]      (300 by default)
local gpuopt = require "gpuopt"

local runs = assert(tonumber(arg[1] or 300), "RUNS must be a number")
local DISTANCE = 50

-- Stands in for a real simulator. Like one, it fails on some inputs.
local SIMULATOR = [[LC_ALL=C awk -v speed=%.17g -v degrees=%.17g 'BEGIN {
  if (degrees > 75) exit 1
  angle = degrees * atan2(1, 1) / 45; u = speed * cos(angle); v = speed * sin(angle); dt = 0.01
  do {
    drag = 0.005 * sqrt(u * u + v * v); u -= dt * drag * u; v -= dt * (drag * v + 9.81)
    x += dt * u; y += dt * v
  } while (y > 0)
  printf "%%.12g\n", x - y * u / v
}']]

---@return number metres
local function simulate(speed, degrees)
  local process = assert(io.popen(SIMULATOR:format(speed, degrees)))
  local range = process:read "n"
  if not (process:close() and range) then error(("the simulator failed at %.1f degrees"):format(degrees)) end
  return range
end

local result = gpuopt.de.minimize {
  bounds = {{10, 50}, {10, 85}},
  -- One run gives both the value and the constraint.
  evaluate = function(x) return x[1] ^ 2 / 2, {DISTANCE - simulate(x[1], x[2])} end,
  max_evaluations = runs,
  population = 12,
  parallel = "members",
  on_error = "reject",
  compile = false,
}
assert(result.feasible, "no throw went far enough; allow more runs")

print(("%.3f m/s at %.1f degrees, after %d runs of which %d failed"):format(
  result.x[1], result.x[2], result.evaluations, result.stats.non_finite))

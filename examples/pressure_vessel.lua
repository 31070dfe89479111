-- The cheapest cylindrical pressure vessel with hemispherical heads (Sandgren 1990): a design with
-- constraints, and with plate that comes only in sixteenths of an inch. The least cost is 6059.714.
--
--   gpuopt run examples/pressure_vessel.lua [EVALUATIONS]      (50,000 by default)
local gpuopt = require "gpuopt"

local evaluations = assert(tonumber(arg[1] or 50000), "EVALUATIONS must be a number")
local GAUGE, VOLUME = 1 / 16, 750 * 12 ^ 3 -- inches; cubic inches

---The thicknesses of the shell and the heads, the inner radius, and the cylinder's length.
local function dimensions(x) return GAUGE * x[1], GAUGE * x[2], x[3], x[4] end

local result = gpuopt.de.minimize {
  bounds = {{1, 99}, {1, 99}, {10, 200}, {10, 200}},
  integer = {1, 2},
  objective = function(x) -- material, forming and welding
    local shell, head, radius, length = dimensions(x)
    return 0.6224 * shell * radius * length + 1.7781 * head * radius ^ 2
      + 3.1661 * shell ^ 2 * length + 19.84 * shell ^ 2 * radius
  end,
  constraints = function(x) -- each at most 0, and of about the same scale
    local shell, head, radius, length = dimensions(x)
    local volume = math.pi * radius ^ 2 * (length + 4 / 3 * radius)
    return {0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / VOLUME}
  end,
  max_evaluations = evaluations,
}
assert(result.feasible, "no design met the constraints; allow more evaluations")

print(("cost %.3f after %d evaluations on %s"):format(result.value, result.evaluations, result.device))
print(("shell %.4f, heads %.4f, radius %.4f, length %.4f inches"):format(dimensions(result.x)))

-- An L-shaped bracket, hung from its top and pulled down at the tip of its arm. The stiffest design has a
-- square inner corner, where the stress peaks. A design lightened while it keeps to 80% of that peak draws
-- back from the corner and rounds it. Leaves l_bracket_stiffest.png and l_bracket.png.
--
--   gpuopt run examples/l_bracket.lua [CELLS]
--
-- CELLS, along each side, is a multiple of 5 from 40 on, and 100 by default. The curve needs 60 or more.
local gpuopt = require "gpuopt"

local n = math.tointeger(tonumber(arg[1] or 100))
if not n or n < 40 or n % 5 ~= 0 or arg[2] then
  if gpuopt.rank == 0 then io.stderr:write "usage: l_bracket.lua [CELLS], a multiple of 5 from 40 on\n" end
  os.exit(2)
end

local problem = gpuopt.topopt.problem {
  grid = gpuopt.grid {cells = {n, n}, size = {100, 100}},
  xmin = 1e-6, -- or void would help to carry the faint first design
  supports = {{where = {x = {0, 40}, y = 100}}},
  -- Spread over a solid pad, since the stress under a point load would be the peak.
  loads = {{where = {x = {95, 100}, y = 40}, force = {0, -1}}},
  passive = {
    {where = {x = {40, 100}, y = {40, 100}}, value = 0},
    {where = {x = {95, 100}, y = {35, 40}}, value = 1},
  },
}

---Optimizes, draws and reports a design, and gives its peak stress.
local function design(name, picture, options)
  options.problem, options.filter_radius = problem, 2 * 100 / n
  options.projection = {beta = {4, 8}, every = 100}
  local result = gpuopt.topopt.minimize(options)
  local state <close> = problem:solve(result.density)
  local peak = state:von_mises {relaxed = true}:max()
  gpuopt.io.write_png(picture, result.density, {width = 500})
  print(("%s: peak stress %.4f at volume %.4f, %s; wrote %s"):format(
    name, peak, result.volume, result.feasible and "feasible" or "not feasible", picture))
  return peak
end

local max = 0.8 * design("stiffest", "l_bracket_stiffest.png", {volume_fraction = 0.45})
design("limited", "l_bracket.png", {
  objective = "volume",
  constraints = {{kind = "stress", max = max, tolerance = 0.01 * max}},
  -- A faint design grows its members clear of the corner. A solid one is whittled down, and stays against it.
  initial = 0.22,
})

-- The right half of an MBB beam, made crisp by a projection: once freely, and once to be printed upwards
-- without supports. Leaves mbb_free.png and mbb_printable.png.
--
--   gpuopt run examples/mbb.lua [HEIGHT]
--
-- HEIGHT is in cells, 10 or more, and 40 by default. The half is three times as long.
local gpuopt = require "gpuopt"

local ny = math.tointeger(tonumber(arg[1] or 40))
if not ny or ny < 10 or arg[2] then
  if gpuopt.rank == 0 then io.stderr:write "usage: mbb.lua [HEIGHT], of 10 cells or more\n" end
  os.exit(2)
end

local problem = gpuopt.topopt.problem {
  grid = gpuopt.grid {cells = {3 * ny, ny}},
  supports = {{where = {x = 0}, dofs = "x"}, {where = {x = 3 * ny, y = 0}, dofs = "y"}},
  loads = {{where = {x = 0, y = ny}, force = {0, -1}}},
}

local function design(name, overhang)
  local result = gpuopt.topopt.minimize {
    problem = problem, volume_fraction = 0.5, filter_radius = math.max(1.5, ny / 10),
    projection = {beta = {1, 2, 4, 8}, every = 25}, overhang = overhang,
  }
  local picture = ("mbb_%s.png"):format(name)
  gpuopt.io.write_png(picture, result.density)
  print(("%s: compliance %.5g at volume %.4f; wrote %s"):format(name, result.value, result.volume, picture))
end

design "free"
design("printable", {direction = "+y"})

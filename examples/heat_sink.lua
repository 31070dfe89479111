-- A plate that is heated all over and cooled at a short stretch of one edge. A good conductor may fill 30% of
-- it, and grows into a tree. Leaves heat_sink.png and heat_sink.vtkhdf.
--
--   gpuopt run examples/heat_sink.lua [CELLS]
--
-- CELLS is along a side, 20 or more, and 300 by default.
local gpuopt = require "gpuopt"

local n = math.tointeger(tonumber(arg[1] or 300))
if not n or n < 20 or arg[2] then
  if gpuopt.rank == 0 then io.stderr:write "usage: heat_sink.lua [CELLS], of 20 or more\n" end
  os.exit(2)
end

local SIDE, AMBIENT = 0.1, 293
local problem = gpuopt.topopt.problem {
  grid = gpuopt.grid {cells = {n, n}, size = {SIDE, SIDE}},
  physics = "heat", material = {conductivity = 400}, xmin = 1e-3, -- copper in a polymer
  source = 1e6,
  convection = {{where = {x = {0.4 * SIDE, 0.6 * SIDE}, y = 0}, coefficient = 5e4, ambient = AMBIENT}},
}

local function peak(density) return problem:solve(density).u:max() - AMBIENT end

local result = gpuopt.topopt.minimize {
  problem = problem, volume_fraction = 0.3, filter_radius = 2 * SIDE / n, projection = {beta = {1, 2, 4}},
}
gpuopt.io.write_png("heat_sink.png", result.density)
gpuopt.io.write_vtk("heat_sink.vtkhdf",
  {density = result.density, temperature = problem:solve(result.density).u})
print(("the hottest point is %.1f K above the coolant, and %.1f K for the uniform start; wrote heat_sink.png")
  :format(peak(result.density), peak(problem.grid:field(0.3))))

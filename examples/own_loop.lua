-- Half of the 2D MBB beam, with the optimization loop written out from the parts that topopt.minimize uses.
-- Start here for an objective or a schedule of your own. Leaves mbb.png.
--
--   gpuopt run examples/own_loop.lua [HEIGHT [ITERATIONS]]
--
-- The beam is HEIGHT cells high (40 by default) and three times as long. ITERATIONS is 100.
local gpuopt = require "gpuopt"

local height = assert(tonumber(arg[1] or 40), "HEIGHT must be a number")
local iterations = assert(tonumber(arg[2] or 100), "ITERATIONS must be a number")
local length, volume_fraction = 3 * height, 0.5

local grid = gpuopt.grid {cells = {length, height}, dtype = "f64"}
local problem = gpuopt.topopt.problem {
  grid = grid,
  xmin = 1e-9, -- the stiffness of void
  supports = {
    {where = {x = 0}, dofs = "x"}, -- the plane of symmetry
    {where = {x = length, y = 0}, dofs = "y"}, -- a roller
  },
  loads = {{where = {x = 0, y = height}, force = {0, -1}}},
}
local filter = gpuopt.filter(grid, {radius = 0.12 * height})

local x = grid:field(volume_fraction)
local density, gradient = grid:field(), grid:field()
local volume_gradient = filter:transpose(grid:field(1 / #x))
local oc = gpuopt.oc {x = x, move = 0.2}

-- Passing `state` and the output fields back in makes each iteration work in place.
local state
for iteration = 1, iterations do
  filter:apply(x, density)
  state = problem:solve(density, {state = state, tolerance = 1e-4})
  local compliance, volume = state:compliance {out = gradient}, density:mean()
  filter:transpose(gradient, gradient)
  local change = oc:step(x, compliance, gradient, {volume - volume_fraction}, {volume_gradient})

  print(("%4d  compliance %9.4f  volume %.4f  change %.3f"):format(iteration, compliance, volume, change))
  if change <= 0.01 or gpuopt.stop_requested() then break end
end

gpuopt.io.write_png("mbb.png", density)
print "wrote mbb.png"

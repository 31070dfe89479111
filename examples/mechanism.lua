-- A compliant inverter, as a loop of the script's own: pushing its left end in pulls its right end back.
-- The grid is the half below the line of symmetry. Leaves mechanism.png.
--
--   gpuopt run examples/mechanism.lua [HEIGHT [ITERATIONS]]
--
-- The half is HEIGHT cells high (40 by default) and twice as long. ITERATIONS is 120.
local gpuopt = require "gpuopt"

local height = assert(math.tointeger(tonumber(arg[1] or 40)), "HEIGHT must be a whole number")
local iterations = assert(tonumber(arg[2] or 120), "ITERATIONS must be a number")
local length, volume_fraction = 2 * height, 0.3

local grid = gpuopt.grid {cells = {length, height}, dtype = "f64"}
local problem = gpuopt.topopt.problem {
  grid = grid,
  supports = {
    {where = {y = height}, dofs = "y"}, -- the line of symmetry
    {where = {x = 0, y = {0, height / 20}}}, -- the frame
    {where = {x = 0, y = height}, dofs = "x", value = 1}, -- the input's stroke
  },
  loads = {{where = {x = length, y = height}, force = {0.0002, 0}}}, -- what resists the output
}
local filter = gpuopt.filter(grid, {radius = 0.06 * height})

-- The objective is the output's displacement along x, so its derivative by u is 1 there.
local output = grid:node_field()
output:set(length + 1, height + 1, 1, 1)

local x = grid:field(volume_fraction)
local density, gradient = grid:field(), grid:field()
local volume_gradient = filter:transpose(grid:field(1 / #x))
local mma = gpuopt.mma {x = x, move = 0.1}

local state, travel
for _ = 1, iterations do
  state = problem:solve(filter:apply(x, density), {state = state, tolerance = 1e-5})
  travel = state.u:dot(output)
  filter:transpose(state:gradient(output, {out = gradient}), gradient)
  local change = mma:step(x, travel, gradient, {density:mean() - volume_fraction}, {volume_gradient})
  if change <= 0.002 or gpuopt.stop_requested() then break end
end

gpuopt.io.write_png("mechanism.png", density)
print(("the output moves by %.3f for an input of 1, at volume %.3f"):format(travel, density:mean()))

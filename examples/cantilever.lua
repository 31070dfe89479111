-- A 3D cantilever: clamped at one end, pulled down along the lower edge of the other, and as stiff as 12% of
-- the material allows. Leaves cantilever.png and, for ParaView, cantilever.vtkhdf.
--
--   gpuopt run examples/cantilever.lua [CELLS [ITERATIONS [CHECKPOINT]]]
--
-- CELLS is 128x64x64 by default; a single number N stands for N x N/2 x N/2. ITERATIONS is 50.
-- With a CHECKPOINT such as run.h5, the same command takes up a run that was stopped or killed.
local gpuopt = require "gpuopt"

local function parse_cells(text)
  local length = text:match "^%d+$" and tonumber(text)
  if length then return length, (length + 1) // 2, (length + 1) // 2 end
  local nx, ny, nz = text:match "^(%d+)x(%d+)x(%d+)$"
  return tonumber(nx), tonumber(ny), tonumber(nz)
end

local nx, ny, nz = parse_cells(arg[1] or "128x64x64")
local iterations = tonumber(arg[2] or 50)
if not nx or not iterations or arg[4] then
  if gpuopt.rank == 0 then io.stderr:write "usage: cantilever.lua [128x64x64 [ITERATIONS [run.h5]]]\n" end
  os.exit(2)
end

local grid = gpuopt.grid {cells = {nx, ny, nz}}

local problem = gpuopt.topopt.problem {
  grid = grid,
  material = {E = 1, nu = 0.3},
  supports = {{where = {x = 0}, dofs = "xyz"}},
  loads = {{where = {x = nx, z = 0}, force = {0, 0, -1}}},
}

local result = gpuopt.topopt.minimize {
  problem = problem,
  volume_fraction = 0.12,
  filter_radius = 2.5,
  max_iterations = iterations,
  checkpoint = arg[3] and {path = arg[3], every = 10},
}

print(("compliance %.6g at volume %.4f after %d iterations (%s)"):format(
  result.value, result.volume, result.iterations, result.reason))

local state <close> = problem:solve(result.density)
gpuopt.io.write_vtk("cantilever.vtkhdf", {density = result.density, displacement = state.u})
gpuopt.io.write_png("cantilever.png", result.density)
print "wrote cantilever.vtkhdf and cantilever.png"

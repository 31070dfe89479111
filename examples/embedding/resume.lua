-- The script of resume.sh: a cantilever that exits with 75 when it has been stopped before its end.
--
--   gpuopt run resume.lua [HEIGHT [ITERATIONS]]
local gpuopt = require "gpuopt"

local UNFINISHED = 75
local height, iterations = tonumber(arg[1] or 256), tonumber(arg[2] or 200)

-- Tasks that MPI has not joined would each do the whole run, on the same files.
local tasks = tonumber(os.getenv "SLURM_NTASKS" or gpuopt.ranks)
assert(tasks == gpuopt.ranks, "the tasks do not form one MPI job; set SLURM_MPI_TYPE, as to pmi2")

local result = gpuopt.topopt.minimize {
  problem = gpuopt.topopt.problem {
    grid = gpuopt.grid {cells = {2 * height, height, height}},
    supports = {{where = {x = 0}, dofs = "xyz"}},
    loads = {{where = {x = 2 * height, z = 0}, force = {0, 0, -1}}},
  },
  volume_fraction = 0.12,
  filter_radius = 2.5,
  max_iterations = iterations,
  checkpoint = "resume.h5",
}
print(("compliance %.17g after %d iterations (%s)"):format(result.value, result.iterations, result.reason))
if result.reason == "interrupted" then os.exit(UNFINISHED) end
gpuopt.io.write_vtk("resume.vtkhdf", {density = result.density})

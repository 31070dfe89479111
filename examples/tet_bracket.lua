-- A steel arm on a mesh of tetrahedra from Gmsh: two bolts hold it, and a pin pulls its eye down or sideways.
-- Units are mm and N. Leaves tet_bracket.vtu and tet_bracket.png.
--
--   gpuopt run examples/tet_bracket.lua [ITERATIONS [MESH.msh]]
--
-- ITERATIONS is 30 by default. The default mesh is coarse; tet_bracket.geo says how to make a finer one.
local gpuopt = require "gpuopt"

local iterations = assert(tonumber(arg[1] or 30), "ITERATIONS must be a number")
local mesh = gpuopt.mesh {path = arg[2] or arg[0]:gsub("[^/]*$", "tet_bracket.msh", 1)}

---Solid material around a hole.
---@param x number
---@param z number
---@param radius number
---@return table
local function boss(x, z, radius)
  return {where = {cylinder = {from = {x, -12, z}, to = {x, 12, z}, radius = radius}}, value = 1}
end

-- "bolts" and "eye" are the holes' walls, which the .geo file names as physical surfaces.
local problem = gpuopt.topopt.problem {
  grid = mesh, material = {E = 210e3, nu = 0.3},
  supports = {{where = "bolts"}},
  passive = {boss(110, 0, 10), boss(12, 25, 8), boss(12, -25, 8)},
  load_cases = {
    {loads = {{where = "eye", force = {0, 0, -5000}}}},
    {loads = {{where = "eye", force = {0, 500, 0}}}},
  },
}
local result = gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.3, max_iterations = iterations}
print(("%d tetrahedra: compliance %.1f N mm, from %.1f, at volume %.3f"):format(
  mesh.cells[1], result.value, result.history[1].value, result.volume))

local down = problem:solve(result.density).cases[1]
gpuopt.io.write_vtk("tet_bracket.vtu",
  {density = result.density, displacement = down.u, stress = down:von_mises {relaxed = true}})
gpuopt.io.write_png("tet_bracket.png", result.density)

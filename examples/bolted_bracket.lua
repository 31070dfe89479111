-- A steel bracket from STL to STL: four bolts hold it, and a pin loads it in four ways. Units are mm and N.
-- Leaves bracket.stl and bracket.png.
--
--   gpuopt run examples/bolted_bracket.lua [CELL_SIZE [ITERATIONS [SPACE.stl]]]
--
-- Cells are 2.5 mm by default, and ITERATIONS is 40. Without a design space of yours, which must hold the
-- bolts and the pin, it writes one to space.stl.
local gpuopt = require "gpuopt"

local spacing = assert(tonumber(arg[1] or 2.5), "CELL_SIZE must be a number")
local iterations = assert(tonumber(arg[2] or 40), "ITERATIONS must be a number")

---A grid of cubes from `lower` to `upper`, or a little beyond.
---@param lower number[]
---@param upper number[]
---@return gpuopt.Grid
local function grid_between(lower, upper)
  local cells, size = {}, {}
  for axis = 1, 3 do
    cells[axis] = math.ceil((upper[axis] - lower[axis]) / spacing - 1e-3)
    size[axis] = cells[axis] * spacing
  end
  return gpuopt.grid {cells = cells, size = size, origin = lower}
end

local path = arg[3] or "space.stl"
if not arg[3] then -- stands in for a CAD program: a block with a sloping top
  local block = grid_between({-60, -40, 0}, {60, 40, 60})
  gpuopt.io.write_stl(path, block:field(function(x, _, z) return z < 60 - (10 - x) * 0.55 and 1 or 0 end))
end
local space = gpuopt.io.read_stl(path)
local grid = grid_between(space.lower, space.upper)

local function bolt(x, y, radius, top)
  return {cylinder = {from = {x, y, 0}, to = {x, y, top}, radius = radius}}
end

local function pin(radius, reach)
  return {cylinder = {from = {35, -reach, 45}, to = {35, reach, 45}, radius = radius}}
end

local supports, passive = {}, {{where = pin(13, 10), value = 1}, {where = pin(7, 40), value = 0}}
for _, at in ipairs {{-50, -30}, {-50, 30}, {50, -30}, {50, 30}} do
  local x, y = at[1], at[2]
  supports[#supports + 1] = {where = bolt(x, y, 7, 10)}
  passive[#passive + 1] = {where = bolt(x, y, 8, 60), value = 0} -- room for the head and a tool
  passive[#passive + 1] = {where = bolt(x, y, 10, 10), value = 1}
  passive[#passive + 1] = {where = bolt(x, y, 4.5, 10), value = 0}
end

-- The pin bears on the ring's solid wall, not on the void inside it.
local function wall(x, y, z)
  local radius = math.sqrt((x - 35)^2 + (z - 45)^2)
  return math.abs(y) <= 10 and radius >= 7 and radius <= 11
end

local problem = gpuopt.topopt.problem {
  grid = grid, domain = grid:voxelize(space), material = {E = 210e3, nu = 0.3},
  supports = supports, passive = passive,
  load_cases = {
    {loads = {{where = wall, force = {0, 0, 8000}}}},
    {loads = {{where = wall, force = {-8000, 0, 0}}}},
    {loads = {{where = wall, force = {0, 3000, 0}}}},
    {loads = {{where = wall, moment = {0, 0, 100e3}}}},
  },
}
local result = gpuopt.topopt.minimize {
  problem = problem, volume_fraction = 0.2, filter_radius = 1.8 * spacing, max_iterations = iterations,
}
local peak = problem:solve(result.density):von_mises {relaxed = true}:max()
print(("compliance %.1f N mm at volume %.3f, peak stress %.0f MPa"):format(result.value, result.volume, peak))
gpuopt.io.write_stl("bracket.stl", result.density)
gpuopt.io.write_png("bracket.png", result.density)

-- A cantilever of 2 x 1 x 1 on a mesh: the operator, a solve of the solid part, and design iterations.
--
--   gpuopt run --quiet scripts/benchmarks/mesh.lua [--solve] tet:1e6 hex:1e6 ...
--
-- Sizes must rise in memory, since the peak is the process's. --solve leaves out the design iterations.
local gpuopt = require "gpuopt"

local ITERATIONS = 10
-- The corners of each cell of a cube, by bits.
local CUBES = {
  hex = {{0, 1, 3, 2, 4, 5, 7, 6}},
  tet = {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7}, {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}},
}

---A matrix of function(row, column), both from 0.
---@param rows integer
---@param columns integer
---@param entry fun(row: number, column: number): number
---@return gpuopt.Array
local function matrix(rows, columns, entry)
  local grid <close> = gpuopt.grid {cells = {1024, rows * columns // 1024 + 1}, dtype = "f64", exec = "cpu"}
  local field <close> = grid:field(function(x, y)
    local index = x // 1 + 1024 * (y // 1)
    return entry(index % rows, index // rows % columns)
  end)
  local flat <close> = field:reshape {#field}
  local used <close> = flat:slice {{1, rows * columns}}
  return used:reshape {rows, columns}
end

---Cubes whose inner nodes are moved by up to a fifth of their side.
---@param cube integer[][]
---@param n integer cubes across
---@return gpuopt.Grid
local function block(cube, n)
  local row, parts = 2 * n + 1, #cube
  local nodes <close> = matrix(row * (n + 1) * (n + 1), 3, function(node, axis)
    local i = axis == 0 and node % row or axis == 1 and node // row % (n + 1) or node // (row * (n + 1))
    local inner = i > 0 and i < (axis == 0 and 2 * n or n)
    return (i + (inner and 0.2 * math.sin(node * (12.9 + axis)) or 0)) / n
  end)
  local cells <close> = matrix(2 * n * n * n * parts, #cube[1], function(cell, corner)
    local bits, at = cube[math.floor(cell % parts) + 1][math.floor(corner) + 1], cell // parts
    local i, j, k = at % (2 * n) + bits % 2, at // (2 * n) % n + bits // 2 % 2, at // (2 * n * n) + bits // 4
    return 1 + i + row * (j + (n + 1) * k)
  end)
  return gpuopt.mesh {nodes = nodes, cells = cells}
end

---@param body fun()
---@return number
local function seconds(body)
  local started = gpuopt.clock()
  body()
  return gpuopt.clock() - started
end

---@param shape string
---@param wanted number cells
---@param designs boolean
local function run(shape, wanted, designs)
  local mesh <close> = block(CUBES[shape], math.floor((wanted / 2 / #CUBES[shape]) ^ (1 / 3) + 0.5))
  local problem <close> = gpuopt.topopt.problem {grid = mesh, supports = {{where = {x = 0}}},
    loads = {{where = {x = 2, z = 0}, force = {0, 0, -1}}}}
  local solid <close> = mesh:field(1)
  local K, u, y = problem:operator(solid), mesh:node_field(), mesh:node_field()
  K:apply(u, y)
  local apply = seconds(function() for _ = 1, 5 do K:apply(u, y) end end) / 5
  local multigrid, info
  local setup = seconds(function() multigrid = gpuopt.multigrid(K) end)
  local rhs <close> = problem:rhs(solid)
  local solve = seconds(function() info = select(2, gpuopt.cg(K, rhs, {preconditioner = multigrid})) end)
  for _, object in ipairs {multigrid, K, u, y} do object:free() end
  local step, steps = 0, 0
  if designs then
    local history = gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.3,
      max_iterations = ITERATIONS}.history
    for i = 2, ITERATIONS do step, steps = step + history[i].seconds, steps + history[i].solver_iterations end
  end
  print(("%s %9d %-7s %9.3f %8.3f %8.3f %4d %9.3f %6.1f %7.0f"):format(shape, #solid, mesh.device,
    1e9 * apply / #solid, setup, solve, info.iterations, step / (ITERATIONS - 1), steps / (ITERATIONS - 1),
    gpuopt.memory().peak / #solid))
end

print "        cells device  K, ns/cell  setup s  solve s   CG  design s     CG  B/cell"
for _, word in ipairs(arg) do
  local shape, cells = word:match "^(%a+):(.*)$"
  assert(word == "--solve" or CUBES[shape] and tonumber(cells), "a mesh is written as tet:1e6 or hex:1e6")
  if shape then run(shape, tonumber(cells) or 0, arg[1] ~= "--solve") end
end

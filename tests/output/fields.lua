-- Writes the fields that check_fields.py reads back.
local gpuopt = require "gpuopt"

local function write(name, fields, bytes)
  for _, ending in ipairs{".vti", ".vtkhdf"} do
    gpuopt.io.write_vtk(name .. ending, fields, {bytes = bytes})
    gpuopt.io.write_vtk(name .. ".packed" .. ending, fields, {bytes = bytes, compress = true})
  end
end

-- No two axes can be swapped or mirrored without changing it.
local function formula(x, y, z)
  return math.sin(x) + 3 * y + x * y - 7 * (z or 0)
end

-- A node field whose component c at node n is n + c / 4, both counted from 0.
local function numbered(grid, cells, components)
  local nodes = (cells[1] + 1) * (cells[2] + 1) * ((cells[3] or 0) + 1)
  local rows = {}
  for node = 1, nodes do
    rows[node] = {}
    for component = 1, components do rows[node][component] = node - 1 + (component - 1) / 4 end
  end
  return grid:node_field(components, rows)
end

local function write_grid(name, options)
  local grid = gpuopt.grid(options)
  local density = grid:field(formula)
  write(name, {
    density = density,
    other_type = density:astype(options.dtype == "f32" and "f64" or "f32"),
    displacement = numbered(grid, options.cells, #options.cells),
    temperature = numbered(grid, options.cells, 1),
  })
end

for _, dtype in ipairs{"f32", "f64"} do
  write_grid("box_" .. dtype, {cells = {5, 4, 7}, size = {1, 2, 0.7}, origin = {-1, 0.1, 3}, dtype = dtype})
  write_grid("sheet_" .. dtype, {cells = {6, 5}, size = {2, 1}, origin = {10, -1 / 3}, dtype = dtype})
end
write_grid("wall", {cells = {4, 1, 3}, dtype = "f64"})
write_grid("column", {cells = {1, 3}, dtype = "f64"})

-- Larger than one piece of a stream, which then ends between planes, between rows and within a row.
write_grid("planes", {cells = {61, 50, 47}, dtype = "f32"})
write("rows", {density = gpuopt.grid{cells = {401, 333, 3}}:field(formula)})
write("long_rows", {density = gpuopt.grid{cells = {140001, 3}, size = {9, 1}}:field(formula)})

local small = gpuopt.grid{cells = {2, 3}}
write("names", {
  ["Dichte ρ 密度 🙂"] = small:field(1),
  ["<AppendedData> &amp; \"it's\""] = small:field(2),
  [" 100%s. "] = small:field(3),
})
gpuopt.io.write_vtk("slash.vti", {["N/mm²"] = small:field(4)})
write("not_finite", {density = small:field{0 / 0, math.huge, -math.huge, 0, 1, 2}})

-- Bytes beside exact values, in several blocks of which the last is short.
local ramp = gpuopt.grid{cells = {401, 333, 3}, dtype = "f32"}:field(function(x) return (x - 0.5) / 400 end)
write("bytes", {["a&b"] = ramp, exact = ramp, wide = ramp:astype "f64"}, {"a&b", "wide"})
write("byte_ends", {
  density = small:field{-0.0019, 0, 0.499, 0.5, 1, 1.0019},
  arrows = small:node_field(2, 0.2),
}, {"arrows", "density"})

-- A run that got to time 40, and was resumed from before time 20.
for _, ending in ipairs{".vti", ".vtkhdf"} do
  for run, times in ipairs{{0, 10, 20, 30, 40}, {20, 25}} do
    for _, time in ipairs(times) do
      local fields = {density = small:field(100 * run + time)}
      gpuopt.io.write_vtk('the "run"' .. ending .. ".series", fields, {time = time, compress = true})
    end
  end
end

-- Each rank writes a grid of its own: under its own name, all under one name, and one rank alone.
local own = gpuopt.grid{cells = {3, 2, 1}, comm = "self"}:field(gpuopt.rank)
write("own_" .. gpuopt.rank, {density = own})
write("contested", {density = own})
if gpuopt.rank == gpuopt.ranks - 1 then write("last", {density = own}) end

-- runs: cpu:1 cuda:1
local gpuopt, t = require "gpuopt", require "harness"

local tolerances = {f32 = 1e-6, f64 = 1e-13}

---Quadrilaterals or hexahedra between the planes at `place(index)` along each axis, x fastest.
local function box(cells, place, dtype)
  local nodes, elements, row, plane = {}, {}, cells[1] + 1, (cells[1] + 1) * (cells[2] + 1)
  for k = 0, cells[3] or 0 do
    for j = 0, cells[2] do
      for i = 0, cells[1] do
        local n = #nodes + 1
        nodes[n] = {place(i), place(j), cells[3] and place(k)}
        if i < cells[1] and j < cells[2] and k < (cells[3] or 1) then
          local cell = {n, n + 1, n + 1 + row, n + row}
          for corner = 1, cells[3] and 4 or 0 do cell[corner + 4] = cell[corner] + plane end
          elements[#elements + 1] = cell
        end
      end
    end
  end
  return gpuopt.mesh {nodes = nodes, cells = elements, dtype = dtype}, nodes, elements
end

local function noise(count)
  local values = {}
  for i = 1, count do values[i] = math.floor(i * i * 0.618 % 1 * 1024) / 1024 end
  return values
end

---The filter and its transpose on x, from every pair of cells.
local function by_pairs(nodes, elements, weight, radius, x)
  local centres, volumes, applied, transposed = {}, {}, {}, {}
  for i, cell in ipairs(elements) do
    local low, high = nodes[cell[1]], nodes[cell[#cell - 1]]
    centres[i], volumes[i], transposed[i] = {}, 1, 0
    for axis = 1, #low do
      centres[i][axis], volumes[i] = (low[axis] + high[axis]) / 2, volumes[i] * (high[axis] - low[axis])
    end
  end
  for i, own in ipairs(centres) do
    local row, sum = {}, 0
    for j, other in ipairs(centres) do
      local squared = 0
      for axis = 1, #own do squared = squared + ((own[axis] - other[axis]) / radius) ^ 2 end
      row[j] = squared < 1 and volumes[j] * weight(squared) or 0
      sum = sum + row[j]
    end
    applied[i] = 0
    for j, entry in ipairs(row) do
      applied[i], transposed[j] = applied[i] + entry / sum * x[j], transposed[j] + entry / sum * x[i]
    end
  end
  return applied, transposed
end

local function cone(squared) return 1 - math.sqrt(squared) end

t.case("a grid of voxels given as a mesh has the same cone filter", function()
  for dtype, tolerance in pairs(tolerances) do
    -- A long strip shows that f32 loses nothing far from the origin.
    for _, cells in ipairs {{13, 7}, {7, 6, 5}, {3000, 2}} do
      local grid = gpuopt.grid {cells = cells, dtype = dtype}
      local mesh = box(cells, function(i) return i end, dtype)
      local x = noise(mesh.cells[1])
      local voxels, filter = gpuopt.filter(grid, {radius = 2.3}), gpuopt.filter(mesh, {radius = 2.3})
      for _, method in ipairs {"apply", "transpose"} do
        local expected = voxels[method](voxels, grid:field(x)):gather():reshape {#x}
        t.near(filter[method](filter, mesh:field(x)), expected, dtype == "f64" and 1e-12 or tolerance)
      end
    end
  end
end)

t.case("both kinds match a sum over all pairs on graded meshes", function()
  for dtype, tolerance in pairs(tolerances) do
    for steepness, cells in pairs {[1.126] = {12, 9}, [0.978] = {6, 5, 4}} do
      local mesh, nodes, elements = box(cells, function(i) return 1.25 ^ i - 3 end, dtype)
      local x = noise(#elements)
      local function bell(squared) return math.exp(-steepness * squared) - math.exp(-steepness) end
      for kind, weight in pairs {cone = cone, gaussian = bell} do
        for _, radius in ipairs {1.4, 1e200} do
          local filter = gpuopt.filter(mesh, {radius = radius, kind = kind})
          local applied, transposed = by_pairs(nodes, elements, weight, radius, x)
          local field = mesh:field(x)
          t.near(filter:apply(field), applied, tolerance)
          t.near(filter:transpose(field, field), transposed, 4 * tolerance) -- its values reach 4
          t.equal(filter:apply(mesh:field(1)), mesh:field(1))
        end
      end
    end
  end
end)

t.case("the bins of a steeply graded mesh take little memory", function()
  local mesh, nodes, elements = box({12, 12}, function(i) return i < 11 and i or 1e4 ^ (i - 10) end, "f64")
  local x, before = noise(#elements), t.live_bytes()
  local filter = gpuopt.filter(mesh, {radius = 1.5})
  assert(t.live_bytes() - before < 200 * #elements)
  t.near(filter:apply(mesh:field(x)), (by_pairs(nodes, elements, cone, 1.5, x)), tolerances.f64)
end)

t.case("a NaN spreads no further than the radius", function()
  local mesh = box({9, 1}, function(i) return i end)
  local x = mesh:field(1)
  x:set(5, 0 / 0)
  for i, value in ipairs(gpuopt.filter(mesh, {radius = 1.9}):apply(x):totable()) do
    t.equal(value ~= value, math.abs(i - 5) <= 1)
  end
end)

t.case("a radius that reaches nothing warns, and one that reaches everything is refused", function()
  local result = t.script [[
    local gpuopt = require "gpuopt"
    local mesh = gpuopt.mesh {nodes = {{0, 0}, {1, 0}, {1, 1}, {0, 1}}, cells = {{1, 2, 3}, {1, 3, 4}}}
    gpuopt.filter(mesh, {radius = 0.5})
    print(table.unpack(gpuopt.filter(mesh, {radius = 1e-300}):apply(mesh:field {0.25, 1}):totable()))]]
  t.match(result.out, "0.25\t1")
  t.match(result.err, "radius 1e%-300 reaches no neighbour from 2 of 2 cells")
  t.equal(t.count(result.err, "no neighbour"), 1)
  local mesh = box({380, 380}, function(i) return i / 380 end)
  t.fails("invalid", "radius 1.5 has each cell search 144400 others", gpuopt.filter, mesh, {radius = 1.5})
end)

-- Writes fields of meshes, for check_meshes.py, and tries all else that takes a field.
local gpuopt, t = require "gpuopt", require "harness"

local kinds = "quad triangle hex tet mixed"
local splits = {
  quad = {{0, 1, 3, 2}}, triangle = {{0, 1, 3}, {0, 3, 2}}, hex = {{0, 1, 3, 2, 4, 5, 7, 6}},
  tet = {{0, 1, 3, 7}, {0, 3, 2, 7}, {0, 2, 6, 7}, {0, 6, 4, 7}, {0, 4, 5, 7}, {0, 5, 1, 7}},
  mixed = {{0, 1, 3, 2}}, -- with triangles in every other column
}

---The box from (10, 0, 0) to (16, 4, 3), sheared along x by `shear` times y.
local function box(kind, shear, dtype)
  local layers, nodes, cells = (kind == "hex" or kind == "tet") and 3 or nil, {}, {}
  for n = 0, 35 * ((layers or 0) + 1) - 1 do
    local i, j, k = n % 7, n // 7 % 5, n // 35
    nodes[n + 1] = {10 + i + shear * j, j, layers and k}
    local parts = kind == "mixed" and i % 2 == 1 and splits.triangle or splits[kind]
    for _, part in ipairs(i < 6 and j < 4 and k < 3 and parts or {}) do
      local cell = kind == "mixed" and {0, 0, 0, 0} or {}
      for c, bits in ipairs(part) do cell[c] = n + 1 + bits % 2 + bits // 2 % 2 * 7 + bits // 4 * 35 end
      cells[#cells + 1] = cell
    end
  end
  return gpuopt.mesh {nodes = nodes, cells = cells, dtype = dtype, comm = "self"}
end

local function hole(x, y) return not (x > 12 and x < 14 and y > 1 and y < 2) end

local function path(name) return gpuopt.rank == 0 and name or gpuopt.rank .. name end

t.case("fields go to .vtu", function()
  for kind in kinds:gmatch "%S+" do
    for name, dtype in pairs {plain = "f64", packed = "f32"} do
      local mesh = box(kind, 0.25, dtype)
      local u, nodes = mesh:node_field(), mesh.nodes
      for i = 1, nodes.shape[1] do
        for axis = 1, nodes.shape[2] do u:set(i, axis, 2 * nodes:get(i, axis)) end
      end
      local ramp = mesh:field(function(x, y) return x + 3 * y end)
      local fields = {['<a & "b">'] = ramp, u = u, rho = mesh:field(0.2)}
      gpuopt.io.write_vtk(path(kind .. "_" .. name .. ".vtu"), fields,
        {compress = name == "packed", bytes = {"rho"}})
    end
  end
  local mesh = box("tet", 0)
  for time = 1, 2 do gpuopt.io.write_vtk(path "run.vtu.series", {rho = mesh:field(time)}, {time = time}) end
  for _, name in ipairs {"a.vti", "a.vtkhdf"} do
    t.fails("invalid", "for a mesh end it in %.vtu", gpuopt.io.write_vtk, name, {rho = mesh:field(1)})
  end
  local voxels = gpuopt.grid {cells = {3, 3}}:field(1)
  t.fails("invalid", "for voxels end it in", gpuopt.io.write_vtk, "a.vtu", {rho = voxels})
end)

t.case("the solid cells make a closed surface and a picture", function()
  for kind in kinds:gmatch "%S+" do
    local density = box(kind, 0):field(hole)
    gpuopt.io.write_stl(path(kind .. ".stl"), density)
    gpuopt.io.write_png(path(kind .. ".png"), density, {width = 96})
    local surface, height = gpuopt.io.read_stl(kind .. ".stl"), #density.grid.size == 3 and 3 or 1
    t.equal({surface.closed, surface.lower, surface.upper}, {true, {10, 0, 0}, {16, 4, height}})
    t.near(surface.volume, 22 * height, 1e-12)
  end
  gpuopt.io.write_png("voxels.png", gpuopt.grid {cells = {24, 16, 12}, size = {6, 4, 3}, origin = {10, 0, 0}}
    :field(hole), {width = 96})
  local density = box("triangle", 1):field(1)
  gpuopt.io.write_png(path "sheared.png", density, {width = 100})
  t.fails("invalid", "no material", gpuopt.io.write_stl, path "a.stl", density, {level = 2})
  local far = gpuopt.mesh {nodes = {{1e9, 0}, {1e9 + 1, 0}, {1e9, 1}}, cells = {{1, 2, 3}}, comm = "self"}
  t.fails("invalid", "cannot tell some nodes apart", gpuopt.io.write_stl, path "a.stl", far:field(1))
  density:set(7, 0 / 0)
  t.fails("invalid", "in cell 7", gpuopt.io.write_stl, "a.stl", density)
  t.fails("invalid", "in cell 7", gpuopt.io.write_png, "a.png", density)
end)

t.case("fields are saved, and load on their own mesh alone", function()
  local mesh = box("tet", 0, "f64")
  local rho, u = mesh:field(function(x, y, z) return x * y - z end), mesh:node_field(3, mesh.nodes)
  gpuopt.io.save(path "a.h5", {rho = rho, u = u})
  gpuopt.io.save(path "u.npy", u)
  local loaded = gpuopt.io.load(path "a.h5", {grid = mesh})
  t.equal({loaded.rho - rho, loaded.u - u}, {0 * rho, 0 * u})
  t.equal(gpuopt.io.load(path "u.npy", {grid = mesh}), mesh.nodes)
  t.fails("invalid", "432 cells, but the grid has 72;", gpuopt.io.load, path "a.h5", {grid = box("hex", 0)})
  local strip = gpuopt.grid {cells = {432, 1, 1}, comm = "self"}
  t.fails("invalid", "the grid has 432x1x1", gpuopt.io.load, path "a.h5", {grid = strip})
  gpuopt.io.write_csv(path "u.csv", u)
  t.equal(gpuopt.io.read_csv "u.csv", mesh.nodes)
end)

t.case("a saved field tells a renumbered mesh from one that has only moved", function()
  local function strip(cells, length)
    local nodes = {{0, 0}, {1, 0}, {length, 0}, {0, 1}, {1, 1}, {length, 1}}
    return gpuopt.mesh {nodes = nodes, cells = cells, comm = "self"}
  end
  local quad, lower, upper = {1, 2, 5, 4}, {2, 3, 6, 0}, {2, 6, 5, 0}
  local mesh, file = strip({quad, lower, upper}, 2), path "strip.h5"
  gpuopt.io.save(file, {rho = mesh:field {1, 2, 3}, u = mesh:node_field(2, mesh.nodes)})
  local clockwise = strip({{4, 5, 2, 1}, {6, 3, 2, 0}, {2, 5, 6, 0}}, 2)
  for _, same in ipairs {strip({quad, lower, upper}, 7), clockwise} do
    t.equal(gpuopt.io.load(file, {grid = same}), {rho = {1, 2, 3}, u = mesh.nodes})
  end
  for _, other in ipairs {strip({quad, upper, lower}, 2), strip({quad, {2, 3, 5, 0}, {3, 6, 5, 0}}, 2)} do
    for _, name in ipairs {"rho", "u"} do
      t.fails("invalid", name .. "' in .* another mesh", gpuopt.io.load, file, {grid = other, names = {name}})
    end
    t.equal(other:field(gpuopt.io.load("strip.h5").rho), {1, 2, 3})
  end
  local longer = gpuopt.mesh {
    nodes = {{0, 0}, {1, 0}, {2, 0}, {0, 1}, {1, 1}, {2, 1}, {3, 0}},
    cells = {quad, {2, 3, 6, 5}, {3, 7, 6, 0}},
    comm = "self",
  }
  t.fails("invalid", "shape 6x2, which fits neither", gpuopt.io.load, file, {grid = longer, names = {"u"}})
end)

t.case("what needs voxels says so", function()
  local mesh = box("hex", 0)
  gpuopt.io.write_stl(path "box.stl", mesh:field(1))
  t.fails("unsupported", "voxels, not a mesh", mesh.voxelize, mesh, gpuopt.io.read_stl "box.stl")
  t.fails("unsupported", "symmetry.*voxels, not a mesh", gpuopt.symmetry, mesh, {"x"})
  t.fails("unsupported", "overhang.*voxels, not a mesh", gpuopt.overhang, mesh, {direction = "+z"})
  local u = mesh:node_field()
  t.fails("invalid", "4 indices", u.get, u, 1, 1, 1, 1)
end)

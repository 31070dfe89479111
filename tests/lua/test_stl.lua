-- STL in and out. Files are made and checked here in plain Lua.
local gpuopt, t = require "gpuopt", require "harness"
local read_stl, write_stl = gpuopt.io.read_stl, gpuopt.io.write_stl

---Triangles are lists of nine coordinates. Swapping the ends of one axis turns a box inside out.
local function box(from, to, triangles)
  triangles = triangles or {}
  for _, face in ipairs {"0462", "1375", "0154", "2673", "0231", "4576"} do
    for _, picks in ipairs {{1, 2, 3}, {1, 3, 4}} do
      local triangle = {}
      for _, pick in ipairs(picks) do
        local corner = tonumber(face:sub(pick, pick))
        for axis = 1, 3 do table.insert(triangle, (corner >> axis - 1 & 1 == 1 and to or from)[axis]) end
      end
      table.insert(triangles, triangle)
    end
  end
  return triangles
end

local function ascii(triangles)
  local vertex = "  vertex %.9e %.9e %.9e\n"
  local facet = "facet normal 0 0 0\n outer loop\n" .. vertex:rep(3) .. " endloop\nendfacet\n"
  local parts = {}
  for i, triangle in ipairs(triangles) do parts[i] = facet:format(table.unpack(triangle)) end
  return "solid my part\n" .. table.concat(parts) .. "endsolid my part\n"
end

local function binary(triangles, title, count)
  local parts = {string.pack("<c80I4", title or "", count or #triangles)}
  for i, triangle in ipairs(triangles) do
    parts[i + 1] = ("\0"):rep(12) .. string.pack("<fffffffff", table.unpack(triangle)) .. "\0\0"
  end
  return table.concat(parts)
end

local function read(bytes)
  if gpuopt.rank == 0 then t.write_file("in.stl", bytes) end
  return read_stl "in.stl"
end

local function written(density, options)
  write_stl("out.stl", density, options)
  return t.read_file "out.stl"
end

local function same(got, want) t.equal((got - want):norm(), 0, "the distance between the fields") end

local brick = box({-1, 0, 2}, {1.5, 3, 4})

t.case("a file is read however it is written", function()
  local text = ascii(brick)
  local halves = ascii(table.move(brick, 1, 5, 1, {})) .. ascii(table.move(brick, 6, 12, 1, {}))
  for name, bytes in ipairs {
    text, text:upper(), (text:gsub("\n", "\r\n")), (text:gsub("\n", "\r")), (text:gsub("\n", " ")),
    "\xEF\xBB\xBF" .. text, "\xFF\xFE" .. text:gsub(".", "%0\0"), text .. "\0\0\26", text:sub(1, -2), halves,
    (text:gsub("%.", ",")), (text:gsub("normal 0 0", "normal -nan 1.#QNAN")),
    (text:gsub("my part", "pi\xE8ce")), (text:gsub("my part", "solid facet")),
    (text:gsub("end", "end ")), (text:gsub(" my part", "")),
    binary(brick), binary(brick, "solid part\n facet"), binary(brick, "solid") .. "\r\n",
    binary(brick, "", 0), binary(brick) .. ("\0"):rep(340),
  } do
    local surface = read(bytes)
    t.equal({surface.triangles, surface.lower, surface.upper, surface.volume, surface.closed},
      {12, {-1, 0, 2}, {1.5, 3, 4}, 15, true}, "form " .. name)
  end
  t.equal(tostring(read(text)), "gpuopt.surface (12 triangles, closed)")
end)

t.case("a faulty file is refused", function()
  local before, text = t.live_bytes(), ascii(brick)
  t.fails("io", "cannot read 'absent.stl'", read_stl, "absent.stl")
  t.fails("io", "not a regular file", read_stl, ".")
  for _, bytes in ipairs {"", ascii {}, binary {}} do t.fails("io", "is empty", read, bytes) end
  for _, whole in ipairs {text:sub(1, -11), binary(brick), binary(brick, "solid part")} do
    for length = #whole - 1, 1, -47 do t.fails("io", "truncated", read, whole:sub(1, length)) end
  end
  t.fails("io", "not STL", read, ("v 0 0 0\n"):rep(30))
  for _, word in ipairs {"nan", "inf", "1e999", "1e39", "5%%"} do
    t.fails("io", "line 4 .*finite coordinate", read, (text:gsub("vertex %S+", "vertex " .. word, 1)))
  end
  t.fails("io", "line 5 .*decimal mark", read, (text:gsub("vertex %S+ %S+ %S+", "vertex 1,234 0 0", 1)))
  t.fails("io", "line 7 .*three vertices", read, (text:gsub("endloop", "vertex 0 0 0 endloop", 1)))
  t.fails("io", "triangle 1 .*finite", read, binary(box({0, 0, 0}, {1, 1, math.huge})))
  t.equal(t.live_bytes(), before)
end)

t.case("a box on the centres has those of its lower faces", function()
  for _, dtype in ipairs {"f32", "f64"} do
    local grid = gpuopt.grid {cells = {7, 6, 8}, dtype = dtype}
    local want = grid:field(function(x, y, z) return x > 1 and x < 5 and y < 4 and z > 2 and z < 6 end)
    same(grid:voxelize(read(binary(box({1.5, 0.5, 2.5}, {5.5, 4.5, 6.5})))), want)
    same(grid:voxelize(read(binary(box({5, 0, 2}, {1, 4, 6})))), want)
    same(grid:voxelize(read(binary(box({1, -1e9, 2}, {3.5, 4, 6}, box({3.5, 0, 2}, {5, 4, 6}))))), want)
  end
end)

t.case("rays through the edges and corners of an octahedron", function()
  local triangles = {}
  for octant = 0, 7 do
    local x, y, z = 4.5 - 9 * (octant & 1), 4 - 4 * (octant & 2), 4 - 2 * (octant & 4)
    table.insert(triangles, x * y * z > 0 and {x, 0, 0, 0, y, 0, 0, 0, z} or {x, 0, 0, 0, 0, z, 0, y, 0})
  end
  local grid = gpuopt.grid {cells = {11, 11, 11}, origin = {-5.5, -5.5, -5.5}}
  same(grid:voxelize(read(ascii(triangles))),
    grid:field(function(x, y, z) return math.abs(x) / 4.5 + math.abs(y) / 4 + math.abs(z) / 4 < 1 end))
end)

t.case("overlapping solids are joined and cavities are empty", function()
  local surface = read(ascii(box({0, 0, 0}, {5, 5, 5}, box({4, 3, 2}, {9, 7, 6}, box({3, 1, 1}, {1, 3, 4})))))
  local function inside(x, y, z)
    local cavity = x > 1 and x < 3 and y > 1 and y < 3 and z > 1 and z < 4
    return (x < 5 and y < 5 and z < 5 and not cavity) or (x > 4 and y > 3 and y < 7 and z > 2 and z < 6)
  end
  local grid = gpuopt.grid {cells = {16, 8, 21}, size = {8, 8, 7}}
  same(grid:voxelize(surface), grid:field(inside))
  local flat = gpuopt.grid {cells = {8, 16}, size = {8, 8}}
  same(flat:voxelize(surface), flat:field(function(x, y) return inside(x, y, 3) end))
end)

t.case("a slab of several batches", function()
  if gpuopt.ranks > 1 then return end
  local grid = gpuopt.grid {cells = {3000, 500, 3}}
  local mask = grid:voxelize(read(binary(box({10, 300, 1}, {20, 450, 3}))))
  t.equal({mask:sum(), mask:get(11, 450, 3), mask:get(11, 451, 3), mask:get(20, 301, 3)}, {3000, 1, 0, 1})
end)

t.case("a surface without an inside on the grid is refused", function()
  local grid = gpuopt.grid {cells = {6, 6, 6}}
  local before = t.live_bytes()
  local function voxelize(triangles) return grid:voxelize(read(binary(triangles))) end
  local cube = box({1, 1, 4}, {5, 5, 6})
  t.fails("invalid", "is open at 3 edges", voxelize, table.move(cube, 2, 12, 1, {}))
  t.equal(read(binary(table.move(cube, 1, 11, 1, {}))).closed, false)
  cube[1] = {1, 1, 4, 1, 5, 6, 1, 1, 6}
  t.fails("invalid", "opposite ways at 3 edges", voxelize, cube)
  t.fails("invalid", "wholly outside.*y runs from 6 to 9", voxelize, box({0, 6, 0}, {1, 9, 1}))
  t.fails("invalid", "no cell's centre", voxelize, box({0, 0, 0}, {0.1, 0.1, 0.1}))
  t.fails("invalid", "1e12 cells", voxelize, box({0, 0, 0}, {1e30, 1, 1}))
  t.fails("invalid", "the surface", grid.voxelize, grid, "in.stl")
  t.equal(t.live_bytes(), before)
end)

t.case("doubtful surfaces give warnings", function()
  if gpuopt.ranks > 1 or t.device ~= "cpu" then return end
  t.write_file("open.stl", binary(brick, "", 11))
  t.write_file("mixed.stl", binary(box({0, 0, 0}, {1, 1, 1}, box({99, 2, 2}, {2, 99, 99}))))
  local run = t.script [[
    local gpuopt = require "gpuopt"
    gpuopt.io.read_stl "open.stl"
    gpuopt.grid {cells = {4, 4, 4}}:voxelize(gpuopt.io.read_stl "mixed.stl")]]
  t.equal(run.code, 0, run.err)
  for _, pattern in ipairs {"50 bytes after", "is open at 3 edges", "inside out", "20 times"} do
    t.match(run.err, pattern)
  end
end)

---Checks that the triangles round each vertex form one closed fan, and gives the signed volume.
local function manifold_volume(bytes)
  local count = string.unpack("<I4", bytes, 81)
  t.equal(#bytes, 84 + 50 * count)
  local fans, volume = {}, 0
  for at = 85, #bytes, 50 do
    local nx, ny, nz, ax, ay, az, bx, by, bz, cx, cy, cz = string.unpack("<ffffffffffff", bytes, at)
    local ux, uy, uz, vx, vy, vz = bx - ax, by - ay, bz - az, cx - ax, cy - ay, cz - az
    local x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    assert(math.abs((nx * x + ny * y + nz * z) / math.sqrt(x * x + y * y + z * z) - 1) < 1e-6, "a bad normal")
    volume = volume + (ax * x + ay * y + az * z) / 6
    local corners = {string.unpack("c12c12c12", bytes, at + 12)}
    for i = 1, 3 do
      local fan, from = fans[corners[i]] or {}, corners[i % 3 + 1]
      assert(not fan[from], "an edge is run along twice")
      fans[corners[i]], fan[from] = fan, corners[(i + 1) % 3 + 1]
    end
  end
  for _, fan in pairs(fans) do
    local start = next(fan)
    local corner = start
    repeat
      local following = assert(fan[corner], "an edge is open")
      fan[corner], corner = nil, following
    until corner == start
    assert(not next(fan), "two sheets meet at a vertex")
  end
  return volume
end

t.case("a solid grid is written as its box, and a 2D one extruded", function()
  local grid = gpuopt.grid {cells = {3, 1, 4}, size = {1.5, 2, 8}, origin = {-1, 10, 0.25}}
  t.near(manifold_volume(written(grid:field(0.7), {level = 0.7})), 24, 1e-12)
  local surface = read_stl "out.stl"
  t.equal({surface.lower, surface.upper}, {{-1, 10, 0.25}, {0.5, 12, 8.25}})
  local flat = gpuopt.grid {cells = {8, 4}, size = {1, 3}, dtype = "f64"}
  t.near(manifold_volume(written(flat:field(function(x) return x end), {level = 0.25})), 2.25, 1e-12)
  surface = read_stl "out.stl"
  t.equal({surface.lower, surface.upper}, {{0.25, 0, 0}, {1, 3, 1}})
  t.near(manifold_volume(written {{1, 1, 1}, {0, 0, 0}}), 3, 1e-12)
end)

t.case("a ball has its volume", function()
  local grid = gpuopt.grid {cells = {20, 24, 22}, size = {2.4, 2.4, 2.4}, origin = {-1.2, -1.2, -1.2}}
  local ball = grid:field(function(x, y, z) return 1.5 - math.sqrt(x * x + y * y + z * z) end)
  -- Chords of cells of size h cut about h^2 / 5 off the radius.
  t.near(manifold_volume(written(ball)), 4 / 3 * math.pi, 4 * math.pi * 0.12 ^ 2 / 4)
end)

t.case("every pattern of corners gives a manifold that voxelizes to the same cells", function()
  local patterns, noise = {}, {}
  for cell = 0, 16 * 16 * 8 - 1 do
    local i, j, k = cell % 16, cell // 16 % 16, cell // 256
    patterns[cell + 1] = i // 2 + j // 2 * 8 + k // 2 * 64 >> i % 2 + j % 2 * 2 + k % 2 * 4 & 1
    noise[cell + 1] = cell * cell * 7919 % 10007 % 5 / 4 -- a fifth are at the level
  end
  for _, values in ipairs {patterns, noise} do
    local options = {cells = {16, 16, 8}, size = {1.6, 3, 0.7}, origin = {1000, -1, 0}}
    local grid = gpuopt.grid(options)
    local bytes = written(grid:field(values))
    assert(gpuopt.rank > 0 or manifold_volume(bytes) > 0)
    local want = {}
    for cell, value in ipairs(values) do want[cell] = value >= 0.5 and 1 or 0 end
    same(grid:voxelize(read_stl "out.stl"), grid:field(want))
    if gpuopt.rank == 0 then
      options.comm = "self"
      write_stl("alone.stl", gpuopt.grid(options):field(values))
      assert(t.read_file "alone.stl" == bytes, "the file depends on the ranks")
    end
  end
end)

t.case("planes that come in several pieces", function()
  local grid = gpuopt.grid {cells = {400, 340, 3}}
  local mask = grid:field(function(x, y, z) return x < 4 and y > 160 and y < 180 and z > 1 end)
  write_stl("out.stl", mask)
  same(grid:voxelize(read_stl "out.stl"), mask)
end)

t.case("a density without a surface is refused, and the older file stays", function()
  local grid = gpuopt.grid {cells = {3, 3, 3}}
  local older, before = written(grid:field(1)), t.live_bytes()
  t.fails("invalid", "reaches 0.25 and the level is 0.5", write_stl, "out.stl", grid:field(0.25))
  t.fails("invalid", "inf in cell %(1, 1, 3%)", write_stl, "out.stl",
    grid:field(function(_, _, z) return z > 2 and math.huge or 1 end))
  t.fails("invalid", "node field", write_stl, "out.stl", grid:node_field(1))
  t.fails("invalid", "dimensions", write_stl, "out.stl", {1, 1})
  t.fails("invalid", "level", write_stl, "out.stl", grid:field(1), {level = 0 / 0})
  t.fails("invalid", "32%-bit", write_stl, "out.stl",
    gpuopt.grid {cells = {3, 3}, origin = {1e7, 0}}:field(1))
  t.fails("invalid", "end it in .stl", write_stl, "out.obj", grid:field(1))
  t.fails("io", "create its folder", write_stl, "absent/out.stl", grid:field(1))
  t.equal({t.read_file "out.stl", t.live_bytes()}, {older, before})
end)

-- runs: cpu:1
-- Sizes just past those of docs/limits.md are refused by name, and long lists below them are right.
local gpuopt, t = require "gpuopt", require "harness"
local comm, copula, files = gpuopt.comm, gpuopt.copula, gpuopt.io

---A list that takes no memory.
local function many(count, entry)
  return setmetatable({}, {__len = function() return count end, __index = function() return entry end})
end

local function nested(depth, twice)
  local value = 1
  for _ = 1, depth do value = {value, twice and value} end
  return value
end

local grid = gpuopt.grid {cells = {6, 5}, dtype = "f64"}

local function problem(options)
  options.grid, options.supports = options.grid or grid, options.supports or {{where = {x = 0}}}
  return gpuopt.topopt.problem(options)
end

t.case("tables and arrays", function()
  t.equal(#gpuopt.array(nested(8)).shape, 8)
  t.fails("invalid", "more than 8 deep", gpuopt.array, nested(9))
  t.fails("invalid", "1 to 8", gpuopt.zeros, many(9, 1))
  t.fails("memory", "268435457 entries", gpuopt.array, many((1 << 28) + 1, {}))
  t.fails("memory", "268435457 entries", grid.field(grid).totable, gpuopt.zeros {(1 << 28) + 1, 0})
  t.fails("invalid", "limit is 16777216", gpuopt.symmetry, grid, many((1 << 24) + 1, "x"))
  t.fails("invalid", "32", gpuopt.map, math.max, table.unpack(many(33, grid:field())))
end)

t.case("tables between ranks", function()
  t.equal(#comm:broadcast(nested(100)), 1)
  local shared = nested(100)
  for _, send in ipairs {comm.broadcast, comm.allreduce} do
    t.fails("invalid", "over 100 deep", send, comm, nested(101))
    t.fails("invalid", "over 100 deep", send, comm, {shared[1], shared})
    t.fails("invalid", "over 16777216 entries", send, comm, nested(24, true))
  end
end)

t.case("grids and problems", function()
  t.fails("invalid", "1048576", gpuopt.grid, {cells = {(1 << 20) + 1, 1}})
  t.fails("invalid", "cells", gpuopt.grid, {cells = {1 << 10, (1 << 10) + 1, 1 << 20}})
  t.fails("invalid", "plane", gpuopt.grid, {cells = {1 << 14, (1 << 13) - 1, 1}})
  t.fails("invalid", "radius", gpuopt.filter, gpuopt.grid {cells = {2049, 2049}}, {radius = 2049})
  for _, key in ipairs {"supports", "loads", "passive", "convection", "load_cases"} do
    t.fails("invalid", key .. " has 1048577 entries", problem, {[key] = many((1 << 20) + 1, {})})
  end
  t.fails("invalid", "loads in all", problem, {load_cases = many(1025, {loads = many(1024, {})})})
  t.fails("invalid", "limit is 65536", gpuopt.topopt.minimize, {
    problem = problem {gravity = {0, 1}}, volume_fraction = 0.5, projection = {beta = many(65537, 1)},
  })
end)

t.case("differential evolution and copulas", function()
  local bounds = {{0, 1}}
  t.fails("invalid", "100000", gpuopt.de.new, {bounds = many(100001, {0, 1})})
  t.fails("invalid", "65536", gpuopt.de.new, {bounds = bounds, islands = 65537})
  t.fails("invalid", "16777216", gpuopt.de.new, {bounds = bounds, islands = 2, population = (1 << 23) + 1})
  t.fails("invalid", "1000", copula.multivariate, {family = "gumbel", theta = 2, dimension = 1001})
  t.fails("invalid", "1000", copula.fit_vine, gpuopt.random {20, 1001})
  t.fails("invalid", "10000", copula.kendall_tau, gpuopt.random {2, 10001})
end)

t.case("files", function()
  local function sparse(path, nbytes)
    local file <close> = assert(io.open(path, "wb"))
    assert(file:seek("set", nbytes - 1) and file:write "\n")
    return path
  end
  local function refused(read, path, pattern)
    local succeeded, why = pcall(read, path)
    os.remove(path)
    t.match(succeeded and "read" or why, pattern)
  end
  refused(files.read_csv, sparse("long.csv", (1 << 32) + 1), "limit")
  refused(files.read_stl, sparse("long.stl", (1 << 32) + 1), "limit")
  refused(copula.load, sparse("long.json", (1 << 28) + 1), "limit")
  refused(function(path) return gpuopt.mesh {path = path} end, sparse("long.msh", (1 << 36) + 1), "limit")
  t.write_file("wide.csv", "Prices\n" .. ("1,"):rep(1 << 24) .. "1\n")
  refused(function(path) return files.read_csv(path, {separator = ","}) end, "wide.csv",
    "line 2.* over 16777216 columns")
  t.fails("invalid", "limit is 256", files.read_csv, "any.csv", {na = many(257, "?")})
end)

t.case("hundreds of overlapping regions are laid in order", function()
  math.randomseed(1)
  local passive, loads, density, force = {}, {}, grid:field(0.25), grid:node_field()
  for n = 1, 300 do
    local i, j, length, value = math.random(5), math.random(5), math.random(2), math.random(2) / 2
    passive[n] = {where = {x = {i - 1, i - 1 + length}, y = {j - 1, j}}, value = value}
    for k = i, i + length - 1 do density:set(k, j, value) end
    loads[n] = {where = {x = i, y = j}, force = {value, 0}}
    force:set(i + 1, j + 1, 1, force:get(i + 1, j + 1, 1) + value)
  end
  local posed = problem {passive = passive, loads = loads}
  t.equal({posed:set_passive(grid:field(0.25)), posed:rhs(density)}, {density, force})
end)

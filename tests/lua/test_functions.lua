-- runs: cpu:1,3 cuda:1,3 slow-split
-- Compiled functions in map, fields and regions, against the same functions in plain Lua.
local gpuopt, t = require "gpuopt", require "harness"

local COMPILED, PLAIN = {compile = "require"}, {compile = false}
local MANY = 140001 -- several chunks on the CPU, and enough for a GPU

local function escape_time(re, im)
  local x, y, count = 0.0, 0.0, 0
  while count < 20 and x * x + y * y < 4 do
    x, y, count = x * x - y * y + re, 2 * x * y + im, count + 1
  end
  return count
end

local function distance(a, b) return (a - b):norm() end

t.case("map gives what Lua gives, for any size and type", function()
  local weights = {3, 1, 4, 1, 5}
  local function mixed(p, q)
    local sum = weights[math.floor(p * #weights) + 1]
    for i = 1, math.floor(q * 4) do sum = sum + i * math.cos(p) end
    return p < q and sum or -sum
  end
  for _, size in ipairs {0, 1, 65, MANY} do
    local a, b = gpuopt.random(size, {seed = 1}), gpuopt.random(size, {seed = 2, dtype = "f32"})
    t.near(distance(gpuopt.map(mixed, a, b, COMPILED), gpuopt.map(mixed, a, b, PLAIN)), 0, 1e-11)
  end
end)

t.case("map computes in f64 and rounds once", function()
  local ones = gpuopt.full(MANY, 1, {dtype = "f32"})
  gpuopt.map(function(p) return (p + 2 ^ -40) - p end, ones, {out = ones, compile = "require"})
  t.equal({ones:min(), ones:max(), ones.dtype}, {2 ^ -40, 2 ^ -40, "f32"})
end)

t.case("map reads upvalues anew at each call", function()
  local limit
  local function above(p) return p > limit end
  for _, case in ipairs {{0, {1, 1, 1}}, {2.5, {0, 0, 1}}} do
    limit = case[1]
    t.equal(gpuopt.map(above, {1, 2, 3}, COMPILED), case[2])
  end
end)

t.case("map runs where exec says", function()
  local a = gpuopt.array({1, 2, 3}, {exec = "cpu"})
  t.equal(gpuopt.map(function(p) return p ^ 3 end, a, {exec = t.device}), {1, 8, 27})
  t.fails("invalid", "exec is \"tpu\"", gpuopt.map, math.abs, a, {exec = "tpu"})
  if t.device == "cpu" then return end
  t.fails("unsupported", "not compiled", gpuopt.map, math.abs, a, {exec = t.device, compile = false})
end)

t.case("a point that fails gives Lua's error, and leaves out as it was", function()
  local grid = gpuopt.grid {cells = {400, 300}, dtype = "f64"}
  local a, names = grid:field(1), {10, 20}
  a:set(7, 299, 3)
  local options = {out = a, compile = "require"}
  t.fails("invalid", "test_functions.lua:%d+: .*nil", gpuopt.map, function(p) return names[p] + 1 end, a,
    options)
  t.fails("invalid", "returned nil for %(3%)", gpuopt.map, function(p) return names[p] end, a, options)
  t.equal(a:sum(), #a + 2)
end)

t.case("an endless loop at one point is an error on all ranks", function()
  local a = gpuopt.grid {cells = {10, 20}}:field()
  a:set(1, 1, 1)
  t.fails("invalid", "test_functions.lua:%d+ was still looping", gpuopt.map, function(p)
    while p > 0 do p = p + 1 end
    return p
  end, a, {out = a, exec = t.device})
  t.equal(a:sum(), 1)
end)

t.case("a function with side effects runs once at each point, unless it must compile", function()
  local calls = 0
  local function counting()
    calls = calls + 1
    return calls
  end
  t.fails("unsupported", "test_functions.lua:%d+", gpuopt.map, counting, {0, 0, 0}, COMPILED)
  t.equal(gpuopt.map(counting, {0, 0, 0}), {1, 2, 3})
  t.fails("invalid", "true, false or \"require\"", gpuopt.map, counting, {0}, {compile = "yes"})
end)

t.case("all ranks fail if one cannot compile", function()
  local grid = gpuopt.grid {cells = {4, 6}}
  local is_last = gpuopt.rank == gpuopt.ranks - 1
  local source = is_last and function() return os.time() end or function() return 1 end
  t.fails("unsupported", "test_functions.lua:%d+", grid.field, grid, source, COMPILED)
end)

t.case("fields of compiled functions have each point's coordinates", function()
  local plane = gpuopt.grid {cells = {384, 320}, size = {3, 2.5}, origin = {-2, -1.25}}
  t.equal(distance(plane:field(escape_time, COMPILED), plane:field(escape_time, PLAIN)), 0)
  local box = gpuopt.grid {cells = {53, 47, 43}, dtype = "f64"}
  local function code(x, y, z) return x + 100 * y + 10000 * z end
  local cells, nodes = box:field(code, COMPILED), box:node_field(1, code, COMPILED)
  for _, at in ipairs {{1, 1, 1}, {53, 1, 20}, {2, 47, 27}, {53, 47, 43}} do
    local i, j, k = table.unpack(at)
    t.equal(cells:get(i, j, k), code(i - 0.5, j - 0.5, k - 0.5))
    t.equal(nodes:get(i + 1, j + 1, k + 1, 1), code(i, j, k))
  end
end)

t.case("compiled regions select what boxes do", function()
  local grid = gpuopt.grid {cells = {300, 240}}
  local function problem(compile, left, hole)
    return gpuopt.topopt.problem {grid = grid, compile = compile, supports = {{where = left}},
      loads = {{where = {x = 300}, force = {0, -1}}}, passive = {{where = hole, value = 1}}}
  end
  local function passive(...) return problem(...):set_passive(grid:field(), 1) end
  local function on_left(x) return x == 0 end
  local function in_hole(x, y) return x > 10 and x < 20 and y > 100 or nil end
  local by_boxes = passive(true, {x = 0}, {x = {10, 20}, y = {100, 240}})
  t.equal(distance(passive("require", on_left, in_hole), by_boxes), 0)
  t.fails("invalid", "true or false", problem, "require", on_left, function(x) return x end)
  t.fails("unsupported", "passive%[1%].where", problem, "require", on_left,
    function() return os.time() > 0 end)
end)

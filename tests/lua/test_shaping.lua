-- Projection, symmetry and the overhang filter against their formulas in plain Lua, and finite differences.
local gpuopt, t = require "gpuopt", require "harness"

-- Several ranks change how values travel, not the arithmetic, and are slow where they share cores.
local function variants(list) return ipairs(gpuopt.ranks == 1 and list or {list[1]}) end

local function flat(field) return field:gather():reshape {#field}:totable() end

local function noise(grid, seed) return grid:field(gpuopt.random(grid.cells, {seed = seed})) end

local function each(values, f)
  local result = {}
  for n, value in ipairs(values) do result[n] = f(value, n) end
  return result
end

---The position, from 0, of a flat index; and back, which gives nil outside the grid.
local function position(cells, n)
  return {(n - 1) % cells[1], (n - 1) // cells[1] % cells[2], cells[3] and (n - 1) // (cells[1] * cells[2])}
end

local function index(cells, at)
  for axis, count in ipairs(cells) do
    if at[axis] < 0 or at[axis] >= count then return nil end
  end
  return 1 + at[1] + cells[1] * (at[2] + cells[2] * (at[3] or 0))
end

local function tanh(x) return 1 - 2 / (math.exp(2 * x) + 1) end

local function step(x, beta, eta)
  return (tanh(beta * eta) + tanh(beta * (x - eta))) / (tanh(beta * eta) + tanh(beta * (1 - eta)))
end

local function mirrored(cells, axes, x)
  return each(x, function(_, n)
    local sum = 0
    for flips = 0, (1 << #axes) - 1 do
      local at = position(cells, n)
      for bit, name in ipairs(axes) do
        local axis = ("xyz"):find(name)
        if flips >> bit - 1 & 1 == 1 then at[axis] = cells[axis] - 1 - at[axis] end
      end
      sum = sum + x[index(cells, at)]
    end
    return sum / (1 << #axes)
  end)
end

local function printed(cells, direction, x)
  local axis, up = ("xyz"):find(direction:sub(2)), direction:sub(1, 1) == "+" and 1 or -1
  local q, known = 40 + math.log(2 * #cells - 1) / math.log(0.5), {}
  local function at(n)
    if not n then return 0 end
    if known[n] then return known[n] end
    local beneath = position(cells, n)
    beneath[axis] = beneath[axis] - up
    if not index(cells, beneath) then return x[n] end
    local sum = at(index(cells, beneath)) ^ 40
    for side = 1, #cells do
      for shift = -1, side == axis and -2 or 1, 2 do
        beneath[side] = beneath[side] + shift
        sum = sum + at(index(cells, beneath)) ^ 40
        beneath[side] = beneath[side] - shift
      end
    end
    local support = sum ^ (1 / q)
    known[n] = (x[n] + support - math.sqrt((x[n] - support) ^ 2 + 1e-4) + 1e-2) / 2
    return known[n]
  end
  return each(x, function(_, n) return at(n) end)
end

---Checks a nonlinear map's transpose along a random direction, and with each input as its output.
local function check_derivative(map, grid, x)
  local g, v, h = noise(grid, 2) - 0.5, noise(grid, 3) - 0.5, 1e-6
  local back = map:transpose(g, x)
  t.near(back:dot(v), g:dot(map:apply(x + v * h) - map:apply(x - v * h)) / (2 * h), 1e-7, "the derivative")
  local over_g, over_x, mapped = g:copy(), x:copy(), x:copy()
  map:transpose(over_g, x, over_g)
  map:transpose(g, over_x, over_x)
  map:apply(mapped, mapped)
  t.equal({over_g, over_x, mapped}, {back, back, map:apply(x)})
end

t.case("the projection follows its formula as beta and the threshold change", function()
  local projection = gpuopt.projection {beta = 1}
  t.equal({projection.beta, projection.threshold}, {1, 0.5})
  for dtype, tolerance in ipairs {1e-5, 1e-13} do
    local grid = gpuopt.grid {cells = {9, 5}, dtype = dtype == 1 and "f32" or "f64"}
    local x = noise(grid, 1) * 0.98 + 0.01
    for _, beta in variants {8, 0.1, 64} do
      projection:set {beta = beta}
      for _, eta in variants {0.3, 0, 0.5, 1} do
        projection:set {threshold = eta}
        t.near(flat(projection:apply(x)), each(flat(x), function(v) return step(v, beta, eta) end), tolerance)
        if dtype == 2 then check_derivative(projection, grid, x) end
      end
    end
  end
end)

t.case("the projection keeps 0 and 1, and stays between them, at any beta", function()
  local x = gpuopt.array({0, 1, 1e-40, 1e-8, 0.3, 0.9999999}, {dtype = "f32"})
  for _, beta in ipairs {1e-6, 3, 500, 1e6} do
    for _, eta in ipairs {0, 0.3, 1} do
      local projection = gpuopt.projection {beta = beta, threshold = eta}
      local y, slope = projection:apply(x), projection:transpose({1, 1, 1, 1, 1, 1}, x)
      t.equal({y:get(1), y:get(2), y:min(), y:max()}, {0, 1, 0, 1})
      assert(slope:min() >= 0 and slope:sum() < math.huge)
    end
  end
end)

t.case("symmetry is the mean over mirror images, and its own transpose", function()
  for _, case in ipairs {{{4, 7}, "y"}, {{5, 8}, "yx"}, {{1, 3}, "xy"}, {{3, 4, 5}, "y"}, {{3, 2, 10}, "z"},
    {{4, 3, 4}, "xyz"}} do
    local cells, axes = case[1], {}
    for name in case[2]:gmatch "." do axes[#axes + 1] = name end
    for _, dtype in variants {"f32", "f64"} do
      local grid = gpuopt.grid {cells = cells, dtype = dtype}
      local symmetry, x, g = gpuopt.symmetry(grid, axes), noise(grid, 1), noise(grid, 2) - 0.5
      local y, tolerance = symmetry:apply(x), dtype == "f32" and 2e-7 or 1e-15
      t.near(flat(y), mirrored(cells, axes, flat(x)), tolerance)
      t.near(y:dot(g), x:dot(symmetry:transpose(g)), tolerance * #x)
      t.equal(symmetry:apply(y), y)
      symmetry:apply(x, x)
      t.equal(x, y)
    end
  end
end)

for _, cells in ipairs {{6, 7}, {1, 3}, {4, 3, 5}} do
  t.case("the overhang filter in every direction: " .. table.concat(cells, "x"), function()
    local single, double = gpuopt.grid {cells = cells}, gpuopt.grid {cells = cells, dtype = "f64"}
    for _, direction in ipairs {table.unpack({"+x", "-x", "+y", "-y", "+z", "-z"}, 1, 2 * #cells)} do
      local options = {direction = direction}
      local rough, fine = gpuopt.overhang(single, options), gpuopt.overhang(double, options)
      local grey, g = flat(noise(single, 1) * 0.98 + 0.01), flat(noise(single, 4))
      local crisp = each(grey, function(v) return v > 0.7 and 1 or 0 end)
      local faint = each(grey, function(v) return v / 32 end) -- whose 40th powers are 0 in f32
      for _, x in variants {grey, crisp, faint} do
        local want = printed(cells, direction, x)
        t.near(flat(fine:apply(x)), want, 1e-13, direction)
        t.near(flat(rough:apply(x)), want, 2e-6, direction)
        t.near(flat(rough:transpose(g, x)), flat(fine:transpose(g, x)), 2e-4, direction)
      end
      for _, x in variants {grey, faint} do check_derivative(fine, double, double:field(x)) end
    end
  end)
end

t.case("a slope of 45 degrees prints, and a ledge does not", function()
  local grid = gpuopt.grid {cells = {12, 8}}
  local overhang = gpuopt.overhang(grid, {direction = "+y"})
  local wedge = grid:field(function(x, y) return x <= y and 1 or 0 end)
  t.near(overhang:apply(wedge), wedge, 0.005)
  local ledge = overhang:apply(grid:field(function(x, y) return (x < 1 or y > 7) and 1 or 0 end))
  t.near({ledge:get(2, 8), ledge:get(4, 8), ledge:get(12, 8)}, {1, 0, 0}, 0.01)
end)

t.case("void, and a column that fades through the subnormal numbers, have finite gradients", function()
  local grid = gpuopt.grid {cells = {3, 200}}
  local overhang, ones = gpuopt.overhang(grid, {direction = "+y"}), grid:field(1)
  t.equal(overhang:apply(grid:field(0)), grid:field(0))
  t.equal(overhang:transpose(ones, grid:field(0)):totable()[2][100], 0.5)
  local base = grid:field(function(_, y) return y < 1 and 1 or 0 end)
  local back = overhang:transpose(ones, base)
  assert(overhang:apply(base):min() == 0 and back:min() > 0 and back:sum() < 2 * #back)
end)

t.case("bad input is refused, and leaves the output and memory as they were", function()
  local grid = gpuopt.grid {cells = {4, 6}}
  local x, out, foreign = grid:field(0.5), grid:field(0.25), gpuopt.grid {cells = {6, 4}}:field()
  local projection, symmetry = gpuopt.projection {beta = 2}, gpuopt.symmetry(grid, {"y"})
  local overhang = gpuopt.overhang(grid, {direction = "-y"})
  local before = t.live_bytes()
  t.fails("invalid", "beta", gpuopt.projection, {})
  t.fails("invalid", "beta", gpuopt.projection, {beta = 0})
  t.fails("invalid", "threshold", projection.set, projection, {beta = 4, threshold = 2})
  t.equal(projection.beta, 2)
  t.fails("invalid", "empty", gpuopt.symmetry, grid, {})
  t.fails("invalid", "twice", gpuopt.symmetry, grid, {"x", "x"})
  t.fails("invalid", '"x" or "y"', gpuopt.symmetry, grid, {"z"})
  t.fails("invalid", "direction", gpuopt.overhang, grid, {})
  t.fails("invalid", "direction", gpuopt.overhang, grid, {direction = "-z"})
  t.fails("invalid", "too many", symmetry.transpose, symmetry, x, out, x)
  for _, map in ipairs {projection, symmetry, overhang} do
    t.fails("invalid", "grid", map.apply, map, foreign, out)
    t.fails("invalid", "grid", map.apply, map, x, foreign)
  end
  for _, map in ipairs {projection, overhang} do
    t.fails("invalid", "is missing", map.transpose, map, x)
    t.fails("invalid", "is missing", map.transpose, map, x, x)
    for _, value in ipairs {-0.1, 1.1, 0 / 0} do
      x:set(4, 6, value)
      t.fails("invalid", "in 1 of its entries", map.apply, map, x, out)
      t.fails("invalid", "in 1 of its entries", map.transpose, map, out, x, out)
    end
  end
  t.equal({out:min(), out:max(), t.live_bytes()}, {0.25, 0.25, before})
end)

if gpuopt.ranks > 1 then
  t.case("ranks with different settings are refused", function()
    local grid, first = gpuopt.grid {cells = {4, 6}}, gpuopt.rank == 0
    for _, map in ipairs {gpuopt.projection {beta = first and 1 or 2},
      gpuopt.symmetry(grid, {first and "x" or "y"}),
      gpuopt.overhang(grid, {direction = first and "+x" or "+y"})} do
      t.fails("invalid", "ranks differ", map.apply, map, grid:field())
    end
  end)
end

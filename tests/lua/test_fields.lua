-- Grids and their fields, which look the same on any number of ranks.
local gpuopt, t = require "gpuopt", require "harness"

local function new_grid()
  return gpuopt.grid {cells = {2, 4}, size = {1, 8}, origin = {1, 0}, dtype = "f64"}
end

t.case("a grid describes itself", function()
  local grid = new_grid()
  t.equal({grid.cells, grid.size, grid.origin, grid.spacing}, {{2, 4}, {1, 8}, {1, 0}, {0.5, 2}})
  t.equal({grid.dtype, grid.comm}, {"f64", "world"})
  t.match(grid.device, "^" .. t.device)
  t.match(tostring(grid), "^gpuopt.grid %(2x4 cells, f64, ")
  local default = gpuopt.grid {cells = {2, 3, 4}}
  t.equal({default.size, default.origin, default.dtype}, {{2, 3, 4}, {0, 0, 0}, "f32"})
end)

t.case("a field's grid equals the original, and outlives it", function()
  local grid = new_grid()
  local field = grid:field(2)
  assert(field.grid == grid and (field * 2).grid == grid and field.grid ~= new_grid())
  t.equal(field:gather().grid, nil)
  grid:free()
  t.equal(field.grid:field(1):dot(field), 16)
end)

t.case("fields come from numbers, functions, tables and arrays", function()
  local grid = new_grid()
  local want = {{2.25, 4.25, 6.25, 8.25}, {2.75, 4.75, 6.75, 8.75}}
  t.equal(grid:field(function(x, y) return x + y end), want)
  t.equal(grid:field(want), want)
  t.equal(grid:field {2.25, 2.75, 4.25, 4.75, 6.25, 6.75, 8.25, 8.75}, want)
  t.equal(grid:field(gpuopt.array(want)), want)
  t.equal(grid:field(grid:field(want)), want)
  t.equal({grid:field():sum(), grid:field(0.5):sum()}, {0, 4})
  t.fails("invalid", "shape 4x2; it must have shape 2x4", grid.field, grid, gpuopt.zeros {4, 2})
  t.fails("invalid", "flat with 8 values", grid.field, grid, {1, 2, 3})
  t.fails("invalid", 'the source is "solid"', grid.field, grid, "solid")
end)

t.case("a node field takes a node's indices and then the component", function()
  local u = gpuopt.grid {cells = {2, 1, 3}}:node_field()
  t.equal(u.shape, {24, 3})
  u:set(3, 2, 4, 2, 7)
  t.equal({u:get(24, 2), u:get(48), u:get(3, 2, 4, 2), u:column(2):get(24), u:sum()}, {7, 7, 7, 7, 7})
  t.fails("invalid", "index 2 is 3; it must be from 1 to 2", u.get, u, 1, 3, 1, 1)
  t.fails("invalid", "the node's and then the component", u.get, u, 1, 1, 1)
  t.equal(new_grid():node_field(1, function(x, y) return x * y end):get(3, 5, 1), 16)
end)

t.case("map keeps a field's grid", function()
  local grid = new_grid()
  local heights = grid:field(function(_, y) return y end)
  local mapped = gpuopt.map(function(y, scale) return y * scale end, heights, gpuopt.full({2, 4}, 3))
  assert(mapped.grid == grid)
  t.equal(mapped, {{3, 9, 15, 21}, {3, 9, 15, 21}})
end)

t.case("a function that fails in some cells fails on every rank", function()
  local grid = new_grid()
  t.fails("invalid", "test_fields.lua:%d+: too high", grid.field, grid, function(_, y)
    return y < 7 and 1 or error "too high"
  end)
  t.fails("invalid", "returned nil for %(1.25, 1%)", grid.field, grid, function() end)
  t.equal(grid:field(1):sum(), 8)
end)

t.case("a function of cells may read plain arrays, but not a split field", function()
  local grid = new_grid()
  local field, plain = grid:field(3), gpuopt.array {5}
  t.equal(grid:field(function() return plain:get(1) * grid.cells[1] + #field end):max(), 18)
  local function reads_field() return field:get(1) end
  if gpuopt.ranks == 1 then
    t.equal(grid:field(reads_field):max(), 3)
  else
    t.fails("invalid", "needs all ranks at once", grid.field, grid, reads_field)
  end
end)

t.case("a grid of a rank's own involves no other", function()
  if gpuopt.rank == gpuopt.ranks - 1 then
    local field = gpuopt.grid {cells = {2, 2}, comm = "self"}:field(function(x) return x end)
    t.equal({field:sum(), field.grid.comm}, {4, "self"})
    t.match(tostring(field), "^gpuopt.array %(cell field, 2x2, f32, [%w:]+%)$")
  end
end)

t.case("bad grids are refused", function()
  for pattern, options in pairs {
    ["cells is missing"] = {},
    ["cells has 1 entry"] = {cells = {4}},
    ["cells has 4 entries"] = {cells = {4, 4, 4, 4}},
    ["cells%[2%] is 0"] = {cells = {4, 0}},
    ["cells%[1%] is 2.5; it must be an integer"] = {cells = {2.5, 4}},
    ["size has 3 entries; a 2D grid needs 2"] = {cells = {4, 4}, size = {1, 1, 1}},
    ["size%[1%] is 0"] = {cells = {4, 4}, size = {0, 0}},
    ["origin%[1%] is NaN"] = {cells = {4, 4}, origin = {0 / 0, 0}},
    ['dtype is "f16"; it must be "f32" or "f64"'] = {cells = {4, 4}, dtype = "f16"},
  } do
    t.fails("invalid", pattern, gpuopt.grid, options)
  end
end)

-- runs: cpu:1 cuda:1
-- Plain arrays.
local gpuopt, t = require "gpuopt", require "harness"

local rows = {{1, 2, 3}, {4, 5, 6}}

t.case("rows become an array whose first index runs fastest", function()
  local a = gpuopt.array(rows)
  t.equal({a.shape, a.dtype, #a, a.grid}, {{2, 3}, "f64", 6})
  t.match(a.device, "^" .. t.device)
  t.equal({a:get(2), a:get(3), a:get(1, 3), a:get(2.0, 1)}, {4, 2, 3, 4})
  t.equal(a:totable(), rows)
  t.equal(gpuopt.array {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}:get(2, 1, 2), 6)
  t.equal(gpuopt.array(table.pack(1, 2)), {1, 2})
end)

t.case("constructors", function()
  t.equal(gpuopt.zeros {2, 2}, {{0, 0}, {0, 0}})
  t.equal(gpuopt.full(3, 2.5, {dtype = "f32"}), {2.5, 2.5, 2.5})
  t.equal(gpuopt.array({0.1}, {dtype = "f32"}):get(1), (string.unpack("f", string.pack("f", 0.1))))
  t.equal({gpuopt.array {}.shape, gpuopt.array {{}, {}}.shape}, {{0}, {2, 0}})
  t.equal(gpuopt.zeros {2, 0}, {{}, {}})
end)

t.case("a seed fixes random values on every device", function()
  local a = gpuopt.random({100, 100}, {seed = 7})
  t.equal(a, gpuopt.random({100, 100}, {seed = 7, exec = "cpu"}))
  assert(a:get(1) ~= gpuopt.random({100, 100}, {seed = 8}):get(1))
  assert(a:min() >= 0 and a:max() < 1)
  t.near(a:mean(), 0.5, 0.015) -- five standard errors
end)

t.case("set changes one element, and copies are independent", function()
  local a = gpuopt.array(rows)
  local copies = {a:copy(), a:gather(), a:to "cpu", a:astype "f32", gpuopt.array(a)}
  a:set(2, 3, -1)
  a:set(1, -2)
  t.equal(a, {{-2, 2, 3}, {4, 5, -1}})
  for _, copy in ipairs(copies) do t.equal(copy, rows) end
  t.equal({copies[3].device, copies[4].dtype}, {"cpu", "f32"})
end)

t.case("operators mean what they do for Lua's floats", function()
  local left, right = {7, -7, 2.5, 1}, {2, 2, -1.5, 3}
  for _, symbol in ipairs {"+", "-", "*", "/", "//", "%", "^"} do
    local apply = load("local a, b = ...; return a " .. symbol .. " b")
    local both, scalar_right, scalar_left = {}, {}, {}
    for i = 1, #left do
      both[i] = apply(left[i] + 0.0, right[i])
      scalar_right[i], scalar_left[i] = apply(left[i] + 0.0, 2), apply(2.0, right[i])
    end
    t.near(apply(gpuopt.array(left), gpuopt.array(right)), both, 1e-13, symbol)
    t.near(apply(gpuopt.array(left), right), both, 1e-13, symbol)
    t.near(apply(left, gpuopt.array(right)), both, 1e-13, symbol)
    t.near(apply(gpuopt.array(left), 2), scalar_right, 1e-13, symbol)
    t.near(apply(2, gpuopt.array(right)), scalar_left, 1e-13, symbol)
  end
  t.equal(-gpuopt.array(left), {-7, 7, -2.5, -1})
end)

t.case("reductions", function()
  local a = gpuopt.array(rows)
  t.near({a:sum(), a:mean(), a:min(), a:max(), a:dot(rows), a:norm()}, {21, 3.5, 1, 6, 91, 91 ^ 0.5}, 1e-14)
  t.equal({a:sum {axis = 1}, a:mean {axis = 2}, a:max {axis = 1}}, {{5, 7, 9}, {2, 5}, {4, 5, 6}})
  t.equal(gpuopt.array {1, 2}:sum {axis = 1}, 3)
  t.fails("invalid", "axis is 3; it must be from 1 to 2", a.sum, a, {axis = 3})
end)

t.case("columns, names and reshaping", function()
  local a = gpuopt.array(rows, {names = {"p", "q", "r"}})
  t.equal({a:column(2), a:column "r", a:reshape(6)}, {{2, 5}, {3, 6}, {1, 4, 2, 5, 3, 6}})
  a.names[1] = "changed"
  for _, derived in ipairs {a, a:copy(), a:astype "f32", 2 * a} do t.equal(derived.names, {"p", "q", "r"}) end
  a.names = {"x", "y", "z"}
  t.equal(a:column "x", {1, 4})
  a.names = nil
  t.equal(a.names, nil)
  t.fails("invalid", 'no column is named "x"', a.column, a, "x")
  t.fails("invalid", "the column is 4; it must be a name or an integer from 1 to 3", a.column, a, 4)
  t.fails("invalid", "names has 1 entries.* 3 columns", gpuopt.array, rows, {names = {"p"}})
end)

t.case("tostring shows the layout and the first values", function()
  local function shown(values) return tostring(gpuopt.array(values, {exec = "cpu"})) end
  t.equal(shown(rows), "gpuopt.array (2x3, f64, cpu) {{1, 2, 3}, {4, 5, 6}}")
  t.equal(shown {0.5, 2, 3, 4, 5, 6, 7}, "gpuopt.array (7, f64, cpu) {0.5, 2, 3, 4, 5, 6, ...}")
end)

t.case("map", function()
  local a = gpuopt.array {1, 2, 3}
  t.equal(gpuopt.map(function(p, q) return p * q end, a, {4, 5, 6}), {4, 10, 18})
  t.equal(gpuopt.map(function(p) return p > 1 end, a, {compile = false}), {0, 1, 1})
  assert(rawequal(gpuopt.map(function(p) return -p end, a, {out = a}), a))
  t.equal(a, {-1, -2, -3})
  t.fails("invalid", "did you mean 'out'", gpuopt.map, math.abs, a, {ot = a})
  t.fails("invalid", "at least one array", gpuopt.map, math.abs)
end)

t.case("a failed map leaves out as it was", function()
  local a = gpuopt.array {1, 2, 3}
  local function half_defined(p) return p < 3 and 0 or nil end
  t.fails("invalid", "returned nil for %(3%); .* a number", gpuopt.map, half_defined, a, {out = a})
  t.equal(a, {1, 2, 3})
end)

t.case("tables that are no arrays are refused", function()
  local cyclic, late_cycle = {}, {1}
  cyclic[1], late_cycle[2] = cyclic, late_cycle
  for pattern, values in pairs {
    ["values%[2%] has 1 entries but the first row has 2"] = {{1, 2}, {3}},
    ["values%[2%] is 3; it must be a list"] = {{1, 2}, 3},
    ['values%[1%]%[2%] is "2"; it must be a number'] = {{1, "2"}},
    ["values%[2%] is a table"] = late_cycle,
    ["contains itself"] = cyclic,
    ["keys other than 1, 2, 3"] = {[0] = 1, 2},
    ["values is 5"] = 5,
  } do
    t.fails("invalid", pattern, gpuopt.array, values)
  end
end)

t.case("bad shapes and indices are refused", function()
  local a = gpuopt.array(rows)
  t.fails("invalid", "index 1 is 0; it must be from 1 to 2", a.get, a, 0, 1)
  t.fails("invalid", "index 1 is 7; it must be from 1 to 6", a.get, a, 7)
  t.fails("invalid", "an index is 1.5", a.get, a, 1.5)
  t.fails("invalid", "3 indices for an array of shape 2x3", a.get, a, 1, 1, 1)
  t.fails("invalid", "0 indices", a.get, a)
  t.fails("invalid", "then the value", a.set, a, 1)
  t.fails("invalid", "shape%[2%] is %-1", gpuopt.zeros, {1, -1})
  t.fails("invalid", "shape has 9 entries", gpuopt.zeros, {1, 1, 1, 1, 1, 1, 1, 1, 1})
  t.fails("invalid", "2x3", function() return a + {1, 2} end)
  t.fails("invalid", "reshape", a.reshape, a, 5)
  t.fails("memory", "", gpuopt.zeros, {1e7, 1e7})
end)

t.case("what would mislead is an error", function()
  local a = gpuopt.array(rows)
  t.fails("invalid", "no order", function() return a < a end)
  t.fails("invalid", "no order", function() return a >= 1 end)
  t.fails("invalid", "a:get%(i%)", function() return a[1] end)
  t.fails("invalid", "a:set", function() a[1] = 2 end)
  t.fails("invalid", 'the right operand is "2"', function() return a + "2" end)
  t.fails("invalid", "with a colon", a.sum)
end)

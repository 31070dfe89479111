-- Labels, slices, products, sorting, quantiles and tail means, as scripts see them.
local gpuopt, t = require "gpuopt", require "harness"

local function labelled()
  return gpuopt.array({{3, 10}, {1, 40}, {2, 20}}, {names = {"p", "q"}, index = {"a", "b", "c"}})
end

local function labels(a) return {a.index or false, a.names or false} end

t.case("labels follow whatever keeps rows and columns in place", function()
  local a, both = labelled(), {{"a", "b", "c"}, {"p", "q"}}
  for _, derived in ipairs {a, a:copy(), a:to "cpu", a:astype "f32", gpuopt.array(a), gpuopt.zeros {3, 2} - a,
    gpuopt.map(math.abs, a), gpuopt.comm:broadcast(a)} do
    t.equal(labels(derived), both)
  end
  t.equal(labels(a:slice {{2, 3}, {2, 2}}), {{"b", "c"}, {"q"}})
  t.equal({labels(a:column "q"), labels(a:sort())}, {{both[1], false}, {false, both[2]}})
  t.equal({labels(a:reshape {2, 3}), labels(a:sum {axis = 1})}, {{false, false}, {false, false}})
  t.equal({labels(a:quantile(0.5)), labels(a:quantile {0.5})}, {{both[2], false}, {false, both[2]}})
  t.equal(labels(a:matmul(gpuopt.array({{1}, {1}}, {names = {"sum"}}))), {both[1], {"sum"}})
  t.equal(labels(gpuopt.full(3, 1):matmul(a)), {both[2], false})
  local copy = a:copy()
  a.index = nil
  t.equal({labels(a), labels(copy)}, {{false, both[2]}, both})
  t.fails("invalid", "index has 1 entries.* 3 rows", function() a.index = {"a"} end)
  t.fails("invalid", "names%[2%] is 5", function() a.names = {"a", 5} end)
  t.fails("invalid", "label 1 is not valid UTF%-8", function() a.names = {"\xFF", "b"} end)
  t.equal(a.names, both[2])
end)

t.case("a slice takes inclusive ranges", function()
  local a = labelled()
  t.equal({a:slice {{2, 3}}, a:slice {{}, {2, 2}}, a:slice {}}, {{{1, 40}, {2, 20}}, {{10}, {40}, {20}}, a})
  t.equal(a:slice {{4, 3}}.shape, {0, 2})
  for _, range in ipairs {{0, 2}, {1, 4}, {3, 1}, {math.mininteger, math.maxinteger}} do
    t.fails("invalid", "ranges%[1%]", a.slice, a, {range})
  end
  t.fails("invalid", "ranges%[1%] is 1; it must be a range", a.slice, a, {1, 2})
  t.fails("invalid", "ranges%[2%] has 1 entries", a.slice, a, {{}, {1}})
  t.fails("invalid", "3 entries for an array of shape 3x2", a.slice, a, {{}, {}, {}})
end)

t.case("products of matrices and vectors", function()
  local a = labelled()
  t.equal(a:matmul {{1, 0, 2}, {0, 1, -1}}, {{3, 10, -4}, {1, 40, -38}, {2, 20, -16}})
  t.equal({a:matmul {10, 1}, gpuopt.array {1, 2, 3}:matmul(a)}, {{40, 50, 40}, {11, 150}})
  t.equal(gpuopt.zeros {2, 0}:matmul(gpuopt.zeros {0, 1}), {{0}, {0}})
  t.equal(gpuopt.zeros {0, 3}:matmul(a).shape, {0, 2})
  t.fails("invalid", "has 2 columns but the right one has 3 rows", a.matmul, a, a)
  t.fails("invalid", "use dot", a.matmul, gpuopt.zeros(2), {1, 2})
  t.fails("invalid", "the right factor has 3 dimensions", a.matmul, a, gpuopt.zeros {2, 2, 2})
end)

t.case("sorting, quantiles and tail means", function()
  local a, v = labelled(), gpuopt.array {7, 1, 3, 15}
  t.equal({a:sort(), v:sort(), gpuopt.zeros(0):sort()}, {{{1, 10}, {2, 20}, {3, 40}}, {1, 3, 7, 15}, {}})
  t.equal({v:quantile(0.5), v:quantile {0, 0.25, 0.75, 1}}, {5, {1, 2.5, 9, 15}})
  t.equal({a:quantile(0.75), a:quantile {0, 0.25, 1}}, {{2.5, 30}, {{1, 10}, {1.5, 15}, {3, 40}}})
  t.equal({v:tail_mean(0.5), v:tail_mean {0, 0.375, 0.9, 1}}, {11, {6.5, (15 + 7 + 3 / 2) / 2.5, 15, 15}})
  t.equal(a:tail_mean(0.5), {4 / 1.5, 50 / 1.5})
  t.equal(gpuopt.array {1, 2, math.huge}:quantile {0.5, 0.75}, {2, math.huge})
  for _, method in ipairs {v.quantile, v.tail_mean} do
    t.fails("invalid", "a level is 95; use one from 0 to 1", method, v, 95)
    t.fails("invalid", "a level is %-?nan", method, v, {0.5, 0 / 0})
    t.fails("invalid", "the level is ", method, v)
    t.fails("invalid", "not a plain vector", method, v, {{0.5}})
    t.fails("invalid", "has 0 rows", method, gpuopt.zeros(0), 0.5)
    t.fails("invalid", "has 3 dimensions; reshape", method, gpuopt.zeros {2, 2, 2}, 0.5)
  end
  t.fails("invalid", "takes no argument", v.sort, v, function(p, q) return p > q end)
end)

t.case("a field counts as its whole", function()
  local field = gpuopt.grid {cells = {2, 6}}:field(function(x, y) return 10 * (y - 0.5) - (x - 0.5) end)
  local slice = field:slice {{2, 2}, {2, 5}}
  t.equal({slice, slice.grid == nil}, {{{9, 19, 29, 39}}, true})
  t.equal(field:sort():column(6), {49, 50})
  t.equal(field:tail_mean(0.5), {0, 10, 20, 30, 40, 50})
  t.equal(field:matmul {1, 1, 1, 1, 1, 1}, {150, 144})
end)

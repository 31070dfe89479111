-- Saving and loading. tests/output checks the files against h5py and NumPy.
local gpuopt, t = require "gpuopt", require "harness"
local save, load = gpuopt.io.save, gpuopt.io.load

local function same(got, want)
  t.equal({got.shape, got.dtype, got.names, got.index}, {want.shape, want.dtype, want.names, want.index})
  t.equal((got - want):norm(), 0)
end

t.case("plain arrays come back", function()
  local days = {} -- more than the 64 kB of an attribute in HDF5's oldest format
  for day = 1, 5000 do days[day] = "day " .. day end
  local arrays = {
    long = gpuopt.array(gpuopt.zeros(5000):totable(), {index = days}),
    table = gpuopt.array({{1, 2}, {3, 4}, {5, 6}}, {names = {"é", ""}, index = {"x", "y", "z"}}),
    ["run/1/single"] = gpuopt.random({3, 1, 4, 2}, {dtype = "f32"}),
    empty = gpuopt.zeros {2, 0},
    tall = gpuopt.random {140001, 3},
  }
  save("plain.h5", arrays)
  local loaded = load "plain.h5"
  for name, array in pairs(arrays) do same(loaded[name], array) end
  save("plain.npy", arrays.tall)
  same(load "plain.npy", arrays.tall)
  t.equal(load("plain.h5", {names = {"empty"}}), {empty = arrays.empty})
  save("numbers.h5", {step = 7, rows = {{1, 2}}})
  t.equal(load "numbers.h5", {step = 7, rows = {{1, 2}}})
end)

t.case("fields come back on their grid", function()
  local grid = gpuopt.grid {cells = {70, 61, 67}}
  local density = grid:field(function(x, y, z) return x + 100 * y + 10000 * z end)
  local u = grid:node_field(2) + gpuopt.random({71 * 62 * 68, 2}, {dtype = "f32"})
  save("fields.h5", {density = density, u = u, history = {3, 2, 1}})
  local loaded = load("fields.h5", {grid = grid})
  assert(loaded.density.grid and loaded.u.grid and not loaded.history.grid)
  same(loaded.density, density)
  same(loaded.u, u)
  assert(not load("fields.h5").u.grid)
  save("field.npy", {u = u})
  same(load("field.npy", {grid = grid}), u)
  local turned = gpuopt.grid {cells = {61, 70, 67}}
  t.fails("invalid", "'u' in 'fields.h5' is a field on 70x61x67 cells, but the grid has 61x70x67", load,
    "fields.h5", {grid = turned, names = {"u"}})
  t.fails("invalid", "fits the grid of 3x3 cells", load, "field.npy", {grid = gpuopt.grid {cells = {3, 3}}})
end)

t.case("a rank saves and loads its own grid alone", function()
  if gpuopt.rank ~= gpuopt.ranks - 1 then return end
  local grid = gpuopt.grid {cells = {2, 2}, comm = "self"}
  save("own.h5", {density = grid:field {1, 2, 3, 4}, step = 5})
  t.equal(load("own.h5", {grid = grid}), {density = {{1, 3}, {2, 4}}, step = 5})
end)

t.case("a file of format version 1", function()
  local loaded = load(t.source "tests/output/version1.h5", {grid = gpuopt.grid {cells = {2, 3}}})
  t.equal(loaded, {["run/density"] = {{1, 3, 5}, {2, 4, 6}}, prices = {{1.5, 2}, {3, 4}}, step = 7})
  t.equal({loaded.prices.names, loaded.prices.index}, {{"a", "é"}, {"Mon", "Tue"}})
  assert(loaded["run/density"].grid and loaded["run/density"].dtype == "f32")
end)

t.case("a wrong size or number in the heap of labels is an error", function()
  local whole = t.read_file(t.source "tests/output/version1.h5")
  local heap = whole:find("GCOL", 1, true)
  for _, offset in ipairs {0, 4, 9, 15, 16, 17, 24, 25, 31, 88, 96} do
    local at = heap + offset
    local damaged = whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 16) .. whole:sub(at + 1)
    if gpuopt.rank == 0 then t.write_file("heap.h5", damaged) end
    t.fails("io", "the texts of 'prices' in 'heap.h5' are damaged", load, "heap.h5")
  end
  t.equal(load("heap.h5", {names = {"step"}}), {step = 7})
end)

t.case("refusals", function()
  local one = gpuopt.zeros {1}
  t.fails("invalid", "no arrays", save, "a.h5", {})
  t.fails("invalid", "name is empty", save, "a.h5", one)
  t.fails("invalid", "holds one", save, "a.npy", {a = one, b = one})
  t.fails("invalid", "%.h5 or %.npy", save, "a.npz", {a = one})
  t.fails("invalid", "'a' and 'a/b' clash", save, "a.h5", {a = one, ["a/b"] = one})
  for _, name in ipairs {"/a", "a/", "a//b", "."} do
    t.fails("invalid", "empty or '.'", save, "a.h5", {[name] = one})
  end
  t.fails("invalid", "UTF%-8", save, "a.h5", {["\xE9"] = one})
  t.fails("io", "No such file", load, "a.h5")
  t.fails("io", "not a regular file", load, ".")
  t.fails("io", "neither HDF5 nor %.npy", load, t.source "LICENSE")
  for _, name in ipairs {"absent", "run", "absent/a", ""} do
    t.fails("invalid", "no dataset", load, t.source "tests/output/version1.h5", {names = {name}})
  end
end)

t.case("an integer is saved exactly or not at all", function()
  save("whole.h5", {least = math.mininteger, large = 1 << 53})
  for _, number in ipairs {(1 << 53) + 1, math.maxinteger} do
    t.fails("invalid", "seed is " .. number .. ", which f64 cannot hold", save, "whole.h5", {seed = number})
  end
  t.equal(load "whole.h5", {least = math.mininteger, large = 1 << 53})
end)

t.case("a name clashes with its group, whatever sorts between them", function()
  t.fails("invalid", "'a' and 'a/b' clash", save, "clash.h5", {a = 1, ["a b"] = 2, ["a.b"] = 3, ["a/b"] = 4})
  save("clash.h5", {a = 1, ["a b"] = 2, ["ab/a"] = 3})
  t.equal(load "clash.h5", {a = 1, ["a b"] = 2, ["ab/a"] = 3})
end)

-- Loads what check_data.py has written, and writes it again for that to read back.
local gpuopt, t = require "gpuopt", require "harness"
local files = gpuopt.io

t.case("arrays", function()
  local arrays = files.load "given.h5"
  files.save("again.h5", arrays)
  for name in io.lines "names.txt" do
    files.save(name .. ".again.npy", files.load(name .. ".npy"))
    files.save(name .. ".from_h5.npy", arrays[name])
  end
  t.equal({arrays.c_order:get(2, 3, 4), arrays.scalar, arrays.half.dtype}, {23, 2.5, "f32"})
  t.equal(arrays["a/b/labelled"].names, {"α", "b"})
end)

t.case("fields", function()
  local grid = gpuopt.grid {cells = {66, 63, 65}}
  local loaded = files.load("fields.h5", {grid = grid})
  loaded.npy = files.load("field.npy", {grid = grid})
  for _, field in pairs(loaded) do assert(field.grid) end
  files.save("fields.again.h5", loaded)
end)

t.case("refusals", function()
  for _, case in ipairs {
    {"unsupported", "pickled", "objects.npy"},
    {"unsupported", "strings", "strings.npy"},
    {"unsupported", "complex", "complex.npy"},
    {"unsupported", "records", "records.npy"},
    {"unsupported", "dates", "dates.npy"},
    {"unsupported", "over 8 dimensions", "deep.npy"},
    {"unsupported", "%.npz", "zipped.npz"},
    {"io", "pickle", "pickle.npy"},
    {"io", "truncated: it has 7999 of 8000 bytes", "truncated.npy"},
    {"io", "truncated", "truncated.h5"},
    {"unsupported", "format version 2", "newer.h5"},
    {"unsupported", "links to another file", "refused.h5"},
    {"unsupported", "'text' .* strings", "refused.h5", "text"},
    {"unsupported", "complex", "refused.h5", "complex"},
    {"unsupported", "over 8 dimensions", "refused.h5", "deep"},
    {"unsupported", "lzf", "refused.h5", "lzf"},
    {"unsupported", "links to another file", "refused.h5", "link"},
    {"unsupported", "links to another file", "refused.h5", "soft_link"},
    {"unsupported", "other files", "refused.h5", "raw"},
    {"unsupported", "other files", "refused.h5", "virtual"},
    {"memory", "'huge' in 'refused.h5': .*needs 8 PB", "refused.h5", "huge"},
  } do
    t.fails(case[1], case[2], files.load, case[3], {names = case[4] and {case[4]}})
  end
  t.equal(files.load("refused.h5", {names = {"good"}}), {good = {1, 2}})
end)

t.case("numbers in CSV", function()
  local numbers = files.read_csv "numbers.csv"
  files.save("numbers.npy", numbers)
  files.write_csv("numbers.again.csv", numbers)
end)

t.case("pairs plots", function()
  local rows = {}
  for i = 0, 200 do rows[i + 1] = {i, (i / 200) ^ 4, -i} end
  files.write_pairs_png("pairs.png", gpuopt.array(rows, {names = {"a", "b", "c"}}), {width = 300})
  files.write_pairs_png("odd.png", {{1, 0 / 0, 1e308}, {1, 1 / 0, -1e308}}, {width = 72})
  t.fails("invalid", "33 columns.*32", files.write_pairs_png, "a.png", gpuopt.zeros {2, 33})
  t.fails("invalid", "width is 47; give 48", files.write_pairs_png, "a.png", {{1, 2}}, {width = 47})
  t.fails("invalid", "no points", files.write_pairs_png, "a.png", gpuopt.zeros {0, 2})
end)


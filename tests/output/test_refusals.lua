-- Input that the writers refuse, on every rank and before they touch the file.
local gpuopt, t = require "gpuopt", require "harness"
local write_vtk, write_png = gpuopt.io.write_vtk, gpuopt.io.write_png

local grid = gpuopt.grid {cells = {4, 3, 5}}
local density = grid:field(1)

local function refuses(pattern, write, path, ...)
  os.remove(path)
  t.fails("invalid", pattern, write, path, ...)
  assert(not io.open(path), path .. " was written")
end

t.case("the ending names the format", function()
  refuses("'a.vtk'.*%.vtkhdf or %.vti", write_vtk, "a.vtk", {density = density})
  refuses("'a.jpg'.*%.png", write_png, "a.jpg", density)
end)

t.case("VTK files hold fields of one grid", function()
  refuses("no fields", write_vtk, "a.vti", {})
  refuses("'density' is not a field", write_vtk, "a.vti", {density = density:gather()})
  refuses("different grids", write_vtk, "a.vti", {a = density, b = gpuopt.grid {cells = {3, 3}}:field(1)})
end)

t.case("names that a format cannot hold", function()
  refuses("empty", write_vtk, "a.vti", {[""] = density})
  refuses("256 bytes", write_vtk, "a.vti", {[("x"):rep(256)] = density})
  for _, name in ipairs {"a\nb", "caf\xE9", "\xC0\xAF", "\u{D800}", "\u{110000}", "\u{FFFF}"} do
    refuses("UTF%-8", write_vtk, "a.vti", {[name] = density})
  end
  refuses("'N/mm'.*%.vti", write_vtk, "a.vtkhdf", {["N/mm"] = density})
  refuses("for a path", write_vtk, "a.vtkhdf", {["."] = density})
end)

t.case("values that a byte cannot hold", function()
  refuses("'rho'.*none of the fields", write_vtk, "a.vti", {density = density}, {bytes = {"rho"}})
  for _, case in ipairs {{1.002, "1.002"}, {-0.002, "%-0.002"}, {math.huge, "inf"}, {0 / 0, "nan"}} do
    local spoilt = density:copy()
    spoilt:set(4, 3, 5, case[1])
    for _, path in ipairs {"a.vti", "a.vtkhdf"} do
      refuses(case[2] .. " at point 60", write_vtk, path, {density = spoilt}, {bytes = {"density"}})
    end
  end
end)

t.case("a series and a time go together", function()
  refuses("no time", write_vtk, "a.vti.series", {density = density})
  refuses("add %.series", write_vtk, "a.vti", {density = density}, {time = 1})
  refuses("%.vtkhdf or %.vti", write_vtk, "a.series", {density = density}, {time = 1})
  refuses("UTF%-8", write_vtk, "caf\xE9.vti.series", {density = density}, {time = 1})
  for _, time in ipairs {-1, 0.5, 1 << 60} do
    refuses("time", write_vtk, "a.vti.series", {density = density}, {time = time})
  end
end)

t.case("a series spoils no file that is not its own", function()
  local own, stem = gpuopt.grid {cells = {2, 2}, comm = "self"}:field(1), os.tmpname()
  local index = stem .. ".vti.series"
  local function put(text) assert(assert(io.open(index, "w")):write(text)):close() end
  for _, text in ipairs {
    "notes", "[]", '{"files": [{"name": "a.vti"}]}', '{"file-series-version": "2.0", "files": []}',
  } do
    put(text)
    t.fails("io", "not the index", write_vtk, index, {density = own}, {time = 1})
    t.equal(io.lines(index)(), text)
  end
  put(('{"files": [{"name": "%s", "time": 5}]}'):format(stem:match "[^/]*$"))
  write_vtk(index, {density = own}, {time = 1})
  for _, path in ipairs {stem, index, stem .. "_000001.vti"} do assert(os.remove(path)) end
end)

t.case("ranks that differ in their options", function()
  if gpuopt.ranks == 1 then return end
  refuses("ranks differ", write_vtk, "a.vtkhdf", {density = density}, {compress = gpuopt.rank == 0})
end)

t.case("options of a picture", function()
  refuses("width is 0", write_png, "a.png", density, {width = 0})
  refuses("width is 100000", write_png, "a.png", density, {width = 100000})
  refuses("level", write_png, "a.png", density, {level = 0 / 0})
  refuses("azimuth", write_png, "a.png", density, {azimuth = math.huge})
  refuses("elevation is 91", write_png, "a.png", density, {elevation = 91})
end)

t.case("arrays that cannot be drawn", function()
  refuses("1%-dimensional", write_png, "a.png", gpuopt.zeros {5})
  refuses("empty", write_png, "a.png", gpuopt.zeros {5, 0})
  refuses("node field", write_png, "a.png", grid:node_field(1))
  local spoilt = density:copy()
  spoilt:set(4, 3, 5, 0 / 0)
  refuses("value 60 .* NaN", write_png, "a.png", spoilt)
end)

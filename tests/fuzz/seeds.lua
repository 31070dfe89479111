-- Writes each target's seeds to seeds/TARGET/ in the working folder. usage: gpuopt run seeds.lua TESTS_FOLDER
local gpuopt = require "gpuopt"

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function fixture(path) return read(arg[1] .. "/" .. path) end

local counts = {}

local function next_path(target)
  if not counts[target] then assert(os.execute("mkdir -p seeds/" .. target)) end
  counts[target] = (counts[target] or 0) + 1
  return ("seeds/%s/%03d.%s"):format(target, counts[target], target)
end

local function add(target, bytes)
  local file <close> = assert(io.open(next_path(target), "wb"))
  assert(file:write(bytes))
end

for target, paths in pairs {
  msh = "lua/meshes/{hex,mixed,mixed_22,mixed_22_binary,mixed_41_binary,mixed_partitioned,quad,tri}.msh",
  inp = "lua/meshes/{assembly,hex,mixed}.inp",
  json = "copula/{pair,multivariate,vine}_v1.json",
  h5 = "output/{version1}.h5",
  de = "lua/{de}_checkpoint_v1.h5",
  topopt = "lua/{topopt}_checkpoint_v1.h5",
} do
  local before, names, after = paths:match "(.*){(.*)}(.*)"
  for name in names:gmatch "[^,]+" do add(target, fixture(before .. name .. after)) end
end

add("inp", "*NODE, INPUT=input.inp\n*INCLUDE, INPUT=absent.inp\n")
add("inp", fixture "lua/meshes/mixed.inp" .. "*NSET, NSET=A\n1, 2\n" .. ("*NSET, NSET=A\nA, A, A\n"):rep(4))

-- The string literals of the tests.
local function add_literals(target, path, pattern)
  for literal in fixture(path):gmatch(pattern) do
    local chunk = load("return " .. literal)
    if chunk then add(target, (chunk():gsub("\n +%-%-%-\n", "\n---\n"))) end
  end
end

add_literals("csv", "lua/test_csv.lua", '"[^"\n]*\\n[^"\n]*"')
add_literals("csv", "lua/test_csv.lua", "'[^'\n]*\\n[^'\n]*'")
add("csv", "\xFF\xFE" .. ("a\tb\n1\t2\n"):gsub(".", "%0\0"))
for _, target in ipairs {"map", "objective"} do
  add_literals(target, "lua/test_compiler.lua", "%[%[.-%]%]")
  add_literals(target, "lua/test_compiler.lua", '"[^"\n]*return [^"\n]*"')
  add(target, "local m = gpuopt.array {{1, 2, 3}, {4, 5, 6}}\n---\n"
    .. "return m:get(b % 2 + 1, 3) + m:get(b % #m + 1) * m.shape[2]")
  add(target, 'assert(a < 9, ("%d"):format(3) .. tostring(b)); return tonumber(c) + (tonumber("0x10") or 1)')
end
add("objective", "local s = 0; for i, v in ipairs(x) do s = s + i * v end; return s + x[b // 4 + 2] * #x")
add("objective", "x[#x + 1] = a; x[b % 3 + 1] = 2; table.sort(x); return table.remove(x, 1) + x[2]")

local grid = gpuopt.grid {cells = {3, 2}}
local matrix = gpuopt.array {{1, 0, 1}, {0.5, 1, 0}}
gpuopt.io.save(next_path "npy", matrix)
gpuopt.io.save(next_path "npy", gpuopt.full({2, 1, 3}, 0.5, {dtype = "f32"}))
for _, type in ipairs {">i2", "|b1", "<f2", "<u8"} do
  local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (3, 2), }\n"):format(type)
  add("npy", "\x93NUMPY\2\0" .. ("<s4"):pack(header) .. ("\1"):rep(6 * type:sub(3)))
end
gpuopt.io.save(next_path "h5", {["group/matrix"] = matrix, field = grid:field()})

gpuopt.io.write_stl(next_path "stl", gpuopt.full({1, 1}, 1))
local FACET = "facet normal 0 0 0\nouter loop\nvertex %s\nvertex %s\nvertex %s\nendloop\nendfacet\n"
local corners, facets = {"0 0 0", "4 0 0", "0 3 0", "0 0 5e0"}, {}
for i, j, k in ("132 124 143 234"):gmatch "(%d)(%d)(%d)" do
  facets[#facets + 1] = FACET:format(corners[tonumber(i)], corners[tonumber(j)], corners[tonumber(k)])
end
add("stl", "solid\n" .. FACET:format("0 0 0", "1 0 0", "1 1 0\nvertex 0 1 0") .. "endsolid\n")
add("stl", "solid part\n" .. table.concat(facets) .. "endsolid part\n")

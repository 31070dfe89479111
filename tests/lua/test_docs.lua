-- runs: cpu:1 slow
-- Runs the Lua blocks of the README and of docs/. A page's blocks follow each other, and names that a page
-- leaves to its reader come from a small scene. Grids and runs are cut short, so that this is quick.
local gpuopt, t = require "gpuopt", require "harness"

local function with(base, changes) return setmetatable(changes, {__index = base}) end

local brief = with(gpuopt, {
  grid = function(options)
    options.cells = {40, 4, options.cells[3] and 4}
    return gpuopt.grid(options)
  end,
  topopt = with(gpuopt.topopt, {minimize = function(options)
    options.max_iterations = 2
    return gpuopt.topopt.minimize(options)
  end}),
})

local function scene()
  local grid = gpuopt.grid {cells = {40, 4, 4}, size = {2, 1, 1}}
  local own = {gpuopt = brief, copula = gpuopt.copula, grid = grid, supports = {{where = {x = 0}}}, n = 10,
    lift = {{where = {x = 2}, force = {0, 0, 1}}}, braking = {{where = {x = 2}, force = {1, 0, 0}}},
    a = gpuopt.array {1, 2}, b = gpuopt.array {3, 4}, volume_fraction = 0.4, print = function() end,
    f = function(x) return x[1] ^ 2 end, bounds = {{-1, 1}}, new_u = gpuopt.random {60, 3},
    filter = gpuopt.filter(grid, {radius = 0.3}), require = function() return brief end}
  for name in ("rho x smooth density gradient"):gmatch "%S+" do own[name] = grid:field(0.6) end
  own.problem = gpuopt.topopt.problem {grid = grid, supports = own.supports, loads = own.lift}
  own.state, own.oc = own.problem:solve(own.rho), gpuopt.oc {x = own.x}
  return with(_G, own)
end

gpuopt.io.write_csv("returns.csv", gpuopt.random {60, 3})
t.write_file("prices.csv", "date,a,b\n2020-01-01,1,2\n2020-01-02,2,3\n2020-01-03,4,1\n")
gpuopt.io.write_stl("space.stl", scene().grid:field(1))
local mesh = t.read_file(t.source "tests/lua/meshes/tet.msh")
t.write_file("part.msh", (mesh:gsub('"left"', '"bolts"'):gsub('"right"', '"flange"')))

-- The anchor that a heading gets.
local function anchor(heading) return (heading:lower():gsub("[^%w%s_-]", ""):gsub("%s", "-")) end

local function check_links(page)
  for target, place in t.read_file(t.source(page)):gmatch "%]%(([^):#]*)#?([^):]*)%)" do
    local path = target == "" and page or page:match "^(.-)[^/]*$" .. target
    local text, found = t.read_file(t.source(path)), place == ""
    for heading in text:gmatch "\n#+ ([^\n]*)" do found = found or anchor(heading) == place end
    assert(found, ("no heading for %s#%s"):format(target, place))
  end
end

local pages = assert(io.popen(("cd %s && ls README.md docs/*.md"):format(t.quote(t.source ""))))
for page in pages:lines() do
  t.case("the links of " .. page, function() check_links(page) end)
  local blocks = {}
  for block in t.read_file(t.source(page)):gmatch "\n```lua\n(.-)\n```" do blocks[#blocks + 1] = block end
  if blocks[1] then
    t.case(page, function()
      os.remove "run.h5"
      local chunk = assert(load(table.concat(blocks, "\n;\n"), "=" .. page, "t", scene()))
      chunk()
    end)
  end
end
pages:close()

-- runs: cpu:1 slow
-- The examples of whole parts.
local gpuopt, t = require "gpuopt", require "harness"

local function run_example(name, arguments)
  local run = t.gpuopt(("run %s %s"):format(t.quote(t.source("examples/" .. name)), arguments))
  t.equal(run.code, 0, run.err)
  return run.out
end

t.case("the heat sink cools its plate", function()
  local optimised, uniform = run_example("heat_sink.lua", "40"):match "(%S+) K above.- (%S+) K for"
  assert(tonumber(optimised) < 0.5 * tonumber(uniform), optimised)
end)

t.case("the mechanism inverts its input", function()
  local travel = tonumber(run_example("mechanism.lua", "40 60"):match "moves by (%S+)")
  assert(travel < -1, travel)
end)

t.case("the bracket is a closed surface inside its design space", function()
  t.match(run_example("bolted_bracket.lua", "5 4"), "at volume 0.200")
  local part, space = gpuopt.io.read_stl "bracket.stl", gpuopt.io.read_stl "space.stl"
  t.equal(part.closed, true)
  assert(part.volume > 0.05 * space.volume and part.volume < 0.25 * space.volume, part.volume / space.volume)
  for axis = 1, 3 do
    assert(part.lower[axis] >= space.lower[axis] and part.upper[axis] <= space.upper[axis])
  end
end)

t.case("the arm of tetrahedra stiffens at its volume", function()
  local out = run_example("tet_bracket.lua", "4")
  local last, first = out:match "compliance (%S+) N mm, from (%S+), at volume 0.300"
  assert(tonumber(last) < 0.5 * tonumber(first), last)
  t.match(t.read_file "tet_bracket.vtu", 'NumberOfCells="12332".-Name="stress"')
end)

---The radius of the largest empty disc about a point, in cells.
local function clearance(density, x, y)
  local least = math.huge
  for i, line in ipairs(density) do
    for j, value in ipairs(line) do
      if value >= 0.5 then least = math.min(least, (i - x) ^ 2 + (j - y) ^ 2) end
    end
  end
  return math.sqrt(least)
end

---Whether a disc can roll through the L's inner corner, at cell (k, k), and sweep all the void near it.
local function is_rounded(density, k, radius)
  local centres, seen = {}, {}
  for x = k - radius, k + 2 * radius do
    for y = k - radius, k + 2 * radius do
      local room = clearance(density, x, y)
      if room >= radius then centres[#centres + 1] = {x = x, y = y, room = room} end
    end
  end
  local function is_swept(i, j)
    for _, centre in ipairs(centres) do
      if math.sqrt((i - centre.x) ^ 2 + (j - centre.y) ^ 2) < centre.room then return true end
    end
    return false
  end
  local function flood(i, j)
    local key = i * #density + j
    if seen[key] or density[i][j] >= 0.5 or (i - k) ^ 2 + (j - k) ^ 2 > radius ^ 2 then return true end
    seen[key] = true
    return is_swept(i, j) and flood(i - 1, j) and flood(i + 1, j) and flood(i, j - 1) and flood(i, j + 1)
  end
  return flood(k + 1, k + 1)
end

t.case("the L-bracket draws back from its corner and rounds it, at its stress limit", function()
  local run = t.script(([[
    local files = require("gpuopt").io
    function files.write_png(path, density) files.write_csv(path .. ".csv", density:gather()) end
    dofile %q]]):format(t.source "examples/l_bracket.lua"), {arguments = "80"})
  t.equal(run.code, 0, run.err)
  local function peak(name) return tonumber(run.out:match(name .. ": peak stress (%S+)")) end
  t.near(peak "limited" / (0.8 * peak "stiffest"), 1, 0.03)

  local stiffest = gpuopt.io.read_csv("l_bracket_stiffest.png.csv"):totable()
  local limited = gpuopt.io.read_csv("l_bracket.png.csv"):totable()
  local k, radius = 32, 6
  assert(clearance(stiffest, k + 0.5, k + 0.5) < 1 and not is_rounded(stiffest, k, radius))
  assert(clearance(limited, k + 0.5, k + 0.5) > 1.5, "material touches the corner")
  assert(is_rounded(limited, k, radius), "the corner is sharp")
end)

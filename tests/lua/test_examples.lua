-- runs: cpu:1 cuda:1
-- The examples, at small sizes.
local t = require "harness"

local PNG, HDF5 = "^\137PNG", "^\137HDF"

local function run_example(name, arguments, ranks)
  local path = t.quote(t.source("examples/" .. name))
  local run = t.gpuopt(("run %s %s"):format(path, arguments), {ranks = ranks})
  t.equal(run.code, 0, run.err)
  return run
end

local function take_file(path)
  local text = t.read_file(path)
  os.remove(path)
  return text
end

t.case("the cantilever gives one answer on any number of ranks", function()
  local values = {}
  for i, ranks in ipairs {1, 3} do
    local run = run_example("cantilever.lua", i == 1 and "16 5" or "16x8x8 5", ranks)
    values[i] = tonumber(run.out:match "^compliance (%S+) at volume 0.1200 after 5 iterations")
    t.equal(t.count(run.err, "\n1/5  compliance [^\n]* left\n"), 1, run.err)
    t.match(take_file "cantilever.png", PNG)
    t.match(take_file "cantilever.vtkhdf", HDF5)
  end
  t.near(values[2] / values[1], 1, 5e-3) -- five solves to 1e-3
end)

t.case("the cantilever refuses bad arguments", function()
  local run = t.gpuopt("run " .. t.quote(t.source "examples/cantilever.lua") .. " large")
  t.equal(run.code, 2)
  t.match(run.err, "^usage")
end)

t.case("the own loop follows the reference for the 60 x 20 MBB beam", function()
  local run = run_example("own_loop.lua", "20 3")
  local values = {}
  for value in run.out:gmatch "compliance +(%S+)" do values[#values + 1] = tonumber(value) end
  t.near(values, {1007.0221, 579.2400, 420.6534}, 0.5) -- tests/conformance/public.json; solves stop at 1e-4
  t.match(take_file "mbb.png", PNG)
end)

t.case("the MBB beam pays in stiffness for being printable", function()
  local run = run_example("mbb.lua", "12")
  local function compliance(name) return tonumber(run.out:match(name .. ": compliance (%S+)")) end
  assert(compliance "free" < compliance "printable", run.out)
  t.match(take_file "mbb_free.png", PNG)
  t.match(take_file "mbb_printable.png", PNG)
end)

t.case("the L-bracket ends at its stress limit", function()
  local run = run_example("l_bracket.lua", "40")
  local sharp = tonumber(run.out:match "stiffest: [^\n]*peak stress (%S+)")
  t.near(tonumber(run.out:match "limited: [^\n]*peak stress (%S+)") / (0.8 * sharp), 1, 0.03)
  t.match(take_file "l_bracket.png", PNG)
  t.match(take_file "l_bracket_stiffest.png", PNG)
end)

t.case("the value at risk sees the joint crashes that a Gaussian copula misses", function()
  local run = run_example("value_at_risk.lua", "")
  t.match(run.out, "1  bank, car +clayton")
  local function shortfall(name) return tonumber(run.out:match("\n" .. name .. " [^\n]*CVaR (%S+)%%")) end
  t.near(shortfall "vine" / shortfall "history", 1, 0.1) -- history has ten such days
  assert(shortfall "gaussian" < 0.9 * shortfall "vine", run.out)
  t.match(take_file "returns_pairs.png", PNG)

  local lines = {}
  for line in t.read_file "prices.csv":gmatch "[^\n]+" do
    table.insert(lines, math.min(2, #lines + 1), line)
  end
  t.write_file("newest_first.csv", table.concat(lines, "\n"))
  local reversed = run_example("value_at_risk.lua", "newest_first.csv")
  t.equal(reversed.out:match "history.*", run.out:match "history.*")
end)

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

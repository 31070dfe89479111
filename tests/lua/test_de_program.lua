-- runs: cpu:1 cuda:1
-- Differential evolution in processes of its own: what repeats, what is logged, and the examples.
local t = require "harness"

local function succeeded(run)
  t.equal(run.code, 0, run.err)
  return run
end

t.case("a seed repeats a run on any number of threads and ranks", function()
  local source = [[
    local bounds = {}
    for i = 1, 10 do bounds[i] = {-5, 5} end
    for _, seed in ipairs {7, 8} do
      local result = require "gpuopt".de.minimize {bounds = bounds, seed = seed, islands = 5,
        population = 300, max_generations = 30, migration = {every = 4}, compile = "require",
        objective = function(x)
          local sum = 0
          for i = 1, #x do sum = sum + x[i] ^ 2 - 10 * math.cos(6 * x[i]) end
          return sum
        end}
      print(("%a %a %d"):format(result.value, result.x[10], result.evaluations))
    end]]
  local first = succeeded(t.script(source, {flags = "--threads 1"}))
  local one_seed, another = first.out:match "(.-)\n(.-)\n"
  assert(one_seed ~= another)
  t.equal(succeeded(t.script(source, {flags = "--threads 3"})).out, first.out)
  t.equal(succeeded(t.script(source, {flags = "--threads 1", ranks = 3})).out, first.out)
end)

t.case("a fall-back to Lua and a rejected point are each reported once", function()
  local run = succeeded(t.script([[
    local de = require "gpuopt".de.new {bounds = {{-1, 1}}, on_error = "reject", objective = function(x)
      local y = tonumber(("%.17g"):format(x[1]))
      if y < 0 then error("negative: " .. y) end
      return y
    end}
    for _ = 1, 5 do de:step(2) end]], {flags = "--exec cpu"}))
  t.equal(t.count(run.err, "warning"), 2, run.err)
  t.equal(t.count(run.err, "script.lua:2"), 1, run.err)
  t.match(run.err, "rejected; the first error: script.lua:3: negative")
end)

t.case("direct migration says so where it is staged", function()
  local run = succeeded(t.script([[
    print(require "gpuopt".de.minimize {bounds = {{-1, 1}}, objective = function(x) return x[1] end,
      islands = 2, max_generations = 5, migration = {every = 2, strategy = "direct"}}.stats.strategy)]],
    {flags = "--exec cpu", ranks = 2}))
  t.equal(run.out, "staged\n")
  t.match(run.err, "warning[^\n]*staged")
end)

t.case("only a long run logs its progress", function()
  local run = succeeded(t.script([[
    local gpuopt = require "gpuopt"
    local options = {bounds = {{-1, 1}}, objective = function(x) return x[1] end, max_generations = 3}
    gpuopt.de.minimize(options)
    io.stderr:write "then\n"
    local seconds = 0
    function gpuopt.clock() return seconds end
    function options.on_generation() seconds = seconds + 60 end
    gpuopt.de.minimize(options)]], {flags = "--exec cpu"}))
  t.match(run.err, "then\nde.minimize: 1 variable, on cpu[^\n]*\n1/3  value [^\n]* up to 2 min left\n")
  t.match(run.err, "\nended after 3 generations in 3 min %(max_generations%)")
end)

local function run_example(name, ranks)
  return succeeded(t.gpuopt("run " .. t.quote(t.source("examples/" .. name)), {ranks = ranks}))
end

t.case("the pressure vessel has its proven least cost", function()
  local run = run_example "pressure_vessel.lua"
  t.near(tonumber(run.out:match "^cost (%S+)"), 6059.714, 1e-3) -- Yang, Huyck, Karamanoglu and Khan (2013)
  assert(not run.err:find "warning", run.err)
end)

t.case("the calibration recovers the rates", function()
  local out = run_example "ode_calibration.lua".out
  t.equal(t.count(out, "truly"), 4)
  for found, truth in out:gmatch "(%S+)  %(truly (%S+)%)" do t.near(found / truth, 1, 0.02) end -- the noise
end)

t.case("the external simulator runs on several ranks", function()
  local out = run_example("external_simulator.lua", 3).out
  local speed, degrees = out:match "^(%S+) m/s at (%S+) degrees, after 300 runs"
  -- From SciPy's solve_ivp. The simulator's Euler steps add 0.05 m/s, and the optimum is flat in the angle.
  t.near(tonumber(speed), 24.55, 0.15)
  t.near(tonumber(degrees), 43.4, 3)
end)

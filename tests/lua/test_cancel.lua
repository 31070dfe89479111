-- runs: cpu:1
-- A request to stop lets a run finish its iteration, with the fits that its functions make.
local t = require "harness"

local PRELUDE = [[
  local gpuopt = require "gpuopt"
  local points = gpuopt.copula.pair {family = "clayton", parameters = {2}}:sample(20)
  local function fit() return gpuopt.copula.fit_pair(points, {families = {"clayton"}}):tau() end
  local function signal() io.popen "kill -USR1 $PPID":close() end
]]

local function output(source)
  os.remove "run.h5"
  local result = t.script(PRELUDE .. source .. [[
    assert(io.open "run.h5")
    print(select(2, pcall(fit)).kind)
  ]], {flags = "--quiet"})
  t.equal(result.code, 0, result.err)
  return result.out
end

t.case("evolution scores every member", function()
  for _, response in ipairs {"raise", "reject"} do
    t.equal(output(([[
      local calls = 0
      local result = gpuopt.de.minimize {bounds = {{0, 1}}, population = 8, on_error = %q, compile = false,
        checkpoint = "run.h5", on_generation = fit, objective = function(x)
          calls = calls + 1
          if calls == 12 then signal() end
          return (x[1] - fit())^2
        end}
      print(result.reason, result.generations, result.stats.non_finite)
    ]]):format(response)), "interrupted\t2\t0\ncancelled\n")
  end
end)

t.case("a design ends as interrupted", function()
  t.equal(output [[
    local problem = gpuopt.topopt.problem {grid = gpuopt.grid {cells = {8, 4}},
      supports = {{where = {x = 0}, dofs = "xy"}}, loads = {{where = {x = 8, y = 0}, force = {0, -1}}}}
    local result = gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5, checkpoint = "run.h5",
      on_iteration = function() signal() fit() end}
    print(result.reason, result.iterations)
  ]], "interrupted\t1\ncancelled\n")
end)

t.case("a run inside an objective goes on to its end, so the outer one resumes exactly", function()
  local source = PRELUDE .. [[
    local inner = {}
    function inner.topopt(x)
      local problem <close> = gpuopt.topopt.problem {grid = gpuopt.grid {cells = {8, 4}},
        supports = {{where = {x = 0}}}, loads = {{where = {x = 8, y = 0}, force = {x, -1}}}}
      return gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5, max_iterations = 4}
    end
    function inner.de(x)
      return gpuopt.de.minimize {bounds = {{0, 1}}, population = 6, max_generations = 4, compile = false,
        objective = function(y) return x + math.abs(y[1] - 0.3) end}
    end
    local calls = 0
    local function run(path, signal_at)
      local result = gpuopt.de.minimize {bounds = {{0, 1}}, population = 6, max_generations = 4,
        compile = false, checkpoint = path, on_generation = os.clock, objective = function(x)
          calls = calls + 1
          if calls == signal_at then signal() end
          local found = inner.%s(x[1])
          assert(found.reason ~= "interrupted")
          return found.value
        end}
      print(result.reason, ("%%a"):format(result.value))
    end
  ]]
  for _, name in ipairs {"topopt", "de"} do
    local function run(call)
      local result = t.script(source:format(name) .. call)
      t.equal(result.code, 0, result.err)
      return result.out
    end
    os.remove "nested.h5"
    t.match(run "run('nested.h5', 9)", "^interrupted")
    t.equal(run "run 'nested.h5'", run "run()")
  end
end)

t.case("a run whose coroutine has yielded or failed holds back no request", function()
  local result = t.script(PRELUDE .. [[
    local problem = gpuopt.topopt.problem {grid = gpuopt.grid {cells = {8, 4}},
      supports = {{where = {x = 0}}}, loads = {{where = {x = 8, y = 0}, force = {0, -1}}}}
    local function design(hook)
      return gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5, max_iterations = 3,
        on_iteration = hook}.reason
    end
    local function evolve(hook)
      return gpuopt.de.minimize {bounds = {{0, 1}}, max_generations = 3, on_generation = hook,
        objective = function(x) return x[1] end}.reason
    end
    local paused, failed, closed = coroutine.wrap(design), coroutine.create(design), coroutine.create(design)
    paused(function() coroutine.yield() print(coroutine.wrap(evolve)(fit)) end)
    coroutine.wrap(evolve)(coroutine.yield)
    assert(not coroutine.resume(failed, error))
    assert(coroutine.resume(closed, coroutine.yield) and coroutine.close(closed))
    signal()
    print(design(), evolve(fit), select(2, pcall(fit)).kind)
    print(paused())
  ]], {flags = "--quiet"})
  t.equal(result.out, "interrupted\tinterrupted\tcancelled\nmax_generations\ninterrupted\n", result.err)
end)

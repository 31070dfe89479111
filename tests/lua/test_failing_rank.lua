-- runs: cpu:1 slow
-- A rank that fails in a solver or in a file leaves no other waiting.
local t = require "harness"

-- Each work calls `hook` on all ranks, from inside the engine where that takes a function.
local WORKS = [[
  local gpuopt = require "gpuopt"
  local grid = gpuopt.grid {cells = {8, 4, 4}}
  local rho = grid:field(0.5)
  local function bounds() return {{-1, 1}, {-1, 1}} end
  local function objective(hook) return function(x) hook() return x[1] ^ 2 end end
  local works = {}
  function works.topopt(hook)
    local problem <close> = gpuopt.topopt.problem {
      grid = grid, supports = {{where = function(x) hook() return x == 0 end}}, compile = false,
      loads = {{where = {x = 8}, force = {0, 0, 1}}},
    }
    gpuopt.topopt.minimize {
      problem = problem, volume_fraction = 0.5, max_iterations = 2, optimizer = "mma",
      checkpoint = {path = "run.h5", resume = false},
    }
  end
  function works.islands(hook)
    gpuopt.de.minimize {
      objective = objective(hook), bounds = bounds(), islands = 2, max_generations = 3, compile = false,
      migration = {every = 1}, checkpoint = {path = "de.h5", resume = false},
    }
  end
  function works.members(hook)
    gpuopt.de.minimize {
      objective = objective(hook), bounds = bounds(), parallel = "members", max_generations = 3,
      compile = false,
    }
  end
  function works.files(hook)
    local field <close> = gpuopt.map(function(v) hook() return v end, rho, {compile = false})
    gpuopt.io.save("rho.h5", {rho = field})
    gpuopt.io.load("rho.h5", {grid = grid})
    gpuopt.io.write_vtk("rho.vti", {rho = field})
    gpuopt.io.write_stl("rho.stl", field, {level = 0.4})
    grid:voxelize(gpuopt.io.read_stl "rho.stl")
  end
  local NAMES = {"topopt", "islands", "members", "files"}
]]

local function on_two_ranks(source, environment)
  return t.script(WORKS .. source, {ranks = 2, flags = "--quiet --threads 1", environment = environment})
end

t.case("an error in a script's function on one rank is raised on both", function()
  t.equal(on_two_ranks [[
    for _, name in ipairs(NAMES) do
      local succeeded = pcall(works[name], function() assert(gpuopt.rank == 0) end)
      print(name, table.unpack(gpuopt.comm:allgather(succeeded)))
    end
  ]].out, "topopt\tfalse\tfalse\nislands\tfalse\tfalse\nmembers\tfalse\tfalse\nfiles\tfalse\tfalse\n")
end)

local CALLBACKS = [[
  local problem = gpuopt.topopt.problem {grid = grid, supports = {{where = {x = 0}}},
    loads = {{where = {x = 8}, force = {0, 0, 1}}}}
  local callers = {}
  function callers.objective(hook)
    gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5,
      objective = function(state) hook() return state:compliance() end}
  end
  function callers.on_iteration(hook)
    gpuopt.topopt.minimize {problem = problem, volume_fraction = 0.5, on_iteration = hook}
  end
  function callers.on_generation(hook)
    gpuopt.de.minimize {objective = objective(os.clock), bounds = bounds(), islands = 2, compile = false,
      on_generation = hook}
  end
]]

t.case("a rank's error is shown although the other waits for it inside the function", function()
  for _, name in ipairs {"objective", "on_iteration", "on_generation"} do
    local run = on_two_ranks(CALLBACKS .. ([[
      callers.%s(function() assert(gpuopt.rank == 0, "boom") problem:solve(rho) end)
    ]]):format(name))
    t.equal(run.code, 1, run.err)
    t.match(run.err, "^gpuopt: rank 1: [^\n]*boom")
  end
end)

t.case("so is its error in a run inside another's function", function()
  local run = on_two_ranks(CALLBACKS .. [[
    callers.on_generation(function()
      callers.on_iteration(function() assert(gpuopt.rank == 0, "boom") problem:solve(rho) end)
    end)
  ]])
  t.equal(run.code, 1, run.err)
  t.match(run.err, "^gpuopt: rank 1: [^\n]*boom")
end)

t.case("a run ends the job if its function hides such an error", function()
  local run = on_two_ranks(CALLBACKS .. [[
    callers.on_generation(function()
      pcall(callers.on_iteration, function() assert(gpuopt.rank == 0) problem:solve(rho) end)
    end)
  ]])
  t.equal(run.code, 1, run.err)
  t.match(run.err, "^gpuopt: rank 1: [^\n]*another rank still waits")
end)

t.case("a failed rank waits for one that is only slow", function()
  t.equal(on_two_ranks(CALLBACKS .. [[
    local function hook() assert(gpuopt.rank == 0) os.execute "sleep 3" end
    local succeeded = pcall(callers.on_iteration, hook)
    print(table.unpack(gpuopt.comm:allgather(succeeded)))
  ]]).out, "false\tfalse\n")
end)

t.case("one rank's lack of memory is raised on both, wherever it strikes", function()
  local run = on_two_ranks([[
    for _, name in ipairs(NAMES) do
      local room, failures = 1000, -1
      repeat
        collectgarbage()
        local ballast = gpuopt.zeros(gpuopt.rank * (32e6 - room - gpuopt.memory().used) // 8)
        local succeeded, why = pcall(works[name], function() end)
        ballast:free()
        local kinds = gpuopt.comm:allgather(succeeded or why.kind)
        assert(kinds[1] == kinds[2] and (succeeded or why.kind == "memory"), why)
        room, failures = room * 2, failures + 1
      until succeeded
      assert(failures > 0, name)
    end
  ]], "GPUOPT_MEMORY_LIMIT=32MB")
  t.equal(run.code, 0, run.err)
end)

t.case("a rank that is killed ends the job", function()
  for _, name in ipairs {"members", "files"} do -- test_checkpoint_kill.lua and its like kill the other two
    local run = on_two_ranks(([[
      works.%s(function() if gpuopt.rank == 1 then os.execute "kill -KILL $PPID" end end)
      print "survived"
    ]]):format(name))
    assert(run.code ~= 0 and run.code ~= 128 + 9 and not run.out:find "survived", run.out) -- 137: timed out
  end
end)

t.case("SIGTERM ends ranks that wait for each other", function()
  local run = on_two_ranks [[
    local filter, out = gpuopt.filter(grid, {radius = 1.5}), grid:field()
    gpuopt.stop_requested()
    if gpuopt.rank == 1 then io.popen "kill -TERM $PPID":close() end
    for _ = 1, 5 do
      if gpuopt.rank == 0 then filter:apply(rho, out) else gpuopt.stop_requested() end
    end
  ]]
  t.equal(run.code, 1, run.err)
  t.match(run.err, "the ranks wait for each other")
end)

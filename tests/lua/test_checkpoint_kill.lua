-- runs: cpu:1 slow
-- Runs of topopt.minimize that are killed, signalled, or short of room on the disk.
local kills, t = require "kill_support", require "harness"

local PRELUDE = ([[
  package.path = %q
  local gpuopt, support = require "gpuopt", require "checkpoint_support"
]]):format(t.source "tests/lua/?.lua")

local function run(source, ranks) return t.script(PRELUDE .. source, {ranks = ranks, flags = "--quiet"}) end

local ITERATIONS = 12
local TO_THE_END = ([[
  print(support.line(support.minimize {max_iterations = %d, checkpoint = {path = "run.h5", every = 1}}))
]]):format(ITERATIONS)

local function unbroken(ranks)
  os.remove "run.h5"
  return run(("print(support.line(support.minimize {max_iterations = %d}))"):format(ITERATIONS), ranks).out
end

local function survives_kills(ranks, wanted)
  kills.survived(run, TO_THE_END, unbroken(ranks), ranks, wanted)
end

t.case("a run that is killed at random ends as an unbroken one", function() survives_kills(nil, 50) end)
-- A number after the name of this case on the command line sets its kills.
t.case("so does one under mpiexec", function() survives_kills(2, tonumber(arg[2]) or 5) end)

-- Signals the last rank or, through the process above its proxy, mpiexec. That takes its time to pass it on.
local SIGNALLED = [[
  local result = support.minimize {checkpoint = "run.h5", on_iteration = function(step)
    if step.iteration < 3 then return end
    if gpuopt.rank == gpuopt.ranks - 1 then io.popen(%q):close() end
    if %s then repeat until gpuopt.stop_requested() end
  end}
  print(result.reason, result.iterations, #gpuopt.io.load("run.h5")["history/value"])
]]
local LAUNCHER = "$(cut -d' ' -f4 /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/stat)"

t.case("a signal ends the iteration and leaves its checkpoint", function()
  for _, way in ipairs {{target = "$PPID"}, {target = "$PPID", ranks = 2}, {target = LAUNCHER, ranks = 2}} do
    local expected = unbroken(way.ranks)
    for _, signal in ipairs {"INT", "TERM", "USR1"} do
      os.remove "run.h5"
      local command = ("kill -%s %s"):format(signal, way.target)
      local result = run(SIGNALLED:format(command, way.target == LAUNCHER), way.ranks)
      assert(result.code == 0 and result.out:find "interrupted\t3\t3\n", command .. result.out .. result.err)
    end
    t.equal(run(TO_THE_END, way.ranks).out, expected)
  end
end)

t.case("a stage that begins after a signal keeps nothing of the unfinished one", function()
  kills.survived_in_stages(run, [[
    local first = support.minimize {max_iterations = 6, checkpoint = %s and "one.h5",
      on_iteration = function(step) if step.iteration == %d then io.popen "kill -USR1 $PPID":close() end end}
    print(support.line(support.minimize {max_iterations = 3, initial = first.density:gather(),
      checkpoint = %s and "two.h5"}))
  ]])
end)

t.case("a full disk is an io error that leaves the last checkpoint", function()
  local expected = unbroken()
  local result = run [[
    local _, why = pcall(support.minimize, {checkpoint = {path = "run.h5", every = 2},
      on_iteration = function(step)
        if step.iteration == 3 then io.popen "prlimit --fsize=4096 --pid $PPID":close() end
      end})
    print(why.kind, #gpuopt.io.load("run.h5")["history/value"], why.message)
  ]]
  t.match(result.out, "^io\t2\t.*cannot write 'run.h5'.*make room")
  t.equal({kills.temporary_files(), run(TO_THE_END).out}, {{}, expected})
end)

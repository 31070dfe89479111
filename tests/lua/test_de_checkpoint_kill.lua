-- runs: cpu:1 slow
-- Optimizers that are killed, signalled, or short of room on the disk, each in a process of its own.
local kills, t = require "kill_support", require "harness"

local PRELUDE = ([[
  package.path = %q
  local gpuopt, support = require "gpuopt", require "de_support"
  local function minimize(changes)
    return gpuopt.de.minimize(support.with({objective = support.rastrigin, bounds = support.box(4, -5, 5),
      constraints = function(x) return 0.5 - x[1] end, equalities = function(x) return x[2] - x[3] end,
      islands = 5, population = 12, max_evaluations = 900, polish = true,
      migration = {every = 2, strategy = "overlapped"}}, changes))
  end
  local function show(result)
    local course = support.course(result)
    print(result.reason, result.evaluations, ("%%a %%a %%a %%a"):format(table.unpack(result.x)),
      table.concat(course.stats, " "), table.concat(course.history, " "))
  end
]]):format(t.source "tests/lua/?.lua")

local function run(source, ranks) return t.script(PRELUDE .. source, {ranks = ranks, flags = "--quiet"}) end

local TO_THE_END = [[show(minimize {checkpoint = {path = "run.h5", every = 1}})]]
local expected = run("show(minimize())").out
t.match(expected, "^max_evaluations\t")

t.case("a run that is killed at random ends as an unbroken one", function()
  os.remove "run.h5"
  kills.survived(run, TO_THE_END, expected, nil, 50)
end)

local SIGNALLED = [[
  local result = minimize {checkpoint = "run.h5", on_generation = function(entry)
    if entry.generation == %d and gpuopt.rank == gpuopt.ranks - 1 then io.popen "kill -%s $PPID":close() end
  end}
  if gpuopt.rank == 0 then print(result.reason, result.generations) end
]]

t.case("a signal to one rank stops all after a generation, and any ranks go on from there", function()
  os.remove "run.h5"
  for leg, way in ipairs {{"INT"}, {"TERM", 2}, {"USR1", 3}, {"TERM", 2}} do
    local result = run(SIGNALLED:format(3 * leg - 1, way[1]), way[2])
    t.equal({result.code, result.out}, {0, ("interrupted\t%d\n"):format(3 * leg)}, result.err)
  end
  t.equal(run(TO_THE_END).out, expected)
end)

t.case("a stage that begins after a signal keeps nothing of the unfinished one", function()
  kills.survived_in_stages(run, [[
    local first = minimize {checkpoint = %s and "one.h5", on_generation = function(entry)
      if entry.generation == %d then io.popen "kill -USR1 $PPID":close() end
    end}
    show(minimize {x0 = first.x, checkpoint = %s and "two.h5"})
  ]])
end)

t.case("a full disk is an io error that leaves the last checkpoint", function()
  os.remove "run.h5"
  local result = run [[
    local _, why = pcall(minimize, {checkpoint = {path = "run.h5", every = 2}, on_generation = function(entry)
      if entry.generation == 3 then io.popen "prlimit --fsize=4096 --pid $PPID":close() end
    end})
    print(why.kind, gpuopt.io.load("run.h5")["run/0"]:get(3), why.message)
  ]]
  t.match(result.out, "^io\t2.0\t.*cannot write 'run.h5'")
  t.equal({kills.temporary_files(), run(TO_THE_END).out}, {{}, expected})
end)

-- runs: cpu:1 slow
-- The gpuopt program under mpiexec.
local t = require "harness"

local function on_three_ranks(source)
  return t.script('local gpuopt = require "gpuopt" local comm, rank = gpuopt.comm, gpuopt.rank\n' .. source,
    {ranks = 3})
end

t.case("ranks share a random seed and one stdout", function()
  t.equal(on_three_ranks [[
    local draws = comm:allgather(math.random(1 << 40))
    print(rank, gpuopt.ranks, draws[1] == draws[2] and draws[1] == draws[3])
  ]], {code = 0, out = "0\t3\ttrue\n", err = ""})
end)

t.case("an error that all ranks share is printed once", function()
  local run = on_three_ranks "gpuopt.zeros(-1)"
  t.equal({run.code, t.count(run.err, "shape is %-1")}, {1, 1}, run.err)
  run = t.gpuopt("run", {ranks = 3})
  t.equal({run.code, t.count(run.err, "needs a script")}, {2, 1}, run.err)
end)

t.case("an error on one rank ends the ranks that wait for it", function()
  local run = on_three_ranks "print 'before' comm:barrier() assert(rank ~= 1, 'only here') comm:barrier()"
  t.equal({run.code, run.out}, {1, "before\n"})
  t.match(run.err, "gpuopt: rank 1: script.lua:2: only here")
end)

t.case("an error on one rank fails a job whose other ranks finish", function()
  local run = on_three_ranks "assert(rank ~= 2, 'only here')"
  t.equal({run.code, t.count(run.err, "only here")}, {1, 1}, run.err)
end)

t.case("os.exit ends the job with its code", function()
  t.equal(on_three_ranks "print 'result' os.exit(3)", {code = 3, out = "result\n", err = ""})
  t.equal(on_three_ranks "if rank == 0 then os.exit(4) end comm:barrier()".code, 4)
end)

t.case("a rank that is done waits for one that still works", function()
  t.equal(on_three_ranks "if rank > 0 then os.exit(0) end os.execute 'sleep 3' print 'late'",
    {code = 0, out = "late\n", err = ""})
end)

t.case("ranks do not wait for ever for one that has left", function()
  local run = on_three_ranks "if rank == 1 then return end comm:barrier()"
  t.equal(run.code, 1)
  t.match(run.err, "rank 1 ended the script while rank %d waits for it")
  run = on_three_ranks "if rank == 1 then os.exit(0) end comm:barrier()"
  t.equal(run.code, 0)
  t.match(run.err, "rank 1 called os.exit while")
end)

t.case("a warning on another rank than the first is shown", function()
  local run = on_three_ranks [[
    if rank > 0 then gpuopt.filter(gpuopt.grid {cells = {4, 4}, comm = "self"}, {radius = 0.5}) end
  ]]
  t.equal({run.code, t.count(run.err, "warning")}, {0, 1}, run.err)
end)

t.case("a signal to one rank reaches all", function()
  t.equal(on_three_ranks [[
    if rank == 2 then io.popen("kill -USR1 $PPID"):close() end
    print(gpuopt.stop_requested())
  ]].out, "true\n")
end)

t.case("the prompt refuses several ranks", function()
  t.equal(t.gpuopt("repl", {ranks = 2}).code, 2)
end)

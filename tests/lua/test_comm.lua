-- gpuopt.comm.
local gpuopt, t = require "gpuopt", require "harness"

local comm, rank, ranks = gpuopt.comm, gpuopt.rank, gpuopt.ranks
local last, total = ranks - 1, ranks * (ranks - 1) // 2

t.case("allreduce of numbers", function()
  t.equal({comm:allreduce(rank), comm:allreduce(rank, "min"), comm:allreduce(rank, "max")}, {total, 0, last})
  local spread = comm:allreduce(rank == last and 0 / 0 or 1, "min")
  assert(spread ~= spread, "NaN was lost")
end)

t.case("allreduce gives an integer only if every rank gave one", function()
  for _, reduction in ipairs {"sum", "min", "max"} do
    t.equal(math.type(comm:allreduce(rank, reduction)), "integer")
    t.equal(math.type(comm:allreduce(rank == last and 1.0 or 1, reduction)), "float")
    t.equal(math.type(comm:allreduce(math.maxinteger, reduction)), "float")
  end
end)

t.case("allreduce of tables and arrays leaves its argument alone", function()
  local own = {rank, 1, named = {rank * 0.5}, array = gpuopt.full({3000, 2}, rank, {dtype = "f32"})}
  local sum = comm:allreduce(own, "sum")
  t.equal(sum, {total, ranks, named = {total * 0.5}, array = gpuopt.full({3000, 2}, total)})
  t.equal({sum.array.dtype, own[1], own.array:max()}, {"f32", rank, rank})
  t.equal(comm:allreduce {}, {})
  t.equal(comm:allreduce(rank == 0 and {1, 2, 3} or {[3] = 3, [2] = 2, [1] = 1}, "max"), {1, 2, 3})
end)

local function sample(of)
  return {
    of, -0.25, math.mininteger, "zero\0byte", ("long"):rep(100 * of), true, [false] = {{}}, [1.5] = false,
    array = gpuopt.array({{of, 1}}, {dtype = "f32", names = {"a", "b"}}),
  }
end

t.case("broadcast of any plain value", function()
  local got = comm:broadcast(sample(rank), last)
  t.equal(got, sample(last))
  t.equal({math.type(got[1]), got.array.dtype, got.array.names}, {"integer", "f32", {"a", "b"}})
  t.equal(comm:broadcast(rank == 0 and "first" or print), "first")
  t.equal(comm:broadcast(nil), nil)
end)

t.case("allgather lists the ranks' values in order", function()
  local want = {}
  for other = 0, last do want[other + 1] = sample(other) end
  t.equal(comm:allgather(sample(rank)), want)
end)

t.case("a mistake on one rank fails on all", function()
  local cyclic = {}
  cyclic.self = cyclic
  local freed = gpuopt.zeros(1)
  freed:free()
  local field = gpuopt.grid {cells = {3, 3}}:field()
  local function on_last(value, otherwise) return rank == last and value or otherwise end
  t.fails("invalid", "a function cannot be sent", comm.allgather, comm, on_last(print, 1))
  t.fails("invalid", "contains itself", comm.broadcast, comm, on_last(cyclic, 1), last)
  t.fails("invalid", "has been freed", comm.allgather, comm, on_last(freed, 1))
  t.fails("invalid", "a:gather", comm.allreduce, comm, on_last(field, 1))
  t.fails("invalid", '"text" cannot be combined', comm.allreduce, comm, on_last("text", 1))
  t.fails("invalid", 'the reduction is "mean"', comm.allreduce, comm, 1, on_last("mean", "sum"))
  t.fails("invalid", "root is 99", comm.broadcast, comm, 1, on_last(99, 0))
  t.fails("invalid", "with a colon", comm.barrier)
  t.equal(comm:allreduce(1), ranks)
end)

if ranks > 1 then
  t.case("ranks that disagree all fail", function()
    t.fails("invalid", "on rank 1: .*differ from rank 0's", comm.allreduce, comm, {[rank] = 1})
    t.fails("invalid", "differ from rank 0's", comm.allreduce, comm, gpuopt.zeros(rank + 1))
    t.fails("invalid", "differ from rank 0's", comm.allreduce, comm, 1, rank == 0 and "min" or "max")
    t.fails("invalid", "root is 1, but 0 on rank 0", comm.broadcast, comm, 1, rank)
    local mismatched = rank == 0 and comm.barrier or comm.allgather
    t.fails("invalid", "rank 1 called comm:allgather instead", mismatched, comm)
    t.equal(comm:allreduce(1), ranks)
  end)

  t.case("a finalizer may not communicate", function()
    local why
    setmetatable({}, {__gc = function() why = select(2, pcall(comm.barrier, comm)) end})
    collectgarbage()
    t.match(why, "inside a finalizer")
  end)
end

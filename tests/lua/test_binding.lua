-- runs: cpu:1 cuda:1
-- What all bound functions share: errors, options, lifetimes and collection.
local gpuopt, t = require "gpuopt", require "harness"

local function keys(record)
  local list = {}
  for key in pairs(record) do list[#list + 1] = key end
  table.sort(list)
  return table.concat(list, " ")
end

local function new_problem(grid, where)
  return gpuopt.topopt.problem {
    grid = grid, supports = {{where = where or {x = 0}}}, loads = {{where = {x = 4}, force = {0, -1}}},
  }
end

local function one_of_each_type()
  local grid = gpuopt.grid {cells = {4, 3}}
  local rho, problem = grid:field(0.5), new_problem(grid)
  local stencil = problem:operator(rho)
  return {
    grid = grid, array = rho, problem = problem, state = problem:solve(rho), stencil = stencil,
    preconditioner = gpuopt.multigrid(stencil), filter = gpuopt.filter(grid, {radius = 1.5}),
    oc = gpuopt.oc {x = rho}, copula = gpuopt.copula.pair {family = "indep"},
  }
end

t.case("scripts see only the documented names", function()
  t.equal(keys(gpuopt), "array cg clock comm copula de devices filter full grid io map memory mesh mma "
    .. "multigrid oc overhang projection random rank ranks set_exec stop_requested symmetry topopt version "
    .. "zeros")
  t.equal(keys(gpuopt.comm), "allgather allreduce barrier broadcast")
  t.equal(keys(gpuopt.io),
    "load read_csv read_stl save write_csv write_pairs_png write_png write_stl write_vtk")
  t.equal(keys(gpuopt.topopt), "minimize problem")
  t.equal(keys(gpuopt.copula),
    "fit fit_pair fit_vine kendall_tau load multivariate pair pseudo_obs quantiles vine")
  assert(not pcall(require, "gpuopt.internal") and not pcall(require, "gpuopt.native"))
end)

t.case("devices, clock and policy", function()
  t.equal(gpuopt.devices()[1].name, "cpu")
  assert(gpuopt.devices()[1].memory_total > 0 and gpuopt.clock() <= gpuopt.clock())
  t.equal(gpuopt.stop_requested(), false)
  t.fails("unavailable", "[Mm]etal", gpuopt.zeros, 1, {exec = "metal"})
  t.fails("unavailable", "cuda", gpuopt.set_exec, "cuda:99")
  t.fails("invalid", "gpu", gpuopt.set_exec, "gpu")
  t.match(gpuopt.zeros(1).device, "^" .. t.device)
end)

t.case("an error is a table that acts like its message", function()
  local line = debug.getinfo(1, "l").currentline + 1
  local why = t.fails("invalid", "", function() gpuopt.zeros "many" end)
  t.match(why.message, ('test_binding.lua:%d: zeros: shape is "many"'):format(line))
  t.match(why.traceback, ("^stack traceback:.*test_binding.lua:%d:"):format(line))
  t.equal({tostring(why), "<" .. why .. ">", #why}, {why.message, "<" .. why.message .. ">", #why.message})
  t.equal({why:match "zeros: (%a+)", why:upper(), why .. why}, {"shape", why.message:upper(), why:rep(2)})
  t.equal(why.no_such_field, nil)
end)

t.case("an error in an embedded module points at the script", function()
  local why = t.fails("invalid", "", function() gpuopt.topopt.minimize {} end)
  t.match(why.message, "^[^:]*test_binding.lua:%d+: topopt.minimize: problem is missing")
  t.match(why.traceback, "%[gpuopt%]/topopt/minimize.lua:%d+:")
end)

t.case("a callback's error keeps its place, or its value", function()
  local function deep() error "broken" end
  local why = t.fails("invalid", "test_binding.lua:%d+: broken", gpuopt.map, function() deep() end, {1})
  t.match(why.traceback, "'deep'")
  local own = {}
  assert(select(2, pcall(gpuopt.map, function() error(own) end, {1})) == own)
  t.fails("unavailable", "", gpuopt.map, function() gpuopt.set_exec "metal" end, {1})
end)

t.case("options", function()
  t.fails("invalid", "unknown option 'dtyp'; did you mean 'dtype'%?", gpuopt.zeros, 1, {dtyp = "f32"})
  t.fails("invalid", "options are dtype, exec", gpuopt.zeros, 1, {precision = "f32"})
  t.fails("invalid", "unknown option 'a'", gpuopt.zeros, 1, {z = 1, a = 1, m = 1})
  t.fails("invalid", "an entry without a name", gpuopt.zeros, 1, {"f32"})
  t.fails("invalid", 'the table of options is "f32"', gpuopt.zeros, 1, "f32")
  t.fails("invalid", "seed is 0.5; it must be an integer", gpuopt.random, 1, {seed = 0.5})
  t.fails("invalid", "zero byte", gpuopt.zeros, 1, {exec = "cpu\0"})
  t.equal(gpuopt.zeros(1, setmetatable({}, {__index = {dtype = "f32"}})).dtype, "f32")
end)

t.case("free, close and collection each give the memory back", function()
  local before = t.live_bytes()
  local a = gpuopt.zeros(1000)
  assert(gpuopt.memory().used >= before + 8000 and gpuopt.memory().peak >= gpuopt.memory().used)
  a:free()
  a:free()
  do
    local _ <close> = gpuopt.zeros(1000)
  end
  t.equal(gpuopt.memory().used, before)
  one_of_each_type()
  t.equal(t.live_bytes(), before)
end)

t.case("every type can be freed, says so, and hides its metatable", function()
  for name, object in pairs(one_of_each_type()) do
    t.equal(getmetatable(object), "gpuopt." .. name)
    t.fails("invalid", "cannot assign", function() object.extra = 1 end)
    object:free()
    t.equal(tostring(object), "gpuopt." .. name .. " (freed)")
  end
end)

t.case("a failed call keeps nothing", function()
  local grid = gpuopt.grid {cells = {4, 3}}
  local problem = new_problem(grid)
  local before = t.live_bytes()
  collectgarbage "stop"
  t.fails("invalid", "", grid.field, grid, error)
  t.fails("invalid", "", gpuopt.array, {{1}, {}})
  t.fails("invalid", "", problem.solve, problem, {1, 2})
  t.equal(gpuopt.memory().used, before)
  collectgarbage "restart"
end)

t.case("a callback may free what the call is using", function()
  local a, out = gpuopt.full(50000, 1), gpuopt.zeros(50000)
  t.equal(gpuopt.map(function(p) a:free() return p + 1 end, a):sum(), 100000)
  gpuopt.map(function() out:free() return 1 end, gpuopt.zeros(50000), {out = out})
  t.fails("invalid", "freed", out.sum, out)

  local grid = gpuopt.grid {cells = {4, 3}}
  local problem = new_problem(grid, function(x) grid:free() collectgarbage() return x == 0 end)
  assert(problem:solve(problem.grid:field(1)).converged)
end)

t.case("a callback may drop the only reference to what the call is using", function()
  local options = {out = gpuopt.zeros(3)}
  local function dropping(p) options.out = nil collectgarbage() return p end
  t.equal(gpuopt.map(dropping, {1, 2, 3}, options), {1, 2, 3})
end)

t.case("a table's metamethod may free what the call is using", function()
  local a = gpuopt.array {1, 2}
  local function freeing() a:free() return 3 end
  local proxy = setmetatable({}, {__len = function() return 2 end, __index = freeing})
  t.equal(a:dot(proxy), 9)
end)

t.case("a finalizer finds a collected array freed", function()
  local why
  local holder = setmetatable({}, {__gc = function(self) why = select(2, pcall(self.a.sum, self.a)) end})
  holder.a = gpuopt.zeros(3) -- made later, so finalized first
  holder = nil -- luacheck: ignore 311
  collectgarbage()
  t.match(why, "has been freed")
end)

t.case("a finalizer may free an argument at any point of a call", function()
  local outcomes = {}
  collectgarbage("generational", 1)
  for i = 1, 3000 do
    local a = gpuopt.array({{1, 2}}, {names = {"p", "q"}})
    setmetatable({("x"):rep(i % 500)}, {__gc = function() a:free() end})
    local succeeded, result = pcall(function() return (a + {{1, 1}}):dot(a) + #a.names + #a:totable() end)
    assert(succeeded and result == 11 or result:match "has been freed", result)
    outcomes[succeeded] = true
  end
  collectgarbage "incremental"
  t.equal(outcomes, {[true] = true, [false] = true})
end)

t.case("endless recursion and yields in a callback are errors", function()
  local function recurse() return gpuopt.map(recurse, {1}):get(1) end
  t.match(tostring(select(2, pcall(recurse))), "stack overflow")
  t.fails("invalid", "yield", coroutine.wrap(function() gpuopt.map(coroutine.yield, {1}) end))
  t.equal(coroutine.wrap(function() return gpuopt.map(math.abs, {-1}) end)(), {1})
end)

t.case("garbage is collected by its bytes", function()
  local a, most = gpuopt.zeros(1 << 20), 0
  for _ = 1, 100 do -- 800 MiB of temporaries
    a = a + 1
    most = math.max(most, gpuopt.memory().used)
  end
  t.equal(a:get(1), 100)
  assert(most < 128 << 20, most .. " bytes were in use")
end)

t.case("running out of memory collects garbage and tries again", function()
  local run = t.script([[
    local gpuopt = require "gpuopt"
    collectgarbage "stop"
    for _ = 1, 20 do gpuopt.zeros(1e6) end
    local kept = {}
    print(select(2, pcall(function() for i = 1, 20 do kept[i] = gpuopt.zeros(1e6) end end)).kind, #kept)
  ]], {flags = "--exec cpu", environment = "GPUOPT_MEMORY_LIMIT=30MB"})
  t.equal(run, {code = 0, out = "memory\t3\n", err = ""})
end)

t.case("an argument too many is refused, unless it is nil", function()
  local a = gpuopt.array {{2}}
  t.fails("invalid", "array:matmul: a gpuopt.array is an argument too many", a.matmul, a, a, a)
  t.equal(a:matmul(a, nil), {{4}})
end)

t.case("no bad argument or option crashes a function", function()
  local program = t.quote(t.source "tests/lua/spoilt_calls.lua")
  local run = t.gpuopt(("run --quiet --exec cpu --threads 1 %s 1 2"):format(program),
    {environment = "GPUOPT_MEMORY_LIMIT=32MB"})
  t.equal(run.code, 0, t.read_file "call.txt":match "[^\n]*" .. ": " .. run.err .. "the exit code")
  assert(tonumber(run.out:match "^(%d+) calls\n$" or 0) > 3000, run.out)
end)

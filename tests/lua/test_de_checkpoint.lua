-- runs: cpu:1,2,3 cuda:1 slow-split
-- Stopping and resuming an optimizer, with the same options and with others.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"
local bowl, box, course, with = support.bowl, support.box, support.course, support.with
local minimize = gpuopt.de.minimize

local PATH = "run.h5"
local ANEW, RESUME = {path = PATH, resume = false}, {path = PATH}

local function limits(x) return {x[1] - 0.5, -x[2] - 4} end
local function balance(x) return {x[2] - x[3] - 1} end

local plain = {objective = bowl, bounds = box(3, -5, 5), islands = 3, population = 10, max_evaluations = 900,
  seed = 4, migration = {every = 4}}
local hard = with(plain, {objective = support.rastrigin, constraints = limits, equalities = balance,
  bounds = {{-5, 5}, {-5, 5}, {-5, 5}, {-3, 3}, {0.01, 4, scale = "log"}}, integer = {4}, polish = true})

---Leaves a checkpoint after so many generations.
local function begin(options, generations)
  local de <close> = gpuopt.de.new(with(options, {checkpoint = ANEW}))
  de:step(generations)
  de:save()
  return de:result()
end

local function resume(options, changes)
  return minimize(with(with(options, {checkpoint = RESUME}), changes))
end

---A new optimizer takes over every `stride` generations. `vary` gives the nth one's own options.
local function relay(options, stride, vary)
  for leg = 1, math.huge do
    local de <close> = gpuopt.de.new(with(with(options, {checkpoint = leg == 1 and ANEW or RESUME}),
      vary and vary(leg)))
    t.equal(de:result().generations, (leg - 1) * stride)
    de:step(stride)
    if de:done() then return de:result() end
    de:save()
  end
end

t.case("every algorithm ends where its unbroken run ends", function()
  for _, algorithm in ipairs {"jso", "lshade", "jde", "rand1bin", "best2exp", "randtobest1bin"} do
    local options = with(hard, {algorithm = algorithm})
    t.equal(course(relay(options, 5)), course(minimize(options)), algorithm)
  end
end)

t.case("so does every way of migrating, with migrants in flight", function()
  for _, strategy in ipairs {"staged", "direct", "overlapped", "hierarchical"} do
    local options = with(hard, {islands = 7, max_generations = 14, max_evaluations = 1e5, polish = false,
      migration = {every = 2, size = 2, topology = "random", strategy = strategy}})
    local unbroken, resumed = minimize(options), relay(options, 3)
    assert(unbroken.stats.migrants > 0)
    t.equal({course(resumed), resumed.stats.bytes_sent}, {course(unbroken), unbroken.stats.bytes_sent},
      strategy)
  end
end)

t.case("restarts, f32 and sizes that were left to the engine survive", function()
  local options = {objective = bowl, bounds = box(1, -5, 5), max_evaluations = 7e4, dtype = "f32"}
  local unbroken = minimize(options)
  assert(unbroken.stats.restarts > 2 and unbroken.islands == 2)
  t.equal(course(relay(options, 211)), course(unbroken))
end)

t.case("islands that tie on a plateau give one best point, however the run is cut", function()
  for seed = 1, 6 do
    local options = with(plain, {objective = function(x) return math.floor(bowl(x) / 4) end, seed = seed,
      max_generations = 24, migration = {size = 0}})
    local stepped <close> = gpuopt.de.new(options)
    while not stepped:done() do stepped:step() end
    t.equal(course(relay(options, 12)), course(stepped:result()))
  end
end)

t.case("the ranks may share the run in another way", function()
  local options = with(hard, {compile = false, migration = {every = 4, strategy = "overlapped"}})
  t.equal(course(relay(options, 6, function(leg) return {parallel = leg % 2 == 0 and "members" or nil} end)),
    course(minimize(options)))
end)

t.case("a run that a callback stops, or that runs out of time, goes on", function()
  local options = with(hard, {max_evaluations = 400})
  local expected = course(minimize(options))
  local stop = {checkpoint = ANEW, on_generation = function(entry) return entry.generation < 3 end}
  t.equal(minimize(with(options, stop)).reason, "stopped")
  for generation = 4, 9 do -- migrants are due after two of these
    local result = resume(options, {max_seconds = 1e-9})
    t.equal({result.reason, result.generations}, {"max_seconds", generation})
  end
  t.equal(course(resume(options)), expected)
end)

t.case("a polish that is cut short is made whole by the next run", function()
  local expected = minimize(hard)
  begin(hard, expected.generations - 1)
  local cut = resume(hard, {max_seconds = 1e-9})
  t.equal({cut.reason, cut.generations}, {"max_seconds", expected.generations})
  assert(cut.evaluations < expected.evaluations)
  t.equal(course(resume(hard)), course(expected))
end)

t.case("an error leaves the generations that were whole", function()
  local calls, fail_at = 0, 125
  local options = with(plain, {islands = 1, compile = false, objective = function(x)
    calls = calls + 1
    if calls == fail_at then error "the simulator broke" end
    return bowl(x)
  end, algorithm = "jde"})
  local succeeded, why = pcall(minimize, with(options, {checkpoint = ANEW}))
  t.equal(succeeded, false)
  t.match(tostring(why), "the simulator broke")
  fail_at = 0
  t.equal(resume(options, {max_seconds = 1e-9}).generations, 12 + 1)
  assert(not pcall(resume, options, {on_generation = function(entry) assert(entry.generation < 20) end}))
  t.equal(resume(options, {max_seconds = 1e-9}).generations, 20 + 1)
  t.equal(course(resume(options)), course(minimize(options)))
end)

t.case("`every` counts generations, and writing does not change the run", function()
  local options = with(hard, {checkpoint = with(ANEW, {every = 7})})
  t.equal(course(minimize(options)), course(minimize(hard)))
  local de <close> = gpuopt.de.new(options)
  de:step(20)
  local resumed <close> = gpuopt.de.new(with(hard, {checkpoint = RESUME}))
  t.equal(resumed:result().generations, 14)
end)

t.case("ask and tell go on with the trials that were waiting", function()
  local options = with(plain, {max_generations = 6})
  local expected = course(minimize(with(options, {compile = false})))
  options.objective = nil
  local waiting
  for generation = 1, 6 do
    local de <close> = gpuopt.de.new(with(options, {checkpoint = generation == 1 and ANEW or RESUME}))
    local values = de:ask():totable()
    if waiting then t.equal(values, waiting) end
    for i, x in ipairs(values) do values[i] = bowl(x) end
    de:tell(values)
    waiting = not de:done() and de:ask():totable()
    de:save()
  end
  local de <close> = gpuopt.de.new(with(options, {checkpoint = RESUME}))
  t.equal({de:done(), course(de:result())}, {true, expected})
end)

t.case("a finished run gives its result at once", function()
  local calls = 0
  local options = with(hard, {compile = false, objective = function(x)
    calls = calls + 1
    return bowl(x)
  end})
  local expected = course(minimize(with(options, {checkpoint = ANEW})))
  calls = 0
  t.equal(course(resume(options, {checkpoint = with(RESUME, {verify = false})})), expected)
  t.equal(calls, 0)
  t.equal(course(resume(options)), expected)
  assert(calls <= 3)
  t.equal(course(minimize(with(hard, {checkpoint = ANEW}))), course(resume(hard)))
end)

t.case("a changed problem is refused by name, and the file stays good", function()
  local options = with(hard, {algorithm = "rand1bin"})
  local function bounds(j, bound) return {bounds = with(options.bounds, {[j] = bound})} end
  begin(options, 5)
  local changes = {
    ["number of variables was 5 and is now 6"] = bounds(6, {0, 1}),
    ["bounds was"] = bounds(2, {-5, 5.000000000000001}),
    ["log scale was 5 and is now none"] = bounds(5, {0.01, 4}),
    ["integer was 4 and is now 1, 4"] = {integer = {4, 1}},
    ["x0 was none"] = {x0 = {0, 0, 0, 0, 1}},
    ["algorithm was rand1bin and is now rand1exp"] = {algorithm = "rand1exp"},
    ["mutation was"] = {mutation = 0.5},
    ["crossover was"] = {crossover = 0.5},
    ["seed was 4 and is now 5"] = {seed = 5},
    ["dtype was f64"] = {dtype = "f32"},
    ["migration.every was 4"] = {migration = {every = 5}},
    ["migration.size was 1"] = {migration = {every = 4, size = 2}},
    ["migration.topology was ring"] = {migration = {every = 4, topology = "random"}},
    ["islands was 3 and is now 4"] = {islands = 4},
    ["population was 10 and is now 11"] = {population = 11},
    ["number of constraints was 2 and is now 3"] = {constraints = function(x)
      return {x[1] - 0.5, -x[2] - 4, -1}
    end},
    ["number of equalities was 1 and is now 2"] = {equalities = function(x) return {x[2] - x[3] - 1, 0} end},
    ["objective has changed"] = {objective = function(x) return support.rastrigin(x) * (1 + 1e-6) end},
    ["constraints have changed"] = {constraints = function(x) return {x[1] - 0.6, -x[2] - 4} end},
    ["equalities have changed"] = {equalities = function(x) return {x[2] - x[3] - 1.001} end},
  }
  local patterns = {}
  for pattern in pairs(changes) do patterns[#patterns + 1] = pattern end
  table.sort(patterns) -- the ranks must keep in step
  for _, pattern in ipairs(patterns) do t.fails("invalid", pattern, resume, options, changes[pattern]) end
  t.equal(course(resume(options)), course(minimize(options)))
end)

t.case("new data in a curve fit are refused, however high its first scores", function()
  local function fit(a, b, seed, noise)
    return {bounds = {{0, 10}, {0, 5}}, algorithm = "rand1bin", max_generations = 150, seed = seed,
      population = 20, islands = 1, objective = function(x)
        local sum = noise
        for i = 1, 10 do sum = sum + (x[1] * math.exp(x[2] * i) - a * math.exp(b * i)) ^ 2 end
        return sum
      end}
  end
  for seed = 1, 20 do
    begin(fit(2, 0.3, seed, 0), 150)
    t.fails("invalid", "objective has changed", resume, fit(7, 0.1, seed, 0))
    assert(resume(fit(2, 0.3, seed, 1e-14)).generations > 0) -- as another device would round
  end
end)

t.case("the same problem may be written in another way, and a noisy one need not be verified", function()
  begin(hard, 5)
  local options = with(hard, {compile = false, evaluate = function(x)
    return support.rastrigin(x) * (1 + 1e-13), limits(x), balance(x)
  end})
  options.objective, options.constraints, options.equalities = nil, nil, nil
  t.equal(resume(options).reason, "max_evaluations")
  local noisy = with(plain, {compile = false, objective = function(x) return bowl(x) + math.random() end})
  begin(noisy, 5)
  t.fails("invalid", "checkpoint.verify = false", resume, noisy)
  t.equal(resume(noisy, {checkpoint = with(RESUME, {verify = false})}).evaluations, 900)
end)

t.case("with more generations, a classic strategy makes the longer run", function()
  local options = with(plain, {algorithm = "rand1bin", max_evaluations = 1e6, max_generations = 8})
  minimize(with(options, {checkpoint = ANEW}))
  t.equal(course(resume(options, {max_generations = 20})),
    course(minimize(with(options, {max_generations = 20}))))
  local result = resume(options, {max_generations = 5})
  t.equal({result.reason, result.generations}, {"max_generations", 20})
end)

t.case("a polish after the last generation counts when the run goes on", function()
  local options = with(plain, {max_generations = 5, polish = true})
  local first = minimize(with(options, {checkpoint = ANEW, max_evaluations = 3000}))
  assert(first.evaluations > first.history[5].evaluations)
  local second = resume(options, {max_generations = 1000, max_evaluations = 3000})
  assert(second.evaluations <= 3000 and second.value <= first.value)
end)

t.case("a raised budget is spent, and never exceeded", function()
  for _, algorithm in ipairs {"jso", "lshade", "jde", "rand2bin"} do
    local calls = 0
    local options = with(plain, {algorithm = algorithm, bounds = box(6, -5, 5), population = 24,
      polish = true,
      compile = false, checkpoint = ANEW, objective = function(x)
        calls = calls + 1
        return bowl(x)
      end})
    local result
    for _, budget in ipairs {7, 100, 101, 1000, 12000} do -- the first ends within the first generation
      result = minimize(with(options, {max_evaluations = budget}))
      options.checkpoint = with(RESUME, {verify = false})
      t.equal(gpuopt.comm:allreduce(calls, "sum"), result.evaluations)
      assert(result.evaluations <= budget and result.evaluations >= 0.95 * budget)
      t.equal(result.value, bowl(result.x))
    end
    assert(result.value < 1e-3, algorithm)
  end
end)

t.case("a lowered budget ends the run sooner, on the same islands", function()
  local options = {objective = bowl, bounds = box(2, -5, 5), max_evaluations = 4e5}
  local begun = begin(options, 10)
  local result = resume(options, {max_evaluations = 12000})
  t.equal({result.reason, result.evaluations, result.islands}, {"max_evaluations", 12000, begun.islands})
  assert(begun.islands > 1 and result.value < 1e-12)
  begin(options, 10)
  result = resume(options, {max_evaluations = 100})
  t.equal({result.reason, result.evaluations, result.x}, {"max_evaluations", begun.evaluations, begun.x})
end)

t.case("the target may move", function()
  local options = with(plain, {max_evaluations = 9000})
  local first = minimize(with(options, {target = 0.1, checkpoint = ANEW}))
  local second = resume(options, {target = 1e-4})
  assert(second.reason == "target" and second.value <= 1e-4 and second.generations > first.generations)
  t.equal(course(resume(options, {target = 1})), course(second))
end)

t.case("a path that cannot be written is refused before any generation", function()
  t.fails("io", "no/such/run.h5", gpuopt.de.new, with(plain, {checkpoint = {path = "no/such/run.h5"}}))
  local de <close> = gpuopt.de.new(plain)
  t.fails("invalid", "de:save: the optimizer has no checkpoint", de.save, de)
end)

-- runs: cpu:1,3 cuda:1
-- An optimizer driven by the script: steps, ask and tell, batches and callbacks.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"
local bowl, box, outcome, with = support.bowl, support.box, support.outcome, support.with

local base = {bounds = box(3, -5, 5), islands = 3, population = 12, max_evaluations = 600, seed = 4,
  migration = {every = 5}}

local function limits(x) return {x[1] - 0.5, -x[2] - 4} end
local function balance(x) return {x[2] - x[3] - 1} end
local constrained = with(base, {objective = bowl, constraints = limits, equalities = balance,
  compile = false})

local function each_row(members, fn)
  local rows = members:totable()
  for i, x in ipairs(rows) do rows[i] = fn(x) end
  return rows
end

t.case("how a run is cut into steps does not change it", function()
  local options = with(base, {objective = support.rastrigin, polish = true})
  local expected = outcome(gpuopt.de.minimize(options))
  for _, generations in ipairs {1, 7, 1e6} do
    local de <close> = gpuopt.de.new(options)
    t.equal({de:done(), de:result().evaluations, de:result().x}, {false, 0, nil})
    while not de:done() do de:step(generations) end
    de:step()
    t.equal(outcome(de:result()), expected)
  end
end)

t.case("the population comes with its values", function()
  local de <close> = gpuopt.de.new(with(base, {objective = bowl, algorithm = "jde"}))
  de:step(3)
  local members, values = de:population()
  t.equal({members.shape, de:result().generations, type(de)}, {{36, 3}, 3, "userdata"})
  t.near(values, each_row(members, bowl), 1e-12)
  t.near(values:min(), de:result().value, 1e-12)
end)

t.case("ask and tell make the same run as steps", function()
  local de <close> = gpuopt.de.new(base)
  while not de:done() do
    local trials <close> = de:ask()
    t.equal(de:ask(), trials)
    de:tell(gpuopt.array(each_row(trials, bowl)),
      {constraints = each_row(trials, limits), equalities = each_row(trials, balance)})
  end
  t.equal(outcome(de:result()), outcome(gpuopt.de.minimize(constrained)))
  t.fails("invalid", "done", de.ask, de)
end)

t.case("a batch objective makes the same run as one of single points", function()
  local expected = outcome(gpuopt.de.minimize(constrained))
  t.equal(outcome(gpuopt.de.minimize(with(base, {batch_objective = function(members)
    return each_row(members, bowl), each_row(members, limits), gpuopt.array(each_row(members, balance))
  end}))), expected)
  t.equal(outcome(gpuopt.de.minimize(with(base, {constraints = limits, equalities = balance,
    batch_objective = function(members) return each_row(members, bowl) end}))), expected)
end)

t.case("a batch objective can work on whole arrays", function()
  local result = support.minimize {batch_objective = function(X) return ((X - 1) ^ 2):sum {axis = 2} end}
  t.near(result.x, {1, 1}, 1e-5)
  t.equal(result.compiled, false)
end)

t.case("a changed upvalue counts from the next step, or the next generation", function()
  local offset, data = 0, {shift = 0}
  local options = with(base, {compile = "require",
    objective = function(x) return bowl(x) + offset + data.shift end})
  local de <close> = gpuopt.de.new(options)
  de:step(2)
  assert(de:result().value >= 0)
  offset = -1000
  de:step()
  t.near(select(2, de:population()):max(), -950, 59) -- the bowl is at most 108
  data.shift = -1000
  de:step()
  t.near(select(2, de:population()):max(), -1950, 59)

  local lowest = {}
  offset, data.shift = 0, 0
  gpuopt.de.minimize(with(options, {max_generations = 3, on_generation = function(entry)
    lowest[entry.generation], offset = entry.value, offset - 1000
  end}))
  t.near(lowest, {50, -950, -1950}, 59)
end)

t.case("on_generation sees every generation, and one rank can stop all", function()
  local seen = {}
  local result = gpuopt.de.minimize(with(base, {objective = bowl, on_generation = function(entry)
    seen[#seen + 1] = entry
    return entry.generation < 6 or gpuopt.rank < gpuopt.ranks - 1
  end}))
  t.equal({result.reason, result.generations}, {"stopped", 6})
  t.equal(seen, result.history)

  local de <close> = gpuopt.de.new(with(base, {on_generation = function() return false end}))
  de:tell(each_row(de:ask(), bowl))
  t.equal({de:done(), de:result().reason}, {true, "stopped"})
  t.fails("invalid", "stopped", de.ask, de)
end)

t.case("tell refuses scores that do not fit the trials", function()
  local de <close> = gpuopt.de.new(with(base, {constraints = limits}))
  local values = each_row(de:ask(), bowl)
  t.fails("invalid", "de:tell: constraints is missing", de.tell, de, values)
  t.fails("invalid", "did you mean 'constraints'", de.tell, de, values, {constraint = values})
  t.fails("invalid", "constraints has shape 2x1.*36 members", de.tell, de, values, {constraints = {{1}, {2}}})
  t.fails("invalid", "values has 3 columns", de.tell, de, de:ask(), {constraints = values})
  t.fails("invalid", "values is nil", de.tell, de, nil, {constraints = values})
  t.fails("invalid", "36", de.tell, de, {1, 2}, {constraints = {1, 2}})
  t.fails("invalid", "de:step: objective is missing", de.step, de)
  de:tell(values, {constraints = values})
  t.equal(de:result().evaluations, 36)
end)

t.case("an optimizer cannot be used from its own objective, or once freed", function()
  local before = t.live_bytes()
  local de, meddle
  de = gpuopt.de.new(with(base, {compile = false, objective = function(x)
    de[meddle](de)
    return bowl(x)
  end}))
  for _, method in ipairs {"step", "ask", "result", "population"} do
    meddle = method
    t.fails("invalid", "in use", de.step, de)
  end
  meddle = "free"
  de:step(2)
  t.fails("invalid", "freed", de.step, de)
  t.equal(t.live_bytes(), before)
end)

t.case("members keep their own values through restarts of changing size", function()
  local restarts = 0
  for seed = 1, 8 do
    local de <close> = gpuopt.de.new {objective = support.rastrigin, bounds = box(2, -5, 5), population = 100,
      max_evaluations = 50000, seed = seed}
    while not de:done() do
      de:step(10)
      local members, values = de:population()
      t.near(values, each_row(members, support.rastrigin), 1e-9, "the values of seed " .. seed)
    end
    restarts = restarts + de:result().stats.restarts
  end
  assert(restarts > 8)
end)

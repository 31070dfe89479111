-- runs: cpu:1,3 cuda:1
-- Bad options and failing objectives end in an error that says where, on every rank.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"
local bowl, line_of, minimize, with = support.bowl, support.line_of, support.minimize, support.with

local function refuses(pattern, options, kind)
  t.fails(kind or "invalid", pattern, minimize, with({objective = bowl}, options))
end

t.case("impossible bounds are refused, naming the variable", function()
  for _, bound in ipairs {{2, 1}, {0, math.huge}, {-math.huge, 0}, {0 / 0, 1}, {0, 1, scale = "log"}} do
    refuses("variable 2", {bounds = {{0, 1}, bound}})
  end
  refuses("variable 2", {bounds = {{0, 1}, {0.2, 0.8}}, integer = {2}})
  refuses("x0", {x0 = {0, 6}})
end)

t.case("options of the wrong form are refused", function()
  t.fails("invalid", "de.minimize: bounds is missing", gpuopt.de.minimize)
  t.fails("invalid", "de.new: the table of options is 3", gpuopt.de.new, 3)
  t.fails("invalid", "objective is missing", minimize, {})
  for pattern, options in pairs {
    ["did you mean 'max_evaluations'"] = {max_evals = 5},
    ["objective is 1"] = {objective = 1},
    ["constraints is a table"] = {constraints = {bowl}},
    ["more than one of"] = {evaluate = bowl},
    ["bounds has 0 entries"] = {bounds = {}},
    ["bounds%[1%] is 0"] = {bounds = {0, 1}},
    ["bounds%[1%]%[2%] is nil"] = {bounds = {{0}}},
    ["bounds%[1%] has other entries"] = {bounds = {{1, 2, log = true}}},
    ['bounds%[1%].scale is "ln"'] = {bounds = {{1, 2, scale = "ln"}}},
    ["integer%[1%] is 3.*1 to 2"] = {integer = {3}},
    ["integer%[1%] is true"] = {integer = {true, false}},
    ["x0 has 1 entries"] = {x0 = {1}},
    ["max_evaluations is 0"] = {max_evaluations = 0},
    ["max_generations is 1.5"] = {max_generations = 1.5},
    ["simplex"] = {algorithm = "simplex"},
    ["population is 3"] = {algorithm = "rand1bin", population = 3},
    ["adapts its own"] = {mutation = 0.5},
    ["mutation is a table"] = {algorithm = "rand1bin", mutation = {1, 2, 3}},
    ["crossover is 2"] = {algorithm = "rand1bin", crossover = 2},
    ['migration.strategy is "fast"'] = {migration = {strategy = "fast"}},
    ['compile is "yes"'] = {compile = "yes"},
  } do
    refuses(pattern, with(options, {comm = "self"})) -- the order of pairs differs between ranks
  end
  t.fails("invalid", "constraints is given with evaluate", minimize, {evaluate = bowl, constraints = bowl})
  refuses("checkpoint.*{path = ", {checkpoint = true})
  refuses("checkpoint.path is missing", {checkpoint = {every = 3}})
  refuses("checkpoint.path is empty", {checkpoint = {path = ""}})
  refuses("checkpoint.every", {checkpoint = {path = "run.h5", every = 0}})
  local de <close> = gpuopt.de.new {objective = bowl, bounds = {{0, 1}}}
  for _, count in ipairs {0, 1.5, "2"} do t.fails("invalid", "number of generations", de.step, de, count) end
end)

t.case("a faulty objective gives Lua's error with its line, compiled or not", function()
  for _, fault in ipairs {
    {"returned nil", function() end},
    {"returned nil", function(x) if x[1] < 4.5 then return x[2] - x[1] end end},
    {'returned "1"', function() return "1" end},
    {"nil value", function(x) return x[0] + x[1] end},
    {"nil value", function(x) return x[#x + 1] * 2 end},
    {"nil value", function(x) return -x[x[1] > 4.9 and 3 or 1] end},
    {"too far", function(x) return x[1] > 4.9 and error "too far" or -x[1] end},
  } do
    for _, compile in ipairs {true, false} do
      refuses(line_of(fault[2]) .. ".*" .. fault[1], {objective = fault[2], compile = compile})
    end
  end
end)

t.case("constraints are never dropped in silence", function()
  for _, fault in ipairs {
    {"returned nil", function() end},
    {"returned true", function(x) return x[1] < 9 end},
    {"returned false as entry 2", function(x) return {x[1], x[1] > 9} end},
    {'the key "stress"', function(x) return {stress = x[1]} end},
  } do
    for _, key in ipairs {"constraints", "equalities"} do
      refuses(line_of(fault[2]) .. " " .. key .. ".*" .. fault[1], {[key] = fault[2]})
    end
  end
  t.fails("invalid", "batch_objective.*values has shape 1;", minimize,
    {batch_objective = function() return {1} end})
end)

t.case("an endless loop in a compiled objective ends in an error", function()
  local function endless(x)
    local y = x[1]
    while y > 4.9 do y = y + 1 end
    return -y
  end
  refuses("errors.lua:%d+ .*10000 steps", {objective = endless, compile = "require", max_steps = 10000})
  refuses("10000 steps", {objective = function() while true do end end, max_steps = 10000})
end)

t.case("an objective that must be compiled, and cannot be on some rank, is refused on all", function()
  local objective = gpuopt.rank == gpuopt.ranks - 1 and function(x) return x[1] + os.time() * 0 end or bowl
  refuses("os.time", {objective = objective, compile = "require"}, "unsupported")
  t.equal(minimize {objective = objective, max_generations = 2}.compiled, false)
end)

t.case("an error on one rank reaches all, and the run can go on", function()
  for _, parallel in ipairs {"islands", "members"} do
    local broken = false
    local de <close> = gpuopt.de.new {bounds = support.box(2, -5, 5), islands = 3, population = 10,
      max_evaluations = 1500, parallel = parallel, compile = false, objective = function(x)
        if broken then error "no licence" end
        return bowl(x)
      end}
    de:step(3)
    broken = gpuopt.rank == gpuopt.ranks - 1
    t.fails("invalid", "test_de_errors.lua:%d+: no licence", de.step, de)
    broken = false
    de:step(1e6)
    t.near(de:result().x, {1, 1}, 1e-2)
  end
end)

t.case("rejected points rank worst", function()
  for _, compile in ipairs {"require", false} do
    local result = minimize {on_error = "reject", compile = compile, objective = function(x)
      if x[1] < 2 then error "diverged" end
      return bowl(x)
    end}
    t.near(result.x, {2, 1}, 1e-3)
    assert(result.stats.non_finite > 0)
  end
  t.equal(minimize {on_error = "reject", batch_objective = error, max_evaluations = 1e6}.reason, "all_nan")
end)

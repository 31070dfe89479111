-- runs: cpu:1 cuda:1
-- Differential evolution finds known minima, and keeps its promises where other tools trip.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"
local bowl, box, minimize, with = support.bowl, support.box, support.minimize, support.with

t.case("every algorithm finds the bottom of a bowl", function()
  local algorithms = {"jso", "lshade", "jde"}
  for _, base in ipairs {"rand1", "rand2", "best1", "best2", "currenttobest1", "randtobest1"} do
    table.move({base .. "bin", base .. "exp"}, 1, 2, #algorithms + 1, algorithms)
  end
  for _, algorithm in ipairs(algorithms) do
    local result = minimize {objective = bowl, bounds = box(3, -5, 5), algorithm = algorithm, population = 30,
      max_evaluations = 9000, compile = "require"}
    t.near(result.x, {1, 1, 1}, 1e-4, algorithm)
  end
end)

t.case("the result describes the run", function()
  local result = minimize {objective = bowl}
  t.equal({result.value, result.feasible, result.violation, result.compiled}, {bowl(result.x), true, 0, true})
  t.match(result.device, "^" .. t.device)
  local stats, history = result.stats, result.history
  t.equal(stats.gpu_evaluations + stats.cpu_evaluations, result.evaluations)
  t.equal(stats.gpu_evaluations > 0, t.device == "cuda")
  t.equal(stats.non_finite, 0)
  assert(stats.compute_seconds > 0 and stats.communication_seconds >= 0 and stats.peak_memory > 0)
  t.equal({#history, history[#history].evaluations}, {result.generations, result.evaluations})
  for i = 2, #history do
    local entry, before = history[i], history[i - 1]
    assert(entry.generation == i and entry.value <= before.value and entry.seconds >= before.seconds)
  end
end)

t.case("constraints and equalities hold at the optimum, however they are given", function()
  local function objective(x) return x[1] ^ 2 + x[2] ^ 2 end
  local function constraints(x) return {1.5 - x[1], x[2] - 4} end
  local function equalities(x) return x[1] + x[2] - 2 end
  local function evaluate(x) return objective(x), constraints(x), equalities(x) end
  local apart = {objective = objective, constraints = constraints, equalities = equalities}
  for _, options in ipairs {apart, {evaluate = evaluate}} do
    for _, compile in ipairs {"require", false} do
      local result = minimize(with(options, {compile = compile, max_evaluations = 8000}))
      assert(result.feasible and result.x[1] >= 1.5 and math.abs(equalities(result.x)) <= 1e-4)
      t.near(result.x, {1.5, 0.5}, 1e-3)
      t.equal(result.compiled, compile == "require")
    end
  end
end)

t.case("a function that changes its argument disturbs nothing", function()
  for _, compile in ipairs {"require", false} do
    local result = minimize {compile = compile, constraints = function(x) return x[1] - 0.5 end,
      objective = function(x)
        x[1], x[2] = x[1] - 1, x[2] - 1
        return x[1] ^ 2 + x[2] ^ 2
      end}
    t.near(result.x, {0.5, 1}, 1e-3)
  end
end)

t.case("a log scale reaches across decades", function()
  local result = minimize {objective = function(x) return (math.log(x[1], 10) + 9) ^ 2 end,
    bounds = {{1e-12, 1e6, scale = "log"}}}
  t.near(result.x[1] / 1e-9, 1, 1e-5)
end)

t.case("f32 gives variables that f32 can hold", function()
  local result = minimize {objective = bowl, dtype = "f32", bounds = {{-5, 0.25}, {-5, 5}}, polish = true}
  t.near(result.x, {0.25, 1}, 1e-3)
  for _, value in ipairs(result.x) do t.equal(string.unpack("f", string.pack("f", value)), value) end
end)

t.case("NaN ranks worst", function()
  local result = minimize {objective = function(x) return math.sqrt(x[1]) + x[2] ^ 2 end,
    bounds = box(2, -1, 1), max_evaluations = 10000}
  t.near(result.value, 0, 1e-3)
  assert(result.stats.non_finite > 0)
  result = minimize {objective = bowl, constraints = function(x) return math.sqrt(x[1] - 2) - 9 end}
  t.near(result.x, {2, 1}, 1e-3)
end)

t.case("an objective that is always NaN stops early and says so", function()
  local result = minimize {objective = function(x) return math.sqrt(-1 - x[1] ^ 2) end, max_evaluations = 1e6}
  t.equal({result.reason, result.feasible}, {"all_nan", false})
  assert(result.evaluations < 2e5 and result.value ~= result.value)
end)

t.case("stopping does not depend on the objective's offset or scale", function()
  for _, change in ipairs {{1e6, 1}, {0, 1e-30}, {0, 1e30}} do
    local offset, scale = table.unpack(change)
    local result = minimize {objective = function(x) return offset + scale * bowl(x) end,
      bounds = box(4, -5, 5), max_evaluations = 20000}
    t.near(result.x, {1, 1, 1, 1}, 1e-4) -- 1e6 hides differences below the root of its last bit, 1e-5
  end
end)

t.case("nothing is evaluated outside the bounds, and equal bounds hold", function()
  for _, algorithm in ipairs {"jso", "jde", "best2exp"} do
    for _, compile in ipairs {"require", false} do
      local result = minimize {bounds = {{1, 3}, {1, 1}, {1, 5}}, x0 = {3, 1, 1}, polish = true,
        algorithm = algorithm, compile = compile, objective = function(x)
          if x[1] < 1 or x[1] > 3 or x[2] ~= 1 or x[3] < 1 or x[3] > 5 then error "outside the bounds" end
          return x[1] + x[2] - x[3]
        end}
      t.near(result.x, {1, 1, 5}, 1e-6)
    end
  end
end)

t.case("x0 is a member of the first population", function()
  local result = minimize {objective = bowl, x0 = {1, 1}, max_generations = 1}
  t.equal({result.x, result.value, result.reason}, {{1, 1}, 0, "max_generations"})
end)

t.case("integers are whole and within their bounds", function()
  for sign, expected in pairs {[-1] = 3, [1] = 1} do
    local result = minimize {bounds = {{0.5, 3.5}}, integer = {1}, polish = true, objective = function(x)
      if x[1] % 1 ~= 0 then error "not whole" end
      return sign * x[1]
    end}
    t.equal(result.x, {expected})
  end
end)

t.case("a constraint that can never hold gives the least violation", function()
  local result = minimize {objective = bowl, constraints = function(x) return {x[1] ^ 2 + 1, -1} end}
  t.equal(result.feasible, false)
  t.near(result.violation, 1, 1e-6)
end)

t.case("a target, a number of generations and a time end the run", function()
  local result = minimize {objective = bowl, target = 1e-3}
  assert(result.reason == "target" and result.value <= 1e-3 and result.evaluations < 4000)
  result = minimize {objective = bowl, max_generations = 7}
  t.equal({result.reason, result.generations}, {"max_generations", 7})
  result = gpuopt.de.minimize {objective = bowl, bounds = box(9, -5, 5), max_seconds = 1e-9}
  t.equal(result.reason, "max_seconds")
end)

t.case("polish sharpens a short run", function()
  local options = {objective = bowl, algorithm = "rand1bin", population = 400}
  assert(minimize(with(options, {polish = true})).value < 1e-6 * minimize(options).value)
end)

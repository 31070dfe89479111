-- runs: cpu:1 cuda:1
-- Ways of posing a problem that could pass for solved when it is not.
local support, t = require "de_support", require "harness"
local bowl, box, minimize = support.bowl, support.box, support.minimize

t.case("constraints that would be left out are refused", function()
  for _, compile in ipairs {true, false} do
    t.fails("invalid", "several values", minimize,
      {objective = bowl, constraints = function(x) return x[1], x[2] end, compile = compile})
    t.fails("invalid", "evaluate", minimize,
      {objective = function(x) return bowl(x), {x[1]} end, compile = compile})
  end
end)

t.case("a constraint leads the way to where the objective is defined", function()
  local result = minimize {
    bounds = box(10, -5, 5), max_evaluations = 50000,
    objective = function(x) return -math.sqrt(1 - bowl(x)) end,
    constraints = function(x) return bowl(x) - 1 end,
  }
  t.near(result.value, -1, 1e-9)
end)

t.case("very wide bounds are not taken for convergence", function()
  local result = minimize {
    objective = bowl, bounds = box(2, -1e20, 1e20), algorithm = "rand1bin", max_evaluations = 30000,
  }
  t.near(result.x, {1, 1}, 1e-9)
end)

t.case("a time limit keeps a huge budget from multiplying the islands", function()
  local result = minimize {objective = bowl, max_evaluations = 1e12, max_seconds = 1e6, max_generations = 2}
  t.equal(result.islands, 1)
end)

t.case("minus infinity meets no target that was not given", function()
  local result = minimize {objective = function(x) return x[1] > 0 and -math.huge or 0 end}
  t.equal({result.value, result.reason}, {-math.huge, "max_evaluations"})
end)

t.case("integers that f32 cannot count are refused", function()
  t.fails("invalid", "variable 1 .*too large", minimize,
    {objective = bowl, bounds = {{0, 2 ^ 25}}, integer = {1}, dtype = "f32"})
end)

-- Islands exchange migrants, on one rank and across ranks.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"
local box, outcome, with = support.box, support.outcome, support.with

local ISLANDS, MEMBERS = 6, 8
local NEEDLE = {0.25, -0.5, 0.75}

-- No search finds the needle, so an island that has it was given it. Only the first starts with it.
local haystack = {bounds = box(3, -5, 5), x0 = NEEDLE, algorithm = "rand1bin", islands = ISLANDS,
  population = MEMBERS, max_generations = 1000, objective = function(x)
    return x[1] == NEEDLE[1] and x[2] == NEEDLE[2] and x[3] == NEEDLE[3] and -1 or support.rastrigin(x)
  end}

local function islands_with_needle(de)
  local members, values = de:population()
  local rows, found = members:totable(), {}
  for i, value in ipairs(values:totable()) do
    local island = (i - 1) // MEMBERS + 1
    if value == -1 then t.equal(rows[i], NEEDLE) end
    if value == -1 and found[#found] ~= island then found[#found + 1] = island end
  end
  return found
end

for _, strategy in ipairs {"direct", "staged", "overlapped", "hierarchical"} do
  t.case(strategy .. " migrants arrive", function()
    for _, topology in ipairs {"ring", "random"} do
      local migration = {every = 2, size = 2, strategy = strategy, topology = topology}
      local de <close> = gpuopt.de.new(with(haystack, {migration = migration}))
      de:step()
      t.equal(islands_with_needle(de), {1})
      de:step(40)
      t.equal(islands_with_needle(de), {1, 2, 3, 4, 5, 6})
      local stats = de:result().stats
      assert(stats.migrants > 0)
      t.equal(stats.bytes_sent > 0, gpuopt.ranks > 1)
      if strategy ~= "direct" then t.equal(stats.strategy, strategy) end
    end
  end)
end

t.case("without migration the islands stay apart", function()
  local de <close> = gpuopt.de.new(with(haystack, {migration = {every = 2, size = 0}}))
  de:step(40)
  t.equal({islands_with_needle(de), de:result().stats.migrants}, {{1}, 0})
end)

t.case("the ranks together make the run that each makes alone", function()
  local base = {objective = support.rastrigin, bounds = box(5, -5, 5), max_evaluations = 3000}
  for _, variant in ipairs {
    {islands = 1},
    {islands = 5, migration = {every = 3, strategy = "overlapped"}},
    {islands = 4, migration = {every = 3, topology = "random"}, algorithm = "jde", polish = true},
    {islands = 2, parallel = "members", compile = false},
  } do
    local options = with(base, variant)
    t.equal(outcome(gpuopt.de.minimize(options)), outcome(gpuopt.de.minimize(with(options, {comm = "self"}))))
  end
end)

t.case("an objective in Lua is called exactly as often as the result says, within the budget", function()
  local variants = {{}, {polish = true}, {islands = 4, population = 10},
    {parallel = "members", polish = true}, {algorithm = "rand1bin", islands = 3, population = 7}}
  for _, variant in ipairs(variants) do
    for _, budget in ipairs {97, 503} do
      local calls = 0
      local result = support.minimize(with(variant, {max_evaluations = budget, objective = function(x)
        calls = calls + 1
        return support.rastrigin(x)
      end}))
      t.equal(gpuopt.comm:allreduce(calls), result.evaluations)
      assert(result.evaluations <= budget and result.evaluations > budget / 2 and not result.compiled)
    end
  end
end)

t.case("the ranks share the members of one population", function()
  local calls = 0
  support.minimize {parallel = "members", algorithm = "jde", islands = 1, population = 12,
    max_generations = 10, compile = false, objective = function(x)
      calls = calls + 1
      return support.bowl(x)
    end}
  t.equal(calls, 120 // gpuopt.ranks)
end)

t.case("each rank can run an optimizer of its own", function()
  local rank = gpuopt.rank
  local result = support.minimize {comm = "self", max_evaluations = 3000 + 500 * rank,
    objective = function(x) return (x[1] - rank) ^ 2 + x[2] ^ 2 end}
  t.near(result.x, {rank, 0}, 1e-4)
end)

t.case("an objective may use the engine on its own rank, but not all ranks", function()
  local grid = gpuopt.grid {cells = {4, 4}, comm = "self", dtype = "f64"}
  local options = {parallel = "members", bounds = {{-5, 5}}, compile = false, max_evaluations = 400}
  local result = support.minimize(with(options, {objective = function(x)
    local field <close> = grid:field(x[1] - 2)
    return field:dot(field)
  end}))
  t.near(result.x, {2}, 0.01)
  if gpuopt.ranks == 1 then return end
  t.fails("invalid", "needs all ranks", support.minimize,
    with(options, {objective = function(x) return gpuopt.comm:allreduce(x[1]) end}))
end)

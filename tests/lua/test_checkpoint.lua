-- runs: cpu:1,3 cuda:1 slow-split
-- The checkpoints of topopt.minimize, within one process.
local gpuopt, t = require "gpuopt", require "harness"
local support = require "checkpoint_support"

local minimize, outcome = support.minimize, support.outcome
local PATH = "run.h5"

local function on_first_rank(action, ...)
  gpuopt.comm:barrier()
  if gpuopt.rank == 0 then action(...) end
  gpuopt.comm:barrier()
end

local function case(name, body)
  t.case(name, function()
    on_first_rank(os.remove, PATH)
    body()
  end)
end

local function with(options, more)
  local result = {checkpoint = PATH}
  for _, source in ipairs {options, more} do
    for key, value in pairs(source) do result[key] = value end
  end
  return result
end

---Gives the result, and the iterations that this call made.
local function watched(options)
  local seen = {}
  return minimize(with(options, {on_iteration = function(step) seen[#seen + 1] = step.iteration end})), seen
end

local function saved_iterations() return #gpuopt.io.load(PATH)["history/value"] end

local variants = {
  ["f32"] = {},
  ["f64, Gaussian filter"] = {grid = {dtype = "f64"}, filter_kind = "gaussian"},
  ["a first design"] = {initial = function(x) return 0.2 + x / 30 end},
  ["MMA"] = {optimizer = "mma"},
  ["constraints"] = {objective = function(state) return state:compliance() end, volume_fraction = 0.9,
    constraints = {{kind = "volume", max = 0.5}, {kind = "compliance", max = 100}}},
  ["stress"] = {constraints = {{kind = "stress", max = 1}}},
  ["a script's adjoint"] = {objective = function(state)
    return state.u:dot(state.u) / 2, state:gradient(state.u)
  end},
  ["gravity and maps"] = {problem = {gravity = {0, 0, -0.01}}, symmetry = {"y"},
    overhang = {direction = "+z"}, projection = {beta = {1, 2, 4}, every = 3}},
  ["the worst case of a robust design"] = {objective = "worst_compliance",
    projection = {beta = {1, 2, 4}, every = 3, robust = 0.2}, problem = {loads = {}, load_cases = {
      {loads = {{where = {x = 12, z = 0}, force = {0, 0, -1}}}},
      {loads = {{where = {x = 12, z = 6}, force = {3, 0, 0}}}},
    }}},
  ["2D"] = {grid = {cells = {40, 30}},
    problem = {loads = {{where = {x = 40, y = 0}, force = {0, -1}}}, passive = {}}},
  ["an adjoint"] = {grid = {cells = {12, 8, 12}},
    problem = {supports = {{where = {x = 0}}, {where = {x = 12, z = 12}, dofs = "x", value = 0.01}}}},
}
for _, name in ipairs {
  "f32", "f64, Gaussian filter", "a first design", "2D", "an adjoint", "MMA", "constraints", "stress",
  "a script's adjoint", "gravity and maps", "the worst case of a robust design",
} do
  case("a resumed run ends bit for bit as an unbroken one: " .. name, function()
    local options = variants[name]
    minimize(with(options, {max_iterations = 5}))
    local result, seen = watched(options)
    t.equal(seen, {6, 7, 8})
    t.equal(outcome(result), outcome(minimize(options)))
  end)
end

case("a checkpoint keeps the constraints' values, and refuses other limits", function()
  local function run(max, iterations)
    return minimize(with {objective = "volume", max_iterations = iterations,
      constraints = {{kind = "compliance", max = max}, {kind = "volume", max = 0.9}}})
  end
  local first, again = run(100, 2), run(100, 1)
  t.equal({again.history[1].constraints, again.constraints},
    {first.history[1].constraints, first.constraints})
  t.fails("invalid", "constraints%[1%].max was 100 and is now 90", run, 90, 3)
end)

case("a checkpoint refuses other maps", function()
  local maps = {symmetry = {"y"}, overhang = {direction = "+z"}, projection = {beta = {1, 2}},
    optimizer = "mma", move = 0.1, max_iterations = 1}
  minimize(with(maps))
  for _, change in ipairs {
    {"symmetry", {"x"}}, {"symmetry", false}, {"overhang", {direction = "-z"}}, {"overhang", false},
    {"projection", {beta = {1, 3}}}, {"projection", {beta = {1, 2}, every = 5}},
    {"projection", {beta = {1, 2}, threshold = 0.4}}, {"projection", false},
    {"projection", {beta = {1, 2}, robust = 0.1}},
  } do
    t.fails("invalid", "another problem.*" .. change[1], minimize, with(maps, {[change[1]] = change[2]}))
  end
end)

case("checkpoints come every so many iterations, and at the end", function()
  local saved = {}
  minimize {checkpoint = {path = PATH, every = 3}, on_iteration = function(step)
    if step.iteration > 3 then saved[#saved + 1] = saved_iterations() end
  end}
  t.equal({saved, saved_iterations()}, {{3, 3, 3, 6, 6}, 8})
end)

case("every way to stop leaves a checkpoint, from which the run goes on", function()
  t.equal({minimize(with {max_seconds = 0}).reason, saved_iterations()}, {"max_seconds", 1})
  t.equal({minimize(with {max_seconds = 0}).reason, saved_iterations()}, {"max_seconds", 2})
  local stopped = minimize(with {on_iteration = function(step) return step.iteration < 4 end})
  t.equal({stopped.reason, saved_iterations()}, {"stopped", 4})
  local function fail_on_last_rank() assert(gpuopt.rank < gpuopt.ranks - 1) end
  local succeeded = pcall(minimize, with {on_iteration = fail_on_last_rank})
  t.equal({succeeded, saved_iterations()}, {false, 5})
  t.equal(outcome(minimize(with {})), outcome(minimize()))
end)

case("a finished run gives its result at once, or goes on under a larger budget", function()
  local first = minimize(with {max_iterations = 100, change_tolerance = 0.1})
  t.equal(first.reason, "converged")
  local bytes = t.read_file(PATH)
  local again, seen = watched {max_iterations = 100, change_tolerance = 0.1}
  t.equal({outcome(again), again.history, seen},
    {outcome(first), gpuopt.comm:broadcast(first.history, 0), {}}) -- with the first rank's seconds
  again, seen = watched {max_iterations = 2, solver_max_iterations = 50}
  t.equal({again.reason, again.iterations, again.density, seen},
    {"max_iterations", first.iterations, first.density, {}})
  assert(t.read_file(PATH) == bytes)
  local longer = {max_iterations = first.iterations + 2}
  t.equal(outcome(minimize(with(longer))), outcome(minimize(longer)))
end)

case("each changed setting is refused by name", function()
  minimize(with {max_iterations = 1})
  local bytes = t.read_file(PATH)
  for _, change in ipairs {
    {"grid.cells was 12, 4, 6 and is now 12, 6, 4", grid = {cells = {12, 6, 4}}},
    {"grid.size was 12, 4, 6 and is now 12, 5, 6", grid = {size = {12, 5, 6}}},
    {"grid.origin was 0, 0, 0 and is now 0, 1, 0", grid = {origin = {0, 1, 0}}},
    {"grid.dtype was f32 and is now f64", grid = {dtype = "f64"}},
    {"material.E was 1 and is now 1.0000000000000002", problem = {material = {E = 1 + 2 ^ -52}}},
    {"material.nu was 0.3 and is now 0.25", problem = {material = {nu = 0.25}}},
    {"xmin was 0.001 and is now 0.01", problem = {xmin = 0.01}},
    {"penalty was 3 and is now 4", problem = {penalty = 4}},
    {"supports changed", problem = {supports = {{where = {x = 0, z = {0, 5}}}}}},
    {"supports changed", problem = {supports = {{where = {x = 0}, value = 1e-9}}}},
    {"loads changed", problem = {loads = {{where = {x = 12, z = 6}, force = {0, 0, -1}}}}},
    {"loads changed", problem = {loads = {{where = {x = 12, z = 0}, force = {0, 0, -2}}}}},
    {"passive changed", problem = {passive = {}}},
    {"passive changed", problem = {passive = {{where = {x = {5, 7}, z = {2, 4}}, value = 1}}}},
    {"volume_fraction was 0.4 and is now 0.3", volume_fraction = 0.3},
    {"filter_radius was 1.5 and is now 2", filter_radius = 2},
    {"filter_kind was cone and is now gaussian", filter_kind = "gaussian"},
    {"move was 0.2 and is now 0.1", move = 0.1},
    {"solver_tolerance was 0.001 and is now 0.01", solver_tolerance = 0.01},
    {"initial was uniform and is now 0.5", initial = 0.5},
  } do
    local message = table.remove(change)
    t.fails("invalid", "'run.h5' is of another problem: " .. message .. ";", minimize, with(change))
  end
  assert(t.read_file(PATH) == bytes)
end)

case("the same problem in other words is accepted", function()
  minimize(with {max_iterations = 7})
  local _, seen = watched {problem = {
    supports = {{where = {x = 0, z = {3, 6}}}, {where = function(x, _, z) return x == 0 and z < 4 end}},
    passive = {{where = {x = {5, 7}, z = {2, 4}}, value = 0}},
  }}
  t.equal(seen, {8})
end)

case("another first design is refused, but not one that is rounded differently", function()
  minimize(with {max_iterations = 1, initial = function(x) return 0.2 + x / 30 end})
  t.fails("invalid", "initial changed", minimize, with {initial = function(x) return 0.6 - x / 30 end})
  t.equal(select(2, watched {max_iterations = 2, initial = function(x) return 0.200001 + x / 30 end}), {2})
end)

local afresh = {checkpoint = {path = PATH, resume = false}, max_iterations = 2}

case("resume = false replaces a checkpoint, whole or damaged", function()
  minimize(with {volume_fraction = 0.5})
  t.equal({select(2, watched(afresh)), saved_iterations()}, {{1, 2}, 2})
  on_first_rank(t.write_file, PATH, t.read_file(PATH):sub(1, 1000))
  t.fails("io", "'run.h5' is damaged: it has 1000 bytes, not %d+; restore a copy", minimize, with {})
  t.equal({select(2, watched(afresh)), saved_iterations()}, {{1, 2}, 2})
end)

case("a file that is no checkpoint is never replaced", function()
  gpuopt.io.save(PATH, {results = gpuopt.full(3, 1)})
  for _, bytes in ipairs {t.read_file(PATH), "a thesis"} do
    on_first_rank(t.write_file, PATH, bytes)
    t.fails("io", "'run.h5' is not a checkpoint", minimize, with {})
    t.fails("io", "'run.h5' is not a checkpoint", minimize, afresh)
    assert(t.read_file(PATH) == bytes)
  end
end)

case("bad options and paths fail before the first iteration", function()
  local function refuses(kind, pattern, checkpoint)
    t.fails(kind, pattern, minimize, {checkpoint = checkpoint, on_iteration = error})
  end
  refuses("io", "cannot write 'missing/run.h5'.*create its folder", "missing/run.h5")
  refuses("io", "not a regular file", ".")
  refuses("invalid", "path is empty", "")
  refuses("invalid", "checkpoint is true", true)
  refuses("invalid", "path is missing", {})
  refuses("invalid", "checkpoint.path is 1", {path = 1})
  refuses("invalid", "every is 0", {path = PATH, every = 0})
  refuses("invalid", 'resume is "no"', {path = PATH, resume = "no"})
  refuses("invalid", "evry.*every", {path = PATH, evry = 1})
end)

case("a rank with a grid of its own has a checkpoint of its own", function()
  if gpuopt.rank ~= gpuopt.ranks - 1 then return end
  local options = {grid = {comm = "self"}}
  minimize(with(options, {max_iterations = 3}))
  t.equal(outcome(minimize(with(options))), outcome(minimize(options)))
end)

-- Both runs solve to 1e-10 in f64, and differ only in the order of their sums.
local exact = {grid = {dtype = "f64"}, solver_tolerance = 1e-10}

local function expect_to_end_as_unbroken(options)
  local result, seen = watched(options)
  local unbroken = minimize(exact)
  t.equal(seen, {4, 5, 6, 7, 8})
  t.near(result.value / unbroken.value, 1, 1e-8)
  t.near(result.density, unbroken.density, 1e-7)
end

case("other ranks and devices take up a run", function()
  local alone = with(exact, {grid = {dtype = "f64", comm = "self", exec = "cpu"}})
  on_first_rank(minimize, with(alone, {max_iterations = 3}))
  expect_to_end_as_unbroken(exact)
  on_first_rank(os.remove, PATH)
  minimize(with(exact, {max_iterations = 3}))
  local unbroken = minimize(exact).density:totable()
  on_first_rank(function() t.near(minimize(alone).density, unbroken, 1e-7) end)
end)

case("a file of version 1 resumes", function()
  on_first_rank(t.write_file, PATH, t.read_file(t.source "tests/lua/topopt_checkpoint_v1.h5"))
  expect_to_end_as_unbroken(exact)
end)

case("the fields of a checkpoint load as arrays, unless it is damaged", function()
  local result = minimize(with {max_iterations = 2})
  t.equal(gpuopt.io.load(PATH).density, result.density)
  on_first_rank(function() t.write_file(PATH, t.read_file(PATH):sub(1, -5) .. "flaw") end)
  t.fails("io", "load: 'run.h5' is damaged: its checksum is wrong", gpuopt.io.load, PATH)
  on_first_rank(function() t.write_file(PATH, "?" .. t.read_file(PATH):sub(2)) end)
  t.fails("io", "load: 'run.h5' is damaged: its checksum is missing", gpuopt.io.load, PATH)
end)

case("a run frees all but its result without Lua's collector", function()
  local function held_after(options)
    local before = t.live_bytes()
    collectgarbage "stop"
    minimize(options).density:free()
    local held = gpuopt.memory().used - before
    collectgarbage "restart"
    return held
  end
  local plain = held_after {}
  t.equal({held_after(with {max_iterations = 2}), held_after(with {})}, {plain, plain})
end)

-- runs: cpu:1 cuda:1 slow
-- Reaches the GPU's kernels in few launches, for scripts/check_kernels. A new kernel needs a step here.
local gpuopt, t = require "gpuopt", require "harness"
local copula, box_mesh = gpuopt.copula, require "mesh_support"

local TOLERANCE = {f32 = 2e-3, f64 = 1e-6}
-- Racecheck takes seconds for a multigrid cycle, so solves end after one iteration. Unlike a converged
-- solution, that one also shows a fault of the cycle.
local ONE_ITERATION = {tolerance = 0.5}

---Runs steps(dtype, note, device), and expects the numbers and arrays that it notes to be those of the CPU
---in f64, relative to their norms.
local function tour(name, steps, dtypes)
  local function notes_of(device, dtype)
    local notes = {}
    gpuopt.set_exec(device)
    steps(dtype, function(...)
      for _, value in ipairs {...} do
        notes[#notes + 1] = gpuopt.array(math.type(value) and {value} or value, {dtype = "f64", exec = "cpu"})
      end
    end, device)
    return notes
  end
  t.case(name, function()
    local wanted = notes_of("cpu", "f64")
    for _, dtype in ipairs(dtypes or {"f32", "f64"}) do
      if dtype == "f32" or t.device ~= "cpu" then
        local got = notes_of(t.device, dtype)
        t.equal(#got, #wanted, "the number of notes")
        for i, want in ipairs(wanted) do
          t.near((got[i] - want):norm() / want:norm(), 0, TOLERANCE[dtype], ("%s note %d"):format(dtype, i))
        end
      end
    end
  end)
end

---Numbers from `low` to 1, which are the same in both precisions.
local function uniform(shape, dtype, low)
  return gpuopt.array((gpuopt.random(shape, {exec = "cpu"}) * (1 - low) + low):astype "f32", {dtype = dtype})
end

local function design(grid) return grid:field(uniform(grid.cells, grid.dtype, 0.7)) end

local function problem_on(grid, physics, more)
  local down = {0, -1, #grid.size == 3 and 0 or nil}
  local options = physics == "heat" and {source = 1}
    or {gravity = down, loads = {{where = {y = grid.size[2]}, force = down}}}
  options.grid, options.physics, options.supports = grid, physics, {{where = {y = 0}}}
  for key, value in pairs(more or {}) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

local function solve(grid, physics, note, more)
  local problem, rho = problem_on(grid, physics, more), design(grid)
  local state = problem:solve(rho, ONE_ITERATION)
  t.equal(state.iterations, 1, "the iterations")
  local rough = grid:node_field(physics == "heat" and 1 or #grid.size, uniform(#state.u, grid.dtype, -1))
  note(state.u, problem:operator(rho):apply(rough), state:compliance())
  return state
end

local function respond(grid, physics, note)
  local cooled = physics == "heat" and {convection = {{where = {x = 0}, coefficient = 2}}}
  local state = solve(grid, physics, note, cooled)
  note(state:reactions(), state:gradient(state.u))
  if physics == "heat" then return end
  note(state:von_mises(), state:stress())
end

tour("arrays", function(dtype, note, device)
  local a, b = uniform({700, 9}, dtype, 0.5), gpuopt.full({700, 9}, 0.25, {dtype = dtype})
  t.match(a.device, device)
  note(a + b, a - b, a * b, a / b, a // b, a % b, a ^ b, a:astype "f32", a:astype "f64")
  note(a:sum(), a:dot(b), a:max(), a:norm(), a:sum {axis = 1}, gpuopt.random(5000, {dtype = dtype}):mean())
  note(a:slice {{2, 600}, {3, 4}}, a:matmul(a:slice {{1, 9}}), a:sort(), a:quantile(0.3), a:tail_mean(0.9))
  local long = uniform({70000, 2}, dtype, 0.5)
  note(long:column(1):matmul(long), long:quantile {0.5, 0.99}, long:tail_mean(0.95), long:sort())
  note(copula.pseudo_obs(a), copula.quantiles(a, a))
  note(gpuopt.map(function(p, q) return p * math.exp(q) end, a, b, {compile = "require", exec = device}))
end)

for _, physics in ipairs {"elasticity", "heat"} do
  for _, cells in ipairs {{37, 22}, {13, 10, 9}, {40, 30, 1}} do
    tour(("%s on %s voxels"):format(physics, table.concat(cells, " x ")), function(dtype, note)
      respond(gpuopt.grid {cells = cells, dtype = dtype}, physics, note)
    end)
  end
  -- Rows of over 512 cells are swept in tiles, and an odd count leaves a narrow cell on the next level.
  for _, cells in ipairs {{1027, 65}, {1032, 8, 8}, {1027, 9, 7}} do
    tour(("%s on %s voxels"):format(physics, table.concat(cells, " x ")), function(dtype, note)
      solve(gpuopt.grid {cells = cells, dtype = dtype}, physics, note)
    end)
  end
  for _, cells in ipairs {{24, 20}, {8, 7, 6}} do
    for _, split in ipairs {false, true} do
      tour(("%s on %dD %s"):format(physics, #cells, split and "simplices" or "boxes"), function(dtype, note)
        respond(box_mesh(cells, {split = split, jitter = 0.2, dtype = dtype}), physics, note)
      end)
    end
  end
end

tour("three algebraic levels", function(dtype, note)
  solve(box_mesh({70, 60}, {dtype = dtype}), "elasticity", note)
  solve(box_mesh({40, 40, 2}, {dtype = dtype}), "elasticity", note)
end, {"f32"})

tour("filters and manufacturing maps", function(dtype, note)
  local grid, mesh = gpuopt.grid {cells = {13, 10, 9}, dtype = dtype}, box_mesh({6, 5, 4}, {dtype = dtype})
  for _, case in ipairs {{grid, 1.5}, {grid, 2.5}, {grid, 3, "gaussian"}, {mesh, 1.5}} do
    local filter, x = gpuopt.filter(case[1], {radius = case[2], kind = case[3]}), design(case[1])
    note(filter:apply(x), filter:transpose(x))
  end
  local x = design(grid)
  for _, map in ipairs {gpuopt.projection {beta = 2}, gpuopt.overhang(grid, {direction = "+z"})} do
    note(map:apply(x), map:transpose(x * x, x))
  end
  note(gpuopt.symmetry(grid, {"x", "z"}):apply(x))
end)

tour("design steps", function(dtype, note)
  local grid, passive = gpuopt.grid {cells = {16, 12}, dtype = dtype}, {{where = {y = {11, 12}}, value = 1}}
  for penalty, options in pairs {
    [3] = {optimizer = "oc"},
    [2] = {optimizer = "mma"},
    [2.5] = {constraints = {{kind = "stress", max = 1}, {kind = "compliance", max = 50}}},
  } do
    options.problem = problem_on(grid, "elasticity", {penalty = penalty, passive = passive, gravity = {0, 0}})
    options.volume_fraction, options.max_iterations, options.solver_tolerance = 0.6, 2, 0.03
    local result = gpuopt.topopt.minimize(options)
    assert(result.history[1].solver_iterations > 1, "no solve reaches the kernels of a second iteration")
    note(result.density)
  end
end)

tour("copulas", function(_, note)
  local models = {
    copula.multivariate {family = "student", df = 4,
      correlation = {{1, 0.5, 0.2}, {0.5, 1, 0.3}, {0.2, 0.3, 1}}},
    copula.multivariate {family = "gumbel", dimension = 3, theta = 2},
    copula.vine {structure = "d", pairs = {
      {{family = "student", parameters = {0.5, 5}}, {family = "bb1", parameters = {1, 2}}},
      {{family = "tawn", parameters = {0.5, 0.8, 3}}},
    }},
  }
  for _, model in ipairs(models) do
    local u = model:sample(300)
    t.near(model:inverse_rosenblatt(model:rosenblatt(u)), u, 1e-7, "the round trip")
    note(u, model:log_pdf(u))
  end
  local u = models[1]:sample(300)
  note(models[2]:cdf(u), copula.fit(u, {families = {"student", "gumbel"}}).loglik)
  note(copula.fit_vine(u, {families = {"student", "clayton"}}).loglik)
end, {"f64"})

t.case("differential evolution", function()
  gpuopt.set_exec(t.device)
  local function sphere(x)
    local sum = 0
    for i = 1, #x do sum = sum + x[i] * x[i] end
    return sum
  end
  -- One block, several blocks, and members too long for shared memory.
  for _, size in ipairs {{4, 64}, {4, 3000}, {1000, 64}} do
    local bounds = {}
    for i = 1, size[1] do bounds[i] = {-1, 1} end
    local result = gpuopt.de.minimize {objective = sphere, bounds = bounds, population = size[2], islands = 2,
      migration = {every = 2}, max_generations = 6, compile = "require"}
    t.match(result.device, t.device)
    t.near(result.value, sphere(result.x), 1e-9, "the value")
    assert(result.value < size[1] / 3, "the best member is no better than an average point")
  end
end)

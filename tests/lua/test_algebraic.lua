-- runs: cpu:1,2 cuda:1 slow-split
-- Algebraic multigrid, and design runs on meshes.
local gpuopt, t, box = require "gpuopt", require "harness", require "mesh_support"

local function cantilever(grid, options)
  local size = grid.size
  options = options or {}
  options.grid, options.supports = grid, {{where = {x = 0}}}
  options.loads = {{where = {x = size[1]}, force = {0, -1, size[3] and 0}}}
  return gpuopt.topopt.problem(options)
end

local function solve_algebraically(problem, rho)
  local K = problem:operator(rho)
  return gpuopt.cg(K, problem:rhs(rho), {preconditioner = gpuopt.multigrid(K, {kind = "algebraic"})})
end

if gpuopt.ranks > 1 then
  t.case("several ranks are refused", function()
    t.fails("unsupported", "cannot be split over 2 ranks", gpuopt.mesh,
      {nodes = {{0, 0}, {1, 0}, {0, 1}}, cells = {{1, 2, 3}}})
    local grid = gpuopt.grid {cells = {8, 4}}
    t.fails("unsupported", "cannot be split over 2 ranks", solve_algebraically, cantilever(grid),
      grid:field(1))
  end)
  return
end

t.case("it gives the geometric answer on voxels", function()
  for _, cells in ipairs {{41, 23}, {13, 8, 7}} do
    local grid = gpuopt.grid {cells = cells, dtype = "f64"}
    local rho = grid:field(function(x, y) return 0.55 + 0.4 * math.sin(x * y) end)
    for _, problem in ipairs {cantilever(grid), gpuopt.topopt.problem {grid = grid, physics = "heat",
      source = 1, convection = {{where = {y = 0}, coefficient = 0.1}}}} do
      local u, info = solve_algebraically(problem, rho)
      local want = problem:solve(rho).u
      t.near(u, want, 1e-7 * want:max() - 1e-7 * want:min())
      assert(info.converged and info.iterations < 40, info.iterations)
    end
  end
end)

t.case("iterations hardly grow with the mesh", function()
  local counts = {}
  for i, n in ipairs {10, 70} do
    local mesh = box({2 * n, n}, {split = true, jitter = 0.2, dtype = "f32"})
    counts[i] = cantilever(mesh):solve(mesh:field(1)).iterations
  end
  assert(counts[2] < 2 * counts[1] and counts[2] < 20, table.concat(counts, " "))
end)

local WEB = [[
  local gpuopt = require "gpuopt"
  local grid = gpuopt.grid {cells = {48, 24}, dtype = "f64"}
  local rho = gpuopt.map(function(v) return v < 0.4 and 1 or 0 end, grid:field(gpuopt.random {48, 24}))
  local problem = gpuopt.topopt.problem {grid = grid, xmin = 1e-6, supports = {{where = {x = 0}}},
    loads = {{where = {x = 48}, force = {0, -1}}}}
  local state, K, b = problem:solve(rho), problem:operator(rho), problem:rhs(rho)
  print(state.converged, state.iterations, (K:apply(state.u) - b):norm() / b:norm())
]]

t.case("a web of hinges makes the solver change over, and say so", function()
  local run = t.script(WEB)
  t.match(run.err, "geometric multigrid stalls on this design; changing over")
  local iterations, residual = run.out:match "^true%s+(%d+)%s+(%S+)"
  assert(tonumber(iterations) > 200 and tonumber(residual) < 1e-6, run.out)
end)

t.case("a design run on voxels given as a mesh is the voxels'", function()
  local results = {}
  for i, grid in ipairs {gpuopt.grid {cells = {24, 8}, dtype = "f64"}, box {24, 8}} do
    results[i] = gpuopt.topopt.minimize {problem = cantilever(grid), volume_fraction = 0.5,
      max_iterations = 5, solver_tolerance = 1e-9}.density:reshape {24 * 8}
  end
  t.near(results[2], results[1], 1e-6)
end)

t.case("a run on tetrahedra weighs volumes, and resumes bit for bit", function()
  local function run(jitter, iterations, path)
    local mesh = box({8, 4, 3}, {split = true, jitter = jitter, dtype = "f32"})
    return gpuopt.topopt.minimize {volume_fraction = 0.4, max_iterations = iterations, checkpoint = path,
      problem = cantilever(mesh, {domain = function(x, y) return x < 4 or y < 3 end})}, mesh
  end
  os.remove "mesh_run.h5"
  local whole, mesh = run(0.2, 4)
  run(0.2, 2, "mesh_run.h5")
  t.equal(run(0.2, 4, "mesh_run.h5").density:totable(), whole.density:totable())
  t.fails("invalid", "mesh", run, 0.1, 5, "mesh_run.h5")
  os.remove "mesh_run.h5"
  local inside = mesh:field(function(x, y) return (x < 4 or y < 3) and 1 or 0 end)
  t.near(whole.density:dot(mesh:shares()) / inside:dot(mesh:shares()), 0.4, 1e-4)
end)

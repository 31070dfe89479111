-- The cantilever benchmark: 50 design iterations at each size, then a cold solve of the final design.
--
--   gpuopt run --quiet scripts/benchmarks/cantilever.lua [--f64] [--png] [--mma] [--stress] [--heat]
--     64x64x64 ...
--
-- Sizes must rise, since the peak of memory is the process's. With --f64 each final design is solved in f64
-- too, which raises that peak, and with --png it is drawn. --mma takes MMA for OC, and --stress also limits
-- the stress to 0.002, at a volume fraction of 0.3. --heat takes a block with a source and a small sink.
local gpuopt = require "gpuopt"

local ITERATIONS, EARLY_ITERATIONS = 50, 20
local flags = {}

---@param cells integer[]
---@param dtype gpuopt.Dtype
---@return gpuopt.Problem
local function cantilever(cells, dtype)
  local grid <close> = gpuopt.grid {cells = cells, dtype = dtype}
  if flags.heat then
    local function middle(axis) return {0.45 * cells[axis], 0.55 * cells[axis]} end
    return gpuopt.topopt.problem {grid = grid, physics = "heat",
      source = 1 / (cells[1] * cells[2] * cells[3]),
      supports = {{where = {x = middle(1), y = middle(2), z = 0}}}}
  end
  return gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = 0}}},
    loads = {{where = {x = cells[1], z = 0}, force = {0, 0, -1}}},
  }
end

---@param problem gpuopt.Problem
---@param density gpuopt.Array
---@return number compliance
---@return integer iterations
local function solve_cold(problem, density)
  local state <close> = problem:solve(density, {tolerance = 1e-5})
  return state:compliance {gradient = false}, state.iterations
end

---@param size string
local function run(size)
  local cells = {size:match "^(%d+)x(%d+)x(%d+)$"}
  assert(#cells == 3, "a size is written as 128x64x64")
  for axis = 1, 3 do cells[axis] = math.tointeger(tonumber(cells[axis])) end
  local started, early = gpuopt.clock(), 0
  local problem <close> = cantilever(cells, "f32")
  local result = gpuopt.topopt.minimize {
    problem = problem, volume_fraction = flags.stress and 0.3 or 0.12, filter_radius = 2.5,
    optimizer = flags.mma and "mma", constraints = flags.stress and {{kind = "stress", max = 0.002}},
    max_iterations = ITERATIONS, change_tolerance = 0,
    on_iteration = function(step)
      if step.iteration == EARLY_ITERATIONS then early = gpuopt.clock() - started end
    end,
  }
  local seconds = gpuopt.clock() - started
  local density <close> = result.density
  local compliance, cold = solve_cold(problem, density)

  local history, steps = result.history, 0
  for _, step in ipairs(history) do steps = steps + step.solver_iterations end
  print(("%-15s %-7s %8.3f %8.3f %8.3f %7.3f %9.4f %8.4f %8.1f %8d %7.1f"):format(size, density.device,
    history[1].value, history[2].value, history[3].value, result.value, early / EARLY_ITERATIONS,
    seconds / ITERATIONS, steps / ITERATIONS, cold,
    gpuopt.comm:allreduce(gpuopt.memory().peak, "sum") / #density))
  if flags.png then gpuopt.io.write_png(("cantilever_%s.png"):format(size), density) end
  if flags.f64 then
    local precise <close> = cantilever(cells, "f64")
    local whole <close> = density:gather()
    print(("  f32 compliance is off f64's by %.1e"):format(compliance / solve_cold(precise, whole) - 1))
  end
end

print("cells           device   compliance at iteration 1, 2, 3, 50"
  .. "  s/it, 20   and 50  CG mean  CG cold  B/cell")
for _, word in ipairs(arg) do
  local flag = ({f64 = true, png = true, mma = true, stress = true, heat = true})[word:sub(3)] and word:sub(3)
  if flag then flags[flag] = true else run(word) end
end

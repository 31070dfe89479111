-- runs: cpu:1 slow
-- The memory of an optimization. It has a process to itself, since the peak is the process's.
local gpuopt, t = require "gpuopt", require "harness"

local function cantilever(n)
  return gpuopt.topopt.problem {
    grid = gpuopt.grid {cells = {n, n, n}},
    supports = {{where = {x = 0}}}, loads = {{where = {x = n, z = 0}, force = {0, 0, -1}}},
  }
end

t.case("a run holds its bytes a cell without Lua's collector", function()
  collectgarbage "stop"
  local peaks = {}
  local result = gpuopt.topopt.minimize {
    problem = cantilever(64), volume_fraction = 0.12, filter_radius = 2.5, max_iterations = 4,
    on_iteration = function(step) peaks[step.iteration] = gpuopt.memory().peak end,
  }
  collectgarbage "restart"
  t.equal(peaks[4], peaks[1])
  -- 70 bytes a node, and under a megabyte of lists of supports and of the coarsest matrix.
  assert(peaks[4] <= 70 * 65 ^ 3 + 2 ^ 20, ("%.1f bytes a cell"):format(peaks[4] / #result.density))
end)

t.case("saving and resuming add nothing to the peak", function()
  local peak = gpuopt.memory().peak
  os.remove "run.h5"
  for iterations = 1, 2 do
    t.live_bytes()
    local result = gpuopt.topopt.minimize {
      problem = cantilever(64), volume_fraction = 0.12, filter_radius = 2.5, max_iterations = iterations,
      checkpoint = "run.h5",
    }
    t.equal({result.iterations, gpuopt.memory().peak}, {iterations, peak})
  end
end)

t.case("a grid that cannot fit is refused with the figures, before anything is allocated", function()
  local before = gpuopt.memory().peak
  local why = t.fails("memory", "needs .* are available", cantilever, 8192)
  t.near(tonumber(why:match "needs (%S+) TB") * 1e12 / 8192 ^ 3, 64, 1) -- all but the design
  t.equal(gpuopt.memory().peak, before)
end)

t.case("a solve is refused with its figures if the design took its room", function()
  local result = t.script([[
    local gpuopt = require "gpuopt"
    local problem = gpuopt.topopt.problem {
      grid = gpuopt.grid {cells = {128, 128, 128}},
      supports = {{where = {x = 0}}}, loads = {{where = {x = 128, z = 0}, force = {0, 0, -1}}},
    }
    local _, why = pcall(problem.solve, problem, problem.grid:field(1))
    print(why.kind, gpuopt.memory().peak < 2 * 4 * 128 ^ 3, why.message)
  ]], {environment = ("GPUOPT_MEMORY_LIMIT=%d"):format(68 << 21)})
  t.match(result.out, "^memory\ttrue\t.*a solve on 2097152 cells: needs 13%d MB")
end)

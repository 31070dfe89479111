-- A small optimization with everything that a checkpoint must know of, for tests and the programs they start.
local gpuopt = require "gpuopt"

local support = {}

local function merged(defaults, changes)
  for key, value in pairs(changes or {}) do defaults[key] = value end
  return defaults
end

---`changes` holds options of minimize, and under `grid` and `problem` those of the two.
function support.minimize(changes)
  local options = merged({
    volume_fraction = 0.4, filter_radius = 1.5, max_iterations = 8, change_tolerance = 0,
  }, changes)
  local grid = gpuopt.grid(merged({cells = {12, 4, 6}}, options.grid))
  options.problem = gpuopt.topopt.problem(merged({
    grid = grid,
    supports = {{where = {x = 0}}},
    loads = {{where = {x = 12, z = 0}, force = {0, 0, -1}}},
    passive = {{where = function(x, _, z) return (x - 6) ^ 2 + (z - 3) ^ 2 < 2 end, value = 0}},
  }, options.problem))
  options.grid = nil
  return gpuopt.topopt.minimize(options)
end

---All of a result that does not depend on the clock.
function support.outcome(result)
  local history = {}
  for i, step in ipairs(result.history) do
    history[i] = {step.iteration, step.value, step.volume, step.change, tostring(step.solver_iterations)}
  end
  return {
    density = result.density:reshape(#result.density):totable(), history = history, value = result.value,
    volume = result.volume, feasible = result.feasible,
    iterations = result.iterations, reason = result.reason,
  }
end

---The same as one line, with every bit.
function support.line(result)
  local outcome, words = support.outcome(result), {result.reason}
  for _, value in ipairs(outcome.density) do words[#words + 1] = ("%a"):format(value) end
  for _, step in ipairs(outcome.history) do
    words[#words + 1] = ("%d %a %a %a %s"):format(table.unpack(step))
  end
  return table.concat(words, " ")
end

return support

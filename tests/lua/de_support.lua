-- What the tests of differential evolution share.
local gpuopt = require "gpuopt"

local support = {}

function support.box(count, lower, upper)
  local bounds = {}
  for i = 1, count do bounds[i] = {lower, upper} end
  return bounds
end

---Least, 0, where every variable is 1.
function support.bowl(x)
  local sum = 0
  for i = 1, #x do sum = sum + (x[i] - 1) ^ 2 end
  return sum
end

function support.rastrigin(x)
  local sum = 10 * #x
  for i = 1, #x do sum = sum + x[i] ^ 2 - 10 * math.cos(2 * math.pi * x[i]) end
  return sum
end

---A new table with the entries of both.
function support.with(base, changes)
  local options = {}
  for _, part in ipairs {base, changes or {}} do
    for key, value in pairs(part) do options[key] = value end
  end
  return options
end

---Minimizes, in two variables and with a small budget unless the options say otherwise.
function support.minimize(options)
  return gpuopt.de.minimize(support.with({bounds = support.box(2, -5, 5), max_evaluations = 4000}, options))
end

---The parts of a result that do not depend on time or place.
function support.outcome(result)
  return {x = result.x, value = result.value, evaluations = result.evaluations, reason = result.reason,
    generations = result.generations}
end

---All of a result that resuming must keep.
function support.course(result)
  local course, stats = support.outcome(result), result.stats
  course.islands, course.violation, course.history = result.islands, result.violation, {}
  course.stats = {stats.non_finite, stats.migrants, stats.restarts,
    stats.cpu_evaluations + stats.gpu_evaluations}
  for i, entry in ipairs(result.history) do
    course.history[i] = ("%d %d %d %a %a"):format(
      entry.generation, entry.population, entry.evaluations, entry.value, entry.violation)
  end
  return course
end

---A pattern for the line at which a function is defined.
function support.line_of(fn) return "%.lua:" .. debug.getinfo(fn, "S").linedefined .. ":" end

return support

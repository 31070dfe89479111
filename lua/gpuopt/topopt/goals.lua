-- What topopt.minimize aims at: its objective, its limit on volume and its other constraints.
local internal = require "gpuopt.internal"
local worst_compliance = require "gpuopt.topopt.worst_compliance"

local NAME = "topopt.minimize"
local MOST_CONSTRAINTS = 15 -- MMA's limit, less one for the volume
local VOLUME_TOLERANCE = 1e-4 -- relative; well above the rounding of an f32 design
local CONSTRAINT_TOLERANCE = 1e-3 -- relative
-- A run is stuck if the worst excess loses less than this share in this many iterations.
local STUCK_SHARE, STUCK_ITERATIONS = 0.01, 10
-- The same for a peak stress that stays this many times its limit, and need not come to rest.
local FAR_OVER, SWINGING_ITERATIONS = 1.05, 15
-- The p-norm of stress steepens between two iterations. A high power sees the peak alone, as a tight
-- limit needs, but tears a design that has no shape yet.
local FIRST_POWER, LAST_POWER, STEEPEN_FROM, STEEPEN_UNTIL = 8, 24, 20, 60
local LEAST_STRESSED_DESIGN = 1e-3 -- the relaxed stress has no finite slope at 0

local declarations = {
  {"kind", "any", required = true},
  {"max", "any", required = true},
  {"tolerance", "positive"},
}

local function fail(kind, message, ...) internal.fail(kind, NAME .. ": " .. message:format(...)) end

local function is_finite(value) return type(value) == "number" and math.abs(value) < math.huge end

local goals = {}

---The responses that have names. Each gives a value and a new field: its gradient by the density, which is 0
---in passive cells. Where the gradient is a smooth stand-in's, a third result is the stand-in over the value.
---@type table<string, fun(p: gpuopt.Problem, s: gpuopt.State, rho: any, i: any, w: any): number, any, any>
local named = {}

function named.compliance(_, state) return state:compliance() end

function named.worst_compliance(_, state, _, _, weights) return worst_compliance(state, weights) end

---The mean density in the domain. Outside it, the density is 0.
---@param problem gpuopt.Problem
---@param density gpuopt.Array
---@return number
function goals.volume(problem, density) return density:mean() / problem.domain_share end

-- The gradient never changes, but is cheaper to make than to keep.
function named.volume(problem, _, density)
  local grid <close> = problem.grid
  local gradient = grid:shares()
  if problem.domain_share < 1 then
    local shares <close> = gradient
    gradient = shares / problem.domain_share
  end
  return goals.volume(problem, density), problem:set_passive(gradient, 0)
end

-- The p-norm is matched to the peak anew for each design, so a checkpoint has no factor to keep.
function named.stress(_, state, _, iteration)
  local share = math.max(0, math.min(1, (iteration - STEEPEN_FROM) / (STEEPEN_UNTIL - STEEPEN_FROM)))
  local stresses = state:von_mises {relaxed = true}
  local peak = stresses:max()
  stresses:free()
  local norm, gradient = state:stress {p = FIRST_POWER + share * (LAST_POWER - FIRST_POWER)}
  return peak, gradient, peak > 0 and norm / peak or 1
end

---@param kind any
---@param what string
local function check_kind(kind, what)
  if named[kind] or type(kind) == "function" then return end
  fail("invalid", '%s is %s; it must be "compliance", "worst_compliance", "volume", "stress" or a function',
    what, internal.describe(kind))
end

---@param problem gpuopt.Problem
---@param name string
---@return string|number|nil
local function setting_of(problem, name)
  for _, setting in ipairs(internal.problem_settings(problem)) do
    if setting[1] == name then return setting[2] end
  end
  return nil
end

---A thermal compliance holds this temperature times the total heat, which no design changes.
---@param problem gpuopt.Problem
---@return number
local function first_temperature(problem)
  return tonumber(setting_of(problem, "the first temperature") or 0) --[[@as number]]
end

---@param given any
---@param what string
---@param problem gpuopt.Problem
---@return gpuopt.Constraint
local function read_constraint(given, what, problem)
  if type(given) ~= "table" then
    fail("invalid", '%s is %s; it must be a table such as {kind = "compliance", max = 10}', what,
      internal.describe(given))
  end
  local constraint = internal.read_options(NAME .. ": " .. what, given, declarations)
  check_kind(constraint.kind, what .. ".kind")
  if not is_finite(constraint.max) then
    fail("invalid", "%s.max is %s; it must be a finite number", what, internal.describe(constraint.max))
  end
  if constraint.kind == "stress" and constraint.max <= 0 then
    fail("invalid", "%s.max is %g; a limit on stress must be positive", what, constraint.max)
  end
  if constraint.max == 0 and not constraint.tolerance then
    fail("invalid", "%s.max is 0, which gives no scale; give a tolerance too", what)
  end
  if constraint.kind == "compliance" and not constraint.tolerance and first_temperature(problem) ~= 0 then
    fail("invalid", "%s.max includes the first temperature, %g, times the total heat, so it gives no scale; "
      .. "give a tolerance too", what, first_temperature(problem))
  end
  constraint.tolerance = constraint.tolerance or CONSTRAINT_TOLERANCE * math.abs(constraint.max)
  return constraint
end

---@param given any
---@param problem gpuopt.Problem
---@return gpuopt.Constraint[]
local function read_constraints(given, problem)
  local is_list = type(given) == "table"
  for key in pairs(is_list and given or {}) do
    is_list = is_list and math.type(key) == "integer" and key >= 1 and key <= #given
  end
  if not is_list then
    fail("invalid", 'constraints is %s; it must be a list such as {{kind = "compliance", max = 10}}',
      internal.describe(given))
  end
  if #given > MOST_CONSTRAINTS then
    fail("invalid", "constraints has %d entries; it may have at most %d", #given, MOST_CONSTRAINTS)
  end
  local constraints = {}
  for i = 1, #given do constraints[i] = read_constraint(given[i], ("constraints[%d]"):format(i), problem) end
  return constraints
end

---@param problem gpuopt.Problem
---@return boolean
function goals.has_gravity(problem) return setting_of(problem, "gravity") ~= nil end

---@param problem gpuopt.Problem
---@return boolean
function goals.is_thermal(problem) return setting_of(problem, "physics") == "heat" end

---@param kind? gpuopt.Goal
---@return boolean
function goals.is_compliance(kind) return kind == "compliance" or kind == "worst_compliance" end

---Whether the objective or a constraint is of this kind.
---@param options gpuopt.MinimizeOptions
---@param wanted string a name, or "function"
---@return boolean
function goals.include(options, wanted)
  local function matches(kind) return kind == wanted or type(kind) == "function" and wanted == "function" end
  for _, constraint in ipairs(options.constraints) do
    if matches(constraint.kind) then return true end
  end
  return matches(options.objective)
end

---The first iteration from which the responses stay as they are.
---@param options gpuopt.MinimizeOptions
---@return integer
function goals.final_from(options) return goals.include(options, "stress") and STEEPEN_UNTIL or 1 end

---The lower bound of the design.
---@param options gpuopt.MinimizeOptions
---@return number
function goals.least_design(options)
  return goals.include(options, "stress") and LEAST_STRESSED_DESIGN or 0
end

---Gives the state every adjoint that the run may start a solve from, so that checkpoints hold them.
---@param options gpuopt.MinimizeOptions
---@param state gpuopt.State
function goals.reserve_adjoints(options, state)
  local scripted = goals.include(options, "function")
  if scripted or goals.include(options, "stress") then internal.reserve_adjoint(state, "stress") end
  if scripted then internal.reserve_adjoint(state, "gradient") end
end

---Refuses a part that carries only its own weight: no material is then best by every named response.
---@param options gpuopt.MinimizeOptions
---@param grid gpuopt.Grid
function goals.check_burden(options, grid)
  if goals.include(options, "function") or not goals.has_gravity(options.problem) then return end
  local empty <close> = grid:field(0)
  local state <close> = options.problem:solve(empty, {tolerance = 0.1})
  if state.converged and state:energy() == 0 then
    fail("invalid", "only the design's own weight loads it, so it would vanish; add loads, passive solid "
      .. "cells for it to carry, or a constraint function that calls for material")
  end
end

---Checks the options that set the goals, and fills in `constraints` and `optimizer`.
---@param options gpuopt.MinimizeOptions
function goals.read(options)
  local objective = options.objective
  check_kind(objective, "objective")
  options.constraints =
    read_constraints(options.constraints == nil and {} or options.constraints, options.problem)
  local base = first_temperature(options.problem)
  if base ~= 0 and goals.include(options, "worst_compliance") then
    fail("invalid", '"worst_compliance" would rank the cases by their total heat times the first '
      .. "temperature; subtract %g from every support's value and every ambient", base)
  end
  local free = #options.constraints == 0
  if free and objective == "stress" and not options.volume_fraction then
    fail("invalid", 'objective is "stress", but nothing limits the material; give volume_fraction')
  end
  if free and objective == "volume" then
    fail("invalid", 'objective is "volume", but nothing calls for material; give constraints')
  end
  local classic = free and goals.is_compliance(objective)
  if classic and not options.volume_fraction then
    fail("invalid", "volume_fraction is missing; it is required")
  end
  local two_signed = goals.has_gravity(options.problem) and "gravity gives"
    or setting_of(options.problem, "temperatures") == "several" and "different temperatures give"
  local linear = not (options.projection or options.overhang or objective == "worst_compliance")
  options.optimizer = options.optimizer or (classic and linear and not two_signed and "oc" or "mma")
  if options.optimizer == "oc" and two_signed then
    fail("invalid", 'optimizer is "oc", which cannot follow the gradients that %s; use "mma"', two_signed)
  end
  if options.optimizer == "oc" and not classic then
    fail("invalid", 'optimizer is "oc", which minimizes only compliance under volume_fraction; use "mma"')
  end
end

---A script's gradient is copied, so the script may keep it and use it again.
---@param response gpuopt.Response
---@param what string
---@param problem gpuopt.Problem
---@param state gpuopt.State
---@param density gpuopt.Array
---@return number
---@return gpuopt.Array
local function call_script(response, what, problem, state, density)
  local grid <close> = problem.grid
  local succeeded, value, gradient = pcall(response, state, density)
  local sound = succeeded and is_finite(value)
    and (getmetatable(gradient) == "gpuopt.array" or type(gradient) == "table")
  local verdict = sound and "+" or "-"
  if grid.comm ~= "self" and internal.rejoin(NAME, not sound) then
    verdict = table.concat(internal.allgather_strings(NAME, verdict))
  end
  if not succeeded then error(value, 0) end
  if not sound then
    fail("invalid", "%s returned %s and %s; it must return a finite number and its gradient by the density",
      what, internal.describe(value), internal.describe(gradient))
  end
  if verdict:find("-", 1, true) then fail("invalid", "%s failed on another rank", what) end
  return value + 0.0, problem:set_passive(grid:field(gradient), 0)
end

---Gives a response's value, and a new field with its gradient by the density.
---@param kind string|gpuopt.Response
---@param what string names it in messages
---@param problem gpuopt.Problem
---@param state gpuopt.State
---@param density gpuopt.Array
---@param iteration integer
---@param case_weights number[] which "worst_compliance" carries from one design to the next
---@return number
---@return gpuopt.Array
---@return number? scale by which a change of the value is to be multiplied, to match the gradient
function goals.evaluate(kind, what, problem, state, density, iteration, case_weights)
  if type(kind) == "function" then return call_script(kind, what, problem, state, density) end
  return named[kind](problem, state, density, iteration, case_weights)
end

---How far the step is beyond its worst limit, in that limit's tolerances.
---@param options gpuopt.MinimizeOptions
---@param step gpuopt.Step
---@return number
local function excess(options, step)
  local limit = options.volume_fraction
  local worst = limit and (step.volume - limit) / (VOLUME_TOLERANCE * limit) or 0
  for i, constraint in ipairs(options.constraints) do
    worst = math.max(worst, (step.constraints[i] - constraint.max) / constraint.tolerance)
  end
  return worst
end

---@param options gpuopt.MinimizeOptions
---@param step gpuopt.Step
---@return boolean
function goals.are_met(options, step) return excess(options, step) <= 1 end

---A peak moves from cell to cell and keeps the design swinging, so compare the best of two spans of the run.
---@param options gpuopt.MinimizeOptions
---@param history gpuopt.Step[]
---@param final_from integer the first iteration from which the problem stays as it is
---@return boolean
function goals.is_stress_stuck(options, history, final_from)
  local first = #history - 2 * SWINGING_ITERATIONS + 1
  if first < final_from then return false end
  local function least(index, from)
    local value = math.huge
    for i = from, from + SWINGING_ITERATIONS - 1 do value = math.min(value, history[i].constraints[index]) end
    return value
  end
  for index, constraint in ipairs(options.constraints) do
    if constraint.kind == "stress" then
      local earlier, later = least(index, first), least(index, first + SWINGING_ITERATIONS)
      local far = FAR_OVER * (constraint.max + constraint.tolerance)
      if math.min(earlier, later) > far and later > (1 - STUCK_SHARE) * earlier then return true end
    end
  end
  return false
end

---Whether the design has long been at rest, with constraints that it neither meets nor nears.
---@param options gpuopt.MinimizeOptions
---@param history gpuopt.Step[]
---@param is_settled fun(options: gpuopt.MinimizeOptions, step: gpuopt.Step): boolean
---@return boolean
function goals.are_out_of_reach(options, history, is_settled)
  local first = #history - STUCK_ITERATIONS
  if #options.constraints == 0 or first < 1 then return false end
  local least = math.max(1, (1 - STUCK_SHARE) * excess(options, history[first]))
  for i = first, #history do
    if not is_settled(options, history[i]) or excess(options, history[i]) <= least then return false end
  end
  return true
end

return goals

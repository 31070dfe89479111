-- gpuopt.topopt.minimize: a loop of the maps from design to density, a solve, and a step of OC or MMA.
local Analysis = require "gpuopt.topopt.analysis"
local Checkpoint = require "gpuopt.topopt.checkpoint"
local Maps = require "gpuopt.topopt.maps"
local Progress = require "gpuopt.progress"
local Scope = require "gpuopt.scope"
local defer_cancelling = require "gpuopt.deferral"
local first_design = require "gpuopt.topopt.first_design"
local goals = require "gpuopt.topopt.goals"
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local NAME = "topopt.minimize"
local DEFAULT_RADIUS_IN_CELLS = 1.5
local DEFAULT_ITERATIONS = 100
-- Stress, the worst case and the nonlinear maps follow their gradients a shorter way than compliance does.
-- A projection also magnifies each step, which can cut a member that is at its limit of stress.
local DEFAULT_MOVE, CAUTIOUS_MOVE, PROJECTED_STRESS_MOVE = 0.2, 0.05, 0.02
-- The error of a stress is about the solve's tolerance; that of the compliance is its square.
local DEFAULT_TOLERANCE, STRESS_TOLERANCE = 1e-3, 1e-5
-- A design is grey at first, and void's share of the energy large. Once it has formed, that is a few percent.
local MOST_VOID_SHARE, FORMED_AFTER = 0.2, 20

local declarations = {
  {"problem", "any", required = true},
  {"objective", "any", default = "compliance"},
  {"optimizer", "choice", choices = {"oc", "mma"}},
  {"constraints", "any"},
  {"projection", "any"},
  {"symmetry", "any"},
  {"overhang", "any"},
  {"checkpoint", "any"},
  {"volume_fraction", "share"},
  {"filter_radius", "positive"},
  {"filter_kind", "choice", default = "cone", choices = {"cone", "gaussian"}},
  {"initial", "any"},
  {"move", "share"},
  {"max_iterations", "count"},
  {"max_seconds", "non_negative", default = math.huge},
  {"change_tolerance", "non_negative", default = 0.01},
  {"solver_tolerance", "share"},
  {"solver_max_iterations", "count"},
  {"on_iteration", "function"},
}

local function fail(kind, message, ...) internal.fail(kind, NAME .. ": " .. message:format(...)) end

---@param given gpuopt.MinimizeOptions
---@return gpuopt.MinimizeOptions
local function read_options(given)
  local options = internal.read_options(NAME, given, declarations)
  if getmetatable(options.problem) ~= "gpuopt.problem" then
    fail("invalid", "problem is %s; it must come from topopt.problem", internal.describe(options.problem))
  end
  Maps.read(options)
  goals.read(options)
  local stress, schedule = goals.include(options, "stress"), options.projection
  local cautious = stress or schedule or options.overhang or goals.include(options, "worst_compliance")
  options.move = options.move or (stress and schedule and PROJECTED_STRESS_MOVE)
    or (cautious and CAUTIOUS_MOVE or DEFAULT_MOVE)
  options.solver_tolerance = options.solver_tolerance or (stress and STRESS_TOLERANCE or DEFAULT_TOLERANCE)
  options.max_iterations = math.tointeger(options.max_iterations)
    or math.max(DEFAULT_ITERATIONS, schedule and #schedule.beta * schedule.every or 0)
  return options
end

---@param options gpuopt.MinimizeOptions
---@param x gpuopt.Array
---@return gpuopt.Oc|gpuopt.Mma
local function new_optimizer(options, x)
  if options.optimizer == "oc" then return gpuopt.oc {x = x, move = options.move} end
  local count = #options.constraints + (options.volume_fraction and 1 or 0)
  return gpuopt.mma {x = x, lower = goals.least_design(options), move = options.move, constraints = count}
end

local STOPS = {"max_seconds", "stopped", "interrupted", "failed"}

---Why the run should end early, if any of the grid's ranks has a reason. Their clocks and signals differ.
---@param grid gpuopt.Grid
---@param wishes table<string, boolean?>
---@return string?
local function agree_on_stop(grid, wishes)
  local strongest = 0
  for i, reason in ipairs(STOPS) do
    if wishes[reason] then strongest = i end
  end
  if grid.comm == "self" then return STOPS[strongest] end
  for _, other in ipairs(internal.allgather_strings(NAME, string.char(strongest))) do
    strongest = math.max(strongest, other:byte())
  end
  return STOPS[strongest]
end

---@generic T: table
---@param record T
---@return T
local function copy(record)
  local result = {}
  for key, value in pairs(record) do result[key] = type(value) == "table" and copy(value) or value end
  return result
end

---The first iteration that has both the last beta and the last power of the stress norm.
---@param options gpuopt.MinimizeOptions
---@return integer
local function final_from(options) return math.max(Maps.final_from(options), goals.final_from(options)) end

---A step that the move limit cut short says nothing about convergence.
---@param options gpuopt.MinimizeOptions
---@param step gpuopt.Step
---@return boolean
local function is_settled(options, step)
  return step.change <= options.change_tolerance and step.change < 0.999 * options.move
    and step.iteration >= final_from(options)
end

---Why a run with this history has nothing left to do, if so.
---@param options gpuopt.MinimizeOptions
---@param history gpuopt.Step[]
---@return string?
local function reason_to_finish(options, history)
  local step = history[#history]
  if not step then return nil end
  if is_settled(options, step) and goals.are_met(options, step) then return "converged" end
  if goals.are_out_of_reach(options, history, is_settled) then return "infeasible" end
  if goals.is_stress_stuck(options, history, final_from(options)) then return "infeasible" end
  return step.iteration >= options.max_iterations and "max_iterations" or nil
end

---Runs the script's callback, saves a checkpoint if one is due, and says why the run ends, if it does.
---@param options gpuopt.MinimizeOptions
---@param grid gpuopt.Grid
---@param history gpuopt.Step[]
---@param density gpuopt.Array
---@param started number
---@param checkpoint? gpuopt.topopt.Checkpoint
---@param nested boolean in a function of another run, which needs this one's whole result
---@return string?
local function conclude_iteration(options, grid, history, density, started, checkpoint, nested)
  local step, succeeded, answer = history[#history], true, nil
  if options.on_iteration then succeeded, answer = pcall(options.on_iteration, copy(step), density) end
  if grid.comm ~= "self" and not internal.rejoin(NAME, not succeeded) then error(answer, 0) end
  local function reason_to_stop()
    return agree_on_stop(grid, {
      failed = not succeeded,
      stopped = answer == false,
      max_seconds = gpuopt.clock() - started >= options.max_seconds,
      interrupted = not nested and internal.stop_pending(),
    })
  end
  local early = reason_to_stop()
  if early == "failed" then
    if checkpoint then checkpoint:try_to_save(history) end
    if not succeeded then error(answer, 0) end
    fail("invalid", "on_iteration failed on another rank")
  end
  local reason = reason_to_finish(options, history) or early
  if not (checkpoint and (reason or checkpoint:is_due(#history))) then return reason end
  checkpoint:save(history)
  return reason or reason_to_stop() -- a request that came during the write needs no second one
end

---Warns if the last design leans on the stiffness of void, which flatters its compliance and hides stress.
---@param options gpuopt.MinimizeOptions
---@param grid gpuopt.Grid
---@param state gpuopt.State
---@return boolean
local function leans_on_void(options, grid, state)
  if goals.is_thermal(options.problem) then return false end -- there, void is a real, poor conductor
  local share = state:void_share()
  if share <= MOST_VOID_SHARE then return false end
  if grid.comm == "self" or gpuopt.rank == 0 then
    local eroded = options.projection and options.projection.robust > 0
    internal.log_warning(("%s: void holds %.0f%% of the strain energy%s; lower xmin, and check that material "
      .. "joins the loads to the supports%s"):format(NAME, 100 * share,
      eroded and " of the eroded design, so the part is not robust"
        or ", so the real part is weaker than reported",
      options.overhang and " and stands on the grid's first layer" or ""))
  end
  return true
end

---@param grid gpuopt.Grid
local function heading(grid)
  return ("%s: %s cells, %s, on %s"):format(NAME, table.concat(grid.cells, "x"), grid.dtype, grid.device)
end

---@param options gpuopt.MinimizeOptions
local function objective_name(options)
  local objective = options.objective
  return (goals.is_compliance(objective) or objective == "stress") and objective or "objective"
end

---@param options gpuopt.MinimizeOptions
---@param step gpuopt.Step
local function figures(options, step)
  local text = ("%s %-11.6g volume %.4f  change %.3f  cg %3d"):format(
    objective_name(options), step.value, step.volume, step.change, step.solver_iterations)
  for i, value in ipairs(step.constraints or {}) do
    text = ("%s  %.4g/%.4g"):format(text, value, options.constraints[i].max)
  end
  return text
end

---@param given gpuopt.MinimizeOptions
---@return gpuopt.MinimizeResult
local function minimize(given, ...)
  internal.refuse_arguments(NAME, ...)
  local options = read_options(given)
  local started = gpuopt.clock()
  local stop_pending = internal.stop_pending() -- also tells the host that this run will heed a request
  local nested = internal.is_deferring()
  local _ <close> = defer_cancelling()
  local scope <close> = Scope.new()
  local grid = scope:own(options.problem.grid)
  options.filter_radius = options.filter_radius
    or DEFAULT_RADIUS_IN_CELLS * math.max(table.unpack(grid.spacing))
  local maps = Maps.new(options, grid, scope)
  local checkpoint = options.checkpoint and Checkpoint.new(options, grid) or nil
  -- After a request to stop, `initial` may be another run's unfinished result, which must not be kept.
  if checkpoint and agree_on_stop(grid, {interrupted = stop_pending}) and not checkpoint:resumes() then
    checkpoint = nil
  end
  local progress = Progress.start(heading(grid), {unit = "iteration", nested = nested,
    total = options.max_iterations, started = started, max_seconds = options.max_seconds})

  goals.check_burden(options, grid)
  local x = first_design(options, grid, scope)
  local analysis = Analysis.new(options, maps, scope)
  local state, density = analysis.state, analysis.density
  local optimizer = scope:own(new_optimizer(options, x))

  if checkpoint then goals.reserve_adjoints(options, state) end
  local history = checkpoint and checkpoint:start(x, analysis, optimizer, scope) or {}
  local last_time = started
  progress:resume(#history)
  local reason = reason_to_finish(options, history)
  while not reason do
    local iteration = #history + 1
    local step = analysis:improve(x, optimizer, iteration)
    local now = gpuopt.clock()
    step.seconds = now - last_time
    history[iteration], last_time = step, now
    progress:update(iteration, figures(options, step))
    reason = conclude_iteration(options, grid, history, density, started, checkpoint, nested)
  end

  local step, stressed = history[#history], goals.include(options, "stress")
  local feasible = goals.are_met(options, step)
  if stressed and not state.converged then analysis:solve(analysis.solved, "the checkpoint's design") end
  if state.converged and (reason == "converged" or #history >= FORMED_AFTER) then
    feasible = not (leans_on_void(options, grid, state) and stressed) and feasible
  end
  if maps.blueprint then
    step = analysis:of_blueprint(step)
    feasible = feasible and goals.are_met(options, step)
  end
  progress:finish(#history, reason,
    ("%s %.6g, volume %.4f"):format(objective_name(options), step.value, step.volume))
  return {
    density = scope:give_away(density),
    value = step.value,
    volume = step.volume,
    constraints = step.constraints and copy(step.constraints),
    feasible = feasible,
    iterations = #history,
    reason = reason,
    history = history,
    seconds = gpuopt.clock() - started,
  }
end

return minimize

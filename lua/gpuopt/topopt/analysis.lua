-- What topopt.minimize learns of a design: its solve, the values of its goals, and their gradients.
local Scope = require "gpuopt.scope"
local goals = require "gpuopt.topopt.goals"
local internal = require "gpuopt.internal"

local NAME = "topopt.minimize"
-- A blueprint's volume trails the dilated one that steers it, so a step aims this share below its limit.
local VOLUME_MARGIN = 1e-3

local function fail(kind, message, ...) internal.fail(kind, NAME .. ": " .. message:format(...)) end

---@class gpuopt.topopt.Analysis
---@field options gpuopt.MinimizeOptions
---@field maps gpuopt.topopt.Maps
---@field state gpuopt.State
---@field solved gpuopt.Array the state's own density, which a robust run erodes
---@field density gpuopt.Array the one that the script gets
---@field case_weights number[] of "worst_compliance"
local Analysis = {}
Analysis.__index = Analysis

---@param options gpuopt.MinimizeOptions
---@param maps gpuopt.topopt.Maps
---@param scope gpuopt.Scope
---@return gpuopt.topopt.Analysis
function Analysis.new(options, maps, scope)
  local state, solved = internal.new_state(options.problem)
  return setmetatable({options = options, maps = maps, state = scope:own(state), solved = scope:own(solved),
    density = maps.blueprint or solved, case_weights = {}}, Analysis)
end

---@param density gpuopt.Array
---@param what string names it in messages
function Analysis:solve(density, what)
  local options, state = self.options, self.state
  options.problem:solve(density,
    {state = state, tolerance = options.solver_tolerance, max_iterations = options.solver_max_iterations})
  if state.converged then return end
  fail("numerical", "the solve of %s did not converge (%s; residual %.3g after %d steps); "
    .. 'raise xmin or solver_max_iterations, or use dtype = "f64"', what, state.reason, state.residual,
    state.iterations)
end

---@param compliance number
---@param gradient gpuopt.Array
local function check_improvable(compliance, gradient)
  if compliance ~= 0 and gradient:min() < 0 then return end
  fail("invalid", "the compliance is %g and no added material lowers it, as when only prescribed "
    .. "values drive the part; give the problem a load", compliance)
end

---@param index integer
local function constraint_name(index) return ("constraints[%d].kind"):format(index) end

---@param kind string|gpuopt.Response
---@return boolean
function Analysis:dilates(kind) return kind == "volume" and self.maps.blueprint ~= nil end

---A robust run reports the blueprint's volume and follows the dilated design's. Their ratio, which turns a
---limit on one into a limit on the other, is found anew for each design, so a checkpoint need not keep it.
---@param kind string|gpuopt.Response
---@param what string names it in messages
---@param iteration integer
---@param scope gpuopt.Scope comes to own the gradient
---@return number value
---@return gpuopt.Array gradient by the design
---@return number scale by which a change of the value is to be multiplied, to match the gradient
function Analysis:respond(kind, what, iteration, scope)
  local problem, maps = self.options.problem, self.maps
  local dilates, dilated_volume = self:dilates(kind), nil
  if dilates then
    local dilated <close> = maps:dilated()
    dilated_volume = goals.volume(problem, dilated)
  end
  local value, gradient, scale = goals.evaluate(kind, what, problem, self.state,
    dilates and self.density or self.solved, iteration, self.case_weights)
  if dilates and value > 0 then scale = dilated_volume / value end
  return value, maps:transpose(scope:own(gradient), dilates), scale or 1
end

---Analyses x and moves it. The gradients live only while the solver's vectors do not.
---@param x gpuopt.Array
---@param optimizer gpuopt.Oc|gpuopt.Mma
---@param iteration integer
---@return gpuopt.Step
function Analysis:improve(x, optimizer, iteration)
  local options = self.options
  self:solve(self.maps:apply(x, self.solved, iteration), ("iteration %d"):format(iteration))
  local gradients <close> = Scope.new()
  local value, gradient = self:respond(options.objective, "objective", iteration, gradients)
  if iteration == 1 and goals.is_compliance(options.objective) and not goals.has_gravity(options.problem) then
    check_improvable(value, gradient)
  end
  local g, dg = {}, {}
  local function limit(kind, what, max)
    local own, slope, scale = self:respond(kind, what, iteration, gradients)
    local aim = self:dilates(kind) and max * (1 - VOLUME_MARGIN) or max
    g[#g + 1], dg[#dg + 1] = (own - aim) * scale, slope
    return own
  end
  local values = {}
  for i, constraint in ipairs(options.constraints) do
    values[i] = limit(constraint.kind, constraint_name(i), constraint.max)
  end
  local volume = options.volume_fraction and limit("volume", "volume", options.volume_fraction)
    or goals.volume(options.problem, self.density)
  return {iteration = iteration, value = value, volume = volume, constraints = values[1] and values,
    change = optimizer:step(x, value, gradient, g, dg), solver_iterations = self.state.iterations,
    seconds = 0}
end

---Solves the blueprint of a robust run, and gives its figures in place of the eroded design's.
---@param step gpuopt.Step the last
---@return gpuopt.Step
function Analysis:of_blueprint(step)
  local options = self.options
  self:solve(self.density, "the blueprint")
  local function value_of(kind, what)
    local value, gradient =
      goals.evaluate(kind, what, options.problem, self.state, self.density, step.iteration, self.case_weights)
    gradient:free()
    return value
  end
  local value, values = value_of(options.objective, "objective"), {}
  for i, constraint in ipairs(options.constraints) do
    values[i] = value_of(constraint.kind, constraint_name(i))
  end
  return {iteration = step.iteration, value = value, volume = step.volume, constraints = values[1] and values,
    change = step.change, solver_iterations = self.state.iterations, seconds = 0}
end

return Analysis

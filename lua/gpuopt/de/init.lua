-- gpuopt.de: differential evolution.
local Driver = require "gpuopt.de.driver"
local Progress = require "gpuopt.progress"
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local NAME = "de.minimize"
local QUIET_SECONDS = 2 -- a shorter run logs nothing
local STEP_SECONDS = 1
local MAX_GROWTH = 16
local MAX_COMPILING_SHARE = 0.05

---@class gpuopt.de
local de = {}

---An optimizer for a loop in the script.
---@param options gpuopt.de.Options
---@return gpuopt.de.Optimizer
function de.new(options, ...)
  internal.refuse_arguments("de.new", ...)
  return (Driver.start("de.new", options))
end

---@param state gpuopt.de.Entry|gpuopt.de.Result
local function figures(state)
  local violation = state.violation > 0 and ("  violation %.3g"):format(state.violation) or ""
  return ("value %.10g%s"):format(state.value, violation)
end

---Counts what the budget counts.
---@param options gpuopt.de.Options
---@param device string
---@param started number
---@param first gpuopt.de.Entry at that time, which is all zeros unless the run was resumed
---@return gpuopt.Progress
local function start_progress(options, device, started, first)
  local by_generation = options.max_generations and not options.max_evaluations
  local unit, variables = by_generation and "generation" or "evaluation", #options.bounds
  local heading = ("%s: %d variable%s, on %s, counting %ss"):format(
    NAME, variables, variables == 1 and "" or "s", device, unit)
  local total = options.max_evaluations or options.max_generations
  local progress = Progress.start(heading, {unit = unit, total = total and math.tointeger(total),
    started = started, max_seconds = options.max_seconds or math.huge, nested = internal.is_deferring()})
  progress:resume(by_generation and first.generation or first.evaluations)
  return progress
end

---Steps are cut to about a second for the progress lines, but each must pay for compiling the objective.
---@param generations integer of the last step
---@param seconds number that it took
---@param compiling number of which this many went on compiling
---@return number
local function next_step(generations, seconds, compiling)
  local wanted = math.max(STEP_SECONDS, compiling / MAX_COMPILING_SHARE)
  local growth = math.min(MAX_GROWTH, wanted / math.max(seconds - compiling, 1e-9))
  return math.max(1, generations * growth)
end

---Runs an optimizer to its end.
---@param options gpuopt.de.Options
---@return gpuopt.de.Result
function de.minimize(options, ...)
  internal.refuse_arguments(NAME, ...)
  local started = gpuopt.clock()
  local optimizer <close>, driver = Driver.start(NAME, options)
  local first = internal.de_latest(optimizer)
  local generations, progress = 1, nil
  while true do
    local before = gpuopt.clock()
    local compiling = driver:step(optimizer, NAME, generations)
    if optimizer:done() then break end
    local now = gpuopt.clock()
    local wished = next_step(generations, now - before, compiling)
    generations = math.floor(internal.de_least(optimizer, NAME, wished))
    if now - started >= QUIET_SECONDS then
      local entry, device = internal.de_latest(optimizer)
      progress = progress or start_progress(options, device, started, first)
      progress:update(progress.unit == "generation" and entry.generation or entry.evaluations, figures(entry))
    end
  end
  local result = optimizer:result()
  if progress then
    local count = progress.unit == "generation" and result.generations or result.evaluations
    progress:finish(count, result.reason --[[@as string]], figures(result))
  end
  return result
end

return de

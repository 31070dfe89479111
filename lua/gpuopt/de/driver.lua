-- What an optimizer keeps of its script, and its methods that call the script between generations.
local defer_cancelling = require "gpuopt.deferral"
local internal = require "gpuopt.internal"
local scorer_for = require "gpuopt.de.score"

local FAILED, STOP, GO_ON = 0, 1, 2

---@class gpuopt.de.Driver
---@field scorer? gpuopt.de.Scorer
---@field on_generation? fun(entry: gpuopt.de.Entry): boolean?
---@field constraints? function
---@field equalities? function
local Driver = {}
Driver.__index = Driver

---@param operation string
---@param given any the script's options
---@return gpuopt.de.Optimizer
---@return gpuopt.de.Driver
function Driver.start(operation, given)
  local _ <close> = defer_cancelling() -- the functions may be called to count their results
  local options = type(given) == "table" and given or {}
  local driver = setmetatable({
    scorer = scorer_for(options),
    on_generation = options.on_generation,
    constraints = options.constraints,
    equalities = options.equalities,
  }, Driver)
  local de = internal.de_new(operation, given, driver)
  local generation = internal.de_latest(de).generation
  if generation > 0 then
    local path = type(options.checkpoint) == "table" and options.checkpoint.path or options.checkpoint
    internal.log_progress(("%s: resuming '%s' after generation %d"):format(operation, path, generation))
  end
  -- A script may watch on one rank alone, and the others must then keep in step with it.
  if internal.de_least(de, operation, driver.on_generation and 0 or 1) == 0 then
    driver.on_generation = driver.on_generation or function() end
  end
  return de, driver
end

---@param de gpuopt.de.Optimizer
---@param operation string
function Driver:announce(de, operation)
  local _ <close> = defer_cancelling()
  local succeeded, answer = pcall(self.on_generation, (internal.de_latest(de)))
  if internal.de_is_split(de) and not internal.rejoin(operation, not succeeded) then error(answer, 0) end
  local own = not succeeded and FAILED or answer == false and STOP or GO_ON
  local agreed = internal.de_least(de, operation, own)
  if agreed == GO_ON then return end
  if agreed == STOP then internal.de_stop(de) end
  internal.de_save(de, operation)
  if not succeeded then error(answer, 0) end
  if agreed == FAILED then internal.fail("invalid", operation .. ": on_generation failed on another rank") end
end

---@param de gpuopt.de.Optimizer
---@param operation string
---@param generations any
---@return number seconds spent on compiling, where longer steps would save them
function Driver:step(de, operation, generations)
  if generations == nil then generations = 1 end
  if type(generations) ~= "number" or not math.tointeger(generations) or generations < 1 then
    internal.fail("invalid", ("%s: the number of generations is %s; it must be an integer, 1 or more"):format(
      operation, internal.describe(generations)))
  end
  if de:done() then return 0 end
  if not self.on_generation then return internal.de_step(de, operation, generations) end
  -- The callback may change what the objective captures, so each generation compiles it anew.
  for _ = 1, generations do
    local before = internal.de_latest(de).generation
    internal.de_step(de, operation, 1)
    if internal.de_latest(de).generation > before then self:announce(de, operation) end
    if de:done() then break end
  end
  return 0
end

local TOLD = {{"constraints", "any"}, {"equalities", "any"}}

---@param de gpuopt.de.Optimizer
---@param operation string
function Driver:tell(de, operation, values, given)
  local told = internal.read_options(operation, given, TOLD)
  for _, declaration in ipairs(TOLD) do
    local key = declaration[1]
    if self[key] and told[key] == nil then
      internal.fail("invalid", ("%s: %s is missing, but the optimizer has them; give their values, as in "
        .. "de:tell(values, {%s = rows})"):format(operation, key, key))
    end
  end
  local scores = internal.de_scores(operation, nil, values, told.constraints, told.equalities)
  internal.de_tell(de, operation, scores)
  if self.on_generation then self:announce(de, operation) end
end

return Driver

-- The design from which topopt.minimize starts.
local goals = require "gpuopt.topopt.goals"
local internal = require "gpuopt.internal"

local NAME = "topopt.minimize"
local FRACTION_ROUNDING = 1e-7
local MOST_DENSITY = 1.01 -- as in a solve; the overhang filter leaves up to 1.005

local function fail(kind, message, ...) internal.fail(kind, NAME .. ": " .. message:format(...)) end

---The uniform design that has the wanted volume once the passive cells are put in. Leaves 1 in the free
---cells of `mask`, and 0 in the passive ones.
---@param problem gpuopt.Problem
---@param mask gpuopt.Array a cell field of ones
---@param volume_fraction? number without it, the design is solid
---@return number
local function uniform_design(problem, mask, volume_fraction)
  local most = goals.volume(problem, problem:set_passive(mask))
  local free = goals.volume(problem, problem:set_passive(mask, 0))
  local least = most - free
  if free == 0 then fail("invalid", "every cell is passive; leave some to be designed") end
  if not volume_fraction then return 1 end
  if least > 0 and volume_fraction < least + FRACTION_ROUNDING then
    fail("invalid", "volume_fraction is %g, but the passive cells alone fill %g of the domain; raise it",
      volume_fraction, least)
  elseif volume_fraction > most + FRACTION_ROUNDING then
    fail("invalid", "volume_fraction is %g, but the passive cells leave room for at most %g; lower it",
      volume_fraction, most)
  end
  return math.min(1, (volume_fraction - least) / free)
end

---@param x gpuopt.Array
local function check_initial(x)
  local lowest, highest = x:min(), x:max()
  if not (lowest >= 0 and highest <= MOST_DENSITY and highest > 0) then
    fail("invalid", "initial runs from %s to %s; it must lie from 0 to 1, and be above 0 somewhere",
      internal.describe(lowest), internal.describe(highest))
  end
end

---@param x gpuopt.Array from 0 to less than 2
---@return gpuopt.Array
local function cut_at_one(x)
  local is_over <close> = x // 1
  local fraction <close> = x % 1
  local excess <close> = is_over * fraction
  return x - excess
end

---@param options gpuopt.MinimizeOptions
---@param grid gpuopt.Grid
---@param scope gpuopt.Scope
---@return gpuopt.Array
local function first_design(options, grid, scope)
  local mask <close> = grid:field(1)
  local uniform = uniform_design(options.problem, mask, options.volume_fraction)
  local x = scope:own(grid:field(options.initial == nil and uniform or options.initial))
  check_initial(x)
  if x:max() > 1 then
    local given <close> = scope:give_away(x)
    x = scope:own(cut_at_one(given))
  end
  local least = goals.least_design(options)
  if x:min() >= least then return x end
  -- Drawn towards 1, by twice what the bound needs, so that rounding leaves nothing outside.
  local void <close> = 1 - x
  local less_void <close> = void * (1 - 2 * least)
  scope:give_away(x):free()
  return scope:own(1 - less_void)
end

return first_design

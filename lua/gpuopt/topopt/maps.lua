-- The way from the design of topopt.minimize to its density: filter, symmetry, overhang and projection.
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local LONGEST_LIST = 1 << 16
local NAME = "topopt.minimize"
local LEAST_BETA, MOST_BETA = 1e-6, 1e6 -- as gpuopt.projection, which sees the later ones only in their turn
local ERODED, BLUEPRINT, DILATED = 1, 0, -1 -- the way that each moves the threshold

local projection_declarations = {
  {"beta", "any", required = true},
  {"every", "count", default = 25},
  {"threshold", "non_negative", default = 0.5},
  {"robust", "non_negative", default = 0},
}
local overhang_declarations = {
  {"direction", "choice", required = true, choices = {"+x", "-x", "+y", "-y", "+z", "-z"}},
}

local function fail(message, ...) internal.fail("invalid", NAME .. ": " .. message:format(...)) end

---@class gpuopt.topopt.Maps
---@field options gpuopt.MinimizeOptions
---@field filter gpuopt.Filter
---@field symmetry? gpuopt.Symmetry
---@field overhang? gpuopt.Overhang
---@field projection? gpuopt.Projection
---@field unprinted? gpuopt.Array the overhang filter's last input
---@field unprojected? gpuopt.Array the projection's last input
---@field blueprint? gpuopt.Array of a robust run: the last design, neither eroded nor dilated
local Maps = {}
Maps.__index = Maps

---@param given any
---@param what string
---@param example string
local function check_table(given, what, example)
  if type(given) == "table" then return end
  fail("%s is %s; it must be a table such as %s", what, internal.describe(given), example)
end

---@param given any
---@param what string
---@param example string
---@return any[] copy
local function read_list(given, what, example)
  local is_list = type(given) == "table" and #given > 0
  for key in pairs(is_list and given or {}) do
    is_list = is_list and math.type(key) == "integer" and key >= 1 and key <= #given
  end
  if not is_list then
    fail("%s is %s; it must be a list such as %s", what, internal.describe(given), example)
  end
  if #given > LONGEST_LIST then fail("%s has %d entries; the limit is %d", what, #given, LONGEST_LIST) end
  return table.move(given, 1, #given, 1, {})
end

---@param given any
---@return gpuopt.ProjectionSchedule
local function read_projection(given)
  check_table(given, "projection", "{beta = {1, 2, 4, 8}, every = 25}")
  local schedule = internal.read_options(NAME .. ": projection", given, projection_declarations)
  local betas = schedule.beta
  betas = type(betas) == "number" and {betas} or read_list(betas, "projection.beta", "{1, 2, 4, 8}")
  for i = 1, #betas do
    if not (type(betas[i]) == "number" and betas[i] >= LEAST_BETA and betas[i] <= MOST_BETA) then
      fail("projection.beta[%d] is %s; it must be from %g to %g", i, internal.describe(betas[i]), LEAST_BETA,
        MOST_BETA)
    end
  end
  local threshold, shift = schedule.threshold, schedule.robust
  if shift > 0 and (threshold - shift < 0 or threshold + shift > 1) then
    fail("projection.robust is %g, which gives thresholds of %g and %g; they must lie from 0 to 1", shift,
      threshold - shift, threshold + shift)
  end
  schedule.beta, schedule.every = betas, math.tointeger(schedule.every)
  return schedule
end

---Checks the options of the maps, and replaces them by copies that have their defaults.
---@param options gpuopt.MinimizeOptions
function Maps.read(options)
  options.projection = options.projection and read_projection(options.projection) or nil
  options.symmetry = options.symmetry and read_list(options.symmetry, "symmetry", '{"y"}') or nil
  if not options.overhang then return end
  check_table(options.overhang, "overhang", '{direction = "+z"}')
  options.overhang = internal.read_options(NAME .. ": overhang", options.overhang, overhang_declarations)
  for _, axis in ipairs(options.symmetry or {}) do
    if axis == options.overhang.direction:sub(2) then
      fail('symmetry mirrors "%s", along which the print grows; the overhang filter would undo it', axis)
    end
  end
end

---The first iteration that has the last beta.
---@param options gpuopt.MinimizeOptions
---@return integer
function Maps.final_from(options)
  local schedule = options.projection
  return schedule and (#schedule.beta - 1) * schedule.every + 1 or 1
end

---Calls `add` with what a checkpoint must match. A run without these maps has nothing to add.
---@param options gpuopt.MinimizeOptions
---@param add fun(name: string, value: string|number)
function Maps.list_settings(options, add)
  if options.symmetry then
    local axes = table.move(options.symmetry, 1, #options.symmetry, 1, {})
    table.sort(axes)
    add("symmetry", table.concat(axes))
  end
  if options.overhang then add("overhang.direction", options.overhang.direction) end
  local schedule = options.projection
  if not schedule then return end
  local betas = {}
  for i, beta in ipairs(schedule.beta --[[@as number[] ]]) do
    betas[i] = ("%.15g"):format(beta):gsub("[^%de+-]+", ".") -- whatever the host's decimal mark
  end
  add("projection.beta", table.concat(betas, ", "))
  add("projection.every", schedule.every)
  add("projection.threshold", schedule.threshold)
  if schedule.robust > 0 then add("projection.robust", schedule.robust) end
end

---Passive cells are laid over the mirrored design, so the result is only as symmetric as they are.
---@param problem gpuopt.Problem
---@param grid gpuopt.Grid
---@param symmetry gpuopt.Symmetry
local function check_mirrored(problem, grid, symmetry)
  local marks <close> = problem:set_passive(grid:field(2))
  local mirrored <close> = symmetry:apply(marks)
  local difference <close> = mirrored - marks
  if difference:max() > 1e-3 and (grid.comm == "self" or gpuopt.rank == 0) then
    internal.log_warning(NAME .. ": the domain or the passive cells are not symmetric about the middle of "
      .. "the grid, so the result will not be either")
  end
end

---@param options gpuopt.MinimizeOptions
---@param grid gpuopt.Grid
---@param scope gpuopt.Scope
---@return gpuopt.topopt.Maps
function Maps.new(options, grid, scope)
  local self = setmetatable({options = options}, Maps)
  self.filter = scope:own(gpuopt.filter(grid, {radius = options.filter_radius, kind = options.filter_kind}))
  if options.symmetry then
    self.symmetry = scope:own(gpuopt.symmetry(grid, options.symmetry))
    check_mirrored(options.problem, grid, self.symmetry)
  end
  if options.overhang then
    self.overhang = scope:own(gpuopt.overhang(grid, options.overhang))
    self.unprinted = scope:own(grid:field())
  end
  local schedule = options.projection
  if schedule then
    self.projection = scope:own(gpuopt.projection {beta = schedule.beta[1], threshold = schedule.threshold})
    self.unprojected = scope:own(grid:field())
    self.blueprint = schedule.robust > 0 and scope:own(grid:field()) or nil
  end
  return self
end

---The projection that gives one of the three designs of a robust run (Wang, Lazarov and Sigmund, 2011).
---In any other run they are the same.
---@param side integer ERODED, BLUEPRINT or DILATED
---@return gpuopt.Projection
function Maps:projection_to(side)
  local schedule = self.options.projection --[[@as gpuopt.ProjectionSchedule]]
  self.projection:set {threshold = schedule.threshold + side * schedule.robust}
  return self.projection
end

---@param x gpuopt.Array
---@param density gpuopt.Array receives the design to solve, which is the eroded one
---@param iteration integer
---@return gpuopt.Array density
function Maps:apply(x, density, iteration)
  local field = self.filter:apply(x, self.unprinted or self.unprojected or density)
  if self.symmetry then self.symmetry:apply(field, field) end
  if self.overhang then
    field = self.overhang:apply(self.options.problem:set_passive(field), self.unprojected or density)
  end
  local schedule = self.options.projection
  if not schedule then return density end
  self.projection:set {beta = schedule.beta[math.min(#schedule.beta, (iteration - 1) // schedule.every + 1)]}
  if self.blueprint then
    self.options.problem:set_passive(self:projection_to(BLUEPRINT):apply(field, self.blueprint))
  end
  return self:projection_to(ERODED):apply(field, density)
end

---A new field: the last design, dilated.
---@return gpuopt.Array
function Maps:dilated()
  return self.options.problem:set_passive(self:projection_to(DILATED):apply(self.unprojected))
end

---Turns a gradient by the last density into one by the design, in place.
---@param gradient gpuopt.Array
---@param dilated boolean whether that is the dilated density, and not the one that was solved
---@return gpuopt.Array gradient
function Maps:transpose(gradient, dilated)
  if self.projection then
    self:projection_to(dilated and DILATED or ERODED):transpose(gradient, self.unprojected, gradient)
  end
  if self.overhang then
    self.options.problem:set_passive(self.overhang:transpose(gradient, self.unprinted, gradient), 0)
  end
  if self.symmetry then self.symmetry:transpose(gradient, gradient) end
  return self.filter:transpose(gradient, gradient)
end

return Maps

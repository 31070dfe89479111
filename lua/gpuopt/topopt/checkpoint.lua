-- The `checkpoint` option of topopt.minimize. docs/files.md describes the file.
local Maps = require "gpuopt.topopt.maps"
local goals = require "gpuopt.topopt.goals"
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local NAME = "topopt.minimize"
local VERSION = 1
-- A first design may differ by this root mean square, since another device or rank count may compute it.
local INITIAL_TOLERANCE = 1e-3

local declarations = {
  {"path", "any", required = true},
  {"every", "count", default = 10},
  {"resume", "any", default = true},
}

-- The options that steer a run. The others only say when it ends.
local STEERING = {
  "objective", "optimizer", "volume_fraction", "filter_kind", "filter_radius", "move", "solver_tolerance",
}
local COLUMNS = {"value", "volume", "change", "solver_iterations", "seconds"}

local function fail(message, ...) internal.fail("invalid", NAME .. ": " .. message:format(...)) end

---@class gpuopt.topopt.Checkpoint
---@field options gpuopt.CheckpointOptions
---@field file gpuopt.CheckpointFile
---@field exists boolean
---@field fields gpuopt.CheckpointPart[] what the next iteration starts from, and the last one's density
---@field constraint_count integer
---@field from_field boolean whether the first design is more than a number
---@field sketch? number[] of such a design
---@field has_case_weights boolean
---@field case_weights number[] the analysis's own
local Checkpoint = {}
Checkpoint.__index = Checkpoint

---@param given any
---@return gpuopt.CheckpointOptions
local function read_options(given)
  if type(given) == "string" then given = {path = given} end
  if type(given) ~= "table" then
    fail('checkpoint is %s; it must be a table such as {path = "run.h5"}', internal.describe(given))
  end
  local options = internal.read_options(NAME .. ": checkpoint", given, declarations)
  if type(options.resume) ~= "boolean" then
    fail("checkpoint.resume is %s; it must be true or false", internal.describe(options.resume))
  end
  return options
end

---Fails at once if the path cannot be written, or holds a file that `resume = false` may not replace.
---@param options gpuopt.MinimizeOptions with the defaults filled in
---@param grid gpuopt.Grid
---@return gpuopt.topopt.Checkpoint
function Checkpoint.new(options, grid)
  local own = read_options(options.checkpoint)
  local settings = internal.problem_settings(options.problem)
  local function add(name, value)
    if value then settings[#settings + 1] = {name, type(value) == "function" and "a function" or value} end
  end
  for _, key in ipairs(STEERING) do add(key, options[key]) end
  for i, constraint in ipairs(options.constraints) do
    for _, key in ipairs {"kind", "max"} do add(("constraints[%d].%s"):format(i, key), constraint[key]) end
  end
  Maps.list_settings(options, add)
  local initial = options.initial or "uniform"
  local from_field = options.initial ~= nil and type(initial) ~= "number"
  settings[#settings + 1] = {"initial", from_field and "a field" or initial --[[@as string|number]]}
  local file = {
    path = own.path, kind = "topopt", version = VERSION, alone = grid.comm == "self", settings = settings,
  }
  local exists = internal.checkpoint_prepare(NAME, file, not own.resume)
  return setmetatable({
    options = own, file = file, exists = exists, from_field = from_field,
    constraint_count = #options.constraints, has_case_weights = goals.include(options, "worst_compliance"),
  }, Checkpoint)
end

---@return boolean
function Checkpoint:resumes() return self.exists and self.options.resume == true end

---@param vectors? table<string, number[]> without it, the parts are for the file to fill
---@return gpuopt.CheckpointPart[]
function Checkpoint:parts(vectors)
  local parts = table.move(self.fields, 1, #self.fields, 1, {})
  local function add(name)
    parts[#parts + 1] = {name, vectors and gpuopt.array(vectors[name], {exec = "cpu"})}
  end
  if self.sketch then add "initial_sketch" end
  if self.has_case_weights then add "case_weights" end
  for _, column in ipairs(COLUMNS) do add("history/" .. column) end
  if self.constraint_count > 0 then add "history/constraints" end
  return parts
end

---@return gpuopt.Step[]
function Checkpoint:load()
  local vectors = internal.checkpoint_load(NAME, self.file, self:parts())
  for i, product in ipairs(self.sketch or {}) do
    if math.abs(product - vectors.initial_sketch[i]) > INITIAL_TOLERANCE then
      fail("the checkpoint '%s' is of another problem: initial changed; undo the change, or start afresh "
        .. "under another path", self.file.path)
    end
  end
  for i, weight in ipairs(vectors.case_weights or {}) do self.case_weights[i] = weight end
  local history = {}
  for i = 1, #vectors["history/value"] do
    local step = {iteration = i}
    for _, column in ipairs(COLUMNS) do step[column] = vectors["history/" .. column][i] end
    step.solver_iterations = math.tointeger(step.solver_iterations)
    local count = self.constraint_count
    if count > 0 then
      step.constraints = table.move(vectors["history/constraints"], (i - 1) * count + 1, i * count, 1, {})
    end
    history[i] = step
  end
  return history
end

---Gives the history so far. If there is any, `x`, `analysis` and `optimizer` are as that run left them.
---@param x gpuopt.Array the first design
---@param analysis gpuopt.topopt.Analysis
---@param optimizer gpuopt.Oc|gpuopt.Mma
---@param scope gpuopt.Scope
---@return gpuopt.Step[]
function Checkpoint:start(x, analysis, optimizer, scope)
  self.sketch = self.from_field and internal.sketch(x) or nil
  self.case_weights = analysis.case_weights
  self.fields = internal.state_parts(analysis.state)
  for _, part in ipairs(self.fields) do scope:own(part[2]) end
  table.insert(self.fields, {"design", x})
  if analysis.maps.blueprint then table.insert(self.fields, {"blueprint", analysis.maps.blueprint}) end
  local asymptotes = optimizer --[[@as gpuopt.Mma]].asymptotes
  if asymptotes then table.insert(self.fields, {"asymptotes", scope:own(asymptotes)}) end
  if not self.exists then return {} end
  if not self.options.resume then
    internal.log_progress(("starting afresh; the first checkpoint will replace '%s'"):format(self.file.path))
    return {}
  end
  local history = self:load()
  internal.log_progress(("resuming '%s' after iteration %d"):format(self.file.path, #history))
  return history
end

---@param iteration integer
---@return boolean
function Checkpoint:is_due(iteration) return iteration % self.options.every == 0 end

---@param history gpuopt.Step[]
function Checkpoint:save(history)
  local vectors = {initial_sketch = self.sketch, case_weights = self.case_weights}
  for _, column in ipairs(COLUMNS) do
    local entries = {}
    for i, step in ipairs(history) do entries[i] = step[column] end
    vectors["history/" .. column] = entries
  end
  local values = {}
  for _, step in ipairs(history) do
    for _, value in ipairs(step.constraints or {}) do values[#values + 1] = value end
  end
  vectors["history/constraints"] = values
  local parts = self:parts(vectors)
  internal.checkpoint_save(NAME, self.file, parts)
  for i = #self.fields + 1, #parts do parts[i][2]:free() end
end

---For a run that is about to raise an error, which a failure here must not hide.
---@param history gpuopt.Step[]
function Checkpoint:try_to_save(history)
  local saved, why = pcall(self.save, self, history)
  if not saved then internal.log_progress(tostring(why)) end
end

return Checkpoint

-- The one function that the engine sees, made of the script's: a point's value, the sum of what its
-- constraints have above 0, and the largest magnitude among its equalities.
local internal = require "gpuopt.internal"

---@class gpuopt.de.Scorer
---@field checked function runs in Lua, and explains a result of the wrong type
---@field compilable? function the same without those checks; absent if `checked` takes a batch
---@field tables? integer how many copies of x they take
---@field count fun(x: number[]): integer?, integer? how many constraints and equalities, where that is known
---@field what string
---@field where string

---@param g number|number[]
---@return number
local function excess_of(g)
  if type(g) == "number" then g = {g} end
  local excess = 0.0
  for i = 1, #g do
    local v = g[i]
    if not (v <= 0) then excess = excess + v end -- luacheck: ignore 581 (NaN must count)
  end
  return excess
end

---@param h number|number[]
---@return number
local function imbalance_of(h)
  if type(h) == "number" then h = {h} end
  local imbalance = 0.0
  for i = 1, #h do
    local v = math.abs(h[i])
    if v > imbalance or v ~= v then imbalance = v end
  end
  return imbalance
end

---Each function has its own copy of x, so one that changes its argument does not disturb the others.
local function joined(objective, constraints, equalities)
  return function(x1, x2, x3)
    local f = objective(x1)
    local excess, imbalance = 0.0, 0.0
    if constraints then excess = excess_of(constraints(x2)) end
    if equalities then imbalance = imbalance_of(equalities(x3)) end
    return f, excess, imbalance
  end
end

local function taken_apart(evaluate)
  return function(x)
    local f, g, h = evaluate(x)
    local excess, imbalance = 0.0, 0.0
    if g then excess = excess_of(g) end
    if h then imbalance = imbalance_of(h) end
    return f, excess, imbalance
  end
end

local function refuse(fn, name, got, wanted)
  error(("%s: %s returned %s; it must return %s"):format(internal.place_of(fn), name, got, wanted), 0)
end

local function check_value(fn, name, f)
  if type(f) ~= "number" then refuse(fn, name, internal.describe(f), "a number") end
  return f
end

local LIST = "a number or a list of numbers"

---A named entry, or one after a nil, would otherwise be a constraint that is silently left out.
local function check_list(fn, name, list)
  if type(list) == "number" then return list end
  if type(list) ~= "table" then refuse(fn, name, internal.describe(list), LIST) end
  local length = #list
  for i = 1, length do
    if type(list[i]) ~= "number" then
      refuse(fn, name, ("%s as entry %d"):format(internal.describe(list[i]), i), LIST)
    end
  end
  for key, value in next, list do
    local listed = math.type(key) == "integer" and key >= 1 and key <= length
      or key == "n" and value == length
    if not listed then refuse(fn, name, "a table with the key " .. internal.describe(key), LIST) end
  end
  return list
end

---A further result is most likely a constraint, which must not be left out silently.
local function checking(check, fn, name)
  return fn and function(x)
    local first, second = fn(x)
    if second ~= nil and check == check_list then refuse(fn, name, "several values", "one list") end
    if type(second) == "table" then
      refuse(fn, name, "a table after its value", "one number, or be given as `evaluate`")
    end
    return check(fn, name, first)
  end
end

local function checking_all(evaluate)
  return function(x)
    local f, g, h, more = evaluate(x)
    if more ~= nil then refuse(evaluate, "evaluate", "four values", "a value and at most two lists") end
    return check_value(evaluate, "evaluate", f),
      g ~= nil and check_list(evaluate, "evaluate (for the constraints)", g),
      h ~= nil and check_list(evaluate, "evaluate (for the equalities)", h)
  end
end

---One number for each member, from a function of one point.
local function for_each_member(members, fn, measure)
  if not fn then return nil end
  local measures = members:totable()
  for i, x in ipairs(measures) do measures[i] = measure(fn(x)) end
  return measures
end

local function batched(batch_objective, constraints, equalities)
  local name = ("batch_objective (%s)"):format(internal.place_of(batch_objective))
  return function(members, count)
    local excesses = for_each_member(members, constraints, excess_of)
    local imbalances = for_each_member(members, equalities, imbalance_of)
    local values, g, h = batch_objective(members)
    if g and excesses or h and imbalances then
      internal.fail("invalid", ("%s: it returns %s, which the options give too; drop one"):format(
        name, g and excesses and "constraints" or "equalities"))
    end
    return internal.de_scores(name, count, values, excesses or g, imbalances or h)
  end
end

---@param list any
---@return integer?
local function length_of(list)
  return list == nil and 0 or type(list) == "number" and 1 or type(list) == "table" and #list or nil
end

---A function that fails here shows nothing; the run itself deals with its errors.
local function counting(options)
  local evaluate, batch_objective = options.evaluate, options.batch_objective
  local functions = {options.constraints, options.equalities}
  return function(x)
    local counts = {}
    if evaluate then
      local succeeded, _, g, h = pcall(evaluate, x)
      if succeeded then counts = {length_of(g), length_of(h)} end
    else
      for i = 1, 2 do
        if functions[i] then
          local succeeded, list = pcall(functions[i], table.move(x, 1, #x, 1, {}))
          counts[i] = succeeded and length_of(list) or nil
        elseif not batch_objective then
          counts[i] = 0
        end
      end
    end
    return counts[1], counts[2]
  end
end

---The options need not have been checked yet.
---@param options table
---@return gpuopt.de.Scorer?
return function(options)
  local objective, evaluate, batch_objective = options.objective, options.evaluate, options.batch_objective
  local main = objective or evaluate or batch_objective
  if type(main) ~= "function" then return nil end
  local where, count = internal.place_of(main), counting(options)
  if main == evaluate then
    return {checked = taken_apart(checking_all(evaluate)), compilable = taken_apart(evaluate), tables = 1,
      count = count, what = "evaluate", where = where}
  end
  local constraints = checking(check_list, options.constraints, "constraints")
  local equalities = checking(check_list, options.equalities, "equalities")
  if main == batch_objective then
    return {checked = batched(batch_objective, constraints, equalities), what = "batch_objective",
      count = count, where = where}
  end
  return {
    checked = joined(checking(check_value, objective, "the objective"), constraints, equalities),
    compilable = joined(objective, options.constraints, options.equalities),
    tables = equalities and 3 or constraints and 2 or 1,
    count = count,
    what = "the objective",
    where = where,
  }
end

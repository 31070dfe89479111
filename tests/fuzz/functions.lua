-- Compares the compiled form of arbitrary Lua source with Lua itself. The source has the form of the cases in
-- compiler_check.lua. It sees only harmless functions, and runs for a limited number of instructions.
local gpuopt = require "gpuopt"

local BUDGET = 20000

local function choose(from, names)
  local chosen = {}
  for name in names:gmatch "%S+" do chosen[name] = from[name] end
  return chosen
end

-- Patterns, repetition and finalizers could run for ever, out of the hook's reach.
local string_methods = getmetatable "".__index
local safe_methods = choose(string, "byte char format len lower sub upper")

local function environment()
  local globals = choose(_G, [[assert error ipairs next pairs rawequal rawget rawlen rawset select tonumber
    tostring type]])
  globals.math = choose(math, [[abs acos asin atan ceil cos deg exp floor fmod huge log max maxinteger min
    mininteger modf pi rad sin sqrt tan tointeger type ult]])
  globals.table = choose(table, "insert pack remove sort unpack")
  globals.string = choose(string, "format")
  globals.gpuopt = choose(gpuopt, "array")
  function globals.setmetatable(object, metatable)
    return setmetatable(object, choose(metatable, "__add __call __eq __index __lt __newindex __pairs"))
  end
  return globals
end

local exhausted, bounded

---The budget may also run out just after the protected call, where an error would escape.
local function stop()
  if debug.getinfo(2, "f").func == bounded then return end
  exhausted = true
  error "too many instructions"
end

function bounded(budget, fn, ...)
  getmetatable "".__index = safe_methods
  debug.sethook(stop, "", budget)
  local succeeded, result = pcall(fn, ...)
  debug.sethook()
  getmetatable "".__index = string_methods
  return succeeded, result
end

local function load_function(source, head)
  local setup, body = source:match "^(.-)\n%-%-%-(\n.*)$"
  local chunk = load(("%s\nreturn %s %s\nend"):format(setup or "", head, body or source), "=input", "t",
    environment())
  local succeeded, fn = bounded(BUDGET, chunk)
  return succeeded and type(fn) == "function" and fn
end

local function result_of(fn, ...)
  local succeeded, result = bounded(BUDGET, fn, ...)
  return succeeded and math.type(result) and result * 1.0
end

---These differ from Lua's in their last bits, which a function can amplify at will, or in an order that Lua
---leaves open.
local function is_inexact(source)
  for _, word in ipairs {"%^", "sin", "cos", "tan", "exp", "log", "%f[%w]pairs", "next"} do
    if source:find(word) then return true end
  end
end

---Gives what `run` does, unless the function does not compile or the results cannot be compared.
local function compiled(source, run, ...)
  exhausted = false
  local succeeded, result = bounded(200 * BUDGET, run, ...)
  if exhausted or is_inexact(source) then return end
  if succeeded then return result end
  assert(not tostring(result):find "disagrees with Lua", result)
end

local function expect(got, want, point)
  if not want or (got == want and 1 / got == 1 / want) or (got ~= got and want ~= want) then return end
  error(("at (%.17g, %.17g, %.17g) it gives %.17g, and Lua %.17g"):format(point[1], point[2], point[3], got,
    want))
end

local functions = {}

local points = {{0.0, -0.0, 1 / 0}, {0 / 0, 2 ^ 53, -2 ^ 63}, {-1 / 0, 1e300, 5e-324}}
for i = 1, 17 do table.insert(points, i, {(i * 37 % 65 - 32) / 8, i * 5 % 11 - 4.0, 3 * math.sin(i)}) end

function functions.map(source)
  local fn = load_function(source, "function(a, b, c)")
  if not fn then return end
  local kept = {}
  for _, point in ipairs(points) do kept[#kept + 1] = result_of(fn, table.unpack(point)) and point or nil end
  if #kept == 0 then kept[1] = not exhausted and points[1] or nil end
  exhausted = false
  if #kept == 0 then return end
  local rows <close> = gpuopt.array(kept)
  local a, b, c = rows:column(1), rows:column(2), rows:column(3)
  local values = compiled(source, gpuopt.map, fn, a, b, c, {compile = "require"})
  for i, got in ipairs(values and values:totable() or {}) do
    expect(got, result_of(fn, table.unpack(kept[i])), kept[i])
  end
end

local function first_generation(objective)
  local de <close> = gpuopt.de.new {
    objective = objective, bounds = {{-4, 4}, {-4, 6}, {-3, 3}}, integer = {2}, population = 8, islands = 1,
    compile = "require",
  }
  de:step(1)
  local members, values = de:population()
  return {members = members:totable(), values = values:totable()}
end

local members

---As an objective, the function also has its inputs in the list x.
function functions.objective(source)
  local fn = load_function(source, "function(x) local a, b, c = x[1], x[2], x[3]")
  if not fn then return end
  members = members or first_generation(function(x) return x[1] end).members
  for _, member in ipairs(members) do
    if not result_of(fn, {table.unpack(member)}) then return end
  end
  local generation = compiled(source, first_generation, fn)
  for i, member in ipairs(generation and generation.members or {}) do
    local want = result_of(fn, {table.unpack(member)})
    if want and want - want == 0 then expect(generation.values[i] + 0.0, want + 0.0, member) end
  end
end

return functions

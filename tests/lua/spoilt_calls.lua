-- gpuopt run tests/lua/spoilt_calls.lua SEED TRIES [TEXT]
-- Takes a valid call of every public function whose name contains TEXT, and puts TRIES bad values in turn in
-- the place of each argument and of each entry of one. Each call must return, or raise an error table.
-- It prints the faults, and then the count of calls. After a crash, call.txt begins with the call.
-- Run it in an empty folder, with GPUOPT_MEMORY_LIMIT=32MB so that large sizes are refused.
local gpuopt, valid = require "gpuopt", require "valid_calls"

local seed, tries, text = tonumber(arg[1]), tonumber(arg[2]), arg[3] or ""
math.randomseed(seed)

local function sorted_keys(record)
  local keys = {}
  for key in pairs(record) do keys[#keys + 1] = key end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end

---Objects are made when first named, so that no call meets what an earlier one spoilt.
local function new_world()
  return setmetatable({}, {__index = function(w, name)
    w[name] = valid.helpers[name] or valid.makers[name](w)
    return w[name]
  end})
end

-- The public functions by name, the type that owns each member, and the properties and metamethods.
local functions, owners, implicit = {}, {}, {}

local function find_functions(module, prefix)
  for key, value in pairs(module) do
    if type(value) == "function" then functions[prefix .. key] = value end
    if type(value) == "table" then find_functions(value, prefix .. key .. ".") end
  end
end

local function find_members(metatable, owner)
  local function upvalue(position) return select(2, debug.getupvalue(metatable.__index, position)) end
  local methods = upvalue(2)
  for _, members in ipairs {metatable, methods, upvalue(3)} do
    for key, value in pairs(members) do
      local name = owner .. ":" .. key
      if type(value) == "function" then
        functions[name], owners[name], implicit[name] = value, owner, members ~= methods
      end
    end
  end
end

find_functions(gpuopt, "")
for _, value in pairs(debug.getregistry()) do
  local owner = type(value) == "table" and tostring(rawget(value, "__metatable")):match "^gpuopt%.(.*)"
  if valid.makers[owner] then find_members(value, owner) else assert(not owner or owner == "error", owner) end
end

local sources = {}
for key, source in pairs(valid.arguments) do
  for name in key:match "[^,]*":gmatch "%S+" do
    sources[name] = sources[name] or {}
    assert(functions[name], name)
    table.insert(sources[name], source)
    table.sort(sources[name])
  end
end

local function sources_of(name) return sources[name] or {owners[name] or ""} end

local function evaluate(source, w) return table.pack(assert(load("return " .. source, source, "t", w))()) end

local function nested(depth, width)
  local value = 1
  for _ = 1, depth do value = {value, width == 2 and value or nil} end
  return value
end

local function cyclic(key)
  local value = {}
  value[key] = value
  return value
end

local function claiming(length, entry)
  return setmetatable({}, {__len = function() return length end, __index = function(_, key)
    return math.type(key) and entry or nil
  end})
end

local function freed(object) return object:free() or object end

for name, helper in pairs {
  nested = nested, cyclic = cyclic, claiming = claiming, freed = freed, stdout = io.stdout,
  thread = coroutine.create(print),
} do
  valid.helpers[name] = helper
end

-- `old` is the valid value. Half of the tries come from the list that suits its type.
local bad = {
  number = {
    "0", "-1", "0.5", "0/0", "1/0", "-1/0", "1e308", "-1e308", "5e-324", "1e-300", "1e-30", "1e30", "65537",
    "(1 << 31) - 1", "1 << 31", "1 << 32", "1 << 53", "math.maxinteger", "math.mininteger",
  },
  string = {[[""]], [["x"]], [["a\0b"]], [["\xff%s%n"]], [[("x"):rep(1e5)]]},
  table = {
    "{}", "{{}}", "{old}", "{0/0, 1/0}", "{1, nil, 3}", "{[old or 1] = 1}", "cyclic(1)", "cyclic 'where'",
    "nested(8, 1)", "nested(300, 1)", "nested(60, 2)", "claiming(-1, 1)", "claiming(1 << 40, 1)",
    "claiming(math.maxinteger, {})", "claiming((1 << 31) - 1, type(old) == 'table' and old[1])",
  },
  userdata = {"stdout", "type(old) == 'userdata' and freed(old)", "array * (0/0)", "rho / 0", "rho * 1e38"},
  ["function"] = {"function() end", "function(...) return ... end", "function() return 0/0, cyclic(1) end"},
  boolean = {"nil", "true", "false", "thread"},
}
for _, name in ipairs(sorted_keys(valid.makers)) do
  table.insert(bad.userdata, name)
  table.insert(bad.userdata, ("freed(%s)"):format(name))
end
local kinds = sorted_keys(bad)

---Lists the places in `value`, each as the keys that lead there.
local function find_places(value, path, places)
  for _, key in ipairs(sorted_keys(value)) do
    if key ~= "n" or #path > 0 then
      local place = table.move(path, 1, #path, 1, {})
      place[#place + 1], places[#places + 1] = key, place
      local inner = value[key]
      if type(inner) == "table" and inner ~= gpuopt.comm then find_places(inner, place, places) end
    end
  end
  return places
end

local journal <close> = assert(io.open("call.txt", "w"))
local calls = 0

local function attempt(story, name, arguments)
  journal:seek "set"
  journal:write(story, "\n"):flush()
  calls = calls + 1
  local succeeded, result = pcall(functions[name], table.unpack(arguments, 1, arguments.n))
  if not succeeded and not (type(result) == "table" and result.kind) then print(story, result) end
  return succeeded, result
end

---An object that was made from a bad value must be safe to use.
local function use(story, object, w)
  local owner, members = tostring(getmetatable(object)):match "^gpuopt%.(.*)", {}
  for name in pairs(functions) do members[#members + 1] = owners[name] == owner and name or nil end
  table.sort(members)
  for _ = 1, 4 do
    local name = members[math.random(#members)]
    local made, arguments = pcall(evaluate, sources_of(name)[1], w)
    if made then
      arguments[1] = object
      attempt(story .. ", then " .. name, name, arguments)
    end
  end
end

local function spoil(name, source, place)
  local w = new_world()
  local arguments = evaluate(source, w)
  local parent, last = arguments, place[#place]
  for depth = 1, #place - 1 do parent = parent[place[depth]] end
  local list = bad[math.random(2) == 1 and type(parent[last]) or kinds[math.random(#kinds)]] or bad.boolean
  local value = list[math.random(#list)]
  w.old = parent[last] or false
  parent[last] = evaluate(value, w)[1]
  arguments.n = math.max(arguments.n, place[1])
  local story = ("%s with %s = %s"):format(name, table.concat(place, "."), value)
  local succeeded, result = attempt(story, name, arguments)
  if succeeded and type(result) == "userdata" then use(story, result, w) end
  for _, object in pairs(w) do
    if type(object) == "userdata" and object ~= io.stdout then object:free() end
  end
  os.remove "de.h5"
end

valid.write_inputs(new_world())
for _, name in ipairs(sorted_keys(functions)) do
  for _, source in ipairs(name:find(text, 1, true) and sources_of(name) or {}) do
    local arguments = evaluate(source, new_world())
    local places = find_places(arguments, {}, {})
    local succeeded, why = attempt(name, name, arguments)
    if not succeeded and not name:find ":__" then print(name .. " lacks a valid call", why) end
    if implicit[name] then
      places[#places + 1] = name:find ":__" and {2} or nil
    else
      arguments = evaluate(source, new_world())
      arguments.n = arguments.n + 1
      arguments[arguments.n] = "extra"
      if attempt(name .. " with more", name, arguments) then print(name .. " ignores an extra argument") end
    end
    os.remove "de.h5"
    for _, place in ipairs(places) do
      for _ = 1, tries do spoil(name, source, place) end
    end
  end
end
print(calls .. " calls")

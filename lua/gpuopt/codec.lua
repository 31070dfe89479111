-- Plain Lua values and plain arrays as strings, for sending between ranks. Errors are plain strings.
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local MAX_DEPTH = 100
local MAX_ENTRIES = 1 << 24

local codec = {}

---Raises a plain string, in which `%s` stands for a description of `value`.
---@param message string
---@param value any
function codec.refuse(message, value) error(message:format(internal.describe(value)), 0) end

---@param value any
---@return boolean
function codec.is_array(value) return getmetatable(value) == "gpuopt.array" end

---Refuses a field, of which no rank has the whole.
---@param array gpuopt.Array
function codec.check_plain(array)
  local grid <close> = array.grid
  if grid then error("a field belongs to its grid and cannot be sent; send a:gather()", 0) end
end

---Entries at all depths. A table counts as often as it occurs, but is read once.
---@param depth integer how many tables lie around `value`
---@param known table<table, integer[]> the results so far
---@return integer entries
---@return integer levels
local function measure(value, depth, known)
  local entries, levels = 0, 1
  if known[value] then
    entries, levels = table.unpack(known[value])
  elseif depth < MAX_DEPTH then
    for _, inner in pairs(value) do
      entries = entries + 1
      if type(inner) == "table" then
        local inner_entries, inner_levels = measure(inner, depth + 1, known)
        entries, levels = entries + inner_entries, math.max(levels, inner_levels + 1)
      end
      if entries > MAX_ENTRIES then codec.refuse("a table has over %s entries; send arrays", MAX_ENTRIES) end
    end
    known[value] = {entries, levels}
  end
  if depth + levels > MAX_DEPTH then
    codec.refuse("a table is nested over %s deep, or contains itself", MAX_DEPTH)
  end
  return entries, levels
end

---Refuses tables that are too large or too deep, or contain themselves.
---@param value any
function codec.check_extent(value)
  if type(value) == "table" then measure(value, 0, {}) end
end

local function precedes(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "boolean" then return b and not a end
  return a < b
end

---A table's keys in an order that is the same on every rank, as that of `pairs` is not.
---@param value table
---@return (boolean|number|string)[] keys
---@return boolean is_list whether they are 1, 2, 3 ...
function codec.sorted_keys(value)
  local keys, count, in_order = {}, 0, true
  for key in pairs(value) do
    local kind = type(key)
    if kind ~= "number" and kind ~= "string" and kind ~= "boolean" then
      codec.refuse("a table has %s as a key; keys must be numbers, strings or booleans", key)
    end
    count = count + 1
    keys[count], in_order = key, in_order and key == count
  end
  if in_order then return keys, true end
  table.sort(keys, precedes)
  for i, key in ipairs(keys) do
    if key ~= i then return keys, false end
  end
  return keys, true
end

local function write(value, parts)
  local kind = math.type(value) or type(value)
  if kind == "nil" then
    parts[#parts + 1] = "-"
  elseif kind == "boolean" then
    parts[#parts + 1] = value and "1" or "0"
  elseif kind == "integer" then
    parts[#parts + 1] = string.pack("c1j", "i", value)
  elseif kind == "float" then
    parts[#parts + 1] = string.pack("c1n", "f", value)
  elseif kind == "string" then
    parts[#parts + 1] = string.pack("c1s", "s", value)
  elseif kind == "table" then
    local keys = codec.sorted_keys(value)
    parts[#parts + 1] = string.pack("c1j", "t", #keys)
    for _, key in ipairs(keys) do
      write(key, parts)
      write(value[key], parts)
    end
  elseif codec.is_array(value) then
    codec.check_plain(value)
    parts[#parts + 1] = string.pack("c1s", "a", internal.read_bytes(value))
    write({value.shape, {dtype = value.dtype, names = value.names, index = value.index}}, parts)
  else
    codec.refuse("%s cannot be sent; send nil, booleans, numbers, strings, arrays, or tables of these", value)
  end
end

---@param value any
---@return string
function codec.encode(value)
  codec.check_extent(value)
  local parts = {}
  write(value, parts)
  return table.concat(parts)
end

local formats = {i = "j", f = "n", s = "s"}
local constants = {["1"] = true, ["0"] = false}

---@return any value
---@return integer next_position
local function read(text, position)
  local tag = text:sub(position, position)
  position = position + 1
  if formats[tag] then
    return string.unpack(formats[tag], text, position)
  elseif tag == "t" then
    local value = {}
    local count, key
    count, position = string.unpack("j", text, position)
    for _ = 1, count do
      key, position = read(text, position)
      value[key], position = read(text, position)
    end
    return value, position
  elseif tag == "a" then
    local bytes, layout
    bytes, position = string.unpack("s", text, position)
    layout, position = read(text, position)
    local array = gpuopt.zeros(layout[1], layout[2])
    internal.write_bytes(array, bytes)
    return array, position
  end
  return constants[tag], position
end

---@param text string
---@return any
function codec.decode(text) return (read(text, 1)) end

return codec

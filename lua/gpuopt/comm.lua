-- gpuopt.comm. Ranks pass different values, so whatever can fail runs under `exchange`, which tells them all.
local codec = require "gpuopt.codec"
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local INEXACT_INTEGERS = 2 ^ 53 -- and above, as floats

local comm = {}

---@param operation string
---@param message string
---@param kind? string
local function fail(operation, message, kind)
  internal.fail(kind or "invalid", operation .. ": " .. message)
end

---An error's kind and message, less the script's position, which raising it again puts back.
local function split_error(why)
  return type(why) == "table" and why.kind or "invalid", (tostring(why):gsub("^[^\n]-:%d+: ", "", 1))
end

---Runs `work` on each rank and gives every rank all the strings it returned, or the first rank's error.
---@param operation string
---@param work fun(): string?
---@return string[]
local function exchange(operation, work)
  local succeeded, result = pcall(work)
  local kind, text = "", result or ""
  if not succeeded then kind, text = split_error(result) end
  local packet = string.pack("zz", operation, kind) .. text

  local packets, texts, all_alike = internal.allgather_strings(operation, packet), {}, true
  for i, other in ipairs(packets) do
    all_alike = all_alike and other == packet
    local first, this = string.unpack("z", packets[1]), string.unpack("z", other)
    if this ~= first then
      fail(first, ("rank %d called %s instead; all ranks must make the same calls"):format(i - 1, this))
    end
  end
  for i, other in ipairs(packets) do
    local _, other_kind, start = string.unpack("zz", other)
    texts[i] = other:sub(start)
    if other_kind ~= "" then
      fail(operation, (all_alike and "" or ("on rank %d: "):format(i - 1)) .. texts[i], other_kind)
    end
  end
  return texts
end

---The result of `work`, unless it failed on any rank.
local function together(operation, work)
  local result
  exchange(operation, function() result = work() end)
  return result
end

local function check_call(self, extra)
  if self ~= comm then error("call it with a colon, as in gpuopt.comm:barrier()", 0) end
  if extra ~= nil then codec.refuse("%s is an argument too many", extra) end
end

---Waits for all ranks.
function comm:barrier(...)
  local extra = ...
  together("comm:barrier", function() check_call(self, extra) end)
end

---Every rank's value, in a list whose first entry is rank 0's.
---@param value any
---@return any[]
function comm:allgather(value, ...)
  local extra = ...
  local texts = exchange("comm:allgather", function()
    check_call(self, extra)
    return codec.encode(value)
  end)
  return together("comm:allgather", function()
    local values = {}
    for i, text in ipairs(texts) do values[i] = codec.decode(text) end
    return values
  end)
end

---A copy of the value that rank `root` gave.
---@param value any
---@param root? integer 0 by default
---@return any
function comm:broadcast(value, root, ...)
  local extra = ...
  if root == nil then root = 0 end
  local texts = exchange("comm:broadcast", function()
    check_call(self, extra)
    if type(root) ~= "number" or root % 1 ~= 0 or root < 0 or root >= gpuopt.ranks then
      codec.refuse("root is %s; it must be a rank from 0 to " .. gpuopt.ranks - 1, root)
    end
    return string.pack("j", root) .. (root == gpuopt.rank and codec.encode(value) or "")
  end)
  return together("comm:broadcast", function()
    local first_root = string.unpack("j", texts[1])
    if root ~= first_root then codec.refuse("root is %s, but " .. first_root .. " on rank 0", root) end
    return codec.decode(texts[root + 1]:sub(string.packsize "j" + 1))
  end)
end

---A value taken apart for a reduction.
---@class gpuopt.Leaves
---@field outline string[] keys and shapes, which must be the same on every rank
---@field numbers number[]
---@field parents table[] for each number, the copied table that is to hold its result
---@field keys any[] and its key there
---@field arrays gpuopt.Array[] copies, to be reduced in place

---Copies `value` to `parent[key]`, noting its numbers and arrays.
---@param leaves gpuopt.Leaves
local function copy_leaves(value, parent, key, leaves)
  local outline = leaves.outline
  if type(value) == "number" then
    local i = #leaves.numbers + 1
    leaves.numbers[i], leaves.parents[i], leaves.keys[i] = value, parent, key
    outline[#outline + 1] = "n"
  elseif type(value) == "table" then
    local keys, is_list = codec.sorted_keys(value)
    outline[#outline + 1] = "t" .. codec.encode(is_list and #keys or keys)
    parent[key] = {}
    for _, inner in ipairs(keys) do copy_leaves(value[inner], parent[key], inner, leaves) end
  elseif codec.is_array(value) then
    codec.check_plain(value)
    outline[#outline + 1] = "a" .. value.dtype .. codec.encode(value.shape)
    parent[key] = value:copy()
    table.insert(leaves.arrays, parent[key])
  else
    codec.refuse("%s cannot be combined; give a number, an array, or a table of these", value)
  end
end

local function is_exact(number) return math.abs(number + 0.0) < INEXACT_INTEGERS end

---The numbers, then a mark for each that stays 0 under the reduction only if it is an integer on every rank.
local function marked_numbers(numbers, reduction)
  local count, float_mark = #numbers, reduction == "min" and -1 or 1
  local values = table.move(numbers, 1, count, 1, {})
  for i, number in ipairs(numbers) do
    values[count + i] = math.type(number) == "integer" and is_exact(number) and 0 or float_mark
  end
  return gpuopt.array(values, {exec = "cpu"})
end

---@param leaves gpuopt.Leaves
local function put_back_numbers(values, leaves)
  local count = #values // 2
  for i = 1, count do
    local integer = values[count + i] == 0 and is_exact(values[i]) and math.tointeger(values[i])
    leaves.parents[i][leaves.keys[i]] = integer or values[i]
  end
end

local reductions = {sum = true, min = true, max = true}

---Combines numbers, arrays or tables of these over the ranks, element by element.
---@generic T
---@param value T
---@param reduction? "sum"|"min"|"max" "sum" by default
---@return T
function comm:allreduce(value, reduction, ...)
  local extra = ...
  if reduction == nil then reduction = "sum" end
  local operation, result = "comm:allreduce", {}
  local leaves = {outline = {reduction}, numbers = {}, parents = {}, keys = {}, arrays = {}}
  local numbers <close> = together(operation, function()
    check_call(self, extra)
    if not reductions[reduction] then
      codec.refuse('the reduction is %s; it must be "sum", "min" or "max"', reduction)
    end
    codec.check_extent(value)
    copy_leaves(value, result, 1, leaves)
    return marked_numbers(leaves.numbers, reduction)
  end)

  local outline = table.concat(leaves.outline)
  local first_outline = internal.allgather_strings(operation, gpuopt.rank == 0 and outline or "")[1]
  together(operation, function()
    if outline ~= first_outline then error("the keys, shapes, types or reduction differ from rank 0's", 0) end
  end)

  table.insert(leaves.arrays, numbers)
  for _, array in ipairs(leaves.arrays) do
    together(operation, function() internal.allreduce_array(array, reduction) end)
  end
  put_back_numbers(numbers:totable(), leaves)
  return result[1]
end

return comm

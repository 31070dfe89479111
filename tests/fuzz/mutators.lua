-- Changes that keep an input well-formed, for the targets whose parser few random bytes get past.
local gpuopt = require "gpuopt"

local function pick(list) return list[math.random(#list)] end

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do list[#list + 1] = word:gsub("_", " ") end
  return list
end

-- @ stands for the operand that is replaced, and $ for any.
local operands = words [[0 1 -1 2 3 17 63 64 -64 300 0.0 -0.0 0.5 -1.5 1e308 (0/0) (1/0) (1<<53) ((1<<53)+1)
  9007199254740992.0 9223372036854775808.0 math.maxinteger math.mininteger (math.maxinteger-1) nil true "1"
  a b c a b c i s (b//1|0) math.floor(c) math.ceil(@) math.abs(@) math.tointeger(@) math.modf(@) (-_@) (~@)
  math.max(@,$) math.min($,@) math.fmod(@,$) math.fmod($,@) (@+$) (@-_$) ($-_@) (@*$) (@//$) ($//@) (@%$)
  ($%@) (@&$) (@>>$) ($<<@) (a>0_and_@_or_$) (@<$_and_$_or_@) (@==$_and_1_or_$) ($<=@_and_@_or_$)
  ({@,$,$})[$] #{@,$} (select($,@,$)) (math.type(@)=="float"_and_2_or_3) (math.ult(@,$)_and_1_or_0)]]
local operators = words "+ - * / // % & | ~ << >> < <= > >= == ~= and or"
local statements = words [[a=$; b=$; c=$; s=$; a,b=b,$; local_s=$; local_i=$; if_$<$_then_return_$_end
  if_$>$_then_b=$_end if_$==$_then_break_end for_i=$,$_do_a=$_end for_i=$,$,$_do_c=c+i_end
  for_i=1,40_do_b=b+$_end while_b<$_do_b=b+1_end do_local_t={};for_i=1,$_do_t[i]=$_end;a=#t+(t[$]or_0)end
  do_local_t={1,2,3};table.insert(t,$,$);c=table.remove(t,$)or_#t_end
  do_local_t={$,$,$};t[$]=$;for_i,v_in_ipairs(t)do_a=a+i*v_end_end
  do_local_t={$,$,$};table.sort(t);a,b=table.unpack(t,$)end]]

local function filled(form, old)
  return (form:gsub("[@$]", function(mark)
    return mark == "@" and old or filled(pick(operands), pick {"a", "b", "c", "1", "(b//1|0)"})
  end))
end

local rewrites = {
  {"%f[%w_.]%d[%d.]*", function(old) return filled(pick(operands), old) end},
  {"%f[%w_.]%a%f[^%w_.([]", function(old) return filled(pick(operands), old) end},
  {" [-+*/%%&|~<>=]+ ", function() return " " .. pick(operators) .. " " end},
  {"%f[%w]return ", function(old) return filled(pick(statements)) .. " " .. old end},
  {"%f[%w]end%f[%W]", function(old) return filled(pick(statements)) .. " " .. old end},
}

local function rewrite_source(source)
  for _ = 1, 8 do
    local pattern, replace = table.unpack(pick(rewrites))
    local left = math.random(math.max(1, (select(2, source:gsub(pattern, "")))))
    local changed = source:gsub(pattern, function(old)
      left = left - 1
      return left == 0 and replace(old)
    end)
    if changed ~= source and load(changed, "=input", "t") then return changed end
  end
end

local numbers = {0, 1, -1, 2, 3, 0.5, 23, 1e4, 2 ^ 31, 2 ^ 53, 2 ^ 63, 1e308, 5e-324, 1 / 0, -1 / 0, 0 / 0}

---Replaces a number in one of the arrays, in a file with the layout of the given one.
local function forger(path)
  local file <close> = assert(io.open(path, "rb"))
  local original, parts = file:read "a", {}
  for _, array in pairs(gpuopt.io.load(path)) do
    local values = array:reshape(#array):totable()
    local start = original:find(("d"):rep(#values):pack(table.unpack(values)), 1, true)
    parts[#parts + 1] = #values > 0 and start and {start = start, count = #values} or nil
  end
  table.sort(parts, function(a, b) return a.start == b.start and a.count < b.count or a.start < b.start end)
  return function(bytes)
    if #bytes ~= #original then return end
    local part = pick(parts)
    local at = part.start + 8 * math.random(0, part.count - 1)
    local number = pick {pick(numbers), ("d"):unpack(bytes, at) + math.random(-2, 2)}
    return bytes:sub(1, at - 1) .. ("d"):pack(number) .. bytes:sub(at + 8)
  end
end

---Gives the target's mutator, if it has one: a function from bytes to other bytes, or to nil.
return function(name, folder)
  if name == "map" or name == "objective" then return rewrite_source end
  if name == "de" or name == "topopt" then
    return forger(("%s/../lua/%s_checkpoint_v1.h5"):format(folder, name))
  end
end

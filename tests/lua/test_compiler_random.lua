-- runs: cpu:1 cuda:1
-- Seeded random programs against Lua itself. They use only operations that round exactly, so the results
-- must be equal to the bit. GPUOPT_TEST_PROGRAMS asks for more of them.
local t, check = require "harness", require "compiler_check"

local random = math.random
local function pick(list) return list[random(#list)] end

local SETUP = [[
local K, H, data, rows = 3, 0.75, {[0] = 4, 1, 2.5, -3, 7, 0.0, 9}, {}
for i = 1, 24 do rows[i] = {i % 5, i / 4, w = i % 2 == 0 and i or 0.5} end
local function pair(x, y) if x < y then return {x, y} end return {y, x} end
local function clamp(x) if x > 50 then return 50 elseif x < -50 then return -50.0 end return x end
---
local p, q, r, flag, maybe = 0, 1, a, b > 0, nil
local u, v, rec = {1, 2, c}, {}, {x = 0, y = b}
for i = 1, 20 do v[i] = i - 3 end
local function bump(x) q = clamp(q + x); return q end
]]

local RESULT = [[
local s = p + 3 * q + 5 * r + 7 * rec.x + rec.y + (maybe or 11) + (flag and 13 or 0) + #u
for i, x in ipairs(u) do s = s + i * x end
for i = 1, #v do s = s + v[i] / i end
return s + (math.type(p) == "integer" and 17 or 0) + (math.type(v[2]) == "float" and 19 or 0)]]

-- Each capital letter after a $ is replaced by something of that sort.
local FORMS = {
  A = {"a", "b", "c", "p", "q", "r", "K", "H", "0", "1", "-3", "0.5", "rec.x", "rec.y", "u[1]", "#u", "$N"},
  E = {"$A", "$A", "($E + $E)", "($E - $E)", "($E * $A)", "($E / 4)", "($E // 2)", "($E % 3)",
    "(- $E)", "math.abs($E)", "math.min($E, $E)", "math.max($E, $E)", "math.fmod($E, 3)", "($C and $E or $E)",
    "$I", "(u[$I] or 2)", "(v[$I] or $A)", "(data[$I] or 1)", "rows[$I % 24 + 1].w", "pair($E, $E)[2]",
    "rows[$I % 24 + 1][$I % 2 + 1]", "($E % -1.5)", "(maybe or $A)", "bump($A)"},
  I = {"$N", "$N", "K", "2", "#u", "math.floor($A)", "math.ceil($E)", "($I + $I)", "($I - 1)", "($I * $N)",
    "($I // 2)", "($I % 5)", "($I & 7)", "($I ~ $I)", "($I << 1)", "math.max($I, 1)", "math.abs($I)"},
  C = {"$E < $E", "$E <= $E", "$E == $A", "$I > $I", "$I ~= $I", "$N >= 3", "flag", "maybe", "not ($C)",
    "($C and $C)", "($C or $C)"},
  V = {"p", "q", "r", "rec.x", "rec.y", "u[2]", "v[$I % 20 + 1]", "u[$I % #u + 1]"},
  S = {"$V = clamp($E)", "$V = clamp($E)", "$V, $V = clamp($E), $A", "p, q, r = q, r, p", "flag = not ($C)",
    "maybe = clamp($E)", "maybe = nil", "if #u < 9 then u[#u + 1] = clamp($E) end", "u = pair($A, $A)",
    "rec = {x = rec.y, y = clamp($E)}", "if $C then $B end", "if $C then $B else $B end",
    "if $C then $B elseif $C then $B end", "if $C and c > 2 then return $E end", "$L", "$L"},
  L = {"for @ = 1, 3 do $B end", "for @ = 1, 19 do $B end", "for @ = $I % 4, $I % 9 do $B end",
    "for @ = 20, 1, -1 do $B v[@] = clamp($E) end", "for @ = 1, b do $B if $C then break end end",
    "for @, x in ipairs(v) do p = clamp(p + x) $B end", "for @, row in ipairs(rows) do r = row[2] $B end",
    "do local @ = 0 while @ < 6 and $C do @ = @ + 1 $B end end",
    "do local @ = 5 repeat $B @ = @ - 1 until @ < b end",
    "do local w = {} for @ = 1, #v do w[@] = clamp(v[@] + $E) end v = w end"},
  B = {"$S", "$S; $S"},
}

-- The first form of each sort ends the recursion.
local function generate(sort, depth, counters)
  if sort == "N" then return pick(counters) end
  local form = depth <= 0 and FORMS[sort][1] or pick(FORMS[sort])
  if sort == "A" then form = pick(FORMS.A) end
  if sort == "L" then
    local name = "i" .. #counters
    form, counters = form:gsub("@", name), {name, table.unpack(counters)}
    -- A loop's bounds cannot see its counter.
    form = form:gsub("^for .- do", function(top)
      return top:gsub("%$I", function() return generate("I", 1, {table.unpack(counters, 2)}) end)
    end)
  end
  return (form:gsub("%$(%u)", function(inner)
    local statement = inner:find "[SLB]"
    local deeper = statement and depth - (inner == "S" and 1 or 0) or sort:find "[SL]" and 2 or depth - 1
    return generate(inner, deeper, counters)
  end))
end

t.case("random programs give Lua's results", function()
  local count, compiled = tonumber(os.getenv "GPUOPT_TEST_PROGRAMS" or 150), 0
  for seed = 1, count do
    math.randomseed(seed)
    local lines = {}
    for i = 1, random(2, 6) do lines[i] = generate("S", 3, {"4"}) .. ";\n" end
    local source = ("%s-- seed %d\n%s%s"):format(SETUP, seed, table.concat(lines), RESULT)
    if check.agrees(source, 70, 0) < 0.5 then compiled = compiled + 1 end
  end
  assert(compiled >= 0.9 * count, ("only %d of %d programs ran mostly compiled"):format(compiled, count))
end)

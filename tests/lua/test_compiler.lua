-- runs: cpu:1 cuda:1
-- The language, as compiled, against Lua itself. See compiler_check.lua for the form of the cases.
local gpuopt, t, check = require "gpuopt", require "harness", require "compiler_check"
local case = check.case

case("floats", "return a * c - b / 3 + a % 0.7 + c // 0.3 + -a + a^2 + c^3 + c^4 + 2^a + c % -2")
case("integers", [[local i, j = math.floor(a * 8), math.ceil(c) * 2 + 1
  return i // j + i % j * 100 + math.fmod(i, j) * 1e4 + math.abs(i) * -i + (i - 1) * 3]])
case("integers wrap", "return (math.floor(b) * 0x7fffffffffffff01 + math.maxinteger) % 1000")
case("bits", "local i = b | 0; return (i & 6) + (i ~ 9) + (~i >> 60) + (1 << i) + (i << 3) + (99 >> i)")
case("subtypes", [[local v = a > 0 and 3 or 2.5
  local w = v * (b > 0 and 2 or 2.0) // 2 - v % 2
  return w + (math.type(w) == "integer" and 100 or 0) + (math.type(math.max(1, a)) == "float" and 10 or 0)]])
case("integer zero has no sign", "local z = a > 0 and 0 or 0.0; return b > 0 and -z or z * -1")
case("large integers compare exactly", [[local i = (1 << 53) + (b > 5 and 1 or -3)
  return (i > 2^53 + a * 0 and 1 or 0) + (i == 2^53 and 2 or 0)]])
case("NaN compares false", [[local n = math.sqrt(c)
  return (n < 1 and 1 or 0) + (not (n >= 1) and 2 or 0) + (n ~= n and 4 or 0) + math.max(0, n)]])
case("the math library", [[return math.sin(a) + math.cos(c) + math.tan(a / 4) + math.exp(c) + math.atan(a, c)
  + math.log(c * c + 1) + math.log(9 + a, 2) + math.log(9 + a, 10) + math.log(7, b + 6) + math.atan(c)
  + math.asin(c / 3) + math.acos(a / 4) + math.min(a, b, c, 1) + math.deg(a) + math.rad(c) * math.pi
  + math.modf(c) + select(2, math.modf(a)) + (math.tointeger(a) or 50) + math.fmod(a, 0.3)
  + (math.ult(b, 2) and 1 or 0)]])
case("functions are known by address", "local math = {sin = math.cos}\n---\nreturn math.sin(a)")
case("booleans and nil", [[local p, q, r = a > 0, b == 1, nil
  if c > 1 then r = c end
  local s = p and q or not p and r
  return (s == true and 1 or s == false and 2 or s or 3) + (p == q and 10 or 0) + (p ~= nil and 100 or 0)]])
case("strings", [[local p = {k1 = 2, k2 = 3, low = 5}
  ---
  local side = a > 0 and "high" or "low"
  for i = 1, 2 do c = c * p["k" .. i] end
  return c + (p[side] or #side) + (type(a) == "number" and 1 or 0)]])

case("a sum turns float", "local s = 0; for i = 1, 100 do s = s + a * i end; return s")
case("a count stays whole", [[local n = 0
  for i = 1, 50 do if i * c > 20 then n = n + 1 elseif i == b then n = n + 0.5 end end
  return n + (math.type(n) == "integer" and 1000 or 0)]])
case("numeric loops", [[local s = 0
  for i = 40, b, -3 do s = s + i end
  for i = 1, c * 9 do for j = i, 20 do s = s + j % i end end
  for x = a, 2, 0.25 do s = s + x end
  for x = 1.0, 3 do s = s + x end
  for i = 0, a * 5, b // 1 | 1 do s = s + i end
  for i = 1, math.huge do if i > b then s = s + i; break end end
  return s]])
case("while and repeat", [[local n, steps = math.floor(a * 8) + 40, 0
  while n ~= 1 do n = n % 2 == 0 and n // 2 or 3 * n + 1; steps = steps + 1 end
  repeat local half = c / 2; c = half until math.abs(half) < 0.01
  return steps + c]])
case("goto", [[local s, i = 0, 0
  for k = 1, 30 do if k % 3 == b then goto continue end; s = s + k; ::continue:: end
  if a > 0 then goto middle end
  ::top:: s = s + c
  ::middle:: i = i + 1
  if i < b then goto top end
  return s]])
case("variables trade places", "for _ = 1, 21 do a, b, c = b, c, a + 1 end; return a + 10 * b + 100 * c")
case("a result that starts as nil", [[local best, at, previous = math.huge
  for i = 1, 2000 do
    local d = (i / 500 - c)^2
    if d < best and previous then best, at = d, i end
    previous = d
  end
  return at + previous]])
case("returns from a loop", "for i = 1, 99 do if i * c > 9 then return i end end; return -1")

case("helpers", [[local function both(x) if x > 0 then return x, 1 end return -x end
  local function factorial(n) return n <= 1 and 1 or n * factorial(n - 1) end
  ---
  local x, y = both(a)
  return x + (y or 7) + math.max(both(c)) + factorial(6) + #{both(b)}]])
case("varargs", [[local function sum(k, ...)
    local s = select("#", ...)
    for _, v in ipairs {...} do s = s + k * v end
    return s + select(-1, ...) + table.pack(...).n, ...
  end
  ---
  return sum(sum(2, a, table.unpack {b, c}))]])
case("closures", [[local total = 0
  local function counter() local n = 0; return function() n = n + 1; return n end end
  local tick = counter()
  for i = 1, 40 do
    local function add(x) total = total + x * i end
    if i > b then add(tick() * a) end
  end
  return total + (c > 0 and math.sin or tick)(c)]])
case("an iterator in Lua", [[local function upto(n)
    local i = 0
    return function() i = i + 1; if i <= n then return i, i * i end end
  end
  ---
  for _, square in upto(b) do a = a + square end
  return a]])
case("methods", [[local Line = {}; Line.__index = Line
  function Line:at(x) return self.slope * x end
  local line = setmetatable({slope = 2.5}, Line)
  ---
  return line:at(a)]])

case("records", [[local p = {x = a, inner = {y = b}}
  local alias = p.inner
  if c > 0 then alias.y = c; p.z = 1 else p = {x = 0, inner = alias} end
  local s = 0
  for _, v in pairs {u = 1, v = 2} do s = s + v end
  return p.x + p.inner.y + (p.z or 9) + s]])
case("pairs gives a list's items before its name", [[local s = 0
  for _, v in pairs {name = b, a, c, 3} do s = s / 2 + v end
  for _, v in pairs(table.pack(a, b)) do s = s / 2 + v end
  for _ in pairs {} do s = 0 end
  return s]])
case("lists", [[local u, v = {}, {}
  for i = 1, 1000 do u[i] = a * i end
  for i = 0, 50 do v[i] = i % 2 == 0 and i or c end
  local s = #u + #v + v[b + 4] + (u[b] or 0.5)
  for i, x in ipairs(u) do s = s + x / i end
  for i, x in pairs(v) do s = s + x * i end
  return s]])
case("lists grow and shrink", [[local g = {}
  for i = 1, 60 do if i % 7 > b then g[#g + 1] = i; table.insert(g, c) end end
  table.insert(g, 1, a)
  local s = table.remove(g, 1)
  while #g > 3 do s = s * 0.5 + table.remove(g) end
  return s + #g]])
case("lists filled out of order", [[local down, odd, ends, flat = {}, {}, {a}, {}
  for i = 30, 1, -1 do down[i] = (down[i + 1] or a) + i end
  for i = 1, 41, 2 do odd[i] = c * i end
  ends[40] = b
  for i = 2, 39 do ends[i] = ends[i - 1] + 1 end
  for i = 1, 20 do for j = 1, 20 do flat[(i - 1) * 20 + j] = i * a + j end end
  return down[1] + odd[21] + ends[39] + #ends + flat[b + 77] + #flat]])
case("lists trade places", [[local u, w = {}, {}
  for i = 1, 30 do u[i], w[i] = i * a, 0 end
  for _ = 1, 25 do
    for i = 2, #u - 1 do w[i] = (u[i - 1] + u[i + 1]) / 2 + c end
    u, w = w, u
  end
  return u[7] - w[9] ]])
case("a histogram and a sieve", [[local bins, marked, s = {}, {}, 0
  for i = 1, 40 do bins[i], marked[i] = 0, false end
  for i = 1, 300 do local k = math.floor(i * c) % 40 + 1; bins[k] = bins[k] + 1; marked[k] = k > b end
  for i = 1, 40 do if marked[i] then s = s + bins[i] * i end end
  return s]])
case("sorting", [[local v = {}
  for i = 1, 25 do v[i] = (i * c) % 1 end
  for i = 2, #v do
    local key, j = v[i], i - 1
    while j > 0 and v[j] > key do v[j + 1] = v[j]; j = j - 1 end
    v[j + 1] = key
  end
  local w, r = {a, b, c, 0.3}, {{key = a, n = 1}, {key = c, n = 2}, {key = 0.1, n = 3}}
  table.sort(w)
  table.sort(r, function(p, q) return p.key > q.key end)
  return v[3] + v[20] * 10 + w[2] * 100 + r[1].n * 1000]])
case("nested local tables", [[local m, s = {}, 0
  for i = 1, 20 do m[i] = {}; for j = 1, 20 do m[i][j] = a * i + j end end
  for i = 1, 20 do for j = 1, i do s = s + m[i][j] * m[j][i] end end
  return s + m[b + 5][2] ]])
for _, n in ipairs {2, 40} do
  case("RK4 with " .. n .. " unknowns", "local n = " .. n .. [[

    local function slope(y, k)
      local d = {}
      for i = 1, #y do d[i] = k * y[i % #y + 1] - y[i] end
      return d
    end
    local function moved(y, h, d)
      local z = {}
      for i, v in ipairs(y) do z[i] = v + h * d[i] end
      return z
    end
    ---
    local start, h = {}, 0.01
    for i = 1, n do start[i] = i end
    local y = start
    for _ = 1, 30 do
      local k1 = slope(y, a)
      local k2 = slope(moved(y, h / 2, k1), a)
      local k3 = slope(moved(y, h / 2, k2), a)
      local k4 = slope(moved(y, h, k3), a)
      y = moved(moved(moved(moved(y, h / 6, k1), h / 3, k2), h / 3, k3), h / 6, k4)
    end
    return y[1] + start[2] ]])
end

case("captured rows", [[local rows = {}
  for i = 1, 3000 do rows[i] = {i, x = i % 3 == 0 and i or i / 7, kind = i % 2 == 0 and "even" or "odd"} end
  rows[17].weight = 2
  ---
  local s, last = 0, nil
  for _, row in pairs(rows) do
    if row.kind == "odd" then s = s + (row.weight or 1) * (row[1] - a * row.x) end
    if last then s = s + last.x // 2 end
    last = row
  end
  return s]])
case("ragged and 0-based data", [[local m, fs = {[0] = {5}}, {math.sin, function(x) return 2 * x end}
  for i = 1, 30 do m[i] = {}; for j = 1, i % 7 do m[i][j] = i + j / 2 end end
  ---
  local s = 0
  for i = 0, #m do for j = 1, #m[i] do s = s + m[i][j] * a end end
  for i = 1, 30 do for _, v in ipairs(m[i]) do s = s + v end end
  return s + (m[b] and m[b][2] or -1) + fs[b % 2 + 1](c) + (m[a] and 1 or 0)]])
case("captured records", [[weights = {x = 1, y = 2, z = 4}
  ---
  local p, s = {x = a, y = b, z = 1}, 0
  for name, weight in pairs(weights) do s = s + weight * p[name] end
  return s]])
case("captured arrays", [[local m = gpuopt.random({40, 3}, {seed = 2})
  ---
  local s = #m + m:get(b + 5)
  for i = 1, m.shape[1] do s = s + m:get(i, 1) * a - m:get(i, b % 3 + 1) end
  return s]])
case("errors on some paths", [[assert(a > -3, ("a is %g"):format(a))
  if b == 0 then local why = "b is " .. tostring(b); error(why) end
  if c > 2.9 then error(os.date()) end
  return ({1, 2, 3, 4, 5, 6})[math.abs(b)] + 7 // (b - 1 | 0)]])

local points = check.points(200)

t.case("a point that Lua refuses raises Lua's error", function()
  for source, pattern in pairs {
    ["local v = {1, 2}\nreturn v[b] + a"] = "case:2: attempt to perform arithmetic on a nil value",
    ["return 1 // math.floor(b)"] = "case:1: attempt to .*",
    ["return a | 1"] = "case:1: number.* has no integer representation",
    ["if a == 1 then error('at ' .. a) end return a"] = "case:1: at 1.0",
    ["return undefined(a)"] = "case:1: attempt to call a nil value",
  } do
    t.match(tostring(select(2, pcall(check.map, check.load(source), points))), pattern)
  end
end)

t.case("captured values are read at each call", function()
  local scale, data = 2, {1, 2, 3}
  local function fn(a, b) return scale * a + data[b % 3 + 1] end
  for _, change in ipairs {3, 0.5} do
    scale, data[2] = change, -change
    local got = check.map(fn, points)
    for i, a in ipairs(points[1]) do t.equal(got[i], fn(a, points[2][i])) end
  end
end)

t.case("refusals name their line", function()
  for source, pattern in pairs {
    ["local x = a\nreturn x + math.random()"] = "case:2: it calls math.random",
    ["local n = 0\n---\nn = n + 1; return a"] = "case:3: it assigns to the captured variable 'n'",
    ["local log = {}\n---\ntable.insert(log, a); return a"] = "case:3: it assigns to .* captured table",
    ["total = a; return a"] = "case:1: it assigns to a global",
    ["print(a); return a"] = "case:1: it calls print",
    ["local p = setmetatable({}, {__index = os.clock})\n---\nreturn p.x"] = "case:3: .* metatable",
    ["local p = setmetatable({}, {__add = os.clock})\n---\nreturn p + a"] = "case:3: .* metatable",
    ["local function f(x) return x < 1 and x or f(x / 2) end\nreturn f(a)"] = "case:1: .* recursion",
    ["return '1' + a"] = "case:1: it does arithmetic on a string",
    ["return #{a, nil, b}"] = "case:1: .* holes",
    ["local v = {}\nfor i = 1, 1e6 do v[i] = {a} end\nreturn #v"] = "case:2: .* local table",
    ["local v = {}\nwhile true do v = {v} end"] = "case:2: this loop",
    ["local v = {}\nfor i = 1, 1e5 do v[i] = a end\nreturn v[9]"] = "case:1: a list .* too long",
  } do
    t.fails("unsupported", pattern, check.map, check.load(source), points)
  end
end)

t.case("a loop without an exit ends in an error", function()
  local function objective()
    local i = 0
    while i >= 0 do i = (i + 1) % 5 end
    return i
  end
  t.fails("invalid", "1000", gpuopt.de.minimize, {objective = objective, bounds = {{0, 1}}, max_steps = 1000})
end)

t.case("each function has its own argument table, which it may change", function()
  local function objective(x)
    for i = 1, #x do x[i] = x[i] - i end
    x[#x + 1] = 1
    local s = 0
    for _, v in ipairs(x) do s = s + v * v end
    return s
  end
  for _, n in ipairs {3, 1000} do
    local bounds = {}
    for i = 1, n do bounds[i] = {i + 1, i + 2} end
    local result = gpuopt.de.minimize {objective = objective, constraints = function(x) return 2 - x[1] end,
      bounds = bounds, population = 20, max_evaluations = 100, compile = "require"}
    assert(result.compiled and result.feasible)
    t.near(result.value, objective(table.move(result.x, 1, n, 1, {})), 1e-9)
  end
end)

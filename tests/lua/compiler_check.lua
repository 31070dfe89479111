-- Compares a function's compiled form with Lua itself, through gpuopt.map.
local gpuopt, t = require "gpuopt", require "harness"

local check = {}

---Loads the body of a function of a, b and c. What precedes a line of "---" runs once, and is captured.
function check.load(source)
  local setup, body = source:match "^(.-)\n%s*%-%-%-(\n.*)$"
  local text = ("%s\nreturn function(a, b, c) %s end"):format(setup or "", body or source)
  local environment = setmetatable({gpuopt = gpuopt}, {__index = _G})
  return assert(load(setup and text or text:sub(2), "=case", "t", environment))()
end

---Three columns of inputs: eighths, whole numbers and general floats, of both signs.
function check.points(count)
  local columns = {{}, {}, {}}
  for i = 1, count do
    columns[1][i] = (i * 37 % 65 - 32) / 8
    columns[2][i] = i * 5 % 11 - 4.0
    columns[3][i] = 3 * math.sin(i)
  end
  return columns
end

---Maps the function, which must compile. Gives the results, and how often Lua itself ran it.
function check.map(fn, columns)
  local a, b, c = gpuopt.array(columns[1]), gpuopt.array(columns[2]), gpuopt.array(columns[3])
  local calls = 0
  debug.sethook(function()
    if debug.getinfo(2, "f").func == fn then calls = calls + 1 end
  end, "c")
  local succeeded, result = pcall(gpuopt.map, fn, a, b, c, {compile = "require", exec = t.device})
  debug.sethook()
  if not succeeded then error(result, 0) end
  return result:totable(), calls
end

local function same(got, want, tolerance)
  if got == want then return 1 / got == 1 / want end
  return got ~= got and want ~= want or math.abs(got - want) <= tolerance * (1 + math.abs(want))
end

---Expects Lua's results on all points where it has some. Gives the share of those that Lua had to run, which
---counts the few on which the compiler checks itself.
function check.agrees(source, count, tolerance)
  local fn, all = check.load(source), check.points(count)
  local columns, expected = {{}, {}, {}}, {}
  for i = 1, count do
    local succeeded, result = pcall(fn, all[1][i], all[2][i], all[3][i])
    if succeeded and math.type(result) then
      expected[#expected + 1] = result * 1.0
      for k = 1, 3 do columns[k][#expected] = all[k][i] end
    end
  end
  if #expected == 0 then return 1, 0 end
  local succeeded, got, calls = pcall(check.map, fn, columns)
  if not succeeded then error(("%s\nin: %s"):format(got, source), 0) end
  for i, want in ipairs(expected) do
    if not same(got[i], want, tolerance) then
      error(("at (%s, %s, %.17g) it gives %.17g, and Lua %.17g, in: %s"):format(columns[1][i], columns[2][i],
        columns[3][i], got[i], want, source), 0)
    end
  end
  return calls / #expected, #expected
end

---A case that must run compiled on nearly all points. The tolerance allows for vectorised mathematics.
function check.case(name, source)
  t.case(name, function()
    local share, points = check.agrees(source, 200, 1e-11)
    assert(points >= 50, "Lua has results on too few points")
    assert(share < 0.25, ("Lua ran %.0f%% of the points"):format(100 * share))
  end)
end

return check

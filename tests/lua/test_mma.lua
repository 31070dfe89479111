-- gpuopt.mma, against published optima and closed forms.
local gpuopt, t = require "gpuopt", require "harness"

---`functions(x)` gives f, df, g and dg as numbers and tables. Gives the last x, f and g.
local function solve(start, options, steps, functions)
  local x = gpuopt.array(start, {dtype = options.dtype})
  local mma <close> = gpuopt.mma {
    x = x, lower = options.lower, upper = options.upper, constraints = options.constraints,
    move = options.move,
  }
  for _ = 1, steps do mma:step(x, functions(x:totable())) end
  local f, _, g = functions(x:totable())
  return x:totable(), f, g
end

local function cantilever(x)
  local f, df, g, dg = 0, {}, -1, {}
  for i, weight in ipairs {61, 37, 19, 7, 1} do
    f, df[i] = f + 0.0624 * x[i], 0.0624
    g, dg[i] = g + weight / x[i] ^ 3, -3 * weight / x[i] ^ 4
  end
  return f, df, {g}, {dg}
end

local function truss(x)
  local area, span = x[1], x[2]
  local length, g, dg = math.sqrt(1 + span ^ 2), {}, {}
  for i, sign in ipairs {1, -1} do
    local stress = 0.124 * length * (8 + sign / span) / area
    g[i] = stress - 1
    dg[i] = {-stress / area, stress * span / length ^ 2 - 0.124 * length * sign / (area * span ^ 2)}
  end
  return area * length, {length, area * span / length}, g, dg
end

local function squared_distance(x, centre)
  local sum, gradient = 0, {}
  for i = 1, #x do sum, gradient[i] = sum + (x[i] - centre[i]) ^ 2, 2 * (x[i] - centre[i]) end
  return sum, gradient
end

local function toy(x)
  local f, df = squared_distance(x, {0, 0, 0})
  local first, d_first = squared_distance(x, {5, 2, 1})
  local second, d_second = squared_distance(x, {3, 4, 3})
  return f, df, {first - 9, second - 9}, {d_first, d_second}
end

local TOY = {lower = 0, upper = 5, constraints = 2, move = 1}

-- The cantilever's optimum has a closed form. Other tolerances are half a unit in the last published digit.
local roots = gpuopt.array {61, 37, 19, 7, 1} ^ 0.25
for _, dtype in ipairs {"f64", "f32"} do
  t.case("Svanberg's cantilever, two-bar truss and toy problem in " .. dtype, function()
    local x, f, g = solve({5, 5, 5, 5, 5}, {lower = 1, upper = 10, dtype = dtype}, 30, cantilever)
    t.near(x, roots * roots:sum() ^ (1 / 3), 1e-5)
    t.near(f, 1.340, 5e-4)
    t.near(g, {0}, 1e-6)
    x, f, g = solve({1.5, 0.5}, {lower = {0.2, 0.1}, upper = {4, 1.6}, constraints = 2, dtype = dtype}, 30,
      truss)
    t.near({x, f}, {{1.41, 0.38}, 1.51}, 5e-3)
    assert(math.abs(g[1]) < 1e-6 and g[2] < 0)
    x, f, g = solve({4, 3, 2}, {lower = 0, upper = 5, constraints = 2, dtype = dtype}, 20, toy)
    t.near(x, {2.0175, 1.7800, 1.2375}, 5e-5)
    t.near(f, 8.770, 5e-4)
    t.near(g, {0, 0}, 1e-5)
  end)
end

t.case("steps do not depend on the units of f or g", function()
  local function times(factor, list) return gpuopt.array(list) * factor end
  for _, unit in ipairs {1e-100, 1e12} do
    t.near(solve({4, 3, 2}, TOY, 3, function(x)
      local f, df, g, dg = toy(x)
      return f * unit, times(unit, df), {g[1] / unit, g[2] * 7}, {times(1 / unit, dg[1]), times(7, dg[2])}
    end), solve({4, 3, 2}, TOY, 3, toy), 1e-9)
  end
end)

t.case("without constraints it finds the minimum, within the bounds and past fixed variables", function()
  local options = {lower = {-1, -1, 0.25}, upper = {1, 1, 0.25}, constraints = 0}
  local x = solve({0.9, 0, 0.25}, options, 80, function(at)
    local f, df = squared_distance(at, {-0.3, 2, 0})
    return f, df, {}, {}
  end)
  t.near(x[1], -0.3, 1e-5)
  t.equal({x[2], x[3]}, {1, 0.25})
end)

t.case("a constraint out of reach is approached at the move limit", function()
  local x = gpuopt.array {1, 1}
  local mma = gpuopt.mma {x = x, move = 0.125}
  t.equal({mma:step(x, 0, {-1, -5}, {1e300}, {{1, 1}}), x}, {0.125, {0.875, 0.875}})
  t.near(solve({1, 1}, {}, 9, function(at) return 0, {-1, -5}, {at[1] + at[2] + 1}, {{1, 1}} end), {0, 0}, 0)
end)

t.case("repeated, constant and contradictory constraints do no harm", function()
  t.near(solve({4, 3, 2}, {lower = 0, upper = 5, constraints = 5}, 20, function(x)
    local f, df, g, dg = toy(x)
    return f, df, {g[1], g[2], g[1], g[2] - 1e-3, 1}, {dg[1], dg[2], dg[1], dg[2], {0, 0, 0}}
  end), {2.0175, 1.7800, 1.2375}, 5e-5)
  local x = solve({1}, {constraints = 2}, 20, function(at)
    return 0, {0}, {at[1] - 0.4, 0.6 - at[1]}, {{1}, {-1}}
  end)
  assert(x[1] >= 0.4 and x[1] <= 0.6)
end)

-- A linear function lies below its approximation, so a step from a feasible point must stay feasible.
t.case("badly scaled linear programs stay feasible and improve", function()
  local function random(seed) return gpuopt.random(12, {seed = seed}) end
  for trial = 1, 4 do
    local function slopes(k) return (random(100 * trial + k) - 0.5) * 10 ^ (10 * random(900 * trial + k)) end
    local x, df, dg = random(trial), slopes(0), {}
    for k = 1, 6 do dg[k] = slopes(k) end
    local start, mma = x:copy(), gpuopt.mma {x = x, constraints = #dg, move = 1}
    for _ = 1, 10 do
      local g = {}
      for k, row in ipairs(dg) do
        g[k] = row:dot(x - start)
        assert(g[k] <= 1e-10 * row:norm())
      end
      mma:step(x, 0, df, g, dg)
    end
    assert(df:dot(x - start) < 0)
  end
end)

-- The least sum of w^2 / x over a region of given mean has x in proportion to w.
t.case("fields reach a closed form, with one constraint and with two", function()
  for _, dtype in ipairs {"f64", "f32"} do
    local grid = gpuopt.grid {cells = dtype == "f64" and {6, 7} or {5, 3, 4}, dtype = dtype}
    local w = grid:field(function(x, y) return 4 + x + y end)
    local left = grid:field(function(x) return x < 2 and 1 or 0 end)
    for _, regions in ipairs {{grid:field(1)}, {left, 1 - left}} do
      local x, best = grid:field(0.9), grid:field(0)
      local mma = gpuopt.mma {x = x, lower = 0.01, constraints = #regions}
      for _ = 1, 25 do
        local g = {}
        for i, region in ipairs(regions) do g[i] = x:dot(region) - 0.25 * i * region:sum() end
        mma:step(x, 0, -(w / x) ^ 2, g, regions)
      end
      for i, region in ipairs(regions) do
        best = best + w * region * (0.25 * i * region:sum() / w:dot(region))
      end
      t.near(x, best, 1e-4)
    end
  end
end)

t.case("one array like x is all that it keeps, and all that another needs to go on", function()
  local large = gpuopt.full(100000, 0.5, {dtype = "f32"})
  local before = t.live_bytes()
  local kept = gpuopt.mma {x = large}
  kept:step(large, 0, large, {0}, {large})
  assert(t.live_bytes() - before < 4.1 * #large)
  kept:free()
  t.equal(t.live_bytes(), before)

  local x = gpuopt.array {4, 3, 2}
  local first = gpuopt.mma {x = x, upper = 5, constraints = 2}
  for _ = 1, 3 do first:step(x, toy(x:totable())) end
  local y = x:copy()
  local second = gpuopt.mma {x = y, upper = 5, constraints = 2, asymptotes = first.asymptotes}
  t.equal({second:step(y, toy(y:totable())), y}, {first:step(x, toy(x:totable())), x})
end)

t.case("bad input is refused, and changes nothing", function()
  local x, d = gpuopt.array {0.5, 0.5}, {1, 1}
  t.fails("invalid", "x is empty", gpuopt.mma, {x = gpuopt.zeros(0)})
  t.fails("invalid", "move is 0", gpuopt.mma, {x = x, move = 0})
  t.fails("invalid", "constraints is 17; .* 0 to 16", gpuopt.mma, {x = x, constraints = 17})
  t.fails("invalid", "upper is inf", gpuopt.mma, {x = x, upper = math.huge})
  t.fails("invalid", "1 of the variables have bad bounds", gpuopt.mma, {x = x, lower = {0, 2}})
  t.fails("invalid", "finite in f32", gpuopt.mma, {x = x:astype "f32", upper = 1e100})
  t.fails("invalid", "lower equals upper", gpuopt.mma, {x = x, lower = 1})
  t.fails("invalid", "lower has shape 3", gpuopt.mma, {x = x, lower = {0, 0, 0}})
  local mma = gpuopt.mma {x = x}
  local function refuses(pattern, ...) t.fails("invalid", pattern, mma.step, mma, ...) end
  refuses("x has shape 1", gpuopt.array {0}, 0, d, {0}, {d})
  refuses("outside the bounds", x + 1, 0, d, {0}, {d})
  refuses("g is 0; it must be a list", x, 0, d, 0, {d})
  refuses("g has 1 entries and dg has 2", x, 0, d, {0}, {d, d})
  refuses("made with constraints = 1", x, 0, d, {0, 0}, {d, d})
  refuses("g%[1%] is inf", x, 0, d, {math.huge}, {d})
  refuses("df has an entry that is NaN", x, 0, {0 / 0, 1}, {0}, {d})
  refuses("dg%[1%] has shape 3", x, 0, d, {0}, {{1, 1, 1}})
  t.fails("numerical", "df overflows", mma.step, mma, x, 0, {1e308, 1e308}, {0}, {d})
  t.equal({x, mma.asymptotes}, {{0.5, 0.5}, {0, 0}})
  mma = gpuopt.mma {x = x, asymptotes = {0, 100}}
  refuses("asymptotes has an entry", x, 0, d, {0}, {d})
  if gpuopt.ranks == 1 then return end
  local field = gpuopt.grid {cells = {4, 4}}:field(0.5)
  mma = gpuopt.mma {x = field}
  refuses("g differs between ranks", field, 0, field, {gpuopt.rank}, {field})
end)

-- Draws the pictures that check_pictures.py looks at.
local gpuopt = require "gpuopt"

local function draw(name, density, options)
  gpuopt.io.write_png(name .. ".png", density, options)
end

local sheet = gpuopt.grid{cells = {4, 3}, size = {2, 3}}
draw("ramp", sheet:field(function(x, y) return x / 8 + y / 4 end), {width = 40})
draw("plain", gpuopt.array{{0, 0.2}, {0.4, 0.6}, {0.8, 1}}, {width = 3})
draw("averaged", gpuopt.grid{cells = {601, 403}}:field(function(x, y) return (x * y // 1) % 5 / 4 end),
     {width = 37})
draw("tall", gpuopt.grid{cells = {1, 4096}}:field(1))

-- A ball, off centre along every axis, on cells that are not cubes. The density is 0.5 at radius 0.3.
local function ball(x, y, z)
  return 0.8 - math.sqrt((x - 1.5) ^ 2 + (y - 0.6) ^ 2 + (z - 0.62) ^ 2)
end
local box = gpuopt.grid{cells = {40, 30, 24}, size = {2, 1, 1}}
local density = box:field(ball)
draw("ball", density, {width = 240, azimuth = -60, elevation = 25})
draw("small_ball", density, {width = 240, azimuth = 140, elevation = -30, level = 0.6})
draw("solid", box:field(1), {width = 120})
draw("empty", box:field(0.3), {width = 120})

-- The same bar from a plain array, and from a grid too long to be drawn without averaging.
local options = {width = 200, azimuth = -90, elevation = 0}
draw("bar", gpuopt.grid{cells = {30, 3, 3}}:field(function(x) return x < 10 and 1 or 0 end):gather(), options)
local long = gpuopt.grid{cells = {5001, 2, 3}, size = {30, 3, 3}}
draw("long_bar", long:field(function(x) return x < 10 and 1 or 0 end), options)
local high = gpuopt.grid{cells = {2, 3, 5001}, size = {15, 3, 10}}
draw("high_bar", high:field(function(_, _, z) return z < 10 / 3 and 1 or 0 end), options)

-- Rods of one cell, half a pixel thick, at every place in a brick of the view's storage.
local rods = gpuopt.grid{cells = {376, 20, 40}}:field(function(x, y)
  return x // 1 % 41 == 20 and y // 1 == x // 41 + 5 and 1 or 0
end)
draw("rods", rods, options)

-- A wall of one cell is whole, however little it is above the level, and whatever the units.
local cube = gpuopt.grid{cells = {20, 20, 20}, dtype = "f64"}
for i, case in ipairs {{0, 1, 0.5}, {0, 0.52, 0.5}, {0, 0.5, 0.5}, {0, 1, 1}, {0, 1e-50, 5e-51},
                       {0, 1e20, 5e19}, {1e8, 1e8 + 1, 1e8 + 0.5}, {-1e-50, 1e-50, 0}} do
  local void, solid, level = table.unpack(case)
  local wall = cube:field(function(_, y) return y == 10.5 and solid or void end)
  draw("wall" .. i, wall, {width = 160, level = level})
end
for _, dtype in ipairs {"f32", "f64"} do
  local merged = gpuopt.grid{cells = {7, 7, 3001}, size = {2, 1, 1}, dtype = dtype}
  draw("at_level_" .. dtype, merged:field(0.7), {width = 120, level = 0.7})
end

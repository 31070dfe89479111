-- Regions, domains and moments.
local gpuopt, t = require "gpuopt", require "harness"

t.case("a function selects its cells, in stretches of any length", function()
  local grid = gpuopt.grid {cells = {701, 300}}
  local function inside(x, y) return x // (y // 1 % 100 + 1) % 2 == 1 or y > 280 end
  local problem = gpuopt.topopt.problem {
    grid = grid,
    supports = {{where = {x = 0}}},
    loads = {{where = {x = 701}, force = {0, -1}}},
    passive = {{where = inside, value = 1}},
  }
  local expected = grid:field(function(x, y) return inside(x, y) and 1 or 0 end)
  t.near(problem:set_passive(grid:field(0)), expected, 0)
end)

local box = gpuopt.grid {cells = {13, 9, 7}, size = {2.6, 0.9, 2.1}, origin = {-1, 5, 0}, dtype = "f64"}
local sheet = gpuopt.grid {cells = {12, 8}, dtype = "f64"}

local function posed(grid, changes)
  local corner, force = grid.origin[1], #grid.cells == 2 and {0, 1} or {0, 1, 0}
  local options = {grid = grid, supports = {{where = {x = corner}}}, loads = {{where = {}, force = force}}}
  for key, value in pairs(changes) do options[key] = value end
  return gpuopt.topopt.problem(options)
end

local function cells_of(grid, where)
  return posed(grid, {passive = {{where = where, value = 1}}}):set_passive(grid:field(0))
end

local function forces_of(grid, load, domain)
  return posed(grid, {loads = {load}, domain = domain}):rhs(grid:field(1)):totable()
end

-- Calls visit(position, force) for each node.
local function each_node(grid, forces, visit)
  for n, force in ipairs(forces) do
    local index, position = n - 1, {0, 0, 0}
    for axis, cells in ipairs(grid.cells) do
      position[axis] = grid.origin[axis] + index % (cells + 1) * grid.spacing[axis]
      index = index // (cells + 1)
    end
    visit(position, {force[1], force[2], force[3] or 0})
  end
end

t.case("spheres and cylinders select what their formulas do", function()
  local function near(a, b, radius, capped)
    return function(...)
      local p, along, length, squared = {...}, 0, 0, 0
      for c = 1, 3 do along, length = along + (p[c] - a[c]) * (b[c] - a[c]), length + (b[c] - a[c])^2 end
      along = capped and along / length or 0
      for c = 1, 3 do squared = squared + (p[c] - a[c] - along * (b[c] - a[c]))^2 end
      return along >= 0 and along <= 1 and squared <= radius^2 + 1e-12 -- a centre lies on the sphere
    end
  end
  local from = {0.03, 5.41, 0.97}
  local shapes = {{{sphere = {center = from, radius = 0.77}}, near(from, from, 0.77)}}
  local ends = {{1.33, 5.41, 0.97}, {0.03, 9, 0.97}, {0.03, 5.41, -1}, {-0.9, 5.1, 2}, {3, 5.9, 0.2}}
  for _, to in ipairs(ends) do
    shapes[#shapes + 1] = {{cylinder = {from = from, to = to, radius = 0.43}}, near(from, to, 0.43, true)}
  end
  for _, shape in ipairs(shapes) do
    t.near(cells_of(box, shape[1]), cells_of(box, shape[2]), 0)
    t.near(forces_of(box, {where = shape[1], force = {1, 2, 3}}),
      forces_of(box, {where = shape[2], force = {1, 2, 3}}), 0)
  end
  local count = 0 -- the lattice points of a closed disc of radius 3
  each_node(sheet, forces_of(sheet, {where = {sphere = {center = {6, 4}, radius = 3}}, force = {1, 0}}),
    function(_, force) count = count + (force[1] > 0 and 1 or 0) end)
  t.equal(count, 29)
end)

t.case("a mask selects its cells, or their corners", function()
  local mask = box:field(function(x, y, z)
    return (x > 0.6 or x > 0 and x < 0.2) and y > 5.5 and z > 0.6 and 0.5 or 0.4
  end)
  local function corner(x, y, z) return (x > 0.59 or x > -0.01 and x < 0.21) and y > 5.49 and z > 0.59 end
  t.near(cells_of(box, mask), cells_of(box, corner), 0)
  t.near(forces_of(box, {where = mask, force = {1, 2, 3}}),
    forces_of(box, {where = corner, force = {1, 2, 3}}), 0)
  t.near(forces_of(sheet, {where = sheet:field(1), force = {1, 2}}),
    forces_of(sheet, {where = function() return true end, force = {1, 2}}), 0)
end)

t.case("a moment has its size and no resultant", function()
  for _, case in ipairs {
    {box, {x = 1.6}, {3, -2, 5}}, {box, {x = 1.6, z = 0}, {3, 0, 5}}, {sheet, {x = 12}, 7},
    {box, {cylinder = {from = {0, 5, 0}, to = {1, 6, 2}, radius = 0.5}}, {-1, 4, 2}},
    {box, function(x, y, z) return math.abs(x - 2 * (y - 5)) < 1e-9 and z == 0 end, {1, -2, 3}},
  } do
    local grid, moment, sums = case[1], case[3], {0, 0, 0, 0, 0, 0}
    each_node(grid, forces_of(grid, {where = case[2], moment = moment}), function(p, f)
      for c = 1, 3 do
        local a, b = c % 3 + 1, (c + 1) % 3 + 1
        sums[c], sums[c + 3] = sums[c] + p[a] * f[b] - p[b] * f[a], sums[c + 3] + f[c]
      end
    end)
    if grid == sheet then moment = {0, 0, moment} end
    t.near(sums, {moment[1], moment[2], moment[3], 0, 0, 0}, 1e-11)
  end
end)

t.case("a domain voids the cells outside, and keeps loads off them", function()
  local domain = sheet:field(function(_, y) return y < 5 and 1 or 0 end)
  local problem = posed(sheet, {domain = domain, passive = {{where = {x = {11, 12}}, value = 1}}})
  t.equal(problem.domain_cells, 60)
  t.near(problem:set_passive(sheet:field(0.5)),
    sheet:field(function(x, y) return y > 5 and 0 or x > 11 and 1 or 0.5 end), 0)
  t.near(forces_of(sheet, {where = function(x) return x == 12 end, force = {0, 1}}, domain),
    forces_of(sheet, {where = function(x, y) return x == 12 and y <= 5 end, force = {0, 1}}), 0)
  t.fails("invalid", "loads%[1%].*domain", forces_of, sheet, {where = {y = 8}, force = {0, 1}}, domain)
  t.fails("invalid", "supports%[1%].*domain", posed, sheet, {domain = domain, supports = {{where = {y = 8}}}})
end)

t.case("a box's load is a uniform traction on the domain", function()
  t.near(forces_of(sheet, {where = {x = 12}, force = {1, 2}}, {y = {2, 5}}),
    forces_of(sheet, {where = {x = 12, y = {2, 5}}, force = {1, 2}}), 1e-15)
  for _, x in ipairs {1, {0.2, 1}} do
    t.near(forces_of(box, {where = {x = x}, force = {1, 2, 3}}, {y = {5.2, 5.9}, z = {0, 0.9}}),
      forces_of(box, {where = {x = x, y = {5.2, 5.9}, z = {0, 0.9}}, force = {1, 2, 3}}), 1e-15)
  end
end)

t.case("the void around a domain neither stiffens nor holds it", function()
  local function solved(cells, changes)
    local grid = gpuopt.grid {cells = cells, dtype = "f64"}
    changes.loads = {{where = {x = 30, y = {0, 3}}, force = {0, 1}}}
    return posed(grid, changes):solve(grid:field(1))
  end
  local alone, roomy = solved({30, 3}, {}), solved({30, 20}, {domain = {y = {0, 3}}})
  t.near(roomy:energy() / alone:energy(), 1, 5e-3)
  t.near(alone:void_share(), 1e-3, 1e-12) -- xmin is a share of solid's modulus too
  assert(solved({30, 20}, {domain = {y = {0, 3}}, xmin = 1e-3}):void_share() > 0.1)
  t.fails("invalid", "rotation", solved, {30, 20},
    {domain = {y = {0, 3}}, supports = {{where = {x = 0, y = {3, 9}}}}})
end)

t.case("volume fractions count only the domain", function()
  for _, optimizer in ipairs {"oc", "mma"} do
    local result = gpuopt.topopt.minimize {problem = posed(sheet, {domain = {y = {0, 5}}}),
      volume_fraction = 0.7, optimizer = optimizer, max_iterations = 8}
    t.near(result.volume, result.density:sum() / 60, 1e-12)
    t.near(result.volume, 0.7, 0.01)
  end
end)

t.case("bad regions and moments are refused by name", function()
  t.fails("invalid", "radius", cells_of, sheet, {sphere = {center = {1, 1}, radius = -1}})
  t.fails("invalid", "holds no", cells_of, sheet, {sphere = {center = {99, 1}, radius = 1}})
  t.fails("invalid", "center", cells_of, box, {sphere = {center = {1, 1}, radius = 1}})
  t.fails("invalid", "same point", cells_of, sheet, {cylinder = {from = {1, 1}, to = {1, 1}, radius = 1}})
  t.fails("invalid", "mixes", cells_of, sheet, {x = 1, sphere = {center = {1, 1}, radius = 1}})
  t.fails("invalid", "below 0.5", cells_of, sheet, sheet:field(0))
  t.fails("invalid", "NaN", cells_of, sheet, sheet:field(function(_, y) return y > 7 and 0 / 0 or 1 end))
  t.fails("invalid", "where", cells_of, sheet, box:field(1))
  t.fails("invalid", "one node", forces_of, sheet, {where = {x = 12, y = 0}, moment = 1})
  t.fails("invalid", "line", forces_of, box, {where = {x = 1.6, z = 0}, moment = {0, 1, 0}})
  t.fails("invalid", "three numbers", forces_of, box, {where = {x = 1.6}, moment = 1})
end)

t.case("a region's function cannot free a mask under the call", function()
  local mask = sheet:field(1)
  local function freeing() mask:free() return true end
  local succeeded, why = pcall(posed, sheet, {compile = false, loads = {{where = freeing, force = {0, 1}}},
    passive = {{where = mask, value = 1}}})
  if succeeded then t.equal(why:set_passive(sheet:field(0)):sum(), 96) else t.equal(why.kind, "invalid") end
end)

t.case("a load that only void would carry is refused by name", function()
  local function split(x) return x < 5 or x > 7 end
  local near, far = {where = {x = 5}, force = {0, 1}}, {where = {x = 12}, force = {0, 1}}
  posed(sheet, {domain = split, loads = {near}})
  posed(sheet, {domain = split, loads = {near, far}, supports = {{where = {x = 0}}, {where = {x = 7}}}})
  posed(sheet, {domain = split, loads = {{where = {x = {3, 7}}, force = {0, 1}}}}) -- no traction at x = 7
  t.fails("invalid", "loads%[2%] acts at %(12, 0%) on a piece that no support", posed, sheet,
    {domain = split, loads = {near, far}})
  t.fails("invalid", "loads%[1%] acts at %(7, 8%)", posed, sheet,
    {domain = split, loads = {{where = {y = 8}, force = {0, 1}}}})
  t.fails("invalid", "loads%[1%].*piece.*load_cases%[2%]", posed, sheet,
    {domain = split, loads = {}, load_cases = {{loads = {near}}, {loads = {{where = {x = 12}, moment = 1}}}}})
  t.fails("invalid", "loads%[2%] acts only on void", posed, sheet,
    {domain = split, loads = {near, far}, passive = {{where = {x = {11, 12}}, value = 0}}})
  t.fails("invalid", "piece", posed, sheet, -- two blocks that share a corner
    {domain = function(x, y) return (x < 6) == (y < 4) end, loads = {far}})
end)

t.case("pieces are those of a flood fill", function()
  local seed, outcomes = 1, {[true] = 0, [false] = 0}
  local function random(n)
    seed = seed * 48271 % 2147483647
    return seed % n
  end
  for _, cells in ipairs {{5, 6}, {1, 7}, {4, 3, 4}, {3, 1, 5}, {1, 3, 4}, {2, 2, 6}} do
    local grid = gpuopt.grid {cells = cells}
    local function key(x, y, z) return x + 10 * y + 100 * z end
    for _ = 1, 25 do
      local solid, filled, inside, change = {}, {}, true, 2 + random(6)
      local function fill(at)
        if not solid[at] or filled[at] then return end
        filled[at] = true
        for _, step in ipairs {1, -1, 10, -10, 100, -100} do fill(at + step) end
      end
      for n = 0, cells[1] * cells[2] * (cells[3] or 1) - 1 do -- stretches that wrap around rows and planes
        solid[key(n % cells[1], n // cells[1] % cells[2], n // (cells[1] * cells[2]))] = inside
        if random(change) == 0 then inside = not inside end
      end
      local function cell_at(x, y, z) return key(x // 1, y // 1, #cells == 3 and z // 1 or 0) end
      local function around(x, y, z, set)
        local found = {}
        for c = 0, 7 do
          local at = key(x - c % 2, y - c // 2 % 2, z - c // 4)
          if set[at] then found[#found + 1] = at end
        end
        return found
      end
      for c = 0, 7 do -- the supports are the corners of the first cell
        for _, at in ipairs(around(c % 2, c // 2 % 2, c // 4, solid)) do fill(at) end
      end
      local domain = grid:field(function(x, y, z) return solid[cell_at(x, y, z)] and 1 or 0 end,
        {compile = false})
      local x, y, z = random(cells[1] + 1), random(cells[2] + 1), cells[3] and 2 + random(cells[3] - 1)
      if not z then y = math.max(y, 2) end
      if #around(x, y, z or 0, solid) > 0 then
        local options = {domain = domain, supports = {{where = {x = {0, 1}, y = {0, 1}, z = z and {0, 1}}}},
          loads = {{where = {x = x, y = y, z = z}, force = {0, 1, z}}}}
        local held = #around(x, y, z or 0, filled) > 0
        if held then posed(grid, options) else t.fails("invalid", "piece", posed, grid, options) end
        outcomes[held] = outcomes[held] + 1
      end
    end
  end
  assert(outcomes[true] > 20 and outcomes[false] > 20)
end)

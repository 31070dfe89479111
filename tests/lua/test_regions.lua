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

-- runs: cpu:1 cuda:1
-- Problems on meshes, against closed forms, voxels and finite differences.
local gpuopt, t, box = require "gpuopt", require "harness", require "mesh_support"

local EXACT = {tolerance = 1e-13}
local function some(i, j) return (i + j) % 3 == 0 end
local SHAPES = {
  quadrilaterals = {{7, 5}}, triangles = {{7, 5}, true}, ["mixed 2D cells"] = {{7, 5}, some},
  hexahedra = {{5, 4, 3}}, tetrahedra = {{5, 4, 3}, true},
}

local function pose(grid, options)
  options.grid = grid
  return gpuopt.topopt.problem(options)
end

local function wavy(x, y, z) return 0.55 + 0.4 * math.sin(3 * x + 5 * y + 7 * (z or 0)) end

t.case("a column of a node field is a node field", function()
  local mesh = box {3, 2}
  local u = pose(mesh, {supports = {{where = {x = 0}}}, gravity = {0, -1}}):solve(mesh:field(1)).u
  local sag = u:column(2)
  t.equal(sag.shape, {12, 1})
  for node = 1, 12 do t.equal(sag:get(node, 1), u:get(node, 2)) end
  t.fails("invalid", "cell and node fields do not mix", function() return sag + mesh:field(1) end)
end)

t.case("a set is found by its exact name, or else in any case", function()
  local cells, sets = box {3, 2}, {}
  for node, name in ipairs {"tip", "Z", "Tip", "a", "TIP", "tips", "ti"} do sets[name] = {nodes = {node}} end
  local mesh = gpuopt.mesh {nodes = cells.nodes, cells = cells.elements, sets = sets}
  for name, node in pairs {tip = 1, z = 2, Tip = 3, A = 4, TIP = 5, tIp = 5, Tips = 6, ti = 7} do
    local posed = pose(mesh, {supports = {{where = {y = cells.size[2]}}},
      loads = {{where = name, force = {1, 0}}}})
    t.equal(posed:rhs(mesh:field(1)):get(node, 1), 1, name)
  end
  t.fails("invalid", "no such set", pose, mesh, {supports = {{where = "zz"}}, gravity = {0, 1}})
end)

t.case("a box is checked as on voxels", function()
  local function held(where) return pose(box {3, 2}, {supports = {{where = where}}, gravity = {0, -1}}) end
  t.fails("invalid", "give the lower bound, then the upper", held, {x = {1, 0}})
  t.fails("invalid", "z, but the grid is 2D", held, {x = 0, z = 0})
end)

for name, shape in pairs(SHAPES) do
  local counts, dimension = shape[1], #shape[1]
  local mesh = box(counts, {split = shape[2], jitter = 0.2})
  local area, along = counts[2] * (counts[3] or 1), {1, 0, counts[3] and 0}

  t.case("distorted " .. name .. " pass the patch test", function()
    local supports = {{where = {x = 0}, dofs = "x"}, {where = {y = 0}, dofs = "y"},
      counts[3] and {where = {z = 0}, dofs = "z"}}
    local state = pose(mesh, {material = {E = 5, nu = 0.3}, supports = supports,
      loads = {{where = {x = counts[1]}, force = along}}}):solve(mesh:field(1), EXACT)
    local heat = pose(mesh, {physics = "heat", supports = {{where = {x = 0}, value = 2}},
      convection = {{where = {x = counts[1]}, coefficient = 1, ambient = 3}}}):solve(mesh:field(1), EXACT)
    local u, temperatures, strain = state.u:totable(), heat.u:totable(), 1 / area / 5
    for n, node in ipairs(mesh.nodes:totable()) do
      for c = 1, dimension do t.near(u[n][c], node[c] * strain * (c == 1 and 1 or -0.3), 1e-11) end
      t.near(temperatures[n][1], 2 + node[1] / (counts[1] + 1), 1e-11)
    end
    t.near({state:von_mises():min(), state:von_mises():max()}, {1 / area, 1 / area}, 1e-11)
    t.near(mesh:field(function(x) return x end):mean(), counts[1] / 2, shape[2] == true and 1e-12 or 0.01)
  end)

  t.case("gradients on " .. name .. " match finite differences", function()
    local problem = pose(mesh, {gravity = {0, -0.01, counts[3] and 0.02}, supports = {{where = {x = 0}}},
      loads = {{where = {x = counts[1], y = 0}, force = along}}})
    local rho = mesh:field(wavy)
    local function respond()
      local state = problem:solve(rho, EXACT)
      return {{state:compliance()}, {state:stress {p = 6}}}
    end
    local base, cell = respond(), #rho // 3
    rho:set(cell, rho:get(cell) + 1e-5)
    local above = respond()
    rho:set(cell, rho:get(cell) - 2e-5)
    for i, below in ipairs(respond()) do
      t.near(base[i][2]:get(cell), (above[i][1] - below[1]) / 2e-5, 1e-7 * base[i][2]:norm())
    end
  end)
end

t.case("tetrahedra among hexahedra are tetrahedra", function()
  local values = {}
  for i, split in ipairs {true, function() return true end} do
    local mesh = box({4, 3, 3}, {split = split, jitter = 0.2})
    local state = pose(mesh, {gravity = {0, 0, -0.1}, supports = {{where = {x = 0}}},
      loads = {{where = {x = 4}, force = {0, 1, 0}}, {where = {y = 0, z = 3}, force = {1, 0, 0}}}})
      :solve(mesh:field(wavy), EXACT)
    values[i] = {state.u, state:von_mises()}
  end
  t.near(values[2], values[1], 1e-9)
end)

for _, counts in ipairs {{24, 9}, {10, 6, 5}} do
  for dtype, tolerance in pairs {f64 = 1e-7, f32 = 2e-4} do
    t.case(("voxels as a mesh give the voxels' answer in %dD and %s"):format(#counts, dtype), function()
      local results = {}
      for i, grid in ipairs {gpuopt.grid {cells = counts, dtype = dtype}, box(counts, {dtype = dtype})} do
        local down, turn = {0, -1, counts[3] and 0}, counts[3] and {0, 0, 2} or 2
        local function domain(x, y) return x < 6 or y < 4 end
        local state = pose(grid, {supports = {{where = {x = 0}}}, gravity = {0.01, 0, counts[3] and 0},
          domain = domain, xmin = 1e-3, passive = {{where = {x = {2, 4}, y = {0, 2}}, value = 1}},
          loads = {{where = {x = counts[1]}, force = down, moment = turn}, {where = {x = 5}, force = down},
            {where = {x = {7, 9}, y = {1, 3}}, force = down}, {where = {x = 3, y = 0}, force = down}},
        }):solve(grid:field(wavy))
        local heat = pose(grid, {physics = "heat", source = 1, domain = domain, xmin = 1e-3,
          convection = {{where = {x = {3, 30}}, coefficient = 0.3}}}):solve(grid:field(wavy))
        results[i] = {state.u, select(2, state:compliance()), select(2, state:stress()), heat.u}
      end
      for i, want in ipairs(results[1]) do
        t.near(results[2][i]:reshape {#want}, want:reshape {#want}, tolerance * want:norm(), i)
      end
    end)
  end
end

t.case("a set serves as a region, and an unused node does no harm", function()
  local mesh = gpuopt.mesh {nodes = {{9, 9}, {0, 0}, {0, 1}, {2, 1}, {2, 0}}, cells = {{2, 3, 4, 5}},
    dtype = "f64", sets = {Wall = {nodes = {1, 2, 3}}, tip = {nodes = {4, 5}}, all = {cells = {1}}}}
  local function bar(where)
    return pose(mesh, {material = {nu = 0}, supports = {{where = "WALL"}},
      passive = {{where = "all", value = 1}}, loads = {{where = where, force = {1, 0}}}})
  end
  t.near(bar "tip":solve(mesh:field(0)):compliance(), 2, 1e-12)
  t.near(bar(function(x) return x > 1 end):solve(mesh:field(0)):compliance(), 2, 1e-12)
  t.fails("invalid", 'no such set; it has "Wall", "all", "tip"', bar, "top")
end)

t.case("bad meshes and loose pieces are refused", function()
  local nodes = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {2, 2}, {3, 2}, {2, 3}}
  local function mesh(cells) return gpuopt.mesh {nodes = nodes, cells = cells} end
  t.fails("invalid", "element 2 is inverted", mesh, {{1, 2, 3}, {2, 3, 4}})
  t.fails("invalid", "element 2 is flat", mesh, {{1, 2, 3}, {1, 4, 5}})
  t.fails("invalid", "element 1 has node 8", mesh, {{1, 2, 8}})
  t.fails("invalid", "whole numbers", mesh, {{1, 2, 2.5}})
  t.fails("invalid", "cells 5 nodes", mesh, {{1, 2, 3, 4, 5}})
  local loads = {{where = {x = 1}, force = {1, 0}}}
  t.fails("invalid", "2 pieces.-at %(2, 2%)", pose, mesh {{1, 2, 3}, {5, 6, 7}},
    {supports = {{where = {x = 0}}}, loads = loads})
  t.fails("invalid", "free: a rotation", pose, mesh {{1, 2, 3}},
    {supports = {{where = {x = 0, y = 0}}}, loads = loads})
end)

t.case("a moment acts on a part of any size", function()
  local mesh = gpuopt.mesh {nodes = {{0, 0, 0}, {1e-7, 0, 0}, {0, 1e-7, 0}, {0, 0, 1e-7}},
    cells = {{1, 2, 3, 4}}, dtype = "f64"}
  local problem = pose(mesh, {supports = {{where = {z = 0}}}, loads = {{where = {}, moment = {1e-7, 0, 0}}}})
  local reactions = problem:solve(mesh:field(1)):reactions()
  t.near(reactions:get(3, 3), -1, 1e-9) -- the only one with a lever about x
end)

t.case("loads that only void carries are found as on voxels", function()
  for _, counts in ipairs {{6, 4}, {6, 4, 2}} do
    for _, split in ipairs {false, true, function(i) return i == 0 end} do
      local mesh = box(counts, {split = split})
      local function within(domain, held)
        return pose(mesh, {domain = domain, supports = {{where = held or {x = 0}}},
          loads = {{where = {x = 6}, force = {0, 1, counts[3] and 0}}}})
      end
      within(function(x, y) return x < 3 or y > 3 end)
      t.fails("invalid", "no support touches", within, function(x) return x < 2 or x > 3 end)
      t.fails("invalid", "no support touches", within, function(x, y) return (x < 3) == (y < 2) end)
      t.fails("invalid", "free: a rotation", within, {y = {0, 2}}, {x = 0, y = {2, 4}})
    end
  end
end)

t.case("a load that misses nodes or material says so, but not of a ragged edge", function()
  local run = t.script(([[
    local gpuopt, mesh = require "gpuopt", dofile(%q)({6, 6, 6}, {split = true})
    local loads = {}
    for i, where in ipairs {
      function(x, y, z) return x == 6 or x == 3 and y == 6 and z == 6 end,
      function(x, y, z) return x == 6 and y < 4 or y == 0 and z == 0 and x > 1 end,
      function(x, y, z) return x == 6 and (y - 3) ^ 2 + (z - 3) ^ 2 <= 4 end,
      {sphere = {center = {4, 3, 3}, radius = 2}},
      {x = 1, y = 6, z = 6},
    } do loads[i] = {where = where, force = {0, 1, 0}} end
    gpuopt.topopt.problem {grid = mesh, supports = {{where = {x = 0}}}, loads = loads,
      passive = {{where = {x = {0, 2}, y = {5, 6}}, value = 0}}}
  ]]):format(t.source "tests/lua/mesh_support.lua"))
  t.match(run.err, "loads%[1%].where has nodes that get no load.-1 of 50, one at %(3, 6, 6%)")
  t.match(run.err, "loads%[2%].where has nodes that get no load.-2 of 32")
  t.match(run.err, "loads%[5%] acts only on void")
  t.equal(t.count(run.err, "warning"), 3, run.err)
end)

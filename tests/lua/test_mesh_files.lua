-- runs: cpu:1
-- Reading Gmsh's and Abaqus' files. meshes/make_meshes.py says what those from Gmsh hold.
local gpuopt, t = require "gpuopt", require "harness"

local function fixture(name) return t.read_file(t.source("tests/lua/meshes/" .. name)) end

local function read(text, path)
  t.write_file(path or "part.txt", text)
  return gpuopt.mesh {path = path or "part.txt", dtype = "f64"}
end

local function replace(text, old, new)
  local first, last = text:find(old, 1, true)
  return text:sub(1, assert(first, old) - 1) .. new .. text:sub(last + 1)
end

---Reads the text with one piece replaced, and expects an error.
local function refusals(text, cases)
  for _, case in ipairs(cases) do t.fails(case[3], case[4], read, replace(text, case[1], case[2])) end
end

local function warnings(text)
  t.write_file("part.inp", text)
  local run = t.script 'require "gpuopt".mesh {path = "part.inp"}'
  t.equal(run.code, 0, run.err)
  return run.err
end

local function heated(mesh, options)
  options.grid, options.physics, options.convection = mesh, "heat", {{where = {}, coefficient = 1}}
  return gpuopt.topopt.problem(options)
end

---Each node's share of a load on a set.
local function shares(mesh, name)
  local list = {}
  for node, row in ipairs(heated(mesh, {loads = {{where = name, heat = 1}}}):rhs(mesh:field(1)):totable()) do
    list[node] = row[1] ~= 0 and row[1] or nil
  end
  return list
end

local function nodes_in(mesh, name)
  local list = {}
  local held = heated(mesh, {supports = {{where = name, value = 123}}}):rhs(mesh:field(1))
  for node, row in ipairs(held:totable()) do list[#list + 1] = row[1] == 123 and node or nil end
  return list
end

local function cells_in(mesh, name)
  local field = mesh:field(0)
  heated(mesh, {source = 1, passive = {{where = name, value = 1}}}):set_passive(field)
  return field
end

---Where a load on a set acts.
local function centre(mesh, name)
  local nodes, sum = mesh.nodes:totable(), {}
  for node, share in pairs(shares(mesh, name)) do
    for axis, x in ipairs(nodes[node]) do sum[axis] = (sum[axis] or 0) + share * x end
  end
  return sum
end

local from_gmsh = {
  ["mixed.msh"] = {20, 20}, ["mixed_22.msh"] = {20, 20}, ["mixed_22_binary.msh"] = {20, 20},
  ["mixed_41_binary.msh"] = {20, 20}, ["mixed_partitioned.msh"] = {20, 20}, ["mixed.inp"] = {20, 20},
  ["tet.msh"] = {51, 116, 0.5}, ["tet_22.msh"] = {51, 116, 0.5},
  ["hex.msh"] = {57, 24, 0.5}, ["hex.inp"] = {57, 24, 0.5},
}

t.case("every format of Gmsh gives the box and its groups", function()
  for name, want in pairs(from_gmsh) do
    local mesh = read(fixture(name))
    t.equal({#mesh.nodes:totable(), #mesh.elements:totable()}, {want[1], want[2]}, name)
    t.near(mesh.volume, 2, 1e-12, name)
    t.near(centre(mesh, "right"), {2, 0.5, want[3]}, 1e-12, name)
    t.near(centre(mesh, "top"), {1, 1, want[3]}, 1e-12, name)
    t.equal(cells_in(mesh, "half"), mesh:field(function(x) return x < 1 and 1 or 0 end), name)
    t.equal(cells_in(mesh, "body"), mesh:field(1), name)
  end
end)

t.case("a .msh that is cut anywhere is refused", function()
  for _, name in ipairs {"mixed.msh", "mixed_22.msh", "mixed_22_binary.msh", "mixed_41_binary.msh"} do
    local text = fixture(name)
    for length = 0, #text - 2, 7 do
      local read_well, why = pcall(read, text:sub(1, length))
      t.equal(read_well, false, name .. " cut at " .. length)
      t.match(why.message, "'part.txt'")
    end
    t.fails("io", "mesh: %a+ %d+ of 'part.txt' ends before.*truncated", read, text:sub(1, -14))
  end
end)

local square = [[
$MeshFormat
2.2 0 8
$EndMeshFormat
$Comments
$Nodes are below
$EndComments
$Nodes
4
9000000000 0 0 3
20 1 0 3
7 1 1 3
40 0 1 3
$EndNodes
$Elements
5
1 15 2 8 1 7
2 1 2 1 1 20 7
11 2 2 1 1 9000000000 20 7
12 2 2 1 1 9000000000 7 40
12 2 2 5 1 7 9000000000 40
$EndElements
]]

t.case("sparse tags, unknown sections and groups without names", function()
  for _, text in ipairs {square, "\u{FEFF}" .. square:gsub("\n", " \r\n")} do
    local mesh = read(text)
    t.equal(mesh.nodes, {{0, 0}, {1, 0}, {1, 1}, {0, 1}})
    t.equal(mesh.elements, {{1, 2, 3}, {1, 3, 4}})
    t.equal(mesh.sets, {"8", "curve 1", "surface 1", "5"})
    t.equal({nodes_in(mesh, "8"), nodes_in(mesh, "curve 1"), cells_in(mesh, "5")}, {{3}, {2, 3}, {0, 1}})
  end
end)

t.case("faults in a .msh are named", function()
  refusals(square, {
    {"2.2 0", "4 0", "unsupported", "line 2 .* version 4 "},
    {"20 1 0 3", "20 1,5 0 3", "io", "line 10 of 'part.txt' has ',5 0 3' in place of a coordinate"},
    {"20 1 0 3", "20 nan 0 3", "io", "line 10 .* a coordinate"},
    {"40 0 1 3", "20 0 1 3", "io", "line 12 .* node 20 a second time"},
    {"40 0 1 3", "41 0 1 3", "io", "'part.txt' does not define node 40 of element 12"},
    {"40 0 1 3", "40 0 1 3.1", "unsupported", "is a shell.* element 12 "},
    {"11 2 2", "2 2 2", "io", "line 18 .* element 2 a second time"},
    {"11 2 2", "11 9 2", "unsupported", "line 18 .* element 11 of type 9 .of a higher order"},
    {"11 2 2", "11 6 2", "unsupported", "element 11 .*wedge"},
    {"9000000000 20 7", "9000000000 7 20", "invalid", "in 'part.txt', element 11 is inverted"},
    {"9000000000 20 7", "9000000000 20 7 40", "io", "line 18 .* the line's end"},
    {"$Nodes\n4", "$Nodes\n4000000000000", "io", "line 13 .* a node's number"},
    {"$Elements\n5", "$Elements\n3", "io", "line 19 .* in place of $EndElements"},
  })
  t.fails("io", "states 21", read, (fixture("mixed.msh"):gsub("($Nodes\n%d+) 20", "%1 21")))
  t.fails("io", "neither $MeshFormat nor", read, "solid part\n")
  t.fails("io", "cannot read 'absent.msh'", gpuopt.mesh, {path = "absent.msh"})
end)

local by_hand = [[
** A cube with a tetrahedron on top; its element comes before its nodes.
*heading
Node, element = anything
*Element,
 type = c3d8i , ELSET=Cube
500, 10, 20, 30, 40,
** within an element
  50, 60, 70, 80,
* NODE , NSET=all
10
20, 1.D0
30, 10.0d-1, +.1+001,
40, , 1, 0

50,	0, 0, 1
60, 1, 0, 1
70, 1, 1, 1
80, 0, 1, 1
5, 0, 0, 3E0
*ELEMENT, TYPE=DC3D4, ELSET=spike
7, 50, 60, 80, 5
*NSET, NSET=base, GENERATE
10, 45, 5
*nset, nset="Base and tip",
BASE, 5,
*ELSET, ELSET=both, GENERATE
1, 999999999999
*NSET, NSET=of_spike, ELSET=SPIKE
*SURFACE, NAME=front
cube, S3
7, s2
*SURFACE, NAME=tip, TYPE=NODE
5, 1.
*NODE PRINT, NSET=all
U
]]

t.case("an .inp as people write it", function()
  for _, text in ipairs {by_hand, "\u{FEFF}" .. by_hand:gsub("\n", "\r\n"), by_hand:upper()} do
    local mesh = read(text)
    t.equal(mesh.nodes, {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0},
                         {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}, {0, 0, 3}})
    t.equal(mesh.elements, {{1, 2, 3, 4, 5, 6, 7, 8}, {5, 6, 8, 9, 0, 0, 0, 0}})
    t.equal({cells_in(mesh, "spike"), cells_in(mesh, "both")}, {{0, 1}, {1, 1}})
    t.equal(nodes_in(mesh, "Base and tip"), {1, 2, 3, 4, 9})
    t.equal({nodes_in(mesh, "of_spike"), nodes_in(mesh, "tip")}, {{5, 6, 8, 9}, {9}})
    t.near(shares(mesh, "front"), {1 / 8, 1 / 8, [5] = 7 / 24, [6] = 7 / 24, [9] = 1 / 6}, 1e-14)
  end
end)

t.case("a set that is listed again brings what it has gained", function()
  local mesh = read(by_hand .. [[
*NSET, NSET=a
80
*NSET, NSET=b
a, 10, a
*NSET, NSET=early
b
*NSET, NSET=a
a, 30, b
*NSET, NSET=b
a
*NSET, NSET=c, GENERATE
10, 50, 40
10, 50, 40
10, 50, 20
]])
  t.equal({nodes_in(mesh, "a"), nodes_in(mesh, "b")}, {{1, 3, 8}, {1, 3, 8}})
  t.equal({nodes_in(mesh, "early"), nodes_in(mesh, "c")}, {{1, 8}, {1, 3, 5}})
  t.fails("io", "nor an earlier node set", read, by_hand .. "*NSET, NSET=a\n10, a\n")
end)

t.case("sets that are given many times take linear time", function()
  local n = 20000
  local function seconds(cards)
    local lines = {"*NODE, NSET=all\n1, 0, 0\n2, 0, 1"}
    for i = 1, n do
      lines[#lines + 1] = ("*NODE, NSET=all\n%d, %d, 0\n%d, %d, 1"):format(2 * i + 1, i, 2 * i + 2, i)
      lines[#lines + 1] = ("*ELEMENT, TYPE=CPS4, ELSET=body\n%d, %d, %d, %d, %d"):format(
        i, 2 * i - 1, 2 * i + 1, 2 * i + 2, 2 * i)
      lines[#lines + 1] = cards:gsub("#", i)
    end
    local text, started = table.concat(lines, "\n") .. "\n", os.clock()
    local mesh <close> = read(text)
    t.equal(mesh.cells, {n})
    return os.clock() - started
  end
  local plain = seconds "*NSET, NSET=a\n#"
  for _, cards in ipairs {
    "*NSET, NSET=all\nall", "*NSET, NSET=a, ELSET=body", "*ELSET, ELSET=a, GENERATE\n1, " .. n,
    "*ELSET, ELSET=a\nbody\n*ELSET, ELSET=body\na",
  } do
    assert(seconds(cards) < 10 * plain, cards) -- reading each list in full takes over 50 times as long
  end
end)

t.case("the sides have Abaqus' numbers", function()
  local sides = {
    cube = {{1, 2, 3, 4}, {5, 6, 7, 8}, {1, 2, 5, 6}, {2, 3, 6, 7}, {3, 4, 7, 8}, {1, 4, 5, 8}},
    spike = {{5, 6, 8}, {5, 6, 9}, {6, 8, 9}, {5, 8, 9}},
  }
  for name, list in pairs(sides) do
    for side, nodes in ipairs(list) do
      t.equal(nodes_in(read(("%s*SURFACE, NAME=s\n%s, S%d\n"):format(by_hand, name, side)), "s"), nodes)
    end
  end
  t.equal(nodes_in(read(fixture "mixed.inp" .. "*SURFACE, NAME=s\n9, S4\n"), "s"), {1, 7})
end)

t.case("instances are moved, then turned", function()
  local mesh = read(fixture "assembly.inp")
  t.near(mesh.volume, 2, 1e-14)
  t.near(mesh.nodes:totable()[15], {4, 1, 1}, 1e-14)
  t.equal(mesh.sets, {"A-1.All", "B-1.All", "Foot", "Tips", "Second", "_Lid_S2", "Lid"})
  t.equal(nodes_in(mesh, "Foot"), {1, 2, 3, 4, 9, 10, 11, 12})
  t.equal({nodes_in(mesh, "Tips"), nodes_in(mesh, "Lid")}, {{7, 15}, {13, 14, 15, 16}})
  t.equal({cells_in(mesh, "A-1.All"), cells_in(mesh, "Second")}, {{1, 0}, {0, 1}})
end)

t.case("included files", function()
  local nodes = by_hand:match "\n(10\n.-)%*ELEMENT"
  assert(os.execute "mkdir -p deck/more")
  t.write_file("deck/more/nodes.inp", nodes)
  t.write_file("deck/more/outer.inp", "*INCLUDE, INPUT=nodes.inp\n")
  local want = read(by_hand).nodes
  t.equal(read(replace(by_hand, nodes, '*Include, input="more\\outer.inp"\n'), "deck/main.inp").nodes, want)
  t.equal(read(replace(by_hand, "\n" .. nodes, ", INPUT=more/nodes.inp\n"), "deck/main.inp").nodes, want)
  t.write_file("deck/more/nodes.inp", "1, 0\n2, x\n")
  t.fails("io", "line 2 of 'deck/more/nodes.inp'", gpuopt.mesh, {path = "deck/main.inp"})
  t.fails("io", "line 1 .* cycle", read, "*INCLUDE, INPUT=part.txt\n")
  t.fails("io", "line 2 .* cannot read 'absent.inp'", read, "*NODE\n*INCLUDE, INPUT=absent.inp\n")
end)

t.case("faults in an .inp are named, and lose no memory", function()
  local before = t.live_bytes()
  refusals(by_hand, {
    {"DC3D4", "C3D10", "unsupported", "line 21 of 'part.txt' has element 7 of type C3D10"},
    {"DC3D4", "CAX4", "unsupported", "element 7 of type CAX4"},
    {"TYPE=DC3D4,", "", "io", "line 20 .* without TYPE="},
    {"TYPE=DC3D4,", "TYPE=C3D4, OFFSET=3,", "unsupported", "line 20 .* OFFSET"},
    {"7, 50, 60, 80, 5", "7, 60, 50, 80, 5", "invalid", "in 'part.txt', element 7 is inverted"},
    {"7, 50, 60, 80, 5", "7, 50, 60, 80", "io", "line 21 .* element 7 after 3 of its 4 nodes"},
    {"7, 50, 60, 80, 5", "7, 50, 60, 80, 5, 10", "io", "line 21 .* the line's end"},
    {"7, 50, 60, 80, 5", "7, 50, 60, 80, 6", "io", "node 6 of element 7"},
    {"7, 50", "500, 50", "io", "line 21 .* element 500 a second time"},
    {"70, 1, 1, 1", "60, 1, 1, 1", "io", "line 17 .* node 60 a second time"},
    {"70, 1, 1, 1", "70, 1,0, 1,0, 1,5", "io", "line 17 .* decimal commas"},
    {"70, 1, 1, 1", "70, 1 1 1", "io", "line 17 .* a comma"},
    {"NSET=all", "SYSTEM=C", "unsupported", "line 9 .* SYSTEM=C"},
    {"* NODE , NSET=all", "*NODE NSET=all", "io", "line 9 .* no comma"},
    {"*NODE PRINT", "*NGEN", "unsupported", "line 34 .* %*NGEN, which changes the geometry"},
    {"*heading\n", "*System\n", "unsupported", "line 2 .* %*SYSTEM"},
    {"BASE, 5", "BASE, 6", "io", "line 25 .* node 6, which is not defined"},
    {"BASE, 5", "spike", "io", 'line 25 .* "spike", which is neither'},
    {"10, 45, 5", "10, 45, 0", "io", "line 23 .* range"},
  })
  refusals(fixture "assembly.inp", {
    {"*End Assembly", "", "io", "%*ASSEMBLY without %*END ASSEMBLY"},
    {'B-1, part="Unit cube"', "B-1, part=Ball", "io", 'line 33 .* "Ball"'},
    {"name=B-1", "name=a-1", "io", "line 33 .* second instance"},
    {"instance=B-1, generate", "instance=C-1", "io", 'instance "C%-1"'},
  })
  t.equal(t.live_bytes(), before)
end)

t.case("what is not modelled gives a warning", function()
  local plate = fixture "mixed.inp"
  t.equal(warnings(plate), "")
  local text = warnings(replace(plate, "CPS4", "CPE4R") .. "*TIE, NAME=a\n*SURFACE, NAME=skin\nbody\n" ..
    "*ELEMENT, TYPE=CPS3\n99, 9, 3, 17")
  for _, pattern in ipairs {"CPE4 .* plane stress", "%*TIE .* ignored", '"skin" .* left out',
                            "elements 15 and 99 .* count once", "without a line break"} do
    t.match(text, pattern)
  end
end)

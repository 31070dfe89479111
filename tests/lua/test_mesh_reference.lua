-- runs: cpu:1 cuda:1
-- Solves on meshes from Gmsh agree with scikit-fem.
local gpuopt, t = require "gpuopt", require "harness"

-- From meshes/make_reference.py: the compliance, then digests of u and of the von Mises stress.
local reference = {
  tri = {
    traction = {0.3815610134394, -5.765299219641, 302.6417766675},
    gravity = {0.6954615081954, -7.649698881036, 281.3413355155},
    heat = {298.2100628212, 919.4256303384},
  },
  quad = {
    traction = {0.607887319636, -10.68350659816, 333.4015396454},
    gravity = {1.011875290088, -13.88637101135, 419.596623406},
    heat = {302.3418150147, 1239.47387679},
  },
  mixed = {
    traction = {0.6084133378179, -12.03342777971, 487.5475152822},
    gravity = {1.011296963402, -15.57888275848, 518.0809162052},
    heat = {302.3647237617, 1370.281834543},
  },
  tet = {
    traction = {0.4012200321757, -13.15086065105, 2430.217331995},
    gravity = {3.509776552263, 35.86254352193, 5629.391845233},
    heat = {301.4174279421, 3301.768093944},
  },
  hex = {
    traction = {0.6190773434413, -17.09310443566, 585.2679551991},
    gravity = {5.071279198823, 48.95847691173, 1441.938376906},
    heat = {302.3418150147, 3616.508157889},
  },
}

---A sum that every entry of an array, row by row, and its place affects.
local function digest(array)
  local sum, place = 0, 0
  for _, row in ipairs(array:totable()) do
    for _, value in ipairs(type(row) == "table" and row or {row}) do
      place = place + 1
      sum = sum + value * (1 + place % 7)
    end
  end
  return sum
end

local function check(name, case, options)
  t.case(name .. ", " .. case, function()
    local mesh = gpuopt.mesh {path = t.source("tests/lua/meshes/" .. name .. ".msh"), dtype = "f64"}
    local problem = options(function(...) return {table.unpack({...}, 1, #mesh.nodes:totable()[1])} end)
    problem.grid = mesh
    local state = gpuopt.topopt.problem(problem):solve(mesh:field(1), {tolerance = 1e-11})
    local got = {state:compliance(), digest(state.u), case ~= "heat" and digest(state:von_mises())}
    for i, want in ipairs(reference[name][case]) do t.near(got[i] / want, 1, 1e-9, "ratio " .. i) end
  end)
end

for _, name in ipairs {"tri", "quad", "mixed", "tet", "hex"} do
  local material, supports = {E = 200, nu = 0.3}, {{where = "left"}}
  check(name, "traction", function(vector)
    return {material = material, supports = supports, loads = {{where = "right", force = vector(1, -2, 0.5)}}}
  end)
  check(name, "gravity", function(vector)
    return {material = material, supports = supports, gravity = vector(1.5, -3, 6)}
  end)
  check(name, "heat", function()
    return {
      physics = "heat", material = {conductivity = 4}, source = 5,
      supports = {{where = "left", value = 10}},
      loads = {{where = "right", heat = 7}},
      convection = {{where = "top", coefficient = 6, ambient = 20}},
    }
  end)
end

-- A valid call of every public function, with as many of its options as go together, for spoilt_calls.lua.
local gpuopt = require "gpuopt"

local function square(x) return x[1] ^ 2 + x[2] ^ 2 end
local function bounds() return {{-2, 2}, {0.5, 2, scale = "log"}} end
local function rows() return {{0.1, 0.3}, {0.4, 0.2}, {0.6, 0.9}, {0.8, 0.5}, {0.3, 0.6}, {0.9, 0.7}} end
local function pull() return {{where = {x = 4}, force = {0, -1}}} end

local function structure(grid)
  return gpuopt.topopt.problem {grid = grid, supports = {{where = {x = 0}}}, loads = pull()}
end

local function mesh_options()
  return {
    nodes = {{0, 0}, {4, 0}, {4, 1}, {0, 1}, {2, 2}}, cells = {{1, 2, 3, 4}, {4, 3, 5, 0}},
    sets = {left = {nodes = {1, 4}}, roof = {cells = {2}}}, dtype = "f64", exec = "cpu", comm = "self",
  }
end

---Each makes an object, from the others in `w`. Every type has one under its own name.
local makers = {
  array = function() return gpuopt.array(rows(), {names = {"p", "q"}}) end,
  empty = function() return gpuopt.zeros {0, 2} end,
  grid = function() return gpuopt.grid {cells = {4, 3}} end,
  box = function() return gpuopt.grid {cells = {4, 2, 2}, dtype = "f64"} end,
  mesh = function() return gpuopt.mesh(mesh_options()) end,
  rho = function(w) return w.grid:field(0.5) end,
  out = function(w) return w.grid:field(-1) end,
  solid = function(w) return w.box:field(1) end,
  mesh_rho = function(w) return w.mesh:field(0.5) end,
  u = function(w) return w.grid:node_field(2, 1) end,
  problem = function(w) return structure(w.grid) end,
  mesh_problem = function(w) return structure(w.mesh) end,
  state = function(w) return w.problem:solve(w.rho) end,
  stencil = function(w) return w.problem:operator(w.rho) end,
  preconditioner = function(w) return gpuopt.multigrid(w.stencil) end,
  filter = function(w) return gpuopt.filter(w.grid, {radius = 1.5}) end,
  oc = function(w) return gpuopt.oc {x = w.rho} end,
  mma = function(w) return gpuopt.mma {x = w.rho} end,
  projection = function() return gpuopt.projection {beta = 2} end,
  symmetry = function(w) return gpuopt.symmetry(w.grid, {"x"}) end,
  overhang = function(w) return gpuopt.overhang(w.grid, {direction = "+y"}) end,
  surface = function() return gpuopt.io.read_stl "in.stl" end,
  copula = function() return gpuopt.copula.pair {family = "clayton", parameters = {2}} end,
  vine = function(w) return gpuopt.copula.vine {structure = "d", pairs = {{w.copula}}} end,
  de = function()
    return gpuopt.de.new {
      objective = square, bounds = bounds(), population = 6, max_generations = 3, checkpoint = "de.h5",
    }
  end,
  asked = function()
    local de = gpuopt.de.new {bounds = bounds(), population = 6, max_generations = 3}
    de:ask()
    return de
  end,
}

local function write_inputs(w)
  gpuopt.io.write_stl("in.stl", w.solid)
  gpuopt.io.save("in.h5", {rho = w.rho})
  gpuopt.io.save("in.npy", w.array)
  gpuopt.io.write_csv("in.csv", w.array)
  w.vine:save "in.json"
  local deck <close> = assert(io.open("in.inp", "w"))
  deck:write "*NODE\n1,0,0\n2,1,0\n3,0,1\n*ELEMENT,TYPE=CPS3,ELSET=all\n1,1,2,3\n"
end

---The arguments, as Lua source that sees the makers' objects, under the names of the functions that take
---them and perhaps a remark. A method's first is its object. Whatever is not listed takes no more than that.
local arguments = {
  ["set_exec"] = [["cpu"]],
  ["array"] = [[{{1, 2}, {3, 4}}, {dtype = "f32", exec = "cpu", names = {"p", "q"}, index = {"a", "b"}}]],
  ["zeros"] = [[{2, 2}, {dtype = "f32", names = {"p", "q"}}]],
  ["full"] = [[3, 1, {index = {"a", "b", "c"}}]],
  ["random"] = [[{2, 3}, {seed = 1}]],
  ["map"] = [[math.max, rho, out, {out = out, compile = true, exec = "cpu"}]],
  ["array:get"] = "array, 1, 2", ["array:set"] = "array, 1, 2, 3", ["array:get, of a field"] = "rho, 5",
  ["array:to"] = [[array, "cpu"]], ["array:astype"] = [[array, "f32"]], ["array:column"] = "array, 1",
  ["array:reshape"] = "array, {3, 4}", ["array:slice"] = "array, {{1, 2}, {}}",
  ["array:matmul"] = "array, {{1}, {2}}",
  ["array:sum array:mean array:min array:max array:norm"] = "array, {axis = 1}",
  ["array:quantile array:tail_mean"] = "array, {0.5, 0.9}",
  ["array:dot array:__add array:__sub array:__mul array:__div array:__pow array:__mod array:__idiv"] =
    "array, array",

  ["comm.allreduce"] = [[gpuopt.comm, {1, a = {array}}, "min"]], ["comm.barrier"] = "gpuopt.comm",
  ["comm.allgather"] = "gpuopt.comm, {1, a = {array}}", ["comm.broadcast"] = "gpuopt.comm, {true}, 0",

  ["io.read_csv"] = [["in.csv", {columns = {"q"}, index = 1, missing = "drop", na = {"?"}, separator = ",",
    decimal = ".", header = true, skip = 0, subheaders = 1, rows = 3, exec = "cpu"}]],
  ["io.write_csv"] = [["out.csv", array, {}]],
  ["io.save"] = [["out.h5", {rho = rho, list = {1, 2}, n = 1}]], ["io.save, as NumPy"] = [["out.npy", rho]],
  ["io.load"] = [["in.h5", {grid = grid, names = {"rho"}, exec = "cpu"}]],
  ["io.load, from NumPy"] = [["in.npy", {}]],
  ["io.write_vtk"] = [["out.vti", {rho = rho, u = u}, {bytes = {"rho"}, compress = true}]],
  ["io.write_vtk, in a series"] = [["out.vti.series", {rho = rho}, {time = 1}]],
  ["io.write_vtk, as HDF5"] = [["out.vtkhdf", {rho = rho}, {compress = true}]],
  ["io.write_vtk, of a mesh"] = [["out.vtu", {rho = mesh_rho}]],
  ["io.write_png"] = [["out.png", solid, {width = 16, level = 0.5, azimuth = 10, elevation = 20}]],
  ["io.write_png, of a mesh"] = [["out.png", mesh_rho, {width = 16}]],
  ["io.write_pairs_png"] = [["out.png", array, {width = 48}]],
  ["io.read_stl"] = [["in.stl"]], ["io.write_stl"] = [["out.stl", solid, {level = 0.5}]],

  ["grid"] = [[{cells = {4, 3}, size = {2, 1}, origin = {1, 1}, dtype = "f64", exec = "cpu", comm = "self"}]],
  ["mesh"] = "mesh_options()", ["mesh, from a file"] = [[{path = "in.inp"}]],
  ["grid:field"] = "grid, math.max, {compile = true}", ["grid:node_field"] = "grid, 2, 1, {compile = false}",
  ["grid:field, of a mesh"] = "mesh, {1, 2}", ["grid:voxelize"] = "box, surface",
  ["topopt.problem"] = [[{grid = grid, physics = "elasticity", material = {E = 1, nu = 0.3}, xmin = 1e-3,
    penalty = 3, supports = {{where = {x = 0, y = {0, 3}}, dofs = "xy", value = 0}}, gravity = {0, -1},
    loads = {{where = {sphere = {center = {4, 1}, radius = 1.5}}, force = {0, 1}, moment = 1}},
    domain = grid:field(1), passive = {{where = {x = {0, 1}}, value = 1}}, compile = true}]],
  ["topopt.problem, of heat"] = [[{grid = box, physics = "heat", material = {conductivity = 2}, source = 1,
    supports = {{where = {cylinder = {from = {0, 0, 0}, to = {0, 2, 0}, radius = 1}}, value = 1}},
    loads = {{where = function(x) return x == 4 end, heat = 1}},
    convection = {{where = {z = 2}, coefficient = 1, ambient = 2}}}]],
  ["topopt.problem, with load cases"] =
    [[{grid = mesh, supports = {{where = "left"}}, load_cases = {{loads = pull(), weight = 2}}}]],
  ["problem:solve"] = "problem, rho, {state = state, tolerance = 1e-3, max_iterations = 20}",
  ["problem:solve, on a mesh"] = "mesh_problem, mesh_rho, {tolerance = 1e-3, max_iterations = 20}",
  ["problem:operator problem:rhs"] = "problem, rho", ["problem:set_passive"] = "problem, rho, 1",
  ["state:compliance"] = "state, {out = out, gradient = true}", ["state:gradient"] = "state, u, {out = out}",
  ["state:mutual_compliance"] = "state, state, {out = out, gradient = true}",
  ["state:stress"] = [[state, {aggregate = "pnorm", p = 8, out = out, gradient = true}]],
  ["state:stress, by KS"] = [[state, {aggregate = "ks", k = 2}]],
  ["state:von_mises"] = "state, {relaxed = true, out = out}",
  ["stencil:apply"] = "stencil, u, u:copy()", ["multigrid"] = [[stencil, {kind = "geometric"}]],
  ["cg"] = [[stencil, problem:rhs(rho),
    {preconditioner = preconditioner, initial = u, tolerance = 1e-3, max_iterations = 20}]],
  ["filter"] = [[grid, {radius = 1.5, kind = "cone"}]], ["filter, on a mesh"] = "mesh, {radius = 3}",
  ["filter, of Gauss"] = [[box, {radius = 1.5, kind = "gaussian"}]],
  ["filter:apply filter:transpose"] = "filter, rho, out",
  ["projection"] = "{beta = 2, threshold = 0.5}",
  ["projection:set"] = "projection, {beta = 2, threshold = 0.5}",
  ["projection:apply"] = "projection, rho, out", ["projection:transpose"] = "projection, out, rho, out",
  ["overhang"] = [[grid, {direction = "-x"}]],
  ["overhang:apply"] = "overhang, rho, out", ["overhang:transpose"] = "overhang, out, rho, out",
  ["symmetry"] = [[grid, {"x", "y"}]], ["symmetry:apply symmetry:transpose"] = "symmetry, rho, out",
  ["oc mma"] = "{x = rho, lower = 0, upper = 1, move = 0.2, constraints = 1}",
  ["mma, resumed"] = "{x = rho, lower = out, asymptotes = mma.asymptotes}",
  ["oc:step"] = "oc, rho, 1, out, {0}, {-out}", ["mma:step"] = "mma, rho, 1, out, {0}, {-out}",
  ["topopt.minimize"] = [[{problem = problem, volume_fraction = 0.5, filter_kind = "cone",
    filter_radius = 1.5, optimizer = "oc",
    projection = {beta = {1, 2}, every = 1, threshold = 0.5, robust = 0.1}, initial = 0.5,
    symmetry = {"y"}, move = 0.2, max_iterations = 2, max_seconds = 9, change_tolerance = 0.01,
    solver_tolerance = 1e-3, solver_max_iterations = 50,
    checkpoint = {path = "run.h5", every = 5, resume = false},
    on_iteration = function(s) return s.iteration < 3 end}]],
  ["topopt.minimize, by MMA"] = [[{problem = problem, objective = "volume", overhang = {direction = "+y"},
    constraints = {{kind = "stress", max = 9, tolerance = 0.1}, {kind = "compliance", max = 99}},
    max_iterations = 2, on_iteration = function(s) return s.iteration < 3 end}]],

  ["de.minimize de.new"] = [[{objective = square, bounds = bounds(),
    constraints = square, equalities = square,
    integer = {1}, x0 = {1, 1}, algorithm = "jso", population = 6, islands = 2, max_evaluations = 60,
    migration = {every = 1, size = 1, topology = "ring", strategy = "staged"}, max_generations = 3,
    max_seconds = 9, target = -1, seed = 1, polish = true, dtype = "f64", exec = "cpu", compile = true,
    max_steps = 100, parallel = "islands", comm = "self", on_error = "raise", on_generation = type}]],
  ["de.minimize, by a classic strategy"] = [[{evaluate = square, bounds = bounds(), algorithm = "rand1bin",
    mutation = {0.5, 1}, crossover = 0.9, population = 6, max_evaluations = 30, max_generations = 3,
    checkpoint = {path = "de.h5", every = 9, resume = true, verify = true}}]],
  ["de.minimize, in batches"] = [[{batch_objective = function(x) return x:column(1) end, bounds = bounds(),
    population = 6, max_evaluations = 30, max_generations = 3}]],
  ["de:step"] = "de, 2", ["de:ask"] = "asked", ["de:population de:save"] = "de:step() or de",
  ["de:tell"] = "asked, {1, 2, 3, 4, 5, 6}, {constraints = array, equalities = array}",

  ["copula.pair"] = [[{family = "bb1", rotation = 90, parameters = {1, 2}, names = {"p", "q"}}]],
  ["copula.pair, by tau"] = [[{family = "student", parameters = {0, 4}, tau = 0.5, exec = "cpu"}]],
  ["copula.multivariate"] = [[{family = "student", correlation = {{1, 0.5}, {0.5, 1}}, df = 4}]],
  ["copula.multivariate, of Archimedes"] = [[{family = "gumbel", dimension = 2, theta = 2}]],
  ["copula.vine"] = [[{structure = "c", order = {2, 1, 3}, pairs = {{copula, {family = "joe", tau = 0.5}}}}]],
  ["copula.vine, of edges"] = [[{dimension = 3, names = {"p", "q", "r"}, edges = {
    {var1 = 1, var2 = 2, pair = copula}, {var1 = 2, var2 = 3, family = "frank", parameters = {2}},
    {var1 = 1, var2 = 3, given = {2}, tree = 2, family = "joe", rotation = 180, tau = 0.2, loglik = 1}}}]],
  ["copula.load"] = [["in.json", {exec = "cpu"}]], ["copula:save"] = [[copula, "out.json"]],
  ["copula:edges"] = "vine",
  ["copula.fit_pair"] = [[rows(), {families = {"frank", "joe"}, method = "mle", criterion = "mbicv",
    psi0 = 0.9, clip_eps = 1e-9}]],
  ["copula.fit"] = [[array, {family = "student", method = "itau"}]],
  ["copula.fit_vine"] = [[array, {structure = "r", families = {"frank"}, truncation = 1, threshold = 0.1}]],
  ["copula.fit_vine, again"] = "array, {structure = vine, keep_families = true}",
  ["copula.pseudo_obs"] = [[{{1, 2}, {3, 4}}, {exec = "cpu"}]],
  ["copula.quantiles"] = "{{0.5, 1}}, array, {}",
  ["copula.kendall_tau"] = "{{1, 2}, {3, 4}}", ["copula:sample"] = "copula, 3, {seed = 1, offset = 2}",
  ["copula:log_pdf copula:pdf copula:cdf copula:hfunc1 copula:hfunc2 copula:hinv1 copula:hinv2"] =
    "copula, {{0.3, 0.6}}, {clip_eps = 1e-9}",
  ["copula:rosenblatt copula:inverse_rosenblatt copula:log_likelihood"] = [[vine, array, {exec = "cpu"}]],
}

return {
  makers = makers, write_inputs = write_inputs, arguments = arguments,
  helpers = {
    gpuopt = gpuopt, math = math, type = type,
    square = square, bounds = bounds, rows = rows, pull = pull, mesh_options = mesh_options,
  },
}

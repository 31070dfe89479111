-- runs: cpu:1 cuda:1
-- Files that released versions wrote still open whole. They are never written again: if a case fails, the
-- format has changed, and needs a new version with a migration.
local gpuopt, t = require "gpuopt", require "harness"
local de_support, runs = require "de_support", require "stored_runs"

local function kept(name) return t.source("tests/stored/version1/" .. name) end

local function copy_of(name)
  t.write_file(name, t.read_file(kept(name)))
  return name
end

for name in pairs(runs.topopt) do
  t.case("a topology run resumes: " .. name, function()
    local file = "topopt_" .. name .. ".h5"
    local stored = gpuopt.io.load(kept(file))
    local result, made = runs.minimize(name, 6, copy_of(file))
    local unbroken = runs.minimize(name, 6)
    t.equal(made, {4, 5, 6})
    for i = 1, 3 do t.equal(result.history[i].value, stored["history/value"]:get(i)) end
    t.near(result.value / unbroken.value, 1, 1e-6)
    t.near(result.density:totable(), unbroken.density:totable(), 1e-6)
  end)
end

for name, options in pairs(runs.de) do
  t.case("an evolution resumes: " .. name, function()
    local de <close> = gpuopt.de.new(de_support.with(options, {checkpoint = copy_of("de_" .. name .. ".h5")}))
    t.equal({de:result().generations, de:result().evaluations}, {3, 36 * (options.islands or 1)})
    local members, values = de:population()
    for i, x in ipairs(members:totable()) do t.near(values:get(i), options.objective(x), 1e-12) end
    de:step(1000)
    assert(de:result().feasible)
    t.near(de:result().value, 0.5, 2e-4) -- an equality may be off by 1e-4
  end)
end

t.case("the fields of a mesh load on it", function()
  local mesh = runs.mesh "mixed.msh"
  local loaded = gpuopt.io.load(kept "mesh_fields.h5", {grid = mesh})
  assert(loaded.x.grid == mesh and loaded.nodes.grid == mesh)
  t.near(loaded.x, mesh:field(function(x) return x end), 1e-15)
  t.equal(loaded.nodes:totable(), mesh.nodes:totable())
end)

t.case("a node field loads on its grid", function()
  local grid = gpuopt.grid {cells = {2, 1, 2}}
  local u = gpuopt.io.load(kept "node_field.h5", {grid = grid}).u
  assert(u.grid == grid)
  local rows = {}
  for node = 1, 18 do rows[node] = {node, -node} end
  t.equal(u:totable(), rows)
end)

t.case("an Archimedean copula loads", function()
  local model = gpuopt.copula.load(kept "gumbel.json")
  t.equal({model.family, model.dimension, model.theta}, {"gumbel", 3, 2})
end)

t.case("a series goes on", function()
  local index = copy_of "run.vti.series"
  gpuopt.io.write_vtk(index, {density = gpuopt.grid {cells = {2, 1, 2}}:field(1)}, {time = 7})
  t.match(t.read_file(index), "run_000001%.vti.*run_000005%.vti.*run_000007%.vti")
end)

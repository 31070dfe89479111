-- runs: cpu:1 cuda:1,3 slow
local t = require "harness"

for _, case in ipairs(require "multigrid_cases") do
  t.case(case.name, function()
    local problem, density = case.build "f32"
    local state = problem:solve(density, {tolerance = 1e-5})
    assert(state.converged, state.reason)
    assert(state.iterations <= case.limit, ("%d iterations, over the limit of %d"):format(state.iterations,
      case.limit))
  end)
end

-- CG iterations of a cold solve to 1e-5, on the kinds of problem that trouble geometric multigrid.
local cases = dofile(arg[0]:gsub("[^/]*$", "") .. "../../tests/lua/multigrid_cases.lua")

for _, case in ipairs(cases) do
  local problem, density = case.build "f32"
  local state <close> = problem:solve(density, {tolerance = 1e-5})
  print(("%-34s %3d CG iterations, %s"):format(case.name, state.iterations, state.reason))
end

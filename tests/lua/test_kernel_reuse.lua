-- runs: cuda:1
local t = require "harness"

t.case("a changed upvalue changes the result, and compiles no second kernel", function()
  assert(os.execute "rm -rf kernels")
  local run = t.script([[
    local gpuopt = require "gpuopt"
    local shift
    local function shifted(p) return p + shift end
    for _, value in ipairs {0.25, 7.5, -3.125} do
      shift = value
      print(gpuopt.map(shifted, gpuopt.full(4, 1), {exec = "cuda"}):sum())
    end]], {environment = "GPUOPT_CACHE=$PWD/kernels"})
  t.equal(run.out, "5.0\n34.0\n-8.5\n", run.err)
  local listing <close> = assert(io.popen "find kernels -type f")
  t.equal(t.count(listing:read "a", "\n"), 1)
end)

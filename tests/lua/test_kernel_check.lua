-- runs: cpu:1
-- The kernels that a GPU would get compile, which NVRTC can tell without one.
local t = require "harness"

local SKIPPED, CHECKING = 77, {environment = "GPUOPT_CHECK_KERNELS=1"}

local function compiles(source)
  local run = t.script(source, CHECKING)
  if run.err:find "no CUDA backend" then
    print("skipped: " .. run.err)
    os.exit(SKIPPED)
  end
  t.equal(run.code, 0, run.err)
end

t.case("evolution, with islands, constraints and local lists", function()
  compiles [[
    require "gpuopt".de.minimize {
      bounds = {{0, 9}, {1, 9, scale = "log"}}, integer = {1}, islands = 2, max_generations = 1,
      constraints = function(x) return {x[1] - x[2]} end, compile = "require",
      objective = function(x)
        local y = {}
        for i = 1, 100 do y[i] = math.sin(i * x[2]) end
        return y[x[1] + 1]
      end,
    }]]
end)

t.case("the language's cases with large local lists", function()
  for _, name in ipairs {"lists filled out of order", "nested local tables", "RK4 with 40"} do
    local run = t.gpuopt(("run %s cpu %s %s"):format(t.quote(t.source "tests/lua/run.lua"),
      t.quote(t.source "tests/lua/test_compiler.lua"), t.quote(name)), CHECKING)
    t.equal(run.code, 0, run.out .. run.err)
  end
end)

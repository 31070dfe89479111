-- gpuopt run tests/lua/run.lua DEVICE SCRIPT [ARGUMENTS...]
-- Runs a test script on a device, or exits with ctest's code for a skip if there is no such device.
local gpuopt = require "gpuopt"

local SKIPPED = 77
local device, script = ...

local available, why = pcall(gpuopt.set_exec, device)
if not available then
  if why.kind ~= "unavailable" then error(why) end
  print("skipped: " .. why)
  os.exit(SKIPPED)
end

local harness = require "harness"
local first = 0
while arg[first - 1] do first = first - 1 end
harness.device, harness.program = device, arg[first]

_G.arg = table.move(arg, 2, #arg, 0, {})
dofile(script)
if script:match "test_[^/]*$" or harness.has_cases() then harness.finish() end

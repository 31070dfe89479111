-- The script of mpi_host.c. The global `measured` is this rank's part of a series, in the host's own memory.
-- Fits a line to the whole series, replaces the measurements by their residuals, and sets the global `line`.
local gpuopt = require "gpuopt"

local measured = _G["measured"] ---@type gpuopt.Array
local series = {}
for _, part in ipairs(gpuopt.comm:allgather(measured:totable())) do
  table.move(part, 1, #part, #series + 1, series)
end

local function squared_error(x)
  local sum = 0
  for i = 1, #series do sum = sum + (series[i] - x[1] - x[2] * (i - 1)) ^ 2 end
  return sum
end
local x = gpuopt.de.minimize {objective = squared_error, bounds = {{-100, 100}, {-10, 10}}}.x

local first = gpuopt.rank * #measured
for i = 1, #measured do measured:set(i, measured:get(i) - x[1] - x[2] * (first + i - 1)) end
rawset(_G, "line", gpuopt.array(x))

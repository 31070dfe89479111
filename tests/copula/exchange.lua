-- exchange.lua FOLDER NAME...: loads each NAME.json, saves it as NAME.copy.json, and prints its values at the
-- points of NAME.lua. A vine is also built anew from its edges, which may give another order, as NAME.built.
local gpuopt = require "gpuopt"
local copula = gpuopt.copula
local folder = ...

local function print_values(name, values)
  local words = {name}
  for _, value in ipairs(values:reshape({#values}):totable()) do
    words[#words + 1] = string.format("%.17g", value)
  end
  print(table.concat(words, " "))
end

local function report(name, model, points)
  model:save(folder .. "/" .. name .. ".json")
  print_values(name .. ":pdf", model:pdf(points))
  print_values(name .. ":rosenblatt", model:rosenblatt(points))
end

for _, name in ipairs {select(2, ...)} do
  local model = copula.load(folder .. "/" .. name .. ".json")
  local points = dofile(folder .. "/" .. name .. ".lua")
  report(name .. ".copy", model, points)
  if model.kind == "vine" then
    local names = {}
    for i = 1, model.dimension do names[i] = '"Öl" ' .. i end
    local built = copula.vine {dimension = model.dimension, edges = model:edges(), names = names}
    report(name .. ".built", built, points)
  end
end

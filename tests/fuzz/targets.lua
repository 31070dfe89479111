-- The fuzz targets. Gives target.c two functions for the one it names: one runs an input's bytes, and raises
-- an error only at a fault, and the other may change them.
local name, folder, crc32 = ...
package.path = ("%s/?.lua;%s/../lua/?.lua"):format(folder, folder)
local gpuopt = require "gpuopt"

local PATH = "input." .. name
local refusals = {invalid = true, io = true, unsupported = true, memory = true, numerical = true}

---Gives the function's result, or nil if the engine refuses with one of its own errors.
local function attempt(fn, ...)
  local succeeded, result = pcall(fn, ...)
  if succeeded then return result end
  if not refusals[result.kind] and result ~= "not enough memory" then error(result, 0) end
end

local function store(bytes)
  os.remove(PATH) -- some file systems flush a file that is cut short and written again
  local file <close> = assert(io.open(PATH, "wb"))
  assert(file:write(bytes))
end

---With the checksum mended, so that the damage reaches what lies behind it.
local function resealed(bytes)
  local before, rest = bytes:match "^(gpuopt checkpoint, %d+ bytes, crc32 )%x+\n(.*)$"
  return before and ("%s%08x\n%s"):format(before, crc32(rest), rest) or bytes
end

local targets = {}

local csv_options = {
  {missing = "nan"}, {missing = "drop", na = {"x"}}, {header = false, index = false, missing = "nan"},
  {header = true, skip = 1, rows = 3}, {separator = " ", decimal = ","}, {columns = {2, "a"}, index = 1},
  {separator = ";", subheaders = 1, missing = "drop"},
}

function targets.csv(bytes)
  for _, options in ipairs {{}, csv_options[#bytes % #csv_options + 1]} do
    local data <close> = attempt(gpuopt.io.read_csv, PATH, options)
    if data then tostring(data) end
  end
end

function targets.stl()
  local surface <close> = attempt(gpuopt.io.read_stl, PATH)
  if not surface then return end
  for _, cells in ipairs {{4, 3, 5}, {5, 4}} do
    local grid <close> = gpuopt.grid {cells = cells}
    local _ <close> = attempt(grid.voxelize, grid, surface)
  end
end

function targets.npy(bytes)
  local grid <close> = #bytes % 4 == 1 and gpuopt.grid {cells = {3, 2}} or nil
  attempt(gpuopt.io.load, PATH, {grid = grid})
end

targets.h5 = targets.npy

function targets.msh(bytes)
  if bytes:lower():gsub("%s", ""):find "input.*[/\\]" then return end -- may include a file from elsewhere
  local _ <close> = attempt(gpuopt.mesh, {path = PATH})
end

targets.inp = targets.msh

function targets.json()
  local model <close> = attempt(gpuopt.copula.load, PATH)
  if not model then return end
  attempt(model.summary, model)
  local points <close> = attempt(model.sample, model, 3, {seed = 1})
  if points then attempt(model.log_likelihood, model, points) end
end

function targets.de()
  local de <close> = attempt(gpuopt.de.new, {
    objective = function(x) return (x[1] - 1) * (x[1] - 1) + (x[2] - 2.2) * (x[2] - 2.2) end,
    constraints = function(x) return x[1] - 0.5 end,
    bounds = {{-5, 5}, {-5, 5}}, integer = {2}, islands = 2, population = 8, max_evaluations = 900,
    migration = {every = 4, strategy = "overlapped"}, compile = false, checkpoint = PATH,
  })
  if not de then return end
  attempt(de.step, de, 5)
  attempt(de.result, de)
end

function targets.topopt()
  attempt(require("checkpoint_support").minimize,
    {grid = {dtype = "f64"}, solver_tolerance = 1e-10, max_iterations = 4, checkpoint = PATH})
end

function targets.map(source) require("functions").map(source) end
function targets.objective(source) require("functions").objective(source) end

local target = targets[name] or error(("there is no target '%s'"):format(name), 0)
local mutator = require "mutators"(name, folder)

local function run(bytes)
  store(resealed(bytes))
  target(bytes)
end

local function mutate(bytes, seed)
  if not mutator or seed % 4 == 0 then return end
  math.randomseed(seed)
  return mutator(bytes)
end

return run, mutate

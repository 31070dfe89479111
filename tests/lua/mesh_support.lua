-- Boxes as meshes.
local gpuopt = require "gpuopt"

local CORNERS = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}}
local SIMPLICES = {
  [2] = {{1, 2, 3}, {1, 3, 4}},
  [3] = {{1, 2, 3, 7}, {1, 3, 4, 7}, {1, 4, 8, 7}, {1, 8, 5, 7}, {1, 5, 6, 7}, {1, 6, 2, 7}},
}

-- `counts` unit cells, numbered as a grid's. Options: `split` (true, or a function of a cell's indices) cuts
-- cells into simplices, `jitter` moves the inner nodes by up to that much, and `dtype` is f64 by default.
return function(counts, options)
  options = options or {}
  local dimension, nodes, cells = #counts, {}, {}
  for k = 0, counts[3] or 0 do
    for j = 0, counts[2] do
      for i = 0, counts[1] do
        local node = {i, j, counts[3] and k}
        for axis = 1, dimension do
          local inner = node[axis] > 0 and node[axis] < counts[axis]
          node[axis] = node[axis] + (inner and options.jitter or 0) * math.sin(#nodes * (12.9 + axis) + axis)
        end
        nodes[#nodes + 1] = node
      end
    end
  end
  local mixed = type(options.split) == "function"
  for n = 0, counts[1] * counts[2] * (counts[3] or 1) - 1 do
    local i, j, k = n % counts[1], n // counts[1] % counts[2], n // (counts[1] * counts[2])
    local box = {}
    for c = 1, 1 << dimension do
      local at = CORNERS[c]
      box[c] = 1 + i + at[1] + (counts[1] + 1) * (j + at[2] + (counts[2] + 1) * (k + at[3]))
    end
    if options.split == true or mixed and options.split(i, j, k) then
      for _, simplex in ipairs(SIMPLICES[dimension]) do
        local cell = {}
        for c = 1, mixed and #box or #simplex do cell[c] = box[simplex[c]] or 0 end
        cells[#cells + 1] = cell
      end
    else
      cells[#cells + 1] = box
    end
  end
  return gpuopt.mesh {nodes = nodes, cells = cells, sets = options.sets, dtype = options.dtype or "f64",
    comm = "self"}
end

---@meta

---@class gpuopt
local gpuopt = {}

---@param options {beta: number, threshold?: number}
---@return gpuopt.Projection
function gpuopt.projection(options) end

---@param grid gpuopt.Grid
---@param axes ("x"|"y"|"z")[]
---@return gpuopt.Symmetry
function gpuopt.symmetry(grid, axes) end

---@param grid gpuopt.Grid
---@param options {direction: "+x"|"-x"|"+y"|"-y"|"+z"|"-z"}
---@return gpuopt.Overhang
function gpuopt.overhang(grid, options) end

---@class gpuopt.NonlinearMap: gpuopt.Object
local NonlinearMap = {}

---@param x gpuopt.Values
---@param out? gpuopt.Array
---@return gpuopt.Array
function NonlinearMap:apply(x, out) end

---@param gradient gpuopt.Values with respect to the map's result
---@param x gpuopt.Values the input that was mapped
---@param out? gpuopt.Array
---@return gpuopt.Array
function NonlinearMap:transpose(gradient, x, out) end

---@class gpuopt.Projection: gpuopt.NonlinearMap
---@field beta number
---@field threshold number
local Projection = {}

---Changes the settings that are given.
---@param options {beta?: number, threshold?: number}
function Projection:set(options) end

---@class gpuopt.Symmetry: gpuopt.Filter

---@class gpuopt.Overhang: gpuopt.NonlinearMap

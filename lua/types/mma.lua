---@meta

---@class gpuopt
---@field mma fun(options: gpuopt.MmaOptions): gpuopt.Mma

---@class gpuopt.MmaOptions
---@field x gpuopt.Array
---@field lower? number|gpuopt.Values
---@field upper? number|gpuopt.Values
---@field move? number the longest step, as a share of upper - lower
---@field constraints? integer 0 to 16; 1 by default
---@field asymptotes? gpuopt.Values those of an earlier optimizer, to go on from

---@class gpuopt.Mma: gpuopt.Object
---@field asymptotes gpuopt.Array all that one step leaves for the next, which overwrites it
local Mma = {}

---Updates `x` in place, towards the least f with every g <= 0.
---@param x gpuopt.Array
---@param f number
---@param df gpuopt.Values
---@param g number[]
---@param dg gpuopt.Values[]
---@return number change the largest
function Mma:step(x, f, df, g, dg) end

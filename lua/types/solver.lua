---@meta

---@class gpuopt.Stencil: gpuopt.Object
local Stencil = {}

---@param u gpuopt.Values
---@param out? gpuopt.Array
---@return gpuopt.Array
function Stencil:apply(u, out) end

---@class gpuopt.Preconditioner: gpuopt.Object

---@class gpuopt.CgOptions
---@field preconditioner? gpuopt.Preconditioner
---@field initial? gpuopt.Values
---@field tolerance? number
---@field max_iterations? integer

---@class gpuopt.SolveInfo
---@field converged boolean
---@field iterations integer
---@field residual number
---@field reason string

---@class gpuopt.Filter: gpuopt.Object
local Filter = {}

---@param x gpuopt.Values
---@param out? gpuopt.Array
---@return gpuopt.Array
function Filter:apply(x, out) end

---@param gradient gpuopt.Values
---@param out? gpuopt.Array
---@return gpuopt.Array
function Filter:transpose(gradient, out) end

---@class gpuopt.OcOptions
---@field x gpuopt.Array
---@field lower? number
---@field upper? number
---@field move? number
---@field constraints? 1

---@class gpuopt.Oc: gpuopt.Object
local Oc = {}

---Updates `x` in place, towards g <= 0.
---@param x gpuopt.Array
---@param f number
---@param df gpuopt.Values
---@param g number[]
---@param dg gpuopt.Values[]
---@return number change the largest
function Oc:step(x, f, df, g, dg) end

---@meta

---@class gpuopt.StressOptions
---@field aggregate? "pnorm"|"ks"
---@field p? number for "pnorm"; 8 by default
---@field k? number for "ks", in units of 1 / stress
---@field out? gpuopt.Array
---@field gradient? boolean

---@class gpuopt.State
local State = {}

---The von Mises stress of solid material at each cell's centre; if `relaxed`, times the root of the density.
---@param options? {relaxed?: boolean, out?: gpuopt.Array}
---@return gpuopt.Array
function State:von_mises(options) end

---A smooth upper bound on the relaxed stresses, and its gradient by the density.
---@param options? gpuopt.StressOptions
---@return number
---@return gpuopt.Array
function State:stress(options) end

---The gradient by the density of a response J(u).
---@param dJdu gpuopt.Values nodes x components
---@param options? {out?: gpuopt.Array}
---@return gpuopt.Array
function State:gradient(dJdu, options) end

---The work of this load case's forces on another's displacement, and its gradient by the density.
---@param other gpuopt.State a case of the same state
---@param options? {out?: gpuopt.Array, gradient?: boolean}
---@return number
---@return gpuopt.Array
function State:mutual_compliance(other, options) end

---The forces that the supports exert, nodes x components.
---@return gpuopt.Array
function State:reactions() end

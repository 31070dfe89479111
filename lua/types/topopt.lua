---@meta

---@alias gpuopt.Load {where: gpuopt.Region, force?: number[], moment?: number|number[], heat?: number}

---@class gpuopt.ProblemOptions: gpuopt.CompileOptions
---@field grid gpuopt.Grid
---@field physics? "elasticity"|"heat"
---@field material? {E?: number, nu?: number, conductivity?: number}
---@field xmin? number
---@field penalty? number
---@field supports? {where: gpuopt.Region, dofs?: string, value?: number}[]
---@field loads? gpuopt.Load[]
---@field load_cases? {loads: gpuopt.Load[], weight?: number}[]
---@field gravity? number[] the weight of a unit volume of density 1
---@field source? number heat for a unit of volume
---@field convection? {where: gpuopt.Region, coefficient: number, ambient?: number}[]
---@field domain? gpuopt.Region the cells that may hold material
---@field passive? {where: gpuopt.Region, value: number}[]

---@class gpuopt.SolveOptions
---@field state? gpuopt.State solved again in place, from its last solution
---@field tolerance? number
---@field max_iterations? integer

---@class gpuopt.Problem: gpuopt.Object
---@field grid gpuopt.Grid
---@field domain_cells integer
---@field domain_share number of the grid's volume
local Problem = {}

---@param density gpuopt.Values
---@param options? gpuopt.SolveOptions
---@return gpuopt.State
function Problem:solve(density, options) end

---@param density gpuopt.Values
---@return gpuopt.Stencil
function Problem:operator(density) end

---@param density gpuopt.Values
---@return gpuopt.Array
function Problem:rhs(density) end

---Overwrites the passive cells of `field`, with `value` or else with their densities.
---@param field gpuopt.Array
---@param value? number
---@return gpuopt.Array field
function Problem:set_passive(field, value) end

---@class gpuopt.State: gpuopt.Object, gpuopt.SolveInfo
---@field u gpuopt.Array nodes x components; the next solve in this state overwrites it
---@field cases gpuopt.State[]
local State = {}

---f.u and its gradient by the density.
---@param options? {out?: gpuopt.Array, gradient?: boolean}
---@return number
---@return gpuopt.Array
function State:compliance(options) end

---u.K.u.
---@return number
function State:energy() end

---The share of u.K.u that the stiffness of void holds.
---@return number
function State:void_share() end
